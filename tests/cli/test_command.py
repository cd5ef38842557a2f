import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import shelfcast
from shelfcast.cli import main
from shelfcast.cli.terminal import on_terminal
from shelfcast.core.progress import announce, report
from shelfcast.models import CATALOGUE

SALES = "sku,date,sales\n" + "".join(f"007,2025-01-{day:02},{day % 3 + 5}\n" for day in range(1, 29))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text(SALES)

    def command(line):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        return stopped.value.code or 0, *capsys.readouterr()

    return command


def test_help_lists_every_verb_and_imports_none_of_them():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "shelfcast", "--help"], capture_output=True, text=True
    )
    assert all(f"  {verb} " in shown.stdout for verb in (*shelfcast.VERBS, "models"))
    imported = {line.split("|")[-1].strip() for line in shown.stderr.splitlines()}
    assert not imported & {"numpy", "polars", "pydantic", "rich.console"}


def test_help_puts_the_common_options_first_and_fits_80_columns(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    out = run("order --help")[1]
    marks = ["Required:", "--stock ", "Common options:", "--budget", "Output:", "Reading", "--date-order"]
    assert sorted(marks, key=out.index) == marks
    assert max(map(len, out.splitlines())) <= 80


@pytest.mark.parametrize("verb", shelfcast.VERBS)
def test_every_option_of_a_verb_is_in_its_help_with_a_description(run, verb):
    status, out, _ = run(f"{verb} --help")
    assert status == 0
    for name, field in getattr(shelfcast, verb).settings.model_fields.items():
        assert field.description
        assert (name.upper() if field.kw_only is False else f"--{name.replace('_', '-')}") in out


def test_a_forecast_goes_to_the_usual_folder_with_a_summary(run):
    status, out, err = run("forecast sales.csv --model mean:window=3 --horizon 2 --quantiles 0.5,0.975")
    assert status == 0
    assert "2 days" in out
    assert "shelfcast-out" in out
    assert "\x1b" not in out + err
    lines = Path("shelfcast-out/forecast.csv").read_text().splitlines()
    assert lines[0] == "sku,date,mean,std,p50,p97.5,note"
    assert lines[1].startswith("007,2025-01-29,")


def test_a_repeated_list_or_file_loses_none_of_its_values(run):
    Path("first.csv").write_text("sku,date,uplift\n007,2025-01-29,2\n")
    Path("second.csv").write_text("sku,date,uplift\n007,2025-01-30,3\n")
    repeated = (
        "--quantiles 0.1,0.2 --quantiles 0.9 --plan first.csv --plan second.csv --horizon 9 --horizon 3"
    )
    assert run(f"forecast sales.csv --model naive --errors analytic {repeated}")[0] == 0
    table = pl.read_csv("shelfcast-out/forecast.csv")
    assert table.columns[4:7] == ["p10", "p20", "p90"]
    assert table["mean"].to_list() == [12, 18, 6]


def test_what_the_horizon_holds_beyond_the_history_and_the_plan_is_said_first(run):
    Path("plan.csv").write_text("date,event\n2025-01-29,Grand opening\n")
    lines = run("forecast sales.csv --plan plan.csv --model linear --horizon 3")[1].splitlines()
    assert "a time of year that the sales have not shown" in lines[0]
    assert "Grand opening, which the sales history never saw" in lines[1]
    assert "The plan ends on 2025-01-29" in lines[2]
    warnings = json.loads(Path("shelfcast-out/run.json").read_text())["warnings"]
    assert [warning["code"] for warning in warnings[:3]] == ["unseen-season", "unseen-event", "plan-ends"]
    Path("plan.csv").write_text("date,event,uplift\n2025-01-29,Grand opening,2\n")
    assert "never saw" not in run("forecast sales.csv --plan plan.csv --model linear --horizon 3")[1]


def test_choices_are_taken_in_any_letter_case(run):
    assert run("forecast sales.csv --model Mean --format Parquet --freq WEEK --by Total --split None")[0] == 0
    assert pl.read_parquet("shelfcast-out/groups.parquet")["group"].to_list() == ["total"] * 13


def test_the_settings_file_of_the_folder_is_read_and_options_outrank_it(run):
    Path("shelfcast.toml").write_text('sales = "sales.csv"\nmodel = "naive"\nhorizon = 5\nout = "weekly"')
    assert run("forecast --horizon 2")[0] == 0
    record = json.loads(Path("weekly/run.json").read_text())
    assert (record["model"], record["periods"]["count"]) == ("naive", 2)


def test_a_backtest_leaves_the_forecast_in_its_folder(run):
    assert run("forecast sales.csv --model mean --horizon 2 --out .")[0] == 0
    assert run("backtest sales.csv --model mean --model naive --horizon 2 --out .")[0] == 0
    assert pl.read_csv("accuracy.csv")["model"].to_list() == ["mean", "naive"]
    assert Path("forecast.csv").exists()
    assert Path("sales.csv").read_text() == SALES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forecast", "needs SALES"),
        ("forecast absent.csv", "absent.csv was not found"),
        ("forecast empty.csv", "empty.csv is empty"),
        ("forecast words.csv", "row 2"),
        ("forecast sales.csv --target units", "units"),
        ("forecast sales.csv --model prophet", "no model called 'prophet'"),
        ("forecast sales.csv --horizon soon", "--horizon cannot be 'soon'"),
        ("forecast sales.csv --quantiles ,", "--quantiles"),
        ("forecast sales.csv --horzion 3", "--horizon"),
        ("forecast sales.csv --by colour", "colour"),
        ("forecast sales.csv --out sales.csv", "not a folder"),
        ("forecast sales.csv --load-model absent", "not a saved model"),
        ("forecast sales.csv --out=", "--out was given an empty path"),
        ("forecast sales.csv --plan=", "--plan was given an empty path"),
        pytest.param(f"forecast {'x' * 300}", "too long", id="long name"),
        ("forecast sales.csv --model mean:seed=-1", "cannot be -1"),
        ("forecast sales.csv --model boosting:learning_rate=nan", "finite"),
        ("check sales.csv --country NYSE", "no holiday calendar"),
        ("order sales.csv", "needs --stock"),
        ("forcast sales.csv", "forecast"),
        ("models prophet", "no model called"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_writes_nothing(run, line, message):
    Path("empty.csv").touch()
    Path("words.csv").write_text("sku,date,sales\nA,2025-01-01,many\nA,2025-01-02,few\n")
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert message in err
    assert not Path("shelfcast-out").exists()


def test_models_lists_the_catalogue_and_describes_each(run):
    listed = run("models")[1]
    for name in CATALOGUE:
        assert f"\n{name} " in f"\n{listed}"
        assert "seed=0" in run(f"models {name}")[1]


def test_without_a_terminal_only_announcements_are_printed_and_each_once(capsys):
    with on_terminal():
        report("Fitting", 1, 2)
        announce("Compiling.")
        announce("Compiling.")
    assert capsys.readouterr() == ("", "Compiling.\n")


def test_the_demo_does_not_displace_the_users_own_sales(run):
    assert run("demo --model mean --out .")[0] == 2
    assert Path("sales.csv").read_text() == SALES


def test_the_demos_files_are_templates_that_give_the_same_orders(run):
    assert run("demo --model mean")[0] == 0
    files = " ".join(
        f"--{name} shelfcast-demo/{name}.csv" for name in ("plan", "items", "stock", "incoming", "suppliers")
    )
    assert run(f"order shelfcast-demo/sales.csv {files} --model mean --horizon 13")[0] == 0
    assert Path("shelfcast-out/orders.csv").read_bytes() == Path("shelfcast-demo/orders.csv").read_bytes()
    assert pl.read_csv("shelfcast-demo/orders.csv")["order"].sum() > 0
