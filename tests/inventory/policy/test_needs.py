"""What one item needs: timing, targets and costs."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.exact_policies import Case
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.periods import Freq
from shelfcast.inventory.order_inputs import OrderInputs
from shelfcast.inventory.ordering import plan_orders
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.io.stock.reader import read_stock
from tests.inventory.shops import TODAY, codes, history, line, orders

BY_WEIGHT = history(1, whole=False)


def test_lead_time_two_sells_from_the_third_week_and_stock_covers_three():
    found = line({"on_hand": 22, "lead_time": 2})
    assert (found["order"], found["demand"]) == (8, 30)
    assert (found["arrival_date"], found["covers_until"]) == (date(2025, 3, 17), date(2025, 3, 23))


def test_demand_before_the_arrival_is_lost_unless_it_is_backordered():
    stock = {"on_hand": 5, "lead_time": 2}
    assert (line(stock)["order"], line(stock)["lost_before_arrival"]) == (10, 15)
    assert line(stock, backorders=True)["order"] == 25


def test_every_run_says_when_the_order_arrives_and_what_it_covers():
    headline = orders({"on_hand": 0, "lead_time": 2}, service_level=0.9).headline
    assert "arrives on 2025-03-17, covers until 2025-03-23, at service level 90%" in headline


@pytest.mark.parametrize(("freq", "demand"), [(Freq.DAY, 70), (Freq.WEEK, 10), (Freq.MONTH, 10)])
def test_review_defaults_to_a_week_or_to_one_longer_period(freq, demand):
    assert line({"on_hand": 0, "lead_time": 0}, panel=history(1, freq))["order"] == demand


def test_times_in_days_may_end_inside_a_period():
    found = line({"on_hand": 100, "lead_time_days": 10, "review_days": 14}, mean=70)
    assert (found["order"], found["arrival_date"]) == (140, date(2025, 3, 13))


def test_as_of_dates_the_count_and_the_order():
    found = line({"on_hand": 25, "lead_time": 2}, [99, 10, 10, 10, 10], as_of=date(2025, 3, 10))
    assert (found["order"], found["order_date"]) == (5, date(2025, 3, 10))
    assert found["arrival_date"] == date(2025, 3, 24)


def test_as_of_before_the_end_of_the_sales_is_refused():
    with pytest.raises(InputError, match="sales run until 2025-03-02"):
        line({"on_hand": 25, "lead_time": 2}, as_of=date(2025, 2, 1))


@pytest.mark.parametrize(("due", "order"), [("2025-03-03", 3), ("2025-03-19", 3), ("2025-03-24", 10)])
def test_a_delivery_is_on_sale_from_its_own_period(due, order):
    incoming = {"item": ["0"], "date": [due], "quantity": [7]}
    assert line({"on_hand": 20, "lead_time": 2}, incoming=incoming)["order"] == order


def test_committed_units_are_not_for_sale():
    assert line({"on_hand": 30, "committed": 4, "lead_time": 2})["order"] == 4


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("method", ["forecast", "normal"])
def test_service_level_is_the_chance_of_no_stock_out_in_the_cycle(level, method):
    stock = {"on_hand": 0, "lead_time": 2, "review_period": 2}
    found = line(stock, 100, 20, backorders=True, service_level=level, safety_stock=method)
    assert found["order"] == pytest.approx(stats.norm.ppf(level, 400, 40), abs=3)
    assert found["service_level"] == pytest.approx(level, abs=0.02)


def test_a_very_high_service_level_gets_enough_paths():
    found = line({"on_hand": 0, "lead_time": 0}, 100, 20, service_level=0.9995)
    assert found["order"] == pytest.approx(stats.norm.ppf(0.9995, 100, 20), abs=2)


def test_under_lost_sales_the_service_level_holds_in_an_independent_simulation():
    order = line({"on_hand": 190, "lead_time": 2}, 100, 30, service_level=0.9)["order"]
    demand = np.random.default_rng(0).normal(100, 30, (3, 200_000))
    left = np.maximum(190 - demand[:2].sum(axis=0), 0)
    assert (left + order >= demand[2]).mean() == pytest.approx(0.9, abs=0.01)


def test_a_fill_rate_is_met_by_the_normal_loss_function():
    order = line({"on_hand": 0, "lead_time": 0}, 100, 25, panel=BY_WEIGHT, fill_rate=0.98)["order"]
    z = (order - 100) / 25
    assert 25 * (stats.norm.pdf(z) - z * stats.norm.sf(z)) == pytest.approx(2, abs=0.05)


def test_an_uncertain_lead_time_adds_the_textbook_variance():
    stock = {"on_hand": 0, "lead_time": 4, "lead_time_std": 0.5}
    found = line(stock, 100, 20, backorders=True, safety_stock="normal")
    assert found["safety_stock"] == pytest.approx(1.645 * np.sqrt(5 * 20**2 + (100 * 0.5) ** 2), rel=0.06)


@pytest.mark.parametrize("lead_time", [0, 3])
@pytest.mark.parametrize(("holding", "shortage"), [(0.18, 0.7), (1, 20), (2, 1)])
def test_costs_give_stockpyls_newsvendor_level(lead_time, holding, shortage):
    newsvendor = pytest.importorskip("stockpyl.newsvendor")
    level, cost = newsvendor.newsvendor_normal(holding, shortage, 50, 8, lead_time)
    stock = {"on_hand": 0, "lead_time": lead_time, "holding_cost": holding, "shortage_cost": shortage}
    found = line(stock, 50, 8, panel=BY_WEIGHT, backorders=True)
    assert found["order"] == pytest.approx(level, rel=0.01)
    assert found["expected_cost"] == pytest.approx(cost, rel=0.05)


def test_costs_take_the_place_of_the_service_level_and_the_run_says_so():
    stock = {"on_hand": 0, "lead_time": 0, "holding_cost": 1, "shortage_cost": 1}
    result = orders(stock, 100, 20, service_level=0.99)
    assert result.table["order"].item() == 100
    assert "own-target" in codes(result)


def test_less_is_bought_where_leftovers_would_linger():
    stock = {"on_hand": 0, "lead_time": 0, "holding_cost": 0.2, "shortage_cost": 1}
    peak = np.array([100.0] + [1] * 11)
    assert line(stock, peak, peak / 4)["order"] < 110 < line(stock, 100, 25)["order"]


@pytest.mark.parametrize(
    ("terms", "order"), [({"pack_size": 6}, 12), ({"moq": 25}, 25), ({"moq": 25, "pack_size": 6}, 30)]
)
def test_a_need_is_rounded_up_to_packs_and_minimums(terms, order):
    found = line({"on_hand": 0, "lead_time": 0} | terms)
    assert (found["need"], found["order"]) == (10, order)
    assert line({"on_hand": 10, "lead_time": 0} | terms)["order"] == 0


def test_a_line_says_when_stock_runs_out_and_what_is_at_risk():
    found = line({"on_hand": 250, "lead_time": 2, "review_period": 2, "price": 3}, 70)
    assert (found["cover_days"], found["stockout_date"]) == (25, date(2025, 3, 28))
    assert found["last_order_day"] == date(2025, 3, 14)
    assert (found["stockout_chance"], found["sales_at_risk"], found["value_at_risk"]) == (1, 30, 90)


def test_supplier_weekdays_and_shutdowns_move_the_dates():
    stock = {"on_hand": 0, "lead_time_days": 7, "supplier": "Mill"}
    found = line(stock, suppliers={"supplier": "Mill", "order_weekdays": "Thu"})
    assert (found["order_date"], found["arrival_date"]) == (date(2025, 3, 6), date(2025, 3, 13))
    shut = {"supplier": "Mill", "shutdown_from": "2025-03-10", "shutdown_to": "2025-03-23"}
    found = line(stock, suppliers=shut)
    assert (found["order"], found["covers_until"]) == (30, date(2025, 3, 30))


@given(st.integers(0, 120), st.integers(0, 4), st.integers(1, 3), st.sampled_from([0.6, 0.9, 0.98]))
def test_more_stock_never_means_a_larger_order(on_hand, lead_time, review, level):
    stock = {"on_hand": [on_hand, on_hand + 5], "lead_time": lead_time, "review_period": review}
    fewer, more = orders(stock, 20, 12, service_level=level).table["order"]
    assert more <= fewer


def test_an_items_need_is_the_same_alone_and_among_many_unlike_it():
    kinds = [
        {},
        {"shortage_cost": 2, "holding_cost": 0.1, "review_period": 2},
        {"shortage_cost": 90, "holding_cost": 0.1, "review_period": 6},
        {"service_level": 0.999, "lead_time": 5},
        {"lead_time_std": 0.5},
        {"shelf_life_weeks": 2, "unit_cost": 1, "price": 3},
        {"fill_rate": 0.97},
    ]
    lines = [{"on_hand": 150, "lead_time": 2} | kind for kind in kinds]
    together = orders(pl.DataFrame([*lines, *[lines[0]] * 3000]), 90, 40).table
    together = together.sort(pl.col("item").cast(int))["need"][: len(kinds)]
    assert together.to_list() == [line(pl.DataFrame([each]), 90, 40)["need"] for each in lines]


@pytest.mark.parametrize("variation", [0.3, 2.5])
def test_the_need_is_the_forecasts_own_quantile_of_total_demand(variation):
    panel, mean = history(8, sales=[400.0] * 8), np.linspace(50, 150, 6) * np.ones((8, 1))
    forecast = Forecast.from_moments(panel, mean, variation * mean)
    forecast = replace(forecast, ar_share=np.linspace(0, 0.9, 8))
    stock = read_stock(panel, panel.keys.with_columns(on_hand=0, lead_time=0, review_period=6))
    need = (
        plan_orders(OrderInputs(forecast, ItemStatus.from_panel(panel), stock, OrderOptions()))
        .table["need"]
        .to_numpy()
    )
    totals = forecast.totals([0.95], paths=16_384)
    errors = (need - totals.quantiles[:, -1, 0]) / totals.std[:, -1]
    assert np.sqrt(np.mean(errors**2)) < 0.06


def test_a_safety_stock_stays_near_what_an_item_has_sold_unless_its_costs_ask_for_more():
    def need(sales, **terms):
        panel = history(1, sales=sales)
        forecast = Forecast.from_moments(panel, np.full((1, 4), 10.0), np.full((1, 4), 30.0))
        stock = read_stock(panel, panel.keys.with_columns(on_hand=0, lead_time=0, review_period=4, **terms))
        plan = plan_orders(OrderInputs(forecast, ItemStatus.from_panel(panel), stock, OrderOptions()))
        return plan.table["need"].item(), "limited" in plan.table["note"].item() + " ".join(plan.summary())

    first_sale = [np.nan] * 7 + [5.0]
    assert need([40.0] * 8) == (pytest.approx(180, rel=0.2), False)
    assert need(first_sale) == (pytest.approx(40 * (1 + 0.3 * 1.645), abs=4), True)
    assert need([10.0] * 8) == (pytest.approx(2 * 40 + 10, abs=4), True)
    assert need(first_sale, service_level=0.99)[0] > need(first_sale)[0]
    assert need(first_sale, shortage_cost=76, holding_cost=1)[0] > 100


@pytest.mark.parametrize(
    "case", [Case(0, 2, 1, 4, mean=5, variance=5.01), Case(0, 1, 1, 19, mean=5, variance=5.01)]
)
def test_with_lost_sales_and_a_lead_time_the_cost_is_within_a_hundredth_of_the_optimum(case):
    """The newsvendor's order costs 3% more in the first case."""
    ours, least = case.costs()
    assert ours < 1.01 * least


