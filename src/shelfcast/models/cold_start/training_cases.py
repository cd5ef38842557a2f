"""What is known about a launch at an origin, worked out the same way for the past and for the future."""

from dataclasses import dataclass, fields

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.drivers import Kind
from shelfcast.models.cold_start.level_effects import PRICE
from shelfcast.models.cold_start.snapshot import Snapshot

# How much has been seen of a series: nothing, its style or item elsewhere, its first sales, or more of them.
UNKNOWN, RELATED, BEGUN, UNDER_WAY = KINDS = range(4)
BEGUN_SHARE = 0.25  # of the ramp-up; the first three weeks' sales are weighed apart from later ones


@dataclass(frozen=True, eq=False)
class TrainingCases:
    """A row for each series, origin and target period. Rates are logarithms, as from `LaunchCurves.log`.

    typical:           the typical launch's rate in the target's ``span`` of age.
    base_predictions:  how far each source of evidence puts the series from that. See `PRIOR_WEIGHTS`.
    level_error:       the standard deviation of the series' level.
    """

    series: Ints
    target: Ints
    step: Ints
    span: Ints
    kind: Ints
    typical: Floats
    base_predictions: Floats
    level_error: Floats
    exposure: Floats

    def take(self, which: Bools | Ints) -> "TrainingCases":
        return TrainingCases(*(getattr(self, field.name)[which] for field in fields(self)))

    @classmethod
    def joined(cls, parts: list["TrainingCases"]) -> "TrainingCases":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, series: Ints, target: Ints) -> "TrainingCases":
        context, origin, (rate, evidence) = snapshot.context, snapshot.origin, snapshot.level
        curves, levels = context.curves, context.regression.levels(origin, context.variances)
        level, effects = curves.log(np.nan_to_num(rate)), levels.effects - snapshot.mean(levels.effects)
        typical = snapshot.mean(level)
        shape, median = snapshot.by_age(typical + effects.sum(axis=1))

        # A lower price in the plan must never lower the forecast.
        planned = any(driver.known for driver in curves.panel.drivers_of(Kind.PRICE))
        if planned and (context.regression.design.T @ levels.effects[:, PRICE])[0] > 0:
            effects[evidence == 0, PRICE] = 0

        # Other evidence gets the weight that a series' own sales leave. Its last week fades further ahead.
        others = 1 - levels.own_weight
        moves = np.column_stack([others[:, None] * effects, levels.own_weight * (level - typical)])
        last_week = curves.log(curves.level(origin, curves.panel.freq.periods_in(7))[0])
        latest = (np.nan_to_num(last_week - typical - moves.sum(axis=1)) * np.minimum(evidence, 1))[series]
        latest *= curves.ramp_up / (curves.ramp_up + target - origin)

        span, under_way = curves.span_of(target - curves.launch[series]), BEGUN_SHARE * curves.ramp_up
        seen = [evidence >= under_way, evidence > 0, np.isin(context.family, context.family[evidence > 0])]
        columns = [np.ones(len(series)), others[series] * median[span], moves[series], latest]
        return cls(
            series=series,
            target=target,
            step=target - origin + 1,
            span=span,
            kind=np.select(seen, [UNDER_WAY, BEGUN, RELATED], UNKNOWN)[series],
            typical=typical + shape[span],
            base_predictions=np.column_stack(columns),
            level_error=np.sqrt(levels.variance[series]),
            exposure=curves.exposure[series, target],
        )
