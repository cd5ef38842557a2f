"""The programme's solvers against brute force, on costs worked out here from the definition."""

import itertools
import subprocess
import sys
import time

import highspy
import numpy as np
import pytest
from scipy.sparse import csr_array

from benchmarks.ordering_scale import shop
from benchmarks.pages import ROOT
from shelfcast.inventory.optimisation import aggregation
from shelfcast.inventory.optimisation.aggregation import SupplierModel
from shelfcast.inventory.optimisation.lagrangian import STEP_SCHEDULE, Relaxation
from shelfcast.inventory.optimisation.local_search import whole_orders
from shelfcast.inventory.optimisation.lot_sizing import LotSizer
from shelfcast.inventory.optimisation.mip import solve_mip
from shelfcast.inventory.optimisation.problem import (
    Deliveries,
    Limits,
    LotSizingData,
    ReplenishmentProblem,
)
from shelfcast.inventory.optimisation.solver import solve, solve_lagrangian
from tests.inventory.shops import orders

ITEMS, CYCLES, MOST = 2, 3, 4


def random_problem(seed):
    random = np.random.default_rng(seed)
    pack = random.choice([1.0, 3.0], ITEMS)
    demand = (random.uniform(0, 1.2, (ITEMS, CYCLES)) * pack[:, None]).cumsum(axis=1)
    lots = LotSizingData(
        pack=pack,
        min_packs=random.integers(1, 3, ITEMS),
        order_cost=random.uniform(0, 4, ITEMS),
        transport_cost=random.uniform(0, 0.5, ITEMS),
        open=random.random((ITEMS, CYCLES)) < 0.9,
        max_level=np.full((ITEMS, CYCLES), MOST),
        floor=(demand // pack[:, None]).astype(np.int64) * random.integers(0, 2),
        uncovered=demand,
        holding=random.uniform(0.1, 1, (ITEMS, CYCLES)),
        steps=demand[..., None] + [0, 1],
        shortage_penalty=random.uniform(1, 12, (ITEMS, CYCLES, 2)),
        held=-np.hstack([np.zeros((ITEMS, 1)), demand[:, :-1]]),
    )
    value = pack * random.uniform(1, 3, ITEMS)
    of_order = np.where(lots.open, np.arange(CYCLES), -1)
    lots = lots._make(map(np.ascontiguousarray, lots))
    deliveries = Deliveries(of_order, value, random.uniform(0, 5, CYCLES), random.uniform(0, 8, CYCLES))
    spend, room, none = np.kron(value, np.eye(CYCLES)), np.tile(np.eye(CYCLES), ITEMS), np.zeros((CYCLES, 6))
    bound = np.repeat([random.uniform(5, 20), random.uniform(4, 12)], CYCLES)
    limits = Limits(csr_array(np.vstack([spend, none])), csr_array(np.vstack([none, room])), bound)
    return ReplenishmentProblem(lots, deliveries, limits if seed % 3 else None)


def own_plans(lots, item):
    """Each plan that the item's own terms allow, with its cost and the room that it takes."""
    for plan in itertools.product([0, *range(lots.min_packs[item], MOST + 1)], repeat=CYCLES):
        level, cost, room = 0, 0.0, []
        for cycle, packs in enumerate(plan):
            level += packs
            if level > MOST or (packs and not lots.open[item, cycle]):
                break
            units = level * lots.pack[item]
            cost += lots.order_cost[item] * (packs > 0) + lots.transport_cost[item] * packs * lots.pack[item]
            cost += lots.holding[item, cycle] * (units - lots.uncovered[item, cycle])
            cost += lots.shortage_penalty[item, cycle] @ np.maximum(lots.steps[item, cycle] - units, 0)
            room.append(max(units + lots.held[item, cycle], 0))
            level = max(level, lots.floor[item, cycle])
        else:
            yield np.array(plan), cost, np.array(room)


def brute_force(problem):
    """The cost of every plan that is allowed."""
    deliveries, costs = problem.deliveries, {}
    for chosen in itertools.product(*(own_plans(problem.lots, item) for item in range(ITEMS))):
        plan, cost, room = map(np.array, zip(*chosen, strict=True))
        made, worth = plan.any(axis=0), deliveries.value @ plan
        over = problem.limits and (np.append(worth, room.sum(axis=0)) > problem.limits.bound).any()
        if not over and (worth >= deliveries.minimum)[made].all():
            costs[plan.tobytes()] = cost.sum() + deliveries.cost @ made
    return costs


@pytest.mark.parametrize("seed", range(20))
def test_highs_finds_the_plan_that_brute_force_does(seed):
    problem = random_problem(seed)
    costs, found = brute_force(problem), solve(problem, time.monotonic() + 600)
    assert costs[found.plan.tobytes()] == pytest.approx(min(costs.values()))
    assert (found.cost, found.gap) == pytest.approx((min(costs.values()), 0), abs=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_dynamic_programming_finds_each_items_cheapest_plan(seed):
    lots = random_problem(seed).lots
    plan, cost = LotSizer.from_lots(lots).cheapest()
    cheapest = [min(cost for _, cost, _ in own_plans(lots, item)) for item in range(ITEMS)]
    assert cost == pytest.approx(cheapest)
    assert lots.cost(plan) == pytest.approx(cheapest)


@pytest.mark.parametrize("seed", range(1, 5))
def test_prices_give_an_allowed_plan_and_a_bound_that_no_plan_is_under(seed):
    problem = random_problem(seed)
    costs, found = brute_force(problem), solve_lagrangian(problem, time.monotonic() + 600)
    assert costs[found.plan.tobytes()] == pytest.approx(found.cost)
    assert found.bound <= min(costs.values()) + 1e-6


def test_with_no_time_left_both_solvers_still_give_an_allowed_plan():
    problem = random_problem(1)
    costs, hurried = brute_force(problem), solve_lagrangian(problem, deadline=0)
    assert hurried.timed_out
    for found in (hurried, solve_mip(problem, 0, 0.0, hurried, 1), solve(problem, 0)):
        assert found.bound - 1e-6 <= min(costs.values()) <= costs[found.plan.tobytes()]


@pytest.mark.parametrize("seed", range(12))
def test_local_search_gives_an_allowed_plan_whichever_deliveries_it_is_told_to_make(seed):
    problem = random_problem(seed)
    costs, relaxation = brute_force(problem), Relaxation(problem).with_deliveries(np.ones(CYCLES))
    assert whole_orders(relaxation, np.inf).tobytes() in costs


@pytest.fixture(scope="module")
def tight():
    """The multipliers of a shop whose weekly budget is under its usual spend."""
    relaxation = Relaxation(shop(96, 16, cycles=10).problem(0.8))
    relaxation.climb(STEP_SCHEDULE, np.inf)
    return relaxation


def test_under_a_tight_budget_suppliers_take_turns_that_multipliers_alone_miss(tight, monkeypatch):
    monkeypatch.setattr(aggregation, "_DIVES", 3)
    model, costs = SupplierModel.from_problem(tight.problem, 0.4), []
    for choose in (tight.dive, model.by_diving):
        fixed = tight.with_deliveries(choose(np.inf))
        fixed.climb(STEP_SCHEDULE[::2], np.inf)
        plan = whole_orders(fixed, np.inf)
        assert tight.problem.allows(plan)
        costs.append(tight.problem.cost(plan))
    assert fixed.bound <= costs[1] < 0.85 * costs[0]


def test_a_supplier_gets_the_same_orders_alone_as_among_others():
    orders = shop(30, 4, cycles=10).orders()
    assert 0 < orders.gap < 0.05
    for supplier, item in orders.table.group_by("supplier").first().select("supplier", "item").rows():
        assert orders.recompute(item=item).schedule.equals(orders.filter(item=item).schedule), supplier


def test_a_solve_by_the_caller_with_other_threads_changes_no_order():
    code = """
import highspy
from tests.inventory.shops import orders
highs = highspy.Highs()
highs.setOptionValue("output_flag", False)
highs.setOptionValue("threads", 2)
highs.addVar(0, 1)
highs.run()
found = orders({"on_hand": 0, "lead_time": 0, "unit_cost": 1}, [10, 10, 40], budget=20)
print(found.table["order"].item(), round(found.gap, 6))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT, check=True)
    assert done.stdout.split() == ["20", "0.0"]


def test_an_error_of_highs_is_never_a_plan(monkeypatch):
    monkeypatch.setattr(highspy.Highs, "run", lambda _: highspy.HighsStatus.kError)
    found = orders({"on_hand": 0, "lead_time": 0, "unit_cost": 1}, [10, 10, 40], budget=20)
    assert found.schedule["order"].to_list() == [20, 20, 20]


@pytest.mark.parametrize("budget", [None, 0.9, 1.3])
def test_a_search_that_runs_out_of_time_still_buys_most_of_what_is_needed(budget):
    chain = shop(300, 10)
    limit = {"budget": budget * chain.weekly_spend} if budget else {}
    found = chain.orders(time_limit=1e-6, **limit)
    costs = chain.stock.keys.with_columns(unit_cost=chain.stock.terms.unit_cost)
    lines = found.schedule.join(costs, on="item")
    assert lines["order"] @ lines["unit_cost"] > 0.6 * 13 * chain.weekly_spend
