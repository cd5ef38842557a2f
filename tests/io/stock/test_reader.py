"""The stock, incoming and suppliers files."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.io.stock.reader import read_stock
from shelfcast.io.tables.findings import IngestLog

ITEMS = pl.DataFrame({"store": ["east", "east", "west", "west"], "sku": ["007", "7", "007", "7"]})
PLAIN = {"sku": ["007", "7"], "on_hand": [5, 8], "lead_time": 2}


def read(stock, incoming=None, suppliers=None, freq=Freq.WEEK, **attributes):
    items = ITEMS.with_columns(pl.Series(name, values * 2) for name, values in attributes.items())
    panel = Panel.from_arrays(np.full((4, 9), 10), freq, items=items, key_names=("store", "sku"))
    log = IngestLog()
    files = (pl.DataFrame(each) if isinstance(each, dict) else each for each in (stock, incoming, suppliers))
    return read_stock(panel, *files, log=log), {notice.code for notice in log.notices}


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
        ({"on_order": [0, 9]}, "`incoming`"),
        ({"sku": ["7", "7"]}, "earlier row"),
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


def linked(supplied_by, **attributes):
    stores = ["east", "west", "hub", "plant"]
    return read(
        {"store": stores, "sku": "7", "on_hand": 0, "lead_time": 1, "supplied_by": supplied_by}, **attributes
    )[0]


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


def test_terms_in_the_items_file_fill_what_the_stock_file_leaves_blank():
    attributes = {
        "Price": [9.0, 8.0],
        "cost": [4.0, 3.0],
        "vendor": ["Mill", "Farm"],
        "case pack": ["6", "12"],
        "lead_time_days": [14.0, 21.0],
        "supplier_sku": ["01", None],
        "review": [4.5, 3.5],
        "volume": ["500ml", "1l"],
    }
    stock, codes = read({"sku": ["007", "7"], "on_hand": 0, "unit_cost": [None, 5]}, **attributes)
    terms = stock.terms
    assert (terms.price.tolist(), terms.unit_cost.tolist()) == ([9, 8], [4, 5])
    assert (terms.pack_size.tolist(), terms.lead_time.tolist()) == ([6, 12], [2, 3])
    assert (stock.suppliers.name.tolist(), stock.supplier_sku.tolist()) == (["Mill", "Farm"], ["01", None])
    assert (terms.review_period.tolist(), codes) == ([1, 1], set())


def test_a_bad_term_in_the_items_file_is_refused_there():
    with pytest.raises(InputError, match=r"items file.*'moq'.*is negative"):
        read(PLAIN, moq=[1.0, -1.0])


def test_a_warehouse_has_its_items_cost_and_it_alone_has_the_minimum():
    stock = linked(["hub", "hub", "plant", None], cost=[1.0, 3.0], moq=[5.0, 50.0])
    assert stock.terms.unit_cost.tolist() == [3] * 4
    assert stock.terms.moq.tolist() == [50 * (store == "plant") for store in stock.keys["store"]]


def test_an_inventory_export_loses_only_the_rows_that_are_no_stock_and_lists_them(tmp_path):
    (path := tmp_path / "stock.csv").write_text(
        "Handle,Title,SKU,Unavailable (not editable),Committed (not editable),Available (not editable),"
        "On hand (current),On hand (new),lead_time_days\n"
        "a,Vase,007,1,2,7,10,,14\nb,Voucher,,0,0,0,0,,14\nc,Print,7,not stocked,not stocked,not stocked,"
        "not stocked,,14\n"
    )
    log = IngestLog()
    stock = read_stock(Panel.from_arrays([[5, 6]], items=ITEMS[:1], key_names=("sku",)), path, log=log)
    assert (stock.on_hand - stock.committed).tolist() == [7]
    assert [notice.message.split(": ")[-1] for notice in log.notices] == [
        "'Voucher (row 3)'.",
        "'7 (row 4)'.",
    ]


def test_what_is_available_is_not_cut_again_by_what_is_committed():
    stock, _ = read({"sku": ["7"], "available": 8, "committed": 2, "lead_time": 1})
    assert (stock.on_hand - stock.committed).item() == 8


@pytest.mark.parametrize(
    ("columns", "units"),
    [
        ({"received": [180, 0], "status": ["Partially received", "Cancelled"]}, 20),
        ({"status": ["Not received", "Received"]}, 200),
        ({"status": ["Open", "Draft"]}, 200),
        ({"status": [None, "Order cancelled"]}, 200),
        ({"qty_received": [250, 50], "qty_cancelled": [0, 100]}, 50),
        ({"received": ["yes", "no"]}, 200),
        ({"date_received": ["2024-02-20", None]}, 200),
        ({"open_qty": [5, 6], "received": [195, 194]}, 11),
    ],
)
def test_only_what_is_still_to_come_is_incoming(columns, units):
    stock, codes = read(PLAIN, {"po": ["P1", "P2"], "sku": "7", "eta": "2024-03-11", "qty": 200} | columns)
    assert (stock.incoming.quantity.sum(), codes) == (units, set())


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"qty": 5, "status": "Partially received"}, "how much has come"),
        ({"qty": 5, "status": "Stage 4"}, "not a status"),
        ({"order": 5, "order_date": "2024-03-04"}, "looks like a schedule"),
    ],
)
def test_an_open_quantity_that_cannot_be_known_is_a_question(columns, problem):
    with pytest.raises(InputError, match=problem):
        read(PLAIN, {"sku": ["7"], "arrival_date": "2024-03-11"} | columns)


@pytest.mark.parametrize(
    ("stock", "incoming", "code"),
    [
        ({}, {"uom": "case"}, "unused-columns"),
        ({"end_date": "2024-05-01"}, {}, "unused-columns"),
        ({"status": ["active", "Discontinued"]}, {}, "withdrawn-items"),
    ],
)
def test_a_column_that_could_change_an_order_and_does_not_is_named(stock, incoming, code):
    deliveries = {"sku": ["7"], "date": "2024-03-11", "qty": 2} | incoming
    assert read(PLAIN | stock, deliveries, end_date=[None, date(2030, 1, 1)])[1] == {code}


def test_lots_with_their_own_expiry_dates_add_up():
    lots = {"sku": "7", "on_hand": [3, 4, 5], "best_before": ["2024-03-09", "2024-03-06", None]}
    stock, _ = read(lots | {"lead_time": 1, "shelf_life_days": 3})
    assert (stock.on_hand.item(), stock.dated.quantity.tolist()) == (12, [[4, 3]])
    assert stock.terms.review_period.item() == stock.terms.shelf_life.item() == pytest.approx(3 / 7)


def test_a_shelf_life_without_a_unit_is_a_question_unless_sales_are_daily():
    assert read(PLAIN | {"shelf_life": 3}, freq=Freq.DAY)[0].terms.shelf_life.tolist() == [3, 3]
    with pytest.raises(InputError, match="shelf_life_days"):
        read(PLAIN | {"shelf_life": 3})
