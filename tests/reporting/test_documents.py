"""The report and the workbook are written on every run, so no input may trip them."""

import json
import re
from datetime import date

import numpy as np
import openpyxl
import polars as pl
import pytest

import shelfcast
from shelfcast.reporting import html
from shelfcast.reporting.summary import RunSummary


def shop(values, every="1w", key="sku", **columns):
    values = np.atleast_2d(np.asarray(values, float))
    days = pl.date_range(date(2001, 1, 1), date(2060, 1, 1), every, eager=True)[: values.shape[1]]
    parts = [
        pl.DataFrame({key: f"s{n}", "date": days, "sales": row, **columns}) for n, row in enumerate(values)
    ]
    return pl.concat(parts)


NOISE = np.random.default_rng(0).poisson(5, (3, 120))
CASES = {
    "two periods": (shop([[3, 4]]), {}),
    "nothing ever sold": (shop(np.zeros((2, 30))), {}),
    "constant": (shop(np.full((2, 30), 12), price=2.0), {}),
    "no key": (shop(NOISE[0]).drop("sku"), {"horizon": 1, "quantiles": [0.5]}),
    "days": (shop(NOISE, "1d"), {}),
    "years": (shop(NOISE[:, :14] / 7, "1y"), {}),
    "a horizon past the history": (shop(NOISE[:, :9], "1mo"), {"horizon": 40}),
    "billions": (shop(NOISE * 1e11), {}),
    **{
        f"a key called {key}": (shop(NOISE, key=key), {"id": key})
        for key in ("label", "Note", "series", "reason")
    },
}


@pytest.mark.parametrize(("sales", "options"), CASES.values(), ids=CASES)
def test_the_workbook_holds_the_forecast_and_the_report_is_whole(tmp_path, sales, options):
    run = shelfcast.forecast(sales, model="mean", out=tmp_path, **options)
    header, *rows = openpyxl.load_workbook(tmp_path / "plan.xlsx")["Forecast"].values
    first = header.index(str(run.forecast.periods.first))
    written = np.array([row[first : first + run.forecast.horizon] for row in rows])
    assert written == pytest.approx(run.forecast.mean, abs=1e-3)
    assert (tmp_path / "report.html").read_bytes().endswith(b"</html>\n")
    assert (
        shelfcast.forecast(sales, model="mean", overrides=tmp_path / "plan.xlsx", **options).overridden
        is None
    )


def test_stock_that_serves_several_stores_is_one_line_of_orders_and_of_exceptions(tmp_path):
    sales = pl.concat(shop(NOISE + 20, store=store) for store in ("north", "south"))
    stock = pl.DataFrame({"sku": ["s0", "s1"], "on_hand": [0, 90_000], "lead_time": 2, "unit_cost": 3.0})
    run = shelfcast.order(sales, stock=stock, model="mean", out=tmp_path)
    book = openpyxl.load_workbook(tmp_path / "plan.xlsx")
    assert book.sheetnames[:5] == ["Orders", "Forecast", "Exceptions", "Overrides", "Accuracy"]
    assert [row[:2] for row in book["Orders"].values][1:] == run.to_frame("orders")["sku", "order"].rows()
    header, *rows = book["Exceptions"].values
    found = [tuple(row[header.index(name)] for name in ("sku", "store", "Issue")) for row in rows]
    assert found == [("s0", None, "Will run out"), ("s1", None, "Overstocked")]


def test_exceptions_name_what_is_new_changed_or_silent_and_rank_by_money(tmp_path):
    steady, nan = np.tile([48.0, 52], 30), np.nan
    values = [steady, [*steady[:56], *[150] * 4], [*steady[:56], *[200] * 4], [*steady[:40], *[nan] * 20]]
    sales = shop([*values, [*[nan] * 58, 9, 9]]).drop_nans()
    sales = sales.with_columns(price=pl.when(sku="s1").then(10.0).otherwise(1.0))
    shelfcast.forecast(sales, model="naive", out=tmp_path)
    _, *rows = openpyxl.load_workbook(tmp_path / "plan.xlsx")["Exceptions"].values
    assert [row[:2] for row in rows] == [
        ("s4", "New"),
        ("s1", "Changed sharply"),
        ("s2", "Changed sharply"),
        ("s3", "Stopped selling"),
    ]
    assert rows[1][2:] == (400, 4000, "Sales 150 a week against 50 before")


