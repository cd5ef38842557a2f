"""Each key's net requirement in each review cycle: today's from sample paths, later ones from the mean."""

from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import in_threads
from shelfcast.inventory.policy.ageing import sell_oldest_first
from shelfcast.inventory.policy.demand import Demand
from shelfcast.inventory.policy.later_cycles import CycleDemand, safety_stocks
from shelfcast.inventory.policy.needs import (
    HALF_YEAR_DAYS,
    SMALLEST_PART,
    ItemParameters,
    NetRequirements,
    Risk,
    in_lots,
    pack_of,
)
from shelfcast.inventory.policy.risk import owed, risk_of
from shelfcast.inventory.policy.shortfall import shortfall
from shelfcast.inventory.policy.targets import CostCheckpoints, scores_of
from shelfcast.inventory.policy.timing import SLACK

_KEYS_AT_ONCE = 2048


def needs_of(
    setting: ItemParameters, checks: CostCheckpoints, demand: Demand, rows: Ints, textbook: bool
) -> NetRequirements:
    kinds = [np.flatnonzero(setting.perishable == kind) for kind in np.unique(setting.perishable)]
    blocks = [alike[block] for alike in kinds for block in demand.blocks(rows[alike])]
    risks = in_threads(
        lambda at: risk_of(setting.select(at), checks.select(at), demand, rows[at], textbook), blocks
    )
    risk = Risk.joined(risks)
    if (np.diff(places := np.concatenate(blocks)) < 0).any():
        risk = risk.select(places.argsort())
    patience = np.full(len(rows), np.inf) if textbook else demand.patience[rows]

    def extend(at: slice) -> tuple[Floats, ...]:
        return _all_cycles(setting.select(at), risk.select(at), demand, rows[at], patience[at])

    parts = in_threads(extend, [slice(at, at + _KEYS_AT_ONCE) for at in range(0, len(rows), _KEYS_AT_ONCE)])
    uncovered, required, held, fresh = map(np.concatenate, zip(*parts, strict=True))
    seen = setting.cycles.until <= demand.visible[rows, None] + SLACK
    seen[:, 0] = True
    needs = NetRequirements(
        setting=setting,
        risk=risk,
        mean=demand.mean[rows],
        is_integer=demand.is_integer[rows],
        patient=demand.patience[rows] > 0,
        open=setting.open & seen,
        uncovered=uncovered,
        required=required,
        held=held,
        fresh=fresh,
        on_hold=np.zeros(len(rows), np.bool_),
    )
    on_hold = _too_large(needs)
    return replace(needs, on_hold=on_hold, open=needs.open & ~on_hold[:, None])


def _all_cycles(
    setting: ItemParameters, risk: Risk, demand: Demand, rows: Ints, patience: Floats
) -> tuple[Floats, ...]:
    """`NetRequirements.uncovered`, ``required``, ``held`` and ``fresh``."""
    mean, cycles, position = demand.mean[rows], setting.cycles, setting.position
    found = shortfall(
        mean[..., None], position.supply, position.start, cycles.arrives[:, 0], cycles.until, patience
    )
    uncovered = found.until[..., 0].astype(np.float64)
    if (ageing := setting.perishable).any():
        own = setting.select(ageing)
        uncovered[ageing, 0] = own.expected_by(mean[ageing], own.covered[:, :1])[:, 0]
        uncovered[ageing, 0] -= _served_by_stock(own, mean[ageing], patience[ageing])
    unit = np.where(demand.is_integer[rows], 1, SMALLEST_PART)[:, None]
    today = np.ceil(risk.target[:, None] / unit - 1e-3) * unit
    safety = _safety(setting, risk, demand, rows, uncovered, patience)
    required = np.hstack([today, (np.rint((uncovered + safety) / unit) * unit)[:, 1:]])
    last_period = np.clip(np.ceil(cycles.until - SLACK).astype(np.int64) - 1, 0, mean.shape[1] - 1)
    held = np.take_along_axis(position.supply, last_period, axis=1) + risk.lost[:, None]
    held -= setting.expected_by(mean, cycles.arrives[:, :-1])
    fresh = np.full(required.shape, np.inf)
    if ageing.any():
        own_parts = risk.select(ageing), mean[ageing], demand.is_integer[rows][ageing], patience[ageing]
        rolled = _with_ageing(own, *own_parts, today[ageing, 0], safety[ageing])
        uncovered[ageing], required[ageing], held[ageing], fresh[ageing] = rolled
    uncovered[:, 0] = risk.draws.mean(axis=1, dtype=np.float64)
    return uncovered, required, held, fresh


