"""The result of `explain`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.forecast import Forecast
from shelfcast.core.selection import Which
from shelfcast.core.tables import by_period
from shelfcast.explanation.effects import EVERYTHING
from shelfcast.models.ml.neural.xnn.surrogate import Explained
from shelfcast.results.result import Result
from shelfcast.results.run import Run
from shelfcast.storage.table_files import collected

_MAX_EFFECT_COLUMNS = 10  # as many as fit across the report's page


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Explanation(Result):
    """What drives demand, and what each forecast of ``run`` is made of.

    drivers:  the drivers, ranked by their standardised coefficients.
    effects:  lift and elasticity, overall and for each value of the attribute ``by``.
    parts:    units, series by periods, for baseline, season and so on. They add up to the forecast's mean.
    network:  the ridge functions of the model, or of its surrogate; None if there was too little to fit.

    ``contributions`` is the table of the parts. After a run in parts, it alone covers every series.
    """

    run: Run
    drivers: pl.DataFrame
    effects: pl.DataFrame
    by: str | None
    parts: Mapping[str, Floats]
    contributions: pl.LazyFrame
    network: Explained | None = None

    def tables(self) -> Mapping[str, pl.DataFrame]:
        return {name: collected(table) for name, table in self._tables.items()}

    def sources(self) -> Mapping[str, pl.DataFrame | pl.LazyFrame]:
        return dict(self._tables)

    def documents(self) -> Mapping[str, Callable[[Path], object]]:
        from shelfcast.reporting.documents import explanation_documents

        return explanation_documents(self)

    def summary(self) -> list[str]:
        from shelfcast.reporting.explanation import explanation_summary

        return explanation_summary(self)

    @property
    def overall_effects(self) -> pl.DataFrame:
        """The rows of ``effects`` that are about all series together."""
        return self.effects.filter(pl.col("group") == EVERYTHING)

    def record(self) -> dict[str, Any]:
        effects = self.overall_effects.to_dicts()
        return {"model": self.run.model, "drivers": self.drivers.to_dicts(), "effects": effects}

    def plot(self, series: Which = None, chart: str = "parts") -> Any:
        """A Plotly figure of the forecast's ``parts``, for all series or those named as in `Run.plot`.

        Other charts are ``drivers`` and, with an explainable network, ``ridge 1``, ``ridge 2`` and so on.
        """
        from shelfcast.reporting.explanation import plot_explanation

        return plot_explanation(self, series, chart)

    def ridges(self) -> list[tuple[int, float]]:
        """Each ridge function's number and its share of the effect, the strongest first."""
        table = self.to_frame("ridge_coefficients") if self.network else None
        return [] if table is None else table["ridge", "importance"].unique(maintain_order=True).rows()

    def effects_by_group(self) -> tuple[list[tuple[str, str]], list[tuple[str, dict[tuple[str, str], Any]]]]:
        """The first few pairs of driver and measure, and each group's effects by such a pair."""
        groups: dict[str, dict[tuple[str, str], Any]] = {}
        for row in self.effects.iter_rows(named=True):
            groups.setdefault(row["group"], {})[row["driver"], row["measure"]] = row
        return list(groups[EVERYTHING])[:_MAX_EFFECT_COLUMNS], list(groups.items())

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame | pl.LazyFrame]:
        tables: dict[str, pl.DataFrame | pl.LazyFrame] = {"drivers": self.drivers, "effects": self.effects}
        tables["contributions"] = self.contributions
        if self.network:
            ridges = self.network.ridges
            tables |= {"ridge_coefficients": ridges.coefficients(), "ridge_shapes": ridges.shapes()}
        return tables


def contribution_table(forecast: Forecast, parts: Mapping[str, Floats]) -> pl.DataFrame:
    return by_period(forecast.keys, forecast.periods, {**parts, "mean": forecast.mean})
