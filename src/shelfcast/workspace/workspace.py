"""The `Workspace`: a folder with its settings, its runs, and a database of what people decided."""

import copy
import getpass
import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import polars as pl
import sqlalchemy as sa

import shelfcast
from shelfcast.core.errors import InputError, without_passwords
from shelfcast.core.text import listed
from shelfcast.storage.atomic_folder import check_writable
from shelfcast.storage.workspace_folder import WORKSPACE_TABLE, enclosing_workspace
from shelfcast.workspace import schema, upkeep
from shelfcast.workspace.database import Database
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.decisions import Decisions
from shelfcast.workspace.order_book import OrderBook
from shelfcast.workspace.order_rows import APPROVED, SENT, Numbers, find_orders
from shelfcast.workspace.proposals import Proposals
from shelfcast.workspace.runs import FORECASTING_VERBS, Runs, StoredRun
from shelfcast.workspace.saved_filters import SavedFilters
from shelfcast.workspace.sessions import Sessions
from shelfcast.workspace.settings_file import DEFAULT_DATABASE, SettingsFile, new_workspace_table
from shelfcast.workspace.store import Store
from shelfcast.workspace.users import Users

if TYPE_CHECKING:
    from shelfcast.core.selection import Which
    from shelfcast.results.result import Result
    from shelfcast.results.run import Run
    from shelfcast.workspace.what_if import WhatIf

Place = str | os.PathLike[str]
_TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")


