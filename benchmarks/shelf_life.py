"""What fresh goods cost in a replay of the bakery's sales, beside the estimated-withdrawal-and-ageing rule.

python -m benchmarks.shelf_life DATA_FOLDER

Each store orders every day, for the next morning. A unit costs 1 and sells for 2.5.
"""

import sys
from pathlib import Path

import polars as pl

import shelfcast
from benchmarks.pages import markdown
from shelfcast.inventory.simulation.comparison import EWA, OURS

KEYS, DAYS, HISTORY_DAYS = ("store", "product"), 56, 400


def row(sales: pl.DataFrame, life: int) -> dict[str, float]:
    terms = {"lead_time": 1, "review_days": 1, "unit_cost": 1, "price": 2.5, "shelf_life_days": life}
    stock = sales.select(KEYS).unique(maintain_order=True).with_columns(**terms)
    found = shelfcast.simulate(sales, stock=stock, id=KEYS, model="ets", periods=DAYS, horizon=7, tune=False)
    ours, rule = (found.to_frame().filter(policy=name).row(0, named=True) for name in (OURS, EWA))
    best = found.to_frame("service_curve").filter(policy=EWA)["cost"].min()
    return {
        "shelf_life": life,
        "shelfcast": ours["cost"],
        "the_rule": rule["cost"],
        "the_rule_at_its_best": best,
        "ratio_to_that": ours["cost"] / best,
    }


def tables(data: Path) -> dict[str, pl.DataFrame]:
    sales = pl.read_parquet(data / "bakery" / "sales.parquet", columns=[*KEYS, "date", "sales"])
    sales = sales.filter(pl.col("date") > pl.col("date").max() - pl.duration(days=HISTORY_DAYS))
    return {"bakery": pl.DataFrame([row(sales, life) for life in (1, 2, 3)])}


if __name__ == "__main__":
    print(markdown(tables(Path(sys.argv[1]))["bakery"]))
