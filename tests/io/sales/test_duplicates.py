import os

import numpy as np
import polars as pl
import pytest

from shelfcast.core.errors import InputError


@pytest.fixture
def lines():
    random = np.random.default_rng(0)
    days = np.sort(np.datetime64("2024-01-01") + random.integers(0, 30, 300).astype("m8[D]"))
    return pl.DataFrame(
        {"date": days, "sku": random.choice(list("ABCDEFGHIJ"), 300), "qty": random.integers(1, 9, 300)}
    )


def units(dataset):
    return np.nansum(dataset.panel.sales)


def test_identical_order_lines_add_up(read, lines):
    assert lines.is_duplicated().any()
    assert units(read(lines)) == lines["qty"].sum()


def test_an_export_pasted_in_twice_counts_once(read, lines):
    twice = lines.write_csv() * 2
    assert units(read(twice)) == lines["qty"].sum()
    assert "pasted in twice" in read(twice).notices[0].message
    assert units(read(twice, repeats="add")) == 2 * lines["qty"].sum()


def test_overlapping_pastes_count_once_in_any_order(read, lines):
    day = pl.col("date").dt.day()
    pasted = pl.concat([lines.filter(day <= 20), lines.filter(day > 12)])
    assert units(read(pasted.sample(fraction=1, shuffle=True, seed=0))) == lines["qty"].sum()


def test_a_copied_row_in_a_table_of_totals_counts_once(read, weekly):
    table = weekly(A=[5, 6, 7, 8, 3], B=[1, 2, 3, 4, 2])
    assert units(read(pl.concat([table, table[2]]))) == 41


def test_shops_with_equal_sales_add_up_under_a_coarser_key(read, weekly):
    shops = pl.concat([weekly(A=[5, 6, 2] * 4).with_columns(store=pl.lit(name)) for name in "XY"])
    assert units(read(shops, id="sku")) == 104


def test_the_file_that_reaches_furthest_wins_where_files_overlap(read, saved, weekly):
    new, old = saved(weekly(A=[None, 20, 30]), "a.csv"), saved(weekly(A=[1, 2]), "b.csv")
    assert read([new, old]).panel.sales.tolist() == [[1, 20, 30]]


def test_of_files_with_the_same_dates_the_last_saved_wins(read, saved, weekly, tmp_path):
    saved(weekly(A=[1, 5]), "in/a.csv")
    os.utime(saved(weekly(A=[1, 2]), "in/b.csv"), (0, 0))
    assert read(tmp_path / "in").panel.sales.tolist() == [[1, 5]]


def test_files_split_in_the_middle_of_a_day_lose_no_order(read, saved):
    first = saved("order,date,sku,qty\n1,2024-01-01,A,1\n2,2024-01-02,A,2\n3,2024-01-02,A,4", "1.csv")
    second = saved("order,date,sku,qty\n3,2024-01-02,A,4\n4,2024-01-02,A,8\n5,2024-01-03,A,16", "2.csv")
    assert read([first, second]).panel.sales.tolist() == [[1, 14, 16]]


def test_a_file_for_each_shop_is_a_question(read, saved, weekly, totals):
    files = [saved(weekly(A=[units] * 10), f"{name}.csv") for name, units in (("milan", 1), ("rome", 2))]
    with pytest.raises(InputError, match=r'id=\["sku", "file"\]'):
        read(files)
    assert totals(read(files, id="sku,file")) == {"A/milan": 10, "A/rome": 20}
    assert totals(read(files, repeats="add")) == {"A": 30}


def test_till_lines_of_one_unit_each_add_up(read):
    counts = np.random.default_rng(0).integers(1, 4, 60)
    days = np.repeat(np.datetime64("2024-01-01") + np.arange(60).astype("m8[D]"), counts)
    assert read(pl.DataFrame({"date": days, "sku": "A", "qty": 1})).panel.sales.tolist() == [counts.tolist()]
