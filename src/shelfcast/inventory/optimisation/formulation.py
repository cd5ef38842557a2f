"""From each key's net requirements to the costs and constraints of the replenishment problem."""

from typing import Any

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, ratio
from shelfcast.core.compiled import kernel, packed
from shelfcast.inventory.optimisation.lot_sizing import in_packs
from shelfcast.inventory.optimisation.problem import Deliveries, Limits, LotSizingData, ReplenishmentProblem
from shelfcast.inventory.policy.needs import HALF_YEAR_DAYS, SMALLEST_PART, NetRequirements
from shelfcast.inventory.policy.options import PolicyOptions
from shelfcast.inventory.policy.timing import SLACK

_NEARER_FIRST = 0.9  # the weight of a shortage one cycle later, which is less sure and can still be mended
_BIG_M = 20  # times the largest saving that giving up a unit of a promised safety stock could bring
_TOKEN_HOLDING = (
    1e-4  # a day, as a share of the margin, so that goods with no holding cost are not bought early
)
# Stock that is left after the last cycle is charged in two stages. Each has a start and a length,
# as shares of half a year.
_RUN_OFF = ((0.0, 1 / 6), (1 / 3, 5 / 6))
# The shortfall's distribution is cut into steps at these shares of the chances below and above the target.
_BELOW, _ABOVE = np.array([0, 0.02, 0.25, 0.5, 0.75, 0.93]), np.array([0.2, 0.6, 1])
_TARGET = len(_BELOW) - 1  # the step that lies at the target
_FRACTILES = 0.01, 0.999  # the range in which 256 draws can place those steps


def lots_of(needs: NetRequirements, scarce: bool = False, run_off: bool = False) -> LotSizingData:
    """Each key's own costs. If money or room is ``scarce``, keys compete for it by what a lost sale is worth.

    With ``run_off``, closed cycles follow in which stock beyond the last need is sold off.
    """
    params, pack, open_ = needs.params, needs.pack, needs.open
    terms, target = params.terms, params.target
    min_packs = np.maximum(in_packs(terms.moq, pack), 1)
    # Only where keys compete does one without a margin take that of the others.
    margin = np.nan_to_num(
        target.lost_margin, nan=known_mean(target.lost_margin, otherwise=1).item() if scarce else 1
    )
    rate = np.where(
        target.holding_cost > 0, target.holding_cost, margin * _TOKEN_HOLDING * params.period_days
    )
    holding = rate[:, None] * np.maximum(np.diff(params.cycles.arrives), SLACK) * open_
    holding[:, 0] += target.leftover_cost * open_[:, 0]
    waste = target.waste_cost * (needs.risk.sellable < needs.risk.raw_need[:, None]).mean(axis=1)
    holding += waste[:, None] * open_
    offsets, shares = _steps(needs)
    big_m = _big_m_penalty(needs, rate, min_packs * pack, margin if scarce else None)
    shortage_penalty = _shortage_penalty(needs, shares, holding, big_m)
    if scarce:
        shortage_penalty[target.is_hard_constraint] *= (
            _NEARER_FIRST ** np.arange(shortage_penalty.shape[1])[:, None]
        )
    lowest = np.floor(np.minimum(needs.uncovered, needs.required) / pack[:, None] + 1e-6).astype(np.int64)
    floor = np.maximum.accumulate(lowest.clip(0) * (open_ & ~needs.backordered[:, None]), axis=1)
    held = needs.held + _unrecorded_loss(needs, pack, floor)
    columns: dict[str, Any] = {
        "open": open_,
        "max_level": _max_level(needs, pack, min_packs, floor, held),
        "floor": floor,
        "uncovered": needs.uncovered,
        "holding": holding,
        "steps": needs.required[..., None] + offsets[:, None],
        "shortage_penalty": shortage_penalty,
        "held": held,
    }
    if run_off:
        tail = _run_off(needs, rate, columns)
        columns = {name: np.concatenate([part, tail[name]], axis=1) for name, part in columns.items()}
    lots = LotSizingData(pack, min_packs, terms.order_cost, terms.transport_cost, **columns)
    return lots.select()


