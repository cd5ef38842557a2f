"""Which of a file's sheets hold its table, and where in each the header is."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core import vocabulary
from shelfcast.core.errors import Choice, InputError, Question
from shelfcast.core.option_names import option
from shelfcast.core.text import listed
from shelfcast.io.options import EVERY_SHEET
from shelfcast.io.parsing.dates import stamps_of
from shelfcast.io.tables import layout, limits
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.sources import RawSheet

Found = tuple[RawSheet, layout.Header]

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def tables_in(sheets: list[RawSheet], what: str, tab: str | None, log: IngestLog) -> list[Found]:
    """The one table of a file, or its parts: a sheet for each year, or blocks with their own periods."""
    for sheet in sheets:
        limits.check_columns(sheet.name, sheet.frame.width)
    if sheets[0].headed:
        return [(sheets[0], layout.Header(sheets[0].frame.columns, 0, 0))]
    found = [(sheet, header) for sheet in sheets if (header := layout.find_header(sheet.frame)).cells]
    if not found:
        raise InputError(f"{sheets[0].name} is empty. It needs a header row and the {what} under it.")
    chosen = _chosen(found, what, every=tab == EVERY_SHEET)
    if len(found) > 1:
        tabs = listed((sheet.tab for sheet, _ in chosen), 20)
        log.note("sheet", sheets[0].name, f"Read the sheet{'s' * (len(chosen) > 1)} {tabs}.")
    if len(chosen) > 1:
        chosen = [
            _dated(replace(sheet, name=f"{sheet.name}#{sheet.tab}"), header) for sheet, header in chosen
        ]
    return [block for sheet, header in chosen for block in _blocks(sheet, header)]


def _chosen(found: list[Found], what: str, every: bool) -> list[Found]:
    """The sheets to read: one named after the table, the only one with a table, or one for each year."""
    usual = (what, *vocabulary.names(f"{what}_sheet"))
    named = [] if every else [(s, h) for s, h in found if names.normalise(s.tab) in usual]
    tables = [(s, h) for s, h in found if h.known >= 2 and len(s.frame) > h.body]
    likely = named or tables or [(s, h) for s, h in found if len(h.cells) > 1] or found
    if len(likely) == 1 or every:
        return likely
    # Sheets whose names differ only in their period are one table, unless another sheet is laid out alike.
    periodic = [(s, h) for s, h in likely if _YEAR.search(s.tab)]
    others = {_labels(h) for s, h in likely if not _YEAR.search(s.tab)}
    alike = len({(_stem(s.tab), _labels(h)) for s, h in periodic}) == 1
    if what == "sales" and len(periodic) > 1 and alike and _labels(periodic[0][1]) not in others:
        return sorted(periodic, key=lambda pair: _YEAR.findall(pair[0].tab))
    first = likely[0][0]
    problem = f"{first.name} has tables on the sheets {listed((s.tab for s, _ in likely), 20)}."
    if what != "sales":
        raise InputError(f'{problem} Say which holds the {what}, as in "{first.name}#{first.tab}".')
    choices = [Choice(s.tab, {"sheet": s.tab}, tuple(filter(None, h.cells))[:4]) for s, h in likely]
    raise Question(
        f"{problem} Say which holds the sales, as in {option('sheet', first.tab)}, or read all with "
        f"{option('sheet', '*')}.",
        "sheet",
        [*choices, Choice("All of them", {"sheet": EVERY_SHEET})],
    )


def _stem(tab: str) -> tuple[str, ...]:
    return tuple(word for word in re.findall(r"[^\W\d_]+", tab.lower()) if word not in vocabulary.MONTHS)


def _labels(header: layout.Header) -> frozenset[str]:
    """The names of the columns that are no periods."""
    periods = layout.period_columns(header.cells)
    labels = (cell for at, cell in enumerate(header.cells) if cell and at not in periods)
    return frozenset(names.squeezed(_YEAR.sub("", cell)) for cell in labels)


def _dated(sheet: RawSheet, header: layout.Header) -> Found:
    """Give a sheet's months or weeks the year that only its name has."""
    if len(years := _YEAR.findall(sheet.tab)) != 1:
        return sheet, header
    if periods := layout.period_columns(header.cells):
        yearless = {at for at, stamp in periods.items() if not stamp.year}
        cells = [f"{cell} {years[0]}" if at in yearless else cell for at, cell in enumerate(header.cells)]
        return sheet, replace(header, cells=cells)
    parts = names.among(header.cells, (*names.MONTH, *names.WEEK, *names.QUARTER))
    if not parts or names.among(header.cells, names.YEAR):
        return sheet, header
    frame = sheet.frame.with_columns(pl.lit(years[0]).alias("the sheet's year"))
    return replace(sheet, frame=frame), replace(header, cells=[*header.cells, "year"])


def _blocks(sheet: RawSheet, header: layout.Header) -> list[Found]:
    """A wide table is cut wherever a later row names other periods, as when a year stands under the last."""
    periods = layout.period_columns(header.cells)
    if len(periods) < 3:
        return [(sheet, header)]
    heads = np.arange(len(sheet.frame)) >= header.body
    for at in list(periods)[:2]:
        column = sheet.frame[:, at].cast(pl.String).fill_null("")
        texts = [t for t in column.unique() if not re.fullmatch(r"[\d.,]*", t) and t != header.cells[at]]
        dated = [text for text, stamp in zip(texts, stamps_of(texts), strict=True) if stamp and stamp.year]
        heads &= column.is_in(dated).to_numpy()
    starts = np.flatnonzero(heads).tolist()
    headers = [header]
    for start in starts:
        row = zip(sheet.frame.row(start), header.cells, strict=True)
        cells = [cell or "" if at >= min(periods) else label for at, (cell, label) in enumerate(row)]
        headers.append(replace(header, cells=cells, body=start + 1))
    ends = [*starts, len(sheet.frame)]
    return [
        (replace(sheet, frame=sheet.frame.head(end)), own) for end, own in zip(ends, headers, strict=True)
    ]
