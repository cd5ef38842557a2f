"""Before a chain buys, it moves what one store will not need for a long time to those that lack it."""

from dataclasses import replace

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.distribution import normal_scores
from shelfcast.core.periods import DAY
from shelfcast.core.supply import Stock
from shelfcast.inventory.allocation.moves import Moves, common_packs
from shelfcast.inventory.allocation.multi_echelon import fair_share_allocation
from shelfcast.inventory.merchandise import added_variance, retail_terms, sums_before
from shelfcast.inventory.policy.demand import PooledDemand, closing_rate, demand_by
from shelfcast.inventory.policy.options import DEFAULT_SERVICE_LEVEL, OrderOptions
from shelfcast.inventory.policy.position import Position
from shelfcast.inventory.policy.projection import OVERSTOCK_DAYS
from shelfcast.inventory.policy.timing import SLACK, Clock

# The times that matter to a store: today; when a move arrives; when its next delivery does; when what the
# chain buys next time can reach it; and a quarter from now, if that is later.
TODAY, ARRIVAL, CYCLE, BOUGHT, QUARTER = range(5)


def with_spare_moved(
    pooled: PooledDemand, dormant: Bools, stock: Stock, position: Position, options: OrderOptions
) -> tuple[Position, Moves]:
    """Moves between the stores of one warehouse, of as much as it cannot supply itself, and the position
    after them. Spare stock is what a store has beyond its demand and safety stock at all those times."""
    terms, free = stock.terms, position.free
    stores = (stock.source >= 0) & (stock.levels == 0) & ~stock.perishable & (~pooled.barred | dormant)
    stores &= ~((options.transfer_cost or -np.inf) >= terms.unit_cost) & options.transfers
    if not len(rows := np.flatnonzero(stores)):
        return position, Moves.none()
    source, rates, days = stock.source[rows], pooled.forecast.mean[rows], pooled.forecast.periods.freq.days
    times = _times(pooled, stock, rows, position.start, options)
    mean, supply = demand_by(rates, times, closing_rate(rates, days)), _supply(position.select(rows), times)
    mean = mean - mean[:, [TODAY]]
    if not (np.minimum(free[rows], (supply - mean)[:, QUARTER]) >= 1).any():
        return position, Moves.none()

    def by_warehouse(values: Floats) -> Floats:
        return np.asarray(np.bincount(source, values, len(stock)), float)

    packs = common_packs(terms.pack_size[rows], source, len(stock))
    pack, safety = packs[source], _safety_stock(pooled, stock, rows, times, options)
    over = np.minimum(
        (supply - mean - safety).min(axis=1), free[rows] - retail_terms(stock).display_min[rows]
    )
    spare = np.floor(over.clip(0) / pack + SLACK)
    lost = (mean - supply)[:, [ARRIVAL]].clip(0) * (not options.backorders)
    lacking = np.ceil((mean + safety - lost - supply)[:, [CYCLE, BOUGHT]].clip(0) / pack[:, None] - SLACK)
    room = np.floor((terms.max_stock[rows] - supply[:, CYCLE]).clip(0) / pack + SLACK)
    taking = (times[:, ARRIVAL] < times[:, CYCLE]) & ~pooled.barred[rows] & (spare == 0)
    lacking = np.fmin(np.maximum.accumulate(lacking, axis=1), room[:, None]) * taking[:, None]

    # The warehouse serves the first of those needs from what it has today, and the second from what is due.
    own_times = position.start + np.column_stack(
        [np.full(len(stock), 2 * SLACK), terms.lead_time + terms.review_period]
    )
    own = np.floor(_supply(position, own_times).clip(0) / packs[:, None])
    short, spared = (
        (np.column_stack([*map(by_warehouse, lacking.T)]) - own).max(axis=1).clip(0),
        by_warehouse(spare),
    )
    ones = np.ones(len(rows))
    lots = fair_share_allocation(lacking, lacking[:, 1], ones, ones, source, np.minimum(short, spared))
    order = np.lexsort((-spare, source))  # the stores with most to spare give first
    given = (by_warehouse(lots)[source[order]] - sums_before(spare[order], source[order])).clip(
        0, spare[order]
    )
    moves = Moves.pairing(rows[order], np.rint(lots[order] - given).astype(np.int64), pack[order])

    # As far as spare stock covers the stores' safety stock, the warehouse need not buy another for them.
    buffer, exposure = by_warehouse(safety[:, BOUGHT].clip(0) * taking / pack), np.ones(len(stock))
    exposure[rows] = ratio(np.maximum(short, buffer) - spared, buffer, 1 * (spared == 0)).clip(0, 1)[source]
    return replace(_after(position, moves, stock), exposure=exposure), moves


def _times(pooled: PooledDemand, stock: Stock, rows: Ints, start: float, options: OrderOptions) -> Floats:
    terms, periods = stock.terms, pooled.forecast.periods
    arrival = start + terms.lead_time[rows]
    cycle = arrival + terms.review_period[rows]
    bought = cycle + (terms.lead_time + terms.review_period)[stock.families[rows]]
    if options.season:
        bought = np.maximum(cycle, Clock(periods).time_of(np.array(options.season[1], "M8[D]") + DAY))
    quarter = np.maximum(bought, start + OVERSTOCK_DAYS / periods.freq.days)
    times = np.column_stack([np.full(len(rows), start), arrival, cycle, bought, quarter])
    return np.asarray(np.minimum(times, pooled.ends[rows, None]).clip(start))


def _supply(position: Position, times: Floats) -> Floats:
    """What is free, with what is due before each time."""
    due = np.pad(position.arriving.cumsum(axis=1), ((0, 0), (1, 0)))
    periods = np.ceil(times - SLACK).astype(np.int64).clip(max=due.shape[1] - 1)
    return np.asarray(position.free[:, None] + np.take_along_axis(due, periods, axis=1))


def _safety_stock(
    pooled: PooledDemand, stock: Stock, rows: Ints, times: Floats, options: OrderOptions
) -> Floats:
    """By the normal formula, which is close enough to tell what is spare."""
    added = added_variance(pooled.forecast.select(rows))
    variance = demand_by(added, times, added[:, -1])
    given = np.nan_to_num(stock.terms.service_level[rows], nan=options.service_level or DEFAULT_SERVICE_LEVEL)
    levels, level = np.unique(given, return_inverse=True)
    return np.asarray(normal_scores(levels)[level, None] * np.sqrt((variance - variance[:, [TODAY]]).clip(0)))


def _after(position: Position, moves: Moves, stock: Stock) -> Position:
    """The units leave today, and arrive as soon as a delivery from the warehouse would."""
    arriving, period = position.arriving.copy(), position.start + stock.terms.lead_time[moves.taker] + SLACK
    np.add.at(arriving, (moves.taker, period.astype(np.int64).clip(max=arriving.shape[1] - 1)), moves.units)
    net = moves.net(len(stock))
    return replace(position, free=position.free + np.minimum(net, 0), arriving=arriving, transferred=net)
