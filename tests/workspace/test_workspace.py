import io
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import shelfcast
from benchmarks.workspace import play_weeks
from shelfcast import Decision, InputError, Workspace
from shelfcast.workspace.users import User
from tests.workspace.shops import QUICK, RATES, by_sku, day, run, sales, stock


def test_the_weekly_round_by_command(command):
    sales().write_csv("sales.csv")
    stock().write_csv("stock.csv")
    assert "not a workspace" in command("po", "list", status=2)
    command("init")
    Workspace().settings.update(QUICK)
    assert "po approve --all" in command("order", "--out", "copy")
    assert Path("copy/orders.csv").read_bytes() == Path("runs/0001-order/orders.csv").read_bytes()
    assert not Path("shelfcast-out").exists()
    assert "Say what to approve" in command("po", "approve", status=2)
    command("po", "edit", "--item", "=B=41")
    assert "Approved 2 orders" in command("po", "approve", "--all", "--author", "bob")
    assert "nothing left" in command("po", "approve", "--all")
    command("po", "send", "--all")
    command("po", "receive", "PO-0002", "--item", "A=12")
    command("po", "cancel", "1")
    listed = pl.read_csv(io.StringIO(command("po", "list", "--format", "csv")))
    assert listed["status", "units", "received", "author"].rows() == [
        ("cancelled", 30, 0, "bob"),
        ("part received", 71, 12, "bob"),
    ]
    command("decide", "set", "supplier=Acme", "--review-days", "14", "--reason", "every other week")
    assert "every other week" in command("decide", "list")
    sales(1).write_csv("later.csv")
    command("order", "later.csv")
    assert "setting" in command("show", "changes")
    for name in ("suppliers", "classes", "runs", "history"):
        assert len(command("show", name).splitlines()) > 1
    command("track")
    assert Workspace().runs.latest("track").table("tracking")["actual"][0] == 100


def test_the_book_balances_week_after_week(tmp_path):
    days = pl.date_range(day(-63), day(27), eager=True)
    sold = pl.DataFrame({"sku": list("ABCDEFGH")}).join(days.alias("date").to_frame(), how="cross")
    weeks = play_weeks(sold.with_columns(sales=pl.struct("sku", "date").hash(1) % 7), 3, tmp_path)
    assert weeks["lines_at_fault"].to_list() == [0] * 3
    assert weeks["received"].sum() > 0


def test_a_verb_given_a_workspaces_settings_runs_inside_it(shop):
    shop.orders.approve()
    assert not by_sku(shelfcast.order(sales(), stock=stock(), config="shelfcast.toml"))
    assert by_sku(shelfcast.order(sales(), stock=stock(), **QUICK)) == RATES
    assert [each.id for each in shop.runs.all()] == [2, 1]


def test_a_stored_run_gives_back_what_it_worked_out(shop):
    shop.decisions.save(Decision.override({"sku": "A"}, percent=10))
    made, kept = run(shop), Workspace().runs.latest()
    assert kept.orders.table.equals(made.orders.table)
    assert (kept.forecast.grid == made.forecast.grid).all()
    assert kept.baseline[:, 0].tolist() == [10, 20, 40, 30]
    assert kept.history("A").rows()[-1] == (day(-7), 30)
    assert (kept.notices, kept.table("schedule")["sku"][0]) == (made.notices, "007")


def test_a_run_that_fails_leaves_the_last_in_place(shop):
    with pytest.raises(InputError, match="series went from 4 to 1"):
        run(
            shop,
            sales=sales().filter(sku="A"),
            strict=True,
            overrides=pl.DataFrame({"sku": ["A"], "total": 1}),
        )
    assert ([each.id for each in shop.runs.all()], shop.decisions.all()) == ([1], [])
    assert [path.name for path in Path("runs").glob("[!.]*")] == ["0001-order"]


def test_init_keeps_a_settings_file_and_changes_keep_its_comments():
    Path("shelfcast.toml").write_text('# mine\nsales = "a.csv"  # weekly\n\n[order]\nbudget = 5\n')
    shop = Workspace.init()
    shop.settings.update({"stock": Path("b.csv"), "budget": 7})
    shop.settings.update({"company": 'The "Shop"'}, "workspace")
    before = Path("shelfcast.toml").read_text()
    for wrong in ({"service_level": 95}, {"servce_level": 0.9}, {"stock": stock()}):
        with pytest.raises(InputError):
            shop.settings.update(wrong)
    assert Workspace.init().settings.path.read_text() == before
    assert before.startswith('# mine\nsales = "a.csv"  # weekly\n')
    assert (shop.settings.inputs(), shop.settings.read()["order"]) == (
        {"sales": "a.csv", "stock": "b.csv"},
        {},
    )


