"""Scenarios beside the plan: what each changes in units, revenue and orders."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.column_names import normalise
from shelfcast.core.drivers import Kind
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.tables import forecast_table, keyed
from shelfcast.inventory.ordering import OrderPlan

PLAN = "plan"  # what the run's own plan is called among the scenarios


@dataclass(frozen=True, eq=False)
class Scenario:
    """A plan, what the fitted model forecasts under it, and what would then be ordered."""

    name: str
    panel: Panel
    forecast: Forecast
    orders: OrderPlan | None = None

    @property
    def revenue(self) -> Floats:
        """For each series; NaN where no price is known."""
        return np.asarray((self.forecast.mean * unit_prices(self.panel, self.forecast.horizon)).sum(axis=1))


def unit_prices(panel: Panel, horizon: int) -> Floats:
    """The selling price of each series in each period ahead; NaN where none is known."""
    shape = len(panel), horizon
    for driver in panel.drivers_of(Kind.PRICE):
        prices = (driver.filled if driver.known else driver.usual)(panel.periods, horizon)
        return np.broadcast_to(prices[:, -horizon:], shape)
    fixed = [c for c in panel.attributes if c.dtype.is_numeric() and normalise(c.name) == "price"]
    return np.broadcast_to(fixed[0].cast(pl.Float64).to_numpy()[:, None] if fixed else np.nan, shape)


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
    rows = []
    for scenario in scenarios:
        revenue = pl.Series(scenario.revenue, nan_to_null=True)
        columns = {"units": pl.Series(scenario.forecast.mean.sum(axis=1)), "revenue": revenue}
        if orders := scenario.orders:
            columns |= {"order_units": orders.table["order"], "order_value": orders.table["order_value"]}
        rows.append({name: float(column.sum()) for name, column in columns.items() if column.count()})
    totals = pl.DataFrame(rows)
    both = [(total, (total - total[0]).alias(f"{total.name}_change")) for total in totals]
    return pl.DataFrame(
        [pl.Series("scenario", [s.name for s in scenarios]), *(c for pair in both for c in pair)]
    )


def scenario_summary(comparison: pl.DataFrame) -> list[str]:
    """A line for each row of `compare` but the plan's own.

    >>> scenario_summary(pl.DataFrame({"scenario": ["plan", "sale"], "units_change": [0, 1200]}))
    ['Scenario sale: units +1,200.']
    """
    changes = comparison.select(pl.col("^.*_change$").name.map(lambda name: name[:-7].replace("_", " ")))
    return [
        f"Scenario {name}: {', '.join(f'{what} {change or 0:+,.0f}' for what, change in row.items())}."
        for name, row in zip(comparison["scenario"][1:], changes[1:].iter_rows(named=True), strict=True)
    ]


def _by_series(scenario: Scenario, plan: Scenario) -> pl.DataFrame:
    units, revenue = scenario.forecast.mean.sum(axis=1), scenario.revenue
    columns = {
        "scenario": [scenario.name] * len(units),
        "units": units,
        "units_change": units - plan.forecast.mean.sum(axis=1),
        "revenue": revenue,
        "revenue_change": revenue - plan.revenue,
    }
    return keyed(scenario.forecast.keys, slice(None), columns)
