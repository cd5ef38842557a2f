"""Plan columns such as "applies to", whose cells name an item, a category, a shop or several of them."""

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.io.keys import matching
from shelfcast.io.tables.cells import Cells
from shelfcast.io.tables.table import Table

_BETWEEN = r"\s*[,;、，；\n]\s*"


def by_attribute(table: Table, panel: Panel, dates: tuple[str, ...]) -> Table:
    """The plan with one name in a cell, under the key or attribute that has that name.

    >>> from shelfcast.io.tables.table import read_table
    >>> plan = read_table(pl.DataFrame({"for": ["0; 1"], "uplift": [2]}))
    >>> by_attribute(plan, Panel.from_arrays([[5], [6]]), ()).text("item").to_list()
    ['0', '1']
    """
    rest = table.drop(*dates, *table.find_all(*names.REMARKS))
    rest = rest.drop(*(c for c, header in rest.headers.items() if names.kind_of(header) is not Kind.OTHER))
    named = matching.selectors(rest, panel)
    labels = [*panel.key_names, *panel.items.drop(panel.key_names).select(pl.col(pl.String)).columns]
    whole = set(panel.key_names) <= set(named)
    for column in (column for column in rest.columns if rest.cells[column].is_text):
        own = next((name for name, source in named.items() if source == column), None)
        if own in panel.key_names or not (whole or rest.holds_numbers(column)):
            known = {name: panel.items[name] for name in dict.fromkeys([own or labels[0], *labels])}
            table = _in_own_columns(_one_a_row(table, column, known), column, known, named, own)
    return table


def _owners(texts: pl.Series, known: dict[str, pl.Series]) -> pl.Series:
    """For each text, the first of the columns that has it."""
    found = pl.Series([None] * len(texts), dtype=pl.String)
    for name, values in known.items():
        if (found.is_null() & texts.is_not_null()).any():
            held = matching.respelt(texts, values).is_in(values.implode()).fill_null(False)
            found = found.set(held & found.is_null(), name)
    return found


def _one_a_row(table: Table, column: str, known: dict[str, pl.Series]) -> Table:
    """A row for each name in a list. A name that itself has a comma is no list."""
    cells = table.cells[column]
    if not cells.values.str.contains(_BETWEEN).any():
        return table
    parts = cells.values.str.replace_all(_BETWEEN, "\n").str.split("\n")
    is_list = _owners(cells.values, known).is_null() & _owners(parts.list.first(), known).is_not_null()
    frame = pl.DataFrame({"whole": cells.values, "parts": parts, "is_list": is_list})[cells.positions]
    each = pl.when("is_list").then("parts").otherwise(pl.concat_list("whole"))
    rows = frame.select(name=each).with_row_index().explode("name")
    return table.take(rows["index"].to_numpy()).with_column(column, Cells.from_series(rows["name"]))


def _in_own_columns(
    table: Table, column: str, known: dict[str, pl.Series], named: dict[str, str], own: str | None
) -> Table:
    """Move each name to the column that it belongs in. An unknown name will match no series there."""
    cells = table.cells[column]
    given = cells.values.set(cells.values.str.contains(f"(?i){matching.EVERYTHING}").fill_null(False), None)
    found = _owners(given, known)
    if own is None and (2 * found.count() < given.count() or given.count() == cells.values.count() == 0):
        return table
    if (unknown := found.is_null() & given.is_not_null()).any():
        found = found.set(unknown, own or found.drop_nulls().mode().sort()[0])
    for name in found.drop_nulls().unique().sort():
        if name != own:
            target = named.setdefault(name, names.normalise(name))
            moved = Cells(given.set(found.ne_missing(name), None), cells.codes).text()
            moved = table.text(target).fill_null(moved) if target in table.cells else moved
            table = table.with_column(target, Cells.from_series(moved), table.headers.get(target, name))
    if own is None:
        table.role(column, "names series")
        return table.drop(column)
    away = np.asarray(cells.spread((found != own).fill_null(False)))
    return (
        table.with_column(column, Cells.from_series(cells.text().set(pl.Series(away), None)))
        if away.any()
        else table
    )
