import os
import time
from datetime import date

import openpyxl
import polars as pl
import pytest

from shelfcast import InputError
from tests.workspace.shops import RATES, by_sku, codes, day, new_shop, run, sales, stock


def test_open_orders_are_incoming_and_so_are_not_bought_again(shop):
    shop.orders.approve()
    again = run(shop, stock=stock(on_order=list(RATES.values())))
    assert (by_sku(again), by_sku(again, "incoming")) == ({}, RATES)
    shop.orders.cancel(1)
    assert by_sku(run(shop)) == {"007": 10, "7": 20}


def test_open_orders_are_found_again_under_another_header_and_spelling(shop):
    shop.orders.approve()
    spelt = pl.col("sku").str.to_lowercase().alias("SKU")
    later = shop.order(
        sales=sales().with_columns(spelt).drop("sku"), stock=stock().with_columns(spelt).drop("sku")
    )
    assert later.to_frame()["incoming"].sum() == 100
    assert "open-orders-unmatched" in codes(
        run(shop, sales=sales().filter(sku="7"), stock=stock().filter(sku="7"))
    )
    with pytest.raises(InputError, match="would be bought again"):
        run(shop, sales=sales().with_columns(store=pl.lit("x")), stock=stock(store="x"), id="store,sku")


def test_an_order_that_is_in_the_incoming_file_too_counts_once(shop):
    older = {"sku": "=B", "date": day(20), "qty": 40}
    run(shop, stock=stock((20, 40, 60, 80)), incoming=pl.DataFrame([older | {"date": day(30)}]))
    shop.orders.approve()
    rows = [
        {"sku": "007", "date": day(19), "qty": 12, "source": "po-0001"},  # by its number
        {"sku": "7", "date": day(14), "qty": 18},  # by its date
        {"sku": "A", "date": day(16), "qty": 30},  # by its quantity
        {"sku": "A", "date": day(9), "qty": 5},  # another order
        older | {"date": day(30)},  # alike, but it was there before ours was made
    ]
    assert by_sku(run(shop, incoming=pl.DataFrame(rows)), "incoming") == {
        "007": 12,
        "7": 18,
        "A": 35,
        "=B": 80,
    }


def test_what_either_side_knows_to_have_come_is_not_incoming(shop):
    shop.orders.approve()
    shop.orders.receive(2, date=day(2))
    file = pl.DataFrame({"po": ["PO-0001", "PO-0002"], "sku": ["7", "A"], "date": day(14), "qty": [20, 30]})
    found = run(shop, incoming=file.with_columns(status=pl.Series(["received", "open"])))
    assert by_sku(found, "incoming") == {"007": 10}
    assert by_sku(found, "on_hand")["A"] == 90


@pytest.mark.parametrize(("received", "added"), [(day(6), 0), (day(7), 0), (day(8), 30), (None, 0)], ids=str)
def test_only_a_receipt_after_the_count_is_added_to_it(shop, received, added):
    shop.orders.approve()
    shop.orders.receive(2, date=received)
    found = run(shop, 1)
    assert (by_sku(found, "on_hand")["A"], by_sku(found, "incoming")) == (60 + added, {"007": 10, "7": 20})


def test_a_receipt_on_the_day_of_a_count_that_was_read_already_is_added_until_the_next_count(shop):
    shop.orders.approve()
    shop.orders.receive(2)
    assert by_sku(run(shop, stock=stock((21, 40, 60, 80))), "on_hand") == {
        "007": 21,
        "7": 40,
        "A": 90,
        "=B": 120,
    }
    assert by_sku(run(shop, stock=stock((19, 39, 60, 115))), "on_hand")["A"] == 60


def test_a_stock_file_that_is_newer_than_the_sales_holds_the_receipts_before_it(tmp_path):
    shop, start = new_shop(tmp_path), day(-5, date.today())
    stock().write_csv("stock.csv")
    files = {"sales": sales(monday=start), "stock": "stock.csv"}
    shop.order(**files)
    shop.orders.approve()
    shop.orders.receive(1, date=day(1, start))
    shop.orders.receive(2, date=day(4, start))
    stock((27, 54, 50, 70)).write_csv("stock.csv")
    os.utime("stock.csv", (time.time() - 3 * 86_400,) * 2)
    assert by_sku(shop.order(**files), "on_hand") == {"007": 27, "7": 54, "A": 80, "=B": 110}


def test_a_transfer_is_held_back_at_its_source_until_it_has_left(tmp_path):
    shop = new_shop(tmp_path)
    sold = sales().filter(sku="A").with_columns(store=pl.lit("Milan"))
    sold = pl.concat([sold, sold.with_columns(store=pl.lit("Bari"))])
    chain = {"store": ["DC", "Milan", "Bari"], "sku": "A", "supplied_by": [None, "DC", "DC"], "lead_time": 1}

    def plan(week, *on_hand):
        later = sold.with_columns(pl.col("date") + pl.duration(weeks=week))
        table = shop.order(sales=later, stock=pl.DataFrame(chain | {"on_hand": on_hand})).to_frame()
        return {row[0]: row[1:] for row in table["store", "on_hand", "committed", "incoming", "order"].rows()}

    assert plan(0, 500, 30, 60)["Milan"] == (30, 0, 0, 30)
    shop.orders.approve()
    assert shop.orders.table()["transfer", "supplier", "destination"].rows() == [(True, "DC", "Milan")]
    assert plan(0, 500, 30, 60) == {"DC": (500, 30, 0, 0), "Milan": (30, 0, 30, 0), "Bari": (60, 0, 0, 0)}
    shop.orders.send()
    assert plan(0, 500, 30, 60)["DC"] == (470, 0, 0, 0)
    assert plan(1, 470, 0, 30)["DC"][:2] == (470, 0)
    assert openpyxl.load_workbook(shop.export(1, "xlsx")[0]).sheetnames == ["Pick list"]
