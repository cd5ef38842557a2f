"""Tables and arrays packed small enough for one page. `packing.js` unpacks what the reader asks to see."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats

SPARK_POINTS = 30  # of history, and half as many of the forecast: about two pixels for each
SPARK_PERIODS = 7 * SPARK_POINTS
# With this much history and horizon, a sparkline shows sums of seven periods, so that days become weeks.
_MIN_PAST_BY_SEVENS, _MIN_AHEAD_BY_SEVENS = 84, 21


def pack_table(table: pl.DataFrame) -> str:
    """A JSON object with a list for each column."""
    columns = table.with_columns(pl.selectors.float().cast(pl.Float64).round(3)).select(pl.all().implode())
    return _compressed(columns.write_ndjson().encode())


def pack_arrays(arrays: Mapping[str, Floats], words: Sequence[object] = ()) -> str:
    """Arrays with the same rows: a line of JSON that lists them and holds any ``words``, then their bytes.

    Numbers become integers (0 for NaN, odd for positive, even for negative), and each of their bytes is
    stored in a plane of its own. Sales then take about half a byte each once deflated.
    """
    contents, planes = [], []
    for name, values in arrays.items():
        if np.isnan(values).all():
            continue
        largest = np.nanmax(np.abs(values), initial=0)
        # Whole numbers are kept as they are, and others to two decimals, or to four if all are under 1.
        scale = 1 if not (values > np.floor(values)).any() else 100 if largest >= 1 else 10_000
        steps = np.rint(values * scale)
        codes = np.nan_to_num(2 * np.abs(steps) + (steps >= 0), posinf=0).astype("<u8")
        count = max((int(codes.max(initial=0)).bit_length() + 7) // 8, 1)
        planes.append(np.ascontiguousarray(codes).view(np.uint8).reshape(-1, 8)[:, :count].T.tobytes())
        contents.append(
            {"name": name, "rows": len(values), "width": values.shape[1], "scale": scale, "planes": count}
        )
    header = json.dumps({"contents": contents, "words": words}, separators=(",", ":"))
    return _compressed(b"".join([header.encode(), b"\n", *planes]))


def sparklines(past: Floats, ahead: Floats) -> pl.Series:
    """Each row's shape as letters from a (zero) to z (its peak), with a bar where the forecast starts.

    >>> sparklines(np.array([[0, np.nan, 25.0]]), np.array([[10.0]])).to_list()
    ['a z|k']
    >>> closed_on_one_day = np.tile([1, 1, 1, 1, 1, np.nan, 1], (1, 12))
    >>> sparklines(closed_on_one_day, np.tile([1, 1, 1, 1, 1, 0, 1], (1, 3))).to_list()
    ['zzzzzzzzzzzz|zzz']
    """
    step = 7 if past.shape[1] >= _MIN_PAST_BY_SEVENS and ahead.shape[1] >= _MIN_AHEAD_BY_SEVENS else 1
    past = past[:, -min(SPARK_POINTS, past.shape[1] // step) * step :]
    ahead = ahead[:, : min(SPARK_POINTS // 2, ahead.shape[1] // step) * step]
    steps = np.hstack([past, ahead]).reshape(len(past), -1, step)
    both = np.where(np.isnan(steps).all(axis=2), np.nan, np.nansum(steps, axis=2)).clip(0)
    heights = np.rint(25 * both / np.nanmax(both, axis=1, keepdims=True, initial=1e-9))
    letters = np.where(np.isnan(heights), ord(" "), ord("a") + np.nan_to_num(heights)).astype(np.uint8)
    letters = np.ascontiguousarray(np.insert(letters, past.shape[1] // step, ord("|"), axis=1))
    return pl.Series("spark", letters.view(f"S{letters.shape[1]}")[:, 0]).cast(pl.String)


def _compressed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()
