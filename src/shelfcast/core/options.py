"""Options that are defined once, and serve as command options, Python keywords and lines of a settings file.

An option is a field of an `Options` class: ``Field(default=..., description="One sentence of help.")``.
With ``kw_only=False`` it is the verb's argument.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option, uses_flags

T = TypeVar("T")


class Names(Enum):
    """What an option's text names. A relative path in a settings file starts at that file's folder."""

    FILE = "FILE"
    FOLDER = "DIR"
    DATABASE = "URL"


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    if isinstance(value, list | tuple):
        return tuple(value)
    return tuple(value.tolist()) if hasattr(value, "tolist") and value.ndim else (value,)


def _as_repeats(value: Any) -> Any:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


COMMAS, REPEATS = BeforeValidator(_as_list), BeforeValidator(_as_repeats)

# The command takes these values with commas between them, as in store,item.
Listed: TypeAlias = Annotated[Sequence[T], COMMAS]
# The command takes these values one at a time, with the option repeated.
Repeated: TypeAlias = Annotated[Sequence[T], REPEATS]
Folder: TypeAlias = Annotated[str | os.PathLike[str], Names.FOLDER, AfterValidator(os.path.expanduser)]
File: TypeAlias = Annotated[str | os.PathLike[str], Names.FILE, AfterValidator(os.path.expanduser)]

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    PathOrFrame: TypeAlias = (
        str
        | os.PathLike[str]
        | Sequence[str | os.PathLike[str]]
        | pl.DataFrame
        | pl.LazyFrame
        | pd.DataFrame
        | Mapping[str, Any]
    )
else:
    PathOrFrame = Annotated[Any, Names.FILE]  # the reader says what is wrong with anything else


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True)

    @classmethod
    def checked(cls, owner: str, given: Mapping[str, Any], files: Mapping[str, object] | None = None) -> Self:
        """The options, or an `InputError` in plain words. ``files`` says which came from a settings file."""
        fields = cls.model_fields
        for name in given.keys() - fields.keys():
            raise InputError(f"{owner} has no option {name!r}. {suggestion(name, fields)}")
        try:
            return cls(
                **{n: _in_any_case(value, fields[n]) for n, value in given.items() if value is not None}
            )
        except ValidationError as error:
            problem = error.errors()[-1]
            if not problem["loc"]:
                raise InputError(problem["msg"].removeprefix("Value error, ")) from None
            name = str(problem["loc"][0])
            typed = typed_as(name, fields[name])
            if problem["type"] == "missing":
                raise InputError(f"{owner} needs {typed}. {fields[name].description}") from None
            where = f"{name} in {files[name]}" if files and name in files else typed
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
            raise InputError(f"{where} cannot be {problem['input']!r}. {reason.rstrip('.')}.") from None

    def part(self, kind: type["Options"]) -> dict[str, Any]:
        """The values of those options that ``kind`` has."""
        return {name: getattr(self, name) for name in kind.model_fields}


def typed_as(name: str, field: FieldInfo) -> str:
    """An option as messages name it. The command's help shows the verb's argument in capitals."""
    return name.upper() if field.kw_only is False and uses_flags() else option(name)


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


def suggestion(name: str, known: Collection[str]) -> str:
    if close := get_close_matches(name, list(known), n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The options are: {', '.join(sorted(known))}."
