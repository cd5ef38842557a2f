from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shelfcast import InputError, LineEdit
from shelfcast.workspace.line_edits import Conflict
from shelfcast.workspace.order_rows import Outdated
from tests.workspace.shops import RATES, by_sku, codes, day, line_of, run, stock


def statuses(shop):
    return shop.orders.table()["status"].to_list()


def typed_over(path, sheet, sku, **cells):
    book = openpyxl.load_workbook(path)
    rows = [row for row in book[sheet].iter_rows() if {"sku", sku} & {cell.value for cell in row}]
    for header, cell in zip(*rows, strict=True):
        if (name := str(header.value).lower().replace(" ", "_")) in cells:
            cell.value = cells[name]
    book.save(path)


def test_an_order_goes_from_draft_to_received_with_exact_money(either):
    book = either.orders
    assert book.approve(suppliers=["acme"], draft=True).orders == ("PO-0001",)
    assert by_sku(run(either)) == RATES  # a draft is not on its way
    assert book.approve(1).orders == ("PO-0001", "PO-0002")
    assert book.table()["value"].to_list() == [Decimal("60.05"), Decimal("94.00")]
    book.send("PO-0001", date=day(1))
    assert statuses(either) == ["sent", "approved"]
    book.receive(1, {line_of(either, "7"): 15}, date=day(14))
    book.cancel("po-2", reason="no longer made")
    assert statuses(either) == ["part received", "cancelled"]
    assert by_sku(book.lines(), "open") == {"007": 10, "7": 5}
    book.receive(1, date=day(15))
    assert statuses(either) == ["received", "cancelled"]
    book.undo_receipt(1)
    assert by_sku(book.lines(), "open") == {"007": 10, "7": 5}
    assert either.history("PO-0002").row(0)[1:] == (
        "ann", "cancel", "PO-0002", "70 units will not come", "no longer made"
    )  # fmt: skip


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda book: book.receive([1, 2]), "PO-0002 is cancelled"),
        (lambda book: book.send([1, 9]), "no order '9'"),
        (lambda book: book.receive(1, {3: 5}), "no line 3"),
        (lambda book: book.receive(1, {0: float("nan")}), "cannot be received"),
        (lambda book: book.receive(1, date="next week"), "not a date"),
        (lambda book: book.edit(1, [LineEdit(0, 5), LineEdit(1, -1)]), "cannot have the quantity"),
        (lambda book: book.edit(1, [LineEdit(0, due_date=day(-1))]), "before it is ordered"),
        (lambda book: book.approve(suppliers=["Nobody"]), "no supplier 'Nobody'"),
        (lambda book: book.receive_file(pl.DataFrame({"sku": ["7", "X"], "qty": 1})), "on no such order"),
    ],
)
def test_a_refused_change_changes_nothing(shop, act, message):
    shop.orders.approve()
    shop.orders.cancel(2)
    before = shop.revision
    with pytest.raises(InputError, match=message):
        act(shop.orders)
    assert shop.revision == before


def test_a_run_that_missed_an_approval_cannot_be_approved(shop):
    run(shop)
    shop.orders.approve(2, suppliers=["Acme"])
    with pytest.raises(Outdated, match=r"Run 1 is out of date.*PO-0001"):
        shop.orders.approve(1)
    assert by_sku(run(shop)) == {"A": 30, "=B": 40}
    assert shop.orders.approve(2).orders == ("PO-0002",)
    with pytest.raises(Outdated, match="Run 3"):
        shop.orders.approve()


def test_of_ten_who_edit_at_once_none_is_lost_and_the_later_on_a_line_is_told(either):
    def add_one(number):
        own = either.acting_as(f"user {number}").proposals
        while True:
            line = own.lines().row(number % 4, named=True)
            try:
                return own.edit([LineEdit(line["line"], line["quantity"] + 1, version=line["version"])])
            except Conflict as conflict:
                assert conflict.lines == (line["line"],)

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(add_one, range(10)))
    lines = either.proposals.lines()
    assert (lines["quantity"] - lines["proposed"]).to_list() == [3, 3, 2, 2]
    with pytest.raises(Conflict, match="changed by user"):
        either.proposals.edit([LineEdit(0, 1, version=0)])


