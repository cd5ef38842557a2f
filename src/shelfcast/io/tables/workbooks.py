"""Workbooks, loaded by fastexcel, with what it leaves out put back.

fastexcel reports no number formats, and refuses a sheet with one of Excel's newer errors, such as #SPILL!.
So those cells of an .xlsx file are first rewritten as the text that Excel shows, or as blanks.
"""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache, partial
from xml.etree import ElementTree

import polars as pl

from shelfcast.core.errors import InputError
from shelfcast.core.text import listed
from shelfcast.io.tables import limits

_BUILT_IN_PERCENT = {"9", "10"}  # 0% and 0.00%: ECMA-376, part 1, 18.8.30
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')  # a percent sign in these does not scale the number
_TAG = rb"(?:\w+:)?"


@dataclass(frozen=True, eq=False)
class Workbook:
    """The file's bytes. Unless it ``shows_percent``, a cell that shows 80% is read as 0.8."""

    name: str
    data: bytes
    shows_percent: bool = False
    _numbers: dict[str, pl.Series] = field(default_factory=dict)

    def stored_numbers(self, tab: str) -> pl.Series:
        """The texts of a sheet that stand for stored numbers, whose decimal mark is always a point."""
        if tab not in self._numbers:
            import fastexcel

            load = partial(fastexcel.read_excel(self.data).load_sheet, tab, header_row=None, skip_rows=0)
            # Asked for booleans, fastexcel converts numbers and gives null for text.
            texts, flags = (pl.concat(load(dtypes=kind).to_polars()) for kind in ("string", "boolean"))
            self._numbers[tab] = texts.filter(flags.is_not_null() | texts.str.contains(r"\.\d+%$")).unique()
        return self._numbers[tab]


def load(name: str, data: bytes, tab: str | None) -> tuple[Workbook, dict[str, pl.DataFrame]]:
    """A workbook and the cells of its visible sheets, or of the sheet ``tab``, as text."""
    import fastexcel

    styles = _percent_styles(name, data)
    book = Workbook(name, _rewritten(data, _as_shown(styles)) if styles else data, styles is not None)
    try:
        try:
            return book, _sheets(book, tab)
        except fastexcel.CalamineError:
            if styles is None:
                raise
            book = Workbook(name, _rewritten(book.data, _without_errors), True)
            return book, _sheets(book, tab)
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{name} cannot be opened as a workbook ({cause}). Save it again as .xlsx, without a password."
        ) from error


def _sheets(book: Workbook, tab: str | None) -> dict[str, pl.DataFrame]:
    import fastexcel

    reader = fastexcel.read_excel(book.data)
    tabs = [t for t in reader.sheet_names if tab is None or t.strip().casefold() == tab.strip().casefold()]
    if not tabs:
        raise InputError(
            f"{book.name} has no sheet '{tab}'. Choose from {listed(reader.sheet_names, 20, 'or')}."
        )
    loaded = [reader.load_sheet(t, header_row=None, skip_rows=0, dtypes="string") for t in tabs]
    shown = [sheet for sheet in loaded if sheet.visible == "visible"] or loaded
    return {sheet.name: sheet.to_polars() for sheet in shown}


def _percent_styles(name: str, data: bytes) -> list[int] | None:
    """The cell styles that show a percentage; None if the file is no .xlsx. Sheets' sizes are checked too."""
    if not data.startswith(b"PK"):
        return None
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.namelist()
        if not (sheets := list(filter(_is_sheet, members))):
            return None
        for member in sheets:
            with archive.open(member) as stream:
                _check_extent(name, stream.read(4096))
        if "xl/styles.xml" not in members:
            return []
        styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {form.get("numFmtId"): form.get("formatCode", "") for form in styles.iterfind("{*}numFmts/*")}
    percent = _BUILT_IN_PERCENT - set(codes) | {
        n for n, code in codes.items() if "%" in _LITERALS.sub("", code)
    }
    return [
        at for at, style in enumerate(styles.iterfind("{*}cellXfs/*")) if style.get("numFmtId") in percent
    ]


def _is_sheet(member: str) -> bool:
    return bool(re.fullmatch(r"xl/worksheets/[^/]+\.xml", member))


def _check_extent(name: str, head: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one cell typed far away could fill the memory."""
    if extent := re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', head):
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(extent[1])))
        if columns * int(extent[2]) > limits.MAX_SHEET_CELLS:
            raise InputError(
                f"{name} has a sheet that reaches column {extent[1].decode()}, row {int(extent[2])}, "
                f"over the limit of {limits.MAX_SHEET_CELLS:,} cells. Delete stray cells, or save the "
                "sheet as CSV."
            )


def _rewritten(data: bytes, change: Callable[[bytes], bytes]) -> bytes:
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(copy, "w") as new:
        for member in dict.fromkeys(old.namelist()):
            new.writestr(member, change(old.read(member)) if _is_sheet(member) else old.read(member))
    return copy.getvalue()


def _cells(attribute: bytes) -> re.Pattern[bytes]:
    """A cell from one of its attributes on. The groups are the attributes, the value's tag and the value."""
    formula = rb"\s*(?:<%bf\b[^>]*>(?:[^<]*</%bf>)?\s*)?" % (_TAG, _TAG)
    return re.compile(rb"( %b[^<>]*)(?<!/)>%b<(%bv)>([^<]+)" % (attribute, formula, _TAG))


def _as_shown(styles: list[int]) -> Callable[[bytes], bytes]:
    def shown(cell: re.Match[bytes]) -> bytes:
        tag = cell.string[cell.string.rfind(b"<", 0, cell.start()) : cell.end(1)]
        text = None if b' t="' in tag else _percentage(cell[3])
        return b'%b t="str"><%b>%b' % (cell[1], cell[2], text) if text else cell[0]

    pattern = _cells(b's="(?:%b)"' % "|".join(map(str, styles)).encode())
    return lambda sheet: pattern.sub(shown, sheet.replace(b' t="n"', b""))  # a number needs no type


@lru_cache(maxsize=4096)
def _percentage(number: bytes) -> bytes | None:
    if not re.fullmatch(rb"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", number):
        return None
    return f"{Decimal(f'{100 * float(number):.12g}'):f}%".encode()


def _without_errors(sheet: bytes) -> bytes:
    """Every error becomes #N/A, which fastexcel knows and reads as a blank."""
    return _cells(b't="e"').sub(rb"\1><\2>#N/A", sheet)
