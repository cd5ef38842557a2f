"""Some lines of a plan worked out again on other inputs, while all the other lines stay as they are.

Solving the joint programme again would take seconds, and would move lines that a buyer has already checked.
So each line keeps to what that programme decided: the days on which its supplier is ordered from, and any
units that a limit cut from it or brought forward.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.inventory.constrained import ConstrainedPlan, apply_shared_constraints
from shelfcast.inventory.optimisation.formulation import is_limited, shares_deliveries
from shelfcast.inventory.order_inputs import OrderInputs
from shelfcast.inventory.ordering import OrderPlan, plan_orders, with_first_order
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.inventory.unconstrained import UnconstrainedPlan


def replan(before: OrderPlan, rows: Ints, inputs: OrderInputs, growth: Floats) -> OrderPlan:
    """The plan of the stock's ``rows``, which are whole supply chains, with their new ``inputs``.

    ``growth`` is the change in each one's forecast. An order never moves against its need, nor against that.
    """
    lines = before.table[before.stock_rows.argsort()[rows]]
    old_order, old_need = (lines[name].cast(pl.Float64).to_numpy() for name in ("order", "need"))
    cut = -(lines["budget_cut"] + lines["room_cut"] * bool(before.inputs.options.storage)).to_numpy()
    unreached = (lines["held"] < 0).to_numpy()

    def constrain(plan: UnconstrainedPlan, options: OrderOptions) -> ConstrainedPlan:
        needs, orders = plan.needs, _on_order_days(plan, before.schedule)
        # Without an order cost or a minimum, only a limit in a later cycle can have made it buy ahead.
        by_limit = (
            is_limited(needs, options) & ~shares_deliveries(needs) & (needs.params.terms.order_cost == 0)
        )
        ahead = lines["bought_ahead"].to_numpy() * (1 + growth).clip(0, 1) * (by_limit & needs.open[:, 0])
        ahead = np.rint(ahead / needs.pack) * needs.pack
        today = np.floor((orders[:, 0] + ahead - cut).clip(0) / needs.pack + SLACK) * needs.pack
        today *= (today >= needs.smallest - SLACK) & ~(unreached & shares_deliveries(needs))
        direction = np.sign(np.where(np.abs(needs.need - old_need) > SLACK, needs.need - old_need, growth))
        lowest, highest = np.where(direction >= 0, old_order, 0), np.where(direction <= 0, old_order, np.inf)
        # The old order is a guide only to a joint order, and only while it still fits the line's own terms.
        joint = (shares_deliveries(needs) | is_limited(needs, options)) & needs.open[:, 0] & needs.due
        joint &= _same_lots(before, rows, inputs)
        today = np.where(joint, today.clip(lowest, highest), today)
        plan = replace(plan, orders=with_first_order(orders, today))
        settled = apply_shared_constraints(plan, options, jointly=False)
        return replace(settled, limited=bool(cut.any() or ahead.any()))

    # What is left of the shared terms only says that they exist, so that each line names the right cause.
    suppliers, options = inputs.stock.suppliers, inputs.options
    shared = suppliers.min_order_value + suppliers.order_cost
    stock = replace(inputs.stock, suppliers=replace(suppliers, min_order_value=0 * shared, order_cost=shared))
    options = options if options.budget is None else options.model_copy(update={"budget": 0.0})
    return plan_orders(replace(inputs, stock=stock, options=options), constrain=constrain)


def _same_lots(before: OrderPlan, rows: Ints, inputs: OrderInputs) -> Bools:
    old, new = before.inputs.stock.terms, inputs.stock.terms
    same = (
        np.isclose(getattr(old, n)[rows], getattr(new, n), equal_nan=True)
        for n in ("pack_size", "moq", "max_stock")
    )
    return np.asarray(np.all(list(same), axis=0))


def _on_order_days(plan: UnconstrainedPlan, schedule: pl.DataFrame) -> Floats:
    """Each order that falls on a day without one from its supplier joins the order before it."""
    needs, orders = plan.needs, plan.orders.copy()
    params, days = needs.params, plan.clock.date_of(needs.params.cycles.ordered[:, : orders.shape[1]])
    movable = shares_deliveries(needs) & ~params.perishable & np.isnan(params.terms.max_stock)
    skipped = np.zeros(orders.shape, np.bool_)
    for name in set(params.suppliers.name[movable]):
        own = movable & (params.suppliers.name == name)
        if len(used := schedule.filter(supplier=name)["order_date"].unique().to_numpy()):
            skipped[own] = ~np.isin(days[own], used) & (days[own] > used.min()) & (days[own] < used.max())
    for cycle in range(orders.shape[1] - 1, 0, -1):
        moved = orders[:, cycle] * (skipped[:, cycle] & needs.open[:, cycle - 1])
        orders[:, cycle - 1] += moved
        orders[:, cycle] -= moved
    return orders
