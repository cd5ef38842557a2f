"""Finding the table in a sheet: its header under any titles, and which rows are not data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core import vocabulary
from shelfcast.core.arrays import Bools
from shelfcast.io.parsing.dates import Stamp, stamps_of
from shelfcast.io.parsing.numbers import read_numerals
from shelfcast.io.tables.cells import Cells

HEADER_WITHIN = 40  # rows
_LABEL_COLUMNS = 6  # the word Total stands among the first columns
_TOTAL = vocabulary.cells("total").replace("_", "[ -]")
TOTAL = rf"^(?:{_TOTAL}) ?[:：]?$"
_SUBTOTAL = rf"^(?:{_TOTAL}|sum)\b|\b(?:{_TOTAL}) ?:?$|(?:合计|小计|汇总)$"
_ALL = r"^(?:\(?all\)?|all (?:stores|shops|channels|products|items)|tutt[ie]|(?:全部|所有)\w{0,2})$"
# What Excel writes above the header of a pivot table.
_COLUMN_LABELS = re.compile(
    "Column Labels|列标签|Etichette di colonna|Etiquetas de columna|Rótulos de Coluna|Spaltenbeschriftungen|"
    "Étiquettes de colonnes"
)
_FULL_ROW = 0.8  # a header has names in this share of the widest row's cells; a title has fewer
_FEW_REMARKS = 0.05  # if more of the rows start with a sentence, the sentences are item names
_FEW_BLANKS = 0.1  # a label that more of the data rows lack does not mark a subtotal by being blank
# In a row of periods, nearly all cells differ and most of the first ones are dates. The rest may be totals.
_DISTINCT, _DATED, _SAMPLE_CELLS = 0.9, 0.7, 20
_PERIOD_STEPS = (1, 7, 30, 30.5, 31, 100)  # between headers that are years, serial dates or like 20240101
_NUMBER = re.compile(r"[-+(]?[$€£¥]? ?\d[\d.,' ]*%?\)?")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-=_ ]{3,}|units?|pcs|pz|qty|eur|usd|gbp|days|weeks|text|date|[%$€£¥件元]", re.I
)


@dataclass(frozen=True)
class Header:
    """The names of the columns, the row where the data starts, and how many names are recognised."""

    cells: list[str]
    body: int
    known: int


def find_header(frame: pl.DataFrame) -> Header:
    """The header is the early row with the most names. A row of years or periods above it is joined to it.

    >>> find_header(pl.DataFrame([["Sales report", None], ["SKU", "Qty"], ["A", "3"]], orient="row"))
    Header(cells=['SKU', 'Qty'], body=2, known=2)
    """
    top = frame.head(HEADER_WITHIN).cast(pl.String).rows()
    rows = [[" ".join((cell or "").split()) for cell in row] for row in top]
    if not any(map(any, rows)):
        return Header([], 0, 0)
    scores = [_score(row) for row in rows]
    width = max(3, *(sum(map(bool, row)) for row in rows))
    first = next((at for at, (n, known) in enumerate(scores) if known and n >= _FULL_ROW * width), None)
    at = max(range(len(rows)), key=lambda row: sum(scores[row]) + 2 * (row == first))
    below = rows[at + 1] if at + 1 < len(rows) else []
    if any(below) and (joined := _joined(rows[at], below)):
        return Header(joined, at + 2, len(joined))
    above = next((joined for up in (1, 2) if at >= up and (joined := _joined(rows[at - up], rows[at]))), None)
    # Cells merged over two rows have their names in the upper one.
    upper = rows[at - 1] if at and sum(map(bool, rows[at - 1])) > 1 else rows[at]
    cells = above or [cell or over for cell, over in zip(rows[at], upper, strict=True)]
    units_row = _are_units(below, rows[at + 2 : at + 5])
    return Header(cells, at + 1 + units_row, scores[at][1])


def is_total(header: str) -> bool:
    return bool(re.search(_SUBTOTAL, header, re.IGNORECASE))


def period_columns(headers: Sequence[str]) -> dict[int, Stamp]:
    """The headers that name periods, by position, if there are enough of them to make a wide table."""
    likely = [at for at, text in enumerate(headers) if re.search(r"\d", text) or len(text) <= 9]
    stamps = stamps_of([headers[at] for at in likely])
    found = {at: s for at, s in zip(likely, stamps, strict=True) if s and not re.search(_SUBTOTAL, s.words)}
    if len(found) < 2:
        return {}
    grain = Counter(stamp.grain for stamp in found.values()).most_common(1)[0][0]
    return {at: stamp for at, stamp in found.items() if stamp.grain is grain}


def _score(row: list[str]) -> tuple[int, int]:
    """How many cells could be names, and how many are names that we know, or periods."""
    words = {cell for cell in row if cell and not _NUMBER.fullmatch(cell)}
    if len(row) > 1 and ((row[0].startswith("#") and len(row[0]) > 12) or _COLUMN_LABELS.fullmatch(row[1])):
        return 0, 0
    dated = [cell for cell in row if re.search(r"\d{4}|\d\W\d+\W\d|[a-z]\W\d\d", cell)]
    periods = len(dated) if len(dated) > 2 and _in_steps(dated) else 0
    return len(words | set(dated if periods else ())), sum(map(names.is_known, words)) + periods


def _in_steps(cells: list[str]) -> bool:
    """Whether cells are distinct periods. Bare numbers must also be evenly spaced, as sales never are."""
    if all(cell.isdecimal() for cell in cells):
        steps = np.abs(np.diff([float(cell) for cell in cells]))
        if np.median(steps) not in _PERIOD_STEPS or steps.min() == 0:
            return False
    elif sum(bool(re.fullmatch(r"-?\d+([.,]\d+)?", cell)) for cell in cells) > len(cells) / 2:
        return all(re.fullmatch(r"\d{4}\.\d\d", cell) for cell in cells) and len({c[:2] for c in cells}) == 1
    first = cells[:_SAMPLE_CELLS]
    return len(set(cells)) > _DISTINCT * len(cells) and len(period_columns(first)) > _DATED * len(first)


def _are_units(row: list[str], under: list[list[str]]) -> bool:
    """Whether a row gives the columns' units: its cells name units, or stand only over numbers."""
    given = [at for at, cell in enumerate(row) if cell]
    if not given or any(re.search(r"\d", row[at]) for at in given):
        return False
    over_numbers = all(any(re.search(r"^\W*\d", other[at]) for other in under) for at in given)
    return (over_numbers and not row[0]) or all(_UNIT.fullmatch(row[at]) for at in given)