def test_a_planned_promotion_is_no_exception_but_an_override_is(tmp_path):
    promoted = np.arange(60) % 10 == 3
    sales = shop([np.where(promoted, 150.0, np.tile([48, 52], 30))] * 2).with_columns(
        promo=np.tile(1 * promoted, 2)
    )
    plan = pl.DataFrame({"date": sales["date"].unique().sort().tail(4).dt.offset_by("4w"), "promo": 1})
    doubled = pl.DataFrame({"sku": ["s1"], "percent": [100]})
    run = shelfcast.forecast(sales, plan=plan, overrides=doubled, model="linear", horizon=4, out=tmp_path)
    assert run.forecast.mean[0].min() > 100
    _, *rows = openpyxl.load_workbook(tmp_path / "plan.xlsx")["Exceptions"].values
    assert [(row[0], row[-1].split()[-1]) for row in rows] == [("s1", "overridden")]


def test_exceptions_are_a_shortlist_by_money_and_the_workbook_has_the_spend(tmp_path):
    sales = shop(np.tile(NOISE[:1, :30] + 20, (50, 1)))
    stock = (
        sales.select("sku")
        .unique(maintain_order=True)
        .with_columns(
            on_hand=pl.Series([0] * 48 + [400] * 2),
            lead_time=2,
            price=pl.Series(np.arange(50, 0, -1)),
            unit_cost=0.1,
        )
    )
    run = shelfcast.order(sales, stock=stock, model="mean", out=tmp_path)
    book = openpyxl.load_workbook(tmp_path / "plan.xlsx")
    assert {row[0] for row in book["Exceptions"].values} == {"sku", *(f"s{n}" for n in (*range(18), 48, 49))}
    assert "The largest 18 of 48" in (tmp_path / "report.html").read_text("utf-8")
    header, *rows = book["Spend"].values
    assert sum(row[header.index("Spend")] for row in rows) == pytest.approx(
        run.to_frame("schedule")["value"].sum()
    )


@pytest.mark.parametrize("review_days", [1, 7])
def test_order_lines_sold_by_the_day_are_shown_by_the_week_if_bought_weekly(tmp_path, review_days):
    sales = shop(NOISE, "1d").filter(pl.col("sales") > 4)
    stock = pl.DataFrame(
        {"sku": ["s0", "s1", "s2"], "on_hand": 0, "lead_time": 3, "review_days": review_days}
    )
    run = shelfcast.order(sales, stock=stock, model="mean", horizon=16, out=tmp_path)
    book, page = openpyxl.load_workbook(tmp_path / "plan.xlsx"), (tmp_path / "report.html").read_text("utf-8")
    days = run.forecast.periods.dates().astype(str).tolist()
    shown = json.loads(re.search(r'"dates": ?(\[.*?\])', page)[1])
    assert (shown, "By week" in book) == ((days[:14:7], True) if review_days == 7 else (days, False))
    if review_days == 7:
        weeks = np.array([row[1:] for row in book["By week"].values][1:])
        assert weeks == pytest.approx(run.forecast.mean[:, :14].reshape(3, 2, 7).sum(axis=2), abs=1e-3)


def test_the_likely_range_holds_the_forecast_whatever_quantiles_were_asked_for():
    sales = shop([NOISE[0], np.where(np.arange(120) % 40 == 39, 9, 0)])
    usual, upper = (
        RunSummary(shelfcast.forecast(sales, model="mean", horizon=2, **asked)).overview
        for asked in ({}, {"quantiles": [0.5, 0.95]})
    )
    assert upper["low", "high"].rows() == usual["low", "high"].rows()
    assert upper.select(pl.col("forecast").is_between("low", "high").all()).item()


def test_the_report_explains_its_measures_and_calls_no_backorder_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(html, "PACKED_BYTES", 1)
    stock = pl.DataFrame({"sku": ["s0", "s1", "s2"], "on_hand": 0, "lead_time": 2})
    shelfcast.order(shop(NOISE), stock=stock, model="mean", backorders=True, out=tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ('id="list-items"' in page, 'id="item-0"' in page) == (True, False)  # Past its size, lists stay.
    pages = dict(re.findall(r'<section data-page="(\w+)"(.*?)</section>', page, re.DOTALL))
    assert ("wait as backorders" in pages["plan"], "lost" in pages["plan"]) == (True, False)
    meanings = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", pages["accuracy"]))
    assert list(meanings) == re.findall('<th class="number">(.*?)</th>', pages["accuracy"])
    assert meanings["Bias"].endswith("Zero is best.")
    del pages["glossary"], pages["data"]
    assert not re.search("series|quantile", "".join(pages.values()), re.IGNORECASE)
