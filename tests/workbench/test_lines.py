import io
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import polars as pl
import pytest

from shelfcast import Workspace
from shelfcast.workspace.line_edits import LineEdit
from tests.workbench.shops import MARKUP, MINIMUM, TODAY


def edit(api, line, status=200, **change):
    edits = [{"id": line["id"], "version": line["version"], **change}]
    return api.write("lines/edits", status, run=api.read("state")["run"]["id"], edits=edits)


def supplier(api, name):
    return next(row for row in api.read("suppliers")["rows"] if row["label"] == name)


def approve(api, row, status=200):
    sealed = [{"id": row["id"], "seal": row["seal"]}]
    return api.write("orders", status, run=api.read("state")["run"]["id"], suppliers=sealed)


def test_the_pages_of_a_list_hold_the_runs_lines_once_each_and_add_up_to_its_total(api, shop):
    table = shop.runs.latest().orders.table.filter(pl.col("order") > 0)
    pages = [api.read("lines", view="order", sort="-order_value", offset=at, limit=50) for at in (0, 50, 100)]
    rows = [row for page in pages for row in page["rows"]]
    assert {(*row["where"].values(), row["order"]) for row in rows} == set(
        table["store", "sku", "order"].rows()
    )
    assert [row["order_value"] for row in rows] == sorted(table["order_value"], reverse=True)
    assert (
        api.read("today")["suppliers"]["value"]
        == pages[0]["sums"]["order_value"]
        == table["order_value"].sum()
    )
    for row in rows:
        assert sum(units for _, units in row["terms"]) == pytest.approx(row["order"], abs=0.05)


def test_a_search_picks_a_size_and_finds_a_style(api):
    assert [row["label"] for row in api.read("lines", search="s03 m tur")["rows"]] == ["Turin · S03-M"]
    assert api.read("search", search="s03")["rows"][0]["where"] == {"style": "S03"}
    assert api.read("lines", search="(.*")["total"] == 0


def test_ten_users_editing_at_once_lose_nothing_and_of_rivals_exactly_one_wins(api, shop):
    first = api.read("lines", view="order", limit=31)
    shared, *own = first["rows"]

    def work(user):
        def send(line):
            edits = [{"id": line["id"], "version": 0, "quantity": 600 + 6 * user}]
            return api.post("/api/lines/edits", json={"run": first["run"], "edits": edits})

        api.read("lines", search="milan", sort="label")
        api.read("item", where=[f"{name}={value}" for name, value in own[user]["where"].items()])
        return send(shared), [send(line).status_code for line in own[user::10]]

    with ThreadPoolExecutor(10) as pool:
        rivals, statuses = zip(*pool.map(work, range(10)), strict=True)
    stored = shop.proposals.lines(first["run"])["quantity"]
    assert statuses == ([200] * 3,) * 10
    assert [stored[line["id"]] for line in own] == [600 + 6 * (place % 10) for place in range(30)]
    (winner,) = [user for user, answer in enumerate(rivals) if answer.status_code == 200]
    told = [answer.json()["rows"][0]["order"] for answer in rivals if answer.status_code == 409]
    assert told == [stored[shared["id"]]] * 9 == [600 + 6 * winner] * 9


def test_a_restart_keeps_edits_and_the_orders_that_followed_a_decision(connect, shop):
    with connect(shop) as api:
        edit(api, api.line("S00-S"), quantity=7, reason="sample")
        api.write("item/changes", where={"store": "Milan", "sku": "S01-M"}, service_level=0.999, percent=50)
        before = api.read("lines")
    with connect(Workspace(shop.folder)) as api:
        assert api.read("lines") == before
        assert api.line("S00-S")["warning"] == "not whole packs of 6"


def test_an_edit_made_by_the_command_shows_at_once_and_can_be_undone(api, shop):
    line = api.line("S00-S")
    shop.proposals.edit([LineEdit(line["id"], 120)], api.read("state")["run"]["id"])
    edit(api, line, 409, quantity=12)
    answer = edit(api, api.line("S00-S"), percent=12)
    assert answer["rows"][0]["order"] == 132
    api.write("lines/edits", run=api.read("state")["run"]["id"], edits=answer["undo"])
    assert api.line("S00-S")["order"] == 120
    assert edit(api, api.line("S00-S"))["rows"][0]["order"] == line["order"]


def test_bad_edits_are_refused_whole(api):
    line, run = api.line("S00-S"), api.read("state")["run"]["id"]
    edit(api, line, 400, quantity=-1)
    edit(api, line | {"id": 144}, 400, quantity=1)
    api.write("lines/edits", 409, run=run - 1, edits=[{"id": 0, "version": 0}])
    rows = [{"keys": ["milan", "s00-s"], "quantity": 6}, {"keys": ["S00-M"], "quantity": 6}]
    assert "S00-M" in api.write("lines/paste", 400, run=run, rows=rows)["error"]
    assert api.line("S00-S") == line


def test_filling_reaches_the_minimum_within_a_pack(api):
    first = api.read("lines", view="order", supplier="buy:Minimum")
    edits = [{"id": row["id"], "version": 0, "quantity": 6} for row in first["rows"]]
    api.write("lines/edits", run=first["run"], edits=edits)
    assert supplier(api, "Minimum")["short"] > 0
    api.write("lines/fill", run=first["run"], supplier="buy:Minimum")
    assert MINIMUM <= supplier(api, "Minimum")["value"] < MINIMUM + 60


def test_an_order_is_approved_as_it_was_seen_and_only_once(api, shop):
    seen = supplier(api, "Keys")
    api.write("item/changes", where={"store": "Milan", "sku": "S00-S"}, percent=200)
    approve(api, seen, 409)
    now = supplier(api, "Keys")
    numbers = approve(api, now)["numbers"]
    assert float(shop.orders.table(numbers=numbers)["value"].sum()) == now["value"] > seen["value"]
    approve(api, now, 409)
    edit(api, api.line("S00-S"), 409, quantity=6)


def test_a_delivery_is_booked_once_and_can_be_taken_back(api):
    number = api.read("today")["late"]["rows"][0]["number"]
    order, first = api.read("order", number=number), api.read("order/lines", number=number)["rows"][0]
    receipt = {"number": number, "day": str(TODAY), "quantities": {first["id"]: 1}, "received": 0}
    api.write("order/receive", **receipt)
    api.write("order/receive", 409, **receipt)
    assert api.read("order", number=number)["received"] == order["units"] - first["quantity"] + 1
    api.write("order/undo-receipt", number=number)
    assert api.read("order", number=number)["received"] == 0


@pytest.mark.parametrize(
    "path", ["lines.xlsx", "forecast.xlsx?by=category", "orders/download?number=1&format=xlsx"]
)
def test_users_text_stays_text_in_downloads(api, path):
    sheet = openpyxl.load_workbook(io.BytesIO(api.get(f"/api/{path}").content)).active
    assert {cell.data_type for row in sheet for cell in row if cell.value == MARKUP} == {"s"}
