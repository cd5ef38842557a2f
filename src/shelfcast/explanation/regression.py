"""Linear and Poisson regression with a level for each stretch, and errors that allow for clustering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.explanation.observations import Observations, Term

COLLINEAR = 5.0  # the usual limit on the variance inflation factor
INSEPARABLE = 1e3
LEAST_CLUSTERS = 15
_RIDGE = 1e-9  # lets columns that repeat each other share an effect, with a vast variance


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays have an entry for each of ``terms``, and then for each control.

    ``scatter`` is each column's standard deviation within stretches, and ``covariances`` holds the estimates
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
        variance = max(0, *(weights @ covariance @ weights for covariance in self.covariances))
        margin = stdtrit(self.freedom, 0.975) * np.sqrt(variance)
        value = float(weights @ self.coefficients)
        return value, value - margin, value + margin

    def tangled_with(self, index: int) -> str | None:
        """What a term moves with so closely that their effects are hard to tell apart."""
        if self.inflation[index] < COLLINEAR:
            return None
        closeness = np.abs(self.correlation[index]) * (np.arange(len(self.correlation)) != index)
        closest = int(closeness.argmax())
        return self.terms[closest].name if closest < len(self.terms) else "the calendar"


def linear(rows: Observations, terms: Sequence[Term], target: Floats, weights: Floats) -> Fit | None:
    """Weighted least squares. None when no term varies, or there are too few rows."""
    if not (design := _design(rows, terms)):
        return None
    columns = rows.centred(design[1], weights)
    target = rows.centred(target[:, None], weights)[:, 0]
    coefficients = _inverse(columns, weights) @ (columns.T @ (weights * target))
    return _finish(rows, design[0], columns, weights, coefficients, target - columns @ coefficients)


def poisson(rows: Observations, terms: Sequence[Term]) -> Fit | None:
    """log E[demand] = level + coefficients . terms, by Poisson pseudo-likelihood.

    Unlike a regression on log sales it takes zeros as they are, and is unbiased for slow sellers whatever
    their distribution (Santos Silva and Tenreyro, "The log of gravity", 2006).
    """
    if not (design := _design(rows, terms)):
        return None
    raw = rows.centred(design[1], np.ones(len(rows.demand)))
    coefficients, totals = np.zeros(raw.shape[1]), rows.sums(rows.demand)
    for _ in range(40):
        shape = np.exp((raw @ coefficients).clip(-30, 30))
        mean = shape * totals / rows.sums(shape)
        columns = rows.centred(raw, mean)
        step = _inverse(columns, mean) @ (columns.T @ (rows.demand - mean))
        reach = np.abs(raw @ step).max()
        coefficients += step / max(1, reach / 2)
        if reach < 1e-4:
            break
    return _finish(rows, design[0], columns, mean, coefficients, ratio(rows.demand - mean, mean, 0))


def _design(rows: Observations, terms: Sequence[Term]) -> tuple[tuple[Term, ...], Floats] | None:
    """The terms and controls that vary within a stretch in which something sold."""
    if not terms or not rows.demand.any():
        return None
    columns = np.column_stack([*(term.values for term in terms), rows.controls])
    same = (np.diff(rows.stretch) == 0) & (rows.sums(rows.demand)[1:] > 0)
    varying = (np.abs(np.diff(columns, axis=0))[same] > 1e-9).any(axis=0)
    kept = tuple(term for term, varies in zip(terms, varying, strict=False) if varies)
    return (kept, columns[:, varying]) if kept and _freedom(rows, int(varying.sum())) >= 3 else None


def _freedom(rows: Observations, columns: int) -> int:
    return len(rows.demand) - int(rows.stretch[-1]) - 1 - columns


def _inverse(columns: Floats, weights: Floats) -> Floats:
    gram = columns.T @ (columns * weights[:, None])
    return np.linalg.inv(gram + np.diag(_RIDGE * np.diag(gram) + 1e-12))


def _finish(
    rows: Observations,
    terms: tuple[Term, ...],
    columns: Floats,
    weights: Floats,
    coefficients: Floats,
    residuals: Floats,
) -> Fit:
    gram, inverse = columns.T @ (columns * weights[:, None]), _inverse(columns, weights)
    freedom, norms = _freedom(rows, columns.shape[1]), np.sqrt(np.diag(gram))
    # A row pulls the fit towards itself, which shrinks its residual (MacKinnon and White's HC3).
    leverage = weights * ((columns @ inverse) * columns).sum(axis=1) + ratio(weights, rows.sums(weights), 0)
    scores = columns * (weights * residuals / (1 - leverage.clip(0, 0.9)))[:, None]
    # Series share the shocks of a period, and a series' errors last: treating rows as independent would
    # make the intervals several times too narrow.
    sums = [_cluster_sums(scores, clusters) for clusters in (rows.period, rows.series)]
    robust = [inverse @ part.T @ part @ inverse for part in sums if len(part) >= LEAST_CLUSTERS]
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
    sums = np.column_stack([np.bincount(clusters, column) for column in scores.T])
    return np.asarray(sums[np.bincount(clusters) > 0])
