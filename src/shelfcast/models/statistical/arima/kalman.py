"""The exact likelihood and predictions of a seasonal ARIMA process with gaps, by Kalman filter.

The state is the forecasts of the next few periods (Akaike's form, as in Jones 1980, Maximum likelihood
fitting of ARMA models to time series with missing observations). Each polynomial is given by its partial
autocorrelations (Monahan 1984), so that any values within (-1, 1) are stationary and invertible.
"""

import math
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.compiled import kernel, packed
from shelfcast.models.statistical.levenberg_marquardt import Derivatives, minimise

BOUND = 0.99  # of each partial autocorrelation
DERIVATIVE_STEP = 1e-5
DIFFUSE = 1e7  # the variance of an unknown starting level, against that of the stationary part
SETTLED = 1e-7  # once the state's uncertainty is this small, the filter is a plain recursion


@dataclass(frozen=True, eq=False)
class Process:
    """A process for each of many series.

    ``partials`` has ``slots`` columns for the AR, MA, seasonal AR and seasonal MA terms in turn, of which
    each series uses the first ``orders``. ``differences`` holds d and the seasonal D.
    """

    partials: Floats
    orders: Ints
    differences: Ints
    slots: tuple[int, ...]
    cycle: int

    @property
    def free(self) -> Bools:
        """The columns of ``partials`` that are in use."""
        return np.hstack(
            [np.arange(size) < self.orders[:, part, None] for part, size in enumerate(self.slots)]
        )

    def fit(
        self, series: Floats, exact: Bools | bool = True, tolerance: float = 1e-4
    ) -> tuple[Floats, Floats]:
        """The likeliest partials, from these as a start, and minus their log likelihood less a constant.

        Where not ``exact``, errors before the first period are taken as 0: conditional least squares.
        """
        series, free = packed(series), self.free

        def evaluate(rows: Ints, partials: Floats) -> Derivatives:
            return self.slopes(series, rows, partials, free, exact)

        return minimise(evaluate, self.partials * free, (-BOUND, BOUND), free, tolerance)

    def slopes(
        self, series: Floats, rows: Ints, partials: Floats, free: Bools, exact: Bools | bool
    ) -> Derivatives:
        found = np.empty(len(rows)), np.zeros(partials.shape), np.zeros((*partials.shape, partials.shape[1]))
        exact = packed(np.broadcast_to(exact, len(series)), np.bool_)
        _slopes(packed(series), rows, packed(partials), free, exact, *self._layout(), *found)
        return found

    def predictions(self, columns: Floats, horizon: int = 0) -> tuple[Floats, Floats, Floats]:
        """One-step predictions of series by columns by periods, their variances in units of a shock's, and
        the psi weights for ``horizon`` periods. Column 0 decides which periods are missing.

        A variance is NaN while the history does not yet pin the prediction down, or where rounding near a
        unit root leaves nothing of it.
        """
        predicted, variances = np.empty(columns.shape), np.empty(columns.shape[::2])
        responses = np.empty((len(columns), horizon))
        _predictions(packed(columns), packed(self.partials), *self._layout(), predicted, variances, responses)
        return predicted, variances, responses

    def coefficients(self) -> list[Floats]:
        """The AR, MA, seasonal AR and seasonal MA coefficients, with the signs that statsmodels and R use."""
        parts = np.split(self.partials.astype(np.float64), np.cumsum(self.slots)[:-1], axis=1)
        for part in parts:
            for order in range(1, part.shape[1]):
                part[:, :order] -= part[:, order, None] * part[:, order - 1 :: -1]
        return [part * sign + 0.0 for part, sign in zip(parts, (1, -1, 1, -1), strict=True)]

    def _layout(self) -> tuple[Ints, Ints, int]:
        return packed(self.differences, np.int64), np.array(self.slots, np.int64), self.cycle


