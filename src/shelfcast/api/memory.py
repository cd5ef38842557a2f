"""The places in a verb's work at which a workspace adds what it remembers. Outside one, nothing is added."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from shelfcast.api.settings import Settings
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.supply import Stock
from shelfcast.forecasting.overrides import Override
from shelfcast.io.dataset import Dataset
from shelfcast.results.result import Result

R = TypeVar("R", bound=Result)


class Memory:
    """This one is empty. `workspace.run_memory` has that of a workspace."""

    in_workspace = False
    last_order_run: Path | None = None

    def amendments(self, seasons: PathOrFrame | None) -> Callable[[Dataset], Dataset] | None:
        """What changes the history and the plan once they are read. It can be sent to another process."""
        return None

    def read_stock(
        self,
        dataset: Dataset,
        stock: PathOrFrame,
        incoming: PathOrFrame | None = None,
        suppliers: PathOrFrame | None = None,
        terms_only: bool = False,
        buying: bool = True,
    ) -> Stock:
        return dataset.read_stock(stock, incoming, suppliers, terms_only, buying)

    def overrides(self, given: tuple[Override, ...], panel: Panel) -> tuple[Override, ...]:
        """The rules to apply, of which some were ``given`` in a file."""
        return given

    def begin(self, settings: Settings) -> None:
        """The verb is about to start."""

    def deliver(self, settings: Settings, result: R) -> R:
        settings.deliver(result)
        return result


_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


def memory() -> Memory:
    return _memory.get() or Memory()


@contextmanager
def remembering(what: Memory) -> Iterator[None]:
    token = _memory.set(what)
    try:
        yield
    finally:
        _memory.reset(token)
