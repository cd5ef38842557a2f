"""Holt-Winters smoothing (Winters 1960): one level, one trend and one season for each series."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints
from shelfcast.core.panel import Panel
from shelfcast.models.statistical.smoothing.base import Smoother
from shelfcast.models.statistical.smoothing.recursion import InitialStates, ParameterSets

FORMS = ("additive", "multiplicative")
ALPHAS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.75, 0.95)
BETAS = (0.0, 0.03, 0.1, 0.3)
GAMMAS = (0.0, 0.1, 0.25, 0.5)  # as a share of 1 - alpha
PHI = 0.95  # damps a trend that learns (Gardner and McKenzie 1985)


@dataclass(frozen=True, kw_only=True)
class HoltWinters(Smoother):
    """Holt-Winters smoothing of level, trend and season, with parameters that you give or that fit best.

    ``beta`` smooths the trend by the change in level, and ``phi`` below 1 damps it.

    >>> panel = Panel.from_arrays([np.arange(20) + [10, 20, 30, 40] * 5], "quarter")
    >>> HoltWinters(season="additive", phi=1).fit(panel, 4).predict(panel).mean.round().tolist()
    [[30.0, 41.0, 52.0, 63.0]]
    """

    name = "holt-winters"

    season: Literal["auto", "additive", "multiplicative"] = "auto"
    alpha: float | None = None
    beta: float | None = None
    gamma: float | None = None
    phi: float | None = None

    def __post_init__(self) -> None:
        self.require_among("season", "auto", *FORMS)
        self.require_shares("alpha", "beta", "gamma", "phi")

    def start(self, demand: Floats, at: Ints, seasons: Arrays) -> InitialStates:
        forms = np.stack([seasons["offsets"], seasons["own"]], axis=1)
        return InitialStates.from_demand(
            demand, at, forms, np.array([False, True]), warm_up=self.alpha is None
        )

    def estimate(self, panel: Panel, seasons: Arrays) -> Arrays:
        grid = self._grid(panel.freq.season > 1)
        best = self.likelihoods(panel, seasons, grid).argmax(axis=1)
        return {"values": grid.values[0].T[best], "form": grid.form[best]}

    def members(self, estimates: Arrays) -> tuple[ParameterSets, Floats]:
        forms = np.arange(len(FORMS))
        sets = ParameterSets(
            estimates["values"][..., None].repeat(len(FORMS), axis=2), forms, np.ones(len(FORMS))
        )
        return sets, 1.0 * (estimates["form"][:, None] == forms)

    def describe(self, estimates: Arrays) -> Arrays:
        alpha, beta, gamma, phi = estimates["values"].T
        share = np.divide(beta, alpha, out=np.zeros(len(alpha)), where=alpha > 0)
        return {
            "season": np.array(FORMS)[estimates["form"]],
            "alpha": alpha,
            "beta": share,
            "gamma": gamma,
            "phi": phi,
        }

    def _grid(self, seasonal: bool) -> ParameterSets:
        def given(value: float | None, *tried: float) -> tuple[float, ...]:
            return tried if value is None else (value,)

        # A trend that never learns is not damped either: it would fade within the history.
        trends = [
            (beta, phi) for beta in given(self.beta, *BETAS) for phi in given(self.phi, PHI if beta else 1)
        ]
        rows = [
            (alpha, alpha * beta, gamma * seasonal, phi, FORMS.index(form))
            for form in (FORMS[::-1] if self.season == "auto" else (self.season,))
            for alpha, (beta, phi) in product(given(self.alpha, *ALPHAS), trends)
            for gamma in given(self.gamma, *(share * (1 - alpha) for share in GAMMAS))
        ]
        table = np.array(rows, np.float64).T
        return ParameterSets(table[None, :4], table[4].astype(np.int64), np.ones(len(rows)))
