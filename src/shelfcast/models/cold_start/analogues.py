"""The ``analogues`` model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.models.cold_start.level_effects import RESIDUAL
from shelfcast.models.cold_start.model import ColdStartModel
from shelfcast.models.statistical.smoothing.ets import ETS


@dataclass(frozen=True, kw_only=True)
class Analogues(Model):
    """New items by the cold-start model, from past launches; the others by ETS.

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
        launches = ColdStartModel.fit(panel, horizon, self.seed)
        return FittedAnalogues((self.model or ETS()).fit(panel, horizon), launches, self.model is not None)


@dataclass(frozen=True)
class FittedAnalogues(Fitted):
    """A model saved before format 3 has no ``launches``, and learns them from the panel that it forecasts."""

    inner: Fitted
    launches: ColdStartModel | None
    from_rebuilt: bool

    def predict(self, panel: Panel) -> Forecast:
        forecast, new = self.inner.predict(panel), np.flatnonzero(~panel.started)
        if not 0 < len(new) < len(panel):
            return forecast
        model = self.launches or ColdStartModel.fit(panel, forecast.horizon)
        launches = model.predict(panel, new)
        if self.from_rebuilt:
            # The intervals stay those of launches, since a model trusts a rebuilt history like a real one.
            rebuilt, factors = model.rebuilt(panel)
            mean = (self.inner.predict(rebuilt).mean * factors)[new]
            launches = launches.with_mean(np.where(np.isnan(mean), launches.mean, mean))
        return forecast.with_rows(new, launches)

    def parameters(self) -> pl.DataFrame:
        """How much each attribute counts: its share in the ``similarity`` of two items, and the ``spread`` of
        its effects on the logarithm of sales."""
        variances = self.launches.variances if self.launches else {}
        total = sum(variances.values()) - variances.get(RESIDUAL, 0)
        rows = [(name, each / total, each**0.5) for name, each in variances.items() if name != RESIDUAL]
        schema = {"attribute": pl.String, "similarity": pl.Float64, "spread": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")
