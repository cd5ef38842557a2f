"""How much the plan multiplies demand, the same for all series."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Floats, by_blocks, known_mean
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.features.response.fixed_effects import FixedEffectsGLM
from shelfcast.features.roles import Role

MAX_LOG_LIFT = 3.5
PRIOR_STD = 0.5  # of the effect of a flag, or of the usual range of a number
# A price that has never moved is expected to leave revenue unchanged. Most estimates lie from 0 to -4.
PRIOR_ELASTICITY, PRIOR_ELASTICITY_STD = -1.0, 1.5


@dataclass(frozen=True, eq=False)
class Lift:
    """By driver name: the change in log demand per unit, or per label. That of a price is never positive."""

    effects: dict[str, Floats]

    @classmethod
    def fit(cls, panel: Panel, roles: tuple[Role, ...]) -> "Lift":
        roles = planned(roles)
        if not roles or not len(segments := FixedEffectsGLM.from_panel(panel)):
            return cls({})
        return cls.within(segments, panel, roles)[0]

    @classmethod
    def within(
        cls, segments: FixedEffectsGLM, panel: Panel, roles: tuple[Role, ...]
    ) -> tuple["Lift", Floats]:
        """The lift of `planned` roles, and the log lift that it and the calendar give each cell."""
        columns = [role_columns(role, role.values(panel, 0), segments) for role in roles]
        sizes = [block.shape[2] for block in columns]
        priors = np.repeat(
            [prior_std(role, block) for role, block in zip(roles, columns, strict=True)], sizes
        )
        ceiling = np.repeat([0 if role.is_price else np.inf for role in roles], sizes)
        expected = np.where(ceiling == 0, PRIOR_ELASTICITY, 0)
        effects, logs = segments.common_effects(
            np.concatenate(columns, axis=2), priors, ceiling, None, expected
        )
        parts = np.split(effects, np.cumsum(sizes)[:-1])
        return cls({role.name: part for role, part in zip(roles, parts, strict=True)}), logs

    def log(self, role: Role, values: Floats, history: int) -> Floats:
        """One driver's part of the log lift, around 0 over the first ``history`` periods."""
        effect = self.effects[role.name]
        if role.labels:
            return np.append(np.float32(0), effect)[values.astype(np.int64)]
        return np.asarray(effect[0] * centred(values, history))

    def factor(self, drivers: dict[Role, Floats], history: int, width: int) -> Floats:
        """The multiplier for each period; one row if all series share it."""
        logs = (
            self.log(role, values, history) for role, values in drivers.items() if role.name in self.effects
        )
        total: Floats = sum(logs, np.zeros((1, width), np.float32))
        return np.asarray(np.exp(total.clip(-MAX_LOG_LIFT, MAX_LOG_LIFT)))


def planned(roles: tuple[Role, ...]) -> tuple[Role, ...]:
    """The drivers that have a lift."""
    return tuple(role for role in roles if role.known and role.kind is not Kind.OPEN)


def centred(values: Floats, history: int) -> Floats:
    """A driver less each series' mean over the history; 0 where it is not known."""

    def block(rows: slice) -> Floats:
        moved = values[rows] - known_mean(values[rows, :history]).astype(np.float32)[:, None]
        moved[np.isnan(moved)] = 0
        return moved

    return by_blocks(block, values.shape)


def prior_std(role: Role, columns: Floats) -> float:
    """How large an effect to expect per unit of a driver, before seeing any sales."""
    if role.is_price:
        return PRIOR_ELASTICITY_STD
    if role.labels:
        return PRIOR_STD
    return PRIOR_STD / max(float(np.clip(4 * columns.std(), np.ptp(columns) / 4, np.ptp(columns))), 1e-6)


def role_columns(role: Role, values: Floats, segments: FixedEffectsGLM) -> Floats:
    if role.labels:
        return np.eye(len(role.labels), dtype=np.float32)[segments.cells(values).astype(np.int64), 1:]
    return segments.column(values)
