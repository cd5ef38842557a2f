"""Duplicate rows. Alike order lines add up, but an export that was pasted or saved twice counts once."""

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Ints
from shelfcast.core.errors import Choice, Question
from shelfcast.core.option_names import option
from shelfcast.core.text import listed
from shelfcast.io.sales.order_lines import order_column
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.tables.cells import count_rows, number_rows, one_row_each

_PASTED_ROWS = 8  # fewer distinct rows than this can all be doubled by chance
_DENSE = 0.8  # totals have a row for more than this share of their series and dates
_MOSTLY_DISTINCT = 0.9  # and few copies among them
_MOSTLY_DOUBLED = 0.8  # in a pasted run of days, this share of the rows occurs exactly twice


def newest_files(rows: SalesRows) -> SalesRows:
    """Where several files hold the same order, or the same series and date, keep the newest file's rows.

    The newest file is the one that reaches the latest date, and of those the last saved.
    """
    table = rows.table
    if len(table.files) == 1 or table.options.repeats == "add":
        return rows
    first, last = np.full(len(table.files), np.iinfo(np.int32).max), np.full(len(table.files), -1)
    np.minimum.at(first, table.origins, days := rows.day_numbers)
    np.maximum.at(last, table.origins, days)
    age = np.argsort(np.argsort(last, kind="stable"))[table.origins]
    if order := order_column(table):
        parts = [table.codes(order), days, *_places(rows)]
        # Shops may number their orders alike. Then the two differ in their time, or mostly in their items.
        # Only the minutes within a quarter of an hour count, as the exports may differ in time zone.
        parts += [] if rows.hours is None else [((rows.hours * 60 + 1e-6) % 15).astype(np.int32)]
        if _shared([*parts, rows.series], age) < 0.5 * _shared(parts, age) >= 1:
            parts.append(rows.series)
    else:
        parts = [rows.series, days, *([] if rows.hours is None else [(rows.hours * 3600).astype(np.int32)])]
    fact, count = number_rows(parts, len(rows))
    newest = np.zeros(count, np.int64)
    np.maximum.at(newest, fact, age)
    stale = age < newest[fact]
    if stale.any() and table.options.repeats is None and (not order or rows.hours is None):
        before, now = (np.bincount(fact, np.nan_to_num(rows.units) * part, count) for part in (stale, ~stale))
        alike = len(set(zip(first, last, strict=True))) == 1
        if alike and (before != now)[fact[stale]].mean() > 0.5 and stale.sum() >= _PASTED_ROWS:
            keys = [*map(table.header, rows.keys), "file"]
            raise Question(
                f"{listed(table.files)} give different sales for the same items and dates. Give "
                f"{option('id', keys)} if each is a shop of its own, {option('repeats', 'add')} to add them "
                f"up, or {option('repeats', 'drop')} to keep the newest.",
                "repeats",
                [
                    Choice("Each file is a shop", {"id": keys}, table.files[:3]),
                    Choice("Add them up", {"repeats": "add"}),
                    Choice("Keep the newest", {"repeats": "drop"}),
                ],
            )
    return rows.without(stale, "overlap", "that a newer file also holds")


def _shared(parts: list[Ints], files: Ints) -> int:
    """How often a combination of the parts occurs again in another file."""
    return count_rows([*parts, files], len(files)) - count_rows(parts, len(files))


def _places(rows: SalesRows) -> list[Ints]:
    places = {*rows.table.find_all(*names.LOCATION), *({"file"} & set(rows.keys))}
    return [rows.table.codes(column) for column in sorted(places)]


def repeats_a_date(rows: SalesRows) -> bool:
    return count_rows([rows.series, rows.day_numbers], len(rows)) < len(rows)


def once_each(rows: SalesRows) -> SalesRows:
    """Drop rows that are copies, not further orders."""
    table, days = rows.table, rows.day_numbers
    if table.options.repeats == "add":
        return rows
    columns = [
        cells.ranked()[1] for c, cells in table.cells.items() if not names.is_row_number(table.header(c))
    ]
    same, count = number_rows(columns, len(rows))
    if count == len(rows):
        return rows
    copies, examples = np.bincount(same), one_row_each(same, count)
    if table.options.repeats == "drop" or (not rows.lines and _one_row_a_period(rows, examples)):
        kept = np.ones(count, np.int64)
    else:
        kept = copies // _times_pasted(copies, days[examples])
    order = np.argsort(same, kind="stable")
    place = np.empty(len(rows), np.int64)
    place[order] = np.arange(len(rows)) - (np.cumsum(copies) - copies)[same[order]]
    what = (
        f"that repeat others exactly, as when an export is pasted in twice ({option('repeats', 'add')} "
        "keeps them)"
    )
    return rows.without(place >= kept[same], "pasted-twice", what, warn=True)


def _one_row_a_period(rows: SalesRows, distinct: Ints) -> bool:
    """Whether, copies aside, this is a table of totals: a row for each series and date, few missing."""
    series, days = rows.series[distinct], rows.day_numbers[distinct]
    if len(distinct) < _PASTED_ROWS or count_rows([series, days], len(distinct)) < len(distinct):
        return False
    dense = len(distinct) > _DENSE * (series.max() + 1) * len(np.unique(days))
    stray_copies = len(distinct) > _MOSTLY_DISTINCT * len(rows) and np.nanmedian(rows.units) > 1
    return bool((rows.units == 0).any() or (dense and stray_copies))


def _times_pasted(copies: Ints, days: Ints) -> Ints:
    """For each distinct row, how often it was pasted. That shows in all rows of a run of days."""
    if len(copies) > 2 and (whole := np.gcd.reduce(copies)) > 1:
        return np.full(len(copies), whole)
    day = np.unique(days, return_inverse=True)[1]
    doubled: Bools = np.bincount(day, copies % 2) == 0
    stretch = np.cumsum(np.diff(doubled, prepend=~doubled[0]))[day]
    size = np.bincount(stretch)
    plain = np.bincount(stretch, copies == 2) >= _MOSTLY_DOUBLED * size
    pasted = doubled[day] & (plain & (size >= _PASTED_ROWS))[stretch]
    return np.where(pasted, 2, 1)
