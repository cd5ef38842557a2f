"""The rows of a sales table, once it is known what its columns are."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Bools, Dates, Floats, Ints
from shelfcast.core.periods import Freq
from shelfcast.core.text import counted
from shelfcast.io.tables.cells import number_rows
from shelfcast.io.tables.table import Table


@dataclass(frozen=True, eq=False)
class SalesRows:
    """A table with its ``date`` column read as ``days`` and ``hours``, and its ``target`` as ``units``.

    grain: the period that the dates name, a day if they are plain dates.
    words: the date's header and the words around the dates, such as "week ending".
    lines: the rows are order lines, not totals by period.
    """

    table: Table
    date: str
    target: str
    days: Dates
    hours: Floats | None
    units: Floats
    grain: Freq
    words: str
    lines: bool
    keys: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def day_numbers(self) -> Ints:
        """Days since the first one."""
        days = self.days.view(np.int64)
        numbers = np.empty(len(days), np.int32)
        np.subtract(days, days.min(), out=numbers, casting="unsafe")
        return numbers

    @cached_property
    def series(self) -> Ints:
        """Each row's series, numbered from 0 in the order of the keys."""
        return number_rows([self.table.codes(key) for key in self.keys], len(self))[0]

    @cached_property
    def series_count(self) -> int:
        return int(self.series.max(initial=-1)) + 1

    def take(self, kept: Bools) -> "SalesRows":
        return self if kept.all() else self._cut(self.table.take(kept), kept)

    def without(self, rows: Bools, code: str, what: str, warn: bool = False) -> "SalesRows":
        """The other rows, with a note of the rows and units left out."""
        if not rows.any():
            return self
        units = counted(np.nansum(np.abs(self.units[rows])), "unit")
        return self._cut(self.table.without(rows, code, f"({units}) {what}", warn), ~rows)

    def _cut(self, table: Table, kept: Bools) -> "SalesRows":
        hours = None if self.hours is None else self.hours[kept]
        return replace(self, table=table, days=self.days[kept], hours=hours, units=self.units[kept])
