"""What planners decided about forecasts, history and items. Every run applies what has not been undone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
import sqlalchemy as sa

from shelfcast.core.errors import InputError
from shelfcast.workspace import schema
from shelfcast.workspace.database import Reading, Writing
from shelfcast.workspace.decision import Decision, Kind
from shelfcast.workspace.runs import FORECASTING_VERBS, Runs, StoredRun
from shelfcast.workspace.scopes import described
from shelfcast.workspace.store import Store

_CLASSES = {"abc": ("A", "B", "C"), "xyz": ("X", "Y", "Z")}


@dataclass(frozen=True)
class Decisions:
    store: Store
    runs: Runs

    def all(self, kind: Kind | None = None, *, undone: bool = False) -> list[Decision]:
        """Those in force, oldest first; with ``undone``, the others too."""
        with self.store.reading() as db:
            return [each for each in read_decisions(db, undone) if kind in (None, each.kind)]

    def save(self, *decisions: Decision, check: bool = True) -> list[Decision]:
        """Keep all of these or, if one names nothing in the latest run or could not be applied, none."""
        checked = self.checked(decisions) if check else decisions
        with self.store.writing() as db:
            return add_decisions(db, checked)

    def accept_markdowns(
        self,
        run: int | None = None,
        *,
        reason: str = "",
        changed: tuple[pl.DataFrame, list[Any]] | None = None,
    ) -> Decision:
        """Save the prices of the latest `markdown` run as a plan, in place of those accepted before.

        If a planner has ``changed`` that run's plan, give the new planned prices and a record of the changes.
        """
        if (stored := self.runs.latest("markdown") if run is None else self.runs.get(run)) is None:
            raise InputError("The workspace has no markdown plan. Run `shelfcast markdown` first.")
        prices, changes = changed or (stored.planned_prices, [])
        plan = Decision.plan(prices, reason=reason)
        if not plan.content["rows"]:
            raise InputError(f"Run {stored.id} plans no prices, so there is nothing to accept.")
        with self.store.writing() as db:
            earlier = [each for each in read_decisions(db) if "markdown_run" in each.content]
            undo_decisions(db, earlier, f"replaced by the markdowns of run {stored.id}")
            content = plan.content | {"markdown_run": stored.id} | ({"changes": changes} if changes else {})
            return add_decisions(db, [replace(plan, content=content)])[0]

    def undo(self, *ids: int, reason: str = "") -> list[Decision]:
        """Later runs are as if these had never been made. They stay in the history."""
        with self.store.writing() as db:
            known = {each.id: each for each in read_decisions(db, undone=True)}
            for number in ids:
                if number not in known:
                    raise InputError(f"There is no decision {number}. `shelfcast decide list` lists them.")
                if known[number].undone_at:
                    raise InputError(f"Decision {number} was already undone by {known[number].undone_by}.")
            return undo_decisions(db, [known[number] for number in dict.fromkeys(ids)], reason)

    def checked(self, decisions: Iterable[Decision]) -> list[Decision]:
        """The decisions with their scopes spelt as in the latest run. Before any run, they pass as given."""
        latest = self.runs.latest(*FORECASTING_VERBS)
        ordered = self.runs.latest() if latest and latest.verb != "order" else latest
        return [_checked(each, latest, ordered) if latest else each for each in decisions]


def _checked(decision: Decision, latest: StoredRun, ordered: StoredRun | None) -> Decision:
    if not decision.of_series:
        # A class may have no item today.
        given = decision.scope.items()
        classes = {n.lower(): v.upper() for n, v in given if v.upper() in _CLASSES.get(n.lower(), ())}
        rest = {name: value for name, value in given if name.lower() not in classes}
        return replace(decision, scope=(ordered.stock_labels.checked(rest) if ordered else rest) | classes)
    decision = replace(decision, scope=latest.series_labels.checked(decision.scope))
    if "remove" in decision.content and len(latest.series_labels.rows(decision.scope)) > 1:
        raise InputError(
            f"Units can be removed from one series only, and there are several for "
            f"{described(decision.scope)}. Name all of its keys."
        )
    if decision.kind in ("plan", "correction") or "season_like" in decision.content:
        from shelfcast.workspace.amendments import check_applies

        check_applies(decision, latest)
    return decision


def read_decisions(db: Reading, undone: bool = False) -> list[Decision]:
    table = schema.decisions
    rows = db.rows(table.select().where(sa.true() if undone else table.c.undone_at.is_(None)).order_by("id"))
    return [Decision(**row._asdict()) for row in rows]


def add_decisions(db: Writing, decisions: Sequence[Decision]) -> list[Decision]:
    made = [
        replace(each, author=db.author, created_at=db.now, undone_at=None, undone_by=None)
        for each in decisions
    ]
    ids = db.add(
        schema.decisions, [{c.name: getattr(each, c.name) for c in schema.decisions.c} for each in made]
    )
    made = [replace(each, id=number) for each, number in zip(made, ids, strict=True)]
    db.log("decide", [(f"decision {each.id}", str(each), each.reason) for each in made])
    return made


def undo_decisions(db: Writing, decisions: Sequence[Decision], reason: str) -> list[Decision]:
    ids = pl.DataFrame({"id": [each.id for each in decisions]})
    db.update(schema.decisions, ids.with_columns(undone_at=db.now, undone_by=pl.lit(db.author)))
    db.log("undo", [(f"decision {each.id}", str(each), reason) for each in decisions])
    return [replace(each, undone_at=db.now, undone_by=db.author) for each in decisions]
