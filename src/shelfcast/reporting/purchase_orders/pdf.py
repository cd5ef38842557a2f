"""A purchase order or a pick list as PDF, set by Typst from `order.typ`.

The order reaches the template as JSON, so no text in it is read as markup. Typst brings a Latin font, and
takes the letters that this lacks from the machine's fonts.
"""

import json
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from shelfcast.core.errors import InputError
from shelfcast.core.text import counted
from shelfcast.reporting.purchase_orders.document import DocumentLine, PurchaseOrderDocument, plain_number

_TEMPLATE = Path(__file__).with_name("order.typ")
# PDF/A forbids a letter that no font has, so that an order never goes out with empty boxes for a name.
_STANDARD: Any = "a-2b"


def write_pdf(order: PurchaseOrderDocument, path: Path) -> None:
    import typst

    try:
        content = {"order": json.dumps(_content(order))}
        path.write_bytes(typst.compile(_TEMPLATE.read_bytes(), sys_inputs=content, pdf_standards=_STANDARD))
    except typst.TypstError as error:
        raise InputError(
            f"Cannot make the PDF of {order.number}: {error.message}. Install a font that has all its "
            "letters, such as Noto, or export it as a workbook."
        ) from None


def _content(order: PurchaseOrderDocument) -> dict[str, Any]:
    def number(value: Decimal | None, decimals: int = 0) -> str:
        return "" if value is None else plain_number(value, decimals, grouped=True)

    texts: dict[str, Callable[[DocumentLine], str]] = {
        "Item": lambda line: line.sku,
        "Supplier's code": lambda line: "" if order.transfer else line.supplier_sku,
        "Description": lambda line: line.description,
        "Due": lambda line: str(line.due or ""),
    }
    numbers: dict[str, Callable[[DocumentLine], str]] = {
        "Packs": lambda line: f"{number(line.packs)} × {number(line.pack_size)}" if line.pack_size else "",
        "Quantity": lambda line: number(line.quantity),
    }
    if not order.transfer:
        numbers["Unit price"] = lambda line: number(line.unit_cost, 2)
        numbers["Amount"] = lambda line: number(line.amount, 2)
    cells = {
        name: [_printable(cell(line)) for line in order.lines] for name, cell in (texts | numbers).items()
    }
    columns = {name: column for name, column in cells.items() if any(column) or name == "Item"}
    if order.transfer:
        columns["Picked"] = ["________"] * len(order.lines)
    totals = [f"{counted(len(order.lines), 'line')}, {number(order.units)} units"]
    if "Amount" in columns:
        without = f", without {counted(order.unpriced, 'line')} with no price" if order.unpriced else ""
        totals.append(f"Total before tax{without}: {f'{order.currency} {number(order.total, 2)}'.strip()}")
    wide = "Description" if "Description" in columns else "Item"
    return {
        "title": _printable(f"{order.title} {order.number}"),
        "status": _printable(order.status.upper()),
        "date": str(order.ordered),
        "parties": [[name, _printable(p.name), _printable(p.address)] for name, p in order.parties.items()],
        "columns": [{"name": name, "wide": name == wide, "text": name in texts} for name in columns],
        "cells": [cell for row in zip(*columns.values(), strict=True) for cell in row],
        "totals": list(map(_printable, totals)),
        "note": _printable(order.note),
    }


def _printable(text: str) -> str:
    """Control characters have no shape in any font."""
    return "".join(" " if unicodedata.category(char) == "Cc" and char != "\n" else char for char in text)
