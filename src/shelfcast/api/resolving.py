"""Settings from keywords and a settings file, with plain messages for what is wrong."""

import tomllib
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from enum import Enum
from os.path import expanduser
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

import shelfcast
from shelfcast.core.errors import InputError
from shelfcast.core.options import Names, Options
from shelfcast.inputs.connections import from_folder, is_url

S = TypeVar("S", bound=Options)


def resolve(kind: type[S], verb: str, given: dict[str, Any]) -> S:
    """Validated settings. Keywords outrank the file's table for the verb, which outranks its top level."""
    for name in given.keys() - kind.model_fields.keys():
        raise InputError(f"{verb} has no option {name!r}. {_suggestion(name, kind.model_fields)}")
    given = {name: value for name, value in given.items() if value is not None}
    stored = _stored(Path(given["config"]), kind, verb) if "config" in given else {}
    try:
        return kind(**{n: _in_any_case(value, kind.model_fields[n]) for n, value in (stored | given).items()})
    except ValidationError as error:
        problem = error.errors()[-1]
        if not problem["loc"]:
            raise InputError(problem["msg"].removeprefix("Value error, ")) from None
        name = str(problem["loc"][0])
        field = kind.model_fields[name]
        option = typed_as(name, field)
        if problem["type"] == "missing":
            raise InputError(f"{verb} needs {option}. {field.description}") from None
        where = f"{name} in {given['config']}" if name in stored and name not in given else option
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should").rstrip(".")
        raise InputError(f"{where} cannot be {problem['input']!r}. {reason}.") from None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def typed_as(name: str, field: FieldInfo) -> str:
    """An option's flag, or the name of the verb's argument."""
    return name.upper() if field.kw_only is False else flag(name)


def choices_of(field: FieldInfo) -> list[str]:
    """The words that an option takes, if it takes only some."""
    for part in type_parts(field):
        if get_origin(part) is Literal:
            return list(map(str, get_args(part)))
        if isinstance(part, type) and issubclass(part, Enum):
            return [str(member.value) for member in part]
    return []


def _in_any_case(value: Any, field: FieldInfo) -> Any:
    return value.lower() if isinstance(value, str) and value.lower() in choices_of(field) else value


def type_parts(field: FieldInfo) -> list[Any]:
    """Every type and marker in an option's annotation, outermost first."""

    def walk(part: Any) -> Iterator[Any]:
        yield part
        for argument in get_args(part):
            yield from walk(argument)

    return [*field.metadata, *walk(field.annotation)]


def names_of(field: FieldInfo) -> Names | None:
    """Whether an option names a file, a folder or a database."""
    return next((part for part in reversed(type_parts(field)) if isinstance(part, Names)), None)


def _stored(path: Path, kind: type[Options], verb: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}. Mend the file or move it.") from None
    tables = {name: document.pop(name) for name in shelfcast.VERBS if isinstance(document.get(name), dict)}
    shared, own = (
        {k.replace("-", "_"): v for k, v in part.items()} for part in (document, tables.get(verb, {}))
    )
    for name in own.keys() - kind.model_fields.keys():
        raise InputError(f"{path}: [{verb}] has no option {name!r}. {_suggestion(name, kind.model_fields)}")
    for name in shared.keys() - kind.model_fields.keys():
        if not any(name in _options_of(other) for other in shelfcast.VERBS):
            known = {option for other in shelfcast.VERBS for option in _options_of(other)}
            raise InputError(f"{path}: there is no option {name!r}. {_suggestion(name, known)}")
    return {
        name: _from_folder(value, path.parent, name == "scenario") if names_of(field) else value
        for name, value in (shared | own).items()
        if (field := kind.model_fields.get(name))
    }


def _options_of(verb: str) -> Collection[str]:
    return tuple(getattr(shelfcast, verb).settings.model_fields)


def _from_folder(value: Any, folder: Path, labelled: bool) -> Any:
    """Paths as seen from the settings file. A ``labelled`` one is written NAME=FILE."""
    if isinstance(value, list):
        return [_from_folder(part, folder, labelled) for part in value]
    if isinstance(value, dict) and "url" in value:
        return value | {"url": _from_folder(value["url"], folder, False)}
    if isinstance(value, dict):
        return {name: _from_folder(part, folder, False) for name, part in value.items()}
    if not isinstance(value, str):
        return value
    label, equals, path = value.partition("=") if labelled and "=" in value else ("", "", value)
    if is_url(path):
        return f"{label}{equals}{from_folder(path, folder)}"
    # Unlike pathlib's, this leaves a ~name that it does not know, which the reader then reports.
    return f"{label}{equals}{path and folder / expanduser(path)}"  # noqa: PTH111


def _suggestion(name: str, known: Collection[str]) -> str:
    if close := get_close_matches(name, list(known), n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The options are: {', '.join(sorted(known))}."
