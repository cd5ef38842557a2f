"""Which stocked key replenishes which: stores from warehouses, to any depth."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.panel import series_ids
from shelfcast.core.text import listed
from shelfcast.io.keys.matching import respelt
from shelfcast.io.tables.table import Table


def sources(table: Table, keys: pl.DataFrame, supplied_by: pl.Series) -> Ints:
    """The row that supplies each row, or -1 for an outside supplier.

    ``supplied_by`` names a place. The source is the row for the same item at that place.
    """
    source, given = np.full(len(table), -1), supplied_by.is_not_null().to_numpy()
    if not given.any():
        return source
    spelt = {name: respelt(supplied_by, keys[name]) for name in keys.columns}
    inside = {name: spelt[name].is_in(keys[name].implode()).fill_null(False).to_numpy() for name in spelt}
    place = max(inside, key=lambda name: inside[name].sum(), default=None)
    linked = np.zeros(len(table), np.bool_) if place is None else inside[place]
    if outside := sorted(set(supplied_by.filter(given & ~linked))):
        message = f"No stock is listed at {listed(outside)}, so it counts as an outside supplier."
        table.warn("outside-source", message, len(outside))
    if place is None:
        return source
    rows = {key: row for row, key in enumerate(series_ids(keys))}
    wanted = series_ids(keys.with_columns(spelt[place].alias(place)))
    source[linked] = [rows.get(wanted[row], -1) for row in np.flatnonzero(linked)]
    problem = "the place in supplied_by has no row for this item. Add one, with on_hand 0 if it holds none."
    table.refuse(None, linked & (source < 0), problem)
    source[source == np.arange(len(source))] = -1
    above = source
    for _ in range(len(source).bit_length()):
        above = np.where(above >= 0, above[above], -1)
    table.refuse(
        None, above >= 0, "supplied_by leads round in a circle. Leave it blank where the chain starts."
    )
    return source
