import errno
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

from shelfcast.core.errors import InputError
from shelfcast.storage.atomic_folder import WORK, check_writable, locked_for_reading, publish
from shelfcast.storage.table_files import write_table

NAMES = ("forecast.csv", "orders.csv", "plan.xlsx")


def put(folder, text, names=NAMES, inputs=(), record="run.json"):
    files = {name: lambda path: path.write_text(text) for name in names}
    return publish(folder, files, record, {"text": text}, inputs)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def leftovers(folder):
    return [path.name for path in (folder / WORK).iterdir() if path.name != "lock"]


def test_a_run_replaces_the_earlier_one_and_leaves_none_of_its_files(tmp_path):
    put(tmp_path, "old")
    put(tmp_path, "new", ["forecast.parquet"])
    assert set(contents(tmp_path)) == {"forecast.parquet", "run.json"}
    assert not leftovers(tmp_path)


def test_another_verb_and_the_users_files_share_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text("mine")
    put(Path(), "order")
    put(Path(), "backtest", ["accuracy.csv"], record="backtest.json")
    put(Path(), "again")
    found = contents(tmp_path)
    assert (found["sales.csv"], found["accuracy.csv"], found["orders.csv"]) == ("mine", "backtest", "again")


@pytest.mark.parametrize("names", [NAMES, ["forecast.csv"]])
@pytest.mark.parametrize("earlier_run", [True, False])
def test_a_table_that_is_not_as_we_wrote_it_is_never_lost(tmp_path, names, earlier_run):
    if earlier_run:
        put(tmp_path, "old")
    for edit in ("first edit", "second edit"):
        (tmp_path / "orders.csv").write_text(edit)
        put(tmp_path, "new", names)
        if "orders.csv" not in names and not earlier_run:
            assert (tmp_path / "orders.csv").read_text() == edit
            return
    assert {"first edit", "second edit"} <= set(contents(tmp_path).values())


def test_an_edited_workbook_keeps_its_name_run_after_run(tmp_path):
    put(tmp_path, "old")
    (tmp_path / "plan.xlsx").write_text("edited")
    for text in ("second", "third"):
        published = put(tmp_path, text)
        assert (contents(tmp_path)["plan.xlsx"], contents(tmp_path)["plan.new.xlsx"]) == ("edited", text)
    assert "plan.new.xlsx" in published.notices[0].message
    (tmp_path / "plan.new.xlsx").write_text("edited too")
    put(tmp_path, "fourth")
    workbooks = {name: text for name, text in contents(tmp_path).items() if name.endswith(".xlsx")}
    assert workbooks == {"plan.xlsx": "edited", "plan.new.xlsx": "edited too", "plan.new-2.xlsx": "fourth"}


def test_an_input_with_a_results_name_stops_the_run(tmp_path):
    (tmp_path / "orders.csv").write_text("my order lines")
    with pytest.raises(InputError, match="an input file of yours"):
        put(tmp_path, "new", inputs=[tmp_path / "orders.csv"])
    assert contents(tmp_path) == {"orders.csv": "my order lines"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), PermissionError(errno.EACCES, "open in Excel")])
@pytest.mark.parametrize("at", range(8))
def test_a_failure_at_any_rename_puts_the_earlier_files_back(tmp_path, monkeypatch, failure, at):
    put(tmp_path, "old")
    before, rename, calls = contents(tmp_path), Path.rename, iter(range(100))

    def failing(source, target):
        if next(calls) == at:
            raise failure
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises((KeyboardInterrupt, InputError)):
        put(tmp_path, "new")
    assert contents(tmp_path) == before
    assert not leftovers(tmp_path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("name", ["forecast.csv", "forecast.parquet"])
def test_a_full_disk_is_a_message_and_the_earlier_files_stay(tmp_path, name):
    def onto_full_disk(path):
        path.symlink_to("/dev/full")
        write_table(pl.DataFrame({"mean": range(50_000)}), path)

    put(tmp_path, "old")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="No space left"):
        publish(tmp_path, {name: onto_full_disk}, "run.json", {})
    assert contents(tmp_path) == before
    assert not leftovers(tmp_path)


KILLED = """
import os, signal, sys
from pathlib import Path
from shelfcast.storage.atomic_folder import publish

steps = iter(range(100))
def dying(work):
    def step(*args):
        if next(steps) == int(sys.argv[2]):
            os.kill(os.getpid(), signal.SIGKILL)
        return work(*args)
    return step

Path.rename = dying(Path.rename)
write = dying(lambda path: path.write_text("new"))
publish(Path(sys.argv[1]), dict.fromkeys(["forecast.csv", "orders.csv", "plan.xlsx"], write), "run.json", {})
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("at", [1, 5, 9])
def test_a_killed_run_is_undone_and_cleared_away(tmp_path, at):
    put(tmp_path, "old")
    before = contents(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(at)]).returncode == -signal.SIGKILL
    assert at > 2 or contents(tmp_path) == before
    assert not {"old", "new"} <= set(contents(tmp_path).values())
    with locked_for_reading(tmp_path):
        assert contents(tmp_path) == before
    put(tmp_path, "later")
    assert not leftovers(tmp_path)


def test_runs_into_one_folder_do_not_mix(tmp_path):
    def run_and_look(number):
        put(tmp_path, str(number), NAMES[: 1 + number % 3])
        with locked_for_reading(tmp_path):
            found = contents(tmp_path)
        record = json.loads(found.pop("run.json"))
        assert found == dict.fromkeys(record["files"], record["text"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_and_look, range(16)))


def test_a_place_that_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a folder"):
        check_writable(tmp_path / "file" / "out")
    check_writable(tmp_path / "a" / "b")
    assert not (tmp_path / "a").exists()
    (tmp_path / "locked").mkdir(mode=0o500)
    if not os.access(tmp_path / "locked", os.W_OK):
        with pytest.raises(InputError, match="Permission denied"):
            check_writable(tmp_path / "locked" / "out")
