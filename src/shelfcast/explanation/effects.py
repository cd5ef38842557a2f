"""What the history says about each driver: how much it matters, its lift, and price elasticity."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import chain

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.compiled import in_threads
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.explanation.observations import Observations, log_share, observe
from shelfcast.explanation.regression import INSEPARABLE_VIF, EffectsFit, linear, poisson
from shelfcast.features.response.model import Response
from shelfcast.features.roles import roles_of

HALF_WEIGHT_LEVEL = 5.0  # A series that sells this much a period counts half, as less is mostly chance.
MIN_PRICE_CUT = 0.01  # A smaller mean cut during a promotion is rounding.
MAX_LIFT = 1000  # A larger estimate says only that the history has no answer.
LIFTS = (Kind.PROMOTION, Kind.DISCOUNT, Kind.EVENT)
EVERYTHING = "all"


class Measure(StrEnum):
    ELASTICITY = "elasticity"
    LIFT = "lift"
    LIFT_WITH_PRICE_CUT = "lift with price cut"


_INTERVAL = {"low": pl.Float64, "high": pl.Float64}
_RANKING = {
    "driver": pl.String,
    "kind": pl.String,
    "known_ahead": pl.Boolean,
    "coefficient": pl.Float64,
    **_INTERVAL,
    "vif": pl.Float64,
    "collinear_with": pl.String,
}
_EFFECTS = {
    "group": pl.String,
    "driver": pl.String,
    "measure": pl.String,
    "value": pl.Float64,
    **_INTERVAL,
    "collinear_with": pl.String,
}


def rank_drivers(panel: Panel, seed: int = 0) -> pl.DataFrame:
    """The drivers by the size of their standardised coefficient in one multiple linear regression.

    The target is the `log_share` of demand in its series' mean. ``low`` and ``high`` bound a 95% interval,
    and are null for a driver that cannot be told from others at all.

    >>> from shelfcast.core.drivers import Driver
    >>> deal = np.array([[0, 0, 1, 0] * 5], np.float32)
    >>> panel = Panel.from_arrays(10 + 20 * deal, drivers=(Driver("deal", Kind.PROMOTION, True, deal),))
    >>> rank_drivers(panel).select("rank", "driver", pl.col("coefficient").round(2)).row(0)
    (1, 'deal', 1.0)
    """
    rows, ranked = observe(panel, seed), []
    target, weights = log_share(rows.demand, rows.level), rows.level / (rows.level + HALF_WEIGHT_LEVEL)
    if fit := linear(rows, rows.regressors, target, weights):
        for index, regressor in enumerate(fit.regressors):
            unit = np.eye(len(fit.regressors))[index] * fit.scatter[index]
            value, *interval = fit.estimate(unit)
            bounds = interval if fit.vif[index] < INSEPARABLE_VIF else (None, None)
            about = regressor.name, str(regressor.driver.kind), regressor.driver.known
            ranked.append((*about, value, *bounds, fit.vif[index], fit.collinear_with(index)))
    table = pl.DataFrame(ranked, _RANKING, orient="row")
    return table.sort(-pl.col("coefficient").abs(), "driver").with_row_index("rank", 1)


def measure_effects(panel: Panel, by: str | None = None, seed: int = 0) -> pl.DataFrame:
    """Lift and elasticity for everything (group "all"), and for each value of the attribute ``by``.

    elasticity:           the percentage change in demand when the group's prices are 1% higher. It is the one
                          that forecasts and scenarios use; the regression here gives its interval.
    lift:                 the share added by a promotion or event of its usual size, at the same price.
    lift with price cut:  the same, with the price cut that usually goes with it.

    Outcomes such as page views are left out. A promotion works partly through them, so holding them
    still would hide that part of its lift. A value is null where the history cannot separate it.
    """
    roles = tuple(role for role in roles_of(panel) if role.known)
    response = Response.fit(panel, roles)

    def effects(part: Panel) -> Iterator[tuple[object, ...]]:
        return _effects(observe(part, seed), response.elasticities(part, roles))

    found = [(EVERYTHING, *effect) for effect in effects(panel)]
    if by and found:
        groups, names = panel.groups([by]), group_names(panel, by)

        def of_group(group: int) -> list[tuple[object, ...]]:
            members = np.flatnonzero(groups == group)
            return [(names[int(members[0])], *row) for row in effects(panel.select(members))]

        with step("Measuring lift and elasticity"):
            found += chain.from_iterable(in_threads(of_group, range(groups.max() + 1)))
    return pl.DataFrame(found, _EFFECTS, orient="row")


def group_names(panel: Panel, by: str) -> pl.Series:
    """Each series' ``group`` in the table of effects. A user's own "all" is kept apart from `EVERYTHING`."""
    return panel.items[by].cast(pl.String).fill_null("").replace(EVERYTHING, f"{by} {EVERYTHING}")


def _effects(rows: Observations, elasticities: dict[str, float]) -> Iterator[tuple[object, ...]]:
    causes = [
        regressor
        for regressor in rows.regressors
        if regressor.driver.known and regressor.driver.kind is not Kind.TRAFFIC
    ]
    if not (fit := poisson(rows, causes)):
        return
    for index, regressor in enumerate(fit.regressors):
        if regressor.name in elasticities and fit.vif[index] < INSEPARABLE_VIF:
            fit = fit.given(index, elasticities[regressor.name])
    for index, regressor in enumerate(fit.regressors):
        unit, collinear = np.eye(len(fit.regressors))[index], fit.collinear_with(index)
        separable, active = fit.vif[index] < INSEPARABLE_VIF, regressor.values > 0
        if regressor.name in rows.price_cut:
            yield (
                regressor.name,
                Measure.ELASTICITY.value,
                *(fit.estimate(unit) if separable else [None] * 3),
                collinear,
            )
        elif regressor.driver.kind in LIFTS and active.any():
            size = unit * regressor.values[active].mean()
            yield (
                regressor.name,
                Measure.LIFT.value,
                *(_lift(fit, size) if separable else [None] * 3),
                collinear,
            )
            cuts = [
                rows.price_cut[t.name][active].mean() if t.name in rows.price_cut else 0
                for t in fit.regressors
            ]
            if min(cuts) < -MIN_PRICE_CUT:
                yield regressor.name, Measure.LIFT_WITH_PRICE_CUT.value, *_lift(fit, size + cuts), None


def _lift(fit: EffectsFit, change: Floats) -> list[float | None]:
    return [float(np.expm1(log)) if log < np.log(MAX_LIFT) else None for log in fit.estimate(change)]
