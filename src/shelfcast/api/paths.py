"""The files and folders that a verb's options name."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from shelfcast.api.resolving import names_of
from shelfcast.api.settings import Settings
from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option
from shelfcast.core.options import Names, typed_as
from shelfcast.io.tables.sources import files_of
from shelfcast.storage.atomic_folder import check_writable
from shelfcast.storage.connections import is_url
from shelfcast.storage.databases import check_database

_UNREACHABLE = (errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)  # the reader reports a path that is absent


def input_files(settings: Settings) -> list[Path]:
    files = []
    for _, source in _paths(settings, Names.FILE):
        with suppress(InputError):  # an input that the verb did not need may be absent
            files += files_of(source)
    return files


def check_paths(settings: Settings) -> None:
    """Refuse, before any work is done, paths that cannot be opened and output that would become input."""
    for name, path in _paths(settings, Names.FILE, Names.FOLDER):
        _check_reachable(name, path)
    for name in ("out", "save_model"):
        if (folder := getattr(settings, name, None)) is not None:
            check_writable(Path(folder))
    if settings.to_database is not None:
        check_database(settings.to_database)
    if settings.out is None:
        return
    result = Path(settings.out, f"forecast.{settings.format}").resolve()
    for _, source in _paths(settings, Names.FILE):
        place = Path(source).resolve()
        if place == result.parent or ("*" in place.name and result.match(str(place))):
            raise InputError(
                f"Results in {settings.out} would be read as part of {source} next time. "
                f"Choose another folder with {option('out')}."
            )


def _paths(settings: Settings, *kinds: Names) -> Iterator[tuple[str, str]]:
    """Each file, folder or pattern, with its option as it is typed."""
    for name, field in type(settings).model_fields.items():
        if names_of(field) in kinds:
            value = getattr(settings, name)
            labelled = name == "scenario" and not isinstance(value, dict)
            value = list(value.values()) if name == "scenario" and not labelled else value
            for path in value if isinstance(value, list | tuple) else [value]:
                if isinstance(path, str | os.PathLike):
                    if labelled and is_url(path):  # split at an = of its own, a URL could show its password
                        raise InputError(
                            f"{option('scenario')} needs a name before the address, as in sale=URL#table."
                        )
                    text = str(path).split("=", 1)[-1] if labelled else str(path)
                    if not is_url(text):
                        yield typed_as(name, field), text


def _check_reachable(name: str, path: str) -> None:
    if not path.strip():  # a script's unset variable gives this, which would mean the current folder
        raise InputError(f"{name} was given an empty path. Give a name, or . for the current folder.")
    try:
        Path(path).stat()
    except OSError as error:
        if error.errno in _UNREACHABLE:
            raise InputError(f"{name} names {path}, which cannot be opened: {error.strerror}.") from None
