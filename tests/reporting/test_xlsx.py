from datetime import date, datetime

import fastexcel
import openpyxl
import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shelfcast.reporting.xlsx import Worksheet, write_sheets


def test_cells_keep_their_types_under_a_frozen_filtered_header(tmp_path):
    table = pl.DataFrame(
        {
            "sku": ["007", "=1+1", "红色 <b>&"],
            "units": [1.5, float("nan"), 1e-3],
            "count": [1, None, 3],
            "day": [date(2024, 2, 29), None, date(1999, 12, 31)],
        }
    )
    write_sheets([Worksheet("Plan", table, {"units": "0%"}, frozen=1)], tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx")["Plan"]
    assert list(sheet.values) == [
        ("sku", "units", "count", "day"),
        ("007", 1.5, 1, datetime(2024, 2, 29)),
        ("=1+1", None, None, None),
        ("红色 <b>&", 0.001, 3, datetime(1999, 12, 31)),
    ]
    assert sheet["A3"].data_type == "s"
    assert (sheet.freeze_panes, sheet.auto_filter.ref, sheet["B4"].number_format) == ("B2", "A1:D4", "0%")


def test_a_table_past_the_row_limit_goes_on_in_further_sheets(tmp_path):
    sheets = [
        Worksheet("Long", pl.DataFrame({"n": range(5)})),
        Worksheet("None", pl.DataFrame(schema={"n": pl.Int64})),
    ]
    write_sheets(sheets, tmp_path / "a.xlsx", most_rows=2)
    found = {
        sheet.title: [n for (n,) in sheet.values] for sheet in openpyxl.load_workbook(tmp_path / "a.xlsx")
    }
    assert found == {"Long": ["n", 0, 1], "Long 2": ["n", 2, 3], "Long 3": ["n", 4], "None": ["n"]}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(min_size=1).map("a{}z".format), min_size=1))
def test_any_text_comes_back_as_it_went_in(tmp_path, texts):
    texts = [*texts, "_x0041_", "a\x01\r\nb", '<row r="2"></row>']
    write_sheets([Worksheet("Text", pl.DataFrame({"text": texts}))], tmp_path / "a.xlsx")
    assert fastexcel.read_excel(tmp_path / "a.xlsx").load_sheet(0).to_polars()["text"].to_list() == texts
