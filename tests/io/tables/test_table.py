import numpy as np
import pytest

from shelfcast.core.errors import InputError
from shelfcast.io.tables.table import read_table


def test_titles_blank_rows_units_repeated_headers_and_totals_are_not_data(saved):
    table = read_table(
        saved("""
        sep=;
        Stock report
        Shop:;Milan

         SKU ;On Hand;Lead time
        ;(pcs);(weeks)
        A ; 1;2
        ;;
         SKU ;On Hand;Lead time
        ="007";3;4
        Totale;4;
        Printed by the back office on 3 May
        """)
    )
    assert table.columns == ("sku", "on_hand", "lead_time")
    assert (table.text("sku").to_list(), table.rows.tolist()) == (["A", "007"], [7, 10])
    assert {f.code for f in table.log.findings} == {
        "header",
        "repeated-header",
        "blank-rows",
        "total-rows",
    }


def test_subtotals_go_but_a_product_called_total_stays(saved):
    text = """
        brand,product,date,sales
        Colgate,Colgate Total,2024-01-01,5
        Colgate,Total,2024-01-01,2
        Colgate Total,,,7
        Fage,Total 0%,2024-01-01,4
        Fage Total,,,4
        Grand Total,,,11
    """
    assert read_table(saved(text)).numbers("sales").tolist() == [5, 2, 4]


def test_a_total_for_each_date_is_known_by_its_sum(saved):
    text = "sku,date,sales\n" + "".join(
        f"Total,2024-01-0{d},5\nA,2024-01-0{d},2\nB,2024-01-0{d},3\n" for d in (1, 2)
    )
    assert set(read_table(saved(text)).text("sku")) == {"A", "B"}


def test_errors_name_the_file_row_column_and_cell(saved):
    table = read_table(saved("SKU,On hand,Due\nA,3,2024-01-01\n\nB,lots,soon\nC,,", "stock.csv"))
    with pytest.raises(InputError, match=r"stock\.csv, row 4, column 'On hand': 'lots' is not a number"):
        table.numbers("on_hand")
    with pytest.raises(InputError, match="row 4, column 'Due': 'soon' is not a date"):
        table.dates("due")
    with pytest.raises(
        InputError, match=r"no column 'lead_time'. Its columns are 'SKU', 'On hand' and 'Due'"
    ):
        table.require("lead_time")
    np.testing.assert_array_equal(table.take([0, 2]).numbers("on_hand"), [3, np.nan])


def test_two_columns_of_one_name_are_a_question(read):
    with pytest.raises(InputError, match="`target`"):
        read("sku,date,sales,sales\nA,2024-01-01,1,2\nA,2024-01-08,1,2")


def test_another_column_settles_the_order_of_day_and_month(saved):
    assert str(read_table(saved("from,to\n29/01/2024,05/02/2024")).dates("to")[0]) == "2024-02-05"


def test_a_product_called_total_stays_even_with_a_blank_label(saved):
    rows = [f"Paste {number},Acme,1" for number in range(20)]
    assert len(read_table(saved("\n".join(["name,brand,weight", "Colgate Total,,1", *rows])))) == 21
