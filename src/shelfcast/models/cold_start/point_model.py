"""The middle of a launch's forecast: the typical launch, moved by each source of evidence as far as that
source held in replays. This is stacking with non-negative weights (Breiman, 1996, "Stacked regressions")."""

from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.models.cold_start.training_cases import KINDS, RELATED, UNKNOWN, TrainingCases

# The weights until replays show better ones, in the order of `TrainingCases.base_predictions`. At 1 a source
# counts in full. Replays of the benchmark's data sets end close to these values.
PRIOR_WEIGHTS = {
    "constant": 0.0,
    "median launch": 1.0,
    "time of year": 0.8,
    "recent launches": 0.5,
    "attributes": 0.9,
    "price": 0.8,
    "own sales": 1.0,
    "last week": 0.5,
}
# A weight moves from those only as far as replays earn: moving it by `PRIOR_ERROR` must explain as much as
# one launch's usual error, which is taken to be at least `MIN_ERROR`.
PRIOR_ERROR, MIN_ERROR = 0.2, 0.15
ROUNDS = 3  # of reweighting, after which the weights hardly move
MIN_RATE = 0.01  # of the floor, so that a forecast can still be scaled


@dataclass(frozen=True, eq=False)
class PointModel:
    """``weights`` is kinds of case by base predictions."""

    weights: Floats

    @classmethod
    def prior(cls) -> "PointModel":
        return cls(np.tile(list(PRIOR_WEIGHTS.values()), (len(KINDS), 1)))

    @classmethod
    def fit(cls, cases: TrainingCases, log_rate: Floats, weight: Floats) -> "PointModel":
        """``log_rate`` is what came of each case, and ``weight`` adds up to about 1 for each launch."""
        weights, outcome, columns = cls.prior().weights, log_rate - cases.typical, cases.base_predictions
        for kind in KINDS:
            rows = cases.kind == kind
            weights[kind] = robust_ridge(columns[rows], outcome[rows], weight[rows], weights[kind])
        return cls(weights)

    def predict(self, cases: TrainingCases, floor: float) -> Floats:
        """The logarithm of each case's demand plus the floor."""
        rate = np.exp(cases.typical + (cases.base_predictions * self.weights[cases.kind]).sum(axis=1)) - floor
        return np.asarray(np.log(np.maximum(rate, MIN_RATE * floor) * cases.exposure + floor))


def without_drift(cases: TrainingCases, log_rate: Floats, weight: Floats) -> TrainingCases:
    """The cases with the typical launch raised by how far new items usually beat the launches before them.

    That gap comes of a few good or bad seasons, which are by now part of the typical launch. A model that
    learned it would carry them on as growth. ``log_rate`` is over whole spans of age, as the typical one is.
    """
    moves = cases.base_predictions * list(PRIOR_WEIGHTS.values())
    gaps, typical = log_rate - cases.typical - moves[:, 2:].sum(axis=1), cases.typical.copy()
    for kind in np.intersect1d([UNKNOWN, RELATED], cases.kind[weight > 0]):
        counted = weight * (cases.kind == kind)
        # A few flops or hits move the mean gap, and a skew moves the median. Only what both show is drift.
        median = np.quantile(gaps, 0.5, weights=counted, method="inverted_cdf")
        typical[cases.kind == kind] += np.median([0, median, np.average(gaps, weights=counted)])
    return replace(cases, typical=typical)


def robust_ridge(columns: Floats, outcome: Floats, weight: Floats, prior: Floats) -> Floats:
    """Coefficients shrunk towards the ``prior``. None is negative but the first, which is the constant's.

    Reweighting makes large errors count by their size and not by its square (Huber, 1964).
    """
    from scipy.optimize import lsq_linear

    found, lowest = prior, np.append(-np.inf, np.zeros(len(prior) - 1))
    for _ in range(ROUNDS if len(outcome) else 0):
        error = np.abs(outcome - columns @ found)
        usual = float(np.median(error)) + 1e-3
        root = np.sqrt(weight * usual / np.maximum(error, usual))
        penalty = np.eye(len(prior)) * max(usual, MIN_ERROR) / PRIOR_ERROR
        system = np.vstack([np.c_[columns, outcome] * root[:, None], np.c_[penalty, penalty @ prior]])
        triangle = np.asarray(np.linalg.qr(system, "r"))
        found = lsq_linear(triangle[:, :-1], triangle[:, -1], (lowest, np.inf), "bvls").x
    return np.asarray(np.maximum(found, lowest))
