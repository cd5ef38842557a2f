"""Candidate yearly profiles: the shop's, the group's and the series' own, both smooth and sharp.

A profile says of each period how demand stood against its yearly mean at that time in earlier years. The
first year is its own profile. A date ahead that no year has shown gets 1, so even a history of under a year
serves the dates that it has.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, Ints, group_sums
from shelfcast.core.compiled import kernel
from shelfcast.core.periods import YEAR_DAYS, Freq
from shelfcast.models.ml.prior.history import as_float32

PROFILES = (
    "none",
    "shop, smooth",
    "group, smooth",
    "group, by date",
    "group, last year by weekday",
    "own, smooth",
    "own, by date",
    "own, last year by weekday",
    "group's recent turn",
)
SMOOTH, BY_DATE, LAST_YEAR, RECENT = range(4)  # the ways in which earlier periods are added up
YEAR_WEIGHT, LAST_YEAR_WEIGHT = 0.72, 0.25  # of each year against the one after it
REACH = {Freq.DAY: 8, Freq.WEEK: 2, Freq.MONTH: 1}  # of the smooth profiles, in periods to each side
TURN_HALF_LIFE = {Freq.DAY: 7.0, Freq.WEEK: 2.0}  # in periods; 1 for longer ones
# The wider estimate counts as much as this many purchases: in a group, and in each of a series' own profiles.
POOLED_PURCHASES, OWN_PURCHASES = 3.0, (0.5, 0.7, 0.1)
MIN_PROFILE = 0.003


@dataclass(frozen=True, eq=False)
class Pools:
    """The `earlier_sums` of groups of series, from the widest grouping to the closest, and who is in them."""

    sums: tuple[Floats, ...]
    groups: tuple[Ints, ...]

    @classmethod
    def from_groups(
        cls, sold: Floats, expected: Floats, groups: Sequence[Ints], freq: Freq, horizon: int
    ) -> "Pools":
        """``sold`` and ``expected`` count purchases, so that no series drowns the others."""
        sums = (earlier_sums(group_sums(sold, g), group_sums(expected, g), freq, horizon) for g in groups)
        return cls(tuple(sums), tuple(groups))

    def profiles(self, rows: slice, own: Floats) -> tuple[Floats, Floats]:
        """Some series by `PROFILES` by periods, and the purchases that the others expected on each date."""
        found = np.ones((len(own), len(PROFILES), own.shape[-1]), np.float32)
        pooled, evidence = np.ones(own[:, 0].shape, np.float32), 0 * found[:, 0]
        for at, (sums, groups) in enumerate(zip(self.sums, self.groups, strict=True)):
            others = np.maximum(sums[groups[rows]] - own, 0)
            pooled = (others[:, 0] + POOLED_PURCHASES * pooled) / (others[:, 1] + POOLED_PURCHASES)
            if at == 0:
                found[:, 1], evidence = pooled[:, SMOOTH], others[:, 1, BY_DATE]
        pooled = np.maximum(pooled, MIN_PROFILE)
        found[:, 2:5], found[:, 8] = pooled[:, :RECENT], pooled[:, RECENT]
        wider = pooled[:, SMOOTH]
        for way, prior in enumerate(OWN_PURCHASES):
            found[:, 5 + way] = (own[:, 0, way] + prior * wider) / (own[:, 1, way] + prior)
            wider = found[:, 5] * pooled[:, way + 1] / pooled[:, SMOOTH]
        return np.maximum(found, MIN_PROFILE, out=found), evidence


def earlier_sums(sold: Floats, expected: Floats, freq: Freq, horizon: int) -> Floats:
    """Series by two (sold, expected) by the four ways of adding up, by periods through the horizon."""
    both = as_float32(np.stack([sold, expected], axis=1).reshape(2 * len(sold), -1))
    sums = np.zeros((len(both), 4, both.shape[1] + horizon), np.float32)
    year = 0.0 if freq is Freq.YEAR else YEAR_DAYS / freq.days
    keep = 0.5 ** (1 / TURN_HALF_LIFE.get(freq, 1.0))
    _add_earlier(both, year, 7 if freq is Freq.DAY else 1, REACH.get(freq, 0), keep, sums)
    return sums.reshape(len(sold), 2, *sums.shape[1:])


@kernel
def _add_earlier(values: Floats, year: float, week: int, reach: int, keep: float, sums: Floats) -> None:
    count, width = values.shape[1], sums.shape[2]
    for row in range(len(values)):
        own, smooth, by_date, last_year = values[row], sums[row, 0], sums[row, 1], sums[row, 2]
        for t in range(min(int(year + 1e-6), count)):
            by_date[t] = own[t]
        for t in range(min(round(year / week) * week, count)):
            last_year[t] = own[t]
        for back in range(1, int(width / year) + 2 if year else 0):
            lag = int(back * year + 1e-6)
            part, weight = max(back * year - lag, 0.0), YEAR_WEIGHT ** (back - 1)
            _add_lagged(own, lag, weight * (1 - part), by_date)
            _add_lagged(own, lag + 1, weight * part, by_date)
            _add_lagged(own, round(back * year / week) * week, LAST_YEAR_WEIGHT ** (back - 1), last_year)
        for shift in range(-reach, reach + 1):
            weight = 1 - abs(shift) / (reach + 1)
            _add_lagged(by_date[max(-shift, 0) :], max(shift, 0), weight, smooth)
        recent = 0.0
        for t in range(width):
            sums[row, 3, t] = recent
            if t < count:
                recent = keep * recent + own[t] + 1e-20


@kernel
def _add_lagged(values: Floats, lag: int, weight: float, out: Floats) -> None:
    later, factor = out[lag:], np.float32(weight)
    for t in range(min(len(values), len(later))):
        later[t] += factor * values[t]
