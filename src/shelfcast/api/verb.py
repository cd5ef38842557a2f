"""What makes a function of settings into a verb: keywords in, a result out, and files only when asked."""

import inspect
import os
import textwrap
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from shelfcast.api.model_choice import label_of
from shelfcast.api.resolving import names_of, resolve
from shelfcast.api.settings import Settings
from shelfcast.core.errors import InputError
from shelfcast.core.model import Model
from shelfcast.core.options import Names
from shelfcast.inputs.sources import files_of
from shelfcast.outputs.publishing import check_writable
from shelfcast.outputs.result import Result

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
            given = dict(zip(arguments, args, strict=False)) | kwargs
            settings, start = resolve(settings_class, work.__name__, given), time.perf_counter()
            _check_folders(settings)
            result = work(settings)
            result.origin.update(
                verb=work.__name__,
                settings={name: _plain(value) for name, value in settings if value is not None},
                seconds=round(time.perf_counter() - start, 2),
                inputs=_input_files(settings),
            )
            settings.deliver(result)
            return result

        lines = "".join(f"{name}: {field.description}\n" for name, field in fields.items())
        call.__doc__ = f"{inspect.getdoc(work)}\n\nOptions:\n{textwrap.indent(lines, '    ')}"
        vars(call).update(settings=settings_class, __signature__=_signature(settings_class, work))
        return call

    return decorate


def _signature(kind: type[Settings], work: Callable[..., Any]) -> inspect.Signature:
    parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if field.kw_only is False
            else inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.is_required() else field.default,
        )
        for name, field in kind.model_fields.items()
    ]
    returns = inspect.signature(work).return_annotation
    return inspect.Signature(sorted(parameters, key=lambda p: p.kind), return_annotation=returns)


def _plain(value: Any) -> Any:
    """An option's value as JSON can hold it. A frame is named, not copied."""
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, Model):
        return label_of(value)
    if hasattr(value, "collect_schema") or hasattr(value, "iloc"):
        return f"<{type(value).__name__}>"
    return value if isinstance(value, bool | int | float | None) else str(value)


def _inputs(settings: Settings) -> Iterator[str | os.PathLike[str]]:
    """The files, folders and patterns that the options name."""
    for name, field in type(settings).model_fields.items():
        if names_of(field) is Names.FILE:
            value = getattr(settings, name)
            value = list(value.values()) if isinstance(value, dict) else value
            for path in value if isinstance(value, list | tuple) else [value]:
                if isinstance(path, str | os.PathLike):
                    yield str(path).split("=", 1)[-1] if name == "scenario" else path


def _input_files(settings: Settings) -> list[Path]:
    files = []
    for source in _inputs(settings):
        with suppress(InputError):  # an input that the verb did not need may be absent
            files += files_of(source)
    return files


def _check_folders(settings: Settings) -> None:
    """Refuse before the work what would only fail, or do harm, after it."""
    for name in ("out", "save_model"):
        if (folder := getattr(settings, name, None)) is not None:
            check_writable(Path(folder))
    if settings.out is None:
        return
    result = Path(settings.out, f"forecast.{settings.format}").resolve()
    for source in _inputs(settings):
        path = Path(source).resolve()
        if path == result.parent or ("*" in path.name and result.match(str(path))):
            raise InputError(
                f"Results in {settings.out} would be read as part of {source} next time. "
                "Choose another folder with --out."
            )
