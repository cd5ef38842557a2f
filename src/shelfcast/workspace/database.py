"""A workspace's database: transactions in which writers take turns, and its rows as Polars frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from shelfcast.core.errors import InputError, without_passwords
from shelfcast.storage.connections import open_engine, sqlite_file, transaction
from shelfcast.storage.databases import fill_table
from shelfcast.workspace import schema

MONEY = pl.Decimal(28, 6)
_WAIT_SECONDS = 120  # for another writer, whose longest transaction is a migration
_LOCK = int.from_bytes(
    b"shelfwsp", "big"
)  # the number of the advisory lock that migrations hold in PostgreSQL
_TYPES: dict[type, Any] = {
    schema.Money: MONEY,
    schema.Moment: pl.Datetime("us", "UTC"),
    sa.Boolean: pl.Boolean,
    sa.Integer: pl.Int64,
    sa.Float: pl.Float64,
    sa.Date: pl.Date,
    sa.String: pl.String,
}


def _typed(name: str, values: Sequence[Any], kind: Any) -> pl.Series:
    """A column as the driver gave it. SQLite has dates, times and money as text, and flags as numbers."""
    first = next((value for value in values if value is not None), None)
    if kind == pl.Boolean:
        return pl.Series(name, list(map(bool, values)), kind)
    if not isinstance(first, str):
        return pl.Series(name, list(values), kind)
    texts = pl.Series(name, list(values), pl.String)
    if kind == pl.Datetime:
        return texts.str.to_datetime("%F %T%.f", time_unit="us", time_zone="UTC")
    return texts.str.to_date("%F") if kind == pl.Date else texts.cast(kind)


@dataclass(frozen=True)
class Reading:
    """One consistent view of the database."""

    connection: sa.Connection

    def rows(self, query: sa.Executable) -> Sequence[sa.Row[Any]]:
        return self.connection.execute(query).all()

    def one(self, query: sa.Executable) -> sa.Row[Any] | None:
        return self.connection.execute(query).first()

    def frame(self, query: sa.Select[Any]) -> pl.DataFrame:
        types = {
            name: next(_TYPES[kind] for kind in type(column.type).__mro__ if kind in _TYPES)
            for name, column in query.selected_columns.items()
        }
        # Polars converts whole columns several times as fast as SQLAlchemy converts their values.
        with self.connection.execute(query) as result:
            columns = list(zip(*result.cursor.fetchall(), strict=True)) or [()] * len(types)
        return pl.DataFrame([_typed(n, c, types[n]) for n, c in zip(types, columns, strict=True)])

    def next_id(self, table: sa.Table) -> int:
        return int(self.connection.execute(sa.select(sa.func.max(table.c.id))).scalar() or 0) + 1

    @cached_property
    def revision(self) -> int:
        """How many transactions have written to the workspace, this one included."""
        return int(self.connection.execute(sa.select(schema.state.c.revision)).scalar_one())

    @cached_property
    def today(self) -> date:
        """The calendar's date. While old sales are replayed, it is the day of the latest run's count."""
        runs = schema.runs
        last = self.one(runs.select().where(runs.c.as_of.is_not(None)).order_by(runs.c.id.desc()).limit(1))
        return last.as_of if last and last.replay else date.today()


@dataclass(frozen=True)
class Writing(Reading):
    """A transaction that no other writer can overlap."""

    author: str
    now: datetime

    def execute(self, statement: sa.Executable) -> None:
        self.connection.execute(statement)

    def add(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> range:
        """Insert rows under the next ids, which are returned."""
        ids = range(first := self.next_id(table), first + len(rows))
        if rows:
            self.connection.execute(table.insert(), [{**r, "id": n} for r, n in zip(rows, ids, strict=True)])
        return ids

    def fill(self, table: sa.Table, rows: pl.DataFrame) -> None:
        """Insert many rows, converted a column at a time."""
        rows = rows.select(table.c.keys())
        if self.connection.dialect.name != "sqlite":
            fill_table(self.connection, table, rows.lazy())
        elif len(rows):
            values = rows.with_columns(pl.col(pl.Date, pl.Decimal).cast(pl.String)).rows()
            self.connection.exec_driver_sql(str(table.insert().compile(self.connection)), values)

    def update(self, table: sa.Table, rows: pl.DataFrame) -> None:
        """Set the columns that ``rows`` has, in the table's rows with the same primary keys."""
        keys = {key.name: f"by_{key.name}" for key in table.primary_key}
        if len(rows):
            statement = table.update().where(*(table.c[key] == sa.bindparam(by) for key, by in keys.items()))
            self.connection.execute(statement, rows.rename(keys).to_dicts())

    def log(self, action: str, entries: Iterable[tuple[str, str, str]]) -> None:
        """Add to the history: each entry's subject, its detail and the reason for it."""
        common = {"at": self.now, "author": self.author, "action": action}
        self.add(schema.events, [common | {"subject": s, "detail": d, "reason": r} for s, d, r in entries])


class Database:
    """SQLite or PostgreSQL at an address. Threads may share it: each transaction connects anew."""

    def __init__(self, address: str, folder: Path) -> None:
        self.file = (name := sqlite_file(address)) and folder / name
        self.address = str(self.file or address)
        settings = {"timeout": _WAIT_SECONDS} if self.file else {}
        self._engine = open_engine(address, True, folder, **settings)
        if self._engine.dialect.name not in ("sqlite", "postgresql"):
            raise InputError(f"A workspace needs SQLite or PostgreSQL, and {address} is neither.")

    @contextmanager
    def reading(self) -> Iterator[Reading]:
        with transaction(self.address, engine=self._engine) as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield Reading(connection)

    @contextmanager
    def writing(self, author: str) -> Iterator[Writing]:
        with transaction(self.address, writing=True, engine=self._engine) as connection:
            connection.execute(schema.state.update().values(revision=schema.state.c.revision + 1))
            yield Writing(connection, author, datetime.now(UTC))

    def stored_format(self) -> int:
        """The format of the tables that are there; 0 if there are none. A newer one is refused."""
        if self.file and not self.file.is_file():
            return 0
        with self.reading() as db:
            if not db.connection.dialect.has_table(db.connection, schema.FORMAT_TABLE):
                return 0
            found = db.connection.execute(sa.text(f"SELECT version_num FROM {schema.FORMAT_TABLE}")).scalar()
        if found not in [str(number + 1) for number in range(schema.FORMAT)]:
            raise InputError(
                f"The workspace's database {without_passwords(self.address)} has format {found}, from a "
                f"newer Shelfcast; this one reads up to format {schema.FORMAT}. Upgrade Shelfcast."
            )
        return int(str(found))

    def migrate(self) -> None:
        """Make the tables, or bring them up to today's format, in one transaction."""
        from alembic import command, config

        with transaction(self.address, writing=True, engine=self._engine) as connection:
            if not self.file:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            settings = config.Config(attributes={"connection": connection})
            steps = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", steps.replace("%", "%%"))
            command.upgrade(settings, "head")
