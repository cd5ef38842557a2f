"""Backing a workspace up, moving its database, and pruning old runs."""

import shutil
import sqlite3
import zipfile
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from shelfcast.core.errors import InputError
from shelfcast.storage.atomic_folder import WORK, explained, fsync_and_hash, publish, staging
from shelfcast.storage.connections import BATCH_ROWS, is_url
from shelfcast.storage.table_files import write_table
from shelfcast.storage.workspace_folder import SETTINGS_FILE, WORKSPACE_TABLE
from shelfcast.workspace import schema
from shelfcast.workspace.database import Database
from shelfcast.workspace.runs import FORECASTING_VERBS, STAGES, Runs, StoredRun
from shelfcast.workspace.settings_file import DEFAULT_DATABASE
from shelfcast.workspace.store import Store

_TRACKED = ("forecast", "orders")  # the tables that `track` reads


def copy_database(source: Database, target: Database) -> None:
    """Copy one moment's rows into a database that has none. Writers of the source may have to wait."""
    target.migrate()
    with source.reading() as old, target.writing("") as new:
        if new.revision > 1:
            raise InputError(f"{target.address} holds a workspace already. Give an empty database.")
        new.execute(schema.state.delete())
        for table in schema.metadata.sorted_tables:
            for rows in old.connection.execute(
                table.select().execution_options(yield_per=BATCH_ROWS)
            ).partitions():
                new.connection.execute(table.insert(), [row._asdict() for row in rows])


def back_up(store: Store, runs: Runs, target: Path) -> None:
    """Write a ZIP file that unpacks to a workspace with an SQLite database, whichever this one has."""
    import tomlkit

    if target.exists():
        raise InputError(f"{target} exists already. Give the backup another name.")
    settings = tomlkit.parse(store.settings.path.read_text("utf-8-sig"))
    settings[WORKSPACE_TABLE]["database"] = DEFAULT_DATABASE
    with explained(target.parent), staging(target.parent) as stage:
        copy = Database(DEFAULT_DATABASE, stage)
        _snapshot(store.database, copy)
        kept = runs.all()
        files = [
            file
            for run in kept
            for file in run.folder.rglob("*")
            if WORK not in file.parts[len(store.folder.parts) :]
        ]
        with zipfile.ZipFile(
            stage / "backup", "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            archive.writestr(SETTINGS_FILE, tomlkit.dumps(settings))
            archive.write(stage / "shelfcast.db", "shelfcast.db")
            for file in dict.fromkeys([*files, *_own_inputs(store)]):
                archive.write(file, file.relative_to(store.folder))
        fsync_and_hash(stage / "backup")
        (stage / "backup").rename(target)


def _snapshot(source: Database, target: Database) -> None:
    if source.file is None or target.file is None:
        return copy_database(source, target)
    try:
        with source.reading() as db, closing(sqlite3.connect(target.file)) as copy:
            db.rows(schema.state.select())  # waits for a writer, and keeps the next from starting
            db.connection.connection.driver_connection.backup(copy)  # type: ignore[union-attr]
    except sqlite3.Error as error:
        raise OSError(str(error)) from None


def _own_inputs(store: Store) -> list[Path]:
    """The files in the workspace that its settings name."""
    from shelfcast.io.tables.sources import files_of

    files = []
    for value in store.settings.inputs().values():
        for name in value if isinstance(value, list) else [value]:
            with suppress(InputError):
                files += files_of(store.folder / name) if isinstance(name, str) and not is_url(name) else []
    return [file for file in files if ".." not in file.parts and file.is_relative_to(store.folder)]


def prune(store: Store, runs: Runs, keep: int) -> list[StoredRun]:
    """See `Workspace.prune`. A run is marked first, so the next prune finishes a killed one's work."""
    if keep < 1:
        raise InputError("The latest run has to stay. Keep 1 or more.")
    every = runs.all()
    old = [run for verb in {run.verb for run in every} for run in [r for r in every if r.verb == verb][keep:]]
    fresh = [run for run in old if not run.pruned]
    with store.writing() as db:
        db.execute(
            schema.runs.update().where(schema.runs.c.id.in_([run.id for run in fresh])).values(pruned=True)
        )
        db.log("prune", [(f"run {run.id}", run.verb, "") for run in fresh])
    for run in old:
        if run.verb not in FORECASTING_VERBS:
            shutil.rmtree(run.folder, ignore_errors=True)
        elif (run.folder / STAGES).exists():
            tables = {name: run.table(name) for name in _TRACKED if name in run.table_names}
            writers = {f"{name}.parquet": partial(write_table, table) for name, table in tables.items()}
            publish(run.folder, writers, "run.json", run.record)
            shutil.rmtree(run.folder / STAGES, ignore_errors=True)
    return fresh
