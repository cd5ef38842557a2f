"""The stock, incoming and suppliers files."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.inputs.record import Record
from shelfcast.inputs.stock import read_stock

ITEMS = pl.DataFrame({"store": ["east", "east", "west", "west"], "sku": ["007", "7", "007", "7"]})
PLAIN = {"sku": ["007", "7"], "on_hand": [5, 8], "lead_time": 2}


def read(stock, incoming=None, suppliers=None, freq=Freq.WEEK):
    panel = Panel.from_arrays(np.full((4, 9), 10), freq, items=ITEMS, key_names=("store", "sku"))
    record = Record()
    files = (pl.DataFrame(each) if isinstance(each, dict) else each for each in (stock, incoming, suppliers))
    return read_stock(panel, *files, record=record), {notice.code for notice in record.notices}


def test_stock_by_item_serves_all_its_stores_and_is_not_repeated():
    stock, _ = read(PLAIN)
    assert (stock.on_hand.tolist(), stock.of_series.tolist()) == ([5, 8], [0, 1, 0, 1])


def test_a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one(tmp_path):
    header = "Stock count\n\nSKU;On Hand;Lead time (days);Unit cost;Service level\n"
    (tmp_path / "stock.csv").write_text(header + "007;5;14;1.234,50;95%\n\n7;8;7;2,25;90\n")
    stock, _ = read(tmp_path / "stock.csv")
    assert (stock.on_hand.tolist(), stock.terms.lead_time.tolist()) == ([5, 8], [2, 1])
    assert (stock.terms.unit_cost.tolist(), stock.terms.service_level.tolist()) == (
        [1234.5, 2.25],
        [0.95, 0.9],
    )


@pytest.mark.parametrize(("freq", "days"), [(Freq.DAY, 1), (Freq.WEEK, 7)])
def test_bare_times_and_costs_are_per_period_and_a_rate_is_per_year(freq, days):
    costs = {"holding_cost": [0.3, None], "holding_rate": [None, 0.2], "unit_cost": 100, "review_days": 14}
    terms = read(PLAIN | costs, freq=freq)[0].terms
    assert (terms.lead_time.tolist(), terms.review_period.tolist()) == ([2, 2], [14 / days] * 2)
    assert terms.holding_cost == pytest.approx([0.3, 20 * days / 365.25], rel=1e-3)


def test_a_bare_lead_time_over_26_weeks_is_a_question():
    assert read(PLAIN | {"lead_time": 26})[0].terms.lead_time[0] == 26
    with pytest.raises(InputError, match=r"Is it meant in days\?.*lead_time_days"):
        read(PLAIN | {"lead_time": 30})


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"on_hand": [5, None]}, "is no count"),
        ({"on_hand": ["5", "lots"]}, "lots"),
        ({"lead_time": [1, None]}, "no lead time"),
        ({"lead_time": [1, -1]}, "is negative"),
        ({"pack_size": [1, -6]}, "is negative"),
        ({"review_period": [1, 0]}, "under a day"),
        ({"service_level": [0.9, 1.0]}, "cannot be a target"),
        ({"shortage_cost": [None, 1]}, "without limit"),
        ({"on_order": [0, 9]}, "--incoming"),
        ({"sku": ["7", "7"]}, "earlier row"),
        ({"sku": ["7", None]}, "names no item"),
    ],
)
def test_a_bad_cell_is_refused_by_its_row(tmp_path, columns, problem):
    pl.DataFrame(PLAIN | columns).write_csv(tmp_path / "stock.csv")
    with pytest.raises(InputError, match=f"row 3.*{problem}"):
        read(tmp_path / "stock.csv")


def test_a_zero_pack_is_no_pack():
    stock, codes = read(PLAIN | {"pack_size": [0, 6]})
    assert np.isnan(stock.terms.pack_size[0])
    assert "zero-pack" in codes


def test_an_item_without_stock_data_is_named_and_not_taken_for_empty():
    stock, codes = read({"sku": ["7"], "on_hand": 1, "lead_time": 1})
    assert stock.of_series.tolist() == [-1, 0, -1, 0]
    assert "no-stock-data" in codes


def test_a_misspelt_column_is_pointed_out():
    assert "unused-columns" in read(PLAIN | {"pak_size": 6})[1]


def test_deliveries_add_up_by_the_day_that_they_are_due():
    incoming = {
        "sku": ["7", "7", "X"],
        "order_date": "2024-02-01",
        "due_date": "2024-03-11",
        "qty": [2, 3, 9],
    }
    stock, codes = read(PLAIN, incoming)
    assert stock.incoming.quantity.tolist() == [[0], [5]]
    assert stock.incoming.due[1, 0] == date(2024, 3, 11)
    assert "incoming-unmatched" in codes


def test_a_delivery_has_to_say_where_it_goes():
    stock = ITEMS.with_columns(on_hand=1, lead_time=1)
    with pytest.raises(InputError, match="no column 'store'"):
        read(stock, {"sku": ["7"], "date": "2024-03-11", "quantity": 2})


def test_a_suppliers_terms_reach_its_items_however_they_spell_it():
    stock = {"sku": ["007", "7"], "on_hand": 1, "supplier": ["Old Mill", "OLD MILL"], "unit_cost": 2}
    suppliers = {
        "supplier": "old mill",
        "lead_time_days": 21,
        "min_order_value": 500,
        "order_weekdays": "Mon, Thu",
        "shutdown_dates": "2024-08-01:2024-08-20; 2024-12-25",
    }
    found = read(stock, suppliers=suppliers)[0]
    assert (found.suppliers.name.tolist(), found.terms.lead_time.tolist()) == (["Old Mill"] * 2, [3, 3])
    assert np.flatnonzero(found.suppliers.weekdays[1]).tolist() == [0, 3]
    assert found.suppliers.shutdowns[1].astype(str).tolist() == [
        ["2024-08-01", "2024-08-20"],
        ["2024-12-25"] * 2,
    ]


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"order_weekdays": "often"}, "not a list of weekdays"),
        ({"min_order_value": [1, 2]}, "a different min_order_value"),
        ({"min_order_value": 100}, "no unit_cost"),
        ({"shutdown_from": "2024-08-20", "shutdown_to": "2024-08-01"}, "does not end a shutdown"),
    ],
)
def test_bad_supplier_terms_are_refused(columns, problem):
    with pytest.raises(InputError, match=problem):
        read(PLAIN | {"supplier": "Mill"}, suppliers={"supplier": "Mill"} | columns)


def linked(supplied_by):
    stores = ["east", "west", "hub", "plant"]
    return read({"store": stores, "sku": "7", "on_hand": 0, "lead_time": 1, "supplied_by": supplied_by})[0]


def test_supplied_by_links_places_to_any_depth():
    stock = linked(["hub", "Hub", "plant", None])
    assert dict(zip(stock.keys["store"], stock.levels, strict=True)) == {
        "east": 0,
        "west": 0,
        "hub": 1,
        "plant": 2,
    }


def test_a_circle_of_supply_is_refused():
    with pytest.raises(InputError, match="circle"):
        linked(["hub", "hub", "plant", "hub"])
