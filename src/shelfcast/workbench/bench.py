"""What all requests share: the workspace, the worker, and the latest snapshot of the plan."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import polars as pl

from shelfcast.core.errors import InputError
from shelfcast.workbench.catalogue import Catalogue
from shelfcast.workbench.changes import listed_changes
from shelfcast.workbench.inputs import Inputs
from shelfcast.workbench.item_page import warm_up
from shelfcast.workbench.jobs import RUNS, Busy, Job, Jobs
from shelfcast.workbench.snapshot import Snapshot, proposal_table
from shelfcast.workspace.approval import approved_since
from shelfcast.workspace.following import follow, lines_behind
from shelfcast.workspace.proposals import current_lines
from shelfcast.workspace.runs import FORECASTING_VERBS, StoredRun
from shelfcast.workspace.working_plan import WorkingPlan
from shelfcast.workspace.workspace import Workspace

LINES_AT_ONCE = 100  # are worked out again within a request, in about 0.2 s; more are left to a thread
LINES_IN_A_STEP = 1000  # of that thread, which bounds its memory and the work that a new decision wastes
SYSTEM = "Shelfcast"  # the author of edits that only follow a decision


class Replaced(InputError):
    """The request was made on a run that is no longer the latest."""


class Bench:
    """A snapshot is only a cache of the database, so the command can work beside the server."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.inputs = workspace, Inputs(workspace)
        self.jobs = Jobs(workspace.folder, self._job_done)
        self.checked: tuple[str, dict[str, Any] | None] = ("", None)  # the inputs' version, and how they read
        self._lock = threading.RLock()
        self._snapshot: Snapshot | None = None
        self._plan: WorkingPlan | None = None
        self._unreadable: int | None = None
        self._settling: threading.Thread | None = None

    def latest(self) -> Snapshot | None:
        """None before the first run."""
        kept = self._snapshot
        if kept and kept.revision == self.workspace.revision and kept.plan is self._plan:
            return kept
        with self._lock:
            if self._snapshot is not kept:
                return self.latest()
            revision, run = self.workspace.revision, self._latest_run()
            try:
                self._snapshot = self._updated(run, revision) if run and run.id != self._unreadable else None
            except InputError as error:
                if self._snapshot or run is None:
                    raise
                self._unreadable = run.id  # the Data screen must stay in reach, to make another
                logging.getLogger(__name__).warning("The latest run cannot be shown. %s", error)
            return self._snapshot

    def snapshot(self, run: int | None = None) -> Snapshot:
        """The latest, which must be of this ``run`` if one is named."""
        if (snapshot := self.latest()) is None:
            raise InputError("There is no plan yet. Add the sales on the Data screen, and run it.")
        if run is not None and run != snapshot.run.id:
            raise Replaced("A newer plan has replaced this one, so nothing was saved. Look at the new lines.")
        return snapshot

    @contextmanager
    def changing(self, run: int | None = None, settled: bool = False) -> Iterator[Snapshot]:
        """A snapshot that no other request changes meanwhile. If ``settled``, no line is stale."""
        with self._lock:
            snapshot = self.snapshot(run)
            if settled and len(snapshot.plan.stale):
                raise Busy("The orders are still following a change to the forecast. Try again in a moment.")
            yield snapshot

    def close(self) -> None:
        self.jobs.stop()
        with self._lock:
            self._plan = None  # the thread stops after its step
        if settling := self._settling:
            settling.join()

    def _latest_run(self) -> StoredRun | None:
        return self.workspace.runs.latest() or self.workspace.runs.latest(*FORECASTING_VERBS)

    def _updated(self, run: StoredRun, revision: int) -> Snapshot:
        kept = self._snapshot if self._snapshot and self._snapshot.run.id == run.id and self._plan else None
        if kept is None:
            self._snapshot = self._plan = None  # so that two runs are never in memory together
        catalogue = kept.catalogue if kept else Catalogue(run)
        plan = (self._plan or WorkingPlan.from_run(run)).under(self.workspace.decisions.all())
        self._plan = plan = plan.settled() if len(plan.stale) <= LINES_AT_ONCE else plan
        if len(plan.stale) and not self._settling:
            self._settling = threading.Thread(target=self._settle, daemon=True)
            self._settling.start()
        lines, outdated, proposals = None, False, self.workspace.acting_as(SYSTEM).proposals
        if plan.orders:
            with proposals.store.reading() as db:
                lines, outdated = current_lines(db, run, transfers=True), bool(approved_since(db, run))
            if not len(plan.stale) and len(lines_behind(lines, plan)):
                follow(proposals, plan)
                with proposals.store.reading() as db:
                    lines = current_lines(db, run, transfers=True)
        changes = kept.changes if kept else self._changes(run)
        if kept is None:
            catalogue.prepare()
        proposed = kept.proposed if kept and kept.plan is plan else proposal_table(catalogue, plan)
        snapshot = Snapshot(revision, catalogue, plan, proposed, lines, changes, outdated)
        if kept is None:
            warm_up(snapshot)
        return snapshot

    def _changes(self, run: StoredRun) -> pl.DataFrame:
        with suppress(InputError):  # a run that did not order has none, and the one before may be damaged
            return listed_changes(self.workspace.changes(), run.orders.inputs.stock.keys.width)
        return pl.DataFrame(schema={"change": pl.Float64, "value": pl.Float64})

    def _settle(self) -> None:
        """Work stale lines out in steps. A step is thrown away if a decision came meanwhile."""
        try:
            while (plan := self._next_to_settle()) is not None:
                settled = plan.settled(LINES_IN_A_STEP)
                with self._lock:
                    if self._plan is plan:
                        self._plan = settled
                        if not len(settled.stale):
                            self.latest()
        except Exception:
            logging.getLogger(__name__).exception("The orders could not follow the decisions.")
            self._settling = None

    def _next_to_settle(self) -> WorkingPlan | None:
        with self._lock:
            if self._plan is None or not len(self._plan.stale):
                self._settling = None
                return None
            return self._plan

    def _job_done(self, job: Job) -> None:
        if job.result and "reading" in job.result:
            self.checked = (
                self.inputs.version() if job.kind == "demo" else job.inputs,
                job.result.pop("reading"),
            )
        if job.kind != "check":
            self.latest()
        if job.kind in RUNS:
            self.inputs.remove_unused()
