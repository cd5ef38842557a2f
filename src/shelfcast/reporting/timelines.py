"""A run as arrays over time, under the names by which `figures.TRACES` draws them."""

from collections.abc import Mapping, Sequence

import numpy as np

from shelfcast.core.arrays import Dates, Floats, Ints, widen
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.core.states import State
from shelfcast.evaluation.folds import Fold
from shelfcast.features.life_cycle import launch_periods
from shelfcast.forecasting.pipeline import fitted_values
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.models.cold_start.look_alikes import LookAlikes
from shelfcast.reporting.figures import BANDS, Figure, timeline
from shelfcast.reporting.summary.alerts import stock_keys
from shelfcast.reporting.weeks import Weeks
from shelfcast.results.run import Run

ROOMY_CELLS = 2_000_000  # a larger history goes without prices, and with backtests for fitted values
_STOCK = {"stock": "stock", "arriving": "arriving", "stock_low": "low", "stock_high": "high"}


def series_timelines(run: Run, rows: Ints, shown: int | None = None) -> dict[str, Floats]:
    """Arrays of ``rows`` by periods, with at most ``shown`` periods of history. NaN is not drawn."""
    panel, forecast = run.panel, run.forecast
    start = max(len(panel.periods) - (shown or len(panel.periods)), 0)
    states, sales = panel.states[rows, start:], shown_sales(panel, rows, start)
    missing = np.where(states == State.OUT_OF_STOCK, 1.0, 0.0)
    if panel.in_stock is not None:
        missing = np.where(states <= State.SOLD_NONE, np.fmax(1 - panel.in_stock[rows, start:], 0), missing)
    promoted = panel.promoted(forecast.horizon)[rows, start:]
    promoted[:, : -forecast.horizon] &= states != State.NOT_LISTED
    bands = np.moveaxis(forecast.select(rows).quantiles(list(BANDS.values())), 2, 0)
    arrays = {
        "sales": sales,
        "out_of_stock": np.where(missing > 0, missing, np.nan),
        "promoted": np.where(promoted, 1.0, np.nan),
        "mean": forecast.mean[rows],
        **dict(zip(BANDS, bands, strict=True)),
    }
    roomy = panel.sales.size <= ROOMY_CELLS
    for driver in panel.drivers_of(Kind.PRICE)[: 1 if roomy else 0]:
        listed = np.hstack([states != State.NOT_LISTED, panel.on_sale(forecast.horizon)[rows]])
        arrays["unit_price"] = np.where(listed, panel.filled(driver, forecast.horizon)[rows, start:], np.nan)
    if roomy and (fitted := fitted_values(run.fitted, panel)) is not None:
        arrays["fitted"] = np.where(np.isnan(sales), np.nan, fitted[rows, start:])
    elif run.folds:
        arrays["tested"] = backtested(run.folds, len(panel.periods))[rows][:, start - len(panel.periods) :]
    if run.overridden:
        arrays["before_override"] = _where_different(run.overridden.baseline[rows], arrays["mean"])
    for number, scenario in enumerate(run.scenarios):
        arrays[f"scenario {number}"] = _where_different(scenario.forecast.mean[rows], arrays["mean"])
    if run.look_alikes:
        arrays["rebuilt"] = _rebuilt(run.look_alikes, panel, forecast.horizon, rows, start)
    if run.orders:
        arrays |= _projected_stock(run.orders, rows, forecast.periods.dates())
    return arrays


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
        **{f"scenario {n}": other.forecast.mean[rows].sum(axis=0) for n, other in enumerate(run.scenarios)},
    }
    if run.overridden:
        arrays["before_override"] = run.overridden.baseline[rows].sum(axis=0)
    return arrays


def backtested(folds: Sequence[Fold], past: int) -> Floats:
    """From the first cut-off to the end of the history, the latest backtest forecast of each period."""
    first = folds[0].cutoff
    values = np.full((len(folds[0].forecast), past - first), np.nan)
    for fold in folds:
        mean = np.where(np.isnan(fold.actual), np.nan, fold.forecast.mean)
        values[:, fold.cutoff - first :] = widen(mean, past - fold.cutoff)
    return values


def worth_drawing(arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    """Without the arrays that are blank, or zero in a part of the forecast."""
    always = ("sales", "mean", "low", "high", "lowest", "highest", *_STOCK)
    return {n: v for n, v in arrays.items() if (~np.isnan(v) if n in always else np.abs(v) > 1e-9).any()}


def _where_different(other: Floats, mean: Floats) -> Floats:
    return np.where(np.isclose(other, mean).all(axis=1, keepdims=True), np.nan, other)


def _rebuilt(found: LookAlikes, panel: Panel, horizon: int, rows: Ints, start: int) -> Floats:
    """The histories rebuilt from look-alikes, moved from ages to the panel's periods."""
    values = np.full((len(panel), len(panel.periods) + horizon - start), np.nan, np.float32)
    period = launch_periods(panel)[found.rows, None] + np.arange(found.rebuilt.shape[1]) - start
    row, age = np.nonzero((period >= 0) & (period < values.shape[1]))
    values[found.rows[row], period[row, age].astype(np.int64)] = found.rebuilt[row, age]
    return values[rows]


def _projected_stock(orders: OrderPlan, rows: Ints, dates: Dates) -> dict[str, Floats]:
    keys = stock_keys(orders)
    projection = orders.projection.join(keys.with_row_index("stocked"), on=keys.columns, nulls_equal=True)
    period = np.searchsorted(dates, projection["date"].to_numpy())
    arrays = {}
    for name, column in _STOCK.items():
        # A spare row serves the series without stock data, and a spare column the dates past the horizon.
        values = np.full((len(keys) + 1, len(dates) + 1), np.nan)
        values[projection["stocked"].to_numpy(), period] = projection[column].to_numpy()
        arrays[name] = values[orders.rows[rows], :-1]
    return arrays
