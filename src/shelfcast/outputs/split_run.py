"""The result of a run in parts, whose large tables stay on disk."""

import os
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from shelfcast.outputs.publishing import WORK, explained, staging
from shelfcast.outputs.run import Run


class Workspace:
    """A folder for the parts' files: inside ``out`` if there is one, since workers can see that.

    It is removed when its ``with`` block fails, and otherwise when nothing refers to it any more.
    """

    def __init__(self, out: str | os.PathLike[str] | None) -> None:
        stack = ExitStack()
        self._close = weakref.finalize(self, stack.close)
        with explained(Path(out or tempfile.gettempdir())):
            folder = staging(Path(out).resolve()) if out else tempfile.TemporaryDirectory(prefix="shelfcast-")
            self.path = Path(stack.enter_context(folder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            self._close()
            with explained(self.path.parents[1] if self.path.parent.name == WORK else self.path.parent):
                raise error


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SplitRun(Run):
    """Its tables and sizes cover every series. Its ``panel``, ``forecast`` and ``folds`` may hold only those
    that sell most, for the report.

    parts:   what each part held.
    stored:  the tables with a row for each series, as scans of the parts' files.
    """

    parts: tuple[str, ...]
    stored: Mapping[str, pl.LazyFrame]
    whole_sizes: Mapping[str, float]
    workspace: Workspace

    def sizes(self) -> dict[str, float]:
        return super().sizes() | dict(self.whole_sizes)

    def record(self) -> dict[str, Any]:
        return super().record() | {"parts": self.parts}

    def series_tables(self) -> Mapping[str, pl.DataFrame | pl.LazyFrame]:
        return self.stored
