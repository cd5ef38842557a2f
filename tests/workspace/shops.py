"""A shop whose orders can be worked out by hand: every item sells the same each week."""

from datetime import date, timedelta

import polars as pl

from shelfcast import Workspace

MONDAY = date(2025, 3, 3)  # the day after the sales end
RATES = {"007": 10, "7": 20, "A": 30, "=B": 40}
QUICK = {"model": "mean", "errors": "analytic", "tune": False, "horizon": 6, "safety_stock": "normal"}


def day(days, monday=MONDAY):
    return monday + timedelta(days)


def sales(week=0, monday=MONDAY, rates=RATES):
    rows = [(sku, day(7 * w, monday), rate) for sku, rate in rates.items() for w in range(-8, week)]
    return pl.DataFrame(rows, ["sku", "date", "sales"], orient="row")


def stock(on_hand=(20, 40, 60, 80), **columns):
    """Two weeks' stock and a lead time of two weeks, so that each item needs one week's sales."""
    terms = {
        "sku": list(RATES),
        "on_hand": on_hand,
        "lead_time_days": 14,
        "unit_cost": [1.005, 2.5, 3.0, 0.1],
        "price": 5,
        "supplier": ["Acme", "Acme", "Brio", "Brio"],
    }
    return pl.DataFrame({name: each for name, each in (terms | columns).items() if each is not None})


def new_shop(folder, database=None):
    shop = Workspace.init(folder, database=database, author="ann")
    shop.settings.update(QUICK)
    return shop


def run(shop, week=0, **options):
    return shop.order(**{"sales": sales(week), "stock": stock()} | options)


def by_sku(table, column="order"):
    """A column's values that are not zero."""
    table = table if isinstance(table, pl.DataFrame) else table.to_frame()
    return {sku: value for sku, value in table.select("sku", column).rows() if value}


def line_of(shop, sku):
    return shop.proposals.lines().filter(sku=sku)["line"].item()


def codes(result):
    return [notice.code for notice in result.notices]
