"""The result of `track`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from shelfcast.core.panel import Panel
from shelfcast.core.tables import beside_keys
from shelfcast.core.text import counted
from shelfcast.forecasting.tracking import at_lead_time, drifting, scored
from shelfcast.results.result import Result


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Tracking(Result):
    """Past runs against what then sold. ``outcomes`` has a row for each past forecast, at every lag."""

    panel: Panel
    outcomes: pl.DataFrame

    def tables(self) -> Mapping[str, pl.DataFrame]:
        return dict(self._tables)

    def documents(self) -> Mapping[str, Callable[[Path], object]]:
        from shelfcast.reporting.tracking import tracking_documents

        return tracking_documents(self)

    def summary(self) -> list[str]:
        total, judged = self.to_frame().row(0, named=True), self._judged
        lags = " to ".join(judged["lead_time"].sort()[[0, -1]].unique(maintain_order=True).cast(pl.String))
        runs = counted(judged["run"].n_unique(), "run")
        lines = [
            f"Compared {counted(total['periods'], 'forecast')} from {runs} with sales, at a lag of {lags} "
            f"{self.panel.freq}{'' if lags == '1' else 's'} or the nearest longer one."
        ]
        if total["wape"] is None:
            return [*lines, "Nothing sold in those periods."]
        lines.append(
            f"They missed by {total['wape']:.1%} of sales (WAPE), with a bias of {total['bias']:+.1%}."
        )
        if total["naive_wape"] is not None:
            gain = _points(total["model_value_added"])
            lines.append(f"The naive forecast missed by {total['naive_wape']:.1%}: the model {gain}.")
        if count := int(self.to_frame("tracking_overrides")["periods"].sum()):
            gain = _points(total["override_value_added"])
            lines.append(f"Overrides changed {counted(count, 'forecast')} and {gain}.")
        return lines

    def record(self) -> dict[str, Any]:
        return {
            "accuracy": self.to_frame().row(0, named=True),
            "alerts": len(self.to_frame("tracking_alerts")),
        }

    def plot(self) -> Any:
        """A Plotly figure of each period's WAPE: the naive forecast's, the model's, and the final one's."""
        from shelfcast.reporting.tracking import plot_tracking

        return plot_tracking(self)

    @cached_property
    def _judged(self) -> pl.DataFrame:
        return at_lead_time(self.outcomes)

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        judged = self._judged.with_columns(date=self.panel.periods.dates(self._judged["period"].to_numpy()))
        drifts = drifting(judged, self.panel.freq)
        series = scored(judged, "series").join(drifts, on="series", how="left", maintain_order="left")
        alerts = series.drop_nulls("alert").sort(-pl.col("units_off").abs(), "series")
        overridden = judged.filter((pl.col("final") - pl.col("model")).abs() > 1e-6)

        def keyed(table: pl.DataFrame) -> pl.DataFrame:
            return beside_keys(self.panel.keys[table["series"]], table.drop("series").get_columns())

        return {
            "tracking": scored(judged),
            "tracking_alerts": keyed(alerts),
            "tracking_overrides": scored(overridden, "reason"),
            "tracking_by_run": scored(judged, "run"),
            "tracking_by_date": scored(judged, "date"),
            "tracking_by_lag": scored(self.outcomes, "lag"),
            "tracking_by_series": keyed(series),
        }


def _points(gain: float) -> str:
    return f"{'saved' if gain >= 0 else 'cost'} {100 * abs(gain):.1f} points"
