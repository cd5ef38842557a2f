"""Sales from SQL databases and results into them, on SQLite and on a PostgreSQL server started here."""

import traceback
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import shelfcast
from shelfcast.api import distributed
from shelfcast.api.distributed.sources import InMemorySource
from shelfcast.cli import main
from shelfcast.core.errors import InputError, without_passwords
from shelfcast.io.tables import databases
from shelfcast.io.tables.table import read_table
from shelfcast.storage import databases as results
from tests.postgresql import PASSWORD, free_port, sql

QUICK = {"model": "mean", "horizon": 2, "errors": "analytic"}


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, sales):
    """A database with the table `sales`."""
    url = "sqlite:///shop.db" if request.param == "sqlite" else request.getfixturevalue("postgresql")
    sql(url, "CREATE TABLE sales (store text, sku text, date date, sales integer)")
    rows = sales.with_columns(pl.col("date").cast(pl.String)).rows()
    sql(url, f"INSERT INTO sales VALUES {', '.join(map(repr, rows))}")
    return url


def tables(url):
    return set(sa.inspect(sa.create_engine(url, poolclass=sa.NullPool)).get_table_names())


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_a_table_a_view_and_a_query_read_as_the_frame_does(url, sales, monkeypatch):
    monkeypatch.setattr(databases, "BATCH_ROWS", 100)
    odd = 'my "sales"; DROP TABLE sales --%s.x'
    sql(url, f"""CREATE VIEW "{odd.replace('"', '""')}" AS SELECT * FROM sales""")
    query = "SELECT * FROM sales WHERE store <> :store AND sku NOT LIKE '%x' -- all of them"
    bound = {"url": url, "query": query, "parameters": {"store": "x' OR 'a'='b"}}
    expected = shelfcast.check(sales).to_frame("check_series")
    for source in (f"{url}#sales", f"{url}#SALES", f"{url}#{odd}", {"url": url, "table": "sales"}, bound):
        assert_frame_equal(shelfcast.check(source).to_frame("check_series"), expected)


def test_a_settings_file_gives_a_query_and_sqlite_paths_start_at_its_folder(sales):
    Path("shop").mkdir()
    results.store(
        "sqlite:///shop/shop.db", "test", {"sold": sales, "goods": pl.DataFrame({"sku": ["A"], "brand": "x"})}
    )
    Path("shop/shelfcast.toml").write_text(
        'items = "sqlite:///shop.db#goods"\nto_database = "sqlite:///results.db"\n'
        '[sales]\nurl = "sqlite:///shop.db"\nquery = "SELECT * FROM sold WHERE store = :s;"\n'
        'parameters = { s = "east" }\n'
    )
    checked = shelfcast.check(config="shop/shelfcast.toml")
    assert checked.panel.items["brand"].to_list() == [None, None, "x", None]
    assert sql("sqlite:///shop/results.db", "SELECT count(*) FROM check_series") == [(4,)]


def test_postgresql_types_arrive_exactly(postgresql):
    sql(
        postgresql,
        "CREATE SCHEMA shop",
        "CREATE TABLE shop.t "
        "(id numeric, u uuid, code char(3), at timestamptz, n numeric(9,3), ok bool, a int[])",
        "INSERT INTO shop.t SELECT 123456789012345678 + g, '00000000-0000-0000-0000-00000000000a', '07', "
        "'2024-01-31 23:30-05', 1.125, true, '{1,2}' FROM generate_series(0, 1) g",
    )
    table = read_table(f"{postgresql}?options=-ctimezone%3DAmerica/New_York#shop.t")
    assert table.text("id").to_list() == ["123456789012345678", "123456789012345679"]
    assert [table.cell(0, c) for c in ("u", "code")] == ["00000000-0000-0000-0000-00000000000a", "07"]
    assert (table.dates("at")[0].item(), table.numbers("n")[0], table.numbers("ok")[0]) == (
        date(2024, 1, 31),
        1.125,
        1,
    )


