import numpy as np
import pytest

from shelfcast.core.errors import InputError


@pytest.mark.parametrize(
    "periods",
    [
        "2024-01,2024-02,2024-03",
        "Jan-24,Feb-24,Mar-24",
        "202401,202402,202403",
        "45292,45323,45352",
        "Sales Jan 2024,Sales Feb 2024,Sales Mar 2024",
        "2024年1月,2024年2月,2024年3月",
    ],
)
def test_a_column_per_period(read, periods):
    panel = read(
        f"sku,colour,{periods},Total\nA,red,1,0,3,4\nB,red,2021,2022,2023,6066\nTotal,,2022,2022,2026,6070"
    ).panel
    assert panel.sales.tolist() == [[1, 0, 3], [2021, 2022, 2023]]
    assert (str(panel.periods.first), panel.freq, panel.items.columns) == (
        "2024-01-01",
        "month",
        ["sku", "colour"],
    )


def test_excel_pivot_with_years_over_months_and_outline_labels(read):
    panel = read("""
        Sum of Qty,,Column Labels,,,,,,
        ,,2023,,2023 Total,2024,,2024 Total,Grand Total
        Store,Product,Nov,Dec,,Jan,Feb,,
        Milan,A,1,2,3,3,4,7,10
        ,B,,5,5,,6,6,11
        Milan Total,,1,7,8,3,10,13,21
        Rome,A,7,,7,8,,8,15
        ,B,1,1,2,1,1,2,4
        Rome Total,,8,1,9,9,1,10,19
        Grand Total,,9,8,17,12,11,23,40
    """).panel
    assert panel.keys.rows() == [("Milan", "A"), ("Milan", "B"), ("Rome", "A"), ("Rome", "B")]
    assert np.nan_to_num(panel.sales).tolist() == [[1, 2, 3, 4], [0, 5, 0, 6], [7, 0, 8, 0], [1, 1, 1, 1]]
    assert (str(panel.periods.first), panel.absent.sum()) == ("2023-11-01", 4)


def test_compact_pivot_with_row_labels(read, totals):
    text = "Sum of Qty,Column Labels,,\nRow Labels,2024-01-01,2024-01-08,Grand Total\n"
    text += "A,1,2,3\nB,4,5,9\nGrand Total,5,7,12"
    assert totals(read(text)) == {"A": 3, "B": 9}


def test_compact_pivot_with_groups_among_its_items(read, totals):
    rows = [
        "Tea,3,5,7",
        "Green,1,2,3",
        "Black,2,3,4",
        "Jam,9,9,2",
        "Fig,4,4,1",
        "Plum,5,5,1",
        "Grand Total,12,14,9",
    ]
    dataset = read("\n".join(["Row Labels,Jan-24,Feb-24,Mar-24", *rows]))
    assert totals(dataset) == {"Black": 9, "Fig": 9, "Green": 6, "Plum": 11}
    assert dataset.panel.items["group_1"].to_list() == ["Tea", "Jam", "Tea", "Jam"]


def test_a_blank_is_unknown_where_zeros_are_written(read):
    panel = read("sku,2024-01,2024-02,2024-03,2024-04,2024-05\nA,,0,,3,\nB,1,1,1,1,").panel
    assert panel.absent[0].tolist() == [True, False, False, False]
    assert np.isnan(panel.sales[0]).tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    "text",
    [
        "sku,Jan 2024 units,Jan 2024 price,Feb 2024 units,Feb 2024 price\nA,1,9,2,8",
        ",Jan 2024,,Feb 2024,\nsku,units,price,units,price\nA,1,9,2,8",
        "sku,measure,Jan 2024,Feb 2024\nA,units,1,2\nA,price,9,8",
    ],
)
def test_several_measures_for_each_period(read, text):
    panel = read(text).panel
    assert (panel.sales.tolist(), panel.drivers[0].values.tolist()) == ([[1, 2]], [[9, 8]])


def test_a_column_per_item(read, totals):
    assert totals(read("date,Tea,Jam,Total\n2024-01-01,1,2,3\n2024-01-08,3,4,7")) == {"Jam": 6, "Tea": 4}
    text = "date,Tea,Jam\n2024-01-01,1,2\n2024-01-08,3,4"
    with pytest.raises(InputError, match=r'target="\*"'):
        read(text)
    assert totals(read(text, target="*")) == {"Jam": 6, "Tea": 4}


def test_item_codes_that_look_like_dates_do_not_make_a_table_wide(read, totals):
    text = "date,45001,45002,45003,45004\n2024-01-01,1,2,3,4\n2024-01-08,1,2,3,4"
    assert totals(read(text)) == {"45001": 2, "45002": 4, "45003": 6, "45004": 8}


def test_merged_cells_in_a_long_table(read, totals):
    text = "sku,date,sales\nA,2024-01-01,1\n,2024-01-08,2\nB,2024-01-01,3\n,2024-01-08,4"
    assert totals(read(text)) == {"A": 3, "B": 7}


def test_months_without_a_year(read):
    text = "sku,Nov,Dec,Jan\nA,1,2,3"
    with pytest.raises(InputError, match="`year`"):
        read(text)
    assert str(read(text, year=2023).panel.periods.dates()[-1]) == "2024-01-01"


def test_order_lines_without_a_sku_are_not_given_the_one_above(read, totals):
    assert totals(read("sku,date,qty\nA,2024-01-01,1\n,2024-01-02,2\nB,2024-01-03,4")) == {"A": 1, "B": 4}
