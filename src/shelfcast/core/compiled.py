"""Compiled kernels, and the threads that run them over blocks of series."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from shelfcast.core.progress import announce

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

# Every fast-math licence except those that assume there is no NaN or infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
# No kernel is passed around as a value, so none needs the C wrapper, which takes time to compile.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: F) -> F:
    """Compile a function of arrays and numbers, cached on disk and free of the GIL.

    Numba's cache misses an edit to a callee in another file, so a kernel calls only kernels of its own file.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable: compile on every run
        compiled.enable_caching()
    return cast(F, compiled)


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """``work`` on each part, on all cores. Results keep the order of the parts."""
    if len(parts) < 2 or cores() < 2:
        return [work(part) for part in parts]
    pool = ThreadPoolExecutor(cores())
    try:
        futures = [pool.submit(copy_context().run, work, part) for part in parts]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def both(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    """The results of two pieces of work, which are done at the same time.

    >>> both(lambda: 1, lambda: "a")
    (1, 'a')
    """
    return cast(tuple[T, R], tuple(in_threads(lambda work: work(), [first, second])))


def in_blocks(work: Callable[[slice], R], count: int, size: int = 256) -> list[R]:
    """``work`` on consecutive slices of ``count`` rows, on all cores.

    >>> in_blocks(lambda rows: rows.stop - rows.start, 5, size=2)
    [2, 2, 1]
    """
    return in_threads(work, [slice(start, min(start + size, count)) for start in range(0, count, size)])


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, happening: Any) -> None:
        if happening.data["dispatcher"].py_func.__module__.startswith("shelfcast."):
            announce("Compiling for this machine. This takes a few seconds and happens once.")

    def on_end(self, happening: Any) -> None:
        """Only the start is news."""


event.register("numba:compile", _Announcer())


def packed(values: NDArray[Any], dtype: type | None = np.float64) -> NDArray[Any]:
    """An array in the one layout that kernels are compiled for. With no ``dtype``, floats keep theirs."""
    return np.require(values, dtype or np.promote_types(values.dtype, np.float32), ["C", "W"])
