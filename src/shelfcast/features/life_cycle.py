"""When each series was launched, and which stage of its life it is in."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shelfcast.core.arrays import Floats, Texts, ratio
from shelfcast.core.compiled import in_blocks
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.rolling import Lookback, smooth
from shelfcast.features.seasonality import profiles, season_index

IMPLAUSIBLE_WAIT = 0.02  # the chance that an item already on sale would wait so long for its first sale
INTRODUCTION_DAYS = 28
MIN_TURN = 0.12  # of the level, under which a rise or a fall is not worth a name
MIN_SEASON = 0.2  # a time of year that sells less says nothing of the stage
FADED = 0.5  # of the peak


class Stage(IntEnum):
    NOT_LAUNCHED = 0
    INTRODUCTION = 1
    GROWTH = 2
    MATURITY = 3
    DECLINE = 4
    ENDED = 5


def launch_periods(panel: Panel) -> Floats:
    """The position of each series' first period on sale; NaN if it was on sale before the history began.

    Without a ``launch_date`` that is its first period with evidence, unless it sells so seldom that it may
    have been there all along. A series that is still to start has a position past the history.

    >>> none = np.nan
    >>> launch_periods(Panel.from_arrays([[5] * 9, [none] * 4 + [5] * 5, [none] * 9])).tolist()
    [nan, 4.0, 9.0]
    """
    return panel.remembered(launch_periods, lambda: _launch_periods(panel)).copy()


def _launch_periods(panel: Panel) -> Floats:
    shown, count = ~np.isnan(panel.demand), len(panel.periods)
    first, reach = shown.argmax(axis=1), panel.freq.periods_in(56, at_least=6)
    later = first[:, None] + np.arange(1, reach + 1)
    after = np.where(later < count, np.take_along_axis(panel.demand, np.minimum(later, count - 1), 1), np.nan)
    silent = ((after == 0).sum(axis=1) + 0.5) / ((after >= 0).sum(axis=1) + 1)
    inferred = np.where(silent**first < IMPLAUSIBLE_WAIT, first, np.nan)
    given = panel.listing("launch_date")
    # Sales well before the date given make it a relaunch or a mistake, and the series is not new then.
    started = np.where(given <= first + 1, np.minimum(given, first), inferred)
    return np.where(panel.started, started, np.fmax(given, count))


def stages(demand: Floats, launch: Floats, freq: Freq, at: slice = slice(None)) -> NDArray[np.uint8]:
    """The `Stage` of each series ``at`` each period, judged from ``demand`` up to that period alone.

    Growth and decline are turns of a quick mean against a slow one that noise does not explain. ``launch``
    is as from `launch_periods`. Take seasons and promotions out of ``demand`` first, if they are known.

    >>> life = np.array([[2, 4, 8, 12, 20, 30] + [40] * 30 + [30, 20, 12, 8, 5, 3]], float)
    >>> [Stage(code).name for code in stages(life, np.zeros(1), Freq.WEEK)[0, [1, 6, 35, 41]]]
    ['INTRODUCTION', 'GROWTH', 'MATURITY', 'DECLINE']
    """
    lookback = Lookback.from_freq(freq)
    half_lives = lookback.half_lives[2:5:2] if freq is Freq.DAY else lookback.half_lives[1:4:2]
    quick, slow = (smooth(demand, half_life) for half_life in half_lives)
    steps = np.abs(np.diff(demand, axis=1, prepend=np.float32(np.nan)))
    noise = np.nan_to_num(smooth(steps, half_lives[1])) / np.sqrt(half_lives[0])
    peak = np.fmax.accumulate(slow - noise, axis=1)[:, at]
    quick, slow, noise = quick[:, at], slow[:, at], noise[:, at]
    turn = ratio(quick - slow, np.maximum(MIN_TURN * slow, noise), 0)
    age = np.arange(demand.shape[1])[at] - launch[:, None]
    found = {
        Stage.NOT_LAUNCHED: age < 0,
        Stage.INTRODUCTION: age < freq.periods_in(INTRODUCTION_DAYS, at_least=2),
        Stage.GROWTH: turn > 1,
        Stage.DECLINE: (turn < -1) | ((slow + noise < FADED * peak) & (turn < 0)),
    }
    return np.select(list(found.values()), list(found), Stage.MATURITY).astype(np.uint8)


def life_cycle(panel: Panel) -> Texts:
    """The name of each series' stage at the end of the history. An off season is no decline.

    >>> life_cycle(Panel.from_arrays([[9] * 20, [np.nan] * 18 + [4, 6], [np.nan] * 20])).tolist()
    ['maturity', 'introduction', 'not launched']
    """
    profile, calendar, launch = profiles(panel)["own"], season_index(panel.periods), launch_periods(panel)

    def latest(rows: slice) -> NDArray[np.uint8]:
        season = np.where(profile[rows] > MIN_SEASON, profile[rows], np.nan)[:, calendar]
        demand = panel.demand[rows].astype(np.float32) / season
        return stages(demand, launch[rows], panel.freq, slice(-1, None))[:, 0]

    codes = np.concatenate(in_blocks(latest, len(panel), 1024))
    codes[panel.dormant | (panel.listing("end_date") < len(panel.periods))] = Stage.ENDED
    names: Texts = np.array([stage.name.lower().replace("_", " ") for stage in Stage], dtype=object)
    return names.take(codes)
