"""Forecasts and orders as arrays over time, under the names by which `figures.TRACES` draws them."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, widen
from shelfcast.core.drivers import Kind
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.states import State
from shelfcast.evaluation.folds import Fold
from shelfcast.features.life_cycle import launch_periods
from shelfcast.forecasting.pipeline import fitted_values
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.models.cold_start.look_alikes import LookAlikes
from shelfcast.reporting.figures import INTERVALS, Figure, above_stock, timeline
from shelfcast.reporting.weeks import Weeks
from shelfcast.reporting.wording.order_line import stock_keys
from shelfcast.results.run import Run

# A larger history than this is drawn without prices, and with backtests in place of fitted values, as
# working those out would take much of the report's time.
MAX_DETAILED_CELLS = 2_000_000


def item_chart(forecast: Forecast, rows: Ints, orders: OrderPlan | None = None, line: int = -1) -> Figure:
    """Sales and the forecast with its interval, above the projected stock and deliveries, on one time axis.

    ``forecast`` needs its ``context``. ``rows`` are one or more of its series, which are added up. ``line``
    is a row of the orders table, or -1 for no stock. The stock of series ``row`` is the line
    ``orders.rows[row]``, and the series of a line are ``np.flatnonzero(orders.rows == line)``. A warehouse
    has none, and is given its stock alone.
    """
    assert forecast.context, "Only a forecast from a Forecaster knows its history."
    panel, horizon = forecast.context.panel, forecast.horizon
    demand = len(rows) and timeline("demand", panel.periods, horizon, summed_timelines(panel, forecast, rows))
    if orders is None or line < 0:
        return demand or {"data": [], "layout": {}}
    stock = timeline("stock", panel.periods, horizon, line_timelines(orders, line, horizon))
    return above_stock(demand, stock, orders.table["stockout_date"][int(line)]) if demand else stock


def line_timelines(orders: OrderPlan, line: int, horizon: int) -> dict[str, Floats]:
    """The arrays of a "stock" chart for one line. Only its own supply chain is projected."""
    return only_row(stock_timelines(orders.select(orders.stock_rows[[line]]), horizon))


def summed_timelines(panel: Panel, forecast: Forecast, rows: Ints) -> dict[str, Floats]:
    """The arrays of a "demand" chart for one series, or for the sum of several."""
    if len(rows) == 1:
        return only_row(demand_timelines(panel.select(rows), forecast.select(rows), np.arange(1)))
    total = forecast.select(rows).aggregate(np.zeros(len(rows), np.int64), pl.DataFrame({"group": ["sum"]}))
    sales = np.nansum(panel.sales[rows], axis=0)
    return {"sales": sales, "mean": total.mean[0]} | {n: v[0] for n, v in _intervals(total).items()}


def demand_timelines(panel: Panel, forecast: Forecast, rows: Ints, start: int = 0) -> dict[str, Floats]:
    """The arrays of a "demand" chart, ``rows`` by periods, with the history from ``start``. NaN is a gap."""
    states, horizon = panel.states[rows, start:], forecast.horizon
    missing = np.where(states == State.OUT_OF_STOCK, 1.0, 0.0)
    if panel.in_stock is not None:
        missing = np.where(states <= State.SOLD_NONE, np.fmax(1 - panel.in_stock[rows, start:], 0), missing)
    listed = np.hstack([states != State.NOT_LISTED, panel.on_sale(horizon)[rows]])
    arrays = {
        "sales": shown_sales(panel, rows, start),
        "out_of_stock": np.where(missing > 0, missing, np.nan),
        "promoted": np.where(panel.promoted(horizon)[rows, start:] & listed, 1.0, np.nan),
        "mean": forecast.mean[rows],
        **_intervals(forecast.select(rows)),
    }
    if horizon <= panel.freq.year <= len(panel.periods):
        arrays["last_year"] = shown_sales(panel, rows, -panel.freq.year)[:, :horizon]
    for driver in panel.drivers_of(Kind.PRICE)[: 1 if panel.sales.size <= MAX_DETAILED_CELLS else 0]:
        arrays["unit_price"] = np.where(listed, panel.filled(driver, horizon)[rows, start:], np.nan)
    return arrays


def stock_timelines(orders: OrderPlan, horizon: int) -> dict[str, Floats]:
    """The arrays of a "stock" chart, a row for each line. Levels start with the stock that is free now."""
    table, periods, keys = orders.table, orders.inputs.forecast.periods, stock_keys(orders)
    places = orders.stock_rows.argsort().argsort()  # The projection is in the order of the stock file.
    first = len(periods) - len(orders.projection) // len(table)  # the period of the stock count

    def projected(column: str) -> Floats:
        values = orders.projection[column].to_numpy().reshape(len(table), -1)[places]
        return widen(np.pad(values, ((0, 0), (first, 0)), constant_values=np.nan), horizon)

    def arriving(lines: pl.DataFrame) -> Floats:
        units, period = np.zeros((len(table), horizon + 1)), periods.position_of(lines["arrival_date"])
        np.add.at(units, (lines[" line"].to_numpy(), period.clip(first, horizon)), lines["order"].to_numpy())
        return units[:, :-1]

    levels = {"stock": "stock", "stock_without": "stock_without", "stock_low": "low", "stock_high": "high"}
    free = (table["on_hand"] - table["committed"]).clip(0).to_numpy()
    arrays = {
        name: np.insert(projected(column), min(first, horizon), free, 1) for name, column in levels.items()
    }
    arrays["stock_without"] = _where_different(arrays["stock_without"], arrays["stock"])
    today = arriving(table.with_row_index(" line"))
    planned = arriving(orders.schedule.join(keys.with_row_index(" line"), on=keys.columns, nulls_equal=True))
    bars = {"on_order": projected("arriving") - planned, "this_order": today, "later_orders": planned - today}
    return arrays | {name: np.where(units > SLACK, units, np.nan) for name, units in bars.items()}


def series_timelines(run: Run, rows: Ints, shown: int | None = None) -> dict[str, Floats]:
    """`demand_timelines` with what only a run has, and with at most ``shown`` periods of history."""
    panel, forecast = run.panel, run.forecast
    start = max(len(panel.periods) - (shown or len(panel.periods)), 0)
    arrays = demand_timelines(panel, forecast, rows, start)
    if panel.sales.size <= MAX_DETAILED_CELLS and (fitted := fitted_values(run.fitted, panel)) is not None:
        arrays["fitted"] = np.where(np.isnan(arrays["sales"]), np.nan, fitted[rows, start:])
    elif run.folds:
        arrays["tested"] = backtested(run.folds, panel)[rows][:, start - len(panel.periods) :]
    if run.overridden:
        arrays["before_override"] = _where_different(run.overridden.baseline[rows], arrays["mean"])
    for number, scenario in enumerate(run.scenarios):
        arrays[f"scenario {number}"] = _where_different(scenario.shown_mean[rows], arrays["mean"])
    if run.look_alikes:
        arrays["rebuilt"] = _rebuilt(run.look_alikes, panel, forecast.horizon, rows, start)
    return arrays


def launch_timelines(panel: Panel, forecast: Forecast, found: LookAlikes) -> Floats:
    """Series by ages: look-alikes' sales from their launch, and new series' sales and forecast."""
    rows, launch = np.union1d(found.rows, found.alike), launch_periods(panel)
    ahead = np.where(np.isin(rows, found.rows)[:, None], forecast.mean[rows], np.nan)
    units = np.hstack([shown_sales(panel, rows, 0), ahead, np.full((len(rows), 1), np.nan)])
    period = launch[rows, None] + np.arange(found.rebuilt.shape[1])
    known = np.where((period >= 0) & (period < units.shape[1]), period, -1).astype(np.int64)
    values = np.full((len(panel), period.shape[1]), np.nan, np.float32)
    values[rows] = np.take_along_axis(units, known, axis=1)
    return values


def shown_sales(panel: Panel, rows: Ints | slice, start: int) -> Floats:
    """Sales from period ``start``, with gaps where a series was closed, not listed or unknown."""
    states = panel.states[rows, start:]
    open_for_sale = (states <= State.SOLD_NONE) | (states == State.OUT_OF_STOCK)
    return np.where(open_for_sale, np.nan_to_num(panel.sales[rows, start:]), np.nan)


def run_chart(run: Run, chart: str, arrays: Mapping[str, Floats], weeks: Weeks | None = None) -> Figure:
    """With ``weeks``, the arrays of demand are by week."""
    names = [scenario.name for scenario in run.scenarios]
    if weeks and chart == "demand":
        return timeline(chart, weeks.history, len(weeks.ahead), arrays, names)
    return timeline(chart, run.panel.periods, run.forecast.horizon, arrays, names)


def total_timelines(run: Run, rows: Ints | slice = slice(None), shown: int = 0) -> dict[str, Floats]:
    """Sales and forecasts summed over series, with ``shown`` periods of history or all of it."""
    arrays = {
        "sales": np.nansum(run.panel.sales[rows, -shown:], axis=0),
        "mean": run.forecast.mean[rows].sum(axis=0),
        **{f"scenario {n}": other.shown_mean[rows].sum(axis=0) for n, other in enumerate(run.scenarios)},
    }
    if run.overridden:
        arrays["before_override"] = run.overridden.baseline[rows].sum(axis=0)
    return arrays


def backtested(folds: Sequence[Fold], panel: Panel) -> Floats:
    """From the first cut-off to the end of the history, the latest backtest forecast of each period."""
    first, past, rows = folds[0].cutoff, len(panel.periods), folds[0].rows_in(panel)
    values = np.full((len(panel), past - first), np.nan)
    for fold in folds:
        mean = np.where(np.isnan(fold.actual), np.nan, fold.forecast.mean)
        values[rows, fold.cutoff - first :] = widen(mean, past - fold.cutoff)
    return values


def only_row(arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    """The one row of each array, leaving out those that are blank."""
    return {name: values[0] for name, values in arrays.items() if not np.isnan(values).all()}


def _where_different(other: Floats, mean: Floats) -> Floats:
    return np.where(np.isclose(other, mean, equal_nan=True).all(axis=1, keepdims=True), np.nan, other)


def _rebuilt(found: LookAlikes, panel: Panel, horizon: int, rows: Ints, start: int) -> Floats:
    """The histories rebuilt from look-alikes, moved from ages to the panel's periods."""
    values = np.full((len(panel), len(panel.periods) + horizon - start), np.nan, np.float32)
    period = launch_periods(panel)[found.rows, None] + np.arange(found.rebuilt.shape[1]) - start
    row, age = np.nonzero((period >= 0) & (period < values.shape[1]))
    values[found.rows[row], period[row, age].astype(np.int64)] = found.rebuilt[row, age]
    return values[rows]


def _intervals(forecast: Forecast) -> dict[str, Floats]:
    return dict(zip(INTERVALS, np.moveaxis(forecast.quantiles(list(INTERVALS.values())), 2, 0), strict=True))
