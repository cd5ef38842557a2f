"""Forecasts for new and young series, learned by replaying the shop's past launches."""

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
from shelfcast.models.cold_start.launch_curves import LaunchCurves
from shelfcast.models.cold_start.links import Links
from shelfcast.models.cold_start.look_alikes import LookAlikes, named_pairs
from shelfcast.models.cold_start.point_model import FIRST_WEIGHTS, FOLDS, PointModel
from shelfcast.models.cold_start.similarity import Examples, Similarity
from shelfcast.models.cold_start.snapshot import Shop, Snapshot
from shelfcast.models.cold_start.training_cases import UNKNOWN, TrainingCases

MAX_ORIGINS = 18
REPLAYED_YEARS = 3
NEW_PER_ORIGIN, YOUNG_PER_ORIGIN, EXAMPLES_PER_ORIGIN = 170, 85, 80
TARGETS_PER_CASE = 8
MIN_FOR_TREES = 150  # launches; with fewer, all are of one era, and no trees are grown
CENTRE_YEARS, SPREAD_YEARS = 1.5, 0.75  # the half-lives of what a past launch teaches
MAX_CELLS, MIN_SERIES = 2_000_000, 4000  # of a panel, to look for look-alikes in
NAMED_PERIODS = 1.0  # look-alikes that the user names count as much as this many periods of own sales


