"""Frozen dataclasses of plain data as JSON and arrays, and back, without running anything a file names.

A value that JSON lacks is an object with one key, its kind: ``{"date": "2025-01-06"}``. Loading sets the
fields of a bare instance and calls no method of it. Only the classes in `stored_classes` can be named, and
those that stand beside a user's model that is already imported.
"""

import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields
from datetime import date
from enum import Enum
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfcast.core.errors import InputError
from shelfcast.core.model import Fitted, Model
from shelfcast.storage.stored_classes import PLACES, version_of

_TAGS = {place: tag for tag, place in PLACES.items()}


class UnknownKind(ValueError):
    """The data names a class that may not be loaded, or one whose fields are no longer those saved."""


def to_plain(value: Any, arrays: list[NDArray[Any]], where: str = "the model") -> Any:
    """What JSON can hold of a value. Its arrays are appended to ``arrays``.

    >>> to_plain({"from": (date(2025, 1, 6), np.zeros(3))}, [])
    {'dict': {'from': [{'date': '2025-01-06'}, {'array': 0}]}}
    """
    if isinstance(value, Enum):
        return {"enum": [_tag_of(type(value)), to_plain(value.value, arrays, where)]}
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
    if isinstance(value, pl.DataFrame):
        arrays.append(np.frombuffer(value.write_ipc(None).getbuffer(), np.uint8))
        return {"frame": len(arrays) - 1}
    if isinstance(value, pl.Series):
        return {"series": to_plain(value.to_frame(), arrays, where)}
    if isinstance(value, np.ndarray) and all(isinstance(text, str | None) for text in value.flat):
        return {"texts": [to_plain(pl.Series(value.ravel().tolist(), dtype=pl.String), arrays), value.shape]}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, bool | int | float | str | None):
        return value
    if type(value) is date:
        return {"date": value.isoformat()}
    if type(value) in (tuple, list):
        parts = [to_plain(part, arrays, where) for part in value]
        return parts if isinstance(value, tuple) else {"list": parts}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: to_plain(part, arrays, f"{where}[{key!r}]") for key, part in value.items()}}
    if _is_frozen(kind := type(value)):
        state = {
            f.name: to_plain(getattr(value, f.name), arrays, f"{kind.__name__}.{f.name}")
            for f in fields(kind)
        }
        return {"object": [tag := _tag_of(kind), version_of(tag), state]}
    raise InputError(
        f"This model cannot be saved: {where} is a {type(value).__name__}. Make it a frozen dataclass of "
        "numbers, text, dates, numeric NumPy arrays, Polars frames, tuples, and dicts with text keys."
    )


def from_plain(plain: Any, arrays: Mapping[int, NDArray[Any]]) -> Any:
    """The inverse of `to_plain`. Data from an earlier release must have been `upgraded` first."""
    match plain:
        case list():
            return tuple(from_plain(part, arrays) for part in plain)
        case {"list": parts}:
            return [from_plain(part, arrays) for part in parts]
        case {"dict": parts}:
            return {key: from_plain(part, arrays) for key, part in parts.items()}
        case {"array": number}:
            return arrays[number]
        case {"scalar": number}:
            return arrays[number][()]
        case {"frame": number}:
            return pl.read_ipc(arrays[number].tobytes())
        case {"series": frame}:
            return from_plain(frame, arrays).to_series()
        case {"texts": [series, shape]}:
            return np.array(from_plain(series, arrays).to_list(), object).reshape(shape)
        case {"float": text}:
            return float(text)
        case {"date": text}:
            return date.fromisoformat(text)
        case {"enum": [name, value]} if issubclass(kind := _class_named(name), Enum):
            return kind(from_plain(value, arrays))
        case {"object": [tag, version, state]} if _is_frozen(kind := _class_named(tag)):
            if version != version_of(tag):
                raise UnknownKind(f"holds a {tag} from a newer Shelfcast. Upgrade Shelfcast")
            return _instance(kind, {key: from_plain(part, arrays) for key, part in state.items()})
        case dict():
            raise UnknownKind(f"holds a value of the unknown kind {list(plain)}")
    return plain


def _instance(kind: type[Any], state: dict[str, Any]) -> Any:
    """A field that was added since the saving takes its default."""
    defaults = {f.name: f.default for f in fields(kind) if f.default is not MISSING}
    if differing := (defaults | state).keys() ^ {f.name for f in fields(kind)}:
        raise UnknownKind(
            f"holds a {kind.__name__} whose fields have changed ({', '.join(sorted(differing))})"
        )
    instance = object.__new__(kind)
    for name, value in (defaults | state).items():
        object.__setattr__(instance, name, value)
    return instance


def _name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _is_frozen(kind: type) -> bool:
    return bool(getattr(getattr(kind, "__dataclass_params__", None), "frozen", False))


def _tag_of(kind: type) -> str:
    """A user's class has no tag, and goes by its module and name."""
    return _TAGS.get(_name_of(kind), _name_of(kind))


def _class_named(tag: str) -> type[Any]:
    place = PLACES.get(tag, tag)
    for kind in vars(import_module(place.partition(":")[0])).values() if tag in PLACES else _users_classes():
        if isinstance(kind, type) and _name_of(kind) == place:
            return kind
    raise UnknownKind(f"needs the class {tag}, which is not known. If it is yours, import it first")


def _users_classes(*bases: type) -> Iterator[object]:
    for base in bases or (Model, Fitted):
        kinds: list[type] = base.__subclasses__()
        for kind in reversed(kinds):  # the latest first: a notebook redefines its classes
            yield kind
            beside = vars(sys.modules[kind.__module__]).values() if kind.__module__ in sys.modules else ()
            yield from (other for other in beside if getattr(other, "__module__", None) == kind.__module__)
            yield from _users_classes(kind)
