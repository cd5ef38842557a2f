"""The supply side: stock on hand and on order, suppliers, and the terms on which each item is bought."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Dates, Floats, Ints, Texts, group_sums
from shelfcast.core.errors import InputError
from shelfcast.core.keyed_arrays import ByKey
from shelfcast.core.panel import Panel
from shelfcast.core.text import counted


@dataclass(frozen=True, eq=False)
class Terms(ByKey):
    """How each key is bought. Times count periods, as does ``holding_cost``. NaN is "not given".

    shelf_life:  how long a delivery can be sold for, from its arrival. Infinite for goods that keep.
    waste_cost:  what is lost on a unit that expires.
    released:    the buyer accepts its minimum or pack, however long that lasts.
    """

    lead_time: Floats
    lead_in_days: Bools
    lead_time_std: Floats
    review_period: Floats
    service_level: Floats
    fill_rate: Floats
    holding_cost: Floats
    shortage_cost: Floats
    pack_size: Floats
    moq: Floats
    unit_cost: Floats
    price: Floats
    salvage_value: Floats
    order_cost: Floats
    transport_cost: Floats
    volume: Floats
    max_stock: Floats
    shelf_life: Floats
    waste_cost: Floats
    released: Bools


@dataclass(frozen=True, eq=False)
class RetailTerms(ByKey):
    """What allocation and markdowns keep to for each key. NaN is "not given".

    display_min:     the units that a store should always show.
    store_capacity:  the units of all items that its place can hold.
    reserve:         the units that are not to leave it.
    core_size:       1 for a size without which its style sells less, and 0 for another.
    """

    display_min: Floats
    store_capacity: Floats
    reserve: Floats
    core_size: Floats
    full_price: Floats
    min_price: Floats

    @classmethod
    def unstated(cls, count: int) -> "RetailTerms":
        return cls(np.zeros(count), *np.full((5, count), np.nan))


@dataclass(frozen=True, eq=False)
class Suppliers(ByKey):
    """The terms of each stocked key's supplier. ``name`` is "" for none.

    ``weekdays`` marks the days on which it takes orders, from Monday. Each of its ``shutdowns`` is a first
    and a last day, NaT-padded, in which it neither takes orders nor works on them.
    """

    name: Texts
    min_order_value: Floats
    order_cost: Floats
    weekdays: Bools
    shutdowns: Dates
    lead_time: Floats
    lead_in_days: Bools

    @cached_property
    def numbers(self) -> Ints:
        """A number from 0 for each key, the same for all of one supplier."""
        return pl.Series(self.name, dtype=pl.String).rank("dense").to_numpy().astype(np.int64) - 1

    @classmethod
    def without_terms(cls, names: Texts) -> "Suppliers":
        count = len(names)
        return cls(
            name=names,
            min_order_value=np.zeros(count),
            order_cost=np.zeros(count),
            weekdays=np.ones((count, 7), np.bool_),
            shutdowns=np.empty((count, 0, 2), "M8[D]"),
            lead_time=np.full(count, np.nan),
            lead_in_days=np.zeros(count, np.bool_),
        )


@dataclass(frozen=True, eq=False)
class Incoming(ByKey):
    """Each stocked key's deliveries, padded with NaT and zeros."""

    due: Dates
    quantity: Floats

    @classmethod
    def from_lines(cls, keys: Ints, due: Dates, quantity: Floats, count: int) -> "Incoming":
        """From a list of deliveries, each with its row among ``count`` stocked keys."""
        lines = pl.DataFrame({"key": keys, "due": due, "quantity": quantity})
        lines = lines.group_by("key", "due").sum().sort("key", "due")
        rows = lines["key"].to_numpy()
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        shape = count, places.max(initial=-1) + 1
        incoming = cls(np.full(shape, np.datetime64("NaT", "D"), "M8[D]"), np.zeros(shape))
        incoming.due[rows, places], incoming.quantity[rows, places] = lines["due"], lines["quantity"]
        return incoming

    @classmethod
    def nothing(cls, count: int) -> "Incoming":
        return cls(np.empty((count, 0), "M8[D]"), np.empty((count, 0)))


@dataclass(frozen=True, eq=False)
class Budgets(ByKey):
    """What may be received from suppliers in each month, from the ``first_month`` on.

    The keys of a ``group`` have the same ``labels`` and share an ``amount``, which is keys by months and NaN
    where there is no limit. Part of it may be ``received`` already. A unit takes its key's ``value`` from it,
    which is its cost or, ``at_retail``, its full price.
    """

    labels: pl.DataFrame
    group: Ints
    first_month: date
    amount: Floats
    received: Floats
    value: Floats
    at_retail: bool

    @property
    def months(self) -> Dates:
        return np.asarray(
            np.datetime64(self.first_month, "M") + np.arange(self.amount.shape[1]).astype("m8[M]")
        )


