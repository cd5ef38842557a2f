"""What never changes within a run, for the screens: its items, their groups, prices and last year."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from typing import cast

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, ratio, widen
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import InputError
from shelfcast.core.item_labels import grouping_columns, name_column
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.demand import prices_of
from shelfcast.inventory.policy.past_sales import RECENT_DAYS
from shelfcast.reporting.timelines import shown_sales
from shelfcast.reporting.weeks import Weeks
from shelfcast.reporting.wording.formatting import day, labels
from shelfcast.results.run import Run
from shelfcast.results.scenarios import unit_prices
from shelfcast.workspace.items import joined, positions
from shelfcast.workspace.runs import StoredRun
from shelfcast.workspace.scopes import Labels, described

Where = Mapping[str, str]  # values by the name of a key or attribute
_SHORT_WORD = (
    3  # letters; such a word is taken whole if anything has it, so that M finds a size and not Milan
)
_SERIES_AT_ONCE = 256  # whose histories are added up within the cache
_WORD_EDGE = r"[\s\-_/·,]+"


class NotFound(InputError):
    pass


@dataclass(frozen=True, eq=False)
class Catalogue:
    """An item is an order line, or a series that no line serves. Its id is its place among those."""

    run: StoredRun
    _groups: dict[str, Ints] = field(default_factory=dict)

    @property
    def orders(self) -> OrderPlan | None:
        return self.run.orders if self.run.verb == "order" else None

    @cached_property
    def series(self) -> pl.DataFrame:
        """The keys and the attributes that are text."""
        table, keys = self.run.series_labels.table, self.run.forecast.keys.columns
        kept = [c.name for c in table if c.name in keys or c.dtype in (pl.String, pl.Categorical, pl.Boolean)]
        return table.select(pl.col(kept).cast(pl.String).fill_null(""))

    @cached_property
    def descriptions(self) -> pl.Series:
        name = name_column(self.run.panel)
        return self.series[name] if name else pl.repeat("", len(self.series), eager=True)

    @cached_property
    def groupings(self) -> list[str]:
        """The columns by which series can be grouped, the likeliest category first."""
        table = self.series.drop(name_column(self.run.panel) or [])
        likely = [name for name in grouping_columns(self.run.panel) if name in table.columns]
        sizes = {column.name: column.n_unique() for column in table.drop(likely)}
        return [*likely, *sorted((n for n in sizes if 1 < sizes[n] < len(table)), key=sizes.__getitem__)]

    @cached_property
    def weeks(self) -> Weeks | None:
        """The weeks in which items are drawn, if days would show little but chance."""
        return Weeks.shown_in(cast(Run, self.run)) if self.orders else None

    def groups(self, column: str) -> Ints:
        if column not in self.series.columns:
            raise InputError(f"There is no key or attribute called {column!r}.")
        if column not in self._groups:
            self._groups[column] = group_numbers(self.series, [column])
        return self._groups[column]

    @cached_property
    def item_of_series(self) -> Ints:
        lines = np.full(len(self.series), -1)
        if orders := self.orders:
            lines = np.append(orders.stock_rows.argsort(), -1)[orders.inputs.stock.of_series]
        return np.where(lines < 0, len(self._line_keys) + (lines < 0).cumsum() - 1, lines)

    @cached_property
    def items(self) -> pl.DataFrame:
        """Each item's ``id``, ``label`` and ``description``, and the ``words`` that are searched."""
        alone, lines = self._unserved, self._line_keys
        texts = [self.series[alone]]
        table = pl.DataFrame(
            {"label": labels(self.run.forecast.keys[alone]), "description": self.descriptions[alone]}
        )
        if orders := self.orders:
            named = self.run.stock_labels.table[orders.stock_rows].select(pl.col(pl.String))
            described_as = orders.table["description"] if "description" in orders.table.columns else ""
            table = pl.concat([pl.DataFrame({"label": labels(lines), "description": described_as}), table])
            texts.insert(
                0,
                named.drop("abc", "xyz", strict=False).with_columns(
                    orders.table["supplier_sku"].alias(" sku")
                ),
            )
        words = pl.concat(
            [each.select(words=pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)) for each in texts]
        )
        table = table.with_columns(pl.col("description").fill_null(""), words=searchable(words["words"]))
        return table.with_row_index("id").cast({"id": pl.Int64})

    @cached_property
    def series_words(self) -> pl.Series:
        return searchable(self.series.select(pl.concat_str(pl.all(), separator=" ")).to_series())

    @cached_property
    def keys(self) -> pl.DataFrame:
        """Each item's keys."""
        return pl.concat([self._line_keys, self.run.forecast.keys[self._unserved]], how="diagonal")

    def lines_named(self, rows: Sequence[Sequence[str]]) -> list[int | None]:
        """For each row of cells, the one line whose keys are all among them, in any letter case."""
        lines = {
            tuple(map(str.casefold, keys)): line for line, keys in enumerate(self._line_keys.iter_rows())
        }
        columns = [set(values) for values in zip(*lines, strict=True)]
        found = []
        for row in rows:
            cells = {cell.strip().removeprefix("'").casefold() for cell in row}
            named = {
                lines.get(keys) for keys in islice(product(*(cells & known for known in columns)), 100)
            } - {None}
            found.append(named.pop() if len(named) == 1 else None)
        return found

    def launches(self, series: Ints) -> list[str]:
        """In words, when these series all start or end, if that is still to come."""
        panel, rows = self.run.panel, self._history_rows[series]
        today, words = (
            self.run.first_day,
            {"launch_date": "launches", "end_date": "ends"},
        )
        days = {
            name: panel.items[name].gather(rows[rows >= 0]).unique() for name in words if name in panel.items
        }
        return [
            f"{words[name]} on {day(own[0])}"
            for name, own in days.items()
            if len(own) == 1 and own[0] and own[0] >= today
        ]

    @cached_property
    def look_alikes(self) -> pl.DataFrame:
        """For each new ``series``, the earlier ones that are ``alike`` and when they ``launched``."""
        if "look_alikes" not in self.run.table_names:
            return pl.DataFrame(schema={"series": pl.Int64, "alike": pl.Int64, "launched": pl.Date})
        table, keys = self.run.table("look_alikes"), self.run.forecast.keys
        own, theirs = (
            positions(joined(table[:, at : at + keys.width]), joined(keys)) for at in (0, keys.width)
        )
        found = pl.DataFrame({"series": own, "alike": theirs, "launched": table["launched"].cast(pl.Date)})
        return found.filter(pl.col("alike") >= 0).drop_nulls()

    def where(self, item: int) -> dict[str, str]:
        """The keys of an item."""
        if item < len(self._line_keys):
            return self._line_keys.row(item, named=True)
        return self.series_where(int(self._unserved[item - len(self._line_keys)]))

    def series_where(self, series: int) -> dict[str, str]:
        return {name: value or "" for name, value in self.run.forecast.keys.row(series, named=True).items()}

    def rows(self, where: Where) -> Ints:
        """The series with these keys or attributes."""
        if not len(found := self.run.series_labels.rows(where)):
            raise NotFound(f"The plan has nothing with {described(where)}.")
        return found

    def line_named(self, where: Where) -> int | None:
        """The line that has exactly these keys."""
        if set(where) != set(self._line_keys.columns) or not where:
            return None
        return int(found[0]) if len(found := self._lines.rows(where)) else None

    def by_item(self, values: Floats) -> Floats:
        """A value of each series, added up by item. A warehouse has that of the places which it supplies."""
        sums = np.bincount(self.item_of_series, values, len(self.items)).astype(float)
        if (orders := self.orders) and orders.internal.any():
            stock = orders.inputs.stock
            sums[: len(stock)] = stock.with_those_below(stock.sum_series(values))[orders.stock_rows]
        return sums

    def history(self, series: Ints) -> Panel:
        """The panel of these series. It is blank if their history was not kept."""
        panel, rows = self.run.panel, self._history_rows[series]
        if (rows >= 0).all():
            return panel.select(rows)
        unknown, items = (
            np.full((len(series), len(panel.periods)), np.nan),
            self.run.forecast.attributes[series],
        )
        return Panel(panel.key_names, items, panel.periods, unknown, np.isnan(unknown))

    def sales(self, series: Ints, periods: slice = slice(None)) -> Floats:
        """The sales of these series together in some past periods; NaN unless all are on record."""
        rows, sales = self._history_rows[series], self.run.panel.sales[:, periods]
        if (rows < 0).any():
            return np.full(sales.shape[1], np.nan)
        total = np.zeros(sales.shape[1])
        for start in range(0, len(rows), _SERIES_AT_ONCE):
            total += np.nansum(sales[rows[start : start + _SERIES_AT_ONCE]], axis=0)
        return total

    @cached_property
    def recent_sales(self) -> Floats:
        sold = self.run.panel.sales[:, -self.run.panel.freq.periods_in(RECENT_DAYS) :]
        return self._by_series(np.nansum(sold, axis=1), np.nan)

    @cached_property
    def prices(self) -> Floats:
        """Series by periods ahead: the planned price, or else the stock file's; 0 where there is none."""
        prices = self._by_series(unit_prices(self.run.panel, self.run.forecast.horizon), np.nan)
        if orders := self.orders:
            stock = orders.inputs.stock
            listed = np.append(prices_of(orders.inputs.status.price, stock), np.nan)[stock.of_series]
            prices = np.where(np.isnan(prices), listed[:, None], prices)
        return np.nan_to_num(prices).astype(np.float32)

    @cached_property
    def item_prices(self) -> Floats:
        """Each item's full price ahead, as the mean over its series; NaN where there is none."""
        prices = self.prices.max(axis=1)
        return ratio(self.by_item(prices), self.by_item(np.sign(prices)))

    @cached_property
    def has_prices(self) -> bool:
        return bool(self.prices.any())

    @cached_property
    def promoted(self) -> Bools:
        """Series by periods ahead."""
        panel, horizon = self.run.panel, self.run.forecast.horizon
        promoted = panel.promoted(horizon)[:, -horizon:].copy()
        for driver in panel.drivers_of(Kind.UPLIFT):
            promoted |= panel.filled(driver, horizon)[:, -horizon:] > 1
        return self._by_series(promoted & panel.on_sale(horizon), 0) > 0

    @cached_property
    def last_year(self) -> dict[str, Floats] | None:
        """The ``units`` and ``money`` of a year before each period ahead. NaN is a period not on record."""
        panel, horizon = self.run.panel, self.run.forecast.horizon
        start = len(panel.periods) - panel.freq.year
        if start + horizon <= 0 or (self._history_rows < 0).any():
            return None

        def aligned(past: Floats) -> Floats:
            padded = np.pad(past[:, :horizon], ((0, 0), (max(-start, 0), 0)), constant_values=np.nan)
            return widen(padded, horizon).astype(np.float32)[self._history_rows]

        units, prices = aligned(np.nan_to_num(shown_sales(panel, slice(None), max(start, 0)))), self.prices
        for driver in panel.drivers_of(Kind.PRICE)[:1]:
            then = aligned(
                np.broadcast_to(driver.values, (len(panel), driver.values.shape[1]))[:, max(start, 0) :]
            )
            prices = np.where(np.isnan(then), prices, then)
        return {"units": units, "money": units * prices}

    def prepare(self) -> None:
        """Work out now what the first requests would otherwise wait for."""
        _ = self.items, self.groupings, self.recent_sales, self.prices, self.promoted, self.last_year
        _ = self.weeks, self.series_words, self.has_prices, self.look_alikes
        self.run.panel.select(slice(1))

    @cached_property
    def _line_keys(self) -> pl.DataFrame:
        orders = self.orders
        return orders.inputs.stock.keys[orders.stock_rows].fill_null("") if orders else pl.DataFrame()

    @cached_property
    def _lines(self) -> Labels:
        return Labels(self._line_keys)

    @cached_property
    def _unserved(self) -> Ints:
        return np.flatnonzero(self.item_of_series >= len(self._line_keys))

    @cached_property
    def _history_rows(self) -> Ints:
        """Each series' row in the history, or -1: a run in parts keeps only that of its best sellers."""
        return positions(joined(self.run.forecast.keys), joined(self.run.panel.keys))

    def _by_series(self, values: Floats | Bools, otherwise: float) -> Floats:
        known = (self._history_rows >= 0).reshape(-1, *[1] * (values.ndim - 1))
        return np.where(known, values[self._history_rows], np.float32(otherwise))


def searchable(texts: pl.Series) -> pl.Series:
    return " " + texts.str.to_lowercase().str.replace_all(_WORD_EDGE, " ") + " "


def matching(words: pl.Series, search: str) -> pl.Series:
    """Which of some `searchable` texts hold every word of a search.

    >>> matching(searchable(pl.Series(["Milan TEE-S", "Milan TEE-M"])), "tee m").to_list()
    [False, True]
    """
    found = pl.repeat(True, len(words), eager=True)
    for word in filter(None, re.split(_WORD_EDGE, search.lower())):
        whole = found & words.str.contains(f" {word} ", literal=True)
        found = (
            whole
            if len(word) <= _SHORT_WORD and whole.any()
            else found & words.str.contains(word, literal=True)
        )
    return found
