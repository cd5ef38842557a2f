"""The search for one style's moves among its stores and their warehouse, as compiled kernels.

As in Caro and Gallien (2010), Inventory Management of a Fast-Fashion Retail Network, Operations Research
58(2), the aim is the stores' expected sales, which depend on their core sizes, and the worth of what the
warehouse keeps. Here a size sells at the pace of the share of core sizes that are in stock, and what is kept
is worth the later sales that the stores could not serve alone. Those are pooled by the CES approximation of
an expected minimum in Lambert (1988), Disequilibrium Macroeconomic Models.

``keys`` are `KEY` records, stores by sizes, and ``items`` has an `ITEM` for each size. ``table`` holds the
`SalesTables`. A window is `NEAR`, until the next allocation arrives, or the rest of the `SEASON`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.compiled import kernel

Records = NDArray[Any]
NEAR, SEASON = 0, 1
WAREHOUSE = -1  # in place of a store
ROUNDS = 4  # of valuing the warehouse's stock afresh. More changed the margin by under 0.05%
MAX_SET = 64  # lots in a set of moves that are tried together
LEAST_GAIN = 1e-6  # money is scaled so that rounding errors stay far below this

KEY = np.dtype(
    [
        ("stock", float, 2),  # in each window, before any move
        ("demand", float, 2),
        ("grain", float, 2),
        ("first", np.int64, 2),
        ("length", np.int64, 2),
        ("margin", float),  # of a unit sold over one left at the end
        ("core", float),  # its share among the core sizes
        ("lowest", float),  # the limits on ``moved``
        ("highest", float),
        ("in_cost", float),
        ("out_cost", float),
        ("rent", float),  # the multiplier of the store's capacity
        ("display", float),  # the units that it lacks of its display minimum,
        ("bonus", float),  # and what makes them come first
        ("moved", float),  # received less given
        # Its part in slowing the other sizes: in each window, and as far as the warehouse cannot refill it.
        ("gap", float, 3),
        ("sales", float),  # expected in the season, from the store's own stock
        ("shortfall", float),  # the later demand that this leaves unserved
        ("up", float),  # the gain from one more lot, and from one fewer
        ("down", float),
    ]
)
ITEM = np.dtype(
    [
        ("pack", float),
        ("lot", float),  # the units in one move of the search
        ("stock", float),  # all that the warehouse has or will get
        ("available", float),
        ("reach", float),  # the share of what is kept back that will reach a customer who wants it
        ("refilled", float),  # the share of the stores' shortfall that the warehouse can serve
        ("margin", float),
        ("power", float),  # of the CES function: the larger, the more certain the shortfall
        ("sent", float),
        ("unit_worth", float),  # the worth of a unit more in the warehouse, and of a unit more of shortfall
        ("shortfall_worth", float),
        ("later_sales", float),
    ]
)


@kernel
def _sales(key: Any, table: Floats, window: int, pace: float) -> float:
    grains = max(key["stock"][window] + key["moved"], 0.0) / key["grain"][window]
    whole = min(int(grains), key["length"][window] - 2)
    row, part = key["first"][window] + whole, min(grains - whole, 1.0)
    place = pace * (table.shape[1] - 1)
    column = min(int(place), table.shape[1] - 2)
    low = table[row, column] + (table[row + 1, column] - table[row, column]) * part
    high = table[row, column + 1] + (table[row + 1, column + 1] - table[row, column + 1]) * part
    return float(low + (high - low) * (place - column))


@kernel
def _store_value(keys: Records, store: int, items: Records, table: Floats) -> float:
    """A store's margin, less what its moves cost. Its keys' ``sales`` and ``shortfall`` are set as well."""
    near_gap = season_gap = lasting_gap = value = 0.0
    for size in range(len(items)):
        key, refilled, near, season = keys[store, size], items[size]["refilled"], 0.0, 0.0
        if key["core"] > 0 and key["demand"][SEASON] > 0:
            season = key["core"] * (1 - _sales(key, table, SEASON, 1.0) / key["demand"][SEASON])
        if key["core"] > 0 and key["demand"][NEAR] > 0:
            near = key["core"] * (1 - _sales(key, table, NEAR, 1.0) / key["demand"][NEAR])
        gap = key["gap"]
        gap[0], gap[1], gap[2] = near, season - refilled * max(season - near, 0.0), season * (1 - refilled)
        near_gap, season_gap, lasting_gap = near_gap + gap[0], season_gap + gap[1], lasting_gap + gap[2]
    for size in range(len(items)):
        key = keys[store, size]
        near = _sales(key, table, NEAR, max(1 - near_gap + key["gap"][0], 0.0))
        key["sales"] = _sales(key, table, SEASON, max(1 - season_gap + key["gap"][1], 0.0))
        later = (key["demand"][SEASON] - key["demand"][NEAR]) * (1 - lasting_gap + key["gap"][2])
        key["shortfall"] = max(later - (key["sales"] - near), 0.0)
        moved = key["moved"]
        value += key["margin"] * key["sales"] + items[size]["shortfall_worth"] * key["shortfall"]
        value -= moved * (key["rent"] + (key["in_cost"] if moved > 0 else -key["out_cost"]))
        value += key["bonus"] * min(moved, key["display"])
    return value


@kernel
def appraise(keys: Records, items: Records, table: Floats, trust: float) -> float:
    """The expected margin of the moves as they stand. The items' worths move so far towards its slopes."""
    total = 0.0
    for store in range(len(keys)):
        total += _store_value(keys, store, items, table)
    for size in range(len(items)):
        item, shortfall = items[size], 0.0
        for store in range(len(keys)):
            shortfall += keys[store, size]["shortfall"]
        total -= item["shortfall_worth"] * shortfall
        supply, shortfall = item["reach"] * max(item["stock"] - item["sent"], 0.0), max(shortfall, 1e-6)
        less, more = min(supply, shortfall), max(supply, shortfall)
        share = (1 + (less / more) ** item["power"]) ** (-1 / item["power"])
        of_less, of_more = share ** (item["power"] + 1), (share * less / more) ** (item["power"] + 1)
        of_supply, of_shortfall = (of_less, of_more) if supply < shortfall else (of_more, of_less)
        item["later_sales"] = less * share
        item["unit_worth"] += trust * (item["margin"] * item["reach"] * of_supply - item["unit_worth"])
        item["shortfall_worth"] += trust * (item["margin"] * of_shortfall - item["shortfall_worth"])
        total += item["margin"] * item["later_sales"]
    return total