def _joined(upper: list[str], lower: list[str]) -> list[str] | None:
    """A pivot's two header rows as one: years over months, or periods over measures."""
    periods = period_columns(upper) or {
        at: Stamp() for at, c in enumerate(upper) if re.fullmatch(r"20\d\d年?", c)
    }
    under = [cell for cell in lower[min(periods, default=len(lower)) :] if cell]
    if len(under) < 3 or any(_NUMBER.fullmatch(cell) and not 1 <= len(cell) <= 2 for cell in under):
        return None
    years = all(re.fullmatch(r"\d{4}年?", upper[at]) for at in periods) and len(periods) < len(under)
    months = years and not any(stamp and stamp.year for stamp in stamps_of(under))
    if not (months and len(set(under)) > 3) and not all(map(names.is_known, under[:1])):
        return None
    joined: list[str] = []
    over = ""
    for top, cell in zip(upper, lower, strict=True):
        over = top or over
        in_block = len(joined) >= min(periods) and cell
        joined.append(f"{over} {names.trimmed(cell)}" if in_block else cell or top)
    return joined


def remarks(first: Cells, width: int, alone: Bools) -> Bools:
    """Rows whose first cell is a comment, a ruled line or a footer, unlike the other cells of that column.

    ``alone`` marks the rows with a single cell. Where the table starts with one, they are headings.
    """
    if width == 1:
        return np.zeros(len(first), np.bool_)
    sentences = first.matches(r"^\S+(\s+\S+){3}|\D[:：]")
    rules = first.matches(r"^(#\s.*|[-=_*]{3,}|```\w*)$")
    headings = first.blank().mean() > 0.5 or ((sentences[0] or alone[0]) and alone.sum() > 1)
    few = sentences.sum() <= max(2, _FEW_REMARKS * len(first)) < len(first)
    return rules | sentences if few and not headings else rules


def total_rows(columns: Sequence[Cells]) -> Bools:
    """Rows of totals and subtotals. A product that happens to be called Total is not one."""
    totals = np.zeros(len(columns[0]), np.bool_)
    for cells in columns[:_LABEL_COLUMNS]:
        if (every := cells.matches(_ALL)).any() and any(_adds_up(c, every, ~every) for c in columns):
            totals |= every
        if not (worded := cells.matches(_SUBTOTAL)).any():
            continue
        exact, last = cells.matches(TOTAL), np.arange(len(cells)) == len(cells) - 1
        group = cells.values.str.replace(f"(?i){_SUBTOTAL}", "").str.strip_chars(" :")
        marked = worded & (exact | last | cells.spread(group.is_in(cells.values.implode()).fill_null(False)))
        for other in columns[:_LABEL_COLUMNS]:  # a subtotal leaves the finer labels blank
            blank = other.blank()
            seldom = blank[~marked].sum() <= _FEW_BLANKS * (~marked).sum()
            if (marked & blank).any() and seldom and _is_label(other):
                totals |= marked & blank
        closing = exact[-1] and exact.sum() == 1 and cells is columns[0]
        summing = (exact | (marked & last)) & ~totals
        if closing or (summing.any() and any(_adds_up(c, summing, ~marked & ~totals) for c in columns)):
            totals |= summing
    return totals


def _is_label(cells: Cells) -> bool:
    return cells.is_text and bool(read_numerals(cells.values.drop_nulls().head(50)).garbled.any())


def _adds_up(cells: Cells, totals: Bools, rest: Bools) -> bool:
    text = cells.as_text()
    numbers = text.spread(read_numerals(text.values).read("."))
    total = np.nansum(numbers[totals])
    return bool(total > 0 and rest.sum() > totals.sum() and np.isclose(total, np.nansum(numbers[rest])))
