"""The columns of the stock, suppliers and incoming files: their spellings and their allowed values."""

from collections.abc import Iterable

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core import vocabulary
from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.periods import Freq
from shelfcast.core.text import listed
from shelfcast.io.tables.table import Table

# Values past these limits are taken for mistakes, such as days in a column that counts weeks.
MAX_BARE_LEAD_DAYS = 26 * 7
MAX_DAYS = 730
MAX_SHELF_LIFE_DAYS = 36_525
MAX_AMOUNT = 1e12
_MIN_PERCENT = 50  # a service target from here on is a percentage, and a smaller one above 1 is a mistake
YES = r"(?i)^(1|1\.0|true|yes|y|x|si|sì|sí|ja|oui|sim|是)$"

_DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": Freq.MONTH.days, "天": 1.0, "天数": 1.0, "giorni": 1.0}


def spellings(name: str) -> list[str]:
    """Our own name for a column, followed by the other names that it may have."""
    return [name, *(names.STOCK_LEVEL if name == "on_hand" else ()), *vocabulary.entries("supply", name)]


def column_of(table: Table, name: str) -> str | None:
    """The table's column for one of our names, which is recorded as its role."""
    if column := table.find(*spellings(name)):
        table.role(column, name)
    return column


def name_unused(table: Table, harmless: Iterable[str]) -> None:
    """Point out the columns that hold something and have no role, unless they cannot change an order."""
    used = {role.column for role in table.log.columns if role.file == table.name}
    known = table.find_all(*names.DESCRIPTIVE, *names.REMARKS, *names.OTHER_CODE, "handle", *harmless)
    if unused := [
        header
        for column, header in table.headers.items()
        if header not in used and column not in known and not table.blank(column).all()
    ]:
        message = f"Orders take no account of {listed(unused, 10)}. Check the spelling if they should."
        table.warn("unused-columns", message, len(unused))


def amounts(table: Table, name: str, column: str | None = None, signed: bool = False) -> Floats:
    """A column of numbers, NaN where a cell or the whole column is missing."""
    if (column := column or column_of(table, name)) is None:
        return np.full(len(table), np.nan)
    values = table.numbers(column)
    table.refuse(column, np.abs(values) > MAX_AMOUNT, "is too large to be meant. Check the cell.")
    table.refuse(column, (values < 0) & (not signed), "is negative. Give 0 or more, or leave it blank.")
    return values


def shares(table: Table, name: str) -> Floats:
    """A column of targets between 0 and 1, which may be written 0.95, 95% or 95."""
    values = amounts(table, name)
    values = np.where(values >= _MIN_PERCENT, values / 100, values).round(12)
    problem = "cannot be a target. Give a share above 0 and below 100%, such as 0.95 or 95%."
    table.refuse(column_of(table, name), (values <= 0) | (values >= 1), problem)
    return values


def durations(table: Table, name: str, freq: Freq) -> tuple[Floats, Bools]:
    """A length of time in periods, and where it was given in days or weeks instead."""
    stems = [*spellings(name), name.removesuffix("_period")]
    limit = MAX_SHELF_LIFE_DAYS if name == "shelf_life" else MAX_DAYS
    periods, in_days, with_unit = np.full(len(table), np.nan), np.zeros(len(table), np.bool_), []
    for unit, days in _DAYS_IN.items():
        for column in table.find_all(*(f"{stem}{joint}{unit}" for stem in stems for joint in ("_", "_in_"))):
            given = amounts(table, name, column) * days
            table.refuse(column, given > limit, f"is over the limit of {limit:,} days. Check it.")
            table.role(column, f"{name}, in {unit}")
            fresh = np.isnan(periods) & ~np.isnan(given)
            periods[fresh], in_days[fresh] = given[fresh] / freq.days, unit != f"{freq}s"
            with_unit.append(column)
    if unitless := column_of(table.drop(*with_unit), name):
        bare = np.where(np.isnan(periods), amounts(table, name, unitless), np.nan)
        if name == "shelf_life":  # labels give it in days or months, seldom in the periods of the sales
            problem = "has no unit. Rename the column shelf_life_days, shelf_life_weeks or shelf_life_months."
            table.refuse(unitless, (bare > 0) & (freq is not Freq.DAY), problem)
        longest = MAX_BARE_LEAD_DAYS + 1 if name == "lead_time" else MAX_DAYS + 1
        question = (
            f"counts {freq}s, which makes over {longest // 7} weeks. Is it meant in days? If so, rename the "
            f"column {name.removesuffix('_period')}_days; if it is right, give it in days in that column."
        )
        table.refuse(unitless, bare * freq.days > longest, question)
        periods = np.where(np.isnan(periods), bare, periods)
    return periods, in_days
