"""Where the parts are worked on: one after another here, or on a Dask cluster. Both are a ``map``."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from shelfcast.core.compiled import cores
from shelfcast.core.errors import InputError

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

CONNECT_SECONDS = 10
WORKERS_SECONDS = 120


@contextmanager
def executor(cluster: str | None) -> Iterator[Map]:
    """``cluster`` is a scheduler's address, "local" for one on this machine's loopback, or None for none.

    >>> with executor(None) as each:
    ...     list(each(abs, [-1, 2]))
    [1, 2]
    """
    if cluster is None:
        yield map
        return
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError('--cluster needs Dask. Install it with: pip install "shelfcast[cluster]"') from None
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")  # sales that are not Parquet travel with it
        address = stack.enter_context(_on_loopback(distributed)) if cluster == "local" else cluster
        try:
            client = stack.enter_context(
                distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            )
            client.wait_for_workers(1, timeout=WORKERS_SECONDS)
        except (OSError, ValueError, TimeoutError) as error:
            raise InputError(
                f"No Dask scheduler with a worker answers at {cluster} ({error}). "
                "Give its address, such as tcp://10.0.0.5:8786, or use --cluster local."
            ) from None
        try:
            yield client.get_executor(pure=False).map
        except distributed.KilledWorker:
            raise InputError(
                "Several workers died on one part, most likely for lack of memory. Give each 4 GB and one "
                "thread, or choose a --split column with smaller groups."
            ) from None


def _on_loopback(distributed: Any) -> Any:
    return distributed.LocalCluster(
        n_workers=max(2, cores() // 4),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        silence_logs=logging.ERROR,
    )
