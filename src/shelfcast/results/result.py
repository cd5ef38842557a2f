"""What every verb returns."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.tables import as_pandas
from shelfcast.storage.atomic_folder import Published, Writers, publish
from shelfcast.storage.databases import Stored, store
from shelfcast.storage.manifest import RECORD_FORMAT
from shelfcast.storage.table_files import Format, collected, write_table


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Result(ABC):
    """Tables, documents and a summary. Nothing is written until `save`.

    ``origin`` is filled in by the verb: its name, settings, seconds and input files.
    """

    record_name: ClassVar[str | None] = None  # the stem of the JSON file; by default the verb's name

    notices: tuple[Notice, ...] = ()
    origin: dict[str, Any] = field(default_factory=dict, repr=False)
    published: list[Published] = field(default_factory=list, repr=False, init=False)
    in_databases: list[Stored] = field(default_factory=list, repr=False, init=False)

    @abstractmethod
    def tables(self) -> Mapping[str, pl.DataFrame]:
        """Each table by the stem of its file's name, the main one first."""

    def sources(self) -> Mapping[str, pl.DataFrame | pl.LazyFrame]:
        """The tables, of which some may still be on disk."""
        return self.tables()

    def documents(self) -> Mapping[str, Callable[[Path], object]]:
        """Other files by name, each with the function that writes it to a path."""
        return {}

    def summary(self) -> list[str]:
        """A few lines for people."""
        return []

    def record(self) -> dict[str, Any]:
        """Facts for scripts, added to the JSON record."""
        return {}

    def to_frame(self, name: str | None = None) -> pl.DataFrame:
        """The main table, or the one called ``name``."""
        tables = self.sources()
        if name is not None and name not in tables:
            raise InputError(f"There is no table called {name!r}. Choose one of: {', '.join(tables)}.")
        return collected(tables[name or next(iter(tables))])

    def to_pandas(self, name: str | None = None) -> Any:
        """`to_frame` as a pandas frame."""
        return as_pandas(self.to_frame(name))

    def to_database(self, url: str) -> Stored:
        """Write the tables to an SQL database: all of them, or on any failure none of them."""
        self.in_databases.append(store(url, self._name, self.sources()))
        return self.in_databases[-1]

    def save(
        self, out: str | os.PathLike[str], format: Format = "csv", database: str | None = None
    ) -> Published:
        """Write everything to a folder, and the tables to any ``database``. On a failure, neither changes."""
        tables = {f"{name}.{format}": partial(write_table, table) for name, table in self.sources().items()}
        record = {
            "format": RECORD_FORMAT,
            "shelfcast": version("shelfcast"),
            "created": datetime.now().astimezone().isoformat(timespec="seconds"),
            **{name: value for name, value in self.origin.items() if name != "inputs"},
            "warnings": [asdict(notice) for notice in self.notices],
            **self.record(),
        }
        files: Writers = {**tables, **self.documents()}
        inputs = self.origin.get("inputs", ())

        def alongside() -> tuple[Notice, ...]:
            return self.to_database(database).notices if database else ()

        self.published.append(publish(Path(out), files, f"{self._name}.json", record, inputs, alongside))
        return self.published[-1]

    @property
    def _name(self) -> str:
        return str(self.record_name or self.origin.get("verb", type(self).__name__.lower()))

    def _repr_html_(self) -> str:
        from shelfcast.reporting.display import result_html

        return result_html(self)

    def __repr__(self) -> str:
        lines = [*self.summary(), *(f"Note: {notice.message}" for notice in self.notices)]
        return "\n".join([f"<{type(self).__name__}>", *lines])
