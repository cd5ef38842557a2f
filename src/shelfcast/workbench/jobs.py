"""Long work, done in a process of its own so that the server stays quick and the work can be cancelled."""

import json
import secrets
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from shelfcast.core.errors import InputError

IDLE_SECONDS = 600  # long enough to answer questions or try promotions without loading everything again
RUNS = ("run", "demo", "season")  # the jobs that make a plan
_DIED = "The work stopped without a message. The machine may have run out of memory."


class Busy(InputError):
    """A run is under way, and only one job is done at a time."""


@dataclass
class Job:
    """One of `worker.TASKS`. ``inputs`` is the version of the files and settings that it was started with."""

    kind: str
    inputs: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    state: Literal["running", "done", "question", "failed", "cancelled"] = "running"
    task: str = "Starting"
    done: int = 0
    total: int = 0
    error: str | None = None
    question: dict[str, Any] | None = None
    result: dict[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Jobs:
    """Starts the worker when there is work, and follows it. ``on_done`` runs before a job shows as done."""

    def __init__(self, folder: Path, on_done: Callable[[Job], None]) -> None:
        self.folder, self._on_done = folder, on_done
        self.latest: Job | None = None
        self._process: subprocess.Popen[str] | None = None
        self._idle: threading.Timer | None = None
        self._lock = threading.RLock()

    @property
    def running(self) -> Job | None:
        return self.latest if self.latest and self.latest.state == "running" else None

    def start(self, kind: str, inputs: str, **arguments: Any) -> Job:
        """A run is never displaced. Any other job that is still going gives way to the new one."""
        with self._lock:
            if self.running and self.running.kind in RUNS:
                raise Busy("A run is under way. Wait for it, or cancel it on the Data screen.")
            self.cancel()
            if self._idle:
                self._idle.cancel()
            if self._process is None or self._process.poll() is not None:
                # -P keeps the workspace, which holds uploaded files, off the worker's import path.
                command = [sys.executable, "-P", "-m", "shelfcast.workbench.worker", str(self.folder)]
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="ascii")
            self.latest, process = Job(kind, inputs), self._process
            assert process.stdin
            print(json.dumps({"kind": kind, **arguments}, default=str), file=process.stdin, flush=True)
            threading.Thread(target=self._follow, args=(self.latest, process), daemon=True).start()
            return self.latest

    def cancel(self) -> None:
        with self._lock:
            if job := self.running:
                job.state = "cancelled"
                self.stop()

    def stop(self) -> None:
        """End the worker. A run is published in one step, so killing it leaves the last one whole."""
        with self._lock:
            process, self._process = self._process, None
            if process:
                process.kill()
                process.wait()
                assert process.stdin
                process.stdin.close()

    def _follow(self, job: Job, process: "subprocess.Popen[str]") -> None:
        assert process.stdout
        ending: dict[str, Any] = {"state": "failed", "error": _DIED}
        for line in process.stdout:
            if not line.endswith("\n"):  # it was killed in the middle of a message
                break
            if "state" in (message := json.loads(line)):
                ending = message
                break
            vars(job).update(message)
        if ending["state"] == "done":
            job.result, job.task, job.total = ending["result"], "Finishing", 0
            try:
                self._on_done(job)
            except (InputError, OSError) as error:
                ending = {"state": "failed", "error": str(error)}
        with self._lock:
            if job.state != "running":
                return
            vars(job).update(ending)
            # A run leaves much memory behind, so its worker ends at once.
            self._idle = threading.Timer(0 if job.kind in RUNS else IDLE_SECONDS, self._stop_if_idle, [job])
            self._idle.daemon = True
            self._idle.start()

    def _stop_if_idle(self, job: Job) -> None:
        with self._lock:
            if self.latest is job:
                self.stop()
