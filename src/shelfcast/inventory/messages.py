"""An order run in words: its headline, why an order differs from its need, and what was given up."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Dates, Floats
from shelfcast.core.errors import Notice
from shelfcast.core.option_names import option
from shelfcast.core.text import counted, listed
from shelfcast.inventory.constrained import Decision
from shelfcast.inventory.optimisation.formulation import shares_deliveries
from shelfcast.inventory.order_lines import missed_with
from shelfcast.inventory.order_terms import Adjustments
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.needs import NetRequirements
from shelfcast.inventory.policy.options import PolicyOptions
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.inventory.unconstrained import UnconstrainedPlan

_WIDE_GAP = 0.05


def headline(needs: NetRequirements, lines: pl.DataFrame, made: Adjustments) -> str:
    """When today's orders arrive, how long they cover and at what service level."""
    if not needs.wanted.any():
        return "Nothing can be ordered: no item is on sale by the time an order would arrive."
    placed = lines.filter(pl.col("order") > 0)
    dated = placed if len(placed) else lines.filter(needs.wanted)

    def when(column: str, preposition: str) -> str:
        first, last = dated.select(pl.min(column), pl.max(column).alias("last")).row(0)
        return f"{preposition} {first}" if first == last else f"between {first} and {last}"

    until = when("covers_until", "").strip().replace("between", "dates between")
    return (
        f"An order placed {when('order_date', 'on')} arrives {when('arrival_date', 'on')}, "
        f"covers until {until}, {_service(needs, lines['service_level'].to_numpy(), made)}."
    )


def _service(needs: NetRequirements, reached: Floats, made: Adjustments) -> str:
    """The target, if all items have the same one and get what it takes; otherwise what they reach."""
    goal, rows = needs.setting.goal.select(needs.wanted), needs.wanted
    average = f"at service level {reached[rows].mean():.0%} on average"
    if (short := rows & (made.withheld | (needs.setting.goal.firm & (made.postponed < 0) & needs.due))).any():
        items = f"{short.sum():,} of {counted(rows.sum(), 'item')}"
        return f"{average}: {items} get less than they need, and reach {reached[short].mean():.0%}"
    if goal.priced.any():
        return average + (", which costs least" if (goal.priced & ~goal.capped).all() else "")
    if np.isnan(goal.fill_rate).all() and not np.ptp(goal.service_level):
        return f"at service level {100 * goal.service_level[0]:.4g}%"
    return average + (
        f", for fill rate {100 * goal.fill_rate[0]:.4g}%" if np.ptp(goal.fill_rate) == 0 else ""
    )


def remark_on(
    draft: UnconstrainedPlan,
    decision: Decision,
    made: Adjustments,
    options: PolicyOptions,
    remarks: LineFlags,
) -> None:
    """Note what is special about each line's goal, and why its order is not simply its need."""
    needs = draft.needs
    setting, terms, goal = needs.setting, needs.setting.terms, needs.setting.goal
    ended = setting.cycles.arrives[:, 0] >= setting.ends - SLACK
    remarks.note(ended, "ends before an order could arrive")
    remarks.note(goal.last & needs.wanted, "last buy")
    remedy = "Give a unit_cost and a price to weigh leftovers against lost margin."
    unweighed = goal.last & needs.wanted & ~(goal.leftover_cost > 0)
    remarks.warn(unweighed, "unpriced-last-buy", "leftovers have no cost", remedy)
    remarks.note(needs.wanted & ~needs.due, "the supplier is shut down; see the schedule")
    gap = needs.wanted & (setting.covered[:, 0] < setting.cycles.until[:, 0] - SLACK)
    remedy = "The days in between go unserved. Order more often, with review_days."
    remarks.warn(gap, "short-shelf-life", "expires before the next delivery", remedy)
    if options.service_level is not None or options.fill_rate is not None:
        own = goal.priced | ~np.isnan(terms.service_level) | ~np.isnan(terms.fill_rate)
        own &= goal.priced | (goal.service_level != options.service_level) & (
            goal.fill_rate != options.fill_rate
        )
        remedy = "Remove them from the stock file to use the target in the options."
        remarks.warn(own, "own-target", "ordered by its own costs or target", remedy)
    following = np.where(decision.orders[:, 1:] > 0, setting.cycles.ordered[:, 1:-1], np.inf)
    _remark_on_adjustments(
        needs, made, draft.clock.date_of(following.min(axis=1, initial=np.inf)), options, remarks
    )


