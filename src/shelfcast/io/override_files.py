"""Overrides as planners write them: a table of rules, or the workbook with numbers typed over."""

import os
import re
import zipfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.core.text import listed
from shelfcast.forecasting.overrides import Amount, Override
from shelfcast.io.keys.matching import match_levels, selectors
from shelfcast.io.options import INFER, ReadOptions
from shelfcast.io.tables.sources import Source
from shelfcast.io.tables.table import Table, read_table
from shelfcast.storage.connections import is_url

APPLIED_TABLE = "overrides_applied"
RULES_SHEET, FORECAST_SHEET, ORDERS_SHEET = "Overrides", "Forecast", "Orders"
AS_WRITTEN = "As written"  # a hidden column of two sheets: each row's numbers before any edit
DECIMALS = 3

_EITHER = ("override", "adjustment", "value")  # a percentage if it has the sign, and otherwise a quantity
_AMOUNTS: dict[Amount, tuple[str, ...]] = {
    "percent": ("percent", "percentage", "pct", "percent_change", "pct_change", "change_pct", "percentuale"),
    "quantity": ("quantity", "qty", "units", "quantita", "数量", *_EITHER),
    "total": ("total", "total_units", "total_quantity", "totale", "总量"),
}
_REASON = ("reason", "comment", "comments", "why", "motivo", "原因", "备注", "note", "notes")
# Columns that do not narrow a rule: those that a run writes itself, and those that say who made it.
_WRITTEN = ("outcome", "series_count", "status", "baseline", "final")
_REMARKS = (*_WRITTEN, "author", "by", "owner", "planner", "approved_by", "id")
# An edit must differ from the written number by more than its rounding, and a total by more than a hundredth.
_MIN_EDIT, _MIN_TOTAL_EDIT = 0.6 * 10**-DECIMALS, 0.01
_LARGEST_FRACTION = 10  # a workbook holds 1,000% as 10, and nobody overrides by that much


def read_overrides(source: Source, panel: Panel, options: ReadOptions = INFER) -> tuple[Override, ...]:
    """The rules of a table, or those of a Shelfcast workbook followed by the numbers typed over in it.

    >>> table = pl.DataFrame({"item": ["1"], "percent": ["-20%"], "reason": ["rival's sale"]})
    >>> rule, = read_overrides(table, Panel.from_arrays([[5], [6]]))
    >>> rule.rows.tolist(), rule.amount, rule.value
    ([1], 'percent', -20.0)
    """
    sheets = _own_sheets(source)
    if not sheets:
        return tuple(_rules(read_table(source, "overrides", options), panel))
    tables = [(sheet, read_table(f"{source}#{sheet}", "overrides", options)) for sheet in sheets]
    rules = [rule for sheet, table in tables if sheet == RULES_SHEET for rule in _rules(table, panel)]
    return (
        *rules,
        *(rule for sheet, table in tables if sheet != RULES_SHEET for rule in _typed(table, panel)),
    )


def carried_overrides(folder: str | os.PathLike[str], panel: Panel) -> tuple[Override, ...]:
    """The rules of the last run in a folder that have not ended."""
    for path in Path(folder).glob(f"{APPLIED_TABLE}.*"):
        if path.suffix in (".csv", ".parquet"):
            rules = _rules(read_table(path, "overrides"), panel, ours=True)
            clock = panel.periods
            return tuple(
                rule for rule in rules if not rule.last or clock.position_of(rule.last) >= len(clock)
            )
    return ()


def is_run_workbook(source: Source) -> bool:
    return bool(_own_sheets(source))


def _own_sheets(source: Source) -> list[str]:
    """The sheets that hold overrides, if the source is a workbook laid out as ours."""
    if not isinstance(source, str | os.PathLike) or is_url(source) or not zipfile.is_zipfile(source):
        return []
    import fastexcel

    try:
        sheets = fastexcel.read_excel(os.fspath(source)).sheet_names
    except fastexcel.FastExcelError:
        return []  # the table reader says what is wrong with it
    own = [sheet for sheet in sheets if re.fullmatch(rf"{RULES_SHEET}|{FORECAST_SHEET}( \d+)?", sheet)]
    return own if FORECAST_SHEET in own and len(sheets) > 1 else []


