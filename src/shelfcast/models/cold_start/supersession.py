"""An item that ``replaces`` another, or that moves to another warehouse, takes over its demand."""

from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from shelfcast.core.arrays import Floats, ratio, widen
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.models.cold_start.links import Links

SHARED_DAYS = 28  # how far back to look for how two items that are both on sale share their demand


@dataclass(frozen=True, eq=False)
class Supersession:
    """``predecessors`` holds each successor's, in an order in which a chain can be followed.

    >>> import polars as pl
    >>> items = pl.DataFrame({"item": ["new", "old"], "replaces": ["old", None]})
    >>> panel = Panel.from_arrays([[np.nan, np.nan, 3], [9, 8, 5]], items=items)
    >>> Supersession.from_panel(panel).inherited.demand[0]
    array([9., 8., 8.])
    """

    panel: Panel
    predecessors: dict[int, list[int]]
    unknown: dict[int, str]

    @classmethod
    def from_panel(cls, panel: Panel) -> "Supersession":
        links, found = Links.from_column(panel, "replaces"), dict[int, list[int]]()
        for series, named in zip(links.series.tolist(), links.named.tolist(), strict=True):
            found.setdefault(series, []).append(named)
        try:
            order = list(TopologicalSorter(found).static_order())
        except CycleError as error:
            circle = " -> ".join(" / ".join(panel.keys.row(row)) for row in error.args[1])
            raise InputError(
                f"In the items file, 'replaces' goes in a circle: {circle}. Clear it for the oldest item."
            ) from None
        return cls(panel, {row: found[row] for row in order if row in found}, links.unknown)

    @cached_property
    def inherited(self) -> Panel:
        """The panel in which a successor has its predecessors' past as well as its own, with their prices
        and promotions. Several successors share a predecessor. The links are gone, so nothing is handed
        over twice."""
        panel = self.panel
        if not self.predecessors:
            return panel
        demand, before = panel.demand.copy(), np.arange(len(panel.periods)) < self._first[:, None]
        for row, earlier in self.predecessors.items():
            handed = demand[earlier] * np.array([self._portion(row, old) for old in earlier])[:, None]
            for values in handed:  # what follows an item's last sale is its end, not a fall in demand
                values[len(values) - (values[::-1] > 0).argmax() :] = np.nan
            lines = np.vstack([handed, demand[row]])
            demand[row] = np.where(np.isnan(lines).all(axis=0), np.nan, np.nansum(lines, axis=0))
        drivers = [self._handed(driver, before) for driver in panel.drivers]
        return panel.with_demand(demand).with_drivers(drivers).without_column("replaces")

    def counted_once(self, forecast: Forecast) -> Forecast:
        """Count each line of items once. ``forecast`` is of the `inherited` panel, so a successor's is that
        of its whole line.

        A predecessor stops when its successor starts, unless its ``end_date`` is later. Then they share.
        """
        if not self.predecessors:
            return forecast
        panel, mean, notes = self.panel, forecast.mean.copy(), forecast.notes.copy()
        ahead = len(panel.periods) + np.arange(forecast.horizon)
        running = (ahead <= panel.listing("end_date")[:, None]) & (mean > 0)
        launched = ~(ahead < panel.listing("launch_date")[:, None])
        recent = np.nansum(panel.demand[:, -panel.freq.periods_in(SHARED_DAYS) :], axis=1)
        left = np.zeros_like(mean)
        for row, earlier in reversed(self.predecessors.items()):
            portions = np.array([self._portion(row, old) for old in earlier])[:, None]
            weights = recent[earlier, None] * portions if recent[row] else np.ones((len(earlier), 1))
            weights = weights * running[earlier]
            shares = weights / (weights.sum(axis=0) + (recent[row] or 1))
            left[earlier] += shares * mean[row] - portions * launched[row] * forecast.mean[earlier]
            mean[row] *= 1 - shares.sum(axis=0)
            named = [old for old in earlier if self._successors[old][-1] == row]  # one successor is enough
            said = {old: f"replaced by {self._name(row, old)}" for old in named}
            for series, note in ({row: f"replaces {self._name(earlier[0], row)}"} | said).items():
                notes[series] = f"{notes[series]}; {note}" if notes[series] else note
        total = mean + left
        return replace(forecast, notes=notes).with_mean(np.where(total > 1e-9 * forecast.mean, total, 0))

    @cached_property
    def _first(self) -> Floats:
        shown = ~np.isnan(self.panel.demand)
        return np.where(shown.any(axis=1), shown.argmax(axis=1), np.inf)

    @cached_property
    def _successors(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for row, earlier in self.predecessors.items():
            for old in earlier:
                found.setdefault(old, []).append(row)
        return found

    def _portion(self, row: int, old: int) -> float:
        """A successor's part of a predecessor: by what each has sold once all have begun, or else equal."""
        successors = self._successors[old]
        if len(successors) == 1 or np.isinf(self._first[successors]).any():
            return 1 / len(successors)
        sold = np.nansum(self.panel.demand[successors, int(self._first[successors].max()) :], axis=1) + 1
        return float(ratio(sold[successors.index(row)], sold.sum()))

    def _handed(self, driver: Driver, before: np.ndarray) -> Driver:
        if driver.shared or driver.kind in (Kind.OPEN, Kind.UPLIFT):
            return driver
        now = before.shape[1]
        values = widen(driver.values, max(driver.values.shape[1], now)).copy()
        for row, earlier in self.predecessors.items():
            values[row, :now] = np.where(before[row], values[earlier[0], :now], values[row, :now])
        return replace(driver, values=values)

    def _name(self, row: int, seen_from: int) -> str:
        keys = zip(self.panel.keys.row(row), self.panel.keys.row(seen_from), strict=True)
        return " / ".join(str(its) for its, mine in keys if its != mine)
