"""A short yearly series: trend regression, the grey model and a network, combined by the weight ladder.

The data is generated: 17 years of growth that slows. The models see the first 14.
"""

import numpy as np
import polars as pl

import shelfcast

years = np.arange(2009, 2026)
demand = 9000 / (1 + np.exp(-0.22 * (years - 2018))) * np.random.default_rng(0).normal(1, 0.02, len(years))
history = pl.DataFrame({"year": years[:14], "sales": demand[:14].round()})

runs = {
    model: shelfcast.forecast(history, model=model, horizon=3)
    for model in ("trend", "grey", "mlp", "combination")
}
print(runs["grey"].to_frame("parameters"))
print(runs["combination"].to_frame("parameters").select("member", "weight", "error"))

errors = {model: 100 * (run.to_frame()["mean"] / demand[14:] - 1) for model, run in runs.items()}
table = pl.DataFrame({"year": years[14:], "actual": demand[14:].round()} | errors)
print("Percentage errors", table.with_columns(pl.col(list(runs)).round(1)), sep="\n")
