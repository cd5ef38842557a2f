"""Moves of stock from one place to another, and their table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.tables import keyed


@dataclass(frozen=True, eq=False)
class Moves:
    """So many ``units`` go from each ``giver`` to its ``taker``, which are rows of the stock."""

    giver: Ints
    taker: Ints
    units: Floats

    @classmethod
    def none(cls) -> "Moves":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))

    def net(self, count: int) -> Floats:
        """What each of ``count`` keys receives, less what it gives."""
        received, given = (np.bincount(keys, self.units, count) for keys in (self.taker, self.giver))
        return np.asarray(received - given, float)

    @classmethod
    def pairing(cls, keys: Ints, lots: Ints, lot: Floats) -> "Moves":
        """Pair givers with takers in the order of the ``keys``, in which each item's ``lots`` add up to 0.

        >>> moves = Moves.pairing(np.arange(3), np.array([-5, 2, 3]), np.full(3, 6.0))
        >>> moves.giver.tolist(), moves.taker.tolist(), moves.units.tolist()
        ([0, 0], [1, 2], [12.0, 18.0])
        """
        given, taken = (-lots[lots < 0]).cumsum(), lots[lots > 0].cumsum()
        ends = np.union1d(given, taken)
        giver = np.flatnonzero(lots < 0)[np.searchsorted(given, ends)]
        taker = np.flatnonzero(lots > 0)[np.searchsorted(taken, ends)]
        return cls(keys[giver], keys[taker], (np.diff(ends, prepend=0) * lot[taker]).round(6))


def common_packs(pack_size: Floats, groups: Ints, count: int) -> Floats:
    """For each of ``count`` groups, the fewest units that are whole packs for all its members.

    >>> common_packs(np.array([4, 6, np.nan]), np.array([0, 0, 1]), 2).tolist()
    [12.0, 1.0]
    """
    own, thousandths = np.rint(np.nan_to_num(pack_size) * 1000).astype(np.int64), np.zeros(count, np.int64)
    thousandths[groups[own > 0]] = own[own > 0]
    np.lcm.at(thousandths, groups[own > 0], own[own > 0])
    return np.where(thousandths > 0, thousandths / 1000, 1.0)


def move_lines(keys: pl.DataFrame, place: str, moves: Moves, more: dict[str, Any]) -> pl.DataFrame:
    """The table of some moves between the stock's ``keys``, with ``more`` columns."""
    ends = {"from": keys[place].gather(moves.giver), "to": keys[place].gather(moves.taker)}
    lines = keyed(keys, moves.taker, ends | {"quantity": whole_if_all(moves.units)} | more)
    return lines.drop(lines.columns[keys.columns.index(place)])


def whole_if_all(units: Floats) -> Floats | Ints:
    return units.astype(np.int64) if (units == np.rint(units)).all() else units.round(6)
