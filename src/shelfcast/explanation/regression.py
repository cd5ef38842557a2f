"""Linear and Poisson regression with a level and a trend for each segment, and cluster-robust errors.

The levels and trends are taken out of each column before the fit, which gives the same coefficients as
fitting them all (Frisch and Waugh, "Partial time regressions as compared with individual trends", 1933).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from shelfcast.core.arrays import Floats, Ints, group_sums, ratio
from shelfcast.core.compiled import kernel
from shelfcast.explanation.observations import DriverColumn, Observations

COLLINEAR_VIF = 5.0  # This is the usual limit on the variance inflation factor.
INSEPARABLE_VIF = 1e3  # Above this, a regressor all but repeats others and no estimate is given.
MIN_CLUSTERS = 15  # Cluster-robust errors are too small with fewer clusters.
MIN_DEGREES_OF_FREEDOM = 3  # With fewer, Student's t has no finite variance.
SLOPE_PRIOR = 0.25  # A segment's slope has this prior precision, which bounds the slopes of slow sellers.
MAX_LEVERAGE = 0.9  # A row that decides its own fit would otherwise get an infinite residual.
# Newton's method takes at most so many steps, each changing no log mean by more than the largest step.
MAX_NEWTON_STEPS, MAX_LOG_STEP, NEWTON_TOLERANCE = 30, 2.0, 1e-3
_MAX_LOG = 30  # This keeps the exponential finite.
_RIDGE = 1e-9  # This lets columns that repeat each other share an effect, with a very large variance.
_ROWS_IN_CACHE = 4096  # Products of so many rows stay in the processor's cache.


@dataclass(frozen=True, eq=False)
class EffectsFit:
    """Arrays have an entry for each of ``regressors``, and then for each control.

    ``scatter`` is each column's standard deviation about the segments' trends, and ``covariances`` holds the
    estimates of the coefficients' covariance, of which the most cautious is used. ``free`` holds the
    coefficients as they were before any was `given`.
    """

    regressors: tuple[DriverColumn, ...]
    coefficients: Floats
    covariances: tuple[Floats, ...]
    correlation: Floats
    vif: Floats
    scatter: Floats
    degrees_of_freedom: int
    free: Floats | None = None

    def estimate(self, weights: Floats) -> tuple[float, float, float]:
        """A weighted sum of the regressors' coefficients, and its 95% interval.

        A value that was given may have a bias of its own, so the interval also holds the free regression's.
        """
        from scipy.special import stdtrit

        weights = np.pad(weights, (0, len(self.coefficients) - len(weights)))
        variance = max(0, *(float(weights @ covariance @ weights) for covariance in self.covariances))
        margin = stdtrit(self.degrees_of_freedom, 0.975) * np.sqrt(variance)
        value = float(weights @ self.coefficients)
        free = value if self.free is None else float(weights @ self.free)
        return value, min(value, free) - margin, max(value, free) + margin

    def given(self, index: int, value: float) -> "EffectsFit":
        """The regression with one coefficient fixed at a value, and the others refitted to it."""
        along = ratio(self.covariances[0][index], self.covariances[0][index, index], 0)
        along[index] = 1
        moved = self.coefficients + along * (value - self.coefficients[index])
        return replace(self, coefficients=moved, free=self.coefficients if self.free is None else self.free)

    def collinear_with(self, index: int) -> str | None:
        """What a regressor moves with so closely that their effects are hard to tell apart."""
        if self.vif[index] < COLLINEAR_VIF:
            return None
        closeness = np.abs(self.correlation[index]) * (np.arange(len(self.correlation)) != index)
        closest = int(closeness.argmax())
        return self.regressors[closest].name if closest < len(self.regressors) else "the calendar"


def linear(
    rows: Observations, regressors: Sequence[DriverColumn], target: Floats, weights: Floats
) -> EffectsFit | None:
    """Weighted least squares, for a target in standard deviations. None if there is nothing to fit."""
    if not (design := _design(rows, regressors)):
        return None
    columns = _detrended(rows, design[1], weights, _RIDGE)[0]
    target = _detrended(rows, target[:, None], weights, _RIDGE)[0][:, 0]
    target /= max(np.sqrt(np.average(target**2, weights=weights)), 1e-3)
    coefficients = _inverse(_gram(columns, weights)) @ (columns.T @ (weights * target))
    return _finish(rows, design[0], columns, weights, coefficients, target - columns @ coefficients)


def poisson(rows: Observations, regressors: Sequence[DriverColumn]) -> EffectsFit | None:
    """log E[demand] = level + slope x time + coefficients . regressors, by Poisson pseudo-likelihood.

    Unlike a regression on log sales it takes zeros as they are, and is unbiased for slow sellers whatever
    their distribution (Santos Silva and Tenreyro, "The log of gravity", 2006).
    """
    if not (design := _design(rows, regressors)):
        return None
    raw, time = (rows.centred(values, np.ones(len(rows.demand))) for values in (design[1], rows.time))
    coefficients, slopes, totals = (
        np.zeros(raw.shape[1]),
        np.zeros(rows.segment[-1] + 1),
        rows.sums(rows.demand),
    )
    # Each Newton step eliminates the segments' levels and slopes, and solves for the coefficients alone.
    for _ in range(MAX_NEWTON_STEPS):
        shape = np.exp((raw @ coefficients + slopes[rows.segment] * time[:, 0]).clip(-_MAX_LOG, _MAX_LOG))
        mean = shape * totals / rows.sums(shape)
        columns, column_slopes, precision = _detrended(rows, raw, mean, SLOPE_PRIOR)
        residuals, prior_gradient = rows.demand - mean, SLOPE_PRIOR * slopes
        step = _inverse(_gram(columns, mean) + SLOPE_PRIOR * column_slopes.T @ column_slopes) @ (
            residuals @ columns + prior_gradient @ column_slopes
        )
        largest_change = np.abs(raw @ step).max()
        step /= max(1, largest_change / MAX_LOG_STEP)
        slope_step = (
            group_sums(time[:, 0] * residuals, rows.segment) - prior_gradient
        ) / precision - column_slopes @ step
        coefficients, slopes = coefficients + step, slopes + slope_step.clip(-MAX_LOG_STEP, MAX_LOG_STEP)
        if max(largest_change, np.abs(slope_step).max()) < NEWTON_TOLERANCE:
            break
    return _finish(rows, design[0], columns, mean, coefficients, ratio(residuals, mean, 0))


def _detrended(
    rows: Observations, values: Floats, weights: Floats, prior: float
) -> tuple[Floats, Floats, Floats]:
    """Columns less their weighted line in each segment, each segment's slopes, and the precision of those."""
    time = rows.centred(rows.time, weights)[:, 0]
    precision = group_sums(weights * time**2, rows.segment) + prior
    values, slopes = np.array(values, np.float64, order="C"), np.zeros((len(precision), values.shape[1]))
    shares = ratio(weights, rows.sums(weights), 0), weights * time / precision[rows.segment]
    _take_out_lines(values, time, *shares, np.bincount(rows.segment).cumsum(), slopes)
    return values, slopes, precision


