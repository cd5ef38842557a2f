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
from shelfcast.core.model import Fitted
from shelfcast.core.panel import Panel
from shelfcast.forecasting.pipeline import train
from shelfcast.models import Auto

HORIZON, LEVELS, SPANS = 8, (0.8, 0.95), (1, 3, 8)
FITS, ORIGINS_PER_FIT, PATHS = 2, 6, 512
Made = list[tuple[Panel, Forecast]]
GAPS = {"day": 20, "week": 3, "month": 2}  # periods between origins


def rolling(panel: Panel, horizon: int, gap: int, fits: int = FITS) -> Iterator[tuple[Panel, Fitted]]:
    """Origins in the history's later half, each with the default model. It is refitted at every sixth."""
    origins = len(panel.periods) - horizon - gap * np.arange(fits * ORIGINS_PER_FIT)[::-1]
    for nth, origin in enumerate(origins[origins > len(panel.periods) / 2]):
        history = panel.until(int(origin))
        if nth % ORIGINS_PER_FIT == 0:
            fitted = train(Auto(), history, horizon).fitted
        yield history, fitted


def ranks(forecast: Forecast, actual: Floats, random: np.random.Generator) -> Floats:
    """Where each running total fell among its sample paths, from 0 to 1. One that ties with some of them
    takes a place among those at random, so the ranks are uniform only if the forecast is right."""
    totals, found = actual.cumsum(axis=1)[..., None], np.empty(actual.shape)
    for start in range(0, len(forecast), 256):
        rows = slice(start, start + 256)
        sums = forecast.paths(rows, PATHS).cumsum(axis=1)
        under, tied = (sums < totals[rows]).mean(axis=2), (sums == totals[rows]).mean(axis=2)
        found[rows] = under + tied * random.random(under.shape)
    return np.where(np.isnan(totals[..., 0]) | (forecast.mean.cumsum(axis=1) == 0), np.nan, found)


def totals_row(name: str, panel: Panel, made: Made) -> dict[str, str]:
    random, parts = np.random.default_rng(0), []
    for history, forecast in made:
        actual = recorded(panel, history, HORIZON)
        parts.append((actual, forecast.mean, ranks(forecast, actual, random)))
    (actual, mean, places), found = map(np.concatenate, zip(*parts, strict=True)), {"data": name}
    for level in LEVELS:
        for span in SPANS:
            scored = places[~np.isnan(places[:, span - 1]), span - 1]
            found[f"p{100 * level:g} of {span}"] = f"{100 * (scored <= level).mean():.1f}"
    return found | {"bias": f"{np.nansum(mean - actual) / np.nansum(actual):+.1%}"}


def tables(data: Path) -> dict[str, pl.DataFrame]:
    totals = []
    for name in NAMES:
        panel = Task.load(data / name).panel
        made = [
            (history, fitted.predict(history))
            for history, fitted in rolling(panel, HORIZON, GAPS[panel.freq])
        ]
        totals.append(totals_row(name, panel, made))
    return {"totals": pl.DataFrame(totals)}


if __name__ == "__main__":
    print(*map(markdown, tables(Path(sys.argv[1])).values()), sep="\n")
