"""The neural models beside neuralforecast's, LSTM against AR, and the combination against its members.

    python -m benchmarks.neural DATA_FOLDER [--only side_by_side traffic combination xnn]

neuralforecast brings PyTorch: install it in an environment of its own. Without it, that table is left out.
Times are CPU seconds for one fit and one forecast, after imports and a small warm-up fit.
"""

import argparse
import logging
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
from numpy.polynomial import Legendre

from benchmarks import statistical
from benchmarks.pages import markdown
from benchmarks.tasks import Task, recorded
from shelfcast.core.arrays import carry_forward, known_mean
from shelfcast.core.distribution import grid_from_quantiles
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Model
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.ensembles.combination import Method
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.metrics import DECILES, scores
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.io.dataset import read_panel
from shelfcast.io.options import ReadOptions
from shelfcast.models import AR, LSTM, MLP, Combination, Grey, Mean, Naive, Trend
from shelfcast.models.ml.neural.xnn.regression import fit_ridges

TASKS = ("orange_juice", "m5_daily", "rossmann")
HELD_OUT, BLOCK, LOOKBACK = 100, 10, 30  # days, on trendyol
SEEDS = range(3)


def our_forecast(model: Model, history: Panel, horizon: int, brief: bool) -> Forecast:
    model = replace(model, steps=25) if brief else model
    return fit_pipeline(model, history, horizon).predict(history)


def their_forecast(name: str, history: Panel, horizon: int, brief: bool) -> Forecast:
    """Its defaults, with a quantile loss, scaling, all drivers, gaps filled and zeros when shops are shut."""
    from neuralforecast import NeuralForecast, models
    from neuralforecast.losses.pytorch import MQLoss

    logging.disable(logging.INFO)
    periods, level = len(history.periods), known_mean(history.demand, otherwise=0)[:, None]
    sales = carry_forward(np.where(history.sales == 0, 0, history.demand))
    columns = {d.name: np.nan_to_num(carry_forward(history.filled(d, horizon))) for d in history.drivers}
    columns["y"] = np.pad(np.where(np.isnan(sales), level, sales), ((0, 0), (0, horizon)))
    series, period = np.indices(columns["y"].shape).reshape(2, -1)
    table = pl.DataFrame({"unique_id": series, "ds": period} | {k: v.ravel() for k, v in columns.items()})
    known = [driver.name for driver in history.drivers if driver.known]
    model = getattr(models, name)(
        h=horizon,
        input_size=max(2 * horizon, 32),
        futr_exog_list=known,
        hist_exog_list=[driver.name for driver in history.drivers if not driver.known],
        loss=MQLoss(quantiles=list(DECILES)),
        scaler_type="identity",  # scaled by series instead: by window, steady drivers blow its LSTM up
        num_lr_decays=1,  # at the last step: its default, none, makes a step size that PyTorch refuses
        **({"max_steps": 2} if brief else {}),
        **dict.fromkeys(
            ("logger", "enable_progress_bar", "enable_checkpointing", "enable_model_summary"), False
        ),
    )
    with warnings.catch_warnings(action="ignore"):
        rival = NeuralForecast([model], freq=1, local_scaler_type="standard")
        rival.fit(table.filter(pl.col("ds") < periods))
        found = rival.predict(futr_df=table.filter(pl.col("ds") >= periods).select("unique_id", "ds", *known))
    deciles = (
        found.sort("unique_id", "ds").drop("unique_id", "ds").to_numpy().reshape(len(history), horizon, -1)
    )
    deciles = deciles.clip(0) * history.on_sale(horizon)[..., None]
    return Forecast.from_grid(history, deciles.mean(axis=2), grid_from_quantiles(DECILES, deciles))


def side_by_side(data: Path, tasks: Sequence[str] = TASKS) -> pl.DataFrame:
    """The weighted quantile loss and the seconds on each task's last window."""
    forecasters = {model.name: partial(our_forecast, model) for model in (MLP(), LSTM())}
    forecasters |= {f"neuralforecast {name}": partial(their_forecast, name) for name in ("MLP", "LSTM")}
    rows = []
    for name in tasks:
        task = Task.load(data / name)
        history, horizon = task.histories[-1], task.horizon
        actual = recorded(task.panel, history, horizon)
        for label, forecast in forecasters.items():
            forecast(history, horizon, True)
            start = time.process_time()
            fold = Fold(history, forecast(history, horizon, False), actual, time.process_time() - start)
            rows.append((name, label, scores([fold])["pinball"].item(), fold.seconds))
    return pl.DataFrame(rows, ["data", "model", "WQL", "seconds"], orient="row")


