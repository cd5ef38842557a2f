from datetime import timedelta
from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from shelfcast import InputError, MarkdownPlan, MarkdownPlanner
from shelfcast.features.response.price import STYLE_SPREAD
from tests.inventory.chains import COST, PRICE, chain_forecast, chain_stock
from tests.inventory.shops import TODAY, codes

LADDER = np.array([0, 0.2, 0.3, 0.5])


def mark_down(forecast, on_hand, warehouse=None, columns=(), **options):
    stock = chain_stock(forecast, on_hand, warehouse, **dict(columns))
    return MarkdownPlanner(**{"elasticity": -2.5, "recent_pace": False} | options).plan(forecast, stock)


def discounts(plan, **keys):
    return plan.table.filter(True, **keys)["discount"].to_list()


@pytest.mark.parametrize(("stock", "salvage"), [(30, 0), (75, 0), (120, 5), (400, 0), (400, 19)])
def test_the_path_is_the_best_of_all_for_poisson_demand(stock, salvage):
    elasticities = -2.5 * (1 + STYLE_SPREAD * stats.norm.ppf([0.1, 0.3, 0.5, 0.7, 0.9]))

    def margin(path):
        demand = (6 * (1 - path) ** elasticities[:, None]).cumsum(axis=1)
        sold = stats.poisson.sf(np.arange(stock), demand[..., None]).sum(axis=2).mean(axis=0)
        return np.diff(sold, prepend=0) @ (PRICE * (1 - path) - salvage) + stock * (salvage - COST)

    best = max(margin(np.array(path)) for path in combinations_with_replacement(LADDER, 6))
    plan = mark_down(chain_forecast([6], weeks=6), [stock], columns={"salvage_value": salvage})
    found, worth = margin(np.array(discounts(plan))), PRICE * stock
    assert found > best - 0.004 * worth
    assert plan.styles["margin"].item() == pytest.approx(found, abs=0.003 * worth)
    assert plan.styles["no_markdown_margin"].item() == pytest.approx(margin(np.zeros(6)), abs=0.003 * worth)


@settings(max_examples=10)
@given(st.integers(0, 10_000))
def test_a_plan_keeps_every_rule(seed):
    random, shape = np.random.default_rng(seed), (3, 2, 3)
    forecast = chain_forecast(random.gamma(2, 1, shape), weeks=int(random.integers(1, 15)), spread=1.3)
    on_hand, warehouse = 1 + random.poisson(random.gamma(1, 30, shape)), random.poisson(10, (3, 3))
    ladder, changes, floor = [0, 0.1, 0.25, 0.4, 0.55, 0.7], int(random.integers(4)), random.uniform(0, 2)
    options = {"ladder": ladder, "max_changes": changes, "floor": floor, "by_store": bool(seed % 2)}
    plan = mark_down(forecast, on_hand, warehouse, elasticity=-random.uniform(0, 4), **options)
    for _, lines in plan.table.group_by(plan.problem.keys.columns):
        steps = np.diff(lines["discount"], prepend=0)
        assert set(lines["discount"]) <= set(ladder)
        assert (steps >= 0).all()
        assert np.count_nonzero(steps) <= changes
        assert lines["price"].min() >= floor * COST
        assert lines["closing_stock"].min() >= 0
    left = plan.styles["closing_stock"].sum()
    assert plan.table["units"].sum() + left == pytest.approx(on_hand.sum() + warehouse.sum(), abs=0.3)
    assert (plan.styles["gain"] >= 0).all()
    assert (plan.styles["review"] == "").all()


def test_a_price_that_was_cut_never_rises_and_its_cuts_count():
    forecast = chain_forecast([6], past_prices=[50, 35, 50, 50, 40, 40, 35, 35])
    assert discounts(mark_down(forecast, [5])) == [0.3] * 4
    assert discounts(mark_down(forecast, [500])) == [0.5] * 4
    assert discounts(mark_down(forecast, [500], max_changes=2)) == [0.3] * 4


