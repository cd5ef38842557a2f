"""The plan: prices, promotions and events by date or date range, laid over what the sales hold."""

from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import Bools, Dates, Floats, Ints, widen
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq, Periods
from shelfcast.inputs import availability, keys, limits, names, roles, values
from shelfcast.inputs.cells import number_rows
from shelfcast.inputs.history import describe
from shelfcast.inputs.options import INFER, ReadOptions
from shelfcast.inputs.record import Record, counted, listed
from shelfcast.inputs.rollup import rolled
from shelfcast.inputs.sources import Source
from shelfcast.inputs.table import Table, read_table
from shelfcast.inputs.wide import periods_to_rows

_OFFERS = (Kind.PROMOTION, Kind.DISCOUNT, Kind.UPLIFT)


@dataclass(frozen=True, eq=False)
class _Layout:
    """Where rows fall: each from ``first`` up to ``stop``, counted in periods or days from period ``offset``.

    ``places`` gives the period of each such step.
    """

    levels: list[tuple[Ints, keys.Match]]
    first: Ints
    stop: Ints
    places: Ints
    offset: int


def with_plan(
    panel: Panel, source: Source, options: ReadOptions = INFER, record: Record | None = None
) -> Panel:
    """The panel with a plan laid over its present one. The history keeps the meaning that it has.

    >>> import polars as pl
    >>> plan = pl.DataFrame({"date": ["2024-01-22"], "uplift": ["+50%"]})
    >>> panel = with_plan(Panel.from_arrays([[5, 6]]), plan)
    >>> panel.filled(panel.drivers[0], 2).tolist()
    [[1.0, 1.0, 1.0, 1.5]]
    """
    return panel.with_drivers(apply_plan(panel, read_table(source, "plan", options, record))[0])


def apply_plan(panel: Panel, table: Table) -> tuple[tuple[Driver, ...], Bools]:
    """The panel's drivers under a plan, and the series that the plan shows to be live."""
    table = roles.with_whole_dates(periods_to_rows(table, _sole_driver(panel)))
    drivers, live = {driver.name: driver for driver in panel.drivers}, np.zeros(len(panel), np.bool_)
    if not len(table):
        table.record.warn("empty-plan", table.name, "The plan has no rows.")
        return panel.drivers, live
    dates, first, last = _spans(table, panel)
    rest = table.drop(*dates)
    planned = [c for c in rest.columns if names.kind_of(table.header(c)) is not Kind.OTHER]
    selectors = keys.selectors(
        rest.drop(*(c for c in planned if c not in map(rest.find, panel.key_names))), panel
    )
    layout = _layout(table, panel, keys.match_levels(table, panel, selectors), first, last)
    offered, chosen = np.zeros(len(table), np.bool_), set(selectors.values())
    for column in (column for column in rest.columns if column not in chosen):
        former = _same_driver(table, column, panel)
        if reason := _reason_to_leave_out(table, column, former, panel):
            table.record.role(table.name, table.header(column), f"left out: {reason}")
            continue
        driver, numbers = _read(
            table, column, former or _new_driver(table, column, panel), new=former is None
        )
        drivers[driver.name] = _overlaid(driver, numbers, layout, panel, table)
        table.record.role(table.name, table.header(column), describe(drivers[driver.name]))
        if driver.kind in _OFFERS:
            offered |= numbers > (driver.kind is Kind.UPLIFT)
    if all(new is old for new, old in zip(drivers.values(), panel.drivers, strict=False)) and len(
        drivers
    ) == len(panel.drivers):
        table.record.warn(
            "empty-plan", table.name, "The plan has no column such as price, promo, event or uplift."
        )
    _price_from_discount(drivers, panel, table)
    ahead = last > panel.periods.ends()[-1]
    for rows, match in layout.levels:
        if len(match.columns) >= len(panel.key_names) and set(panel.key_names) <= set(match.columns):
            live |= np.isin(match.of_series, match.of_row[(ahead & offered)[rows]])
            live |= np.isin(match.of_series, match.of_row[ahead[rows]]) & panel.absent[:, -1]
    return tuple(drivers.values()), live


def _sole_driver(panel: Panel) -> str:
    """What a plan with a column per period holds, if it does not say."""
    known = [driver.name for driver in panel.drivers if driver.known]
    return known[0] if len(known) == 1 else "value"


