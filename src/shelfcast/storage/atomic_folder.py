"""Putting a set of files into a folder all at once, without losing any that is not ours.

Files are written to a hidden folder beside their places, then renamed into them under a lock. The renames
are listed in a journal first: if the process is killed among them, the next run or reader undoes them.
A JSON record names each file with its digest: that is how a later run knows its own files from the user's.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option
from shelfcast.core.progress import tracked

WORK = ".shelfcast"
# People edit files of these kinds. An edited one keeps its name, and the new one gets another.
_WORKED_IN = (".xlsx", ".toml")

Writers = Mapping[str, Callable[[Path], object]]


@dataclass(frozen=True)
class Published:
    folder: Path
    files: tuple[str, ...]
    notices: tuple[Notice, ...]


def publish(
    folder: Path,
    files: Writers,
    record_name: str,
    record: dict[str, Any],
    inputs: Collection[Path] = (),
    alongside: Callable[[], Iterable[Notice]] = tuple,
) -> Published:
    """Replace the files that ``record_name`` lists with these. ``inputs`` are never moved or replaced.

    ``alongside`` is called once only the renames are left, so that if it fails, the folder stays as it was.

    >>> import tempfile
    >>> folder = Path(tempfile.mkdtemp())
    >>> publish(folder, {"a.txt": lambda path: path.write_text("one")}, "run.json", {}).files
    ('a.txt', 'run.json')
    >>> shutil.rmtree(folder)
    """
    with explained(folder), staging(folder) as stage:
        for name in tracked("Writing", list(files)):
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            files[name](stage / name)
        digests = {name: fsync_and_hash(stage / name) for name in files}
        with _locked(folder):
            places, aside, notices = _arrange(folder, [*files, record_name], record_name, inputs)
            warnings = [*record.get("warnings", ()), *map(asdict, [*notices, *alongside()])]
            listed = {places[name]: value for name, value in digests.items()}
            text = json.dumps(record | {"warnings": warnings, "files": listed}, indent=2, default=_plain)
            (stage / record_name).parent.mkdir(exist_ok=True)
            (stage / record_name).write_text(text + "\n", "utf-8")
            fsync_and_hash(stage / record_name)
            spare = stage / WORK
            spare.mkdir()
            moves = [
                (folder / old, folder / new if new else spare / str(n)) for n, (old, new) in enumerate(aside)
            ]
            _commit(folder, moves + [(stage / name, folder / place) for name, place in places.items()])
    return Published(folder, tuple(places.values()), tuple(notices))


def check_writable(folder: Path) -> None:
    """Fail before any work is done if results could not be put in the folder. Creates nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"Cannot write to {folder}: {nearest} is not a folder. Choose another.")
    # On Windows, the tempfile module takes a refusal for a clash of names, and retries almost for ever.
    probe = nearest / f"{WORK}-{uuid4().hex}"
    with explained(folder):
        probe.touch(exist_ok=False)
        probe.unlink()


def new_folder(parent: Path, prefix: str) -> Path:
    """A folder with its parent's rights. On Windows, files would keep the owner-only rights of `mkdtemp`."""
    folder = parent / f"{prefix}{uuid4().hex[:12]}"
    folder.mkdir()
    return folder


