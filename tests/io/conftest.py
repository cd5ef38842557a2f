from textwrap import dedent

import numpy as np
import polars as pl
import pytest

from shelfcast.io.dataset import read_panel
from shelfcast.io.options import ReadOptions


@pytest.fixture
def saved(tmp_path):
    """Save text, bytes or a frame as a file."""

    def save(content, name="sales.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, pl.DataFrame):
            content = content.write_csv()
        if isinstance(content, str):
            content = dedent(content).lstrip("\n").encode(encoding)
        path.write_bytes(content)
        return path

    return save


@pytest.fixture
def read(saved):
    """`read_panel`, with files given as their text and options as keywords."""

    def read(sales, **given):
        files = {"sales": sales}
        files |= {
            name: given.pop(name) for name in ("plan", "items", "stock_history", "stock") if name in given
        }
        files = {
            name: saved(file, f"{name}.csv") if isinstance(file, str) else file
            for name, file in files.items()
        }
        return read_panel(**files, options=ReadOptions(**given))

    return read


@pytest.fixture
def totals():
    """Units by key."""
    return lambda dataset: {
        "/".join(key): total
        for key, total in zip(dataset.panel.keys.rows(), np.nansum(dataset.panel.sales, axis=1), strict=True)
    }


@pytest.fixture
def findings():
    return lambda dataset: {finding.code: finding for finding in dataset.log.findings}


@pytest.fixture
def weekly():
    """Monday weeks from 1 January 2024: weekly(A=[1, 2], B=[3, None]). None is an absent row."""

    def table(step=7, first="2024-01-01", **series):
        rows = [
            (sku, (np.datetime64(first) + np.timedelta64(step * week, "D")).item(), units)
            for sku, sales in series.items()
            for week, units in enumerate(sales)
            if units is not None
        ]
        return pl.DataFrame(rows, ["sku", "date", "sales"], orient="row")

    return table
