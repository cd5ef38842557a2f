"""A table, view or query of an SQL database, read in batches."""

import math
import selectors
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from shelfcast.core.errors import InputError, without_passwords
from shelfcast.core.text import listed
from shelfcast.io.tables import limits
from shelfcast.io.tables.cells import own_categories
from shelfcast.io.tables.frames import from_values
from shelfcast.storage.connections import BATCH_ROWS, is_url, split_fragment, transaction

if TYPE_CHECKING:
    from psycopg.pq.abc import PGconn
    from sqlalchemy import Connection, Select

_DECIMAL = pl.Decimal(38, 12)  # for PostgreSQL's numbers of no stated scale: 26 digits are left for an id
_POSTGRESQL_TYPES: dict[str, Any] = {
    "int2": pl.Int16,
    "int4": pl.Int32,
    "int8": pl.Int64,
    **dict.fromkeys(("float4", "float8"), pl.Float64),
    "date": pl.Date,
}


@dataclass(frozen=True, repr=False)
class Query:
    """The rows of a ``table`` or view, or those of a ``query`` with its bound ``parameters``."""

    url: str
    table: str = ""
    query: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_source(cls, source: object) -> "Query | None":
        """None unless the source is ``URL#name``, or a mapping with a ``url``.

        >>> Query.from_source("postgresql://ann:secret@db/shop#sales")
        postgresql://ann:***@db/shop#sales
        """
        if is_url(source):
            return cls(*split_fragment(str(source)))
        if not isinstance(source, Mapping) or "url" not in source:
            return None
        kinds = {"url": str, "table": str, "query": str, "parameters": Mapping}
        known = all(isinstance(value, kinds.get(name, ())) for name, value in source.items())
        if not known or ("table" in source) == ("query" in source):
            raise InputError(
                "A database source has a url, and either a table or a query with any parameters. "
                f"This one has {listed(source)}."
            )
        return cls(**source)

    def __repr__(self) -> str:
        return without_passwords(f"{self.url}#{self.table or 'query'}")

    def count(self) -> int:
        import sqlalchemy as sa

        with transaction(self.url) as connection:
            rows = self._statement(connection).subquery()
            return connection.execute(sa.select(sa.func.count()).select_from(rows)).scalar_one()

    def read(self) -> pl.DataFrame:
        """All the rows. Each batch's texts are stored once, so that they take little memory."""
        parts, rows = [], 0
        categories: dict[str, pl.Categorical] = defaultdict(own_categories)
        for batch in self.batches():
            limits.check_cells(repr(self), rows := rows + len(batch), batch.width)
            texts = [column.cast(categories[column.name]) for column in batch if column.dtype == pl.String]
            parts.append(batch.with_columns(texts).lazy())
        return _stacked(parts).collect()

    def save(self, path: Path) -> None:
        """Copy the rows to a Parquet file without ever holding them all."""
        files = []
        for number, batch in enumerate(self.batches()):
            files.append(path.with_suffix(f".{number}.batch"))
            batch.write_parquet(files[-1], compression="lz4")
        _stacked([pl.scan_parquet(file, glob=False) for file in files]).sink_parquet(path, compression="lz4")
        for file in files:
            file.unlink()

    def batches(self) -> Iterator[pl.DataFrame]:
        """At least one batch, which may be empty."""
        with transaction(self.url) as connection:
            statement = self._statement(connection)
            fetch = _copied if connection.dialect.driver == "psycopg" else _fetched
            try:
                yield from fetch(connection, statement)
            except pl.exceptions.PolarsError as error:
                cause = str(error).partition("\n")[0]
                raise InputError(f"{self!r} cannot be read ({cause}). Cast that column in a query.") from None

    def _statement(self, connection: "Connection") -> "Select[Any]":
        import sqlalchemy as sa

        if self.query:
            text = sa.text(self.query.strip().rstrip(";") + "\n")  # it may end in a comment
            source: Any = text.bindparams(**self.parameters).columns().subquery("shelfcast_rows")
        else:
            schema, name = self._located(connection)
            source = sa.table(sa.quoted_name(name, True), schema=schema and sa.quoted_name(schema, True))
        return sa.select(sa.literal_column("*")).select_from(source)

    def _located(self, connection: "Connection") -> tuple[str | None, str]:
        """The schema and the table's own spelling. A name with a dot is first looked for as it stands."""
        import sqlalchemy as sa

        inspector, (before, _, after) = sa.inspect(connection), self.table.partition(".")
        places: list[tuple[str | None, str]] = [(None, self.table)]
        places += [(schema, after) for schema in inspector.get_schema_names() if after and schema == before]
        for schema, name in places:
            if name and inspector.has_table(name, schema):
                return schema, name
            tables = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
            if len(alike := [table for table in tables if table.casefold() == name.casefold()]) == 1:
                return schema, alike[0]
        problem = f"has no table or view '{self.table}'" if self.table else "needs a table's name after a #"
        raise InputError(f"{self.url} {problem}. It has {listed(sorted(tables), 30) or 'none'}.")


