"""Retail replenishment: a ladder of models, their forecast errors, and orders from the integer programme.

The data is generated: the homeware that the demo shop sells online, with prices, promotions and page views.
"""

import polars as pl

import shelfcast
from shelfcast.datasets.shop import generate_shop
from shelfcast.models import WideDeep

shop = generate_shop()
items = shop["items"].filter(department="Home")
sales, plan, stock, incoming = (
    shop[name].join(items, on=["store", "sku"], how="semi") for name in ("sales", "plan", "stock", "incoming")
)

# From a window mean, through time-series models, to boosted trees and a deep network.
ladder = ["mean", "holt-winters", "arima", "garch", "boosting", WideDeep(steps=300)]
accuracy = shelfcast.backtest(sales, items=items, model=ladder, horizon=8, folds=1).to_frame()
print(accuracy.select("model", "wape", "pinball", "coverage", "seconds"))

# The best model's backtest errors set the safety stock. The programme then weighs ordering against holding,
# under lead times, packs and minimum orders.
best = ladder[accuracy["pinball"].arg_min()]
run = shelfcast.order(
    sales, plan=plan, items=items, stock=stock, incoming=incoming, suppliers=shop["suppliers"], model=best
)
print(run.to_frame("forecast").select("sku", "date", "mean", "std").head(4))
print(*run.summary(), sep="\n")
print(run.to_frame("schedule").filter(pl.col("order") > 0))
