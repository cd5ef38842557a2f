"""The user's table of seasonal profiles: a row for each, with its name and then its months or weeks."""

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.errors import InputError
from shelfcast.io.tables.table import Table

PARTS = (4, 12, 52, 53)  # the quarters, months or weeks of a year
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FORM = (
    "Give a row for each profile: its name, then a column for each month from January, or for each week or "
    "quarter. Or give the columns profile, month (1 to 12) and factor."
)


def read_profiles(table: Table) -> dict[str, Floats]:
    """Each profile's relative sales in equal parts of a year. Their scale does not matter.

    >>> import polars as pl
    >>> from shelfcast.io.tables.table import read_table
    >>> rows = pl.DataFrame({"profile": ["summer"], "q1": [1], "q2": [4], "q3": [5], "q4": [0]})
    >>> read_profiles(read_table(rows, "seasons"))["summer"].tolist()
    [1.0, 4.0, 5.0, 0.0]
    """
    name = table.find("profile", "season", "name", "season_like") or table.columns[0]
    table = table.without(table.blank(name), "blank-keys", "without a name")
    names, others = table.text(name).str.strip_chars().to_numpy(), [c for c in table.columns if c != name]
    if (part := table.find("month", "week", "quarter")) and len(others) == 2:
        (factor,) = set(others) - {part}
        places, factors = _places(table, part), table.numbers(factor)
        profiles = {
            each: _in_order(places[names == each], factors[names == each]) for each in dict.fromkeys(names)
        }
    elif len(others) in PARTS and len(set(names)) == len(names):
        places = np.array([_month(table.header(column)) for column in others])
        places = np.arange(1.0, len(others) + 1) if np.isnan(places).any() else places
        rows = np.column_stack([table.numbers(column) for column in others])
        profiles = {each: _in_order(places, row) for each, row in zip(names, rows, strict=True)}
    else:
        raise InputError(f"{table.name} is not a table of seasons. {_FORM}")
    for each, profile in profiles.items():
        if len(profile) not in PARTS or not ((profile >= 0).all() and profile.any()):
            raise InputError(
                f"{table.name}: the profile '{each}' needs one number of 0 or more for each part of the "
                f"year, and not only zeros. {_FORM}"
            )
    return profiles


def _places(table: Table, column: str) -> Floats:
    if table.holds_numbers(column):
        return table.numbers(column)
    return np.array([_month(text or "") for text in table.text(column)])


def _month(text: str) -> float:
    """The number of a month from its English name or its own number; NaN for any other text."""
    start = text.strip().lower()[:3]
    return _MONTHS.index(start) + 1 if start in _MONTHS else float(start) if start.isdecimal() else np.nan


def _in_order(places: Floats, factors: Floats) -> Floats:
    """Empty unless the places are 1, 2, ... in some order."""
    order = np.argsort(places)
    return factors[order] if np.array_equal(places[order], np.arange(1, len(places) + 1)) else np.zeros(0)
