"""Linear and Poisson regression with a line for each stretch, and errors that allow for clustering."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from shelfcast.core.arrays import Floats, Ints, group_sums, ratio
from shelfcast.core.compiled import kernel
from shelfcast.explanation.observations import Observations, Term

COLLINEAR = 5.0  # the usual limit on the variance inflation factor
INSEPARABLE = 1e3
MIN_CLUSTERS = 15
SLOPE_PRIOR = 0.25  # the precision of a stretch's slope before any sales: slow sellers need a bound
_RIDGE = 1e-9  # lets columns that repeat each other share an effect, with a vast variance


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays have an entry for each of ``terms``, and then for each control.

    ``scatter`` is each column's standard deviation about those lines, and ``covariances`` holds the estimates
    of the coefficients' covariance, of which the most cautious is used.
    """

    terms: tuple[Term, ...]
    coefficients: Floats
    covariances: tuple[Floats, ...]
    correlation: Floats
    inflation: Floats
    scatter: Floats
    freedom: int

    def estimate(self, weights: Floats) -> tuple[float, float, float]:
        """A weighted sum of the terms' coefficients, and its 95% interval."""
        from scipy.special import stdtrit

        weights = np.pad(weights, (0, len(self.coefficients) - len(weights)))
        variance = max(0, *(float(weights @ covariance @ weights) for covariance in self.covariances))
        margin = stdtrit(self.freedom, 0.975) * np.sqrt(variance)
        value = float(weights @ self.coefficients)
        return value, value - margin, value + margin

    def given(self, index: int, value: float) -> "Fit":
        """The fit with one coefficient set from outside, and the others moved to suit it."""
        along = ratio(self.covariances[0][index], self.covariances[0][index, index], 0)
        along[index] = 1
        return replace(self, coefficients=self.coefficients + along * (value - self.coefficients[index]))

    def collinear_with(self, index: int) -> str | None:
        """What a term moves with so closely that their effects are hard to tell apart."""
        if self.inflation[index] < COLLINEAR:
            return None
        closeness = np.abs(self.correlation[index]) * (np.arange(len(self.correlation)) != index)
        closest = int(closeness.argmax())
        return self.terms[closest].name if closest < len(self.terms) else "the calendar"


def linear(rows: Observations, terms: Sequence[Term], target: Floats, weights: Floats) -> Fit | None:
    """Weighted least squares, for a target in standard deviations. None if there is nothing to fit."""
    if not (design := _design(rows, terms)):
        return None
    columns = _detrended(rows, design[1], weights, 1e-9)[0]
    target = _detrended(rows, target[:, None], weights, 1e-9)[0][:, 0]
    target /= max(np.sqrt(np.average(target**2, weights=weights)), 1e-3)
    coefficients = _inverse(_gram(columns, weights)) @ (columns.T @ (weights * target))
    return _finish(rows, design[0], columns, weights, coefficients, target - columns @ coefficients)


def poisson(rows: Observations, terms: Sequence[Term]) -> Fit | None:
    """log E[demand] = level + slope x time + coefficients . terms, by Poisson pseudo-likelihood.

    Unlike a regression on log sales it takes zeros as they are, and is unbiased for slow sellers whatever
    their distribution (Santos Silva and Tenreyro, "The log of gravity", 2006).
    """
    if not (design := _design(rows, terms)):
        return None
    raw, time = (rows.centred(values, np.ones(len(rows.demand))) for values in (design[1], rows.time))
    coefficients, slopes, totals = (
        np.zeros(raw.shape[1]),
        np.zeros(rows.stretch[-1] + 1),
        rows.sums(rows.demand),
    )
    for _ in range(30):  # Newton's method, with each stretch's level and slope eliminated
        shape = np.exp((raw @ coefficients + slopes[rows.stretch] * time[:, 0]).clip(-30, 30))
        mean = shape * totals / rows.sums(shape)
        columns, tilts, precision = _detrended(rows, raw, mean, SLOPE_PRIOR)
        missed, pull = rows.demand - mean, SLOPE_PRIOR * slopes
        step = _inverse(_gram(columns, mean) + SLOPE_PRIOR * tilts.T @ tilts) @ (
            missed @ columns + pull @ tilts
        )
        reach = np.abs(raw @ step).max()
        step /= max(1, reach / 2)
        turn = (group_sums(time[:, 0] * missed, rows.stretch) - pull) / precision - tilts @ step
        coefficients, slopes = coefficients + step, slopes + turn.clip(-2, 2)
        if max(reach, np.abs(turn).max()) < 1e-3:
            break
    return _finish(rows, design[0], columns, mean, coefficients, ratio(missed, mean, 0))