def _rules(table: Table, panel: Panel, ours: bool = False) -> Iterator[Override]:
    if not len(table):
        return
    columns = {amount: found for amount, words in _AMOUNTS.items() if (found := table.find(*words))}
    if not columns:
        raise InputError(
            f"{table.name} has no column that says by how much. Add 'percent', 'quantity' (units in each "
            f"period) or 'total' (units over the dates). It has {listed(table.headers.values(), 30)}."
        )
    amounts = {amount: _amounts(table, column, amount, ours) for amount, column in columns.items()}
    dated = [table.find(*words) for words in (names.START, names.END, names.DATE)]
    first, last = _dates(table, *dated)
    plain = table.drop(*filter(None, [*columns.values(), *dated, *table.find_all(*_REASON)]))
    reasons, scopes = _reasons(table), _scopes(plain, panel, ours)
    for row in range(len(table)):
        given = [amount for amount, values in amounts.items() if not np.isnan(values[row][0])]
        if len(given) != 1:
            found = f"both a {' and a '.join(given)}" if given else "no percent, quantity or total"
            raise InputError(f"{table.where(row)} has {found}. Give exactly one of them in each row.")
        value, is_percent = amounts[given[0]][row]
        amount = "percent" if is_percent else given[0]
        yield Override(*scopes[row], amount, float(value), first[row], last[row], reasons[row])


def _amounts(table: Table, column: str, amount: Amount, ours: bool) -> Floats:
    """For each row its number, and 1 if that is a percentage."""
    values, signed = table.numbers(column), table.percent(column)
    values[signed] = (100 * values[signed]).round(9)
    size = np.where(signed, np.nan, np.abs(values))
    if not ours and (amount == "percent" or table.find(*_EITHER) == column):
        table.refuse_hidden_percent(column, (size > 0) & ~(size >= _LARGEST_FRACTION).any())
    if amount == "percent" and not ours:
        table.refuse(
            column, (size > 0) & (size < 1), "can be a share or a percentage. Write it with a % sign."
        )
    percent = signed | (amount == "percent")
    table.refuse(column, percent & (values < -100), "would make demand negative. The least is -100%.")
    changes = ~percent & ((values < 0) | table.matches(column, r"^\+"))
    table.refuse(column, changes, "looks like a change. Give the units that you expect, or a percentage.")
    return np.column_stack([values, percent])


def _dates(table: Table, start: str | None, end: str | None, only: str | None) -> list[list[date | None]]:
    """Each rule's first and last day. A month or a week named as one runs to its end."""
    bounds: list[Any] = [np.full(len(table), np.datetime64("NaT", "D")) for _ in range(2)]
    for side, column in [(0, start), (1, end), (0, only), *([] if end and not start else [(1, only)])]:
        if column:
            calendar = table.calendar(column)
            days, known = calendar.days.copy(), ~np.isnat(calendar.days)
            if side and calendar.grain is not Freq.DAY and known.any():
                clock = Periods(calendar.grain, days[known][0].item(), 1)
                days[known] = clock.ends(clock.position_of(days[known]))
            bounds[side] = np.where(np.isnat(bounds[side]), days, bounds[side])
    if end:
        table.refuse(end, bounds[1] < bounds[0], "is before the first date. Correct one of them.")
    return [bound.tolist() for bound in bounds]


def _reasons(table: Table) -> list[str]:
    column = table.find(*_REASON)
    return table.text(column).fill_null("").to_list() if column else [""] * len(table)


