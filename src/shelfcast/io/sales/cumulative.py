"""Sales that are running totals."""

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Floats, carry_forward, known_mean, latest_known, ratio
from shelfcast.core.errors import Choice, Question
from shelfcast.core.option_names import option
from shelfcast.core.periods import Freq, Periods
from shelfcast.io.tables.table import Table

# A running total is told from growth by these rules of thumb. They only decide whether the user is asked.
_SAMPLE_SERIES = 500
_MIN_STEPS, _MIN_RISES = 7, 4  # a series needs this many to be judged
_MAX_FALLS = 0.01  # for each rise, to allow for returns
_MIN_RISING_SHARE = 0.2  # of all steps
_UNEVEN = 0.15  # successive steps differ by this share of the mean step
_FIRST_STEPS = 2.5  # the first total is less than this many early steps
_LONG_RUN = 60  # so many rises with hardly a fall are suspect wherever they start
_RESTARTS = 0.2  # totals restart if falls elsewhere are under this share of the halvings at a year's turn


def per_period(sales: Floats, periods: Periods, table: Table, target: str) -> Floats:
    """Sales in each period. Running totals are a question, since fast steady growth looks the same."""
    if table.options.cumulative is False:
        return sales
    if table.options.cumulative:
        table.note("cumulative", f"'{table.header(target)}' is a running total.")
        return _differences(sales, periods)
    if names.RUNNING_TOTAL.search(target) or _only_rises(sales[:: len(sales) // _SAMPLE_SERIES + 1], periods):
        examples = tuple(f"{units:g}" for units in sales[0][sales[0] >= 0][:3])
        raise Question(
            f"{table.name}: '{table.header(target)}' looks like a running total. Give "
            f"{option('cumulative', True)} if it is one, or {option('cumulative', False)} if each figure is "
            f"one {periods.freq}'s sales.",
            "cumulative",
            [
                Choice("A running total", {"cumulative": True}, examples),
                Choice(f"One {periods.freq}'s sales", {"cumulative": False}),
            ],
        )
    return sales


def _steps(sales: Floats, periods: Periods) -> tuple[Floats, Floats]:
    """Each figure less the one before it; and the same with NaN where a total starts a new year or month."""
    steps = sales[:, 1:] - carry_forward(sales)[:, :-1]
    for unit in ("M8[Y]", "M8[M]")[: 1 + (periods.freq is Freq.DAY)]:
        turns = np.diff(periods.dates().astype(unit)).astype(np.bool_)
        falls, halvings = steps[:, ~turns] < 0, (sales[:, 1:] < -steps)[:, turns]
        if periods.freq is not Freq.YEAR and falls.sum() < _RESTARTS * halvings.sum():
            return steps, np.where(turns, np.nan, steps)
    return steps, steps


def _only_rises(sales: Floats, periods: Periods) -> bool:
    steps = _steps(sales, periods)[1]
    seen, rises = (~np.isnan(steps)).sum(axis=1), (steps > 0).sum(axis=1)
    moving = (seen >= _MIN_STEPS) & (rises >= _MIN_RISES)
    falling = (steps < 0).sum() > _MAX_FALLS * rises.sum()
    if not moving.any() or falling or rises.sum() < _MIN_RISING_SHARE * seen.sum():
        return False
    steps, first = steps[moving], np.nanmin(sales[moving], axis=1)
    # Growth is smooth and starts from a level. A running total is uneven, and starts from nothing.
    usual, early = np.nanmean(steps, axis=1), known_mean(latest_known(steps[:, ::-1], _MIN_RISES))
    jumps = known_mean(np.abs(steps[:, 1:] - carry_forward(steps)[:, :-1]), otherwise=0)
    beyond_rounding = np.nanmax(steps, axis=1) - np.nanmin(steps, axis=1) != 1
    uneven = np.median((jumps > _UNEVEN * usual) & beyond_rounding) > 0
    from_nothing = np.median(ratio(first, early, otherwise=np.inf)) < _FIRST_STEPS
    long_run = periods.freq is not Freq.YEAR and rises.sum() >= _LONG_RUN
    return bool(uneven and (from_nothing or long_run))


def _differences(sales: Floats, periods: Periods) -> Floats:
    steps, within = _steps(sales, periods)
    restarted = (np.isnan(within) & ~np.isnan(steps)) | (sales[:, 1:] < -steps)
    differences = np.where(restarted | np.isnan(steps), sales[:, 1:], steps)
    units = np.column_stack([sales[:, 0], differences]).round(9)
    # A first total far above what follows holds sales from before the file begins.
    first = np.isnan(np.column_stack([np.full(len(sales), np.nan), carry_forward(sales)[:, :-1]]))
    later = np.fmax.reduce(np.where(first, np.nan, units), axis=1, keepdims=True)
    return np.where(first & (units > 2 * later), np.nan, units)
