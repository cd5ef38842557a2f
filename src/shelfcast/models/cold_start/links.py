"""The series that the items file names in ``replaces`` or ``look_alikes``."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.column_names import STYLE
from shelfcast.core.panel import Panel
from shelfcast.models.cold_start.size_curves import COLOUR, SIZE, column_of

_SEPARATOR = re.compile(r"[,;|，；、]")
_WHOLE_KEY = " key"  # no header keeps a leading space


@dataclass(frozen=True, eq=False)
class Links:
    """Pairs of rows: ``series`` names ``named``. ``unknown`` holds, by row, a name that fits no series."""

    series: Ints
    named: Ints
    unknown: dict[int, str]

    @classmethod
    def from_column(cls, panel: Panel, column: str, anywhere: bool = False) -> "Links":
        """A name is an item, a style, a location, or a whole key joined by "/". It means the series that
        is otherwise like the one that names it; with ``anywhere``, failing that, any so named.

        >>> items = pl.DataFrame({"item": ["a", "b", "c"], "replaces": [None, None, "a, b"]})
        >>> Links.from_column(Panel.from_arrays(np.ones((3, 2)), items=items), "replaces").named.tolist()
        [0, 1]
        """
        pairs, unknown = [], dict[int, str]()
        if column in panel.items.columns and (cells := panel.items[column]).null_count() < len(panel):
            finder = _Finder(panel, anywhere)
            for row in cells.is_not_null().arg_true():
                cell = str(cells[row]).strip()
                parts = [cell] if finder.knows(cell) else map(str.strip, _SEPARATOR.split(cell))
                for name in filter(None, parts):
                    found = [other for other in finder.find(row, name) if other != row]
                    pairs += [(row, other) for other in found]
                    unknown |= {} if found or finder.knows(name) else {row: name}
        series, named = np.array(sorted(set(pairs)), np.int64).reshape(-1, 2).T
        return cls(series, named, unknown)


class _Finder:
    def __init__(self, panel: Panel, anywhere: bool) -> None:
        keys = sorted(panel.key_names, key=lambda key: key == panel.location)
        size, colour, style = (column_of(panel, spellings) for spellings in (SIZE, COLOUR, STYLE))
        # For each column that a name may come from: the other columns that must agree, strictest first.
        self.agreements = {key: [tuple(other for other in keys if other != key)] for key in keys}
        if style and style not in keys:
            same = tuple(filter(None, (panel.location, size)))
            self.agreements = {keys[0]: [], style: [(*same, colour or style), same]} | self.agreements
        self.agreements[_WHOLE_KEY] = [()]
        for options in self.agreements.values() if anywhere else ():
            options += [(size,), ()] if size else [()]
        table = panel.attributes.with_columns(pl.concat_str(panel.key_names, separator="/").alias(_WHOLE_KEY))
        self.values = cache(lambda name: table[name].cast(pl.String).str.replace_all(" / ", "/").to_list())
        self.rows_by = cache(self._rows_by)

    def knows(self, name: str) -> bool:
        return any((name.replace(" / ", "/"),) in self.rows_by(column) for column in self.agreements)

    def find(self, row: int, name: str) -> list[int]:
        name = name.replace(" / ", "/")
        column = next((column for column in self.agreements if (name,) in self.rows_by(column)), None)
        for same in self.agreements[column] if column else ():
            key = (name, *(self.values(other)[row] for other in same))
            if found := self.rows_by(column, *same).get(key):
                return found
        return []

    def _rows_by(self, *columns: str) -> dict[tuple[str, ...], list[int]]:
        rows = defaultdict(list)
        for row, key in enumerate(zip(*map(self.values, columns), strict=True)):
            rows[key].append(row)
        return dict(rows)
