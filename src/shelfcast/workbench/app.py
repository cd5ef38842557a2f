"""The web application: the routes, the static files, and what each kind of refusal answers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from shelfcast.core.errors import InputError
from shelfcast.reporting import assets
from shelfcast.workbench import pages
from shelfcast.workbench.access import Access, Guard, refusal
from shelfcast.workbench.accounts import Logins, TooManyAttempts
from shelfcast.workbench.bench import Bench, Replaced
from shelfcast.workbench.catalogue import NotFound
from shelfcast.workbench.jobs import Busy
from shelfcast.workbench.routes import (
    budget,
    buy,
    data,
    forecast,
    frame,
    item,
    orders,
    promotions,
    results,
    season,
    today,
)
from shelfcast.workspace.line_edits import Conflict
from shelfcast.workspace.order_rows import Outdated

# A new screen's routes are listed here.
SCREENS = (frame, data, today, buy, orders, item, forecast, promotions, results, season, budget)
_STATUSES = {NotFound: 404, Conflict: 409, Outdated: 409, Replaced: 409, Busy: 409, TooManyAttempts: 429}


def create_app(bench: Bench, access: Access) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        bench.close()

    # FastAPI's own documentation pages load scripts from the internet, so only the schema is served.
    app = FastAPI(
        title="Shelfcast",
        version=version("shelfcast"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lifespan,
        exception_handlers=dict.fromkeys(
            (InputError, HTTPException, RequestValidationError, Exception), _refused
        ),
    )
    app.state.bench, app.state.access, app.state.logins = bench, access, Logins(bench.workspace.users)
    app.include_router(frame.outside)
    for screen in SCREENS:
        app.include_router(screen.router, prefix="/api")
    app.mount("/static", StaticFiles(directory=pages.STATIC))
    app.mount("/shared", StaticFiles(directory=assets.STATIC))
    return Guard(app if access.token else GZipMiddleware(app, compresslevel=1), access)


async def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        name = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "request")
        return refusal(
            422, f"{name.replace('_', ' ').capitalize()}: {problem['msg'].replace('Input', 'it')}."
        )
    if isinstance(error, InputError):
        return refusal(_STATUSES.get(type(error), 400), str(error))
    return refusal(500, "This is a fault in Shelfcast. The server's terminal has the details.")
