"""Reading back the JSON record of a published folder, and checking the files that it lists."""

import json
from pathlib import Path
from typing import Any

from shelfcast.core.errors import InputError
from shelfcast.storage.atomic_folder import digest

RECORD_FORMAT = 1  # of a verb's output folder. Raise it when an earlier release could not read one.


def read_record(path: Path, newest: int, what: str) -> dict[str, Any]:
    """The record of a saved model or run, if this version of Shelfcast can read it."""
    if not path.is_file():
        raise InputError(
            f"{path.parent} is not a {what}: it has no {path.name}. Name the folder that has one."
        )
    try:
        record = dict(json.loads(path.read_bytes()))
        too_new, _ = record["format"] > newest, dict(record["files"])
    except (OSError, ValueError, KeyError, TypeError):
        raise damaged(path, what, "cannot be read") from None
    if too_new:
        raise InputError(
            f"The {what} in {path.parent} has format {record['format']}, from a newer Shelfcast; "
            f"this one reads up to format {newest}. Upgrade Shelfcast, or make it again with this version."
        )
    return record


def verify_checksum(folder: Path, name: str, record: dict[str, Any], what: str) -> Path:
    """The path of a file that is still as the record describes it."""
    path = folder / name
    if not path.is_file():
        raise damaged(path, what, "is missing")
    if digest(path) != record["files"].get(name):
        raise damaged(path, what, "has changed since it was written")
    return path


def damaged(path: Path, what: str, problem: str) -> InputError:
    return InputError(
        f"The {what} in {path.parent} is damaged: {path.name} {problem}. Restore a copy, or make it again."
    )
