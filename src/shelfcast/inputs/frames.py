"""pandas and Polars frames as input. pandas is read through NumPy, so PyArrow is not needed."""

from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.errors import InputError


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
        if name is not None or dated or values.dtype.kind == "O":
            columns[str(name or ("date" if dated else f"level_{level}"))] = _column(values.to_series())
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The {what} table has two columns named '{twice}'. Rename or drop one.")
    for name, values in frame.items():
        columns[" ".join(map(str, name)) if isinstance(name, tuple) else str(name)] = _column(values)
    return pl.DataFrame(columns)


def _column(values: Any) -> pl.Series:
    if str(values.dtype).startswith("period"):
        values = values.dt.start_time
    if values.dtype.kind == "M" and hasattr(values.dt, "tz_localize"):
        return pl.Series(values.dt.tz_localize(None).to_numpy("M8[us]"))
    if values.dtype.kind in "iub" and not values.hasnans:
        return pl.Series(values.to_numpy(np.uint64 if values.dtype.kind == "u" else np.int64))
    if values.dtype.kind in "fb":
        return pl.Series(values.to_numpy(np.float64, na_value=np.nan))
    codes, distinct = values.factorize()
    text = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in distinct]
    return pl.Series([*text, None], dtype=pl.String).gather(codes % (len(text) + 1))
