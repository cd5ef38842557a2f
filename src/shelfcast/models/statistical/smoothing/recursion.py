"""The recursion behind ETS, Holt-Winters and Theta, run for many sets of parameters at once.

It is the error-correction form in Hyndman, Koehler, Ord and Snyder (2008), Forecasting with Exponential
Smoothing. The sets are the innermost loop, so that the processor updates several per instruction.
"""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean
from shelfcast.core.compiled import kernel, packed
from shelfcast.features.seasonality import LOWEST_FACTOR
from shelfcast.models.statistical.blocks import UNSEEN_TREND

FAR_SHARE = 0.6  # of the loss, the part from forecasts several periods ahead
MAX_SETS = 528  # not a power of two, which would put every row in the same lines of the cache

# Rows of the kernel's one work array. Fixed distances let the compiler see that they do not overlap.
_ALPHA, _BETA, _GAMMA, _PHI, _FACTOR, _LEVEL, _TREND = range(0, 7 * MAX_SETS, MAX_SETS)
_FAR_LEVEL, _FAR_TREND, _LOSS, _EXPECTED, _NOW, _SEASON = range(7 * MAX_SETS, 13 * MAX_SETS, MAX_SETS)
_ZERO, _ONE, _TINY, _LOWEST, _FAR = (np.float32(value) for value in (0, 1, 1e-6, LOWEST_FACTOR, FAR_SHARE))
LOSS_MEMORY = 80  # periods
EARLY_WEIGHT = 2.5  # the first level is the mean of the first three periods, or more in a low season
SIZE_ALPHA, SIZE_FLOOR = 0.05, 0.1  # errors are relative to a slowly smoothed level, kept away from zero


@dataclass(frozen=True, eq=False)
class InitialStates:
    """The states before the first period: series by forms of season by level, trend and the season's places.

    With ``warm_up``, the level is the mean of the periods so far until there are 1/alpha of them.
    """

    states: Floats
    multiplicative: Bools
    warm_up: bool = True

    @classmethod
    def from_demand(
        cls, demand: Floats, at: Ints, seasons: Floats, multiplicative: Bools, warm_up: bool = True
    ) -> "InitialStates":
        """The level of the first few periods and the slope through all of them, with the season taken out."""
        states = np.zeros((*seasons.shape[:2], 2 + seasons.shape[2]))
        states[..., 2:] = seasons
        _first_states(packed(demand), at, multiplicative, states)
        return cls(states, multiplicative, warm_up)


@dataclass(frozen=True, eq=False)
class ParameterSets:
    """Sets of parameters. ``values`` is series (or one row for all) by alpha, beta, gamma and phi by sets.

    ``form`` gives each set's form of season in `Start`, and ``drift`` its share of the starting trend.
    """

    values: Floats
    form: Ints
    drift: Floats


@dataclass(frozen=True, eq=False)
class SmoothingResult:
    """``loss`` is each set's mean square relative error over an effective ``count`` of periods.
    ``states`` is series by level, trend and the season's places by sets, after the last period."""

    loss: Floats
    count: Floats
    states: Floats
    fitted: Floats


def run(
    demand: Floats,
    at: Ints,
    start: InitialStates,
    sets: ParameterSets,
    mix: Floats | None = None,
    reach: int = 1,
) -> SmoothingResult:
    """Smooth each series with each set. With ``mix`` (series by sets), also keep states and fitted values.

    The loss covers forecasts up to ``reach`` periods ahead, and forgets over `LOSS_MEMORY` periods.
    """
    series, count, kept = len(demand), len(sets.form), 0 if mix is None else len(demand)
    assert count <= MAX_SETS
    # In units of each series' mean, single precision serves any size of demand.
    unit = known_mean(demand)[:, None]
    unit[~(unit > 0)] = 1
    units = np.where(
        start.multiplicative[:, None] & (np.arange(start.states.shape[2]) >= 2), 1, unit[..., None]
    )
    loss, effective = np.empty((series, count)), np.empty(series)
    states, fitted = np.empty((kept, start.states.shape[2], count)), np.empty((kept, demand.shape[1]))
    given = packed(demand / unit, np.float32), at, start.states / units, start.multiplicative
    tried = (
        packed(sets.values),
        packed(sets.form, np.int64),
        packed(sets.drift),
        packed(loss[:0] if mix is None else mix),
    )
    _smooth(*given, *tried, start.warm_up, reach, 1 - 1 / LOSS_MEMORY, loss, effective, states, fitted)
    return SmoothingResult(
        loss, effective, states * units[:kept, sets.form].transpose(0, 2, 1), fitted * unit[:kept]
    )


@kernel
def _first_states(demand: Floats, at: Ints, multiplicative: Bools, states: Floats) -> None:
    for row in range(len(demand)):
        for form in range(len(multiplicative)):
            seen, early, early_weight, early_times, first = 0, 0.0, 0.0, 0.0, -1
            weights, times, squares, values, products = 0.0, 0.0, 0.0, 0.0, 0.0
            for t in range(demand.shape[1]):
                if np.isnan(demand[row, t]):
                    continue
                first = t if first < 0 else first
                # A factor weighs its period instead of dividing it, so that a factor of 0 does no harm.
                season, age = states[row, form, 2 + at[t]], t - first + 1
                weight, value = (
                    (season, demand[row, t]) if multiplicative[form] else (1.0, demand[row, t] - season)
                )
                if early_weight < EARLY_WEIGHT:
                    early = early + value
                    early_weight = early_weight + weight
                    early_times = early_times + weight * age
                seen, weights, values = seen + 1, weights + weight, values + value
                times = times + weight * age
                squares = squares + weight * age * age
                products = products + value * age
            spread = weights * squares - times * times
            slope = (weights * products - times * values) / spread if seen > 3 and spread > 1e-3 else 0.0
            states[row, form, 0] = (early - slope * early_times) / early_weight if early_weight > 0 else 0.0
            states[row, form, 1] = slope


