"""The ``analogues`` model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.models.cold_start.model import ColdStartModel
from shelfcast.models.statistical.smoothing.ets import ETS


@dataclass(frozen=True, kw_only=True)
class Analogues(Model):
    """New items from the past launches that a network finds most alike; the others by ETS.

    With a ``model``, that one forecasts every series, the new ones from their rebuilt histories.

    >>> items = pl.DataFrame({"item": list("abcde"), "category": ["coat", "coat", "hat", "hat", "coat"]})
    >>> panel = Panel.from_arrays(np.repeat([[90], [110], [9], [11], [np.nan]], 20, axis=1), items=items)
    >>> bool(50 < Analogues().fit(panel, 1).predict(panel).quantiles([0.5])[4, 0, 0] < 120)
    True
    """

    name = "analogues"
    uses = ("season", "attributes")
    model: Model | None = None

    def fit(self, panel: Panel, horizon: int) -> "FittedAnalogues":
        launches = ColdStartModel.learn(panel, horizon, self.seed)
        return FittedAnalogues((self.model or ETS()).fit(panel, horizon), launches, self.model is not None)


@dataclass(frozen=True)
class FittedAnalogues(Fitted):
    inner: Fitted
    launches: ColdStartModel
    from_rebuilt: bool

    def predict(self, panel: Panel) -> Forecast:
        new = np.flatnonzero(~panel.started)
        if not 0 < len(new) < len(panel):
            return self.inner.predict(panel)
        launches = self.launches.predict(panel, new)
        if self.from_rebuilt:
            # The bands stay those of launches: a model takes a rebuilt history for as sure as a real one.
            rebuilt, factors = self.launches.rebuilt(panel)
            mean = (self.inner.predict(rebuilt).mean * factors)[new]
            launches = launches.with_mean(np.where(np.isnan(mean), launches.mean, mean))
        return self.inner.predict(panel).with_rows(new, launches)

    def parameters(self) -> pl.DataFrame:
        """How much each attribute counts: in the ``similarity``, and as the ``spread`` of its effects on the
        logarithm of sales."""
        gates, variances = self.launches.similarity.gates, self.launches.variances
        traits = list(gates) or [name for name in variances if name == name.strip()]
        rows = [
            (name, gates.get(name), variances[name] ** 0.5 if name in variances else None) for name in traits
        ]
        schema = {"attribute": pl.String, "similarity": pl.Float64, "spread": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")
