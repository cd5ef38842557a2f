"""What a policy's record in a replay cost, and the service that it gave."""

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, group_sums, ratio
from shelfcast.inventory.simulation.engine import InventoryState, PolicyRecord, Replay

COSTS = ("holding_cost", "shortage_cost", "order_cost", "waste_cost")
_SCORED_SHARE = 0.75  # of its periods, for a review cycle to count


def tallies(
    replay: Replay, state: InventoryState, price: Floats | float = np.nan, periods: slice = slice(None)
) -> dict[str, Floats]:
    """Each key's sums over the scored periods. A cost is NaN where the stock file gives no way to know it."""
    terms, scored, record = replay.stock.terms, replay.scored[:, periods], replay.record(state, periods)
    held, missed = (record.on_hand.clip(0) * scored).sum(axis=1), record.missed * scored
    short = ((-record.on_hand).clip(0) * scored if replay.backorders else missed).sum(axis=1)
    shortage_cost = np.where(
        np.isnan(terms.shortage_cost), (price - terms.unit_cost).clip(0), terms.shortage_cost
    )
    placed = record.ordered * scored
    orders = (placed > 0).sum(axis=1)
    cycles, served = _cycles(replay, replay.cycle[:, periods], missed, scored)
    wasted = (record.wasted * scored).sum(axis=1)
    waste = {"waste_cost": np.nan_to_num(terms.waste_cost) * wasted, "waste": wasted} if replay.ageing else {}
    return waste | {
        "holding_cost": terms.holding_cost * held,
        "shortage_cost": np.where(short > 0, shortage_cost * short, shortage_cost * 0),
        "order_cost": terms.order_cost * orders
        + terms.transport_cost * placed.sum(axis=1)
        + _shared(replay, placed),
        "cycles": cycles,
        "served": served,
        "demand": (replay.demand[:, periods] * scored).sum(axis=1),
        "missed": missed.sum(axis=1),
        "stock": ratio(held, scored.sum(axis=1), 0),
        "orders": orders.astype(np.float64),
    }


def figures(sums: dict[str, Floats]) -> dict[str, Floats]:
    """Cost, service and stock from the tallies of each key, or of all together."""
    parts = {name: sums[name] for name in COSTS if name in sums}
    return {
        "cost": np.round(np.sum(list(parts.values()), axis=0), 2),
        **{name: part.round(2) for name, part in parts.items()},
        "service_level": ratio(sums["served"], sums["cycles"]).round(4),
        "fill_rate": (1 - ratio(sums["missed"], sums["demand"])).round(4),
        "stock": sums["stock"].round(2),
        "orders": sums["orders"].astype(np.int64),
    } | ({"waste": sums["waste"].round(2)} if "waste" in sums else {})


def in_all(sums: dict[str, Floats], stands_for: Floats | float = 1.0) -> dict[str, Floats]:
    """Tallies added up over the keys, each as often as it ``stands_for`` one of the whole range.

    A cost is NaN only if it is for all of them.
    """
    return {
        name: np.where(np.isnan(each).all(), np.nan, np.nansum(each * stands_for, keepdims=True))
        for name, each in sums.items()
    }


def bullwhip(replay: Replay, state: InventoryState, first: int) -> Floats:
    """Each echelon's order variance over that of its end demand (Lee, Padmanabhan and Whang, 1997)."""
    stock = replay.stock
    cycle = min(int(stock.terms.review_period.max()), replay.periods)
    count = max((replay.periods - first) // cycle, 1)

    def variance(values: Floats) -> Floats:
        by_cycle = values[:, replay.periods - count * cycle :].reshape(len(stock), count, cycle).sum(axis=2)
        chained = (stock.source >= 0) | (stock.levels > 0)
        return group_sums(by_cycle.var(axis=1) * chained, stock.levels)

    return ratio(variance(replay.record(state).asked), variance(stock.with_those_below(replay.demand)))


def served_demand(replay: Replay, record: PolicyRecord) -> tuple[Floats, Floats]:
    """What each key was asked for in each period, by customers and keys below it, and what it delivered."""
    stock = replay.stock
    asked = replay.demand + stock.from_below(record.asked)
    return asked, replay.demand - record.missed + stock.from_below(record.ordered)


def _cycles(replay: Replay, cycle: Ints, missed: Floats, scored: Bools) -> tuple[Floats, Floats]:
    """Each key's review cycles that count, and those of them without a stock-out."""
    cycle = cycle - cycle[:, :1]
    keys, width = len(scored), cycle.max() + 1
    places = (np.arange(keys)[:, None] * width + cycle).ravel("F")

    def by_cycle(values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(places, values.ravel("F"), keys * width), float).reshape(keys, width)

    sells = replay.stock.any_series(np.ones(len(replay.stock.of_series), np.bool_))
    counts = (by_cycle(scored) >= _SCORED_SHARE * replay.stock.terms.review_period[:, None]) & sells[:, None]
    return counts.sum(axis=1, dtype=float), (counts & (by_cycle(missed) < 1e-6)).sum(axis=1, dtype=float)


def _shared(replay: Replay, placed: Floats) -> Floats:
    """Each supplier's order cost, spread over the lines of its orders."""
    suppliers = replay.stock.suppliers
    if not suppliers.order_cost.any():
        return np.zeros(len(placed))
    supplier, lines = suppliers.numbers, placed > 0
    lines &= (replay.stock.source < 0)[:, None]
    together = np.zeros((supplier.max() + 1, placed.shape[1]))
    np.add.at(together, supplier, lines)
    return np.asarray(suppliers.order_cost * ratio(lines, together[supplier], 0).sum(axis=1))
