"""The stored format, and what is left after a rival, a kill or a full disk."""

import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from shelfcast import Decision, InputError, Workspace
from shelfcast.workspace import schema
from tests.workspace.shops import RATES, by_sku, run

# It waits until it is told to start, and kills itself before the statement with the given beginning.
APPROVE = """
import os, sys, sqlalchemy as sa, shelfcast
shop = shelfcast.Workspace()
@sa.event.listens_for(sa.Engine, "before_cursor_execute")
def die(connection, cursor, statement, *rest):
    if statement.startswith(sys.argv[1]):
        os.kill(os.getpid(), 9)
print(flush=True), input()
print(*shop.orders.approve().orders)
"""


def state(shop):
    return (
        shop.orders.table()["status"].to_list(),
        by_sku(shop.orders.lines(), "open"),
        len(shop.decisions.all()),
    )


@contextmanager
def before_each_statement(act):
    def listener(*_):
        act()

    for event in ("before_cursor_execute", "commit"):
        sa.event.listen(sa.Engine, event, listener)
    try:
        yield
    finally:
        for event in ("before_cursor_execute", "commit"):
            sa.event.remove(sa.Engine, event, listener)


def test_the_migrations_make_todays_tables_and_a_newer_format_is_refused(either):
    with either._store.writing() as db:
        context = MigrationContext.configure(
            db.connection, opts={"version_table": schema.FORMAT_TABLE, "compare_type": False}
        )
        assert compare_metadata(context, schema.metadata) == []
        db.execute(sa.text(f"UPDATE {schema.FORMAT_TABLE} SET version_num = '{schema.FORMAT + 1}'"))
    for opening in (Workspace, Workspace.init):
        with pytest.raises(InputError, match="newer Shelfcast") as refusal:
            opening()
        assert "s3cret" not in str(refusal.value)


def test_a_killed_approval_leaves_nothing_and_two_at_once_make_each_order_once(either):
    either.decisions.save(Decision.setting(moq=1))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    killed, *rivals = (
        subprocess.Popen([sys.executable, "-c", APPROVE, point], **pipes)
        for point in ("INSERT INTO shelfcast_events", "never", "never")
    )
    for process in (killed, *rivals):
        process.stdout.readline()
    killed.communicate("\n")
    assert (killed.returncode, state(either)) == (-9, ([], {}, 1))
    for process in rivals:
        print(file=process.stdin, flush=True)
    assert sorted(process.communicate()[0] for process in rivals) == ["\n", "PO-0001 PO-0002\n"]
    assert state(either) == (["approved"] * 2, RATES, 1)


def test_the_files_at_any_moment_hold_a_whole_state(shop, tmp_path_factory):
    """A kill leaves the files as they are, so a copy before each statement stands for a kill there."""
    copies, parent = [], tmp_path_factory.mktemp("copies")

    def copy():
        copies.append(folder := parent / str(len(copies)))
        folder.mkdir()
        for file in Path().glob("shelfcast.*"):
            shutil.copy(file, folder)

    states = [state(shop)]
    for act in (shop.orders.approve, shop.orders.receive):
        with before_each_statement(copy):
            act()
        states.append(state(shop))
    assert sum(Path(folder, "shelfcast.db-journal").exists() for folder in copies) > 20
    found = [states.index(state(Workspace(folder))) for folder in copies]
    assert found == sorted(found)


def test_a_failure_at_any_statement_leaves_no_half_order(either):
    for failing in count():
        statements = count()

        def fail(failing=failing, statements=statements):
            if next(statements) == failing:
                raise sa.exc.OperationalError("", (), OSError("No space left on device"))

        try:
            with before_each_statement(fail):
                either.orders.approve()
            break
        except InputError:
            assert either.orders.table().is_empty()
    assert (failing > 10, state(either)) == (True, (["approved"] * 2, RATES, 0))


@pytest.mark.parametrize("room", [0, 16_000])
def test_a_full_disk_loses_nothing(shop, room):
    """No file can grow past ``room`` bytes, so writes fail at one place or another in each piece of work."""
    shop.decisions.save(Decision.setting(moq=1))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        for act in (lambda: run(shop), shop.orders.approve, lambda: shop.decisions.undo(1)):
            with pytest.raises(InputError, match=r"Cannot (write to|read from)"):
                act()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (state(shop), len(shop.runs.all())) == (([], {}, 1), 1)
    assert [path.name for path in Path("runs").glob("[!.]*")] == ["0001-order"]
    assert len(shop.orders.approve().orders) == 2


@pytest.mark.parametrize("number", range(1, schema.FORMAT + 1))
def test_the_sample_of_each_format_opens_whole(number):
    shutil.unpack_archive(Path(__file__).with_name("samples") / f"workspace-{number}.zip")
    shop = Workspace()
    with shop._store.reading() as db:
        assert all(db.rows(table.select()) for table in schema.metadata.tables.values())
    assert shop.orders.table()["status"].to_list() == ["part received", "approved"]
    assert by_sku(shop.proposals.lines(), "quantity")["A"] == 77
    assert (len(shop.decisions.all()), shop.users.get("buyer").role) == (4, "approver")
    later = run(shop, 1)
    assert by_sku(later, "incoming") == {"007": 30, "7": 5, "A": 30, "=B": 40}
    assert later.forecast.mean[:, 0].round().tolist() == [10, 19, 50, 45]
    assert later.orders.inputs.stock.terms.pack_size[-1] == 7
