"""The steps that follow every model, so that each series has a forecast and none sells when not on sale.

`STEPS` lists them in order. The planner's overrides come after them all: see `overrides`.
"""

from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import Floats, Ints, known_mean
from shelfcast.core.drivers import Kind
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model, unwrap_as
from shelfcast.core.panel import Panel
from shelfcast.features.current_season import followed_seasons
from shelfcast.forecasting.calibration import Calibration
from shelfcast.models.cold_start.analogues import FittedAnalogues
from shelfcast.models.cold_start.end_of_life import with_end_of_life
from shelfcast.models.cold_start.links import Links
from shelfcast.models.cold_start.model import ColdStartModel
from shelfcast.models.cold_start.selection import ColdStartItems
from shelfcast.models.cold_start.size_curves import with_curves
from shelfcast.models.cold_start.supersession import Supersession
from shelfcast.models.statistical.baselines import Mean

DORMANT_SHARE = 0.02  # of its former rate, the most that a dormant series is forecast to sell
SHORT_HISTORY = 4  # periods; with fewer, the forecast has a note that says so


def fit_pipeline(model: Model, panel: Panel, horizon: int, plain: bool = False) -> "ForecastPipeline":
    """Fit a model so that its forecasts are complete and safe. The intervals are the model's own.

    A ``plain`` fit is for a simple rule that serves as a baseline: it gets no help from other series.

    >>> panel = Panel.from_arrays([[10] * 20, [np.nan] * 20])
    >>> fit_pipeline(Mean(), panel, 1).predict(panel).notes.tolist()
    ['', 'new']
    """
    if plain:
        return ForecastPipeline(model.fit(panel, horizon), plain=True)
    fitted = model.fit(Supersession.from_panel(panel).inherited, horizon)
    return (
        fitted
        if isinstance(fitted, ForecastPipeline)
        else ForecastPipeline.around(fitted, panel, horizon, model.seed)
    )


@dataclass(frozen=True)
class ForecastPipeline(Fitted):
    """A fitted model with the `STEPS` after it. ``launches`` is the cold-start model. Without one, it is
    fitted on any panel that turns out to have new or young series."""

    inner: Fitted
    calibration: Calibration | None = None
    launches: ColdStartModel | None = None
    plain: bool = False
    nested: bool = False  # within another pipeline, which predicts the ends of lives for it

    @classmethod
    def around(cls, inner: Fitted, panel: Panel, horizon: int, seed: int = 0) -> "ForecastPipeline":
        """Wrap a model fitted on the panel, and fit the cold start once if any series is new or young."""
        if analogues := unwrap_as(inner, FittedAnalogues):
            return cls(inner, launches=analogues.launches)
        panel = Supersession.from_panel(panel).inherited
        needed = len(ColdStartItems.from_panel(panel, horizon))
        return cls(inner, launches=ColdStartModel.fit(panel, horizon, seed) if needed else None)

    def predict(self, panel: Panel) -> Forecast:
        supersession = Supersession(panel, {}, {}) if self.plain else Supersession.from_panel(panel)
        return self._completed(supersession, self._inner_forecast(supersession))

    def complete(self, panel: Panel, forecast: Forecast) -> Forecast:
        """Complete a forecast that the inner model made of the panel."""
        supersession = Supersession.from_panel(panel)
        if len(successors := np.array(list(supersession.predecessors), np.int64)):
            forecast = forecast.with_rows(successors, self._inner_forecast(supersession).select(successors))
        return self._completed(supersession, forecast)

    def _inner_forecast(self, supersession: Supersession) -> Forecast:
        """The planner's uplift is kept from the model, since a pipeline within it would apply it too."""
        panel = supersession.inherited
        if panel.drivers_of(Kind.UPLIFT):
            panel = panel.with_drivers(driver for driver in panel.drivers if driver.kind is not Kind.UPLIFT)
        return self.inner.predict(panel)

    def _completed(self, supersession: Supersession, forecast: Forecast) -> Forecast:
        panel = supersession.inherited
        own_new = np.flatnonzero(forecast.has_forecast & ~panel.started)
        cold = (
            ColdStartItems.none()
            if self.plain
            else ColdStartItems.from_panel(panel, forecast.horizon).without(own_new)
        )
        given = StepInputs(self, supersession, panel, cold, own_new)
        for step in STEPS:
            forecast = step(forecast, given)
        return forecast


@dataclass(frozen=True, eq=False)
class StepInputs:
    """What the steps share.

    panel:       the history, in which successors have inherited their predecessors' sales.
    cold_start:  the new and young series that lean on earlier launches.
    own_new:     the new series that the model forecast itself.
    """

    pipeline: ForecastPipeline
    supersession: Supersession
    panel: Panel
    cold_start: ColdStartItems
    own_new: Ints