@dataclass(frozen=True, eq=False)
class ColdStartModel:
    """What past launches taught. The look-alikes themselves are found in the panel that is forecast."""

    horizon: int
    roles: tuple[Role, ...]
    lift: Lift
    variances: dict[str, float]
    similarity: Similarity
    centre: PointModel
    spread: ErrorModel

    @classmethod
    def learn(cls, panel: Panel, horizon: int, seed: int = 0) -> "ColdStartModel":
        panel = _affordable(panel, np.zeros(0, np.int64))[0]
        roles = tuple(role for role in roles_of(panel) if role.known)
        lift = Lift.fit(panel, roles)
        shop, random = Shop.of(LaunchCurves.of(panel, horizon, roles, lift)), np.random.default_rng(seed)
        lives, variances = shop.lives, shop.effects.variances()
        replays = [_Replay.draw(Snapshot(shop, int(at)), horizon, random) for at in _origins(lives, horizon)]
        replays = [replay for replay in replays if len(replay.series) and len(replay.past.candidates)]
        similarity = _similarity(replays, random)
        parts = [
            TrainingCases.of(each.past, each.series, each.target, similarity, variances) for each in replays
        ]
        if not parts:
            return cls(
                horizon, roles, lift, variances, similarity, PointModel(FIRST_WEIGHTS), ErrorModel.first()
            )
        cases = TrainingCases.joined(parts)
        demand, weight = lives.demand[cases.series, cases.target], _weights(shop, cases, CENTRE_YEARS)
        launch = lives.launch[cases.series]
        era = np.searchsorted(np.quantile(launch, np.arange(1, FOLDS) / FOLDS), launch)
        many = shop.independent(cases.series) >= MIN_FOR_TREES
        centre, centres = PointModel.learn(cases, demand, weight, era * many, lives.floor, seed)
        spread = ErrorModel.learn(cases, centres, demand, _weights(shop, cases, SPREAD_YEARS), lives.floor)
        return cls(horizon, roles, lift, variances, similarity, centre, spread)

    def predict(self, panel: Panel, rows: Ints) -> Forecast:
        """The forecast of some new or young series."""
        present, inside, links = self._present(panel, rows)
        lives, own, shape = present.shop.lives, np.searchsorted(inside, rows), (len(rows), self.horizon)
        target = np.tile(lives.now + np.arange(self.horizon), len(rows))
        cases = TrainingCases.of(
            present, np.repeat(own, self.horizon), target, self.similarity, self.variances
        )
        grid = self.spread.grid(cases, self.centre.of(cases, lives.floor), lives.floor).reshape(*shape, -1)
        forecast = Forecast.from_grid(panel.select(rows), grid @ WEIGHTS, grid)
        forecast = replace(forecast, ar_share=self.spread.ar_share[cases.kind[:: self.horizon]])
        series, alike = named_pairs(present, own, links)
        if len(series):
            ones = np.ones(len(series))
            named = LookAlikes.of(present, series, alike, ones, ones > 0, lives.youth + self.horizon)
            mean, at = forecast.mean.copy(), np.searchsorted(own, named.rows)
            mean[at] = _following(present, named, self.horizon)
            forecast = forecast.with_mean(mean)
        return forecast

    def look_alikes(self, panel: Panel, rows: Ints) -> LookAlikes:
        """The look-alikes of some new or young series, by the panel's rows."""
        present, inside, links = self._present(panel, rows)
        ages = max(self.horizon, present.shop.lives.youth)
        found = LookAlikes.find(present, np.searchsorted(inside, rows), self.similarity, links, ages)
        return replace(found, series=inside[found.series], alike=inside[found.alike], rows=inside[found.rows])

    def rebuilt(self, panel: Panel) -> tuple[Panel, Floats]:
        """The panel with a rebuilt history for each new series, and the factors (series by periods ahead)
        that put the rise and fall of a launch back into a forecast made from it."""
        demand, factors = panel.demand.copy(), np.ones((len(panel), self.horizon))
        rows = np.flatnonzero(~panel.started)
        present, inside, links = self._present(panel, rows)
        lives = present.shop.lives
        found = LookAlikes.find(present, np.searchsorted(inside, rows), self.similarity, links, lives.youth)
        ages = lives.now + np.arange(self.horizon) - lives.launch[found.rows, None]
        share = np.where(ages == 0, lives.opening[found.rows, None], ages > 0)
        demand[inside[found.rows]] = found.history(present)
        factors[inside[found.rows]] = lives.shape[lives.span_of(ages)] * share
        return panel.with_demand(demand), factors

    def _present(self, panel: Panel, rows: Ints) -> tuple[Snapshot, Ints, Links]:
        """The part of the panel that matters to some rows, its rows, and the look-alikes named within it."""
        links = Links.of(panel, "look_alikes", anywhere=True)
        asked = np.isin(links.series, rows)
        part, inside = _affordable(panel, np.union1d(rows, links.named[asked]))
        series, named = (np.searchsorted(inside, side[asked]) for side in (links.series, links.named))
        lives = LaunchCurves.of(part, self.horizon, self.roles, self.lift)
        return Snapshot(Shop.of(lives), lives.now), inside, Links(series, named, {})


def _following(present: Snapshot, named: LookAlikes, horizon: int) -> Floats:
    """The means of series that follow their rebuilt history, scaled by how their own sales compare."""
    lives, rows = present.shop.lives, named.rows
    ages = (np.arange(lives.now + horizon) - lives.launch[rows, None]).astype(np.int64)
    expected = (
        np.take_along_axis(named.rates, ages.clip(0, named.rates.shape[1] - 1), 1) * lives.exposure[rows]
    )
    sold = lives.demand[rows]
    prior = NAMED_PERIODS * named.rates[:, : lives.youth].mean(axis=1) + lives.floor
    scale = (np.nansum(sold, axis=1) + prior) / (
        np.nansum(expected[:, : lives.now] + 0 * sold, axis=1) + prior
    )
    return np.asarray(scale[:, None] * expected[:, lives.now :])


