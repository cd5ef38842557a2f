"""The user's answers to whatever the files leave open."""

import os
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from shelfcast.core.errors import InputError, without_passwords
from shelfcast.core.option_names import option
from shelfcast.core.options import File, Listed, Options, PathOrFrame, Repeated
from shelfcast.core.periods import Freq
from shelfcast.core.states import Gaps

DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal[".", ","]


EVERY_COLUMN = "*"  # as the target: each item has a column of its own
ONE_EACH = "1"  # as the target: each row is one unit
EVERY_SHEET = "*"


class ReadOptions(Options):
    """How to read the files. Whatever is left out is inferred.

    >>> ReadOptions(id="store,item", freq="week").settings()
    {'id': ['store', 'item'], 'freq': 'week'}
    """

    id: Listed[str] = Field(default=(), description="The columns that name a series, such as store,sku.")
    date: str | None = Field(default=None, description="The column of dates.")
    target: str | None = Field(
        default=None, description="The column of units sold; * if each item has one, or 1 if a row is a unit."
    )
    freq: Freq | None = Field(default=None, description="The period to roll the sales up to.")
    known: Listed[str] = Field(default=(), description="Further columns of the sales that are known ahead.")
    ignore: Listed[str] = Field(default=(), description="Columns to leave out.")
    gaps: Gaps = Field(
        default=Gaps.AUTO, description="Whether an absent row means no sales or unknown sales."
    )
    week_ends: bool = Field(default=False, description="A week's date is its last day.")
    week_starts: bool = Field(default=False, description="A week's date is its first day.")
    sheet: str | None = Field(
        default=None, description="The sheet of the sales, or * for all. For any file, write book.xlsx#Sheet."
    )
    date_order: DateOrder | None = Field(
        default=None, description="Whether 01/02/2024 is day first or month first."
    )
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark in 1.234 and 1,234.")
    year: int | None = Field(
        default=None, ge=1900, le=2200, description="The year of the first date, if dates have no year."
    )
    cumulative: bool | None = Field(default=None, description="Whether the sales are running totals.")
    repeats: Literal["add", "drop"] | None = Field(
        default=None, description="Add up identical rows and overlapping files, or drop the repeats."
    )
    rounded_ids: bool = Field(default=False, description="Take ids such as 6.12E+11 as they stand.")
    only: Repeated[str] = Field(
        default=(), description="Read only the sales with this value, as in channel=web. May be repeated."
    )
    sold: Repeated[str] = Field(default=(), description="A status whose lines are sales. May be repeated.")
    not_sold: Repeated[str] = Field(
        default=(), description="A status whose lines are left out. May be repeated."
    )
    unit_size: Repeated[str] = Field(
        default=(), description="The units in one unit of measure, as in Box=24. May be repeated."
    )
    stray_dates: Literal["drop", "keep"] | None = Field(
        default=None, description="What to do with a few rows that are dated far from all others."
    )
    calendar: PathOrFrame | None = Field(
        default=None, description="The date of each of the days d_1, d_2, ..."
    )
    profiles: Repeated[File] = Field(
        default=(), description="A TOML file that describes your system's exports, or a folder of them."
    )

    @model_validator(mode="after")
    def _one_week_anchor(self) -> Self:
        if self.week_ends and self.week_starts:
            raise InputError(
                f"{option('week_ends')} and {option('week_starts')} contradict each other. Give one of them."
            )
        return self

    def settings(self) -> dict[str, Any]:
        """The reading options that differ from their defaults, as plain data."""
        plain = self.completed(calendar=None).model_dump(mode="json", exclude_defaults=True)
        if isinstance(self.calendar, str | os.PathLike):
            plain["calendar"] = without_passwords(str(self.calendar))
        return plain

    def completed(self, **choices: Any) -> "ReadOptions":
        """The reading options alone, with some choices made."""
        return ReadOptions(**self.part(ReadOptions) | choices)


INFER = ReadOptions.model_construct()
