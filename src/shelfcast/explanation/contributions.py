"""Each forecast split into parts that add up to its mean, for any model.

The model forecasts with every driver at its usual value, and then again as each group of drivers is put
back. What a step adds is that group's part. This is done in one order and in the reverse, so that two groups
share equally what they add only together, as their Shapley values do (Shapley, "A value for n-person
games", 1953).
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, known_mean, ratio, widen
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.core.progress import tracked
from shelfcast.explanation.effects import EVERYTHING, Measure, group_names
from shelfcast.explanation.season import without_season

GROUPS = {
    "price": (Kind.PRICE, Kind.DISCOUNT),
    "promotion": (Kind.PROMOTION,),
    "events": (Kind.EVENT,),
    "traffic": (Kind.TRAFFIC,),
    "other": (Kind.WEATHER, Kind.UPLIFT, Kind.OTHER),
}
PARTS = ("baseline", "season", *GROUPS)
# A driver that is known only for the past counts by how its last four weeks differ from the twelve before.
RECENT_DAYS, EARLIER_SPANS = 28, 3


def contributions(fitted: Fitted, panel: Panel, mean: Floats, seasonal: bool = True) -> dict[str, Floats]:
    """Units for each of `PARTS`, series by periods. ``mean`` is what ``fitted`` forecasts for ``panel``.

    Give ``seasonal=False`` for a model that knows no season, so that none is read into its forecast.

    >>> from shelfcast.models.statistical.baselines import Mean
    >>> panel = Panel.from_arrays([[4, 6, 8]])
    >>> fitted = Mean().fit(panel, 1)
    >>> contributions(fitted, panel, fitted.predict(panel).mean)["baseline"].tolist()
    [[6.0]]
    """
    horizon = mean.shape[1]
    at_usual = {d.name: usual for d in panel.drivers if (usual := _at_usual(d, panel, horizon)) is not None}
    moving = [
        name for name, kinds in GROUPS.items() if any(d.name in at_usual for d in panel.drivers_of(*kinds))
    ]
    orders = moving, moving[::-1]
    steps = [[frozenset(order[:count]) for count in range(len(order) + 1)] for order in orders]
    means = {frozenset(moving): mean}
    for present in tracked("Splitting the forecast", list({*steps[0], *steps[1]} - set(means))):
        kinds = {kind for name in present for kind in GROUPS[name]}
        drivers = [d if d.kind in kinds else at_usual.get(d.name, d) for d in panel.drivers]
        means[present] = fitted.predict(panel.with_drivers(drivers)).mean[:, :horizon]
    undriven = means[frozenset()]
    baseline = without_season(undriven, panel) if seasonal else undriven
    parts = {"baseline": baseline, "season": undriven - baseline}
    for before, after in (pair for sets in steps for pair in pairwise(sets)):
        (name,) = after - before
        parts[name] = parts.get(name, 0) + (means[after] - means[before]) / len(orders)
    return {name: parts.get(name, np.zeros_like(mean)) for name in PARTS}


def shared_as_measured(
    parts: dict[str, Floats], panel: Panel, effects: pl.DataFrame, by: str | None
) -> dict[str, Floats]:
    """The parts, with what coinciding price cuts, promotions and events add shared by their ``effects``.

    These mostly come together, so a model is free to credit any one of them with what all of them add. Their
    sum stays the model's. Each gets a share in proportion to the logarithm of its measured effect.
    """
    horizon, names = parts["baseline"].shape[1], ("price", "promotion", "events")
    groups = group_names(panel, by) if by else pl.Series([EVERYTHING] * len(panel))
    effects = effects.filter(pl.col("measure") != Measure.LIFT_WITH_PRICE_CUT.value).drop_nulls("value")

    def measured(name: str) -> Floats:
        """Each series' effect: that of its group, or else the overall one, or else none."""
        found = dict(effects.filter(driver=name)["group", "value"].rows())
        return np.array([found.get(group, found.get(EVERYTHING, 0.0)) for group in groups])[:, None]

    logs = np.zeros((len(names), len(panel), horizon))
    for log, name in zip(logs, names, strict=True):
        for driver in (each for each in panel.drivers_of(*GROUPS[name]) if each.known):
            ahead = panel.filled(driver, horizon)[:, -horizon:]
            if driver.labels:
                for code in np.unique(ahead[ahead > 0]).astype(np.int64):
                    log += np.log1p(measured(f"{driver.name}: {driver.labels[code]}")) * (ahead == code)
            elif driver.kind is Kind.PRICE:
                usual = driver.usual(panel.periods, horizon, panel.on_promotion)[:, -horizon:]
                log += measured(driver.name) * np.log(np.where(ahead * usual > 0, ratio(ahead, usual), 1))
            else:
                log += np.log1p(measured(driver.name)) * (ahead > 0)
    own, logs = np.stack([parts[name] for name in names]), logs.clip(0)
    shared = ratio(logs, logs.sum(axis=0), 0) * own.sum(axis=0, where=logs > 0)
    return parts | dict(zip(names, np.where(logs > 0, shared, own), strict=True))


def _at_usual(driver: Driver, panel: Panel, horizon: int) -> Driver | None:
    """The driver with nothing unusual ahead, or None if that changes nothing.

    A driver known only for the past acts through its latest values, so those are set to the earlier level.
    """
    past = len(panel.periods)
    if driver.kind is Kind.OPEN:
        return None
    if driver.known:
        given = driver.filled(panel.periods, horizon, panel.on_promotion)
        usual = driver.usual(panel.periods, horizon, panel.on_promotion)
        values = np.array(np.broadcast_to(usual, given.shape), np.float32)
        values[:, :past] = widen(driver.values, past)
        unchanged = np.allclose(values[:, past:], given[:, past:], equal_nan=True)
        return None if unchanged else replace(driver, values=values)
    recent = panel.freq.periods_in(RECENT_DAYS)
    if driver.labels or past < 2 * recent:
        return None
    values = widen(driver.values, past).copy()
    earlier = known_mean(values[:, -(1 + EARLIER_SPANS) * recent : -recent])[:, None]
    np.copyto(values[:, -recent:], earlier, where=~np.isnan(values[:, -recent:] + earlier))
    return replace(driver, values=values)