def problem_of(needs: NetRequirements, options: PolicyOptions, scarce: bool) -> ReplenishmentProblem:
    """The keys' lots, with their suppliers' terms and the limits that all share."""
    lots = lots_of(needs, scarce, run_off=True)
    if scarce:
        lots = lots._replace(open=lots.open & ~minimum_over_budget(needs, options)[:, None])
    value = np.nan_to_num(needs.params.terms.unit_cost) * lots.pack
    limits = _limits(needs, lots, value, options) if is_limited(needs, options) else None
    return ReplenishmentProblem(lots, _deliveries(needs, lots, value), limits)


def is_limited(needs: NetRequirements, options: PolicyOptions) -> bool:
    return options.limited or bool(needs.params.budgets and (needs.params.budgets.number >= 0).any())


def shares_deliveries(needs: NetRequirements) -> Bools:
    suppliers = needs.params.suppliers
    return np.asarray((suppliers.min_order_value + suppliers.order_cost > 0) & ~needs.params.internal)


def minimum_over_budget(needs: NetRequirements, options: PolicyOptions) -> Bools:
    return shares_deliveries(needs) & (needs.params.suppliers.min_order_value > (options.budget or np.inf))


def _steps(needs: NetRequirements) -> tuple[Floats, Floats]:
    """The shortfall's distribution as a few values, measured from the required order, and their chances."""
    draws, fractile = needs.risk.draws, needs.risk.fractile.clip(*_FRACTILES)[:, None]
    edges = np.hstack([fractile * _BELOW, fractile + (1 - fractile) * _ABOVE])
    place = edges * draws.shape[1]
    offsets = np.empty((len(draws), place.shape[1] - 1))
    _means_between(packed(draws, None), place, offsets)
    offsets -= needs.required[:, :1]
    # Under the lowest draw every unit is as sure to sell. A faint step there makes keys share what is scarce.
    offsets[:, 0] = np.minimum(offsets[:, 0], offsets[:, 1] - np.maximum(needs.need + offsets[:, 1], 0) / 2)
    side = np.sign(np.arange(offsets.shape[1]) - _TARGET)
    return np.round(np.where(offsets * side > 0, offsets, 0), 6), np.diff(edges)


@kernel
def _means_between(draws: Floats, places: Floats, means: Floats) -> None:
    """The mean of each key's sorted draws between each two places, which may fall inside a draw."""
    for key in range(len(draws)):
        for step in range(means.shape[1]):
            low, high, total = places[key, step], places[key, step + 1], 0.0
            for draw in range(int(low), min(int(high) + 1, draws.shape[1])):
                total += draws[key, draw] * (min(high, draw + 1) - max(low, draw))
            means[key, step] = total / (high - low)


def _shortage_penalty(needs: NetRequirements, shares: Floats, holding: Floats, big_m: Floats) -> Floats:
    """The cost of a unit under each step, such that the required order is each cycle's cheapest."""
    target = needs.params.target
    shortage_penalty = (holding / (1 - needs.risk.fractile.clip(*_FRACTILES))[:, None])[..., None] * shares[
        :, None
    ]
    shortage_penalty[..., 0] += np.maximum(
        np.nan_to_num(target.shortage_cost)[:, None] + holding - shortage_penalty.sum(axis=2), 0
    )
    below = shares * (np.arange(shares.shape[1]) < _TARGET)
    below[:, _TARGET] = 1 - below.sum(axis=1)
    shortage_penalty[target.is_hard_constraint] = (big_m[:, None] * below)[target.is_hard_constraint, None]
    return np.asarray(shortage_penalty * needs.open[..., None])


