"""What models with parameters of their own for each series share: keeping, finding and showing them."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.compiled import in_blocks
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel

Arrays = dict[str, NDArray[Any]]  # each with a row per series
SETTLED_HISTORY = 12  # parameters from fewer periods than this are estimated again when there are more


@dataclass(frozen=True, kw_only=True)
class SeriesModel(Model):
    """A model that is three functions of a panel: `estimate`, `forecast` and `fitted_values`."""

    borrows: ClassVar[bool] = False  # whether a series' estimates draw on the other series

    def fit(self, panel: Panel, horizon: int) -> "FittedSeries":
        model = self.settled(panel)
        estimates = model.estimate(panel)
        return FittedSeries(model, horizon, panel.key_names, panel.ids, shown_count(panel.demand), estimates)

    def settled(self, panel: Panel) -> Self:
        """The model with the settings that depend on the data filled in."""
        return self

    @abstractmethod
    def estimate(self, panel: Panel) -> Arrays:
        """Each series' parameters. They must still hold when the history starts or ends elsewhere."""

    @abstractmethod
    def forecast(self, panel: Panel, estimates: Arrays, horizon: int) -> Forecast:
        """The periods after the panel's last."""

    @abstractmethod
    def fitted_values(self, panel: Panel, estimates: Arrays) -> Floats:
        """What the model expected of each past period."""

    def describe(self, estimates: Arrays) -> Arrays:
        """The columns of the table of parameters."""
        return {name: values for name, values in estimates.items() if values.ndim == 1}

    def require(self, setting: str, holds: bool, needed: str) -> None:
        if not holds:
            found = getattr(self, setting)
            raise InputError(f"The {self.name} model was given {setting}={found!r}. Give {needed}.")

    def require_shares(self, *settings: str) -> None:
        for setting in settings:
            value = getattr(self, setting)
            self.require(setting, value is None or 0 <= value <= 1, "a number from 0 to 1")


@dataclass(frozen=True, eq=False)
class FittedSeries(Fitted):
    """``estimates`` has a row for each of ``ids``, learned from ``history`` periods of demand."""

    model: SeriesModel
    horizon: int
    key_names: tuple[str, ...]
    ids: tuple[str, ...]
    history: Ints
    estimates: Arrays

    def predict(self, panel: Panel) -> Forecast:
        return self.model.forecast(panel, self._estimates_for(panel), self.horizon)

    def fitted_values(self, panel: Panel) -> Floats:
        return np.maximum(self.model.fitted_values(panel, self._estimates_for(panel)), 0, dtype=np.float64)

    def parameters(self) -> pl.DataFrame:
        schema = dict.fromkeys(self.key_names, pl.String)
        keys = pl.DataFrame([name.split("\x1f") for name in self.ids], schema, orient="row")
        columns = self.model.describe(self.estimates)
        return keys.hstack(
            [
                pl.Series(f"{name}_parameter" if name in schema else name, values, nan_to_null=True)
                for name, values in columns.items()
            ]
        )

    def _estimates_for(self, panel: Panel) -> Arrays:
        known = {name: row for row, name in enumerate(self.ids)}
        rows = np.array([known.get(name, -1) for name in panel.ids])
        estimates, history = rows_of(self.estimates, rows), self.history[rows]
        outgrown = history < SETTLED_HISTORY
        outgrown[outgrown] = shown_count(panel.demand[outgrown]) > history[outgrown]
        if len(fresh := np.flatnonzero((rows < 0) | outgrown)):
            if self.model.borrows:
                found = rows_of(self.model.estimate(panel), fresh)
            else:
                found = self.model.estimate(panel.select(fresh))
            for name, values in estimates.items():
                values[fresh] = found[name]
        return estimates


def shown_count(demand: Floats) -> Ints:
    return np.asarray(demand.shape[1] - np.count_nonzero(np.isnan(demand), axis=1))


def rows_of(arrays: Arrays, rows: Ints | slice) -> Arrays:
    return {name: values[rows] for name, values in arrays.items()}


def over_series(work: Callable[[slice], Arrays], count: int, size: int = 256) -> Arrays:
    """``work`` on blocks of series on all cores, with its results joined.

    >>> over_series(lambda rows: {"row": np.arange(3)[rows]}, 3, size=2)
    {'row': array([0, 1, 2])}
    """
    parts = in_blocks(work, count, size)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def packed(values: NDArray[Any], dtype: type = np.float64) -> NDArray[Any]:
    """An array in the one layout that a kernel is compiled for."""
    return np.require(values, dtype, ["C", "W"])
