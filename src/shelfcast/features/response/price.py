"""The forecast's response to a markdown, with its uncertainty."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, ratio
from shelfcast.core.drivers import Kind
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.panel import Panel
from shelfcast.core.selling_prices import price_drivers
from shelfcast.features.response.fixed_effects import CALENDAR_STD, FixedEffectsGLM
from shelfcast.features.response.lift import (
    MAX_LOG_LIFT,
    PRIOR_ELASTICITY,
    PRIOR_ELASTICITY_STD,
    planned,
    prior_std,
    role_columns,
)
from shelfcast.features.response.model import Response
from shelfcast.features.roles import Role, roles_of

TYPICAL_SHARE = 0.7  # of the price: the markdown at which a discount's effect is given as an elasticity
# How far one style's elasticity strays from its group's, as a share of that. It is a judgement: a style is
# cut too seldom for its own history to measure this.
STYLE_SPREAD = 0.3


@dataclass(frozen=True, eq=False)
class PriceResponse(ByKey):
    """At a share of the full price, demand is ``share ** power * exp(slope * (share - 1))`` times as large.

    The power comes from a price column and the slope from a discount column. Both are those of a cut for the
    whole range, as what one style takes from its neighbours is no gain.

    error:    the standard error of the `elasticity`.
    columns:  the drivers through which a markdown moves the forecast.

    >>> PriceResponse.stated(-2, 1).lift(np.array([0.5])).tolist()
    [4.0]
    """

    power: Floats
    slope: Floats
    error: float
    columns: tuple[str, ...] = ()

    @classmethod
    def stated(cls, elasticity: float, count: int, error: float = 0.0) -> "PriceResponse":
        return cls(np.full(count, float(elasticity)), np.zeros(count), error)

    @classmethod
    def fit(cls, panel: Panel) -> "PriceResponse":
        """That of each series, from the `Response` that the default model fits to the same panel."""
        roles, names = planned(roles_of(panel)), [driver.name for driver in price_drivers(panel) if driver]
        prices = {role.kind: role for role in roles if role.name in names}
        if not prices or not len(segments := FixedEffectsGLM.from_panel(panel)):
            return cls.stated(PRIOR_ELASTICITY, len(panel), PRIOR_ELASTICITY_STD)
        response, drivers = Response.fit(panel, roles), {role: role.values(panel, 0) for role in roles}
        columns = {role: role_columns(role, values, segments) for role, values in drivers.items()}
        moves = dict.fromkeys(prices.values(), 1.0)
        if len(prices) > 1:  # the price may be before the discount, and then a markdown leaves it as it is
            price, discount = columns[prices[Kind.PRICE]], columns[prices[Kind.DISCOUNT]]
            if not (discount**2).sum() > 0:
                del moves[prices[Kind.DISCOUNT]]
            elif ratio((price * discount).sum(), (discount**2).sum()) < 0.5:
                del moves[prices[Kind.PRICE]]
        if Kind.DISCOUNT in prices and prices[Kind.DISCOUNT] in moves:
            moves[prices[Kind.DISCOUNT]] = (TYPICAL_SHARE - 1) / np.log(TYPICAL_SHARE)
        effects = {role.kind: response.own_effects(panel, role) for role in moves}
        logs = segments.cells(np.add(*response.logs(panel, roles, 0)))
        power, slope = (effects.get(kind, np.zeros(len(panel))) for kind in (Kind.PRICE, Kind.DISCOUNT))
        return cls(
            power, slope, _standard_error(segments, columns, logs, moves), tuple(r.name for r in moves)
        )

    @property
    def elasticity(self) -> Floats:
        return np.asarray(self.power + self.slope * (TYPICAL_SHARE - 1) / np.log(TYPICAL_SHARE))

    @property
    def std(self) -> Floats:
        """Of one style's elasticity."""
        return np.asarray(np.hypot(self.error, STYLE_SPREAD * self.elasticity))

    def lift(self, share: Floats, score: float = 0.0) -> Floats:
        """Demand at a ``share`` of the full price over that at the full price, with a row for each of its
        own, if the response is ``score`` standard deviations stronger than estimated."""
        power, slope, std = (
            np.reshape(each, (-1,) + (1,) * (share.ndim - 1)) for each in (self.power, self.slope, self.std)
        )
        logs = ((power - score * std) * np.log(share) + slope * (share - 1)).clip(-MAX_LOG_LIFT, MAX_LOG_LIFT)
        return np.asarray(np.exp(np.where(share < 1, np.maximum(logs, 0), np.minimum(logs, 0))))


def _standard_error(
    segments: FixedEffectsGLM, columns: dict[Role, Floats], logs: Floats, moves: dict[Role, float]
) -> float:
    """Of the effect of ``moves`` in some drivers, when the others and the calendar are estimated too."""
    blocks = [*columns.values(), segments.calendar]
    sizes = [block.shape[2] for block in blocks]
    priors = np.repeat([*(prior_std(role, block) for role, block in columns.items()), CALENDAR_STD], sizes)
    direction = np.repeat([*(moves.get(role, 0.0) for role in columns), 0.0], sizes)
    hessian = segments.equations(np.concatenate(blocks, axis=2), logs, summed=True).hessian[0]
    return float(np.sqrt(direction @ np.linalg.solve(hessian + np.diag(priors**-2.0), direction)))
