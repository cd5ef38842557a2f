"""Files, frames and SQL tables, loaded as they stand."""

import codecs
import csv
import glob
import gzip
import io
import math
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union
from xml.etree import ElementTree

import polars as pl

from shelfcast.core.errors import InputError
from shelfcast.io.options import EVERY_SHEET
from shelfcast.io.tables import limits, parquet, workbooks
from shelfcast.io.tables.cells import own_categories
from shelfcast.io.tables.databases import Query
from shelfcast.io.tables.frames import as_polars
from shelfcast.storage.connections import is_url

if TYPE_CHECKING:
    import pandas as pd

PathLike: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Union[
    PathLike, Sequence[PathLike], pl.DataFrame, pl.LazyFrame, "pd.DataFrame", Mapping[str, Any]
]

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".zip", *_WORKBOOK_SUFFIXES, *parquet.SUFFIXES)
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_SEPARATORS = ",;\t|"
_HEAD_BYTES, _HEAD_LINES = 1 << 17, 200  # the start of a file, from which its separator is found
_LARGE_BYTES = 1 << 23  # from this size on, it pays to read a file without a copy in memory
_PARQUET, _ZIP, _GZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"  # first bytes
_BAD_ARCHIVE = (EOFError, zlib.error, zipfile.BadZipFile)
_BAD_CONTENT = (UnicodeError, csv.Error, ElementTree.ParseError, pl.exceptions.PolarsError)


@dataclass(frozen=True, eq=False)
class RawSheet:
    """One grid of cells. Unless it is ``headed``, its header is somewhere among its first rows.

    ``separator`` is given for text files, and ``book`` and ``tab`` for a workbook's sheet.
    ``encoding`` is given for text that was not UTF-8.
    """

    name: str
    frame: pl.DataFrame
    headed: bool = False
    separator: str = ""
    tab: str = ""
    encoding: str = ""
    book: workbooks.Workbook | None = None


def files_of(source: Source | None) -> list[Path]:
    """The files behind a path, folder, pattern or list of them, oldest first. A frame or SQL table has none.

    >>> files_of(pl.DataFrame({"a": [1]}))
    []
    """
    return [path for path, _ in _files_and_tabs(source)]


def load(source: Source, what: str, tab: str | None = None) -> Iterator[list[RawSheet]]:
    """For each SQL table and each file, oldest first, the sheets that could hold its table."""
    parts = source if isinstance(source, list | tuple) else [source]
    queries = list(filter(None, map(Query.from_source, parts)))
    if not queries and not isinstance(source, str | os.PathLike | list | tuple):
        yield [RawSheet(f"the {what} table", as_polars(source, what), headed=True)]
        return
    files = _files_and_tabs(source)
    if not files and not queries:
        raise InputError(f"The list of {what} files is empty. Give at least one.")
    for query in queries:
        with _explained(query):
            yield [RawSheet(repr(query), query.read(), headed=True)]
    paths = [path for path, _ in files]
    if paths and parquet.is_partitioned(paths):
        name = Path(source).name if isinstance(source, str | os.PathLike) else f"the {what} files"
        with _explained(name):
            yield [RawSheet(name, parquet.read(name, parquet.scan(paths)), headed=True)]
        return
    for path, own_tab in files:
        with _explained(path):
            yield from _load_file(path, own_tab or (None if tab == EVERY_SHEET else tab))


@contextmanager
def _explained(source: object) -> Iterator[None]:
    try:
        yield
    except (OSError, *_BAD_ARCHIVE, *_BAD_CONTENT) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source} cannot be read ({cause}). Export or save it again.") from error


def _files_and_tabs(source: Source | None) -> list[tuple[Path, str | None]]:
    if isinstance(source, list | tuple):
        if not all(isinstance(part, str | os.PathLike) or Query.from_source(part) for part in source):
            raise InputError("A list must hold paths. Make one pandas or Polars frame of any other data.")
        return list(dict.fromkeys(file for part in source for file in _files_and_tabs(part)))
    if not isinstance(source, str | os.PathLike) or is_url(source):
        return []
    path = Path(source).expanduser()
    if path.exists() and not path.is_dir():
        return [(path, None)]
    book, _, tab = str(path).rpartition("#")
    if book and Path(book).is_file():
        return [(Path(book), tab)]
    if path.is_dir():
        found = [file for file in path.iterdir() if file.suffix.lower() in SUFFIXES]
        found = found or list(path.rglob("*.parquet"))
    else:
        found = [Path(file) for file in glob.glob(str(path), recursive=True)]  # noqa: PTH207 (may be absolute)
    found = [file for file in found if file.is_file() and not file.name.startswith((".", "~$"))]
    if not found:
        problem = "holds no CSV, Excel or Parquet file" if path.is_dir() else "was not found"
        raise InputError(f"{source} {problem}. Check the path, which is read from {Path.cwd()}.")
    return [(file, None) for file in sorted(found, key=lambda file: (file.stat().st_mtime, file))]


