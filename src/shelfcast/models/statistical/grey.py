"""The grey model GM(1,1) of Deng (1982), for short series that grow or shrink smoothly."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, known_mean, ratio
from shelfcast.core.periods import Freq
from shelfcast.models.statistical.blocks import shown_count
from shelfcast.models.statistical.curves import CurveModel

GRADES = ("good", "qualified", "marginal", "unqualified")
GRADE_LIMITS = (0.35, 0.5, 0.65)  # of the posterior variance ratio
PROBABLE_ERROR = 0.6745  # in standard deviations; Deng's test counts the errors below it


@dataclass(frozen=True, kw_only=True)
class Grey(CurveModel):
    """The grey model GM(1,1): steady growth or decline, from as few as four periods.

    A series whose steps are too steep for the model is shifted up until they are not, and back afterwards.

    >>> from shelfcast.core.panel import Panel
    >>> panel = Panel.from_arrays([[2.874, 3.278, 3.337, 3.390, 3.679]], "year")
    >>> Grey().fit(panel, 1).predict(panel).mean.round(4).tolist()
    [[3.7507]]
    """

    name = "grey"
    windows: ClassVar = {Freq.DAY: 112, Freq.WEEK: 52, Freq.MONTH: 36, Freq.QUARTER: 16, Freq.YEAR: 14}
    min_history = 4

    def fit_curve(self, values: Floats, times: Floats) -> Arrays:
        steps, shift = np.diff(times), _admissible_shift(values, times)
        shifted = values + shift[:, None]
        before, now = shifted[:, :-1], shifted[:, 1:]
        # The running sum is interpolated across a gap, but the missing periods add no equations.
        running = shifted[:, :1] + np.cumsum(now + (steps - 1) * (before + now) / 2, axis=1)
        background = running - now / 2
        centred = background - known_mean(background)[:, None]
        a = -ratio(np.nansum(centred * now, axis=1), np.nansum(centred**2, axis=1), 0)
        found = {
            "a": a,
            "b": known_mean(now) + a * known_mean(background),
            "first": values[:, 0],
            "shift": shift,
        }
        errors = (values - self.curve(found, times))[:, 1:]
        errors -= known_mean(errors)[:, None]
        spread = np.sqrt(known_mean((values - known_mean(values)[:, None]) ** 2))
        small = ratio(
            (np.abs(errors) <= PROBABLE_ERROR * spread[:, None] + 1e-9).sum(axis=1), shown_count(errors)
        )
        return found | {
            "variance_ratio": ratio(np.sqrt(known_mean(errors**2)), spread, 0),
            "small_error_share": small,
        }

    def curve(self, estimates: Arrays, times: Floats) -> Floats:
        a, b, first, shift = (estimates[name][:, None] for name in ("a", "b", "first", "shift"))
        # The difference of (x0(1) - b/a) exp(-a k) + b/a, in a form that holds as a nears 0.
        later = (b - a * (first + shift)) * ratio(np.expm1(a), a, 1) * np.exp(-a * (times - 1)) - shift
        return np.where(times == 1, first, later)

    def describe(self, estimates: Arrays) -> Arrays:
        served, names = estimates["served"], ("a", "b", "shift", "variance_ratio", "small_error_share")
        grade = np.array(GRADES)[np.searchsorted(GRADE_LIMITS, estimates["variance_ratio"])]
        checks = {"admissible": served & (estimates["shift"] == 0), "grade": np.where(served, grade, "")}
        return {name: np.where(served, estimates[name], np.nan) for name in names} | checks


def _admissible_shift(values: Floats, times: Floats) -> Floats:
    """The least addition that brings every ratio of neighbours within exp(+-2 / (n + 1)) a period."""
    limit = np.exp(2 * np.diff(times) / (np.fmax.reduce(times, axis=1, keepdims=True) + 1))
    low, high = np.minimum(values[:, :-1], values[:, 1:]), np.maximum(values[:, :-1], values[:, 1:])
    return np.asarray(np.fmax.reduce((high - limit * low) / (limit - 1), axis=1, initial=0))
