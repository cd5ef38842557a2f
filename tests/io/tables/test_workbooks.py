"""What a workbook shows is what is read. The files are written by two libraries that know nothing of ours."""

import zipfile
from datetime import date

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.errors import InputError, Question
from shelfcast.io.options import ReadOptions
from shelfcast.io.tables.table import read_table


def written(path, **sheets):
    """A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for down, row in enumerate(rows, 1):
            for across, cell in enumerate(row, 1):
                value, shown = cell if isinstance(cell, tuple) else (cell, None)
                place = sheet.cell(down, across, value)
                place.number_format = shown or place.number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("uplift", (0.8, "+0%"), 1.8),
        ("uplift", (-0.2, "0.0%;[Red]-0.0%"), 0.8),
        ("uplift", (0.8, "0.00"), 0.8),
        ("uplift", (1.5, '0.0" %"'), 1.5),
        ("discount", (0.8, "0%"), 0.8),
    ],
)
def test_a_cell_shown_as_a_percentage_is_one(read, weekly, tmp_path, column, cell, value):
    plan = written(tmp_path / "plan.xlsx", Plan=[["sku", "date", column], ["A", date(2024, 1, 29), cell]])
    sales = weekly(A=[100] * 4).with_columns(discount=pl.Series([0.0, 0.1, 0.0, 0.2]))
    driver = next(d for d in read(sales, plan=plan).panel.drivers if d.name == column)
    assert driver.values[0, 4] == pytest.approx(value)


@given(st.lists(st.decimals(-999, 999, places=5), min_size=1, max_size=6), st.sampled_from([None, ".", ","]))
def test_stored_numbers_never_depend_on_the_decimal_mark(tmp_path_factory, numbers, decimal):
    path, numbers = tmp_path_factory.getbasetemp() / "numbers.xlsx", [1.125, 0.01125, *map(float, numbers)]
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["sku", "qty", "discount"])
        sheet.write_row(1, 0, ["A", "12,5", "1,5%"])
        sheet.write_column(2, 1, numbers)
        for row, number in enumerate(numbers, 2):
            sheet.write_formula(row, 2, f"=B{row + 1}", book.add_format({"num_format": 10}), number)
    table = read_table(path, options=ReadOptions(decimal=decimal))
    np.testing.assert_allclose(table.numbers("qty"), [12.5, *numbers])
    np.testing.assert_allclose(table.numbers("discount"), [0.015, *numbers])
    assert table.percent("discount").all()


def test_text_beside_stored_numbers_follows_the_decimal_mark(tmp_path):
    path = written(tmp_path / "a.xlsx", Data=[["sku", "qty"], ["A", 2.5], ["B", "1.200"], ["C", 1.125]])
    assert read_table(path, options=ReadOptions(decimal=",")).numbers("qty").tolist() == [2.5, 1200, 1.125]
    with pytest.raises(Question, match=r"'1\.200' can be"):
        read_table(path).numbers("qty")


def test_any_error_cell_is_empty(tmp_path):
    path = written(
        tmp_path / "a.xlsx", Data=[["sku", "qty"], ["A", "#N/A"], ["B", "#REF!"], ["C", (0.5, "0%")]]
    )
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#REF!", b"#SPILL!"))
    np.testing.assert_array_equal(read_table(tmp_path / "b.xlsx").numbers("qty"), [np.nan, np.nan, 0.5])


def test_a_workbook_that_hides_its_formats_is_refused_where_they_matter(read, weekly, tmp_path):
    def row(*cells):
        kinds = ('"string"><text:p>{}</text:p></table:table-cell>', '"percentage" office:value="{}"/>')
        inner = "".join(
            f"<table:table-cell office:value-type={kinds[isinstance(c, float)].format(c)}" for c in cells
        )
        return f"<table:table-row>{inner}</table:table-row>"

    with zipfile.ZipFile(path := tmp_path / "plan.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        rows = row("sku", "date", "uplift") + row("A", "2024-01-29", 0.8)
        book.writestr("content.xml", f'<table:table table:name="Plan">{rows}</table:table>')
    with pytest.raises(InputError, match=r"'0\.8' may be shown as a percentage"):
        read(weekly(A=[100] * 4), plan=path)


@pytest.mark.parametrize(
    "sheet",
    [
        lambda year, a, b: [["sku", f"Jan {year}", f"Dec {year}"], ["A", a, b]],
        lambda year, a, b: [["sku", "Jan", "Dec"], ["A", a, b]],
        lambda year, a, b: [["sku", "month", "qty"], ["A", "Jan", a], ["A", "Dec", b]],
        lambda year, a, b: [["sku", "date", "qty"], ["A", date(year, 1, 1), a], ["A", date(year, 12, 1), b]],
    ],
)
def test_a_sheet_for_each_year(read, tmp_path, sheet):
    sheets = {"Sales 2024": sheet(2024, 3, 4), "Sales 2023": sheet(2023, 1, 2), "About": [["From the till"]]}
    panel = read(written(tmp_path / "a.xlsx", **sheets)).panel
    assert (str(panel.periods.first), panel.sales[0, [0, 11, 12, 23]].tolist()) == (
        "2023-01-01",
        [1, 2, 3, 4],
    )
    with pytest.raises(Question, match="sheet="):
        read(written(tmp_path / "a.xlsx", **sheets, **{"Budget 2025": sheet(2025, 9, 9)}))


def test_a_sheet_for_each_shop(read, tmp_path, totals):
    rows = [["sku", "date", "qty"], ["A", date(2024, 1, 1), 1], ["A", date(2024, 1, 2), 2]]
    path = written(tmp_path / "a.xlsx", North=rows, South=rows)
    assert totals(read(path, sheet="*", id="sku,file")) == {"A/North": 3, "A/South": 3}
