"""Exponential smoothing that averages over its forms by Akaike weights (Kolassa 2011)."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints, ratio
from shelfcast.core.panel import Panel
from shelfcast.models.statistical.blocks import shown_count
from shelfcast.models.statistical.smoothing.base import TREND_COST, Smoother
from shelfcast.models.statistical.smoothing.recursion import InitialStates, ParameterSets

FORMS = ("none", "additive", "borrowed", "multiplicative")
MEMBERS = np.arange(2 * len(FORMS))  # each form of season, without and with a trend
ALPHAS = (0.01, 0.035, 0.09, 0.2, 0.35, 0.55, 0.8, 1.0)
TRENDS = ((0.0, 1.0), (0.1, 0.9))  # beta as a share of alpha, and phi: a steady drift, and a local trend
GAMMAS = (0.0, 0.15, 0.5)  # as a share of 1 - alpha
ADDITIVE_COST = 2.0  # a shop's peaks mostly grow and shrink with its level
SEASON_COST = 1.5  # in parameters, for each seasonal index that is estimated from the series itself
COST_PERIODS = 160  # twice the loss's memory. That cost is halved with this much history


@dataclass(frozen=True, kw_only=True)
class ETS(Smoother):
    """Exponential smoothing of level, damped trend and season, averaged over its forms by how well they fit.

    ``trend`` and ``season`` narrow the forms. With ``borrow``, a series may take its season from related
    series, and leans towards the parameters that suit the others.

    >>> panel = Panel.from_arrays([[10, 20, 30, 40] * 5], "quarter")
    >>> ETS().fit(panel, 4).predict(panel).mean.round().tolist()
    [[10.0, 20.0, 30.0, 40.0]]
    """

    name = "ets"
    highest_phi = 0.98

    trend: Literal["auto", "none", "damped"] = "auto"
    season: Literal["auto", "none", "additive", "multiplicative"] = "auto"

    def __post_init__(self) -> None:
        self.require_among("trend", "auto", "none", "damped")
        self.require_among("season", "auto", "none", "additive", "multiplicative")

    def start(self, demand: Floats, at: Ints, seasons: Arrays) -> InitialStates:
        forms = np.stack(
            [0 * seasons["own"], seasons["offsets"], seasons["borrowed"], seasons["own"]], axis=1
        )
        return InitialStates.from_demand(demand, at, forms, np.array([False, False, True, True]))

    def estimate(self, panel: Panel, seasons: Arrays) -> Arrays:
        grid = self._grid(panel)
        # Seasonal indices from the series' own history flatter its fit, less so when they were shrunk, and
        # when most of that history is older than the loss remembers.
        remembered = 1 / (1 + shown_count(panel.demand) / COST_PERIODS)
        places_cost = SEASON_COST * (panel.freq.season - 1) * seasons["trust"] * remembered
        cost = (
            TREND_COST * grid.drift
            + ADDITIVE_COST * (grid.form == 1)
            + places_cost[:, None] * (grid.form % 2)
        )
        return {"likelihoods": self.likelihoods(panel, seasons, grid, cost)}

    def estimate_all(self, panel: Panel, seasons: Arrays) -> Arrays:
        """Each member's weight, and its mean parameters over the grid."""
        grid, likelihoods = self._grid(panel), super().estimate_all(panel, seasons)["likelihoods"]
        member = (2 * grid.form + grid.drift).astype(np.int64)
        posterior = self.weights(likelihoods, 1 / np.bincount(member)[member])
        mix = np.zeros((len(panel), len(MEMBERS)))
        values = np.zeros((len(panel), 4, len(MEMBERS)), np.float32)
        for index in set(member):
            weights = posterior[:, member == index]
            mix[:, index] = weights.sum(axis=1)
            sums = np.einsum("sk,pk->sp", weights, grid.values[0][:, member == index])
            values[..., index] = ratio(sums, mix[:, index, None], 0)
        return seasons | {"values": values, "mix": mix}

    def members(self, estimates: Arrays) -> tuple[ParameterSets, Floats]:
        return ParameterSets(estimates["values"], MEMBERS // 2, MEMBERS % 2.0), estimates["mix"]

    def describe(self, estimates: Arrays) -> Arrays:
        mix = estimates["mix"].reshape(-1, len(FORMS), 2)
        values = (estimates["values"] * estimates["mix"][:, None]).sum(axis=2)
        columns = dict(zip(("alpha", "beta", "gamma", "phi"), values.T, strict=True))
        shares = {f"season_{form}": mix[:, index].sum(axis=1) for index, form in enumerate(FORMS)}
        return columns | {"trend": mix[..., 1].sum(axis=1)} | shares

    def _grid(self, panel: Panel) -> ParameterSets:
        return _grid(self.trend, self.season if panel.freq.season > 1 else "none")


@cache
def _grid(trend: str, season: str) -> ParameterSets:
    trends = [(0.0, 1.0, False)] * (trend != "damped") + [(*pair, True) for pair in TRENDS] * (
        trend != "none"
    )
    rows = [
        (alpha, alpha * beta, gamma * (1 - alpha), phi, FORMS.index(form), drift)
        for form in {"auto": FORMS, "multiplicative": FORMS[2:]}.get(season, (season,))
        for (beta, phi, drift), alpha in product(trends, ALPHAS)
        for gamma in (GAMMAS if FORMS.index(form) % 2 else GAMMAS[:1])
    ]
    table = np.array(rows).T
    return ParameterSets(table[None, :4], table[4].astype(np.int64), table[5])
