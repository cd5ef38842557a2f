import polars as pl
import pytest

from shelfcast import Workspace
from shelfcast.workbench import worker
from shelfcast.workbench.jobs import Job


def test_a_changed_move_is_judged_again_and_approving_it_outdates_the_orders(api, shop):
    run = worker.season(shop, verb="allocate")["run"]
    move = api.read("transfers", search="s20 l")["rows"][0]
    assert (move["from"], move["to"]) == ("Milan", "Turin")

    def change(quantity, status=200):
        return api.write(
            "transfers/edits", status, run=run, edits=[{"id": move["id"], "version": 0, "quantity": quantity}]
        )

    seen = api.read("transfers")["waiting"]
    assert "more than is there" in change(5000, 400)["error"]
    change(6)
    assert 0 < api.read("transfers", search="s20 l")["rows"][0]["gain"] < move["gain"]
    change(12, 409)
    api.write("transfers/approve", 409, run=run, seal=seen["seal"])
    waiting = api.read("transfers")["waiting"]
    numbers = api.write("transfers/approve", run=run, seal=waiting["seal"])["numbers"]
    assert (
        shop.orders.table(numbers=numbers)["units"].sum()
        == waiting["units"]
        == seen["units"] - move["order"] + 6
    )
    assert api.read("state")["run"]["outdated"]


def test_a_typed_discount_holds_from_its_date_and_is_what_gets_approved(api, shop):
    api.write("season/markdown", 400, load_model="elsewhere")
    shop.settings.update({"elasticity": -2}, "markdown")
    run = worker.season(shop, verb="markdown")["run"]
    before = api.write("markdowns/preview", run=run)
    changes = [{"style": 0, "day": before["dates"][3], "discount": 0.7}]
    after = api.write("markdowns/preview", run=run, changes=changes)
    assert after["rows"][0]["discounts"] == [*before["rows"][0]["discounts"][:3], *[0.7] * 7]
    assert after["sums"]["closing_stock"] < before["sums"]["closing_stock"]
    assert after["sums"]["recommended_margin"] == before["sums"]["margin"] != after["sums"]["margin"]
    api.write("markdowns/approve", run=run, changes=changes)
    (saved,) = shop.decisions.all("plan")
    uplift = pl.DataFrame(saved.content["rows"])["uplift"].cast(float)  # These sales never changed in price.
    assert uplift.max() == pytest.approx(0.3**-2, abs=0.01)
    assert api.write("markdowns/preview", run=run)["accepted"]["changes"] == changes
    assert api.read("state")["run"]["needs_a_run"]


def test_typed_budgets_limit_the_next_run(api, shop, monkeypatch):
    monkeypatch.setattr(api.bench.jobs, "start", lambda kind, inputs, **_: Job(kind, inputs))
    shop.settings.update({"suppliers": None})
    row = next(
        row
        for row in api.read("budget")["rows"]
        if row["where"] == {"category": "Coats"} and row["month"] == "2025-02-01"
    )
    api.write(
        "budget",
        rows=[{"where": row["where"], "month": m, "budget": 600} for m in (row["month"], "2024-12-01")],
    )
    shop.order()
    rows = api.read("budget")["rows"]
    past, after = (each for each in rows if each["budget"] is not None)
    assert (past["month"], past["budget"]) == ("2024-12-01", 600)
    assert "Tees" in {each["label"] for each in rows}
    assert (after["label"], after["month"]) == ("Coats", "2025-02-01")
    assert 0 < after["planned"] == 600 - after["left"] <= 600


def test_moves_of_spare_stock_that_the_orders_count_on_are_shown_and_approved(connect, tmp_path):
    weeks = {"2025-01-06": [10, 1], "2025-01-13": [11, 1], "2025-01-20": [9, 1]}
    sales = pl.DataFrame({"store": ["east", "west"], "sku": "A"} | weeks)
    stock = pl.DataFrame(
        {"store": ["east", "west", "hub"], "on_hand": [0, 500, 0], "supplied_by": ["hub", "hub", None]}
    )
    (shop := Workspace.init(tmp_path)).order(
        sales=sales, stock=stock.with_columns(sku=pl.lit("A"), lead_time=1), model="mean"
    )
    with connect(shop) as api:
        (move,) = api.read("lines", supplier="spare")["rows"]
        assert (move["where"], move["description"]) == ({"store": "east", "sku": "A"}, "From west")
        assert api.read("item", where=["store=hub", "sku=A"])["series"] == 2
        sealed = [
            {"id": row["id"], "seal": row["seal"]} for row in api.read("suppliers")["rows"] if row["lines"]
        ]
        api.write("orders", run=api.read("state")["run"]["id"], suppliers=sealed)
    assert shop.orders.table().filter(supplier="west")["units"].item() == move["order"] > 0