def _spans(table: Table, panel: Panel) -> tuple[list[str], Dates, Dates]:
    """The date columns, and each row's first and last day."""
    start, end = table.find(*names.START), table.find(*names.END)
    given = table.options.date and table.find(table.options.date)
    date = given or roles.date_column(table.drop(*filter(None, (start, end))))
    columns = list(dict.fromkeys(filter(None, (date, start, end))))
    if not date and not start:
        raise InputError(
            f"{table.name} has no dates. It needs a column 'date', or the columns 'start' and 'end'; its columns "
            f"are {listed(table.headers.values(), 30)}."
        )
    first = last = np.full(len(table), np.datetime64("NaT", "D"))
    for column in filter(None, (date, start)):
        begins, ends = _days_named(table, column, panel)
        first, last = np.where(np.isnat(first), begins, first), np.where(np.isnat(first), ends, last)
    if end:
        ends = _days_named(table, end, panel)[1]
        last = np.where(np.isnat(ends), last, ends)
    if (wrong := np.isnat(first) | (last < first)).any():
        row = int(wrong.argmax())
        problem = (
            "has no date"
            if np.isnat(first[row])
            else f"ends on {last[row]}, before it starts on {first[row]}"
        )
        raise InputError(f"{table.where(row)} {problem}. Correct the dates, or remove the row.")
    for column in columns:
        table.record.role(table.name, table.header(column), "date")
    return columns, first, last


def _days_named(table: Table, column: str, panel: Panel) -> tuple[Dates, Dates]:
    """The first and last day of each cell: 2024-W05 is a week, and so is a date in a column called week."""
    calendar = table.calendar(column)
    days, grain = calendar.days, calendar.grain
    if grain is Freq.DAY and panel.freq is Freq.DAY and ("week" in column or column in names.WEEK):
        days = days - 6 * bool(names.ENDING.search(column) or table.options.week_ends)
        grain = Freq.WEEK
    elif grain is Freq.DAY and panel.freq.days < 28 and column in names.MONTH:
        days, grain = days.astype("M8[M]").astype("M8[D]"), Freq.MONTH
    if grain is Freq.WEEK and panel.freq is Freq.WEEK:
        return days + 3, days + 3
    return days, (days.astype("M8[M]") + grain.months).astype("M8[D]") - 1 if grain.months else days + int(
        grain.days
    ) - 1


def _layout(
    table: Table, panel: Panel, levels: list[tuple[Ints, keys.Match]], first: Dates, last: Dates
) -> _Layout:
    """A single date stands for its period, unless the plan goes by day: then days are rolled up."""
    periods, now = panel.periods, len(panel.periods)
    reach = now + panel.freq.periods_in(limits.MAX_HORIZON, at_least=60)
    start, stop = periods.position_of(first), periods.position_of(last) + 1
    if (stop <= 0).all() or (start >= reach).all():
        raise InputError(
            f"{table.name} runs from {first.min()} to {last.max()}, but the sales run from {periods.first} to "
            f"{periods.ends()[-1]}. Check the plan's years, and the order of day and month."
        )
    offset, end = max(int(start.min()), 0), min(int(stop.max()), reach)
    on_anchor = (first == periods.dates(start)) & (last == periods.dates(stop - 1))
    whole = (first == periods.starts(start)) & (last == periods.ends(stop - 1))
    single = first == last
    by_day = not (on_anchor | whole | single).all() or (
        not on_anchor.all() and _days_share_periods(levels, first, start, single)
    )
    if panel.freq is Freq.DAY or not by_day:
        return _Layout(levels, start - offset, stop - offset, np.arange(end - offset), offset)
    days = Periods(
        Freq.DAY,
        periods.starts(offset).item(),
        int((periods.starts(end) - periods.starts(offset)).astype(int)),
    )
    if not _days_share_periods(levels, first, start, single):
        first, last = (
            np.where(single, periods.starts(start), first),
            np.where(single, periods.ends(start), last),
        )
    return _Layout(
        levels,
        days.position_of(first),
        days.position_of(last) + 1,
        periods.position_of(days.starts()) - offset,
        offset,
    )


def _days_share_periods(
    levels: list[tuple[Ints, keys.Match]], days: Dates, periods: Ints, single: Bools
) -> bool:
    for rows, match in levels:
        key, rows = match.of_row[single[rows]], rows[single[rows]]
        counts = [
            number_rows([key, at[rows] - at.min()], len(rows))[1] for at in (days.astype(np.int64), periods)
        ]
        if counts[0] > counts[1]:
            return True
    return False


def _same_driver(table: Table, column: str, panel: Panel) -> Driver | None:
    """The driver that a column continues: by its name, or by another word for the same thing."""
    own = {
        driver.name: driver.name
        for driver in panel.drivers
        if not table.find(driver.name) or table.find(driver.name) == column
    }
    kin = next((spellings for spellings in names.SYNONYMS if column in table.find_all(*spellings)), ())
    found = names.find(own, [table.header(column), *kin])
    return next((driver for driver in panel.drivers if found and driver.name == found[0]), None)


