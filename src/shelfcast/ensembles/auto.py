"""The default model: which members suit the data, and how they are trained together."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from shelfcast.core.compiled import in_threads
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.ensembles.blend import Blend, earned_weights
from shelfcast.ensembles.members import Member, Members
from shelfcast.ensembles.seasons import unlearned_swing
from shelfcast.evaluation.calibration import Calibration
from shelfcast.evaluation.folds import Fold, rehearsal_histories
from shelfcast.evaluation.safeguards import Guarded
from shelfcast.evaluation.training import Trained
from shelfcast.features.table import GROUPS
from shelfcast.learned.boosting import Boosting, rows_to_draw
from shelfcast.learned.launches.succession import Succession
from shelfcast.learned.neural.mlp import MLP
from shelfcast.learned.neural.sequence_models import LSTM, WideDeep
from shelfcast.statistical.ets import ETS
from shelfcast.statistical.theta import Theta

Effort = Literal["fast", "normal", "best"]

# Periods of demand, over all series, from which trees and networks have enough to learn from.
ENOUGH_FOR_TREES, ENOUGH_FOR_NETWORKS = 2_000, 15_000
ROWS = {"fast": 50_000, "normal": 120_000, "best": 300_000}
# The blur of each feed-forward network, and the steps that they train for.
NETWORKS = {"fast": ((1.25,), 1000), "normal": ((1.5, 0.8), 2000), "best": ((1.25, 1.5, 0.8, 1.0), 3000)}
MEMBERS = ("ets", "theta", "boosting", "tiers", "mlp", "lstm", "wide-deep")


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
        self.require_among("effort", *get_args(Effort))
        parts = (*MEMBERS, *GROUPS)
        self.require("without", set(self.without) <= set(parts), f"any of: {', '.join(parts)}")
        self.require("without", not {"ets", "theta"} <= set(self.without), "a list that leaves ets or theta")

    def fit(self, panel: Panel, horizon: int) -> Fitted:
        return self.train(panel, horizon, holdout=0).fitted

    def train(self, panel: Panel, horizon: int, holdout: int) -> Trained:
        """The folds are those of the safe weights, so nothing learned from them flatters them."""
        members, histories = self.members(panel), rehearsal_histories(panel, horizon, holdout)

        def fit(part: Panel) -> tuple[Blend, Guarded]:
            # One model of each kind is enough to judge that kind by.
            cast = {name: replace(member, models=member.models[:1]) for name, member in members.items()}
            blend = self._blend(members if part is panel else cast, Succession.of(part).inherited, horizon)
            return blend, Guarded.around(blend, part, horizon, self.seed)

        with step("Fitting auto"):
            (blend, guarded), *earlier = in_threads(fit, [panel, *histories[:1]])
        if not earlier:
            return Trained(replace(guarded, calibration=Calibration.fit([], horizon)), ())
        tried, rehearsal = earlier[0]

        def trial(history: Panel) -> tuple[Fold, dict[str, Forecast]]:
            forecasts = tried.members.forecasts(history)
            return Fold.of(
                panel, history, rehearsal.guard(history, tried.mixed(history, forecasts))
            ), forecasts

        with step("Backtesting auto"):
            trials = in_threads(trial, histories)
        folds = tuple(fold for fold, _ in trials)
        calibration = Calibration.fit(folds, horizon, MLP.trust_in_backtests if "mlp" in members else 1.0)
        blend = replace(blend, weights=earned_weights(blend.weights, trials))
        return Trained(replace(guarded, inner=blend, calibration=calibration), folds, rehearsal)

    def members(self, panel: Panel) -> dict[str, Member]:
        """The members that this much data can feed, slowest first."""
        evidence, seed, best = np.count_nonzero(~np.isnan(panel.demand)), self.seed, self.effort == "best"
        found = {}
        if evidence >= ENOUGH_FOR_NETWORKS:
            if best:
                features = tuple(group for group in WideDeep.features if group not in self.without)
                for kind in WideDeep, LSTM:
                    found[kind.name] = Member((kind(features=features, seed=seed),), 0.5, 2.0)
            blurs, steps = NETWORKS[self.effort]
            networks = (MLP(steps=steps, blur=blur, seed=seed + nth) for nth, blur in enumerate(blurs, 1))
            found["mlp"] = Member(tuple(networks), 2.0, 8.0)
        if evidence >= ENOUGH_FOR_TREES and self.effort != "fast":
            trees = Boosting(trees=240 if best else 120, learning_rate=0.05 if best else 0.1, seed=seed)
            found["boosting"] = Member((trees,), 1.0)
            if best and evidence >= ENOUGH_FOR_NETWORKS:
                found["tiers"] = Member((replace(trees, tiers=3, leaves=24, seed=seed + 1),), 0.5)
        bands = 3.0 if "lstm" in found else 1.0  # to keep their say beside three kinds of network
        found |= {"ets": Member((ETS(),), 0.8, bands), "theta": Member((Theta(),), 0.4, bands / 2)}
        return {name: member for name, member in found.items() if name not in self.without}

    def _blend(self, members: dict[str, Member], panel: Panel, horizon: int) -> Blend:
        groups = tuple(group for group in GROUPS if group not in self.without)
        rows = rows_to_draw(panel, ROWS[self.effort])
        fitted = Members.fit(members, panel, horizon, rows, groups, self.seed)
        weights, bands = np.array([(member.weight, member.band_weight) for member in members.values()]).T
        shares = [dict(zip(members, (each / each.sum()).tolist(), strict=True)) for each in (weights, bands)]
        return Blend(fitted, shares[0], shares[1], unlearned_swing(panel))
