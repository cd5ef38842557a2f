"""How a message names an option: as a flag under the command, and as a keyword for a Python caller."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_AS_FLAGS: ContextVar[bool] = ContextVar("options_as_flags", default=False)
_NEEDS_NO_QUOTES = re.compile(r"\w[\w,.:=/-]*")


def option(name: str, value: object = None) -> str:
    """An option, with a value if one is given, as this run's user would type it.

    Call it when the message is made, since a constant of a module would always hold the keyword.

    >>> print(option("date_order"), option("gaps", "zero"), option("tune", False))
    `date_order` gaps="zero" tune=False
    >>> with options_as_flags():
    ...     print(option("date_order"), option("gaps", "zero"), option("tune", False), option("sheet", "*"))
    --date-order --gaps zero --no-tune --sheet "*"
    """
    if isinstance(value, float):
        value = int(value) if value.is_integer() else float(value)
    if not _AS_FLAGS.get():
        typed = json.dumps(value, ensure_ascii=False) if isinstance(value, str | list | tuple) else value
        return f"`{name}`" if value is None else f"{name}={typed}"
    if value is None or isinstance(value, bool):
        return flag(f"no_{name}" if value is False else name)
    text = ",".join(value) if isinstance(value, list | tuple) else str(value)
    return f"{flag(name)} {text}" if _NEEDS_NO_QUOTES.fullmatch(text) else f'{flag(name)} "{text}"'


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def uses_flags() -> bool:
    return _AS_FLAGS.get()


@contextmanager
def options_as_flags(wanted: bool = True) -> Iterator[None]:
    """Inside this, messages name flags. Threads inherit it; another process must be told `uses_flags`."""
    token = _AS_FLAGS.set(wanted)
    try:
        yield
    finally:
        _AS_FLAGS.reset(token)
