"""How far to trust the forecast: its backtests in plain words, and the figures behind them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.distribution import LEVELS
from shelfcast.core.text import counted
from shelfcast.evaluation.folds import Fold
from shelfcast.reporting.wording.formatting import share, stretch
from shelfcast.results.run import Run

RULES = {
    "mean": "the recent average",
    "naive": "repeating the last {freq}",
    "seasonal-naive": "repeating last {season}",
}
CHECKED_LEVELS = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
MAX_CHECKED = 10_000  # So many periods of each fold are enough to place a share within a point.
TIE = 0.02  # A smaller difference in error is neither a win nor a loss.
NO_BIAS = 0.005  # A smaller bias rounds to 0%.


@dataclass(frozen=True, eq=False)
class Accuracy:
    """``models`` has a row of metrics for the model and for each simple rule. It is None if untested."""

    headline: str
    sentences: tuple[str, ...] = ()
    models: pl.DataFrame | None = None


def accuracy_of(run: Run) -> Accuracy:
    ours, freq = run.accuracy.get(run.model), run.panel.freq
    if not ours or ours["wape"] is None or len(run.accuracy) < 2:
        return Accuracy(
            "This forecast has not been tested.",
            ("A test needs a model fitted in this run, and enough past sales to hold some back.",),
        )
    names = {
        n: text.format(freq=freq, season="week" if freq == "day" else "year") for n, text in RULES.items()
    }
    names[run.model] = "this forecast"
    models = pl.DataFrame([{"model": n, "method": names.get(n, n), **row} for n, row in run.accuracy.items()])
    method, theirs = models[1:].sort("wape", maintain_order=True)["method", "wape"].row(0)
    gain = float(1 - ratio(ours["wape"], theirs, 1 + ours["wape"]))
    verdict = "about the same error as"
    if abs(gain) >= TIE:
        verdict = f"{share(abs(gain))} {'less' if gain > 0 else 'more'} error than"
    bias, cutoffs = ours["bias"] or 0, counted(len(run.folds), "past date")
    leaning = (
        f"{share(abs(bias))} too {'high' if bias > 0 else 'low'}" if abs(bias) >= NO_BIAS else "on the mark"
    )
    totals = [np.nansum([f.forecast.mean - f.actual, f.actual], axis=1) for f in run.folds]
    missed, sold = np.abs(np.concatenate(totals, axis=1)).sum(axis=1)
    sentences = (
        f"Forecasting the next {stretch(run.folds[0].forecast.horizon, freq)} from {cutoffs}"
        f"{run.backtest_scope}, with only what was known then, it missed each item's {freq}s by "
        f"{share(ours['wape'])} of sales. The best simple rule, {method}, missed by {share(theirs)}.",
        f"For all items added together, it missed each {freq} by {share(missed / sold)}, and overall it was "
        f"{leaning}.",
        f"Sales fell inside the likely range, which should hold 80% of them, {share(ours['coverage'])} of "
        "the time.",
    )
    headline = f"Tested on past sales, the forecast had {verdict} {method}."
    return Accuracy(headline, sentences, models)


def wape_by_horizon(folds: Sequence[Fold]) -> Floats:
    missed = np.sum([np.nansum(np.abs(fold.forecast.mean - fold.actual), axis=0) for fold in folds], axis=0)
    return ratio(missed, np.sum([np.nansum(fold.actual, axis=0) for fold in folds], axis=0))


def calibration(folds: Sequence[Fold]) -> Floats:
    """The share of sales that fell under each quantile of `CHECKED_LEVELS`.

    A count that ties with several quantiles is spread evenly over them (Czado, Gneiting and Held,
    "Predictive model assessment for count data", 2009), or slow sellers could never look calibrated.
    """
    under = []
    for fold in folds:
        rows, periods = np.nonzero(~np.isnan(fold.actual))
        picked = np.random.default_rng(0).permutation(len(rows))[:MAX_CHECKED]
        at = rows[picked], periods[picked]
        grid, actual = fold.forecast.grid[at], fold.actual[at]
        reach = np.where(fold.forecast.is_integer[at[0]], 0.5, 1e-6 * (1 + actual))
        low, high = (_chance_under(grid, actual + side * reach)[:, None] for side in (-1, 1))
        under.append(ratio(CHECKED_LEVELS - low, high - low, high <= CHECKED_LEVELS).clip(0, 1))
    checked = np.concatenate(under)
    return ratio(checked.sum(axis=0), len(checked))


def _chance_under(grid: Floats, values: Floats) -> Floats:
    passed, rows = (grid <= values[:, None]).sum(axis=1), np.arange(len(grid))
    left = np.clip(passed - 1, 0, len(LEVELS) - 2)
    position = left + ratio(values - grid[rows, left], grid[rows, left + 1] - grid[rows, left], 1)
    return np.where(passed == 0, 0, np.interp(position, np.arange(len(LEVELS)), LEVELS, right=1))
