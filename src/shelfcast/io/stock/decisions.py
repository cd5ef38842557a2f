"""A planner's own moves and markdowns, as tables in the spelling of the stock's keys."""

import polars as pl

from shelfcast.core import column_names
from shelfcast.io.keys.matching import respelt
from shelfcast.io.stock.columns import amounts, spellings
from shelfcast.io.tables.table import Table


def read_moves(table: Table, keys: pl.DataFrame, place: str) -> pl.DataFrame:
    """The item's keys, ``from``, ``to`` and ``quantity``. ``place`` is the key for the store."""
    ends = [respelt(table.text(table.require(end)), keys[place]).alias(end) for end in ("from", "to")]
    column = table.require(*spellings("quantity"))
    table.refuse(column, table.cells[column].blank(), "is no quantity. Give 0 to drop the move.")
    quantity = pl.Series("quantity", amounts(table, "quantity", column))
    return pl.DataFrame([*_keys(table, keys.drop(place)), *ends, quantity])


def read_markdowns(table: Table, keys: pl.DataFrame) -> pl.DataFrame:
    """The ``keys``, ``date`` and ``discount``, which may be written 0.2, 20% or 20."""
    day, column = table.require("date", *column_names.DATE, *column_names.START), table.require("discount")
    given = amounts(table, "discount", column)
    discount = given / (1 + 99 * ((given > 1) & ~table.percent(column)))
    table.refuse(column, ~(discount < 1), "is no discount. Give a share under 100%, or 0 for none.")
    table.refuse(day, table.cells[day].blank(), "is no date. Give the first day of the price.")
    return pl.DataFrame(
        [*_keys(table, keys), pl.Series("date", table.dates(day)), pl.Series("discount", discount)]
    )


def _keys(table: Table, keys: pl.DataFrame) -> list[pl.Series]:
    """A key that none of the others is needed beside may stand alone."""
    found = {key.name: respelt(table.text(column), key) for key in keys if (column := table.find(key.name))}
    if len(found) < keys.width and (not found or keys.select(list(found)).is_duplicated().any()):
        table.require(next(name for name in keys.columns if name not in found))
    if len(found) == keys.width:
        return [texts.alias(name) for name, texts in found.items()]
    named = pl.DataFrame(found).join(keys, list(found), "left", maintain_order="left", nulls_equal=True)
    return named.select(keys.columns).get_columns()
