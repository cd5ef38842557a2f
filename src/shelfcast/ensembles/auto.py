"""The default model: which members suit the data, and how they are trained together."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from shelfcast.core.compiled import in_threads
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.ensembles.blend import Blend, earned_weights
from shelfcast.ensembles.members import Member, Members
from shelfcast.evaluation.calibration import Calibration
from shelfcast.evaluation.folds import Fold, rehearsal_histories
from shelfcast.evaluation.safeguards import Guarded
from shelfcast.evaluation.training import Trained
from shelfcast.features.table import GROUPS
from shelfcast.learned.boosting import Boosting
from shelfcast.learned.launches.succession import Succession
from shelfcast.learned.neural.mlp import MLP
from shelfcast.statistical.ets import ETS
from shelfcast.statistical.theta import Theta

Effort = Literal["fast", "normal", "best"]

# Periods of demand, over all series, from which trees and networks have enough to learn from.
ENOUGH_FOR_TREES, ENOUGH_FOR_NETWORKS = 2_000, 15_000
SMALL_REPEATS = 3  # training rows for each of fewer periods than that: with more, trees learn them by heart
ROWS = {"fast": 50_000, "normal": 120_000, "best": 400_000}


@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    """The default: statistical, boosted and neural members, blended by out-of-sample merit.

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
        if self.effort not in get_args(Effort):
            raise InputError(
                f"There is no effort {self.effort!r}. Choose one of: {', '.join(get_args(Effort))}."
            )

    def fit(self, panel: Panel, horizon: int) -> Fitted:
        return self.train(panel, horizon, holdout=0).fitted

    def train(self, panel: Panel, horizon: int, holdout: int) -> Trained:
        """The folds are those of the safe weights, so nothing learned from them flatters them."""
        members, histories = self.members(panel), rehearsal_histories(panel, horizon, holdout)

        def fit(part: Panel) -> tuple[Blend, Guarded]:
            blend = self._blend(members, Succession.of(part).inherited, horizon)
            return blend, Guarded.around(blend, part, horizon, self.seed)

        with step("Fitting auto"):
            (blend, guarded), *earlier = in_threads(fit, [panel, *histories[:1]])
        if not earlier:
            return Trained(replace(guarded, calibration=Calibration.fit([], horizon)), ())
        tried, rehearsal = earlier[0]

        def trial(history: Panel) -> tuple[Fold, dict[str, Forecast]]:
            forecasts = tried.members.forecasts(history)
            return Fold.of(panel, history, rehearsal.guard(history, tried.mixed(forecasts))), forecasts

        with step("Backtesting auto"):
            trials = in_threads(trial, histories)
        folds = tuple(fold for fold, _ in trials)
        learned_bands = any(isinstance(member.model, MLP) for member in members.values())
        calibration = Calibration.fit(folds, horizon, MLP.trust_in_backtests if learned_bands else 1.0)
        blend = replace(blend, weights=earned_weights(blend.weights, trials))
        return Trained(replace(guarded, inner=blend, calibration=calibration), folds, rehearsal)

    def members(self, panel: Panel) -> dict[str, Member]:
        """The members that this much data can feed, slowest first."""
        evidence, seed = np.count_nonzero(~np.isnan(panel.demand)), self.seed
        found = {}
        if evidence >= ENOUGH_FOR_NETWORKS:
            for nth, blur in enumerate((1.5,) if self.effort == "fast" else (1.5, 0.8), 1):
                network = MLP(steps=1000 if self.effort == "fast" else 2000, blur=blur, seed=seed + nth)
                found[f"mlp {nth}"] = Member(network, 1.0, 4.0)
        if evidence >= ENOUGH_FOR_TREES and self.effort != "fast":
            found["boosting"] = Member(Boosting(trees=120, learning_rate=0.1, seed=seed), 1.0)
        found |= {"ets": Member(ETS(), 0.8, 1.0), "theta": Member(Theta(), 0.4, 0.5)}
        return {name: member for name, member in found.items() if name.split()[0] not in self.without}

    def _blend(self, members: dict[str, Member], panel: Panel, horizon: int) -> Blend:
        groups = tuple(group for group in GROUPS if group not in self.without)
        evidence = np.count_nonzero(~np.isnan(panel.demand))
        rows = ROWS[self.effort] if evidence >= ENOUGH_FOR_NETWORKS else SMALL_REPEATS * int(evidence)
        fitted = Members.fit(members, panel, horizon, rows, groups, self.seed)
        weights, bands = np.array([(member.weight, member.band_weight) for member in members.values()]).T
        shares = (dict(zip(members, (each / each.sum()).tolist(), strict=True)) for each in (weights, bands))
        return Blend(fitted, *shares)
