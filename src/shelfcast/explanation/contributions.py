"""Each forecast split into parts that add up to its mean, for any model.

The model forecasts with every driver at its usual value, and then again as each group of drivers is put
back. What a step adds is that group's part. This is done in one order and in the reverse, so that two groups
share equally what they add only together, as their Shapley values do.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from shelfcast.core.arrays import Floats, known_mean, widen
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.core.progress import tracked
from shelfcast.explanation.season import without_season

GROUPS = {
    "price": (Kind.PRICE, Kind.DISCOUNT),
    "promotion": (Kind.PROMOTION,),
    "events": (Kind.EVENT,),
    "traffic": (Kind.TRAFFIC,),
    "other": (Kind.WEATHER, Kind.UPLIFT, Kind.OTHER),
}
PARTS = ("baseline", "season", *GROUPS)
RECENT_DAYS = 28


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
    calm = {d.name: usual for d in panel.drivers if (usual := _at_usual(d, panel, horizon)) is not None}
    moving = [name for name, kinds in GROUPS.items() if any(d.name in calm for d in panel.drivers_of(*kinds))]
    orders = moving, moving[::-1]
    steps = [[frozenset(order[:count]) for count in range(len(order) + 1)] for order in orders]
    means = {frozenset(moving): mean}
    for present in tracked("Splitting the forecast", list({*steps[0], *steps[1]} - set(means))):
        kinds = {kind for name in present for kind in GROUPS[name]}
        drivers = [d if d.kind in kinds else calm.get(d.name, d) for d in panel.drivers]
        means[present] = fitted.predict(panel.with_drivers(drivers)).mean[:, :horizon]
    undriven = means[frozenset()]
    baseline = without_season(undriven, panel) if seasonal else undriven
    parts = {"baseline": baseline, "season": undriven - baseline}
    for before, after in (pair for sets in steps for pair in pairwise(sets)):
        (name,) = after - before
        parts[name] = parts.get(name, 0) + (means[after] - means[before]) / len(orders)
    return {name: parts.get(name, np.zeros_like(mean)) for name in PARTS}


def _at_usual(driver: Driver, panel: Panel, horizon: int) -> Driver | None:
    """The driver with nothing unusual ahead, or None if that changes nothing.

    One known only for the past acts through its latest values, so those go back to the level before them.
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
    earlier = known_mean(values[:, -4 * recent : -recent])[:, None]
    np.copyto(values[:, -recent:], earlier, where=~np.isnan(values[:, -recent:] + earlier))
    return replace(driver, values=values)
