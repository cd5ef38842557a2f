"""Models for demand that comes now and then: they smooth its size and its frequency apart."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Arrays, Floats
from shelfcast.core.compiled import kernel, packed
from shelfcast.core.panel import Panel
from shelfcast.models.statistical.intervals import forecast_variances, one_step_variance
from shelfcast.models.statistical.per_series import SeriesModel

VARIANCE_MEMORY = 60  # periods; enough to hold several sales of a slow seller


@dataclass(frozen=True, kw_only=True)
class Intermittent(SeriesModel):
    alpha: float = 0.1

    @abstractmethod
    def follow(self, demand: Floats) -> tuple[Floats, Floats]:
        """The rate expected of each period and of the next, and the last size and chance of a sale."""

    def estimate(self, panel: Panel, seasons: Arrays) -> Arrays:
        size, chance = self.follow(panel.demand)[1].T
        return {"alpha": np.full(len(panel), float(self.alpha)), "size": size, "chance": chance}

    def expected(self, panel: Panel, estimates: Arrays) -> Floats:
        return self.follow(panel.demand)[0][:, :-1]

    def outlook(self, panel: Panel, estimates: Arrays, horizon: int) -> Arrays:
        rates, last = self.follow(panel.demand)
        shocks = one_step_variance(panel.demand, rates[:, :-1], rates[:, -1:], VARIANCE_MEMORY).repeat(
            horizon, axis=1
        )
        # The rate learns from a share alpha of each sale, and from none of the periods between.
        responses = np.where(np.arange(horizon) == 0, 1, self.alpha * np.sqrt(last[:, 1:]))
        variance, total = forecast_variances(shocks, responses)
        return {"mean": rates[:, -1:].repeat(horizon, axis=1), "variance": variance, "total": total}


@dataclass(frozen=True, kw_only=True)
class Croston(Intermittent):
    """Croston's (1972) method for slow sellers: the smoothed size of a sale over the smoothed wait for one.

    ``corrected`` applies Syntetos and Boylan's (2005) factor 1 - alpha / 2, which removes most of the bias of
    dividing by a varying wait. A series that sold in every period has no such bias, and is left as it is.

    >>> panel = Panel.from_arrays([[0, 4] * 10])
    >>> Croston().fit(panel, 1).predict(panel).mean.tolist()
    [[1.9]]
    """

    name = "croston"

    corrected: bool = True

    def __post_init__(self) -> None:
        self.require_shares("alpha")

    def follow(self, demand: Floats) -> tuple[Floats, Floats]:
        correction = 1 - self.corrected * self.alpha / 2
        return _followed(demand, self.alpha, self.alpha, by_waits=True, correction=correction)


@dataclass(frozen=True, kw_only=True)
class TSB(Intermittent):
    """For slow sellers that may be dying out: the smoothed size of a sale times its smoothed chance.

    Teunter, Syntetos and Babai (2011). ``alpha`` smooths the size and ``beta`` the chance.

    >>> panel = Panel.from_arrays([[1, 1, 0]])
    >>> TSB().fit(panel, 1).predict(panel).mean.tolist()
    [[0.9]]
    """

    name = "tsb"

    beta: float = 0.1

    def __post_init__(self) -> None:
        self.require_shares("alpha", "beta")

    def follow(self, demand: Floats) -> tuple[Floats, Floats]:
        return _followed(demand, self.alpha, self.beta, by_waits=False)


def _followed(
    demand: Floats, alpha: float, beta: float, by_waits: bool, correction: float = 1.0
) -> tuple[Floats, Floats]:
    rates, last = np.empty((len(demand), demand.shape[1] + 1)), np.empty((len(demand), 2))
    _follow(packed(demand), float(alpha), float(beta), by_waits, float(correction), rates, last)
    return rates, last


@kernel
def _follow(
    demand: Floats, alpha: float, beta: float, by_waits: bool, correction: float, rates: Floats, last: Floats
) -> None:
    """Each smoother starts at its first value. A period without evidence adds nothing to a wait.

    A sale enters as a factor of 0 or 1, since the processor could not predict a branch on it.
    """
    for row in range(len(demand)):
        size, chance, wait, waited, sales, seen, rate = 0.0, 0.0, 1.0, 0.0, 0.0, 0, np.nan
        for t in range(demand.shape[1]):
            value = demand[row, t]
            rates[row, t] = rate if seen else value
            if np.isnan(value):
                continue
            sold, waited = np.sign(value), waited + 1
            size += sold * (alpha if sales else 1.0) * (value - size)
            wait += sold * (beta if sales else 1.0) * (waited - wait)
            chance = 1 / wait if by_waits else chance + (beta if seen else 1.0) * (sold - chance)
            waited, sales, seen = waited * (1 - sold), sales + sold, seen + 1
            rate = size * chance * (correction if sales < seen else 1.0)
        rates[row, -1], last[row, 0], last[row, 1] = rate, size, chance * (sales > 0)
