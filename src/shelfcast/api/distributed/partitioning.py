"""Which series go into which part. The answer depends on the data alone, never on the workers."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.panel import Panel
from shelfcast.core.selection import column_called

PART_CELLS = 15_000_000  # series times periods: what one worker is asked to hold
MAX_PARTS = 16  # unless memory needs more, since each part costs a fit and has fewer series to learn from


@dataclass(frozen=True, eq=False)
class Division:
    """``part_of`` numbers each series' part from 0. Series with one value of ``column`` stay together."""

    column: str
    part_of: Ints
    values: tuple[tuple[str, ...], ...]

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, part: int) -> Ints:
        return np.flatnonzero(self.part_of == part)

    def label(self, part: int) -> str:
        first, last = self.values[part][0], self.values[part][-1]
        return f"{self.column} {first}" if first == last else f"{self.column} {first} to {last}"


def divide(panel: Panel, started: Bools, periods: int, column: str | None, most: int) -> Division:
    """A part for each value of the column. Past ``most`` parts, neighbours in sorted order share one.

    There are more parts than that if each would otherwise hold over `PART_CELLS`. ``started`` marks the
    series that are not new, which a panel of only the last periods cannot tell.

    >>> panel = Panel.from_arrays([[1], [1], [1], [1]])
    >>> divide(panel, panel.started, periods=1, column="item", most=2).values
    (('0', '1'), ('2', '3'))
    """
    column = column_called(panel.items, column) if column else _natural_column(panel, periods)
    labels = panel.items[column].cast(pl.String).fill_null("")
    value_of = labels.rank("dense").to_numpy().astype(np.int64) - 1
    sizes, count = np.bincount(value_of), max(most, math.ceil(len(panel) * periods / PART_CELLS))
    places = np.arange(len(sizes)) if len(sizes) <= count else (sizes.cumsum() - sizes) * count // len(panel)
    # A part needs sales to learn from, so one of new series alone joins the part before it.
    selling = np.unique(places[value_of[started]])
    parts = np.maximum(np.searchsorted(selling, places, side="right") - 1, 0)
    distinct = labels.unique().sort()
    values = tuple(tuple(distinct.filter(parts == part)) for part in range(parts.max() + 1))
    return Division(column, parts[value_of], values)


def largest(volumes: Floats, periods: int) -> Ints:
    """The rows of the best sellers, in their order: as many as one part may hold."""
    return np.sort(np.argsort(-volumes, kind="stable")[: max(PART_CELLS // periods, 1)])


def _natural_column(panel: Panel, periods: int) -> str:
    """The store, or else the category, or else a key: the first whose values are several and small enough."""
    choices = [*filter(None, [panel.location]), *panel.columns_for("category"), *panel.key_names]
    biggest = {column: np.bincount(panel.groups([column])).max() for column in choices}
    fitting = (c for c, size in biggest.items() if size < len(panel) and size * periods <= PART_CELLS)
    return next(fitting, min(biggest, key=biggest.__getitem__))
