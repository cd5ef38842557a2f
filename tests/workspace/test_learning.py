"""What is learned from receipts and stock counts."""

import numpy as np
import polars as pl
import pytest

from shelfcast import LineEdit
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.workspace.items import Items
from shelfcast.workspace.stock_counts import StockOuts
from tests.workspace.shops import MONDAY, by_sku, codes, day, new_shop, run, sales, stock


def test_a_suppliers_delay_and_fill_rate_are_used_from_the_fifth_order(tmp_path):
    shop, rates = new_shop(tmp_path), {str(number): 10 for number in range(7)}
    held = pl.DataFrame({"sku": list(rates), "on_hand": 20, "lead_time_days": 14, "supplier": "Slow"})

    def plan(**changes):
        return run(shop, sales=sales(5, rates=rates), stock=held.with_columns(**changes))

    def arrival(result):
        return (result.to_frame()["arrival_date"][0] - day(35)).days

    run(shop, sales=sales(rates=rates), stock=held)
    for line in range(7):
        shop.orders.approve(lines=[line])
    for line, days in enumerate([20, 22, 20, 22]):
        shop.orders.receive(line + 1, {line: 8}, date=day(days), close=True)
    assert arrival(plan()) == 14
    shop.orders.receive(5, {4: 8}, date=day(21), close=True)
    shop.orders.edit(7, [LineEdit(6, due_date=day(40))])
    learned = plan()
    assert (arrival(learned), by_sku(learned, "incoming")["6"]) == (21, 8)
    assert learned.orders.inputs.stock.terms.lead_time_std[0] * 7 == pytest.approx(1)
    assert shop.suppliers().row(0) == ("Slow", 5, 21, 7, 1, 0, 0.8, 7, 0.8)
    assert arrival(plan(lead_time_days=21)) == 21  # the buyer has corrected the file
    shop.orders.receive(6, date=day(365))  # a slip in the year
    assert arrival(plan()) == 22
    shop.settings.update({"learn_from_receipts": False}, "workspace")
    assert arrival(unlearned := plan()) == 14
    assert "learned-from-receipts" not in codes(unlearned)


def test_weeks_that_the_counts_show_to_be_out_of_stock_do_not_lower_the_forecast(shop):
    shop.orders.approve()
    sold = sales(3).with_columns(sales=pl.when(pl.col("date") > MONDAY, sku="007").then(0).otherwise("sales"))
    run(shop, sales=sold.filter(pl.col("date") < day(7)), stock=stock((0, 40, 60, 80)))
    shop.orders.receive(1, date=day(16))
    sold = sold.with_columns(sales=pl.when(sku="007", date=day(14)).then(7).otherwise("sales"))
    found = run(shop, sales=sold)
    assert found.panel.in_stock[0, -2:] == pytest.approx([0, 5 / 7])
    assert found.forecast.mean[0, 0] == pytest.approx(10, abs=0.1)


def test_a_sale_ends_a_stock_out_and_inferred_stock_outs_stay():
    panel = Panel.from_arrays(
        [[5, 0, 0, 4, 0, 0] + [5] * 24, [90] * 15 + [0] * 3 + [90] * 12], Freq.DAY, MONDAY
    )
    items = Items(pl.DataFrame({"id": [1, 2], "key": ["0", "1"], "key_names": "item"}))
    out = StockOuts(items, np.array([1]), np.array([day(1)], "M8[D]"), np.array([day(7)], "M8[D]"))
    marked = out.marked_in(Panel.from_arrays(panel.sales, Freq.DAY, MONDAY))
    assert np.flatnonzero(marked.in_stock[0] == 0).tolist() == [1, 2]
    assert panel.suspected[1].sum() == 3
    assert np.array_equal(marked.demand[1], panel.demand[1], equal_nan=True)
