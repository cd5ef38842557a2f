"""Forecasts of the groups, made directly, and the series' forecasts corrected by them.

The errors of noisy series often lean one way and so add up, while a group's sales show the calendar and the
turns of demand clearly. What a group knows beyond its series is the gap between the prior's forecast of the
group and the sum of its forecasts of those series. The gaps of all levels are reconciled by minimum trace
(MinT; Wickramasuriya, Athanasopoulos and Hyndman, 2019). Only the series' forecasts are kept, so every sum of
them is coherent.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from shelfcast.core.arrays import Bools, Floats, evenly, ratio
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.features.current_season import followed_seasons
from shelfcast.forecasting.hierarchy import Hierarchy, Level, levels_of
from shelfcast.forecasting.postprocessing import sellable
from shelfcast.models.cold_start.selection import ColdStartItems
from shelfcast.models.ml.prior.model import FittedPrior, Prior

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Between these numbers of series, the groups rise from no weight to their full one. Fewer gained nothing.
FEW_SERIES, ENOUGH_SERIES = 20, 60
# The weight of all levels together against the series, and the series' coefficient of variation at which the
# groups have half of it: smooth series show the pattern as well as their sum does. Accuracy is flat around
# both on the benchmark's data sets.
GROUPS_WEIGHT, HALF_VARIATION = 1.5, 0.3
# The factor by which a group's forecast may differ from its sum, and may move any series. A wider gap mostly
# comes at a sharp season, which many series together show better than one sum does.
MAX_GAP = 1.15
# How a gap changes from period to period counts in full, and its level over the horizon by this share. In
# backtests the first helped nearly everywhere, and the second as often as not.
LEVEL_SHARE = 0.5
JUDGED_SERIES = 2000


@dataclass(frozen=True, eq=False)
class Reconciliation:
    """The ``levels`` of a shop, and the prior as fitted to their ``groups``."""

    levels: tuple[Level, ...]
    groups: FittedPrior

    @classmethod
    def fit(cls, panel: Panel, prior: FittedPrior) -> "Reconciliation | None":
        """``prior`` is that of the series. None if they are too few to gain from their total."""
        levels = levels_of(panel)
        if not (hierarchy := _hierarchy(panel, levels, prior.horizon)):
            return None
        history = hierarchy.history(panel, prior.horizon, np.exp(prior.lifts(panel)[0]), prior.roles)[0]
        return cls(levels, Prior(plan=bool(prior.roles)).fit(history, prior.horizon))

    def apply(self, panel: Panel, forecast: Forecast, prior: FittedPrior, by_prior: Forecast) -> Forecast:
        """Correct any ``forecast`` of the series, given what their ``prior`` forecast for them."""
        if not (hierarchy := _hierarchy(panel, self.levels, prior.horizon)):
            return forecast
        history, exposure = hierarchy.history(
            panel, prior.horizon, np.exp(prior.lifts(panel)[0]), prior.roles
        )
        own, mean = (np.nan_to_num(sellable(panel, each.mean)) for each in (by_prior, forecast))
        gaps = _gaps(self.groups.predict(history).mean * exposure, hierarchy.sums(own))
        if not (weight := _weight(hierarchy, forecast)) > 0:
            return forecast
        direct = hierarchy.sums(mean) * gaps
        variance = len(np.unique(hierarchy.level)) / weight
        factors = mint_factors(hierarchy.summing, mean, direct, variance).clip(1 / MAX_GAP, MAX_GAP)
        grid = forecast.grid * factors.astype(np.float32)[..., None]
        return replace(forecast, mean=forecast.mean * factors, grid=grid)


def mint_factors(summing: "csr_array", mean: Floats, direct: Floats, variance: float) -> Floats:
    """The factors that reconcile the series' ``mean`` with the ``direct`` forecasts of their sums.

    The error variance of a series is its mean, and that of a group is ``variance`` times the sum of those.
    So there is one equation for each group, however many series there are, and what sells nothing stays so.

    >>> from scipy.sparse import csr_array
    >>> mint_factors(csr_array([[1.0, 1.0]]), np.array([[10.0], [30.0]]), np.array([[48.0]]), 1).tolist()
    [[1.1], [1.1]]
    """
    member, sums = (summing > 0).T.tocsr().astype(np.float64), summing @ mean
    effects = np.zeros(sums.shape)
    for step, (own, gap) in enumerate(zip(sums.T, (direct - sums).T, strict=True)):
        shared = (summing.multiply(mean[:, step]).tocsr() @ member).toarray()
        effects[:, step] = np.linalg.solve(shared + np.diag(np.where(own > 0, variance * own, 1)), gap)
    return np.asarray(1 + member @ effects)


def _gaps(direct: Floats, sums: Floats) -> Floats:
    """Each group's ``direct`` forecast over the ``sums`` of its series', as far as that is believed."""
    level = ratio(np.nansum(direct, axis=1), sums.sum(axis=1, where=~np.isnan(direct)), 1)[:, None]
    gaps = ratio(direct, sums * level ** (1 - LEVEL_SHARE), 1)
    return np.asarray(np.nan_to_num(gaps, nan=1).clip(1 / MAX_GAP, MAX_GAP))


def _hierarchy(panel: Panel, levels: tuple[Level, ...], horizon: int) -> Hierarchy | None:
    if len(panel) <= FEW_SERIES:
        return None
    hierarchy = Hierarchy.from_panel(panel, levels, _established(panel, horizon))
    return hierarchy if np.count_nonzero(hierarchy.volume) > FEW_SERIES else None


def _established(panel: Panel, horizon: int) -> Bools:
    """The series that a group's history speaks for. It knows nothing of a launch or of a named season."""
    members = np.array(panel.started)
    members[ColdStartItems.from_panel(panel, horizon).rows] = False
    members[followed_seasons(panel, horizon).rows] = False
    return members


def _weight(hierarchy: Hierarchy, forecast: Forecast) -> float:
    """What the groups' forecasts count for, by how many and how noisy the series are."""
    members = np.flatnonzero(hierarchy.volume)
    rows = evenly(members, JUDGED_SERIES)
    judged, counts = forecast.select(rows), hierarchy.summing[[0]].toarray()[0, rows]  # as in the total
    variation = ratio(counts @ np.nansum(judged.std, axis=1), counts @ np.nansum(judged.mean, axis=1), 0)
    share = min((len(members) - FEW_SERIES) / (ENOUGH_SERIES - FEW_SERIES), 1)
    return float(GROUPS_WEIGHT * share * variation**4 / (variation**4 + HALF_VARIATION**4))
