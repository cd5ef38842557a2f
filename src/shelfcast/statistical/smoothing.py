"""The recursion behind ETS, Holt-Winters and Theta, run for many sets of parameters at once.

It is the error-correction form of Hyndman, Koehler, Ord and Snyder (2008), Forecasting with Exponential
Smoothing, table 2.2. The sets are the innermost loop, so that the processor updates several per instruction.
"""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.compiled import kernel
from shelfcast.statistical.bands import carried_errors, scatter
from shelfcast.statistical.per_series import Arrays, packed

MOST_SETS = 512
# Rows of the kernel's one work array. Fixed distances let the compiler see that they do not overlap.
_ALPHA, _BETA, _GAMMA, _PHI, _FACTOR, _LEVEL, _TREND, _LOSS, _EXPECTED, _SEASON = range(0, 5120, MOST_SETS)
_ZERO, _ONE, _TINY = np.float32(0), np.float32(1), np.float32(1e-6)
LOWEST_FACTOR = 0.5  # a period in a deeper trough than this says less about the level, not more


@dataclass(frozen=True, eq=False)
class Start:
    """The states before the first period, for each series and each form of season.

    ``level`` and ``trend`` are series by forms, and ``season`` is series by forms by places.
    ``weight`` is the number of periods that the level is worth: until 1/alpha have passed, it is their mean.
    """

    level: Floats
    trend: Floats
    season: Floats
    multiplicative: tuple[bool, ...]
    weight: float = 1.0
    lowest_factor: float = LOWEST_FACTOR

    @classmethod
    def of(cls, demand: Floats, at: Ints, season: Floats, multiplicative: tuple[bool, ...]) -> "Start":
        """The level of the first few periods and the slope through all of them, with the season taken out."""
        lines, season = np.empty((2, *season.shape[:2])), packed(season)
        _first_states(packed(demand), at, season, np.array(multiplicative), lines)
        return cls(lines[0], lines[1], season, multiplicative)


@dataclass(frozen=True, eq=False)
class Sets:
    """Sets of parameters. ``values`` is series (or one row for all) by alpha, beta, gamma and phi by sets.

    ``form`` gives each set's form of season in `Start`, and ``drift`` its share of the starting trend.
    """

    values: Floats
    form: Ints
    drift: Floats


@dataclass(frozen=True, eq=False)
class Run:
    """``loss`` is each set's mean weighted square error over an effective ``count`` of periods.
    ``states`` is series by level, trend and the places of the season by sets, after the last period."""

    loss: Floats
    count: Floats
    states: Floats
    fitted: Floats


def run(demand: Floats, at: Ints, start: Start, sets: Sets, memory: float, mix: Floats | None = None) -> Run:
    """Smooth each series with each set. With ``mix`` (series by sets), also keep states and fitted values."""
    series, count, kept = len(demand), len(sets.form), 0 if mix is None else len(demand)
    first = np.concatenate([start.level[..., None], start.trend[..., None], start.season], axis=2)
    loss, effective = np.empty((series, count)), np.empty(series)
    states, fitted = np.empty((kept, first.shape[2], count)), np.empty((kept, demand.shape[1]))
    inputs = packed(demand), at, packed(first), np.array(start.multiplicative), packed(sets.values)
    choices = packed(sets.form, np.int64), packed(sets.drift), packed(loss[:0] if mix is None else mix)
    settings = float(start.weight), float(start.lowest_factor), 1 - 1 / memory
    _smooth(*inputs, *choices, *settings, loss, effective, states, fitted)
    return Run(loss, effective, states, fitted)