@kernel
def _smooth(
    demand: Floats,
    at: Ints,
    first: Floats,
    multiplicative: Bools,
    values: Floats,
    form: Ints,
    drift: Floats,
    mix: Floats,
    warm_up: bool,
    reach: int,
    discount: float,
    loss: Floats,
    effective: Floats,
    states: Floats,
    fitted: Floats,
) -> None:
    count, cycle, keeping = len(form), first.shape[2] - 2, len(mix) > 0
    work = np.empty(_SEASON + cycle * MAX_SETS, np.float32)
    for row in range(len(demand)):
        for k in range(count):
            for which in range(4):
                work[which * MAX_SETS + k] = values[min(row, len(values) - 1), which, k]
            work[_FACTOR + k], work[_LOSS + k] = multiplicative[form[k]], 0.0
            work[_LEVEL + k], work[_TREND + k] = first[row, form[k], 0], first[row, form[k], 1] * drift[k]
            for place in range(cycle):
                work[_SEASON + place * MAX_SETS + k] = first[row, form[k], 2 + place]
        seen, gap, periods, usual = 0, 0, 0.0, 1.0
        for t in range(demand.shape[1]):
            value, expected = demand[row, t], np.nan
            shown = not np.isnan(value)
            gap = 0 if shown else gap + 1
            if shown or (seen and gap <= max(seen // UNSEEN_TREND, 2)):
                # Errors are relative to a level and season that are the same for every set.
                factor = first[row, -1, 2 + at[t]] + SIZE_FLOOR if multiplicative[-1] else 1.0
                size = (usual + SIZE_FLOOR) * factor
                weight, keep = (1 / (size * size), discount) if shown else (0.0, 1.0)
                warm = warm_up / (seen + 2)
                _update(work, count, at[t], cycle, value, weight, keep, warm, seen % reach == 0)
                expected = 0.0
                for k in range(count * keeping):
                    expected += mix[row, k] * work[_EXPECTED + k]
            if shown:
                seen, periods = seen + 1, periods * discount + 1
                usual += (value - usual) * max(1 / (seen + 1), SIZE_ALPHA)
            if keeping:
                fitted[row, t] = expected
        effective[row] = periods
        for k in range(count):
            loss[row, k] = work[_LOSS + k] / periods
        for k in range(count * keeping):
            states[row, 0, k], states[row, 1, k] = work[_LEVEL + k], work[_TREND + k]
            for place in range(cycle):
                states[row, 2 + place, k] = work[_SEASON + place * MAX_SETS + k]


@kernel
def _update(
    work: Floats,
    count: int,
    place: int,
    cycle: int,
    demand: float,
    weight: float,
    keep: float,
    warm: float,
    origin: bool,
) -> None:
    """One period for every set. Without demand, the error is 0 and the states move on.

    The far states are those of the latest ``origin``, carried forward without correction.
    """
    shown, value = (_ZERO, _ZERO) if np.isnan(demand) else (_ONE, np.float32(demand))
    near_weight, far_weight = np.float32(weight) * (_ONE - _FAR), np.float32(weight) * _FAR
    kept, least_alpha, at = np.float32(keep), np.float32(warm), _SEASON + max(place, 0) * MAX_SETS
    least_level = max(np.float32(value / cycle), _TINY)  # no factor is drawn above a whole cycle's demand
    for k in range(count):  # at a distance that varies, the loop below would not be vectorised
        work[_NOW + k] = work[at + k]
    for k in range(count):
        trend, season, factor = work[_PHI + k] * work[_TREND + k], work[_NOW + k], work[_FACTOR + k] > _ZERO
        level = max(work[_LEVEL + k] + trend, _ZERO)
        far_trend = trend if origin else work[_PHI + k] * work[_FAR_TREND + k]
        far_level = level if origin else max(work[_FAR_LEVEL + k] + far_trend, _ZERO)
        expected = level * season if factor else level + season
        error = (value - expected) * shown
        far_error = value - (far_level * season if factor else far_level + season)
        moved = error / (max(season, _LOWEST) if factor else _ONE)
        trend += work[_BETA + k] * moved
        level_now = level + max(work[_ALPHA + k], least_alpha) * moved
        # States that fade out are set to 0 before they turn subnormal, where arithmetic is slow.
        work[_LEVEL + k] = level_now if abs(level_now) > _TINY * _TINY else _ZERO
        work[_TREND + k] = trend if abs(trend) > _TINY * _TINY else _ZERO
        work[_NOW + k] = season + work[_GAMMA + k] * error / (max(level, least_level) if factor else _ONE)
        work[_FAR_LEVEL + k], work[_FAR_TREND + k], work[_EXPECTED + k] = far_level, far_trend, expected
        work[_LOSS + k] = (
            work[_LOSS + k] * kept + near_weight * error * error + far_weight * far_error * far_error
        )
    for k in range(count):
        work[at + k] = work[_NOW + k]
