"""The last 28 days of the M5 data, forecast by Shelfcast, mlforecast and statsforecast in one run.

    python -m benchmarks.side_by_side DATA_FOLDER

The two other libraries must be installed. Each contender is a whole process, from Parquet to Parquet.
Shelfcast also writes its quantiles, totals, report and workbook, and the others only means.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.chains import COMMAND, cost_of
from benchmarks.pages import ROOT, markdown

KEYS, KNOWN, HORIZON, SAMPLE = ["item", "store"], ["price", "snap", "event", "event_type"], 28, 1000
_ID = pl.concat_str(KEYS, separator="/").alias("unique_id")


def by_mlforecast(sales: pl.DataFrame, plan: pl.DataFrame) -> pl.DataFrame:
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean

    static = ["item", "store", "dept", "category", "state"]
    labels = {name: sales[name].append(plan[name]).unique().drop_nulls().sort() for name in KNOWN[2:]}
    codes = [
        pl.col(name).cast(pl.Enum(values)).to_physical().cast(pl.Float32) for name, values in labels.items()
    ]
    sales = sales.join(pl.read_parquet("items.parquet", columns=static), on=KEYS).with_columns(_ID, *codes)
    sales = sales.with_columns(pl.col(static).rank("dense"), pl.col("sales").cast(pl.Float32))
    model = MLForecast(
        {"mean": LGBMRegressor(objective="tweedie", n_estimators=150, verbosity=-1)},
        freq="1d",
        lags=[7, 14, 21, 28],
        lag_transforms={lag: [RollingMean(7), RollingMean(28)] for lag in (7, 28)},
        date_features=["weekday", "day", "month"],
        num_threads=-1,
    )
    model.fit(sales, time_col="date", target_col="sales", static_features=static, dropna=False, as_numpy=True)
    ahead = model.make_future_dataframe(HORIZON).join(
        plan.with_columns(_ID, *codes).drop(KEYS), on=["unique_id", "date"], how="left"
    )
    return model.predict(HORIZON, X_df=ahead)


def by_statsforecast(sales: pl.DataFrame, plan: pl.DataFrame) -> pl.DataFrame:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS, HistoricAverage

    sales = sales.select(_ID, "date", pl.col("sales").cast(pl.Float64))
    sales = sales.filter(
        pl.col("unique_id").is_in(sales["unique_id"].unique().sort().sample(SAMPLE, seed=0).implode())
    )
    model = StatsForecast([AutoETS(7, alias="mean")], freq="1d", n_jobs=-1, fallback_model=HistoricAverage())
    return model.forecast(HORIZON, sales, time_col="date", target_col="sales")


def tables(data: Path) -> dict[str, pl.DataFrame]:
    with tempfile.TemporaryDirectory() as name:
        folder, costs = Path(name), {}
        cost_of(
            [sys.executable, "-m", __spec__.name, "files", str(data.resolve())],
            folder,
            {"PYTHONPATH": str(ROOT)},
        )
        words = "forecast sales.parquet --plan plan.parquet --items items.parquet --format parquet"
        for effort in "normal", "fast":
            command = [*COMMAND, *words.split(), f"--effort={effort}", f"--out={effort}"]
            costs[f"Shelfcast, `{effort}`"] = cost_of(command, folder), folder / effort / "forecast.parquet"
        for rival, label in {
            "mlforecast": "mlforecast",
            "statsforecast": "AutoETS, on the sample alone",
        }.items():
            cost = cost_of([sys.executable, "-m", __spec__.name, rival], folder, {"PYTHONPATH": str(ROOT)})
            costs[label] = cost, folder / f"{rival}.parquet"
        return {"m5": _scored(data, costs)}


def _scored(data: Path, costs: dict) -> pl.DataFrame:
    from benchmarks.wrmsse import m5, sales_after, wrmsse

    panel = m5(data)
    history, rows = panel.until(len(panel.periods) - HORIZON), []
    actual, means = sales_after(panel, history), {}
    for label, (_, file) in costs.items():
        made = pl.read_parquet(file)
        made = made if "unique_id" in made.columns else made.with_columns(_ID)
        by_series = made.sort("date").group_by("unique_id").agg(pl.col("mean").cast(pl.Float64))
        own = panel.keys.select(_ID).join(by_series, on="unique_id", how="left", maintain_order="left")
        means[label] = own["mean"].list.to_array(HORIZON).to_numpy()
    sample = np.flatnonzero(np.isfinite(sum(means.values())).all(axis=1))
    for label, (cost, _) in costs.items():
        mean = means[label]
        row = {
            "contender": label,
            "seconds": cost.seconds,
            "CPU seconds": cost.cpu_seconds,
            "peak GB": cost.peak_gb,
        }
        row["WRMSSE"] = (
            wrmsse(history, np.nan_to_num(mean), actual) if np.isfinite(mean).mean() > 0.5 else None
        )
        row["sample's RMSSE"] = wrmsse(history.select(sample), mean[sample], actual[sample], [KEYS])
        rows.append(row)
    return pl.DataFrame(rows)


def _write_files(data: Path) -> None:
    sales, items = (
        pl.read_parquet(data / "m5_full" / f"{name}.parquet").with_columns(
            pl.col(pl.Categorical).cast(pl.String)
        )
        for name in ("sales", "items")
    )
    sales, past = (
        sales.cast({"date": pl.Date}),
        pl.col("date") <= pl.col("date").max().dt.offset_by(f"-{HORIZON}d"),
    )
    sales.filter(past).write_parquet("sales.parquet")
    sales.filter(~past).drop("sales").write_parquet("plan.parquet")
    items.write_parquet("items.parquet")


if __name__ == "__main__":
    if rival := {"mlforecast": by_mlforecast, "statsforecast": by_statsforecast}.get(sys.argv[1]):
        rival(*map(pl.read_parquet, ("sales.parquet", "plan.parquet"))).write_parquet(
            f"{sys.argv[1]}.parquet"
        )
    elif sys.argv[1] == "files":
        _write_files(Path(sys.argv[2]))
    else:
        print(markdown(tables(Path(sys.argv[1]))["m5"]))
