import tomllib

import polars as pl
import pytest

import shelfcast
from shelfcast.core.errors import InputError

STEADY = [80, 84, 77, 81, 79, 83, 78, 82] * 2


@pytest.fixture
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    series = {
        "gap": [*STEADY, None, *STEADY, 80, 80],
        "out": [*STEADY, 0, 0, 0, *STEADY],
        "big": [*STEADY, 9000, *STEADY, 80, 80],
    }
    weeks = pl.date_range(pl.date(2024, 1, 7), pl.date(2024, 9, 1), "1w", eager=True)
    rows = [
        f"{sku};{week:%d/%m/%Y};{n}"
        for sku, sold in series.items()
        for week, n in zip(weeks, sold, strict=True)
        if n is not None
    ]
    (tmp_path / "sales.csv").write_text(
        "\n".join(["Vendite", "Articolo;Data;Quantità", *rows, "Totale;;1"]), "utf-8"
    )
    return "sales.csv"


def test_check_shows_roles_gaps_stock_outs_outliers_and_cleaning(sales):
    result = shelfcast.check(sales)
    series = result.to_frame("check_series").select("Articolo", "unknown", "suspected_stockouts", "outliers")
    assert series.rows() == [("big", 0, 0, 1), ("gap", 1, 0, 0), ("out", 0, 3, 0)]
    text = "\n".join(result.summary())
    for fact in (
        "Quantità  units sold",
        "1 row of totals",
        "35 weeks",
        "day first",
        "3 weeks in 1 series ('out')",
    ):
        assert fact in text


def test_written_settings_read_the_file_the_same_way(sales, tmp_path):
    first = shelfcast.check(sales, write_config=True)
    assert tomllib.loads((tmp_path / "shelfcast.toml").read_text("utf-8")) == {
        "id": ["Articolo"],
        "date": "Data",
        "target": "Quantità",
        "freq": "week",
        "week_ends": True,
        "date_order": "dmy",
    }
    again = shelfcast.check(sales, config="shelfcast.toml", write_config=True)
    assert again.to_frame("check_series").equals(first.to_frame("check_series"))


def test_the_users_own_settings_are_never_replaced(sales, tmp_path):
    (tmp_path / "shelfcast.toml").write_text("horizon = 4\n")
    with pytest.raises(InputError, match=r'left as it is(.|\n)*date = "Data"'):
        shelfcast.check(sales, write_config=True)
    assert (tmp_path / "shelfcast.toml").read_text() == "horizon = 4\n"


def test_check_writes_nothing_unless_asked(sales, tmp_path):
    shelfcast.check(sales)
    assert [path.name for path in tmp_path.iterdir()] == [sales]
    shelfcast.check(sales, out="out")
    assert {"check.json", "check_series.csv", "shelfcast.toml"} <= {
        path.name for path in (tmp_path / "out").iterdir()
    }