def _load_file(path: Path, tab: str | None) -> Iterator[list[RawSheet]]:
    limits.check_bytes(path.name, path.stat().st_size)
    if sheet := _load_in_place(path):
        yield [sheet]
        return
    data = path.read_bytes()
    if data.startswith(_GZIP):
        with gzip.open(io.BytesIO(data)) as stream:
            limits.check_bytes(path.name, stream.seek(limits.MAX_BYTES + 1))
        data = gzip.decompress(data)
    if not data.startswith(_ZIP):
        yield _load_bytes(path.name, data, tab)
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_bytes(path.name, sum(member.file_size for member in archive.infolist()))
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError(f"{path.name} is protected by a password. Unpack it, and give the file inside.")
        if any(member.compress_type not in _ZIP_METHODS for member in archive.infolist()):
            raise InputError(
                f"{path.name} is packed by a method that cannot be read here, such as Deflate64. Unpack it, "
                "and give the file inside."
            )
        members = [name for name in archive.namelist() if name.lower().endswith((".csv", ".tsv", ".txt"))]
        members = [name for name in members if not Path(name).name.startswith(".")]
        for member in members:
            yield _load_bytes(Path(member).name, archive.read(member), tab)
        if not members:
            yield _load_workbook(path.name, data, tab)


def _load_in_place(path: Path) -> RawSheet | None:
    """Large files are mostly strict UTF-8 CSV, which Polars reads without a copy in memory."""
    if path.stat().st_size < _LARGE_BYTES:
        return None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith((_PARQUET, _ZIP, _GZIP, _OLD_EXCEL)) or b"\0" in head:
        return None
    return _strict_csv(path.name, path, head.decode(errors="ignore"))


def _load_bytes(name: str, data: bytes, tab: str | None) -> list[RawSheet]:
    if data.startswith(_PARQUET):
        return [RawSheet(name, parquet.read(name, pl.scan_parquet(data)), headed=True)]
    if data.startswith(_OLD_EXCEL):
        return _load_workbook(name, data, tab)
    data, encoding = _as_utf8(name, data)
    return [replace(_load_text(name, data), encoding=encoding)]


def _load_workbook(name: str, data: bytes, tab: str | None) -> list[RawSheet]:
    book, frames = workbooks.load(name, data, tab)
    return [RawSheet(name, frame, tab=own, book=book) for own, frame in frames.items()]


def _as_utf8(name: str, data: bytes) -> tuple[bytes, str]:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # The matches are ranked by how they look, but other text is almost never valid UTF-8 by chance.
    # UTF-16 can be, and shows by its zero bytes.
    text = min(
        matches, key=lambda m: "utf_8" not in m.could_be_from_charset or b"\0" in data[:4], default=None
    )
    if text is None:
        raise InputError(f"{name} is not text in UTF-8, UTF-16, Windows-1252 or GBK. Save it as CSV UTF-8.")
    if {"ascii", "utf_8"} & set(text.could_be_from_charset):
        return data.removeprefix(codecs.BOM_UTF8), ""
    return str(text).encode().removeprefix(codecs.BOM_UTF8), text.encoding


def _load_text(name: str, data: bytes) -> RawSheet:
    head = data[:_HEAD_BYTES].decode(errors="ignore")
    if not head.strip():
        return RawSheet(name, pl.DataFrame())
    if sheet := _strict_csv(name, data, head):
        return sheet
    # Inch marks, spaces before quotes and ragged rows are put right by the csv module first.
    separator, width = _dialect(head)
    reader, tidy = _rows(data.decode(), separator), io.StringIO()
    writer = csv.writer(tidy, delimiter=separator)
    for number, row in enumerate(reader, 1):
        if any(cell.count("\n") > 1 and cell.count(separator) >= 2 * (width - 1) for cell in row):
            raise InputError(f"{name}, row {number}: a quotation mark is never closed. Close or remove it.")
        width = max(width, len(row))
        writer.writerow(row)
    limits.check_columns(name, width)
    return RawSheet(name, _split(tidy.getvalue().encode(), separator, width), separator=separator)


def _strict_csv(name: str, data: bytes | Path, head: str) -> RawSheet | None:
    if re.match(r'\s*(<[!?a-zA-Z]|\{\s*"|\[\s*\{|%PDF)', head):
        raise InputError(f"{name} is a web page, XML, JSON or PDF, not a table. Save it as CSV or .xlsx.")
    if re.search(r'\r[^\n\r]|[,;\t|] +"', head):
        return None
    separator, width = _dialect(head)
    limits.check_columns(name, width)
    try:
        return RawSheet(name, _split(data, separator, width), separator=separator)
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
        return None


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _dialect(head: str) -> tuple[str, int]:
    """The separator that splits most lines alike, and the most cells that it makes of a line."""
    widths = {s: [len(row) for row in _rows(head[: csv.field_size_limit()], s)] for s in _SEPARATORS}

    def agreement(separator: str) -> tuple[int, int]:
        split = Counter(width for width in widths[separator][:_HEAD_LINES] if width > 1)
        return max(((lines, width) for width, lines in split.items()), default=(0, 0))

    separator = max(_SEPARATORS, key=agreement)
    return separator, max(widths[separator])


def _split(data: bytes | Path, separator: str, width: int) -> pl.DataFrame:
    """Everything is read as text, since Polars would read 00123 as 123 and guess at dates."""
    schema = {str(column): pl.String for column in range(width)}
    text = pl.scan_csv(
        data, has_header=False, separator=separator, schema=schema, missing_columns="insert", glob=False
    )
    return text.select(pl.col(column).cast(own_categories()) for column in schema).collect(engine="streaming")
