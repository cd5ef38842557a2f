"""The decorator that makes a verb: it checks the keywords, calls the function and writes any files."""

import inspect
import textwrap
import time
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from pydantic.fields import FieldInfo

import shelfcast
from shelfcast.api.memory import memory
from shelfcast.api.paths import check_paths, input_files
from shelfcast.api.resolving import resolve
from shelfcast.api.settings import Settings
from shelfcast.core.errors import without_passwords
from shelfcast.core.model import Model
from shelfcast.io.options import ReadOptions
from shelfcast.results.result import Result
from shelfcast.stages.model_choice import label_of
from shelfcast.storage.workspace_folder import marks_workspace

# The headings of a verb's help, in order. An option that is not listed here stands under `_OWN`.
_REQUIRED, _OWN = "Required", "More options"
_GROUPS = {
    _REQUIRED: "",
    "Common options": "horizon plan items incoming suppliers service_level budget freq model out",
    _OWN: "",
    "Other input files": "overrides scenario stock_history seasons bundles config",
    "The model": "country effort errors seed save_model load_model",
    "Output": "quantiles by format to_database strict max_jump",
    "Large runs": "split cluster",
    "Reading the files (inferred unless given)": " ".join(ReadOptions.model_fields),
}

P = ParamSpec("P")
S = TypeVar("S", bound=Settings)
R = TypeVar("R", bound=Result)


def verb(kind: Callable[P, S]) -> Callable[[Callable[[S], R]], Callable[P, R]]:
    """Give a function the fields of a `Settings` class as its parameters, and publish what it returns."""
    settings_class = cast(type[S], kind)
    fields = settings_class.model_fields
    arguments = [name for name, field in fields.items() if field.kw_only is False]

    def decorate(work: Callable[[S], R]) -> Callable[P, R]:
        @wraps(work)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            if len(args) > len(arguments):
                raise TypeError(f"{work.__name__}() takes its options by name, such as horizon=8")
            given: dict[str, Any] = dict(zip(arguments, args, strict=False)) | kwargs
            config = Path(str(given.get("config"))).expanduser()
            if not memory().in_workspace and marks_workspace(config):
                return cast(R, shelfcast.Workspace(config.parent).run(work.__name__, **given))
            settings, start = resolve(settings_class, work.__name__, given), time.perf_counter()
            check_paths(settings)
            memory().begin(settings)
            result = work(settings)
            result.origin.update(
                verb=work.__name__,
                settings={name: _plain(value) for name, value in settings if value is not None},
                seconds=round(time.perf_counter() - start, 2),
                inputs=input_files(settings),
            )
            return memory().deliver(settings, result)

        options = common_first(settings_class).items()
        lines = "".join(f"{name}: {field.description}\n" for name, field in options)
        call.__doc__ = f"{inspect.getdoc(work)}\n\nOptions:\n{textwrap.indent(lines, '    ')}"
        vars(call).update(settings=settings_class, __signature__=_signature(settings_class, work))
        return call

    return decorate


def option_groups(kind: type[Settings]) -> dict[str, dict[str, FieldInfo]]:
    """A verb's options under their headings: the required ones first, and then the commonest."""
    left = dict(kind.model_fields)
    names = {heading: words.split() for heading, words in _GROUPS.items()}
    names[_REQUIRED] = [name for name, field in left.items() if field.is_required() or field.kw_only is False]
    groups = {
        heading: {name: left.pop(name) for name in group if name in left} for heading, group in names.items()
    }
    return groups | {_OWN: left}


def common_first(kind: type[Settings]) -> dict[str, FieldInfo]:
    """A verb's options, in the order of `option_groups`."""
    return {name: field for group in option_groups(kind).values() for name, field in group.items()}


def _signature(kind: type[Settings], work: Callable[..., Any]) -> inspect.Signature:
    parameters, make = [], inspect.Parameter
    for name, field in common_first(kind).items():
        way = make.POSITIONAL_OR_KEYWORD if field.kw_only is False else make.KEYWORD_ONLY
        parameters.append(make(name, way, default=make.empty if field.is_required() else field.default))
    returns = inspect.signature(work).return_annotation
    return inspect.Signature(sorted(parameters, key=lambda p: p.kind), return_annotation=returns)


def _plain(value: Any) -> Any:
    """An option's value as JSON can hold it. A frame is named, not copied, and passwords are hidden."""
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, Model):
        return label_of(value)
    if hasattr(value, "collect_schema") or hasattr(value, "iloc"):
        return f"<{type(value).__name__}>"
    return value if isinstance(value, bool | int | float | None) else without_passwords(str(value))
