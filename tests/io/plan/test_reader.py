import numpy as np
import polars as pl
import pytest

from shelfcast.core.errors import InputError
from shelfcast.forecasting.checks import plan_notices
from shelfcast.io.plan.reader import with_plan


@pytest.fixture
def sales(weekly):
    """Four weeks, so the first forecast is for 29 January."""
    return weekly(A=[5, 9, 5, 5], B=[2] * 4, C=[3] * 4).with_columns(
        price=10.0,
        promo=pl.col("sales") == 9,
        category=pl.col("sku").replace({"A": "Tea", "B": "Tea", "C": "Jam"}),
    )


def ahead(panel, name, horizon=3):
    driver = next(driver for driver in panel.drivers if driver.name == name)
    return panel.filled(driver, horizon)[:, -horizon:].astype(float).round(3).tolist()


def test_a_silent_plan_means_the_regular_price_and_no_promotion_never_the_last_value(read, weekly):
    table = weekly(A=[5, 5, 5, 9]).with_columns(
        price=pl.Series([10, 10, 10, 7]), promo=pl.Series([0, 0, 0, 1])
    )
    panel = read(table).panel
    assert (ahead(panel, "price"), ahead(panel, "promo")) == ([[10] * 3], [[0] * 3])
    assert [notice.code for notice in plan_notices(panel, 3)] == ["no-plan"]


def test_more_specific_and_shorter_rows_win(read, sales):
    plan = """
        sku,category,start,end,price
        A,,2024-02-05,,5
        A,,2024-01-29,2024-02-11,6
        ,tea,2024-01-29,2024-02-05,7
        ,,2024-01-29,2024-02-18,8
    """
    assert ahead(read(sales, plan=plan).panel, "price") == [[6, 5, 8], [7, 7, 8], [8, 8, 8]]


@pytest.mark.parametrize("day", range(1, 8))
def test_a_plan_joins_weeks_on_any_weekday(read, weekly, day):
    table = weekly(first=f"2024-01-{day:02}", A=[5, 9]).with_columns(promo=pl.col("sales") == 9)
    assert ahead(read(table, plan=f"date,promotion\n2024-01-{day + 21},yes").panel, "promo") == [[0, 1, 0]]


def test_days_roll_up_with_the_usual_value_on_the_others(read, sales):
    plan = "sku,from,to,price,promo,event\nA,2024-02-03,2024-02-11,3,1,Fair"
    panel = read(sales, plan=plan).panel
    assert [ahead(panel, name)[0] for name in ("price", "promo", "event")] == [
        [8, 3, 10],
        [0.286, 1, 0],
        [1, 1, 0],
    ]
    daily = read(sales, plan="date,price\n2024-02-03,3\n2024-02-04,3").panel
    assert ahead(daily, "price")[0] == [8, 10, 10]


def test_a_lone_date_or_a_named_week_or_month_stands_for_whole_periods(read, sales, weekly):
    assert ahead(read(sales, plan="date,promo\n2024-02-07,1").panel, "promo")[0] == [0, 1, 0]
    assert ahead(read(sales, plan="week,promo\n2024-W06,1").panel, "promo")[0] == [0, 1, 0]
    assert ahead(read(sales, plan="month,promo\n2024-02,1").panel, "promo")[0] == [0.571, 1, 1]
    days = weekly(step=1, A=[1] * 7)
    assert ahead(read(days, plan="week,uplift\n2024-01-08,2").panel, "uplift", 8) == [[2] * 7 + [1]]


def test_a_plan_with_a_column_per_period(read, sales):
    plan = "sku,price 2024-01-29,price 2024-02-05\nA,7,\nB,,8"
    assert ahead(read(sales, plan=plan).panel, "price")[:2] == [[7, 10, 10], [10, 8, 10]]


def test_a_plan_may_cover_the_past_but_does_not_rewrite_its_prices(read, sales):
    panel = read(sales, plan="date,price,event\n2024-01-08,1,Fair\n2024-02-05,,fair").panel
    assert ahead(panel, "price", 1) == [[10]] * 3 and (panel.drivers[0].values[:, :4] == 10).all()
    np.testing.assert_array_equal(panel.drivers[-1].values, [[np.nan, 1, np.nan, np.nan, np.nan, 1]])


@pytest.mark.parametrize(("name", "written"), [("uplift", "1.5"), ("uplift", "+50%"), ("Uplift %", "50")])
def test_an_uplift_is_a_factor(read, sales, name, written):
    assert ahead(read(sales, plan=f"date,{name}\n2024-02-05,{written}").panel, name)[0] == [1, 1.5, 1]


def test_closures_and_promotions_by_name(read, sales):
    panel = read(sales, plan="date,closed,promo\n2024-01-29,yes,none\n2024-02-05,,Spring sale").panel
    assert (panel.on_sale(3)[0].tolist(), ahead(panel, "promo")[0]) == ([False, True, True], [0, 1, 0])


def test_a_discount_is_read_as_the_sales_write_it(read, weekly):
    for past, depth in (([1, 0.9], 0.3), ([0, 0.1], 0.7)):
        panel = read(weekly(A=[5, 9]).with_columns(discount=pl.Series(past, dtype=pl.Float64))).panel
        plan = pl.DataFrame({"date": ["2024-01-15"], "discount": [0.7]})
        assert ahead(with_plan(panel, plan), "discount", 1) == [[depth]]


def test_a_discount_without_history_lowers_the_price(read, sales):
    assert ahead(read(sales, plan="sku,date,discount\nA,2024-02-05,20%").panel, "price")[0] == [10, 8, 10]


def test_the_run_says_what_the_plan_lacks(read, sales):
    dataset = read(sales, plan="sku,date,price,flyer\nA,2024-01-29,9,1\nB,2024-01-29,9,\nZ,2024-01-29,9,")
    said = {notice.code: notice.message for notice in (*dataset.notices, *plan_notices(dataset.panel, 3))}
    assert "C on 2024-01-29" in said["regular-price"]
    assert "ends on 2024-01-29. For the 2 weeks after" in said["plan-ends"]
    assert "'Z'" in said["unmatched-keys"] and "'flyer'" in said["no-history"]


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("sku,price\nA,1", "has no dates"),
        ("date,price\n,1\n2024-02-05,1", "row 2 has no date"),
        ("start,end,price\n2024-02-05,2024-01-29,1", "row 2 runs from 2024-02-05 back to 2024-01-29"),
        ("date,price\n2204-02-05,1", "Check the plan's years"),
        ("date,price\n2024-02-05,cheap", "row 2, column 'price': 'cheap'"),
        ("date,uplift\n2024-02-05,-2", "negative"),
        ("brand,date,promo\nAcme,2024-02-05,1", "names its rows by 'brand'"),
    ],
)
def test_faulty_plans_say_why(read, sales, plan, message):
    with pytest.raises(InputError, match=message):
        read(sales, plan=plan)


def test_a_scenario_changes_only_what_it_names(read, sales):
    panel = read(sales, plan="date,price,promo\n2024-01-29,9,1").panel
    changed = with_plan(panel, pl.DataFrame({"sku": ["A"], "date": "2024-01-29", "promo": 0}))
    assert (ahead(changed, "promo", 1), ahead(changed, "price", 1)) == ([[0], [1], [1]], [[9]] * 3)
    assert ahead(panel, "promo", 1) == [[1]] * 3