@kernel
def _take_out_lines(
    values: Floats, time: Floats, in_mean: Floats, in_slope: Floats, stops: Ints, slopes: Floats
) -> None:
    width, start = values.shape[1], 0
    for segment, stop in enumerate(stops):
        means, slope = np.zeros(width), slopes[segment]
        for row in range(start, stop):
            for column in range(width):
                means[column] += in_mean[row] * values[row, column]
                slope[column] += in_slope[row] * values[row, column]
        for row in range(start, stop):
            for column in range(width):
                values[row, column] -= means[column] + slope[column] * time[row]
        start = stop


def _design(
    rows: Observations, regressors: Sequence[DriverColumn]
) -> tuple[tuple[DriverColumn, ...], Floats] | None:
    """The regressors and controls that vary within a segment in which something sold."""
    if not regressors or not rows.demand.any():
        return None
    columns = [*(regressor.values for regressor in regressors), *rows.controls.T]
    same = (np.diff(rows.segment) == 0) & (rows.sums(rows.demand)[1:] > 0)
    varying = [((np.abs(np.diff(column)) > 1e-9) & same).any() for column in columns]
    if (
        not (kept := tuple(compress(regressors, varying)))
        or _degrees_of_freedom(rows, int(np.sum(varying))) < MIN_DEGREES_OF_FREEDOM
    ):
        return None
    return kept, np.stack(list(compress(columns, varying))).T.copy()


def _degrees_of_freedom(rows: Observations, columns: int) -> int:
    return len(rows.demand) - int(np.minimum(np.bincount(rows.segment), 2).sum()) - columns


def _gram(columns: Floats, weights: Floats) -> Floats:
    pieces = (slice(start, start + _ROWS_IN_CACHE) for start in range(0, len(columns), _ROWS_IN_CACHE))
    return np.asarray(sum([columns[rows].T @ (columns[rows] * weights[rows, None]) for rows in pieces]))


def _inverse(gram: Floats) -> Floats:
    return np.linalg.inv(gram + np.diag(_RIDGE * np.diag(gram) + 1e-12))


def _finish(
    rows: Observations,
    regressors: tuple[DriverColumn, ...],
    columns: Floats,
    weights: Floats,
    coefficients: Floats,
    residuals: Floats,
) -> EffectsFit:
    inverse = _inverse(gram := _gram(columns, weights))
    degrees_of_freedom, norms = _degrees_of_freedom(rows, columns.shape[1]), np.sqrt(np.diag(gram))
    # A row pulls the fit towards itself, which shrinks its residual. HC3 corrects that (MacKinnon and White,
    # "Some heteroskedasticity-consistent covariance matrix estimators with improved finite sample
    # properties", 1985).
    leverage = weights * ((columns @ inverse) * columns).sum(axis=1) + ratio(weights, rows.sums(weights), 0)
    scores = columns * (weights * residuals / (1 - leverage.clip(0, MAX_LEVERAGE)))[:, None]
    # Series share the shocks of a period, and a series' errors persist, so independent errors would make the
    # intervals several times too narrow. They are clustered each way in slope_step (Liang and Zeger,
    # "Longitudinal data analysis using generalized linear models", 1986).
    sums = [_cluster_sums(scores, clusters) for clusters in (rows.period, rows.series)]
    robust = [inverse @ part.T @ part @ inverse for part in sums if len(part) >= MIN_CLUSTERS]
    return EffectsFit(
        regressors=regressors,
        coefficients=coefficients,
        covariances=(inverse * (weights @ residuals**2) / degrees_of_freedom, *robust),
        correlation=ratio(gram, np.outer(norms, norms), 0),
        vif=np.diag(inverse) * norms**2,
        scatter=norms / np.sqrt(weights.sum()),
        degrees_of_freedom=degrees_of_freedom,
    )


def _cluster_sums(scores: Floats, clusters: Ints) -> Floats:
    return np.asarray(group_sums(scores, clusters)[np.bincount(clusters) > 0])
