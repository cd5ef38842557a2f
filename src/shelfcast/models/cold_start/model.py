"""The cold-start model, which learns to forecast new and young series by replaying past launches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import Floats, Ints, evenly
from shelfcast.core.distribution import WEIGHTS
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.features.life_cycle import launch_periods
from shelfcast.features.response.lift import Lift
from shelfcast.features.roles import Role, roles_of
from shelfcast.models.cold_start.attributes import families
from shelfcast.models.cold_start.error_model import ErrorModel
from shelfcast.models.cold_start.launch_curves import LaunchCurves, ramp_up_periods
from shelfcast.models.cold_start.links import Links
from shelfcast.models.cold_start.look_alikes import LookAlikes
from shelfcast.models.cold_start.point_model import PointModel, without_drift
from shelfcast.models.cold_start.snapshot import LaunchContext, Snapshot
from shelfcast.models.cold_start.training_cases import KINDS, UNKNOWN, TrainingCases

# These limit the time of a fit, and are set so that it takes a few seconds on any shop.
MAX_ORIGINS, REPLAYED_YEARS = 18, 3
NEW_PER_ORIGIN, YOUNG_PER_ORIGIN, TARGETS_PER_SERIES = 170, 85, 8
MAX_CELLS, MIN_SERIES, RECENT_ODDS = 2_000_000, 4000, 10  # a larger panel is sampled, recent launches most
HALF_LIFE_YEARS = 1.5  # of a replay's weight, long enough for every season to count


@dataclass(frozen=True, eq=False)
class ColdStartModel:
    """What past launches taught. The launches themselves are found again in the panel that is forecast."""

    horizon: int
    roles: tuple[Role, ...]
    lift: Lift
    variances: dict[str, float]
    point_model: PointModel
    error_model: ErrorModel

    @classmethod
    def fit(cls, panel: Panel, horizon: int, seed: int = 0) -> "ColdStartModel":
        panel = _sampled(panel, np.zeros(0, np.int64))[0]
        roles = tuple(role for role in roles_of(panel) if role.known)
        lift = Lift.fit(panel, roles)
        curves = LaunchCurves.from_panel(panel, horizon, roles, lift)
        context = LaunchContext.from_curves(curves)
        point_model, error_model = PointModel.prior(), ErrorModel.prior()
        if replays := list(_replays(context, horizon, np.random.default_rng(seed))):
            cases = TrainingCases.joined(replays)
            demand, weight = curves.demand[cases.series, cases.target], _weights(context, cases)
            counted = weight * np.minimum(cases.exposure, 1)
            by_span = curves.log(np.nan_to_num(curves.by_age(np.arange(len(panel)), curves.now)))
            cases = without_drift(cases, by_span[cases.series, cases.span], counted)
            point_model = PointModel.fit(cases, curves.log(demand / cases.exposure), counted)
            points = point_model.predict(cases, curves.floor)
            error_model = ErrorModel.fit(cases, points, demand, weight, curves.floor)
        return cls(horizon, roles, lift, context.variances, point_model, error_model)

    def predict(self, panel: Panel, rows: Ints) -> Forecast:
        """The forecast of some new or young series."""
        present, inside, links = self._present(panel, rows)
        curves, own = present.context.curves, np.searchsorted(inside, rows)
        target = np.tile(curves.now + np.arange(self.horizon), len(rows))
        cases = TrainingCases.from_snapshot(present, np.repeat(own, self.horizon), target)
        grid = self.error_model.grid(cases, self.point_model.predict(cases, curves.floor), curves.floor)
        grid = grid.reshape(len(rows), self.horizon, -1)
        forecast = Forecast.from_grid(panel.select(rows), grid @ WEIGHTS, grid)
        forecast = replace(forecast, ar_share=self.error_model.ar_share[cases.kind[:: self.horizon]])
        if len(links.series):
            named = LookAlikes.find(present, np.unique(links.series), links, curves.ramp_up + self.horizon)
            mean = forecast.mean.copy()
            mean[np.searchsorted(own, named.rows)] = named.means(curves, self.horizon)
            forecast = forecast.with_mean(mean)
        return forecast

    def look_alikes(self, panel: Panel, rows: Ints) -> LookAlikes:
        """The look-alikes of some new or young series, by the panel's rows."""
        ages = max(self.horizon, ramp_up_periods(panel.freq))
        present, inside, links = self._present(panel, rows, beyond=ages)
        found = LookAlikes.find(present, np.searchsorted(inside, rows), links, ages)
        return replace(found, series=inside[found.series], alike=inside[found.alike], rows=inside[found.rows])

    def rebuilt(self, panel: Panel) -> tuple[Panel, Floats]:
        """The panel with a rebuilt history for each new series, and the factors (series by periods ahead)
        that put the rise and fall of a launch back into a forecast made from it."""
        demand, factors = panel.demand.copy(), np.ones((len(panel), self.horizon))
        rows = np.flatnonzero(~panel.started)
        present, inside, links = self._present(panel, rows)
        curves = present.context.curves
        found = LookAlikes.find(present, np.searchsorted(inside, rows), links, curves.ramp_up)
        ages = curves.now + np.arange(self.horizon) - curves.launch[found.rows, None]
        share = np.where(ages == 0, curves.opening[found.rows, None], ages > 0)
        demand[inside[found.rows]] = found.history(curves)
        factors[inside[found.rows]] = curves.shape[curves.span_of(ages)] * share
        return panel.with_demand(demand), factors

    def _present(self, panel: Panel, rows: Ints, beyond: int = 0) -> tuple[Snapshot, Ints, Links]:
        """The part of the panel that matters to some rows, its rows, and their named look-alikes in it. The
        season and plan run ``beyond`` the horizon by so many periods."""
        links = Links.from_column(panel, "look_alikes", anywhere=True)
        asked = np.isin(links.series, rows)
        part, inside = _sampled(panel, np.union1d(rows, links.named[asked]))
        curves = LaunchCurves.from_panel(part, self.horizon + beyond, self.roles, self.lift)
        present = Snapshot(LaunchContext.from_curves(curves, self.variances), curves.now)
        series, named = (np.searchsorted(inside, side[asked]) for side in (links.series, links.named))
        has_sold = present.level[1][named] > 0
        return present, inside, Links(series[has_sold], named[has_sold], {})


