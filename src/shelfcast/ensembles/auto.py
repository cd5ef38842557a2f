"""The default model: the prior, the members that the data can add to it, and their training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from shelfcast.core.errors import Notice
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.ensembles.blend import PRIOR, Blend
from shelfcast.ensembles.members import Members
from shelfcast.evaluation.folds import holdout_origins
from shelfcast.evaluation.metrics import far_worse
from shelfcast.features.matrix import GROUPS
from shelfcast.forecasting.pipeline import Trained, train, train_at
from shelfcast.forecasting.reconciliation import Reconciliation
from shelfcast.models.ml.boosting import Boosting, rows_to_draw
from shelfcast.models.ml.neural.mlp import MLP
from shelfcast.models.ml.prior.model import Prior
from shelfcast.models.statistical.baselines import Mean
from shelfcast.models.statistical.smoothing.ets import ETS
from shelfcast.models.statistical.smoothing.theta import Theta

Effort = Literal["fast", "normal"]

# The periods with a sale, over all series, at which a member begins to count and at which it counts in full.
SALES_FOR_TREES, SALES_FOR_NETWORKS = (2_000, 12_000), (8_000, 24_000)
YEARS_FOR_SMOOTHING = 1.5, 3.5  # the same for ets and theta, in years of history
# Each member's weight in the mean and in the prediction intervals, before any backtest. The prior has 1 in
# both, and two thirds in the mean once the networks count in full. Accuracy is flat around these.
WEIGHTS = {"mlp": (1.5, 1.1), "boosting": (0.5, 0.0), "ets": (0.6, 0.0), "theta": (0.2, 0.0)}
ROWS = 120_000  # past forecasts that the networks learn from. The trees gain nothing past half of them.
INPUT_NOISES, STEPS = (1.25, 0.8), 2_000  # a network is trained with each noise
TREES, LEARNING_RATE = 80, 0.15
MEMBERS, RECONCILIATION = tuple(WEIGHTS), "reconciliation"


class Member(NamedTuple):
    """Some ``models`` of one kind, whose forecasts are averaged, and their `WEIGHTS` for this much data."""

    models: tuple[Model, ...]
    weight: float
    interval_weight: float


@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    """The default: the pretrained prior, corrected by statistical, boosted and neural members.

    ``without`` leaves out members, groups of features or the reconciliation by name.

    >>> panel = Panel.from_arrays([[12] * 30])
    >>> Auto().fit(panel, 2).predict(panel).mean.round().tolist()
    [[12.0, 12.0]]
    """

    name = "auto"
    uses = ("season", "plan", "past drivers", "attributes")
    effort: Effort = "normal"
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.require_among("effort", *get_args(Effort))
        parts = (*MEMBERS, *GROUPS, RECONCILIATION)
        self.require("without", set(self.without) <= set(parts), f"any of: {', '.join(parts)}")

    def fit(self, panel: Panel, horizon: int) -> Fitted:
        return self.train(panel, horizon, holdout=0).fitted

    def train(self, panel: Panel, horizon: int, holdout: int) -> Trained:
        """If the backtests are far worse than the recent average's, the prior alone is tried, and then that
        average."""
        members = self.members(panel)
        origins = holdout_origins(panel, horizon, holdout, brief=self.effort == "fast")
        groups = tuple(group for group in GROUPS if group not in self.without)
        evidence = _ready(int((panel.demand > 0).sum()), *SALES_FOR_NETWORKS)

        def blended(members: dict[str, Member]) -> Trained:
            model = _PriorBlend(members=members, groups=groups, evidence=evidence, seed=self.seed)
            final = replace(model, reconciles=RECONCILIATION not in self.without)
            return train_at(final, panel, horizon, origins, stand_in=replace(model, in_backtest=True))

        if not far_worse((trained := blended(members)).folds, rule := Mean()):
            return trained
        safer, name = blended({}) if members else trained, "the prior alone"
        if far_worse(safer.folds, rule):
            safer, name = train(rule, panel, horizon, holdout=holdout), "that average (`mean`)"
        message = f"In backtests the default model erred far more than the recent average, so {name} is used."
        return replace(safer, notices=(Notice("safer-model", message),))

    def members(self, panel: Panel) -> dict[str, Member]:
        """The members that this much data can feed, slowest first."""
        if self.effort == "fast":
            return {}
        sales, seed = int((panel.demand > 0).sum()), self.seed
        trees, networks = _ready(sales, *SALES_FOR_TREES), _ready(sales, *SALES_FOR_NETWORKS)
        # By day, the smoothing models know the week but not the year, and only made the blend worse.
        years = len(panel.periods) / max(panel.freq.year, 4) * (panel.freq is not Freq.DAY)
        boosting = Boosting(trees=TREES, learning_rate=LEARNING_RATE, rows=ROWS // 2, seed=seed)
        mlps = [MLP(blur=noise, steps=STEPS, seed=seed + nth) for nth, noise in enumerate(INPUT_NOISES, 1)]
        found: dict[str, tuple[Sequence[Model], float]] = {
            "mlp": (mlps, networks),
            "boosting": ([boosting], trees),
            "ets": ([ETS()], _ready(years, *YEARS_FOR_SMOOTHING)),
            "theta": ([Theta()], _ready(years, *YEARS_FOR_SMOOTHING)),
        }
        return {
            name: Member(tuple(models), *(ready * weight for weight in WEIGHTS[name]))
            for name, (models, ready) in found.items()
            if ready and name not in self.without
        }


@dataclass(frozen=True, kw_only=True)
class _PriorBlend(Model):
    """The prior and some ``members``, at their default weights.

    ``in_backtest``, one model of each kind is enough to judge that kind by, and every series is allowed the
    usual reach, since these backtests are what would earn it.
    """

    name = Auto.name
    trust_in_backtests = Prior.trust_in_backtests
    forecasts_totals = True
    members: dict[str, Member]
    groups: tuple[str, ...]
    evidence: float
    in_backtest: bool = False
    reconciles: bool = False

    def fit(self, panel: Panel, horizon: int) -> Blend:
        models = {name: each.models[: 1 if self.in_backtest else None] for name, each in self.members.items()}
        rows, plan = rows_to_draw(panel, ROWS), "plan" in self.groups
        fitted = Members.fit(models, panel, horizon, rows, self.groups, self.seed) if models else None
        prior = Prior(plan=plan).fit(panel, horizon, fitted.features.response if fitted and plan else None)
        weights = np.array([(1 / (1 + self.evidence / 2), 1), *(each[1:] for each in self.members.values())])
        shares = [dict(zip((PRIOR, *models), (w / w.sum()).tolist(), strict=True)) for w in weights.T]
        allowed = dict.fromkeys(panel.ids, 1.0) if self.in_backtest else None
        reconciliation = Reconciliation.fit(panel, prior) if self.reconciles else None
        return Blend(fitted, shares[0], shares[1], prior, allowed, self.evidence, reconciliation)


def _ready(evidence: float, first: float, full: float) -> float:
    """From 0 to 1, rising evenly with the logarithm of the evidence, so that no member starts with a leap."""
    return float(np.clip(np.log(max(evidence, first) / first) / np.log(full / first), 0, 1))
