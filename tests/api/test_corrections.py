from datetime import date, timedelta

import openpyxl
import polars as pl
import pytest

import shelfcast
from shelfcast.core.errors import InputError
from shelfcast.models.statistical.linear import Linear

WEEKS = [date(2024, 1, 1) + timedelta(weeks=n) for n in range(46)]
RATES = {"007": 20, "=HAT": 40, "红色": 60}
ITEMS = pl.DataFrame({"sku": list(RATES), "category": ["tops", "hats", "tops"]})
STOCK = pl.DataFrame({"sku": list(RATES), "on_hand": 0, "lead_time": 0, "unit_cost": 2.0})


def sales(weeks=40):
    """Steady sellers that triple on promotion."""
    rows = [
        (sku, day, rate * (3 if n % 7 == 3 else 1), int(n % 7 == 3), 5.0)
        for sku, rate in RATES.items()
        for n, day in enumerate(WEEKS[:weeks])
    ]
    return pl.DataFrame(rows, ["sku", "date", "sales", "promo", "price"], orient="row")


def forecast(weeks=40, **options):
    return shelfcast.forecast(sales(weeks), items=ITEMS, horizon=3, model="naive", **options)


def means(run, sku):
    return run.to_frame("forecast").filter(sku=sku)["mean"].to_list()


def edit(path, sheet, sku, /, **cells):
    """Type into a workbook as a planner would, under the named headers."""
    book = openpyxl.load_workbook(path)
    page, keys = book[sheet], [cell.value for cell in book[sheet]["A"]]
    row = keys.index(sku) + 1 if sku and sku in keys else sum(key is not None for key in keys) + 1
    for header, value in cells.items():
        page.cell(row, [cell.value for cell in page[1]].index(header) + 1, value)
    book.save(path)


def test_overrides_reach_quantiles_totals_groups_and_orders_and_stay_apart():
    rules = pl.DataFrame({"category": ["tops"], "percent": [50], "reason": ["window display"]})
    options = {"items": ITEMS, "stock": STOCK, "model": "mean", "by": "category", "horizon": 3}
    before, after = shelfcast.order(sales(), **options), shelfcast.order(sales(), overrides=rules, **options)
    table = after.to_frame("forecast")
    assert table["baseline"].to_list() == before.to_frame("forecast")["mean"].to_list()
    assert (table["baseline"] + table["override"]).to_list() == pytest.approx(table["mean"].to_list())
    assert table.filter(sku="007")["reason"].to_list() == ["window display"] * 3
    for name, column in [("forecast", "p90"), ("totals", "p90"), ("orders", "order")]:
        old, new = (run.to_frame(name).filter(sku="红色")[column].sum() for run in (before, after))
        assert new == pytest.approx(1.5 * old, rel=0.05)
    old, new = (run.to_frame("groups").filter(category="tops")["mean"].sum() for run in (before, after))
    assert new == pytest.approx(1.5 * old)


def test_an_untouched_workbook_holds_no_overrides(tmp_path):
    forecast(out=tmp_path)
    assert forecast(overrides=tmp_path / "plan.xlsx").overridden is None


def test_edits_in_the_workbook_apply_leave_it_untouched_and_survive_the_next_runs(tmp_path):
    forecast(out=tmp_path)
    book = tmp_path / "plan.xlsx"
    edit(book, "Forecast", "007", Reason="wholesale order", **{str(WEEKS[41]): 500})
    edit(book, "Overrides", None, sku="红色", From=WEEKS[42], To=WEEKS[43], Percent="-50%", Reason="rival")
    edited = book.read_bytes()

    run = forecast(out=tmp_path, overrides=book)
    assert (means(run, "007"), means(run, "红色")) == ([20, 500, 20], [60, 60, 30])
    assert run.to_frame().filter(sku="007")["reason"][1] == "wholesale order"
    assert book.read_bytes() == edited

    from_new_book = forecast(41, overrides=tmp_path / "plan.new.xlsx")
    from_folder = forecast(41, out=tmp_path)
    for later in (from_new_book, from_folder, forecast(41, overrides=book)):
        assert (means(later, "007"), means(later, "红色")) == ([500, 20, 20], [60, 30, 30])
    assert "overrides-kept" in [notice.code for notice in from_folder.notices]
    assert forecast(44, out=tmp_path).overridden is None
    assert book.read_bytes() == edited


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_kept_overrides_are_read_back_exactly_until_their_file_is_deleted(tmp_path, form):
    forecast(out=tmp_path, format=form, overrides=pl.DataFrame({"sku": ["=HAT"], "percent": ["0.5%"]}))
    assert means(forecast(out=tmp_path, format=form), "=HAT") == pytest.approx([40.2] * 3)
    (tmp_path / f"overrides_applied.{form}").unlink()
    assert means(forecast(out=tmp_path, format=form), "=HAT") == [40] * 3


