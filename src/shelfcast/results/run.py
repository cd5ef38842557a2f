"""The result of `forecast` and `order`, from which every table, the report and the workbook are drawn."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, HasParameters, Model, unwrap_as
from shelfcast.core.panel import Panel
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.core.tables import DEFAULT_QUANTILES, forecast_table, totals_table
from shelfcast.core.text import counted
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.metrics import scores
from shelfcast.forecasting.overrides import Overridden
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.forecasting.saved_model import SavedModel
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.io.dataset import Dataset
from shelfcast.io.override_files import APPLIED_TABLE
from shelfcast.merchandising.open_to_buy import open_to_buy_summary, open_to_buy_table
from shelfcast.models.cold_start.look_alikes import LookAlikes
from shelfcast.models.statistical.baselines import Mean, Naive, SeasonalNaive
from shelfcast.results.launches import launch_tables, look_alikes
from shelfcast.results.result import Result
from shelfcast.results.scenarios import PLAN, Scenario, scenario_summary, scenario_tables, stock_flow
from shelfcast.results.series import series_table
from shelfcast.storage.atomic_folder import Published
from shelfcast.storage.table_files import collected


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Run(Result):
    """One forecast, with all that led to it and follows from it.

    dataset:     how the files were understood.
    panel:       what the model saw. Its rows are those of ``forecast``.
    saved:       the fitted model, as `save_model` keeps it.
    forecast:    the final forecast, with any overrides.
    folds:       the model's backtests.
    overridden:  the overrides, and the model's mean before them.
    scenarios:   the same under other plans.
    groups:      the forecast summed by the ``by`` columns.
    """

    record_name = "run"

    dataset: Dataset
    panel: Panel
    saved: SavedModel
    forecast: Forecast
    folds: tuple[Fold, ...] = ()
    orders: OrderPlan | None = None
    overridden: Overridden | None = None
    scenarios: tuple[Scenario, ...] = ()
    groups: Forecast | None = None
    quantiles: tuple[float, ...] = DEFAULT_QUANTILES
    seed: int = 0

    @property
    def model(self) -> str:
        """The model's name and settings, as the command takes them."""
        return self.saved.label

    @property
    def fitted(self) -> Fitted:
        return self.saved.fitted

    @property
    def whole_forecast(self) -> Forecast:
        """What groups and orders are made from. It differs from ``forecast`` only in a run in parts."""
        return self.forecast

    @property
    def prices(self) -> SellingPrices:
        """The selling prices of the series in `whole_forecast`."""
        return SellingPrices.from_panel(self.panel, self.forecast.horizon)

    @cached_property
    def baselines(self) -> Mapping[str, tuple[Fold, ...]]:
        """The backtests of the simple models by name, at the same cut-offs and scored on the same periods."""

        def scored(model: Model, fold: Fold) -> Fold:
            fitted = fit_pipeline(model, fold.history, fold.forecast.horizon, plain=True)
            return Fold(fold.history, fitted.predict(fold.history), fold.actual)

        models = (Mean(), Naive(), SeasonalNaive()) if self.folds else ()
        return {model.name: tuple(scored(model, fold) for fold in self.folds) for model in models}

    @cached_property
    def accuracy(self) -> dict[str, dict[str, float | None]]:
        """Each metric of the model, then of each baseline. Empty without backtests."""
        folds = {self.model: self.folds} | {n: f for n, f in self.baselines.items() if n != self.model}
        return {name: scores(each).row(0, named=True) for name, each in folds.items() if each}

    @property
    def backtest_scope(self) -> str:
        """Words that follow "backtests" if those covered only a sample of the series."""
        sampled = self.folds and len(self.folds[0].forecast) < len(self.panel)
        return f" on a sample of {len(self.folds[0].forecast):,} series" if sampled else ""

    @cached_property
    def look_alikes(self) -> LookAlikes | None:
        """The earlier launches that new and young series lean on."""
        return look_alikes(self.fitted, self.panel, self.forecast.horizon)

    @cached_property
    def open_to_buy(self) -> pl.DataFrame | None:
        """The months in money, if the orders had budgets."""
        if not self.orders or not (budgets := self.orders.inputs.stock.budgets):
            return None
        return open_to_buy_table(self.orders, budgets, stock_flow(self.orders, self.prices))

    def panel_frame(self, name: str) -> pl.DataFrame:
        """One of the `series_tables`, for the panel's series and in their order."""
        return self.to_frame(name)

    def item_status(self) -> ItemStatus:
        """What ordering needs to know of the history of each series in `whole_forecast`."""
        return ItemStatus.from_panel(self.panel)

    def with_orders(self, orders: OrderPlan) -> Self:
        return replace(self, orders=orders, notices=(*self.notices, *orders.notices))

    def save_model(self, folder: str | os.PathLike[str]) -> Published:
        """Keep the fitted model, for a later run's ``load_model``."""
        self.published.append(self.saved.save(folder))
        return self.published[-1]

    def tables(self) -> Mapping[str, pl.DataFrame]:
        return {name: collected(table) for name, table in self._tables.items()}

    def sources(self) -> Mapping[str, pl.DataFrame | pl.LazyFrame]:
        return dict(self._tables)

    def documents(self) -> Mapping[str, Callable[[Path], object]]:
        from shelfcast.reporting.documents import planner_documents

        return planner_documents(self)

    def plot(self, series: Any = None, chart: str = "demand") -> Any:
        """A Plotly figure of the history and the forecast. See `reporting.plots.plot_forecast`."""
        from shelfcast.reporting.plots import plot_forecast

        return plot_forecast(self, series, chart)

    def summary(self) -> list[str]:
        periods, sizes = self.forecast.periods, self.sizes()
        lines = [
            f"Forecast {sizes['series']:,} series for {counted(len(periods), periods.freq)}, "
            f"{periods.date_of(0)} to {periods.date_of(len(periods) - 1)}, with {self.model}: "
            f"{counted(sizes['forecast_units'], 'unit')}."
        ]
        wape = {name: row["wape"] for name, row in self.accuracy.items() if row["wape"] is not None}
        if (ours := wape.pop(self.model, None)) is not None and wape:
            rival = min(wape, key=wape.__getitem__)
            lines.append(
                f"In backtests{self.backtest_scope} it missed by {ours:.1%} of sales (WAPE); the best "
                f"simple rule, {rival}, by {wape[rival]:.1%}."
            )
        lines += [self.overridden.summary()] if self.overridden else []
        lines += self.orders.summary() if self.orders else []
        if self.orders and (budgets := self.orders.inputs.stock.budgets):
            lines += open_to_buy_summary(self.to_frame("open_to_buy"), budgets.at_retail)
        return lines + (scenario_summary(self.to_frame("scenarios")) if self.scenarios else [])

    def sizes(self) -> dict[str, float]:
        """What ``strict`` compares from run to run."""
        sizes = {
            "series": len(self.panel),
            "periods": len(self.panel.periods),
            "rows": int(np.count_nonzero(~self.panel.absent)),
            "forecast_units": round(float(self.forecast.mean.sum()), 2),
        }
        if self.orders:
            sizes["order_units"] = round(float(self.orders.table["order"].sum()), 2)
            sizes["order_value"] = round(float(self.orders.table["order_value"].sum()), 2)
        return sizes

    def record(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "keys": self._tables["forecast"].collect_schema().names()[: len(self.panel.key_names)],
            "history": asdict(self.panel.periods),
            "periods": asdict(self.forecast.periods),
            "sizes": self.sizes(),
            "accuracy": self.accuracy,
            "orders": self.orders.record() if self.orders else None,
            "reading": self.dataset.to_dict(),
        }

    def series_tables(self) -> Mapping[str, pl.DataFrame | pl.LazyFrame]:
        """The tables that need nothing from other series or from the stock."""
        corrections = self.overridden.columns() if self.overridden else ()
        tables = {
            "forecast": forecast_table(self.forecast, self.quantiles, corrections),
            "totals": totals_table(self.forecast, self.quantiles, self.seed),
            "series": series_table(self.panel, self.forecast, self.folds),
            **launch_tables(self.panel, self.look_alikes),
        }
        if readable := unwrap_as(self.fitted, HasParameters):
            tables["parameters"] = readable.parameters()
        return tables

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame | pl.LazyFrame]:
        tables = {**(self.orders.tables() if self.orders else {}), **self.series_tables()}
        if self.open_to_buy is not None:
            tables["open_to_buy"] = self.open_to_buy
        if self.groups is not None:
            tables["groups"] = forecast_table(self.groups, self.quantiles)
            tables["group_totals"] = totals_table(self.groups, self.quantiles, self.seed)
        if self.overridden:
            tables[APPLIED_TABLE] = self.overridden.table()
        if self.scenarios:
            plan = Scenario(PLAN, self.prices, self.whole_forecast, self.orders)
            tables |= scenario_tables([plan, *self.scenarios], self.quantiles)
        return tables
