"""Tables as formatted Excel sheets, at about a million cells a second.

XlsxWriter lays out the workbook: styles, headers, widths, filters and frozen panes. It takes some ten
microseconds for each cell, which would be much of a run, so Polars renders the rows as SpreadsheetML
(ECMA-376 part 1, 18.3) and they take the place of one blank row in each sheet.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

MAX_ROWS = 1_048_575  # Excel's limit, less the header
MAX_CHARACTERS = 32_767
EXCEL_EPOCH = 25_569  # the serial number of 1970-01-01
_HEADER = {"bold": True, "font_color": "white", "bg_color": "#1F3A5F", "valign": "top", "text_wrap": True}
_MARKED = {"bold": True, "bg_color": "#EAF1FE"}
_TEXT = {"align": "left", "indent": 1}
_CELLS_AT_ONCE = 250_000  # Their XML takes some 15 MB.
_ZIP64_CELLS = 20_000_000  # A sheet with more cells may pass 2 GB, which only a ZIP64 entry can hold.
# A column is as wide as the longest text in its first rows, or as a number, or as room to type in.
_MEASURED_ROWS, _NUMBER_WIDTH, _EMPTY_WIDTH, _MAX_WIDTH, _PADDING = 2000, 9, 16, 120, 4
_BLANK_ROW = re.compile(r'<row r="2".*?</row>')
# Characters that XML cannot hold are written _xHHHH_, so text of that shape needs its underscore escaped.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}


@dataclass(frozen=True, eq=False)
class Worksheet:
    """One table of a workbook.

    formats:  Excel number formats by column; others follow their type.
    frozen:   how many columns stay in view.
    marked:   columns to be read first.
    hints:    what a column means, shown when its header is selected.
    """

    name: str
    table: pl.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)
    frozen: int = 0
    marked: Sequence[str] = ()
    hidden: Sequence[str] = ()
    hints: Mapping[str, str] = field(default_factory=dict)


def write_sheets(sheets: Sequence[Worksheet], path: Path, most_rows: int = MAX_ROWS) -> None:
    """Write a workbook. A table too long for one sheet goes on in "Name 2", "Name 3" and so on."""
    import xlsxwriter

    pages, layout = [page for sheet in sheets for page in _pages(sheet, most_rows)], io.BytesIO()
    with xlsxwriter.Workbook(layout, {"in_memory": True}) as workbook:
        for page in pages:
            _lay_out(workbook, page)
    tables = {f"xl/worksheets/sheet{number}.xml": page.table for number, page in enumerate(pages, 1)}
    with (
        zipfile.ZipFile(layout) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out,
    ):
        for name in source.namelist():
            xml, table = source.read(name).decode(), tables.get(name)
            large = table is not None and table.height * table.width > _ZIP64_CELLS
            with out.open(name, "w", force_zip64=large) as part:
                part.writelines(text.encode() for text in ([xml] if table is None else _filled(xml, table)))


def _pages(sheet: Worksheet, most_rows: int) -> Iterator[Worksheet]:
    for number, start in enumerate(range(0, max(len(sheet.table), 1), most_rows), 1):
        name = sheet.name if number == 1 else f"{sheet.name} {number}"
        yield replace(sheet, name=name, table=sheet.table.slice(start, most_rows))


def _lay_out(workbook: Any, sheet: Worksheet) -> None:
    page, table = workbook.add_worksheet(sheet.name), sheet.table
    for place, column in enumerate(table):
        aligned: dict[str, object] = _TEXT if column.dtype == pl.String else {"align": "right"}
        style = aligned | {"num_format": sheet.formats.get(column.name) or _default_format(column)}
        body = workbook.add_format(style | (_MARKED if column.name in sheet.marked else {}))
        page.set_column(place, place, _width(column), body, {"hidden": column.name in sheet.hidden})
        page.write_string(0, place, column.name, workbook.add_format(_HEADER | aligned))
        page.write_blank(1, place, None, body)
        if hint := sheet.hints.get(column.name):
            page.data_validation(0, place, 0, place, {"validate": "any", "input_message": hint})
    page.set_row(0, 32)
    page.freeze_panes(1, sheet.frozen)
    page.autofilter(0, 0, max(len(table), 1), table.width - 1)
    page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    page.set_landscape()
    page.fit_to_pages(1, 0)
    page.repeat_rows(0)


def _width(column: pl.Series) -> int:
    """Room for the longest text, and for the header on two lines."""
    lengths = [_NUMBER_WIDTH]
    if column.dtype == pl.String:
        lengths = column.head(_MEASURED_ROWS).str.len_bytes().drop_nulls().to_list() or [_EMPTY_WIDTH]
    return min(max(*map(len, column.name.split()), len(column.name) // 2, *lengths) + _PADDING, _MAX_WIDTH)


def _default_format(column: pl.Series) -> str:
    if column.dtype == pl.Date:
        return "yyyy-mm-dd"
    if not column.dtype.is_numeric():
        return "@"
    return "#,##0.0" if column.dtype.is_float() and (column % 1 > 0).any() else "#,##0"


def _filled(xml: str, table: pl.DataFrame) -> Iterator[str]:
    """A sheet's XML with the table in place of the blank row, which tells each column's letter and style."""
    blank = _BLANK_ROW.search(xml)
    assert blank, "XlsxWriter writes a row for formatted blanks"
    styles = re.findall(r'<c r="([A-Z]+)2" s="(\d+)"/>', blank[0])
    extent = f'<dimension ref="A1:{styles[-1][0]}{len(table) + 1}"/>'
    yield re.sub(r"<dimension .*?/>", extent, xml[: blank.start()], count=1)
    rows = table.rename(dict(zip(table.columns, (letter for letter, _ in styles), strict=True)))
    cells = [_cell(letter, style, rows.schema[letter]) for letter, style in styles]
    row = pl.concat_str(pl.lit('<row r="'), "row", pl.lit('">'), *cells, pl.lit("</row>"), ignore_nulls=True)
    rows = rows.with_row_index("row", 2).with_columns(pl.col("row").cast(pl.String))
    for block in rows.iter_slices(max(_CELLS_AT_ONCE // table.width, 1)):
        yield block.select(row.str.join()).item()
    yield xml[blank.end() :]


def _cell(letter: str, style: str, dtype: pl.DataType) -> pl.Expr:
    """Null where the value is. Text is an inline string, which Excel never takes for a formula."""
    value, opening, closing = pl.col(letter), "><v>", "</v></c>"
    if dtype == pl.Date:
        value = value.cast(pl.Int32) + EXCEL_EPOCH
    elif dtype.is_float():
        value = pl.when(value.is_finite()).then(value.cast(pl.Float64).round(4))
    elif not dtype.is_integer():
        text = value.cast(pl.String).str.head(MAX_CHARACTERS)
        text = text.str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_${1}").str.replace_many(_ESCAPES)
        value = pl.when(text != "").then(text)
        opening, closing = ' t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"
    return pl.concat_str(
        pl.lit(f'<c r="{letter}'), "row", pl.lit(f'" s="{style}"{opening}'), value, pl.lit(closing)
    )