def test_a_typed_total_is_spread_over_the_horizon_after_the_rows_were_sorted(tmp_path):
    forecast(out=tmp_path)
    book = openpyxl.load_workbook(path := tmp_path / "plan.xlsx")
    book["Forecast"].move_range("A2:Z2", rows=3)
    book["Forecast"].delete_rows(2)
    book.save(path)
    edit(path, "Forecast", "007", Total=90)
    run = forecast(overrides=path)
    assert (means(run, "007"), len(run.overridden.rules)) == ([30, 30, 30], 1)


def test_text_typed_over_a_forecast_is_refused_by_cell(tmp_path):
    forecast(out=tmp_path)
    edit(tmp_path / "plan.xlsx", "Forecast", "007", **{str(WEEKS[40]): "more"})
    with pytest.raises(InputError, match=f"row 2, column '{WEEKS[40]}'"):
        forecast(overrides=tmp_path / "plan.xlsx")


def promotion(sku, week):
    return pl.DataFrame({"sku": [sku], "date": [WEEKS[week]], "promo": [1]})


def test_a_scenario_equals_a_run_with_that_plan_and_shows_the_change(tmp_path):
    options = {"stock": STOCK, "model": Linear(), "horizon": 3}
    promotion("红色", 40).write_csv(tmp_path / "red.csv")
    scenario = [f"red={tmp_path / 'red.csv'}", f"both+={tmp_path / 'red.csv'}"]
    run = shelfcast.order(sales(), plan=promotion("007", 41), scenario=scenario, **options)
    alone = shelfcast.order(sales(), plan=promotion("红色", 40), **options)
    assert run.scenarios[0].forecast.mean == pytest.approx(alone.forecast.mean)
    _, red, both = run.to_frame("scenarios").to_dicts()
    assert (red["units_change"], both["units_change"]) == pytest.approx((120 - 40, 120), rel=0.15)
    assert red["revenue_change"] == pytest.approx(5 * red["units_change"])
    assert red["order_units"] == alone.to_frame("orders")["order"].sum()
    assert red["order_value_change"] == 2 * red["order_units_change"] > 0


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (["sale.csv"], "needs a name and a file"),
        ({"plan": promotion("007", 40)}, "is taken"),
        (
            {"tv": promotion("007", 40).rename({"promo": "adverts"})},
            "'adverts', which the model does not know",
        ),
    ],
)
def test_a_scenario_that_cannot_be_run_says_why(scenario, message):
    with pytest.raises(InputError, match=message):
        forecast(scenario=scenario)


def test_a_model_that_ignores_plans_says_that_the_scenario_changed_nothing():
    assert "scenario-unchanged" in [n.code for n in forecast(scenario={"a": promotion("007", 40)}).notices]


def test_a_quantity_for_a_dormant_or_undated_new_item_is_ordered():
    silent = sales().filter((pl.col("sku") != "红色") | (pl.col("date") < WEEKS[20]))
    items = pl.DataFrame({"sku": [*RATES, "new"]})
    stock = items.with_columns(on_hand=0, lead_time=0)
    rules = pl.DataFrame({"sku": ["红色", "new"], "quantity": [100, 100]})
    orders = shelfcast.order(silent, items=items, stock=stock, model="mean", overrides=rules).to_frame(
        "orders"
    )
    assert orders.filter(pl.col("sku").is_in(["红色", "new"]))["order"].min() >= 100


def test_a_group_override_is_kept_until_another_file_replaces_it(tmp_path):
    forecast(out=tmp_path, overrides=pl.DataFrame({"category": ["tops"], "percent": [50]}))
    for later in (forecast(out=tmp_path), forecast(overrides=tmp_path / "plan.xlsx")):
        assert later.forecast.mean[:, 0].tolist() == [30, 40, 90]
    other = forecast(out=tmp_path, overrides=pl.DataFrame({"sku": ["007"], "percent": [10]}))
    assert "'category tops' are not in the new file" in repr(other)
