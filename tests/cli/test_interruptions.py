"""Real processes of the command, stopped while they write over an earlier run."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest

import shelfcast
from shelfcast.storage.atomic_folder import WORK, digest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# The command, which says when it has written its first file and waits there for a line on stdin.
PAUSING = """
import signal, sys
from shelfcast.cli import main, terminal

def progress(display, task, done, total):
    if (task, done) == ("Writing", 1):
        print("writing", flush=True)
        sys.stdin.readline()

signal.signal(signal.SIGINT, signal.default_int_handler)
terminal._Display.progress = progress
main()
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Makes an earlier run in `out`, and gives a function that starts another and lets it begin to write."""
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text(
        "sku,date,sales\n" + "".join(f"A,2025-01-{day},{day}\n" for day in range(10, 30))
    )
    shelfcast.forecast("sales.csv", model="mean", horizon=1, out="out")

    def started(*options):
        command = [
            sys.executable,
            "-c",
            PAUSING,
            "forecast",
            "sales.csv",
            "--model=mean",
            "--out=out",
            *options,
        ]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
        assert process.stdout.readline() == "writing\n"
        return process

    with ExitStack() as stack:
        yield started


def files():
    return {path.name: digest(path) for path in Path("out").iterdir() if path.is_file()}


def leftovers():
    return [path for path in Path("out", WORK).iterdir() if path.name != "lock"]


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_signal_leaves_the_earlier_run_whole_and_no_traceback(start, name, status):
    before, process = files(), start("--horizon=2")
    process.send_signal(getattr(signal, name))
    assert process.wait() == status
    assert "Traceback" not in process.stderr.read()
    assert files() == before
    assert bool(leftovers()) == (name == "SIGKILL")
    shelfcast.forecast("sales.csv", model="mean", horizon=3, out="out")
    assert (len(pl.read_csv("out/forecast.csv")), leftovers()) == (3, [])


@pytest.mark.skipif(sys.platform != "linux", reason="sets a limit on another process")
def test_running_out_of_room_is_a_message_and_leaves_the_earlier_run_whole(start):
    resource = pytest.importorskip("resource")
    before, process = files(), start("--horizon=2")
    resource.prlimit(
        process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000)
    )  # the tables fit, the report does not
    errors = process.communicate("\n")[1]
    assert process.returncode == 2
    assert "Earlier results are unchanged" in errors
    assert "Traceback" not in errors
    assert (files(), leftovers()) == (before, [])


def test_of_two_overlapping_runs_the_one_that_ends_last_stands_alone(start):
    slow = start("--horizon=2")
    shelfcast.forecast("sales.csv", model="mean", horizon=3, out="out", format="parquet")
    slow.communicate("\n")
    found = files()
    del found["run.json"]
    assert (slow.returncode, leftovers()) == (0, [])
    assert found == json.loads(Path("out/run.json").read_text())["files"]
    assert len(pl.read_csv("out/forecast.csv")) == 2