@kernel
def _refresh(keys: Records, store: int, items: Records, table: Floats) -> None:
    value = _store_value(keys, store, items, table)
    for size in range(len(items)):
        key, lot = keys[store, size], items[size]["lot"]
        moved, key["up"], key["down"] = key["moved"], -np.inf, -np.inf
        if moved + lot <= key["highest"]:
            key["moved"] = moved + lot
            key["up"] = _store_value(keys, store, items, table) - value
        if moved - lot >= key["lowest"]:
            key["moved"] = moved - lot
            key["down"] = _store_value(keys, store, items, table) - value
        key["moved"] = moved


@kernel
def _best(keys: Records, item: Any, room: Floats, size: int, taking: bool, other: int) -> tuple[int, float]:
    """The place, but for ``other``, that gains most by taking a lot or loses least by giving one."""
    lot, place, gain = item["lot"], WAREHOUSE, -np.inf
    if other != WAREHOUSE and (item["sent"] if taking else item["available"] - item["sent"]) >= lot:
        gain = item["unit_worth"] * (lot if taking else -lot)
    for store in range(len(keys)):
        own = keys[store, size]["up"] if taking else keys[store, size]["down"]
        if own > gain and store != other and (room[store] >= lot or not taking):
            place, gain = store, own
    return place, gain


@kernel
def _move(
    keys: Records, items: Records, table: Floats, room: Floats, size: int, giver: int, taker: int
) -> None:
    for place, units in ((giver, -items[size]["lot"]), (taker, items[size]["lot"])):
        if place == WAREHOUSE:
            items[size]["sent"] -= units
        else:
            keys[place, size]["moved"] += units
            room[place] -= units
            _refresh(keys, place, items, table)


@kernel
def _move_lots(keys: Records, items: Records, table: Floats, room: Floats) -> None:
    """Make the best move of each size in turn, until none gains."""
    size, idle, nobody = len(items) - 1, 0, -1 - len(items)  # constants would each be compiled for
    while idle < len(items):
        most, best_giver, best_taker = LEAST_GAIN, nobody, nobody
        for taker_first in (True, False):  # one store may be both the best taker and the best giver
            first, gain = _best(keys, items[size], room, size, taker_first, nobody)
            second, more = _best(keys, items[size], room, size, not taker_first, first)
            if gain + more > most:
                most = gain + more
                best_giver, best_taker = (second, first) if taker_first else (first, second)
        idle = idle + 1 if best_giver == nobody else 0
        if not idle:
            _move(keys, items, table, room, size, best_giver, best_taker)
        size = (size + 1) % len(items)


