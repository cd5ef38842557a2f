"""The files and options of the next run. They are kept in shelfcast.toml, so the command reads the same.

A browser can only send a file's bytes and answer questions. It can never name a path or an address.
"""

import hashlib
import json
import re
import secrets
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from shelfcast.api.resolving import from_settings_folder, names_of
from shelfcast.core.errors import InputError
from shelfcast.core.text import counted, listed
from shelfcast.io.options import ReadOptions
from shelfcast.io.tables.sources import SUFFIXES, files_of
from shelfcast.storage.connections import is_url
from shelfcast.workspace.runs import StoredRun
from shelfcast.workspace.workspace import Workspace

UPLOADS = "uploads"
MAX_UPLOAD = 500_000_000  # bytes
_KEPT_SECONDS = 3600  # an upload that nothing names may still be on its way into the settings
# Each kind's title, what it holds, and the names that its file may have. They are tried from the last.
KINDS = {
    "sales": (
        "Sales",
        "What sold and when, by day, week or order line",
        "sale|order|transaction|invoice|vendit|销",
    ),
    "stock": (
        "Stock",
        "What is on hand, with lead times, costs and packs",
        "stock|inventor|on.?hand|giacenz|库存",
    ),
    "items": ("Items", "Names, categories and launch dates", "^(items|products|catalog|articles)|商品"),
    "suppliers": ("Suppliers", "Minimum orders, order days and addresses", "supplier|vendor|fornitor|供应商"),
    "incoming": (
        "Open orders",
        "Orders that were placed outside Shelfcast",
        "incoming|open.?(order|po)|purchase|在途",
    ),
    "plan": ("Prices and events", "Coming prices, promotions and closures", "plan|promo|计划"),
    "open_to_buy": ("Budgets", "What may arrive in each month, by category", "budget|open.?to.?buy|otb"),
    "stock_history": (
        "Stock history",
        "Past counts, which show when items were out of stock",
        "(stock|inventory).?hist",
    ),
}
ANSWERS = tuple(n for n, field in ReadOptions.model_fields.items() if not names_of(field) and n != "freq")
SETTINGS = ("service_level", "budget", "freq", "country", "as_of", "effort")


@dataclass(frozen=True)
class Inputs:
    workspace: Workspace

    def options(self, names: tuple[str, ...]) -> dict[str, Any]:
        document = self.workspace.settings.read()
        given = {
            name.replace("-", "_"): value for name, value in (document | document.get("order", {})).items()
        }
        return {name: given[name] for name in names if name in given}

    def set_options(self, options: Mapping[str, Any]) -> None:
        for name in options.keys() - {*ANSWERS, *SETTINGS}:
            raise InputError(f"{name!r} cannot be set from the browser. Set it in shelfcast.toml.")
        self.workspace.settings.update(
            dict(options) | ({"fill_rate": None} if options.get("service_level") else {})
        )

    def version(self) -> str:
        """It changes with the settings, any file that they name, and the lead times given for those files."""
        stamps = [[str(f), f.stat().st_mtime_ns] for kind in KINDS for f in self._files(kind)]
        answers = [
            d.id for d in self.workspace.decisions.all("setting") if "default_lead_time_days" in d.content
        ]
        text = json.dumps([self.workspace.settings.read(), stamps, answers], default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def describe(self, run: StoredRun | None) -> list[dict[str, Any]]:
        """Each kind of file. One is ``fresh`` if the ``run`` has not read it as it is now."""
        given, found = self.workspace.settings.inputs(), []
        for rank, (kind, (title, about, pattern)) in enumerate(KINDS.items()):
            entry: dict[str, Any] = {
                "kind": kind,
                "title": title,
                "about": about,
                "pattern": pattern,
                "rank": -rank,
            }
            if files := self._files(kind):
                modified = datetime.fromtimestamp(max(file.stat().st_mtime for file in files), UTC)
                entry |= {
                    "name": files[0].name if len(files) == 1 else counted(len(files), "file"),
                    "bytes": sum(file.stat().st_size for file in files),
                    "modified": modified,
                    "fresh": bool(run and modified > run.created_at),
                }
            elif _is_database(given.get(kind)):  # its address may hold a password, and is never shown
                entry |= {"name": "Read afresh at each run", "database": True}
            elif kind in given:
                entry["name"] = "The file in shelfcast.toml was not found"
            found.append(entry)
        return found

    def place_for(self, kind: str, name: str) -> Path:
        """A new path for an upload. Of the name, only letters, digits and a known suffix are kept."""
        self._check_replaceable(kind)
        stem, dot, suffix = re.split(r"[/\\]", name)[-1].rpartition(".")
        if not dot or f".{suffix.lower()}" not in SUFFIXES:
            raise InputError(
                f"That is not a kind of file that can be read. Give {listed(SUFFIXES, 20, 'or')}."
            )
        stem = re.sub(r"[^\w.-]+", " ", stem)[:50].strip(" .-") or kind
        return self.workspace.folder / UPLOADS / f"{kind}-{secrets.token_hex(6)}" / f"{stem}.{suffix.lower()}"

    def use(self, kind: str, path: Path | None) -> None:
        """Name an upload in the settings, or with None no file. A count's date goes with the old count."""
        self._check_replaceable(kind)
        named = path and path.relative_to(self.workspace.folder)
        self.workspace.settings.update({kind: named} | ({"as_of": None} if kind == "stock" else {}))

    def remove_unused(self) -> None:
        """Delete the uploads that the settings no longer name."""
        named = json.dumps(self.workspace.settings.read(), default=str)
        for folder in (self.workspace.folder / UPLOADS).glob("*-" + "[0-9a-f]" * 12):
            if folder.name not in named and time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)

    def _check_replaceable(self, kind: str) -> None:
        if kind not in KINDS:
            raise InputError(f"There is no kind of file called {kind!r}. Choose {listed(KINDS, 10, 'or')}.")
        if _is_database(self.workspace.settings.inputs().get(kind)):
            raise InputError(f"The {kind} come from a database. To use a file, change shelfcast.toml.")

    def _files(self, kind: str) -> list[Path]:
        with suppress(InputError, OSError):
            return files_of(
                from_settings_folder(self.workspace.settings.inputs().get(kind), self.workspace.folder)
            )
        return []


def _is_database(source: object) -> bool:
    parts = source if isinstance(source, list) else [source]
    return any(isinstance(part, dict) or (isinstance(part, str) and is_url(part)) for part in parts)
