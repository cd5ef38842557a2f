"""Gradient-boosted trees over all series, by LightGBM (Ke and others, 2017) with a Tweedie loss."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.compiled import cores, in_blocks, in_threads
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.features.matrix import GROUPS, PIECE_ROWS, FeatureSet, FeatureTable

if TYPE_CHECKING:
    import lightgbm

# Strong regularisation, since a shop's rows share much of their luck. A power near 1 is near a Poisson loss.
SETTINGS = {
    "objective": "tweedie",
    "tweedie_variance_power": 1.2,
    "feature_fraction": 0.4,
    "extra_trees": True,
    "lambda_l2": 10.0,
    "max_delta_step": 1.0,
    "cat_smooth": 50,
    "cat_l2": 100,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
TARGETS_PER_LEAF = 100  # distinct outcomes, on average
MIN_ROWS = 100  # under this the trees would learn only noise, and the features' anchor stands
FEW_PERIODS, SMALL_REPEATS = 15_000, 3


def _threads() -> int:
    """LightGBM keeps one number of threads for the whole process, and crashes if that changes under a call
    in another thread. So every call asks for the same, and leaves cores for the models beside it."""
    return max(cores() // 4, 1)


def rows_to_draw(panel: Panel, most: int) -> int:
    """With few periods of demand, only a few rows for each: given more, trees learn them by heart."""
    evidence = int(np.count_nonzero(~np.isnan(panel.demand)))
    return most if evidence >= FEW_PERIODS else min(SMALL_REPEATS * evidence, most)


@dataclass(frozen=True, kw_only=True)
class Boosting(Model):
    """One LightGBM model over all series, or one per volume tier.

    ``rows`` past forecasts are drawn to learn from, described by the groups of ``features``.

    >>> panel = Panel.from_arrays(np.tile([10, 30], (5, 30)))
    >>> Boosting().fit(panel, 2).predict(panel).mean[0].round(-1).tolist()
    [10.0, 30.0]
    """

    name = "boosting"
    uses = ("season", "plan", "past drivers", "attributes")
    trees: int = 200
    leaves: int = 48
    learning_rate: float = 0.06
    tiers: int = 1
    rows: int = 150_000
    features: tuple[str, ...] = GROUPS

    def __post_init__(self) -> None:
        self.require_counts(trees=20_000, leaves=4096, tiers=20, rows=5_000_000)
        self.require("leaves", self.leaves > 1, "2 or more")
        self.require("learning_rate", 0 < self.learning_rate <= 1, "a number above 0 and at most 1")

    def fit(self, panel: Panel, horizon: int) -> "FittedBoosting":
        features, table = FeatureSet.fit(
            panel, horizon, rows_to_draw(panel, self.rows), self.seed, self.features
        )
        return FittedBoosting(features, self.learn(table))

    def learn(self, table: FeatureTable) -> "BoostedTrees":
        tiers = min(self.tiers, max(len(table) // MIN_ROWS, 1))
        edges = np.unique(np.quantile(table.level, np.arange(1, tiers) / tiers)) if tiers > 1 else np.zeros(0)
        tier = np.searchsorted(edges, table.level)
        parts = [table.take(tier == at) for at in range(len(edges) + 1)] if len(edges) else [table]
        return BoostedTrees(edges, tuple(in_threads(self._grow, parts)))

    def _grow(self, table: FeatureTable) -> str:
        if len(table) < MIN_ROWS or not table.columns or not table.demand.any():
            return ""
        import lightgbm

        targets = table.rows.outcomes
        settings = SETTINGS | {
            "learning_rate": self.learning_rate,
            "num_leaves": int(np.clip(targets // TARGETS_PER_LEAF, 2, self.leaves)),
            # Rows that share a target period are one piece of evidence.
            "min_data_in_leaf": round(np.clip(np.sqrt(targets) / 3, 5, 100) * len(table) / targets),
            "monotone_constraints": [-int(column.price) for column in table.columns],
            "seed": self.seed,
            "num_threads": _threads(),
        }
        categorical = [at for at, column in enumerate(table.columns) if column.labels]
        data = lightgbm.Dataset(
            table.values, table.demand / table.anchor, weight=table.weight, categorical_feature=categorical
        )
        return lightgbm.train(settings, data, self.trees).model_to_string()


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """LightGBM's text form of each tier's trees, and the levels of demand that part the tiers."""

    edges: Floats
    tiers: tuple[str, ...]

    def forecast(self, panel: Panel, table: FeatureTable) -> Forecast:
        mean, tier = table.anchor.astype(np.float64), np.searchsorted(self.edges, table.level)
        boosters = self._boosters

        def multiply(block: slice) -> None:
            for at, booster in enumerate(boosters):
                if booster and len(rows := block.start + np.flatnonzero(tier[block] == at)):
                    mean[rows] *= np.asarray(booster.predict(table.values[rows], num_threads=_threads()))

        in_blocks(multiply, len(table), PIECE_ROWS)
        variance = (mean * table.noise) ** 2 + table.unit * mean * np.minimum(table.noise, 1) ** 2
        return Forecast.from_moments(
            panel, mean.reshape(len(panel), -1), np.sqrt(variance).reshape(len(panel), -1)
        )

    @cached_property
    def _boosters(self) -> list["lightgbm.Booster | None"]:
        if not any(self.tiers):
            return []
        import lightgbm

        return [lightgbm.Booster(model_str=text) if text else None for text in self.tiers]


@dataclass(frozen=True)
class FittedBoosting(Fitted):
    features: FeatureSet
    forest: BoostedTrees

    def predict(self, panel: Panel) -> Forecast:
        return self.forest.forecast(panel, self.features.forecast_table(panel))