def _affordable(panel: Panel, needed: Ints) -> tuple[Panel, Ints]:
    """Of a large panel: the ``needed`` rows, their relatives, and whole families, recent launches first."""
    room = max(MAX_CELLS // len(panel.periods), MIN_SERIES)
    if len(panel) <= room + len(needed):
        return panel, np.arange(len(panel))
    family = families(panel)
    related = np.isin(family, family[needed]) & (family >= 0)
    family = np.where(family < 0, family.max() + 1 + np.arange(len(panel)), family)
    launch = launch_periods(panel)
    recent = (launch >= 0) & (launch > len(panel.periods) - REPLAYED_YEARS * panel.freq.year) & panel.started
    luck = np.random.default_rng(0).random(family.max() + 1) / (1 + 9 * (np.bincount(family, recent) > 0))
    chosen = np.argsort(np.where(panel.started, luck[family] - related / 2, np.inf), kind="stable")
    inside = np.union1d(needed, chosen[~np.isin(chosen, needed)][:room])
    return panel.select(inside), inside


@dataclass(frozen=True, eq=False)
class _Replay:
    """Series that were new or young at a past origin, paired with later periods whose demand is known."""

    past: Snapshot
    series: Ints
    target: Ints

    @classmethod
    def draw(cls, past: Snapshot, horizon: int, random: np.random.Generator) -> "_Replay":
        lives, origin = past.shop.lives, past.origin
        shown = ~np.isnan(lives.demand[:, origin : origin + max(horizon, lives.youth)])
        age = np.where(lives.launched & shown.any(axis=1), origin - lives.launch, np.nan)
        new, young = np.flatnonzero(age <= 0), np.flatnonzero((age > 0) & (age < lives.youth))
        # The first periods on sale change a forecast most, so they are drawn most.
        young = young[np.argsort(random.exponential(size=len(young)) * age[young])]
        rows = np.sort(np.append(random.permutation(new)[:NEW_PER_ORIGIN], young[:YOUNG_PER_ORIGIN]))
        draws = np.where(shown[rows], random.random(shown[rows].shape), np.inf)
        which, step = np.nonzero(shown[rows] & (draws.argsort(axis=1).argsort(axis=1) < TARGETS_PER_CASE))
        return cls(past, rows[which], origin + step)


def _origins(lives: LaunchCurves, horizon: int) -> Ints:
    """Recent origins at which some launch was near."""
    launches = np.unique(lives.launch[lives.launched])
    ages = np.arange(1, lives.now)[:, None] - launches
    near = 1 + np.flatnonzero(((ages > -max(horizon, lives.youth)) & (ages < lives.youth / 2)).any(axis=1))
    return evenly(near[-max(REPLAYED_YEARS * lives.panel.freq.year, MAX_ORIGINS) :], MAX_ORIGINS)


def _similarity(replays: list[_Replay], random: np.random.Generator) -> Similarity:
    traits, parts, drawn = list[str](), [], []
    for replay in replays:
        rows = np.unique(replay.series)
        rows = rows[replay.past.shop.lives.launch[rows] >= replay.past.origin]
        if len(rows):
            drawn.append(random.permutation(rows)[:EXAMPLES_PER_ORIGIN])
            traits, examples = replay.past.examples(drawn[-1], random)
            parts.append(examples)
    if not parts:
        return Similarity({})
    matches, *others = zip(*parts, strict=True)
    examples = Examples(np.concatenate(matches, axis=1), *map(np.concatenate, others))
    return Similarity.learn(traits, examples, replays[0].past.shop.independent(np.concatenate(drawn)))


def _weights(shop: Shop, cases: TrainingCases, half_life: float) -> Floats:
    """A launch counts once for each kind of case, however often it was drawn, and less if it is old. The
    variants of one style are far from being so many launches."""
    lives, share = shop.lives, shop.independent(cases.series) / len(np.unique(cases.series))
    _, group, count = np.unique(4 * cases.series + cases.kind, return_inverse=True, return_counts=True)
    recency = 0.5 ** ((lives.now - cases.target) / (half_life * lives.panel.freq.year))
    return np.asarray(
        share ** np.where(cases.kind == UNKNOWN, 1, 0.5)
        * recency
        / recency.mean()
        / np.maximum(count[group], TARGETS_PER_CASE / 2)
    )
