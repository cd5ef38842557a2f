"""Where the parts are worked on: one after another here, or on a Dask cluster. Both are a ``map``."""

import logging
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

from shelfcast.core.compiled import cores
from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

CONNECT_SECONDS = 10
WORKERS_SECONDS = 120  # long enough for a cluster to start a worker, or to replace one that died
_POLL_SECONDS = 1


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
        raise InputError(
            f'{option("cluster")} needs Dask. Install it with: pip install "shelfcast[cluster]"'
        ) from None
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
                f"Give its address, such as tcp://10.0.0.5:8786, or use {option('cluster', 'local')}."
            ) from None
        try:
            yield partial(_mapped, client)
        except distributed.KilledWorker:
            raise InputError(
                "Several workers died on one part, most likely for lack of memory. Give each 4 GB and one "
                f"thread, or choose a {option('split')} column with smaller groups."
            ) from None
        except (CancelledError, distributed.comm.CommClosedError, distributed.client.ClosedClientError):
            raise _lost() from None


def _mapped(client: Any, function: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Any]:
    """Dask waits for workers without end, so they are counted while each result is awaited."""
    for future in [client.submit(function, task, pure=False) for task in tasks]:
        staffed = time.monotonic()
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=_POLL_SECONDS)
            if _has_workers(client):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > WORKERS_SECONDS:
                raise InputError(
                    f"The cluster has had no worker for {WORKERS_SECONDS} seconds. Earlier results are "
                    "unchanged. Start workers and run again."
                )
        yield future.result()


def _has_workers(client: Any) -> bool:
    try:
        return bool(client.nthreads())
    except (OSError, RuntimeError, AttributeError):  # the last two from a client that has given up
        raise _lost() from None


def _lost() -> InputError:
    return InputError("The Dask scheduler was lost. Earlier results are unchanged. Start it and run again.")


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
