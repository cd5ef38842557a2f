"""How right the totals and groups are, with and without reconciliation.

python -m benchmarks.hierarchy DATA_FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.calibration import GAPS, HORIZON, rolling
from benchmarks.pages import markdown
from benchmarks.tasks import NAMES, Task, recorded
from benchmarks.wrmsse import HORIZON as M5_HORIZON
from benchmarks.wrmsse import m5, sales_after, wrmsse
from shelfcast.core.arrays import Floats, Ints, group_sums
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.forecasting.hierarchy import levels_of
from shelfcast.forecasting.pipeline import train
from shelfcast.models import ETS, Auto

WINDOWS = 6


def with_and_without(pipeline, history: Panel) -> tuple[Forecast, Forecast]:
    """A fitted default model's forecast, and the same without its reconciliation."""
    made, blends = (
        pipeline.inner.forecasts(history),
        (pipeline.inner, replace(pipeline.inner, reconciliation=None)),
    )
    return tuple(pipeline.complete(history, blend.mixed(history, made)) for blend in blends)


def held(forecast: Forecast, actual: Floats, groups: Ints) -> float:
    """The share of the groups' periods whose sales lay in their 80% band."""
    keys = pl.DataFrame({"group": np.arange(groups.max() + 1).astype(str)})
    band = forecast.with_mean(forecast.mean * ~np.isnan(actual)).aggregate(groups, keys).quantiles([0.1, 0.9])
    sums = group_sums(actual, groups)
    return float(((band[..., 0] <= sums) & (sums <= band[..., 1]))[band[..., 1] > 0].mean())


def on_m5(data: Path) -> pl.DataFrame:
    panel, rows = m5(data), []
    for back in range(WINDOWS, 0, -1):
        history = panel.until(len(panel.periods) - back * M5_HORIZON)
        ours, bottom_up = with_and_without(train(Auto(), history, M5_HORIZON).fitted, history)
        ets, actual = (
            train(ETS(), history, M5_HORIZON, "analytic").fitted.predict(history),
            sales_after(panel, history),
        )
        errors = [wrmsse(history, each.mean, actual) for each in (ours, bottom_up, ets)]
        band = held(ours, actual, history.groups(["store", "dept"]))
        rows.append(
            [str(ours.periods.first), *errors, 100 * (ours.mean.sum() / actual.sum() - 1), 100 * band]
        )
        print(rows[-1], file=sys.stderr)
    columns = ["from", "`auto`", "not reconciled", "`ets`", "bias of total, %", "80% band, %"]
    table = pl.DataFrame(rows, columns, orient="row")
    table = pl.concat([table, table.mean().with_columns(pl.lit("mean").alias("from"))])
    return table.insert_column(4, (table["`auto`"] / table["`ets`"]).alias("`auto` over `ets`"))


def groups_row(name: str, panel: Panel) -> dict[str, str]:
    """For the total, and for the other levels and the keys, on average."""
    keys = [(key,) for key in panel.key_names if len(panel.key_names) > 1]
    levels = [panel.groups(level) for level in dict.fromkeys([*levels_of(panel), *keys])]
    errors, bands = [], []
    for history, pipeline in rolling(panel, HORIZON, GAPS[panel.freq]):
        actual, both = recorded(panel, history, HORIZON), with_and_without(pipeline, history)
        misses = [[group_sums(each.mean - actual, groups) for each in both] for groups in levels]
        errors.append([[np.sqrt((miss**2).mean(axis=1)).sum() for miss in pair] for pair in misses])
        bands.append([held(both[0], actual, groups) for groups in levels])
    change, band = np.divide(*np.sum(errors, axis=0).T) - 1, np.mean(bands, axis=0)
    row = {"data": name, "error of total": f"{change[0]:+.1%}", "band of total": f"{band[0]:.0%}"}
    if len(levels) > 1:
        row |= {"error of groups": f"{change[1:].mean():+.1%}", "band of groups": f"{band[1:].mean():.0%}"}
    return row


def tables(data: Path) -> dict[str, pl.DataFrame]:
    groups = pl.DataFrame([groups_row(name, Task.load(data / name).panel) for name in NAMES])
    return {"m5": on_m5(data), "groups": groups}


if __name__ == "__main__":
    print(*map(markdown, tables(Path(sys.argv[1])).values()), sep="\n")
