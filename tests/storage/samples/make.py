"""Store a sample of the present formats of models, runs and stages, from a little of the generated shop.

    python tests/storage/samples/make.py [FOLDER ...]

A sample that exists is left alone: it stands for the folders that users already have. If one no longer loads,
or forecasts otherwise, raise the format's number and run this again. Until a format is released, name its
folder, such as model-3, to replace its samples.
"""

import shutil
import sys
import tempfile
import zipfile
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import polars as pl

import shelfcast
from shelfcast.datasets.shop import generate_shop
from shelfcast.forecasting import reconciliation
from shelfcast.forecasting.saved_model import MODEL_FORMAT
from shelfcast.storage.manifest import RECORD_FORMAT
from shelfcast.storage.stored_values import STAGE_FORMAT

HERE = Path(__file__).parent
_TINY_NETWORK = "steps=30,layers=4"
# Settings that keep the files small. Chronos is left out: it needs an extra, and saves only its own name.
SETTINGS = {
    "boosting": "trees=3,leaves=4",
    "mlp": _TINY_NETWORK,
    "lstm": f"{_TINY_NETWORK},units=4,lookback=8",
    "wide-deep": f"{_TINY_NETWORK},units=4,lookback=8",
    "combination": "members=trend,grey,origins=2",
    "xnn": "steps=30,ridges=2",
}


def little_shop() -> dict[str, pl.DataFrame]:
    shop, names = generate_shop(), ("sales", "plan", "items", "stock")
    kept = (pl.col("store") == "Online") & pl.col("sku").str.contains(r"^KI00[1-4]|^(CO|KN)2[56].*-M$")
    shop = {name: shop[name].filter(kept) for name in names}
    return shop | {"sales": shop["sales"].filter(pl.col("date") > pl.date(2025, 7, 1))}


def store(target: Path, folder: Path, names: list[str]) -> None:
    target.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.write(folder / name, name)


def main() -> None:
    for folder in sys.argv[1:]:
        shutil.rmtree(HERE / folder, ignore_errors=True)
    for name, table in little_shop().items():
        if not (HERE / f"{name}.parquet").exists():
            table.write_parquet(HERE / f"{name}.parquet")
    files = {name: pl.read_parquet(HERE / f"{name}.parquet") for name in ("sales", "plan", "items")}
    choices = {name: {"model": f"{name}:{SETTINGS.get(name, '')}"} for name in shelfcast.models.CATALOGUE}
    choices["split"] = {"model": "mean", "split": "category"}
    choices["reconciled"] = {"effort": "fast"}
    for name, options in choices.items():
        if name != "chronos" and not (target := HERE / f"model-{MODEL_FORMAT}/{name}.zip").exists():
            # The little shop has too few series to be reconciled otherwise.
            fewest = patch.object(reconciliation, "FEW_SERIES", 4) if name == "reconciled" else nullcontext()
            with tempfile.TemporaryDirectory() as folder, fewest:
                run = shelfcast.forecast(**files, **options, horizon=3, save_model=folder)
                run.to_frame().select("sku", "date", "mean").write_csv(Path(folder, "expected.csv"))
                store(target, Path(folder), ["model.json", "state.json", "arrays.npz", "expected.csv"])
    if not (target := HERE / f"run-{RECORD_FORMAT}/order.zip").exists():
        files["sales"] = files["sales"].filter(pl.col("date") < pl.date(2026, 9, 1))
        with tempfile.TemporaryDirectory() as folder:
            shelfcast.order(**files, stock=pl.read_parquet(HERE / "stock.parquet"), model="mean").save(folder)
            store(target, Path(folder), ["run.json", "forecast.csv", "orders.csv"])
    if not (target := HERE / f"stages-{STAGE_FORMAT}/all.zip").exists():
        with tempfile.TemporaryDirectory() as folder:
            data, planner = shelfcast.Dataset.read(**files), shelfcast.Planner(service_level=0.9)
            forecaster = shelfcast.Forecaster("mean", 26).fit(data)
            orders = planner.plan(forecast := forecaster.predict(), HERE / "stock.parquet")
            for stage in (data, forecaster, forecast, planner, orders):
                stage.save(folder)
            store(
                target, Path(folder), [path.name for path in Path(folder).glob("*.*") if path.name[0] != "."]
            )


if __name__ == "__main__":
    main()
