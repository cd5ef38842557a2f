"""Chronos-2, a pretrained transformer that forecasts without training."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.distribution import LEVELS, WEIGHTS, grid_from_quantiles
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.core.progress import tracked
from shelfcast.features.roles import Role, roles_of
from shelfcast.models.ml import chronos_process

SERIES_AT_ONCE = 128
MAX_CONTEXT = 8192  # the model's own limit


@dataclass(frozen=True, kw_only=True)
class Chronos(Model):
    """Amazon's pretrained Chronos-2, with drivers. Needs the extra "pretrained".

    ``source`` is a name on the Hugging Face hub, or a folder. The model reads the latest ``context`` periods.

    >>> Chronos(source="models/chronos-2").context
    1024
    """

    name = "chronos"
    uses = ("season", "plan", "past drivers")
    trust_in_backtests = 0.5
    slow_to_predict = True
    source: str = "amazon/chronos-2"
    context: int = 1024
    drivers: bool = True

    def __post_init__(self) -> None:
        self.require_counts(context=MAX_CONTEXT)

    def fit(self, panel: Panel, horizon: int) -> "FittedChronos":
        require_extra()
        return FittedChronos(self.source, self.context, horizon, roles_of(panel) if self.drivers else ())


def installed() -> bool:
    return find_spec("chronos") is not None


def require_extra() -> None:
    if not installed():
        raise InputError(
            "The chronos model needs the package chronos-forecasting, which is not installed. "
            'Install it with: pip install "shelfcast[pretrained]"'
        )


@dataclass(frozen=True)
class FittedChronos(Fitted):
    source: str
    context: int
    horizon: int
    roles: tuple[Role, ...]

    def predict(self, panel: Panel) -> Forecast:
        require_extra()
        folder = Path(self.source).expanduser()
        source = str(folder.resolve()) if folder.is_dir() else self.source
        drivers = {role: role.values(panel, self.horizon) for role in self.roles}
        grid = np.full((len(panel), self.horizon, len(LEVELS)), np.nan, np.float32)
        started = np.flatnonzero(~np.isnan(panel.demand).all(axis=1))
        for start in tracked("Forecasting with Chronos-2", range(0, len(started), SERIES_AT_ONCE)):
            rows: Ints = started[start : start + SERIES_AT_ONCE]
            tasks = [self._task(panel.demand[row], drivers, row) for row in rows]
            grid[rows] = grid_from_quantiles(*chronos_process.quantiles(source, tasks, self.horizon))
        # What Chronos-2 calls its mean is its median, which is far too low for slow sellers.
        return Forecast.from_grid(panel, grid @ WEIGHTS, grid)

    def _task(self, demand: Floats, drivers: dict[Role, Floats], row: int) -> dict[str, Any]:
        """One series as ``Chronos2Pipeline.predict`` takes it. Labels go as text, which it encodes itself."""
        shown, end = np.flatnonzero(~np.isnan(demand)), len(demand)
        start = max(shown[0], shown[-1] + 1 - self.context)
        past, future = {}, {}
        for role, values in drivers.items():
            own = values[row if len(values) > 1 else 0]
            own = own.astype(np.int64).astype(np.str_) if role.labels else own
            past[role.name] = own[start:end]
            if role.known:
                future[role.name] = own[end:]
        return {
            "target": demand[start:].astype(np.float32),
            "past_covariates": past,
            "future_covariates": future,
        }
