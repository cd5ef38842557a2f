"""The random draws that every part of a generated shop is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.periods import YEAR_DAYS, Periods


@dataclass(frozen=True, eq=False)
class ShopOutline:
    """The outline of a generated shop. ``periods`` holds its history and then the periods to forecast.

    ``item``, ``store`` and ``category`` number each series' own. ``rate`` is the purchases of a middling
    series in a period, and ``calm`` scales all that cannot be foreseen. A ``seasonal`` shop has one or two
    years of history, with sharp peaks and often ranges that sell for a part of the year.
    """

    random: np.random.Generator
    periods: Periods
    history: int
    item: Ints
    store: Ints
    category: Ints
    rate: float
    calm: float
    seasonal: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.item), len(self.periods)

    @property
    def days(self) -> float:
        return self.periods.freq.days

    @cached_property
    def time(self) -> Floats:
        """The middle of each period, in days since the start of 1970."""
        return np.asarray(self.periods.starts().astype(np.int64) + self.days / 2)

    @cached_property
    def day_of_year(self) -> Floats:
        return np.asarray(self.periods.year_share() * YEAR_DAYS)

    @cached_property
    def year(self) -> Ints:
        years = self.periods.starts().astype("M8[Y]").astype(np.int64)
        return np.asarray(years - years[0])

    def chance(self, share: float) -> bool:
        return bool(self.random.random() < share)

    def between(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return float(low * (high / low) ** self.random.random())

    def some(self, low: float, high: float) -> Bools:
        """A share of the series, drawn between two bounds, as a column."""
        return np.asarray(self.random.random((self.shape[0], 1)) < self.between(low, high))

    def each(self, spread: float) -> Floats:
        """A factor around 1 for each series, as a column."""
        return self.random.lognormal(-(spread**2) / 2, spread, (self.shape[0], 1))

    def grouping(self, shares: tuple[float, ...] = (1, 1, 1, 1, 1)) -> Ints:
        """One of: the whole shop, its stores, its categories, its items, and its single series."""
        return self.groupings[self.random.choice(5, p=np.divide(shares, sum(shares)))]

    @cached_property
    def groupings(self) -> tuple[Ints, ...]:
        return 0 * self.item, self.store, self.category, self.item, np.arange(len(self.item))

    def shared(
        self, draw: Callable[[int], Floats], shares: tuple[float, ...] = (1, 0.4, 0.6, 1, 1)
    ) -> Floats:
        """A sum of draws for each of the `groupings`, with about the variance of one draw."""
        weights = self.random.dirichlet(0.7 * np.array(shares))
        weights *= weights > 0.06
        parts = zip(weights / weights.sum(), self.groupings, strict=True)
        return np.asarray(sum(w**0.5 * draw(int(g.max()) + 1)[g] for w, g in parts if w))

    def shocks(self, draw: Callable[[tuple[int, int]], Floats], shares: tuple[float, ...]) -> Floats:
        """A draw for each series and period, `shared` in the history.

        Ahead each series has its own. That leaves its future as likely as before, and one shop teaches more.
        """
        past = self.shared(lambda rows: draw((rows, self.history)), shares)
        return np.concatenate([past, draw((self.shape[0], self.shape[1] - self.history))], axis=1)

    def rough(self, share: float) -> bool:
        """A chance of trouble, which is lower in a calm shop."""
        return self.chance(share * min(self.calm, 1.2) ** 0.6)

    def spells(self, rows: int, every: float, lasting: float) -> Ints:
        """Rows by periods: each spell's number from 1, and 0 between spells. Both means are in periods."""
        count = self.shape[1]
        number = int(min(3 + 1.5 * (count + every) / (every + lasting), count + 1))
        gaps = self.random.gamma(1.5, every / 1.5, (rows, number)) + 1
        lengths = np.maximum(np.rint(self.random.gamma(4, lasting / 4, (rows, number))), 1)
        gaps[:, 0] = (self.random.exponential(every, rows) - lasting * self.random.random(rows)).round()
        edges = np.stack([np.rint(gaps), lengths], axis=2).reshape(rows, -1).cumsum(axis=1).clip(0, count)
        marks = np.zeros((rows, count + 1), np.int64)
        np.add.at(marks, (np.arange(rows)[:, None], edges.astype(np.int64)), 1)
        passed = marks[:, :count].cumsum(axis=1)
        return np.asarray((passed + 1) // 2 * (passed % 2))

    def by_spell(self, spells: Ints, draw: Callable[[tuple[int, int]], Floats]) -> Floats:
        """One draw for each spell, and 0 between spells."""
        values = draw((len(spells), int(spells.max()) + 1))
        return np.asarray(np.take_along_axis(values, spells, axis=1) * (spells > 0))
