"""The one path by which every file becomes a table of named columns that remembers its row numbers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import SupportsInt

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Dates, Floats, Ints
from shelfcast.core.compiled import in_threads
from shelfcast.core.errors import InputError
from shelfcast.inputs import layout, names
from shelfcast.inputs.cells import Cells
from shelfcast.inputs.dates import Calendar, OpenQuestion, read_dates, stamps_of
from shelfcast.inputs.numbers import Numerals, read_numerals, typed_numerals
from shelfcast.inputs.options import INFER, DateOrder, DecimalMark, ReadOptions
from shelfcast.inputs.record import Record, counted, listed
from shelfcast.inputs.sources import Sheet, Source, load

_SAMPLE = 200  # distinct values that tell what a column holds
_SHEET_NAMES = {"sales": ("vendite", "销售", "销量"), "stock": ("inventory", "giacenze", "库存")}


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by their normalised names. Row ``i`` is row ``rows[i]`` of ``files[origins[i]]``."""

    name: str
    cells: dict[str, Cells]
    headers: dict[str, str]
    rows: Ints
    origins: Ints
    files: tuple[str, ...]
    separator: str = ""
    options: ReadOptions = INFER
    record: Record = field(default_factory=Record)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells)

    def header(self, column: str) -> str:
        return self.headers[column]

    def find(self, *spellings: str) -> str | None:
        """The column with the first of these names that the table has."""
        return next(iter(self.find_all(*spellings)), None)

    def find_all(self, *spellings: str) -> list[str]:
        exact = [column for column, header in self.headers.items() if spellings and header == spellings[0]]
        return list(dict.fromkeys(exact + names.find(self.headers, spellings)))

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

    def take(self, rows: Ints | Bools | Sequence[int]) -> "Table":
        """Some rows, by position or by a mask."""
        chosen = np.asarray(rows)
        if chosen.dtype == np.bool_ and chosen.all():
            return self
        at = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen.astype(np.int64)
        cells = {column: cells.take(at) for column, cells in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[at], origins=self.origins[at])

    def without(self, rows: Bools, code: str, what: str, warn: bool = False) -> "Table":
        """The other rows, with a record of how many were left out and why."""
        if count := int(rows.sum()):
            first = int(rows.argmax())
            place = self.where(first).removeprefix(f"{self.name}, ")
            self.record.note(
                code, self.name, f"Left out {counted(count, 'row')} {what} (first: {place}).", count, warn
            )
        return self.take(~rows)

    def with_column(self, column: str, cells: Cells, header: str | None = None) -> "Table":
        headers = self.headers | {column: header or self.headers.get(column, column)}
        return replace(self, cells=self.cells | {column: cells}, headers=headers)

    def drop(self, *columns: str) -> "Table":
        kept = [column for column in self.cells if column not in columns]
        return replace(
            self, cells={c: self.cells[c] for c in kept}, headers={c: self.headers[c] for c in kept}
        )

    def note(self, code: str, message: str, count: SupportsInt = 0, warn: bool = False) -> None:
        """Record an inference or a cleaning; with ``warn``, as a notice too."""
        self.record.note(code, self.name, message, int(count), warn)

    def role(self, column: str, role: str) -> None:
        self.record.role(self.name, self.header(column), role)

    def text(self, column: str) -> pl.Series:
        return self.cells[column].text().alias(column)

    def holds_numbers(self, column: str) -> bool:
        """Whether most cells that are not blank are numbers."""
        cells = self.cells[column]
        if not cells.is_text:
            return cells.values.dtype.is_numeric()
        sample = cells.take(slice(None, None, len(cells) // (10 * _SAMPLE) + 1))
        numerals = read_numerals(sample.values, self.header(column))
        return bool(2 * sample.spread(numerals.garbled).sum() <= sample.spread(~numerals.blank).sum())

    def holds_dates(self, column: str) -> bool:
        """Whether most values are dates that could not be plain numbers."""
        values = self.cells[column].values
        if values.dtype != pl.String:
            return values.dtype in (pl.Date, pl.Datetime)
        sample = values.drop_nulls().head(_SAMPLE // 10)
        sample = sample.set(sample.str.contains(r"^\d+([.,]\d+)?$"), "")
        return 2 * sum(bool(stamp and stamp.year) for stamp in stamps_of(sample.to_list())) > len(sample)

    def numbers(self, column: str, lenient: bool = False, dtype: type[np.floating] = np.float64) -> Floats:
        """A column as floats, NaN where blank. A garbled cell is an error; if ``lenient``, most must be."""
        cells, numerals = self.cells[column], self._numerals(column)
        if numerals.garbled.any():
            garbled, filled = cells.spread(numerals.garbled), cells.spread(~numerals.blank)
            self._unreadable(column, garbled, int(filled.sum()), "a number", lenient)
        if not cells.is_text:
            return np.array(numerals.with_point, dtype)
        return cells.spread(numerals.read(self._decimal_mark(column, numerals)).astype(dtype))

    def percent(self, column: str) -> Bools:
        """Where a number was written with a percent sign."""
        return self.cells[column].matches("[%％]")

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
            self.record.note("date-order", self.name, f"Dates in '{self.header(column)}' are {first} first.")
        hours = None if read.hours is None else cells.spread(read.hours)
        return replace(read, days=cells.spread(read.days), hours=hours, words=tuple(sorted(set(read.words))))

    def _read_dates(self, column: str, cells: Cells) -> Calendar:
        """The order of day and month is the column's own, or else the one that the other columns show."""
        header, order, year = self.header(column), self.options.date_order, self.options.year
        try:
            return read_dates(cells.values, header, order, year)
        except OpenQuestion as question:
            if order is None and question.tie and len(self._date_orders) == 1:
                return read_dates(cells.values, header, next(iter(self._date_orders)), year)
            row = int(np.argmax(cells.positions == question.at))
            raise InputError(f"{self.where(row, column)}: '{self.cell(row, column)}' {question}") from None

    @cached_property
    def _date_orders(self) -> set[DateOrder | None]:
        orders = set()
        for cells in (
            cells for column, cells in self.cells.items() if cells.is_text and self.holds_dates(column)
        ):
            with suppress(OpenQuestion):
                orders.add(read_dates(cells.values).order)
        return orders - {None}

    def _numerals(self, column: str) -> Numerals:
        values = self.cells[column].values
        if values.dtype.is_numeric():
            return typed_numerals(values)
        return read_numerals(values.cast(pl.String), self.header(column))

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
        message = (
            f"{counted(count, 'cell')} of '{self.header(column)}' could not be read and count as unknown"
        )
        self.record.warn("garbled", self.name, f"{message} (row {self.rows[row]}: {found}).", count)

    def _decimal_mark(self, column: str, numerals: Numerals) -> DecimalMark:
        """How to read 1.234: by the column, the option, the rest of the file, and last its separator."""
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
        stored = not self.separator and not doubtful.contains(r"\.\d\d0").any()  # a sheet stores no 1.500
        all_dotted = (ambiguous | ~(np.abs(numerals.with_point) > 0)).all()
        if not numerals.marks and (stored or (self.separator == "," and (commas or all_dotted))):
            return "."
        row = int(cells.spread(ambiguous).argmax())
        point, comma = (cells.spread(numerals.read(mark))[row] for mark in (".", ","))
        raise InputError(
            f"{self.where(row, column)}: '{self.cell(row, column)}' can be {point:g} or {comma:g}, and no "
            'other number settles it. Give the decimal mark with --decimal "." or --decimal ",".'
        )

    @cached_property
    def _marks(self) -> set[DecimalMark]:
        samples = [read_numerals(c.values.head(_SAMPLE)) for c in self.cells.values() if c.is_text]
        return {mark for sample in samples if sample.garbled.mean() < 0.5 for mark in sample.marks}


def read_table(
    source: Source | Table, what: str = "input", options: ReadOptions = INFER, record: Record | None = None
) -> Table:
    """Read files or a frame as one table, without titles, blank rows, repeated headers and totals.

    >>> stock = read_table(pl.DataFrame({"SKU": ["007"], "On hand": ["1,200.5"]}), "stock")
    >>> stock.text("sku").item(), stock.numbers("on_hand").tolist()
    ('007', [1200.5])
    """
    record = Record() if record is None else record
    if isinstance(source, Table):
        return replace(source, options=options, record=record)
    tab = options.sheet if what == "sales" else None
    parts = [_tabulate(*_choose(sheets, what, record), options, record) for sheets in load(source, what, tab)]
    if len(parts) == 1:
        return parts[0]
    return _stacked(parts, Path(source).name if isinstance(source, str | Path) else f"the {what} files")


def _choose(sheets: list[Sheet], what: str, record: Record) -> tuple[Sheet, layout.Header]:
    if sheets[0].headed:
        return sheets[0], layout.Header(sheets[0].frame.columns, 0, 0)
    found = [(sheet, header) for sheet in sheets if (header := layout.find_header(sheet.frame)).cells]
    if not found:
        raise InputError(f"{sheets[0].name} is empty. It needs a header row and the {what} under it.")
    named = [(s, h) for s, h in found if names.normalise(s.tab) in (what, *_SHEET_NAMES.get(what, ()))]
    tables = [(s, h) for s, h in found if h.known >= 2 and len(s.frame) > h.body]
    likely = named or tables or [(s, h) for s, h in found if len(h.cells) > 1] or found
    sheet = likely[0][0]
    if len(likely) > 1:
        how = f'--sheet "{sheet.tab}"' if what == "sales" else f'"{sheet.name}#{sheet.tab}"'
        tabs = listed((sheet.tab for sheet, _ in likely), 20)
        raise InputError(
            f"{sheet.name} has tables on the sheets {tabs}. Say which holds the {what}, as in {how}."
        )
    if len(found) > 1:
        record.note("sheet", sheet.name, f"Read the sheet '{sheet.tab}'.")
    return likely[0]


def _tabulate(sheet: Sheet, header: layout.Header, options: ReadOptions, record: Record) -> Table:
    body = sheet.frame.slice(header.body)
    cells: dict[str, Cells] = {}
    headers: dict[str, str] = {}
    columns = in_threads(_plain_cells, body.get_columns())
    for place, (text, column) in enumerate(zip(map(str.strip, header.cells), columns, strict=True), 1):
        if column is not None and (text or not column.blank().all()):
            text = f"{text} (column {place})" if names.normalise(text) in cells else text
            name = names.normalise(text) or f"column_{place}"
            cells[name], headers[name] = column, text or name
    if not cells:
        raise InputError(f"{sheet.name} has no columns. It needs a header and rows under it.")
    rows = np.arange(header.body + 1, header.body + 1 + len(body), dtype=np.int32)
    origins = np.zeros(len(rows), np.uint16)
    table = Table(sheet.name, cells, headers, rows, origins, (sheet.name,), sheet.separator, options, record)
    if sheet.encoding:
        table.note("encoding", f"Read as {sheet.encoding} text. If letters look wrong, save it as CSV UTF-8.")
    if header.body > 1:
        record.note("header", sheet.name, f"The data starts on row {header.body + 1}.", header.body - 1)
    if not sheet.headed:
        _check_shape(table, header)
    return _data_rows(table) if len(table) else table


def _plain_cells(series: pl.Series) -> Cells | None:
    opaque = series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object, pl.Duration)
    return None if opaque else Cells.of(series)


def _check_shape(table: Table, header: layout.Header) -> None:
    if not header.known and len(layout.period_columns(header.cells * 2)) == 2 and table.columns[1:]:
        raise InputError(
            f"{table.name} seems to have no header: row {header.body} holds {listed(header.cells)}. "
            "Add a first row that names the columns, such as sku, date, sales."
        )
    last = table.columns[-1]
    if table.separator and not header.cells[-1] and last == f"column_{len(header.cells)}":
        spilt = ~table.cells[last].blank()
        if table.holds_numbers(last) or spilt.mean() < 0.5:
            raise InputError(
                f"{table.where(int(spilt.argmax()))} has more cells than the header has names. Put quotation "
                f"marks around any value that holds a '{table.separator}', or name the last column."
            )


def _data_rows(table: Table) -> Table:
    columns, echoes = list(table.cells.values()), []
    for column, cells in table.cells.items():
        if cells.is_text and (same := cells.values.eq_missing(table.header(column))).any():
            echoes.append(cells.spread(same))
    if len(echoes) > 1 or sum(not cells.values.has_nulls() for cells in columns) < 2:
        filled = sum((~cells.blank() for cells in columns), np.zeros(len(table), np.uint16))
        repeated = sum(echoes, np.zeros(len(table), np.uint16))
        headers = (repeated >= 2) & (2 * repeated > filled)
        empty = (filled == 0) | ((filled == 1) & layout.remarks(columns[0], len(columns)))
        table = table.without(headers, "repeated-header", "that repeat the header")
        table = table.without(empty[~headers], "blank-rows", "without data")
    if not len(table):
        return table
    return table.without(layout.total_rows(list(table.cells.values())), "total-rows", "of totals")


def _stacked(parts: list[Table], name: str) -> Table:
    """Several files as one table. A column that some lack is blank there."""
    headers = {column: header for part in parts for column, header in part.headers.items()}
    first = parts[0]
    labels = [c for c in first.columns if not layout.period_columns([first.header(c)] * 2)]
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
    first.record.note("files", name, f"Read {counted(len(files), 'file')}: {listed(files)}.", len(files))
    separator = max(part.separator for part in parts)
    return Table(name, cells, headers, rows, origins, files, separator, first.options, first.record)


def _typed_calendar(values: pl.Series) -> Calendar:
    if values.dtype == pl.Date:
        return Calendar(values.to_numpy())
    local = values.dt.replace_time_zone(None)
    days = local.dt.date()
    ticks = local.dt.time().to_physical()
    return Calendar(days.to_numpy(), hours=ticks.fill_null(0).to_numpy() / 3.6e12 if ticks.max() else None)