def traffic(data: Path) -> pl.DataFrame:
    """Each model is fitted once, before the held-out days, and then rolls through them a block at a time.

    The price is blank on days without sales, so it counts as known only for the past.
    """
    sales = data / "trendyol" / "sales.parquet"
    read = read_panel(sales, options=ReadOptions(id=["product"], known=["campaign"])).panel
    full = read.with_drivers(replace(driver, known=driver.name == "campaign") for driver in read.drivers)
    plain = full.with_drivers(driver for driver in full.drivers if driver.name in ("price", "campaign"))
    trials = [("mean", Mean(), plain), ("ar", AR(p=LOOKBACK), plain), ("ar, order chosen", AR(), plain)]
    for seed in SEEDS:
        lstm = LSTM(lookback=LOOKBACK, seed=seed)
        trials += [("lstm without traffic", lstm, plain), ("lstm with traffic", lstm, full)]
    rows, first = [], len(full.periods) - HELD_OUT
    for label, model, panel in trials:
        fitted = fit_pipeline(model, panel.until(first), BLOCK)
        histories = [panel.until(cutoff) for cutoff in range(first, len(panel.periods), BLOCK)]
        folds = [Fold.from_forecast(panel, history, fitted.predict(history)) for history in histories]
        rows.append(scores(folds).select(pl.lit(label).alias("model"), "rmse", "rmsse", "wape", "pinball"))
    return pl.concat(rows).group_by("model", maintain_order=True).mean()


def combination(data: Path) -> pl.DataFrame:
    panel, actual = statistical.load(data, statistical.Task("m3_yearly", ("series",), Freq.YEAR, 6, 1), 1)
    models = {model.name: model for model in (Naive(), Trend(), Grey(), MLP())}
    models |= {f"combination, {method}": Combination(method=method) for method in get_args(Method)}
    rows = []
    for label, model in models.items():
        forecast = fit_pipeline(model, panel, actual.shape[1]).predict(panel)
        smape = np.mean(2 * np.abs(forecast.mean - actual) / (forecast.mean + actual))
        found = scores([Fold(panel, forecast, actual)])
        rows.append(found.select(pl.lit(label).alias("model"), "mase", "mape", smape=pl.lit(smape)))
    return pl.concat(rows)


def legendre_check(low: float, seed: int) -> tuple[float, float]:
    """On inputs from ``low`` to 1: the worst correlation of a Legendre shape with a ridge, and the share of
    the weight that the two noise inputs hold (Vaughan and others, 2018)."""
    x = np.random.default_rng(seed).uniform(low, 1, (5000, 5))
    truth = np.array([Legendre.basis(at + 1)(x[:, at]) for at in range(3)])
    found = fit_ridges(x, truth.sum(axis=0), ridges=5, seed=seed)
    table = found.ridges.coefficients()
    weight = table["importance"] * table["coefficient"].abs()
    on_noise = weight.filter(table["input"].is_in(["x4", "x5"])).sum() / weight.sum()
    return np.corrcoef(truth, found.parts(x).T)[:3, 3:].max(axis=1).min(), on_noise


def noise_check(seed: int) -> float:
    """Test MSE over that of the noise alone, on the example of Yang, Zhang and Sudjianto."""
    random, half = np.random.default_rng(seed), 10_000
    x = (random.uniform(-1, 1, (10, 2 * half)) + random.uniform(-1, 1, 2 * half)) / 2
    noise = random.normal(size=2 * half)
    y = 2 * x[0] + 0.2 * np.exp(-4 * x[1]) + 3 * (0.5 * x[2] + 0.5 * x[3]) ** 2
    y += 2.5 * np.sin(np.pi * (0.2 * x[4] + 0.3 * x[5] + 0.5 * x[6])) + noise
    misses = fit_ridges(x.T[:half], y[:half], seed=seed).predict(x.T[half:]) - y[half:]
    return np.mean(misses**2) / np.mean(noise[half:] ** 2)


def xnn(_: Path) -> pl.DataFrame:
    rows = []
    for low in -1, 0:
        correlations, on_noise = np.array([legendre_check(low, seed) for seed in SEEDS]).T
        rows.append(
            (f"Legendre shapes on [{low}, 1]: correlation with the truth", f"{correlations.min():.4f}")
        )
        rows.append((f"Legendre shapes on [{low}, 1]: weight on the noise inputs", f"{on_noise.max():.1%}"))
    rows.append(("Ten correlated inputs: test MSE over the noise's", f"{max(map(noise_check, SEEDS)):.3f}"))
    return pl.DataFrame(rows, ["check", f"worst of {len(SEEDS)} seeds"], orient="row")


PARTS = {part.__name__: part for part in (side_by_side, traffic, combination, xnn)}


def tables(data: Path, only: Sequence[str] = tuple(PARTS)) -> dict[str, pl.DataFrame]:
    return {name: PARTS[name](data) for name in only if name != "side_by_side" or find_spec("neuralforecast")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    for name, table in tables(args.data, args.only).items():
        print(name, markdown(table), sep="\n")


if __name__ == "__main__":
    main()
