"""The planner's two files, drawn from one digest of the run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from shelfcast.outputs.digest import Digest
from shelfcast.outputs.report import write_report
from shelfcast.outputs.run import Run
from shelfcast.outputs.workbook import write_workbook


def planner_documents(run: Run) -> dict[str, Callable[[Path], object]]:
    digest = Digest(run)
    return {"report.html": partial(write_report, digest), "plan.xlsx": partial(write_workbook, digest)}
