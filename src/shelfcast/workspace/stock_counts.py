"""The runs' stock counts, which say when items were out of stock, and which receipts a count holds."""

import zlib
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
import sqlalchemy as sa

from shelfcast.core.arrays import Bools, Dates, Floats, Ints
from shelfcast.core.column_names import among
from shelfcast.core.panel import Panel
from shelfcast.core.periods import DAY
from shelfcast.io.keys.matching import expand
from shelfcast.workspace.database import Reading, Writing
from shelfcast.workspace.items import SEPARATOR, Items, joined, positions
from shelfcast.workspace.schema import deliveries, receipts, stock_counts

_MENDED_SHARE = 0.05  # of the items: a new count differs in far more, and a correction by hand in fewer
_NEVER = np.datetime64("9999-01-01")


def packed(values: Floats) -> bytes:
    """An array by item id, NaN for items not covered. As rows, a year of counts would be millions."""
    return zlib.compress(values.astype("<f4").tobytes(), 1)


def unpacked(data: bytes | None, size: int) -> Floats:
    values = np.frombuffer(zlib.decompress(data), "<f4") if data else np.zeros(0, np.float32)
    return np.pad(values, (0, max(size - len(values), 0)), constant_values=np.nan)


@dataclass(frozen=True, eq=False)
class Count:
    """``as_of`` is the run's own today. ``counted_on`` is later where the stock file is newer than that."""

    as_of: date
    counted_on: date
    on_hand: Floats

    def keep(self, db: Writing, ids: Ints, revision: int) -> None:
        """Add it to the history, unless it is the last count again. The one before learns what came since."""
        units, table = np.full(ids.max() + 1, np.nan), stock_counts
        units[ids] = self.on_hand
        last = db.one(table.select().order_by(table.c.id.desc()).limit(1))
        if last and (last.as_of, last.on_hand) == (self.as_of, packed(units)):
            return
        if last:
            days = packed(_days_to_receipt(db, last.counted_on, 0))
            db.execute(table.update().where(table.c.id == last.id).values(days_to_receipt=days))
        dates = {"as_of": self.as_of, "counted_on": self.counted_on}
        db.add(table, [dates | {"revision": revision, "on_hand": packed(units)}])


@dataclass(frozen=True, eq=False)
class CountTimes:
    """For each item id, the day of its count, and the revision at which a run first read that count."""

    as_of: date
    counted_on: Dates
    first_read: Floats

    @classmethod
    def read(cls, db: Reading, count: Count, rows: Ints) -> "CountTimes":
        """A file that an earlier run of the same day read is the same count, even with a few cells mended."""
        now = np.append(count.on_hand, np.nan).astype(np.float32)[rows]
        days, first_read = np.full(len(rows), np.datetime64(count.counted_on)), np.full(len(rows), np.inf)
        same_day = stock_counts.select().where(stock_counts.c.as_of == count.as_of)
        for earlier in db.rows(same_day.order_by(stock_counts.c.id.desc())):
            unchanged = unpacked(earlier.on_hand, len(rows)) == now
            if (~unchanged & ~np.isnan(now)).sum() > max(1, _MENDED_SHARE * len(count.on_hand)):
                break
            days[unchanged], first_read[unchanged] = earlier.counted_on, earlier.revision
        return cls(count.as_of, days, first_read)

    def misses(self, items: Ints, day: Dates, recorded: Floats, approved: Floats) -> Bools:
        """Whether goods moved after their item was counted, given the revisions that recorded the move and
        approved its order. On the day of the count, the order in which we heard of the two decides."""
        counted, first_read = self.counted_on[items], self.first_read[items]
        ordered_since = (first_read < approved) & (day >= np.datetime64(self.as_of))
        return np.asarray((day > counted) | ((day == counted) & (first_read < recorded)) | ordered_since)