def _big_m_penalty(
    needs: NetRequirements, holding: Floats, smallest: Floats, margin: Floats | None
) -> Floats:
    """A cost for a missing unit so high that no saving on orders or holding is worth it.

    Where keys compete, it is in proportion to their ``margin``, and outweighs a typical saving.
    """
    terms, suppliers = needs.params.terms, needs.params.suppliers
    periods, unit = needs.mean.shape[1], np.where(needs.is_integer, 1, SMALLEST_PART)
    own = terms.order_cost + (terms.transport_cost + holding * periods) * smallest
    if margin is not None:
        own += suppliers.order_cost / np.bincount(suppliers.numbers)[suppliers.numbers]
        return np.asarray(_BIG_M * margin * max(np.median(own / margin), 1))
    for_minimum = ratio(suppliers.min_order_value, terms.unit_cost, 0)
    shared = holding * (periods + HALF_YEAR_DAYS / needs.params.period_days) * for_minimum
    return np.asarray(_BIG_M * (own + suppliers.order_cost + shared) / unit)


def _last_required(needs: NetRequirements) -> Floats:
    return np.asarray(np.where(needs.open, needs.required, needs.required[:, :1]).max(axis=1))


def _unrecorded_loss(needs: NetRequirements, pack: Floats, floor: Ints) -> Floats:
    """Levels count lost demand in whole packs. The rest stays on the shelf, so room is kept for it."""
    rest = np.minimum(needs.uncovered, needs.required) - floor * pack[:, None]
    rest = np.maximum.accumulate(rest.clip(0) * (needs.open & ~needs.backordered[:, None]), axis=1)
    sold = (needs.held[:, :1] - needs.held).clip(0)
    return np.asarray(np.minimum(np.pad(rest[:, :-1], ((0, 0), (1, 0))), sold))


def _max_level(needs: NetRequirements, pack: Floats, min_packs: Ints, floor: Ints, held: Floats) -> Ints:
    params, required = needs.params, _last_required(needs)
    cycles, pack_size = params.cycles, pack[:, None]
    half_year_on = cycles.arrives[:, :-1] + HALF_YEAR_DAYS / params.period_days
    spans = params.expected_by(needs.mean, np.hstack([cycles.until, half_year_on]))
    ahead = np.subtract(*np.hsplit(spans, 2)[::-1]).clip(0) * ~params.target.last[:, None]
    wanted = np.maximum.accumulate(
        np.where(needs.open, needs.required + ahead, needs.required[:, :1]), axis=1
    )
    max_level = np.where(
        required[:, None] > 0, in_packs(wanted, pack_size) + min_packs[:, None] - 1, wanted // pack_size
    )
    max_level = np.minimum(max_level, np.floor(needs.fresh / pack_size + 1e-6))
    fitting = np.floor((params.terms.max_stock[:, None] - held) / pack[:, None] + 1e-6)
    max_level = np.where(needs.open, np.fmin(max_level, fitting), max_level)
    return np.asarray(np.maximum(max_level, np.pad(floor[:, :-1], ((0, 0), (1, 0)))).astype(np.int64))


def _run_off(needs: NetRequirements, holding: Floats, columns: dict[str, Any]) -> dict[str, Any]:
    """Cycles that charge for holding what lies beyond the last need, so that top-ups go to what sells."""
    starts, lengths = np.array(_RUN_OFF).T * HALF_YEAR_DAYS / needs.params.period_days
    tail = {name: np.repeat(part[:, -1:], len(_RUN_OFF), axis=1) for name, part in columns.items()}
    zero = np.maximum(_last_required(needs)[:, None] + needs.rate[:, None] * starts, 0)
    charged = holding[:, None] * lengths * ~needs.params.target.last[:, None]
    first_step = np.arange(tail["shortage_penalty"].shape[2]) == 0
    return tail | {
        "open": tail["open"] & False,
        "max_level": np.maximum(columns["max_level"].max(axis=1, keepdims=True), tail["floor"]),
        "uncovered": zero,
        "holding": charged,
        "steps": zero[..., None] * first_step,
        "shortage_penalty": charged[..., None] * first_step,
    }


