"""The stock file: what is on the shelf, and the terms on which each item is bought."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.errors import InputError, MissingLeadTimes
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.supply import Incoming, Stock, Suppliers, Terms, same_for_others
from shelfcast.core.text import counted, listed, listed_keys
from shelfcast.io.keys.matching import (
    Match,
    attribute_columns,
    key_columns,
    match_keys,
    match_on,
    report,
    respelt,
)
from shelfcast.io.options import INFER, ReadOptions
from shelfcast.io.stock.columns import amounts, column_of, name_unused, spellings
from shelfcast.io.stock.incoming import read_incoming
from shelfcast.io.stock.network import sources
from shelfcast.io.stock.retail_terms import read_retail_terms
from shelfcast.io.stock.suppliers import read_suppliers
from shelfcast.io.stock.terms import TermTables, read_terms
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.sources import Source
from shelfcast.io.tables.table import Table, read_table

_PLACES = (*names.LOCATION, *spellings("bin"))  # rows of one item that differ in these add up
_NOT_STOCKED = r"(?i)^(not stocked|not tracked|untracked)$"
_WITHDRAWN = r"(?i)^(discontinued|inactive|archived|delisted|obsolete|blocked|停售|下架|停产|dismesso)$"


def read_stock(
    panel: Panel,
    stock: Source,
    incoming: Source | None = None,
    suppliers: Source | None = None,
    options: ReadOptions = INFER,
    log: IngestLog | None = None,
    *,
    terms_only: bool = False,
    kits: pl.Series | None = None,
    buying: bool = True,
    amend: Callable[[Stock], Stock] | None = None,
) -> Stock:
    """Read the stock, incoming and suppliers files against a panel's keys.

    With ``terms_only``, counts are neither needed nor read. The rows of ``kits`` are left out. Unless the
    stock is read for ``buying``, a lead time may be missing.
    ``amend`` may add lead times and open orders before their lack is refused.

    >>> file = pl.DataFrame({"item": ["0"], "on_hand": [12], "lead_time_days": [14]})
    >>> read_stock(Panel.from_arrays([[5, 6, 4]]), file).terms.lead_time.tolist()
    [2.0]
    """
    log = IngestLog() if log is None else log
    table = read_table(stock, "stock", options, log)
    table = _stocked_rows(table, panel, kits) if len(table) else table
    if not len(table):
        raise InputError(f"{table.name} has no rows. It needs one for each item, with on_hand and lead_time.")
    match = _match(table, panel)
    kept = np.unique(match.of_row, return_index=True)[1]
    on_hand, committed, dated = (
        (np.zeros(len(kept)), np.zeros(len(kept)), Incoming.nothing(len(kept)))
        if terms_only
        else _counts(table, match)
    )
    source = sources(table.take(kept), match.keys, _supplied_by(table, panel, match).gather(kept))
    tables = TermTables.from_match(table, panel, match, source)
    supplier = tables.text("supplier").gather(kept)
    vendors = Suppliers.without_terms(supplier.fill_null("").to_numpy().astype(object))
    if suppliers is not None:
        if supplier.is_null().all():
            raise InputError(
                f"A suppliers file is given, but {table.name} names none. Add a column 'supplier'."
            )
        vendors = read_suppliers(read_table(suppliers, "suppliers", options, log), supplier, panel.freq)
    terms = read_terms(tables, panel.freq, vendors.select(match.of_row), source[match.of_row] < 0)
    deliveries = Incoming.nothing(len(kept))
    if incoming is not None:
        deliveries = read_incoming(read_table(incoming, "incoming", options, log), panel, match.keys)
    result = Stock(
        keys=match.keys if match.keys.width else panel.keys,  # a lone series needs no key in the file
        of_series=match.of_series,
        source=source,
        on_hand=on_hand,
        committed=committed,
        terms=_one_row_each(table, terms, match, kept),
        suppliers=vendors,
        incoming=deliveries,
        dated=dated,
        supplier_sku=tables.text("supplier_sku").gather(kept).to_numpy().astype(object),
        places=np.array([table.where(row) for row in kept], dtype=object),
        retail=read_retail_terms(tables).select(kept),
    )
    result = amend(result) if amend else result
    problem = (
        f"there is no lead time. Give lead_time (in {panel.freq}s) or lead_time_days: here, in the items "
        "file or for its supplier."
    )
    if (lacking := np.isnan(result.terms.lead_time) & buying).any():
        rows = lacking[match.of_row]
        message = f"{table.where(int(rows.argmax()))}: {problem}{same_for_others(rows)}"
        raise MissingLeadTimes(message, Counter(result.suppliers.name[lacking]))
    if incoming is None and not terms_only:
        _refuse_undated(table, match, result.on_hand - on_hand + result.incoming.quantity.sum(axis=1))
    _report(table, panel, match, match.found | (result.levels > 0), terms_only)
    return result


def _refuse_undated(table: Table, match: Match, known: Floats) -> None:
    """Units on order must have dates. Those that a workspace's order book has for a key do."""
    if column := column_of(table, "on_order"):
        problem = (
            "is on order, with no date. List it in a file of keys, date and quantity for "
            f"{option('incoming')}."
        )
        table.refuse(column, (table.numbers(column) > 0) & ~(known > 0)[match.of_row], problem)