@kernel
def _slopes(
    series: Floats,
    rows: Ints,
    partials: Floats,
    free: Bools,
    exact: Bools,
    differences: Ints,
    slots: Ints,
    cycle: int,
    loss: Floats,
    gradient: Floats,
    curvature: Floats,
) -> None:
    """With the shocks' variance concentrated out, the likelihood is a sum of squares of scaled errors."""
    width, size = series.shape[1], partials.shape[1]
    predicted, variances, errors = np.zeros((1, width)), np.zeros(width), np.zeros((size + 1, width))
    values, nudged, no_responses = np.zeros((1, width)), np.zeros(size), np.zeros(0)
    for problem in range(len(rows)):
        row, count, squares = rows[problem], 0, 0.0
        for t in range(width):
            values[0, t] = series[row, t]
        for slot in range(size, -1, -1):  # the last is the point itself
            if slot < size and not free[row, slot]:
                continue
            for other in range(size):
                nudged[other] = partials[problem, other] + DERIVATIVE_STEP * (other == slot)
            _filter(
                values, nudged, differences[row], slots, cycle, exact[row], predicted, variances, no_responses
            )
            count, logs = 0, 0.0
            for t in range(width):
                error, variance = values[0, t] - predicted[0, t], variances[t]
                if np.isnan(error + variance):
                    errors[slot, t] = 0.0
                elif variance == 1:
                    count, errors[slot, t] = count + 1, error
                else:
                    count = count + 1
                    logs = logs + math.log(variance)
                    errors[slot, t] = error / math.sqrt(variance)
            scale = math.exp(logs / (2 * max(count, 1)))
            for t in range(width):
                errors[slot, t] = (
                    errors[slot, t] * scale
                    if slot == size
                    else (errors[slot, t] * scale - errors[size, t]) / DERIVATIVE_STEP
                )
        squares = _dot(errors, size, size) + 1e-12 * count
        loss[problem] = count / 2 * math.log(squares / count)
        for slot in range(size):
            if free[row, slot]:
                gradient[problem, slot] = count / squares * _dot(errors, slot, size)
                for other in range(slot + 1):
                    bend = count / squares * _dot(errors, slot, other) if free[row, other] else 0.0
                    curvature[problem, slot, other] = curvature[problem, other, slot] = bend


@kernel
def _dot(rows: Floats, one: int, other: int) -> float:
    total = 0.0
    for t in range(rows.shape[1]):
        total += rows[one, t] * rows[other, t]
    return total


@kernel
def _predictions(
    columns: Floats,
    partials: Floats,
    differences: Ints,
    slots: Ints,
    cycle: int,
    predicted: Floats,
    variances: Floats,
    responses: Floats,
) -> None:
    exact = len(columns) > 0  # a literal True would compile the filter a second time
    for row in range(len(columns)):
        _filter(
            columns[row],
            partials[row],
            differences[row],
            slots,
            cycle,
            exact,
            predicted[row],
            variances[row],
            responses[row],
        )


@kernel
def _filter(
    columns: Floats,
    partials: Floats,
    differences: Ints,
    slots: Ints,
    cycle: int,
    exact: bool,
    predicted: Floats,
    variances: Floats,
    responses: Floats,
) -> None:
    (count, width) = columns.shape
    longest = (len(partials) + 2) * (cycle if slots[2] + slots[3] else 1) + cycle
    polynomials = np.zeros((4, longest + len(responses) + 1))
    ar, ma, integration, full = _polynomials(partials, differences, slots, cycle, polynomials)
    size, psi = max(full, ma + 1), np.zeros(polynomials.shape[1])
    for lag in range(max(size, len(responses))):
        psi[lag] = polynomials[1, lag]
        for back in range(1, min(lag, full) + 1):
            psi[lag] -= polynomials[3, back] * psi[lag - back]
    for lag in range(len(responses)):
        responses[lag] = psi[lag]
    covariance, gain, state = np.zeros((size + 1, size + 1)), np.zeros(size), np.zeros((count, width + size))
    unknown = _first_covariance(polynomials, ar, ma, integration, covariance) if exact else 0.0
    started, settled, recursion = False, not exact, polynomials[3]
    for t in range(width):
        shown = not np.isnan(columns[0, t])
        if shown and not started and integration:
            for column in range(count):
                for ahead in range(size):
                    state[column, t + ahead] = columns[column, t]
        started, settled = started or shown, settled and (shown or not exact)
        variances[t], weights = 1.0 if started else np.nan, psi
        if started and not settled:
            variances[t] = covariance[0, 0] if 0 < covariance[0, 0] < unknown else np.nan
            settled, weights = _advance(covariance, recursion, psi, shown, gain), gain
        for column in range(count):
            predicted[column, t] = state[column, t]
            error, following = columns[column, t] - state[column, t] if shown else 0.0, 0.0
            for ahead in range(size):
                moved = state[column, np.uint64(t + ahead)] + weights[ahead] * error
                state[column, np.uint64(t + ahead)] = moved
                following -= recursion[np.uint64(size - ahead)] * moved
            state[column, t + size] = following


