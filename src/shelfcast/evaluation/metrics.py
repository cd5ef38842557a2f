"""Accuracy of backtest folds: overall, by series or by horizon. MASE is Hyndman and Koehler's (2006)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, known_mean, ratio
from shelfcast.core.model import Model
from shelfcast.evaluation.folds import Fold

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# Errors are far worse than a rule's at this multiple of them, plus a share of sales that hardly matters.
FAR_WORSE, SMALL_ERROR = 1.5, 0.05
METRICS = ("wape", "bias", "mape", "rmse", "nrmse", "mase", "rmsse", "pinball", "coverage")


def pinball(actual: Floats, quantiles: Floats, levels: Sequence[float] | Floats) -> Floats:
    """Twice the mean pinball loss over the levels (last axis), so that it compares with an absolute error."""
    miss = actual[..., None].astype(quantiles.dtype) - quantiles
    return np.asarray(2 * (miss * (np.asarray(levels, quantiles.dtype) - (miss < 0))).mean(axis=-1))


@dataclass(frozen=True, eq=False)
class ErrorSums:
    """The ingredients of the metrics, added up by series and by period ahead."""

    keys: pl.DataFrame
    by_series: dict[str, Floats]
    by_horizon: dict[str, Floats]

    @classmethod
    def from_folds(cls, folds: Sequence[Fold]) -> "ErrorSums":
        """``folds`` must not be empty."""
        sums = cls(folds[0].forecast.keys, {}, {})
        for fold in folds:
            for name, values in _terms(fold).items():
                values = np.nan_to_num(values)
                sums.by_series[name] = sums.by_series.get(name, 0) + values.sum(axis=1)
                sums.by_horizon[name] = sums.by_horizon.get(name, 0) + values.sum(axis=0)
        return sums

    @classmethod
    def joined(cls, parts: Sequence["ErrorSums"], places: Sequence[Ints]) -> "ErrorSums":
        """``places`` says in which rows each part's series go."""
        order, names = np.concatenate(places).argsort(), list(parts[0].by_series)
        return cls(
            pl.concat(part.keys for part in parts)[order],
            {name: np.concatenate([part.by_series[name] for part in parts])[order] for name in names},
            {name: np.sum([part.by_horizon[name] for part in parts], axis=0) for name in names},
        )


def scores(
    folds: Sequence[Fold] | ErrorSums, by: Literal["all", "series", "horizon"] = "all"
) -> pl.DataFrame:
    """A row of `METRICS` for everything, for each series (with its keys) or for each ``horizon``.

    A metric that is undefined, such as WAPE where nothing sold, is null. ``coverage`` is that of the
    80% band, and ``pinball`` is a share of sales. ``folds`` must not be empty.
    """
    found = folds if isinstance(folds, ErrorSums) else ErrorSums.from_folds(folds)
    sums = found.by_horizon if by == "horizon" else found.by_series
    # RMSSE is a root for each series, and then their mean.
    rmsse = np.sqrt(ratio(sums["scaled_square"], sums["scalable"]))
    if by == "all":
        sums = {name: values.sum(keepdims=True) for name, values in sums.items()}
        rmsse = known_mean(rmsse[None])
    rmse = np.sqrt(ratio(sums["square"], sums["count"]))
    columns = {
        "wape": ratio(sums["absolute"], sums["actual"]),
        "bias": ratio(sums["error"], sums["actual"]),
        "mape": ratio(sums["percentage"], sums["sold"]),
        "rmse": rmse,
        "nrmse": ratio(rmse, ratio(sums["actual"], sums["count"])),
        "mase": ratio(sums["scaled"], sums["scalable"]),
        "rmsse": rmsse,
        "pinball": ratio(sums["pinball"], sums["actual"]),
        "coverage": ratio(sums["covered"], sums["count"]),
    }
    table = pl.DataFrame(columns, nan_to_null=True)
    if by == "series":
        return found.keys.hstack(table)
    return table.with_row_index("horizon", 1) if by == "horizon" else table


def far_worse(folds: Sequence[Fold], rule: Model) -> bool:
    """Whether the folds' means missed by far more than those of a simple ``rule``, in most of them.

    A fold is far worse only if that holds both in units and for most of its series.
    """
    worse = []
    for fold in folds:
        theirs = rule.fit(fold.history, fold.forecast.horizon).predict(fold.history).mean
        errors = np.abs(np.stack([fold.forecast.mean, theirs]) - fold.actual)
        scored = ~np.isnan(errors.sum(axis=0))
        ours, allowed = errors.sum(axis=2, where=scored)
        allowed = FAR_WORSE * allowed + SMALL_ERROR * fold.actual.sum(axis=1, where=scored)
        worse.append(
            ours.sum() > allowed.sum() and 2 * (ours > allowed).sum() > np.count_nonzero(scored.sum(axis=1))
        )
    return 2 * sum(worse) > len(worse)


def _terms(fold: Fold) -> dict[str, Floats]:
    """Each metric's ingredients, series by periods, NaN or 0 where nothing is scored."""
    actual, quantiles = fold.actual, fold.forecast.quantiles(DECILES)
    error, (seasonal, square_step) = fold.forecast.mean - actual, fold.history.naive_errors
    scalable = (seasonal > 0)[:, None] & ~np.isnan(actual)
    return {
        "count": 1.0 * ~np.isnan(actual),
        "actual": actual,
        "sold": 1.0 * (actual > 0),
        "error": error,
        "absolute": np.abs(error),
        "square": error**2,
        "percentage": ratio(np.abs(error), actual),
        "scalable": 1.0 * scalable,
        "scaled": ratio(np.abs(error), seasonal[:, None]),
        "scaled_square": ratio(error**2, square_step[:, None]) * scalable,
        "pinball": pinball(actual, quantiles, DECILES),
        "covered": 1.0 * ((quantiles[..., 0] <= actual) & (actual <= quantiles[..., -1])),
    }
