"""The retail data sets that have a ``task.toml``: keys, drivers known ahead, horizon and cut-offs."""

import tomllib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.panel import Panel
from shelfcast.io.dataset import read_panel
from shelfcast.io.options import ReadOptions

NAMES = (
    "orange_juice",
    "m5_daily",
    "rossmann",
    "vn2_history",
    "carparts",
    "pbs",
    "gadgets",
    "bakery",
    "grocer_weekly",
)


@dataclass(frozen=True)
class Task:
    """``histories`` are the panel as it stood at each cut-off."""

    panel: Panel
    histories: list[Panel]
    horizon: int

    @classmethod
    def load(cls, folder: Path) -> "Task":
        spec = tomllib.loads((folder / "task.toml").read_text())
        panel = panel_in(folder, ReadOptions(id=spec["keys"], known=spec["known"]))
        ends = (int(panel.periods.position_of(date.fromisoformat(day))) + 1 for day in spec["cutoffs"])
        return cls(panel, [panel.until(end) for end in ends], spec["horizon"])


def panel_in(folder: Path, options: ReadOptions) -> Panel:
    items = folder / "items.parquet"
    return read_panel(
        folder / "sales.parquet", items=items if items.exists() else None, options=options
    ).panel


def recorded(panel: Panel, history: Panel, horizon: int) -> Floats:
    """The sales after a history as the file has them, so that none of our own inferences picks the outcomes.
    NaN where there is no row, where the file says that stock ran out, and for series that had not started."""
    ahead = slice(len(history.periods), len(history.periods) + horizon)
    short = False if panel.in_stock is None else panel.in_stock[:, ahead] < 1
    return np.where(short | ~history.started[:, None], np.nan, panel.sales[:, ahead].clip(0))
