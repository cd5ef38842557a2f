"""Writes `shelfcast/__init__.pyi`, which gives editors and type checkers each verb's options.

The verbs take their options from their settings classes, which tools that only read source cannot follow.
After changing an option, run ``python -m shelfcast.api.stub``.
"""

import inspect
import os
from collections.abc import Sequence
from datetime import date
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import shelfcast
from shelfcast.core.options import COMMAS, REPEATS, Names

PATH = Path(shelfcast.__file__).with_suffix(".pyi")
_HEAD = """# Written by `python -m shelfcast.api.stub`. Change the settings classes, not this file.
import datetime
import os
from collections.abc import Sequence
from typing import Any, Literal

from shelfcast import models as models
from shelfcast.core.model import Model
from shelfcast.core.options import PathOrFrame
"""
_TAIL = "__version__: str\nVERBS: dict[str, str]\nCLASSES: dict[str, str]\n"


def stub() -> str:
    classes = (
        f"from shelfcast.{module} import {name} as {name}\n" for name, module in shelfcast.CLASSES.items()
    )
    return "\n".join([_HEAD + "".join(classes), _TAIL, *map(_definition, shelfcast.VERBS)])


def _definition(name: str) -> str:
    verb, lines = getattr(shelfcast, name), list[str]()
    signature = inspect.signature(verb)
    for option in signature.parameters.values():
        if option.kind is option.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        field = verb.settings.model_fields[option.name]
        kinds = _accepted(field.rebuild_annotation()) + ["None"] * (not field.is_required())
        default = "" if field.is_required() else " = ..."
        lines.append(f"{option.name}: {' | '.join(dict.fromkeys(kinds))}{default}")
    parameters = "".join(f"    {line},\n" for line in lines)
    summary = inspect.cleandoc(verb.__doc__).splitlines()[0]
    return f'def {name}(\n{parameters}) -> {signature.return_annotation.__name__}:\n    """{summary}"""\n'


def _accepted(kind: Any) -> list[str]:
    """The types that may be given for an option of this type, as source text."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        if parts[0] is Any and Names.FILE in parts:
            return ["PathOrFrame"]
        several = COMMAS in parts or REPEATS in parts  # one value may stand for a list of one
        return _accepted(parts[0]) + ([*_accepted(get_args(parts[0])[0]), "str"] if several else [])
    if origin in (Union, UnionType):
        return [name for part in parts if part is not NoneType for name in _accepted(part)]
    if origin is Literal:
        return [f"Literal{list(parts)}"]
    if origin in (Sequence, dict, tuple):
        return [f"{origin.__name__}[{', '.join(' | '.join(_accepted(part)) for part in parts)}]"]
    if origin is os.PathLike:
        return ["os.PathLike[str]"]
    if isinstance(kind, type) and issubclass(kind, Enum):
        return [f"Literal{[member.value for member in kind]}"]
    return ["datetime.date", "str"] if kind is date else [kind.__name__]


if __name__ == "__main__":
    PATH.write_text(stub(), "utf-8")