def test_an_edit_that_breaks_a_pack_or_minimum_says_so_and_the_minimum_can_be_filled(shop):
    minimum = pl.DataFrame({"supplier": ["Acme", "Brio"], "min_order_value": [50, 0]})
    run(shop, stock=stock(pack_size=5, moq=10), suppliers=minimum)
    told = shop.proposals.edit([LineEdit(line_of(shop, "7"), 7)]).notices
    assert [notice.message for notice in told] == [
        "7: 7 is not whole packs of 5 and under the minimum of 10.",
        "Acme's order is worth 27.55, under its minimum of 50.00.",
    ]
    assert not shop.proposals.edit(shop.proposals.edits_to_minimum("Acme")).notices
    assert by_sku(shop.proposals.lines(), "quantity") == RATES


def test_edits_outlast_a_second_run_of_the_day_and_lapse_with_a_notice_after_that(shop):
    shop.proposals.edit([LineEdit(line_of(shop, "A"), 99, reason="fair")])
    run(shop)
    assert shop.proposals.lines().filter(sku="A").select("quantity", "reason").row(0) == (99, "fair")
    assert "earlier-edits" in codes(run(shop, 1))
    assert by_sku(shop.proposals.lines(), "quantity") == RATES


def test_orders_typed_in_the_workbook_are_approved_once(shop):
    run(shop, out="copy")
    typed_over("copy/plan.xlsx", "Orders", "A", order=48, arrival_date=day(20), reason="fair")
    typed_over("runs/0001-order/plan.xlsx", "Orders", "007", order=0)
    typed_over("runs/0002-order/plan.xlsx", "Orders", "7", order=25)
    shop.proposals.read_workbook()
    shop.proposals.edit([LineEdit(line_of(shop, "7"), 26)])
    shop.orders.approve()
    assert by_sku(lines := shop.orders.lines(), "quantity") == {"7": 26, "A": 48, "=B": 40}
    assert lines.filter(sku="A")["due_date"].item() == day(20)
    assert "fair" in shop.history()["reason"]
    run(shop)
    assert not shop.orders.approve().orders
    run(shop, 1)
    with pytest.raises(InputError, match="holds the orders of 2025-03-03"):
        shop.proposals.read_workbook("copy/plan.xlsx")


def test_an_orders_own_workbook_can_be_edited_and_received(shop):
    shop.orders.approve()
    (path,) = shop.export(2, "xlsx")
    typed_over(path, "Purchase order", "=B", quantity=44, due_date=day(21), reason="a full box")
    shop.orders.edit_file(path)
    assert shop.history("PO-0002").row(0)[-2:] == (
        "=B: 40 became 44, due 2025-03-24 in place of 2025-03-17", "a full box"
    )  # fmt: skip
    shop.orders.receive_file(path)
    assert shop.orders.table().select("status", "received").row(1) == ("received", 74)


def test_a_receipt_with_no_number_fills_the_earliest_order_first(shop):
    shop.orders.approve()
    run(shop, 1, stock=stock((10, 20, 30, 40)))
    shop.orders.approve()
    outcome = shop.orders.receive_file(pl.DataFrame({"SKU": ["a", "7"], "Qty": [40, 50]}), date=day(14))
    lines = shop.orders.lines([1, 2, 3, 4]).filter(pl.col("received") > 0)
    assert lines.select("sku", "received").rows() == [("7", 20), ("A", 30), ("7", 30), ("A", 10)]
    assert codes(outcome) == ["over-received"]


def test_late_orders_are_listed(shop):
    shop.orders.approve()
    shop.orders.receive(1, date=day(14))
    assert "late-orders" in codes(run(shop, 3))
    assert shop.orders.table(late=True).select("po", "days_late").rows() == [("PO-0002", 7)]


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from("rcue"), st.integers(0, 1), st.integers(0, 300)), max_size=6))
def test_whatever_is_done_an_orders_totals_are_those_of_its_lines(shop, steps):
    shop.orders.approve()
    for step, line, tenths in steps:
        try:
            if step == "e":
                shop.orders.edit(1, [LineEdit(line, tenths / 10 + 0.1)])
            elif step == "u":
                shop.orders.undo_receipt(1)
            else:
                shop.orders.receive(1, {line: tenths / 10 + 0.1}, close=step == "c")
        except InputError:
            continue
    order, lines = shop.orders.table().row(0, named=True), shop.orders.lines(1)
    assert order["value"] == lines["value"].sum()
    assert (order["units"], order["received"]) == pytest.approx(lines["quantity", "received"].sum().row(0))
    assert (order["status"] == "received") == (lines["open"].sum() == 0)
    assert (lines["received"] + lines["cancelled"] + lines["open"] >= lines["quantity"] - 1e-9).all()