def _stocked_rows(table: Table, panel: Panel, kits: pl.Series | None) -> Table:
    """Without the rows that are no stock to order for: those with no item, not stocked, or of a kit."""
    keys = _key_columns(table, panel)
    items = [column for name, column in keys.items() if name != panel.location]
    labels = [*items, *table.find_all(*names.DESCRIPTION, "handle")]

    def without(table: Table, rows: Bools, code: str, what: str) -> Table:
        if rows.any():
            found = np.flatnonzero(rows)[:11].tolist()
            words = (next(filter(None, (table.cell(row, column) for column in labels)), "") for row in found)
            shown = (
                f"{word} (row {table.rows[row]})".strip() for word, row in zip(words, found, strict=True)
            )
            message = f"Left out {counted(rows.sum(), 'row')} {what}: {listed(shown, 10)}."
            table.warn(code, message, rows.sum())
        return table.take(~rows)

    if items:
        nameless = np.all([table.blank(column) for column in items], axis=0)
        table = without(table, nameless, "blank-keys", "without an item")
    if (column := table.find(*spellings("on_hand"))) and table.cells[column].is_text:
        table = without(table, table.matches(column, _NOT_STOCKED), "not-stocked", "not stocked")
    if kits is not None and kits.name in keys:
        is_kit = respelt(table.text(keys[kits.name]), kits).is_in(kits.implode()).fill_null(False).to_numpy()
        table = without(table, is_kit, "kit-stock", "of kits, as only their parts are counted and ordered")
    return table


def _without_sources(table: Table) -> Table:
    """A supplier's name or code for an item is no key, however much it looks like one."""
    return table.drop_named("supplied_by", *spellings("supplier"), *spellings("supplier_sku"))


def _key_columns(table: Table, panel: Panel) -> dict[str, str]:
    plain = _without_sources(table)
    return key_columns(plain, panel) or attribute_columns(plain, panel, codes_only=True)


def _match(table: Table, panel: Panel) -> Match:
    """By the panel's keys; where they are missing or leave rows alike, by attributes such as a style too."""
    plain, columns = _without_sources(table), _key_columns(table, panel)
    for column in columns.values():
        table.refuse(column, table.blank(column), "names no item. Fill it in, or remove the row.")
    match = match_on(table, panel, columns)
    for name, column in attribute_columns(plain.drop(*columns.values()), panel).items():
        if len(match.keys) < len(table) and len(match.columns) < len(panel.key_names):
            finer = match_on(table, panel, columns | {name: column})
            if len(finer.keys) > len(match.keys):
                match, columns = finer, columns | {name: column}
    return match if columns else match_keys(plain, panel)