def _scopes(table: Table, panel: Panel, lenient: bool) -> list[tuple[dict[str, str], Ints]]:
    """What each row names, and the series that match it."""
    table = table.drop(*set(table.find_all(*_REMARKS)) - set(table.find_all(*panel.items.columns)))
    columns = selectors(table, panel)
    unknown = set(table.columns) - set(columns.values())
    scopes: dict[int, tuple[dict[str, str], Ints]] = {}
    for rows, match in match_levels(table, panel, columns, must_match=not lenient):
        owners, series = match.pairs()
        parts = np.split(series, np.searchsorted(owners, np.arange(1, len(rows))))
        for row, key, part in zip(rows, match.of_row, parts, strict=True):
            scopes[row] = (match.keys.row(int(key), named=True) if match.columns else {}), part
        if set(panel.key_names) <= set(match.columns):
            continue
        # Passing over a column that was meant to narrow a rule would apply it to too many series.
        for column in sorted(unknown):
            unclear = rows[~table.blank(column)[rows]]
            if not lenient:
                known = listed((c.name for c in panel.attributes if c.dtype == pl.String), 30, "or")
                why = f"is in a column that is no key or attribute. Remove the column, or name it {known}."
                table.refuse(column, np.isin(np.arange(len(table)), unclear), why)
            for row in unclear:
                scopes[row] = scopes[row][0] | {table.header(column): table.cell(row, column)}, series[:0]
    return [scopes[row] for row in range(len(table))]


def _typed(table: Table, panel: Panel) -> Iterator[Override]:
    """A rule for each number of the forecast sheet that differs from the one written there."""
    keys = [table.require(key) for key in panel.key_names]
    table = table.take(np.any([~table.blank(key) for key in keys], axis=0))
    clock, before = _as_written(table, panel)
    after = before.copy()
    for column, header in table.headers.items():
        if day := re.match(r"\d{4}-\d\d-\d\d", header):
            at = np.arange(len(clock)) == clock.position_of(day[0])
            after[:, at] = np.where(np.isnan(units := _units(table, column)[:, None]), before[:, at], units)
    edits = np.abs(after - before) > _MIN_EDIT
    totals = _units(table, column) if (column := table.find("total") or "") else before.sum(axis=1)
    # A total that was turned into a formula follows the edits, and is no edit itself.
    retotalled = np.all([np.abs(totals - v.sum(axis=1)) > _MIN_TOTAL_EDIT for v in (before, after)], axis=0)
    if not len(rows := np.flatnonzero(edits.any(axis=1) | retotalled)):
        return
    edited, dates = table.take(rows), clock.dates().tolist()
    scopes = _scopes(edited.drop(*set(edited.columns) - set(keys)), panel, lenient=False)
    for row, scope, reason in zip(rows, scopes, _reasons(edited.drop("note")), strict=True):
        why = reason or "typed in the workbook"
        for place in np.flatnonzero(edits[row]):
            yield Override(*scope, "quantity", float(after[row, place]), dates[place], dates[place], why)
        if retotalled[row]:
            yield Override(*scope, "total", float(totals[row]), dates[0], dates[-1], why)


def _as_written(table: Table, panel: Panel) -> tuple[Periods, Floats]:
    """The periods and numbers that the run wrote. They stand in each row, so sorting keeps them right."""
    for column, header in table.headers.items():
        if stamp := re.fullmatch(rf"{AS_WRITTEN} by ({'|'.join(Freq)}) from ([\d-]{{10}})", header):
            added = ~table.matches(column, r"^(\|[\d.e+-]+)+$")
            table.refuse(table.columns[0], added, f"is a new row. Put it on the {RULES_SHEET} sheet.")
            rows = table.text(column).str.strip_prefix("|").str.split("|").cast(pl.List(pl.Float64))
            width = len(rows[0]) if len(rows) else 1
            clock = Periods(Freq(stamp[1]), date.fromisoformat(stamp[2]), width, panel.periods.ending)
            return clock, rows.list.to_array(width).to_numpy()
    raise InputError(
        f"The {FORECAST_SHEET} sheet of {table.name} has lost its hidden column '{AS_WRITTEN}', so edits "
        f"cannot be told from the forecast. Undo its removal, or read only {table.name}#{RULES_SHEET}."
    )


def _units(table: Table, column: str) -> Floats:
    values = table.numbers(column)
    wrong = (values < 0) | table.percent(column)
    table.refuse(column, wrong, f"is not a number of units. Percentages go on the {RULES_SHEET} sheet.")
    return values
