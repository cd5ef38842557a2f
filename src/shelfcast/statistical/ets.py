"""Exponential smoothing that averages over its forms instead of choosing one."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.statistical.bands import with_bands
from shelfcast.statistical.per_series import Arrays, SeriesModel, over_series, rows_of
from shelfcast.statistical.seasons import places, profiles
from shelfcast.statistical.smoothing import Sets, Start, outlook, posterior, run

FORMS = ("none", "borrowed", "multiplicative", "additive")
ALPHAS = (0.01, 0.03, 0.07, 0.13, 0.22, 0.35, 0.55, 0.8, 1.0)
TRENDS = ((0.0, 1.0), (0.1, 0.95))  # beta as a share of alpha, and phi
GAMMAS = (0.0, 0.1, 0.3, 0.7)
SHARPNESS = 1.0
DAMPING = 0.98
MEMORY = 100
TREND_PENALTY = 1.0
SEASON_PENALTY = 1.0


@dataclass(frozen=True, kw_only=True)
class ETS(SeriesModel):
    """Exponential smoothing of level, damped trend and season, averaged over its forms by how well they fit.

    ``trend`` and ``season`` narrow the forms. With ``borrow``, a series may take its season from related ones.

    >>> panel = Panel.from_arrays([[10, 20, 30, 40] * 5], "quarter")
    >>> ETS().fit(panel, 4).predict(panel).mean.round().tolist()
    [[10.0, 20.0, 30.0, 40.0]]
    """

    name = "ets"
    uses = ("season", "attributes")
    borrows = True

    trend: Literal["auto", "none", "damped"] = "auto"
    season: Literal["auto", "none", "additive", "multiplicative"] = "auto"
    borrow: bool = True

    def __post_init__(self) -> None:
        self.require("trend", self.trend in ("auto", "none", "damped"), "auto, none or damped")
        seasons = ("auto", "none", "additive", "multiplicative")
        self.require("season", self.season in seasons, "auto, none, additive or multiplicative")

    def estimate(self, panel: Panel) -> Arrays:
        seasons, at, cycle = profiles(panel, self.borrow), places(panel.periods), panel.freq.season
        grid = self._grid(cycle)
        members = (2 * grid.form + grid.drift)[:, None] == np.arange(2 * len(FORMS))

        def weigh(rows: slice) -> Arrays:
            demand, part = panel.demand[rows], rows_of(seasons, rows)
            found = run(demand, at, _start(demand, at, part), grid, MEMORY)
            # A profile fitted to the series costs as many parameters as it took from it.
            fitted_places = (
                SEASON_PENALTY
                * (cycle - 1)
                * part["trust"]
                * found.count
                / np.maximum((~np.isnan(demand)).sum(axis=1), 1)
            )
            penalty = TREND_PENALTY * grid.drift + fitted_places[:, None] * (grid.form >= 2)
            weights = (
                posterior(found, penalty, SHARPNESS)
                / np.maximum(members.sum(axis=0), 1)[members.argmax(axis=1)]
            )
            mix = weights @ members
            values = (weights[:, None] * grid.values) @ members / np.maximum(mix, 1e-300)[:, None]
            return {"values": values.astype(np.float32), "mix": mix / mix.sum(axis=1, keepdims=True)}

        return seasons | over_series(weigh, len(panel))

    def forecast(self, panel: Panel, estimates: Arrays, horizon: int) -> Forecast:
        at = places(panel.periods, horizon)

        def look(rows: slice) -> Arrays:
            demand, part = panel.demand[rows], rows_of(estimates, rows)
            return outlook(demand, at, _start(demand, at, part), _members(part), part["mix"], MEMORY, DAMPING)

        return with_bands(panel, over_series(look, len(panel)))

    def fitted_values(self, panel: Panel, estimates: Arrays) -> Floats:
        at = places(panel.periods)

        def follow(rows: slice) -> Arrays:
            demand, part = panel.demand[rows], rows_of(estimates, rows)
            return {
                "fitted": run(
                    demand, at, _start(demand, at, part), _members(part), MEMORY, part["mix"]
                ).fitted
            }

        return over_series(follow, len(panel))["fitted"]

    def describe(self, estimates: Arrays) -> Arrays:
        mix = estimates["mix"].reshape(-1, len(FORMS), 2)
        values = (estimates["values"] * estimates["mix"][:, None]).sum(axis=2)
        columns = dict(zip(("alpha", "beta", "gamma", "phi"), values.T, strict=True))
        shares = {f"season_{form}": mix[:, index].sum(axis=1) for index, form in enumerate(FORMS)}
        return columns | {"trend": mix[..., 1].sum(axis=1)} | shares

    def _grid(self, cycle: int) -> Sets:
        forms = {"auto": FORMS, "multiplicative": FORMS[1:3]}.get(self.season, (self.season,))
        trends = [(0.0, 0.0)] * (self.trend != "damped") + list(TRENDS) * (self.trend != "none")
        rows = [
            (alpha, alpha * beta, gamma * (1 - alpha), phi or 1, FORMS.index(form), phi > 0)
            for form in (forms if cycle > 1 else FORMS[:1])
            for (beta, phi), alpha in product(trends, ALPHAS)
            for gamma in (GAMMAS if form in FORMS[2:] else GAMMAS[:1])
        ]
        table = np.array(rows).T
        return Sets(table[None, :4], table[4].astype(np.int64), table[5])


def _start(demand: Floats, at: Floats, seasons: Arrays) -> Start:
    season = np.stack([0 * seasons["own"], seasons["borrowed"], seasons["own"], seasons["offsets"]], axis=1)
    return Start.of(demand, at, season, (False, True, True, False))


def _members(estimates: Arrays) -> Sets:
    """A set for each form of season, without and with a trend."""
    members = np.arange(2 * len(FORMS))
    return Sets(estimates["values"], members // 2, members % 2)
