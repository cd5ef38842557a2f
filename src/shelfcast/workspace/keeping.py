"""Keeping a run: its files are written aside, and one transaction then makes it the workspace's latest."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from shelfcast.api.settings import Settings
from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.core.supply import Stock, Terms
from shelfcast.core.text import counted, listed
from shelfcast.reporting.summary.accuracy import accuracy_of
from shelfcast.results.result import Result
from shelfcast.results.run import Run
from shelfcast.results.season import Allocated, MarkedDown
from shelfcast.storage.atomic_folder import Published, digest, explained, publish, staging
from shelfcast.storage.connections import is_url
from shelfcast.storage.manifest import RECORD_FORMAT, read_record
from shelfcast.storage.run_guard import refuse_jumps
from shelfcast.storage.stored_values import save_stage
from shelfcast.workspace import schema
from shelfcast.workspace.classes import classes_of
from shelfcast.workspace.database import Reading, Writing
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.decisions import add_decisions, undo_decisions
from shelfcast.workspace.item_settings import stock_labels
from shelfcast.workspace.items import Items, registered
from shelfcast.workspace.line_edits import BY_HAND
from shelfcast.workspace.order_rows import DRAFT
from shelfcast.workspace.overrides import ImportedOverrides
from shelfcast.workspace.proposals import current_lines, save_edits
from shelfcast.workspace.proposed_lines import lines_of_plan, lines_of_transfers
from shelfcast.workspace.runs import STAGES, Runs, StoredRun
from shelfcast.workspace.settings_file import INPUTS
from shelfcast.workspace.stock_counts import Count
from shelfcast.workspace.store import Store

R = TypeVar("R", bound=Result)
_WORKBOOK = r"(plan|allocation)(\.new.*)?\.xlsx"


@dataclass(frozen=True, eq=False)
class StockRead:
    """``terms`` are those before any saved setting. ``foreign`` are the deliveries that the book lacks."""

    stock: Stock
    count: Count
    replay: bool
    terms: Terms
    stated_days: Floats
    foreign: pl.DataFrame
    panel: Panel
    items: Items


@dataclass(eq=False)
class Remembered:
    """What a run took from the workspace, as of which ``revision``, and what it will add."""

    decisions: list[Decision]
    revision: int
    notices: list[Notice] = field(default_factory=list)
    stock: StockRead | None = None
    imported: ImportedOverrides | None = None


def keep_run(store: Store, runs: Runs, settings: Settings, result: R, remembered: Remembered) -> R:
    """A run that fails or is killed before its transaction ends has left nothing that counts."""
    verb, read = result.origin["verb"], remembered.stock
    read = None if verb == "check" else read
    before = runs.latest(verb)
    if getattr(settings, "strict", False) and before and isinstance(result, Run):
        refuse_jumps(before.folder, result.sizes(), getattr(settings, "max_jump", None))
    frames = _frames(result, read)
    if "proposed" in frames and read and before:
        with store.reading() as db:
            result = replace(result, notices=(*result.notices, *_left_behind(db, before, read)))
    with explained(store.runs_folder), staging(store.runs_folder) as stage:
        published = result.save(stage / "run", settings.format)
        with step("Keeping the run"):
            _write_stages(published.folder / STAGES, result, remembered, read)
            number, folder = _commit(store, runs, published, settings, result, remembered, read, frames)
    result.published[-1] = published = replace(published, folder=folder)
    result.origin["run"] = number
    settings.model_copy(update={"out": None}).deliver(result)
    if settings.out is not None:
        result.published.append(copy := _copied(folder, published.files, Path(settings.out), result))
        with store.writing() as db:
            books = _workbooks(store, published, folder) | _workbooks(store, copy, copy.folder)
            db.execute(schema.runs.update().where(schema.runs.c.id == number).values(workbooks=books))
    return result


def _frames(result: Result, read: StockRead | None) -> dict[str, pl.DataFrame]:
    """The tables that the workspace needs at once, without loading a forecast."""
    frames: dict[str, pl.DataFrame] = {}
    if isinstance(result, Run):
        frames["series_labels"] = (read.panel if read else result.panel).attributes
        if result.orders and read:
            frames["classes"] = classes = classes_of(result.orders.inputs.status, read.stock)
            frames["stock_labels"] = labels = stock_labels(read.panel, read.stock, classes).table
            frames["proposed"] = lines_of_plan(result.orders, read.panel.location, labels, read.stated_days)
            frames["foreign"] = read.foreign
            if len(table := result.orders.transfers):
                moves, today = result.orders.in_stock_order[0].moves, read.count.as_of
                frames["transfers"] = lines_of_transfers(
                    table, moves, read.stock, read.panel, today, len(read.stock)
                )
    elif isinstance(result, Allocated) and read:
        plan = result.plan
        frames["proposed"] = lines_of_transfers(
            plan.table, plan.moves, read.stock, read.panel, read.count.as_of
        )
    elif isinstance(result, MarkedDown):
        frames["planned_prices"] = result.plan.planned_prices()
    return frames


def _write_stages(folder: Path, result: Result, remembered: Remembered, read: StockRead | None) -> None:
    """Each array is stored once: the forecast within the order plan, and the history beside it."""
    if isinstance(result, Allocated | MarkedDown):
        result.plan.save(folder)
    if not isinstance(result, Run):
        return
    forecast = result.orders.inputs.forecast if result.orders else result.forecast
    moved, baseline = np.zeros(0, np.int64), forecast.mean[:0]
    if result.overridden:
        own = np.flatnonzero((result.overridden.baseline != result.forecast.mean).any(axis=1))
        whole = getattr(result, "shown", None) if len(forecast) > len(result.forecast) else None
        moved, baseline = own if whole is None else whole[own], result.overridden.baseline[own]
    values: dict[str, Any] = {
        "baseline": (moved, baseline),
        "decisions": tuple(each.fingerprint for each in remembered.decisions),
        "accuracy": _accuracy_in_words(result),
    }
    if result.orders and read:
        result.orders.save(folder)
        values["terms"] = read.terms
    else:
        values["forecast"] = replace(forecast, context=None)
    save_stage(folder, "workspace", **values)
    sales = result.panel.sales.astype(np.float32)
    exact = not (np.abs(sales - result.panel.sales) > 0).any()
    save_stage(folder, "history", panel=replace(result.panel, sales=sales) if exact else result.panel)
    with suppress(InputError):  # a user's own model may hold what cannot be stored
        result.saved.save(folder / "model")


def _accuracy_in_words(result: Run) -> dict[str, Any]:
    """The backtests are not kept, so what they showed is put in words now."""
    found = accuracy_of(result)
    methods = {} if found.models is None else dict(found.models["model", "method"].rows())
    return {"headline": found.headline, "sentences": found.sentences, "methods": methods}


def _commit(
    store: Store,
    runs: Runs,
    published: Published,
    settings: Settings,
    result: Result,
    remembered: Remembered,
    read: StockRead | None,
    frames: dict[str, pl.DataFrame],
) -> tuple[int, Path]:
    verb = result.origin["verb"]
    with store.writing() as db:
        before = runs.newest(db, schema.runs.c.verb == verb)
        if read:
            read.count.keep(db, ids := registered(db, read.stock.keys, read.items), remembered.revision)
            frames = {
                name: _by_item(frame, ids) if name in ("proposed", "transfers", "foreign") else frame
                for name, frame in frames.items()
            }
        if frames:
            writers = {f"{name}.parquet": frame.write_parquet for name, frame in frames.items()}
            publish(published.folder / STAGES, writers, "frames.json", {"format": RECORD_FORMAT})
        # A killed run may have left a folder under the next number, as may the runs since an old backup.
        taken = (
            int(found[0])
            for path in store.runs_folder.iterdir()
            if (found := re.match(r"\d{1,9}(?=-)", path.name))
        )
        number = max(db.next_id(schema.runs), max(taken, default=0) + 1)
        folder = store.runs_folder / f"{number:04}-{verb}"
        db.execute(
            schema.runs.insert().values(
                id=number,
                verb=verb,
                folder=folder.name,
                author=db.author,
                summary="\n".join(result.summary()),
                created_at=db.now,
                revision=remembered.revision,
                proposes="proposed" in frames,
                replay=bool(read and read.replay),
                pruned=False,
                inputs=_inputs(store, settings),
                workbooks=_workbooks(store, published, folder),
                as_of=read.count.as_of if read else None,
            )
        )
        if "proposed" in frames and read and before and before.as_of == read.count.as_of:
            _carry_edits(db, before, number, frames["proposed"])
        if file := remembered.imported:
            undo_decisions(db, file.replaced, "replaced by the overrides file")
            add_decisions(db, file.added)
            db.execute(schema.state.update().values(imported=file.fingerprints))
        db.log("run", [(f"run {number}", verb, "")])
        published.folder.rename(folder)
    return number, folder


def _by_item(frame: pl.DataFrame, ids: Ints) -> pl.DataFrame:
    """With item ids in place of the stock's rows."""
    names = {"row": "item_id", "source_row": "source_item_id"}
    rows = [name for name in names if name in frame.columns]
    return frame.with_columns(pl.Series(names[name], ids).gather(frame[name]) for name in rows).drop(rows)


