"""A distribution of demand for each series, per period and for any run of periods."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, Texts, known_mean, latest_known, ratio
from shelfcast.core.compiled import in_blocks
from shelfcast.core.distribution import LEVELS, at_scores, grid_from_moments, normal_scores
from shelfcast.core.error_correlation import ErrorCorrelation
from shelfcast.core.errors import Notice
from shelfcast.core.moments import moments, with_mean
from shelfcast.core.panel import Panel, series_ids
from shelfcast.core.periods import Freq, Periods
from shelfcast.core.sample_paths import draw
from shelfcast.core.selection import Which, matching_rows
from shelfcast.core.tables import DEFAULT_QUANTILES, as_pandas, forecast_table
from shelfcast.core.text import counted

if TYPE_CHECKING:
    from shelfcast.core.model import Fitted
    from shelfcast.storage.atomic_folder import Published

BY_SERIES = ("mean", "grid", "is_integer", "notes", "overridden", "ar_share")  # fields with a row per series
_DRAWS_AT_ONCE = 2_000_000  # 8 MB of float32 for each thread
# The number of sample paths for a forecast of up to so many cells. Large ones get fewer, to save time.
_PATHS_BY_CELLS = ((5_000, 4096), (100_000, 1024), (np.inf, 256))
_MAX_MAGNIFIED = 100  # a distribution is not scaled up by more than this, since it would be mostly noise
_DEFAULT_AR_SHARE = 0.25  # used until backtests have measured the share
# The share of a lasting error that is left one period later.
AR_COEFFICIENT = {Freq.DAY: 0.985, Freq.WEEK: 0.95, Freq.MONTH: 0.92, Freq.QUARTER: 0.92, Freq.YEAR: 0.92}


@dataclass(frozen=True, eq=False)
class Totals:
    """Demand summed over the first 1..horizon periods: series by periods (by levels, for ``quantiles``)."""

    mean: Floats
    std: Floats
    quantiles: Floats


@dataclass(frozen=True, eq=False)
class ForecastContext:
    """What a `Planner` needs to know of how a forecast was made.

    panel:          the history, with a row for each of the forecast's.
    read_options:   how the sales were read, so that dates and numbers in the stock are read alike.
    kits:           the codes of bundles whose sales were moved to their parts.
    holdout_model:  the model as fitted on the periods before ``holdout_start``, to replay the later ones.
    """

    panel: Panel
    read_options: dict[str, Any]
    kits: pl.Series | None = None
    holdout_model: "Fitted | None" = None
    holdout_start: int = 0
    seed: int = 0
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """Rows are the panel's series, in its order. A NaN mean says that the model cannot serve the series.

    mean:               the expected demand, series by periods.
    grid:               float32 quantiles at `distribution.LEVELS`, series by periods by levels.
    overridden:         the series whose forecast a planner has changed.
    ar_share:           the share of each period's error that follows an AR(1) process. The rest is
                        independent from period to period. It may be given per series.
    ar_coefficient:     that process's coefficient.
    error_correlation:  how the errors of two series move together, given their ``attributes``.
    context:            where it came from, if a `Forecaster` made it.

    >>> panel = Panel.from_arrays([[9, 11, 10]])
    >>> forecast = Forecast.from_moments(panel, np.full((1, 2), 10.0), np.full((1, 2), 2.0))
    >>> forecast.quantiles([0.1, 0.9])[0, 0].tolist(), forecast.totals([0.5]).mean.tolist()
    ([8.0, 13.0], [[10.0, 20.0]])
    """

    keys: pl.DataFrame
    periods: Periods
    mean: Floats
    grid: Floats
    is_integer: Bools
    notes: Texts
    overridden: Bools
    ar_share: Floats
    attributes: pl.DataFrame
    ar_coefficient: float = 0.95
    error_correlation: ErrorCorrelation = field(default_factory=ErrorCorrelation)
    context: ForecastContext | None = None

    def __post_init__(self) -> None:
        if self.ar_share.ndim == 1:
            object.__setattr__(self, "ar_share", self.ar_share[:, None] + np.zeros(self.mean.shape))

    @classmethod
    def from_grid(cls, panel: Panel, mean: Floats, grid: Floats) -> "Forecast":
        return cls(
            keys=panel.keys,
            periods=panel.periods.after(mean.shape[1]),
            mean=np.maximum(mean, 0).astype(np.float64),
            grid=np.maximum(grid, 0).astype(np.float32, copy=False),
            is_integer=panel.is_integer,
            notes=np.full(len(panel), "", dtype=object),
            overridden=np.zeros(len(panel), np.bool_),
            ar_share=np.full(len(panel), _DEFAULT_AR_SHARE),
            attributes=panel.attributes,
        )

    @classmethod
    def from_moments(cls, panel: Panel, mean: Floats, std: Floats | None = None) -> "Forecast":
        """Without ``std``, the recent scatter of each series sets the intervals until backtests do."""
        mean = np.maximum(mean, 0)
        if std is None:
            recent = latest_known(panel.demand, 2 * max(panel.freq.season, 12))
            level = known_mean(recent)[:, None]
            scatter = np.sqrt(known_mean(np.diff(recent) ** 2 / 2, otherwise=level[:, 0] ** 2 / 4))[:, None]
            std = scatter * np.sqrt(ratio(mean, level, 1))
        return cls.from_grid(panel, mean, grid_from_moments(mean, std))

    def __len__(self) -> int:
        return len(self.mean)

    @property
    def horizon(self) -> int:
        return len(self.periods)

    @property
    def has_forecast(self) -> Bools:
        return np.asarray(np.isfinite(self.mean).all(axis=1) & np.isfinite(self.grid[..., -1]).all(axis=1))

    @cached_property
    def std(self) -> Floats:
        return np.asarray(np.sqrt(moments(self.grid, self.is_integer)[1]))

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """Series by periods by levels."""
        values = at_scores(self.grid, normal_scores(levels))
        return np.where(self.is_integer[:, None, None], np.rint(values), values)

    def paths(
        self, rows: Ints | slice, count: int = 512, seed: int = 0, shared: float | None = None
    ) -> Floats:
        """Seeded draws for a block of series: float32, series by periods by ``count``.

        Draw ``n`` shares its common shocks across blocks, so draws of different series can be added. Their
        correlation is ``shared``, or else the common one.
        """
        block = self.grid[rows], self.is_integer[rows], self._tags[rows], self.ar_share[rows]
        correlation = self.error_correlation.common if shared is None else shared
        return draw(*block, self.ar_coefficient, correlation, count, seed)

    def totals(self, levels: Sequence[float], seed: int = 0, paths: int | None = None) -> Totals:
        """The distribution of demand over the first 1..horizon periods, from so many ``paths``."""
        count, size = self._sampling(paths)
        ranks = np.minimum((np.asarray(levels) * count).astype(np.int64), count - 1)

        def summarise(rows: slice) -> tuple[Floats, Floats]:
            sums = self.paths(rows, count, seed)
            for period in range(1, self.horizon):
                sums[:, period] += sums[:, period - 1]
            sums.sort(axis=2)
            return sums.std(axis=2), sums[..., ranks]

        std, quantiles = map(np.concatenate, zip(*in_blocks(summarise, len(self), size), strict=True))
        std[:, 0], quantiles[:, 0] = self.std[:, 0], self.head(1).quantiles(levels)[:, 0]
        return Totals(self.mean.cumsum(axis=1), std, np.maximum.accumulate(quantiles, axis=1))

    def aggregate(self, groups: Ints, keys: pl.DataFrame, seed: int = 0) -> "Forecast":
        """Forecasts for sums of series. ``groups`` gives each series' row in ``keys``, or -1 for none."""
        (count, size), inside = self._sampling(), np.flatnonzero(groups >= 0)
        order = inside[np.argsort(groups[inside], kind="stable")]
        members = np.split(order, np.searchsorted(groups[order], np.arange(1, len(keys))))
        mean = np.zeros((len(keys), self.horizon))
        grid = np.zeros((len(keys), *self.grid.shape[1:]), np.float32)
        ar_share, ranks = np.zeros(mean.shape), (LEVELS * count).astype(np.int64)
        lags = np.abs(np.subtract.outer(*[np.arange(self.horizon)] * 2))
        shared = self.error_correlation.in_groups(
            self.attributes[inside], groups[inside], self.std[inside].mean(axis=1)
        )

        def add_up(block: slice) -> None:
            for group, rows in enumerate(members[block], block.start):
                mean[group] = self.mean[rows].sum(axis=0)
                if len(rows) == 1:
                    grid[group], ar_share[group] = self.grid[rows[0]], self.ar_share[rows[0]]
                    continue
                sums = np.zeros((self.horizon, count))
                for start in range(0, len(rows), size):
                    sums += self.paths(rows[start : start + size], count, seed, shared[group]).sum(axis=0)
                # The members' means are exact; the draws add only the spread around them.
                sums *= ratio(mean[group], sums.mean(axis=1), 1)[:, None]
                std = sums.std(axis=1)
                lasting = std @ (self.ar_coefficient**lags * (lags > 0)) @ std
                ar_share[group] = ratio(sums.sum(axis=0).var() - std @ std, lasting, 0)
                grid[group] = np.sort(sums, axis=1)[:, ranks]

        in_blocks(add_up, len(keys), max(1, len(keys) // 16))
        is_integer = np.array([self.is_integer[rows].all() for rows in members], np.bool_)
        notes = np.array([self.notes[rows[0]] if len(rows) == 1 else "" for rows in members], dtype=object)
        return replace(
            self,
            keys=keys,
            attributes=keys,
            mean=mean,
            grid=with_mean(grid, is_integer, mean),
            is_integer=is_integer,
            notes=notes,
            overridden=np.array([self.overridden[rows].any() for rows in members], np.bool_),
            context=None,
            ar_share=ar_share.clip(0, 1),
        )

    def select(self, rows: Ints | slice) -> "Forecast":
        """Some rows, without the context."""
        cut = {name: getattr(self, name)[rows] for name in ("keys", "attributes", *BY_SERIES)}
        return replace(self, context=None, **cut)

    def filter(self, which: Which = None, /, **named: object) -> "Forecast":
        """The series with these keys or attributes, as in ``filter(store="Milan", sku=["A", "B"])``."""
        rows = matching_rows(self.attributes, self.keys.columns, which, **named)
        context = self.context and replace(self.context, panel=self.context.panel.select(rows))
        return replace(self.select(rows), context=context)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.context.notices if self.context else ()

    def to_frame(self, quantiles: Sequence[float] = DEFAULT_QUANTILES) -> pl.DataFrame:
        """A row for each series and period, as in forecast.csv."""
        return forecast_table(self, quantiles)

    def to_pandas(self, quantiles: Sequence[float] = DEFAULT_QUANTILES) -> Any:
        return as_pandas(self.to_frame(quantiles))

    def save(self, folder: str | os.PathLike[str]) -> "Published":
        """Keep the whole distribution and its context, for `load`."""
        from shelfcast.storage.stored_values import save_stage

        return save_stage(folder, "forecast", forecast=self)

    @staticmethod
    def load(folder: str | os.PathLike[str]) -> "Forecast":
        from shelfcast.storage.stored_values import load_stage

        forecast: Forecast = load_stage(folder, "forecast")["forecast"]
        return forecast

    def __repr__(self) -> str:
        span = f"{counted(self.horizon, self.periods.freq)} from {self.periods.date_of(0)}"
        return f"<Forecast of {counted(len(self), 'series')} for {span}>"

    def head(self, horizon: int) -> "Forecast":
        """The first periods only."""
        cut = {name: getattr(self, name)[:, :horizon] for name in ("mean", "grid", "ar_share")}
        return replace(self, periods=self.periods.resized(min(horizon, self.horizon)), **cut)

    def with_rows(self, rows: Ints, other: "Forecast") -> "Forecast":
        """These rows replaced by all those of ``other``."""
        fields = {name: getattr(self, name).copy() for name in BY_SERIES}
        for name, values in fields.items():
            values[rows] = getattr(other, name)
        return replace(self, **fields)

    def with_mean(self, mean: Floats) -> "Forecast":
        """The forecast with its distributions scaled to have this mean.

        A distribution that was nearly all zeros is replaced by one with the variance of a Poisson.
        """
        mean = np.maximum(mean, 0)
        fresh = ~((self.mean * _MAX_MAGNIFIED > mean) & (self.grid[..., -1] > 0)) & (mean > 0)
        grid = self.grid * ratio(mean, self.mean * ~fresh, 0).astype(np.float32)[..., None]
        if fresh.any():
            grid[fresh] = grid_from_moments(mean[fresh], np.sqrt(mean[fresh]))
        return replace(self, mean=mean, grid=with_mean(grid, self.is_integer, mean))

    def noted(self, rows: Bools | Ints, note: str) -> "Forecast":
        """A remark added to some series' notes."""
        notes = self.notes.copy()
        notes[rows] = [f"{old}; {note}" if old else note for old in notes[rows]]
        return replace(self, notes=notes)

    @cached_property
    def _tags(self) -> Ints:
        return np.array([zlib.crc32(name.encode()) for name in series_ids(self.keys)], np.int64)

    def _sampling(self, count: int | None = None) -> tuple[int, int]:
        """How many paths to draw, and for how many series at a time."""
        count = count or next(paths for cells, paths in _PATHS_BY_CELLS if self.mean.size <= cells)
        return count, max(1, _DRAWS_AT_ONCE // (count * self.horizon))