class Workspace:
    """Opens the workspace that ``folder`` is or lies in. What is done through it is signed by ``author``, by
    default the user of the machine. Threads and processes can use one workspace at the same time.

    settings:   shelfcast.toml, with the input files.
    runs:       the runs that were kept.
    proposals:  the lines that the latest run proposes, which can be edited.
    orders:     the order book.
    decisions:  overrides, corrections of the history, item settings and promotions.
    users:      the accounts of the workbench, with their ``sessions`` and saved ``filters``.

    >>> import polars as pl, tempfile
    >>> sales = pl.DataFrame({"sku": "A", "date": ["2025-01-06", "2025-01-13", "2025-01-20"], "sales": 10})
    >>> stock = pl.DataFrame({"sku": ["A"], "on_hand": [5], "lead_time": [2], "pack_size": [50]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     shop = Workspace.init(folder)
    ...     first = shop.order(sales=sales, stock=stock, model="mean")
    ...     shop.orders.approve().orders
    ...     shop.order(sales=sales, stock=stock, model="mean").to_frame().select("incoming", "order").row(0)
    ('PO-0001',)
    (50, 0)
    """

    def __init__(self, folder: Place = ".", *, author: str | None = None) -> None:
        if (found := enclosing_workspace(Path(folder).expanduser())) is None:
            raise InputError(
                f"{Path(folder).absolute()} is not a workspace. Make it one with `shelfcast init`."
            )
        self.folder = found.resolve()
        database = Database(SettingsFile(self.folder).options().database, self.folder)
        if not (stored := database.stored_format()):
            raise InputError(
                f"The workspace's database {database.address} is missing or empty. Restore it from a "
                "backup, or start with an empty order book by running `shelfcast init`."
            )
        if stored < schema.FORMAT:
            database.migrate()
        self._store = Store(self.folder, database, author or os.environ.get("SHELFCAST_AUTHOR") or _login())
        self.runs = Runs(self._store)

    @classmethod
    def init(cls, folder: Place = ".", *, database: str | None = None, author: str | None = None) -> Self:
        """Make a folder a workspace, or open it if it is one. Its files and settings stay.

        ``database`` is a PostgreSQL address; by default, it is an SQLite file in the folder. Given to a
        workspace that has another, all that it holds is copied there, and the old one is no longer used.
        """
        check_writable(folder := Path(folder).expanduser().absolute())
        settings = SettingsFile(folder)
        with settings.editing() as document:
            new = WORKSPACE_TABLE not in document
            before = DEFAULT_DATABASE if new else settings.options().database
            old, target = Database(before, folder), Database(database or before, folder)
            if not new and old.address != target.address and old.stored_format():
                old.migrate()
                upkeep.copy_database(old, target)
            elif new and target.stored_format() and not target.file:
                with target.reading() as db:
                    if db.revision:
                        raise InputError(f"{target.address} holds another workspace. Give an empty database.")
            elif target.stored_format() < schema.FORMAT:
                target.migrate()
            if new:
                for name in ("sales", "stock", "items", "plan", "incoming", "suppliers"):
                    files = [
                        f"{name}{suffix}"
                        for suffix in _TABLE_SUFFIXES
                        if (folder / f"{name}{suffix}").is_file()
                    ]
                    if len(files) == 1:
                        document.setdefault(name, files[0])
                document[WORKSPACE_TABLE] = new_workspace_table()
            document[WORKSPACE_TABLE]["database"] = database or before
        if without_passwords(database or "") != (database or "") and ":${" not in (database or ""):
            settings.path.chmod(0o600)
        return cls(folder, author=author)

    def acting_as(self, author: str) -> Self:
        """The same workspace, with the runs that it has in memory, for another person."""
        other = copy.copy(self)
        other._store = Store(self.folder, self._store.database, author)
        return other

    @property
    def author(self) -> str:
        return self._store.author

    @property
    def settings(self) -> SettingsFile:
        return self._store.settings

    @property
    def proposals(self) -> Proposals:
        return Proposals(self._store, self.runs)

    @property
    def orders(self) -> OrderBook:
        return OrderBook(self._store, self.runs)

    @property
    def decisions(self) -> Decisions:
        return Decisions(self._store, self.runs)

    @property
    def users(self) -> Users:
        return Users(self._store)

    @property
    def sessions(self) -> Sessions:
        return Sessions(self._store)

    @property
    def filters(self) -> SavedFilters:
        return SavedFilters(self._store)

    @property
    def revision(self) -> int:
        """A number that rises with every change to the database, and so tells when a cached view is stale."""
        with self._store.reading() as db:
            return db.revision

    def run(self, verb: str, /, *, keep: bool = True, **options: Any) -> "Result":
        """Run a verb with the workspace's settings, decisions and open orders, and ``keep`` the run.

        ``options`` outrank the settings. One that fails or is killed leaves the workspace as it was.
        `core.progress.listening` hears of its progress, and ``origin["run"]`` of the result is its number.
        """
        from shelfcast.api.memory import remembering
        from shelfcast.workspace.run_memory import RunMemory

        if verb not in (verbs := [name for name in shelfcast.VERBS if name != "demo"]):
            raise InputError(f"A workspace cannot run {verb!r}. Choose {listed(verbs, 20, 'or')}.")
        given = {"config": self.settings.path} | {name: v for name, v in options.items() if v is not None}
        given = self._tracked(given) | given if verb == "track" else given
        with remembering(RunMemory(self._store, self.runs, keep)):
            return cast("Result", getattr(shelfcast, verb)(**given))

    def order(self, **options: Any) -> "Run":
        """`run` for `shelfcast.order`."""
        return cast("Run", self.run("order", **options))

    def what_if(self, which: "Which", *trials: Decision, alone: bool = False) -> "WhatIf":
        """Work some lines of the latest `order` out again, under the decisions in force and these ``trials``.

        Nothing is saved. ``which`` is a key, or values by the name of a key or attribute. The items that
        share a supplier's minimum or a budget with them are planned too, unless ``alone`` sets those aside.
        """
        from shelfcast.workspace.what_if import what_if

        decisions = [*self.decisions.all(), *self.decisions.checked(trials)]
        return what_if(self._latest_order(), decisions, which, alone)

    def changes(self) -> pl.DataFrame:
        """The lines whose order differs from that of the run before, by the ``value`` of the ``change``.

        ``cause`` is what pushed it most: sales, plan, stock, setting or override. The columns ``by_sales``
        and so on give each one's part of the change in the need, in units. It is empty after the first run.
        """
        from shelfcast.workspace.changes import changes_between

        after, table = self._latest_order(), schema.runs
        with self._store.reading() as db:
            before = self.runs.newest(db, table.c.verb == "order", table.c.id < after.id, ~table.c.pruned)
        return changes_between(before or after, after)

    def classes(self) -> pl.DataFrame:
        """Each stocked key's ``abc`` and ``xyz`` class, and the ``service_level`` that it is now held to.

        `Decision.setting` takes a class as its scope, as in ``{"abc": "A"}``.
        """
        from shelfcast.workspace.what_if import service_levels

        run = self._latest_order()
        return run.classes.with_columns(service_levels(run, self.decisions.all()))

    def suppliers(self) -> pl.DataFrame:
        """What the last year's receipts show of each supplier, over its number of ``orders``.

        ``lead_time_days`` is the mean from order to receipt, ``days_over_stated`` its excess over the stated
        lead times, and ``lead_time_std_days`` the spread of that. ``on_time`` and ``fill_rate`` are shares of
        units. Runs use ``days_added`` and ``fill_rate_used``, which are null until there is enough evidence.
        """
        from shelfcast.workspace.suppliers import shown_records

        run = self.runs.latest()
        with self._store.reading() as db:
            return shown_records(db, run)

    def history(self, subject: str | None = None, *, limit: int | None = None) -> pl.DataFrame:
        """Who did what, when and why, newest first. A ``subject`` is like "PO-0012" or "decision 7"."""
        events = schema.events
        query = events.select().where(sa.true() if subject is None else events.c.subject == subject)
        with self._store.reading() as db:
            return db.frame(query.order_by(events.c.id.desc()).limit(limit)).drop("id")

    def history_length(self) -> int:
        with self._store.reading() as db:
            return int(
                db.connection.execute(sa.select(sa.func.count()).select_from(schema.events)).scalar_one()
            )

    def export(
        self, numbers: Numbers | None = None, format: str = "pdf", *, out: Place | None = None
    ) -> list[Path]:
        """Write the documents of these orders, or of all that are approved or sent, and return their paths.

        ``format`` is pdf, xlsx, odoo, erpnext, shopify, or a layout in the settings. ``out`` is a folder, by
        default purchase-orders in the workspace. An earlier export of the same name is replaced, unless it
        was changed.
        """
        from shelfcast.reporting.purchase_orders import export_files
        from shelfcast.workspace.documents import documents_of, supplier_contacts, write_documents

        with self._store.reading() as db:
            waiting = (
                schema.orders.select().where(schema.orders.c.status.in_([APPROVED, SENT])).order_by("id")
            )
            if not (found := db.rows(waiting) if numbers is None else find_orders(db, numbers)):
                raise InputError("No order is approved or sent. Approve some, or name the orders to export.")
            source, names = (
                self._input("suppliers", self.runs.found(db, found[-1].run)),
                [o.supplier for o in found],
            )
            contacts = {} if source is None else supplier_contacts(source, names)
            documents = documents_of(db, found, self.settings.options(), contacts)
        files = export_files(documents, format, self.settings.read().get("layouts"))
        folder = self.folder / "purchase-orders" if out is None else Path(out).expanduser()
        return write_documents(folder, files)

    def backup(self, target: Place | None = None) -> Path:
        """Write the settings, the database, the runs and the folder's input files to one ZIP file, by default
        under backups in the workspace. Unpacked anywhere, it is a workspace. Others can work meanwhile."""
        name = f"shelfcast-{datetime.now():%Y-%m-%d-%H%M%S}.zip"
        path = self.folder / "backups" / name if target is None else Path(target).expanduser()
        upkeep.back_up(
            self._store, self.runs, path := path / name if path.is_dir() or not path.suffix else path
        )
        return path

    def prune(self, keep: int = 4) -> list[StoredRun]:
        """Remove all that `track` does not need from the runs before the latest ``keep`` of each verb.
        The order book, the decisions and the stock counts are not touched."""
        return upkeep.prune(self._store, self.runs, keep)

    def __repr__(self) -> str:
        return f"<Workspace in {self.folder}>"

    def _latest_order(self) -> StoredRun:
        if (run := self.runs.latest()) is None:
            raise InputError("The workspace has no run of `order` yet. Run `shelfcast order` first.")
        return run

    def _input(self, name: str, run: StoredRun) -> Any:
        """The file that a run read for an option, if it is still there, or else the one in the settings."""
        from shelfcast.api.resolving import from_settings_folder

        paths = [str(self.folder / path) for path in run.inputs.get(name, ())]
        if paths and all(Path(path.partition("#")[0]).exists() or "*" in path for path in paths):
            return paths if len(paths) > 1 else paths[0]
        return from_settings_folder(self.settings.inputs().get(name), self.folder)

    def _tracked(self, given: dict[str, Any]) -> dict[str, Any]:
        """The last run from each starting date that is on today's clock, and the latest sales."""
        runs = [run for run in self.runs.all() if run.verb in FORECASTING_VERBS and run.folder.exists()]
        if not runs:
            if "runs" in given:
                return {}
            raise InputError("The workspace has no runs to track. Run `shelfcast order` or `forecast` first.")

        def clock(run: StoredRun) -> object:
            return run.record["periods"]["freq"], run.record["periods"]["ending"], len(run.record["keys"])

        by_start = {
            r.record["periods"]["first"]: r.folder for r in reversed(runs) if clock(r) == clock(runs[0])
        }
        return {"runs": list(by_start.values()), "sales": self._input("sales", runs[0])}


def _login() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user may have no name
        return "unknown"
