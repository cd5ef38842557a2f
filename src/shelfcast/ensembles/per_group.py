"""One model for each product group, in place of one for all."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.core.progress import tracked
from shelfcast.core.selection import column_called
from shelfcast.forecasting.postprocessing import ForecastPipeline
from shelfcast.models.cold_start.analogues import FittedAnalogues
from shelfcast.models.cold_start.model import ColdStartModel

MAX_GROUPS = 200


@dataclass(frozen=True, kw_only=True)
class PerGroup(Model):
    """Any model, fitted apart for each value of the column ``by``. New items learn from their own group.

    >>> from shelfcast.models.statistical.baselines import Mean
    >>> items = pl.DataFrame({"item": ["1", "2"], "category": ["coats", "hats"]})
    >>> panel = Panel.from_arrays([[4, 6], [20, 30]], items=items)
    >>> PerGroup(Mean(), by="category").fit(panel, 1).predict(panel).mean.tolist()
    [[5.0], [25.0]]
    """

    name = "per-group"
    model: Model = field(kw_only=False)
    by: str

    def fit(self, panel: Panel, horizon: int) -> "FittedPerGroup":
        column = column_called(panel.items, self.by)
        groups = [(label, rows) for label, rows in _groups(panel, column) if panel.started[rows].any()]
        if len(groups) > MAX_GROUPS:
            raise InputError(
                f"The column {column!r} has {len(groups):,} values, and each would get a model of its own. "
                f"Choose a column with at most {MAX_GROUPS}, such as a category."
            )
        model = replace(self.model, seed=self.seed or self.model.seed)
        fits = {
            label: _fit(model, panel.select(rows), horizon)
            for label, rows in tracked(f"Fitting per {column}", groups)
        }
        return FittedPerGroup(horizon, column, fits)


@dataclass(frozen=True)
class FittedPerGroup(Fitted):
    """A group that had no sales to fit on is not served."""

    horizon: int
    column: str
    fits: dict[str, Fitted]

    def predict(self, panel: Panel) -> Forecast:
        forecast = Forecast.from_moments(panel, *np.full((2, len(panel), self.horizon), np.nan))
        for label, rows in _groups(panel, column_called(panel.items, self.column)):
            if label in self.fits:
                forecast = forecast.with_rows(rows, self.fits[label].predict(panel.select(rows)))
        return forecast


def _fit(model: Model, group: Panel, horizon: int) -> Fitted:
    fitted = model.fit(group, horizon)
    if isinstance(fitted, ForecastPipeline):
        return replace(fitted, nested=True)
    if group.started.all() or isinstance(fitted, FittedAnalogues):
        return fitted
    return FittedAnalogues(fitted, ColdStartModel.fit(group, horizon, model.seed), from_rebuilt=False)


def _groups(panel: Panel, column: str) -> Iterator[tuple[str, Ints]]:
    labels = panel.items.select(label=pl.col(column).cast(pl.String).fill_null("")).with_row_index()
    for label, rows in labels.group_by("label").agg("index").sort("label").iter_rows():
        yield label, np.array(rows, np.int64)
