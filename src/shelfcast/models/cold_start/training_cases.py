"""What is known about a launch at an origin, worked out the same way for the past and for the future."""

from dataclasses import dataclass, fields, replace

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.drivers import Kind
from shelfcast.models.cold_start.similarity import Similarity
from shelfcast.models.cold_start.snapshot import Snapshot

# How much has been seen of a series: nothing, its relatives, its first sales, or more of them.
UNKNOWN, RELATED, BEGUN, UNDER_WAY = KINDS = range(4)
OPINIONS = ("constant", "look-alikes' level", "look-alikes' shape", "effects", "price", "latest sales")


@dataclass(frozen=True, eq=False)
class TrainingCases:
    """A row for each series, origin and target period. Rates are logarithms, as from `LaunchCurves.log`.

    average:   the average launch's rate at the target's age.
    opinions:  rows by `OPINIONS`: how far each puts the series from that.
    features:  rows by whatever else may matter. The first is the price, and no other depends on the plan's.
    doubt:     the standard deviation of the series' level.
    """

    series: Ints
    target: Ints
    step: Ints
    kind: Ints
    average: Floats
    opinions: Floats
    features: Floats
    doubt: Floats
    exposure: Floats

    def __len__(self) -> int:
        return len(self.series)

    def take(self, which: Bools | Ints) -> "TrainingCases":
        return replace(self, **{field.name: getattr(self, field.name)[which] for field in fields(self)})

    @classmethod
    def joined(cls, parts: list["TrainingCases"]) -> "TrainingCases":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def of(
        cls, past: Snapshot, series: Ints, target: Ints, similarity: Similarity, variances: dict[str, float]
    ) -> "TrainingCases":
        lives, traits, origin = past.shop.lives, past.shop.traits, past.origin
        rows, row_of = np.unique(series, return_inverse=True)
        launch = lives.launch[series].astype(np.int64)
        span = lives.span_of(target - launch)
        # A price that the plan can change may act only where it cannot lower demand by falling.
        planned = any(driver.known for driver in lives.panel.drivers_of(Kind.PRICE))
        alike = past.look_alike_curves(rows, similarity, by_price=not planned)
        alike_level, alike_shape = alike[row_of, -1], alike[row_of, span] - alike[row_of, -1]
        levels = past.shop.effects.levels(origin, variances)
        falls = not planned or levels.price @ traits.price <= 0
        rate, evidence = (values[series] for values in past.level)
        own = levels.own[series] + np.where(evidence > 0, levels.price[series], 0) - past.average[-1]
        price = np.where((evidence == 0) & falls, levels.price[series], 0)
        latest = lives.log(lives.level(origin, lives.panel.freq.periods_in(7))[0][series]) - past.average[-1]
        turn = (
            np.nan_to_num(latest - own)
            * np.minimum(evidence, 1)
            * (lives.youth / (lives.youth + target - origin))
        )
        relatives = _relatives(past)[series]
        periods, year = lives.panel.periods, len(lives.panel.periods) > lives.panel.freq.year
        features = [
            traits.price[series],
            alike_level,
            alike_shape,
            own,
            own - alike_level,
            levels.traits[series] - past.average[-1],
            lives.log(rate) - past.average[-1] - own,
            turn,
            evidence,
            relatives,
            np.sqrt(levels.traits_doubt[series]),
            target - launch,
            target - origin,
            origin - launch,
            lives.opening[series],
            np.log(lives.season[series, target]),
            periods.year_share(target) * year,
            periods.year_share(launch) * year,
            *past.shop.rollout[series].T,
        ]
        young = np.where(evidence < lives.youth / 4, BEGUN, UNDER_WAY)
        return cls(
            series=series,
            target=target,
            step=target - origin + 1,
            kind=np.where(evidence > 0, young, np.where(relatives > 0, RELATED, UNKNOWN)),
            average=past.average[span],
            opinions=np.column_stack([np.ones(len(series)), alike_level, alike_shape, own, price, turn]),
            features=np.column_stack(features).astype(np.float32),
            doubt=np.sqrt(levels.doubt[series]),
            exposure=lives.exposure[series, target],
        )


def _relatives(past: Snapshot) -> Floats:
    """For each series, how many of the same item or style have sales."""
    family = past.shop.family
    return np.bincount(family + 1, (past.level[1] > 0) & (family >= 0)).astype(np.float64)[family + 1]
