"""The stock file: what is on the shelf, and the terms on which each item is bought."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, Texts
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.core.periods import YEAR_DAYS, Freq
from shelfcast.inputs import names
from shelfcast.inputs.by_key import ByKey
from shelfcast.inputs.incoming import Incoming, read_incoming
from shelfcast.inputs.keys import Match, attribute_columns, key_columns, match_keys, match_on, report
from shelfcast.inputs.options import INFER, ReadOptions
from shelfcast.inputs.record import Record, counted, listed
from shelfcast.inputs.sources import Source
from shelfcast.inputs.stock_columns import amounts, column_of, durations, refuse, shares, spellings, warn
from shelfcast.inputs.suppliers import Suppliers, read_suppliers
from shelfcast.inputs.supply_links import chain_levels, sources
from shelfcast.inputs.table import Table, read_table

USUAL_HOLDING_RATE = 0.25  # of the unit cost, a year
_PLACES = (*names.LOCATION, "bin", "shelf", "lot", "batch", "库位", "批次", "lotto")


@dataclass(frozen=True, eq=False)
class Terms(ByKey):
    """How each key is bought. Times count periods, as does ``holding_cost``. NaN is "not given"."""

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


@dataclass(frozen=True, eq=False)
class Stock:
    """A row per stocked key.

    of_series:  each series' row, or -1. Several series share a row where one warehouse serves many stores.
    source:     the row that supplies each row, or -1 for an outside supplier.
    on_hand:    as counted, so it may be negative.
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
    places: Texts

    def __len__(self) -> int:
        return len(self.on_hand)

    @cached_property
    def levels(self) -> Ints:
        """Each key's level in the supply chain; 0 where it supplies no other."""
        return chain_levels(self.source)

    @cached_property
    def families(self) -> Ints:
        """For each key, the row at the top of its supply chain."""
        top = np.arange(len(self))
        for _ in range(self.levels.max(initial=0)):
            top = np.where(self.source[top] >= 0, self.source[top], top)
        return top

    def sum_series(self, values: Floats | Bools) -> Floats:
        """A value of each series, added up by key."""
        return np.asarray(np.bincount(self.of_series + 1, values, len(self) + 1)[1:], float)

    def any_series(self, marked: Bools) -> Bools:
        return self.sum_series(marked) > 0

    def revive(self, panel: Panel) -> Panel:
        """The panel, told that series with units on order or promised to customers are live."""
        active = (self.committed > 0) | (self.incoming.quantity > 0).any(axis=1)
        # A warehouse's delivery says nothing of one silent store while the others sell.
        live = np.append(active & ~self.any_series(panel.started & ~panel.dormant), False)[self.of_series]
        if not (live & panel.dormant).any():
            return panel
        return replace(panel, live=live if panel.live is None else live | panel.live)

    def select(self, rows: Ints, series: Ints | slice = slice(None)) -> "Stock":
        """Some keys, with their whole supply chains, for a panel cut to ``series``."""
        place = np.full(len(self) + 1, -1)
        place[rows] = np.arange(len(rows))
        return Stock(
            keys=self.keys[rows] if self.keys.width else self.keys,
            of_series=place[self.of_series[series]],
            source=place[self.source[rows]],
            on_hand=self.on_hand[rows],
            committed=self.committed[rows],
            terms=self.terms.select(rows),
            suppliers=self.suppliers.select(rows),
            incoming=self.incoming.select(rows),
            places=self.places[rows],
        )