def _reason_to_leave_out(table: Table, column: str, former: Driver | None, panel: Panel) -> str | None:
    header = table.header(column)
    if table.cells[column].blank().all():
        return "empty"
    if former is not None or names.kind_of(header) is not Kind.OTHER:
        return None
    if column in table.find_all(*names.LOCATION, *names.ITEM, *names.DESCRIPTIVE) and not table.find(
        *panel.key_names
    ):
        raise InputError(
            f"{table.name} names rows by '{header}', which neither the sales nor the items have. Use "
            f"{listed(panel.attributes.columns, 12, 'or')}, or add '{header}' to the items file."
        )
    if column not in table.find_all(
        *names.REMARKS, *names.CALENDAR, *names.DESCRIPTIVE, *availability.COLUMNS
    ):
        message = f"'{header}' is not in the sales, so its effect cannot be learned. Give an uplift for it."
        if not names.find({name: name for name in panel.items.columns}, [header]) and not names.is_row_number(
            header
        ):
            if _covers_the_past(table, column):
                return None
            table.record.warn("no-history", table.name, message)
    return "not a driver of the sales"


def _covers_the_past(table: Table, column: str) -> bool:
    return table.holds_numbers(column) and column not in table.find_all(*names.UNITS, *names.SALES)


def _new_driver(table: Table, column: str, panel: Panel) -> Driver:
    header, kind = table.header(column), names.kind_of(table.header(column))
    text = kind in (Kind.PROMOTION, Kind.EVENT, Kind.WEATHER) and values.is_categorical(table, column, kind)
    silent = np.full((1, len(panel.periods)), np.nan, np.float32)
    header = f"{header} (plan)" if header in panel.items.columns else header
    if kind is Kind.DISCOUNT:
        return values.Discount(header, kind, True, silent)
    return Driver(header, kind, True, silent, ("",) if text else ())


def _read(table: Table, column: str, driver: Driver, new: bool) -> tuple[Driver, Floats]:
    """A column in the terms of the history: a flag where that has flags, a name where it has names."""
    text = driver.kind in (Kind.PROMOTION, Kind.EVENT) and values.is_categorical(table, column, driver.kind)
    if driver.labels:
        codes, labels = values.label_codes(table, column, driver.labels)
        past = driver.values[driver.values > 0].astype(np.int64)
        if not text and driver.kind is Kind.PROMOTION and len(past) and len(labels) > len(driver.labels):
            return driver, np.where(codes >= len(driver.labels), np.bincount(past).argmax(), codes)
        return replace(driver, labels=labels), codes
    if text:
        return driver, values.label_codes(table, column)[0].clip(0, 1)
    numbers = values.driver_numbers(table, column, driver.kind, lenient=False)
    if driver.kind is Kind.DISCOUNT:
        numbers = values.discount_depths(table, column, numbers, getattr(driver, "written", None))[0]
    return driver, numbers


def _overlaid(driver: Driver, numbers: Floats, layout: _Layout, panel: Panel, table: Table) -> Driver:
    laid, now = _laid(driver, numbers, layout, table), len(panel.periods)
    stop = layout.offset + int(layout.places[-1]) + 1
    width, span = max(stop, driver.values.shape[1]), slice(layout.offset, stop)
    if len(layout.places) > stop - layout.offset:
        named = rolled(replace(driver, kind=Kind.EVENT), laid, layout.places)
        if (
            not values.adds_up(driver.name, driver.kind)
            and not driver.labels
            and driver.kind is not Kind.EVENT
        ):
            beneath = replace(driver, known=True).filled(panel.periods, width - now)[:, span]
            laid = np.where(np.isnan(laid), beneath[:, layout.places], laid)
        laid = np.where(np.isnan(named), np.nan, rolled(driver, laid, layout.places))
    merged = np.array(
        np.broadcast_to(widen(driver.values, width), (max(len(laid), len(driver.values)), width))
    )
    # The sales say what did happen; a plan for the past only fills in what they leave open.
    open_ = (
        np.isnan(merged[:, span])
        | (np.arange(layout.offset, stop) >= now)
        | (merged[:, span] == 0) & (driver.kind in values.OFF_WHEN_BLANK)
    )
    merged[:, span] = np.where(open_ & ~np.isnan(laid), laid, merged[:, span])
    if np.isnan(merged[:, :now]).all() and driver.kind not in (Kind.OPEN, Kind.UPLIFT, Kind.DISCOUNT):
        message = f"'{driver.name}' has no past values, so its effect cannot be learned. Add them, or give an uplift."
        table.record.warn("no-history", table.name, message)
    if driver.kind is not Kind.PRICE and np.array_equal(
        merged, np.broadcast_to(merged[:1], merged.shape), equal_nan=True
    ):
        merged = merged[:1].copy()
    return replace(driver, known=True, values=merged)


