"""The default model: the prior, the members that the data can add to it, and their training."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from shelfcast.core.compiled import in_threads
from shelfcast.core.errors import Notice
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.ensembles.blend import PRIOR, Blend, Trial
from shelfcast.ensembles.members import Member, Members
from shelfcast.evaluation.folds import Fold, holdout_histories
from shelfcast.evaluation.metrics import far_worse
from shelfcast.features.matrix import GROUPS
from shelfcast.forecasting.calibration import Calibration
from shelfcast.forecasting.pipeline import Trained, train
from shelfcast.forecasting.postprocessing import ForecastPipeline
from shelfcast.models.cold_start.supersession import Supersession
from shelfcast.models.ml.boosting import Boosting, rows_to_draw
from shelfcast.models.ml.neural.mlp import MLP
from shelfcast.models.ml.neural.sequence_models import LSTM, WideDeep
from shelfcast.models.ml.prior.model import Prior
from shelfcast.models.statistical.baselines import Mean
from shelfcast.models.statistical.smoothing.ets import ETS
from shelfcast.models.statistical.smoothing.theta import Theta

Effort = Literal["fast", "normal", "best"]

# The periods with a sale, over all series, at which a member begins to count and at which it counts in full.
SALES_FOR_TREES, SALES_FOR_NETWORKS = (2_000, 12_000), (8_000, 24_000)
YEARS_FOR_SMOOTHING = 1.5, 4.0  # the same for ets and theta, in years of history
ROWS = {"normal": 120_000, "best": 300_000}
# The blur of each feed-forward network, and the steps that they train for.
NETWORKS = {"normal": ((1.25,), 2000), "best": ((1.25, 1.5, 0.8, 1.0), 3000)}
MEMBERS = ("ets", "theta", "boosting", "tiers", "mlp", "lstm", "wide-deep")


@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    """The default: the pretrained prior, corrected by statistical, boosted and neural members.

    ``without`` leaves out members or groups of features by name.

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
        parts = (*MEMBERS, *GROUPS)
        self.require("without", set(self.without) <= set(parts), f"any of: {', '.join(parts)}")

    def fit(self, panel: Panel, horizon: int) -> Fitted:
        return self.train(panel, horizon, holdout=0).fitted

    def train(self, panel: Panel, horizon: int, holdout: int) -> Trained:
        """The folds are those of the safe weights, so nothing learned from them flatters them.

        If they are far worse than the recent average's, the prior alone is tried, and then that average.
        """
        members = self.members(panel)
        histories = holdout_histories(panel, horizon, holdout, brief=self.effort == "fast")
        trained = self._trained(members, panel, horizon, histories)
        if not far_worse(trained.folds, rule := Mean()):
            return trained
        safer, name = self._trained({}, panel, horizon, histories) if members else trained, "the prior alone"
        if far_worse(safer.folds, rule):
            safer, name = train(rule, panel, horizon, holdout=holdout), "that average (`mean`)"
        message = f"In backtests the default model erred far more than the recent average, so {name} is used."
        return replace(safer, notices=(Notice("safer-model", message),))

    def _trained(
        self, members: dict[str, Member], panel: Panel, horizon: int, histories: list[Panel]
    ) -> Trained:
        def fit(part: Panel) -> tuple[Blend, ForecastPipeline]:
            # One model of each kind is enough to judge that kind by.
            cast = {name: replace(member, models=member.models[:1]) for name, member in members.items()}
            blend = self._blend(
                members if part is panel else cast, Supersession.from_panel(part).inherited, horizon
            )
            if part is not panel:  # the backtests are what would earn a series its reach
                blend = replace(blend, allowed=dict.fromkeys(part.ids, 1.0))
            return blend, ForecastPipeline.around(blend, part, horizon, self.seed)

        with step("Fitting auto"):
            (blend, guarded), *earlier = in_threads(fit, [panel, *histories[:1]])
        if not earlier:
            return Trained(replace(guarded, calibration=Calibration.fit([], horizon)), ())
        tried, holdout_model = earlier[0]

        def trial(history: Panel) -> Trial:
            forecasts = tried.forecasts(history)
            return Fold.from_forecast(
                panel, history, holdout_model.complete(history, tried.mixed(history, forecasts))
            ), forecasts

        with step("Backtesting auto"):
            trials = in_threads(trial, histories)
        folds = tuple(fold for fold, _ in trials)
        calibration = Calibration.fit(folds, horizon, Prior.trust_in_backtests, totals=False)
        return Trained(
            replace(guarded, inner=blend.taught(trials), calibration=calibration), folds, holdout_model
        )

    def members(self, panel: Panel) -> dict[str, Member]:
        """The members that this much data can feed, slowest first. The prior's own weight is 1."""
        if self.effort == "fast":
            return {}
        sales, seed, best = int((panel.demand > 0).sum()), self.seed, self.effort == "best"
        trees, networks = _ready(sales, *SALES_FOR_TREES), _ready(sales, *SALES_FOR_NETWORKS)
        smoothing = _ready(len(panel.periods) / max(panel.freq.year, 4), *YEARS_FOR_SMOOTHING)
        found = {}
        features = tuple(group for group in WideDeep.features if group not in self.without)
        for kind in (WideDeep, LSTM) if best else ():
            found[kind.name] = Member((kind(features=features, seed=seed),), 0.5 * networks, 0.75 * networks)
        blurs, steps = NETWORKS[self.effort]
        models = tuple(MLP(steps=steps, blur=blur, seed=seed + nth) for nth, blur in enumerate(blurs, 1))
        found["mlp"] = Member(models, 2 * networks, 3 * networks)
        boosting = Boosting(trees=240 if best else 120, learning_rate=0.05 if best else 0.1, seed=seed)
        found["boosting"] = Member((boosting,), 0.5 * trees)
        if best:
            found["tiers"] = Member((replace(boosting, tiers=3, leaves=24, seed=seed + 1),), 0.25 * networks)
        found |= {"ets": Member((ETS(),), 0.4 * smoothing), "theta": Member((Theta(),), 0.2 * smoothing)}
        return {name: member for name, member in found.items() if member.weight and name not in self.without}

    def _blend(self, members: dict[str, Member], panel: Panel, horizon: int) -> Blend:
        groups, fitted = tuple(group for group in GROUPS if group not in self.without), None
        if members:
            fitted = Members.fit(
                members, panel, horizon, rows_to_draw(panel, ROWS[self.effort]), groups, self.seed
            )
        learned = fitted.features if fitted and "plan" in groups else None
        prior = Prior(plan="plan" in groups).fit(panel, horizon, learned.response if learned else None)
        weights = np.array([(1, 1), *((member.weight, member.band_weight) for member in members.values())]).T
        shares = [dict(zip((PRIOR, *members), (each / each.sum()).tolist(), strict=True)) for each in weights]
        return Blend(fitted, shares[0], shares[1], prior)


def _ready(evidence: float, first: float, full: float) -> float:
    """From 0 to 1, rising evenly with the logarithm of the evidence, so that no member starts with a leap."""
    return float(np.clip(np.log(max(evidence, first) / first) / np.log(full / first), 0, 1))
