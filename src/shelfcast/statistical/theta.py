"""The Theta method, as smoothing with drift: Hyndman and Billah (2003), Unmasking the Theta method."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.panel import Panel
from shelfcast.statistical.blocks import Arrays
from shelfcast.statistical.seasons import places
from shelfcast.statistical.smoother import Smoother
from shelfcast.statistical.smoothing import Sets, Start

ALPHAS = np.geomspace(0.02, 1, 32)


@dataclass(frozen=True, kw_only=True)
class Theta(Smoother):
    """The Theta method: simple smoothing of seasonally adjusted demand, plus half of its long-run slope.

    The share of the slope is ``1 - 1 / theta``.

    >>> panel = Panel.from_arrays([np.arange(10, 50, 2)], "year")
    >>> Theta().fit(panel, 2).predict(panel).mean.round().tolist()
    [[49.0, 50.0]]
    """

    name = "theta"

    theta: float = 2.0

    def __post_init__(self) -> None:
        self.require("theta", self.theta >= 1, "1 or more")

    def start(self, demand: Floats, at: Ints, seasons: Arrays) -> Start:
        return Start.of(demand, at, seasons["own"][:, None], np.array([True]))

    def estimate(self, panel: Panel, seasons: Arrays) -> Arrays:
        slope = self.start(panel.demand, places(panel.periods), seasons).states[:, 0, 1]
        alpha = (self.likelihoods(panel, seasons, self._sets(ALPHAS[None])) * ALPHAS).sum(axis=1)
        return {"alpha": alpha, "drift": slope * (1 - 1 / self.theta)}

    def members(self, estimates: Arrays) -> tuple[Sets, Floats]:
        alpha = estimates["alpha"][:, None]
        return self._sets(alpha), np.ones(alpha.shape)

    def describe(self, estimates: Arrays) -> Arrays:
        return {name: estimates[name] for name in ("alpha", "drift")}

    def _sets(self, alpha: Floats) -> Sets:
        values = np.stack([alpha, 0 * alpha, 0 * alpha, 0 * alpha + 1], axis=1)
        return Sets(values, np.zeros(alpha.shape[1], np.int64), np.full(alpha.shape[1], 1 - 1 / self.theta))
