"""What each period of each series means: a sale, a true zero, or no evidence of demand at all."""

import math
from dataclasses import dataclass
from enum import IntEnum, StrEnum

import numpy as np
from numpy.typing import NDArray

from shelfcast.core.arrays import Bools, Floats, Ints, group_sums, ratio
from shelfcast.core.compiled import in_blocks, kernel
from shelfcast.core.periods import YEAR_DAYS, Freq, Periods

MIN_IN_STOCK = 0.25  # a smaller share of a period says too little about the rest of it
DORMANT_DAYS = 56
SEASON_DAYS = 91  # a longer silence may be an off season, unless another year sold on its dates
IMPLAUSIBLE_GAP = 1e-3  # the chance of a silence under which absent rows are not read as zeros
IMPLAUSIBLE_ZEROS = 1e-6  # the same for zeros that the file spells out
DEFAULT_ZERO_SHARE = 0.15  # a series that is silent this often simply is intermittent
MIN_SALES = 8  # a silence is judged on at least this many sales beside it, however long ago they were
COUNTED_UNITS = 3  # of one series in its location's trade, so that a best seller alone does not speak for it
JUDGED_DAYS = 56  # the span beside a silence that shows the usual rate of sales
CLOSED_WEEKS = 10  # of sales on the other weekdays, after which a weekday without any counts as closed
HOLIDAY_DAYS = 3  # a silence this short that falls on an event is the event's doing


class State(IntEnum):
    SOLD = 0
    SOLD_NONE = 1
    CLOSED = 2
    OUT_OF_STOCK = 3
    NOT_LISTED = 4
    UNKNOWN = 5


