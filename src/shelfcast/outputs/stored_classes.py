"""The classes that a saved model may hold, each under a tag that never changes, and their upgrades.

A class may be moved or renamed freely: only its place in `PLACES` changes. When one of its fields goes or
changes its meaning, add a step to `UPGRADES`, which raises its version. A new field with a default needs
none.
"""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]  # an object's fields as plain data, before anything is built from them

_TAGS_BY_MODULE = {
    "core.drivers": "Driver Kind",
    "core.kinship": "Kinship",
    "core.periods": "Freq Periods",
    "ensembles.auto": "Auto",
    "ensembles.blend": "Blend",
    "ensembles.by_part": "FittedByPart",
    "ensembles.combination": "Combination FittedCombination",
    "ensembles.combination_network": "LadderNetwork",
    "ensembles.members": "Members",
    "ensembles.per_group": "FittedPerGroup PerGroup",
    "evaluation.calibration": "Calibration",
    "evaluation.safeguards": "Guarded",
    "features.attributes": "Attribute",
    "features.lift": "Lift",
    "features.response": "Response",
    "features.roles": "Role",
    "features.table": "Column FeatureSet",
    "learned.boosting": "Boosting FittedBoosting Forest",
    "learned.chronos": "Chronos FittedChronos",
    "learned.launches.analogues": "Analogues FittedAnalogues",
    "learned.launches.centre": "Centre",
    "learned.launches.forecaster": "Forecaster",
    "learned.launches.similarity": "Similarity",
    "learned.launches.spread": "Spread",
    "learned.neural.encoding": "Encoder",
    "learned.neural.mlp": "Candidate FittedMLP MLP TableNetwork",
    "learned.neural.ridges": "Ridges",
    "learned.neural.scaling": "Scaling",
    "learned.neural.sequence_models": "FittedSequence LSTM WideDeep",
    "learned.neural.xnn": "FittedXNN XNN",
    "learned.prior.model": "FittedPrior Prior",
    "statistical.arima": "AR ARIMA ARMA MA",
    "statistical.baselines": "FittedMean FittedNaive Mean Naive SeasonalNaive",
    "statistical.ets": "ETS",
    "statistical.garch": "GARCH",
    "statistical.grey": "Grey",
    "statistical.holt_winters": "HoltWinters",
    "statistical.intermittent": "Croston TSB",
    "statistical.linear": "Linear",
    "statistical.per_series": "FittedSeries",
    "statistical.theta": "Theta",
    "statistical.trend": "Trend",
    "statistical.with_drivers": "Term",
}
# Where each tag's class is now, as "module:name". A class that no longer has its tag's name is added by hand.
PLACES = {
    tag: f"shelfcast.{module}:{tag}" for module, tags in _TAGS_BY_MODULE.items() for tag in tags.split()
}


def _without_december_rule(state: State) -> State:
    return {name: value for name, value in state.items() if name != "unlearned_swing"}


# For each tag, the steps from its version 1 to the present one.
UPGRADES: dict[str, tuple[Callable[[State], State], ...]] = {"Blend": (_without_december_rule,)}


def version_of(tag: str) -> int:
    return 1 + len(UPGRADES.get(tag, ()))


def upgraded(plain: Any) -> Any:
    """Plain data of any released format, as the present version of each class would have written it.

    >>> upgraded({"object": ["shelfcast.ensembles.blend:Blend", {"weights": 1, "unlearned_swing": 2}]})
    {'object': ['Blend', 2, {'weights': 1}]}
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
