"""Progress of long work, told to whoever listens. The library is silent by default."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

T = TypeVar("T")


class Listener(Protocol):
    def progress(self, task: str, done: int, total: int) -> None:
        """``done`` of the task's ``total`` parts are finished."""

    def announce(self, message: str) -> None:
        """Something the user should hear even without a terminal, such as a one-off wait."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(message: str) -> None:
    if listener := _listener.get():
        listener.announce(message)


def report(task: str, done: int, total: int) -> None:
    if listener := _listener.get():
        listener.progress(task, done, total)


def tracked(task: str, parts: Sequence[T]) -> Iterator[T]:
    """Yield the parts of a task, reporting after each."""
    for done, part in enumerate(parts):
        report(task, done, len(parts))
        yield part
    report(task, len(parts), len(parts))


@contextmanager
def step(task: str) -> Iterator[None]:
    """Report a task that has no parts."""
    report(task, 0, 1)
    yield
    report(task, 1, 1)
