"""The Theta method, as smoothing with drift: Hyndman and Billah (2003), Unmasking the Theta method."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints, ratio
from shelfcast.core.panel import Panel
from shelfcast.features.seasonality import season_index
from shelfcast.models.statistical.smoothing.base import TREND_COST, Smoother
from shelfcast.models.statistical.smoothing.recursion import InitialStates, ParameterSets

ALPHAS = np.array([0.01, 0.025, 0.05, 0.09, 0.15, 0.23, 0.33, 0.45, 0.6, 0.75, 0.9, 1.0])
SHARES = np.array([0.0, 0.35, 0.7, 1.0])


@dataclass(frozen=True, kw_only=True)
class Theta(Smoother):
    """The Theta method: simple smoothing of seasonally adjusted demand, plus part of its long-run slope.

    The part is ``1 - 1 / theta``: a half in the classic ``theta=2``. By default it is estimated, as in the
    optimised Theta of Fiorucci et al. (2016).

    >>> panel = Panel.from_arrays([np.arange(10, 50, 2)], "year")
    >>> Theta(theta=2).fit(panel, 2).predict(panel).mean.round().tolist()
    [[49.0, 50.0]]
    """

    name = "theta"

    theta: float | None = None

    def __post_init__(self) -> None:
        self.require("theta", self.theta is None or self.theta >= 1, "1 or more")

    def start(self, demand: Floats, at: Ints, seasons: Arrays) -> InitialStates:
        return InitialStates.from_demand(demand, at, seasons["own"][:, None], np.array([True]))

    def estimate(self, panel: Panel, seasons: Arrays) -> Arrays:
        slope = self.start(panel.demand, season_index(panel.periods), seasons).states[:, 0, 1]
        grid = self._grid()
        return {
            "likelihoods": self.likelihoods(panel, seasons, grid, TREND_COST * grid.drift),
            "slope": slope,
        }

    def estimate_all(self, panel: Panel, seasons: Arrays) -> Arrays:
        found, grid = super().estimate_all(panel, seasons), self._grid()
        weights = self.weights(found.pop("likelihoods"), np.ones(len(grid.form)))
        return found | {
            "alpha": np.vecdot(weights, grid.values[0, 0]),
            "share": np.vecdot(weights, grid.drift),
        }

    def members(self, estimates: Arrays) -> tuple[ParameterSets, Floats]:
        """A blend of no drift and the whole slope is the same as a share of the slope."""
        alpha, share = estimates["alpha"], estimates["share"]
        return _sets(np.stack([alpha, alpha], axis=1), np.array([0.0, 1.0])), np.stack(
            [1 - share, share], axis=1
        )

    def describe(self, estimates: Arrays) -> Arrays:
        return {
            "alpha": estimates["alpha"],
            "theta": ratio(1, 1 - estimates["share"], np.inf),
            "drift": estimates["slope"] * estimates["share"],
        }

    def _grid(self) -> ParameterSets:
        shares = SHARES if self.theta is None else np.array([1 - 1 / self.theta])
        return _sets(np.tile(ALPHAS, (1, len(shares))), shares.repeat(len(ALPHAS)))


def _sets(alpha: Floats, shares: Floats) -> ParameterSets:
    values = np.stack([alpha, 0 * alpha, 0 * alpha, 0 * alpha + 1], axis=1)
    return ParameterSets(values, np.zeros(len(shares), np.int64), shares)