class Gaps(StrEnum):
    """What an absent row means."""

    AUTO = "auto"
    ZERO = "zero"
    UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the files say about the history. Arrays are series by periods, or one value per series."""

    periods: Periods
    sales: Floats
    absent: Bools
    in_stock: Floats | None
    closed: Bools
    events: Bools
    listed: Bools
    has_launch: Bools
    live: Bools
    locations: Ints
    gaps: Gaps


@dataclass(frozen=True, eq=False)
class Inferred:
    """``states`` holds a `State` per series and period; ``former_rate`` is NaN unless a series is dormant."""

    states: NDArray[np.uint8]
    former_rate: Floats
    closed_weekdays: Bools


def infer(evidence: Evidence) -> Inferred:
    states = _as_stated(evidence)
    closed_weekdays = _closed_weekdays(states, evidence)
    if closed_weekdays.any():
        states[closed_weekdays[:, evidence.periods.weekdays()] & (states == State.SOLD_NONE)] = State.CLOSED
    holidays = _holiday_closures(states, evidence)
    if evidence.gaps is Gaps.AUTO:
        _mark_silent_locations(states, evidence)
    stock_known = evidence.in_stock is not None
    absent = evidence.absent & (evidence.gaps is Gaps.AUTO)
    doubt_zeros = not stock_known and evidence.gaps is not Gaps.ZERO
    live, has_launch, lines = evidence.live, evidence.has_launch, _lists_only_sales(states, evidence)
    rates = _judge(
        states, evidence.sales, absent, live, has_launch, evidence, doubt_zeros, lines, SEASON_DAYS
    )
    states[holidays & (states != State.NOT_LISTED)] = State.SOLD_NONE
    return Inferred(states, rates, closed_weekdays)


def _as_stated(evidence: Evidence) -> NDArray[np.uint8]:
    sold = evidence.sales > 0
    states = (~sold).astype(np.uint8)
    unread = np.isnan(evidence.sales)
    states[unread if evidence.gaps is Gaps.UNKNOWN else unread & ~evidence.absent] = State.UNKNOWN
    if evidence.in_stock is not None:
        usual = ratio(evidence.sales.sum(axis=1, where=sold), sold.sum(axis=1))
        rush = (evidence.in_stock > 0) & (evidence.sales > usual[:, None])  # a peak, however soon it sold out
        states[(evidence.in_stock < MIN_IN_STOCK) & ~rush] = State.OUT_OF_STOCK
    states[evidence.closed & ~sold] = State.CLOSED
    started = np.logical_or.accumulate(~evidence.absent, axis=1) | evidence.has_launch[:, None]
    states[~(evidence.listed & started) & ~sold] = State.NOT_LISTED
    return states


def _closed_weekdays(states: NDArray[np.uint8], evidence: Evidence) -> Bools:
    """Weekdays on which a series, or its whole location, never sells although it does on the others."""
    if evidence.periods.freq is not Freq.DAY or len(evidence.periods) < 14:
        return np.zeros((len(states), 7), np.bool_)
    weekdays, sold = evidence.periods.weekdays(), states == State.SOLD
    counts = np.stack([sold[:, weekdays == day].sum(axis=1) for day in range(7)], axis=1)

    def never(sales_days: Floats | Ints) -> Bools:
        return np.asarray((sales_days == 0) & (np.median(sales_days, axis=1, keepdims=True) >= CLOSED_WEEKS))

    return np.asarray(never(counts) | never(group_sums(counts, evidence.locations))[evidence.locations])


def _lists_only_sales(states: NDArray[np.uint8], evidence: Evidence) -> bool:
    """Whether the file has a row only where something sold, as order lines do. Its absent rows are zeros."""
    zeros = states == State.SOLD_NONE
    absent, written = np.count_nonzero(zeros & evidence.absent), np.count_nonzero(zeros & ~evidence.absent)
    return bool(absent > DEFAULT_ZERO_SHARE * np.count_nonzero(states <= State.SOLD_NONE) + 10 * written)


def _holiday_closures(states: NDArray[np.uint8], evidence: Evidence) -> Bools:
    """Days without a sale that fall on an event, with a sale soon before and after. They teach its effect."""
    if evidence.periods.freq is not Freq.DAY or not evidence.events.any():
        return np.zeros((1, 1), np.bool_)
    sold = np.pad(states == State.SOLD, ((0, 0), (HOLIDAY_DAYS, HOLIDAY_DAYS)))
    near = [sold[:, shift : shift + states.shape[1]] for shift in range(2 * HOLIDAY_DAYS + 1)]
    between = np.any(near[:HOLIDAY_DAYS], axis=0) & np.any(near[-HOLIDAY_DAYS:], axis=0)
    return np.asarray(evidence.events & (states == State.SOLD_NONE) & between)


def _mark_silent_locations(states: NDArray[np.uint8], evidence: Evidence) -> None:
    """A location that sells nothing at all in periods where it should sell much was shut, or lost its feed.

    A lone series with written zeros is no such evidence: it may have stopped selling.
    """
    sold = states == State.SOLD
    rows, selling, units, open_for_sale = (
        group_sums(cells, evidence.locations)
        for cells in (
            ~evidence.absent,
            sold,
            np.fmin(evidence.sales, COUNTED_UNITS) * sold,
            states <= State.SOLD_NONE,
        )
    )
    no = np.zeros(len(rows), np.bool_)
    for seen in rows, np.where(selling.max(axis=1, keepdims=True) > 1, units, rows):
        judged = np.where(open_for_sale > 0, seen == 0, State.CLOSED).astype(np.uint8)
        _judge(judged, seen, seen == 0, no, ~no, evidence, False, False, YEAR_DAYS)
        states[(judged == State.UNKNOWN)[evidence.locations] & (states == State.SOLD_NONE)] = State.UNKNOWN


def _judge(
    states: NDArray[np.uint8],
    sales: Floats,
    absent: Bools,
    live: Bools,
    has_launch: Bools,
    evidence: Evidence,
    doubt_zeros: bool,
    lines: bool,
    season_days: float,
) -> Floats:
    freq, rates = evidence.periods.freq, np.full(len(states), np.nan)
    window, dormant_after = (
        freq.periods_in(JUDGED_DAYS, at_least=12),
        freq.periods_in(DORMANT_DAYS, at_least=4),
    )
    spans = window, dormant_after, freq.periods_in(season_days), freq.year
    sales, absent = np.ascontiguousarray(sales), np.ascontiguousarray(absent)

    def work(rows: slice) -> None:
        block = states[rows], sales[rows], absent[rows], live[rows], has_launch[rows]
        _judge_silences(*block, doubt_zeros, lines, *spans, rates[rows])

    in_blocks(work, len(states), 1024)
    return rates


@kernel
def _judge_silences(
    states: NDArray[np.uint8],
    sales: Floats,
    absent: Bools,
    live: Bools,
    has_launch: Bools,
    doubt_zeros: bool,
    lines: bool,
    window: int,
    dormant_after: int,
    season: int,
    year: int,
    former_rate: Floats,
) -> None:
    """Rewrite the states of each run of zeros that its series' normal sales make implausible."""
    # Numba compiles a callee again for each literal that it is passed.
    width, first, back, on = states.shape[1], int(np.int64(0)), int(np.int64(-1)), int(np.int64(1))
    for row in range(len(states)):
        stated, stop = states[row].copy(), first
        while stop < width:
            start, zeros, absences = stop, 0, 0
            while stop < width and stated[stop] != State.SOLD:
                zeros += stated[stop] == State.SOLD_NONE
                absences += stated[stop] == State.SOLD_NONE and absent[row, stop]
                stop += 1
            stop += 1
            if zeros == 0 or stop - 1 - start == width:
                continue
            end = stop - 1
            leading, trailing = start == 0, end == width
            # Before a first sale, a launch needs no more proof than the sales after it.
            before, rate, doubt = 0.0, 0.0, not leading
            if not leading:
                before, rate = _silence_chance(stated, sales[row], start - 1, back, window, zeros, doubt)
            limit = IMPLAUSIBLE_GAP if absences == zeros and not lines else IMPLAUSIBLE_ZEROS
            if before > limit:
                continue
            after = 0.0 if trailing else _silence_chance(stated, sales[row], end, on, window, zeros, doubt)[0]
            long = not leading and not trailing and end - start > season
            if after > limit or _off_season(stated, start, end, year, long):
                continue
            if trailing and zeros >= dormant_after and not live[row]:
                former_rate[row] = rate
                continue
            revived = trailing and live[row] and zeros >= dormant_after
            for t in range(start, end):
                if stated[t] != State.SOLD_NONE:
                    continue
                if leading and not has_launch[row]:
                    states[row, t] = State.NOT_LISTED
                elif absent[row, t] and (revived or not (lines and trailing)):
                    states[row, t] = State.UNKNOWN
                elif revived or (doubt_zeros and not trailing):
                    states[row, t] = State.OUT_OF_STOCK