def test_a_date_that_never_comes_is_blank(postgresql):
    query = "SELECT 1 AS n, d::date, d::timestamp AS t FROM unnest(ARRAY['infinity', NULL, '2024-01-31']) d"
    table = read_table({"url": postgresql, "query": query})
    assert table.dates("d").tolist() == table.dates("t").tolist() == [None, None, date(2024, 1, 31)]


def test_a_sqlite_column_may_change_its_type_between_batches(monkeypatch):
    monkeypatch.setattr(databases, "BATCH_ROWS", 2)
    rows = "(7, NULL), (8, NULL), ('007', 1), ('x', 2), (9, 1.125), (9, 3)"
    sql("sqlite:///a.db", "CREATE TABLE t (sku, qty)", f"INSERT INTO t VALUES {rows}")
    table = read_table("sqlite:///a.db#t")
    assert table.text("sku").to_list() == ["7", "8", "007", "x", "9", "9"]
    assert table.numbers("qty")[2:].tolist() == [1, 2, 1.125, 3]


def test_a_query_cannot_write(postgresql):
    sql(postgresql, "CREATE SEQUENCE s")
    with pytest.raises(InputError, match="read-only"):
        read_table({"url": postgresql, "query": "SELECT nextval('s')"})


def test_a_large_chain_streams_as_from_parquet(url, sales, monkeypatch):
    monkeypatch.setattr(distributed, "SPLIT_ROWS", 100)
    monkeypatch.setattr(databases, "BATCH_ROWS", 100)
    monkeypatch.setattr(InMemorySource, "shares", None)  # the sales are never read whole
    sales.write_parquet("sales.parquet")
    streamed = shelfcast.forecast(f"{url}#sales", **QUICK, to_database=url)
    assert_frame_equal(streamed.to_frame(), shelfcast.forecast("sales.parquet", **QUICK).to_frame())
    assert sql(url, "SELECT count(*) FROM forecast") == [(24,)]


def test_values_and_names_are_written_exactly(url):
    keys = ["007", "", None, "茶 ", "a'); DROP TABLE sales; --", 'x,"y"\n\\.']
    table = pl.DataFrame(
        {'my "sku" %(x)s': keys, "Date": "key", "date": date(2024, 2, 29), "mean": 0.1 + 0.2}
    )
    table = table.with_columns(id=2**62 + 1, none=float("nan"), cost=pl.lit(Decimal("1.25")))
    for _ in range(2):
        results.store(url, "run", {"forecast": table})
    rows = sql(url, "SELECT * FROM forecast")
    assert [row[0] for row in rows] == keys
    assert (rows[0][1], str(rows[0][2]), *rows[0][3:]) == (
        "key",
        "2024-02-29",
        0.1 + 0.2,
        2**62 + 1,
        None,
        1.25,
    )


def test_only_our_own_tables_are_replaced(url, stock):
    sql(url, "CREATE TABLE orders (id integer)", "INSERT INTO orders VALUES (1)")
    run = shelfcast.order(f"{url}#sales", stock=stock, **QUICK, to_database=url)
    assert sql(url, 'SELECT sum("order") FROM shelfcast_orders') == [(run.to_frame()["order"].sum(),)]
    assert [notice.code for notice in run.in_databases[0].notices] == ["table-kept"]
    sql(url, "CREATE VIEW mine AS SELECT * FROM forecast", "DROP TABLE totals", "CREATE TABLE totals (x int)")
    shelfcast.check(f"{url}#sales", to_database=url)
    shelfcast.forecast(f"{url}#sales", **QUICK | {"horizon": 3}, to_database=url)
    assert sql(url, "SELECT * FROM orders") == [(1,)]
    assert (
        sql(url, "SELECT count(*) FROM mine") == sql(url, "SELECT count(*) FROM shelfcast_totals") == [(36,)]
    )
    assert {"check_series", "totals"} <= tables(url)
    assert "shelfcast_orders" not in tables(url)


