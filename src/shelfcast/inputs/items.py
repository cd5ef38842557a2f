"""The items file: attributes and listing dates, and the series that have no sales yet."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfcast.core.arrays import Bools
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.inputs import keys, limits, names, values
from shelfcast.inputs.record import counted, listed
from shelfcast.inputs.table import Table

_LIVE = r"^(1|true|yes|y|x|active|live|on sale|attivo|si|是|在售|出售中)$"
_ROW = " row"  # no header keeps a leading space
_TRADING_DAYS = 91  # a shop that sold nothing for this long gets no new items


def with_items(panel: Panel, table: Table, others: list[Table]) -> Panel:
    """Join attributes and add new series. ``others``, the plan and stock, may say where a new item is sold."""
    columns = keys.key_columns(table, panel)
    if not columns:
        columns = dict(list(keys.attribute_columns(table, panel).items())[:1])
    if not columns and (len(panel) > 1 or len(table) > 1):
        keys.match_keys(table, panel)
    nameless = np.all(
        [table.cells[column].blank() for column in columns.values()] or [[False] * len(table)], axis=0
    )
    table = table.without(nameless, "blank-keys", "without a key")
    if not len(table):
        return panel
    described = _described(table, panel, columns)
    if columns and set(columns) <= set(panel.key_names):
        panel = _with_new_series(panel, table, columns, described, others)
    levels = keys.match_levels(table, panel, columns, must_match=False)
    found, named, items = np.zeros(len(table), np.bool_), np.zeros(len(panel), np.bool_), panel.items
    for rows, match in levels:
        own = _one_row_a_key(table.take(rows), described[rows], match, panel)
        own = own.select(pl.all().gather(pl.Series(match.of_series).replace(-1, None))) if own.width else own
        items = items.with_columns(_over(column, items) for column in own)
        found[rows], named = match.found[match.of_row], named | (match.of_series >= 0)
    ended = ~found & _ended(described, panel)
    if not ended.all():
        keys.report(table.take(~ended), panel, found[~ended], named, columns)
    return replace(panel, items=items)


def _described(table: Table, panel: Panel, columns: dict[str, str]) -> pl.DataFrame:
    """Every column but the keys, typed, under the name that the panel has for it if it has one."""
    listing = {table.find(*spellings): name for name, spellings in names.LISTING.items()}
    present, described = {name: name for name in panel.items.columns}, []
    for column in (column for column in table.columns if column not in columns.values()):
        header = table.header(column)
        if column in listing:
            described.append(values.listing(table, column, listing[column]))
        elif (
            names.is_row_number(header)
            or table.cells[column].blank().all()
            or column in table.find_all(*names.REMARKS)
        ):
            table.record.role(table.name, header, "left out")
            continue
        elif names.is_personal(header) and not names.is_trait(header):
            table.record.role(table.name, header, "left out: identifies customers")
            continue
        else:
            name = next(iter(names.find(present, [header])), header)
            described.append(
                values.attribute(table, column).alias(name if name not in panel.key_names else column + "_")
            )
        table.record.role(table.name, header, listing.get(column, "attribute").replace("_", " "))
    frame = pl.DataFrame([pl.Series(_ROW, np.arange(len(table))), *described])
    if links := [name for name in ("replaces",) if name in frame.columns and (item := _item_key(panel))]:
        known = pl.concat([panel.items[str(item)], *([table.text(columns[item])] if item in columns else [])])
        frame = frame.with_columns(keys.respelt(frame[name], known) for name in links)
    return frame


def _item_key(panel: Panel) -> str | None:
    others = [key for key in panel.key_names if key != panel.location]
    return next(iter(names.among(others, names.ITEM) or others), None)


def _ended(described: pl.DataFrame, panel: Panel) -> Bools:
    if "end_date" not in described.columns:
        return np.zeros(len(described), np.bool_)
    return np.asarray(described["end_date"].to_numpy() <= panel.periods.ends()[-1])


def _one_row_a_key(table: Table, described: pl.DataFrame, match: keys.Match, panel: Panel) -> pl.DataFrame:
    """Rows of one key must agree, unless the file is finer than the key: by size or shop, say."""
    described = described.with_columns(pl.Series(_ROW, match.of_row))
    groups = described.group_by(_ROW)
    columns = described.columns[1:]
    if len(described) == described[_ROW].n_unique():
        return described.sort(_ROW).select(columns)
    spread = groups.agg(pl.col(columns).drop_nulls().n_unique())
    varying = [column for column in columns if (spread[column] > 1).any()]
    finer = names.among(varying, (*names.LOCATION, *names.VARIANT, *names.ITEM, *names.OTHER_CODE))
    if varying and not finer:
        key = spread.filter(pl.col(varying[0]) > 1)[_ROW].min()
        rows = np.flatnonzero(match.of_row == key)
        raise InputError(
            f"{table.name}, rows {', '.join(map(str, table.rows[rows[:5]]))}: the same item has the "
            f"'{varying[0]}' {listed(described[varying[0]][rows].drop_nulls().unique().sort())}. Keep one row for it."
        )
    merged = [
        pl.col(c).min()
        if c == "launch_date" or c not in varying
        else pl.lit(None, described[c].dtype).alias(c)
        for c in columns
        if c != "end_date"
    ]
    if "end_date" in columns:
        merged.append(pl.when(~pl.col("end_date").has_nulls()).then(pl.col("end_date").max()))
    return groups.agg(merged).sort(_ROW).select(columns)


def _over(new: pl.Series, items: pl.DataFrame) -> pl.Series:
    """A column of the items file, with what was known before where it is blank."""
    if new.name not in items.columns:
        return new
    old = items[new.name]
    new, old = (new, old) if new.dtype == old.dtype else (new.cast(pl.String), old.cast(pl.String))
    return new.fill_null(old)


def _with_new_series(
    panel: Panel, table: Table, columns: dict[str, str], described: pl.DataFrame, others: list[Table]
) -> Panel:
    levels = keys.match_levels(table, panel, columns, must_match=False)
    whole = [m.keys.filter(~m.found) for _, m in levels if len(m.columns) == len(panel.key_names)]
    stated = pl.concat([panel.keys.clear(), *whole])
    new, any_found = [], any(match.found.any() for _, match in levels)
    for rows, match in levels:
        live = ~match.found[match.of_row] & ~_ended(described[rows], panel)
        unseen = pl.concat([match.keys[match.of_row], described[rows].drop(_ROW)], how="horizontal").filter(
            live
        )
        unseen = unseen.unique(match.columns, keep="first", maintain_order=True)
        if len(match.columns) < len(panel.key_names) and len(unseen):
            unseen = _placed(
                unseen.join(stated, on=match.columns, how="anti"), match.columns, panel, table, others
            )
        new.append(unseen.select(panel.key_names) if len(unseen) else stated.clear())
    added = pl.concat(new).unique().sort(panel.key_names)
    if added.is_empty():
        return panel
    examples = listed(" / ".join(key) for key in added.head(6).rows())
    message = f"Added {counted(len(added), 'series')} without sales, as new: {examples}."
    suspect = not any_found and "launch_date" not in described.columns
    message += " No row matches the sales: check that both use the same codes." if suspect else ""
    table.note("new-series", message, len(added), warn=suspect)
    limits.check_size(table.name, len(panel) + len(added), panel.periods)
    return _extended(panel, added)


def _placed(
    unseen: pl.DataFrame, given: tuple[str, ...], panel: Panel, table: Table, others: list[Table]
) -> pl.DataFrame:
    """Whole keys for rows that give only part of one.

    The plan or stock file decides, if it names the item. Otherwise it goes where the item that it replaces
    is sold, or else to every shop that is trading. A new shop gets the items that half of the shops sell.
    """
    rest, placed = [key for key in panel.key_names if key not in given], []
    recent = (panel.sales[:, -panel.freq.periods_in(_TRADING_DAYS, at_least=3) :] > 0).any(axis=1)
    trading = panel.items.filter(recent | ~recent.any())
    for other in others:
        if len(columns := keys.key_columns(other, _extended_keys(panel, unseen, given))) == len(
            panel.key_names
        ):
            named = keys.match_on(other, _extended_keys(panel, unseen, given), columns).keys
            placed.append(
                named.filter(pl.all_horizontal(pl.col(rest) != "")).join(unseen, on=given, how="semi")
            )
    unseen = unseen.join(pl.concat([panel.keys.clear(), *placed]), on=given, how="anti")
    if "replaces" in unseen.columns and (item := _item_key(panel)) in given:
        former = panel.keys.select(*rest, replaces=item)
        placed.append(unseen.join(former, on="replaces").select(panel.key_names))
        unseen = unseen.join(placed[-1], on=given, how="anti")
    if len(unseen):
        usual = trading.group_by(rest).len()
        if given == (panel.location,):
            usual = usual.filter(2 * pl.col("len") >= trading[given[0]].n_unique())
        limits.check_size(table.name, len(panel) + len(unseen) * len(usual), panel.periods)
        placed.append(unseen.select(given).join(usual.select(rest), how="cross").select(panel.key_names))
        message = (
            f"{counted(len(unseen), 'new row')} without {listed(rest)} got {len(usual):,} series each, from those "
            f"now selling. To choose, add a column {listed(rest)} or name them in the plan or stock file."
        )
        table.note("new-series-placed", message, len(unseen), warn=len(usual) > 1)
    return pl.concat([panel.keys.clear(), *placed])


def _extended_keys(panel: Panel, unseen: pl.DataFrame, given: tuple[str, ...]) -> Panel:
    """Enough of a panel to match keys against: its own and the new ones."""
    return replace(panel, items=pl.concat([panel.keys, unseen.select(given)], how="diagonal").fill_null(""))


def _extended(panel: Panel, added: pl.DataFrame) -> Panel:
    """New series inherit the attributes that follow from one of their keys, such as a shop's region."""
    for column in panel.items.columns[len(panel.key_names) :]:
        for key in panel.key_names:
            pairs = panel.items.select(key, column).drop_nulls().unique()
            if len(pairs) == pairs[key].n_unique() < len(panel) and column not in added.columns:
                added = added.join(pairs, on=key, how="left")
    items = pl.concat([panel.items, added], how="diagonal")
    order = np.argsort(group_numbers(items, panel.key_names))

    def longer(array: NDArray[Any], filler: float | bool) -> NDArray[Any]:
        return np.concatenate([array, np.full((len(added), array.shape[1]), filler, array.dtype)])[order]

    lone = len(panel) == 1
    return replace(
        panel,
        items=items[order],
        sales=longer(panel.sales, np.nan),
        absent=longer(panel.absent, True),
        in_stock=None if panel.in_stock is None else longer(panel.in_stock, np.nan),
        drivers=tuple(
            d if d.shared and not lone else replace(d, values=longer(d.values, np.nan)) for d in panel.drivers
        ),
    )


def listed_as_live(panel: Panel) -> Bools:
    """Series with an end date still to come, or with a launch date after their last sale."""
    sold = panel.sales > 0
    last_sale = np.where(sold.any(axis=1), sold.shape[1] - 1 - sold[:, ::-1].argmax(axis=1), sold.shape[1])
    return (panel.listing("end_date") >= len(panel.periods)) | (panel.listing("launch_date") > last_sale)


def marked_live(panel: Panel, table: Table) -> Bools:
    """Series that a column such as ``active`` says are on sale."""
    live, columns = np.zeros(len(panel), np.bool_), keys.key_columns(table, panel)
    if (column := table.find(*names.ACTIVE)) and columns:
        marked = table.take(table.cells[column].as_text().matches(_LIVE))
        live = keys.match_on(marked, panel, columns).of_series >= 0
    return live
