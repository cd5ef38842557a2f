"""One decision of a planner's: an override, a correction of the history, a setting or a plan."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal, Self

import polars as pl
from pydantic import Field, model_validator

from shelfcast.core.errors import InputError
from shelfcast.core.options import Options
from shelfcast.core.text import counted, listed
from shelfcast.workspace.scopes import described

Kind = Literal["override", "correction", "setting", "plan"]
Day = date | str | None
Names = Mapping[str, object] | None
SERIES_SETTINGS = ("season_like", "discontinued", "end_date")  # these change the forecast; the rest, orders
_LONGEST_DAYS, _LARGEST = 730, 1e12  # the limits of the stock file


class ItemSettings(Options):
    """What can be set for an item or a group. It outranks the files."""

    lead_time_days: float | None = Field(
        default=None, ge=0, le=_LONGEST_DAYS, description="Days from the order to its arrival."
    )
    default_lead_time_days: float | None = Field(
        default=None, ge=0, le=_LONGEST_DAYS, description="The same, only where the files give no lead time."
    )
    lead_time_std_days: float | None = Field(
        default=None, ge=0, le=_LONGEST_DAYS, description="The standard deviation of the lead time."
    )
    review_days: float | None = Field(
        default=None, ge=1, le=_LONGEST_DAYS, description="Days between two orders."
    )
    service_level: float | None = Field(
        default=None, gt=0, lt=1, description="The chance of no stock-out in a review cycle, such as 0.95."
    )
    fill_rate: float | None = Field(
        default=None, gt=0, lt=1, description="The share of demand to serve from stock."
    )
    pack_size: float | None = Field(default=None, gt=0, le=_LARGEST, description="The units in a pack.")
    moq: float | None = Field(default=None, ge=0, le=_LARGEST, description="The fewest units in an order.")
    max_stock: float | None = Field(default=None, ge=0, le=_LARGEST, description="The most units to hold.")
    season_like: str | None = Field(
        default=None, min_length=1, description="The item, group or profile whose season it follows."
    )
    end_date: date | None = Field(default=None, description="The last day on which it is sold.")
    discontinued: bool | None = Field(default=None, description="It is no longer sold or ordered.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.service_level is not None and self.fill_rate is not None:
            raise InputError("Both a service level and a fill rate are given. Keep one of the two targets.")
        if not self.model_dump(exclude_none=True):
            raise InputError(f"No setting is given. Choose from {listed(type(self).model_fields, 20, 'or')}.")
        return self


class _Dated(Options):
    first: date | None = None
    last: date | None = None

    @model_validator(mode="after")
    def _check_dates(self) -> Self:
        if self.first and self.last and self.first > self.last:
            raise InputError(f"The dates run from {self.first} back to {self.last}. Swap them.")
        return self


class _Amounts(_Dated):
    percent: float | None = Field(default=None, ge=-100, le=_LARGEST)
    quantity: float | None = Field(default=None, ge=0, le=_LARGEST)
    total: float | None = Field(default=None, ge=0, le=_LARGEST)
    remove: float | None = Field(default=None, gt=0, le=_LARGEST)


@dataclass(frozen=True)
class Decision:
    """Make one with `override`, `correction`, `setting`, `promotion` or `plan`, and keep it with
    `Decisions.save`, which fills in the ``id``, the ``author`` and the time.

    ``scope`` names an item or a group, as in ``{"category": "toys"}``. An empty one names everything.

    >>> print(Decision.override({"sku": "A"}, percent=20, last="2025-03-31"))
    override for sku A until 2025-03-31: percent 20
    """

    kind: Kind
    scope: dict[str, str]
    content: dict[str, Any]
    first: date | None = None
    last: date | None = None
    reason: str = ""
    id: int = field(default=0, compare=False)
    author: str = field(default="", compare=False)
    created_at: datetime | None = field(default=None, compare=False)
    undone_at: datetime | None = field(default=None, compare=False)
    undone_by: str | None = field(default=None, compare=False)

    @classmethod
    def override(
        cls,
        scope: Names = None,
        *,
        percent: float | None = None,
        quantity: float | None = None,
        total: float | None = None,
        first: Day = None,
        last: Day = None,
        reason: str = "",
    ) -> "Decision":
        """Change the forecast by a ``percent``, or set the scope's ``quantity`` in each period or its
        ``total`` over the dates. A group's units are spread in proportion to the forecast."""
        amounts = {"percent": percent, "quantity": quantity, "total": total}
        if sum(value is not None for value in amounts.values()) != 1:
            raise InputError("An override needs exactly one of a percent, a quantity and a total.")
        return cls._dated("override", scope, amounts, first, last, reason)

    @classmethod
    def correction(
        cls,
        scope: Names = None,
        *,
        first: Day,
        last: Day = None,
        remove: float | None = None,
        reason: str = "",
    ) -> "Decision":
        """Learn nothing from the sales of these dates; or ``remove`` only so many units from one series."""
        if first is None:
            raise InputError("A correction of the history needs its first date.")
        return cls._dated("correction", scope, {"remove": remove}, first, last or first, reason)

    @classmethod
    def setting(cls, scope: Names = None, *, reason: str = "", **values: Any) -> "Decision":
        """Any of the `ItemSettings`. The narrowest scope wins, and of equal ones the latest."""
        content = ItemSettings.checked("A setting", values).model_dump(mode="json", exclude_none=True)
        return cls("setting", _texts(scope), content, reason=reason)

    @classmethod
    def promotion(
        cls, scope: Names = None, *, first: Day, last: Day = None, reason: str = "", **values: Any
    ) -> "Decision":
        """One row of the plan: ``price``, ``discount``, ``promo``, ``uplift`` or any other of its columns."""
        if first is None or not values:
            raise InputError("A promotion needs its first date, and a price, discount or uplift.")
        dated = cls._dated("plan", scope, {}, first, last or first, reason)
        return replace(dated, content={"rows": [{name: str(value) for name, value in values.items()}]})

    @classmethod
    def plan(cls, rows: pl.DataFrame, *, reason: str = "") -> "Decision":
        """Any table that the plan file could hold, such as the prices of a markdown plan."""
        return cls("plan", {}, {"rows": rows.cast(pl.String).to_dicts()}, reason=reason)

    @classmethod
    def _dated(
        cls, kind: Kind, scope: Names, amounts: dict[str, Any], first: Day, last: Day, reason: str
    ) -> "Decision":
        given = _Amounts.checked(f"The {kind}", amounts | {"first": first, "last": last})
        content = given.model_dump(exclude_none=True, exclude={"first", "last"})
        return cls(kind, _texts(scope), content, given.first, given.last, reason)

    @property
    def of_series(self) -> bool:
        """Whether it changes the forecast, and so names series. Other settings name stocked keys."""
        return self.kind != "setting" or bool(self.content.keys() & SERIES_SETTINGS)

    @property
    def detail(self) -> str:
        """What it says, in a few words."""
        rows = self.content.get("rows", [self.content])
        if len(rows) != 1:
            return counted(len(rows), "row")
        words = (f"{n} {v:,.10g}" if type(v) is float else f"{n} {v}" for n, v in rows[0].items())
        return ", ".join(words) or "left out of the history"

    @cached_property
    def fingerprint(self) -> str:
        """Its kind and a digest, which is equal for two decisions that have the same effect."""
        parts = self.scope, self.content, self.first, self.last
        digest = sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]
        return f"{'season' if 'season_like' in self.content else self.kind} {digest}"

    def __str__(self) -> str:
        dates = f" from {self.first}" * bool(self.first) + f" until {self.last}" * bool(self.last)
        return f"{self.kind} for {described(self.scope)}{dates}: {self.detail}"


def _texts(scope: Names) -> dict[str, str]:
    return {name: str(value) for name, value in sorted((scope or {}).items())}