def _safety(
    setting: ItemParameters, risk: Risk, demand: Demand, rows: Ints, uncovered: Floats, patience: Floats
) -> Floats:
    mean, cycles, terms = demand.mean[rows], setting.cycles, setting.terms
    arrives = cycles.arrives
    rate = ratio(np.diff(setting.expected_by(mean, arrives)), np.diff(arrives), 0)
    expected = CycleDemand(
        mean=mean,
        std=demand.std(rows),
        supply=setting.position.supply,
        ar_share=demand.forecast.ar_share[rows],
        patient=patience > 0,
        ordered=cycles.ordered,
        arrives=arrives,
        risk_from=np.maximum(cycles.ordered[:, :-1], cycles.until - terms.shelf_life[:, None]),
        uncovered=uncovered,
        late_std=rate * terms.lead_time_std[:, None],
        score=scores_of(risk.fractile.round(3).clip(0.001, 0.999)),
        first=risk.target - uncovered[:, 0],
    )
    expected.risk_from[:, 0] = np.maximum(setting.position.start, cycles.until[:, 0] - terms.shelf_life)
    safety = safety_stocks(expected, setting.position.start, demand.forecast.ar_coefficient)
    return np.where(cycles.until < setting.ends[:, None] - SLACK, safety, 0)


def _served_by_stock(setting: ItemParameters, mean: Floats, patience: Floats) -> Floats:
    """How much of the expected demand has passed when perishables on hand and on order are gone, or else when
    the first new order comes."""
    batches, arrival = setting.position.batches, setting.cycles.arrives[:, :1]
    units = batches.units * (batches.arrives < setting.covered[:, :1] - SLACK)
    times = np.minimum(batches.arrives, arrival), batches.expires
    by_arrival, by_expiry = (setting.expected_by(mean, each)[..., None] for each in times)
    last = sell_oldest_first(units, by_arrival, by_expiry, patience)[1].max(axis=(1, 2), initial=0)
    return np.asarray(np.maximum(last, setting.expected_by(mean, arrival)[:, 0] - patience) - owed(setting))


def _with_ageing(
    setting: ItemParameters,
    risk: Risk,
    mean: Floats,
    is_integer: Bools,
    patience: Floats,
    today: Floats,
    safety: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """`_all_cycles` for perishables. Each order replaces what the last one wasted, so they go in turn."""
    terms, cycles, batches = setting.terms, setting.cycles, setting.position.batches
    pack, unit = pack_of(terms, is_integer), np.where(is_integer, 1, SMALLEST_PART)
    times = cycles.arrives[:, :-1], setting.covered, cycles.arrives[:, :-1] + terms.shelf_life[:, None]
    by_arrival, by_end, by_expiry = (setting.expected_by(mean, each) for each in times)
    due_in = (batches.arrives[..., None] >= setting.covered[:, None] - SLACK).sum(axis=2)
    uncovered, required, held, fresh = np.empty((4, *safety.shape))
    served, level = _served_by_stock(setting, mean, patience), np.zeros(len(mean))
    for cycle in range(safety.shape[1]):
        if cycle:
            served = np.maximum(served, by_arrival[:, cycle] - patience)
            served += (batches.units * (due_in == cycle)).sum(axis=1)
        missing = by_end[:, cycle] - served
        wanted = np.rint((missing + safety[:, cycle]) / unit) * unit if cycle else today
        uncovered[:, cycle], required[:, cycle] = level + missing, level + wanted
        held[:, cycle] = served - by_arrival[:, cycle] - level
        order = _cheaper_lot(setting, risk, wanted, pack) * setting.open[:, cycle]
        sellable = by_expiry[:, cycle] - served
        fresh[:, cycle] = level + np.maximum(order, np.where(np.isfinite(terms.shelf_life), sellable, np.inf))
        served += np.clip(sellable, 0, order)
        lost = np.floor(np.minimum(missing, wanted) / pack + 1e-6) * pack * (patience == 0)
        level = level + np.maximum(order, lost * setting.open[:, cycle])
    return uncovered, required, held, np.maximum.accumulate(fresh, axis=1)


def _cheaper_lot(setting: ItemParameters, risk: Risk, wanted: Floats, pack: Floats) -> Floats:
    """Each need rounded up, or down where the last lot would lose more in waste than it saves in sales."""
    goal, up = setting.goal, in_lots(wanted, pack, setting.terms.moq)
    if not len(rows := np.flatnonzero(goal.priced & (up > np.maximum(wanted, 0) + SLACK))):
        return up
    down = np.where(up - pack >= setting.terms.moq - SLACK, up - pack, 0)[rows]
    # Later cycles are taken to be as uncertain as the first.
    low, high = ((each - wanted[rows] + risk.target[rows])[:, None] for each in (down, up[rows]))
    sold, kept = ((each[rows].clip(low, high) - low).mean(axis=1) for each in (risk.draws, risk.sellable))
    loses = goal.waste_cost[rows] * (up[rows] - down - kept) > goal.shortage_cost[rows] * sold
    up[rows[loses]] = down[loses]
    return up


def _too_large(needs: NetRequirements) -> Bools:
    """The keys whose smallest order is over half a year's demand, and mostly not needed."""
    setting, terms = needs.setting, needs.setting.terms
    arrival, smallest = setting.cycles.arrives[:, 0], needs.smallest
    half_year = needs.expected_by(arrival + HALF_YEAR_DAYS / setting.period_days) - needs.expected_by(arrival)
    steps = np.diff(np.maximum.accumulate(needs.required.clip(0) * needs.open, axis=1), axis=1, prepend=0)
    largest = np.maximum(steps.max(axis=1), needs.is_integer)
    return np.asarray(
        (smallest > np.maximum(half_year, 2 * largest) + SLACK) & needs.wanted & ~terms.released
    )
