"""One column's cells as the values of a driver or an attribute, whichever file it is in."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Floats
from shelfcast.core.drivers import Driver, Kind
from shelfcast.io.parsing.numbers import NO, NOTHING, read_numerals
from shelfcast.io.tables.cells import folded
from shelfcast.io.tables.table import Table

OFF_WHEN_BLANK = (Kind.DISCOUNT, Kind.PROMOTION, Kind.EVENT)
_NONE = (*NOTHING, *NO, "0", "0.0", "regular", "normal", "no promo", "no promotion", "nessuna", "nessuno")
_COUNTED = re.compile(r"orders|spend|count|returns|ordini|数$|量$|花费")
_USUAL_UPLIFTS = 0.6, 10  # a factor outside these may be a share or a percentage that lost its sign
# A discount column holds the share paid if its median is this high, or fairly high with other signs of it.
_SURELY_PAID, _PROBABLY_PAID = 0.75, 0.6
_SURELY_DEPTH = 0.45  # nobody pays less than this share of the price throughout
_MAX_SHARE = 1.5  # larger discounts are percentages, or Chinese tenths
Written = Literal["depth", "share paid", "tenths paid"]


@dataclass(frozen=True, eq=False)
class Discount(Driver):
    """A discount that remembers how the sales wrote it, so that 0.7 in a plan means the same as there."""

    written: Written | None = None


def adds_up(name: str, kind: Kind) -> bool:
    """Whether a driver is a count or an amount, which rolls up by its sum and not by its mean.

    >>> adds_up("visits", Kind.TRAFFIC), adds_up("conversion_rate", Kind.OTHER)
    (True, False)
    """
    plain = names.normalise(name)
    counts = kind is Kind.OTHER and any(
        words.search(plain) for words in (names.MONEY, names.UNITS_WORD, _COUNTED)
    )
    return (kind is Kind.TRAFFIC or counts) and not names.RATE.search(plain)


def is_categorical(table: Table, column: str, kind: Kind) -> bool:
    """Whether a column holds names or codes. Promotions and events may write 0 for none between names."""
    cells = table.cells[column]
    if kind not in (Kind.PROMOTION, Kind.EVENT):
        return not table.holds_numbers(column)
    if re.search(r"(^|_)(id|code|type)$", column):
        return True
    if not cells.is_text:
        return False
    numerals = read_numerals(cells.values)
    return bool(cells.spread(numerals.garbled).sum() > cells.spread(np.abs(numerals.with_point) > 0).sum())


def label_codes(table: Table, column: str, labels: tuple[str, ...] = ("",)) -> tuple[Floats, tuple[str, ...]]:
    """Each row's place in ``labels``, which grow by the new names; NaN where blank."""
    cells, grown = table.cells[column].commonest_spellings(), list(labels)
    places = {label: place for place, label in enumerate(folded(pl.Series(labels)))} | dict.fromkeys(_NONE, 0)
    codes = np.full(len(cells.values), np.nan, np.float32)
    for at, (text, plain) in enumerate(zip(cells.values, folded(cells.values), strict=True)):
        if text is not None:
            codes[at] = places.setdefault(plain, len(grown))
            grown += [text] if codes[at] == len(grown) else []
    return cells.spread(codes), tuple(grown)


def driver_numbers(table: Table, column: str, kind: Kind, lenient: bool) -> Floats:
    """A column in the form that its kind has in a panel. Discounts are left to `discount_depths`."""
    if kind is Kind.UPLIFT and (cells := table.cells[column]).is_text:
        factors = cells.values.str.replace(r"^[x×] ?(\d.*)|(.*\d) ?[x×倍]$", "$1$2")
        table = table.with_column(column, replace(cells, values=factors))
    numbers = table.numbers(column, lenient, np.float32)
    if kind is Kind.PRICE:
        numbers[numbers <= 0] = np.nan
    elif kind is Kind.OPEN and column in table.find_all(*names.CLOSED):
        numbers = 1 - numbers.clip(0, 1)
    elif kind is Kind.UPLIFT:
        numbers = _factors(table, column, numbers)
    return numbers


def _factors(table: Table, column: str, numbers: Floats) -> Floats:
    """1.5 is a factor; +50%, or 50 under a header that says percent, is the same."""
    percent = table.percent(column)
    in_percent = bool(names.PERCENT.search(column))
    factors = np.where(percent, 1 + numbers, 1 + numbers / 100 if in_percent else numbers)
    table.refuse_hidden_percent(column, ~percent & (np.abs(numbers) < 1))
    remedy = "An uplift is a factor such as 1.5 or 0.8, or a percentage such as +50% or -20%."
    table.refuse(column, factors < 0, f"would make demand negative. {remedy}")
    doubtful = ~percent & ((factors < _USUAL_UPLIFTS[0]) | (factors >= _USUAL_UPLIFTS[1]))
    if not in_percent and doubtful.any():
        row = int(doubtful.argmax())
        message = f"The uplift on row {table.rows[row]} multiplies the forecast by {factors[row]:g}."
        table.warn("uplift", f"{message} For a rise by a share, write +20%.", doubtful.sum())
    return factors


def discount_depths(
    table: Table, column: str, numbers: Floats, written: Written | None = None
) -> tuple[Floats, Written | None]:
    """Discounts as the share taken off, from 0.12, 12, -12%, 0.88 (the share paid) or 8.8 (折)."""
    sizes, percent = np.abs(numbers), table.percent(column)
    bare = sizes[~percent & (sizes > 0)]
    if not len(bare):
        return sizes.clip(0, 1), written
    chinese = "折" in column or table.matches(column, "折").any()
    zeros = (sizes == 0).sum() > len(bare)
    if np.quantile(bare, 0.99) > _MAX_SHARE or (names.PERCENT.search(column) and bare.min() >= 1):
        tenths = written == "tenths paid" or (written is None and chinese and np.median(bare) >= 5)
        written = "tenths paid" if tenths and bare.max() <= 10 else "depth"
        shares = sizes / (10 if written == "tenths paid" else 100)
    else:
        median = np.median(bare)
        paid = median >= _SURELY_PAID or ((chinese or not zeros) and median > _PROBABLY_PAID)
        contradicted = bare.max() >= 1 if written == "depth" else bare.max() < _SURELY_DEPTH
        if written is None or contradicted:
            written = "share paid" if paid else "depth"
        shares = sizes
    if written != "depth":
        table.refuse_hidden_percent(column, ~percent & (sizes > 0) & (sizes < 1) & (not chinese))
        shares = np.where(sizes == 0, 0, 1 - shares)
        table.note("discount", f"'{table.header(column)}' is the share of the price paid.")
    return np.where(percent, sizes, shares).clip(0, 1).round(6), written


def attribute(table: Table, column: str) -> pl.Series:
    """A column as an attribute: numbers if it measures something, or else text, as for numeric codes."""
    header, cells = table.header(column), table.cells[column]
    coded = names.CODED.search(column) or names.is_label(header) or cells.matches(r"^0\d|^\d{12}").any()
    if table.holds_numbers(column) and not cells.blank().all() and not cells.matches(r"^\p{L}+$").all():
        numbers = table.numbers(column, lenient=True) if not coded or not cells.is_text else None
        if numbers is not None and (not coded or (numbers > np.floor(numbers)).any()):
            return pl.Series(header, numbers, nan_to_null=True)
    return cells.commonest_spellings().text().alias(header)


def listing(table: Table, column: str, name: str) -> pl.Series:
    """A listing column under its own name: dates as dates, links to other items as text."""
    return pl.Series(name, table.dates(column)) if name.endswith("_date") else table.text(column).alias(name)
