"""Numbers and lists as they stand in messages."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, SupportsFloat

if TYPE_CHECKING:
    import polars as pl


def counted(count: SupportsFloat, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "row"), counted(2, "series")
    ('1 row', '1,200 rows', '2 series')
    """
    return f"{float(count):,.0f} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def listed(values: Iterable[object], most: int = 5, last: str = "and") -> str:
    """The first few values, quoted, for a message.

    >>> listed("ab"), listed("abc", most=2)
    ("'a' and 'b'", "'a', 'b' and more")
    """
    shown = [f"'{str(value)[:60]}'" for value in islice(values, most + 1)]
    if len(shown) > most:
        shown[-1] = "more"
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def listed_keys(keys: "pl.DataFrame", most: int = 3) -> str:
    """The first few rows of a table of keys, as `listed` gives them."""
    return listed((" / ".join(map(str, key)) for key in keys.head(most + 1).rows()), most)
