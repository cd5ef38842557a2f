"""The rows that a user names by their keys or attributes."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from shelfcast.core import column_names
from shelfcast.core.arrays import Bools, Ints
from shelfcast.core.errors import InputError
from shelfcast.core.text import listed

# One value of any key, a value for each key in order, or values by the name of a key or attribute.
Which: TypeAlias = str | int | tuple[object, ...] | Mapping[str, object] | None


def matching_rows(items: pl.DataFrame, key_names: Sequence[str], which: Which, /, **named: object) -> Ints:
    """The rows that match ``which`` and all the ``named`` values. A list stands for any of its values.

    >>> matching_rows(pl.DataFrame({"sku": ["1", "2", "3"]}), ["sku"], None, SKU=[2, 3]).tolist()
    [1, 2]
    """
    if not len(rows := np.flatnonzero(matches(items, key_names, which, **named))):
        example = items.select(key_names).row(0, named=True)
        raise InputError(f"No series matches {named or which!r}. Name keys or attributes, as in {example}.")
    return rows


def matches(items: pl.DataFrame, key_names: Sequence[str], which: Which, /, **named: object) -> Bools:
    """`matching_rows` as a mask, which may select no row."""

    def holds(column: str, value: object) -> pl.Expr:
        values = value if isinstance(value, list | set | np.ndarray | pl.Series) else [value]
        return pl.col(column).cast(pl.String).is_in([str(each) for each in values])

    tests = [pl.repeat(True, pl.len())]
    if isinstance(which, tuple):
        named |= dict(zip(key_names, which, strict=False))
    elif isinstance(which, Mapping):
        named |= which
    elif which is not None:
        tests.append(pl.any_horizontal(holds(name, which) for name in key_names))
    tests += [holds(column_called(items, name), value) for name, value in named.items()]
    return items.select(pl.all_horizontal(tests).fill_null(False)).to_series().to_numpy()


def column_called(items: pl.DataFrame, name: str) -> str:
    """The key or attribute that a user means, whatever its letter case and spacing."""
    if found := ([name] if name in items.columns else column_names.among(items.columns, [name])):
        return found[0]
    raise InputError(
        f"No key or attribute is called '{name}'. Choose from {listed(items.columns, 30, 'or')}."
    )
