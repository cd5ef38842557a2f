"""pandas and Polars frames as input. pandas is read through NumPy, so PyArrow is not needed."""

import json
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from shelfcast.core.errors import InputError

_UUID_BYTES = 16


def as_polars(frame: Any, what: str) -> pl.DataFrame:
    """A Polars frame of the same columns. A pandas index becomes columns if it has names or dates.

    >>> as_polars(pl.LazyFrame({"a": [1]}), "sales").shape
    (1, 1)
    """
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame
    if not hasattr(frame, "reset_index"):
        raise InputError(
            f"The {what} must be a path or a pandas or Polars frame, not {type(frame).__name__}."
        )
    if frame.ndim == 1:
        frame = frame.to_frame("sales" if frame.name is None else frame.name)
    columns = {}
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        dated = values.dtype.kind == "M" or str(values.dtype).startswith("period")
        if name is not None or dated or values.dtype.kind in "OU":
            columns[str(name or ("date" if dated else f"level_{level}"))] = _column(values.to_series())
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The {what} table has two columns named '{twice}'. Rename or drop one.")
    for name, values in frame.items():
        columns[" ".join(map(_text, name if isinstance(name, tuple) else [name]))] = _column(values)
    return pl.DataFrame(columns)


def plain(series: pl.Series) -> pl.Series | None:
    """A column as numbers, dates or text. None if its cells are lists or the like."""
    dtype = series.dtype
    if isinstance(dtype, pl.BaseExtension):
        stored = series.ext.storage()
        if dtype.ext_name() == "pandas.period":
            return _periods(stored, json.loads(dtype.ext_metadata() or "")["freq"])
        return plain(stored)
    if dtype == pl.Binary:
        distinct = series.drop_nulls().unique()
        uuids = (distinct.bin.size() == _UUID_BYTES).all()  # Polars drops Parquet's UUID annotation
        texts = [str(UUID(bytes=value)) if uuids else _text(value) for value in distinct]
        return series.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
    if dtype == pl.Object:
        return from_values(series.to_list())
    return None if dtype.is_nested() or dtype == pl.Duration else series


def from_values(values: Sequence[Any]) -> pl.Series:
    """Python's values as a column: numbers or dates if all are, and otherwise text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({str}, {float}, {bool}, {date}, {bytes}, set()):
        return pl.Series(values=values)
    if kinds == {datetime}:
        return pl.Series(values=[value and value.replace(tzinfo=None) for value in values])
    if all(issubclass(kind, Real | Decimal) for kind in kinds):
        numbers = pl.Series(values=np.array(values, np.float64), nan_to_null=True)
        exact = not (numbers.abs() >= 2**53).any()  # past this, a float loses the last digits of an id
        if exact:
            return numbers.cast(pl.Int64) if all(issubclass(kind, Integral) for kind in kinds) else numbers
    return pl.Series(values=[None if value is None else _text(value) for value in values], dtype=pl.String)


def _column(values: Any) -> pl.Series:
    kind = values.dtype.kind
    if kind == "M":
        if getattr(getattr(values.dtype, "pyarrow_dtype", values.dtype), "tz", None):
            values = values.dt.tz_localize(None)
        return pl.Series(values.astype("M8[us]").to_numpy())
    if kind in "iub" and not values.hasnans:
        return pl.Series(values.to_numpy(np.uint64 if kind == "u" else np.int64))
    if kind in "fb":
        return pl.Series(values.to_numpy(np.float64, na_value=np.nan))
    try:
        # Arrow cannot factorise its extension types, such as UUID.
        codes, distinct = (values.astype(object) if "extension" in str(values.dtype) else values).factorize()
    except (TypeError, NotImplementedError):  # lists and the like, which the reader leaves out
        return pl.repeat([], len(values), dtype=pl.List(pl.String), eager=True)
    return from_values([*distinct, None]).gather(codes % (len(distinct) + 1))


def _periods(ordinals: pl.Series, freq: str) -> pl.Series:
    try:
        import pandas as pd
    except ImportError:
        raise InputError(
            f"The column '{ordinals.name}' holds pandas periods. Install pandas, or save them as dates."
        ) from None
    numbers = ordinals.fill_null(np.iinfo(np.int64).min).to_numpy()  # pandas' own number for NaT
    return _column(pd.Series(pd.PeriodIndex.from_ordinals(numbers, freq=freq)))


def _text(value: Any) -> str:
    """A value among texts, written so that it can be read in one way only."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if hasattr(value, "start_time"):  # a pandas period; a week's first day alone could be taken for its last
        first, last = value.start_time.date(), value.end_time.date()
        return f"{first} to {last}" if value.freqstr.startswith("W") else str(first)
    if isinstance(value, float | Decimal) and np.isfinite(float(value)):
        digits = str(int(value) if value == int(value) else value)
        return f"{digits}0" if digits[-4:-3] == "." else digits  # 1.125 could be a thousand
    return str(value)
