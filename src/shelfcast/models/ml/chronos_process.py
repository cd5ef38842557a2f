"""The process in which Chronos-2 runs.

PyTorch brings its own OpenMP, which clashes with LightGBM's, so it never enters the main process. The worker
is a fresh interpreter and not one of ``multiprocessing``, which would run the user's script a second time.
It is kept between forecasts, since loading takes seconds, and ends when its input is closed.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache, lru_cache
from typing import IO, Any, cast

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option, options_as_flags, uses_flags

ROWS_AT_ONCE = 64  # of targets and drivers together; attention across them grows with the square

_turn = threading.Lock()


def quantiles(source: str, tasks: list[dict[str, Any]], horizon: int) -> tuple[list[float], Floats]:
    """The model's levels, and its quantiles as tasks by periods by levels."""
    with _turn:
        worker = _worker()
        try:
            _send((source, tasks, horizon, uses_flags()), cast(IO[bytes], worker.stdin))
            answer = pickle.load(cast(IO[bytes], worker.stdout))
        except BaseException as error:  # after an interruption, the next answer would be to this question
            stop()
            if isinstance(error, EOFError | OSError):
                raise RuntimeError(
                    f"The Chronos-2 process ended with status {worker.returncode}. If memory ran out, "
                    f"give a shorter context, as in {option('model', 'chronos:context=256')}."
                ) from error
            raise
    if isinstance(answer, Exception):
        raise answer
    return cast(tuple[list[float], Floats], answer)


@cache
def _worker() -> "subprocess.Popen[bytes]":
    quiet = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "TRANSFORMERS_VERBOSITY": "error"}
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=quiet | dict(os.environ)
    )


@atexit.register
def stop() -> None:
    """End the process, if there is one, and so free the model's memory."""
    if _worker.cache_info().currsize:
        worker = _worker()
        _worker.cache_clear()
        worker.kill()
        with suppress(OSError, ValueError):  # its pipes may be broken or closed already
            worker.communicate()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the libraries print must not get among the answers
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        while True:
            source, tasks, horizon, flags = pickle.load(sys.stdin.buffer)
            try:
                with options_as_flags(flags):
                    pipeline = _pipeline(source)
                found = pipeline.predict(tasks, prediction_length=horizon, batch_size=ROWS_AT_ONCE)
                answer: object = list(pipeline.quantiles), np.stack([one[0].numpy().T for one in found])
            except InputError as error:
                answer = error
            except Exception as error:  # as text: unpickling PyTorch's own errors would import it
                answer = RuntimeError(f"Chronos-2 failed with {type(error).__name__}: {error}")
            _send(answer, answers)


@lru_cache(maxsize=1)
def _pipeline(source: str) -> Any:
    import torch
    from chronos import Chronos2Pipeline

    try:
        return Chronos2Pipeline.from_pretrained(
            source, device_map="cuda" if torch.cuda.is_available() else "cpu"
        )
    except (OSError, ValueError, AssertionError, AttributeError) as error:
        raise InputError(
            f"No Chronos-2 model could be loaded from {source!r}: {str(error).strip()[:300]}\n"
            "Give its name on the Hugging Face hub, or without a network a folder that holds its config.json "
            f"and model.safetensors, as in {option('model', 'chronos:source=FOLDER')}."
        ) from error


if __name__ == "__main__":
    _serve()
