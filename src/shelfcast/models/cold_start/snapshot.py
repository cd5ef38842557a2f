"""The shop as it stood at an origin: the average launch, and each new series' look-alikes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Floats, Ints, carry_forward, evenly, known_mean
from shelfcast.models.cold_start.attributes import Traits, families
from shelfcast.models.cold_start.launch_curves import LaunchCurves
from shelfcast.models.cold_start.level_effects import Effects
from shelfcast.models.cold_start.similarity import PRICE, Examples, Similarity, matches

MAX_LAUNCHES, MAX_ESTABLISHED, MAX_RELATIVES = 2000, 300, 1000  # candidates for look-alike
ROWS_AT_ONCE = 256
CANDIDATES_IN_TRAINING = 200


@dataclass(frozen=True, eq=False)
class Shop:
    """A panel, prepared for questions about its launches."""

    lives: LaunchCurves
    traits: Traits

    @classmethod
    def of(cls, lives: LaunchCurves) -> "Shop":
        return cls(lives, Traits.of(lives.panel, lives.price))

    @cached_property
    def effects(self) -> Effects:
        return Effects.of(self.lives, self.traits)

    @cached_property
    def family(self) -> Ints:
        return families(self.lives.panel)

    def independent(self, rows: Ints) -> int:
        """How many different styles or items some series are."""
        return len(np.unique(np.where(self.family[rows] < 0, -1 - rows, self.family[rows])))

    @cached_property
    def rollout(self) -> Floats:
        """Series by what the launch dates tell: how many series start in the same period, how many of its
        family do, and how long after the first of its family."""
        launch = np.nan_to_num(self.lives.launch, nan=-1).clip(min=-1).astype(np.int64) + 1
        family = np.where(self.family < 0, self.family.max() + 1 + np.arange(len(launch)), self.family)
        _, together, counts = np.unique(family * (launch.max() + 1) + launch, False, True, True)
        first = np.full(family.max() + 1, launch.max())
        np.minimum.at(first, family, launch)
        return np.column_stack([np.bincount(launch)[launch], counts[together], launch - first[family]])


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The shop as it stood when ``origin`` periods had passed."""

    shop: Shop
    origin: int

    @cached_property
    def level(self) -> tuple[Floats, Floats]:
        return self.shop.lives.level(self.origin)

    @cached_property
    def candidates(self) -> Ints:
        """The latest launches, and a sample of the series that were always there."""
        lives, known = self.shop.lives, self.level[1] > 0
        launches = np.flatnonzero(known & lives.launched)
        launches = launches[np.argsort(-lives.launch[launches], kind="stable")]
        # The latest in full and a thinning sample of the others, so that last year's season is among them.
        at = np.linspace(0, 1, min(len(launches), MAX_LAUNCHES))
        skipped = (len(launches) - len(at)) * at**2
        launches = launches[np.arange(len(at)) + skipped.astype(np.int64)]
        established = np.flatnonzero(known & ~lives.launched)
        room = MAX_ESTABLISHED + MAX_LAUNCHES - len(launches)
        return np.concatenate([launches, evenly(established, room)])

    @cached_property
    def average(self) -> Floats:
        """By span of age, the logarithm of the average launch's rate. Established series fill in for it."""
        lives, pool = self.shop.lives, self.candidates
        level = lives.log(self.level[0][pool])
        launches = pool[lives.launched[pool]]
        weight = 0.5 ** ((self.origin - lives.launch[launches]) / (2 * lives.panel.freq.year))
        overall = known_mean(level, otherwise=np.log(lives.floor))
        mean = (weight @ level[lives.launched[pool]] + overall) / (weight.sum() + 1)
        curves = lives.log(lives.by_age(launches, self.origin)) - level[lives.launched[pool], None]
        evidence = weight @ ~np.isnan(curves)
        shape = np.where(evidence > 0, weight @ np.nan_to_num(curves) / (evidence + 1), np.nan)
        return np.asarray(np.append(np.nan_to_num(carry_forward(shape[None])[0]), 0) + mean)

    def curves(self, pool: Ints) -> Floats:
        """Pool by spans of age, then the level: log rates against the average launch's, NaN if not reached.

        An established series is taken to have launched at its present level.
        """
        lives = self.shop.lives
        level = lives.log(self.level[0][pool])[:, None] - self.average[-1]
        by_age = lives.log(lives.by_age(pool, self.origin)) - self.average[:-1]
        by_age = np.where(lives.launched[pool, None], by_age, level)
        early = by_age[:, lives.span_of(np.arange(lives.youth))]
        return np.column_stack([by_age, known_mean(early, otherwise=level[:, 0])]).astype(np.float32)

    def pool(self, rows: Ints) -> Ints:
        """The candidates for some series: the usual ones, and the same items or styles elsewhere."""
        family = self.shop.family
        related = np.isin(family, family[rows]) & (family >= 0) & (self.level[1] > 0)
        return np.union1d(self.candidates, evenly(np.flatnonzero(related), MAX_RELATIVES))

    def attention(
        self, rows: Ints, similarity: Similarity, by_price: bool
    ) -> Iterator[tuple[Ints, Floats, Floats]]:
        """For each block of rows: its pool, the weights (rows by pool), and the average launch's weight."""
        for start in range(0, len(rows), ROWS_AT_ONCE):
            block = rows[start : start + ROWS_AT_ONCE]
            pool = self.pool(block)
            found = matches(self.shop.lives, self.shop.traits, block, pool)
            scores = similarity.scores(each for each in found if by_price or each[0] != PRICE)
            scores[block[:, None] == pool] = -np.inf
            yield pool, *similarity.weights(scores)

    def look_alike_curves(self, rows: Ints, similarity: Similarity, by_price: bool) -> Floats:
        """Like `curves`, for what each row's look-alikes did. At an age that few of them have reached,
        their level stands in."""
        parts = []
        for pool, weights, rest in self.attention(rows, similarity, by_price):
            curves = self.curves(pool)
            level, shapes = weights @ curves[:, -1:], curves - curves[:, -1:]
            evidence = weights @ (~np.isnan(shapes)).astype(np.float32) + rest[:, None] + 0.05
            parts.append(level + weights @ np.nan_to_num(shapes) / evidence)
        return np.concatenate(parts)

    def examples(self, rows: Ints, random: np.random.Generator) -> tuple[list[str], Examples]:
        """Launches still to come at this origin, with a sample of candidates that favours the likely ones.

        This is priority sampling (Duffield, Lund and Thorup, 2007), which keeps weighted sums unbiased.
        """
        lives, pool = self.shop.lives, self.pool(rows)
        found = dict(matches(lives, self.shop.traits, rows, pool))
        likely = Similarity({}).scores(iter(found.items()))
        priority = likely + random.standard_exponential(likely.shape, np.float32)
        count = CANDIDATES_IN_TRAINING
        if len(pool) > count:
            order = np.argpartition(-priority, count, axis=1)
            chosen, threshold = order[:, :count], np.take_along_axis(priority, order[:, count : count + 1], 1)
            stands_for = np.maximum(threshold - np.take_along_axis(likely, chosen, 1), 0)
        else:
            chosen = np.tile(np.arange(count) % len(pool), (len(rows), 1))
            stands_for = np.tile(np.where(np.arange(count) < len(pool), 0, -np.inf), (len(rows), 1))
        early = lives.span_of(np.arange(lives.youth))
        outcome = known_mean((lives.log(lives.by_age(rows, lives.now)) - self.average[:-1])[:, early])
        return list(found), Examples(
            matches=np.stack([np.take_along_axis(match, chosen, 1) for match in found.values()]),
            sales=self.curves(pool)[:, -1][chosen],
            stands_for=stands_for.astype(np.float32),
            outcome=np.nan_to_num(outcome),
            weight=1.0 * ~np.isnan(outcome),
        )
