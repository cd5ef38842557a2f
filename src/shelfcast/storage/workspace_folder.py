"""Settings files, and how one marks its folder as a workspace."""

import tomllib
from pathlib import Path
from typing import Any

from shelfcast.core.errors import InputError

SETTINGS_FILE = "shelfcast.toml"
WORKSPACE_TABLE = "workspace"


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}. Mend the file or move it.") from None


def marks_workspace(path: Path) -> bool:
    """Whether this file is the settings file of a workspace."""
    return path.name == SETTINGS_FILE and path.is_file() and WORKSPACE_TABLE in read_settings(path)


def enclosing_workspace(folder: Path) -> Path | None:
    """The workspace that a folder is or lies in. The nearest settings file decides."""
    for place in (folder, *folder.absolute().parents):
        if (place / SETTINGS_FILE).is_file():
            return place if marks_workspace(place / SETTINGS_FILE) else None
    return None
