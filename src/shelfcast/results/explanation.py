"""The result of `explain`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.selection import Which, matching_rows
from shelfcast.core.tables import beside_keys
from shelfcast.explanation.effects import EVERYTHING
from shelfcast.models.ml.neural.xnn.surrogate import Explained
from shelfcast.reporting import figures, plots
from shelfcast.reporting.display import result_html
from shelfcast.reporting.html import write_report
from shelfcast.reporting.summary import RunSummary
from shelfcast.reporting.wording.formatting import cell, share
from shelfcast.results.result import Result
from shelfcast.results.run import Run

MAX_DRAWN = 25
MAX_INPUTS = 8
MAX_TOLD = 6


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Explanation(Result):
    """What drives demand, and what each forecast of ``run`` is made of.

    drivers:  the drivers, ranked by their standardised coefficients.
    effects:  lift and elasticity, overall and for each value of the attribute ``by``.
    parts:    units, series by periods, for baseline, season and so on. They add up to the forecast's mean.
    network:  the ridge functions of the model, or of its surrogate; None if there was too little to fit.
    """

    run: Run
    drivers: pl.DataFrame
    effects: pl.DataFrame
    by: str | None
    parts: Mapping[str, Floats]
    network: Explained | None = None

    def tables(self) -> Mapping[str, pl.DataFrame]:
        return dict(self._tables)

    def documents(self) -> Mapping[str, Callable[[Path], object]]:
        return {"explanation.html": partial(write_report, RunSummary(self.run), explanation=self)}

    def summary(self) -> list[str]:
        lines = ["The history has no price, promotion or other driver that varies within a series."]
        if len(self.drivers):
            ranked = (
                f"{name} ({size:+.2f})" for name, size in self.drivers["driver", "coefficient"][:5].rows()
            )
            lines = [f"Drivers, by standardised coefficient: {', '.join(ranked)}."]
        overall = self.effects.filter(pl.col("group") == EVERYTHING).head(MAX_TOLD)
        lines += [_effect_in_words(**row) for row in overall.drop("group").iter_rows(named=True)]
        if self.network and (fidelity := self.network.fidelity) is not None:
            lines.append(
                f"An explainable network reproduces {share(max(fidelity, 0))} of the forecasts' variation."
            )
        total = self.run.forecast.mean.sum()
        shares = {name: float(ratio(values.sum(), total, 0)) for name, values in self.parts.items()}
        told = (
            f"{name} {share(part, name != 'baseline')}" for name, part in shares.items() if abs(part) >= 5e-4
        )
        return [
            *lines,
            f"The {total:,.0f} units that {self.run.model} forecasts: {', '.join(told) or 'none'}.",
        ]

    def record(self) -> dict[str, Any]:
        overall = self.effects.filter(pl.col("group") == EVERYTHING)
        return {"model": self.run.model, "drivers": self.drivers.to_dicts(), "effects": overall.to_dicts()}

    def plot(self, series: Which = None, chart: str = "parts") -> Any:
        """A Plotly figure of the forecast's ``parts``, for all series or those named as in `Run.plot`.

        Other charts are ``drivers`` and, with an explainable network, ``ridge 1``, ``ridge 2`` and so on.
        """
        rows = matching_rows(self.run.panel.items, self.run.panel.key_names, series)
        return plots.figure(plots.chosen(self.figures(rows), chart))

    def figures(self, rows: Ints | slice = slice(None)) -> dict[str, figures.Figure]:
        run = self.run
        sums = {name: values[rows].sum(axis=0) for name, values in self.parts.items() if values[rows].any()}
        sums["mean"] = run.forecast.mean[rows].sum(axis=0)
        return {
            "parts": figures.timeline("parts", run.panel.periods, run.forecast.horizon, sums),
            "drivers": figures.driver_ranking(self.drivers.head(MAX_DRAWN)),
            **{
                f"ridge {ridge}": figures.ridge_plot(
                    self.to_frame("ridge_shapes").filter(ridge=ridge),
                    self.to_frame("ridge_coefficients").filter(ridge=ridge).head(MAX_INPUTS),
                )
                for ridge, _ in self.ridges()
            },
        }

    def ridges(self) -> list[tuple[int, float]]:
        """Each ridge function's number and its share of the effect, the strongest first."""
        table = self.tables().get("ridge_coefficients")
        return [] if table is None else table["ridge", "importance"].unique(maintain_order=True).rows()

    def effects_by_group(self) -> tuple[list[tuple[str, str]], list[tuple[str, dict[tuple[str, str], Any]]]]:
        """The first few pairs of driver and measure, and each group's effects by such a pair."""
        groups: dict[str, dict[tuple[str, str], Any]] = {}
        for row in self.effects.iter_rows(named=True):
            groups.setdefault(row["group"], {})[row["driver"], row["measure"]] = row
        return list(groups[EVERYTHING])[:10], list(groups.items())

    def _repr_html_(self) -> str:
        overall = self.effects.filter(pl.col("group") == EVERYTHING).drop("group")
        return result_html(self, {"Drivers": self.drivers, "Lift and elasticity": overall})

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        forecast = self.run.forecast
        numbers = {**self.parts, "mean": forecast.mean}
        columns = [
            pl.Series("date", np.tile(forecast.periods.dates(), len(forecast))),
            *(pl.Series(name, values.ravel()) for name, values in numbers.items()),
        ]
        keys = forecast.keys[np.repeat(np.arange(len(forecast)), forecast.horizon)]
        tables = {
            "drivers": self.drivers,
            "effects": self.effects,
            "contributions": beside_keys(keys, columns),
        }
        if self.network:
            ridges = self.network.ridges
            tables |= {"ridge_coefficients": ridges.coefficients(), "ridge_shapes": ridges.shapes()}
        return tables


def _effect_in_words(
    driver: str,
    measure: str,
    value: float | None,
    low: float | None,
    high: float | None,
    collinear_with: str | None,
) -> str:
    if value is None:
        return f"{driver}: the history cannot tell its {measure} from that of {collinear_with or 'chance'}."
    kind = measure.split()[0]
    what = "lift at the same price" if measure == "lift" else measure.replace("with", "with its usual")
    doubt = f"; it moves closely with {collinear_with}" if collinear_with else ""
    return (
        f"{driver}: {what} {cell(value, kind)} ({cell(low, kind)} to {cell(high, kind) or 'unknown'}){doubt}."
    )
