"""Result tables in an SQL database, written in one transaction.

The table `shelfcast_tables` lists those that Shelfcast made, as a folder's JSON record lists its files. No
other table is ever changed.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from shelfcast.core.errors import InputError, Notice, without_passwords
from shelfcast.core.progress import tracked
from shelfcast.storage.atomic_folder import check_writable, explained
from shelfcast.storage.connections import BATCH_ROWS, split_fragment, sqlite_file, transaction

if TYPE_CHECKING:
    from sqlalchemy import Connection, Table

REGISTER = "shelfcast_tables"
_LOCK = int.from_bytes(b"shelfcst", "big")  # the number of our advisory lock in PostgreSQL


@dataclass(frozen=True)
class Stored:
    """The ``database`` without its password, and the names that the tables have there."""

    database: str
    tables: tuple[str, ...]
    notices: tuple[Notice, ...]


def check_database(url: str) -> None:
    """Fail before any work is done if the database cannot be reached. Creates nothing."""
    address = split_fragment(url)[0]
    if (file := sqlite_file(address)) and not file.exists():
        check_writable(file.parent)
    else:
        with transaction(address, writing=True) as connection:
            connection.dialect.has_table(connection, REGISTER)


def store(url: str, owner: str, tables: Mapping[str, pl.DataFrame | pl.LazyFrame]) -> Stored:
    """Replace the tables that ``owner`` stored before with these. ``URL#name`` chooses a schema."""
    import sqlalchemy as sa

    address, schema = split_fragment(url)
    if file := sqlite_file(address):
        with explained(file.parent):
            file.parent.mkdir(parents=True, exist_ok=True)
    rows = {name: _storable(table.lazy()) for name, table in tables.items() if table.collect_schema()}
    with transaction(address, writing=True) as connection:
        if connection.dialect.name == "postgresql":  # SQLite has locked its whole file already
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        register = _register(connection, schema or None)
        ours = _own_tables(connection, register, owner)
        places = _places(connection, register.schema, owner, list(rows), ours)
        for stale in ours.keys() - places.values():
            sa.Table(stale, sa.MetaData(), schema=register.schema, quote=True).drop(connection)
        connection.execute(
            register.delete().where(sa.or_(register.c.owner == owner, register.c.name.in_(places.values())))
        )
        for name in tracked("Writing to the database", list(rows)):
            types = rows[name].collect_schema()
            table = _table(places[name], register.schema, types)
            layout = json.dumps([[column, str(kind)] for column, kind in types.items()])
            _make_empty(connection, table, ours.get(table.name), layout)
            fill_table(connection, table, rows[name])
            connection.execute(
                register.insert().values(name=table.name, owner=owner, result=name, layout=layout)
            )
    notices = tuple(
        Notice("table-kept", f"The database has another table called {name}, so this run's is {place}.")
        for name, place in places.items()
        if place != name
    )
    return Stored(without_passwords(url), tuple(places.values()), notices)


def _register(connection: "Connection", schema: str | None) -> "Table":
    import sqlalchemy as sa

    names = (
        sa.Column(name, sa.Unicode(128), primary_key=name == "name") for name in ("name", "owner", "result")
    )
    register = sa.Table(REGISTER, sa.MetaData(), *names, sa.Column("layout", sa.UnicodeText), schema=schema)
    register.create(connection, checkfirst=True)
    return register


def _own_tables(connection: "Connection", register: "Table", owner: str) -> dict[str, tuple[str, str]]:
    """The result and layout of each table of the owner. One whose columns were changed is the user's."""
    import sqlalchemy as sa

    inspector, own = sa.inspect(connection), {}
    present = inspector.get_table_names(register.schema)
    longest = connection.dialect.max_identifier_length  # in bytes, past which PostgreSQL cuts a name
    for row in connection.execute(register.select().where(register.c.owner == owner)).all():
        written = [name.encode()[:longest].decode(errors="ignore") for name, _ in json.loads(row.layout)]
        if row.name in present and written == [
            c["name"] for c in inspector.get_columns(row.name, register.schema)
        ]:
            own[row.name] = row.result, row.layout
    return own


def _places(
    connection: "Connection",
    schema: str | None,
    owner: str,
    results: list[str],
    ours: dict[str, tuple[str, str]],
) -> dict[str, str]:
    """Each result's table: the one that it had, or else the first of its names that is free."""
    import sqlalchemy as sa

    inspector = sa.inspect(connection)
    taken = {
        name.casefold() for name in (*inspector.get_table_names(schema), *inspector.get_view_names(schema))
    }
    earlier, places = {result: name for name, (result, _) in ours.items()}, {}
    for result in results:
        names = (result, f"shelfcast_{result}", f"shelfcast_{owner}_{result}")
        free = (
            name for name in names if name.casefold() not in taken and not inspector.has_table(name, schema)
        )
        if (place := earlier.get(result) or next(free, None)) is None:
            raise InputError(
                f"The database has tables of yours called {', '.join(names)}. Nothing was written. Rename "
                "one, or give another database or schema."
            )
        places[result] = place
    return places


def _storable(rows: pl.LazyFrame) -> pl.LazyFrame:
    """SQL has no NaN, and some databases take "Note" and "note" for one column."""
    names = rows.collect_schema().names()
    last = {name.casefold(): name for name in names}
    rows = rows.with_columns(
        pl.col(pl.Categorical, pl.Enum, pl.Null).cast(pl.String),
        pl.col(pl.Float32, pl.Float64).cast(pl.Float64).fill_nan(None),
    )
    return rows.rename({name: f"{name}_key" for name in names if last[name.casefold()] != name})


def _table(name: str, schema: str | None, types: pl.Schema) -> "Table":
    import sqlalchemy as sa

    def sql_type(kind: pl.DataType) -> Any:
        if isinstance(kind, pl.Decimal):
            return sa.Numeric(kind.precision, kind.scale)
        known = {pl.Float64: sa.Double, pl.Boolean: sa.Boolean, pl.Date: sa.Date, pl.Datetime: sa.DateTime}
        return sa.BigInteger if kind.is_integer() else known.get(kind.base_type(), sa.UnicodeText)

    columns = (
        sa.Column(n, sql_type(kind), key=f"c{at}", quote=True) for at, (n, kind) in enumerate(types.items())
    )
    return sa.Table(name, sa.MetaData(), *columns, schema=schema, quote=True)


def _make_empty(
    connection: "Connection", table: "Table", earlier: tuple[str, str] | None, layout: str
) -> None:
    """A table with the same columns is kept, and with it the user's views, indexes and grants."""
    if earlier and earlier[1] == layout:
        connection.execute(table.delete())
        return
    if earlier:
        table.drop(connection)
    table.create(connection)


def fill_table(connection: "Connection", table: "Table", rows: pl.LazyFrame) -> None:
    """Insert rows whose columns are the table's, in its order."""
    if connection.dialect.driver == "psycopg":
        from psycopg import sql

        driver: Any = connection.connection.driver_connection
        name = sql.Identifier(*filter(None, (table.schema, table.name)))
        with driver.cursor().copy(sql.SQL("COPY {} FROM STDIN (FORMAT csv)").format(name)) as copy:
            for batch in _batches(rows):
                copy.write(batch.write_csv(include_header=False))
        return
    for batch in _batches(rows):
        connection.execute(
            table.insert(), batch.rename(dict(zip(batch.columns, table.c.keys(), strict=True))).to_dicts()
        )


def _batches(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    return (batch for batch in rows.collect_batches(chunk_size=BATCH_ROWS) if len(batch))
