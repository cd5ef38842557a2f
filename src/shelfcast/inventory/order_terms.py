"""The breakdown of each order: the units between its net requirement and its quantity, by cause."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, ratio
from shelfcast.inventory.constrained import ConstrainedPlan
from shelfcast.inventory.optimisation.formulation import shares_deliveries
from shelfcast.inventory.policy.needs import HALF_YEAR_DAYS, NetRequirements, in_lots
from shelfcast.inventory.policy.options import PolicyOptions
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.inventory.unconstrained import UnconstrainedPlan


@dataclass(frozen=True, eq=False)
class OrderBreakdown:
    """Signed units for each key, which added to its need give today's order.

    pack_rounding, item_minimum:  up to whole packs and then to its minimum; down where that costs less.
    supplier_minimum:             what brings today's order up to its supplier's minimum value.
    bought_ahead:                 later needs, bought now to save an order or as a later budget is too small.
    postponed:                    left for a later order, which costs less or which the supplier can take.
    held:                         not ordered until the buyer decides, as a minimum is far too large.
    budget_cut, room_cut:         given up for the budget, and for the storage limit or its ``max_stock``.
    source_cut:                   more than the place that supplies it can spare.
    """

    pack_rounding: Floats
    item_minimum: Floats
    supplier_minimum: Floats
    bought_ahead: Floats
    postponed: Floats
    held: Floats
    budget_cut: Floats
    room_cut: Floats
    source_cut: Floats

    @property
    def withheld(self) -> Bools:
        """The lines that get less than they need, for a reason other than their own costs."""
        return np.asarray(self.held + self.budget_cut + self.room_cut + self.source_cut < -SLACK)


def breakdown_of(
    unconstrained: UnconstrainedPlan, constrained: ConstrainedPlan, options: PolicyOptions
) -> OrderBreakdown:
    """Follow each order from its need through the steps that decide it.

    A step counts only as far as its effect survives in the final order, so that no two terms cancel.
    """
    needs, asked = unconstrained.needs, constrained.asked
    terms, need, pack = needs.params.terms, needs.need, needs.pack
    in_packs, smallest = in_lots(need, pack, 0 * need), in_lots(need, pack, terms.moq)
    placed, short = asked >= smallest - SLACK, np.minimum(asked - need, 0) * (needs.due & ~needs.on_hold)
    extra = (asked - smallest) * placed
    for_minimum = _for_supplier_minimum(needs, asked, extra)

    # A line that is short of its need was cut first by its own terms (`alone`), then by `shared` ones.
    alone = np.clip(unconstrained.orders[:, 0] - need, short, 0)
    next_lot = np.maximum(asked + pack, terms.moq)
    overfills = unconstrained.orders[:, 0] + next_lot - asked + needs.held[:, 0] > terms.max_stock
    full = (needs.params.target.is_hard_constraint | overfills) & np.isfinite(terms.max_stock)
    put_off = ~full & (terms.order_cost > 0) & (unconstrained.orders[:, 0] < smallest - pack - SLACK)
    by_minimum = ~full & ~put_off & (smallest > in_packs + SLACK)
    rounded = ~(full | put_off | by_minimum)
    shared, shut_down = short - alone, ~needs.due & ~needs.on_hold
    budget, room, unreached = _shared_causes(unconstrained, constrained, options, shared, next_lot - asked)
    return OrderBreakdown(
        pack_rounding=(in_packs - need) * placed + alone * rounded,
        item_minimum=(smallest - in_packs) * placed + alone * by_minimum,
        supplier_minimum=for_minimum,
        bought_ahead=extra - for_minimum,
        postponed=alone * put_off + shared * ~(budget | room | unreached) - need * shut_down,
        held=shared * unreached - need * needs.on_hold,
        budget_cut=shared * budget,
        room_cut=alone * full + shared * room,
        source_cut=constrained.orders[:, 0] * needs.due - asked,
    )


def _by_supplier(needs: NetRequirements, units: Floats) -> Floats:
    """For each key, the value of these units over all that its supplier delivers."""
    value = units * np.nan_to_num(needs.params.terms.unit_cost) * shares_deliveries(needs)
    return np.asarray(np.bincount(supplier := needs.params.suppliers.numbers, value)[supplier], float)


def _for_supplier_minimum(needs: NetRequirements, asked: Floats, extra: Floats) -> Floats:
    """The part of the ``extra`` units, in whole packs, without which a supplier's minimum would be missed."""
    suppliers, cost, units = needs.params.suppliers, needs.params.terms.unit_cost, np.zeros(len(extra))
    if not len(rows := np.flatnonzero((extra * cost > 0) & shares_deliveries(needs))):
        return units
    missing = suppliers.min_order_value - _by_supplier(needs, asked - extra)
    rows = rows[np.lexsort((-(extra * cost)[rows], suppliers.numbers[rows]))]
    before = (extra * cost)[rows].cumsum() - (extra * cost)[rows]
    before -= before[np.searchsorted(suppliers.numbers[rows], suppliers.numbers[rows])]
    units[rows] = (missing[rows] - before).clip(0) / cost[rows]
    # A line that is there only for the minimum has to meet its own minimum too.
    return np.minimum(in_lots(units, needs.pack, needs.params.terms.moq * (needs.need == 0)), extra)


def _shared_causes(
    unconstrained: UnconstrainedPlan,
    constrained: ConstrainedPlan,
    options: PolicyOptions,
    cut: Floats,
    next_lot: Floats,
) -> tuple[Bools, Bools, Bools]:
    """Which lines were cut for the budget, for room, and for a supplier's minimum that is out of reach."""
    needs, nothing = unconstrained.needs, np.zeros(len(cut), np.bool_)
    if not cut.any():
        return nothing, nothing, nothing
    params, cost = needs.params, np.nan_to_num(needs.params.terms.unit_cost) * ~needs.params.internal
    minimum = params.suppliers.min_order_value * shares_deliveries(needs)
    minimum = minimum * (_by_supplier(needs, constrained.asked) == 0)
    if not constrained.limited:
        return nothing, nothing, (minimum > 0) & params.target.is_hard_constraint
    half_year = needs.expected_by(params.cycles.arrives[:, 0] + HALF_YEAR_DAYS / params.period_days)
    most = np.maximum(unconstrained.orders[:, 0], half_year - params.position.free - params.position.incoming)
    unreached = minimum > _by_supplier(needs, most * needs.open[:, 0])
    spare = (np.inf if options.budget is None else options.budget) - cost @ constrained.asked
    if monthly := params.budgets:
        spare = np.fmin(
            spare, monthly.unspent(constrained.orders) * ratio(cost, monthly.value * (cost > 0), 1)
        )
    restoring = np.maximum(next_lot * cost, minimum)
    if options.storage is not None:
        return ~unreached & (restoring > spare), ~unreached & (restoring <= spare), unreached
    binds = params.target.is_hard_constraint | (np.maximum(-cut * cost, restoring)[cut < 0].sum() > spare)
    return ~unreached & binds, nothing, unreached
