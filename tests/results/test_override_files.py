from datetime import date

import openpyxl
import polars as pl
import pytest

from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.io.override_files import read_overrides

ITEMS = pl.DataFrame({"sku": ["007", "7", "=A1"], "category": ["tops", "tops", "hats"]})
PANEL = Panel.from_arrays([[5] * 4] * 3, key_names=("sku",), items=ITEMS)


def from_csv(tmp_path, text):
    (path := tmp_path / "overrides.csv").write_text(text)
    return read_overrides(path, PANEL)


def from_excel(tmp_path, *rows, shown="General"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = shown
    book.save(path := tmp_path / "mine.xlsx")
    return read_overrides(path, PANEL)


def test_series_groups_and_everything_can_be_named(tmp_path):
    rules = from_csv(
        tmp_path,
        "SKU;Category;From;To;Quantity;Percent;Reason\n"
        "007;;29/01/2024;05/02/2024;12,5;;trade fair\n"
        ";Tops;;;;-20%;rival\n"
        ";;29/01/2024;;;15;\n",
    )
    assert [(r.rows.tolist(), r.amount, r.value, r.first, r.last, r.reason) for r in rules] == [
        ([0], "quantity", 12.5, date(2024, 1, 29), date(2024, 2, 5), "trade fair"),
        ([0, 1], "percent", -20, None, None, "rival"),
        ([0, 1, 2], "percent", 15, date(2024, 1, 29), None, ""),
    ]


def test_one_date_is_one_period_and_a_month_is_all_of_it(tmp_path):
    (day,) = from_csv(tmp_path, "sku,date,quantity\n7,2024-02-05,3\n")
    (month,) = from_csv(tmp_path, "sku,month,total\n7,2024-02,30\n")
    assert (day.first, day.last) == (date(2024, 2, 5), date(2024, 2, 5))
    assert (month.first, month.last) == (date(2024, 2, 1), date(2024, 2, 29))


@pytest.mark.parametrize(
    ("typed", "shown"), [((0.01, 4), "0%"), ((1, 400), "General"), ((1, 400), '0"%"'), (("1%", "+400%"), "@")]
)
def test_percentages_mean_what_excel_shows(tmp_path, typed, shown):
    rules = from_excel(tmp_path, ["sku", "percent"], *zip(["007", "7"], typed, strict=True), shown=shown)
    assert [rule.value for rule in rules] == [1, 400]


def test_a_bare_share_in_excel_is_refused(tmp_path):
    with pytest.raises(InputError, match="share or a percentage"):
        from_excel(tmp_path, ["sku", "percent"], ["7", 0.2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sku,reason\n7,x\n", "no column that says by how much"),
        ("sku,quantity,percent\n7,5,10\n", "row 2 has both a percent and a quantity"),
        ("sku,quantity,reason\n7,5,a\n007,,b\n", "row 3 has no percent"),
        ("sku,quantity\n7,lots\n", "row 2, column 'quantity': 'lots' is not a number"),
        ("sku,quantity\n7,+5\n", "looks like a change"),
        ("sku,percent\n7,-120\n", "The least is -100%"),
        ("sku,percent\n7,0.2\n", "share or a percentage"),
        ("sku,from,to,percent\n7,2024-03-01,2024-02-01,5\n", "before the first date"),
        ("sku,percent\nnone,5\n", "No row of overrides.csv matches"),
        ("colour,percent\nred,5\n", "column 'colour': 'red' is in a column that is no key or attribute"),
    ],
)
def test_a_slip_is_refused_by_row_and_never_widens_a_rule(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_csv(tmp_path, text)
