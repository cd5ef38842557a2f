"""Frozen records whose arrays all have a row per stocked key."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class ByKey:
    """Arrays, tables and nested records are cut by row. Any other field holds for all keys."""

    def select(self, rows: Ints | Bools | slice) -> Self:
        chosen = np.flatnonzero(rows) if isinstance(rows, np.ndarray) and rows.dtype == np.bool_ else rows
        return type(self)(**{name: _cut(getattr(self, name), chosen) for name in self.__dataclass_fields__})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of all the parts, whose arrays are equally wide."""
        names = [field.name for field in fields(cls)]
        return replace(parts[0], **{name: _stack([getattr(part, name) for part in parts]) for name in names})


def _cut(part: Any, rows: Any) -> Any:
    if isinstance(part, ByKey):
        return part.select(rows)
    if isinstance(part, pl.DataFrame):
        return part[rows] if part.width else part
    return part[rows] if isinstance(part, np.ndarray) else part


def _stack(parts: list[Any]) -> Any:
    if isinstance(parts[0], ByKey):
        return type(parts[0]).joined(parts)
    if isinstance(parts[0], pl.DataFrame):
        return pl.concat(parts)
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else parts[0]
