"""The result of `forecast` and `order`, from which every table, the report and the workbook are drawn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.evaluation.folds import Fold
from shelfcast.inputs.sales import Reading
from shelfcast.inventory.results import Orders
from shelfcast.outputs.result import Result
from shelfcast.outputs.tables import forecast_table, totals_table


@dataclass(frozen=True, eq=False)
class Scenario:
    """Another plan, run on the same fitted model."""

    panel: Panel
    forecast: Forecast
    orders: Orders | None = None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Run(Result):
    """One forecast, with all that led to it and follows from it.

    reading:    how the files were understood.
    panel:      what the model saw. Its rows are those of ``forecast``.
    model:      the model's name and settings, as the command takes them.
    forecast:   the final forecast; ``baseline`` is the same before overrides.
    folds:      the model's backtests; ``baselines`` are simple models' at the same cut-offs, by name.
    groups:     the forecast summed by the ``by`` columns.
    """

    record_name = "run"

    reading: Reading
    panel: Panel
    model: str
    fitted: Fitted
    forecast: Forecast
    baseline: Forecast
    folds: tuple[Fold, ...] = ()
    baselines: Mapping[str, tuple[Fold, ...]] = field(default_factory=dict)
    orders: Orders | None = None
    overrides: Any = None
    scenarios: Mapping[str, Scenario] = field(default_factory=dict)
    groups: Forecast | None = None
    quantiles: tuple[float, ...] = (0.1, 0.5, 0.9)
    seed: int = 0

    def tables(self) -> Mapping[str, pl.DataFrame]:
        return self._tables

    def documents(self) -> Mapping[str, Callable[[Path], object]]:
        return {}

    def summary(self) -> list[str]:
        return []

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        return {
            "forecast": forecast_table(self.forecast, self.quantiles),
            "totals": totals_table(self.forecast, self.quantiles, self.seed),
        }
