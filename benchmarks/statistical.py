"""The statistical models beside statsforecast's, on the same series and cores.

    python -m benchmarks.statistical DATA_FOLDER [--step N]

Needs statsforecast, which holds pandas below version 3: install it in an environment of its own. Times are
warm CPU seconds to fit and forecast. Ours include the bands; statsforecast gives point forecasts only.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, known_mean, ratio
from shelfcast.core.model import Model
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.core.states import Gaps
from shelfcast.models.statistical.arima.model import ARIMA
from shelfcast.models.statistical.intermittent import TSB, Croston
from shelfcast.models.statistical.smoothing.ets import ETS
from shelfcast.models.statistical.smoothing.theta import Theta


@dataclass(frozen=True)
class Task:
    """``thinning`` multiplies the step for the slow rivals, so that each task costs them about the same."""

    name: str
    keys: tuple[str, ...]
    freq: Freq
    horizon: int
    thinning: int


TASKS = (
    Task("m3_monthly", ("series",), Freq.MONTH, 18, 5),
    Task("m3_yearly", ("series",), Freq.YEAR, 6, 1),
    Task("m5_daily", ("item", "store"), Freq.DAY, 28, 8),
)
RIVALS = {
    "AutoETS": ETS(),
    "AutoTheta": Theta(),
    "AutoARIMA": ARIMA(),
    "CrostonClassic": Croston(corrected=False),
    "CrostonSBA": Croston(),
    "TSB": TSB(),
}
SLOWNESS = {"AutoETS": 1 / 3, "AutoTheta": 1 / 3, "AutoARIMA": 1}  # thins their series further


def load(data: Path, task: Task, step: int) -> tuple[Panel, Floats]:
    """Every ``step``-th series up to its last ``horizon`` periods, and those periods."""
    rows = pl.read_parquet(data / task.name / "sales.parquet").sort(*task.keys, "date")
    series = rows.group_by(task.keys, maintain_order=True).agg("sales")["sales"].to_list()[::step]
    series = [values for values in series if len(values) >= 2 * task.horizon]
    width = max(map(len, series))
    sales = np.array([[np.nan] * (width - len(values)) + values for values in series], np.float64)
    return Panel.from_arrays(sales[:, : -task.horizon], task.freq, gaps=Gaps.ZERO), sales[:, -task.horizon :]


def ours(model: Model, panel: Panel, horizon: int) -> Floats:
    return model.fit(panel, horizon).predict(panel).mean


def theirs(name: str, panel: Panel, horizon: int) -> Floats:
    from statsforecast import StatsForecast, models

    settings = {"season_length": panel.freq.season} if name in SLOWNESS else {}
    model = models.TSB(0.1, 0.1) if name == "TSB" else getattr(models, name)(**settings)
    series, period = np.nonzero(~np.isnan(panel.demand))
    table = pl.DataFrame({"unique_id": series, "ds": period, "y": panel.demand[series, period]})
    with warnings.catch_warnings(action="ignore"):
        found = StatsForecast([model], freq=1, fallback_model=models.Naive()).forecast(df=table, h=horizon)
    return found[name].to_numpy().reshape(len(panel), horizon).clip(0)


def timed(forecast: Callable[[Panel, int], Floats], panel: Panel, horizon: int) -> tuple[Floats, float]:
    """Quick calls are repeated for a fifth of a second, and the fastest counts."""
    forecast(panel.select(slice(0, 2)), horizon)
    seconds: list[float] = []
    while sum(seconds) < 0.2:
        start = time.process_time()
        mean = forecast(panel, horizon)
        seconds.append(time.process_time() - start)
    return mean, min(seconds)


def mase(panel: Panel, mean: Floats, actual: Floats) -> float:
    lag = panel.freq.season
    scale = known_mean(np.abs(panel.demand[:, lag:] - panel.demand[:, :-lag]))
    return float(known_mean(ratio(np.abs(mean - actual).mean(axis=1), scale)))


def tables(data: Path, step: int = 2) -> dict[str, pl.DataFrame]:
    if not find_spec("statsforecast"):
        return {}
    rows = []
    for task in TASKS:
        for rival, model in RIVALS.items():
            panel, actual = load(data, task, max(1, round(step * task.thinning * SLOWNESS.get(rival, 0))))
            if rival == "CrostonSBA":  # we correct only the series that have had a zero
                rows_with_zeros = np.flatnonzero((panel.demand == 0).any(axis=1))
                panel, actual = panel.select(rows_with_zeros), actual[rows_with_zeros]
            if not len(panel):
                continue
            mean, seconds = timed(partial(ours, model), panel, task.horizon)
            other, other_seconds = timed(partial(theirs, rival), panel, task.horizon)
            row = {"data": task.name, "series": len(panel), "model": model.name, "rival": rival}
            row |= {"seconds": seconds, "rival_seconds": other_seconds, "speed": other_seconds / seconds}
            row |= {"mase": mase(panel, mean, actual), "rival_mase": mase(panel, other, actual)}
            rows.append(row | {"same_forecasts": np.allclose(mean, other, rtol=1e-5)})
    return {"statistical": pl.DataFrame(rows)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--step", type=int, default=2, help="thins the slow rivals' series; 0 uses them all")
    options = parser.parse_args()
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=4):
        print(tables(options.data, options.step).get("statistical", "Install statsforecast first."))


if __name__ == "__main__":
    main()
