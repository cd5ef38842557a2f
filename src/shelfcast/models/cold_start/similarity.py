"""Which past series resemble a new one: an attention network over the ways in which two series match.

A pair of series is described by how well each trait matches. The network scores the pair, and a series is
predicted by the others' sales, weighted by the exponential of their scores. It is trained on that
prediction, so traits count as far as they predict sales. One more candidate stands for the average launch,
and takes the weight when nothing is much alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shelfcast.core import column_names
from shelfcast.core.arrays import Floats, Ints
from shelfcast.models.cold_start.attributes import Traits
from shelfcast.models.cold_start.launch_curves import LaunchCurves

PRICE, LAUNCHED, SEASON, RECENCY = "price", "is a launch", "time of year", "recency"
_FIRST_GATES = {LAUNCHED: 2.0, SEASON: 0.7, RECENCY: 0.7}
FIRST_GATE, FIRST_STRONG_GATE = 1.0, 2.0  # until sales say otherwise, the category and words count most
FIRST_AVERAGE = 1.0
MIN_LAUNCHES = 12
PENALTY = 0.2  # against one launch's squared error, for each gate's squared move from its first value


class Examples(NamedTuple):
    """Past launches by their candidates: the ``matches`` (by trait, first axis), each candidate's ``sales``,
    and the logarithm of how many it ``stands_for``. Sales are against the average launch's."""

    matches: Floats
    sales: Floats
    stands_for: Floats
    outcome: Floats
    weight: Floats


def matches(lives: LaunchCurves, traits: Traits, rows: Ints, pool: Ints) -> Iterator[tuple[str, Floats]]:
    """Rows by pool, for each trait: 1 for a full match, falling to 0."""

    def near(values: Floats, scale: float) -> Floats:
        mine, theirs = (values[which].astype(np.float32) / np.float32(scale) for which in (rows, pool))
        return np.asarray(np.fmax(1 - np.abs(mine[:, None] - theirs), 0))

    for name, codes in traits.labels.items():
        mine = np.where(codes[rows] < 0, -2, codes[rows]).astype(np.int32)
        yield name, (mine[:, None] == codes[pool].astype(np.int32)).astype(np.float32)
    for name, table in traits.words.items():
        yield f"{name} words", (table[rows] @ table[pool].T).toarray()
    for name, values in traits.measures.items():
        yield name, near(values, 2)
    if traits.price.any():
        yield PRICE, near(traits.price, 2 * float(traits.price.std()))
    launch = np.where(lives.launch >= 0, lives.launch, np.nan)
    year = 365.25 / lives.panel.freq.days
    yield LAUNCHED, np.broadcast_to(lives.launched[pool].astype(np.float32), (len(rows), len(pool)))
    yield RECENCY, near(launch, 3 * year)
    apart = np.abs(np.subtract.outer(*(launch[which].astype(np.float32) % year for which in (rows, pool))))
    yield SEASON, np.fmax(1 - np.minimum(apart, year - apart) / np.float32(year / 6), 0)


@dataclass(frozen=True)
class Similarity:
    """The network's weights: a gate for each trait, and the score of the ``average`` launch."""

    gates: dict[str, float]
    average: float = FIRST_AVERAGE

    def gate(self, name: str) -> float:
        if name in self.gates:
            return self.gates[name]
        if name.endswith(" words") or column_names.among([name], column_names.CATEGORY):
            return FIRST_STRONG_GATE
        return _FIRST_GATES.get(name, FIRST_GATE)

    def scores(self, found: Iterator[tuple[str, Floats]]) -> Floats:
        total: Floats = np.zeros((1, 1), np.float32)
        for name, match in found:
            total = total + np.float32(self.gate(name)) * match
        return total

    def weights(self, scores: Floats) -> tuple[Floats, Floats]:
        """The candidates' weights and the average launch's, which together make 1."""
        weights = np.exp(scores - np.float32(self.average))
        total = 1 + weights.sum(axis=1, keepdims=True)
        return weights / total, 1 / total[:, 0]

    @classmethod
    def learn(cls, traits: list[str], examples: Examples, launches: int) -> "Similarity":
        """The examples come from so many different ``launches``. The fewer, the less the gates move."""
        from scipy.optimize import minimize

        untrained = cls({})
        if launches < MIN_LAUNCHES:
            return untrained
        first = np.array([*map(untrained.gate, traits), untrained.average])
        flat, weight = examples.matches.reshape(len(traits), -1), examples.weight / examples.weight.mean()
        scale = weight @ examples.outcome**2 / len(weight) + 1e-3

        # The average launch starts with a fair share of the weight, or no gradient would reach it.
        mass = np.exp(first[:-1].astype(np.float32) @ flat + examples.stands_for.ravel()).sum() / len(weight)
        start = np.append(first[:-1], max(np.log(mass) - 2, first[-1]))

        def loss(values: Floats) -> tuple[float, Floats]:
            scores = (values[:-1].astype(np.float32) @ flat).reshape(examples.sales.shape)
            shares, rest = cls({}, values[-1]).weights(scores + examples.stands_for)
            guess = (shares * examples.sales).sum(axis=1)
            miss = guess - examples.outcome
            pull = (2 * weight * miss / scale).astype(np.float32)
            by_score = shares * (examples.sales - guess[:, None]) * pull[:, None]
            slope = np.append(flat @ by_score.ravel(), -(pull * guess) @ rest)
            moved = (values - first) * np.append(np.ones(len(traits)), 0.02)
            moved *= PENALTY / launches
            return weight @ miss**2 / scale / len(weight) + (values - first) @ moved, slope / len(
                weight
            ) + 2 * moved

        bounds = [(0.0, 15.0)] * len(traits) + [(-5.0, 30.0)]
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 25}).x
        return cls(dict(zip(traits, found[:-1].tolist(), strict=True)), float(found[-1]))
