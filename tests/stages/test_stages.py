"""Dataset, Forecaster, Forecast, Planner and OrderPlan, as a data scientist uses them."""

import inspect

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import shelfcast
from shelfcast import Dataset, Forecast, Forecaster, InputError, OrderPlan, Planner
from shelfcast.datasets.shop import generate_shop
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.models import ETS

HORIZON = 26


@pytest.fixture(scope="module")
def shop():
    return generate_shop()


@pytest.fixture(scope="module")
def data(shop):
    return Dataset.read(shop["sales"], plan=shop["plan"], items=shop["items"], stock=shop["stock"])


@pytest.fixture(scope="module")
def forecaster(data):
    return Forecaster("mean", HORIZON).fit(data)


@pytest.fixture(scope="module")
def forecast(forecaster):
    return forecaster.predict()


@pytest.fixture(scope="module")
def orders(forecast, shop):
    return Planner(0.9).plan(forecast, shop["stock"], incoming=shop["incoming"], suppliers=shop["suppliers"])


def same_numbers(left, right):
    assert_frame_equal(left, right, check_dtypes=False)


def test_the_stages_give_what_the_verb_gives(shop, forecast, orders):
    run = shelfcast.order(**shop, model="mean", horizon=HORIZON, service_level=0.9)
    assert_frame_equal(forecast.to_frame(), run.to_frame("forecast"))
    for name in ("orders", "schedule", "spend"):
        assert_frame_equal(orders.to_frame(name), run.to_frame(name))


def test_every_stage_comes_back_from_one_folder_as_it_was(data, forecaster, forecast, orders, shop, tmp_path):
    for stage in (data, forecaster, forecast, Planner(0.9, as_of="2030-01-01"), orders):
        stage.save(tmp_path)
    assert_frame_equal(Dataset.load(tmp_path).to_frame(), data.to_frame())
    assert Dataset.load(tmp_path).notices == data.notices
    assert_frame_equal(Forecaster.load(tmp_path).predict().to_frame(), forecast.to_frame())
    assert Planner.load(tmp_path).options == OrderOptions(service_level=0.9, as_of="2030-01-01")
    again = Planner(0.9).plan(
        Forecast.load(tmp_path), shop["stock"], incoming=shop["incoming"], suppliers=shop["suppliers"]
    )
    for plan in (again, OrderPlan.load(tmp_path)):
        assert_frame_equal(plan.projection, orders.projection)
        for name, table in orders.tables().items():
            assert_frame_equal(plan.to_frame(name), table)


def test_an_item_recomputed_from_a_stored_plan_equals_the_full_run(orders, tmp_path):
    orders.save(tmp_path)
    stored = OrderPlan.load(tmp_path)
    ordered = orders.to_frame().filter(pl.col("order") > 0)
    for sku in ordered.unique("supplier", keep="first", maintain_order=True)["sku"][:2]:
        same_numbers(stored.recompute(sku=sku).to_frame(), orders.to_frame().filter(sku=sku))


def test_one_key_that_serves_several_stores_is_recomputed_alike(forecast, shop):
    stock = shop["stock"].group_by("sku").agg(pl.sum("on_hand"), lead_time=2).sort("sku")
    orders = Planner().plan(forecast, stock)
    for sku in orders.to_frame().filter(pl.col("order") > 0)["sku"][:3]:
        assert len(orders.inputs.linked(orders.inputs.keys_matching(sku))) == 1
        same_numbers(orders.recompute(sku).to_frame(), orders.to_frame().filter(sku=sku))


def test_every_stage_is_sliced_by_key(data, forecaster, forecast, orders):
    store, sku = orders.to_frame().filter(pl.col("order") > 0).select("store", "sku").row(0)
    wanted = {"store": store, "sku": sku}
    for stage in (data, forecast, orders):
        assert_frame_equal(
            stage.filter(**wanted).to_frame(), stage.to_frame().filter(**wanted), check_dtypes=False
        )
    assert_frame_equal(forecaster.filter(**wanted).predict().to_frame(), forecast.filter(**wanted).to_frame())
    one = orders.filter(**wanted)
    assert_frame_equal(one.schedule, orders.schedule.filter(**wanted))
    same_numbers(one.projection, orders.projection.filter(**wanted))
    assert one.spend["spend"].sum() == pytest.approx(one.schedule["value"].sum(), abs=0.1)
    with pytest.raises(InputError, match="No stock matches"):
        orders.filter(sku="absent")


def test_later_sales_are_forecast_without_a_new_fit():
    sales = pl.DataFrame({"what": "A", "year": range(2011, 2021), "n": [1] * 9 + [7]})
    forecaster = Forecaster("naive", 1).fit(sales[:-1], target="n")
    assert forecaster.predict(sales).to_frame().select(pl.col("date").dt.year(), "mean").row(0) == (2021, 7)
    override = pl.DataFrame({"what": ["A"], "percent": [100]})
    assert forecaster.predict(sales, overrides=override).to_frame()["mean"].item() == 14


@pytest.mark.parametrize(
    "names", [("unique_id", "ds", "y"), ("item_id", "timestamp", "target")], ids=["Nixtla", "AutoGluon"]
)
def test_a_model_takes_frames_in_other_libraries_layouts(names):
    weeks = pl.date_range(pl.date(2025, 1, 6), pl.date(2025, 6, 2), "1w", eager=True).cast(pl.Datetime)
    rows = pl.DataFrame({"id": [1, 2], "units": [5.0, 9.0]}).join(weeks.to_frame("week"), how="cross")
    frame = (
        rows.select("id", "week", "units")
        .rename(dict(zip(("id", "week", "units"), names, strict=True)))
        .to_pandas()
    )
    for given in (frame, frame.set_index(list(names[:2]))):
        found = ETS().fit(given, 2).predict(given).to_frame()
        assert found.select(names[0], pl.col("mean").round(3)).rows() == [
            ("1", 5),
            ("1", 5),
            ("2", 9),
            ("2", 9),
        ]


def test_misuse_is_explained(forecaster, data, shop, tmp_path):
    forecaster.save(tmp_path, history=False)
    for attempt, message in [
        (lambda: Forecaster().predict(), "not fitted yet"),
        (lambda: Forecaster(horizon=0), "cannot be 0"),
        (lambda: Forecaster.load(tmp_path).predict(), "without its history"),
        (lambda: Forecaster().fit(data, freq="month"), "Give them to Dataset.read"),
        (lambda: Dataset.read(shop["sales"], traget="x"), "Did you mean 'target'"),
        (lambda: Planner(95), "Give a share"),
        (lambda: Planner().plan(shop["sales"], shop["stock"]), "Forecaster.predict"),
        (lambda: Planner().plan(Forecaster("mean", 1).fit(data).predict(), shop["stock"]), r"horizon=\d+"),
        (lambda: OrderPlan.load(tmp_path), "not a saved order plan"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()


def test_a_table_that_a_plan_lacks_is_refused_with_the_choices(orders):
    with pytest.raises(InputError, match=r"no table called 'lines'\. Choose 'orders', 'schedule'"):
        orders.to_frame("lines")


def test_the_planner_takes_every_option_of_an_order():
    assert inspect.signature(Planner).parameters.keys() == OrderOptions.model_fields.keys()
