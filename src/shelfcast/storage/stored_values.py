"""Named values in a folder: a JSON record, their plain data and their arrays. No pickle and no paths."""

import json
import os
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from shelfcast.core.errors import InputError
from shelfcast.storage.atomic_folder import Published, Writers, locked_for_reading, publish
from shelfcast.storage.codec import UnknownKind, from_plain, to_plain
from shelfcast.storage.manifest import damaged, read_record, verify_checksum
from shelfcast.storage.stored_classes import upgraded

# Of datasets, forecasts, planners and order plans. Raise it when an earlier release could not read them.
STAGE_FORMAT = 2


def save_stage(folder: str | os.PathLike[str], stage: str, /, **values: Any) -> Published:
    """Keep a stage's values. Its files are named after it, so that several stages can share a folder."""
    record = {"format": STAGE_FORMAT, "shelfcast": version("shelfcast")}
    return publish(Path(folder), value_files(values, f"{stage}_"), f"{stage}.json", record)


def load_stage(folder: str | os.PathLike[str], stage: str) -> dict[str, Any]:
    what = f"saved {stage.replace('_', ' ')}"
    with locked_for_reading(folder := Path(folder)):
        return read_values(
            folder, read_record(folder / f"{stage}.json", STAGE_FORMAT, what), what, f"{stage}_"
        )


def value_files(values: Mapping[str, Any], prefix: str = "", compressed: bool = False) -> Writers:
    arrays: list[NDArray[Any]] = []
    state = json.dumps({name: to_plain(value, arrays) for name, value in values.items()})
    write = np.savez_compressed if compressed else np.savez
    return {
        f"{prefix}state.json": lambda path: path.write_text(state, "utf-8"),
        f"{prefix}arrays.npz": lambda path: write(path, *arrays, allow_pickle=False),
    }


def read_values(folder: Path, record: dict[str, Any], what: str, prefix: str = "") -> dict[str, Any]:
    """The inverse of `value_files`, for the files that ``record`` lists. ``what`` names them in messages."""
    state, packed = (
        verify_checksum(folder, prefix + name, record, what) for name in ("state.json", "arrays.npz")
    )
    try:
        with np.load(packed, allow_pickle=False) as stored:
            arrays = {number: stored[f"arr_{number}"] for number in range(len(stored))}
        parts = json.loads(state.read_bytes())
        return {name: from_plain(upgraded(part), arrays) for name, part in parts.items()}
    except UnknownKind as error:
        raise InputError(f"The {what} in {folder} {error}. Otherwise make and save it again.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, BadZipFile):
        raise damaged(state, what, "cannot be read") from None
