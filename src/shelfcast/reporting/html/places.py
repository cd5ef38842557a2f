"""The order in which the report holds series and order lines. Its pages link to them by that place."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.reporting.summary import RunSummary


@dataclass(frozen=True, eq=False)
class Places:
    """The rows of the panel and of the orders table, the most important first: the exceptions, and then the
    largest forecasts. If not all fit in the report, the last are left out."""

    series: Ints
    lines: Ints

    @classmethod
    def from_summary(cls, summary: RunSummary) -> "Places":
        sizes = summary.overview["forecast"].to_numpy().copy()
        sizes[summary.exceptions["series"].drop_nulls().to_numpy()] += sizes.max() + 1
        series = np.argsort(-sizes, kind="stable")
        if not summary.run.orders:
            return cls(series, series[:0])
        # A line goes with its largest series. A warehouse has none, and goes first.
        largest = pl.Series(series.argsort()).gather(summary.stock_lines["series"]).fill_null(-1)
        return cls(series, np.argsort(largest.to_numpy(), kind="stable"))

    def linked(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with the ``page`` of each: that of its order ``line`` if that is ``shared``, and
        otherwise that of its ``series``."""
        series, lines = (pl.Series(order.argsort()).cast(pl.String) for order in (self.series, self.lines))
        page = pl.when("shared").then("line/" + lines.gather(rows["line"]))
        return rows.with_columns(page=page.otherwise("item/" + series.gather(rows["series"])))
