"""An order run in words: its headline, why an order differs from its need, and what was given up."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.errors import Notice
from shelfcast.inputs.record import counted
from shelfcast.inventory.formulation import shares_deliveries
from shelfcast.inventory.lot_sizing import in_packs
from shelfcast.inventory.needs import Needs
from shelfcast.inventory.options import PolicyOptions
from shelfcast.inventory.reasons import missed_with
from shelfcast.inventory.remarks import Remarks
from shelfcast.inventory.settling import Decision
from shelfcast.inventory.timing import SLACK

_WIDE_GAP = 0.05


def headline(needs: Needs, lines: pl.DataFrame) -> str:
    """When the order arrives, how long it covers and at what service level, for the usual kind of line."""
    goal = needs.setting.goal
    aim = np.where(goal.priced, -1, np.where(np.isnan(goal.fill_rate), goal.service_level, -goal.fill_rate))
    lines = lines.with_columns(aim=aim).filter(needs.open[:, 0])
    if lines.is_empty():
        return "Nothing can be ordered: no item is on sale by the time an order would arrive."
    groups = lines.group_by("order_date", "arrival_date", "covers_until", "aim", maintain_order=True)
    kinds = groups.agg(pl.len(), pl.col("service_level").mean()).sort(
        "len", descending=True, maintain_order=True
    )
    ordered, arrives, until, wanted, count, reached = kinds.row(0)
    level = f"{100 * wanted:.4g}%" if wanted > 0 else f"{reached:.0%}"
    why = (
        ""
        if wanted > 0
        else ", which costs least"
        if wanted == -1
        else f", for fill rate {-100 * wanted:.4g}%"
    )
    sentence = (
        f"An order placed on {ordered} arrives on {arrives}, covers until {until}, "
        f"at service level {level}{why}."
    )
    if count == len(lines):
        return sentence
    return f"{sentence} That holds for {count:,} of {len(lines):,} items; each order line has its own dates."


def remark_on(
    needs: Needs, decision: Decision, order: Floats, options: PolicyOptions, remarks: Remarks
) -> None:
    """Note why each order is not simply its need."""
    setting, need, pack = needs.setting, needs.need, needs.pack
    terms, goal, is_open = setting.terms, setting.goal, needs.open[:, 0]
    ended = setting.cycles.arrives[:, 0] >= setting.ends - SLACK
    remarks.note(ended, "ends before an order could arrive")
    remarks.note(goal.last & is_open, "last buy")
    remedy = "Give a unit_cost and a price to weigh leftovers against lost margin."
    unweighed = goal.last & is_open & ~(goal.leftover_cost > 0)
    remarks.warn(unweighed, "unpriced-last-buy", "leftovers have no cost", remedy)
    remarks.note(is_open & ~needs.due, "the supplier is shut down; see the schedule")
    if options.service_level is not None or options.fill_rate is not None:
        own = goal.priced | ~np.isnan(terms.service_level) | ~np.isnan(terms.fill_rate)
        own &= goal.priced | (goal.service_level != options.service_level) & (
            goal.fill_rate != options.fill_rate
        )
        remedy = "Remove them from the stock file to use the target in the options."
        remarks.warn(own, "own-target", "ordered by its own costs or target", remedy)
    rounded = np.maximum(in_packs(need, pack), in_packs(terms.moq, pack) * (need > 0)) * pack
    remarks.note((need > 0) & (need < terms.moq) & (order >= terms.moq), "raised to the minimum")
    remarks.note(order > rounded + SLACK, "bought ahead to save an order or to meet a minimum or a limit")
    short = (order < need - SLACK) & needs.due
    rationed = short & (order < decision.asked - SLACK)
    remedy = "What it has is shared out so that all that it supplies run the same risk."
    remarks.warn(rationed, "stock-shared-out", "cut, as its source has too little", remedy)
    full = short & ~rationed & (np.maximum(order + pack, terms.moq) + needs.held[:, 0] > terms.max_stock)
    remarks.warn(full, "max-stock", "cut to its max_stock", "Raise max_stock, or order more often.")
    short &= ~rationed & ~full
    limited = short & decision.limited & (goal.firm | (order + np.maximum(pack, terms.moq) <= need))
    remarks.note(limited, "cut to meet the budget or storage limit")
    unreached = short & ~limited & goal.firm & shares_deliveries(needs)
    remedy = "Reaching it would take over half a year's demand. Ask for a lower minimum, or order by hand."
    remarks.warn(unreached, "minimum-out-of-reach", "under its supplier's minimum, so not ordered", remedy)
    remarks.note(short & ~limited & ~unreached, "less than the need, as more would cost more than it saves")


def programme_notices(
    needs: Needs, decision: Decision, order: Floats, options: PolicyOptions
) -> list[Notice]:
    """What the limits cost, and whether the search was cut short."""
    notices = []
    cut = np.maximum(needs.need - order, 0) * needs.due
    behind = (decision.orders.cumsum(axis=1) < needs.required - SLACK) & needs.open
    later = int((behind[:, 1:].any(axis=1) & needs.setting.goal.firm).sum())
    if decision.limited and (cut.any() or later):
        limits = {"budget": options.budget, "storage": options.storage}
        named = " and ".join(f"--{name} {limit:,.10g}" for name, limit in limits.items() if limit is not None)
        extra = (missed_with(needs, order) - missed_with(needs, order + cut)).sum()
        message = (
            f"Within {named}, not every need can be met. Given up today: {counted(cut.sum(), 'unit')} of "
            f"{counted((cut > 0).sum(), 'item')}, which adds {counted(extra, 'unit')} to the expected "
            f"lost sales. In later cycles, {counted(later, 'item')} fall under the safety stock."
        )
        notices.append(Notice("limits-bind", message))
    if (solution := decision.solution) and solution.timed_out:
        message = (
            f"The search stopped after {options.time_limit:g} s, at most {solution.gap:.1%} "
            "above the least cost. Another run may give another plan. Raise --time-limit to search on."
        )
        notices.append(Notice("time-limit", message))
    elif solution and solution.gap > _WIDE_GAP:
        message = (
            "The plan keeps all terms and limits, but is not proven the best: another could cost up to "
            f"{solution.gap:.0%} less, with shortages counted as costs."
        )
        notices.append(Notice("plan-unproven", message))
    return notices
