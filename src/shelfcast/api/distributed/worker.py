"""What one worker does with one part: the ordinary pipeline, ending in Parquet files of its own."""

from dataclasses import dataclass, replace
from pathlib import Path

from shelfcast.api.corrections import Corrections
from shelfcast.api.distributed.sources import InMemoryShare, ParquetShare
from shelfcast.api.pipeline import corrected_run
from shelfcast.api.settings import ForecastSettings
from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.option_names import option, options_as_flags
from shelfcast.core.supply import Stock
from shelfcast.evaluation.folds import Fold
from shelfcast.features.named_seasons import with_seasons
from shelfcast.forecasting.overrides import Overridden
from shelfcast.forecasting.saved_model import SavedModel
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.storage.atomic_folder import new_folder
from shelfcast.storage.table_files import write_table


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker needs for one part. Rows are numbered within the part.

    shown:     the rows that the report shows.
    returned:  the rows whose forecasts are sent back, for the report, the groups or the orders.
    flags:     whether messages name options as flags of the command.
    """

    label: str
    settings: ForecastSettings
    share: InMemoryShare | ParquetShare
    seasons: dict[str, Floats]
    corrections: Corrections
    stock: Stock | None
    shown: Ints
    returned: Ints
    folder: Path
    flags: bool


@dataclass(frozen=True, eq=False)
class FoldForecast:
    """A backtest fold without its history, which stays with the worker."""

    cutoff: int
    forecast: Forecast
    actual: Floats

    @classmethod
    def from_fold(cls, fold: Fold, rows: Ints) -> "FoldForecast":
        return cls(fold.cutoff, fold.forecast.select(rows), fold.actual[rows])


@dataclass(frozen=True, eq=False)
class PartitionResult:
    """What comes back from a part. ``folds`` and ``overridden`` cover its shown series."""

    files: dict[str, Path]
    saved: SavedModel
    forecast: Forecast
    folds: tuple[FoldForecast, ...]
    overridden: Overridden | None
    status: ItemStatus
    sizes: dict[str, float]
    notices: tuple[Notice, ...]


def work(task: Task) -> PartitionResult:
    with options_as_flags(task.flags):
        return _forecast_part(task)


def _forecast_part(task: Task) -> PartitionResult:
    if not task.folder.is_dir():
        raise InputError(
            f"A worker cannot see {task.folder}. Put {option('out')} on a disk that all workers have at the "
            "same path."
        )
    try:
        dataset = task.share.read()
        dataset = replace(dataset, panel=with_seasons(dataset.panel, task.seasons))
    except InputError as error:
        raise InputError(f"In the part for {task.label}, whose rows are counted apart: {error}") from None
    if task.stock:
        dataset = dataset.stocked(task.stock)
    run, overridden = (
        corrected_run(task.settings, task.settings.forecaster(), dataset, task.corrections),
        None,
    )
    if whole := run.overridden:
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
        folds=tuple(FoldForecast.from_fold(fold, task.shown) for fold in run.folds),
        overridden=overridden,
        status=run.item_status(),
        sizes=run.sizes(),
        notices=run.notices,
    )
