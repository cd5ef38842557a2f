"""From a model to a forecaster fit for use: backtested, calibrated and guarded."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Protocol, runtime_checkable

from shelfcast.core.arrays import Floats
from shelfcast.core.compiled import both, in_threads
from shelfcast.core.errors import Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, HasFittedValues, Model, unwrap_as
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step, tracked
from shelfcast.evaluation.folds import Fold, cutoffs, holdout_origins, holdout_sample
from shelfcast.forecasting.calibration import Calibration
from shelfcast.forecasting.postprocessing import ForecastPipeline, fit_pipeline

Errors = Literal["backtest", "analytic"]


@dataclass(frozen=True, eq=False)
class Trained:
    """``fitted`` makes the final forecasts and can be saved. ``folds`` are the model's out-of-sample record.

    They come from ``holdout_model``, which learned only from the periods before the first of them, and so may
    be asked about any later origin too. A history too short to hold any out has neither. For a large panel,
    both cover only its `holdout_sample`.
    """

    fitted: Fitted
    folds: tuple[Fold, ...]
    holdout_model: Fitted | None = None
    notices: tuple[Notice, ...] = ()


@runtime_checkable
class LearnsFromBacktests(Protocol):
    """A model that chooses how to be trained, and may give way to a safer one after its backtests."""

    def train(self, panel: Panel, horizon: int, holdout: int) -> Trained: ...


@runtime_checkable
class Ensemble(Protocol):
    """A fitted blend, which learns its weights from what its members forecast in the backtests."""

    def forecasts(self, panel: Panel) -> dict[str, Forecast]: ...

    def mixed(self, panel: Panel, forecasts: dict[str, Forecast]) -> Forecast: ...

    def taught(self, folds: Sequence[Fold], forecasts: Sequence[dict[str, Forecast]]) -> Fitted: ...


def train(model: Model, panel: Panel, horizon: int, errors: Errors = "backtest", holdout: int = 0) -> Trained:
    """Fit a model for use. Its prediction intervals come from backtest errors, or with "analytic"
    from its own formulas.

    The backtest spans at least ``holdout`` periods, if that leaves half of the history to learn from.

    >>> from shelfcast.models.statistical.baselines import Mean
    >>> panel = Panel.from_arrays([[9, 11] * 20])
    >>> train(Mean(window=8), panel, horizon=2).fitted.predict(panel).mean.tolist()
    [[10.0, 10.0]]
    """
    if isinstance(model, LearnsFromBacktests):
        return model.train(panel, horizon, holdout)
    origins = holdout_origins(panel, horizon, holdout, model.slow_to_predict)
    return train_at(model, panel, horizon, origins, errors)


def train_at(
    model: Model,
    panel: Panel,
    horizon: int,
    origins: list[int],
    errors: Errors = "backtest",
    stand_in: Model | None = None,
) -> Trained:
    """Train with backtests from these ``origins``. The folds have learned nothing from them.

    A ``stand_in`` is a lighter model that is backtested in the model's place, and both then run in threads.
    """
    sample = holdout_sample(panel)
    histories = [sample.until(origin) for origin in origins]

    def backtests() -> tuple[ForecastPipeline | None, list[tuple[Fold, dict[str, Forecast]]]]:
        if not histories:
            return None, []
        earlier = fit_pipeline(stand_in or model, histories[0], horizon)
        attempt = partial(_attempt, earlier, sample)
        if stand_in:
            return earlier, in_threads(attempt, histories)
        return earlier, list(map(attempt, tracked(f"Backtesting {model.name}", histories)))

    with step(f"Fitting {model.name}"):
        final = partial(fit_pipeline, model, panel, horizon)
        found = both(final, backtests) if stand_in else (final(), backtests())
    fitted, (earlier, attempts) = found
    folds = tuple(fold for fold, _ in attempts)
    if folds and isinstance(fitted.inner, Ensemble):
        fitted = replace(fitted, inner=fitted.inner.taught(folds, [made for _, made in attempts]))
    if errors == "backtest":
        calibration = Calibration.fit(folds, horizon, model.trust_in_backtests, not model.forecasts_totals)
        fitted = replace(fitted, calibration=calibration)
    return Trained(fitted, folds, earlier)


def _attempt(fitted: ForecastPipeline, panel: Panel, history: Panel) -> tuple[Fold, dict[str, Forecast]]:
    """One backtest, and what each member of a blend forecast in it."""
    if not isinstance(blend := fitted.inner, Ensemble):
        return Fold.from_forecast(panel, history, fitted.predict(history)), {}
    made = blend.forecasts(history)
    return Fold.from_forecast(panel, history, fitted.complete(history, blend.mixed(history, made))), made


def backtest(
    model: Model, panel: Panel, horizon: int, folds: int = 3, errors: Errors = "backtest"
) -> tuple[Fold, ...]:
    """Repeat the whole of `train` at rolling origins, each seeing only what was known then."""
    results = []
    for cutoff in tracked(f"Scoring {model.name}", cutoffs(len(panel.periods), horizon, folds)):
        start = time.perf_counter()
        history = panel.remembered((backtest, cutoff), partial(panel.until, cutoff))  # one for all models
        forecast = train(model, history, horizon, errors).fitted.predict(history)
        results.append(Fold.from_forecast(panel, history, forecast, time.perf_counter() - start))
        history.forget()
    return tuple(results)


def fitted_values(fitted: Fitted, panel: Panel) -> Floats | None:
    """What the model expected of each past period, if it can say."""
    able = unwrap_as(fitted, HasFittedValues)
    return able.fitted_values(panel) if able else None
