"""Scenarios beside the plan: what each changes in units, money, stock and orders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.errors import Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.core.tables import forecast_table, keyed
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.demand import prices_of
from shelfcast.merchandising.stock_flow import StockFlow

PLAN = "plan"  # what the run's own plan is called among the scenarios
_IN_SUMMARY = ("units", "revenue", "margin", "closing_units", "order_units", "order_value")


@dataclass(frozen=True, eq=False)
class Scenario:
    """A plan's prices, what the fitted model forecasts under it, and what would then be ordered.

    In a run in parts, ``shown`` gives the rows that the report shows.
    """

    name: str
    prices: SellingPrices
    forecast: Forecast
    orders: OrderPlan | None = None
    shown: Ints | None = None

    @cached_property
    def shown_mean(self) -> Floats:
        return self.forecast.mean if self.shown is None else self.forecast.mean[self.shown]

    @cached_property
    def flow(self) -> StockFlow | None:
        return stock_flow(self.orders, self.prices) if self.orders else None

    @cached_property
    def by_series(self) -> dict[str, Floats]:
        """The ``units`` sold and their ``revenue``, which is NaN where no price is known. With orders, those
        are limited by the stock, and there are the ``demand`` and the gross ``margin`` too."""
        demand, prices = self.forecast.mean, self.prices
        if not (self.orders and self.flow):
            return {
                "units": demand.sum(axis=1),
                "revenue": prices.full * (demand * prices.assumed).sum(axis=1),
            }
        inputs, keys = self.orders.inputs, self.orders.inputs.stock.of_series
        sold = demand * np.where(keys[:, None] >= 0, self.flow.served[keys], 1)
        full = np.where(
            np.isnan(prices.full),
            np.append(prices_of(inputs.status.price, inputs.stock), np.nan)[keys],
            prices.full,
        )
        units, revenue = sold.sum(axis=1), full * (sold * prices.assumed).sum(axis=1)
        cost = np.append(self.flow.unit_cost[inputs.stock.families], np.nan)[keys]
        return {
            "demand": demand.sum(axis=1),
            "units": units,
            "revenue": revenue,
            "margin": revenue - cost * units,
        }

    def totals(self) -> dict[str, float]:
        """Those that are known. The margin is after what expires or is left past its end date."""
        columns = dict(self.by_series)
        if self.orders and (flow := self.flow):
            lost = (
                flow.closing * flow.written_off
                + flow.waste.sum(axis=1) * self.orders.inputs.stock.terms.waste_cost
            )
            columns |= {
                "written_off": lost,
                "sell_through": ratio([flow.sold.sum()], flow.opening.sum() + flow.received.sum()),
                "closing_units": flow.closing,
                "closing_stock": flow.closing * flow.unit_cost,
                "order_units": self.orders.table["order"].to_numpy(),
                "order_value": self.orders.table["order_value"].to_numpy(),
            }
        totals = {name: float(np.nansum(each)) for name, each in columns.items() if not np.isnan(each).all()}
        if "margin" in totals:
            totals["margin"] -= totals.get("written_off", 0)
        return totals


def stock_flow(orders: OrderPlan, prices: SellingPrices) -> StockFlow:
    return StockFlow.from_orders(orders, prices.full, prices.assumed)


def unchanged_notices(scenarios: Sequence[Scenario], planned: Forecast, model: str) -> list[Notice]:
    return [
        Notice(
            "scenario-unchanged",
            f"Scenario {scenario.name} changes no forecast. Check that it differs from the plan within the "
            f"horizon, and that {model} uses plans (see `shelfcast models`).",
        )
        for scenario in scenarios
        if (scenario.forecast.mean == planned.mean).all()
    ]


def unit_prices(panel: Panel, horizon: int) -> Floats:
    """The selling price of each series in each period ahead; NaN where none is known."""
    prices = SellingPrices.from_panel(panel, horizon)
    return np.asarray(prices.full[:, None] * prices.assumed)


def scenario_tables(scenarios: Sequence[Scenario], levels: Sequence[float]) -> dict[str, pl.DataFrame]:
    """Totals, series, forecasts and orders, each against the first scenario, which is the run's own plan."""
    plan, others = scenarios[0], scenarios[1:]
    tables = {
        "scenarios": compare(scenarios),
        "scenario_series": pl.concat(_by_series(other, plan) for other in others),
        "scenario_forecast": pl.concat(
            forecast_table(s.forecast, levels, change=s.forecast.mean - plan.forecast.mean).with_columns(
                scenario=pl.lit(s.name)
            )
            for s in others
        ),
    }
    if ordered := [s.orders.table.with_columns(scenario=pl.lit(s.name)) for s in others if s.orders]:
        tables["scenario_orders"] = pl.concat(ordered, how="vertical_relaxed")
    return tables


def compare(scenarios: Sequence[Scenario]) -> pl.DataFrame:
    """A row per scenario: each total, and its ``_change`` from the first. Unknown totals are left out."""
    totals = pl.DataFrame([scenario.totals() for scenario in scenarios])
    both = [(total, (total - total[0]).alias(f"{total.name}_change")) for total in totals]
    return pl.DataFrame(
        [pl.Series("scenario", [s.name for s in scenarios]), *(c for pair in both for c in pair)]
    )


def scenario_summary(comparison: pl.DataFrame) -> list[str]:
    """A line for each row of `compare` but the plan's own.

    >>> scenario_summary(pl.DataFrame({"scenario": ["plan", "sale"], "units_change": [0, 1200]}))
    ['Scenario sale: units +1,200.']
    """
    names = {
        f"{name}_change": name.replace("_", " ") for name in _IN_SUMMARY if f"{name}_change" in comparison
    }
    changes = comparison.select(list(names)).rename(names)
    return [
        f"Scenario {name}: {', '.join(f'{what} {change or 0:+,.0f}' for what, change in row.items())}."
        for name, row in zip(comparison["scenario"][1:], changes[1:].iter_rows(named=True), strict=True)
    ]


def _by_series(scenario: Scenario, plan: Scenario) -> pl.DataFrame:
    columns: dict[str, object] = {"scenario": [scenario.name] * len(scenario.forecast)}
    for name, values in scenario.by_series.items():
        columns |= {name: values, f"{name}_change": values - plan.by_series[name]}
    return keyed(scenario.forecast.keys, slice(None), columns)