def test_a_failure_among_the_tables_leaves_database_and_folder_as_they_were(url, sales, monkeypatch):
    def state():
        return files("out"), {name: sql(url, f"SELECT * FROM {name}") for name in tables(url)}

    shelfcast.forecast(sales, **QUICK, out="out", to_database=url)
    before, fill = state(), results.fill_table

    def failing(connection, table, rows):
        if table.name == "series":
            lose = "SELECT pg_terminate_backend(pg_backend_pid())"
            connection.exec_driver_sql(
                lose if url.startswith("postgresql") else "SELECT abs(-9223372036854775808)"
            )
        fill(connection, table, rows)

    monkeypatch.setattr(results, "fill_table", failing)
    with pytest.raises(InputError, match="Cannot write to"):
        shelfcast.forecast(sales, **QUICK, quantiles=[0.3], out="out", to_database=url)
    assert state() == before


def test_a_connection_lost_among_the_rows_is_an_error_not_a_shorter_history(postgresql):
    query = "SELECT g, g = 5000 AND pg_terminate_backend(pg_backend_pid()) FROM generate_series(1, 99999) g"
    with pytest.raises(InputError, match="Cannot read from"):
        read_table({"url": postgresql, "query": query})


@pytest.mark.parametrize("option", ["--items", "--to-database", "--scenario", "--horizon"])
@pytest.mark.parametrize("login", [f"ann:{PASSWORD}@", f"ann:x@{PASSWORD}@", f"ann:x#/ {PASSWORD}@"])
def test_a_refused_connection_gives_status_2_and_no_password(sales, option, login, capsys):
    sales.write_csv("sales.csv")
    address = f"postgresql://{login}127.0.0.1:{free_port()}/shop?password={PASSWORD}#items"
    with pytest.raises(SystemExit) as stop:
        main(["forecast", "sales.csv", "--model", "mean", option, address])
    assert stop.value.code == 2
    assert PASSWORD not in "".join(capsys.readouterr())
    assert not Path("shelfcast-out/run.json").exists()


def test_no_file_or_message_holds_the_password(postgresql, sales, monkeypatch, capsys):
    results.store(postgresql, "test", {"sales": sales})
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "forecast",
                f"{postgresql}#sales",
                "--model=mean",
                f"--to-database={postgresql}",
                "--save-model=model",
            ]
        )
    written = [*files("shelfcast-out").values(), *files("model").values(), capsys.readouterr().out.encode()]
    assert not any(PASSWORD.encode() in content for content in written)
    with pytest.raises(InputError, match="authentication failed") as refusal:
        read_table(postgresql.replace(PASSWORD, PASSWORD[::-1]) + "#sales")
    assert PASSWORD[::-1] not in "".join(traceback.format_exception(refusal.value))
    for variable, login in (("SHOP", ":${SHOP}"), ("PGPASSWORD", "")):
        monkeypatch.setenv(variable, PASSWORD)
        assert len(read_table(postgresql.replace(f":{PASSWORD}", login) + "#sales")) == len(sales)


@given(st.text("ab@:/#?&=%;'", max_size=8))
def test_any_password_is_hidden(password):
    assert without_passwords(f"At mysql://ann:{password}@db/shop#t.") == "At mysql://ann:***@db/shop#t."


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("sqlite:///absent.db#sales", "was not found"),
        ("sqlite:///a.db#sold", "no table or view 'sold'. It has 't'"),
        ("sqlite:///a.db", "needs a table's name"),
        ("sqlite:///a.db#t", "no rows"),
        ("sqlite:///notes.txt#t", "not a database"),
        ("unknown://db/shop#t", "no driver"),
        ({"url": "sqlite:///a.db", "sql": "SELECT 1"}, "a table or a query"),
        ({"url": "sqlite:///a.db", "query": "DELETE FROM t"}, "syntax error"),
        ({"url": "sqlite:///a.db", "query": "SELECT :x"}, "bind parameter 'x'"),
    ],
)
def test_a_wrong_source_says_why_and_creates_nothing(source, message):
    sql("sqlite:///a.db", "CREATE TABLE t (sku, date, qty)")
    Path("notes.txt").write_text("These are notes, not tables.")
    before = files(".")
    with pytest.raises(InputError, match=message):
        shelfcast.check(source)
    assert files(".") == before
