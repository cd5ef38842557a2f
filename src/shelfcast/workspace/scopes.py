"""What a decision applies to: one item, a group such as a category or a supplier, or everything."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from shelfcast.core.errors import InputError
from shelfcast.workspace.items import SEPARATOR, joined

if TYPE_CHECKING:  # the order book starts sooner without Numba, which these and the imports below load
    from shelfcast.core.arrays import Ints

Scope = Mapping[str, str]  # values by the name of a key or attribute; empty for everything


def described(scope: Scope) -> str:
    return ", ".join(f"{name} {value}" for name, value in scope.items()) or "everything"


@dataclass(eq=False)
class Labels:
    """Keys and attributes, indexed so that thousands of scopes are each found at once."""

    table: pl.DataFrame
    _indexes: dict[tuple[str, ...], tuple[dict[str, int], Ints, Ints]] = field(default_factory=dict)

    def rows(self, scope: Scope) -> Ints:
        """The rows in a scope: none, if it names a column that has gone."""
        if not scope:
            return np.arange(len(self.table))
        if (names := tuple(scope)) not in self._indexes:
            self._indexes[names] = self._index(names)
        places, order, edges = self._indexes[names]
        place = places.get(SEPARATOR.join(scope.values()))
        return order[:0] if place is None else order[edges[place] : edges[place + 1]]

    def checked(self, scope: Mapping[str, object]) -> dict[str, str]:
        """The scope in the spelling of the files. One that names nothing is refused."""
        from shelfcast.core.selection import column_called

        if not scope:
            return {}
        spelt = {column_called(self.table, name): str(value).strip() for name, value in scope.items()}
        if not len(self.rows(spelt := dict(sorted(spelt.items())))):
            from shelfcast.io.keys.matching import respelt

            known = self.table.select(pl.col(list(spelt)).cast(pl.String))
            spelt = {name: respelt(pl.Series([value]), known[name]).item() for name, value in spelt.items()}
        if not len(self.rows(spelt)):
            example = described(self.table.select(list(spelt)).row(0, named=True))
            raise InputError(f"Nothing in the latest run has {described(spelt)}. It has, for one, {example}.")
        return spelt

    def _index(self, names: tuple[str, ...]) -> tuple[dict[str, int], Ints, Ints]:
        from shelfcast.core.column_names import among

        known = self.table.columns
        columns = [name if name in known else next(iter(among(known, [name])), "") for name in names]
        if not all(columns):
            return {}, np.zeros(0, np.int64), np.zeros(1, np.int64)
        texts = joined(self.table.select(columns))
        order = texts.arg_sort().to_numpy().astype(np.int64)
        runs = texts.gather(order).rle().struct.unnest()
        return {text: at for at, text in enumerate(runs["value"])}, order, np.append(0, runs["len"].cum_sum())
