"""What holds for every model's forecast: each series served, nothing sold where nothing is on sale."""

from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import known_mean
from shelfcast.core.drivers import Kind
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model, ability
from shelfcast.core.panel import Panel
from shelfcast.evaluation.calibration import Calibration
from shelfcast.features.current_season import followed_seasons
from shelfcast.learned.launches.analogues import FittedAnalogues
from shelfcast.learned.launches.forecaster import Forecaster
from shelfcast.learned.launches.links import Links
from shelfcast.learned.launches.newcomers import Newcomers
from shelfcast.learned.launches.succession import Succession
from shelfcast.learned.launches.variants import with_curves
from shelfcast.statistical.baselines import Mean

DORMANT_SHARE = 0.02  # of its former rate, the most that a dormant series is forecast to sell
SHORT_HISTORY = 4


def fit_guarded(model: Model, panel: Panel, horizon: int, plain: bool = False) -> "Guarded":
    """Fit a model so that its forecasts are complete and safe. The bands are the model's own.

    A ``plain`` fit is for a simple rule that serves as a yardstick: it gets no help from other series.

    >>> panel = Panel.from_arrays([[10] * 20, [np.nan] * 20])
    >>> fit_guarded(Mean(), panel, 1).predict(panel).notes.tolist()
    ['', 'new']
    """
    if plain:
        return Guarded(model.fit(panel, horizon), plain=True)
    fitted = model.fit(Succession.of(panel).inherited, horizon)
    return fitted if isinstance(fitted, Guarded) else Guarded.around(fitted, panel, horizon, model.seed)


@dataclass(frozen=True)
class Guarded(Fitted):
    """Without ``launches``, they are learned from any panel that turns out to have new or young series."""

    inner: Fitted
    calibration: Calibration | None = None
    launches: Forecaster | None = None
    plain: bool = False

    @classmethod
    def around(cls, inner: Fitted, panel: Panel, horizon: int, seed: int = 0) -> "Guarded":
        """Guard a model fitted on the panel, and learn from its launches once if it has newcomers."""
        if analogues := ability(inner, FittedAnalogues):
            return cls(inner, launches=analogues.launches)
        panel = Succession.of(panel).inherited
        needed = len(Newcomers.of(panel, horizon))
        return cls(inner, launches=Forecaster.learn(panel, horizon, seed) if needed else None)

    def predict(self, panel: Panel) -> Forecast:
        succession = Succession(panel, {}, {}) if self.plain else Succession.of(panel)
        return self._completed(succession, self._inner_forecast(succession))

    def guard(self, panel: Panel, forecast: Forecast) -> Forecast:
        """Complete a forecast that the inner model made of the panel."""
        succession = Succession.of(panel)
        if len(heirs := np.array(list(succession.predecessors), np.int64)):
            forecast = forecast.with_rows(heirs, self._inner_forecast(succession).select(heirs))
        return self._completed(succession, forecast)

    def _inner_forecast(self, succession: Succession) -> Forecast:
        """The planner's uplift is kept from the model, since a guarded one within would apply it too."""
        panel = succession.inherited
        if panel.drivers_of(Kind.UPLIFT):
            panel = panel.with_drivers(driver for driver in panel.drivers if driver.kind is not Kind.UPLIFT)
        return self.inner.predict(panel)

    def _completed(self, succession: Succession, forecast: Forecast) -> Forecast:
        panel, horizon = succession.inherited, forecast.horizon
        own_new = np.flatnonzero(forecast.served & ~panel.started)  # whose bands no backtest has seen
        newcomers = Newcomers.none() if self.plain else Newcomers.of(panel, horizon).without(own_new)
        unserved = ~forecast.served
        unserved[newcomers.rows] = False
        if unserved.any():
            forecast = _with_window_mean(panel, forecast, np.flatnonzero(unserved))
        if self.calibration:
            calibrated = self.calibration.apply(forecast)
            forecast = calibrated.with_rows(own_new, forecast.select(own_new)) if len(own_new) else calibrated
        if len(newcomers):
            launches = self.launches or Forecaster.learn(panel, horizon)
            made = launches.predict(panel, newcomers.rows).head(horizon)
            if len(named := followed_seasons(panel, horizon)):
                seasons = np.ones(forecast.mean.shape)
                seasons[named.rows] = named.against_history(horizon)
                made = made.with_mean(made.mean * seasons[newcomers.rows])
            forecast = newcomers.blended(forecast, made)
        mean = np.fmin(forecast.mean, DORMANT_SHARE * panel.former_rate[:, None]) * panel.on_sale(horizon)
        forecast = forecast.with_mean(mean)
        if not self.plain:
            forecast = succession.settled(with_curves(panel, forecast))
        for driver in panel.drivers_of(Kind.UPLIFT):
            forecast = forecast.with_mean(forecast.mean * panel.filled(driver, horizon)[:, -horizon:])
        return self._with_notes(succession, forecast)

    def _with_notes(self, succession: Succession, forecast: Forecast) -> Forecast:
        panel = succession.panel
        short = panel.started & ((~np.isnan(succession.inherited.demand)).sum(axis=1) < SHORT_HISTORY)
        forecast = forecast.noted(~panel.started, "new").noted(short, "short history")
        forecast = forecast.noted(panel.dormant, "dormant")
        unknown = {"predecessor": succession.unknown, "look-alike": Links.of(panel, "look_alikes").unknown}
        for what, names in unknown.items():
            for name in sorted(set(names.values())):
                rows = np.array([row for row, given in names.items() if given == name])
                forecast = forecast.noted(rows, f"{what} {name} not found")
        if self.calibration and (tested := self.calibration.tested) < forecast.horizon:
            note = f"bands untested after period {tested}" if tested else "bands untested"
            forecast = forecast.noted(np.arange(len(panel)), note)
        return forecast


def _with_window_mean(panel: Panel, forecast: Forecast, rows: np.ndarray) -> Forecast:
    window_mean = Mean().fit(panel, forecast.horizon).predict(panel)
    typical = np.nan_to_num(known_mean(window_mean.mean, axis=0))
    window_mean = replace(window_mean, grid=np.nan_to_num(window_mean.grid))
    filled = window_mean.with_mean(np.where(panel.started[:, None], window_mean.mean, typical))
    return forecast.with_rows(rows, filled.select(rows)).noted(rows[panel.started[rows]], "served by mean")
