"""Each key's net requirement in each review cycle: today's from sample paths, later ones from the mean."""

from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import in_blocks, in_threads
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
from shelfcast.inventory.policy.shortfall import paths_of, shortfall
from shelfcast.inventory.policy.targets import CostCheckpoints, scores_of
from shelfcast.inventory.policy.timing import SLACK

_KEYS_AT_ONCE = 2048  # so that a block's arrays stay in the processor's cache


def needs_of(
    params: ItemParameters, checkpoints: CostCheckpoints, demand: Demand, rows: Ints, textbook: bool
) -> NetRequirements:
    """The net requirements of the keys of one echelon, which are these ``rows`` of the ``demand``."""
    kinds = [np.flatnonzero(params.perishable == kind) for kind in np.unique(params.perishable)]
    blocks = [alike[block] for alike in kinds for block in demand.blocks(rows[alike])]
    risks = in_threads(
        lambda at: risk_of(params.select(at), checkpoints.select(at), demand, rows[at], textbook), blocks
    )
    risk = Risk.joined(risks)
    if (np.diff(places := np.concatenate(blocks)) < 0).any():
        risk = risk.select(places.argsort())
    backorder_limit = np.full(len(rows), np.inf) if textbook else demand.backorder_limit[rows]

    def extend(at: slice) -> tuple[Floats, ...]:
        return _all_cycles(params.select(at), risk.select(at), demand, rows[at], backorder_limit[at])

    parts = in_blocks(extend, len(rows), _KEYS_AT_ONCE)
    uncovered, required, held, fresh = map(np.concatenate, zip(*parts, strict=True))
    seen = params.cycles.until <= demand.visible[rows, None] + SLACK
    seen[:, 0] = True
    needs = NetRequirements(
        params=params,
        risk=risk,
        mean=demand.mean[rows],
        is_integer=demand.is_integer[rows],
        backordered=demand.backorder_limit[rows] > 0,
        open=params.open & seen,
        uncovered=uncovered,
        required=required,
        held=held,
        fresh=fresh,
        on_hold=np.zeros(len(rows), np.bool_),
    )
    on_hold = _too_large(needs)
    return replace(needs, on_hold=on_hold, open=needs.open & ~on_hold[:, None])


def _all_cycles(
    params: ItemParameters, risk: Risk, demand: Demand, rows: Ints, backorder_limit: Floats
) -> tuple[Floats, ...]:
    """`NetRequirements.uncovered`, ``required``, ``held`` and ``fresh``."""
    mean, cycles, position = demand.mean[rows], params.cycles, params.position
    found = shortfall(
        paths_of(mean[..., None]),
        position.supply,
        position.start,
        cycles.arrives[:, 0],
        cycles.until,
        backorder_limit,
    )
    uncovered = found.until[..., 0].astype(np.float64)
    if (ageing := params.perishable).any():
        own = params.select(ageing)
        uncovered[ageing, 0] = own.expected_by(mean[ageing], own.covered[:, :1])[:, 0]
        uncovered[ageing, 0] -= _served_by_stock(own, mean[ageing], backorder_limit[ageing])
    unit = np.where(demand.is_integer[rows], 1, SMALLEST_PART)[:, None]
    today = np.ceil(risk.raw_need[:, None] / unit - 1e-3) * unit
    safety = _safety(params, risk, demand, rows, uncovered, backorder_limit)
    required = np.hstack([today, (np.rint((uncovered + safety) / unit) * unit)[:, 1:]])
    last_period = np.clip(np.ceil(cycles.until - SLACK).astype(np.int64) - 1, 0, mean.shape[1] - 1)
    held = np.take_along_axis(position.supply, last_period, axis=1) + risk.lost[:, None]
    held -= params.expected_by(mean, cycles.arrives[:, :-1])
    fresh = np.full(required.shape, np.inf)
    if ageing.any():
        own_parts = (
            risk.select(ageing),
            mean[ageing],
            demand.is_integer[rows][ageing],
            backorder_limit[ageing],
        )
        rolled = _with_ageing(own, *own_parts, today[ageing, 0], safety[ageing])
        uncovered[ageing], required[ageing], held[ageing], fresh[ageing] = rolled
    uncovered[:, 0] = risk.draws.mean(axis=1, dtype=np.float64)
    return uncovered, required, held, fresh


def _safety(
    params: ItemParameters, risk: Risk, demand: Demand, rows: Ints, uncovered: Floats, backorder_limit: Floats
) -> Floats:
    mean, cycles, terms = demand.mean[rows], params.cycles, params.terms
    arrives = cycles.arrives
    rate = ratio(np.diff(params.expected_by(mean, arrives)), np.diff(arrives), 0)
    expected = CycleDemand(
        mean=mean,
        std=demand.std(rows),
        supply=params.position.supply,
        ar_share=demand.forecast.ar_share[rows],
        backordered=backorder_limit > 0,
        ordered=cycles.ordered,
        arrives=arrives,
        risk_from=np.maximum(cycles.ordered[:, :-1], cycles.until - terms.shelf_life[:, None]),
        uncovered=uncovered,
        late_std=rate * terms.lead_time_std[:, None],
        score=scores_of(risk.fractile.round(3).clip(0.001, 0.999)),
        first=risk.raw_need - uncovered[:, 0],
    )
    expected.risk_from[:, 0] = np.maximum(params.position.start, cycles.until[:, 0] - terms.shelf_life)
    safety = safety_stocks(expected, params.position.start, demand.forecast.ar_coefficient)
    return np.where(cycles.until < params.ends[:, None] - SLACK, safety, 0)


