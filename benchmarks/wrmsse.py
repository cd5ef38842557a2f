"""The M5 competition's measure: the weighted root mean squared scaled error over its twelve levels.

See Makridakis, Spiliotis and Assimakopoulos (2022), "M5 accuracy competition: Results, findings, and
conclusions". The scales come from the history at hand, which is shorter than the competition's.
"""

from pathlib import Path

import numpy as np

from benchmarks.tasks import panel_in
from shelfcast.core.arrays import Floats, group_sums, ratio
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.io.options import ReadOptions

HORIZON, KEYS, KNOWN = 28, ["item", "store"], ["price", "snap", "event", "event_type"]
LEVELS = (
    *([], ["state"], ["store"], ["category"], ["dept"]),
    *(["state", "category"], ["state", "dept"], ["store", "category"], ["store", "dept"]),
    *(["item"], ["item", "state"], ["item", "store"]),
)


def m5(data: Path) -> Panel:
    return panel_in(data / "m5_full", ReadOptions(id=KEYS, known=KNOWN))


def wrmsse(history: Panel, mean: Floats, actual: Floats, levels=LEVELS) -> float:
    """A group weighs as its last four weeks' takings, and its scale is its mean squared step since its first
    sale."""
    sales, price = np.nan_to_num(history.sales), history.drivers_of(Kind.PRICE)[0].values
    takings = np.nansum((sales * price[:, : sales.shape[1]])[:, -HORIZON:], axis=1)
    found = []
    for level in levels:
        groups = history.groups(level)
        past, missed, weight = (group_sums(each, groups) for each in (sales, mean - actual, takings))
        begun = np.logical_or.accumulate(past > 0, axis=1)[:, :-1]
        scale = ratio((np.diff(past) ** 2 * begun).sum(axis=1), begun.sum(axis=1))
        found.append(np.sqrt(ratio((missed**2).mean(axis=1), scale, 0)) @ weight / weight.sum())
    return float(np.mean(found))


def sales_after(panel: Panel, history: Panel) -> Floats:
    """All that then sold, of new items too."""
    return np.nan_to_num(panel.sales[:, len(history.periods) :][:, :HORIZON])
