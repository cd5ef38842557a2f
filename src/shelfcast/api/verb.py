"""What makes a function of settings into a verb: keywords in, a result out, and files only when asked."""

import inspect
import textwrap
import time
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from pydantic.fields import FieldInfo

from shelfcast.api.paths import check_paths, input_files
from shelfcast.api.resolving import resolve
from shelfcast.api.settings import Settings
from shelfcast.core.errors import without_passwords
from shelfcast.core.model import Model
from shelfcast.results.result import Result
from shelfcast.stages.model_choice import label_of

COMMONEST = (
    "horizon",
    "plan",
    "items",
    "incoming",
    "suppliers",
    "service_level",
    "budget",
    "freq",
    "model",
    "out",
)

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
            check_paths(settings)
            result = work(settings)
            result.origin.update(
                verb=work.__name__,
                settings={name: _plain(value) for name, value in settings if value is not None},
                seconds=round(time.perf_counter() - start, 2),
                inputs=input_files(settings),
            )
            settings.deliver(result)
            return result

        lines = "".join(
            f"{name}: {field.description}\n" for name, field in common_first(settings_class).items()
        )
        call.__doc__ = f"{inspect.getdoc(work)}\n\nOptions:\n{textwrap.indent(lines, '    ')}"
        vars(call).update(settings=settings_class, __signature__=_signature(settings_class, work))
        return call

    return decorate


def common_first(kind: type[Settings]) -> dict[str, FieldInfo]:
    """A verb's options: the required ones, the commonest, its own, and last those on reading the files."""
    order = [name for name, field in kind.model_fields.items() if field.is_required()]
    order += [*COMMONEST, *(name for base in kind.__mro__ for name in inspect.get_annotations(base))]
    return dict(sorted(kind.model_fields.items(), key=lambda pair: order.index(pair[0])))


def _signature(kind: type[Settings], work: Callable[..., Any]) -> inspect.Signature:
    parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if field.kw_only is False
            else inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.is_required() else field.default,
        )
        for name, field in common_first(kind).items()
    ]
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