def _served_by_stock(params: ItemParameters, mean: Floats, backorder_limit: Floats) -> Floats:
    """The expected demand until the perishables on hand and on order are gone, or at least until the first
    new order arrives."""
    batches, arrival = params.position.batches, params.cycles.arrives[:, :1]
    units = batches.units * (batches.arrives < params.covered[:, :1] - SLACK)
    times = np.minimum(batches.arrives, arrival), batches.expires
    by_arrival, by_expiry = (params.expected_by(mean, each)[..., None] for each in times)
    last = sell_oldest_first(units, by_arrival, by_expiry, backorder_limit)[1].max(axis=(1, 2), initial=0)
    return np.asarray(
        np.maximum(last, params.expected_by(mean, arrival)[:, 0] - backorder_limit) - owed(params)
    )


def _with_ageing(
    params: ItemParameters,
    risk: Risk,
    mean: Floats,
    is_integer: Bools,
    backorder_limit: Floats,
    today: Floats,
    safety: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """`_all_cycles` for perishables. Each order replaces what the last one wasted, so they go in turn."""
    terms, cycles, batches = params.terms, params.cycles, params.position.batches
    pack, unit = pack_of(terms, is_integer), np.where(is_integer, 1, SMALLEST_PART)
    times = cycles.arrives[:, :-1], params.covered, cycles.arrives[:, :-1] + terms.shelf_life[:, None]
    by_arrival, by_end, by_expiry = (params.expected_by(mean, each) for each in times)
    due_in = (batches.arrives[..., None] >= params.covered[:, None] - SLACK).sum(axis=2)
    uncovered, required, held, fresh = np.empty((4, *safety.shape))
    served, level = _served_by_stock(params, mean, backorder_limit), np.zeros(len(mean))
    for cycle in range(safety.shape[1]):
        if cycle:
            served = np.maximum(served, by_arrival[:, cycle] - backorder_limit)
            served += (batches.units * (due_in == cycle)).sum(axis=1)
        missing = by_end[:, cycle] - served
        wanted = np.rint((missing + safety[:, cycle]) / unit) * unit if cycle else today
        uncovered[:, cycle], required[:, cycle] = level + missing, level + wanted
        held[:, cycle] = served - by_arrival[:, cycle] - level
        order = _cheaper_lot(params, risk, wanted, pack) * params.open[:, cycle]
        sellable = by_expiry[:, cycle] - served
        fresh[:, cycle] = level + np.maximum(order, np.where(np.isfinite(terms.shelf_life), sellable, np.inf))
        served += np.clip(sellable, 0, order)
        lost = np.floor(np.minimum(missing, wanted) / pack + SLACK) * pack * (backorder_limit == 0)
        level = level + np.maximum(order, lost * params.open[:, cycle])
    return uncovered, required, held, np.maximum.accumulate(fresh, axis=1)


def _cheaper_lot(params: ItemParameters, risk: Risk, wanted: Floats, pack: Floats) -> Floats:
    """Each need rounded up, or down where the last lot would lose more in waste than it saves in sales."""
    target, up = params.target, in_lots(wanted, pack, params.terms.moq)
    if not len(rows := np.flatnonzero(target.priced & (up > np.maximum(wanted, 0) + SLACK))):
        return up
    down = np.where(up - pack >= params.terms.moq - SLACK, up - pack, 0)[rows]
    # Later cycles are taken to be as uncertain as the first.
    low, high = ((each - wanted[rows] + risk.raw_need[rows])[:, None] for each in (down, up[rows]))
    sold, kept = ((each[rows].clip(low, high) - low).mean(axis=1) for each in (risk.draws, risk.sellable))
    loses = target.waste_cost[rows] * (up[rows] - down - kept) > target.shortage_cost[rows] * sold
    up[rows[loses]] = down[loses]
    return up


def _too_large(needs: NetRequirements) -> Bools:
    """The keys whose smallest order is over half a year's demand, and mostly not needed."""
    params, terms = needs.params, needs.params.terms
    arrival, smallest = params.cycles.arrives[:, 0], needs.smallest
    half_year = needs.expected_by(arrival + HALF_YEAR_DAYS / params.period_days) - needs.expected_by(arrival)
    steps = np.diff(np.maximum.accumulate(needs.required.clip(0) * needs.open, axis=1), axis=1, prepend=0)
    largest = np.maximum(steps.max(axis=1), needs.is_integer)
    return np.asarray(
        (smallest > np.maximum(half_year, 2 * largest) + SLACK) & needs.wanted & ~terms.released
    )
