"""What holds for every model's forecast: each series served, nothing sold where nothing is on sale."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import known_mean
from shelfcast.core.drivers import Kind
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.evaluation.calibration import Calibration
from shelfcast.statistical.baselines import Mean

DORMANT_SHARE = 0.02  # of its former rate, the most that a dormant series is forecast to sell
SHORT_HISTORY = 4


def fit_guarded(model: Model, panel: Panel, horizon: int) -> "Guarded":
    """Fit a model so that its forecasts are complete and safe. The bands are the model's own."""
    fitted = model.fit(panel, horizon)
    return fitted if isinstance(fitted, Guarded) else Guarded(fitted)


@dataclass(frozen=True)
class Guarded(Fitted):
    inner: Fitted
    calibration: Calibration | None = None

    def predict(self, panel: Panel) -> Forecast:
        return self.guard(panel, self.inner.predict(panel))

    def guard(self, panel: Panel, forecast: Forecast) -> Forecast:
        """Complete a forecast that the inner model made."""
        if len(rows := np.flatnonzero(~forecast.served)):
            window_mean = Mean().fit(panel, forecast.horizon).predict(panel)
            typical = np.nan_to_num(known_mean(window_mean.mean, axis=0))
            filled = window_mean.with_mean(np.where(panel.started[:, None], window_mean.mean, typical))
            forecast = forecast.with_rows(rows, filled.select(rows)).noted(rows, "served by mean")
        if self.calibration:
            forecast = self.calibration.apply(forecast)
        mean = np.fmin(forecast.mean, DORMANT_SHARE * panel.former_rate[:, None]) * panel.on_sale(
            forecast.horizon
        )
        for driver in panel.drivers_of(Kind.UPLIFT):
            mean *= panel.filled(driver, forecast.horizon)[:, -forecast.horizon :]
        return self._with_notes(panel, forecast.with_mean(mean))

    def _with_notes(self, panel: Panel, forecast: Forecast) -> Forecast:
        short = panel.started & ((~np.isnan(panel.demand)).sum(axis=1) < SHORT_HISTORY)
        forecast = (
            forecast.noted(~panel.started, "new")
            .noted(short, "short history")
            .noted(panel.dormant, "dormant")
        )
        if self.calibration and (tested := self.calibration.tested) < forecast.horizon:
            note = f"bands untested after period {tested}" if tested else "bands untested"
            forecast = forecast.noted(np.arange(len(panel)), note)
        return forecast
