"""Small fashion chains whose demand is known, so that the right moves and prices are too."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from shelfcast.core.distribution import SCORES
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.error_correlation import ErrorCorrelation
from shelfcast.core.forecast import Forecast, ForecastContext
from shelfcast.core.panel import Panel
from tests.inventory.shops import TODAY

PRICE, COST = 50.0, 20.0


def chain_forecast(rates, weeks=4, sizes=None, past_prices=None, plan=(), spread=1.0, **items):
    """``rates`` are weekly, as styles by stores by sizes. The season ends after so many ``weeks``. Demand has
    ``spread`` times a Poisson's standard deviation."""
    rates = np.array(rates, float, ndmin=3)
    style, store, size = np.indices(rates.shape).reshape(3, -1)
    names = np.array(sizes or [f"z{number}" for number in range(rates.shape[2])])[size]
    columns = {
        "store": [f"s{number}" for number in store],
        "sku": [f"{'ABCDEFGH'[one]}-{name}" for one, name in zip(style, names, strict=True)],
        "style": ["ABCDEFGH"[one] for one in style],
        "size": names,
        "price": PRICE,
        "end_date": TODAY + timedelta(days=7 * weeks - 1),
    }
    table = pl.DataFrame({name: value for name, value in (columns | items).items() if value is not None})
    prices = [] if past_prices is None else np.array([[*past_prices, *plan]], np.float32)
    panel = Panel.from_arrays(
        np.full((len(table), 8), 3.0),
        first=TODAY - timedelta(weeks=8),
        items=table,
        key_names=("store", "sku"),
        location="store",
        drivers=(Driver("price", Kind.PRICE, True, prices),) if len(prices) else (),
    )
    mean = np.repeat(rates.reshape(-1, 1), weeks, axis=1)
    forecast = replace(
        Forecast.from_grid(panel, mean, mean[..., None] + 0 * SCORES),
        ar_share=np.zeros(mean.shape),
        error_correlation=ErrorCorrelation(0),
        context=ForecastContext(panel, {}),
    )
    vars(forecast)["std"] = spread * np.sqrt(mean)
    return forecast


def chain_stock(forecast, on_hand, warehouse=None, **columns):
    """``on_hand`` is shaped like the rates, and ``warehouse`` has the units of each item."""
    stock = forecast.keys.with_columns(on_hand=pl.Series(np.ravel(on_hand)))
    if warehouse is not None:
        held = forecast.keys.select("sku").unique(maintain_order=True)
        held = held.with_columns(store=pl.lit("DC"), on_hand=pl.Series(np.ravel(warehouse)))
        stock = pl.concat([stock, held], how="diagonal_relaxed")
    return pl.DataFrame(stock.to_dict() | {"unit_cost": COST} | columns).select(pl.exclude(pl.Null))
