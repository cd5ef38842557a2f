"""The runs that a workspace has kept, and all that can be read back from each."""

import json
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl
import sqlalchemy as sa

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.text import listed
from shelfcast.storage.manifest import RECORD_FORMAT, read_record, verify_checksum
from shelfcast.storage.table_files import read_back
from shelfcast.workspace.database import Reading
from shelfcast.workspace.schema import runs
from shelfcast.workspace.scopes import Labels
from shelfcast.workspace.store import Store

if TYPE_CHECKING:
    from shelfcast.core.arrays import Floats
    from shelfcast.core.forecast import Forecast
    from shelfcast.core.panel import Panel
    from shelfcast.core.selection import Which
    from shelfcast.forecasting.saved_model import SavedModel
    from shelfcast.inventory.allocation.transfers import TransferPlan
    from shelfcast.inventory.ordering import OrderPlan
    from shelfcast.merchandising.markdowns import MarkdownPlan

STAGES = "stages"  # the folder in a run that holds what its tables were worked out from
FORECASTING_VERBS = ("forecast", "order")


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A run never changes, so each part is read on first use and then kept.

    as_of:     the day of its stock count, if it read one.
    revision:  how much of the workspace's history it knew.
    proposes:  whether it has lines to approve.
    replay:    whether its sales end long before the day on which it was made.
    pruned:    whether all but what `track` needs has been removed.
    inputs:    the files that it read, by option. Relative paths start at the workspace.
    """

    id: int
    verb: str
    folder: Path
    author: str
    created_at: datetime
    summary: str
    as_of: date | None
    revision: int
    proposes: bool
    replay: bool
    pruned: bool
    inputs: dict[str, list[str]]

    @classmethod
    def from_row(cls, row: sa.Row[Any], store: Store) -> "StoredRun":
        values = {name: getattr(row, name) for name in cls.__dataclass_fields__}
        return cls(**values | {"folder": store.runs_folder / row.folder})

    @cached_property
    def record(self) -> dict[str, Any]:
        """Its JSON record: the settings, the sizes, how the files were read and which files it has."""
        own = self.folder / f"{self.verb}.json"
        return read_record(own if own.exists() else self.folder / "run.json", RECORD_FORMAT, "run")

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(Notice(**notice) for notice in self.record["warnings"])

    @property
    def accuracy(self) -> dict[str, dict[str, float | None]]:
        """Each metric of the model, then of each simple rule. Empty without backtests."""
        return dict(self.record.get("accuracy") or {})

    @property
    def table_names(self) -> list[str]:
        return [Path(name).stem for name in self.record["files"] if name.endswith((".csv", ".parquet"))]

    def table(self, name: str) -> pl.DataFrame:
        """One of its result tables, such as "series" or "schedule"."""
        for file in self.record["files"].keys() & {f"{name}.csv", f"{name}.parquet"}:
            path, names = verify_checksum(self.folder, file, self.record, "run"), self.record.get("keys", ())
            texts = [*names, *(f"look_alike_{key}" for key in names)]
            return read_back(path, text=[*texts, "note", "reason", "supplier", "supplier_sku", "description"])
        raise InputError(f"Run {self.id} has no table {name!r}. Choose {listed(self.table_names, 30, 'or')}.")

    @cached_property
    def orders(self) -> "OrderPlan":
        """As it was proposed. A line's number is its row in ``table``."""
        from shelfcast.inventory.ordering import OrderPlan

        return OrderPlan.load(self._stages("order_plan.json"))

    @cached_property
    def forecast(self) -> "Forecast":
        """The forecast of every series, with the overrides of its time. Its history is in `panel`."""
        return self.orders.inputs.forecast if self.verb == "order" else self.values["forecast"]

    @property
    def first_day(self) -> date:
        """That of the forecast."""
        return cast(date, self.forecast.periods.starts(0).item())

    @property
    def baseline(self) -> "Floats":
        """The mean of `forecast` before any override."""
        rows, means = self.values["baseline"]
        mean = self.forecast.mean.copy()
        mean[rows] = means
        return mean

    @cached_property
    def panel(self) -> "Panel":
        """The history, drivers and plan. That of a run in parts has only the series that sell most."""
        panel: Panel = self._stage("history")["panel"]
        return replace(panel, sales=panel.sales.astype(np.float64))

    @cached_property
    def model(self) -> "SavedModel":
        from shelfcast.forecasting.saved_model import SavedModel

        return SavedModel.load(self._stages("model") / "model")

    def history(self, which: "Which" = None, /, **named: object) -> pl.DataFrame:
        """The ``sales`` by ``date``, added up over the series with these keys or attributes."""
        from shelfcast.core.selection import matches

        sales = self.panel.sales[matches(self.panel.items, self.panel.key_names, which, **named)]
        unknown = np.isnan(sales).all(axis=0)
        total = pl.Series("sales", np.where(unknown, np.nan, np.nansum(sales, axis=0)), nan_to_null=True)
        return pl.DataFrame([pl.Series("date", self.panel.periods.dates()), total])

    @cached_property
    def classes(self) -> pl.DataFrame:
        """For each stocked key, its ``abc`` and ``xyz`` class, and the ``yearly_sales`` and ``variation``
        that they come from. The rows are in the order of the stock."""
        return self._frame("classes")

    @cached_property
    def series_labels(self) -> Labels:
        """The keys and attributes by which a decision can name series."""
        return Labels(self._frame("series_labels"))

    @cached_property
    def stock_labels(self) -> Labels:
        """The same for stocked keys, with ``supplier``, ``abc`` and ``xyz``."""
        return Labels(self._frame("stock_labels"))

    @cached_property
    def proposed(self) -> pl.DataFrame:
        """Its lines as the order book takes them. See `proposed_lines.COLUMNS`."""
        return self._frame("proposed")

    @cached_property
    def with_transfers(self) -> pl.DataFrame:
        """`proposed`, and after those lines any moves of spare stock that they rely on."""
        if not (self.folder / STAGES / "transfers.parquet").exists():
            return self.proposed
        return pl.concat([self.proposed, self._frame("transfers")])

    @cached_property
    def transfers(self) -> "TransferPlan":
        """The plan of a run of `allocate`."""
        from shelfcast.inventory.allocation.transfers import TransferPlan

        return TransferPlan.load(self._stages("transfer_plan.json"))

    @cached_property
    def markdowns(self) -> "MarkdownPlan":
        """The plan of a run of `markdown`."""
        from shelfcast.merchandising.markdowns import MarkdownPlan

        return MarkdownPlan.load(self._stages("markdown_plan.json"))

    @cached_property
    def planned_prices(self) -> pl.DataFrame:
        """The prices of a run of `markdown`, as rows of a plan."""
        return self._frame("planned_prices")

    @cached_property
    def foreign(self) -> pl.DataFrame | None:
        """The deliveries in its incoming file that were no orders of the book."""
        return self._frame("foreign") if (self.folder / STAGES / "foreign.parquet").exists() else None

    @cached_property
    def values(self) -> dict[str, Any]:
        """What the workspace laid over the files: see `keeping._write_stages`."""
        return self._stage("workspace")

    def _stage(self, name: str) -> dict[str, Any]:
        from shelfcast.storage.stored_values import load_stage

        return load_stage(self._stages(f"{name}.json"), name)

    def _frame(self, name: str) -> pl.DataFrame:
        folder = self._stages(f"{name}.parquet")
        record = json.loads((folder / "frames.json").read_bytes())
        return pl.read_parquet(verify_checksum(folder, f"{name}.parquet", record, "run"), glob=False)

    def _stages(self, needed: str) -> Path:
        if not (self.folder / STAGES / needed).exists():
            why = "was pruned" if self.pruned else f"of `{self.verb}` has no {Path(needed).stem}"
            why = why if self.folder.exists() or self.pruned else f"has lost its folder {self.folder}"
            raise InputError(f"Run {self.id} {why}. Run `order` again.")
        return self.folder / STAGES


