"""The forecast added up by a grouping and by weeks or months, beside last year."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.errors import InputError
from shelfcast.core.periods import DAY, Freq
from shelfcast.core.text import listed
from shelfcast.reporting.wording.formatting import labels
from shelfcast.workbench.catalogue import Where, matching, searchable
from shelfcast.workbench.snapshot import Snapshot

Measure = Literal["units", "money"]
EACH_SERIES = "*"


def steps_of(freq: Freq) -> list[str]:
    """The periods that can be shown, the usual one first."""
    return {Freq.DAY: ["week", "day", "month"], Freq.WEEK: ["week", "month"]}.get(freq, [freq.value])


@dataclass(frozen=True)
class Pivot:
    """The series of ``where``, with a row for each value of ``by``. The first row and column are totals."""

    snapshot: Snapshot
    where: Where
    by: str
    step: str
    measure: Measure
    search: str = ""

    @cached_property
    def periods(self) -> list[dict[str, Any]]:
        clock, edges = self.snapshot.run.forecast.periods, self._edges
        starts, ends, middles = clock.starts(), clock.ends(), self._middles(np.arange(len(clock)))
        before, after = self._buckets(np.array([-1, len(clock)]))
        own = self._buckets(np.arange(len(clock)))
        columns = [
            {
                "first": starts[a].item(),
                "last": ends[b - 1].item(),
                "date": middles[a].item(),
                "partial": own[a] in (before, after),
            }
            for a, b in zip(edges, [*edges[1:], len(clock)], strict=True)
        ]
        return [{"first": starts[0].item(), "last": ends[-1].item(), "total": True}, *columns]

    def __len__(self) -> int:
        return len(self._order)

    def rows(self, offset: int = 0, limit: int | None = None) -> list[dict[str, Any]]:
        return self.frame(offset, limit).to_dicts()

    def frame(self, offset: int = 0, limit: int | None = None) -> pl.DataFrame:
        """Each row's ``values``, ``last_year``, and the cells that are ``changed`` or ``promoted``."""
        catalogue, plan, chosen = self.snapshot.catalogue, self.snapshot.plan, self._order[offset:][:limit]
        place = np.full(self._groups.max() + 1, -1)
        place[chosen[chosen >= 0]] = np.flatnonzero(chosen >= 0)
        with_total = len(chosen) > 0 and chosen[0] < 0
        inside = np.flatnonzero((place[self._groups] >= 0) | with_total)
        series, rows = self._series[inside], place[self._groups[inside]]

        def summed(values: Floats | Bools) -> Floats:
            cells = np.add.reduceat(values, self._edges, axis=1, dtype=float)
            sums = np.column_stack(
                [np.bincount(rows + 1, column, len(chosen) + 1)[1:] for column in cells.T]
            ).astype(float)
            if with_total:
                sums[0] = cells.sum(axis=0)
            return np.column_stack([sums.sum(axis=1), sums])

        mean, prices = plan.mean[series], catalogue.prices[series] if self.measure == "money" else 1
        values, promoted = summed(mean * prices), summed(mean * catalogue.promoted[series])
        promoted[:, 0] = 0
        columns = {
            "values": values.round(3),
            "changed": summed(plan.fixed[series] | (mean != plan.baseline[series])) > 0,
            "promoted": promoted > summed(mean) / 2,
        }
        if catalogue.last_year:
            columns["last_year"] = summed(catalogue.last_year[self.measure][series]).round(3)
        return self._heads(chosen).hstack([pl.Series(name, each) for name, each in columns.items()])

    def _heads(self, chosen: Ints) -> pl.DataFrame:
        catalogue, sizes = self.snapshot.catalogue, np.bincount(self._groups)
        examples = self._series[self._examples[chosen.clip(0)]]
        keys = self.snapshot.run.forecast.keys.columns
        names = pl.Series(
            np.where(chosen < 0, "Total", self._labels(examples).to_numpy()).tolist(), dtype=pl.String
        )
        single = (sizes[chosen.clip(0)] == 1) & (chosen >= 0)
        return pl.DataFrame(
            {
                "id": chosen,
                "label": names,
                "description": catalogue.descriptions.gather(examples).zip_with(
                    pl.Series(single), pl.Series([""])
                ),
                "series": np.where(chosen < 0, len(self._series), sizes[chosen.clip(0)]),
                "keys": catalogue.series[examples]
                .select(keys if self.by == EACH_SERIES else self.by)
                .to_struct(),
            }
        )

    def _labels(self, series: Ints) -> pl.Series:
        if self.by == EACH_SERIES:
            return labels(self.snapshot.run.forecast.keys[series])
        return self.snapshot.catalogue.series[self.by].gather(series).replace("", "None")

    @cached_property
    def _series(self) -> Ints:
        return self.snapshot.catalogue.rows(self.where)

    @cached_property
    def _groups(self) -> Ints:
        """A number from 0 for each of `_series`."""
        if self.by == EACH_SERIES:
            return np.arange(len(self._series))
        return np.unique(self.snapshot.catalogue.groups(self.by)[self._series], return_inverse=True)[1]

    @cached_property
    def _examples(self) -> Ints:
        return np.unique(self._groups, return_index=True)[1]

    @cached_property
    def _order(self) -> Ints:
        """The groups by the model's own forecast, so that typing moves no row. -1 is the total."""
        catalogue = self.snapshot.catalogue
        sizes = np.bincount(self._groups, self.snapshot.plan.baseline.sum(axis=1)[self._series])
        order = np.argsort(-sizes, kind="stable")
        if not self.search.strip():
            return np.append(-1, order)
        examples = self._series[self._examples[order]]
        words = (
            catalogue.series_words.gather(examples)
            if self.by == EACH_SERIES
            else searchable(self._labels(examples))
        )
        return np.asarray(order[matching(words, self.search).to_numpy()])

    @cached_property
    def _edges(self) -> Ints:
        """The first period of each column."""
        buckets = self._buckets(np.arange(self.snapshot.run.forecast.horizon))
        return np.flatnonzero(np.diff(buckets, prepend=buckets[0] - 1))

    def _middles(self, positions: Ints) -> Any:
        clock = self.snapshot.run.forecast.periods
        return clock.starts(positions) + (3 if clock.freq is Freq.WEEK else 0) * DAY

    def _buckets(self, positions: Ints) -> Ints:
        """Weeks of days start with the forecast. A week belongs to the month that has most of it."""
        freq = self.snapshot.run.forecast.periods.freq
        if self.step not in steps_of(freq):
            raise InputError(f"This forecast can be shown by {listed(steps_of(freq), last='or')}.")
        if self.step == freq.value:
            return positions
        return (
            positions // 7
            if self.step == "week"
            else self._middles(positions).astype("M8[M]").astype(np.int64)
        )
