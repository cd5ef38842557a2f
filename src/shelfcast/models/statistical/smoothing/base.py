"""The base of the smoothing models, which average their forecasts over a grid of parameter sets."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints, ratio
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.seasonality import LOWEST_FACTOR, profiles, season_index
from shelfcast.models.statistical.intervals import forecast_variances, one_step_variance
from shelfcast.models.statistical.per_series import SeriesModel
from shelfcast.models.statistical.smoothing.recursion import InitialStates, ParameterSets, run

# How far ahead the sets are scored. None shares a factor with its season's length, so that forecasts are
# made from every weekday or month.
REACH = {Freq.DAY: 11, Freq.WEEK: 5, Freq.MONTH: 5, Freq.QUARTER: 3, Freq.YEAR: 1}
TREND_COST = 2.0  # in parameters: the starting slope is taken from the very history that it is scored on
COMMON_SHARE = 0.9  # of the prior over the sets, the most that is learned from all series
HALF_SHARE_SERIES = 20  # with about this many series, half of that is learned
BAYES_STEPS = 3  # of expectation maximisation; few, so that the prior stays broad
VARIANCE_CYCLES, MIN_VARIANCE_PERIODS = 3, 36  # how far back the one-step variance is measured


@dataclass(frozen=True, kw_only=True)
class Smoother(SeriesModel):
    """With ``borrow``, related series help to estimate the season and the parameters."""

    uses = ("season", "attributes")
    highest_phi: ClassVar[float] = 1.0  # for the periods ahead

    borrow: bool = True

    @abstractmethod
    def start(self, demand: Floats, at: Ints, seasons: Arrays) -> InitialStates:
        """The states before the first period."""

    @abstractmethod
    def members(self, estimates: Arrays) -> tuple[ParameterSets, Floats]:
        """Each series' sets of parameters, and the weight of each."""

    def seasons(self, panel: Panel) -> Arrays:
        return profiles(panel, self.borrow)

    def likelihoods(
        self, panel: Panel, seasons: Arrays, sets: ParameterSets, cost: Floats | float = 0.0
    ) -> Floats:
        """Akaike weights for ``sets``, series by sets, where ``cost`` counts each one's parameters."""
        at, reach = season_index(panel.periods), REACH[panel.freq]
        found = run(panel.demand, at, self.start(panel.demand, at, seasons), sets, reach=reach)
        score = (
            found.count[:, None] / 2 * np.log(np.nan_to_num(found.loss, nan=1e30).clip(1e-10, 1e30)) + cost
        )
        if reach > 1:  # the errors from one origin are correlated, so they count for half
            score /= 2
        weights = np.exp(np.maximum(score.min(axis=1, keepdims=True) - score, -600))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def weights(self, likelihoods: Floats, prior: Floats) -> Floats:
        """Each series' posterior over the sets.

        With ``borrow``, a few steps of empirical Bayes move the prior towards the sets that suit all series.
        """
        series, given = len(likelihoods), prior / prior.sum()
        common = COMMON_SHARE * (series - 1) / (series + HALF_SHARE_SERIES) * self.borrow
        for _ in range(BAYES_STEPS):
            shares = prior * np.einsum("sk,s->k", likelihoods, 1 / np.vecdot(likelihoods, prior))
            prior = (1 - common) * given + common * shares / series
        return np.asarray(likelihoods * prior / np.vecdot(likelihoods, prior)[:, None])

    def expected(self, panel: Panel, estimates: Arrays) -> Floats:
        at = season_index(panel.periods)
        return run(panel.demand, at, self.start(panel.demand, at, estimates), *self.members(estimates)).fitted

    def outlook(self, panel: Panel, estimates: Arrays, horizon: int) -> Arrays:
        at, cycle, steps = season_index(panel.periods, horizon), panel.freq.season, np.arange(1, horizon + 1)
        start, (sets, mix) = self.start(panel.demand, at, estimates), self.members(estimates)
        found, factor = run(panel.demand, at, start, sets, mix), start.multiplicative[sets.form, None]

        def mixed(values: Floats) -> Floats:
            return np.asarray(np.einsum("sk,skh->sh", mix, values))

        alpha, beta, gamma, phi = np.moveaxis(sets.values[..., None], 1, 0)
        reach = np.cumsum(
            np.cumprod(np.minimum(phi, self.highest_phi).repeat(horizon, axis=-1), axis=-1), axis=-1
        )
        level = np.maximum(found.states[:, 0, :, None] + found.states[:, 1, :, None] * reach, 0)
        season = found.states[:, 2 + at[-horizon:]].transpose(0, 2, 1)
        paths = np.maximum(np.where(factor, level * season, level + season), 0)
        mean, responses = mixed(paths), np.ones((len(panel), horizon))
        responses[:, 1:] = mixed(alpha + beta * reach + gamma * (steps % cycle == 0))[:, :-1]
        shocks = one_step_variance(
            panel.demand, found.fitted, mean, max(VARIANCE_CYCLES * cycle, MIN_VARIANCE_PERIODS)
        )
        # Shocks pass through the level, so they are carried with the season's factor taken out.
        factors = mixed(np.where(factor, season, 1))
        adjusted = shocks / np.maximum(factors, LOWEST_FACTOR) ** 2
        carried, total = forecast_variances(adjusted, responses)
        variance = shocks + (carried - adjusted) * factors**2 + mixed((paths - mean[:, None]) ** 2)
        return {
            "mean": mean,
            "variance": variance,
            "total": total * ratio(variance.sum(axis=1), carried.sum(axis=1), 0),
        }