def _sampled(panel: Panel, needed: Ints) -> tuple[Panel, Ints]:
    """A large panel cut to the ``needed`` rows, their families, and a sample of others; and its rows."""
    room = max(MAX_CELLS // len(panel.periods), MIN_SERIES)
    if len(panel) <= room + len(needed):
        return panel, np.arange(len(panel))
    family, since = families(panel), max(len(panel.periods) - REPLAYED_YEARS * panel.freq.year, 0)
    recent = panel.started & (launch_periods(panel) >= since)
    odds = np.where(np.bincount(family, recent) > 0, RECENT_ODDS, 1)
    rank = (np.random.default_rng(0).random(len(odds)) / odds)[family] - np.isin(family, family[needed]) / 2
    chosen = np.argsort(np.where(panel.started, rank, np.inf), kind="stable")
    inside = np.union1d(needed, chosen[~np.isin(chosen, needed)][:room])
    return panel.select(inside), inside


def _replays(context: LaunchContext, horizon: int, random: np.random.Generator) -> Iterator[TrainingCases]:
    """At recent origins near a launch: series that were new or young, in later periods of known demand."""
    curves, reach = context.curves, max(horizon, context.curves.ramp_up)
    ages = np.arange(1, curves.now)[:, None] - np.unique(curves.launch[curves.launched])
    near = 1 + np.flatnonzero(((ages > -reach) & (ages < curves.ramp_up / 2)).any(axis=1))
    for origin in evenly(near[-max(REPLAYED_YEARS * curves.panel.freq.year, MAX_ORIGINS) :], MAX_ORIGINS):
        snapshot, shown = Snapshot(context, int(origin)), ~np.isnan(curves.demand[:, origin : origin + reach])
        age = np.where(curves.launched & shown.any(axis=1), origin - curves.launch, np.nan)
        new, young = np.flatnonzero(age <= 0), np.flatnonzero((age > 0) & (age < curves.ramp_up))
        # The first periods on sale change a forecast most, so the youngest series are drawn most.
        young = young[np.argsort(random.exponential(size=len(young)) * age[young])]
        rows = np.sort(np.append(random.permutation(new)[:NEW_PER_ORIGIN], young[:YOUNG_PER_ORIGIN]))
        draws = np.where(shown[rows], random.random(shown[rows].shape), np.inf)
        which, step = np.nonzero(shown[rows] & (draws.argsort(axis=1).argsort(axis=1) < TARGETS_PER_SERIES))
        if len(rows) and snapshot.level[1].any():
            yield TrainingCases.from_snapshot(snapshot, rows[which], origin + step)


def _weights(context: LaunchContext, cases: TrainingCases) -> Floats:
    """A launch counts once for each kind of case, however often it was drawn, and less if it is old. The
    variants of a style count as one launch while none has sold, and as fewer than their number after."""
    share = len(np.unique(context.family[cases.series])) / len(np.unique(cases.series))
    group, curves = len(KINDS) * cases.series + cases.kind, context.curves
    recency = 0.5 ** ((curves.now - cases.target) / (HALF_LIFE_YEARS * curves.panel.freq.year))
    weight = np.where(cases.kind == UNKNOWN, share, np.sqrt(share)) * recency / recency.mean()
    return np.asarray(weight / np.maximum(np.bincount(group)[group], TARGETS_PER_SERIES / 2))
