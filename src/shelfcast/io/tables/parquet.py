"""Parquet files, and folders of them that are partitioned as Hive, Spark and PyArrow do it."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from shelfcast.io.tables import limits

SUFFIXES = (".parquet", ".pq")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_partitioned(files: Sequence[Path]) -> bool:
    """Whether the files are the parts of one table, in folders such as ``store=Rome``."""
    return all(file.suffix.lower() in SUFFIXES and _partitions(file) for file in files)


def scan(files: Sequence[Path]) -> pl.LazyFrame:
    """The files as one table, with the columns that their folders give.

    Polars' own reading of partitions would make the key 007 into 7, and keep one type for all files.
    """
    scans = []
    for file in files:
        rows = pl.scan_parquet(file, glob=False, hive_partitioning=False)
        rows = rows.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
        stored = rows.collect_schema()
        scans.append(rows.with_columns(**{k: v for k, v in _partitions(file).items() if k not in stored}))
    return pl.concat(scans, how="diagonal_relaxed")


def read(name: str, rows: pl.LazyFrame) -> pl.DataFrame:
    limits.check_cells(name, rows.select(pl.len()).collect().item(), len(rows.collect_schema()))
    return rows.cast({pl.String: pl.Categorical}).collect()


def _partitions(file: Path) -> dict[str, pl.Expr]:
    columns = {}
    for folder in reversed(list(takewhile(lambda part: "=" in part[1:], reversed(file.parent.parts)))):
        name, _, text = map(unquote, folder.partition("="))
        day = pl.Series([text]).str.to_date("%F", strict=False)[0]
        null = text == _NULL_PARTITION
        columns[name] = pl.lit(None if null else day if str(day) == text else text)
    return columns
