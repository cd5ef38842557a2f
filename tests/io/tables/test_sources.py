import gzip
import os
import sys
import zipfile
from datetime import date, datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from shelfcast.core.errors import InputError
from shelfcast.io.tables import limits
from shelfcast.io.tables.table import read_table

ROWS = [
    ["sku", "date", "sales"],
    ["007", date(2024, 1, 1), 1.234],
    ["007", date(2024, 1, 8), 5],
    [7, date(2024, 1, 8), 2],
]
TEXT = "\n".join(",".join(map(str, row)) for row in ROWS).replace("1.234", "1.2340")
TOTALS = {"007": 6.234, "7": 2}


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return tmp_path / "book.xlsx"

    return write


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_separators_and_line_ends(read, saved, totals, separator, line_end):
    assert totals(read(saved(TEXT.replace(",", separator).replace("\n", line_end).encode()))) == TOTALS


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *(
            (encoding, "连衣裙")
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk")
        ),
        *(("cp1252", name) for name in ("Caffè", "Crème brûlée", "Größe", "Jalapeño €2", "Müsli")),
        *(("utf-8", name) for name in ("Caffè", "Größe", "é", "茶", "🍵", "Çay ığ")),
        *(("gbk", name) for name in ("绿茶叶", "牛仔裤", "男士T恤")),
    ],
)
@pytest.mark.parametrize("filler", [1, 3000])
def test_encodings_even_if_little_shows_them(saved, encoding, name, filler):
    plain = "tea,2024-01-01,1\n" * filler
    table = read_table(saved(f"sku,date,{name}\n{plain}{name},2024-01-01,1\n{plain}", encoding=encoding))
    assert set(table.text("sku")) == {"tea", table.header(table.columns[2])} == {"tea", name}


def test_inch_marks_and_spaces_before_quotes(saved):
    table = read_table(saved('sku, name\n12" pizza, "big, round"\nB, "two\nlines"\n'))
    assert table.text("sku").to_list() == ['12" pizza', "B"]
    assert table.text("name").to_list() == ["big, round", "two\nlines"]


def test_gzip_zip_and_parquet(read, saved, totals, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("orders.csv", TEXT)
    pl.read_csv(TEXT.encode(), infer_schema=False).write_parquet(tmp_path / "sales [1].parquet")
    for path in (
        saved(gzip.compress(TEXT.encode()), "s.csv.gz"),
        *tmp_path.glob("*.zip"),
        *tmp_path.glob("*.parquet"),
    ):
        assert totals(read(path)) == TOTALS


def test_workbook_with_a_cover_sheet_titles_and_totals(read, workbook, totals):
    path = workbook(
        About=[["Exported by the till"]], Data=[[], ["Sales report"], [], *ROWS, ["Total", None, 8.234]]
    )
    assert totals(read(path)) == TOTALS
    assert read_table(path).where(0) == "book.xlsx, row 5"


def test_two_sheets_with_tables_are_a_question(read, workbook, totals):
    path = workbook(North=ROWS, South=ROWS[:3])
    with pytest.raises(InputError, match=r"'North' and 'South'.*sheet="):
        read(path)
    assert totals(read(path, sheet="south")) == {"007": 6.234}
    assert len(read_table(f"{path}#North")) == 3
    with pytest.raises(InputError, match="no sheet 'East'"):
        read(path, sheet="East")


def test_one_workbook_serves_for_several_files(read, workbook):
    path = workbook(Items=[["sku", "colour"], ["007", "red"]], Sales=ROWS)
    assert read(path, items=path).panel.items["colour"].to_list() == ["red", None]


def test_folder_and_pattern_with_columns_in_any_order(read, saved, totals, tmp_path):
    saved("sku,date,sales\nA,2024-01-01,1", "in/jan.csv")
    saved("Sales;SKU;Date\n2;A;2024-01-08", "in/feb.CSV")
    saved("lock", "in/~$jan.xlsx")
    assert totals(read(tmp_path / "in")) == totals(read(tmp_path / "in" / "[jf]*")) == {"A": 3}
    os.utime(saved("sku,on_hand,lead_time\nA,1,1", "in/stock.csv"))
    with pytest.raises(InputError, match=r"stock.csv"):
        read(tmp_path / "in")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"sku,date,sales\n", "no rows"),
        (b"<html><table>", "web page"),
        (b"\x1f\x8b\x08broken", "cannot be read"),
        (b"PK\x03\x04broken", "cannot be read"),
        (b"PAR1broken", "cannot be read"),
        (b"\xd0\xcf\x11\xe0broken", "cannot be opened"),
        (bytes(range(256)) * 4, "sales.csv"),
        (b"A,2024-01-01,3\nA,2024-01-08,4", "no header"),
        (b"sku,date,sales\nA,2024-01-01,3\nA,2024-01-08,1,200", "row 3 has more cells"),
        (b'sku,date,sales\n"A,2024-01-01,3\nA,2024-01-08,4\nA,2024-01-15,4\n', "row 2: a quotation mark"),
    ],
)
def test_unusable_files_say_why(read, saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content))