@contextmanager
def locked_for_reading(folder: Path) -> Iterator[None]:
    """Wait for any writer, so that all files read are from one run. A read-only folder needs no lock."""
    with _locked(folder) if os.access(folder / WORK, os.W_OK) else nullcontext():
        yield


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other runs from changing the folder, after undoing what a killed one left half done."""
    with FileLock(folder / WORK / "lock"):
        _undo(folder)
        yield


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _arrange(
    folder: Path, names: list[str], record_name: str, inputs: Collection[Path]
) -> tuple[dict[str, str], list[tuple[str, str | None]], list[Notice]]:
    """Plan the renames: the name that each new file gets, the old files that make way, and the notices.

    An old file is paired with the name that it is kept under, or with None if it is ours and can go.
    """
    earlier, resolved = _earlier(folder, record_name), {path.resolve() for path in inputs}
    read = {name for name in (*earlier, *names) if (folder / name).resolve() in resolved}
    ours = [name for name, untouched in earlier.items() if untouched and (name in names or name not in read)]
    aside: list[tuple[str, str | None]] = [(name, None) for name in ours]
    places, notices = {name: name for name in names}, []
    for name in dict.fromkeys([*names, *earlier]):
        in_use = name in read or name.endswith(_WORKED_IN)
        if name in ours or not os.path.lexists(folder / name) or (in_use and name not in names):
            continue
        if name.endswith(_WORKED_IN):
            places[name] = _free_name(folder, name, "new", ours)
            message = (
                f"{name} has changes of yours, so it stays until you remove it. This run's is {places[name]}."
            )
        elif name in read:
            raise InputError(
                f"{folder / name} is an input file of yours, and a result has the same name. "
                f"Nothing was written. Choose another folder with {option('out')}, or rename the file."
            )
        else:
            kept = _free_name(folder, name, f"kept-{datetime.now():%Y%m%d}", ())
            aside.append((name, kept))
            message = f"{name} was not as Shelfcast wrote it, so it was kept as {kept}."
        notices.append(Notice("file-kept", message))
    return places, aside, notices


def _earlier(folder: Path, record_name: str) -> dict[str, bool]:
    """The earlier record and those of its files that are still there, with whether each is untouched."""
    try:
        listed = dict(json.loads((folder / record_name).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    present = [name for name in listed if _inside(folder, name) and (folder / name).is_file()]
    return {record_name: True} | {name: digest(folder / name) == listed[name] for name in present}


def _inside(folder: Path, name: str) -> bool:
    return (folder / name).resolve().is_relative_to(folder.resolve())


def _free_name(folder: Path, name: str, tag: str, leaving: Collection[str]) -> str:
    path = Path(name)
    choices = (path.with_stem(f"{path.stem}.{tag}" + f"-{n}" * (n > 1)).as_posix() for n in count(1))
    return next(choice for choice in choices if choice in leaving or not os.path.lexists(folder / choice))


def _commit(folder: Path, moves: list[tuple[Path, Path]]) -> None:
    """All old files leave before any new one arrives, so that the two are never seen together."""
    journal = folder / WORK / "journal.json"
    draft = journal.with_suffix(".draft")
    draft.write_text(json.dumps([[str(path.relative_to(folder)) for path in move] for move in moves]))
    fsync_and_hash(draft)
    try:
        draft.replace(journal)
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
        journal.unlink()
    finally:
        _undo(folder)
    for source, _ in moves:
        if source.parent != folder:
            with suppress(OSError):
                source.parent.rmdir()


def _undo(folder: Path) -> None:
    journal = folder / WORK / "journal.json"
    if journal.exists():
        for source, target in reversed(json.loads(journal.read_bytes())):
            moved = not os.path.lexists(folder / source) and os.path.lexists(folder / target)
            if moved and _inside(folder, source) and _inside(folder, target):
                (folder / target).rename(folder / source)
        journal.unlink()


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A folder of this run's own, on the same disk. Those that killed runs left behind are cleared away."""
    (folder / WORK).mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        for stale in (folder / WORK).glob("stage-*"):
            with suppress(Timeout, FileNotFoundError):  # its run is at work, or is just removing it
                FileLock(stale / "owner", blocking=False).acquire().lock.release()
                shutil.rmtree(stale, ignore_errors=True)
        stage = new_folder(folder / WORK, "stage-")
        owner = FileLock(stage / "owner")
        owner.acquire()
    try:
        yield stage
    finally:
        owner.release()
        if not (folder / WORK / "journal.json").exists():  # an undo that failed still needs the old files
            shutil.rmtree(stage, ignore_errors=True)


def _plain(value: Any) -> Any:
    """NumPy's numbers as numbers; dates, paths and the like as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def fsync_and_hash(path: Path) -> str:
    """Force a file to disk, so that a power cut cannot leave its name without its bytes."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    return digest(path)


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn a failure to write into a message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # XlsxWriter raises its own error while handling the system's; Polars' Parquet writer only quotes it.
        cause = error if isinstance(error, OSError) else error.__context__
        if quoted := re.search(r"\(os error (\d+)\)", str(error)):
            reason = os.strerror(int(quoted[1]))
        elif isinstance(cause, OSError):
            reason = cause.strerror or str(cause)
        else:
            raise
        raise InputError(
            f"Cannot write to {folder}: {reason}. Earlier results are unchanged. "
            "Free some space, close any of its files that are open, or choose another folder."
        ) from None
