"""The report and the workbook, which are drawn from one summary of the run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from shelfcast.reporting.html import write_report
from shelfcast.reporting.summary import RunSummary
from shelfcast.reporting.workbook import write_workbook
from shelfcast.results.explanation import Explanation
from shelfcast.results.run import Run


def planner_documents(run: Run) -> dict[str, Callable[[Path], object]]:
    summary = RunSummary(run)
    return {"report.html": partial(write_report, summary), "plan.xlsx": partial(write_workbook, summary)}


def explanation_documents(explanation: Explanation) -> dict[str, Callable[[Path], object]]:
    return {"explanation.html": partial(write_report, RunSummary(explanation.run), explanation=explanation)}
