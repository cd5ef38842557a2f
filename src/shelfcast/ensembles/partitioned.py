"""The models of a split run, as one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfcast.core.arrays import Ints
from shelfcast.core.error_correlation import ErrorCorrelation
from shelfcast.core.forecast import BY_SERIES, Forecast
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.core.selection import column_called


@dataclass(frozen=True)
class FittedByPart(Fitted):
    """``part_of`` gives the model for each value of ``column``. A new value goes to the first."""

    column: str
    part_of: dict[str, int]
    fits: tuple[Fitted, ...]

    def predict(self, panel: Panel) -> Forecast:
        values = panel.items[column_called(panel.items, self.column)].cast(pl.String).fill_null("")
        parts = values.replace_strict(self.part_of, default=0).to_numpy()
        members = {int(part): np.flatnonzero(parts == part) for part in np.unique(parts)}
        forecasts = [self.fits[part].predict(panel.select(rows)) for part, rows in members.items()]
        return stacked(forecasts, list(members.values()))


def stacked(parts: Sequence[Forecast], places: Sequence[Ints]) -> Forecast:
    """One forecast of the parts' series. ``places`` says in which of its rows each part's go."""
    sizes, order = [len(part) for part in parts], np.concatenate(places).argsort()
    return replace(
        parts[0],
        keys=pl.concat(part.keys for part in parts)[order],
        attributes=pl.concat((part.attributes for part in parts), how="diagonal_relaxed")[order],
        ar_coefficient=float(np.average([part.ar_coefficient for part in parts], weights=sizes)),
        error_correlation=ErrorCorrelation.from_parts([part.error_correlation for part in parts]),
        **{name: interleaved([getattr(part, name) for part in parts], places) for name in BY_SERIES},
    )


def interleaved(parts: Sequence[NDArray[Any]], places: Sequence[Ints]) -> Any:
    """The rows of several arrays, each in its place.

    >>> interleaved([np.array([1, 3]), np.array([2])], [np.array([0, 2]), np.array([1])]).tolist()
    [1, 2, 3]
    """
    whole = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
    for part, rows in zip(parts, places, strict=True):
        whole[rows] = part
    return whole
