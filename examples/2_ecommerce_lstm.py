"""E-commerce sales: drivers ranked by regression, and an LSTM against an AR model over the last 100 days.

The data is generated: 500 days of 12 products, in which visitors buy on the day and over the next days.
Writes lstm.html, a plot of observed, fitted and forecast sales.
"""

from datetime import date, timedelta

import numpy as np
import polars as pl

import shelfcast
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.metrics import scores
from shelfcast.models import AR, LSTM

random, shape = np.random.default_rng(0), (12, 500)
interest = np.exp(random.normal(0, 0.05, shape).cumsum(axis=1) / 2 + random.normal(0, 0.25, shape))
impressions = random.poisson(random.uniform(2000, 9000, (12, 1)) * interest)
visitors = random.binomial(impressions, 0.1)
discount = random.choice([1, 0.9, 0.75], (12, 100), p=[0.8, 0.1, 0.1]).repeat(5, axis=1)
buyers = 0.02 * (visitors + np.roll(visitors, 1, axis=1) + np.roll(visitors, 2, axis=1))
sku, day = np.indices(shape).reshape(2, -1)
sales = pl.DataFrame(
    {
        "sku": [f"P{number}" for number in sku],
        "date": np.datetime64("2025-01-01") + day,
        "sales": random.poisson(buyers * discount**-2.5).ravel(),
        "price": 20 * discount.ravel(),
        "page_views": random.poisson(3 * visitors).ravel(),
        "visitors": visitors.ravel(),
        "impressions": impressions.ravel().astype(str),
    }
)
sales[[70, 700, 4000], "impressions"] = "#N/A"  # a garbled cell is read as unknown
earlier = sales.filter(pl.col("date") < date(2025, 1, 1) + timedelta(days=400))
plan = sales.join(earlier, on=["sku", "date"], how="anti").select("sku", "date", "price")

print(shelfcast.explain(earlier, model="mean", ridges=False).drivers.select("driver", "coefficient"))

# Each model learns from the first 400 days. It then reads 30 days and forecasts 10, ten times over.
panel, errors = shelfcast.check(sales).panel, {}
for model in AR(p=30), LSTM(lookback=30, scaling="min-max", steps=300):
    run = shelfcast.forecast(earlier, plan=plan, model=model, horizon=10)
    histories = [panel.until(cutoff) for cutoff in range(400, 500, 10)]
    errors[model.name] = scores(
        [Fold.from_forecast(panel, past, run.fitted.predict(past)) for past in histories]
    )["rmse"]

run.plot("P0").write_html("lstm.html")
print("RMSE over the last 100 days", pl.DataFrame(errors), sep="\n")
