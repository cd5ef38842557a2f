"""`allocate` and `markdown`, from files to files."""

from datetime import date, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest

import shelfcast

TODAY, END = date(2025, 7, 7), date(2025, 8, 17)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Two styles in two sizes and stores. Demand has an elasticity of -2, and past offers show it."""
    folder, random, rows = tmp_path_factory.mktemp("season"), np.random.default_rng(0), []
    for style in ("007", "=B"):
        for week in range(26):
            price = 28 if week < 22 and random.random() < 0.3 else 40
            rows += [
                (store, f"{style}-{size}", TODAY - timedelta(weeks=26 - week), price, sold)
                for store, rate in (("Big", 12), ("Small", 3))
                for size in "ML"
                for sold in [int(random.poisson(rate * (price / 40) ** -2))]
            ]
    sales = pl.DataFrame(rows, ["store", "sku", "date", "price", "units"], orient="row")
    keys = sales.select("store", "sku").unique(maintain_order=True)
    parts = pl.col("sku").str.split("-").list
    tables = {
        "sales": sales,
        "items": keys.select("sku").unique().with_columns(style=parts[0], size=parts[1], end_date=END),
        "stock": keys.with_columns(on_hand=pl.Series([0, 0, 40, 40, 300, 300, 80, 80]), unit_cost=15),
    }
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    return {name: folder / f"{name}.csv" for name in tables} | {"model": "linear", "errors": "analytic"}


def edited(path, sheet, column, value):
    book = openpyxl.load_workbook(path)
    place = [cell.value for cell in book[sheet][1]].index(column)
    for row in book[sheet].iter_rows(min_row=2):
        row[place].value = value
    book.save(path)
    return path


def test_allocate_writes_the_moves_and_reads_the_edited_workbook_back(files, tmp_path):
    result = shelfcast.allocate(**files, transfer_cost=2, out="out")
    moves = pl.read_csv("out/transfers.csv")
    assert moves.columns[:4] == ["sku", "from", "to", "quantity"]
    assert moves.select("sku", "from", "to").rows()[:2] == [
        ("007-L", "Small", "Big"),
        ("007-M", "Small", "Big"),
    ]
    own = shelfcast.allocate(
        **files, transfer_cost=2, moves=edited("out/allocation.xlsx", "Transfers", "Quantity", 1)
    )
    assert own.to_frame()["quantity"].to_list() == [1] * len(moves)
    assert 0 < own.plan.gain < result.plan.gain


def test_markdown_cuts_the_overstocked_style_and_the_forecast_follows_the_plan(files):
    result = shelfcast.markdown(**files, out="out")
    lines = pl.read_csv("out/markdowns.csv", schema_overrides={"style": pl.String}, try_parse_dates=True)
    assert lines.columns == ["style", "date", "discount", "price", "units", "closing_stock", "margin"]
    assert (lines["date"].min(), lines["date"].max()) == (TODAY, END - timedelta(days=6))
    assert result.plan.styles["elasticity"].to_list() == pytest.approx([-2, -2], abs=0.25)
    cut = result.plan.table.filter(style="=B")
    assert cut["discount"][-1] == 0.5
    given = {name: value for name, value in files.items() if name != "stock"}
    followed = shelfcast.forecast(**given, plan="out/planned_prices.csv", horizon=6).forecast
    lifted = (
        followed.filter(style="=B").mean.sum(axis=0)
        / result.run.forecast.filter(style="=B").mean.sum(axis=0)[:6]
    )
    assert (lifted > 1 / (1 - cut["discount"].to_numpy()) - 0.1).all()

    own = shelfcast.markdown(**files, markdowns=edited("out/markdown.xlsx", "Markdowns", "Discount", 0.2))
    assert set(own.to_frame()["price"]) == {32}
    assert own.summary()[-1].startswith("The recommended plan")


def test_the_planners_own_prices_are_compared_and_do_not_change_the_plan(files):
    plan = pl.DataFrame({"from": [TODAY + timedelta(weeks=3)], "to": END, "discount": "30%"})
    beside, alone = (shelfcast.markdown(**files, plan=given).plan for given in (plan, None))
    assert beside.table.equals(alone.table)
    typed = alone.with_markdowns(alone.problem.keys.with_columns(date=plan["from"][0], discount=0.3))
    assert beside.styles["own_margin"].to_list() == pytest.approx(typed.styles["margin"].to_list(), abs=0.02)


def test_a_workspace_books_the_moves_that_an_order_relies_on(files, tmp_path):
    stock = pl.read_csv(files["stock"], schema_overrides={"sku": pl.String}).filter(sku="007-M")
    stock = stock.with_columns(on_hand=pl.Series([0, 400]), supplied_by=pl.lit("DC"), lead_time=1)
    hub = pl.DataFrame({"store": "DC", "sku": "007-M", "on_hand": 0, "unit_cost": 15, "lead_time": 2})
    shop, given = (
        shelfcast.Workspace.init(tmp_path),
        files | {"stock": pl.concat([stock, hub], how="diagonal_relaxed")},
    )
    moves = shop.order(**given, tune=False).to_frame("transfers")
    shop.orders.approve()
    booked = shop.orders.table().select("supplier", "destination", "units")
    assert booked.rows() == moves.select("from", "to", "quantity").rows() != []
    again = shop.order(**given, tune=False)
    assert "transfers" not in again.tables()
    assert again.to_frame()["order"].sum() == 0
