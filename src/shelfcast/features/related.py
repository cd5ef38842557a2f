"""What related series tell: their shared season and their recent turn."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, group_sums, known_mean, ratio
from shelfcast.core.panel import Panel
from shelfcast.features.baseline import Baseline
from shelfcast.features.feature import Feature
from shelfcast.features.rolling import log_ratio, smooth
from shelfcast.features.season import last_year_features
from shelfcast.features.training_rows import FeatureRows

MAX_GROUPINGS = 2
JUDGED_PERIODS = 104


def groups_by(panel: Panel, column: str) -> Ints:
    """Each series' group; all in one for "" or for a column that the panel lacks."""
    return panel.groups([column] if column in panel.items.columns else [])


def choose_groupings(baseline: Baseline) -> tuple[str, ...]:
    """All series together (""), and the columns whose groups move together most beyond that."""
    panel = baseline.panel
    if len(panel) < 3:
        return ()
    left = np.nan_to_num(np.clip(baseline.surprise[:, -JUDGED_PERIODS:], -1, 2))
    left -= left.mean(axis=1, keepdims=True)
    columns = [name for name, dtype in panel.attributes.schema.items() if not isinstance(dtype, pl.Float64)]
    candidates = {
        name: groups for name in columns if 0 < (groups := groups_by(panel, name)).max() < len(panel) / 2
    }
    chosen, groups = [""], groups_by(panel, "")
    while candidates and len(chosen) <= MAX_GROUPINGS:
        left = left - (group_sums(left, groups) / np.bincount(groups)[:, None])[groups]
        chosen.append(max(candidates, key=lambda name: _shared_movement(left, candidates[name])))
        groups = candidates.pop(chosen[-1])
    return tuple(chosen)


def _shared_movement(moves: Floats, groups: Ints) -> float:
    """The covariance of each series with the mean of the others in its group."""
    return float((moves * mean_of_others(moves, groups, otherwise=0)).sum())


def mean_of_others(values: Floats, groups: Ints, otherwise: float = np.nan) -> Floats:
    """For each series, the mean over the rest of its group."""
    known = ~np.isnan(values)
    sums, counts = (group_sums(part, groups).astype(np.float32)[groups] for part in (values, known))
    return ratio(sums - np.nan_to_num(values), counts - known, otherwise)


def related_features(baseline: Baseline, rows: FeatureRows, groupings: tuple[str, ...]) -> Iterator[Feature]:
    # Each group's index weighs series by the root of their volume, and ignores those without evidence.
    size = np.sqrt(known_mean(baseline.demand) + baseline.unit / 50).astype(np.float32)[:, None]
    sales, expected = baseline.demand / size, size * ~np.isnan(baseline.demand)
    for column in groupings:
        groups, name = groups_by(baseline.panel, column), column or "all"
        index = ratio(group_sums(sales, groups), group_sums(expected, groups)).astype(np.float32)
        at, lookback = rows.of_groups(groups), baseline.lookback
        level = at.at_origin(smooth(index, lookback.medium)) + 0.01
        for half_life in lookback.short, lookback.half_lives[-1]:
            yield Feature(
                f"{name} mean {half_life:g}", log_ratio(at.at_origin(smooth(index, half_life)), level)
            )
        yield from last_year_features(name, baseline, index, 0.01, at, level)
