"""The middle of a launch's forecast: a weighing of opinions, corrected by trees where launches are many."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.compiled import cores
from shelfcast.models.cold_start.training_cases import KINDS, TrainingCases

if TYPE_CHECKING:
    import lightgbm

# Kinds of case by opinions: the weights that stand until past launches show better ones.
FIRST_WEIGHTS = np.array(
    [
        [0, 0.3, 0.8, 0.8, 0.7, 0],
        [0, 0.1, 0.8, 0.9, 0.9, 0],
        [0, 0.0, 0.8, 1.0, 0, 0.1],
        [0, 0.0, 0.8, 1.0, 0, 0.2],
    ]
)
PRIOR_LAUNCHES = 10.0  # the first weights count as much as this many launches
FOLDS, TREES = 3, 80


@dataclass(frozen=True, eq=False)
class PointModel:
    """``weights`` is kinds by opinions. The ``forests`` are LightGBM's text, each grown without one era of
    launches, and ``trust`` is how far their corrections held for the era left out."""

    weights: Floats
    forests: tuple[str, ...] = ()
    trust: float = 0.0

    @classmethod
    def learn(
        cls, cases: TrainingCases, demand: Floats, weight: Floats, era: Ints, floor: float, seed: int
    ) -> tuple["PointModel", Floats]:
        """Also gives the cases' centres, from trees that had not seen them. ``weight`` adds up to 1 for
        each launch."""
        rate = np.log(demand / cases.exposure + floor) - cases.average
        sure = weight * np.minimum(cases.exposure, 1)
        weights = [
            regression(cases.opinions[of_kind], rate[of_kind], sure[of_kind], FIRST_WEIGHTS[kind])
            for kind in KINDS
            for of_kind in [cases.kind == kind]
        ]
        weighed = cls(np.array(weights))
        centre = weighed.of(cases, floor)
        if len(np.unique(era)) < FOLDS:
            return weighed, centre
        miss, correction, forests = np.log(demand + floor) - centre, np.zeros(len(cases)), []
        weight = weight * np.exp((centre - centre.mean()).clip(-2, 2) / 2)
        for held in (era == each for each in range(FOLDS)):
            forest = _grow(cases.features[~held], miss[~held], weight[~held], seed)
            found = _correction(forest, cases.features[held])
            # The other eras' mean miss is the opposite of this one's, and says nothing of the trees.
            correction[held] = found - np.average(found, weights=weight[held])
            forests.append(forest.model_to_string())
        pull = weight * correction
        trust = float(np.clip(pull @ miss / (pull @ correction + 1e-9), 0, 1))
        return cls(weighed.weights, tuple(forests) if trust else (), trust), centre + trust * correction

    def of(self, cases: TrainingCases, floor: float) -> Floats:
        """The logarithm of each case's demand plus the floor."""
        rate = np.exp(cases.average + (cases.opinions * self.weights[cases.kind]).sum(axis=1)) - floor
        centre = np.log(np.maximum(rate, floor / 100) * cases.exposure + floor)
        for forest in self._forests:
            centre += self.trust / len(self.forests) * _correction(forest, cases.features)
        return np.asarray(centre)

    @cached_property
    def _forests(self) -> list["lightgbm.Booster"]:
        if not self.forests:
            return []
        import lightgbm

        return [lightgbm.Booster(model_str=text) for text in self.forests]


def regression(columns: Floats, outcome: Floats, weight: Floats, first: Floats) -> Floats:
    """Coefficients shrunk towards the ``first`` ones, and none negative but the constant's, which leads.

    Large misses count by their size, not its square, so the fit is close to a median's.
    """
    from scipy.optimize import lsq_linear

    found = first
    spread = np.sqrt((weight @ columns**2 + 0.25) / (weight.sum() + 1))
    prior = np.diag(np.sqrt(PRIOR_LAUNCHES) * np.maximum(spread, 0.2))
    for _ in range(3 if len(outcome) else 0):
        miss = np.abs(outcome - columns @ found)
        usual = np.median(miss) + 1e-3
        root = np.sqrt(weight * usual / np.maximum(miss, usual))
        system = np.vstack([columns * root[:, None], prior])
        triangle = np.asarray(np.linalg.qr(np.c_[system, np.append(outcome * root, prior @ first)], "r"))
        lowest = np.append(-np.inf, np.zeros(len(first) - 1))
        found = lsq_linear(triangle[:, :-1], triangle[:, -1], (lowest, np.inf), "bvls").x
    return np.append(found[:1], np.maximum(found[1:], 0))


def _correction(forest: "lightgbm.Booster", features: Floats) -> Floats:
    return np.asarray(forest.predict(features, num_threads=cores()))


def _grow(features: Floats, miss: Floats, weight: Floats, seed: int) -> "lightgbm.Booster":
    import lightgbm

    settings = {
        "objective": "huber",
        "alpha": 0.5,
        "learning_rate": 0.15,
        "num_leaves": 12,
        "min_data_in_leaf": 200,
        "feature_fraction": 0.6,
        "extra_trees": True,
        "max_bin": 63,
        "monotone_constraints": [-1] + [0] * (features.shape[1] - 1),
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": cores(),
        "verbosity": -1,
    }
    return lightgbm.train(settings, lightgbm.Dataset(features, miss, weight=weight / weight.mean()), TREES)