def test_a_price_in_the_stock_file_that_is_already_cut_is_not_cut_from():
    forecast = chain_forecast([6], past_prices=[50] * 6 + [40] * 2, price=None)
    assert mark_down(forecast, [500], columns={"price": 40}).table["price"][0] == 25


def test_an_items_own_floor_holds():
    assert set(discounts(mark_down(chain_forecast([6]), [500], columns={"min_price": 33}))) == {0.3}


def test_by_store_only_the_overstocked_store_is_cut():
    plan = mark_down(chain_forecast([[6], [6]]), [10, 300], by_store=True)
    assert (set(discounts(plan, store="s0")), set(discounts(plan, store="s1"))) == ({0}, {0.5})


def test_stock_in_the_wrong_sizes_is_not_expected_to_sell():
    forecast = chain_forecast([1, 8, 1])
    right, wrong = (
        mark_down(forecast, stock).styles["sell_through"].item() for stock in ([4, 32, 4], [18, 4, 18])
    )
    assert wrong < 0.5 < 0.85 < right


def test_the_plan_files_prices_are_shown_beside_the_plan():
    forecast = chain_forecast([6], past_prices=[50] * 8, plan=[np.nan, np.nan, 50, 50])
    styles = mark_down(forecast, [200]).styles
    assert styles["own_margin"].item() == styles["no_markdown_margin"].item() < styles["margin"].item()


def test_a_history_without_price_changes_says_that_it_cannot_tell():
    plan = mark_down(chain_forecast([6]), [200], elasticity=None)
    assert codes(plan) == ["price-response-unknown"]
    assert "cannot tell" in plan.styles["review"].item()


@pytest.mark.parametrize("column", ["price", "end_date", "unit_cost"])
def test_what_is_missing_is_named_with_its_items(column):
    def plan(values):
        items, stock = ({}, {column: values}) if column == "unit_cost" else ({column: values}, {})
        return mark_down(chain_forecast([[[6]], [[6]]], **items), [50, 50], columns=stock)

    partial = plan([TODAY + timedelta(days=27) if column == "end_date" else 30.0, None])
    assert partial.styles["style"].to_list() == ["A"]
    assert f"no {column} for 1 item ('B-z0')" in partial.notices[0].message
    with pytest.raises(InputError, match=rf"no {column} for 2 items \('A-z0' and 'B-z0'\)"):
        plan(None)


def test_edited_markdowns_are_judged_and_checked_after_loading(tmp_path):
    plan = mark_down(chain_forecast([[[6]], [[6]]]), [60, 60])
    plan.save(tmp_path)
    loaded = MarkdownPlan.load(tmp_path)
    assert loaded.styles.equals(plan.styles)
    assert loaded.with_markdowns(plan.table).table.equals(plan.table)
    edit = pl.DataFrame(
        {"style": "B", "sku": "B-z0", "date": [TODAY, TODAY + timedelta(15)], "discount": [0.6, 0.2]}
    )
    edited = loaded.with_markdowns(edit)
    assert (discounts(edited, style="A"), discounts(edited, style="B")) == (
        discounts(plan, style="A"),
        [0.6, 0.6, 0.2, 0.2],
    )
    own = edited.styles.row(1, named=True)
    assert own["margin"] < own["recommended_margin"] == plan.styles["margin"][1]
    assert own["review"] == "the price rises; not on the ladder"
    with pytest.raises(InputError, match="'C / B-z0' is for no style"):
        loaded.with_markdowns(edit.with_columns(style=pl.lit("C")))


@pytest.mark.parametrize("ladder", ["0", "0.2,1", "half", "-0.1,0.2"])
def test_a_ladder_needs_discounts(ladder):
    with pytest.raises(InputError, match="discounts under 100%"):
        MarkdownPlanner(ladder)
