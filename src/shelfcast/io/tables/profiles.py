"""What is known of the exports of particular systems. Each profile is one TOML file in `systems`."""

import os
import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from shelfcast.core import column_names as names
from shelfcast.core.errors import InputError
from shelfcast.core.options import Options
from shelfcast.io.options import DateOrder

_Sale = Literal["date", "units", "item", "location", "price", "unit_of_measure", "unit_size", "base_units"]
Role = Literal[_Sale, "order", "customer", "status", "payment_status", "cancelled"]
Meaning = Literal["cancelled", "unpaid", "returned", "not_a_sale", "sale"]


class Quirks(Options):
    """Where a system's exports depart from the usual.

    date_order:           the order of day and month where the file's own dates leave it open.
    price_is_line_total:  the price is that of all the line's units.
    heading_code:         a regular expression whose group is the item's code in a heading.
    """

    date_order: DateOrder | None = None
    price_is_line_total: bool = False
    heading_code: re.Pattern[str] | None = None


class Profile(Options):
    """A file is recognised by having all of any one list of ``headers``.

    ``columns`` gives the headers that have each role, the preferred one first. An item that two columns name
    together is written "Item + Size".
    """

    name: str
    file: str = "sales"
    headers: list[list[str]] = Field(min_length=1)
    columns: dict[Role, list[str]] = Field(default_factory=dict)
    statuses: dict[Meaning, list[str]] = Field(default_factory=dict)
    quirks: Quirks = Field(default_factory=Quirks)

    def fit(self, index: dict[str, list[str]]) -> int:
        """The length of the longest list of ``headers`` that a table with this index has in full."""
        found = (wanted for wanted in self.headers if all(names.squeezed(h) in index for h in wanted))
        return max(map(len, found), default=0)


UNKNOWN = Profile.model_construct(name="", headers=[], quirks=Quirks.model_construct())


def recognise(headers: dict[str, str], what: str, own: Sequence[str | os.PathLike[str]] = ()) -> Profile:
    """The profile that fits a table's headers best. The user's ``own`` files or folders come first.

    >>> recognise({h: h for h in ("Sale Date", "Item Name", "Quantity", "Listing ID")}, "sales").name
    'Etsy order items'
    """
    index = names.index(headers)
    for group in ([profile for place in own for profile in _load(Path(place))], _built_in()):
        if fitting := [profile for profile in group if profile.file == what and profile.fit(index)]:
            return max(fitting, key=lambda profile: profile.fit(index))
    return UNKNOWN


@cache
def _built_in() -> list[Profile]:
    return _load(Path(__file__).with_name("systems"))


def _load(place: Path) -> list[Profile]:
    profiles = []
    for path in sorted(place.glob("*.toml")) if place.is_dir() else [place]:
        try:
            profiles.append(Profile(**tomllib.loads(path.read_text("utf-8-sig"))))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(str(part) for part in problem["loc"] if part != "[key]")
            raise InputError(f"The profile {path} has a fault at '{where}': {problem['msg']}.") from None
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the profile {path}: {error}. Mend the file or its path.") from None
    return profiles
