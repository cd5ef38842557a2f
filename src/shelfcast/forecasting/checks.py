"""What is checked, and what the user is told, before a panel is forecast."""

import numpy as np

from shelfcast.core.arrays import widen
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.states import State
from shelfcast.core.text import counted, listed

MAX_HORIZON = 1_100


MAX_FORECASTS = 30_000_000  # series times horizon


def check_horizon(panel: Panel, horizon: int) -> None:
    """Refuse a horizon that is not positive, or too long for this many series.

    >>> check_horizon(Panel.from_arrays([[1, 2, 3]]), 52)
    """
    calendar = int(panel.periods.position_of(np.datetime64("9999-01-01"))) - len(panel.periods)
    most = min(MAX_HORIZON, MAX_FORECASTS // max(len(panel), 1), calendar)
    if not 1 <= horizon <= most:
        raise InputError(
            f"{option('horizon')} is {horizon:,}. It counts {panel.freq}s, and for {len(panel):,} series it "
            f"can be from 1 to {most:,}. Shorten it, or forecast longer periods with {option('freq')}."
        )


def plan_notices(panel: Panel, horizon: int) -> tuple[Notice, ...]:
    """What is assumed where the plan is silent over the horizon.

    >>> plan_notices(Panel.from_arrays([[5, 6]]), 4)
    ()
    """
    now, known = len(panel.periods), [driver for driver in panel.drivers if driver.known]
    given = [np.flatnonzero(~np.isnan(driver.values[:, now:]).all(axis=0)) for driver in known]
    covered = max((int(steps[-1]) + 1 for steps in given if len(steps)), default=0)
    assumed, notices = "regular prices and no promotions or events are assumed", []
    if known and not covered:
        message = f"No plan gives {listed(driver.name for driver in known)} ahead, so {assumed}."
        return (Notice("no-plan", f"{message} Give one with {option('plan')}."),)
    if known and covered < horizon:
        last, rest = panel.periods.date_of(now + covered - 1), counted(horizon - covered, panel.freq)
        notices.append(Notice("plan-ends", f"The plan ends on {last}. For the {rest} after it, {assumed}."))
    ahead = now + np.arange(min(covered, horizon))
    for price in (driver for driver in known if driver.kind is Kind.PRICE):
        off_sale = (panel.listing("end_date")[:, None] < ahead) | (
            panel.listing("launch_date")[:, None] > ahead
        )
        if (silent := np.isnan(widen(price.values, now + horizon)[:, ahead]) & ~off_sale).any():
            series, step = np.argwhere(silent)[0]
            first = f"{' / '.join(panel.keys.row(series))} on {panel.periods.date_of(now + step)}"
            lacking = f"{counted(silent.any(axis=1).sum(), 'series')} in some periods (first: {first})"
            message = f"The plan has no '{price.name}' for {lacking}. The regular price is used there."
            notices.append(Notice("regular-price", message))
    return tuple(notices)


def silent_end_notices(panel: Panel) -> tuple[Notice, ...]:
    """A warning if the last periods have rows for the whole shop, but no sale, and were set aside."""
    unknown, shown = (
        (panel.states == State.UNKNOWN).any(axis=0),
        (panel.states <= State.SOLD_NONE).any(axis=0),
    )
    last = int(np.flatnonzero(shown).max(initial=-1))
    if last < 0 or not unknown[last + 1 :].any():
        return ()
    message = (
        f"Nothing at all sold after {panel.periods.ends(last)}. The shop is taken to have been closed, or "
        "the file to be not yet filled in, so these periods do not lower the forecast. If they truly had no "
        f"demand, add {option('gaps', 'zero')}."
    )
    return (Notice("silent-end", message),)
