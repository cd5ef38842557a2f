"""Each newcomer's look-alikes, and the history that they rebuild for it."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, carry_forward, group_sums, known_mean, ratio
from shelfcast.models.cold_start.links import Links
from shelfcast.models.cold_start.similarity import Similarity
from shelfcast.models.cold_start.snapshot import ROWS_AT_ONCE, Snapshot

SHOWN = 10


@dataclass(frozen=True, eq=False)
class LookAlikes:
    """Pairs of rows, by series and falling ``weight``: ``alike`` is a look-alike of ``series``, ``named`` if
    by the user. A series' weights add up to 1.

    For each of the series, ``rows``, ``rates`` holds its look-alikes' weighted demand at each age from the
    launch, free of season and promotions, and ``rebuilt`` the same in the series' own season and plan.
    """

    series: Ints
    alike: Ints
    weight: Floats
    named: Bools
    rows: Ints
    rates: Floats
    rebuilt: Floats

    @classmethod
    def find(
        cls, present: Snapshot, rows: Ints, similarity: Similarity, links: Links, ages: int
    ) -> "LookAlikes":
        """The user's own look-alikes where there are any, and otherwise the nearest."""
        chosen = named_pairs(present, rows, links)
        parts: list[tuple[Ints, Ints, Floats]] = [(*chosen, np.ones(len(chosen[0])))]
        rest = np.setdiff1d(rows, chosen[0]) if len(present.candidates) else rows[:0]
        for at, (pool, weights, _) in enumerate(present.attention(rest, similarity, by_price=True)):
            nearest = np.argsort(-weights, axis=1, kind="stable")[:, :SHOWN]
            block = np.repeat(rest[at * ROWS_AT_ONCE :][: len(weights)], nearest.shape[1])
            parts.append((block, pool[nearest].ravel(), np.take_along_axis(weights, nearest, 1).ravel()))
        series, alike, weight = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.lexsort((-weight, series))
        order = order[weight[order] > 0]
        return cls.of(present, series[order], alike[order], weight[order], order < len(chosen[0]), ages)

    @classmethod
    def of(
        cls, present: Snapshot, series: Ints, alike: Ints, weight: Floats, named: Bools, ages: int
    ) -> "LookAlikes":
        lives = present.shop.lives
        rows, row_of = np.unique(series, return_inverse=True)
        weight = weight / np.bincount(row_of, weight)[row_of]
        # An age that a look-alike has not shown is filled in from its level and the usual shape of a launch.
        rates = lives.by_age(alike, lives.now)
        rates[~lives.launched[alike]] = np.nan
        levels = rates / lives.shape
        level = known_mean(
            levels[:, : lives.span_of(np.array(lives.youth))], otherwise=present.level[0][alike]
        )
        filled = carry_forward(np.column_stack([level, levels]))[:, 1:]
        rates = group_sums(weight[:, None] * filled * lives.shape, row_of)[:, lives.span_of(np.arange(ages))]
        rebuilt = rates * lives.exposure_by_age(rows, ages)
        return cls(series, alike, weight, named, rows, rates, rebuilt)

    def history(self, present: Snapshot) -> Floats:
        """Rows by past periods: what each would have sold at its look-alikes' rates, had it been there.

        The rise and fall of a launch is taken out, or a model would carry it on as a trend.
        """
        lives = present.shop.lives
        ages = np.arange(min(lives.youth, self.rates.shape[1]))
        level = ratio(self.rates[:, ages], lives.shape[lives.span_of(ages)], 0)
        return np.asarray(
            level[:, np.arange(-lives.now, 0) % len(ages)] * lives.exposure[self.rows, : lives.now]
        )


def named_pairs(present: Snapshot, rows: Ints, links: Links) -> tuple[Ints, Ints]:
    """The links of some series to look-alikes that have sales."""
    usable = np.isin(links.series, rows) & (present.level[1][links.named] > 0)
    return links.series[usable], links.named[usable]
