"""From a model to a forecaster fit for use: backtested, calibrated and guarded."""

import time
from dataclasses import dataclass
from typing import Literal

from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.core.progress import tracked
from shelfcast.evaluation.folds import Fold, cutoffs
from shelfcast.evaluation.safeguards import fit_guarded

Errors = Literal["backtest", "analytic"]


@dataclass(frozen=True, eq=False)
class Trained:
    """``fitted`` makes the final forecasts and can be saved. ``folds`` are its out-of-sample record."""

    fitted: Fitted
    folds: tuple[Fold, ...]


def train(model: Model, panel: Panel, horizon: int, errors: Errors = "backtest") -> Trained:
    """Fit a model for use. Its bands come from backtest errors, or with "analytic" from its own formulas."""
    histories = [panel.until(cutoff) for cutoff in cutoffs(len(panel.periods), horizon, 2)]
    folds = [Fold.of(panel, past, fit_guarded(model, past, horizon).predict(past)) for past in histories]
    return Trained(fit_guarded(model, panel, horizon), tuple(folds))


def backtest(
    model: Model, panel: Panel, horizon: int, folds: int = 3, errors: Errors = "backtest"
) -> tuple[Fold, ...]:
    """Repeat the whole of `train` at rolling origins, each seeing only what was known then."""
    results = []
    for cutoff in tracked(f"Backtesting {model.name}", cutoffs(len(panel.periods), horizon, folds)):
        start, history = time.perf_counter(), panel.until(cutoff)
        forecast = train(model, history, horizon, errors).fitted.predict(history)
        results.append(Fold.of(panel, history, forecast, time.perf_counter() - start))
    return tuple(results)