def _unapproved(db: Reading, run: StoredRun) -> pl.DataFrame:
    """Its lines that were edited or drafted and not approved."""
    edited = db.one(schema.line_edits.select().where(schema.line_edits.c.run == run.id).limit(1))
    drafted = db.one(schema.orders.select().filter_by(run=run.id, status=DRAFT).limit(1))
    if not (edited or drafted) or not (run.folder / STAGES).exists():
        return pl.DataFrame()
    lines = current_lines(db, run)
    return lines.filter((BY_HAND & pl.col("po").is_null()) | (pl.col("status") == DRAFT))


def _carry_edits(db: Writing, before: StoredRun, number: int, proposed: pl.DataFrame) -> None:
    """A second run of the same day keeps the edits that were made to the first. A field that was left as
    proposed follows the new proposal."""
    if len(lines := _unapproved(db, before)):
        kept = lines.filter(pl.col("po").is_null()).select(
            *("item_id", "source_item_id", "version", "author", "reason", "workbook", "typed"),
            pl.when(pl.col("quantity") != pl.col("proposed")).then("quantity"),
            pl.when(pl.col("due_date") != pl.col("proposed_date")).then("due_date"),
        )
        kept = kept.join(proposed, on=["item_id", "source_item_id"], nulls_equal=True).with_columns(
            pl.col("quantity").fill_null(pl.col("proposed")),
            pl.col("due_date").fill_null(pl.col("proposed_date")),
        )
        save_edits(db, number, kept)


