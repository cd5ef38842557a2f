"""What every screen needs: the page itself, signing in, the workspace's state, search and saved filters."""

from typing import Annotated, Any
from urllib.parse import parse_qsl

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, RedirectResponse, Response

from shelfcast.core.text import counted
from shelfcast.reporting.assets import plotly_script
from shelfcast.reporting.wording.formatting import spelled, title
from shelfcast.workbench.access import Access
from shelfcast.workbench.accounts import MAX_PASSWORD, TooManyAttempts
from shelfcast.workbench.catalogue import matching, searchable
from shelfcast.workbench.pages import login_page, main_page
from shelfcast.workbench.pivot import steps_of
from shelfcast.workbench.routes.common import Body, Json, Text, Viewer
from shelfcast.workbench.snapshot import Snapshot
from shelfcast.workspace.users import ROLES

outside, router = APIRouter(include_in_schema=False), APIRouter(tags=["General"])
_WRONG = "The name or the password is wrong."
_FOUND_ITEMS, _FOUND_GROUPS = 30, 4


@outside.api_route("/healthz", methods=["GET", "HEAD"])
async def healthz() -> Json:
    return Json({"status": "ok"})


@outside.get("/")
def page() -> Response:
    return main_page()


@outside.get("/plotly.js")
def plotly() -> Response:
    return FileResponse(plotly_script(), headers={"Cache-Control": "private, max-age=86400"})


@outside.get("/login")
def login_form(request: Request) -> Response:
    return login_page(accounts=not request.app.state.access.token)


@outside.post("/login")
async def login_by_form(request: Request) -> Response:
    form = dict(parse_qsl((await request.body()).decode(errors="replace")))
    name, access = form.get("name", "").strip(), request.app.state.access
    try:
        key = await run_in_threadpool(_session, request, name, form.get("password", ""))
    except TooManyAttempts as error:
        return login_page(True, 429, name, str(error))
    if key is None:
        return login_page(not access.token, 401, name, _WRONG)
    response: Response = access.remember(RedirectResponse("/", 303), key)
    return response


class Login(Body):
    name: Text
    password: str = Field(max_length=MAX_PASSWORD)


@router.post("/login")
def login(given: Login, request: Request) -> Json:
    """Sign in to an account. Send the token with later requests, as `Authorization: Bearer TOKEN`."""
    if (key := _session(request, given.name, given.password)) is None:
        raise HTTPException(401, _WRONG)
    return Json({"token": key})


def _session(request: Request, name: str, password: str) -> str | None:
    access: Access = request.app.state.access
    address = request.client.host if request.client else ""
    user = None if access.token else request.app.state.logins.check(name, password, address)
    return access.sessions.begin(user.name) if user else None


@router.post("/logout")
def logout(request: Request, _: Viewer) -> Json:
    """End this session."""
    access: Access = request.app.state.access
    access.sessions.end(access.key_of(request))
    (response := Json({})).delete_cookie(access.cookie)
    return response


@router.get("/state")
def state(request: Request, caller: Viewer) -> Json:
    """The caller, the latest run and the latest job. `revision` rises with every change to the workspace."""
    bench, role = caller.bench, caller.visitor.role
    job = bench.jobs.latest and bench.jobs.latest.to_dict()  # read first: when it is done, its run is there
    snapshot, options = bench.latest(), bench.workspace.settings.options()
    return Json(
        {
            "user": {"name": caller.visitor.name, "roles": ROLES[: ROLES.index(role) + 1]},
            "accounts": not request.app.state.access.token,
            "workspace": options.company or bench.workspace.folder.name,
            "revision": snapshot.revision if snapshot else 0,
            "recomputing": len(snapshot.plan.stale) if snapshot else 0,
            "run": snapshot and _about(snapshot),
            "job": job,
        }
    )


def _about(snapshot: Snapshot) -> dict[str, Any]:
    run, catalogue, orders = snapshot.run, snapshot.catalogue, snapshot.plan.orders
    periods = run.forecast.periods
    return {
        "id": run.id,
        "created": run.created_at,
        "today": run.as_of or run.first_day,
        "sales_until": run.panel.periods.ends()[-1].item(),
        "freq": periods.freq,
        "steps": steps_of(periods.freq),
        "items": len(catalogue.items),
        "columns": list(dict.fromkeys([*catalogue.groupings, *run.forecast.keys.columns])),
        "has_orders": orders is not None,
        "has_places": run.panel.location in (orders.inputs.stock.keys.columns if orders else ()),
        "has_end_dates": "end_date" in run.panel.items.columns,
        "needs_a_run": snapshot.plan.needs_a_run,
        "outdated": snapshot.outdated,
        "has_prices": catalogue.has_prices,
        "has_last_year": catalogue.last_year is not None,
        "headline": orders and spelled(orders.headline),
        "suppliers_to_order": orders and (snapshot.suppliers["lines"] > 0).sum(),
    }


@router.get("/search")
def search(search: Text, caller: Viewer) -> Json:
    """The groups and items that have every word of a search, those that sell most first."""
    snapshot = caller.bench.snapshot()
    catalogue, groups = snapshot.catalogue, list[dict[str, Any]]()
    for column in catalogue.groupings:
        values = catalogue.series[column].value_counts(name=" count").filter(pl.col(" count") > 1)
        found = values.filter(matching(searchable(values[column]), search)).sort(
            pl.col(column).str.len_chars(), column
        )
        groups += [
            {
                "label": value,
                "description": f"{title(column)} · {counted(count, 'item')}",
                "where": {column: value},
            }
            for value, count in found.head(_FOUND_GROUPS).rows()
        ]
    items = snapshot.proposed.select("id", "label", "description", "words", "forecast")
    items = (
        items.filter(matching(items["words"], search)).sort("forecast", descending=True).head(_FOUND_ITEMS)
    )
    groups.sort(key=lambda group: len(group["label"]))  # the closest match first: a style before its sizes
    return Json({"rows": [*groups[:_FOUND_GROUPS], *snapshot.rows(items)]})


@router.get("/values")
def values(column: Text, caller: Viewer) -> Json:
    """The first 2,000 values of a key or an attribute."""
    catalogue = caller.bench.snapshot().catalogue
    catalogue.groups(column)
    return Json({"values": catalogue.series[column].unique().sort().head(2000).to_list()})


class SavedFilter(Body):
    screen: Text
    name: Text = Field(min_length=1)
    query: Text


@router.get("/filters")
def filters(screen: Text, caller: Viewer) -> Json:
    """The caller's saved filters on a screen."""
    return Json(
        {"rows": [{"name": n, "query": query} for n, query in caller.shop.filters.on(screen).items()]}
    )


@router.post("/filters")
def save_filter(given: SavedFilter, caller: Viewer) -> Json:
    """Save a filter under a name."""
    caller.shop.filters.save(given.screen, given.name, given.query)
    return Json({})


@router.delete("/filters")
def forget_filter(screen: Text, name: Annotated[Text, Query()], caller: Viewer) -> Json:
    """Forget a saved filter."""
    caller.shop.filters.save(screen, name, None)
    return Json({})
