"""Small shops whose demand distribution is known, so that the right order is too."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy import stats

from shelfcast.core.distribution import LEVELS
from shelfcast.core.error_correlation import ErrorCorrelation
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.inventory.order_inputs import OrderInputs, check_limits
from shelfcast.inventory.ordering import plan_orders
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.io.stock.reader import read_stock

TODAY = date(2025, 3, 3)  # a Monday, and the first day forecast


def history(count, freq=Freq.WEEK, whole=True, sales=None, **items):
    """Ten a period for eight periods, or the given ``sales``, which are weekly."""
    first = {Freq.DAY: date(2025, 2, 23), Freq.WEEK: date(2025, 1, 6), Freq.MONTH: date(2024, 7, 1)}[freq]
    table = pl.DataFrame({"item": [str(row) for row in range(count)]} | items)
    keys = tuple(name for name in ("place", "item") if name in table.columns)
    first = first if sales is None else TODAY - timedelta(weeks=len(sales))
    sales = np.full((count, 8), 10.0 if whole else 10.5) if sales is None else np.tile(sales, (count, 1))
    return Panel.from_arrays(sales, freq, first, items=table, key_names=keys)


def normal_forecast(panel, mean, std=0.0, horizon=12):
    """Independent normal demand. ``mean`` and ``std`` are numbers, or series by periods."""
    mean = np.asarray(mean, float)
    mean = np.broadcast_to(
        mean, (len(panel), mean.shape[-1] if mean.ndim and mean.shape[-1] > 1 else horizon)
    )
    grid = mean[..., None] + np.asarray(std, float)[..., None] * stats.norm.ppf(LEVELS)
    forecast = Forecast.from_grid(panel, mean, grid)
    return Forecast(
        **vars(forecast) | {"ar_share": np.zeros(len(panel)), "error_correlation": ErrorCorrelation(0)}
    )


def frame(columns):
    return None if columns is None else pl.DataFrame(columns)


def orders(stock, mean=10, std=0.0, *, panel=None, incoming=None, suppliers=None, horizon=12, **options):
    """Orders for a stock file given as columns. Its items are numbered unless it names them."""
    stock = pl.DataFrame(stock)
    panel = history(len(stock)) if panel is None else panel
    if "item" not in stock.columns:
        stock = stock.with_columns(item=panel.items["item"])
    read = read_stock(panel, stock, frame(incoming), frame(suppliers))
    check_limits(read, OrderOptions(**options))
    forecast = normal_forecast(panel, mean, std, horizon)
    return plan_orders(OrderInputs(forecast, ItemStatus.from_panel(panel), read, OrderOptions(**options)))


def line(stock, mean=10, std=0.0, **others):
    """The order line of a shop with one item."""
    return orders(stock, mean, std, **others).table.row(0, named=True)


def codes(result):
    return [notice.code for notice in result.notices]
