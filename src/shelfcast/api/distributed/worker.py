"""What one worker does with one part: it reads it, and runs a job on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from shelfcast.api.distributed.sources import Share, read_share
from shelfcast.core.arrays import Floats
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option, options_as_flags
from shelfcast.features.named_seasons import with_seasons
from shelfcast.io.dataset import Dataset
from shelfcast.storage.atomic_folder import new_folder

T = TypeVar("T", covariant=True)


@dataclass(frozen=True, eq=False)
class Done(Generic[T]):
    """What comes back from a part."""

    value: T
    notices: tuple[Notice, ...] = ()


# It is given the part and a folder of its own. It is pickled, so it is a module's function or a partial one.
Job = Callable[[Dataset, Path], Done[T]]


@dataclass(frozen=True, eq=False)
class Task(Generic[T]):
    """All that a worker needs for one part. With ``flags``, messages name options as the command does."""

    label: str
    job: Job[T]
    share: Share
    seasons: dict[str, Floats]
    folder: Path
    flags: bool


def work(task: Task[T]) -> Done[T]:
    with options_as_flags(task.flags):
        if not task.folder.is_dir():
            raise InputError(
                f"A worker cannot see {task.folder}. Put {option('out')} on a disk that all workers have at "
                "the same path."
            )
        try:
            dataset = read_share(task.share)
            dataset = replace(dataset, panel=with_seasons(dataset.panel, task.seasons))
        except InputError as error:
            raise InputError(f"In the part for {task.label}, whose rows are counted apart: {error}") from None
        # Each attempt has its own folder, since a worker that the scheduler has lost may still be writing.
        return task.job(dataset, new_folder(task.folder, "results-"))
