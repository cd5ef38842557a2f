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
from shelfcast.core.arrays import Floats, group_sums
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.forecasting.pipeline import train
from shelfcast.models import Auto

HORIZON, LEVELS, SPANS = 8, (0.8, 0.95), (1, 3, 8)
FITS, ORIGINS_PER_FIT, PATHS = 2, 6, 512
Made = list[tuple[Panel, Forecast]]
GAPS = {"day": 20, "week": 3, "month": 2}  # periods between origins


def rolling(panel: Panel, horizon: int, gap: int, fits: int = FITS) -> Iterator[tuple[Panel, Forecast]]:
    """The model's forecasts from origins in the history's later half. It is refitted at every sixth."""
    origins = len(panel.periods) - horizon - gap * np.arange(fits * ORIGINS_PER_FIT)[::-1]
    for nth, origin in enumerate(origins[origins > len(panel.periods) / 2]):
        history = panel.until(int(origin))
        if nth % ORIGINS_PER_FIT == 0:
            fitted = train(Auto(), history, horizon).fitted
        yield history, fitted.predict(history)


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


def groups_row(name: str, panel: Panel, made: Made) -> dict[str, str]:
    """How often the 80% band held the sum over each value of a key, and over everything."""
    found = {}
    for key in *panel.key_names, None:
        if (groups := panel.groups([key] if key else [])).max() + 1 == len(panel):
            continue
        inside, keys = [], pl.DataFrame({"group": np.arange(groups.max() + 1).astype(str)})
        for history, forecast in made[::2]:
            actual = recorded(panel, history, HORIZON)
            band = (
                forecast.with_mean(forecast.mean * ~np.isnan(actual))
                .aggregate(groups, keys)
                .quantiles([0.1, 0.9])
            )
            sums = group_sums(actual, groups)
            inside.append(((band[..., 0] <= sums) & (sums <= band[..., 1]))[band[..., 1] > 0])
        found[key] = f"{np.concatenate(inside).mean():.0%}"
    total = found.pop(None)
    return {
        "data": name,
        "by key": ", ".join(f"{key} {share}" for key, share in found.items()),
        "total": total,
    }


def tables(data: Path) -> dict[str, pl.DataFrame]:
    totals, groups = [], []
    for name in NAMES:
        panel = Task.load(data / name).panel
        made = list(rolling(panel, HORIZON, GAPS[panel.freq]))
        totals.append(totals_row(name, panel, made))
        groups.append(groups_row(name, panel, made))
    return {"totals": pl.DataFrame(totals), "groups": pl.DataFrame(groups)}


if __name__ == "__main__":
    print(*map(markdown, tables(Path(sys.argv[1])).values()), sep="\n")