def _left_behind(db: Reading, before: StoredRun, read: StockRead) -> list[Notice]:
    if (lines := _unapproved(db, before)).is_empty():
        return []
    notices, drafts = [], lines["po"].drop_nulls().unique().sort()
    if edits := lines["po"].null_count():
        fate = (
            "are kept for this one"
            if before.as_of == read.count.as_of
            else "were not approved, and have lapsed"
        )
        notices.append(
            Notice("earlier-edits", f"The edits to {counted(edits, 'line')} of run {before.id} {fate}.")
        )
    if len(drafts):
        message = (
            f"The drafts {listed(drafts)} are not counted as incoming. Cancel them if this run replaces them."
        )
        notices.append(Notice("earlier-drafts", message))
    return notices


def _from_workspace(store: Store, path: str | os.PathLike[str]) -> str:
    """A path inside the workspace is kept relative to it, so that the folder can be moved."""
    whole = Path(path).absolute()
    return (whole.relative_to(store.folder) if whole.is_relative_to(store.folder) else whole).as_posix()


def _inputs(store: Store, settings: Settings) -> dict[str, list[str]]:
    """The files that were named. An address is left out, as it may hold a password."""
    given: dict[str, Any] = {name: getattr(settings, name, None) for name in INPUTS}
    paths = {name: value if isinstance(value, list | tuple) else [value] for name, value in given.items()}
    return {
        name: [_from_workspace(store, path) for path in parts]
        for name, parts in paths.items()
        if all(isinstance(path, str | os.PathLike) and not is_url(path) for path in parts)
    }


def _workbooks(store: Store, published: Published, folder: Path) -> dict[str, str]:
    """The digest of the planner's workbook, by the path that it has or will have in ``folder``."""
    names = [name for name in published.files if re.fullmatch(_WORKBOOK, name)]
    return {_from_workspace(store, folder / name): digest(published.folder / name) for name in names}


def _copied(folder: Path, files: tuple[str, ...], out: Path, result: Result) -> Published:
    *names, record_name = files
    record = read_record(folder / record_name, RECORD_FORMAT, "run")
    writers = {name: partial(shutil.copyfile, folder / name) for name in names}
    return publish(out, writers, record_name, record, result.origin.get("inputs", ()))
