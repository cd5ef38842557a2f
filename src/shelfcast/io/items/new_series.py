"""Series that the items file names and the sales do not."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfcast.core import column_names as names
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.core.text import counted, listed, listed_keys
from shelfcast.io.keys import matching
from shelfcast.io.tables import limits
from shelfcast.io.tables.table import Table

TRADING_DAYS = 91  # a shop that sold nothing for this long gets no new items
RANGE = " range"  # no header keeps a leading space


def item_key(panel: Panel) -> str | None:
    """The key that names the item."""
    others = [key for key in panel.key_names if key != panel.location]
    return next(iter(names.among(others, names.ITEM) or others), None)


def with_new_series(
    panel: Panel,
    table: Table,
    columns: dict[str, str],
    listing: pl.DataFrame,
    others: list[Table],
    ranges: list[pl.DataFrame],
) -> Panel:
    """Add a series for each unknown key of the items ``table``, whose ``listing`` columns are given.

    ``others``, the plan and the stock, may say which shops carry an item that ``table`` gives no shop for.
    So may ``ranges``: tables of items and their `RANGE`, the finest first.
    """
    levels = matching.match_levels(table, panel, columns, must_match=False)
    unknown = {
        match.columns: match.keys[match.of_row].hstack(listing[rows]).filter(~match.found[match.of_row])
        for rows, match in levels
    }
    whole = unknown.pop(panel.key_names, panel.keys.clear()).select(panel.key_names)
    placed = [
        _placed(rows.join(whole, on=given, how="anti"), given, panel, table, others, ranges)
        for given, rows in unknown.items()
        if given
    ]
    added = pl.concat([whole, *placed, _twins(panel, table, columns, listing)]).unique().sort(panel.key_names)
    if added.is_empty():
        return panel
    limits.check_size(table.name, len(panel) + len(added), panel.periods)
    examples = listed_keys(added, 5)
    message = f"Added {counted(len(added), 'series')} without sales, as new: {examples}."
    suspect = "launch_date" not in listing.columns and not any(match.found.any() for _, match in levels)
    doubt = " No row matches the sales: check that both use the same codes." if suspect else ""
    table.note("new-series", message + doubt, len(added), warn=suspect)
    return _extended(panel, added)


def _twins(panel: Panel, table: Table, columns: dict[str, str], listing: pl.DataFrame) -> pl.DataFrame:
    """Coming launches whose code differs only in spelling from that of another row, as 85184c and 85184C."""
    if len(panel.key_names) > 1 or "launch_date" not in listing.columns:
        return panel.keys.clear()
    given = table.text(columns[key := panel.key_names[0]]).alias(key)
    meant = matching.respelt(given, panel.items[key])
    coming = pl.Series(listing["launch_date"].to_numpy() > panel.periods.ends()[-1])
    return given.filter(coming & (meant != given) & meant.is_in(given.implode())).to_frame()


def _placed(
    rows: pl.DataFrame,
    given: tuple[str, ...],
    panel: Panel,
    table: Table,
    others: list[Table],
    ranges: list[pl.DataFrame],
) -> pl.DataFrame:
    """Whole keys for rows that give only part of one.

    The plan or stock file decides, if it names the item. Otherwise it goes where the item that it replaces
    is sold, or else where its range is, or else to every shop that is trading. A new shop gets the items that
    half of the shops sell.
    """
    rest, item = [key for key in panel.key_names if key not in given], item_key(panel)
    if rows.is_empty():
        return panel.keys.clear()
    placed = _named_elsewhere(rows.select(given), panel, others)
    rows = rows.join(placed, on=given, how="anti")
    if "replaces" in rows.columns and item in given:
        successors = rows.join(panel.keys.select(*rest, replaces=item), on="replaces")
        placed = pl.concat([placed, successors.select(panel.key_names)])
        rows = rows.join(successors, on=given, how="anti")
    if (rows := rows.select(given).unique()).is_empty():
        return placed
    recent = (panel.sales[:, -panel.freq.periods_in(TRADING_DAYS, at_least=3) :] > 0).any(axis=1)
    trading = panel.keys.filter(np.asarray(recent | ~recent.any()))
    usual = trading.group_by(rest).len(" count")
    if given == (panel.location,):
        usual = usual.filter(2 * pl.col(" count") >= trading[given[0]].n_unique())
    limits.check_size(table.name, len(panel) + len(rows) * len(usual), panel.periods)
    guessed, left = [], rows
    for of_item in ranges if item in given else ():
        carried = trading.join(of_item, on=item).select(*rest, RANGE).unique()
        guessed.append(left.join(of_item, on=item).join(carried, on=RANGE).select(panel.key_names).unique())
        left = left.join(guessed[-1], on=given, how="anti")
    guessed.append(left.join(usual, how="cross").select(panel.key_names))
    message = (
        f"The new rows without {listed(rest)} ({len(rows):,} in all) became "
        f"{counted(sum(map(len, guessed)), 'series')}, like those now selling. "
        f"To choose, add a column {listed(rest)}, or name them in the plan or stock."
    )
    table.note("new-series-placed", message, len(rows), warn=len(usual) > 1)
    return pl.concat([placed, *guessed])


def _named_elsewhere(partial: pl.DataFrame, panel: Panel, others: list[Table]) -> pl.DataFrame:
    """The whole keys in other files that begin with these partial ones."""
    known = replace(panel, items=pl.concat([panel.keys, partial], how="diagonal").fill_null(""))
    rest, named = [key for key in panel.key_names if key not in partial.columns], [panel.keys.clear()]
    for other in others:
        if len(columns := matching.key_columns(other, known)) == len(panel.key_names):
            specific = pl.all_horizontal(~pl.col(rest).str.contains(f"(?i)^$|{matching.EVERYTHING}"))
            whole = matching.match_on(other, known, columns).keys.filter(specific)
            named.append(whole.join(partial, on=partial.columns, how="semi"))
    return pl.concat(named)


def _extended(panel: Panel, added: pl.DataFrame) -> Panel:
    """New series inherit the attributes that follow from one of their keys, such as a shop's region."""
    for column in panel.attributes.drop(panel.key_names).columns:
        for key in panel.key_names:
            pairs = panel.items.select(key, column).drop_nulls().unique()
            if len(pairs) == pairs[key].n_unique() < len(panel) and column not in added.columns:
                added = added.join(pairs, on=key, how="left")
    items = pl.concat([panel.items, added], how="diagonal")
    order = np.argsort(group_numbers(items, panel.key_names))

    def longer(array: NDArray[Any], filler: float | bool = np.nan) -> NDArray[Any]:
        return np.concatenate([array, np.full((len(added), array.shape[1]), filler, array.dtype)])[order]

    own = [not driver.shared or len(panel) == 1 for driver in panel.drivers]
    return replace(
        panel,
        items=items[order],
        sales=longer(panel.sales),
        absent=longer(panel.absent, True),
        in_stock=None if panel.in_stock is None else longer(panel.in_stock),
        drivers=tuple(
            replace(driver, values=longer(driver.values)) if per_series else driver
            for driver, per_series in zip(panel.drivers, own, strict=True)
        ),
    )
