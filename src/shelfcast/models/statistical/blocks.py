"""Arrays with a row per series, and working through them a block of series at a time."""

import itertools
from collections.abc import Callable

import numpy as np

from shelfcast.core.arrays import Arrays, Floats, Ints
from shelfcast.core.compiled import in_blocks
from shelfcast.core.panel import Panel
from shelfcast.core.progress import report

BLOCK_CELLS = 65_536  # so that a block's arrays stay in the processor's cache
BLOCKS_WORTH_REPORTING = 32
UNSEEN_TREND = 8  # a trend runs into a gap for one period in this many that had shown it


def shown_count(demand: Floats) -> Ints:
    """How many periods of each series show demand."""
    return np.asarray(demand.shape[-1] - np.count_nonzero(np.isnan(demand), axis=-1))


def trend_clock(demand: Floats, horizon: int) -> Ints:
    """Each period's position, for the history and the horizon, with the clock stopped in a long final gap.

    Nothing shows that a trend went on while an item was out of stock, so it runs on only briefly.

    >>> trend_clock(np.array([[5, 6, np.nan, np.nan, np.nan, np.nan]]), 2).tolist()
    [[0, 1, 2, 3, 3, 3, 4, 5]]
    """
    width, positions = demand.shape[1], np.arange(demand.shape[1] + horizon)
    gap = np.isnan(demand[:, ::-1]).argmin(axis=1)
    stopped = (gap - np.maximum(shown_count(demand) // UNSEEN_TREND, 2)).clip(0)[:, None]
    return np.asarray(positions - np.clip(positions - (width - 1 - stopped), 0, stopped))


def rows_of(arrays: Arrays, rows: Ints | slice) -> Arrays:
    return {name: values[rows] for name, values in arrays.items()}


def by_block(work: Callable[[Panel, Arrays], Arrays], panel: Panel, arrays: Arrays, task: str = "") -> Arrays:
    """``work`` on blocks of series and their rows of ``arrays``, on all cores, with the results joined.

    >>> by_block(lambda block, _: {"sold": block.demand.sum(axis=1)}, Panel.from_arrays([[1, 2], [3, 4]]), {})
    {'sold': array([3., 7.])}
    """
    size = int(np.clip(BLOCK_CELLS // panel.demand.shape[1], 16, 512))
    if len(panel) <= size:
        return work(panel, arrays)
    blocks, finished = -(-len(panel) // size), itertools.count(1)
    _ = panel.is_integer  # derived once here, not by each thread

    def on(rows: slice) -> Arrays:
        part = work(panel.select(rows), rows_of(arrays, rows))
        if task and blocks >= BLOCKS_WORTH_REPORTING:
            report(task, next(finished), blocks)
        return part

    parts = in_blocks(on, len(panel), size)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
