"""The time of year: the calendar, and what demand did at the same time in earlier years."""

from collections.abc import Iterator

import numpy as np

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.periods import Freq
from shelfcast.features.baseline import Baseline
from shelfcast.features.feature import Feature
from shelfcast.features.rolling import delayed, log_ratio, smooth, window_mean
from shelfcast.features.training_rows import FeatureRows

YEARS_HALF_LIFE = 2.0


def date_features(baseline: Baseline, rows: FeatureRows) -> Iterator[Feature]:
    periods = baseline.panel.periods.resized(len(baseline.panel.periods) + baseline.horizon)
    starts, stops = periods.starts(), periods.ends() + 1
    if periods.freq in (Freq.DAY, Freq.WEEK):
        day = (starts - starts.astype("M8[M]")).astype(np.float32)
        yield Feature("day of month", day[rows.target])
    if periods.freq is Freq.DAY:
        yield Feature("weekday", periods.weekdays()[rows.target].astype(np.float32), labels=7)
        yield Feature(
            "days to month end",
            np.log(((starts.astype("M8[M]") + 1) - starts).astype(np.float32))[rows.target],
        )
    if periods.freq is Freq.MONTH:  # against the same month in other years, which is what seasons miss
        working = np.busday_count(starts, stops) - 5 / 7 * (stops - starts).astype(np.float32)
        yield Feature("working days", working[rows.target])


def season_features(baseline: Baseline, rows: FeatureRows) -> Iterator[Feature]:
    floor = baseline.unit[:, None] / 50
    return last_year_features("own", baseline, baseline.demand, floor, rows, rows.at_origin(baseline.level))


def last_year_features(
    name: str, baseline: Baseline, demand: Floats, floor: Floats | float, rows: FeatureRows, level: Floats
) -> Iterator[Feature]:
    """How the season moved from the origin to the target in earlier years, for series or for their groups."""
    freq, lookback, year = baseline.panel.freq, baseline.lookback, baseline.panel.freq.year
    if year == 1 or demand.shape[1] < 1.1 * year:
        return
    back = rows.cycles_back(year)
    # A year's mean is centred as far as the horizon allows without passing any origin.
    reach = freq.periods_in(10, at_least=0)
    annual = window_mean(demand, year, ahead=min(year // 2, max(year - baseline.horizon - reach, 0))) + floor
    profile = smooth(demand / annual, YEARS_HALF_LIFE, year)
    exact = rows.at(profile, back)
    around = rows.at(window_mean(profile, 2 * reach + 1), np.minimum(back + reach, rows.origin))
    earlier = delayed(profile, year) + np.where(np.isnan(demand), np.float32(np.nan), np.float32(0.01))
    short, medium = (
        rows.at_origin(smooth(earlier, half_life)) for half_life in (lookback.short, lookback.medium)
    )
    yield Feature(f"{name} season", log_ratio(around, 1))
    yield Feature(f"{name} season move", log_ratio(exact, medium))
    if reach:
        yield Feature(f"{name} smooth season move", log_ratio(around, medium))
    yield Feature(f"{name} last year", log_ratio(rows.at(demand, back), level))
    for span, half_life, season in ("short", lookback.short, short), ("medium", lookback.medium, medium):
        projected = ratio(rows.at_origin(smooth(demand, half_life)) * around, season)
        yield Feature(f"{name} {span} seasonal forecast", log_ratio(projected, level))
    trailing = window_mean(demand, year) + floor
    yield Feature(f"{name} year mean", log_ratio(rows.at_origin(trailing), level))
    yield Feature(
        f"{name} year growth", log_ratio(rows.at_origin(trailing), rows.at(trailing, rows.origin - year))
    )
