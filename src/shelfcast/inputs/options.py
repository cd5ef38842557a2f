"""The user's answers to whatever the files leave open."""

from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, Literal

from shelfcast.core.errors import InputError
from shelfcast.core.periods import Freq
from shelfcast.core.states import Gaps

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal[".", ","]
_CHOICES: dict[str, tuple[str, ...]] = {
    "freq": tuple(Freq),
    "gaps": tuple(Gaps),
    "date_order": ("dmy", "mdy"),
    "decimal": (".", ","),
    "repeats": ("add", "drop"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command option of the same name. Whatever is left out is inferred.

    id:          the columns that name a series.
    date:        the column of dates.
    target:      the column of units sold.
    freq:        the period to roll the sales up to.
    known:       further columns that are known ahead.
    ignore:      columns to leave out.
    gaps:        what an absent row means.
    week_ends:   a week's date is its last day.
    week_starts: a week's date is its first day.
    sheet:       the sheet of a workbook that holds the sales.
    date_order:  whether 01/02/2024 is day first or month first.
    decimal:     the decimal mark, which settles 1.234 and 1,234.
    cumulative:  whether sales are running totals.
    repeats:     whether rows that repeat others exactly are added up or dropped.
    rounded_ids: ids such as 6.12E+11 are meant as they stand.
    year:        the year of the first date, for dates written without one.

    >>> ReadOptions(id="store,item", freq="week").settings()
    {'id': ['store', 'item'], 'freq': 'week'}
    """

    id: tuple[str, ...] = ()
    date: str | None = None
    target: str | None = None
    freq: Freq | None = None
    known: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    gaps: Gaps = Gaps.AUTO
    week_ends: bool = False
    week_starts: bool = False
    sheet: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    cumulative: bool | None = None
    repeats: Literal["add", "drop"] | None = None
    rounded_ids: bool = False
    year: int | None = None

    def __post_init__(self) -> None:
        for name in ("id", "known", "ignore"):
            given = getattr(self, name) or ()
            parts = given.split(",") if isinstance(given, str) else given
            object.__setattr__(self, name, tuple(str(part).strip() for part in parts if str(part).strip()))
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) is None:
                continue
            if given not in choices:
                listed = " or ".join(f"'{choice}'" for choice in choices)
                raise InputError(f"--{name.replace('_', '-')} is '{given}'. Use {listed}.")
            object.__setattr__(self, name, choices[choices.index(given)])
        if self.week_ends and self.week_starts:
            raise InputError("--week-ends and --week-starts contradict each other. Give one of them.")

    def settings(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as plain data."""
        given = {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}
        return {
            name: list(value)
            if isinstance(value, tuple)
            else str(value)
            if isinstance(value, StrEnum)
            else value
            for name, value in given.items()
        }


INFER = ReadOptions()