def _stacked(parts: list[pl.LazyFrame]) -> pl.LazyFrame:
    """A column of SQLite may hold numbers in one batch and text in the next. Those meet as text."""
    schemas = [part.collect_schema() for part in parts]
    kinds = {name: {schema[name] for schema in schemas} - {pl.Null()} for name in schemas[0]}
    mixed = [
        name for name, found in kinds.items() if len(found) > 1 and not all(k.is_numeric() for k in found)
    ]
    return pl.concat([part.cast(dict.fromkeys(mixed, pl.String)) for part in parts], how="vertical_relaxed")


def _distinct(names: list[str]) -> list[str]:
    """A query's join may give two columns one name."""
    seen: dict[str, int] = {}
    return [n if seen.setdefault(n, at) == at else f"{n} (column {at + 1})" for at, n in enumerate(names)]


def _fetched(connection: "Connection", statement: "Select[Any]") -> Iterator[pl.DataFrame]:
    result = connection.execute(statement, execution_options={"yield_per": BATCH_ROWS})
    names = _distinct(list(result.keys()))
    yield pl.DataFrame(schema=dict.fromkeys(names, pl.Null))
    for rows in result.partitions(BATCH_ROWS):
        columns = (_dated(from_values(values)) for values in zip(*rows, strict=True))
        yield pl.DataFrame(dict(zip(names, columns, strict=True)))


def _dated(column: pl.Series) -> pl.Series:
    """SQLite has no type for dates, and keeps them as ISO text."""
    if column.dtype == pl.String and column.str.contains(r"^\d{4}-\d\d-\d\d$").all():
        days = column.str.to_date("%F", strict=False)
        return days if days.null_count() == column.null_count() else column
    return column


def _copied(connection: "Connection", statement: "Select[Any]") -> Iterator[pl.DataFrame]:
    """PostgreSQL's COPY sends CSV, which Polars parses many times faster than Python makes rows."""
    from psycopg import ClientCursor

    connection.exec_driver_sql("SET LOCAL DateStyle = ISO")
    driver: Any = connection.connection.driver_connection
    described = connection.execute(statement.limit(0))
    columns: list[Any] = list(described.cursor.description or ())
    kinds = [_type_name(driver.adapters.types.get(column.type_code), column) for column in columns]
    types = dict(zip(_distinct([column.name for column in columns]), kinds, strict=True))
    compiled = statement.compile(connection)
    # COPY takes no parameters, so the driver quotes their values.
    query = ClientCursor(driver).mogrify(str(compiled), compiled.construct_params())
    with driver.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT csv)"):
        for rows in _received(driver.pgconn):
            yield _parsed(rows, types)


def _type_name(known: Any, column: Any) -> str:
    if known is None or known.oid != column.type_code:  # the registry gives an array the type of its members
        return "text"
    short = known.name == "numeric" and (column.precision or math.inf) <= sys.float_info.dig
    return "float8" if short else str(known.name)  # a float keeps so many digits exactly


def _received(libpq: "PGconn") -> Iterator[bytes]:
    """The rows of a COPY in batches. psycopg's own loop over them takes several times as long as libpq's."""
    from psycopg import OperationalError, pq

    rows, receive = bytearray(), libpq.get_copy_data
    with selectors.DefaultSelector() as selector:
        selector.register(libpq.socket, selectors.EVENT_READ)
        size = 0
        while size >= 0:
            for _ in range(BATCH_ROWS):
                size, row = receive(1)
                while not size:
                    selector.select()
                    libpq.consume_input()
                    size, row = receive(1)
                if size < 0:
                    break
                rows += row
            yield bytes(rows)
            rows.clear()
    for result in list(iter(libpq.get_result, None)):
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise OperationalError(result.get_error_message())


def _parsed(rows: bytes, types: dict[str, str]) -> pl.DataFrame:
    schema = {name: _POSTGRESQL_TYPES.get(kind, pl.String) for name, kind in types.items()}
    never = {
        name: "infinity" for name, kind in types.items() if kind == "date" or kind.startswith("timestamp")
    }
    read = partial(pl.read_csv, has_header=False, schema=schema, null_values=never or None)
    frame = read(rows) if rows else pl.DataFrame(schema=schema)
    return frame.select(_typed(frame[name], kind) for name, kind in types.items())


def _typed(text: pl.Series, kind: str) -> pl.Series:
    if kind == "numeric":
        return text.replace("NaN", None).cast(_DECIMAL)
    if kind.startswith("timestamp"):  # as the session shows it, without its offset
        return text.str.head(19).str.to_datetime("%F %T", time_unit="us")
    return text == "t" if kind == "bool" else text