@dataclass(frozen=True, eq=False)
class StockOuts:
    """Each runs from a count of zero until the day before ``ends``: the next receipt or count."""

    items: Items
    item_ids: Ints
    starts: Dates
    ends: Dates

    @classmethod
    def read(cls, db: Reading, items: Items) -> "StockOuts":
        counts = db.rows(stock_counts.select().order_by("id"))
        by_day = sorted({row.counted_on: row for row in counts}.items())
        ids, starts, ends = [np.zeros(0, np.int64)], [np.zeros(0, "M8[D]")], [np.zeros(0, "M8[D]")]
        for at, (day, row) in enumerate(by_day):
            ids.append(empty := np.flatnonzero(unpacked(row.on_hand, items.size) <= 0))
            stored = row.days_to_receipt is not None or not len(empty)
            waits = (
                unpacked(row.days_to_receipt, items.size) if stored else _days_to_receipt(db, day, items.size)
            )
            following = np.datetime64(by_day[at + 1][0]) if at + 1 < len(by_day) else _NEVER
            starts.append(np.full(len(empty), np.datetime64(day)))
            waited = np.nan_to_num(waits[empty], nan=10**6).astype(np.int64) * DAY
            ends.append(np.minimum(starts[-1] + waited, following))
        return cls(items, np.concatenate(ids), np.concatenate(starts), np.concatenate(ends))

    def marked_in(self, panel: Panel) -> Panel:
        """The panel with the share of each period that had stock, where the files do not give one.

        A sale shows that stock had come, but not when, so it ends the stock-out and says nothing of its
        period.
        """
        series, stock_out = self._pairs(panel)
        clock = panel.periods
        starts, ends = self.starts[stock_out], np.minimum(self.ends[stock_out], clock.starts(len(clock)))
        first = clock.position_of(starts).clip(0)
        pair, period = expand(first, np.where(ends > starts, clock.position_of(ends - DAY) + 1, 0))
        begins, stops = clock.starts(np.arange(len(clock) + 1))[[period, period + 1],]
        share = (np.minimum(ends[pair], stops) - np.maximum(starts[pair], begins)) / (stops - begins)
        sold = (panel.sales[series[pair], period] > 0) & (share >= 1)
        sales_so_far = sold.cumsum()
        before = (sales_so_far - sold)[np.arange(len(pair)) - (period - first[pair])]
        if not (still_out := sales_so_far == before).any():
            return panel
        cells, which = np.unique((series[pair] * len(clock) + period)[still_out], return_inverse=True)
        shares = (1 - np.bincount(which, share[still_out])).clip(0).astype(np.float32)
        shares[(shares < 1e-6) & (panel.sales.flat[cells] > 0)] = np.nan
        # Stock-outs are inferred from the sales only without a stock history, so those found are kept in it.
        in_stock = (
            np.where(panel.suspected, 0, np.float32("nan"))
            if panel.in_stock is None
            else panel.in_stock.copy()
        )
        given = in_stock.flat[cells]
        in_stock.flat[cells] = np.where(np.isnan(given), shares, given)
        return replace(panel, in_stock=in_stock.astype(np.float32, copy=False))

    def _pairs(self, panel: Panel) -> tuple[Ints, Ints]:
        """Each series with each stock-out of the key that serves it."""
        names = self.items.table["key_names"][-1].split(SEPARATOR) if len(self.item_ids) else []
        columns = [column for name in names for column in among(panel.items.columns, [name])[:1]]
        if not names or len(columns) < len(names):
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        ids = np.append(self.items.table["id"], 0)[
            positions(joined(panel.items[columns]), self.items.table["key"])
        ]
        order = np.argsort(self.item_ids, kind="stable")
        series, places = expand(
            *(np.searchsorted(self.item_ids[order], ids, side) for side in ("left", "right"))
        )
        return series, order[places]


def _days_to_receipt(db: Reading, day: date, size: int) -> Floats:
    """For each item id, the days from this one to its first receipt since; NaN if there has been none."""
    query = sa.select(receipts.c.item_id, deliveries.c.date).join(deliveries).where(deliveries.c.date >= day)
    found = db.frame(query).group_by("item_id").agg((pl.min("date") - day).dt.total_days())
    days = np.full(max(size, int(found["item_id"].to_numpy().max(initial=0)) + 1), np.nan)
    days[found["item_id"]] = found["date"]
    return days