def _laid(driver: Driver, numbers: Floats, layout: _Layout, table: Table) -> Floats:
    """Values by series and step. More specific rows win, then shorter ones, then the stronger offer."""
    steps = len(layout.places)
    laid = np.full((1, steps), np.nan, np.float32)
    strength = -numbers if driver.kind in (Kind.PRICE, Kind.OPEN) else numbers
    for rows, match in layout.levels:
        given = ~np.isnan(numbers[rows])
        key, rows = match.of_row[given], rows[given]
        lengths = layout.stop[rows] - layout.first[rows]
        order = np.lexsort((strength[rows], -lengths))
        key, rows, lengths = key[order], rows[order], lengths[order]
        which, step = keys.expand(layout.first[rows].clip(0), layout.stop[rows].clip(max=steps))
        winner = np.full((int(match.of_row.max()) + 2, steps), -1, np.int32)  # the last row: series not named
        np.maximum.at(winner, (key[which], step), which.astype(np.int32))
        won = winner[key[which], step]
        if (beaten := (numbers[rows[won]] != numbers[rows[which]]) & (lengths[won] == lengths[which])).any():
            loser, best = rows[which[beaten][0]], rows[won[beaten][0]]
            message = f"Rows {table.rows[loser]} and {table.rows[best]} give different values of '{driver.name}' for one date"
            table.record.warn(
                "plan-conflict", table.name, f"{message}; row {table.rows[best]} is used.", int(beaten.sum())
            )
        layer = np.append(numbers[rows], np.nan).astype(np.float32)[winner]
        layer = layer[match.of_series] if match.columns else layer[:1]
        laid = np.where(np.isnan(layer), laid, layer)
    return laid


def _price_from_discount(drivers: dict[str, Driver], panel: Panel, table: Table) -> None:
    """Where the sales have prices and the plan has only discounts, the discounts lower the regular price."""
    now, before = len(panel.periods), {driver.name: driver for driver in panel.drivers}
    price = next(iter(panel.drivers_of(Kind.PRICE)), None)
    for discount in [d for d in drivers.values() if d.kind is Kind.DISCOUNT and d.name not in before]:
        if not np.isnan(discount.values[:, :now]).all():
            continue
        if price is None:
            message = f"'{discount.name}' has no past values, so its effect cannot be learned. Add them, or give an uplift."
            table.record.warn("no-history", table.name, message)
            continue
        planned = drivers[price.name]
        width = max(discount.values.shape[1], planned.values.shape[1])
        cut = planned.usual(panel.periods, width - now) * (1 - widen(discount.values, width))
        given = widen(planned.values, width)
        stated = ~np.isnan(given) & (planned is not price) | np.isnan(cut)
        drivers[price.name] = replace(
            planned, known=True, values=np.where(stated, given, cut).astype(np.float32)
        )
        del drivers[discount.name]
        table.record.role(table.name, discount.name, f"lowers '{price.name}' from the regular price")


def plan_notices(panel: Panel, horizon: int) -> tuple[Notice, ...]:
    """What is assumed where the plan is silent over the horizon.

    >>> plan_notices(Panel.from_arrays([[5, 6]]), 4)
    ()
    """
    now, notices = len(panel.periods), []
    moving = [
        d for d in panel.drivers if d.known and d.kind in (Kind.PRICE, *_OFFERS, Kind.EVENT, Kind.OTHER)
    ]
    given = [np.flatnonzero(~np.isnan(d.values[:, now:]).all(axis=0)) for d in panel.drivers if d.known]
    covered = max((int(steps[-1]) + 1 for steps in given if len(steps)), default=0)
    assumed = "regular prices and no promotions or events are assumed"
    if moving and not covered:
        names_ = listed(driver.name for driver in moving)
        notices.append(
            Notice("no-plan", f"No plan gives {names_} for the forecast, so {assumed}. Give one with --plan.")
        )
    elif moving and covered < horizon:
        last, rest = panel.periods.date_of(now + covered - 1), counted(horizon - covered, panel.freq)
        notices.append(Notice("plan-ends", f"The plan ends on {last}. For the {rest} after it, {assumed}."))
    for price in (driver for driver in panel.drivers_of(Kind.PRICE) if driver.known and covered):
        silent = np.isnan(widen(price.values, now + horizon)[:, now : now + covered])
        silent = silent & ~(panel.listing("end_date")[:, None] < now + np.arange(silent.shape[1]))
        silent &= ~(panel.listing("launch_date")[:, None] > now + np.arange(silent.shape[1]))
        if silent.any():
            series, step = np.argwhere(silent)[0]
            example = f"{' / '.join(panel.keys.row(series))} on {panel.periods.date_of(now + step)}"
            message = f"The plan has no '{price.name}' for {counted(silent.any(axis=1).sum(), 'series')} in some periods"
            notices.append(
                Notice("regular-price", f"{message} (first: {example}). The regular price is used there.")
            )
    return tuple(notices)
