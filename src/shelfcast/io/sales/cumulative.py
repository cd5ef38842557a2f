"""Sales that are running totals."""

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Floats, carry_forward, known_mean, latest_known, ratio
from shelfcast.core.errors import Choice, Question
from shelfcast.core.option_names import option
from shelfcast.core.periods import Freq, Periods
from shelfcast.io.tables.table import Table


def per_period(sales: Floats, periods: Periods, table: Table, target: str) -> Floats:
    """Sales in each period. Running totals are a question, since fast steady growth looks the same."""
    if table.options.cumulative is False:
        return sales
    if table.options.cumulative:
        table.note("cumulative", f"'{table.header(target)}' is a running total.")
        return _differences(sales, periods)
    if names.RUNNING_TOTAL.search(target) or _only_rises(sales[:: len(sales) // 500 + 1], periods):
        raise Question(
            f"{table.name}: '{table.header(target)}' looks like a running total. Give "
            f"{option('cumulative', True)} if it is one, or {option('cumulative', False)} if each figure is "
            f"one {periods.freq}'s sales.",
            "cumulative",
            [
                Choice(
                    "A running total",
                    {"cumulative": True},
                    tuple(f"{n:g}" for n in sales[0][sales[0] >= 0][:3]),
                ),
                Choice(f"One {periods.freq}'s sales", {"cumulative": False}),
            ],
        )
    return sales


def _steps(sales: Floats, periods: Periods) -> tuple[Floats, Floats]:
    """Each figure less the one before it; and the same with NaN where a total starts a new year or month."""
    steps = sales[:, 1:] - carry_forward(sales)[:, :-1]
    for unit in ("M8[Y]", "M8[M]")[: 1 + (periods.freq is Freq.DAY)]:
        turns = np.diff(periods.dates().astype(unit)).astype(np.bool_)
        if periods.freq is not Freq.YEAR and (steps[:, ~turns] < 0).sum() < 0.2 * (steps[:, turns] < 0).sum():
            return steps, np.where(turns, np.nan, steps)
    return steps, steps


def _only_rises(sales: Floats, periods: Periods) -> bool:
    steps = _steps(sales, periods)[1]
    seen, rises = (~np.isnan(steps)).sum(axis=1), (steps > 0).sum(axis=1)
    moving = (seen >= 7) & (rises >= 4)
    if not moving.any() or (steps < 0).sum() > 0.01 * rises.sum() or rises.sum() < 0.2 * seen.sum():
        return False
    steps, first = steps[moving], np.nanmin(sales[moving], axis=1)
    # Growth is smooth and starts from a level. A running total is uneven, and starts from nothing.
    usual, early = np.nanmean(steps, axis=1), known_mean(latest_known(steps[:, ::-1], 4))
    jumps = known_mean(np.abs(steps[:, 1:] - carry_forward(steps)[:, :-1]), otherwise=0)
    beyond_rounding = np.nanmax(steps, axis=1) - np.nanmin(steps, axis=1) != 1
    uneven = np.median((jumps > 0.15 * usual) & beyond_rounding) > 0
    from_nothing = np.median(ratio(first, early, otherwise=np.inf)) < 2.5
    long_run = periods.freq is not Freq.YEAR and rises.sum() >= 60
    return bool(uneven and (from_nothing or long_run))


def _differences(sales: Floats, periods: Periods) -> Floats:
    steps, within = _steps(sales, periods)
    restarted = (np.isnan(within) & ~np.isnan(steps)) | (sales[:, 1:] < -steps)
    units = np.column_stack([sales[:, 0], np.where(restarted | np.isnan(steps), sales[:, 1:], steps)]).round(
        9
    )
    # A first total far above what follows holds sales from before the file begins.
    first = np.isnan(np.column_stack([np.full(len(sales), np.nan), carry_forward(sales)[:, :-1]]))
    later = np.fmax.reduce(np.where(first, np.nan, units), axis=1, keepdims=True)
    return np.where(first & (units > 2 * later), np.nan, units)
