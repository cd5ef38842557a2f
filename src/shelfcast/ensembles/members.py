"""The models that the default blends, fitted and asked together so that they share their features."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from shelfcast.core.compiled import cores, in_threads
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.features.baseline import Baseline
from shelfcast.features.rows import forecast_rows
from shelfcast.features.table import FeatureSet
from shelfcast.learned.boosting import Boosting, Forest
from shelfcast.learned.neural.mlp import MLP, TableNetwork


@dataclass(frozen=True)
class Member:
    """The member's safe ``weight`` in the mean and ``band_weight`` in the bands, before any backtest."""

    model: Model
    weight: float
    band_weight: float = 0.0


@dataclass(frozen=True)
class Members:
    """Boosting and feed-forward networks learn from one table. A model that cannot read the plan is given
    demand without the plan's lift, which is then put back on its forecast."""

    features: FeatureSet
    on_table: dict[str, Forest | TableNetwork]
    on_baseline: dict[str, Fitted]
    on_panel: dict[str, Fitted]

    @classmethod
    def fit(
        cls,
        members: dict[str, Member],
        panel: Panel,
        horizon: int,
        rows: int,
        groups: tuple[str, ...],
        seed: int,
    ) -> "Members":
        models = {name: member.model for name, member in members.items()}
        tabular = any(isinstance(model, Boosting | MLP) for model in models.values())
        features, table = FeatureSet.fit(panel, horizon, rows * tabular, seed, groups)

        def learn(model: Model) -> Forest | TableNetwork | Fitted:
            if isinstance(model, Boosting):
                return model.learn(table, threads=max(cores() // 4, 1))
            if isinstance(model, MLP):
                return model.learn(table)
            return model.fit(panel if _reads_plan(model) else unplanned(), horizon)

        unplanned = cache(lambda: _unplanned(features.baseline(panel)))
        found = dict(zip(models, in_threads(learn, list(models.values())), strict=True))
        others = {name: fitted for name, fitted in found.items() if isinstance(fitted, Fitted)}
        return cls(
            features,
            on_table={name: fitted for name, fitted in found.items() if not isinstance(fitted, Fitted)},
            on_baseline={name: fitted for name, fitted in others.items() if not _reads_plan(models[name])},
            on_panel={name: fitted for name, fitted in others.items() if _reads_plan(models[name])},
        )

    def forecasts(self, panel: Panel) -> dict[str, Forecast]:
        horizon, baseline = self.features.horizon, self.features.baseline(panel)
        found = {name: fitted.predict(panel) for name, fitted in self.on_panel.items()}
        unplanned = _unplanned(baseline)
        for name, fitted in self.on_baseline.items():
            forecast = fitted.predict(unplanned)
            found[name] = forecast.with_mean(forecast.mean * baseline.lift[:, -horizon:])
        if self.on_table:
            table = self.features.table(baseline, forecast_rows(panel, horizon))
            del baseline, unplanned  # a dozen arrays of the panel's size
            made = in_threads(lambda learner: learner.forecast(panel, table), list(self.on_table.values()))
            found |= dict(zip(self.on_table, made, strict=True))
        return found


def _reads_plan(model: Model) -> bool:
    return "plan" in model.uses and model.name != "chronos"  # which cannot keep demand falling with price


def _unplanned(baseline: Baseline) -> Panel:
    if (baseline.lift == 1).all():
        return baseline.panel
    return baseline.panel.with_demand(baseline.unplanned.astype(np.float64))