@pytest.mark.parametrize(
    ("terms", "options"),
    [
        ({"lead_time": 6, "on_hand": 300}, {}),
        ({"lead_time": 2, "on_hand": 200}, {"backorders": True}),
        ({"lead_time": 3, "on_hand": 100, "holding_cost": 0.2, "shortage_cost": 2}, {}),
    ],
)
def test_a_later_order_is_what_will_be_ordered_then_if_demand_is_as_expected(terms, options):
    schedule = orders(terms, 100, 40, horizon=14, **options).schedule["order"].to_list()
    placed, on_hand, lead = [], terms["on_hand"], terms["lead_time"]
    for week in range(5):
        due = [TODAY + timedelta(weeks=earlier + lead - week) for earlier in range(week)]
        incoming = {"item": "0", "date": due[-lead:], "quantity": placed[-lead:]} if week else None
        placed.append(line(terms | {"on_hand": on_hand}, 100, 40, incoming=incoming, **options)["order"])
        on_hand = max(on_hand + (placed[week - lead] if week >= lead else 0) - 100, 0)
    assert np.cumsum(schedule[:5]) == pytest.approx(np.cumsum(placed), abs=12)


def test_before_a_launch_later_orders_have_the_safety_stock_of_their_own_demand():
    mean = np.array([0.0, 0, 0, 100, 100, 100])
    first = orders({"on_hand": 0, "lead_time": 0}, mean, mean / 5).schedule["order"][0]
    assert first == pytest.approx(stats.norm.ppf(0.95, 100, 20), abs=1)


def test_a_negative_count_is_zero_unless_units_are_owed():
    result = orders({"on_hand": -4, "lead_time": 0})
    assert (result.table["order"].item(), codes(result)) == (10, ["negative-stock"])
    assert line({"on_hand": -4, "lead_time": 0}, backorders=True)["order"] == 14


@pytest.mark.parametrize(
    ("due", "order", "code"), [("2025-02-25", 3, "overdue-delivery"), ("2024-11-01", 10, "stale-delivery")]
)
def test_a_past_due_delivery_counts_only_while_it_is_believable(due, order, code):
    result = orders({"on_hand": 0, "lead_time": 0}, incoming={"item": ["0"], "date": [due], "quantity": [7]})
    assert (result.table["order"].item(), codes(result)) == (order, [code])
