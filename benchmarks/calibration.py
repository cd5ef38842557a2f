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
from shelfcast.evaluation.training import train
from shelfcast.models import Auto

HORIZON, LEVELS, SPANS = 8, (0.8, 0.95), (1, 3, 8)
FITS, ORIGINS_PER_FIT = 8, 6
Made = list[tuple[Panel, Forecast]]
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


def totals_row(name: str, panel: Panel, made: Made) -> dict[str, str]:
    parts = [
        (recorded(panel, history, HORIZON), forecast.mean, forecast.totals(LEVELS).quantiles)
        for history, forecast in made
    ]
    actual, mean, quantiles = map(np.concatenate, zip(*parts, strict=True))
    uncertain = quantiles[..., -1] > 0  # closed days and dead series would pass as ties
    totals, found = np.where(uncertain, actual.cumsum(axis=1), np.nan), {"data": name}
    for at, level in enumerate(LEVELS):
        for span in SPANS:
            share = held(totals[:, span - 1], quantiles[:, span - 1, at], level)
            found[f"p{100 * level:g} of {span}"] = f"{100 * share:.1f}"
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
                .pooled(groups, keys)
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
