"""Fashion: a sigmoid network trained by RPROP, a search for its layers, and articles that have never sold.

The data is generated: articles that sell for twelve weeks each. Their colour has no effect.
"""

from dataclasses import replace
from datetime import date

import polars as pl

import shelfcast
from shelfcast.datasets.fashion import generate_launches
from shelfcast.models import MLP, PerGroup

chain, today = generate_launches(300), date(2025, 9, 1)
sales = chain["sales"].filter(pl.col("date") < today)
items = chain["items"].filter(pl.col("launch_date") <= date(2025, 9, 22))
items = items.with_columns(
    end_date=pl.col("launch_date") + pl.duration(weeks=11),
    group=pl.col("category")
    .is_in(["Coat", "Jumper", "Trousers"])
    .replace_strict({True: "cold", False: "warm"}),
)

network = MLP(activation="sigmoid", optimiser="rprop", scaling="min-max", rows=1024)
search = replace(network, search=True, depths=(1, 2), neurons=(8,))
run = shelfcast.forecast(sales, items=items, model=search, horizon=4)
ranking = run.to_frame("parameters")
print(ranking)

# Articles that have yet to sell are forecast from a history rebuilt from the past ones that resemble them.
new = run.to_frame("forecast").filter(pl.col("note").str.contains("new"), pl.col("mean") > 0)["article"][0]
print(run.to_frame("look_alikes").filter(article=new).head(3))
print(run.to_frame("rebuilt_history").filter(article=new).head(4))

best = replace(network, layers=tuple(map(int, ranking["neurons"][0].split("+"))))
trials = {
    "network": (best, items),
    "network without colour": (best, items.drop("colour")),
    "network per group": (PerGroup(best, by="group"), items),
    **{name: (name, items) for name in ("ar", "ma", "arma", "arima")},
}
errors = [
    (
        label,
        shelfcast.backtest(sales, items=known, model=model, horizon=4, folds=1).to_frame()["nrmse"].item(),
    )
    for label, (model, known) in trials.items()
]
print(pl.DataFrame(errors, ["model", "nrmse"], orient="row"))