def test_documents_have_both_addresses_and_users_text_stays_text(shop):
    name = "=cmd|' /C calc'!A0"
    pl.DataFrame({"supplier": [name], "address": ["1 Mill Lane"], "currency": ["USD"]}).write_csv(
        "suppliers.csv"
    )
    shop.settings.update(
        {"company": "Corner Shop", "address": "2 High Street", "currency": "EUR"}, "workspace"
    )
    run(shop, stock=stock(supplier=name, supplier_sku=["@a", "b", "c", "d"]), suppliers="suppliers.csv")
    shop.orders.approve()
    cells = [cell for row in openpyxl.load_workbook(shop.export(format="xlsx")[0]).active for cell in row]
    texts = "\n".join(str(cell.value) for cell in cells if cell.data_type == "s")
    assert all(text in texts for text in (name, "1 Mill Lane", "2 High Street", "USD", "@a", "=B"))
    exported = shop.export(format="odoo", out="erp")[0].read_text()
    assert f"'{name}" in exported
    assert ",=" not in exported
    assert shop.export()[0].read_bytes().startswith(b"%PDF")


def test_a_backup_unpacks_to_the_same_workspace(either, tmp_path):
    stock().write_csv("stock.csv")
    either.settings.update({"stock": "stock.csv"})
    either.users.save(User("bob", "planner", "hash"))
    either.orders.approve()
    with zipfile.ZipFile(either.backup()) as archive:
        archive.extractall(tmp_path / "restored")
    restored = Workspace(tmp_path / "restored")
    assert "s3cret" not in restored.settings.path.read_text()
    assert restored.history().equals(either.history())
    assert restored.users.get("bob") == User("bob", "planner", "hash")
    assert by_sku(restored.order(sales=sales()), "incoming") == RATES


def test_pruning_keeps_what_track_needs(shop):
    run(shop, 1)
    before = shop.run("track", sales=sales(4), keep=False).to_frame()
    assert [each.id for each in shop.prune(1)] == [1]
    assert {path.name for path in Path("runs/0001-order").glob("[!.]*")} == {
        "run.json",
        "forecast.parquet",
        "orders.parquet",
    }
    assert shop.run("track", sales=sales(4)).to_frame().equals(before)
    with pytest.raises(InputError, match="Run 1 was pruned"):
        shop.orders.approve(1)


def test_a_moved_workspace_works_and_one_without_its_database_is_refused(shop, tmp_path_factory):
    moved = shutil.copytree(shop.folder, tmp_path_factory.mktemp("moved") / "a shop #1 100%")
    assert len(Workspace(moved / "runs").orders.approve().orders) == 2
    (moved / "shelfcast.db").unlink()
    with pytest.raises(InputError, match="missing or empty"):
        Workspace(moved)


def test_help_and_the_verbs_load_no_database_library():
    code = "import sys, shelfcast.cli.commands; shelfcast.order; "
    code += "print({'sqlalchemy', 'alembic'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_allocated_moves_become_transfers_and_accepted_markdowns_become_the_plan(tmp_path):
    shop, options = Workspace.init(tmp_path), {"model": "mean", "errors": "analytic"}
    sold = sales().filter(sku="007").with_columns(store=pl.lit("A"))
    sold = pl.concat([sold, sold.with_columns(store=pl.lit("B"), sales=1)], how="vertical_relaxed")
    items = pl.DataFrame({"sku": ["007"], "price": 80, "unit_cost": 30, "end_date": day(27)})
    held = pl.DataFrame({"store": ["A", "B"], "sku": "007", "on_hand": [0, 500]})
    options |= {"sales": sold, "stock": held, "items": items}
    units = shop.run("allocate", **options).to_frame()["quantity"].item()
    shop.orders.approve()
    assert shop.orders.table()["supplier", "destination", "units"].rows() == [("B", "A", units)]
    assert shop.run("allocate", **options).to_frame("allocation")["incoming"].to_list() == [units, 0]
    options |= {"stock": held.with_columns(on_hand=500)}
    shop.run("markdown", elasticity=-2, **options)
    for _ in range(2):
        shop.decisions.accept_markdowns()
    assert len(shop.decisions.all()) == 1
    assert shop.run("check", sales=sold, items=items).panel.drivers[-1].values[0, -1] > 1
