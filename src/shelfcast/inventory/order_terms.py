"""What lies between each line's need and its order, by cause."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats
from shelfcast.inventory.constrained import Decision
from shelfcast.inventory.optimisation.formulation import shares_deliveries
from shelfcast.inventory.policy.needs import HALF_YEAR_DAYS, NetRequirements, in_lots
from shelfcast.inventory.policy.options import PolicyOptions
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.inventory.unconstrained import UnconstrainedPlan


@dataclass(frozen=True, eq=False)
class Adjustments:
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
        """The lines that get less than they need, other than by their own costs."""
        return np.asarray(self.held + self.budget_cut + self.room_cut + self.source_cut < -SLACK)


def adjustments_of(draft: UnconstrainedPlan, decision: Decision, options: PolicyOptions) -> Adjustments:
    """Follow each order from its need through the steps that decide it. A step counts only as far as the
    order keeps its effect, so that no two terms cancel."""
    needs, asked = draft.needs, decision.asked
    terms, need, pack = needs.setting.terms, needs.need, needs.pack
    in_packs, smallest = in_lots(need, pack, 0 * need), in_lots(need, pack, terms.moq)
    placed, short = asked >= smallest - SLACK, np.minimum(asked - need, 0) * (needs.due & ~needs.on_hold)
    extra = (asked - smallest) * placed
    for_minimum = _for_supplier_minimum(needs, asked, extra)

    # A line that is short was cut by its own terms, and then by what it shares with others.
    alone = np.clip(draft.orders[:, 0] - need, short, 0)
    next_lot = np.maximum(asked + pack, terms.moq)
    full = needs.setting.goal.firm | (
        draft.orders[:, 0] + next_lot - asked + needs.held[:, 0] > terms.max_stock
    )
    full &= np.isfinite(terms.max_stock)
    put_off = ~full & (terms.order_cost > 0) & (draft.orders[:, 0] < smallest - pack - SLACK)
    by_minimum = ~full & ~put_off & (smallest > in_packs + SLACK)
    rounded = ~(full | put_off | by_minimum)
    shared = short - alone
    budget, room, unreached = _shared_causes(draft, decision, options, shared, next_lot - asked)
    return Adjustments(
        pack_rounding=(in_packs - need) * placed + alone * rounded,
        item_minimum=(smallest - in_packs) * placed + alone * by_minimum,
        supplier_minimum=for_minimum,
        bought_ahead=extra - for_minimum,
        postponed=alone * put_off
        + shared * ~(budget | room | unreached)
        - need * (~needs.due & ~needs.on_hold),
        held=shared * unreached - need * needs.on_hold,
        budget_cut=shared * budget,
        room_cut=alone * full + shared * room,
        source_cut=decision.orders[:, 0] * needs.due - asked,
    )


def _by_supplier(needs: NetRequirements, units: Floats) -> Floats:
    """For each key, the value of these units over all that its supplier delivers."""
    value = units * np.nan_to_num(needs.setting.terms.unit_cost) * shares_deliveries(needs)
    return np.asarray(np.bincount(supplier := needs.setting.suppliers.numbers, value)[supplier], float)


def _for_supplier_minimum(needs: NetRequirements, asked: Floats, extra: Floats) -> Floats:
    """Of what is bought beyond the needs, the fewest whole packs without which a minimum would be missed."""
    suppliers, cost, units = needs.setting.suppliers, needs.setting.terms.unit_cost, np.zeros(len(extra))
    if not len(rows := np.flatnonzero((extra * cost > 0) & shares_deliveries(needs))):
        return units
    missing = suppliers.min_order_value - _by_supplier(needs, asked - extra)
    rows = rows[np.lexsort((-(extra * cost)[rows], suppliers.numbers[rows]))]
    before = (extra * cost)[rows].cumsum() - (extra * cost)[rows]
    before -= before[np.searchsorted(suppliers.numbers[rows], suppliers.numbers[rows])]
    units[rows] = (missing[rows] - before).clip(0) / cost[rows]
    # A line that is there only for the minimum has to meet its own minimum too.
    return np.minimum(in_lots(units, needs.pack, needs.setting.terms.moq * (needs.need == 0)), extra)


def _shared_causes(
    draft: UnconstrainedPlan, decision: Decision, options: PolicyOptions, cut: Floats, next_lot: Floats
) -> tuple[Bools, Bools, Bools]:
    """Which lines were cut for the budget, for room, and for a supplier's minimum that is out of reach."""
    needs, nothing = draft.needs, np.zeros(len(cut), np.bool_)
    if not cut.any():
        return nothing, nothing, nothing
    setting, cost = needs.setting, np.nan_to_num(needs.setting.terms.unit_cost) * ~needs.setting.internal
    minimum = setting.suppliers.min_order_value * shares_deliveries(needs)
    minimum = minimum * (_by_supplier(needs, decision.asked) == 0)
    if not decision.limited:
        return nothing, nothing, (minimum > 0) & setting.goal.firm
    half_year = needs.expected_by(setting.cycles.arrives[:, 0] + HALF_YEAR_DAYS / setting.period_days)
    most = np.maximum(draft.orders[:, 0], half_year - setting.position.free - setting.position.incoming)
    unreached = minimum > _by_supplier(needs, most * needs.open[:, 0])
    spare = (np.inf if options.budget is None else options.budget) - cost @ decision.asked
    restoring = np.maximum(next_lot * cost, minimum)
    if options.storage is not None:
        return ~unreached & (restoring > spare), ~unreached & (restoring <= spare), unreached
    binds = setting.goal.firm | (np.maximum(-cut * cost, restoring)[cut < 0].sum() > spare)
    return ~unreached & binds, nothing, unreached