def posterior(found: Run, penalty: Floats | float, sharpness: float = 1.0) -> Floats:
    """Akaike weights for the sets of a run, where ``penalty`` counts each one's parameters."""
    loss = np.nan_to_num(found.loss, nan=np.inf).clip(1e-10, 1e30)
    score = sharpness * (found.count[:, None] / 2 * np.log(loss) + penalty)
    weights = np.exp(np.maximum(score.min(axis=1, keepdims=True) - score, -600))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def outlook(
    demand: Floats, at: Ints, start: Start, sets: Sets, mix: Floats, memory: float, damping: float = 1.0
) -> Arrays:
    """The mixed forecast and its errors for the periods by which ``at`` is longer than the history.

    No trend is carried forward with a phi above ``damping``.
    """
    found, ahead = run(demand, at, start, sets, memory, mix), at[demand.shape[1] :]
    alpha, beta, gamma, phi = np.moveaxis(sets.values[..., None], 1, 0)
    steps, factor = np.arange(1, len(ahead) + 1), np.array(start.multiplicative)[sets.form, None]
    reach = np.cumsum(np.minimum(phi, damping) ** steps, axis=-1)
    level = found.states[:, 0, :, None] + found.states[:, 1, :, None] * reach
    season = found.states[:, 2 + ahead].transpose(0, 2, 1)
    paths = np.maximum(np.where(factor, level * season, level + season), 0)

    def mixed(values: Floats) -> Floats:
        return np.asarray((mix[..., None] * values).sum(axis=1))

    mean, responses = mixed(paths), np.ones((len(demand), len(ahead)))
    mean[found.count == 0] = np.nan
    responses[:, 1:] = mixed(alpha + beta * reach + gamma * (steps % start.season.shape[2] == 0))[:, :-1]
    # Shocks pass through the level, so they are carried with the season's factor taken out.
    factors = np.maximum(mixed(np.where(factor, season, 1)), 0.01)
    shocks = scatter(demand, found.fitted, mean, min(memory, max(3 * start.season.shape[2], 36)))
    errors = carried_errors(shocks / np.maximum(factors, LOWEST_FACTOR) ** 2, responses)
    carried = (errors["variance"] - shocks / np.maximum(factors, LOWEST_FACTOR) ** 2) * factors**2
    variance = shocks + carried + mixed((paths - mean[:, None]) ** 2)
    total = errors["total"] * ratio(variance.sum(axis=1), errors["variance"].sum(axis=1), 0)
    return {"mean": mean, "variance": variance, "total": total}


@kernel
def _first_states(demand: Floats, at: Ints, season: Floats, multiplicative: Ints, lines: Floats) -> None:
    for row in range(len(demand)):
        for form in range(len(multiplicative)):
            seen, early, early_weight, weights, times, squares, values, products = (
                0,
                0.0,
                0.0,
                0.0,
                0.0,
                0.0,
                0.0,
                0.0,
            )
            for t in range(demand.shape[1]):
                if np.isnan(demand[row, t]):
                    continue
                # A factor weighs its period instead of dividing it, so that a factor of 0 does no harm.
                weight = season[row, form, at[t]] if multiplicative[form] else 1.0
                value = demand[row, t] - (0.0 if multiplicative[form] else season[row, form, at[t]])
                if early_weight < 2.5:
                    early, early_weight = early + value, early_weight + weight
                seen, weights, values = seen + 1, weights + weight, values + value
                times, squares, products = times + weight * t, squares + weight * t * t, products + value * t
            spread = weights * squares - times * times
            slope = (weights * products - times * values) / spread if seen > 3 and spread > 1e-3 else 0.0
            lines[0, row, form] = early / early_weight - 2 * slope if early_weight > 0 else 0.0
            lines[1, row, form] = slope


