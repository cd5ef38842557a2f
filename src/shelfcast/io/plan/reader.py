"""The plan: prices, promotions and events by date or date range, laid over what the sales hold."""

from dataclasses import replace

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Floats, carry_forward, ratio, widen
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.text import listed
from shelfcast.io.keys import matching
from shelfcast.io.options import INFER, ReadOptions
from shelfcast.io.plan import scope
from shelfcast.io.plan.dates import DateRanges, Placement, date_columns, with_ends
from shelfcast.io.sales import availability, column_roles
from shelfcast.io.sales.driver_columns import KNOWN_AHEAD, describe
from shelfcast.io.sales.resampling import rolled
from shelfcast.io.tables import values
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.sources import Source
from shelfcast.io.tables.table import Table, read_table
from shelfcast.io.tables.wide import periods_to_rows

_OFFERS = (Kind.PROMOTION, Kind.DISCOUNT, Kind.UPLIFT)
_NO_DRIVERS = (*names.REMARKS, *names.CALENDAR, *names.UNITS, *names.SALES, *availability.COLUMNS)


def with_plan(
    panel: Panel, source: Source | Table, options: ReadOptions = INFER, log: IngestLog | None = None
) -> Panel:
    """The panel with a plan laid over its present one. The history keeps the meaning that it has.

    >>> import polars as pl
    >>> plan = pl.DataFrame({"date": ["2024-01-22"], "uplift": ["+50%"]})
    >>> panel = with_plan(Panel.from_arrays([[5, 6]]), plan)
    >>> panel.filled(panel.drivers[0], 2).tolist()
    [[1.0, 1.0, 1.0, 1.5]]
    """
    return panel.with_drivers(apply_plan(panel, read_table(source, "plan", options, log))[0])


def apply_plan(panel: Panel, table: Table) -> tuple[tuple[Driver, ...], Bools]:
    """The panel's drivers under a plan, and the series that the plan shows to be live."""
    known = [driver.name for driver in panel.drivers if driver.known]
    table = column_roles.with_whole_dates(periods_to_rows(table, known[0] if len(known) == 1 else "value"))
    if not len(table):
        table.warn("empty-plan", "The plan has no rows.")
        return panel.drivers, np.zeros(len(panel), np.bool_)
    table = with_ends(table)
    table = scope.by_attribute(table, panel, tuple(filter(None, date_columns(table))))
    spans = DateRanges.read(table, panel)
    for column in spans.columns:
        table.role(column, "date")
    selectors = _selectors(table.drop(*spans.columns), panel)
    placement = Placement.from_ranges(table, panel, matching.match_levels(table, panel, selectors), spans)
    planned, offered = {}, np.zeros(len(table), np.bool_)
    for column in table.drop(*spans.columns, *selectors.values()).columns:
        driver = _same_driver(table, column, panel) or _new_driver(table, column, panel)
        if driver is None or table.blank(column).all():
            table.role(column, "left out")
            continue
        driver, numbers = _read(table, column, driver)
        laid = _by_period(driver, numbers, placement, panel, table)
        planned[driver.name] = _overlaid(driver, laid, placement.periods, panel)
        table.role(column, describe(planned[driver.name]))
        if driver.kind in _OFFERS:
            offered |= numbers > (1 if driver.kind is Kind.UPLIFT else 0)
    if not planned:
        table.warn("empty-plan", "The plan has no column such as price, promo, event or uplift.")
    drivers = {driver.name: driver for driver in panel.drivers} | _learnable(planned, panel, table)
    return tuple(drivers.values()), _live(panel, placement, spans.last > panel.periods.ends()[-1], offered)


def _selectors(table: Table, panel: Panel) -> dict[str, str]:
    """The columns that say which series a row is for. One that matches no attribute is an error."""
    own = table.find_all(*panel.key_names)
    drivers = [c for c in table.columns if c not in own and table.kind(c) is not Kind.OTHER]
    selectors = matching.selectors(table.drop(*drivers), panel)
    if len(panel) > 1 and not set(panel.key_names) <= set(selectors):
        naming = (*names.ITEM, *names.LOCATION, *names.GROUPS, *names.SCOPE)
        for column in table.drop(*selectors.values()).find_all(*naming):
            if not selectors or table.cells[column].as_text().values.drop_nulls().n_unique() > 1:
                raise InputError(
                    f"{table.name} names its rows by '{table.header(column)}', which neither the sales nor "
                    f"the items have. Use {listed(panel.attributes.columns, 12, 'or')}, add the column to "
                    f"the items file, or give {option('ignore', table.header(column))}."
                )
    return selectors


def _live(panel: Panel, placement: Placement, ahead: Bools, offered: Bools) -> Bools:
    """The series that the plan shows to be on sale.

    A future row must name the whole key, and either give an offer or name a series with no last row of sales.
    """
    live = np.zeros(len(panel), np.bool_)
    for rows, match in placement.levels:
        if set(panel.key_names) <= set(match.columns):
            live |= np.isin(match.of_series, match.of_row[(ahead & offered)[rows]])
            live |= np.isin(match.of_series, match.of_row[ahead[rows]]) & panel.absent[:, -1]
    return live


def _same_driver(table: Table, column: str, panel: Panel) -> Driver | None:
    """The driver that a column continues: by its name, or by another word for the same thing."""
    free = {d.name: d for d in panel.drivers if table.find(d.name) in (None, column)}
    kin = next((spellings for spellings in names.SYNONYMS if column in table.find_all(*spellings)), ())
    prices = [c for c, header in table.headers.items() if names.kind_of(header) is Kind.PRICE]
    only_price = [name for name, driver in free.items() if driver.kind is Kind.PRICE and prices == [column]]
    return next((free[name] for name in names.among(free, [table.header(column), *kin]) or only_price), None)