def _detrended(
    rows: Observations, values: Floats, weights: Floats, prior: float
) -> tuple[Floats, Floats, Floats]:
    """Columns less their weighted line in each stretch, each stretch's slopes, and the precision of those."""
    time = rows.centred(rows.time, weights)[:, 0]
    precision = group_sums(weights * time**2, rows.stretch) + prior
    values, slopes = np.array(values, np.float64, order="C"), np.zeros((len(precision), values.shape[1]))
    shares = ratio(weights, rows.sums(weights), 0), weights * time / precision[rows.stretch]
    _take_out_lines(values, time, *shares, np.bincount(rows.stretch).cumsum(), slopes)
    return values, slopes, precision


@kernel
def _take_out_lines(
    values: Floats, time: Floats, in_mean: Floats, in_slope: Floats, stops: Ints, slopes: Floats
) -> None:
    width, start = values.shape[1], 0
    for stretch, stop in enumerate(stops):
        means, slope = np.zeros(width), slopes[stretch]
        for row in range(start, stop):
            for column in range(width):
                means[column] += in_mean[row] * values[row, column]
                slope[column] += in_slope[row] * values[row, column]
        for row in range(start, stop):
            for column in range(width):
                values[row, column] -= means[column] + slope[column] * time[row]
        start = stop


def _design(rows: Observations, terms: Sequence[Term]) -> tuple[tuple[Term, ...], Floats] | None:
    """The terms and controls that vary within a stretch in which something sold."""
    if not terms or not rows.demand.any():
        return None
    columns = [*(term.values for term in terms), *rows.controls.T]
    same = (np.diff(rows.stretch) == 0) & (rows.sums(rows.demand)[1:] > 0)
    varying = [((np.abs(np.diff(column)) > 1e-9) & same).any() for column in columns]
    if not (kept := tuple(compress(terms, varying))) or _freedom(rows, int(np.sum(varying))) < 3:
        return None
    return kept, np.stack(list(compress(columns, varying))).T.copy()


def _freedom(rows: Observations, columns: int) -> int:
    return len(rows.demand) - int(np.minimum(np.bincount(rows.stretch), 2).sum()) - columns


def _gram(columns: Floats, weights: Floats) -> Floats:
    pieces = (slice(start, start + 4096) for start in range(0, len(columns), 4096))  # that stay in the cache
    return np.asarray(sum([columns[rows].T @ (columns[rows] * weights[rows, None]) for rows in pieces]))


def _inverse(gram: Floats) -> Floats:
    return np.linalg.inv(gram + np.diag(_RIDGE * np.diag(gram) + 1e-12))


def _finish(
    rows: Observations,
    terms: tuple[Term, ...],
    columns: Floats,
    weights: Floats,
    coefficients: Floats,
    residuals: Floats,
) -> Fit:
    inverse = _inverse(gram := _gram(columns, weights))
    freedom, norms = _freedom(rows, columns.shape[1]), np.sqrt(np.diag(gram))
    # A row pulls the fit towards itself, which shrinks its residual (MacKinnon and White's HC3).
    leverage = weights * ((columns @ inverse) * columns).sum(axis=1) + ratio(weights, rows.sums(weights), 0)
    scores = columns * (weights * residuals / (1 - leverage.clip(0, 0.9)))[:, None]
    # Series share the shocks of a period, and a series' errors last: treating rows as independent would
    # make the intervals several times too narrow.
    sums = [_cluster_sums(scores, clusters) for clusters in (rows.period, rows.series)]
    robust = [inverse @ part.T @ part @ inverse for part in sums if len(part) >= MIN_CLUSTERS]
    return Fit(
        terms=terms,
        coefficients=coefficients,
        covariances=(inverse * (weights @ residuals**2) / freedom, *robust),
        correlation=ratio(gram, np.outer(norms, norms), 0),
        inflation=np.diag(inverse) * norms**2,
        scatter=norms / np.sqrt(weights.sum()),
        freedom=freedom,
    )


def _cluster_sums(scores: Floats, clusters: Ints) -> Floats:
    return np.asarray(group_sums(scores, clusters)[np.bincount(clusters) > 0])
