"""From a model to a forecaster fit for use: backtested, calibrated and guarded."""

import time
from dataclasses import dataclass, replace
from typing import Literal, Protocol, runtime_checkable

from shelfcast.core.arrays import Floats
from shelfcast.core.errors import Notice
from shelfcast.core.model import Fitted, HasFittedValues, Model, unwrap_as
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step, tracked
from shelfcast.evaluation.folds import Fold, cutoffs, holdout_histories
from shelfcast.forecasting.calibration import Calibration
from shelfcast.forecasting.postprocessing import fit_pipeline

Errors = Literal["backtest", "analytic"]


@dataclass(frozen=True, eq=False)
class Trained:
    """``fitted`` makes the final forecasts and can be saved. ``folds`` are the model's out-of-sample record.

    They come from ``holdout_model``, which learned only from the periods before the first of them, and so may
    be asked about any later origin too. A history too short to hold any out has neither.
    """

    fitted: Fitted
    folds: tuple[Fold, ...]
    holdout_model: Fitted | None = None
    notices: tuple[Notice, ...] = ()


@runtime_checkable
class LearnsFromBacktests(Protocol):
    """A model that needs the held-out periods for itself, and so does the work of `train` in one go."""

    def train(self, panel: Panel, horizon: int, holdout: int) -> Trained: ...


def train(model: Model, panel: Panel, horizon: int, errors: Errors = "backtest", holdout: int = 0) -> Trained:
    """Fit a model for use. Its bands come from backtest errors, or with "analytic" from its own formulas.

    The backtest spans at least ``holdout`` periods, if that leaves half of the history to learn from.

    >>> from shelfcast.models.statistical.baselines import Mean
    >>> panel = Panel.from_arrays([[9, 11] * 20])
    >>> train(Mean(window=8), panel, horizon=2).fitted.predict(panel).mean.tolist()
    [[10.0, 10.0]]
    """
    if isinstance(model, LearnsFromBacktests):
        return model.train(panel, horizon, holdout)
    holdout_model, folds, histories = (
        None,
        [],
        holdout_histories(panel, horizon, holdout, model.slow_to_predict),
    )
    for history in tracked(f"Backtesting {model.name}", histories):
        holdout_model = holdout_model or fit_pipeline(model, history, horizon)
        folds.append(Fold.from_forecast(panel, history, holdout_model.predict(history)))
    with step(f"Fitting {model.name}"):
        fitted = fit_pipeline(model, panel, horizon)
    if errors == "backtest":
        calibration = Calibration.fit(folds, horizon, model.trust_in_backtests, not model.forecasts_totals)
        fitted = replace(fitted, calibration=calibration)
    return Trained(fitted, tuple(folds), holdout_model)


def backtest(
    model: Model, panel: Panel, horizon: int, folds: int = 3, errors: Errors = "backtest"
) -> tuple[Fold, ...]:
    """Repeat the whole of `train` at rolling origins, each seeing only what was known then."""
    results = []
    for cutoff in tracked(f"Scoring {model.name}", cutoffs(len(panel.periods), horizon, folds)):
        start, history = time.perf_counter(), panel.until(cutoff)
        forecast = train(model, history, horizon, errors).fitted.predict(history)
        results.append(Fold.from_forecast(panel, history, forecast, time.perf_counter() - start))
    return tuple(results)


def fitted_values(fitted: Fitted, panel: Panel) -> Floats | None:
    """What the model expected of each past period, if it can say."""
    able = unwrap_as(fitted, HasFittedValues)
    return able.fitted_values(panel) if able else None