def _deliveries(needs: NetRequirements, lots: LotSizingData, value: Floats) -> Deliveries:
    suppliers, of_order = needs.params.suppliers, np.full(lots.open.shape, -1)
    items, cycles = np.nonzero(lots.open & shares_deliveries(needs)[:, None])
    day = np.rint(needs.params.cycles.ordered[items, cycles] * needs.params.period_days).astype(np.int64)
    _, first, numbers = np.unique(suppliers.numbers[items] * (day.max(initial=0) + 1) + day, True, True)
    of_order[items, cycles] = numbers
    return Deliveries(
        of_order, value, suppliers.order_cost[items[first]], suppliers.min_order_value[items[first]]
    )


def _limits(needs: NetRequirements, lots: LotSizingData, value: Floats, options: PolicyOptions) -> Limits:
    """A budget and a storage limit for each window of the usual review period."""
    from scipy.sparse import csr_array, vstack

    params, cycles = needs.params, needs.params.cycles
    window = float(np.sort(params.terms.review_period)[len(value) // 2])

    def window_of(times: Floats) -> Ints:
        return ((times - params.position.start) / window + SLACK).astype(np.int64)

    def rows(windows: Ints, items: Ints, cycle: Ints, amounts: Floats, count: int) -> csr_array:
        return csr_array((amounts, (windows, items * lots.cycles + cycle)), shape=(count, lots.open.size))

    on_orders, on_room, bound = [], [], []
    if options.budget is not None:
        items, cycle = np.nonzero(needs.open & ~params.internal[:, None])
        windows = np.where((cycle == 0) & needs.due[items], 0, window_of(cycles.ordered[items, cycle]))
        on_orders.append(rows(windows, items, cycle, value[items], windows.max(initial=0) + 1))
        on_room.append(on_orders[-1] * 0)
        bound.append(np.full(on_orders[-1].shape[0], options.budget))
    if monthly := params.budgets:
        items, cycle = np.nonzero(needs.open & (monthly.number >= 0))
        _, first, numbers = np.unique(monthly.number[items, cycle], True, True)
        on_orders.append(rows(numbers, items, cycle, (monthly.value * lots.pack)[items], len(first)))
        on_room.append(on_orders[-1] * 0)
        bound.append(monthly.left[items, cycle][first])
    if options.storage is not None:
        volume = np.nan_to_num(params.terms.volume, nan=known_mean(params.terms.volume, otherwise=1.0).item())
        arrives = window_of(cycles.arrives[:, :-1])
        windows = np.unique(arrives[needs.open])
        latest = (arrives[:, None, :] <= windows[:, None]).sum(axis=2) - 1
        items, at = np.nonzero(latest >= 0)
        on_room.append(rows(at, items, latest[items, at], volume[items], len(windows)))
        on_orders.append(on_room[-1] * 0)
        # Keys whose first order has yet to arrive take up room that no plan can change.
        waiting = volume @ ((latest < 0) * _standing(needs, params.position.start + windows * window))
        unavoidable = on_room[-1] @ lots.room(np.zeros(lots.open.shape, np.int64)).ravel()
        bound.append(np.maximum(options.storage - waiting, unavoidable))
    orders, room = vstack(on_orders, format="csr"), vstack(on_room, format="csr")
    orders.eliminate_zeros()
    room.eliminate_zeros()
    return Limits(orders, room, np.concatenate(bound))


def _standing(needs: NetRequirements, times: Floats) -> Floats:
    """Keys by times: the stock expected at the start of the period, with no new order."""
    periods = np.minimum(times.astype(np.int64), needs.mean.shape[1] - 1)
    return np.asarray(needs.opening_stock(needs.params.position.arriving).clip(0)[:, periods])