@dataclass(frozen=True, eq=False)
class Stock:
    """A row per stocked key.

    of_series:  each series' row, or -1. Several series share a row where one warehouse serves many stores.
    source:     the row that supplies each row, or -1 for an outside supplier.
    on_hand:    as counted, so it may be negative.
    dated:      the units on hand that have an expiry date, each with the last day on which it can be sold.
    places:     each row's place in the file, for messages.
    """

    keys: pl.DataFrame
    of_series: Ints
    source: Ints
    on_hand: Floats
    committed: Floats
    terms: Terms
    suppliers: Suppliers
    incoming: Incoming
    dated: Incoming
    supplier_sku: Texts
    places: Texts
    retail: RetailTerms | None = None
    budgets: Budgets | None = None

    def __len__(self) -> int:
        return len(self.on_hand)

    @cached_property
    def levels(self) -> Ints:
        """Each key's echelon in its supply chain; 0 where it supplies no other."""
        return chain_levels(self.source)

    @cached_property
    def families(self) -> Ints:
        """For each key, the row at the top of its supply chain."""
        top = np.arange(len(self))
        for _ in range(self.levels.max(initial=0)):
            top = np.where(self.source[top] >= 0, self.source[top], top)
        return top

    @property
    def perishable(self) -> Bools:
        return np.asarray(np.isfinite(self.terms.shelf_life) | (self.dated.quantity > 0).any(axis=1))

    def sum_series(self, values: Floats | Bools) -> Floats:
        """A value of each series, added up by key."""
        return np.asarray(np.bincount(self.of_series + 1, values, len(self) + 1)[1:], float)

    def from_below(self, values: Floats) -> Floats:
        """For each key, the sum over the keys that it supplies directly."""
        sums, below = np.zeros(values.shape), self.source >= 0
        if below.any():
            totals = group_sums(values[below], self.source[below])
            sums[: len(totals)] = totals
        return sums

    def with_those_below(self, values: Floats) -> Floats:
        """For each key, its own value and those of all keys further down its chain."""
        total = values
        for _ in range(self.levels.max()):
            total = values + self.from_below(total)
        return total

    def any_series(self, marked: Bools) -> Bools:
        return self.sum_series(marked) > 0

    def revive(self, panel: Panel) -> Panel:
        """The panel, told that series with units on order or promised to customers are live."""
        active = (self.committed > 0) | (self.incoming.quantity > 0).any(axis=1)
        # While other stores of a key sell, a delivery to it does not show that a silent one is live.
        live = np.append(active & ~self.any_series(panel.started & ~panel.dormant), False)[self.of_series]
        if not (live & panel.dormant).any():
            return panel
        return replace(panel, live=live if panel.live is None else live | panel.live)

    def select(self, rows: Ints, series: Ints | slice = slice(None)) -> "Stock":
        """Some keys, with their whole supply chains, for a panel cut to ``series``."""
        place = np.full(len(self) + 1, -1)
        place[rows] = np.arange(len(rows))
        return Stock(
            keys=self.keys[rows],
            of_series=place[self.of_series[series]],
            source=place[self.source[rows]],
            on_hand=self.on_hand[rows],
            committed=self.committed[rows],
            terms=self.terms.select(rows),
            suppliers=self.suppliers.select(rows),
            incoming=self.incoming.select(rows),
            dated=self.dated.select(rows),
            supplier_sku=self.supplier_sku[rows],
            places=self.places[rows],
            retail=self.retail and self.retail.select(rows),
            budgets=self.budgets and self.budgets.select(rows),
        )


def chain_levels(source: Ints) -> Ints:
    """Each key's level: 0 if it supplies no other, and otherwise one more than the highest that it supplies.

    >>> chain_levels(np.array([2, 3, 3, -1])).tolist()
    [0, 0, 1, 2]
    """
    levels, below = np.zeros(len(source), np.int64), np.flatnonzero(source >= 0)
    while (levels[source[below]] <= levels[below]).any():
        np.maximum.at(levels, source[below], levels[below] + 1)
    return levels


def attributes_by_key(
    attributes: pl.DataFrame, of_series: Ints, source: Ints, money: Collection[str] = ()
) -> pl.DataFrame:
    """Each key has the mean of its series' ``money`` columns, and otherwise the first value that they give.
    A warehouse has the attributes of a place that it supplies."""
    if not attributes.width:
        return attributes
    merged = [
        pl.col(c.name).mean()
        if c.name in money and c.dtype.is_numeric()
        else pl.col(c.name).drop_nulls().first()
        for c in attributes
    ]
    by_key = attributes.group_by(pl.Series(" key", of_series)).agg(merged)
    example, levels = np.arange(len(source)), chain_levels(source)
    unsold = ~np.isin(example, of_series)
    for level in range(levels.max(initial=0)):
        below = np.flatnonzero((levels == level) & (source >= 0) & unsold[source])
        example[source[below]] = example[below]
    wanted = pl.DataFrame({" key": example}).cast(by_key[" key"].dtype)
    return wanted.join(by_key, on=" key", how="left", maintain_order="left").drop(" key")


def refuse_keys(places: Texts, wrong: Bools, problem: str) -> None:
    """`refuse` after the file was read, given each key's place in it."""
    if wrong.any():
        raise InputError(f"{places[wrong.argmax()]}: {problem}{same_for_others(wrong)}")


def same_for_others(wrong: Bools) -> str:
    return f" The same goes for {counted(wrong.sum() - 1, 'more row')}." if wrong.sum() > 1 else ""
