"""Each series' own response to the plan: the common lift, what substitutes do, and how its group differs.

Dividing demand by it leaves a baseline that promotions have not inflated.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, by_blocks, group_sums, in_rows, known_mean, own_rows, ratio
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.features.response.fixed_effects import Equations, FixedEffectsGLM
from shelfcast.features.response.lift import MAX_LOG_LIFT, Lift, centred, planned, prior_std
from shelfcast.features.roles import Role

CROSS_PRIOR = 0.15  # as shares of the prior standard deviation of the common effect
GROUPS_PRIOR = 0.25
GROUPS_SHRINKAGE = 0.25  # since the series of a group share their luck, however many they are
MAX_GROUPS = 2000
# A price cut deeper than those on record gets only a share of its further lift, after a margin in log lift.
# The deepest cut on record is the series' own, or that which a quarter of the series have had. The share
# rises to 1 between these years of history: damping spares young shops absurd orders, but harms older ones.
UNSEEN_CUT_SHARE, UNSEEN_CUT_MARGIN, SEEN_BY, UNSEEN_CUT_YEARS = 0.4, 0.2, 0.75, (0.5, 1.5)


@dataclass(frozen=True, eq=False)
class Response:
    """``terms`` are numeric drivers, each as itself or, with True, as it is among the series' substitutes.

    ``effects`` add to the lift: terms by the ``labels`` of the column ``by``, after one for any other label.
    """

    lift: Lift
    terms: tuple[tuple[Role, bool], ...] = ()
    by: str | None = None
    labels: tuple[str, ...] = ()
    effects: Floats | None = None
    unseen_cut_share: float = 1.0

    @classmethod
    def fit(cls, panel: Panel, roles: tuple[Role, ...]) -> "Response":
        if not (roles := planned(roles)) or not len(segments := FixedEffectsGLM.from_panel(panel)):
            return cls(Lift({}))
        lift, offset = Lift.within(segments, panel, roles)
        drivers = {role: role.values(panel, 0) for role in roles}
        terms = [(role, False) for role in drivers if not role.labels]
        terms += [
            (role, True)
            for role, _ in terms
            if len(drivers[role]) > 1 and (role.is_price or role.kind is Kind.PROMOTION)
        ]
        share = float(
            np.interp(len(panel.periods) / panel.freq.year, UNSEEN_CUT_YEARS, (UNSEEN_CUT_SHARE, 1))
        )
        if not terms or len(panel) < 2:
            return cls(lift, unseen_cut_share=share)
        response = cls(lift, tuple(terms), unseen_cut_share=share)

        def column(role: Role, cross: bool) -> Floats:
            own = centred(drivers[role], len(panel.periods))
            return segments.column(among_substitutes(panel, role, own) if cross else own)

        columns = np.concatenate([column(role, cross) for role, cross in terms], axis=2)
        own = {role: prior_std(role, columns[..., at]) for at, (role, cross) in enumerate(terms) if not cross}
        priors = np.array([own[role] * (CROSS_PRIOR if cross else 1) for role, cross in terms])
        ceiling = np.array(
            [
                np.inf if not role.is_price else 0 if cross else -lift.effects[role.name][0]
                for role, cross in terms
            ]
        )
        common, offset = segments.common_effects(columns, priors, ceiling, offset)
        return replace(response, effects=common[:, None])._by_group(
            panel, segments, columns, offset, priors, ceiling
        )

    def logs(self, panel: Panel, roles: tuple[Role, ...], horizon: int) -> tuple[Floats, Floats]:
        """The log lift from prices and from all else, over the history and the ``horizon``.

        Each has one row if all series share it. They are shared between callers, and must not be changed.
        """
        roles = tuple(role for role in roles if role.name in self.lift.effects)
        return panel.remembered((self, roles, horizon), lambda: self._logs(panel, roles, horizon))

    def _logs(self, panel: Panel, roles: tuple[Role, ...], horizon: int) -> tuple[Floats, Floats]:
        drivers, history = {role: role.values(panel, horizon) for role in roles}, len(panel.periods)
        terms: list[tuple[Role, Floats, Floats | None]] = []
        if self.effects is not None:
            effects = self.effects[:, panel.codes(self.by, self.labels) if self.by else [0], None]
            terms = [
                (
                    role,
                    effect,
                    among_substitutes(panel, role, centred(drivers[role], history)) if cross else None,
                )
                for (role, cross), effect in zip(self.terms, effects, strict=True)
            ]

        def part(of_price: bool) -> Floats:
            own = {role: values for role, values in drivers.items() if role.is_price == of_price}
            added = [term for term in terms if term[0].is_price == of_price]

            def block(rows: slice) -> Floats:
                total: Floats = np.zeros((1, history + horizon), np.float32)
                for role, values in own.items():
                    total = total + self.lift.log(role, own_rows(values, rows), history)
                for role, effect, rivals in added:
                    moved = centred(own_rows(own[role], rows), history) if rivals is None else rivals[rows]
                    total = total + own_rows(effect, rows) * moved
                return total.clip(-MAX_LOG_LIFT, MAX_LOG_LIFT)

            count = max(map(len, [*own.values(), *(effect for _, effect, _ in added)]), default=1)
            return by_blocks(block, (count, history + horizon))

        return _damped_beyond_history(part(True), history, self.unseen_cut_share), part(False)

    def elasticities(self, panel: Panel, roles: tuple[Role, ...]) -> dict[str, float]:
        """By price column: the elasticity of the panel's total when all its prices move alike."""
        prices = [role for role in roles if role.kind is Kind.PRICE and role.is_price]
        found = {
            role.name: float(self.lift.effects[role.name][0])
            for role in prices
            if role.name in self.lift.effects
        }
        volume = known_mean(panel.demand, otherwise=0) + 1e-9
        for at, (role, cross) in enumerate(self.terms):
            if self.effects is not None and role.name in found and not cross:
                own = self.effects[at, panel.codes(self.by or "", self.labels)]
                found[role.name] += float(np.average(own, weights=volume))
        return found

    def own_effects(self, panel: Panel, role: Role) -> Floats:
        """Each series' change in log demand per unit of a numeric driver, when its substitutes move alike."""
        effects = np.full(len(panel), float(self.lift.effects[role.name][0]))
        if self.effects is not None and (role, False) in self.terms:
            effects += self.effects[self.terms.index((role, False)), panel.codes(self.by or "", self.labels)]
        return effects

    def _by_group(
        self,
        panel: Panel,
        segments: FixedEffectsGLM,
        columns: Floats,
        offset: Floats,
        priors: Floats,
        ceiling: Floats,
    ) -> "Response":
        """Let the groups of one column differ, if the evidence for that outweighs its cost in parameters."""
        found, sampled = segments.equations(columns, offset), panel.attributes[segments.series]
        names = [c.name for c in sampled if not c.dtype.is_float() and 1 < c.n_unique() <= MAX_GROUPS]
        groups = {name: group_numbers(sampled, [name]) for name in names}
        gains = {name: _group_step(found.of_groups(groups[name]), priors, 0)[1] for name in names}
        if self.effects is None or not gains or gains[by := max(gains, key=gains.__getitem__)] <= 0:
            return self
        changes = _group_step(found.of_groups(groups[by]), priors, 0)[0]
        for _ in range(2):
            found = segments.equations(columns, offset + (columns @ changes[groups[by], :, None])[..., 0])
            changes = changes + _group_step(found.of_groups(groups[by]), priors, changes)[0]
        labels = sampled[by].cast(pl.String).fill_null("").gather(np.unique(groups[by], return_index=True)[1])
        effects = np.minimum(self.effects + np.pad(changes, ((1, 0), (0, 0))).T, ceiling[:, None])
        return replace(self, by=by, labels=tuple(labels), effects=effects.astype(np.float32))


