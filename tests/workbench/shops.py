"""A generated shop of two stores, in which each test has a supplier or a category to itself."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from shelfcast import Workspace
from shelfcast.workspace.decision import Decision

MARKUP = '=1+1 <img src=x onerror="alert(1)">'
SUPPLIERS = ["Keys", "Paste", "Bulk", "Rivals", "Phone", "Minimum", "Trial", MARKUP]
CATEGORIES = ["Coats", "Tees", "红色", MARKUP]
WEEKS = [date(2024, 1, 1) + timedelta(weeks=week) for week in range(56)]
TODAY = WEEKS[-1] + timedelta(weeks=1)
MINIMUM = 20_000


def files():
    """Style n sells about 10 + n a week of each size in each store, at 20, and costs 10."""
    rows = [(store, style, size) for store in ("Milan", "Turin") for style in range(24) for size in "SML"]
    items = pl.DataFrame(
        {
            "store": [store for store, _, _ in rows],
            "sku": [f"S{style:02}-{size}" for _, style, size in rows],
            "description": [MARKUP if style == 23 else f"Shirt {style}" for _, style, _ in rows],
            "category": [CATEGORIES[style // 6] for _, style, _ in rows],
            "style": [f"S{style:02}" for _, style, _ in rows],
            "size": [size for _, _, size in rows],
            "end_date": [TODAY + timedelta(69) if style == 20 else None for _, style, _ in rows],
        }
    )
    styles = np.array([style for _, style, _ in rows])
    sold = np.random.default_rng(0).poisson(10 + styles[:, None], (len(rows), len(WEEKS)))
    sales = items.select("store", "sku").join(
        pl.DataFrame({"date": WEEKS}), how="cross", maintain_order="left_right"
    )
    stock = items.select("store", "sku").with_columns(
        on_hand=np.where(
            (items["sku"] == "S20-L") & (items["store"] == "Milan"),
            2000,
            np.where(items["size"] == "S", 5, 50),
        ),
        supplier=pl.Series(SUPPLIERS).gather(styles // 3),
        lead_time=2,
        pack_size=6,
        unit_cost=10,
    )
    return {
        "sales": sales.with_columns(sales=sold.ravel(), price=20),
        "items": items,
        "stock": stock,
        "suppliers": pl.DataFrame({"supplier": SUPPLIERS, "min_order_value": [0] * 5 + [MINIMUM, 0, 0]}),
    }


def planned(folder):
    """A workspace with a run of three weeks ago, under an override, and today's. One order is late."""
    shop, tables = Workspace.init(folder, author="ann"), files()
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    shop.settings.update({name: f"{name}.csv" for name in tables} | {"model": "mean", "tune": False})
    shop.decisions.save(Decision.override({"style": "S00"}, percent=100, last=WEEKS[-1], reason="a hunch"))
    shop.order(sales=tables["sales"].filter(pl.col("date") < WEEKS[-3]))
    late, came = shop.orders.approve(suppliers=[MARKUP]).orders
    shop.orders.receive(came, date=TODAY - timedelta(4))
    shop.order()
    shop.run("track")
    return late
