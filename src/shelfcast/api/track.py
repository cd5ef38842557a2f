"""The `track` verb."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import Field

from shelfcast.api.pipeline import read
from shelfcast.api.settings import DataSettings
from shelfcast.api.verb import verb
from shelfcast.core.arrays import Ints
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option
from shelfcast.core.options import Folder, PathOrFrame, Repeated
from shelfcast.core.panel import Panel
from shelfcast.core.text import counted
from shelfcast.forecasting.tracking import Issued, at_lead_time, outcomes
from shelfcast.io.keys.matching import match_keys
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.table import read_table
from shelfcast.results.tracking import Tracking
from shelfcast.storage.runs import SavedRun, load_run

# The latest run has drifted if its bias is large, and beyond chance, or if its error has grown.
DRIFT_BIAS = 0.15
DRIFT_STANDARD_ERRORS = 3
DRIFT_WAPE = 1.3  # times that of the earlier runs
# The reading options that are taken over from the last run. The others describe that run's own files.
_REMEMBERED = """id date target gaps week_ends week_starts date_order decimal only sold not_sold unit_size
    stray_dates"""


class TrackSettings(DataSettings):
    runs: Repeated[Folder] = Field(
        kw_only=False, description="Folders of earlier runs, or one that holds them."
    )
    sales: PathOrFrame = Field(description="The sales up to now, with the history before the runs.")
    lag: int | None = Field(
        default=None,
        ge=0,
        description="Judge forecasts made this many whole periods ahead. Default: each item's lead time.",
    )


@verb(TrackSettings)
def track(settings: TrackSettings) -> Tracking:
    """Compare earlier runs with what then sold: error, bias, drift, and what the model and overrides added.

    >>> import polars as pl, shelfcast, tempfile
    >>> sales = pl.DataFrame({"sku": "A", "date": ["2025-01", "2025-02", "2025-03"], "sales": [10, 14, 16]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = shelfcast.forecast(sales[:2], horizon=1, model="mean", out=folder)
    ...     track(folder, sales=sales).to_frame().select("actual", "forecast", "wape").row(0)
    (16.0, 12.0, 0.25)
    """
    runs = _load(settings.runs)
    dataset = read(_as_read_before(settings, runs[-1]))
    panel, log = dataset.panel, IngestLog()
    rows = outcomes([_issued(run, panel, settings.lag, log) for run in runs], panel)
    last, notices = panel.periods.ends()[-1], [*dataset.notices, *log.notices]
    if rows.is_empty():
        raise InputError(
            f"The sales run from {panel.periods.starts(0)} to {last} and show no demand in any period "
            f"that was forecast; the first starts on {runs[0].periods.starts(0)}. Give {option('sales')} an "
            "export that covers some of them."
        )
    if at_lead_time(rows).is_empty():
        message = f"By {last} no forecast has reached its lead-time lag, so shorter lags are judged instead."
        rows, notices = rows.with_columns(lead_time=0), [Notice("lag-not-reached", message), *notices]
    if rows["naive"].null_count():
        message = "There is no naive forecast to compare with: that needs the sales from before each run."
        notices.append(Notice("no-naive", message))
    tracking = Tracking(panel=panel, outcomes=rows)
    return replace(tracking, notices=(*_drift(tracking, runs), *notices))


def _load(given: Sequence[Folder]) -> list[SavedRun]:
    """The runs, oldest first, each under a name of its own."""
    folders: list[Path] = []
    for folder in map(Path, given):
        inside = [] if (folder / "run.json").exists() else sorted(folder.glob("*/run.json"))
        folders += [record.parent for record in inside] or [folder]
    if not folders:
        raise InputError(
            f"Name the folder of at least one earlier run: the one that was its {option('out')}."
        )
    runs = {folder: load_run(folder) for folder in {f.resolve(): f for f in folders}.values()}
    if len({run.name for run in runs.values()}) < len(runs):
        runs = {folder: replace(run, name=str(folder)) for folder, run in runs.items()}
    return sorted(runs.values(), key=lambda run: (run.periods.first, run.created, run.name))


def _as_read_before(settings: TrackSettings, run: SavedRun) -> TrackSettings:
    """The sales must be read as the run read them, unless the user now says otherwise."""
    saved = run.record.get("settings", {})
    before = {name: saved[name] for name in _REMEMBERED.split() if name in saved}
    now = {name: getattr(settings, name) for name in settings.model_fields_set}
    return TrackSettings(**{**before, "freq": run.periods.freq, **now})


def _issued(run: SavedRun, panel: Panel, lag: int | None, log: IngestLog) -> Issued:
    """A saved run's forecasts, matched to the panel's series and periods."""
    origin = int(panel.periods.position_of(run.periods.starts(0)))
    if run.periods.freq is not panel.freq or panel.periods.starts(origin) != run.periods.starts(0):
        raise InputError(
            f"{run.name} forecast {run.periods.freq}s from {run.periods.starts(0)}, but the sales are in "
            f"{panel.freq}s from {panel.periods.starts(origin)}. Read them alike: see {option('freq')} and "
            f"{option('week_ends')}."
        )
    if len(run.key_names) != len(panel.key_names):
        raise InputError(
            f"{run.name} has series by {', '.join(run.key_names)}, but the sales by "
            f"{', '.join(panel.key_names)}. Name the same columns with {option('id')}."
        )
    place = run.periods.position_of(run.forecast["date"].to_numpy())
    firsts = np.flatnonzero(place == 0)
    of_series = _rows_by_series(run.forecast[firsts, : len(run.key_names)], run.name, panel, log)
    series = np.repeat(np.flatnonzero(of_series >= 0), len(run.periods))
    lags = np.tile(np.arange(len(run.periods)), len(series) // len(run.periods))
    table = run.forecast[firsts[of_series[series]] + lags]
    reasons = table["reason"].fill_null("") if "reason" in table else pl.repeat("", len(table), eager=True)
    lead_times = _lead_times(run, panel) if lag is None else np.full(len(panel), lag)
    model, final, std = (table[name].cast(pl.Float64).to_numpy() for name in ("baseline", "mean", "std"))
    return Issued(run.name, origin, series, lags, lead_times[series], model, final, std, reasons.to_numpy())


def _rows_by_series(keys: pl.DataFrame, name: str, panel: Panel, log: IngestLog) -> Ints:
    """For each series, the row of ``keys`` that names it; -1 if none does."""
    table = replace(read_table(keys, log=log), name=name, files=(name,))
    match = match_keys(table, panel)
    rows = np.full(len(match.found) + 1, -1)
    rows[match.of_row] = table.rows - 1
    return np.asarray(rows[match.of_series])


def _lead_times(run: SavedRun, panel: Panel) -> Ints:
    """Whole periods until each series' order was to arrive; 0 for one that was not ordered for."""
    if run.orders is None or run.orders.is_empty():
        return np.zeros(len(panel), np.int64)
    arrivals = run.orders["arrival_date"].cast(pl.Date).fill_null(run.periods.first).to_numpy()
    waits = np.append(run.periods.position_of(arrivals).clip(0, len(run.periods) - 1), 0)
    keys = run.orders[:, : run.orders.get_column_index("order")]
    return waits[_rows_by_series(keys, run.name, panel, IngestLog())]


def _drift(tracking: Tracking, runs: Sequence[SavedRun]) -> Iterator[Notice]:
    by_run = {row["run"]: row for row in tracking.to_frame("tracking_by_run").drop_nulls("wape").to_dicts()}
    if scores := [by_run[run.name] for run in runs if run.name in by_run]:
        *earlier, latest = scores
        if abs(latest["bias"]) > max(
            DRIFT_BIAS, DRIFT_STANDARD_ERRORS * latest["wape"] / latest["periods"] ** 0.5
        ):
            side = "high" if latest["bias"] > 0 else "low"
            yield Notice("drift-bias", f"Overall, {latest['run']} was {abs(latest['bias']):.0%} too {side}.")
        if earlier and latest["wape"] > DRIFT_WAPE * (usual := np.mean([row["wape"] for row in earlier])):
            message = (
                f"{latest['run']} missed by {latest['wape']:.0%}, and the runs before it by {usual:.0%}."
            )
            yield Notice("drift-error", message)
    if count := len(tracking.to_frame("tracking_alerts")):
        message = (
            f"{counted(count, 'series')} kept missing to one side. See tracking_alerts, the largest first."
        )
        yield Notice("drift-series", message)
