"""The Start screen: files, answers and runs."""

import shutil
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from shelfcast.core.errors import InputError
from shelfcast.io.tables.sources import SUFFIXES
from shelfcast.storage.atomic_folder import explained, fsync_and_hash
from shelfcast.workbench import inputs
from shelfcast.workbench.routes.common import Body, Caller, Json, Planner, Text, Viewer
from shelfcast.workspace.decision import Decision

router = APIRouter(tags=["Data"])


@router.get("/inputs")
def described(caller: Viewer) -> Json:
    """The files and options of the next run and, if they have been `checked` as they are, how they read."""
    bench = caller.bench
    snapshot, version = bench.latest(), bench.inputs.version()
    files = bench.inputs.describe(snapshot.run if snapshot else None)
    return Json(
        {
            "files": files,
            "changed": any(file.get("fresh") for file in files),
            "options": bench.inputs.options(inputs.SETTINGS),
            "answers": bench.inputs.options(inputs.ANSWERS),
            "version": version,
            "checked": bench.checked[1] if bench.checked[0] == version else None,
            "max_bytes": inputs.MAX_UPLOAD,
            "suffixes": SUFFIXES,
        }
    )


@router.put("/inputs/{kind}")
async def upload(kind: str, name: Text, request: Request, caller: Planner) -> Json:
    """Send a file as the body. `kind` is sales, stock, items, suppliers, incoming, plan or stock_history."""
    too_large = HTTPException(
        413, f"A file may have up to {inputs.MAX_UPLOAD // 10**6} MB. Zip it, or save it as Parquet."
    )
    if int(request.headers.get("content-length", 0)) > inputs.MAX_UPLOAD:
        raise too_large
    path = caller.bench.inputs.place_for(kind, name)
    try:
        with explained(path.parent):
            path.parent.mkdir(parents=True)
            with path.open("xb") as file:
                async for chunk in request.stream():
                    if file.tell() + len(chunk) > inputs.MAX_UPLOAD:
                        raise too_large
                    await run_in_threadpool(file.write, chunk)
            await run_in_threadpool(fsync_and_hash, path)
        await run_in_threadpool(caller.bench.inputs.use, kind, path)
    except BaseException as error:
        shutil.rmtree(path.parent, ignore_errors=True)
        if isinstance(error, ClientDisconnect):
            raise InputError("The file did not arrive whole.") from None
        raise
    return await run_in_threadpool(described, caller)


@router.delete("/inputs/{kind}")
def remove(kind: str, caller: Planner) -> Json:
    """Leave a kind of file out of later runs."""
    caller.bench.inputs.use(kind, None)
    return described(caller)


@router.post("/inputs/options")
def set_options(options: dict[str, Text | bool | int | float | list[Text] | None], caller: Planner) -> Json:
    """Set options, such as those of a question's choice. Null removes one. None may name a path."""
    caller.bench.inputs.set_options(options)
    return described(caller)


class LeadTimes(Body):
    days: dict[Text, Annotated[float, Field(allow_inf_nan=False)]]


@router.post("/inputs/lead-times")
def set_lead_times(given: LeadTimes, caller: Planner) -> Json:
    """Give lead times by supplier, for the items that the files give none. "" stands for no supplier."""
    made = [
        Decision.setting({"supplier": name}, default_lead_time_days=days) for name, days in given.days.items()
    ]
    caller.shop.decisions.save(*made, check=False)  # a new supplier is in no run yet
    return described(caller)


@router.post("/jobs/{kind}")
def start(kind: Literal["check", "run", "track"], caller: Planner) -> Json:
    """Read the files, make a new plan, or compare earlier forecasts with sales. Follow it with `GET /job`."""
    if "sales" not in caller.bench.workspace.settings.inputs():
        raise InputError("There are no sales yet. Add them first.")
    return Json(caller.start(kind).to_dict())


@router.get("/job")
def job(caller: Viewer) -> Json:
    """The latest job. Its `state` is running, done, question, failed or cancelled."""
    return Json(_latest(caller))


@router.delete("/job")
def cancel(caller: Planner) -> Json:
    """Stop the job that is running. The last plan stays."""
    caller.bench.jobs.cancel()
    return Json(_latest(caller))


def _latest(caller: Caller) -> dict[str, Any]:
    return caller.bench.jobs.latest.to_dict() if caller.bench.jobs.latest else {}
