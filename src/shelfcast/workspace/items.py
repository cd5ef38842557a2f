"""The number by which the database knows each stocked key, and how keys are found again in later files."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import sqlalchemy as sa

from shelfcast.core.tables import beside_keys
from shelfcast.workspace.database import Reading, Writing
from shelfcast.workspace.schema import items

if TYPE_CHECKING:  # importing it would load Numba
    from shelfcast.core.arrays import Ints

SEPARATOR = "\x1f"
_FEW = 2_000  # items that are asked for by number; for more, reading them all is quicker


def joined(keys: pl.DataFrame) -> pl.Series:
    return keys.select(key=pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator=SEPARATOR))["key"]


def shown(key: str) -> str:
    return key.replace(SEPARATOR, " / ")


def positions(texts: pl.Series, known: pl.Series) -> Ints:
    """The place of each text among the known ones, or -1."""
    places = known.alias("text").to_frame().with_row_index().unique("text", keep="first")
    found = texts.alias("text").to_frame().join(places, on="text", how="left", maintain_order="left")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def named_key(key: pl.Series | pl.Expr, names: str) -> list[pl.Expr]:
    parts = (pl.lit(key) if isinstance(key, pl.Series) else key).str.split(SEPARATOR)
    return [
        parts.list.get(at, null_on_oob=True).alias(name) for at, name in enumerate(names.split(SEPARATOR))
    ]


@dataclass(frozen=True)
class Items:
    """``table`` has each item's ``id``, ``key`` and ``key_names``, in the order of the ids."""

    table: pl.DataFrame

    @classmethod
    def read(cls, db: Reading, ids: Collection[int] | None = None) -> Items:
        wanted = (
            sa.true()
            if ids is None or len(ids) > _FEW
            else items.c.id.in_(list(ids) or [db.next_id(items) - 1])
        )
        return cls(db.frame(items.select().where(wanted).order_by(items.c.id)))

    def refreshed(self, db: Reading) -> Items:
        """These, unless items have been added since they were read."""
        return self if db.next_id(items) == self.size else Items.read(db)

    @cached_property
    def size(self) -> int:
        """The length of an array by item id."""
        return int(self.table["id"].to_numpy().max(initial=0)) + 1

    def keys_of(self, ids: pl.Series) -> pl.DataFrame:
        """The key columns of these items, under the names that the last of them has."""
        found = self.table[self.table["id"].search_sorted(ids)]
        names = (found if len(found) else self.table)["key_names"].last()
        return found.select(named_key(pl.col("key"), str(names or "item")))

    def beside(self, lines: pl.DataFrame) -> pl.DataFrame:
        """The lines after their items' keys, which take the place of ``item_id``."""
        rest = lines.drop("item_id")
        return beside_keys(self.keys_of(lines["item_id"]), rest.get_columns())

    def rows_in(self, keys: pl.DataFrame) -> Ints:
        """For each item id, the row of ``keys`` that it is, or -1. The columns may have been renamed or
        reordered since, and Excel may have dropped a leading zero."""
        from shelfcast.io.keys.matching import respelt

        rows, known = np.full(self.size, -1), joined(keys)
        rows[self.table["id"]] = positions(self.table["key"], known)
        for (names,), strays in self.table.filter(rows[self.table["id"]] < 0).group_by("key_names"):
            own = strays.select(named_key(pl.col("key"), str(names).casefold()))
            if sorted(own.columns) == sorted(map(str.casefold, keys.columns)):
                own = own.select(map(str.casefold, keys.columns))
            if own.width == keys.width:
                # Spelt among all items, so that an item 7 which has gone is not taken for the item 007.
                both = zip(own, keys, strict=True)
                found = positions(joined(pl.DataFrame([respelt(old, new) for old, new in both])), known)
                rows[strays["id"]] = np.where(np.isin(found, rows), -1, found)
        return rows


def registered(db: Writing, keys: pl.DataFrame, known: Items) -> Ints:
    """The id of each key. New keys get one, and known ones take today's spelling."""
    known = known.refreshed(db)
    rows, ids = known.rows_in(keys), np.zeros(len(keys), np.int64)
    ids[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    new = ids == 0
    ids[new] = known.size + np.arange(new.sum())
    now = pl.DataFrame({"id": ids, "key": joined(keys), "key_names": SEPARATOR.join(keys.columns)})
    db.fill(items, now.filter(new))
    db.update(items, now.filter(~new).join(known.table, on=now.columns, how="anti"))
    return ids
