"""An order run in words: its headline, why an order differs from its need, and what was given up."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Dates, Floats
from shelfcast.core.errors import Notice
from shelfcast.core.option_names import option
from shelfcast.core.text import counted, listed
from shelfcast.inventory.constrained import ConstrainedPlan
from shelfcast.inventory.optimisation.formulation import minimum_over_budget, shares_deliveries
from shelfcast.inventory.order_lines import missed_with
from shelfcast.inventory.order_terms import OrderBreakdown
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.needs import NetRequirements
from shelfcast.inventory.policy.options import PolicyOptions
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.inventory.unconstrained import UnconstrainedPlan

_WIDE_GAP = 0.05  # the optimality gap from which a run says that its plan is not proven the best


def headline(needs: NetRequirements, lines: pl.DataFrame, breakdown: OrderBreakdown) -> str:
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
        f"covers until {until}, {_service(needs, lines['service_level'].to_numpy(), breakdown)}."
    )


def _service(needs: NetRequirements, reached: Floats, breakdown: OrderBreakdown) -> str:
    """The target, if all items have the same one and get what it takes; otherwise what they reach."""
    target, rows = needs.params.target.select(needs.wanted), needs.wanted
    average = f"at service level {reached[rows].mean():.0%} on average"
    if (
        short := rows
        & (
            breakdown.withheld
            | (needs.params.target.is_hard_constraint & (breakdown.postponed < 0) & needs.due)
        )
    ).any():
        items = f"{short.sum():,} of {counted(rows.sum(), 'item')}"
        return f"{average}: {items} get less than they need, and reach {reached[short].mean():.0%}"
    if limited := (needs.risk.limited & rows).sum():
        return f"{average}: {counted(limited, 'item')} had the safety stock limited by past sales"
    if target.priced.any():
        return average + (", which costs least" if (target.priced & ~target.capped).all() else "")
    if np.isnan(target.fill_rate).all() and not np.ptp(target.service_level):
        return f"at service level {100 * target.service_level[0]:.4g}%"
    return average + (
        f", for fill rate {100 * target.fill_rate[0]:.4g}%" if np.ptp(target.fill_rate) == 0 else ""
    )


def flag_lines(
    unconstrained: UnconstrainedPlan,
    constrained: ConstrainedPlan,
    breakdown: OrderBreakdown,
    options: PolicyOptions,
    flags: LineFlags,
) -> None:
    """Note what is special about each line's target, and why its order is not simply its need."""
    needs = unconstrained.needs
    params, terms, target = needs.params, needs.params.terms, needs.params.target
    ended = params.cycles.arrives[:, 0] >= params.ends - SLACK
    flags.note(ended, "ends before an order could arrive")
    flags.note(target.last & needs.wanted, "last buy")
    flags.note(needs.risk.limited & needs.wanted, "safety stock limited, as it has never sold so much")
    remedy = "Give a unit_cost and a price to weigh leftovers against lost margin."
    unweighed = target.last & needs.wanted & ~(target.leftover_cost > 0)
    flags.warn(unweighed, "unpriced-last-buy", "leftovers have no cost", remedy)
    flags.note(needs.wanted & ~needs.due, "the supplier is shut down; see the schedule")
    gap = needs.wanted & (params.covered[:, 0] < params.cycles.until[:, 0] - SLACK)
    remedy = "The days in between go unserved. Order more often, with review_days."
    flags.warn(gap, "short-shelf-life", "expires before the next delivery", remedy)
    if options.service_level is not None or options.fill_rate is not None:
        own = target.priced | ~np.isnan(terms.service_level) | ~np.isnan(terms.fill_rate)
        differs = (target.service_level != options.service_level) & (target.fill_rate != options.fill_rate)
        own &= target.priced | differs
        remedy = "Remove them from the stock file to use the target in the options."
        flags.warn(own, "own-target", "ordered by its own costs or target", remedy)
    following = np.where(constrained.orders[:, 1:] > 0, params.cycles.ordered[:, 1:-1], np.inf)
    _flag_breakdown(
        needs, breakdown, unconstrained.clock.date_of(following.min(axis=1, initial=np.inf)), options, flags
    )


