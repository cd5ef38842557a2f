"""The models that the default blends, fitted and asked together so that they share their features."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from shelfcast.core.arrays import by_blocks, evenly
from shelfcast.core.compiled import in_threads
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.features.baseline import Baseline
from shelfcast.features.matrix import FeatureSet
from shelfcast.features.training_rows import forecast_rows
from shelfcast.models.ml.boosting import BoostedTrees, Boosting
from shelfcast.models.ml.neural.mlp import MLP, TableNetwork


@dataclass(frozen=True)
class Members:
    """Boosting and feed-forward networks learn from one table. A model that cannot read the plan is given
    demand without the plan's lift, which is then put back on its forecast."""

    features: FeatureSet
    learners: dict[str, tuple[BoostedTrees | TableNetwork | Fitted, ...]]
    unplanned: tuple[str, ...]

    @classmethod
    def fit(
        cls,
        members: dict[str, tuple[Model, ...]],
        panel: Panel,
        horizon: int,
        rows: int,
        groups: tuple[str, ...],
        seed: int,
    ) -> "Members":
        models = [model for kind in members.values() for model in kind]
        tabular = any(isinstance(model, Boosting | MLP) for model in models)
        unplanned = tuple(name for name, kind in members.items() if "plan" not in kind[0].uses)
        baseline = Baseline.fit(panel, horizon, groups)
        features, table = FeatureSet.from_baseline(baseline, rows * tabular, seed, groups)
        without_plan = without_lift(baseline) if unplanned else panel
        del baseline  # a dozen arrays of the panel's size

        def learn(model: Model) -> BoostedTrees | TableNetwork | Fitted:
            if isinstance(model, Boosting):
                return model.learn(table.take(evenly(np.arange(len(table)), model.rows)))
            if isinstance(model, MLP):
                return model.learn(table)
            return model.fit(panel if "plan" in model.uses else without_plan, horizon)

        found = iter(in_threads(learn, models))
        learners = {name: tuple(islice(found, len(kind))) for name, kind in members.items()}
        return cls(features, learners, unplanned)

    def forecasts(self, panel: Panel) -> dict[str, Forecast]:
        horizon, baseline = self.features.horizon, self.features.baseline(panel)
        found, without_plan = {}, without_lift(baseline) if self.unplanned else panel
        for name, kind in self.learners.items():
            seen = without_plan if name in self.unplanned else panel
            if own := [learner.predict(seen) for learner in kind if isinstance(learner, Fitted)]:
                found[name] = _averaged(own)
        for name in self.unplanned:
            found[name] = found[name].with_mean(found[name].mean * baseline.lift[:, -horizon:])
        if not (tabular := [name for name in self.learners if name not in found]):
            return found
        table = self.features.table(baseline, forecast_rows(panel, horizon))
        del baseline, without_plan, seen
        learners = [one for name in tabular for one in self.learners[name] if not isinstance(one, Fitted)]
        made = iter(in_threads(lambda one: one.forecast(panel, table), learners))
        return found | {name: _averaged(list(islice(made, len(self.learners[name])))) for name in tabular}


def _averaged(forecasts: list[Forecast]) -> Forecast:
    first, *others = forecasts
    if not others:
        return first
    grid = by_blocks(lambda rows: np.mean([each.grid[rows] for each in forecasts], axis=0), first.grid.shape)
    return replace(first, mean=np.mean([each.mean for each in forecasts], axis=0), grid=grid)


def without_lift(baseline: Baseline) -> Panel:
    if (baseline.lift == 1).all():
        return baseline.panel
    return baseline.panel.with_demand(baseline.unplanned.astype(np.float64))
