"""What one worker does with one part: the ordinary pipeline, ending in Parquet files of its own."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shelfcast.api.corrections import Corrections
from shelfcast.api.distributed.sources import Share, read_share
from shelfcast.api.pipeline import corrected_run
from shelfcast.api.settings import ForecastSettings
from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.option_names import option, options_as_flags
from shelfcast.core.supply import Stock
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
    share: Share
    seasons: dict[str, Floats]
    corrections: Corrections
    stock: Stock | None
    shown: Ints
    returned: Ints
    folder: Path
    flags: bool


@dataclass(frozen=True, eq=False)
class PartitionResult:
    """What comes back from a part. ``overridden`` and ``folds`` cover its shown series.

    ``folds`` holds the forecast and the actual sales by cut-off. The history stays with the worker.
    """

    files: dict[str, Path]
    saved: SavedModel
    forecast: Forecast
    folds: dict[int, tuple[Forecast, Floats]]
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
        dataset = read_share(task.share)
        dataset = replace(dataset, panel=with_seasons(dataset.panel, task.seasons))
    except InputError as error:
        raise InputError(f"In the part for {task.label}, whose rows are counted apart: {error}") from None
    if task.stock:
        dataset = dataset.stocked(task.stock)
    run = corrected_run(task.settings, task.settings.forecaster(), dataset, task.corrections)
    if overridden := run.overridden:
        shown: dict[str, Any] = {
            name: getattr(overridden, name)[task.shown] for name in ("baseline", "reasons")
        }
        overridden = replace(overridden, final=overridden.final.select(task.shown), **shown)
    # Each attempt has its own folder, since a worker that the scheduler has lost may still be writing.
    attempt = new_folder(task.folder, "results-")
    files = {}
    for name, table in run.series_tables().items():
        files[name] = attempt / f"{name}.parquet"
        write_table(table, files[name])
    return PartitionResult(
        files=files,
        saved=run.saved,
        forecast=run.forecast.select(task.returned),
        folds={f.cutoff: (f.forecast.select(task.shown), f.actual[task.shown]) for f in run.folds},
        overridden=overridden,
        status=run.item_status(),
        sizes=run.sizes(),
        notices=run.notices,
    )