def _damped_beyond_history(log_lift: Floats, history: int, share: float) -> Floats:
    """One elasticity fits the prices on record, but a short history overstates it far below them.

    >>> _damped_beyond_history(np.array([[0, 0, 0.8, 0.5, 2.0]]), 3, 0.4).astype(float).round(1).tolist()
    [[0.0, 0.0, 0.8, 0.5, 1.4]]
    """
    if share == 1:
        return log_lift
    medians = in_rows(lambda rows: np.median(log_lift[rows, :history], axis=1, keepdims=True), log_lift)
    usual = np.concatenate(medians)
    rise = log_lift[:, :history].max(axis=1, keepdims=True) - usual
    if not rise.any():  # the elasticity is then the cautious default
        return log_lift
    seen = usual + np.maximum(rise, np.quantile(rise[rise > 0], SEEN_BY)) + UNSEEN_CUT_MARGIN
    return by_blocks(
        lambda rows: np.minimum(log_lift[rows], seen[rows] + share * (log_lift[rows] - seen[rows])),
        log_lift.shape,
    )


def _group_step(found: Equations, priors: Floats, changes: Floats | float) -> tuple[Floats, float]:
    """Newton's step for each group's own effects, and the log evidence for having them."""
    precision = np.diag(
        (GROUPS_PRIOR * priors) ** -2.0 + GROUPS_SHRINKAGE * np.diag(found.hessian.mean(axis=0))
    )
    gradient = found.gradient - changes * np.diag(precision)
    step = np.linalg.solve(found.hessian + precision, gradient[..., None])[..., 0]
    cost = np.linalg.slogdet(found.hessian + precision)[1] - np.linalg.slogdet(precision)[1]
    return step.clip(-priors, priors), float((step * gradient).sum() - 2 * cost.sum())


def among_substitutes(panel: Panel, role: Role, departed: Floats) -> Floats:
    """A driver among the other listed series of the same location and shelf, large sellers counting most.

    For a price it is the series' own against theirs, so that cutting all prices alike changes nothing here.
    """
    columns = {name.lower(): name for name in panel.items.columns}
    shelf = [columns[name] for name in role.shelves if name in columns][:1]
    groups: Ints = panel.groups([*shelf, *([panel.location] if panel.location else [])])
    volume, periods = known_mean(panel.demand, otherwise=0).astype(np.float32), np.arange(departed.shape[1])
    size = volume[:, None] * panel.listed(periods)
    sizes, sums = (group_sums(each, groups).astype(np.float32) for each in (size, size * departed))

    def among(rows: slice) -> Floats:
        own, others = own_rows(departed, rows), sizes[groups[rows]] - size[rows]
        share = ratio(1, np.where(others > 1e-3 * size[rows], others, 0), 0)
        substitutes = (sums[groups[rows]] - size[rows] * own) * share
        return np.asarray((own - substitutes) * (share > 0) if role.is_price else substitutes)

    return by_blocks(among, size.shape)
