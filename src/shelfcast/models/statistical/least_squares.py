"""Ridge regression for many series at once. Weak priors keep it stable when a column barely varies."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, ratio


@dataclass(frozen=True, eq=False)
class Regression:
    """``spreads`` is 0 for the columns that were left out. ``freedom`` is the errors' degrees of freedom."""

    coefficients: Floats
    spreads: Floats
    variance: Floats
    count: Ints
    freedom: Floats
    covariance: Floats


def regress(values: Floats, columns: Floats, spreads: Floats, signs: Floats) -> Regression:
    """Least squares for each series, skipping NaN values, under weak normal priors of the given ``spreads``.

    A coefficient that comes out against its sign is held at 0.

    >>> line = np.array([[[1.0, 1, 1], [0, 1, 2]]])
    >>> regress(np.array([[1.0, 3, 5]]), line, np.full((1, 2), np.inf), np.zeros(2)).coefficients.round(6)
    array([[1., 2.]])
    """
    shown = ~np.isnan(values)
    values, columns, count = np.nan_to_num(values), np.where(shown[:, None], columns, 0), shown.sum(axis=1)
    gram, moments = _gram(columns), columns @ values[..., None]
    variance, settling = ratio(np.vecdot(values, values), count, 0) / 100, 2
    while True:
        inverse = _inverse(gram, spreads, variance)
        coefficients = (inverse @ moments)[..., 0]
        errors = values - explained(coefficients, columns)
        freedom = count - np.einsum("sij,sij->s", inverse, gram)
        variance = np.vecdot(errors, errors) / np.maximum(freedom, 1)
        # The priors' weight depends on the variance, so the first pass only finds that.
        against, settling = coefficients * signs < 0, settling - 1
        if settling <= 0 and not against.any():
            return Regression(
                coefficients, spreads, variance, count, freedom, inverse * variance[:, None, None]
            )
        spreads = np.where(against & (settling <= 0), 0, spreads)


def explained(coefficients: Floats, columns: Floats) -> Floats:
    """Each series' columns added up by its coefficients."""
    return np.asarray((coefficients[:, None] @ columns)[:, 0])


def coefficient_errors(values: Floats, columns: Floats, spreads: Floats, variance: Floats) -> Floats:
    """The covariance of the coefficients, from the periods in which ``values`` is not NaN."""
    gram = _gram(np.where(np.isnan(values)[:, None], 0, columns))
    return _inverse(gram, spreads, variance) * variance[:, None, None]


def parameter_errors(slopes: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """What uncertain parameters add to the variance of each forecast, and of their sum.

    ``slopes`` is series by parameters by periods: how the forecasts move with each parameter.
    """
    moved = covariance @ slopes
    return (moved * slopes).sum(axis=1).clip(0), np.vecdot(moved.sum(axis=2), slopes.sum(axis=2)).clip(0)


def _gram(columns: Floats) -> Floats:
    return columns @ columns.transpose(0, 2, 1)


def _inverse(gram: Floats, spreads: Floats, variance: Floats) -> Floats:
    """The inverse of the penalised Gram matrix, with zeros for the columns left out."""
    diagonal, eye = np.einsum("sii->si", gram), np.eye(gram.shape[1])
    scale = ratio(spreads > 0, np.sqrt(diagonal), 0)
    penalty = variance[:, None] * ratio(scale, spreads, 0) ** 2 + 1e-11 + (scale == 0)
    scales = scale[:, None] * scale[..., None]
    return np.asarray(np.linalg.inv(gram * scales + penalty[:, None] * eye) * scales)
