"""Which lines are sales by their status. A status that is not understood is a question."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core import vocabulary
from shelfcast.core.arrays import Bools
from shelfcast.core.errors import Choice, Question
from shelfcast.core.option_names import option
from shelfcast.core.text import counted, listed
from shelfcast.io.parsing.numbers import NO, NOTHING
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.tables.cells import count_rows, plain_words
from shelfcast.io.tables.table import Table

# The first that fits a status is its meaning.
_MEANINGS = {
    meaning: re.compile(vocabulary.cells(meaning))
    for meaning in ("cancelled", "unpaid", "pending", "returned", "not_a_sale", "sale")
}
_LEFT_OUT = {
    "cancelled": ("cancelled", "of cancelled orders"),
    "unpaid": ("unpaid", "of unpaid orders"),
    "returned": ("returns", "of returns, which do not lower demand"),
    "not_a_sale": ("not-sales", "of quotes, purchases and stock movements"),
    "not_sold": ("not-sold", "with a status that was named as not sold"),
}
MAX_STATUSES = 100  # a column with more values is free text
_UNKNOWN, _BLANK = "unknown", "blank"


def status_columns(table: Table) -> list[str]:
    """The columns of statuses. Names such as "Delivery status" count only if the order has none itself."""
    known = table.find_all(*names.STATUS)
    of_the_order = set(known) - set(table.find_all(*names.LINE_TYPE, *names.PAYMENT_STATUS))
    if of_the_order or table.declared("payment_status"):
        return known
    worded = [c for c in table.columns if names.STATUS_WORD.search(c) and not names.OTHER_STATUS.search(c)]
    return list(dict.fromkeys(known + worded))


def paid_lines(rows: SalesRows) -> SalesRows:
    """Leave out lines whose status says that they are no sale."""
    table = rows.table
    columns = {c: _meanings(rows, c) for c in status_columns(table) if c not in rows.keys}
    flags = table.find_all(*names.CANCELLED)
    if not any(columns.values()) and not flags:
        return rows
    marked = {meaning: np.zeros(len(rows), np.bool_) for meaning in _LEFT_OUT}
    unknown = {}
    for column, meant in columns.items():
        for meaning in marked.keys() & meant.keys():
            marked[meaning] |= meant[meaning]
        unknown[column] = meant.get(_UNKNOWN)
    for column in flags:
        cells = table.cells[column].as_text()
        off = cells.values.fill_null("").str.to_lowercase().is_in([*NO, *NOTHING, "0"])
        marked["cancelled"] |= cells.spread(~off)
    marked["cancelled"] &= ~(rows.units < 0)  # a negative line is the cancellation, not the order it cancels
    counting = ~np.any(list(marked.values()), axis=0) & (rows.units > 0)
    for column, open_rows in unknown.items():
        if open_rows is not None and (open_rows & counting).any():
            raise _question(rows, column, open_rows & counting)
    kept = np.ones(len(rows), np.bool_)
    for meaning, (code, what) in _LEFT_OUT.items():
        rows = rows.without(marked[meaning][kept], code, what)
        kept &= ~marked[meaning]
    return rows


def cancellations(table: Table) -> Bools:
    """Lines whose status says that they are cancelled."""
    marks = [table.cells[column].says(_MEANINGS["cancelled"].pattern) for column in status_columns(table)]
    return np.asarray(np.any([np.zeros(len(table), np.bool_), *marks], axis=0))


def _meanings(rows: SalesRows, column: str) -> dict[str, Bools]:
    """The rows that have each meaning which occurs in a column."""
    table = rows.table
    texts, codes = table.cells[column].ranked()
    if len(texts) > MAX_STATUSES:
        return {}
    given = [
        *table.profile.statuses.items(),
        ("sale", table.options.sold),
        ("not_sold", table.options.not_sold),
    ]
    stated = {word: meaning for meaning, some in given for word in _words(some)}
    meanings = np.array([stated.get(word) or _usual_meaning(word) for word in _words(texts)])
    vague = set(table.find_all(*names.LINE_TYPE)) - set(table.declared("status"))
    sure = column in table.find_all(*names.STATUS) and column not in vague
    present = set(meanings.tolist()) - {_BLANK}
    if not sure and "sale" not in present:  # "draft" may then be a beer, and "transfer" a payment
        present -= {"not_a_sale", _UNKNOWN}
    meant = {meaning: (meanings == meaning)[codes] for meaning in present}
    if meant and not rows.lines and count_rows([rows.series, codes], len(rows)) == rows.series_count:
        # A status that never changes within a series describes the item, not the sale.
        meant = {m: marked for m, marked in meant.items() if m not in ("not_a_sale", _UNKNOWN)}
    if _UNKNOWN in meant and (len(texts) == 1 or (not sure and meant[_UNKNOWN].sum() > meant["sale"].sum())):
        del meant[_UNKNOWN]
    # A pending payment is unpaid, unless most are pending, as in a shop that is paid on delivery.
    of_payments = column in table.find_all(*names.PAYMENT_STATUS)
    if of_payments and "pending" in meant and meant["pending"].mean() < 0.5:
        meant["unpaid"] = meant["pending"] | meant.get("unpaid", False)
    return meant


def _words(texts: pl.Series | Sequence[str]) -> list[str]:
    return plain_words(pl.Series(values=texts, dtype=pl.String)).to_list()


def _usual_meaning(word: str) -> str:
    found = (meaning for meaning, pattern in _MEANINGS.items() if pattern.fullmatch(word))
    return next(found, _UNKNOWN) if word else _BLANK


def _question(rows: SalesRows, column: str, unknown: Bools) -> Question:
    table, options = rows.table, rows.table.options
    lines = pl.DataFrame({"status": table.take(unknown).text(column), "units": rows.units[unknown]})
    units = dict(lines.group_by("status").sum().sort("units", "status", descending=[True, False]).rows())
    every = Choice("All of these are sales", {"sold": [*options.sold, *units]}, tuple(units))
    each = [
        Choice(f"Leave out {status}", {"not_sold": [*options.not_sold, status]}, (counted(sold, "unit"),))
        for status, sold in reversed(units.items())
    ]
    first = next(iter(units))
    return Question(
        f"{table.where(int(unknown.argmax()), column)}: it is not known whether lines with the status "
        f"{listed(units, 10, 'or')} are sales ({counted(sum(units.values()), 'unit')}). "
        f"Say so for each, as in {option('sold', first)} or {option('not_sold', first)}.",
        "sold",
        [every, *each],
    )
