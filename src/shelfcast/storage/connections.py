"""SQL databases: their addresses, and connections whose failures are messages without a password."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shelfcast.core.errors import InputError, without_passwords

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine

BATCH_ROWS = 100_000  # a few tens of megabytes as Python's values, and enough to hide each batch's overhead
CONNECT_SECONDS = 10
# libpq's settings, so that a server that vanishes is given up on in about a minute, not after hours.
_POSTGRESQL_DEFAULTS = {
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "client_encoding": "utf8",
}
_SQLITE = re.compile(r"(sqlite[\w+]*:///)([^#?]+)(.*)", re.DOTALL)
_EXAMPLES = "sqlite:///shop.db or postgresql://user@host/shop"


def is_url(text: object) -> bool:
    """Whether a text is an address, not a path.

    >>> is_url("sqlite:///shop.db#sales"), is_url("C://exports/sales.csv")
    (True, False)
    """
    return isinstance(text, str) and bool(re.match(r"[a-zA-Z][\w+]+://", text))


def split_fragment(text: str) -> tuple[str, str]:
    """An address, and the name after its #. A # in the password starts no name.

    >>> split_fragment("postgresql://ann:a#b@db/shop#sales")
    ('postgresql://ann:a#b@db/shop', 'sales')
    """
    start = len(login[0]) if (login := re.match(r"[\w+]+://[^:/]*:[^@]*@(?:[^#]*@)?", text)) else 0
    rest, _, fragment = text[start:].partition("#")
    return text[:start] + rest, fragment


def from_folder(text: str, folder: Path) -> str:
    """An address as seen from a folder, which matters to SQLite's relative paths."""
    if file := _SQLITE.fullmatch(text):
        return f"{file[1]}{folder / os.path.expanduser(file[2])}{file[3]}"  # noqa: PTH111
    return text


def sqlite_file(address: str) -> Path | None:
    """The file of an SQLite database; None for any other."""
    file = _SQLITE.fullmatch(address)
    return Path(os.path.expanduser(file[2])) if file and file[2] != ":memory:" else None  # noqa: PTH111


def open_engine(address: str, writing: bool = False, folder: Path = Path(), **connect_args: Any) -> "Engine":
    """It holds no connection between two transactions. An SQLite file's path starts at ``folder``."""
    import sqlalchemy as sa

    url = _parsed(address, writing)
    url = url.set(database=str(folder / str(url.database))) if url.get_backend_name() == "sqlite" else url
    try:
        return sa.create_engine(
            url, poolclass=sa.NullPool, hide_parameters=True, connect_args=_defaults(url) | connect_args
        )
    except (ImportError, ValueError, sa.exc.SQLAlchemyError) as error:
        remedy = f"Install one, or give an address like {_EXAMPLES}."
        if url.get_backend_name() == "postgresql":
            remedy = 'Install it with: pip install ".[postgres]", in a clone.'
        raise InputError(
            f"There is no driver for {url.drivername} ({_cause(error, url)}). {remedy}"
        ) from None


@contextmanager
def transaction(
    address: str, writing: bool = False, engine: "Engine | None" = None
) -> Iterator["Connection"]:
    """A connection in one transaction, which is committed only if it is for ``writing`` and all goes well."""
    import sqlalchemy as sa

    engine = engine or open_engine(address, writing)
    url, backend, failures = engine.url, engine.url.get_backend_name(), (sa.exc.SQLAlchemyError,)
    try:
        with engine.connect() as connection:
            if backend == "sqlite":  # Python's driver would start no transaction before CREATE or DROP
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "PRAGMA query_only = ON")
            elif backend == "postgresql" and not writing:
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            yield connection
            if writing:
                connection.commit()
    except (*failures, engine.dialect.loaded_dbapi.Error) as error:
        raise InputError(
            f"Cannot {'write to' if writing else 'read from'} {without_passwords(address)}: "
            f"{_cause(error, url)}. Earlier results are unchanged. Check the address, the names, the user's "
            "rights and that the database is running."
        ) from None


def _parsed(address: str, writing: bool) -> "URL":
    import sqlalchemy as sa

    try:
        url = sa.make_url(re.sub(r"^postgres://", "postgresql://", address))
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # A faulty address is not repeated, since its password cannot be found and hidden. The rest of a password
    # with an @ would be taken for the host, and so be shown in the driver's errors.
    if url is None or (url.password is not None and re.match(r"[^@]*@[^?]*@", address.split(":", 2)[2])):
        raise InputError(
            f"A database address is written like {_EXAMPLES}, with %40 for an @ in the password."
        )
    if url.get_backend_name() == "sqlite":
        if (path := sqlite_file(address)) is None:
            raise InputError(f"{address} names no file. Write it like sqlite:///shop.db.")
        if not writing and not path.is_file():  # SQLite would create it
            raise InputError(
                f"The database {path} was not found. Check the path, which is read from {Path.cwd()}."
            )
        return url.set(database=str(path))
    if variable := re.fullmatch(r"\$\{(\w+)\}", url.password or ""):
        if variable[1] not in os.environ:
            raise InputError(f"The environment variable {variable[1]} is not set. It must hold the password.")
        return url.set(password=os.environ[variable[1]])
    return url


def _defaults(url: "URL") -> dict[str, Any]:
    if url.get_backend_name() == "postgresql" and url.get_driver_name().startswith("psycopg"):
        return {name: value for name, value in _POSTGRESQL_DEFAULTS.items() if name not in url.query}
    return {}


def _cause(error: Exception, url: "URL") -> str:
    """The driver's own first line, without SQLAlchemy's copy of the statement."""
    cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0].rstrip(".")
    for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
        cause = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", cause)
    return cause