def read_stock(
    panel: Panel,
    stock: Source,
    incoming: Source | None = None,
    suppliers: Source | None = None,
    options: ReadOptions = INFER,
    record: Record | None = None,
    *,
    terms_only: bool = False,
) -> Stock:
    """Read the stock, incoming and suppliers files against a panel's keys.

    With ``terms_only``, counts are neither needed nor read.

    >>> file = pl.DataFrame({"item": ["0"], "on_hand": [12], "lead_time_days": [14]})
    >>> read_stock(Panel.from_arrays([[5, 6, 4]]), file).terms.lead_time.tolist()
    [2.0]
    """
    record = Record() if record is None else record
    table = read_table(stock, "stock", options, record)
    if not len(table):
        raise InputError(f"{table.name} has no rows. It needs one for each item, with on_hand and lead_time.")
    match = _match(table, panel)
    kept = np.unique(match.of_row, return_index=True)[1]
    on_hand, committed = np.zeros((2, len(kept))) if terms_only else _counts(table, match)
    supplier = _labels(table, panel, match, "supplier").gather(kept)
    vendors = Suppliers.without_terms(supplier.fill_null("").to_numpy().astype(object))
    if suppliers is not None:
        if supplier.is_null().all():
            raise InputError(
                f"A suppliers file is given, but {table.name} names none. Add a column 'supplier'."
            )
        vendors = read_suppliers(read_table(suppliers, "suppliers", options, record), supplier, panel.freq)
    terms = _one_row_each(table, _terms(table, panel.freq, vendors.select(match.of_row)), match, kept)
    source = sources(table.take(kept), match.keys, _labels(table, panel, match, "supplied_by").gather(kept))
    deliveries = Incoming.nothing(len(kept))
    if incoming is not None:
        deliveries = read_incoming(read_table(incoming, "incoming", options, record), panel, match.keys)
    elif not terms_only and (column := table.find(*spellings("on_order"))):
        problem = "is on order, with no date. List it in a file of keys, date and quantity for --incoming."
        refuse(table, column, table.numbers(column) > 0, problem)
    _report(table, panel, match, match.found | (chain_levels(source) > 0), terms_only)
    places = np.array([table.where(row) for row in kept], dtype=object)
    return Stock(match.keys, match.of_series, source, on_hand, committed, terms, vendors, deliveries, places)


def _match(table: Table, panel: Panel) -> Match:
    """By the panel's keys; where they are missing or leave rows alike, by attributes such as a style too."""
    plain = table.drop(*table.find_all("supplied_by", *spellings("supplier")))
    columns = key_columns(plain, panel) or attribute_columns(plain, panel, codes_only=True)
    for column in columns.values():
        refuse(table, column, table.cells[column].blank(), "names no item. Fill it in, or remove the row.")
    match = match_on(table, panel, columns)
    for name, column in attribute_columns(plain.drop(*columns.values()), panel).items():
        if len(match.keys) < len(table) and len(match.columns) < len(panel.key_names):
            finer = match_on(table, panel, columns | {name: column})
            if len(finer.keys) > len(match.keys):
                match, columns = finer, columns | {name: column}
    return match if columns else match_keys(plain, panel)


def _counts(table: Table, match: Match) -> tuple[Floats, Floats]:
    """Units on hand and committed. Rows for one key add up if they are at different places."""
    column = table.require(*spellings("on_hand"))
    on_hand = amounts(table, "on_hand", signed=True)
    refuse(table, column, np.isnan(on_hand), "is no count. Give the units in stock, or 0 if there are none.")
    places = [table.text(place) for place in table.find_all(*_PLACES) if place not in match.sources]
    lines = pl.DataFrame([pl.Series("", match.of_row), *places])
    again = ~lines.select(pl.struct(pl.nth(range(lines.width))).is_first_distinct()).to_series().to_numpy()
    refuse(table, None, again, "this item is on an earlier row too. Keep one row, with its whole count.")
    shared = np.bincount(match.of_row)[match.of_row] > 1
    warn(table, shared, "stock-added-up", "Added up the stock of places that the sales do not tell apart")
    committed = np.nan_to_num(amounts(table, "committed"))
    held, promised = (np.asarray(np.bincount(match.of_row, units), float) for units in (on_hand, committed))
    return held, promised


def _labels(table: Table, panel: Panel, match: Match, name: str) -> pl.Series:
    """A text for each row: from the table, or else from the items file."""
    if column := column_of(table, name):
        return table.text(column)
    labels = pl.Series([None] * (match.of_row.max() + 1), dtype=pl.String)
    for attribute in names.find({column: column for column in panel.items.columns}, spellings(name))[:1]:
        named = np.flatnonzero(match.of_series >= 0)
        labels = labels.scatter(match.of_series[named], panel.items[attribute].cast(pl.String).gather(named))
    return labels.gather(match.of_row)