def _flag_breakdown(
    needs: NetRequirements,
    breakdown: OrderBreakdown,
    next_order: Dates,
    options: PolicyOptions,
    flags: LineFlags,
) -> None:
    terms = needs.params.terms

    def up(units: Floats) -> Bools:
        return units > SLACK

    flags.note(up(-breakdown.pack_rounding), "rounded down, as another pack would cost more than it saves")
    flags.note(up(breakdown.item_minimum), "raised to the minimum")
    flags.note(up(-breakdown.item_minimum), "not ordered, as its minimum would cost more than it saves")
    flags.note(up(breakdown.supplier_minimum), "raised to reach its supplier's minimum")
    saves_order = (terms.order_cost > 0) | shares_deliveries(needs)
    ahead, days = up(breakdown.bought_ahead) & saves_order, next_order.view(np.int64)
    for day in np.unique(next_order[ahead]):
        following = "no other is scheduled" if np.isnat(day) else f"the next is on {day}"
        flags.note(ahead & (days == day.view(np.int64)), f"bought ahead to save an order: {following}")
    flags.note(
        up(breakdown.bought_ahead) & ~saves_order, "bought ahead, as a later cycle's limit is too small"
    )
    flags.note(up(-breakdown.postponed) & needs.due, "left for a later order, which costs less")
    remedy = "To order it all the same, give it 'yes' in a column 'release' of the stock file."
    note = "held, as its minimum or pack is over half a year's demand"
    flags.warn(up(-breakdown.held) & needs.on_hold, "minimum-held", note, remedy)
    remedy = "Reaching it would take over half a year's demand. Ask for a lower minimum, or order by hand."
    note = "under its supplier's minimum, so not ordered"
    flags.warn(up(-breakdown.held) & ~needs.on_hold, "minimum-out-of-reach", note, remedy)
    too_dear = minimum_over_budget(needs, options)
    flags.note(up(-breakdown.budget_cut) & ~too_dear, "cut to meet the budget")
    flags.note(
        up(-breakdown.budget_cut) & too_dear, "not ordered, as its supplier's minimum is over the budget"
    )
    most = needs.need + breakdown.room_cut + np.maximum(needs.pack, terms.moq) + needs.held[:, 0]
    at_max_stock = np.isfinite(terms.max_stock) & ((options.storage is None) | (most > terms.max_stock))
    full = up(-breakdown.room_cut) & at_max_stock
    flags.warn(full, "max-stock", "cut to its max_stock", "Raise max_stock, or order more often.")
    flags.note(up(-breakdown.room_cut) & ~full, "cut to meet the storage limit")
    remedy = "What it has is shared out so that all that it supplies run the same risk."
    flags.warn(up(-breakdown.source_cut), "stock-shared-out", "cut, as its source has too little", remedy)


def limit_notices(
    needs: NetRequirements,
    constrained: ConstrainedPlan,
    breakdown: OrderBreakdown,
    order: Floats,
    options: PolicyOptions,
) -> list[Notice]:
    """What the limits cost, and whether the search was cut short."""
    notices, cut, suppliers = [], -breakdown.budget_cut - breakdown.room_cut, needs.params.suppliers
    behind = (constrained.orders.cumsum(axis=1) < needs.required - SLACK) & needs.open
    later = int((behind[:, 1:].any(axis=1) & needs.params.target.is_hard_constraint).sum())
    if constrained.limited and (cut.any() or later):
        limits = {"budget": options.budget, "storage": options.storage}
        given = [option(name, limit) for name, limit in limits.items() if limit is not None]
        named = " and ".join(given + ["the open-to-buy"] * bool(needs.params.budgets))
        extra = (missed_with(needs, order) - missed_with(needs, order + cut)).sum()
        message = (
            f"Within {named}, not every need can be met. Given up today: {counted(cut.sum(), 'unit')} of "
            f"{counted((cut > 0).sum(), 'item')}, which adds {counted(extra, 'unit')} to the expected "
            f"lost sales. In later cycles, {counted(later, 'item')} fall under the safety stock."
        )
        notices.append(Notice("limits-bind", message))
    if (over := minimum_over_budget(needs, options)).any():
        message = (
            f"Nothing can ever be ordered from {listed(sorted(set(suppliers.name[over])))}: the minimum "
            f"order is over {option('budget', options.budget)}. Raise the budget for the cycle of that order."
        )
        notices.append(Notice("minimum-over-budget", message))
    if (solution := constrained.solution) and solution.timed_out:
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