def _remark_on_adjustments(
    needs: NetRequirements, made: Adjustments, next_order: Dates, options: PolicyOptions, remarks: LineFlags
) -> None:
    terms, suppliers = needs.setting.terms, needs.setting.suppliers

    def up(units: Floats) -> Bools:
        return units > SLACK

    remarks.note(up(-made.pack_rounding), "rounded down, as another pack would cost more than it saves")
    remarks.note(up(made.item_minimum), "raised to the minimum")
    remarks.note(up(-made.item_minimum), "not ordered, as its minimum would cost more than it saves")
    remarks.note(up(made.supplier_minimum), "raised to reach its supplier's minimum")
    saves_order = (terms.order_cost > 0) | shares_deliveries(needs)
    ahead, days = up(made.bought_ahead) & saves_order, next_order.view(np.int64)
    for day in np.unique(next_order[ahead]):
        following = "no other is scheduled" if np.isnat(day) else f"the next is on {day}"
        remarks.note(ahead & (days == day.view(np.int64)), f"bought ahead to save an order: {following}")
    remarks.note(up(made.bought_ahead) & ~saves_order, "bought ahead, as a later cycle's limit is too small")
    remarks.note(up(-made.postponed) & needs.due, "left for a later order, which costs less")
    remedy = "To order it all the same, give it 'yes' in a column 'release' of the stock file."
    note = "held, as its minimum or pack is over half a year's demand"
    remarks.warn(up(-made.held) & needs.on_hold, "minimum-held", note, remedy)
    remedy = "Reaching it would take over half a year's demand. Ask for a lower minimum, or order by hand."
    note = "under its supplier's minimum, so not ordered"
    remarks.warn(up(-made.held) & ~needs.on_hold, "minimum-out-of-reach", note, remedy)
    too_dear = shares_deliveries(needs) & (suppliers.min_order_value > (options.budget or np.inf))
    remarks.note(up(-made.budget_cut) & ~too_dear, "cut to meet the budget")
    remarks.note(up(-made.budget_cut) & too_dear, "not ordered, as its supplier's minimum is over the budget")
    most = needs.need + made.room_cut + np.maximum(needs.pack, terms.moq) + needs.held[:, 0]
    full = (
        up(-made.room_cut)
        & np.isfinite(terms.max_stock)
        & ((options.storage is None) | (most > terms.max_stock))
    )
    remarks.warn(full, "max-stock", "cut to its max_stock", "Raise max_stock, or order more often.")
    remarks.note(up(-made.room_cut) & ~full, "cut to meet the storage limit")
    remedy = "What it has is shared out so that all that it supplies run the same risk."
    remarks.warn(up(-made.source_cut), "stock-shared-out", "cut, as its source has too little", remedy)


def programme_notices(
    needs: NetRequirements, decision: Decision, made: Adjustments, order: Floats, options: PolicyOptions
) -> list[Notice]:
    """What the limits cost, and whether the search was cut short."""
    notices, cut, suppliers = [], -made.budget_cut - made.room_cut, needs.setting.suppliers
    behind = (decision.orders.cumsum(axis=1) < needs.required - SLACK) & needs.open
    later = int((behind[:, 1:].any(axis=1) & needs.setting.goal.firm).sum())
    if decision.limited and (cut.any() or later):
        limits = {"budget": options.budget, "storage": options.storage}
        named = " and ".join(option(name, limit) for name, limit in limits.items() if limit is not None)
        extra = (missed_with(needs, order) - missed_with(needs, order + cut)).sum()
        message = (
            f"Within {named}, not every need can be met. Given up today: {counted(cut.sum(), 'unit')} of "
            f"{counted((cut > 0).sum(), 'item')}, which adds {counted(extra, 'unit')} to the expected "
            f"lost sales. In later cycles, {counted(later, 'item')} fall under the safety stock."
        )
        notices.append(Notice("limits-bind", message))
    if (
        options.budget
        and (over := shares_deliveries(needs) & (suppliers.min_order_value > options.budget)).any()
    ):
        message = (
            f"Nothing can ever be ordered from {listed(sorted(set(suppliers.name[over])))}: the minimum "
            f"order is over {option('budget', options.budget)}. Raise the budget for the cycle of that order."
        )
        notices.append(Notice("minimum-over-budget", message))
    if (solution := decision.solution) and solution.timed_out:
        message = (
            f"The search stopped after {options.time_limit:g} s, at most {solution.gap:.1%} "
            f"above the least cost. Another run may give another plan. Raise {option('time_limit')} to "
            "search on."
        )
        notices.append(Notice("time-limit", message))
    elif solution and solution.gap > _WIDE_GAP:
        message = (
            "The plan keeps all terms and limits, but is not proven the best: another could cost up to "
            f"{solution.gap:.0%} less, with shortages counted as costs."
        )
        notices.append(Notice("plan-unproven", message))
    return notices
