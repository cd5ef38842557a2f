"""How a run's lines follow a `WorkingPlan`, so that what is approved is what the planner sees.

The new quantities are saved as edits with the reason `AS_PROPOSED`. A line that someone typed over stays.
"""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from shelfcast.core.text import counted
from shelfcast.workspace.line_edits import AS_PROPOSED, BY_HAND, LineEdit
from shelfcast.workspace.proposals import Proposals, current_lines, save_edits
from shelfcast.workspace.working_plan import WorkingPlan


def lines_behind(lines: pl.DataFrame, plan: WorkingPlan) -> pl.DataFrame:
    """Of a run's `current_lines`, those that should follow the plan and do not yet, as they would become."""
    assert plan.orders
    units, due = plan.orders.table["order"].cast(pl.Float64), plan.orders.table["arrival_date"]
    lines = lines.head(len(units))  # any moves of spare stock come after those
    wanted = lines.with_columns(units=units, due=due.fill_null(lines["due_date"]))
    differs = (pl.col("quantity") != pl.col("units")) | (pl.col("due_date") != pl.col("due"))
    return wanted.filter(differs, ~BY_HAND, pl.col("po").is_null()).with_columns(
        pl.col("version") + 1, quantity="units", due_date="due", reason=pl.lit(AS_PROPOSED)
    )


def follow(proposals: Proposals, plan: WorkingPlan) -> None:
    with proposals.store.writing() as db:
        if len(behind := lines_behind(current_lines(db, plan.run), plan)):
            save_edits(db, plan.run.id, behind.with_columns(author=pl.lit(db.author)))
            detail = f"{counted(len(behind), 'line')} followed the decisions"
            db.log("recompute", [(f"run {plan.run.id}", detail, "")])


def line_edit(
    line: Mapping[str, Any], quantity: float | None, percent: float | None, version: int, reason: str
) -> LineEdit:
    """The edit of a ``line``, which has its ``id``, ``order``, ``proposed`` and ``pack_size``.

    A percentage is rounded to whole packs. With neither that nor a quantity, it goes back to the proposal.

    >>> line_edit({"id": 3, "order": 48, "proposed": 48, "pack_size": 12}, None, 20, 0, "").quantity
    60
    """
    if percent is not None:
        pack = line["pack_size"] or (1 if line["order"] % 1 == 0 else 0.01)
        quantity = pack * math.floor(line["order"] * (1 + percent / 100) / pack + 0.5)
    if quantity is None or quantity == line["proposed"]:
        return LineEdit(line["id"], line["proposed"], None, AS_PROPOSED, version)
    return LineEdit(line["id"], quantity, None, "" if reason == AS_PROPOSED else reason, version)
