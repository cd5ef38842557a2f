"""The process that does long work. It reads jobs from stdin and writes their progress to stdout, as JSON."""

import json
import os
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import IO, TYPE_CHECKING, Any

from shelfcast.core.errors import InputError, Question
from shelfcast.core.option_names import options_as_flags
from shelfcast.core.progress import listening, step
from shelfcast.core.text import counted, listed
from shelfcast.workspace.workspace import Workspace

if TYPE_CHECKING:
    from shelfcast.io.dataset import Dataset

Outcome = dict[str, Any]


def check(shop: Workspace) -> Outcome:
    from shelfcast.api.check import Check

    result = shop.run("check", keep=False, **_options_of_order(shop, "check"))
    assert isinstance(result, Check)
    return {"reading": _reading(result.dataset)}


def run(shop: Workspace) -> Outcome:
    from shelfcast.results.run import Run

    verb = "order" if "stock" in shop.settings.inputs() else "forecast"
    result = shop.run(verb, **_options_of_order(shop, verb))
    assert isinstance(result, Run)
    outcome = {"run": result.origin["run"], "reading": _reading(result.dataset)}
    del result
    with suppress(InputError):  # the plan is made, whether or not earlier ones can be judged
        track(shop)
    return outcome


def track(shop: Workspace) -> Outcome:
    starts = {
        each.record["periods"]["first"]
        for each in shop.runs.all()
        if each.verb in ("order", "forecast") and each.folder.exists()
    }
    if len(starts) < 2:
        raise InputError(
            "No forecast can be compared with sales yet. That needs a later run, on newer sales."
        )
    with step("Comparing earlier forecasts with sales"):
        return {"run": shop.run("track").origin["run"]}


def promotion(shop: Workspace, *, first: str, last: str, **fields: Any) -> Outcome:
    from shelfcast.workspace.promotions import Promotion, effect_of

    if (latest := shop.runs.latest()) is None:
        raise InputError("Trying a promotion needs a plan with orders. Add a stock file first.")
    with step("Trying the promotion"):
        planned = Promotion(first=date.fromisoformat(first), last=date.fromisoformat(last), **fields)
        (decision,) = shop.decisions.checked([planned.decision(latest)])
        before, after = effect_of(decision, latest, shop.decisions.all())
    idle = "The model expects no more sales from this. Give the extra lift that you expect."
    notices = [] if (after["units"] or 0) > (before["units"] or 0) else [idle]
    return {
        "before": before,
        "after": after,
        "items": len(latest.series_labels.rows(decision.scope)),
        "notices": notices,
    }


def season(shop: Workspace, *, verb: str) -> Outcome:
    return {"run": shop.run(verb, **_options_of_order(shop, verb)).origin["run"]}


def demo(shop: Workspace) -> Outcome:
    from shelfcast.workbench.demo import fill_with_demo

    fill_with_demo(shop)
    return run(shop)


TASKS: dict[str, Callable[..., Outcome]] = {
    task.__name__: task for task in (check, run, track, promotion, season, demo)
}


def _options_of_order(shop: Workspace, verb: str) -> dict[str, Any]:
    """Those under [order] in the settings that another verb has too, so that it reads the files alike."""
    import shelfcast
    from shelfcast.api.resolving import stored_options

    stored = stored_options(shop.settings.read(), shop.settings.path, shelfcast.order.settings, "order")  # type: ignore[attr-defined]
    own = shop.settings.read().get(verb, {})
    known = getattr(shelfcast, verb).settings.model_fields.keys() - own.keys()
    return (
        {}
        if verb == "order"
        else {
            name: value
            for name, value in stored.items()
            if name in known and name not in ("out", "to_database")
        }
    )


def _reading(dataset: "Dataset") -> dict[str, Any]:
    from shelfcast.reporting.wording.formatting import day

    log, panel = dataset.log, dataset.panel
    span = f"{day(panel.periods.starts(0).item())} to {day(panel.periods.ends()[-1].item())}"
    files = [
        {
            "name": name,
            "columns": [{"column": c.column, "role": c.role} for c in log.columns if c.file == name],
            "findings": [f.message for f in log.findings if f.file == name and not f.warn],
        }
        for name in dict.fromkeys([c.file for c in log.columns] + [f.file for f in log.findings])
    ]
    return {
        "summary": f"{counted(len(panel), 'item')} by {listed(panel.key_names)}, over "
        f"{counted(len(panel.periods), panel.freq)} from {span}.",
        "files": files,
        "warnings": [notice.message for notice in log.notices],
    }


class _Channel:
    """Tells the server of progress, and of how a job ended."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream, self._lock = stream, threading.Lock()
        self._open: list[str] = []

    def send(self, **message: Any) -> None:
        with self._lock:
            print(json.dumps(message, default=str), file=self._stream, flush=True)

    def progress(self, task: str, done: int, total: int) -> None:
        self._open = [each for each in self._open if each != task] + [task] * (done < total)
        if done < total:
            self.send(task=task, done=done, total=total)
        elif self._open:
            self.send(task=self._open[-1], done=0, total=0)

    def announce(self, message: str) -> None:
        self.send(task=message.rstrip("."), done=0, total=0)


def _attempt(shop: Workspace, kind: str, author: str, **arguments: Any) -> dict[str, Any]:
    try:
        return {"state": "done", "result": TASKS[kind](shop.acting_as(author), **arguments)}
    except Question as question:
        return {"state": "question", "error": str(question), "question": question.to_dict()}
    except InputError as error:
        return {"state": "failed", "error": str(error)}
    except MemoryError:
        return {"state": "failed", "error": "This machine has too little memory for the run. Plan by week."}
    except Exception:
        traceback.print_exc()
        return {
            "state": "failed",
            "error": "This is a fault in Shelfcast. The server's terminal has the details.",
        }


def main(folder: str) -> None:
    # Libraries print to stdout as they please, so the messages get a descriptor of their own.
    channel, jobs = _Channel(os.fdopen(os.dup(1), "w")), queue.Queue[str]()
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server, which then ends this process

    def listen() -> None:
        for line in sys.stdin:
            jobs.put(line)
        os._exit(0)  # the server has gone, however it ended

    threading.Thread(target=listen, daemon=True).start()
    shop = Workspace(folder)
    with listening(channel), options_as_flags():
        while True:
            channel.send(**_attempt(shop, **json.loads(jobs.get())))


if __name__ == "__main__":
    main(sys.argv[1])
