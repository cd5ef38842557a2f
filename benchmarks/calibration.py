"""Whether auto's quantiles of totals hold their level over many origins, and whether its mean is unbiased.

python -m benchmarks.calibration DATA_FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.pages import markdown
from benchmarks.tasks import NAMES, Task, recorded
from shelfcast.core.arrays import Floats
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.evaluation.training import train
from shelfcast.models import Auto

HORIZON, LEVELS, SPANS = 8, (0.8, 0.95), (1, 3, 8)
FITS, ORIGINS_PER_FIT = 8, 6
GAPS = {"day": 5, "week": 1, "month": 1}  # periods between origins


def rolling(panel: Panel, horizon: int, gap: int, fits: int = FITS) -> Iterator[tuple[Panel, Forecast]]:
    """The model's forecasts from origins in the history's later half. It is refitted at every sixth."""
    origins = len(panel.periods) - horizon - gap * np.arange(fits * ORIGINS_PER_FIT)[::-1]
    for nth, origin in enumerate(origins[origins > len(panel.periods) / 2]):
        history = panel.until(int(origin))
        if nth % ORIGINS_PER_FIT == 0:
            fitted = train(Auto(), history, horizon).fitted
        yield history, fitted.predict(history)


def held(actual: Floats, quantile: Floats, level: float) -> float:
    """The share of outcomes under their quantile, counting as many of the ties as bring it nearest."""
    scored = ~np.isnan(actual)
    return float(np.clip(level, (actual < quantile)[scored].mean(), (actual <= quantile)[scored].mean()))


def row(name: str, panel: Panel) -> dict[str, str]:
    parts = [
        (recorded(panel, history, HORIZON), forecast.mean, forecast.totals(LEVELS).quantiles)
        for history, forecast in rolling(panel, HORIZON, GAPS[panel.freq])
    ]
    actual, mean, quantiles = map(np.concatenate, zip(*parts, strict=True))
    uncertain = quantiles[..., -1] > 0  # closed days and dead series would pass as ties
    totals, found = np.where(uncertain, actual.cumsum(axis=1), np.nan), {"data": name}
    for at, level in enumerate(LEVELS):
        for span in SPANS:
            share = held(totals[:, span - 1], quantiles[:, span - 1, at], level)
            found[f"p{100 * level:g} of {span}"] = f"{100 * share:.1f}"
    return found | {"bias": f"{np.nansum(mean - actual) / np.nansum(actual):+.1%}"}


def tables(data: Path) -> dict[str, pl.DataFrame]:
    return {"totals": pl.DataFrame([row(name, Task.load(data / name).panel) for name in NAMES])}


if __name__ == "__main__":
    print(markdown(tables(Path(sys.argv[1]))["totals"]))
