"""The levels above the series, such as categories, stores and the total, and the history of their groups."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, ratio
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.core.states import Gaps
from shelfcast.features.roles import Role

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Level = tuple[str, ...]  # the columns whose values name a group; none for the total

MIN_SERIES = 8  # in a group, whose sales are otherwise no steadier than those of its series
MAX_GROUPS, MAX_LEVELS, MAX_COLUMNS = 300, 12, 8  # more cost time, and add little to the coarser levels
MIN_CROSSED = 0.5  # of the pairs of two columns' values, which must exist for the pairs to be a level
# A series counts for no more than this quantile of the volumes, or than this share of their sum, so that no
# single one decides how the others are corrected.
LARGE_VOLUME, LARGE_SHARE = 0.9, 0.002
RECENT_DAYS = 28  # a series that has leapt in this time is judged by its new volume
MIN_SHOWN = 0.3  # of a group's usual volume: with less on sale and on record, a period shows nothing of it
GROUP = " group"  # no header keeps a leading space


def levels_of(panel: Panel) -> tuple[Level, ...]:
    """The total, and then the keys, attributes and pairs of them that make few and large groups.

    >>> items = pl.DataFrame({"item": range(64), "store": ["A", "B"] * 32, "kind": ["x"] * 32 + ["y"] * 32})
    >>> levels_of(Panel.from_arrays(np.ones((64, 2)), items=items))
    ((), ('kind',), ('store',), ('kind', 'store'))
    """
    table, most = panel.attributes, len(panel) / MIN_SERIES
    sizes = {column.name: column.n_unique() for column in table if column.dtype in (pl.String, pl.Boolean)}
    names = sorted((name for name in sizes if 1 < sizes[name] <= most), key=lambda n: (sizes[n], n))
    counts: dict[Level, int] = {(name,): sizes[name] for name in names[:MAX_COLUMNS]}
    for first, second in combinations(names[:MAX_COLUMNS], 2):
        count = table.n_unique([first, second])
        if max(MIN_CROSSED * sizes[first] * sizes[second], sizes[second] + 1) <= count <= most:
            counts[first, second] = count
    levels: list[Level] = [()]
    for level in sorted(counts, key=counts.__getitem__):
        same = (other for other in levels[1:] if counts[other] == counts[level])
        room = sum(counts[other] for other in [*levels[1:], level]) < MAX_GROUPS and len(levels) < MAX_LEVELS
        if room and not any(table.n_unique(sorted({*other, *level})) == counts[level] for other in same):
            levels.append(level)
    return tuple(levels)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The groups of some levels.

    labels:   a row for each group: its name, and its value in each column that defines it.
    level:    the number of each group's level.
    summing:  groups by series: what a unit of each series counts for in each group.
    volume:   each series' mean demand over the last year.
    """

    labels: pl.DataFrame
    level: Ints
    summing: "csr_array"
    volume: Floats

    @classmethod
    def from_panel(cls, panel: Panel, levels: tuple[Level, ...], members: Bools) -> "Hierarchy":
        """Of the series that are ``members``. Small groups, and levels that it lacks, are left out."""
        from scipy.sparse import csr_array

        volume = known_mean(panel.demand[:, -max(panel.freq.year, 4) :], otherwise=0) * members
        rows = np.flatnonzero(volume > 0)
        lately = known_mean(panel.demand[:, -panel.freq.periods_in(RECENT_DAYS, at_least=4) :], otherwise=0)
        weight = _capping(np.maximum(volume, lately)[rows])
        labels, places = list[pl.DataFrame](), list[Ints]()
        for level in (each for each in levels if {*each} <= {*panel.items.columns}):
            groups = group_numbers(panel.items, level)[rows]
            _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
            values = panel.items[rows[first]].select(pl.col(level).cast(pl.String).fill_null(""))
            names = ["\x1f".join((*level, *row)) for row in values.rows()] if level else [""] * len(first)
            places.append(groups + sum(map(len, labels)))
            labels.append(pl.DataFrame([pl.Series(GROUP, names, pl.String), *values]))
        at = np.concatenate(places), np.tile(rows, len(places))
        shape = sum(map(len, labels)), len(panel)
        kept = np.flatnonzero(np.bincount(at[0], minlength=shape[0]) >= MIN_SERIES)
        return cls(
            labels=pl.concat(labels, how="diagonal")[kept],
            level=np.repeat(np.arange(len(labels)), list(map(len, labels)))[kept],
            summing=csr_array((np.tile(weight.astype(np.float32), len(places)), at), shape)[kept],
            volume=volume.astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.level)

    def sums(self, values: Floats) -> Floats:
        return np.asarray(self.summing @ values)

    def means(self, values: Floats) -> Floats:
        """Each group's mean of its series' values, by volume."""
        shares = self.summing.multiply(self.volume).tocsr()
        return np.asarray(shares @ values / shares.sum(axis=1)[:, None])

    def history(
        self, panel: Panel, horizon: int, price_lift: Floats, roles: tuple[Role, ...]
    ) -> tuple[Panel, Floats]:
        """A series for each group, and the factor that turns its forecast into the group's demand.

        The series is like for like: what the group would have sold with every item on sale at its usual
        price. So a launch, a stock-out, a closed store or a price cut does not pass for a change of demand.
        The other drivers of these ``roles`` are averaged, so that each group learns its own response to them.
        """
        count, shown = len(panel.periods), ~np.isnan(panel.demand)
        selling = np.hstack([shown, panel.on_sale(horizon)]).astype(np.float32)
        on_sale, exposure = self.means(selling), self.means(selling * price_lift)
        demand = panel.demand.astype(np.float32)
        demand[~shown] = 0
        sales = np.where(
            on_sale[:, :count] > MIN_SHOWN, ratio(self.sums(demand), exposure[:, :count]), np.nan
        )
        given = ((role, role.values(panel, horizon)) for role in roles if not role.is_price)
        drivers = tuple(self._driver(role, each) for role, each in given if len(each) == 1 or not role.labels)
        absent = np.zeros(sales.shape, np.bool_)
        groups = Panel((GROUP,), self.labels, panel.periods, sales.astype(np.float64), absent, gaps=Gaps.ZERO)
        return replace(groups, drivers=drivers), np.where(on_sale > MIN_SHOWN, exposure, np.nan)[:, count:]

    def _driver(self, role: Role, values: Floats) -> Driver:
        if len(values) > 1:
            values = self.means(np.nan_to_num(values))
            values = 1.0 * (values > MIN_SHOWN) if role.kind is Kind.OPEN else values
        return Driver(role.name, role.kind, True, values.astype(np.float32), role.labels)


def _capping(volume: Floats) -> Floats:
    """The factors that lower the largest series to `LARGE_VOLUME` or `LARGE_SHARE`, whichever is more."""
    large = np.quantile(volume, LARGE_VOLUME, method="lower") if len(volume) else 0
    # The sum is taken without the few series that are far larger still, as bad data may be.
    return np.minimum(max(large, LARGE_SHARE * volume[volume < 100 * large].sum()) / volume, 1)