def test_missing_file_and_wrong_type(read, tmp_path):
    with pytest.raises(InputError, match="was not found"):
        read(tmp_path / "nothing.csv")
    with pytest.raises(InputError, match="not dict"):
        read({"sales": [1]})


def test_size_limits(read, saved, workbook, monkeypatch):
    with pytest.raises(InputError, match="column XFD, row 5000"):
        read(workbook(Data=[*ROWS, *[[]] * 4995, [None] * 16383 + ["stray"]]))
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="over the limit"):
        read(saved(gzip.compress(TEXT.encode() * 1000), "sales.csv.gz"))


def test_pandas_types_need_no_pyarrow(read, totals, monkeypatch):
    frame = pd.DataFrame(
        {
            "store": pd.Categorical([1, 1, 2]),
            "sku": pd.array(["007", 7.0, "NA"], object),
            "sales": pd.array([1, None, 3], "Int64"),
            "promo": [True, False, True],
        },
        index=pd.period_range("2024-01", periods=3, freq="M"),
    )
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert totals(read(frame)) == {"1/007": 1, "1/7": 0, "2/NA": 3}


def test_a_pandas_series_is_a_lone_series(read):
    panel = read(pd.Series([3, 4, 5], pd.date_range("2024-01-07", periods=3, freq="W"))).panel
    assert (panel.sales.tolist(), panel.keys.rows()) == ([[3, 4, 5]], [("all",)])


def test_time_stamps_keep_their_local_date(read):
    late = [datetime(2024, 1, day, 20 + day, tzinfo=timezone(timedelta(hours=-5))) for day in (1, 2, 3)]
    frame = pd.DataFrame({"date": pd.DatetimeIndex(late).tz_convert("America/New_York"), "qty": [1, 2, 3]})
    assert (
        read(frame).panel.periods.first == read(pl.from_pandas(frame)).panel.periods.first == date(2024, 1, 1)
    )


@pytest.mark.parametrize("name", ["Pâté", "500ml×2", "Ø½×¼", "Añejo"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_valid_utf8_is_never_taken_for_another_encoding(saved, name, encoding):
    table = read_table(saved("sku,date,sales\n" + f"{name},2024-01-01,1\n" * 50, encoding=encoding))
    assert set(table.text("sku")) == {name}


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "password"), (10, 9, "Deflate64")])
def test_zips_that_cannot_be_unpacked_say_why(read, tmp_path, offset, value, cause):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.writestr("orders.csv", TEXT)
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\x01\x02") + offset] = value  # the flags and the method, in the central directory
    path.write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read(path)


def test_too_many_columns_are_refused(read):
    with pytest.raises(InputError, match="over the limit of 21,000"):
        read("a," * 30_000 + "b\n" + "1," * 30_000 + "2")
