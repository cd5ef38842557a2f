"""The classes that saved models and stages may hold, each under a tag that never changes, and their upgrades.

A class may be moved or renamed freely: only its place in `PLACES` changes. When one of its fields goes or
changes its meaning, add a step to `UPGRADES`, which raises its version. A new field with a default needs
none.
"""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]  # an object's fields as plain data, before anything is built from them

_TAGS_BY_MODULE = {
    "core.drivers": "Driver Kind",
    "core.error_correlation": "Kinship=ErrorCorrelation",
    "core.errors": "Notice",
    "core.forecast": "Forecast ForecastContext",
    "core.panel": "Panel",
    "core.periods": "Freq Periods",
    "core.states": "Gaps",
    "core.supply": "Budgets Incoming RetailTerms Stock Suppliers Terms",
    "ensembles.auto": "Auto",
    "ensembles.blend": "Blend",
    "ensembles.partitioned": "FittedByPart",
    "ensembles.combination": "Combination FittedCombination",
    "ensembles.combination_network": "LadderNetwork",
    "ensembles.members": "Members",
    "ensembles.per_group": "FittedPerGroup PerGroup",
    "forecasting.calibration": "Calibration",
    "forecasting.postprocessing": "Guarded=ForecastPipeline",
    "forecasting.reconciliation": "Reconciliation",
    "features.attributes": "Attribute",
    "features.response.lift": "Lift",
    "features.response.model": "Response",
    "features.response.price": "PriceResponse",
    "features.roles": "Role",
    "features.matrix": "Column=FeatureColumn FeatureSet",
    "inventory.policy.adjustment": "SafetyStockAdjustment",
    "inventory.policy.demand": "ItemStatus",
    "inventory.policy.past_sales": "PastSales",
    "inventory.allocation.moves": "Moves",
    "inventory.merchandise": "Merchandise",
    "merchandising.markdown_problem": "MarkdownProblem",
    "merchandising.planned_prices": "PricedItems",
    "inventory.review": "LastRun",
    "io.tables.findings": "ColumnRole Finding",
    "io.tables.values": "Discount",
    "models.ml.boosting": "Boosting FittedBoosting Forest=BoostedTrees",
    "models.ml.chronos": "Chronos FittedChronos",
    "models.cold_start.analogues": "Analogues FittedAnalogues",
    "models.cold_start.point_model": "PointModel",
    "models.cold_start.model": "ColdStartModel",
    "models.cold_start.error_model": "ErrorModel",
    "models.ml.neural.encoding": "Encoder",
    "models.ml.neural.mlp": "Candidate FittedMLP MLP TableNetwork",
    "models.ml.neural.xnn.ridges": "Ridges",
    "models.ml.neural.scaling": "Scaling",
    "models.ml.neural.sequence_models": "FittedSequence LSTM WideDeep",
    "models.ml.neural.xnn.model": "FittedXNN XNN",
    "models.ml.prior.model": "FittedPrior Prior",
    "models.statistical.arima.model": "AR ARIMA ARMA MA",
    "models.statistical.baselines": "FittedMean FittedNaive Mean Naive SeasonalNaive",
    "models.statistical.smoothing.ets": "ETS",
    "models.statistical.arima.garch": "GARCH",
    "models.statistical.grey": "Grey",
    "models.statistical.smoothing.holt_winters": "HoltWinters",
    "models.statistical.intermittent": "Croston TSB",
    "models.statistical.linear": "Linear",
    "models.statistical.per_series": "FittedSeries",
    "models.statistical.smoothing.theta": "Theta",
    "models.statistical.trend": "Trend",
    "models.statistical.regressors": "Term=Regressor",
}
# Where each tag's class is now, as "module:name". Above, Tag=Name marks a class that was renamed.
PLACES = {
    entry.partition("=")[0]: f"shelfcast.{module}:{entry.rpartition('=')[2]}"
    for module, entries in _TAGS_BY_MODULE.items()
    for entry in entries.split()
}


def _without_december_rule(state: State) -> State:
    return {name: value for name, value in state.items() if name != "unlearned_swing"}


def _without_cold_start(state: State) -> State:
    """It is fitted again on the panel that is forecast. Its tags are retired: Forecaster, Centre, Spread and
    Similarity."""
    return state | {"launches": None}


def _renamed(**names: str) -> Callable[[State], State]:
    return lambda state: {names.get(name, name): value for name, value in state.items()}


# For each tag, the steps from its version 1 to the present one.
UPGRADES: dict[str, tuple[Callable[[State], State], ...]] = {
    "Blend": (_without_december_rule, _renamed(band_weights="interval_weights")),
    "Calibration": (_renamed(persistence="ar_share", kinship="error_correlation"),),
    "FittedAnalogues": (_without_cold_start,),
    "Guarded": (_without_cold_start,),
}


def version_of(tag: str) -> int:
    return 1 + len(UPGRADES.get(tag, ()))


def upgraded(plain: Any) -> Any:
    """Plain data of any released format, as the present version of each class would have written it.

    >>> upgraded({"object": ["shelfcast.ensembles.blend:Blend", {"weights": 1, "unlearned_swing": 2}]})
    {'object': ['Blend', 3, {'weights': 1}]}
    """
    match plain:
        case list():
            return [upgraded(part) for part in plain]
        case {"list": parts}:
            return {"list": upgraded(parts)}
        case {"dict": dict(parts)}:
            return {"dict": {key: upgraded(part) for key, part in parts.items()}}
        case {"enum": [str(name), value]}:
            return {"enum": [_tag_of(name), value]}
        case {"object": [str(name), state]}:  # format 1 had no versions
            return upgraded({"object": [_tag_of(name), 1, state]})
        case {"object": [str(tag), int(version), dict(state)]}:
            state = {name: upgraded(part) for name, part in state.items()}
            for step in UPGRADES.get(tag, ())[version - 1 :]:
                state = step(state)
            return {"object": [tag, max(version, version_of(tag)), state]}
    return plain


def _tag_of(name: str) -> str:
    """Format 1 named our classes by module and name, and the names that they had then are their tags."""
    return name.partition(":")[2] if name.startswith("shelfcast.") else name