@kernel
def _move_set(keys: Records, items: Records, table: Floats, room: Floats, store: int, lots: Ints) -> bool:
    """Give a store so many more ``lots`` of each size, or fewer, if that gains as a whole."""
    gain, count = -_store_value(keys, store, items, table), 0
    for size in range(len(items)):
        keys[store, size]["moved"] += lots[size] * items[size]["lot"]
        count += abs(lots[size])
    gain += _store_value(keys, store, items, table)
    for size in range(len(items)):
        keys[store, size]["moved"] -= lots[size] * items[size]["lot"]
        if lots[size]:
            gain += abs(lots[size]) * _best(keys, items[size], room, size, lots[size] < 0, store)[1]
    if not (gain > LEAST_GAIN and 1 < count <= MAX_SET):
        return False
    made, gain, count = np.empty((MAX_SET, 3), np.int64), 0.0, 0
    for size in range(len(items)):
        for _ in range(abs(lots[size])):
            giving, key = lots[size] < 0, keys[store, size]
            other, more = _best(keys, items[size], room, size, giving, store)
            own = key["down"] if giving else key["up"] if room[store] >= items[size]["lot"] else -np.inf
            if own + more > -np.inf:
                giver, taker = (store, other) if giving else (other, store)
                _move(keys, items, table, room, size, giver, taker)
                made[count, 0], made[count, 1], made[count, 2] = size, taker, giver
                gain, count = gain + own + more, count + 1
    for at in range(0 if gain > LEAST_GAIN else count):
        _move(keys, items, table, room, made[at, 0], made[at, 1], made[at, 2])
    return gain > LEAST_GAIN


@kernel
def _move_sets(keys: Records, items: Records, table: Floats, room: Floats) -> bool:
    """Sizes sell each other, so try adding or taking one of each core size, one of every size, and taking
    all that a store can give."""
    lots, gained = np.zeros(len(items), np.int64), False
    for store in range(len(keys) if len(items) > 1 else 0):
        for kind in range(5):
            for size in range(len(items)):
                key, lot = keys[store, size], items[size]["lot"]
                spare = int((key["moved"] - key["lowest"]) / lot)
                one = min(spare, 1) if kind % 2 else int(key["moved"] + lot <= key["highest"])
                one *= (kind >= 2 or key["core"] > 0) * (-1 if kind % 2 else 1)
                lots[size] = -spare if kind == 4 else one
            gained |= _move_set(keys, items, table, room, store, lots)
    return gained


@kernel
def search(keys: Records, items: Records, table: Floats, room: Floats, coarsest: int) -> None:
    """Improve the keys' ``moved``, within the ``room`` of each store, which is kept up to date.

    Lots start at 2 to the power ``coarsest`` packs, and are halved down to one.
    """
    most, best = appraise(keys, items, table, 1.0), np.empty(keys.shape)
    rounds, better = 1, True
    for size in range(len(items)):
        rounds = ROUNDS if items[size]["reach"] * items[size]["stock"] > 0 else rounds
    for turn in range(rounds + 1):
        for store in range(len(keys) if better else 0):
            for size in range(len(items)):
                best[store, size] = keys[store, size]["moved"]
        for power in range(coarsest if turn < rounds else -1, -1, -1):
            for size in range(len(items)):
                items[size]["lot"] = items[size]["pack"] * (1 << power)
            for store in range(len(keys)):
                _refresh(keys, store, items, table)
            _move_lots(keys, items, table, room)
            while _move_sets(keys, items, table, room):
                _move_lots(keys, items, table, room)
        value = appraise(keys, items, table, 1 / (turn + 1.5))
        most, better = max(most, value), value > most
    for store in range(len(keys)):
        for size in range(len(items)):
            change = best[store, size] - keys[store, size]["moved"]
            keys[store, size]["moved"] += change
            items[size]["sent"] += change
            room[store] -= change


@kernel
def losses_without(
    keys: Records, items: Records, table: Floats, at: Ints, units: Floats, out: Floats
) -> None:
    """What the stores would lose if the keys ``at`` some places of ``keys`` had so many ``units`` fewer."""
    for line in range(len(at)):
        store, size = divmod(at[line], len(items))
        moved, value = keys[store, size]["moved"], _store_value(keys, store, items, table)
        keys[store, size]["moved"] = moved - units[line]
        out[line] = value - _store_value(keys, store, items, table)
        keys[store, size]["moved"] = moved
