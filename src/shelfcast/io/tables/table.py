"""Every file is read as a `Table`, which has named columns and remembers where each row came from."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import SupportsInt

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Dates, Floats, Ints
from shelfcast.core.compiled import in_threads
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import Choice, InputError, Question
from shelfcast.core.option_names import option
from shelfcast.core.periods import Freq
from shelfcast.core.supply import same_for_others
from shelfcast.core.text import counted, listed
from shelfcast.io.options import INFER, DateOrder, DecimalMark, ReadOptions
from shelfcast.io.parsing.dates import Calendar, OpenQuestion, read_dates, stamps_of
from shelfcast.io.parsing.numbers import Numerals, read_numerals, typed_numerals
from shelfcast.io.tables import frames, layout, profiles, sheets
from shelfcast.io.tables.cells import Cells
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.sources import RawSheet, Source, load
from shelfcast.io.tables.workbooks import Workbook
from shelfcast.storage.connections import is_url

# These many rows, values or dates are enough to tell what a column holds, and keep that quick.
_SAMPLE_ROWS, _SAMPLE, _SAMPLE_DATES = 2_000, 200, 20
_NANOSECONDS_AN_HOUR = 3.6e12
_DATE_ORDERS = (Choice("Day first", {"date_order": "dmy"}), Choice("Month first", {"date_order": "mdy"}))


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by their normalised names. Row ``i`` is row ``rows[i]`` of ``files[origins[i]]``.

    ``tabs`` are the workbooks' sheets that it came from, and ``profile`` is the system that wrote it.
    """

    name: str
    cells: dict[str, Cells]
    headers: dict[str, str]
    rows: Ints
    origins: Ints
    files: tuple[str, ...]
    separator: str = ""
    options: ReadOptions = INFER
    log: IngestLog = field(default_factory=IngestLog)
    tabs: tuple[tuple[Workbook, str], ...] = ()
    profile: profiles.Profile = profiles.UNKNOWN

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells)

    def header(self, column: str) -> str:
        return self.headers[column]

    def find(self, *spellings: str) -> str | None:
        """The column with the first of these names that the table has."""
        return next(iter(self.find_all(*spellings)), None)

    def find_all(self, *spellings: str) -> list[str]:
        """The columns with these names. Those that the profile gives such a role come first."""
        exact = [c for c in names.look_up(self._index, spellings[:1]) if self.headers[c] == spellings[0]]
        roles = [role for role in self.profile.columns if role in spellings and role != "item"]
        declared = [column for role in roles for column in self.declared(role)]
        first = exact + declared if len(spellings) == 1 else declared + exact
        return list(dict.fromkeys(first + names.look_up(self._index, spellings)))

    def declared(self, role: profiles.Role) -> list[str]:
        """The columns that have a role in the profile."""
        return names.look_up(self._index, self.profile.columns.get(role, ()))

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        return names.index(self.headers)

    def require(self, *spellings: str) -> str:
        if (column := self.find(*spellings)) is None:
            raise InputError(
                f"{self.name} has no column '{spellings[0]}'. Its columns are "
                f"{listed(self.headers.values(), 30)}. Check the spelling, or add the column."
            )
        return column

    def where(self, row: int, column: str | None = None) -> str:
        place = f"{self.files[self.origins[row]]}, row {self.rows[row]}"
        return place if column is None else f"{place}, column '{self.header(column)}'"

    def cell(self, row: int, column: str) -> str:
        return str(self.cells[column].take(np.array([row])).text().item() or "")[:80]

    def quote(self, row: int, column: str) -> str:
        """A cell's place and text, with which a message about it begins."""
        return f"{self.where(row, column)}: '{self.cell(row, column)}'"

    def refuse(self, column: str | None, wrong: Bools, problem: str) -> None:
        """Stop at the first wrong row. ``problem`` follows the cell's text, and ends with the remedy."""
        if wrong.any():
            row = int(wrong.argmax())
            found = (
                "" if column is None else f"'{text}' " if (text := self.cell(row, column)) else "the blank "
            )
            raise InputError(f"{self.where(row, column)}: {found}{problem}{same_for_others(wrong)}")

    def take(self, rows: Ints | Bools | Sequence[int]) -> "Table":
        """Some rows, by position or by a mask."""
        chosen = np.asarray(rows)
        if chosen.dtype == np.bool_ and chosen.all():
            return self
        at = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen.astype(np.int64)
        cells = {column: cells.take(at) for column, cells in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[at], origins=self.origins[at])

    def without(self, rows: Bools, code: str, what: str, warn: bool = False) -> "Table":
        """The other rows, with a note of how many were left out and why."""
        if count := int(rows.sum()):
            place = self.where(int(rows.argmax())).removeprefix(f"{self.name}, ")
            self.log.left_out.append(message := f"Left out {counted(count, 'row')} {what} (first: {place}).")
            self.note(code, message, count, warn)
        return self.take(~rows)

    def with_column(self, column: str, cells: Cells, header: str | None = None) -> "Table":
        headers = self.headers | {column: header or self.headers.get(column, column)}
        return replace(self, cells=self.cells | {column: cells}, headers=headers)

    def drop(self, *columns: str) -> "Table":
        dropped = set(columns)
        return self.select(*(column for column in self.cells if column not in dropped))

    def drop_named(self, *spellings: str) -> "Table":
        return self.drop(*self.find_all(*spellings))

    def select(self, *kept: str) -> "Table":
        return replace(
            self, cells={c: self.cells[c] for c in kept}, headers={c: self.headers[c] for c in kept}
        )

    def note(self, code: str, message: str, count: SupportsInt = 0, warn: bool = False) -> None:
        """Record an inference or a cleaning; with ``warn``, as a notice too."""
        self.log.note(code, self.name, message, int(count), warn)

    def warn(self, code: str, message: str, count: SupportsInt = 0) -> None:
        self.note(code, message, count, warn=True)

    def warn_rows(self, rows: Bools, code: str, what: str) -> None:
        """Warn of the marked rows, if there are any, with their number and the first of them."""
        if count := int(rows.sum()):
            self.warn(code, f"{what} ({counted(count, 'row')}, first row {self.rows[rows.argmax()]}).", count)

    def role(self, column: str, role: str) -> None:
        self.log.role(self.name, self.header(column), role)

    def text(self, column: str) -> pl.Series:
        return self.cells[column].text().alias(column)

    def blank(self, column: str) -> Bools:
        return self.cells[column].blank()

    def matches(self, column: str, pattern: str) -> Bools:
        return self.cells[column].matches(pattern)

    def codes(self, column: str) -> Ints:
        """For each row, the rank of its text among the column's distinct texts."""
        return self.cells[column].ranked()[1]

    def kind(self, column: str) -> Kind:
        """The kind of driver that the column's header stands for."""
        return names.kind_of(self.header(column))

    def holds_numbers(self, column: str) -> bool:
        """Whether most cells that are not blank are numbers."""
        cells = self.cells[column]
        if not cells.is_text:
            return cells.values.dtype.is_numeric()
        sample = cells.take(slice(None, None, len(cells) // _SAMPLE_ROWS + 1))
        numerals = read_numerals(sample.values, self.header(column))
        return bool(2 * sample.spread(numerals.garbled).sum() <= sample.spread(~numerals.blank).sum())

    def holds_dates(self, column: str) -> bool:
        """Whether most values are dates that could not be plain numbers."""
        values = self.cells[column].values
        if values.dtype != pl.String:
            return values.dtype in (pl.Date, pl.Datetime)
        sample = values.drop_nulls().head(_SAMPLE_DATES)
        likely = [text for text in sample if not re.fullmatch(r"\D*|-?\d+([.,]\d+)?", text)]
        return 2 * sum(bool(stamp and stamp.year) for stamp in stamps_of(likely)) > len(sample)

    def numbers(self, column: str, lenient: bool = False, dtype: type[np.floating] = np.float64) -> Floats:
        """A column as floats, NaN where blank. A cell that is no number is an error.

        If ``lenient``, such cells count as blank, with a warning, unless they are most of the column.
        """
        cells, numerals = self.cells[column], self.numerals(column)
        if numerals.garbled.any():
            garbled, filled = cells.spread(numerals.garbled), cells.spread(~numerals.blank)
            self._unreadable(column, garbled, int(filled.sum()), "a number", lenient)
        if not cells.is_text:
            return np.array(numerals.with_point, dtype)
        return cells.spread(numerals.read(self._decimal_mark(column, numerals)).astype(dtype))

    def percent(self, column: str) -> Bools:
        """Where a number was written with a percent sign."""
        return self.cells[column].matches("[%％]")

    def refuse_hidden_percent(self, column: str, doubtful: Bools) -> None:
        """Only an .xlsx workbook tells which of its numbers it shows as percentages."""
        if not all(book.shows_percent for book, _ in self.tabs):
            problem = "may be shown as a percentage, and this kind of workbook does not say."
            self.refuse(column, doubtful, f"{problem} Save it as .xlsx or CSV.")

    def dates(self, column: str) -> Dates:
        """A column as days, NaT where blank. A cell that is no date is an error."""
        return self.calendar(column).days

    def calendar(self, column: str, lenient: bool = False) -> Calendar:
        cells = self.cells[column]
        if cells.values.dtype in (pl.Date, pl.Datetime):
            return _typed_calendar(cells.values)
        cells = cells.as_text()
        if self.options.year is not None:
            cells = Cells(cells.text())  # dates without a year are read in the order of the rows
        read = self._read_dates(column, cells)
        if np.isnat(read.days).any():
            filled = ~read_numerals(cells.values).blank
            if (garbled := cells.spread(np.isnat(read.days) & filled)).any():
                self._unreadable(column, garbled, int(cells.spread(filled).sum()), "a date", lenient)
        if read.order:
            first = "day" if read.order == "dmy" else "month"
            self.note("date-order", f"Dates in '{self.header(column)}' are {first} first.")
        hours = None if read.hours is None else cells.spread(read.hours)
        return replace(read, days=cells.spread(read.days), hours=hours, words=tuple(sorted(set(read.words))))

    def _read_dates(self, column: str, cells: Cells) -> Calendar:
        """The order of day and month is the column's own, or else the one that the other columns show."""
        header, order, year = self.header(column), self.options.date_order, self.options.year
        try:
            return read_dates(cells.values, header, order, year)
        except OpenQuestion as question:
            shown = self._date_orders or {self.profile.quirks.date_order} - {None}
            if order is None and question.tie and len(shown) == 1:
                return read_dates(cells.values, header, next(iter(shown)), year)
            row = int(np.argmax(cells.positions == question.at))
            raise Question(
                f"{self.quote(row, column)} {question}",
                question.option,
                _DATE_ORDERS if question.option == "date_order" else (),
            ) from None

    @cached_property
    def _date_orders(self) -> set[DateOrder | None]:
        orders = set()
        for column, cells in self.cells.items():
            with suppress(OpenQuestion):
                if cells.is_text and self.holds_dates(column):
                    orders.add(read_dates(cells.values).order)
        return orders - {None}

    def numerals(self, column: str) -> Numerals:
        """The readings of each of the column's distinct values."""
        values = self.cells[column].values
        if values.dtype.is_numeric():
            return typed_numerals(values)
        texts = values.cast(pl.String)
        numerals = read_numerals(texts, self.header(column))
        return numerals.with_stored(self._stored(texts)) if numerals.ambiguous.any() else numerals

    def _stored(self, texts: pl.Series) -> Bools:
        """Which texts stand for numbers that a workbook stores as numbers."""
        stored = np.zeros(len(texts), np.bool_)
        for book, tab in self.tabs:
            stored |= texts.is_in(book.stored_numbers(tab).implode()).fill_null(False).to_numpy()
        return stored

    def _unreadable(self, column: str, garbled: Bools, filled: int, kind: str, lenient: bool) -> None:
        row, count = int(garbled.argmax()), int(garbled.sum())
        found = f"'{self.cell(row, column)}' is not {kind}"
        if not lenient or 2 * count > filled:
            others = f", nor are {count - 1:,} more of the column's {filled:,} cells" if count > 1 else ""
            example = "2024-01-31" if kind == "a date" else "12.5"
            raise InputError(
                f"{self.where(row, column)}: {found}{others}. Write it like {example}, or check that this is "
                "the right column."
            )
        cells = f"{counted(count, 'cell')} of '{self.header(column)}'"
        self.warn(
            "garbled",
            f"{cells} could not be read and count as unknown (row {self.rows[row]}: {found}).",
            count,
        )

    def _decimal_mark(self, column: str, numerals: Numerals) -> DecimalMark:
        """The decimal mark in numbers such as 1.234, which can be read in two ways.

        The column's other numbers decide, then the option, the other columns, and last the file's separator.
        """
        if not (ambiguous := numerals.ambiguous).any():
            return "."
        if len(numerals.marks) == 1:
            return numerals.marks.pop()
        if self.options.decimal:
            return self.options.decimal
        if not numerals.marks and len(self._marks) == 1:
            return next(iter(self._marks))
        cells = self.cells[column]
        doubtful = cells.values.filter(ambiguous).str
        commas = doubtful.contains(",").all()
        # Text in a frame was probably printed from floats, unless it has trailing zeros as 1.500 does.
        printed = not (self.separator or self.tabs or doubtful.contains(r"\.\d\d0").any())
        all_dotted = (ambiguous | ~(np.abs(numerals.with_point) > 0)).all()
        if not numerals.marks and (printed or (self.separator == "," and (commas or all_dotted))):
            return "."
        row = int(cells.spread(ambiguous).argmax())
        point, comma = (cells.spread(numerals.read(mark))[row] for mark in (".", ","))
        raise Question(
            f"{self.quote(row, column)} can be {point:g} or {comma:g}, and no "
            f"other number settles it. Give the decimal mark with {option('decimal', '.')} or "
            f"{option('decimal', ',')}.",
            "decimal",
            [Choice(f"{point:g}", {"decimal": "."}), Choice(f"{comma:g}", {"decimal": ","})],
        )

    @cached_property
    def _marks(self) -> set[DecimalMark]:
        texts = [cells.values.head(_SAMPLE) for cells in self.cells.values() if cells.is_text]
        samples = [read_numerals(sample).with_stored(self._stored(sample)) for sample in texts]
        return {mark for sample in samples if sample.garbled.mean() < 0.5 for mark in sample.marks}


def read_table(
    source: Source | Table, what: str = "input", options: ReadOptions = INFER, log: IngestLog | None = None
) -> Table:
    """Read any source as one table, without titles, blank rows, repeated headers and totals.

    >>> stock = read_table(pl.DataFrame({"SKU": ["007"], "On hand": ["1,200.5"]}), "stock")
    >>> stock.text("sku").item(), stock.numbers("on_hand").tolist()
    ('007', [1200.5])
    """
    log = IngestLog() if log is None else log
    if isinstance(source, Table):
        return replace(source, options=options, log=log)
    tab = options.sheet if what == "sales" else None
    found = (each for file in load(source, what, tab) for each in sheets.tables_in(file, what, tab, log))
    parts = [_tabulate(sheet, header, options, log) for sheet, header in found]
    one_place = isinstance(source, str | Path) and not is_url(source)
    name = Path(str(source)).name if one_place else f"the {what} files"
    table = parts[0] if len(parts) == 1 else _stacked(parts, name)
    profile = profiles.recognise(table.headers, what, options.profiles)
    if profile.name:
        table.note("profile", f"Recognised as {profile.name}.")
    return replace(table, profile=profile)


def _tabulate(sheet: RawSheet, header: layout.Header, options: ReadOptions, log: IngestLog) -> Table:
    body = sheet.frame.slice(header.body)
    cells: dict[str, Cells] = {}
    headers: dict[str, str] = {}
    columns = in_threads(_plain_cells, body.get_columns())
    spaced = sum(column is not None and column.written is not None for column in columns)
    # If most columns are padded, the spaces only align the file, and are no part of a key.
    aligned = sheet.separator and 2 * spaced > len(columns)
    for place, (text, column) in enumerate(zip(map(str.strip, header.cells), columns, strict=True), 1):
        if column is not None and (text or not column.blank().all()):
            text = f"{text} (column {place})" if names.normalise(text) in cells else text
            name = names.normalise(text) or f"column_{place}"
            cells[name], headers[name] = replace(column, written=None) if aligned else column, text or name
    if not cells:
        raise InputError(f"{sheet.name} has no columns. It needs a header and rows under it.")
    rows = np.arange(header.body + 1, header.body + 1 + len(body), dtype=np.int32)
    origins = np.zeros(len(rows), np.uint16)
    table = Table(sheet.name, cells, headers, rows, origins, (sheet.name,), sheet.separator, options, log)
    table = replace(table, tabs=((sheet.book, sheet.tab),)) if sheet.book else table
    if sheet.encoding:
        table.note("encoding", f"Read as {sheet.encoding} text. If letters look wrong, save it as CSV UTF-8.")
    if header.body > 1:
        table.note("header", f"The data starts on row {header.body + 1}.", header.body - 1)
    if not sheet.headed:
        _check_shape(table, header)
    return _data_rows(table) if len(table) else table


def _plain_cells(series: pl.Series) -> Cells | None:
    plain = frames.plain(series)
    return None if plain is None else Cells.from_series(plain)


def _check_shape(table: Table, header: layout.Header) -> None:
    """Refuse a file whose first row is data, or whose rows are longer than its header."""
    periods = layout.period_columns([*table.headers.values()] * 2)
    dated = {column: periods[at] for at, column in enumerate(table.columns) if at in periods}
    dates = [c for c, stamp in dated.items() if stamp.year and (stamp.grain is Freq.DAY or not stamp.words)]
    under_dates = len(table) and any(map(table.holds_dates, dates[:2]))
    if table.columns[1:] and (under_dates or (not header.known and list(dated) == [table.columns[0]])):
        raise InputError(
            f"{table.name} seems to have no header: row {header.body} holds {listed(header.cells)}. "
            "Add a first row that names the columns, such as sku, date, sales."
        )
    last = table.columns[-1]
    if table.separator and not header.cells[-1] and last == f"column_{len(header.cells)}":
        spilt = ~table.blank(last)
        if table.holds_numbers(last) or spilt.mean() < 0.5:
            raise InputError(
                f"{table.where(int(spilt.argmax()))} has more cells than the header has names. Put quotation "
                f"marks around any value that holds a '{table.separator}', or name the last column."
            )


def _data_rows(table: Table) -> Table:
    """The table without repeated headers, blank rows, footers and totals."""
    columns, echoes = list(table.cells.values()), []
    for column, cells in table.cells.items():
        if cells.is_text and (same := cells.values.eq_missing(table.header(column))).any():
            echoes.append(cells.spread(same))
    if len(echoes) > 1 or sum(not cells.values.has_nulls() for cells in columns) < 2:
        filled = sum((~cells.blank() for cells in columns), np.zeros(len(table), np.uint16))
        repeated = sum(echoes, np.zeros(len(table), np.uint16))
        headers = (repeated >= 2) & (2 * repeated > filled)
        empty = (filled == 0) | ((filled == 1) & layout.remarks(columns[0], len(columns), filled == 1))
        table = table.without(headers, "repeated-header", "that repeat the header")
        table = table.without(empty[~headers], "blank-rows", "without data")
    if not len(table):
        return table
    return table.without(layout.total_rows(list(table.cells.values())), "total-rows", "of totals")


def _stacked(parts: list[Table], name: str) -> Table:
    """Several files as one table. A column that some lack is blank there."""
    headers = {column: header for part in parts for column, header in part.headers.items()}
    first = parts[0]
    periods = layout.period_columns([*first.headers.values()] * 2)
    labels = [column for at, column in enumerate(first.columns) if at not in periods]
    for part in parts[1:]:
        if 2 * len(set(labels) & set(part.columns)) <= len(labels):
            raise InputError(
                f"{part.name} has the columns {listed(part.headers.values())}, but {first.name} has "
                f"{listed(first.headers.values())}. Files that are read together must be alike: move one "
                "away, or pick files with a pattern such as sales*.csv."
            )
    cells = {
        column: Cells.joined([p.cells[column] if column in p.cells else Cells.blanks(len(p)) for p in parts])
        for column in headers
    }
    origins = np.repeat(np.arange(len(parts), dtype=np.uint16), [len(part) for part in parts])
    rows, files = np.concatenate([part.rows for part in parts]), tuple(part.name for part in parts)
    tabs = tuple(tab for part in parts for tab in part.tabs)
    if len({book for book, _ in tabs}) != 1:
        first.log.note("files", name, f"Read {counted(len(files), 'file')}: {listed(files)}.", len(files))
    separator = max(part.separator for part in parts)
    return Table(name, cells, headers, rows, origins, files, separator, first.options, first.log, tabs)


def _typed_calendar(values: pl.Series) -> Calendar:
    if values.dtype == pl.Date:
        return Calendar(values.to_numpy())
    local = values.dt.replace_time_zone(None)
    days = local.dt.date()
    ticks = local.dt.time().to_physical()
    return Calendar(
        days.to_numpy(), hours=ticks.fill_null(0).to_numpy() / _NANOSECONDS_AN_HOUR if ticks.max() else None
    )


def named(table: Table, name: str, by_option: str) -> str:
    """The column that the user named in an option."""
    if (column := table.find(name)) is None:
        raise InputError(
            f"{option(by_option)} names '{name}', but {table.name} has no such column. "
            f"Choose from {listed(table.headers.values(), 30, 'or')}."
        )
    return column