def _counts(table: Table, match: Match) -> tuple[Floats, Floats, Incoming]:
    """Units on hand, committed and dated. Rows for one key add up if their place or expiry date differs."""
    column = table.require(*spellings("on_hand"))
    on_hand = amounts(table, "on_hand", signed=True)
    table.refuse(column, np.isnan(on_hand), "is no count. Give the units in stock, or 0 if there are none.")
    expiry = column_of(table, "expiry_date")
    apart = [*table.find_all(*_PLACES), *([expiry] if expiry else [])]
    places = [table.text(place) for place in apart if place not in match.sources]
    lines = pl.DataFrame([pl.Series("", match.of_row), *places])
    again = ~lines.select(pl.struct(pl.nth(range(lines.width))).is_first_distinct()).to_series().to_numpy()
    table.refuse(None, again, "this item is on an earlier row too. Keep one row, with its whole count.")
    shared = (np.bincount(match.of_row)[match.of_row] > 1) & (expiry is None)
    table.warn_rows(shared, "stock-added-up", "Added up the stock of places that the sales do not tell apart")
    committed, unavailable = (np.nan_to_num(amounts(table, name)) for name in ("committed", "unavailable"))
    # What is 'available' is already net of what is committed or unavailable.
    on_hand = on_hand + committed if column == table.find("available") else on_hand - unavailable
    held, promised = (np.asarray(np.bincount(match.of_row, units), float) for units in (on_hand, committed))
    days = table.dates(expiry) if expiry else np.full(len(table), np.datetime64("NaT", "D"), "M8[D]")
    dated = ~np.isnat(days) & (on_hand > 0)
    return held, promised, Incoming.from_lines(match.of_row[dated], days[dated], on_hand[dated], len(held))


def _supplied_by(table: Table, panel: Panel, match: Match) -> pl.Series:
    """For each row, the place that supplies it: from the table, or else from the items file."""
    if column := column_of(table, "supplied_by"):
        return table.text(column)
    places = pl.Series([None] * (match.of_row.max() + 1), dtype=pl.String)
    if "supplied_by" in panel.items.columns:
        named = np.flatnonzero(match.of_series >= 0)
        places = places.scatter(
            match.of_series[named], panel.items["supplied_by"].cast(pl.String).gather(named)
        )
    return places.gather(match.of_row)


def _one_row_each(table: Table, terms: Terms, match: Match, kept: Ints) -> Terms:
    for name, values in vars(terms).items():
        first = values[kept[match.of_row]]
        differs = ~np.isclose(values, first, equal_nan=True)
        table.refuse(None, differs, f"an earlier row gives this item another {name}. Make them agree.")
    return terms.select(kept)


def _report(table: Table, panel: Panel, match: Match, found: Bools, terms_only: bool) -> None:
    columns = dict(zip(match.columns, match.sources, strict=True))
    report(table, panel, found[match.of_row], match.of_series >= 0, columns)
    if len(missing := np.flatnonzero((match.of_series < 0) & panel.on_sale(7).any(axis=1) & ~panel.dormant)):
        examples = listed_keys(panel.keys[missing])
        message = (
            f"No stock is given for {counted(len(missing), 'series')}, such as {examples}: none is ordered."
        )
        table.warn("no-stock-data", message, len(missing))
    if (column := table.find(*names.ACTIVE)) and table.cells[column].is_text:
        what = f"'{table.header(column)}' stops no order. Give withdrawn items an end_date in the items file"
        table.warn_rows(table.matches(column, _WITHDRAWN), "withdrawn-items", what)
    counts = ("on_hand", "committed", "unavailable", "on_order", "expiry_date") if terms_only else ()
    described = panel.attributes.columns
    others = (spelling for name in counts for spelling in spellings(name))
    name_unused(table, (*described, *names.ACTIVE, *_PLACES, "available", *others))
