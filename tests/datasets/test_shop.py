import polars as pl

from shelfcast.datasets.shop import KEYS, generate_shop

SHOP = generate_shop()


def test_the_seed_decides_the_shop():
    assert all(generate_shop()[name].equals(table) for name, table in SHOP.items())
    assert not generate_shop(1)["sales"].equals(SHOP["sales"])


def test_the_files_join_and_a_collection_is_still_to_launch():
    sales, items = SHOP["sales"], SHOP["items"]
    for name in ("sales", "plan", "stock", "incoming"):
        assert SHOP[name].join(items, on=KEYS, how="anti").is_empty()
    assert set(SHOP["stock"]["supplier"]) <= set(SHOP["suppliers"]["supplier"])
    unsold = items.join(sales, on=KEYS, how="anti")
    assert len(unsold) > 0
    assert unsold["launch_date"].min() > sales["date"].max() < SHOP["plan"]["date"].min()


def test_promotions_lift_sales_and_stock_outs_stop_them():
    basics = SHOP["sales"].filter(pl.col("sku").str.starts_with("TS"))
    mean = dict(basics.group_by("promotion").agg(pl.col("sales").mean()).rows())
    assert 1.5 < mean[1] / mean[0] < 3
    out = SHOP["sales"].filter(pl.col("in_stock") == 0)
    assert len(out) > 0 == out["sales"].sum()
