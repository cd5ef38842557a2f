"""shelfcast.toml in a workspace: the options of every verb, and the table [workspace]."""

import os
import tomllib
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import Field

import shelfcast
from shelfcast.core.errors import InputError
from shelfcast.core.options import Options
from shelfcast.storage.atomic_folder import WORK, explained, fsync_and_hash
from shelfcast.storage.workspace_folder import SETTINGS_FILE, WORKSPACE_TABLE, read_settings

DEFAULT_DATABASE = "sqlite:///shelfcast.db"
INPUTS = (
    "sales",
    "stock",
    "items",
    "suppliers",
    "incoming",
    "plan",
    "stock_history",
    "seasons",
    "bundles",
    "open_to_buy",
)

_NEW_TABLE = f"""[{WORKSPACE_TABLE}]
database = "{DEFAULT_DATABASE}"
# The options of the verbs, such as sales = "sales.csv", go above this table. These are for purchase orders:
company = ""
address = ""
currency = ""
"""


class WorkspaceOptions(Options):
    """The table [workspace]. ``destinations`` has the address of each shop or warehouse, by its name."""

    database: str = DEFAULT_DATABASE
    learn_from_receipts: bool = True
    number_prefix: str = Field(default="PO-", max_length=20, pattern=r"^[\w\-./ ]*$")
    currency: str = ""
    company: str = ""
    address: str = ""
    email: str = ""
    phone: str = ""
    tax_id: str = ""
    terms: str = ""
    destinations: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class SettingsFile:
    """It is read afresh each time, so that an edit by hand counts at once."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / SETTINGS_FILE

    def read(self) -> dict[str, Any]:
        """All that the file says, as it is written there. A database address may hold a password."""
        return read_settings(self.path)

    def options(self) -> WorkspaceOptions:
        return self._options(self.read())

    def inputs(self) -> dict[str, Any]:
        """The input files that it names for `order`, by option. Relative paths start at the workspace."""
        document = self.read()
        given = document | document.get("order", {})
        return {name: given[name] for name in INPUTS if name in given}

    def update(self, values: Mapping[str, Any], table: str | None = None) -> None:
        """Set options for all verbs, or in the ``table`` of one verb or of the workspace. None removes one.

        Comments and other lines stay. A value that its verb would refuse is refused now.
        """
        with self.editing() as document:
            place = document if table is None else document.setdefault(table, {})
            for name, value in values.items():
                if "_" in name:
                    place.pop(name.replace("_", "-"), None)
                if table is None and name in document.get("order", ()):  # it would outrank the new value
                    del document["order"][name]
                if value is None:
                    place.pop(name, None)
                else:
                    place[name] = _as_toml(value)

    @contextmanager
    def editing(self) -> Iterator[MutableMapping[str, Any]]:
        """The document, which is checked and put in the file's place in one step when the block ends."""
        import tomlkit

        draft = self.folder / f"{WORK}-{SETTINGS_FILE}"
        with explained(self.folder):
            (self.folder / WORK).mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / WORK / "settings.lock"):
                exists = self.path.exists() and self.read() is not None
                yield (document := tomlkit.parse(self.path.read_text("utf-8-sig") if exists else ""))
                self._check(tomllib.loads(text := tomlkit.dumps(document)))
                try:
                    draft.touch(self.path.stat().st_mode if exists else 0o666)
                    draft.write_text(text, "utf-8")
                    fsync_and_hash(draft)
                    draft.replace(self.path)
                finally:
                    draft.unlink(missing_ok=True)

    def _options(self, document: Mapping[str, Any]) -> WorkspaceOptions:
        given = document.get(WORKSPACE_TABLE, {})
        owner = f"[{WORKSPACE_TABLE}] in {self.path}"
        return WorkspaceOptions.checked(owner, given, dict.fromkeys(given, self.path))

    def _check(self, document: dict[str, Any]) -> None:
        self._options(document)
        if not document.keys() - {WORKSPACE_TABLE, *INPUTS}:
            return
        from shelfcast.api.resolving import stored_options

        for verb in {"order"} | (document.keys() & shelfcast.VERBS.keys()):
            kind = getattr(shelfcast, verb).settings
            stored = stored_options(document, self.path, kind, verb)
            lacking = {name: "" for name, field in kind.model_fields.items() if field.is_required()}
            kind.checked(verb, lacking | stored)


def _as_toml(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _as_toml(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_as_toml(part) for part in value]
    if isinstance(value, os.PathLike):
        return Path(value).as_posix()
    if isinstance(value, str | int | float) or hasattr(value, "isoformat"):
        return value
    raise InputError(f"A {type(value).__name__} cannot be kept in {SETTINGS_FILE}. Give a file's name.")


def new_workspace_table() -> Any:
    import tomlkit

    return tomlkit.parse(_NEW_TABLE)[WORKSPACE_TABLE]
