"""The few order lines that a person should look at before they are sent, and why."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Texts
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.inventory.order_terms import OrderBreakdown
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.needs import NetRequirements
from shelfcast.inventory.policy.past_sales import PastSales

# These are set so that an order for steady demand, with its safety stock, passes every check.
_FAR = 2.0  # an order is far above a figure if it is over this many times it
_FEW_UNITS = 5  # a difference up to this is chance, however large as a ratio
_OFF_SEASON = 0.25  # a season has ended when demand falls under this share of what it was
_SEASON_WEEKS = 4  # the length of the stretches that are compared for that
_SURPLUS_DAYS = 42  # a surplus from rounding that sells within these days is not worth a look


@dataclass(frozen=True, eq=False)
class LastRun(ByKey):
    """For each key, the largest order that the last run placed or scheduled for about now, and its safety
    stock. Both are NaN where that run did not have the key."""

    order: Floats
    safety_stock: Floats


def reasons_to_review(
    needs: NetRequirements, order: Floats, breakdown: OrderBreakdown, past: PastSales, last: LastRun | None
) -> Texts:
    """Each key's reasons, or "" if it has none."""
    params, found, ordered = needs.params, LineFlags(), order > 0
    arrival, days = params.cycles.arrives[:, 0], params.period_days
    found.note(needs.on_hold & (needs.need > 0), "held: its minimum or pack is over half a year's demand")
    found.note(
        (breakdown.held < 0) & ~needs.on_hold, "held: its supplier's minimum is over half a year's demand"
    )
    # A young item's sales are scaled up to the whole stretch, but a few days of them cannot vouch for months.
    stretch = params.covered[:, 0] - params.position.start
    peak = np.minimum(past.peak(stretch), _FAR * past.most_sold(stretch))
    far_above = np.minimum(order, needs.need) > _FAR * peak + _FEW_UNITS
    found.note(far_above & (peak > 0), "over twice what it has ever sold in such a stretch")
    found.note(ordered & _after_season(needs, order, past), "arrives after its season")
    ends = np.where(np.isfinite(params.ends), params.ends, arrival)
    until_end = needs.expected_by(ends) - needs.expected_by(arrival)
    unsold = np.isfinite(params.ends) & (order > _FAR * until_end + _FEW_UNITS * needs.is_integer)
    found.note(unsold, "most of it would be left at its end date")
    surplus = breakdown.pack_rounding + breakdown.item_minimum + breakdown.supplier_minimum
    until = params.covered[:, 0]
    lasting = surplus > needs.expected_by(until + _SURPLUS_DAYS / days) - needs.expected_by(until)
    mostly = ordered & (2 * surplus > order) & (lasting | (order > _FAR * needs.risk.sellable.mean(axis=1)))
    causes = {"a pack": breakdown.pack_rounding, "its minimum": breakdown.item_minimum}
    causes["its supplier's minimum"] = breakdown.supplier_minimum
    largest = np.argmax(list(causes.values()), axis=0)
    for number, cause in enumerate(causes):
        found.note(mostly & (largest == number), f"mostly {cause}")
    if last is not None:
        usual = np.fmax(last.order, needs.smallest)
        jumped = order > np.maximum(_FAR * usual, usual + last.safety_stock) + _FEW_UNITS
        found.note(jumped, "over twice what the last run ordered or scheduled")
    return found.notes(len(order))


def _after_season(needs: NetRequirements, order: Floats, past: PastSales) -> Bools:
    """Where demand falls away by the arrival, last year or in the forecast, and the order is far above it."""
    params, per_week = needs.params, 7 / needs.params.period_days
    arrival, span = params.cycles.arrives[:, 0], _SEASON_WEEKS * 7 / needs.params.period_days
    start = np.full(len(order), params.position.start)
    stretches = np.maximum((params.covered[:, 0] - arrival) / span, 1)

    def fallen(before: Floats, after: Floats) -> Bools:
        collapsed = after + _FEW_UNITS < _OFF_SEASON * before
        return np.asarray(collapsed & (order > _FAR * after * stretches + _FEW_UNITS))

    firsts = arrival / per_week - _SEASON_WEEKS, start / per_week - _SEASON_WEEKS, start / per_week
    before = np.fmax.reduce([past.year_ago(first, _SEASON_WEEKS) for first in firsts])
    # A season buy may arrive in the lull before its season, so the best of what it covers counts.
    middle = (arrival + params.covered[:, 0] - span).clip(2 * arrival) / 2
    after = np.fmax(*(past.year_ago(time / per_week, _SEASON_WEEKS) for time in (arrival, middle)))
    coming = (needs.expected_by(arrival + span * stretches) - needs.expected_by(arrival)) / stretches
    return fallen(before, after) | fallen(needs.expected_by(start + span), coming)
