import numpy as np
import polars as pl
import pytest

from shelfcast.core.errors import InputError
from shelfcast.core.selection import column_called
from shelfcast.io.keys.matching import match_keys, match_levels, selectors
from shelfcast.io.tables.table import read_table


@pytest.fixture
def panel(read):
    rows = [
        f"{s},{i},{c},2024-01-0{d},1" for s in "12" for i, c in (("007", "Tea"), ("8", "Jam")) for d in "18"
    ]
    return read("\n".join(["Store,StockCode,Category,date,sales", *rows])).panel


@pytest.mark.parametrize(
    "codes",
    [
        pl.Series([7, 8]),
        pl.Series([7.0, 8.0]),
        pl.Series(["7.0", " 8"]),
        pl.Series(["007", "8"], dtype=pl.Categorical),
    ],
)
def test_text_numbers_and_categories_join(panel, codes):
    match = match_keys(read_table(pl.DataFrame({"sku": codes})), panel)
    assert (match.keys["StockCode"].to_list(), match.of_series.tolist()) == (["007", "8"], [0, 1, 0, 1])


def test_a_file_with_both_7_and_007_means_two_items(panel):
    assert match_keys(read_table(pl.DataFrame({"sku": ["007", "7"]})), panel).found.tolist() == [True, False]


def test_matches_are_counted_both_ways(panel):
    table = read_table(pl.DataFrame({"shop": [1, 1, 3], "item": ["007", "8", "8"]}), "stock")
    match_keys(table, panel)
    counts, unmatched = (finding.message for finding in table.log.findings)
    assert counts == "2 of 3 rows match the sales, and 2 of 4 series are named."
    assert "'3 / 8' (row 3)" in unmatched


def test_one_warehouse_for_many_shops_is_no_key(panel):
    assert match_keys(read_table(pl.DataFrame({"warehouse": "DC", "sku": ["8"]})), panel).columns == (
        "StockCode",
    )


def test_no_match_at_all_shows_both_spellings(panel):
    with pytest.raises(InputError, match="'X1', where the sales have '007'"):
        match_keys(read_table(pl.DataFrame({"sku": ["X1"]})), panel)
    with pytest.raises(InputError, match="no column that names the series"):
        match_keys(read_table(pl.DataFrame({"on_hand": [1]})), panel)


def test_rows_apply_from_the_least_to_the_most_specific(panel, saved):
    table = read_table(saved("store,sku,category,x\n2,8,,1\n,,tea,1\nALL,,,1"))
    levels = [(own, *match.pairs()) for own, match in match_levels(table, panel, selectors(table, panel))]
    rows, series = np.hstack([(own[at], named) for own, at, named in levels])
    assert dict(zip(series.tolist(), rows.tolist(), strict=True)) == {0: 1, 1: 2, 2: 1, 3: 0}


def test_panel_columns_by_any_spelling(panel):
    assert column_called(panel.items, "stock code") == "StockCode"
    with pytest.raises(InputError, match="'Category'"):
        column_called(panel.items, "brand")