@kernel
def _smooth(
    demand: Floats,
    at: Ints,
    first: Floats,
    multiplicative: Ints,
    values: Floats,
    form: Ints,
    drift: Floats,
    mix: Floats,
    start_weight: float,
    lowest_factor: float,
    discount: float,
    loss: Floats,
    effective: Floats,
    states: Floats,
    fitted: Floats,
) -> None:
    count, cycle, keeping = len(form), first.shape[2] - 2, len(mix) > 0
    work, lowest = np.empty(_SEASON + cycle * MOST_SETS, np.float32), np.float32(lowest_factor)
    for row in range(len(demand)):
        unit = _unit(demand[row])
        for k in range(count):
            for which in range(4):
                work[which * MOST_SETS + k] = values[min(row, len(values) - 1), which, k]
            work[_FACTOR + k], work[_LOSS + k] = multiplicative[form[k]], 0.0
            work[_LEVEL + k] = first[row, form[k], 0] / unit
            work[_TREND + k] = first[row, form[k], 1] / unit * drift[k]
        for place in range(cycle):
            for k in range(count):
                scale = 1.0 if multiplicative[form[k]] else unit
                work[_SEASON + place * MOST_SETS + k] = first[row, form[k], 2 + place] / scale
        seen, periods, usual = 0, 0.0, 1.0
        for t in range(demand.shape[1]):
            value, expected = demand[row, t] / unit, np.nan
            shown = not np.isnan(value)
            if shown or seen:
                # Errors count in proportion to the level that they were made at.
                weight, keep = (1 / (usual + 0.1) ** 2, discount) if shown else (0.0, 1.0)
                step = (
                    np.float32(value if shown else 0.0),
                    np.float32(shown),
                    np.float32(weight),
                    np.float32(keep),
                )
                warm = np.float32(1 / (seen + 1 + start_weight))
                _update(work, count, _SEASON + at[t] * MOST_SETS, *step, warm, lowest, np.float32(cycle))
                if keeping:
                    expected = 0.0
                    for k in range(count):
                        expected += mix[row, k] * work[_EXPECTED + k] * unit
            if shown:
                seen, periods = seen + 1, periods * discount + 1
                usual += (value - usual) * max(1 / (seen + 1), 0.08)
            if keeping:
                fitted[row, t] = expected
        effective[row] = periods
        for k in range(count):
            loss[row, k] = work[_LOSS + k] / periods
            if keeping:
                states[row, 0, k], states[row, 1, k] = work[_LEVEL + k] * unit, work[_TREND + k] * unit
                for place in range(cycle):
                    scale = 1.0 if multiplicative[form[k]] else unit
                    states[row, 2 + place, k] = work[_SEASON + place * MOST_SETS + k] * scale


@kernel
def _unit(series: Floats) -> float:
    """The series' mean, in which single precision serves any size of demand."""
    total, seen = 0.0, 0
    for t in range(len(series)):
        if not np.isnan(series[t]):
            total, seen = total + series[t], seen + 1
    return total / seen if total > 0 else 1.0


@kernel
def _update(
    work: Floats,
    count: int,
    place: int,
    value: np.float32,
    shown: np.float32,
    weight: np.float32,
    keep: np.float32,
    warm: np.float32,
    lowest: np.float32,
    cycle: np.float32,
) -> None:
    """One period for every set. Where no demand is ``shown``, the error is 0 and the states move on."""
    place = max(place, _SEASON)  # tells the compiler that no index is negative
    least_level = max(value / cycle, _TINY)  # no factor is drawn above a whole cycle's demand
    for k in range(count):
        trend, season, factor = work[_PHI + k] * work[_TREND + k], work[place + k], work[_FACTOR + k] > _ZERO
        level = max(work[_LEVEL + k] + trend, _ZERO)
        expected = level * season if factor else level + season
        error = (value - expected) * shown
        moved = error / (max(season, lowest) if factor else _ONE)
        turned = error / (max(level, least_level) if factor else _ONE)
        trend += work[_BETA + k] * moved
        work[_LEVEL + k] = level + max(work[_ALPHA + k], warm) * moved
        work[_TREND + k] = trend if abs(trend) > _TINY * _TINY else _ZERO  # subnormal numbers are slow
        work[place + k] = season + work[_GAMMA + k] * turned
        work[_LOSS + k] = work[_LOSS + k] * keep + weight * error * error
        work[_EXPECTED + k] = expected