@kernel
def _silence_chance(
    stated: NDArray[np.uint8], sales: Floats, at: int, step: int, window: int, zeros: int, doubt: bool
) -> tuple[float, float]:
    """The chance of so many ``zeros`` in a row, and the mean, going by the sales on one side of them.

    With ``doubt``, the rate of sales has a gamma distribution that is as narrow as their number warrants.
    The sale at the silence's edge does not count, since every silence has one.
    """
    seen, sold, total, roots, least = 0, 0, 0.0, 0.0, 1.0
    while 0 <= at < len(stated) and (seen < window or sold < MIN_SALES):
        seen += stated[at] <= State.SOLD_NONE
        if stated[at] == State.SOLD:
            sold, total, roots = sold + 1, total + sales[at], roots + math.sqrt(sales[at])
            least = min(least, sales[at])
        at += step
    mean, silent = total / seen, 1 - sold / seen
    # A negative binomial zero. Its dispersion comes from square roots, which promotion peaks barely move.
    dispersion = 4 * (1 - roots * roots / (sold * total)) + 1 / sold
    chance = (1 + dispersion * mean / least) ** (-1 / dispersion)
    chance = max(chance, silent if silent > DEFAULT_ZERO_SHARE else 0.0, 1e-300)
    if not doubt:
        return chance**zeros, mean
    rate = -math.log(chance)  # of purchases in a period
    purchases = (sold - 1) * max(rate, 1.0)
    return (1 + zeros * rate / max(purchases, 1.0)) ** -purchases, mean


@kernel
def _off_season(stated: NDArray[np.uint8], start: int, end: int, year: int, presumed: bool) -> bool:
    """Whether the series, between its sales, was nearly as silent a year earlier or later. If no other year
    has those dates, the answer is what is ``presumed``."""
    if year == 1 or end - start >= year:
        return False
    for shift in (-year, year):
        zeros, seen, sold_before = 0, 0, shift > 0
        for t in range(max(start + shift, 0), min(end + shift, len(stated))):
            zeros, seen = zeros + (stated[t] == State.SOLD_NONE), seen + (stated[t] <= State.SOLD_NONE)
        for t in range(min(max(start + shift, 0), len(stated))):
            sold_before = sold_before or stated[t] == State.SOLD
        if (sold_before or start + shift <= 0) and 2 * seen >= end - start and 3 * zeros >= 2 * seen:
            return True
        presumed = presumed and 4 * (seen - zeros) < end - start
    return presumed
