"""The base of local models, which estimate parameters of their own for each series."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from shelfcast.core.arrays import Arrays, Floats, Ints
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.models.statistical.blocks import by_block, rows_of, shown_count
from shelfcast.models.statistical.intervals import with_intervals

SETTLED_HISTORY = 12  # parameters from fewer periods than this are estimated again when there are more


@dataclass(frozen=True, kw_only=True)
class SeriesModel(Model):
    """A model that is three functions: `estimate`, `outlook` and `expected`.

    Each is handed a block of series at a time, on all cores, and returns arrays with a row per series.
    """

    def fit(self, panel: Panel, horizon: int) -> "FittedSeries":
        model = self.settled(panel)
        estimates = model.estimate_all(panel, model.seasons(panel))
        return FittedSeries(model, horizon, panel.key_names, panel.ids, shown_count(panel.demand), estimates)

    def settled(self, panel: Panel) -> Self:
        """The model with the settings that depend on the data filled in."""
        return self

    def seasons(self, panel: Panel) -> Arrays:
        """The estimates that draw on the whole panel. They are kept with the others."""
        return {}

    def estimate_all(self, panel: Panel, seasons: Arrays) -> Arrays:
        return seasons | by_block(self.estimate, panel, seasons, f"Fitting {self.name}")

    @abstractmethod
    def estimate(self, panel: Panel, seasons: Arrays) -> Arrays:
        """Each series' parameters. They must still hold when the history starts or ends elsewhere."""

    @abstractmethod
    def outlook(self, panel: Panel, estimates: Arrays, horizon: int) -> Arrays:
        """The ``mean`` and ``variance`` of each period ahead, and the ``total`` variance of their sum."""

    def means(self, panel: Panel, estimates: Arrays, horizon: int) -> Arrays:
        """`outlook`, of which only the ``mean`` is needed."""
        return self.outlook(panel, estimates, horizon)

    @abstractmethod
    def expected(self, panel: Panel, estimates: Arrays) -> Floats:
        """What the model expected of each past period."""

    def describe(self, estimates: Arrays) -> Arrays:
        """The columns of the table of parameters."""
        return {name: values for name, values in estimates.items() if values.ndim == 1}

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
        look = partial(self.model.outlook, horizon=self.horizon)
        return with_intervals(panel, **by_block(look, panel, self._estimates_for(panel)))

    def means(self, panel: Panel) -> Floats:
        """The means of `predict`, without the work of the prediction intervals."""
        look = partial(self.model.means, horizon=self.horizon)
        return np.maximum(by_block(look, panel, self._estimates_for(panel))["mean"], 0)

    def fitted_values(self, panel: Panel) -> Floats:
        def follow(block: Panel, estimates: Arrays) -> Arrays:
            return {"fitted": np.maximum(self.model.expected(block, estimates), 0, dtype=np.float64)}

        return by_block(follow, panel, self._estimates_for(panel))["fitted"]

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
            found = self.model.estimate_all(panel.select(fresh), rows_of(self.model.seasons(panel), fresh))
            for name, values in estimates.items():
                values[fresh] = found[name]
        return estimates
