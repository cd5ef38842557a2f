"""What related series tell: their shared season and their recent turn."""

from collections.abc import Callable, Iterator

import numpy as np

from shelfcast.core.arrays import Floats, Ints, evenly, group_sums, known_mean, ratio
from shelfcast.core.panel import Panel
from shelfcast.features.baseline import Baseline
from shelfcast.features.feature import Feature
from shelfcast.features.rolling import log_ratio, smooth
from shelfcast.features.season import last_year_features
from shelfcast.features.training_rows import FeatureRows

MAX_GROUPINGS = 2
MAX_JUDGED_SERIES, JUDGED_PERIODS = 3000, 104


def related_columns(panel: Panel, residuals: Callable[[Ints], Floats]) -> tuple[str, ...]:
    """The columns, such as the category, whose groups move together most beyond the whole shop, the closest
    last. ``residuals`` gives some rows' departures from their levels, and is only asked if there is a choice.
    """
    names = [c.name for c in panel.attributes if not c.dtype.is_float() and 1 < c.n_unique() < len(panel)]
    if len(names) < 2:
        return tuple(names)
    rows = evenly(np.arange(len(panel)), MAX_JUDGED_SERIES)
    candidates, left = {name: panel.groups([name])[rows] for name in names}, residuals(rows)
    left -= left.mean(axis=0)
    chosen: list[str] = []
    while candidates and len(chosen) < MAX_GROUPINGS:
        # Each series is explained by the shrunken mean over the rest of its group.
        explained = {
            name: (group_sums(left, groups)[groups] - left) / (np.bincount(groups)[groups, None] + 1)
            for name, groups in candidates.items()
        }
        best = min(explained, key=lambda name: float(np.square(left - explained[name]).sum()))
        left = left - explained[best]
        chosen.insert(0, best)
        del candidates[best]
    return tuple(chosen)


def choose_groupings(baseline: Baseline) -> tuple[str, ...]:
    """All series together (""), and then the `related_columns`."""

    def residuals(rows: Ints) -> Floats:
        surprise = np.nan_to_num(np.clip(baseline.select(rows).surprise[:, -JUDGED_PERIODS:], -1, 2))
        return np.asarray(surprise - surprise.mean(axis=1, keepdims=True))

    return ("", *related_columns(baseline.panel, residuals)[::-1]) if len(baseline.panel) > 2 else ()


def related_features(
    baseline: Baseline, rows: FeatureRows, groupings: tuple[str, ...], demand: Floats, unit: Floats
) -> Iterator[Feature]:
    """``demand`` and ``unit`` are the baseline's, which a large panel has worked out block by block."""
    # Each group's index weighs series by the root of their volume, and ignores those without evidence.
    size = np.sqrt(known_mean(demand) + unit / 50).astype(np.float32)[:, None]
    sales, expected = demand / size, size * ~np.isnan(demand)
    for column in groupings:
        groups = baseline.panel.groups([column] if column in baseline.panel.items.columns else [])
        name = column or "all"
        index = ratio(group_sums(sales, groups), group_sums(expected, groups)).astype(np.float32)
        at, lookback = rows.of_groups(groups), baseline.lookback
        level = at.at_origin(smooth(index, lookback.medium)) + 0.01
        for half_life in lookback.short, lookback.half_lives[-1]:
            yield Feature(
                f"{name} mean {half_life:g}", log_ratio(at.at_origin(smooth(index, half_life)), level)
            )
        yield from last_year_features(name, baseline, index, 0.01, at, level)
