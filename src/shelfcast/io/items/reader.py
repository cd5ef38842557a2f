"""The items file: attributes and listing dates, and the series that have no sales yet."""

from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.core.text import listed
from shelfcast.io.items.new_series import RANGE, item_key, with_new_series
from shelfcast.io.keys import matching
from shelfcast.io.tables import values
from shelfcast.io.tables.cells import Cells
from shelfcast.io.tables.table import Table

_LIVE = r"^(1|true|yes|y|x|active|live|on sale|attivo|si|是|在售|出售中)$"
_ROW = " row"  # no header keeps a leading space


def with_items(panel: Panel, table: Table, others: list[Table]) -> Panel:
    """Join attributes and add new series. ``others``, the plan and stock, may say where those are sold."""
    columns = matching.key_columns(table, panel)
    columns = columns or dict(list(matching.attribute_columns(table, panel).items())[:1])
    if columns:
        nameless = np.all([table.blank(column) for column in columns.values()], axis=0)
        table = table.without(nameless, "blank-keys", "without a key")
    elif len(panel) > 1 or len(table) > 1:
        raise matching.no_key_error(table, panel)
    if not len(table):
        return panel
    described = _described(table, panel, columns)
    current = np.ones(len(table), np.bool_)
    if "end_date" in described.columns:
        current = ~(described["end_date"].to_numpy() <= panel.periods.ends()[-1])
    if columns and set(columns) <= set(panel.key_names):
        listing = described.select(c for c in (_ROW, "launch_date", "replaces") if c in described.columns)
        ranges = _ranges(panel, table, columns, described)
        panel = with_new_series(panel, table.take(current), columns, listing.filter(current), others, ranges)
    found, named, items = np.zeros(len(table), np.bool_), np.zeros(len(panel), np.bool_), panel.items
    for rows, match in matching.match_levels(table, panel, columns, must_match=False):
        places = pl.Series(match.of_series).replace(-1, None)
        own = _one_row_a_key(table.take(rows), described[rows], match)
        items = items.with_columns([_over(column.gather(places), items) for column in own])
        found[rows], named = match.found[match.of_row], named | (match.of_series >= 0)
    if (relevant := found | current).any():
        matching.report(table.take(relevant), panel, found[relevant], named, columns)
    return replace(panel, items=items)


def _described(table: Table, panel: Panel, columns: dict[str, str]) -> pl.DataFrame:
    """Every column but the keys, typed, under the name that the panel has for it if it has one."""
    listing = {table.find(*spellings): name for name, spellings in names.LISTING.items()}
    described = [pl.Series(_ROW, np.arange(len(table)))]
    for column, header in table.drop(*columns.values()).headers.items():
        remark = names.is_row_number(header) or column in table.find_all(*names.REMARKS)
        if column in listing:
            described.append(values.listing(table, column, listing[column]))
            table.role(column, listing[column].replace("_", " "))
        elif remark or table.blank(column).all() or names.among(panel.key_names, [header]):
            table.role(column, "left out")
        elif names.is_personal(header):
            table.role(column, "left out: identifies people")
        else:
            name = next(iter(names.among(panel.items.columns, [header])), header)
            described.append(values.attribute(table, column).alias(name))
            table.role(column, "attribute")
    frame, item = pl.DataFrame({series.name: series for series in described}), item_key(panel)
    if "replaces" in frame.columns and item:
        known = pl.concat([panel.items[item], *([table.text(columns[item])] if item in columns else [])])
        frame = frame.with_columns(matching.respelt(frame["replaces"], known))
    return frame


def _ranges(
    panel: Panel, table: Table, columns: dict[str, str], described: pl.DataFrame
) -> list[pl.DataFrame]:
    """A table of items and their group for each level of grouping, from the style up to the department."""
    if (item := item_key(panel)) is None or item not in columns:
        return []
    codes = matching.respelt(table.text(columns[item]), panel.items[item]).alias(item)
    files = described.with_columns(codes), panel.items
    known = dict.fromkeys(name for file in files for name in file.columns if name != item)
    return [
        pl.concat(
            file.select(item, pl.col(name).cast(pl.String).alias(RANGE)) for file in files if name in file
        )
        .drop_nulls()
        .unique()
        for spelling in names.RANGES
        for name in names.among(known, [spelling])
    ]


def _one_row_a_key(table: Table, described: pl.DataFrame, match: matching.Match) -> pl.DataFrame:
    """Rows of one key must agree, unless the file is finer than the key: by size or shop, say."""
    described, columns = described.with_columns(pl.Series(_ROW, match.of_row)), described.columns[1:]
    if not columns or len(described) == described[_ROW].n_unique():
        return described.sort(_ROW).select(columns)
    groups = described.group_by(_ROW)
    spread = groups.agg(pl.col(column).drop_nulls().n_unique() for column in columns)
    varying = [column for column in columns if (spread[column] > 1).any()]
    if varying and not names.among(
        varying, (*names.LOCATION, *names.VARIANT, *names.ITEM, *names.OTHER_CODE)
    ):
        rows = np.flatnonzero(match.of_row == spread.filter(pl.col(varying[0]) > 1)[_ROW].min())
        given = listed(described[varying[0]][rows].drop_nulls().unique().sort())
        raise InputError(
            f"{table.name}, rows {', '.join(map(str, table.rows[rows[:5]]))}: the same item has the "
            f"'{varying[0]}' {given}. Keep one row for it."
        )

    def agreed(name: str) -> pl.Expr:
        column = pl.col(name)
        if name == "end_date":
            return pl.when(~column.has_nulls()).then(column.max())
        if name == "launch_date":
            return column.min()
        return pl.when(column.drop_nulls().n_unique() == 1).then(column.min())

    return groups.agg(map(agreed, columns)).sort(_ROW).select(columns)


def _over(new: pl.Series, items: pl.DataFrame) -> pl.Series:
    """A column of the items file, with what was known before where it is blank."""
    if new.name not in items.columns:
        return new
    old = items[new.name]
    new, old = (new, old) if new.dtype == old.dtype else (Cells(new).text(), Cells(old).text())
    return new.fill_null(old)


def listed_as_live(panel: Panel) -> Bools:
    """Series with an end date still to come, or with a launch date after their last sale."""
    relaunched = panel.listing("launch_date") > panel.last_sale
    return np.asarray(relaunched | (panel.listing("end_date") >= len(panel.periods)))


def marked_live(panel: Panel, table: Table) -> Bools:
    """Series that a column such as ``active`` says are on sale."""
    live, columns = np.zeros(len(panel), np.bool_), matching.key_columns(table, panel)
    if (column := table.find(*names.ACTIVE)) and columns:
        marked = table.take(table.cells[column].as_text().matches(_LIVE))
        live = matching.match_on(marked, panel, columns).of_series >= 0
    return live
