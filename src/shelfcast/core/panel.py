"""Many series over the same periods, with their drivers and attributes."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from shelfcast.core import column_names, vocabulary
from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, widen
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.outliers import cap_outliers
from shelfcast.core.periods import Freq, Periods
from shelfcast.core.states import MIN_IN_STOCK, Evidence, Gaps, Inferred, State, infer

# Columns of ``Panel.items`` that say how a series is listed or linked. They are not attributes.
LISTING = ("launch_date", "end_date", "replaces", "look_alikes", "season_like", "supplied_by")
# The cached properties that a copy with the same sales can keep.
_FROM_SALES = ("_inferred", "_cleaned", "is_integer", "ids", "started")
AttributeRole = Literal["category", "subcategory", "department", "style", "size", "colour", "description"]
T = TypeVar("T")
_PROMOTION_PRICE = 0.9  # a price at or under this share of the regular one counts as a promotion


@dataclass(frozen=True, eq=False)
class Panel:
    """What the files recorded. What that means (`states`, `demand`) is derived from it on first use.

    items:     a row per series, sorted by key: the key columns as text, attributes, and any of `LISTING`.
    sales:     float64, series by periods; NaN where there is no row or its number is unreadable.
    absent:    where there is no row.
    in_stock:  the share of each period with stock (NaN if not given), or None without stock history.
    location:  the key column that names the shop or warehouse, if one does.
    live:      series that the plan, items or stock show to be on sale, however long they were silent.
    seasons:   the user's seasonal profiles by their lower-case names, each for equal parts of a year.

    >>> panel = Panel.from_arrays([[80, 82, 78, np.nan, 79, 81, 80]], Freq.WEEK)
    >>> State(panel.states[0, 3]).name, panel.until(2).demand.tolist()
    ('UNKNOWN', [[80.0, 82.0]])
    """

    key_names: tuple[str, ...]
    items: pl.DataFrame
    periods: Periods
    sales: Floats
    absent: Bools
    in_stock: Floats | None = None
    drivers: tuple[Driver, ...] = ()
    location: str | None = None
    live: Bools | None = None
    gaps: Gaps = Gaps.AUTO
    seasons: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def from_arrays(
        cls, sales: ArrayLike, freq: Freq = Freq.WEEK, first: date = date(2024, 1, 1), **fields: Any
    ) -> "Panel":
        """A panel of numbered series, in which NaN is an absent row. ``fields`` sets any other field."""
        values = np.array(sales, dtype=np.float64, ndmin=2)
        names = [str(row).zfill(len(str(len(values) - 1))) for row in range(len(values))]
        defaults: dict[str, Any] = {
            "key_names": ("item",),
            "items": pl.DataFrame({"item": names}),
            "absent": np.isnan(values),
        }
        return cls(periods=Periods(Freq(freq), first, values.shape[1]), sales=values, **defaults | fields)

    def __len__(self) -> int:
        return len(self.sales)

    @property
    def freq(self) -> Freq:
        return self.periods.freq

    @cached_property
    def keys(self) -> pl.DataFrame:
        return self.items.select(self.key_names)

    @cached_property
    def ids(self) -> tuple[str, ...]:
        """One string per series, by which a fitted model knows it again."""
        return series_ids(self.keys)

    @cached_property
    def attributes(self) -> pl.DataFrame:
        """The keys and everything else that describes a series."""
        return self.items.drop(LISTING, strict=False)

    def remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        """The result of ``work`` on this panel, kept for the next model that asks for it."""
        kept: dict[Hashable, T] = vars(self).setdefault("_remembered", {})
        if key not in kept:
            kept[key] = work()
        return kept[key]

    def forget(self) -> None:
        """Free the memory of all that was `remembered`."""
        vars(self).pop("_remembered", None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_remembered"}

    def columns_for(self, *roles: AttributeRole) -> list[str]:
        """The keys and attributes that have these roles by their names, in the order of the roles.

        >>> Panel.from_arrays([[1]], items=pl.DataFrame({"item": ["A"], "Taglia": ["M"]})).columns_for("size")
        ['Taglia']
        """
        return column_names.among(self.attributes.columns, vocabulary.names(*roles))

    def groups(self, columns: Sequence[str]) -> Ints:
        """A number from 0 per series, equal where all the columns are."""
        return self.remembered(("groups", *columns), lambda: group_numbers(self.items, columns)).copy()

    def codes(self, column: str, labels: Sequence[str]) -> Ints:
        """Each series' place in ``labels``, from 1; 0 for another value, or without the column."""
        if column not in self.items.columns:
            return np.zeros(len(self), np.int64)
        places = {label: place for place, label in enumerate(labels, 1)}
        return self.items[column].cast(pl.String).replace_strict(places, default=0).to_numpy()

    def drivers_of(self, *kinds: Kind) -> tuple[Driver, ...]:
        return tuple(driver for driver in self.drivers if driver.kind in kinds)

    def filled(self, driver: Driver, horizon: int = 0) -> Floats:
        """A read-only view of `Driver.filled` with a row for every series."""
        values = driver.filled(self.periods, horizon, self.on_promotion)
        return np.broadcast_to(values, (len(self), len(self.periods) + horizon))

    @cached_property
    def on_promotion(self) -> Bools:
        """Series that are promoted in the last period, so that their latest price is not the regular one."""
        flagged, last = np.zeros(len(self), np.bool_), len(self.periods) - 1
        for driver in self.drivers_of(Kind.PROMOTION, Kind.DISCOUNT):
            flagged |= (driver.values[:, last : last + 1] > 0).any(axis=1)
        return flagged

    @property
    def states(self) -> NDArray[np.uint8]:
        """A `State` for each series and period."""
        return self._inferred.states

    @property
    def demand(self) -> Floats:
        """What models learn from: NaN unless the period shows demand, with part-period stock-outs scaled up
        and outliers capped."""
        return self._cleaned[0]

    @property
    def outliers(self) -> Bools:
        return self._cleaned[1]

    @cached_property
    def suspected(self) -> Bools:
        """Stock-outs that no stock history shows, inferred from implausible runs of zeros."""
        return np.asarray((self.states == State.OUT_OF_STOCK) & (self.in_stock is None))

    @property
    def actual(self) -> Floats:
        """What forecasts are scored on: sales where they are the whole demand, otherwise NaN."""
        return self.actual_in(slice(None))

    def actual_in(self, periods: slice) -> Floats:
        shown = self.states[:, periods] <= State.SOLD_NONE
        if self.in_stock is not None:
            shown &= ~(self.in_stock[:, periods] < 1)
        return np.where(shown, np.fmax(self.sales[:, periods], 0), np.nan)

    @cached_property
    def naive_errors(self) -> tuple[Floats, Floats]:
        """Each series' scales for MASE and RMSSE: its mean absolute change over a season, or else over a
        period, and its mean squared change over a period."""
        steps, season = np.abs(np.diff(self.demand)), self.freq.season
        seasonal = np.abs(self.demand[:, season:] - self.demand[:, :-season])
        return known_mean(seasonal, otherwise=known_mean(steps)), known_mean(np.square(steps, out=steps))

    @cached_property
    def started(self) -> Bools:
        """Series with any evidence of demand. The others are new."""
        return np.asarray((self.states <= State.SOLD_NONE).any(axis=1))

    @property
    def former_rate(self) -> Floats:
        """What each dormant series used to sell in a period; NaN for the others."""
        return self._inferred.former_rate

    @property
    def dormant(self) -> Bools:
        return ~np.isnan(self.former_rate)

    @cached_property
    def is_integer(self) -> Bools:
        """Series sold in whole units. One that never sold follows the majority."""
        sold, is_integer = (self.sales > 0).any(axis=1), ~(self.sales > np.floor(self.sales)).any(axis=1)
        return np.where(sold, is_integer, 2 * (is_integer & sold).sum() >= sold.sum())

    @property
    def last_sale(self) -> Ints:
        """The position of each series' last period with sales, or the number of periods if it has none."""
        sold, count = self.sales > 0, len(self.periods)
        return np.where(sold.any(axis=1), count - 1 - sold[:, ::-1].argmax(axis=1), count)

    def listing(self, column: str) -> Floats:
        """The period position of each series' ``launch_date`` or ``end_date``; NaN where none is given."""
        if column not in self.items.columns:
            return np.full(len(self), np.nan)
        days = self.items[column].to_numpy().astype("M8[D]")
        return np.where(np.isnat(days), np.nan, self.periods.position_of(days))

    def on_sale(self, horizon: int) -> Bools:
        """For each series and period ahead, whether it is listed and its shop is open."""
        ahead = np.arange(len(self.periods), len(self.periods) + horizon)
        shut = self._inferred.closed_weekdays[:, self.periods.weekdays(ahead)]
        for driver in self.drivers_of(Kind.OPEN):
            shut &= np.isnan(widen(driver.values, len(self.periods) + horizon)[:, ahead])
        return self.listed(ahead) & ~shut & ~self._closed(horizon)[:, ahead]

    def until(self, count: int) -> "Panel":
        """The first ``count`` periods, as they were known then. Later known-ahead values become the plan."""
        return replace(
            self,
            periods=self.periods.resized(count),
            sales=self.sales[:, :count],
            absent=self.absent[:, :count],
            in_stock=None if self.in_stock is None else self.in_stock[:, :count],
            drivers=tuple(d if d.known else replace(d, values=d.values[:, :count]) for d in self.drivers),
            live=self.live if count == len(self.periods) else None,
        )

    def select(self, rows: Ints | slice) -> "Panel":
        """Some of the series, with the states and outliers that were inferred from the whole panel."""
        part = replace(
            self,
            items=self.items[rows],
            sales=self.sales[rows],
            absent=self.absent[rows],
            in_stock=None if self.in_stock is None else self.in_stock[rows],
            drivers=tuple(driver.select(rows) for driver in self.drivers),
            live=None if self.live is None else self.live[rows],
        )
        inferred = Inferred(self.states[rows], self.former_rate[rows], self._inferred.closed_weekdays[rows])
        cleaned = self.demand[rows], self.outliers[rows]
        vars(part).update(_inferred=inferred, _cleaned=cleaned, is_integer=self.is_integer[rows])
        return part

    def with_drivers(self, drivers: Iterable[Driver]) -> "Panel":
        """The same history under other drivers or another plan. Its states and outliers stay as they are."""
        return self._with_same_sales(drivers=tuple(drivers))

    def without_column(self, column: str) -> "Panel":
        """The same history without a column of ``items``. Its states and outliers stay as they are."""
        return self._with_same_sales(items=self.items.drop(column))

    def _with_same_sales(self, **changes: Any) -> "Panel":
        other = replace(self, **changes)
        vars(other).update({name: getattr(self, name) for name in _FROM_SALES})
        return other

    def with_demand(self, demand: Floats) -> "Panel":
        """The same panel with another history for models to learn from, such as a rebuilt one."""
        other = self._with_same_sales()
        vars(other).update(_cleaned=(demand, self.outliers), started=~np.isnan(demand).all(axis=1))
        return other

    def promoted(self, horizon: int = 0) -> Bools:
        """Where a promotion, a discount or a price cut of a tenth or more runs."""
        active = np.zeros((len(self), len(self.periods) + horizon), np.bool_)
        for driver in self.drivers_of(Kind.PROMOTION, Kind.DISCOUNT):
            active |= self.filled(driver, horizon) > 0
        for driver in self.drivers_of(Kind.PRICE):
            regular = driver.usual(self.periods, horizon, self.on_promotion)
            active |= widen(driver.values, active.shape[1]) <= _PROMOTION_PRICE * regular
        return active

    def listed(self, positions: Ints) -> Bools:
        """For each series, whether each period lies between its ``launch_date`` and its ``end_date``."""
        launch, end = (self.listing(name).astype(np.float32)[:, None] for name in ("launch_date", "end_date"))
        at = positions.astype(np.float32)
        return ~((at < launch) | (at > end))

    def _closed(self, horizon: int) -> Bools:
        closed = np.zeros((len(self), len(self.periods) + horizon), np.bool_)
        for driver in self.drivers_of(Kind.OPEN):
            closed |= self.filled(driver, horizon) == 0
        return closed

    @cached_property
    def _inferred(self) -> Inferred:
        evidence = Evidence(
            periods=self.periods,
            sales=self.sales,
            absent=self.absent,
            in_stock=self.in_stock,
            closed=self._closed(0),
            events=self._eventful(),
            listed=self.listed(np.arange(len(self.periods))),
            has_launch=~np.isnan(self.listing("launch_date")),
            live=np.zeros(len(self), np.bool_) if self.live is None else np.array(self.live),
            locations=self.groups([self.location] if self.location else []),
            gaps=self.gaps,
        )
        return infer(evidence)

    @cached_property
    def _cleaned(self) -> tuple[Floats, Bools]:
        demand = np.fmax(self.sales, 0, order="C")
        demand[self.states > State.SOLD_NONE] = np.nan
        if self.in_stock is not None:
            demand /= np.nan_to_num(self.in_stock, nan=1).clip(MIN_IN_STOCK, 1)
        return demand, cap_outliers(demand, self.promoted() | self._eventful(), self.freq.year)

    def _eventful(self) -> Bools:
        """Where an event falls; one row if all series share their events."""
        events = np.zeros((1, len(self.periods)), np.bool_)
        for driver in self.drivers_of(Kind.EVENT):
            events = events | (driver.filled(self.periods, 0) > 0)
        return events


def series_ids(keys: pl.DataFrame) -> tuple[str, ...]:
    return tuple(keys.select(pl.concat_str(pl.all().fill_null(""), separator="\x1f")).to_series())


def group_numbers(table: pl.DataFrame, columns: Sequence[str]) -> Ints:
    """Number the distinct values of some columns from 0, in sorted order."""
    if not columns:
        return np.zeros(len(table), np.int64)
    return table.select(pl.struct(columns).rank("dense")).to_series().to_numpy().astype(np.int64) - 1
