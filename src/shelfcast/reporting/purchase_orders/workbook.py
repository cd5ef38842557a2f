"""A purchase order or a pick list as a workbook, whose quantities and dates can be edited and read back."""

from pathlib import Path
from typing import Any

from shelfcast.reporting.purchase_orders.document import PurchaseOrderDocument

_HEADER = {"bold": True, "font_color": "white", "bg_color": "#1F3A5F"}
_EDITABLE = {"bg_color": "#FFF8E1"}
_MONEY, _DATE = {"num_format": "#,##0.00"}, {"num_format": "yyyy-mm-dd"}
_STYLES: dict[str, dict[str, Any]] = {
    "Quantity": _EDITABLE,
    "Due date": _EDITABLE | _DATE,
    "Reason": _EDITABLE,
    "Unit price": {"num_format": "#,##0.00##"},
    "Amount": _MONEY,
}
_FIRST_ROW = 6  # of the table, under the title, the addresses and the total
_LINE_HEIGHT, _WIDEST = 15, 50  # points, and characters


def write_workbook(order: PurchaseOrderDocument, path: Path) -> None:
    import xlsxwriter

    text_stays_text = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, text_stays_text) as book:
        sheet = book.add_worksheet(order.title)
        sheet.add_write_handler(str, lambda page, *cell: page.write_string(*cell))  # "{=1}" too is text
        columns = _columns(order)
        _write_heading(book, sheet, order)
        _write_lines(book, sheet, columns)
        if not order.transfer:
            _write_amounts(book, sheet, order, [name for name, _ in columns])
        sheet.freeze_panes(_FIRST_ROW + 1, 0)
        sheet.repeat_rows(_FIRST_ROW)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)


def _columns(order: PurchaseOrderDocument) -> list[tuple[str, list[Any]]]:
    lines, blank = order.lines, [None] * len(order.lines)
    keys = dict.fromkeys(name for line in lines for name in line.keys)
    priced = [("Unit price", [line.unit_cost for line in lines]), ("Amount", blank)]
    return [
        ("PO", [order.number] * len(lines)),
        *((name, [line.keys.get(name) for line in lines]) for name in keys),
        *(
            []
            if "description" in map(str.lower, keys)
            else [("Description", [line.description for line in lines])]
        ),
        *([] if order.transfer else [("Supplier SKU", [line.supplier_sku for line in lines])]),
        ("Pack size", [line.pack_size for line in lines]),
        ("Packs", [line.packs for line in lines]),
        ("Quantity", [line.quantity for line in lines]),
        *([("Picked", blank)] if order.transfer else priced),
        ("Due date", [line.due for line in lines]),
        ("Reason", blank),
    ]


def _write_heading(book: Any, sheet: Any, order: PurchaseOrderDocument) -> None:
    title = f"{order.title} {order.number} of {order.ordered} {order.status.upper()}".strip()
    sheet.write(0, 0, title, book.add_format({"bold": True, "font_size": 16}))
    wrapped, height = book.add_format({"text_wrap": True, "valign": "top"}), 1
    for place, (heading, party) in enumerate(order.parties.items()):
        text = f"{heading}:\n{party.name}\n{party.address}".strip()
        sheet.merge_range(1, 3 * place, 1, 3 * place + 2, "", wrapped)
        sheet.write(1, 3 * place, text, wrapped)
        height = max(height, text.count("\n") + 2)
    sheet.set_row(1, _LINE_HEIGHT * height)
    if order.note:
        sheet.write(2, 0, order.note)


def _write_lines(book: Any, sheet: Any, columns: list[tuple[str, list[Any]]]) -> None:
    header = book.add_format(_HEADER)
    for place, (name, cells) in enumerate(columns):
        longest = max(len(str(cell or "")) for cell in (name, *cells))
        sheet.set_column(place, place, min(max(longest, 9) + 3, _WIDEST))
        sheet.write(_FIRST_ROW, place, name, header)
        style = book.add_format(_STYLES.get(name, {}))
        sheet.write_column(_FIRST_ROW + 1, place, [None if cell == "" else cell for cell in cells], style)


def _write_amounts(book: Any, sheet: Any, order: PurchaseOrderDocument, names: list[str]) -> None:
    """As formulas, so that they follow an edit, and with their values for programs that do not calculate."""
    from xlsxwriter.utility import xl_range, xl_rowcol_to_cell

    amount, money = len(names) - names[::-1].index("Amount") - 1, book.add_format(_MONEY)
    for row, line in enumerate(order.lines, _FIRST_ROW + 1):
        if line.amount is not None:
            quantity, price = (xl_rowcol_to_cell(row, amount - back) for back in (2, 1))
            sheet.write_formula(row, amount, f"=ROUND({quantity}*{price},2)", money, float(line.amount))
    amounts = xl_range(_FIRST_ROW + 1, amount, _FIRST_ROW + max(len(order.lines), 1), amount)
    label = f"Total before tax{', without lines with no price' if order.unpriced else ''} {order.currency}"
    sheet.write(_FIRST_ROW - 2, amount - 1, label.strip(), book.add_format({"bold": True, "align": "right"}))
    total = book.add_format(_MONEY | {"bold": True})
    sheet.write_formula(_FIRST_ROW - 2, amount, f"=SUM({amounts})", total, float(order.total))
