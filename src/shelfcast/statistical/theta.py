"""The Theta method, as smoothing with drift: Hyndman and Billah (2003), Unmasking the Theta method."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.statistical.bands import with_bands
from shelfcast.statistical.per_series import Arrays, SeriesModel, over_series, rows_of
from shelfcast.statistical.seasons import places, profiles
from shelfcast.statistical.smoothing import Sets, Start, outlook, posterior, run

ALPHAS = np.geomspace(0.02, 1, 32)
MEMORY = 100


@dataclass(frozen=True, kw_only=True)
class Theta(SeriesModel):
    """The Theta method: simple smoothing of seasonally adjusted demand, plus half of its long-run slope.

    The share of the slope is ``1 - 1 / theta``. With ``borrow``, related series help to estimate the season.

    >>> panel = Panel.from_arrays([np.arange(10, 50, 2)], "year")
    >>> Theta().fit(panel, 2).predict(panel).mean.round().tolist()
    [[49.0, 50.0]]
    """

    name = "theta"
    uses = ("season", "attributes")
    borrows = True

    theta: float = 2.0
    borrow: bool = True

    def __post_init__(self) -> None:
        self.require("theta", self.theta >= 1, "1 or more")

    def estimate(self, panel: Panel) -> Arrays:
        season, at = profiles(panel, self.borrow)["own"], places(panel.periods)

        def weigh(rows: slice) -> Arrays:
            demand = panel.demand[rows]
            start = Start.of(demand, at, season[rows, None], (True,))
            weights = posterior(run(demand, at, start, self._sets(ALPHAS[None]), MEMORY), 0)
            return {"alpha": weights @ ALPHAS, "drift": start.trend[:, 0] * (1 - 1 / self.theta)}

        return over_series(weigh, len(panel)) | {"season": season}

    def forecast(self, panel: Panel, estimates: Arrays, horizon: int) -> Forecast:
        at = places(panel.periods, horizon)

        def look(rows: slice) -> Arrays:
            demand = panel.demand[rows]
            start, sets = self._system(demand, at, rows_of(estimates, rows))
            return outlook(demand, at, start, sets, np.ones((len(demand), 1)), MEMORY)

        return with_bands(panel, over_series(look, len(panel)))

    def fitted_values(self, panel: Panel, estimates: Arrays) -> Floats:
        at = places(panel.periods)
        start, sets = self._system(panel.demand, at, estimates)
        return run(panel.demand, at, start, sets, MEMORY, np.ones((len(panel), 1))).fitted

    def _sets(self, alpha: Floats) -> Sets:
        values = np.stack([alpha, 0 * alpha, 0 * alpha, 0 * alpha + 1], axis=1)
        return Sets(values, np.zeros(alpha.shape[1], np.int64), np.full(alpha.shape[1], 1 - 1 / self.theta))

    def _system(self, demand: Floats, at: Ints, estimates: Arrays) -> tuple[Start, Sets]:
        return Start.of(demand, at, estimates["season"][:, None], (True,)), self._sets(
            estimates["alpha"][:, None]
        )
