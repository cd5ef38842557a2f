"""Which columns, such as the category or the item across stores, group series that move together."""

import numpy as np

from shelfcast.core.arrays import Floats, Ints, evenly, group_sums
from shelfcast.core.panel import Panel
from shelfcast.models.ml.prior.history import TINY, ExposureHistory, local_level

MAX_GROUPINGS = 2
MAX_JUDGED_SERIES = 3000
JUDGED_DAYS, BLOCK_DAYS = 730, 7


def related_columns(panel: Panel, history: ExposureHistory) -> tuple[str, ...]:
    """The columns whose groups share the most beyond what the whole shop does, the closest last."""
    names = [c.name for c in panel.attributes if not c.dtype.is_float() and 1 < c.n_unique() < len(panel)]
    if len(names) < 2:
        return tuple(names)
    rows = evenly(np.arange(len(panel)), MAX_JUDGED_SERIES)
    candidates = {name: panel.groups([name])[rows] for name in names}
    left = _swings(history.select(rows))
    left -= left.mean(axis=0)
    chosen: list[str] = []
    while candidates and len(chosen) < MAX_GROUPINGS:
        explained = {name: _from_others(left, groups) for name, groups in candidates.items()}
        best = min(explained, key=lambda name: float(np.square(left - explained[name]).sum()))
        left = left - explained[best]
        chosen.insert(0, best)
        del candidates[best]
    return tuple(chosen)


def groupings_of(panel: Panel, columns: tuple[str, ...]) -> list[Ints]:
    return [panel.groups([name]) for name in columns if name in panel.items.columns]


def _swings(history: ExposureHistory) -> Floats:
    """Each series' weeks or longer periods against its yearly level, scaled so that all count alike."""
    freq = history.freq
    size = min(freq.periods_in(BLOCK_DAYS), history.count)
    count = min(history.count, freq.periods_in(JUDGED_DAYS, at_least=24)) // size * size
    exposure = history.known * np.exp((history.price_lift + history.other_lift)[:, : history.count])
    sold, exposure = (
        v[:, -count:].reshape(len(history), -1, size).sum(axis=2) for v in (history.sold, exposure)
    )
    swings = np.sqrt(sold) - np.sqrt(exposure * local_level(sold, exposure, freq.periods_in(365, 5) // size))
    swings = (
        swings - swings.sum(axis=1, keepdims=True) / ((exposure > 0).sum(axis=1, keepdims=True) + TINY)
    ) * (exposure > 0)
    return np.asarray(swings / (np.sqrt(np.vecdot(swings, swings))[:, None] + 1e-6))


def _from_others(values: Floats, groups: Ints) -> Floats:
    """The shrunken mean over the rest of each series' group."""
    return np.asarray((group_sums(values, groups)[groups] - values) / (np.bincount(groups)[groups, None] + 1))
