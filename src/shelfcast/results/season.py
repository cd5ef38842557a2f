"""The results of `allocate` and `markdown`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from shelfcast.inventory.allocation.transfers import TransferPlan
from shelfcast.merchandising.markdowns import MarkdownPlan
from shelfcast.results.result import Result
from shelfcast.results.run import Run


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Allocated(Result):
    """Today's moves. ``run`` is the forecast that the ``plan`` rests on."""

    run: Run
    plan: TransferPlan

    def tables(self) -> Mapping[str, pl.DataFrame]:
        return self.plan.tables()

    def documents(self) -> Mapping[str, Callable[[Path], object]]:
        from shelfcast.reporting.season_workbooks import write_allocation

        return {"allocation.xlsx": partial(write_allocation, self)}

    def summary(self) -> list[str]:
        return self.plan.summary()

    def record(self) -> dict[str, Any]:
        totals = {"lines": len(self.plan.table), "units": float(self.plan.moves.units.sum())}
        return _forecast_record(self.run) | totals | {"gain": round(self.plan.gain, 2)}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class MarkedDown(Result):
    """Each style's prices until its end date. ``run`` is the forecast at today's prices."""

    run: Run
    plan: MarkdownPlan

    def tables(self) -> Mapping[str, pl.DataFrame]:
        return self.plan.tables()

    def documents(self) -> Mapping[str, Callable[[Path], object]]:
        from shelfcast.reporting.season_workbooks import write_markdowns

        return {"markdown.xlsx": partial(write_markdowns, self)}

    def summary(self) -> list[str]:
        return self.plan.summary()

    def record(self) -> dict[str, Any]:
        totals = self.plan.styles.select(pl.col("gain", "^.*margin$").sum().round(2)).row(0, named=True)
        return _forecast_record(self.run) | totals | {"elasticity_error": self.plan.problem.response.error}


def _forecast_record(run: Run) -> dict[str, Any]:
    return {"model": run.model, "reading": run.dataset.to_dict()}
