"""Options that are defined once, and serve as command options, Python keywords and lines of a settings file.

An option is a field of an `Options` class: ``Field(default=..., description="One sentence for --help.")``.
With ``kw_only=False`` it is the verb's argument.
"""

import os
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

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

# On the command line: --id store,item
Listed: TypeAlias = Annotated[Sequence[T], COMMAS]
# On the command line: --model ets --model theta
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
