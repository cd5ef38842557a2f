"""Sales in boxes and in pieces, brought to one unit."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core import vocabulary
from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.errors import Choice, InputError, Question
from shelfcast.core.option_names import option
from shelfcast.core.text import counted, listed
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.tables.cells import Cells, number_rows, one_row_each, plain_words
from shelfcast.io.tables.table import Table

_DEFAULT_SIZES = dict.fromkeys(vocabulary.names("piece"), 1.0)
_DEFAULT_SIZES |= dict.fromkeys(vocabulary.names("dozen"), 12.0)


def unit_column(table: Table) -> str | None:
    """The column of units of measure. One called "Unit" must hold a piece or a weight somewhere."""
    pattern = "|".join([*_DEFAULT_SIZES, "kg", "lbs?", "l"])
    found = (c for c in table.find_all(*names.UNIT_OF_MEASURE) if table.cells[c].is_text)
    return next((c for c in found if c != "unit" or table.cells[c].says(pattern).any()), None)


def in_one_unit(rows: SalesRows) -> SalesRows:
    """Convert by the file's own factor or by ``unit_size``. With neither, an item may have only one unit."""
    table = rows.table
    column, base = unit_column(table), table.find_all(*names.BASE_UNITS)
    if column is None or column in rows.keys or rows.target in base:
        return rows
    sizes = np.full(len(rows), np.nan)
    if base:
        sizes = ratio(table.numbers(base[0], lenient=True), rows.units)
    elif factor := table.find(*names.UNIT_SIZE):
        sizes = table.numbers(factor, lenient=True)
    texts, codes = table.cells[column].ranked()
    words, given = plain_words(texts).to_list(), _given_sizes(table)
    sizes = np.where(sizes > 0, sizes, np.array([given.get(word, np.nan) for word in words])[codes])
    spelt = np.unique(
        [str(_DEFAULT_SIZES.get(word, word.removesuffix("s"))) for word in words], return_inverse=True
    )
    mixed = _of_mixed_series(rows, spelt[1][codes], (texts != "").to_numpy()[codes] & (rows.units > 0))
    usual = np.array([_DEFAULT_SIZES.get(word, np.nan if word else 1) for word in words])[codes]
    sizes = np.where(np.isnan(sizes), np.where(mixed, usual, 1), sizes)
    if (unknown := np.isnan(sizes) & (np.abs(rows.units) > 0)).any():
        raise _question(rows, column, unknown)
    return _converted(rows, column, np.nan_to_num(sizes, nan=1))


def _given_sizes(table: Table) -> dict[str, float]:
    sizes = {}
    for text in table.options.unit_size:
        unit, _, number = text.rpartition("=")
        size = pl.Series([number.strip()]).cast(pl.Float64, strict=False).item()
        if not unit or size is None or not 0 < size < math.inf:
            raise InputError(
                f"{option('unit_size')} cannot be '{text}'. Give a unit and its size, as in Box=24."
            )
        sizes[plain_words(pl.Series([unit])).item()] = size
    return sizes


def _of_mixed_series(rows: SalesRows, units: Ints, counting: Bools) -> Bools:
    series, count = rows.series, rows.series_count
    if not counting.any():
        return counting
    pairs = one_row_each(*number_rows([series[counting], units[counting]], int(counting.sum())))
    return np.asarray(np.bincount(series[counting][pairs], minlength=count)[series] > 1)


def _converted(rows: SalesRows, column: str, sizes: Floats) -> SalesRows:
    table = rows.table
    if not (changed := np.count_nonzero(sizes != 1)):
        return rows
    message = (
        f"Converted {counted(changed, 'row')} from the unit in '{table.header(column)}' to single units."
    )
    table.note("unit-of-measure", message, changed)
    if (price := table.find(*names.PRICE)) and table.holds_numbers(price):
        table = table.with_column(
            price, Cells.from_series(pl.Series(table.numbers(price, lenient=True) / sizes))
        )
    return replace(rows, table=table, units=(rows.units * sizes).round(9))


def _question(rows: SalesRows, column: str, unknown: Bools) -> Question:
    table, row = rows.table, int(unknown.argmax())
    units = table.take(unknown).text(column).unique(maintain_order=True).to_list()
    own = table.take(rows.series == rows.series[row]).cells[column].examples(5)
    item = " / ".join(table.cell(row, key) for key in rows.keys) or "the item"
    apart = [*map(table.header, (*rows.keys, column))]
    return Question(
        f"{table.where(row, column)}: {item} is sold in {listed(own)}, which cannot be added up. "
        f"Give the size of {listed(units, 8)}, as in {option('unit_size', f'{units[0]}=24')}, or add a "
        f"column unit_size if it differs by item. Or keep them apart with {option('id', apart)}.",
        "unit_size",
        [
            Choice("Forecast each unit apart", {"id": apart}, own),
            Choice(
                "They are the same unit",
                {"unit_size": [*table.options.unit_size, *(f"{u}=1" for u in units)]},
            ),
        ],
    )
