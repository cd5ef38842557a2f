"""What each member of auto, and each group of features, is worth: the change in loss without it.

python -m benchmarks.ablation DATA_FOLDER
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.pages import markdown
from benchmarks.tasks import NAMES, Task, recorded
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.metrics import scores
from shelfcast.features.matrix import GROUPS
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.models import MLP, Auto

MEMBERS = ("mlp", "boosting", "ets", "theta")


def without_members(history: Panel, horizon: int) -> Iterator[tuple[str, Forecast]]:
    """One fit serves for all: the weight of the member left out goes to the others."""
    pipeline = Auto().fit(history, horizon)
    blend = pipeline.inner
    forecasts = blend.forecasts(history)
    others = set(blend.weights) - {"prior"}
    for name, left_out in {"": (), **{name: {name} for name in MEMBERS}, "all but the prior": others}.items():
        kept = {
            field: {
                member: share for member, share in getattr(blend, field).items() if member not in left_out
            }
            for field in ("weights", "interval_weights")
        }
        yield name, pipeline.complete(history, replace(blend, **kept).mixed(history, forecasts))


def without_features(history: Panel, horizon: int) -> Iterator[tuple[str, Forecast]]:
    """Judged by one network, since each needs a fit of its own."""
    for name in "", *GROUPS:
        model = MLP(steps=1000, rows=60_000, features=tuple(group for group in GROUPS if group != name))
        yield name, fit_pipeline(model, history, horizon).predict(history)


def changes(tasks: dict[str, Task], variants) -> pl.DataFrame:
    losses: dict[str, dict[str, list[float]]] = {}
    for data, task in tasks.items():
        for history in task.histories:
            actual = recorded(task.panel, history, task.horizon)
            for name, forecast in variants(history, task.horizon):
                loss = scores([Fold(history, forecast, actual)])["pinball"].item()
                losses.setdefault(name, {}).setdefault(data, []).append(loss)
    whole, rows = losses.pop(""), []
    for name, by_data in losses.items():
        logs = {data: np.log(np.divide(loss, whole[data])).mean() for data, loss in by_data.items()}
        logs["all"] = np.mean(list(logs.values()))
        rows.append({"without": name} | {data: f"{np.expm1(log):+.1%}" for data, log in logs.items()})
    return pl.DataFrame(rows)


def tables(data: Path) -> dict[str, pl.DataFrame]:
    tasks = {name: Task.load(data / name) for name in NAMES}
    return {"members": changes(tasks, without_members), "features": changes(tasks, without_features)}


if __name__ == "__main__":
    print(*map(markdown, tables(Path(sys.argv[1])).values()), sep="\n")