@kernel
def _polynomials(
    partials: Floats, differences: Ints, slots: Ints, cycle: int, out: Floats
) -> tuple[int, int, int, int]:
    """Fill in the AR, MA and differencing polynomials, and AR times differencing; give their degrees."""
    degrees, factor, start = np.zeros(4), np.zeros(len(partials) + 2), 0
    for row in range(4):
        out[row, 0] = 1.0
    for part in range(4 + differences[0] + differences[1]):
        order, step = 0, cycle if part == 2 or part == 3 or part >= 4 + differences[0] else 1
        for slot in range(slots[part] if part < 4 else 1):  # Durbin-Levinson; a difference is a partial of 1
            partial = partials[start + slot] if part < 4 else 1.0
            for lag in range(1, (slot + 1) // 2 + 1):
                near, far = factor[lag], factor[slot + 1 - lag]
                factor[lag], factor[slot + 1 - lag] = near - partial * far, far - partial * near
            factor[slot + 1], order = -partial, slot + 1 if partial != 0 else order
        start += slots[part] if part < 4 else 0
        for row in range(4):
            if row == (part % 2 if part < 4 else 2) or (row == 3 and (part % 2 == 0 or part >= 4)):
                degrees[row] += order * step
                for lag in range(int(degrees[row]), 0, -1):
                    for term in range(1, min(order, lag // step) + 1):
                        out[row, lag] += factor[term] * out[row, lag - term * step]
    return int(degrees[0]), int(degrees[1]), int(degrees[2]), int(degrees[3])


@kernel
def _first_covariance(polynomials: Floats, ar: int, ma: int, integration: int, covariance: Floats) -> float:
    """The state's covariance before any period is seen, and the variance above which a level is unknown."""
    size = len(covariance) - 1
    pure, own, psi = _ar_autocovariances(polynomials[0], ar, size + ma), np.zeros(size), np.zeros(size)
    for gap in range(-ma, ma + 1):
        overlap = 0.0
        for lag in range(ma + 1 - abs(gap)):
            overlap += polynomials[1, lag] * polynomials[1, lag + abs(gap)]
        for lag in range(size):
            own[lag] += overlap * pure[abs(lag - gap)]
    for lag in range(size):
        psi[lag] = polynomials[1, lag]
        for back in range(1, min(lag, ar) + 1):
            psi[lag] -= polynomials[0, back] * psi[lag - back]
    for i in range(size):
        for j in range(i, size):
            value = covariance[i - 1, j - 1] - psi[i - 1] * psi[j - 1] if i else own[j]
            covariance[i, j] = covariance[j, i] = value
    for i in range(integration):
        covariance[i, i] += DIFFUSE * own[0]
    for side in range(2):  # undo the differencing, along rows and then along columns
        for i in range(size):
            for back in range(1, min(i, integration) + 1):
                for j in range(size if polynomials[2, back] else 0):
                    if side:
                        covariance[i, j] -= polynomials[2, back] * covariance[i - back, j]
                    else:
                        covariance[j, i] -= polynomials[2, back] * covariance[j, i - back]
    return float(DIFFUSE * own[0] / 1000) if integration else np.inf


@kernel
def _ar_autocovariances(polynomial: Floats, degree: int, count: int) -> Floats:
    """Levinson's recursion, run backwards, gives each lower order's predictor and so each covariance."""
    predictors, found = np.zeros((degree + 1, degree + 1)), np.zeros(count)
    found[0] = 1.0
    for lag in range(1, degree + 1):
        predictors[degree, lag] = -polynomial[lag]
    for order in range(degree, 0, -1):
        partial = predictors[order, order]
        found[0] /= 1 - partial * partial
        for lag in range(1, order):
            predictors[order - 1, lag] = (
                predictors[order, lag] + partial * predictors[order, order - lag]
            ) / (1 - partial * partial)
    for lag in range(1, count):
        for back in range(1, min(lag, degree) + 1):
            found[lag] += predictors[min(lag, degree), back] * found[lag - back]
    return found


@kernel
def _advance(covariance: Floats, recursion: Floats, psi: Floats, shown: bool, gain: Floats) -> bool:
    """Set the gain, move the covariance's upper triangle on a period, and say whether it has settled."""
    size, variance, one = len(gain), covariance[0, 0], np.uint64(1)
    for i in range(size):
        gain[i], covariance[i, size] = covariance[0, i] / variance if shown else 0.0, 0.0
    for i in range(size):
        for j in range(np.uint64(i), np.uint64(size)):
            covariance[i, j] -= gain[i] * variance * gain[j]
    covariance[size, size], left = 0.0, 0.0
    for j in range(size):  # the forecast that joins the state, and its covariance with the others
        for i in range(size if recursion[size - j] else 0):
            covariance[i, size] -= recursion[size - j] * covariance[min(i, j), max(i, j)]
    for j in range(size):
        covariance[size, size] -= recursion[size - j] * covariance[j, size]
    for i in range(size):
        left += covariance[i + 1, i + 1]
        for j in range(np.uint64(i), np.uint64(size)):
            covariance[i, j] = covariance[i + 1, j + one] + psi[i] * psi[j]
    return bool(left < SETTLED)
