"""Each supplier's terms: minimum value, order cost, order weekdays and shutdowns."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Dates, Floats, Ints
from shelfcast.core.periods import Freq
from shelfcast.core.supply import Suppliers
from shelfcast.core.text import listed
from shelfcast.io.keys.matching import respelt
from shelfcast.io.stock.columns import amounts, column_of, durations, spellings
from shelfcast.io.tables.cells import Cells
from shelfcast.io.tables.table import Table

_EVERY_DAY = 0b1111111  # a bit for each weekday
_WEEKDAYS = ("mo|lu|一|1", "tu|ma|二|2", "we|me|三|3", "th|gi|四|4", "fr|ve|五|5", "sa|六|6", "su|do|日|天|7")


def read_suppliers(table: Table, names: pl.Series, freq: Freq) -> Suppliers:
    """The terms for each of the stock file's ``names``. A supplier's rows add up its shutdowns."""
    column = column_of(table, "supplier") or table.require(*spellings("supplier"), "name")
    table.refuse(column, table.blank(column), "names no supplier. Fill it in, or remove the row.")
    known = table.text(column).unique(maintain_order=True)
    numbers = {name: number for number, name in enumerate(known)}
    of_row = np.array([numbers[name] for name in table.text(column)], np.int64)
    of_key = np.array([numbers.get(name, -1) for name in respelt(names, known)], np.int64)
    # A supplier is called what the stock file first calls it, so that its items stay together.
    first = pl.DataFrame({"name": names.fill_null(""), "number": of_key})
    names = first.select(
        pl.when(pl.col("number") < 0).then("name").otherwise(pl.first("name").over("number"))
    )["name"]
    if unknown := sorted(set(names.filter(of_key < 0)) - {""}):
        message = f"There is no row for {listed(unknown)}, who are taken to have no terms."
        table.warn("unknown-supplier", message, len(unknown))

    def agreed(values: Floats, name: str) -> Floats:
        """One value for each supplier, and NaN in a last place that stands for no supplier."""
        one = np.full(len(known) + 1, np.nan)
        np.fmax.at(one, of_row, values)
        table.refuse(
            None, values < one[of_row], f"another row gives this supplier a different {name}. Keep one."
        )
        return one

    lead_time, in_days = durations(table, "lead_time", freq)
    weekdays = np.nan_to_num(agreed(_weekday_bits(table), "order_weekdays"), nan=_EVERY_DAY).astype(np.int64)
    terms = Suppliers(
        name=np.array([*known, ""], dtype=object),
        min_order_value=np.nan_to_num(agreed(amounts(table, "min_order_value"), "min_order_value")),
        order_cost=np.nan_to_num(agreed(amounts(table, "order_cost"), "order_cost")),
        weekdays=(weekdays[:, None] >> np.arange(7)) % 2 == 1,
        shutdowns=_shutdowns(table, of_row, len(known) + 1),
        lead_time=agreed(lead_time, "lead_time"),
        lead_in_days=np.bincount(of_row, in_days, len(known) + 1) > 0,
    )
    return replace(terms.select(of_key), name=names.to_numpy().astype(object))


def _weekday_bits(table: Table) -> Floats:
    if (column := column_of(table, "order_weekdays")) is None:
        return np.full(len(table), np.nan)
    bits = np.array([np.nan if text is None else weekday_bits(text) for text in table.text(column)])
    table.refuse(column, bits == 0, "is not a list of weekdays. Write it like Mon,Thu or Mon-Fri.")
    return bits


def weekday_bits(text: str) -> int:
    """A bit for each weekday named, Monday's the lowest; 0 if any part names none.

    >>> bin(weekday_bits("Mon, Thursday")), bin(weekday_bits("周一-周五")), weekday_bits("often")
    ('0b1001', '0b11111', 0)
    """
    plain = re.sub(r"\s*(-|–|\bto\b)\s*", "-", re.sub(r"周|星期|\band\b|\.0\b", " ", text.casefold()))
    bits = 0
    for part in re.findall(r"[\w-]+", plain):
        days = [
            next((day for day, starts in enumerate(_WEEKDAYS) if re.match(rf"({starts})(?!\d)", word)), -1)
            for word in part.split("-")
        ]
        if min(days) < 0:
            return 0
        bits |= sum(1 << (days[0] + step) % 7 for step in range((days[-1] - days[0]) % 7 + 1))
    return bits


def _shutdowns(table: Table, of_row: Ints, count: int) -> Dates:
    spans: list[list[list[np.datetime64]]] = [[] for _ in range(count)]
    rows, first, last = _shutdown_rows(table)
    for at in np.argsort(first):
        own = spans[of_row[rows[at]]]
        if own and first[at] <= own[-1][1] + np.timedelta64(1, "D"):
            own[-1][1] = max(own[-1][1], last[at])
        else:
            own.append([first[at], last[at]])
    padded = np.full((count, max(map(len, spans)), 2), np.datetime64("NaT", "D"), "M8[D]")
    for supplier, own in enumerate(spans):
        padded[supplier, : len(own)] = np.array(own, "M8[D]").reshape(-1, 2)
    return padded


def _shutdown_rows(table: Table) -> tuple[Ints, Dates, Dates]:
    """Each shutdown's row, first day and last day: from two columns, or from a list of days and spans."""
    rows = np.arange(len(table))
    if column := column_of(table, "shutdown_dates"):
        spans = [
            (row, re.split(r"\s*(?::|\.\.|~|\bto\b|\s-\s)\s*", span.strip()))
            for row, text in enumerate(table.text(column))
            for span in re.split(r"[;,|]", text or "")
            if span.strip()
        ]
        rows = np.array([row for row, _ in spans], np.int64)
        table = table.take(rows)
        for name, end in (("shutdown_from", 0), ("shutdown_to", -1)):
            days = Cells.from_series(pl.Series([days[end] for _, days in spans], dtype=pl.String))
            table = table.with_column(name, days, table.header(column))
        columns = ["shutdown_from", "shutdown_to"]
    elif column_of(table, "shutdown_from") or column_of(table, "shutdown_to"):
        columns = [table.require(*spellings(name)) for name in ("shutdown_from", "shutdown_to")]
    else:
        return rows[:0], np.empty(0, "M8[D]"), np.empty(0, "M8[D]")
    first, last = (table.dates(column) for column in columns)
    wrong = (np.isnat(first) != np.isnat(last)) | (last < first)
    table.refuse(columns[1], wrong, "does not end a shutdown. Give its first day, and a last day after that.")
    given = ~np.isnat(first)
    return rows[given], first[given], last[given]