def _terms(table: Table, freq: Freq, suppliers: Suppliers) -> Terms:
    lead_time, in_days = durations(table, "lead_time", freq)
    own = ~np.isnan(lead_time)
    lead_time = np.where(own, lead_time, suppliers.lead_time)
    problem = (
        f"there is no lead time. Give lead_time (in {freq}s) or lead_time_days, here or for its supplier."
    )
    refuse(table, None, np.isnan(lead_time), problem)
    review = durations(table, "review_period", freq)[0]
    problem = "the review period is under a day. Give the time between two orders, or leave it blank."
    refuse(table, None, review * freq.days < 0.999, problem)
    pack_size, unit_cost = amounts(table, "pack_size"), amounts(table, "unit_cost")
    warn(table, pack_size == 0, "zero-pack", "A pack size of 0 is read as no pack")
    terms = Terms(
        lead_time=lead_time,
        lead_in_days=np.where(own, in_days, suppliers.lead_in_days),
        lead_time_std=np.nan_to_num(durations(table, "lead_time_std", freq)[0]),
        review_period=np.nan_to_num(review, nan=max(1, 7 / freq.days)),
        service_level=shares(table, "service_level"),
        fill_rate=shares(table, "fill_rate"),
        holding_cost=_holding_cost(table, unit_cost, freq),
        shortage_cost=amounts(table, "shortage_cost"),
        pack_size=np.where(pack_size > 0, pack_size, np.nan),
        moq=np.nan_to_num(amounts(table, "moq")),
        unit_cost=unit_cost,
        price=amounts(table, "price"),
        salvage_value=np.nan_to_num(amounts(table, "salvage_value")),
        order_cost=np.nan_to_num(amounts(table, "order_cost")),
        transport_cost=np.nan_to_num(amounts(table, "transport_cost")),
        volume=amounts(table, "volume"),
        max_stock=amounts(table, "max_stock"),
    )
    _check_costs(table, terms, suppliers)
    return terms


def _holding_cost(table: Table, unit_cost: Floats, freq: Freq) -> Floats:
    rate = amounts(table, "holding_rate")
    problem = "the holding_rate is a share of the unit_cost, which is missing. Give it, or a holding_cost."
    given = amounts(table, "holding_cost")
    refuse(table, None, (rate > 0) & np.isnan(unit_cost) & np.isnan(given), problem)
    yearly = np.nan_to_num(np.where(rate > 2, rate / 100, rate), nan=USUAL_HOLDING_RATE)  # 25 means 25%
    return np.where(np.isnan(given), yearly * unit_cost * freq.days / YEAR_DAYS, given)


def _check_costs(table: Table, terms: Terms, suppliers: Suppliers) -> None:
    unweighed = ~(terms.holding_cost > 0)
    remedy = "Give a holding_cost or a unit_cost above 0."
    problem = f"a shortage_cost with no cost of holding stock would buy without limit. {remedy}"
    refuse(table, None, ~np.isnan(terms.shortage_cost) & unweighed, problem)
    problem = f"an order cost has no cost of holding stock to be weighed against. {remedy}"
    refuse(table, None, (terms.order_cost + suppliers.order_cost > 0) & np.isnan(terms.holding_cost), problem)
    problem = "its supplier has a minimum order value, but the item has no unit_cost. Give one."
    refuse(table, None, (suppliers.min_order_value > 0) & np.isnan(terms.unit_cost), problem)
    problem = "the salvage_value is not below the unit_cost, so that leftovers would earn money. Lower it."
    refuse(table, None, (terms.salvage_value > 0) & (terms.salvage_value >= terms.unit_cost), problem)


def _one_row_each(table: Table, terms: Terms, match: Match, kept: Ints) -> Terms:
    for name, values in vars(terms).items():
        first = values[kept[match.of_row]]
        differs = ~np.isclose(values, first, equal_nan=True)
        refuse(table, None, differs, f"an earlier row gives this item another {name}. Make them agree.")
    return terms.select(kept)


def _report(table: Table, panel: Panel, match: Match, found: Bools, terms_only: bool) -> None:
    columns = dict(zip(match.columns, match.sources, strict=True))
    report(table, panel, found[match.of_row], match.of_series >= 0, columns)
    if len(missing := np.flatnonzero((match.of_series < 0) & panel.on_sale(7).any(axis=1) & ~panel.dormant)):
        examples = listed((" / ".join(key) for key in panel.keys[missing[:4]].rows()), 3)
        message = (
            f"No stock is given for {counted(len(missing), 'series')}, such as {examples}: none is ordered."
        )
        table.record.warn("no-stock-data", table.name, message, len(missing))
    used = {role.column for role in table.record.columns if role.file == table.name}
    counts = (*spellings("on_hand"), *spellings("committed"), *spellings("on_order"))
    harmless = (*names.DESCRIPTIVE, *names.REMARKS, *names.ACTIVE, *_PLACES, *(counts if terms_only else ()))
    known = table.find_all(*panel.items.columns, *harmless)
    if unused := [
        header for column, header in table.headers.items() if header not in used and column not in known
    ]:
        message = f"Orders take no account of {listed(unused, 10)}. Check the spelling if they should."
        table.record.warn("unused-columns", table.name, message, len(unused))