def _new_driver(table: Table, column: str, panel: Panel) -> Driver | None:
    header, kind = table.header(column), table.kind(column)
    text = values.is_categorical(table, column, kind)
    if kind is Kind.OTHER:
        other = (
            column in table.find_all(*_NO_DRIVERS) or names.is_label(header) or names.is_row_number(header)
        )
        if text or other or names.among(panel.items.columns, [header]):
            return None
    silent = np.full((1, len(panel.periods)), np.nan, np.float32)
    name = f"{header} (plan)" if header in panel.items.columns else header
    labelled = text and kind in (Kind.PROMOTION, Kind.EVENT, Kind.WEATHER)
    return Driver(name, kind, True, silent, ("",) if labelled else ())


def _read(table: Table, column: str, driver: Driver) -> tuple[Driver, Floats]:
    """A column in the terms of the history: a flag where that has flags, a name where it has names."""
    text = driver.kind in (Kind.PROMOTION, Kind.EVENT) and values.is_categorical(table, column, driver.kind)
    if driver.labels:
        codes, labels = values.label_codes(table, column, driver.labels)
        past = driver.values[driver.values > 0].astype(np.int64)
        if not text and driver.kind is Kind.PROMOTION and len(past):  # a bare 1 is the commonest promotion
            return driver, np.where(codes >= len(driver.labels), np.bincount(past).argmax(), codes)
        return replace(driver, labels=labels), codes
    if text:
        return driver, values.label_codes(table, column)[0].clip(0, 1)
    numbers = values.driver_numbers(table, column, driver.kind, lenient=False)
    if driver.kind is Kind.DISCOUNT:
        written = driver.written if isinstance(driver, values.Discount) else None
        numbers = values.discount_depths(table, column, numbers, written)[0]
    return driver, numbers


def _by_period(driver: Driver, numbers: Floats, placement: Placement, panel: Panel, table: Table) -> Floats:
    """The plan's values by series and period. Days that it skips in a period have the usual value."""
    laid, clashes = placement.lay(numbers, -numbers if driver.kind in (Kind.PRICE, Kind.OPEN) else numbers)
    if clashes:
        loser, winner = table.rows[list(clashes[0])]
        message = f"Rows {loser} and {winner} disagree on '{driver.name}' for a date. Row {winner} is used."
        table.warn("plan-conflict", message, len(clashes))
    if not placement.by_day:
        return laid
    given = rolled(driver, laid, placement.places)
    if driver.labels or driver.kind is Kind.EVENT or values.adds_up(driver.name, driver.kind):
        return given
    horizon = max(placement.periods.stop - len(panel.periods), 0)
    beneath = replace(driver, known=True).filled(panel.periods, horizon)[:, placement.periods]
    every_day = np.where(np.isnan(laid), beneath[:, placement.places], laid)
    return np.where(np.isnan(given), np.nan, rolled(driver, every_day, placement.places))


def _overlaid(driver: Driver, laid: Floats, span: slice, panel: Panel) -> Driver:
    """The driver with the plan's values laid over it. In the past they only fill gaps."""
    now, width = len(panel.periods), max(span.stop, driver.values.shape[1])
    shape = max(len(laid), len(driver.values)), width
    merged = np.array(np.broadcast_to(widen(driver.values, width), shape))
    left_open = np.isnan(merged[:, span]) | (np.arange(span.start, span.stop) >= now)
    if driver.kind in values.OFF_WHEN_BLANK:
        left_open |= merged[:, span] == 0
    merged[:, span] = np.where(left_open & ~np.isnan(laid), laid, merged[:, span])
    if driver.kind in KNOWN_AHEAD and not driver.known:
        merged[:, :now] = _bridged(merged[:, :now], gradually=driver.kind is Kind.PRICE)
    alike = np.array_equal(merged, np.broadcast_to(merged[:1], merged.shape), equal_nan=True)
    return replace(driver, known=True, values=merged[:1].copy() if alike else merged)


def _bridged(past: Floats, gradually: bool) -> Floats:
    """Fill in a driver for the periods without sales, from the values before and after them.

    Filling in the regular price instead would teach a model that nothing sells at that price.
    """
    at = np.where(np.isnan(past), np.nan, np.arange(past.shape[1], dtype=np.float32))
    before, since = carry_forward(past), carry_forward(at)
    after, until = (carry_forward(array[:, ::-1])[:, ::-1] for array in (past, at))
    share = ratio(np.arange(past.shape[1]) - since, until - since, otherwise=0)
    between = before + share * (after - before) if gradually else np.where(share > 0.5, after, before)
    return np.where(np.isnan(after), before, between)


def _learnable(planned: dict[str, Driver], panel: Panel, table: Table) -> dict[str, Driver]:
    """Warn of planned drivers that have no past values. A discount with none lowers the price instead."""
    now, price = len(panel.periods), next(iter(panel.drivers_of(Kind.PRICE)), None)
    for name, driver in list(planned.items()):
        if driver.kind in (Kind.OPEN, Kind.UPLIFT) or not np.isnan(driver.values[:, :now]).all():
            continue
        if driver.kind is not Kind.DISCOUNT or price is None:
            message = f"'{name}' has no past values, so its effect cannot be learned."
            table.warn("no-history", f"{message} Add them to the sales or plan, or give an uplift.")
            continue
        width = driver.values.shape[1]
        cut = price.usual(panel.periods, width - now) * (1 - planned.pop(name).values)
        if price.name in planned:
            cut = np.where(np.isnan(widen(planned[price.name].values, width)), cut, np.nan)
        planned[price.name] = _overlaid(planned.get(price.name, price), cut, slice(0, width), panel)
        table.log.role(table.name, name, f"lowers '{price.name}' from the regular price")
    return planned
