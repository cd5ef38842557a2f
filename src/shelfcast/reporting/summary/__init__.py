"""What a planner needs to know about a run, worked out once for the report, the workbook and notebooks."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from shelfcast.reporting.summary.accuracy import Accuracy, accuracy_of
from shelfcast.reporting.summary.alerts import find_exceptions, shortlist, stock_lines
from shelfcast.reporting.summary.overview import overview_of
from shelfcast.results.run import Run


@dataclass(frozen=True, eq=False)
class RunSummary:
    run: Run

    @cached_property
    def overview(self) -> pl.DataFrame:
        return overview_of(self.run)

    @cached_property
    def all_exceptions(self) -> pl.DataFrame:
        return find_exceptions(self.run, self.overview, self.stock_lines)

    @cached_property
    def exceptions(self) -> pl.DataFrame:
        """The shortlist."""
        return shortlist(self.all_exceptions, len(self.run.panel))

    @cached_property
    def stock_lines(self) -> pl.DataFrame:
        """Empty for a run that did not order."""
        return stock_lines(self.run.orders, self.overview) if self.run.orders else pl.DataFrame()

    @cached_property
    def scenario_changes(self) -> pl.DataFrame:
        """For each scenario, the five series that gain most and the five that lose most."""
        change = pl.col("units_change")
        rising, falling = (change.rank("ordinal", descending=down).over("scenario") for down in (True, False))
        table = self.run.to_frame("scenario_series").filter(
            change.abs() >= 0.5, (rising <= 5) | (falling <= 5)
        )
        return table.sort("scenario", -change)

    @cached_property
    def accuracy(self) -> Accuracy:
        return accuracy_of(self.run)
