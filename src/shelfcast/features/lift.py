"""How much the plan multiplies demand: one Poisson regression over all series.

Each stretch of a series is compared with its own mean, so trends and differences between series drop out.
Dividing by the lift leaves a baseline that promotions have not inflated.
"""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, known_mean, ratio
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.roles import Role
from shelfcast.features.smoothing import Spans

MOST_CELLS = 100_000
MOST_LOG_LIFT = 3.5
PRIOR_STD = 0.5  # of the effect of a flag, or of two standard deviations of a number
PRIOR_ELASTICITY_STD = 2.0


@dataclass(frozen=True, eq=False)
class Lift:
    """By driver name: the change in log demand per unit, or per label."""

    effects: dict[str, Floats]

    @classmethod
    def fit(cls, panel: Panel, roles: tuple[Role, ...]) -> "Lift":
        roles = tuple(role for role in roles if role.known and role.kind is not Kind.OPEN)
        series, periods = _stretches(panel)
        if not roles or not len(series):
            return cls({})
        demand = panel.demand[series, periods]
        columns = [_columns(role, role.values(panel, 0), series, periods) for role in roles]
        priors = [_prior_std(role, block) for role, block in zip(roles, columns, strict=True)]
        if panel.freq is Freq.DAY:
            columns.append(np.eye(7, dtype=np.float32)[panel.periods.weekdays()[periods]])
            priors.append(np.ones(7))
        edges = np.cumsum([len(prior) for prior in priors])
        prices = edges[[at for at, role in enumerate(roles) if role.is_price]] - 1
        effects = _poisson(demand, np.concatenate(columns, axis=2), np.concatenate(priors), prices)
        return cls({role.name: part for role, part in zip(roles, np.split(effects, edges), strict=False)})

    def factor(self, drivers: dict[Role, Floats], history: int, width: int) -> Floats:
        """The multiplier for each period, around 1 over the history; one row if all series share it."""
        total: Floats = np.zeros((1, width), np.float32)
        for role, values in drivers.items():
            if (effect := self.effects.get(role.name)) is None:
                continue
            if role.labels:
                total = total + np.append(np.float32(0), effect)[values.astype(np.int64)]
            else:
                usual = known_mean(values[:, :history]).astype(np.float32)[:, None]
                total = total + np.nan_to_num(effect[0] * (values - usual))
        return np.exp(np.clip(total, -MOST_LOG_LIFT, MOST_LOG_LIFT))


def _stretches(panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """Indices, stretch by period, of evenly spread stretches with sales in them."""
    length = min(2 * Spans.of(panel.freq).window, len(panel.periods))
    skipped = len(panel.periods) % length
    series, stretch = np.nonzero((panel.demand[:, skipped:] > 0).reshape(len(panel), -1, length).any(axis=2))
    chosen = np.linspace(0, len(series) - 1, min(len(series), MOST_CELLS // length)).astype(np.int64)
    return series[chosen, None], skipped + stretch[chosen, None] * length + np.arange(length)


def _columns(role: Role, values: Floats, series: np.ndarray, periods: np.ndarray) -> Floats:
    cells = values[series * (len(values) > 1), periods]
    if role.labels:
        return np.eye(len(role.labels), dtype=np.float32)[cells.astype(np.int64), 1:]
    return np.nan_to_num(cells - known_mean(cells)[:, None]).astype(np.float32)[..., None]


def _prior_std(role: Role, columns: Floats) -> Floats:
    if role.is_price:
        return np.array([PRIOR_ELASTICITY_STD])
    if role.labels:
        return np.full(columns.shape[2], PRIOR_STD)
    return np.array([PRIOR_STD / max(min(4 * columns.std(), np.ptp(columns)), np.ptp(columns) / 4, 1e-6)])


def _poisson(demand: Floats, columns: Floats, prior_std: Floats, prices: np.ndarray) -> Floats:
    """Newton's method on the likelihood given each stretch's total. Price effects stay at or under zero."""
    shown = ~np.isnan(demand)
    level = known_mean(demand)[:, None]
    scaled = np.nan_to_num(demand) / np.sqrt(level * level.mean())
    effects, free = np.zeros(len(prior_std)), np.ones(len(prior_std), np.bool_)
    for _ in range(7):
        share = np.exp(np.clip(columns @ effects.astype(np.float32), -20, 20)) * shown
        share /= share.sum(axis=1, keepdims=True)
        expected = share * scaled.sum(axis=1, keepdims=True)
        centred = (columns - share[:, None] @ columns).reshape(-1, len(effects))
        dispersion = max(float(ratio((scaled - expected) ** 2, expected, 0).sum() / shown.sum()), 1e-4)
        penalty = dispersion / prior_std**2
        curvature = (centred.T * expected.ravel().astype(np.float32)) @ centred + np.diag(penalty)
        slope = (scaled - expected).ravel().astype(np.float32) @ centred - penalty * effects
        change = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        effects[free] += change / max(1, np.abs(change / prior_std[free]).max(initial=0) / 2)
        free[prices] &= effects[prices] <= 0
        effects *= free
    return effects.astype(np.float32)