class Runs:
    """The newest runs that were opened stay in memory, with whatever has been read from them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._opened: dict[str, StoredRun] = {}

    def all(self) -> list[StoredRun]:
        """Newest first."""
        with self._store.reading() as db:
            rows = db.rows(runs.select().order_by(runs.c.id.desc()))
        return [StoredRun.from_row(row, self._store) for row in rows]

    def get(self, number: int) -> StoredRun:
        with self._store.reading() as db:
            return self.found(db, number)

    def latest(self, *verbs: str) -> StoredRun | None:
        """The newest run of one of these verbs; by default, of `order`."""
        with self._store.reading() as db:
            return self.newest(db, runs.c.verb.in_(verbs or ("order",)))

    def newest(self, db: Reading, *conditions: sa.ColumnElement[bool]) -> StoredRun | None:
        if (row := db.one(runs.select().where(*conditions).order_by(runs.c.id.desc()).limit(1))) is None:
            return None
        kept = self._opened.get(row.verb)
        if kept and (kept.id, kept.pruned) == (row.id, row.pruned):
            return kept
        run = StoredRun.from_row(row, self._store)
        if not kept or kept.id <= run.id:
            self._opened[row.verb] = run
        return run

    def found(self, db: Reading, number: int) -> StoredRun:
        if (run := self.newest(db, runs.c.id == number)) is None:
            raise InputError(f"There is no run {number}. `shelfcast show runs` lists them.")
        return run

    def proposing(self, db: Reading, number: int | None = None) -> StoredRun:
        """The run with this number, or else the latest that has lines to approve."""
        run = self.newest(db, runs.c.proposes) if number is None else self.found(db, number)
        if run is None or not run.proposes:
            what = "The workspace has" if run is None else f"Run {run.id} has"
            raise InputError(f"{what} no proposed orders. Run `shelfcast order` first.")
        return run
