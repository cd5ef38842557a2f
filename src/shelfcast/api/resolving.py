"""Settings from keywords and a settings file, with plain messages for what is wrong."""

from collections.abc import Collection
from os.path import expanduser
from pathlib import Path
from typing import Any, TypeVar

from pydantic.fields import FieldInfo

import shelfcast
from shelfcast.core.errors import InputError
from shelfcast.core.options import Names, Options, suggestion, type_parts
from shelfcast.storage.connections import from_folder, is_url
from shelfcast.storage.workspace_folder import WORKSPACE_TABLE, read_settings

S = TypeVar("S", bound=Options)


def resolve(kind: type[S], verb: str, given: dict[str, Any]) -> S:
    """Validated settings. Keywords outrank the file's table for the verb, which outranks its top level."""
    given = {
        name: value for name, value in given.items() if value is not None or name not in kind.model_fields
    }
    stored = (
        stored_options(read_settings(path := Path(given["config"])), path, kind, verb)
        if "config" in given
        else {}
    )
    return kind.checked(
        verb, stored | given, dict.fromkeys(stored.keys() - given.keys(), given.get("config"))
    )


def names_of(field: FieldInfo) -> Names | None:
    """Whether an option names a file, a folder or a database."""
    return next((part for part in reversed(type_parts(field)) if isinstance(part, Names)), None)


def stored_options(document: dict[str, Any], path: Path, kind: type[Options], verb: str) -> dict[str, Any]:
    """A verb's options in the ``document`` of a settings file."""
    document = {name: value for name, value in document.items() if name not in (WORKSPACE_TABLE, "layouts")}
    tables = {name: document.pop(name) for name in shelfcast.VERBS if isinstance(document.get(name), dict)}
    shared, own = (
        {k.replace("-", "_"): v for k, v in part.items()} for part in (document, tables.get(verb, {}))
    )
    for name in own.keys() - kind.model_fields.keys():
        raise InputError(f"{path}: [{verb}] has no option {name!r}. {suggestion(name, kind.model_fields)}")
    for name in shared.keys() - kind.model_fields.keys():
        if not any(name in _options_of(other) for other in shelfcast.VERBS):
            known = {option for other in shelfcast.VERBS for option in _options_of(other)}
            raise InputError(f"{path}: there is no option {name!r}. {suggestion(name, known)}")
    return {
        name: from_settings_folder(value, path.parent, name == "scenario") if names_of(field) else value
        for name, value in (shared | own).items()
        if (field := kind.model_fields.get(name))
    }


def _options_of(verb: str) -> Collection[str]:
    return tuple(getattr(shelfcast, verb).settings.model_fields)


def from_settings_folder(value: Any, folder: Path, labelled: bool = False) -> Any:
    """Paths as seen from the settings file. A ``labelled`` one is written NAME=FILE."""
    if isinstance(value, list):
        return [from_settings_folder(part, folder, labelled) for part in value]
    if isinstance(value, dict) and "url" in value:
        return value | {"url": from_settings_folder(value["url"], folder, False)}
    if isinstance(value, dict):
        return {name: from_settings_folder(part, folder, False) for name, part in value.items()}
    if not isinstance(value, str):
        return value
    label, equals, path = value.partition("=") if labelled and "=" in value else ("", "", value)
    if is_url(path):
        return f"{label}{equals}{from_folder(path, folder)}"
    # Unlike pathlib's, this leaves a ~name that it does not know, which the reader then reports.
    return f"{label}{equals}{path and folder / expanduser(path)}"  # noqa: PTH111
