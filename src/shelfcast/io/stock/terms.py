"""The terms on which each item is bought: from the stock file, the items file or the supplier."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.panel import Panel
from shelfcast.core.periods import YEAR_DAYS, Freq
from shelfcast.core.supply import Suppliers, Terms, attributes_by_key
from shelfcast.io.keys.matching import Match
from shelfcast.io.stock.columns import YES, amounts, column_of, durations, shares, spellings
from shelfcast.io.tables.cells import Cells
from shelfcast.io.tables.table import Table

DEFAULT_HOLDING_RATE = 0.25  # of the unit cost a year, the usual textbook figure
_MAX_HOLDING_RATE = 2  # a larger rate is a percentage: 25 means 25%


@dataclass(frozen=True, eq=False)
class TermTables:
    """The stock file, and row for row beside it the attributes of its items. A blank cell in the first is
    filled from the second."""

    stock: Table
    items: Table

    @classmethod
    def from_match(cls, table: Table, panel: Panel, match: Match, source: Ints) -> "TermTables":
        attributes = panel.attributes.drop(panel.key_names)
        money = names.among(attributes.columns, [*spellings("price"), *spellings("unit_cost")])
        by_key = attributes_by_key(attributes, match.of_series, source, money)
        items = replace(
            table,
            name="the items file",
            cells={names.normalise(c.name): Cells.from_series(c.gather(match.of_row)) for c in by_key},
            headers={names.normalise(name): name for name in by_key.columns},
            files=tuple(f"the items file, for the item on {file}" for file in table.files),
        )
        # Among attributes, a 'review' is a customer's rating.
        return cls(table, items.drop_named("review"))

    def text(self, name: str) -> pl.Series:
        texts = pl.Series([None] * len(self.stock), dtype=pl.String)
        for table in (self.stock, self.items):
            if column := column_of(table, name):
                texts = texts.fill_null(table.text(column))
        return texts

    def amount(self, name: str, inherited: Bools | bool = True) -> Floats:
        """Only the rows marked ``inherited`` take the items file's value."""
        own, others = amounts(self.stock, name), amounts(self._numeric(name), name)
        return np.where(np.isnan(own) & inherited, others, own)

    def share(self, name: str) -> Floats:
        own = shares(self.stock, name)
        return np.where(np.isnan(own), shares(self._numeric(name), name), own)

    def duration(self, name: str, freq: Freq) -> tuple[Floats, Bools]:
        """In periods, and where it was given in days or weeks."""
        own, others = durations(self.stock, name, freq), durations(self._numeric(name), name, freq)
        blank = np.isnan(own[0])
        return np.where(blank, others[0], own[0]), np.where(blank, others[1], own[1])

    def _numeric(self, name: str) -> Table:
        """The attributes, less any that have a term's name but hold words, as a volume of '500ml' does."""
        worded = [c for c in self.items.find_all(*spellings(name)) if not self.items.holds_numbers(c)]
        for column in worded:
            message = f"Orders take no account of '{self.items.header(column)}', as it does not hold numbers."
            self.items.note("unused-columns", message, 1, warn=name != "volume")
        return self.items.drop(*worded)


def read_terms(tables: TermTables, freq: Freq, suppliers: Suppliers, bought: Bools) -> Terms:
    """The terms of each row. Those that are not ``bought`` come from another place in the chain, so that the
    items file's minimum and order cost are not theirs."""
    table, (lead_time, in_days) = tables.stock, tables.duration("lead_time", freq)
    own = ~np.isnan(lead_time)
    lead_time = np.where(own, lead_time, suppliers.lead_time)
    review, shelf_life = (tables.duration(name, freq)[0] for name in ("review_period", "shelf_life"))
    problem = "the review period is under a day. Give the time between two orders, or leave it blank."
    table.refuse(None, review * freq.days < 0.999, problem)  # with room for rounding
    table.warn_rows(shelf_life == 0, "zero-shelf-life", "A shelf life of 0 is read as goods that keep")
    shelf_life = np.where(shelf_life > 0, np.maximum(shelf_life, 1 / freq.days), np.inf)
    pack_size, unit_cost = tables.amount("pack_size"), tables.amount("unit_cost")
    table.warn_rows(pack_size == 0, "zero-pack", "A pack size of 0 is read as no pack")
    salvage_value, waste_cost = np.nan_to_num(tables.amount("salvage_value")), tables.amount("waste_cost")
    release = column_of(table, "release")
    terms = Terms(
        lead_time=lead_time,
        lead_in_days=np.where(own, in_days, suppliers.lead_in_days),
        lead_time_std=np.nan_to_num(tables.duration("lead_time_std", freq)[0]),
        review_period=np.where(np.isnan(review), np.minimum(max(1, 7 / freq.days), shelf_life), review),
        service_level=tables.share("service_level"),
        fill_rate=tables.share("fill_rate"),
        holding_cost=_holding_cost(tables, unit_cost, freq),
        shortage_cost=tables.amount("shortage_cost"),
        pack_size=np.where(pack_size > 0, pack_size, np.nan),
        moq=np.nan_to_num(tables.amount("moq", bought)),
        unit_cost=unit_cost,
        price=tables.amount("price"),
        salvage_value=salvage_value,
        order_cost=np.nan_to_num(tables.amount("order_cost", bought)),
        transport_cost=np.nan_to_num(tables.amount("transport_cost")),
        volume=tables.amount("volume"),
        max_stock=tables.amount("max_stock"),
        shelf_life=shelf_life,
        waste_cost=np.where(np.isnan(waste_cost), unit_cost - salvage_value, waste_cost),
        released=table.cells[release].as_text().matches(YES) if release else np.zeros(len(table), np.bool_),
    )
    _check_costs(table, terms, suppliers)
    return terms


def _holding_cost(tables: TermTables, unit_cost: Floats, freq: Freq) -> Floats:
    rate, given = tables.amount("holding_rate"), tables.amount("holding_cost")
    problem = "the holding_rate is a share of the unit_cost, which is missing. Give it, or a holding_cost."
    tables.stock.refuse(None, (rate > 0) & np.isnan(unit_cost) & np.isnan(given), problem)
    yearly = np.nan_to_num(np.where(rate > _MAX_HOLDING_RATE, rate / 100, rate), nan=DEFAULT_HOLDING_RATE)
    return np.where(np.isnan(given), yearly * unit_cost * freq.days / YEAR_DAYS, given)


def _check_costs(table: Table, terms: Terms, suppliers: Suppliers) -> None:
    unweighed = ~(terms.holding_cost > 0) & ~(np.isfinite(terms.shelf_life) & (terms.waste_cost > 0))
    remedy = "Give a holding_cost or a unit_cost above 0."
    problem = f"a shortage_cost with no cost of holding stock would buy without limit. {remedy}"
    table.refuse(None, ~np.isnan(terms.shortage_cost) & unweighed, problem)
    problem = f"an order cost has no cost of holding stock to be weighed against. {remedy}"
    table.refuse(None, (terms.order_cost + suppliers.order_cost > 0) & np.isnan(terms.holding_cost), problem)
    problem = "its supplier has a minimum order value, but the item has no unit_cost. Give one."
    table.refuse(None, (suppliers.min_order_value > 0) & np.isnan(terms.unit_cost), problem)
    problem = "the salvage_value is not below the unit_cost, so that leftovers would earn money. Lower it."
    table.refuse(None, (terms.salvage_value > 0) & (terms.salvage_value >= terms.unit_cost), problem)
