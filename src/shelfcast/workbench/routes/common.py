"""What the routes share: who may call them, their kinds of parameter, and their kinds of answer."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import polars as pl
from fastapi import Depends, HTTPException, Query, Request
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json
from starlette.responses import JSONResponse, Response

from shelfcast.core.errors import InputError
from shelfcast.reporting.wording.formatting import day, spelled
from shelfcast.reporting.xlsx import Worksheet, write_sheets
from shelfcast.workbench.access import Visitor
from shelfcast.workbench.bench import Bench
from shelfcast.workbench.jobs import Job
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.line_edits import Conflict
from shelfcast.workspace.promotions import Promotion
from shelfcast.workspace.scopes import described
from shelfcast.workspace.users import ROLES, Role
from shelfcast.workspace.workspace import Workspace

MAX_ROWS = 5000  # in one answer
Text = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]  # PostgreSQL cannot store that character
Number = Annotated[float, Field(allow_inf_nan=False, ge=-1e12, le=1e12)]
Id = Annotated[int, Field(ge=0, lt=2**31)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Json(JSONResponse):
    """Dates are written as ISO text, and NaN as null."""

    def render(self, content: Any) -> bytes:
        return to_json(content, inf_nan_mode="null", fallback=lambda value: value.tolist())


@dataclass(frozen=True)
class Caller:
    bench: Bench
    visitor: Visitor

    @property
    def shop(self) -> Workspace:
        """The workspace, which signs what is done with the caller's name."""
        return self.bench.workspace.acting_as(self.visitor.name)

    def start(self, kind: str, **arguments: Any) -> Job:
        return self.bench.jobs.start(kind, self.bench.inputs.version(), author=self.visitor.name, **arguments)


def _needs(role: Role) -> Callable[[Request], Any]:
    async def caller(request: Request) -> Caller:
        visitor: Visitor = request.state.visitor
        if ROLES.index(visitor.role) < ROLES.index(role):
            raise HTTPException(403, f"This needs the role {role}, and {visitor.name} is a {visitor.role}.")
        return Caller(request.app.state.bench, visitor)

    return caller


Viewer = Annotated[Caller, Depends(_needs("viewer"))]
Planner = Annotated[Caller, Depends(_needs("planner"))]
Approver = Annotated[Caller, Depends(_needs("approver"))]


@dataclass(frozen=True)
class _Page:
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 100

    def of(self, table: pl.DataFrame) -> dict[str, Any]:
        rows = table.with_row_index("id") if "id" not in table.columns else table
        return {"total": len(table), "rows": records(rows.slice(self.offset, self.limit))}


async def _where(
    where: Annotated[list[Text] | None, Query(description="NAME=VALUE, repeated.")] = None,
) -> dict[str, str]:
    return dict(pair.partition("=")[::2] for pair in where or ())


Page = Annotated[_Page, Depends()]
Where = Annotated[dict[str, str], Depends(_where)]


def records(table: pl.DataFrame) -> list[dict[str, Any]]:
    return table.with_columns(pl.col(pl.Decimal).cast(pl.Float64)).to_dicts()


def ordered(table: pl.DataFrame, sort: str, allowed: Sequence[str]) -> pl.DataFrame:
    """Sorted by a column, or downwards if its name follows a minus sign."""
    if (name := sort.removeprefix("-")) not in allowed:
        raise InputError(f"This list cannot be sorted by {name!r}.")
    if name not in table.columns:
        return table
    return table.sort(name, descending=sort != name, nulls_last=True, maintain_order=True)


def download(name: str, content: bytes) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(content, media_type="application/octet-stream", headers=headers)


def workbook(name: str, sheet: Worksheet) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        write_sheets([sheet], path := Path(folder, name))
        return download(name, path.read_bytes())


def decision_record(decision: Decision) -> dict[str, Any]:
    """A decision in the planner's words."""
    first, last = decision.first, decision.last
    dates = f" from {day(first)}" * bool(first) + f" to {day(last)}" * bool(last)
    return {
        "id": decision.id,
        "kind": decision.kind,
        "where": decision.scope,
        "scope": described(decision.scope),
        "summary": _in_words(decision) + dates,
        "author": decision.author,
        "time": decision.created_at,
        "reason": decision.reason,
        "undone_by": decision.undone_by,
    }


_PHRASES = {
    "percent": "Forecast {:+,.4g}%",
    "quantity": "Forecast set to {:,.0f} in each period",
    "total": "Forecast set to {:,.6g} units",
    "lead_time_days": "Lead time {:g} days",
    "default_lead_time_days": "Lead time {:g} days, where the files give none",
    "service_level": "Service level {:.1%}",
    "fill_rate": "Fill rate {:.1%}",
    "remove": "{:,.0f} units taken out of the history",
}


def _in_words(decision: Decision) -> str:
    if decision.kind == "plan":
        return f"{'Promotion' if Promotion.from_decision(decision) else 'Plan'}: {decision.detail}"
    parts = (
        _PHRASES[name].format(value)
        if name in _PHRASES
        else spelled(f"{name.replace('_', ' ').capitalize()} {value}")
        for name, value in decision.content.items()
    )
    return ", ".join(parts) or "Left out of the history"


def refuse_unseen(known: Sequence[Decision], new: Sequence[Decision], seen: int | None) -> None:
    """Of two who change the same thing, the later is told. ``seen`` is the last decision that they knew."""
    for old in (each for each in known if seen is not None and each.id > seen):
        for each in new:
            apart = (
                old.first
                and old.last
                and each.first
                and each.last
                and (old.last < each.first or each.last < old.first)
            )
            if (old.kind, old.scope) == (each.kind, dict(each.scope)) and not apart:
                raise Conflict(
                    f"{old.author} changed this meanwhile: {decision_record(old)['summary']}. "
                    "Nothing was saved. Look again, then edit."
                )