def fill_missing(forecast: Forecast, given: StepInputs) -> Forecast:
    """A series that the model cannot forecast gets the mean of its recent sales."""
    panel, rows = given.panel, np.setdiff1d(np.flatnonzero(~forecast.has_forecast), given.cold_start.rows)
    if not len(rows):
        return forecast
    window_mean = Mean().fit(panel, forecast.horizon).predict(panel)
    typical = np.nan_to_num(known_mean(window_mean.mean, axis=0))
    window_mean = replace(window_mean, grid=np.nan_to_num(window_mean.grid))
    filled = window_mean.with_mean(np.where(panel.started[:, None], window_mean.mean, typical))
    return forecast.with_rows(rows, filled.select(rows)).noted(rows[panel.started[rows]], "served by mean")


def calibrate(forecast: Forecast, given: StepInputs) -> Forecast:
    """Set the prediction intervals from the backtests. A new series was in none, so it keeps its own."""
    if not given.pipeline.calibration:
        return forecast
    calibrated, new = given.pipeline.calibration.apply(forecast), given.own_new
    return calibrated.with_rows(new, forecast.select(new)) if len(new) else calibrated


def cold_start(forecast: Forecast, given: StepInputs) -> Forecast:
    """Forecast new series from earlier launches, and blend that into the forecasts of young ones."""
    panel, horizon, items = given.panel, forecast.horizon, given.cold_start
    if not len(items):
        return forecast
    launches = given.pipeline.launches or ColdStartModel.fit(panel, horizon)
    made = launches.predict(panel, items.rows).head(horizon)
    if len(named := followed_seasons(panel, horizon)):
        seasons = np.ones(forecast.mean.shape)
        seasons[named.rows] = named.against_history(horizon)
        made = made.with_mean(made.mean * seasons[items.rows])
    return items.blended(forecast, made)


def restrict_to_listing(forecast: Forecast, given: StepInputs) -> Forecast:
    return forecast.with_mean(sellable(given.panel, forecast.mean))


def sellable(panel: Panel, mean: Floats) -> Floats:
    """Nothing sells while an item is unlisted or its shop is closed, and a dormant item sells very little."""
    return np.asarray(
        np.fmin(mean, DORMANT_SHARE * panel.former_rate[:, None]) * panel.on_sale(mean.shape[1])
    )


def share_among_variants(forecast: Forecast, given: StepInputs) -> Forecast:
    """Apply the size curves, and hand demand over from items to their successors."""
    return (
        forecast
        if given.pipeline.plain
        else given.supersession.counted_once(with_curves(given.panel, forecast))
    )


def end_lives(forecast: Forecast, given: StepInputs) -> Forecast:
    """An item with no ``end_date`` ends as earlier launches did, in a shop where most of them end."""
    skipped = given.pipeline.plain or given.pipeline.nested
    return forecast if skipped else with_end_of_life(given.panel, forecast)


def apply_uplift(forecast: Forecast, given: StepInputs) -> Forecast:
    """Multiply by the plan's own uplift factors."""
    horizon = forecast.horizon
    for driver in given.panel.drivers_of(Kind.UPLIFT):
        forecast = forecast.with_mean(forecast.mean * given.panel.filled(driver, horizon)[:, -horizon:])
    return forecast


def add_notes(forecast: Forecast, given: StepInputs) -> Forecast:
    panel, calibration = given.supersession.panel, given.pipeline.calibration
    short = panel.started & ((~np.isnan(given.panel.demand)).sum(axis=1) < SHORT_HISTORY)
    forecast = forecast.noted(~panel.started, "new").noted(short, "short history")
    forecast = forecast.noted(panel.dormant, "dormant")
    unknown = {
        "predecessor": given.supersession.unknown,
        "look-alike": Links.from_column(panel, "look_alikes").unknown,
    }
    for what, names in unknown.items():
        for name in sorted(set(names.values())):
            rows = np.array([row for row, each in names.items() if each == name])
            forecast = forecast.noted(rows, f"{what} {name} not found")
    if calibration and (tested := calibration.tested) < forecast.horizon:
        note = f"bands untested after period {tested}" if tested else "bands untested"
        forecast = forecast.noted(np.arange(len(panel)), note)
    return forecast


STEPS = (
    fill_missing,
    calibrate,
    cold_start,
    restrict_to_listing,
    share_among_variants,
    end_lives,
    apply_uplift,
    add_notes,
)
