"""What one worker does with one part: the ordinary pipeline, ending in Parquet files of its own."""

from dataclasses import dataclass, replace
from pathlib import Path

from shelfcast.api.distributed.sources import InMemoryShare, ParquetShare
from shelfcast.api.pipeline import model_run
from shelfcast.api.settings import ForecastSettings
from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.supply import Stock
from shelfcast.evaluation.folds import Fold
from shelfcast.features.named_seasons import with_seasons
from shelfcast.forecasting.overrides import Overridden, Override, apply_overrides
from shelfcast.forecasting.saved_model import SavedModel
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.storage.atomic_folder import new_folder
from shelfcast.storage.table_files import write_table


@dataclass(frozen=True, eq=False)
class Task:
    """Rows count within the part. ``shown`` are those for the report, and ``returned`` those whose forecast
    is needed again, for orders or groups as well."""

    label: str
    settings: ForecastSettings
    share: InMemoryShare | ParquetShare
    seasons: dict[str, Floats]
    horizon: int
    rules: tuple[Override, ...]
    stock: Stock | None
    shown: Ints
    returned: Ints
    folder: Path


@dataclass(frozen=True, eq=False)
class Trial:
    """A backtest fold without its history, which stays with the worker."""

    cutoff: int
    forecast: Forecast
    actual: Floats

    @classmethod
    def of(cls, fold: Fold, rows: Ints) -> "Trial":
        return cls(fold.cutoff, fold.forecast.select(rows), fold.actual[rows])


@dataclass(frozen=True, eq=False)
class PartitionResult:
    """What comes back from a part. ``trials`` and ``overridden`` cover its shown series."""

    files: dict[str, Path]
    saved: SavedModel
    forecast: Forecast
    trials: tuple[Trial, ...]
    overridden: Overridden | None
    status: ItemStatus
    sizes: dict[str, float]
    notices: tuple[Notice, ...]


def work(task: Task) -> PartitionResult:
    if not task.folder.is_dir():
        raise InputError(
            f"A worker cannot see {task.folder}. Put --out on a disk that all workers have at the same path."
        )
    try:
        dataset = task.share.read()
        dataset = replace(dataset, panel=with_seasons(dataset.panel, task.seasons))
    except InputError as error:
        raise InputError(f"In the part for {task.label}, whose rows are counted apart: {error}") from None
    if task.stock:
        dataset = dataset.stocked(task.stock)
    run, overridden = model_run(task.settings, dataset, task.horizon), None
    if task.rules:
        whole = apply_overrides(run.forecast, run.panel, task.rules)
        run = replace(run, forecast=whole.final, overridden=whole)
        overridden = replace(
            whole,
            final=whole.final.select(task.shown),
            baseline=whole.baseline[task.shown],
            reasons=whole.reasons[task.shown],
        )
    # A folder for each attempt: a worker that was given up for dead may still be writing.
    attempt = new_folder(task.folder, "results-")
    files = {}
    for name, table in run.series_tables().items():
        files[name] = attempt / f"{name}.parquet"
        write_table(table, files[name])
    return PartitionResult(
        files=files,
        saved=run.saved,
        forecast=run.forecast.select(task.returned),
        trials=tuple(Trial.of(fold, task.shown) for fold in run.folds),
        overridden=overridden,
        status=ItemStatus.of(run.panel),
        sizes=run.sizes(),
        notices=run.notices,
    )
