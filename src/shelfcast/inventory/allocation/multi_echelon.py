"""Multi-echelon supply chains: stores' demand on their warehouse, and rationing when it has too little."""

import numpy as np

from shelfcast.core.arrays import Floats, Ints, group_sums
from shelfcast.inventory.policy.demand import Demand
from shelfcast.inventory.policy.needs import NetRequirements
from shelfcast.inventory.policy.timing import SLACK

_BISECTIONS = 40  # enough to find the common fractile to the precision of a float


def propagate_dependent_demand(
    demand: Demand, needs: NetRequirements, orders: Floats, rows: Ints, sources: Ints
) -> None:
    """Add these keys' coming orders to their sources' demand.

    A key's first order is known. Each later one is what it plans, plus whatever it has sold beyond the
    forecast by then. So a warehouse plans for pooled end demand, net of the stock below it, which is the
    echelon stock of Clark and Scarf (1960).
    """
    periods = demand.mean.shape[1]
    placed = np.where(needs.open, np.floor(needs.params.cycles.ordered[:, :-1] + SLACK), np.inf)
    latest = (placed[:, None, :] <= np.arange(periods)[:, None]).sum(axis=2) - 1
    so_far = orders.cumsum(axis=1)
    planned = np.where(so_far > 0, np.maximum(so_far, needs.required), needs.required)
    planned[:, 0] = so_far[:, 0]
    planned = np.where(
        (latest >= 0) & ~needs.on_hold[:, None], np.take_along_axis(planned, latest.clip(0), axis=1), 0
    )
    certain = np.where(latest >= 0, so_far[:, :1], 0)
    start = int(needs.params.position.start)
    decided = np.where(latest > 0, np.take_along_axis(placed, latest.clip(0), axis=1), start).astype(np.int64)
    exposure = np.full(len(rows), needs.params.position.exposure, np.float32)
    for block in demand.blocks(rows):
        head = demand.sampling.periods[rows[block[0]]]
        surprise = demand.paths(rows[block]) - needs.mean[block, :head, None].astype(np.float32)
        surprise[:, :start] = surprise[needs.on_hold[block]] = 0
        surprise = (surprise.cumsum(axis=1) - surprise) * exposure[block, None, None]
        surprise = np.take_along_axis(surprise, decided[block, :head, None], axis=1)
        asked = np.maximum(planned[block, :head, None] + surprise, certain[block, :head, None])
        asked = np.diff(np.maximum.accumulate(asked, axis=1), axis=1, prepend=0)
        targets, groups = np.unique(sources[block], return_inverse=True)
        for source, total in zip(targets.tolist(), group_sums(asked, groups), strict=True):
            demand.requests[source] = (demand.requests.get(source, 0) + total).astype(np.float32)
    expected = np.maximum.accumulate(np.maximum(planned, certain), axis=1)
    np.add.at(demand.mean, sources, np.diff(expected, axis=1, prepend=0))
    np.add.at(demand.variance, sources, demand.std(rows) ** 2)
    unseen = needs.params.open & ~needs.open & ~needs.on_hold[:, None]
    unplanned = np.where(unseen, needs.params.cycles.ordered[:, :-1], np.inf)
    np.minimum.at(demand.visible, sources, unplanned.min(axis=1))
    np.logical_and.at(demand.is_integer, sources, needs.is_integer)
    # A store that goes short first uses up its safety stock, and asks for that again.
    np.add.at(
        demand.backorder_limit, sources, np.maximum(needs.safety[:, 0], 0) + demand.backorder_limit[rows]
    )


def fair_share_allocation(
    draws: Floats, wanted: Floats, pack: Floats, moq: Floats, groups: Ints, available: Floats
) -> Floats:
    """Share out each group's ``available`` units so that its keys run the same risk of a stock-out.

    This is the equal-fractile rule of Eppen and Schrage (1981). A key gets whole packs, at most what it
    wants, and none or at least its ``moq``. ``draws`` are its sorted shortfalls; with ``wanted`` as the only
    draw, all keys get the same share of what they want.

    >>> wanted, ones = np.array([30.0, 10.0]), np.ones(2)
    >>> fair_share_allocation(wanted[:, None], wanted, ones, ones, np.array([0, 0]), np.r_[20.0]).tolist()
    [15.0, 5.0]
    """
    curve = np.hstack([np.zeros((len(wanted), 1)), np.clip(draws, 0, wanted[:, None]), wanted[:, None]])
    keys, last = np.arange(len(wanted)), curve.shape[1] - 1

    def at(place: Floats) -> Floats:
        left = np.minimum(place[groups].astype(np.int64), last - 1)
        units = curve[keys, left] + (curve[keys, left + 1] - curve[keys, left]) * (place[groups] - left)
        units = np.floor(units / pack + SLACK) * pack
        return np.where(units >= moq - SLACK, units, 0)

    def spare(given: Floats) -> Floats:
        return available + SLACK - np.bincount(groups, given, len(available))

    low, high = np.zeros(len(available)), np.full(len(available), float(last))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        fits = spare(at(middle)) >= 0
        low, high = np.where(fits, middle, low), np.where(fits, high, middle)
    given = at(low)
    while True:  # what rounding left goes, a pack at a time, to those most likely to sell it
        extra = np.maximum(pack, moq - given)
        takers = np.flatnonzero((given + extra <= wanted + SLACK) & (extra <= spare(given)[groups]))
        if not len(takers):
            return given
        risk = (curve[takers] > given[takers, None]).sum(axis=1) - given[takers] / wanted[takers]
        takers = takers[np.lexsort((-risk, groups[takers]))]
        taken = extra[takers].cumsum()
        taken -= (taken - extra[takers])[np.searchsorted(groups[takers], groups[takers])]
        takers = takers[taken <= spare(given)[groups[takers]]]
        given[takers] += extra[takers]
