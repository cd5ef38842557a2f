"""The other columns of the sales: which are attributes, which drivers, and which may be known ahead."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Floats, Ints, group_sums, ratio
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import group_numbers
from shelfcast.io.sales import availability
from shelfcast.io.sales.grid import Grid
from shelfcast.io.sales.order_lines import order_column
from shelfcast.io.sales.rows import SalesRows
from shelfcast.io.tables import values
from shelfcast.io.tables.cells import looked_up, one_row_each
from shelfcast.io.tables.table import Table

KNOWN_AHEAD = (Kind.PRICE, Kind.DISCOUNT, Kind.PROMOTION, Kind.EVENT, Kind.OPEN, Kind.UPLIFT)
MAX_LABELS = 50  # a text column of no known meaning with more values than this is free text
# In order lines, a column is an attribute only if it is nearly always given, on several lines of each item.
_MIN_GIVEN, _MIN_LINES = 0.9, 5
_SLOW_UNITS = 20  # a series that sells fewer units a row than this may have no row when it sells none
_MIN_HOLES = 0.05  # for each row: fewer absent rows than this are just missing data
# A column reveals the sales if it is given for few periods without sales, and for nearly all with them.
_FEW, _NEARLY_ALL = 0.1, 0.9


@dataclass(eq=False)
class ColumnSorter:
    """Sorts the columns of ``rows`` into `drivers` and `attributes`, and records each one's role.

    ``known`` are the columns that the user says are known ahead, and ``planned`` those that the plan has.
    """

    rows: SalesRows
    grid: Grid
    sales: Floats
    keys: pl.DataFrame
    known: list[str]
    planned: list[str]
    drivers: list[Driver] = field(default_factory=list)
    attributes: list[pl.Series] = field(default_factory=list)
    in_stock: Floats | None = None

    def add(self, column: str) -> None:
        table = self.rows.table
        table.role(column, self._sort(table, column))

    def _sort(self, table: Table, column: str) -> str:
        kind, text = _kind(table, column)
        if column in self.known:
            return self._add_driver(table, column, kind, text)
        if reason := self._reason_to_leave_out(table, column):
            return f"left out: {reason}"
        if column == self._stock_column:
            shares, counts = availability.stocked_shares(table, column)
            shares = self.grid.means(shares)
            self.in_stock = availability.credible(shares, self.sales) if counts else shares
            return "shows stock-outs"
        if listing := next((name for name in names.LISTING if column == table.find(name)), None):
            self.attributes.append(values.listing(self._per_series(column), column, listing))
            return listing.replace("_", " ")
        if self._is_attribute(table, column, kind, text):
            self.attributes.append(values.attribute(self._per_series(column), column))
            return "attribute"
        if kind is Kind.OTHER and column not in self.planned:
            if self.rows.lines:
                return "left out: describes the order"
            if text and (
                len(table.cells[column].values) > MAX_LABELS or names.is_label(table.header(column))
            ):
                return "left out: text that differs from row to row"
        return self._add_driver(table, column, kind, text)

    @cached_property
    def _stock_column(self) -> str | None:
        return self.rows.table.drop(self.rows.target).find(*availability.COLUMNS)

    def _reason_to_leave_out(self, table: Table, column: str) -> str | None:
        header, cells = table.header(column), table.cells[column]
        status = self.rows.lines and column in table.find_all(*names.STATUS, *names.CANCELLED)
        if (
            names.is_personal(header)
            or column in table.declared("customer")
            or cells.matches(names.EMAIL).any()
        ):
            return "identifies customers"
        if status or column == order_column(table):
            return "the order's number or status"
        if names.is_row_number(header) or column in table.find_all(*names.REMARKS, "id"):
            return "row numbers or remarks"
        if cells.blank().all():
            return "empty"
        dates = column in table.find_all(*names.CALENDAR, *names.DATE) or table.holds_dates(column)
        return "a date, or part of one" if dates and column not in table.find_all(*names.LISTING) else None

    def _is_attribute(self, table: Table, column: str, kind: Kind, text: bool) -> bool:
        """Whether a column is named as an attribute, or is constant in each series and no driver."""
        if column in table.find_all(*names.DESCRIPTIVE) and not (self.rows.lines and column == "name"):
            return column not in table.find_all(*names.SIZE_AND_COLOUR) or self._is_static(column, kind)
        if text:
            named = any(column in table.find_all(*spellings) for spellings in names.SYNONYMS)
        else:
            named = kind is not Kind.OTHER or values.adds_up(table.header(column), kind)
        if self.rows.lines:  # many orders must agree on it, or it could describe the buyer
            given = ~table.blank(column)
            named = named or bool(given.mean() < _MIN_GIVEN or given.sum() < _MIN_LINES * len(self.keys))
        return not named and self._is_static(column, kind)

    def _is_static(self, column: str, kind: Kind) -> bool:
        cells = self.rows.table.cells[column]
        codes = cells.ranked()[1] if cells.is_text else cells.values.cast(pl.Float64).to_numpy()
        series, blank = self.grid.series, cells.blank()
        if kind is Kind.OTHER and blank.any():
            if blank.mean() > 0.5:  # a flag that is blank when off
                return False
            series, codes = series[~blank], codes[~blank]
        # The first rows usually show that a column varies.
        return all(_one_value_each(codes[rows], series[rows]) for rows in (slice(100_000), slice(None)))

    def _per_series(self, column: str) -> Table:
        """A row per series with its commonest value of a column, blank only if all are."""
        table = self.rows.table.select(column)
        codes, blank = table.codes(column), table.blank(column)
        rows = one_row_each(self.grid.series, self.grid.shape[0])
        if (codes != codes[rows][self.grid.series]).any():
            frame = pl.DataFrame({"series": self.grid.series, "blank": blank, "code": codes}).with_row_index()
            counts = frame.group_by("series", "blank", "code").agg(pl.len(), pl.col("index").min())
            best = counts.sort("series", "blank", "len", "code", descending=[False, False, True, False])
            rows = best.unique("series", keep="first", maintain_order=True)["index"].to_numpy()
        return table.take(rows)

    def _add_driver(self, table: Table, column: str, kind: Kind, text: bool) -> str:
        driver, given = self._driver(table, column, kind, text)
        known = column in self.known or driver.kind in KNOWN_AHEAD
        pooled = self._pooled(driver) if driver.kind is not Kind.PRICE else None
        if pooled is not None:
            driver, given = replace(driver, values=pooled), np.broadcast_to(~np.isnan(pooled), given.shape)
        reveals = known and column not in self.known and self._reveals_sales(given, driver.kind)
        self.drivers.append(replace(driver, known=known and not reveals))
        if reveals:
            message = f"'{driver.name}' is given only where something sold, so it is not taken as known ahead"
            table.note("reveals-sales", f"{message} unless a plan gives it.")
        return describe(self.drivers[-1])

    def _driver(self, table: Table, column: str, kind: Kind, text: bool) -> tuple[Driver, Bools]:
        """The column as a driver, and where it has a value of its own."""
        driver = Driver(table.header(column), kind, False, self.sales)
        if text:
            numbers, labels = values.label_codes(table, column)
            if self.rows.lines and kind is Kind.PROMOTION:  # a coupon's code may be one customer's
                numbers, labels = numbers.clip(0, 1), ()
            driver = replace(driver, labels=labels)
        else:
            numbers = values.driver_numbers(table, column, kind, lenient=True)
        if table.profile.quirks.price_is_line_total and column in table.declared("price"):
            numbers = ratio(numbers, self.rows.units)
        if kind is Kind.DISCOUNT:
            sizes = numbers[~np.isnan(numbers)]
            if len(sizes) and np.isin(sizes, (0, 1)).all() and not sizes.all():
                driver = replace(driver, kind=Kind.PROMOTION)
            elif np.abs(sizes).max(initial=0) > 100:
                driver = replace(driver, kind=Kind.OTHER)
            else:
                numbers, written = values.discount_depths(table, column, numbers)
                driver = values.Discount(driver.name, kind, False, self.sales, written=written)
        if text or kind is Kind.EVENT:
            laid = self.grid.largest(numbers)
        elif values.adds_up(driver.name, kind):
            laid = self.grid.sums(numbers, np.float32)
        else:
            laid = self.grid.means(numbers, self.rows.units if kind in (Kind.PRICE, Kind.DISCOUNT) else None)
        given = ~np.isnan(laid)
        if text or driver.kind in values.OFF_WHEN_BLANK:
            laid[self.grid.present & ~given] = 0
        return replace(driver, values=laid), given

    def _pooled(self, driver: Driver) -> Floats | None:
        """A column of the date alone, or of the date and one key, filled in where series have no row."""
        laid, given = driver.values, ~np.isnan(driver.values)
        if len(laid) == 1:
            return None
        highest = np.fmax.reduce(laid)
        if _agree(highest, np.fmin.reduce(laid), given.sum(axis=0)):
            return np.asarray(highest[None])
        if driver.kind not in KNOWN_AHEAD or not self._holes.any():
            return None
        for key in self.keys.columns if self.keys.width > 1 else ():
            groups = group_numbers(self.keys, [key])
            order = np.argsort(groups, kind="stable")
            starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
            highest, lowest = (extreme.reduceat(laid[order], starts) for extreme in (np.fmax, np.fmin))
            if _agree(highest, lowest, group_sums(given, groups)):
                return np.asarray(highest[groups])
        return None

    @cached_property
    def _holes(self) -> Bools:
        """Absent rows that stand for no sales, if there are enough of them to learn from."""
        present = self.grid.present
        holes = np.logical_or.accumulate(present, axis=1) & ~present
        if holes.any() and not self.rows.lines:
            slow = np.nansum(self.sales, axis=1) < _SLOW_UNITS * present.sum(axis=1)
            spells_zeros = (self.sales == 0).sum() > holes.sum()
            holes &= np.logical_or.accumulate(present[:, ::-1], axis=1)[:, ::-1] & slow[:, None]
            holes &= not spells_zeros and holes.sum() > _MIN_HOLES * present.sum()
        return holes & present.any(axis=0) if len(present) > 3 else holes

    def _reveals_sales(self, given: Bools, kind: Kind) -> bool:
        """Whether having a value at all tells that something sold."""
        if kind in (Kind.OPEN, Kind.UPLIFT):
            return False
        zero, sold = self.sales == 0, self.sales > 0
        if (given & zero).sum() < _FEW * zero.sum() and (given & sold).sum() > _NEARLY_ALL * sold.sum():
            return True
        return bool((given & self._holes).sum() < 0.5 * self._holes.sum())


def _kind(table: Table, column: str) -> tuple[Kind, bool]:
    """A column's kind by its name, and whether it holds names. A "price band" of names is no price."""
    kind = Kind.PRICE if column in table.declared("price") else table.kind(column)
    if column in table.find_all(*names.PRICE) or not values.is_categorical(table, column, kind):
        return kind, False
    kinds = {Kind.DISCOUNT: Kind.PROMOTION} | {k: k for k in (Kind.PROMOTION, Kind.EVENT, Kind.WEATHER)}
    return kinds.get(kind, Kind.OTHER), True


def _one_value_each(codes: Floats | Ints, series: Ints) -> bool:
    examples = one_row_each(series, int(series.max(initial=0)) + 1)
    return bool((codes == looked_up(codes[examples], series)).all())


def _agree(highest: Floats, lowest: Floats, rows: Floats | Ints) -> bool:
    """Whether all rows of a period have one value, with enough periods of several rows to show it."""
    witnessed = highest[rows > 1]
    return not (highest > lowest).any() and bool(np.count_nonzero(witnessed) > 1 or (rows != 1).all())


def describe(driver: Driver) -> str:
    kind = "driver" if driver.kind is Kind.OTHER else driver.kind.value
    return f"{kind}, {'known ahead' if driver.known else 'known only for the past'}"
