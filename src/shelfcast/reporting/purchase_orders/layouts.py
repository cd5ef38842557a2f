"""Purchase orders as CSV files that other systems import."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from shelfcast.core.errors import InputError
from shelfcast.core.options import suggestion
from shelfcast.reporting.purchase_orders.document import DocumentLine, PurchaseOrderDocument, plain_number
from shelfcast.storage.table_files import for_spreadsheets

_FIELD = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}")


@dataclass(frozen=True)
class Layout:
    """The columns of a CSV file, each with the text of its cells, in which ``{sku}`` stands for a field.

    columns:         written on every line. A date takes a format, as in ``{due_date:%d/%m/%Y}``.
    order_columns:   written before them, on the first line of each order only.
    file_per_order:  for systems that import lines into one order at a time.
    whole_units:     for systems that take no fractions.
    """

    columns: Mapping[str, str]
    order_columns: Mapping[str, str] | None = None
    separator: str = ","
    decimal: str = "."
    file_per_order: bool = False
    whole_units: bool = False

    @staticmethod
    def from_settings(name: str, settings: object) -> "Layout":
        """The user's own layout, from its table in the settings file."""
        from pydantic import TypeAdapter, ValidationError

        if isinstance(settings, Mapping):
            for unknown in settings.keys() - (known := Layout.__dataclass_fields__.keys()):
                raise InputError(
                    f"The layout '{name}' has no setting {unknown!r}. {suggestion(unknown, known)}"
                )
        try:
            layout = TypeAdapter(Layout).validate_python(settings)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise InputError(f"The layout '{name}' cannot be read at '{where}': {problem['msg']}.") from None
        if len(layout.separator.encode()) != 1 or layout.decimal not in (".", ",") or not layout.columns:
            raise InputError(
                f"The layout '{name}' needs some columns, a separator of one character, and . or , as its "
                "decimal."
            )
        return layout


LAYOUTS = {
    # Odoo's manual, "Export and import data": the lines of a One2many field follow their record's first row,
    # with the record's own fields left empty. It finds a product by its internal reference.
    "odoo": Layout(
        order_columns={
            "name": "{number}",
            "partner_id": "{supplier}",
            "date_order": "{order_date}",
            "currency_id": "{currency}",
        },
        columns={
            "order_line/product_id": "{sku}",
            "order_line/product_qty": "{quantity}",
            "order_line/price_unit": "{unit_cost}",
            "order_line/date_planned": "{due_date}",
        },
    ),
    # Frappe's Data Import takes field names as headers, and a row whose order fields are all empty as a
    # further line of the order above it. ERPNext numbers its orders itself.
    "erpnext": Layout(
        order_columns={
            "title": "{number}",
            "supplier": "{supplier}",
            "company": "{buyer}",
            "transaction_date": "{order_date}",
            "schedule_date": "{first_due_date}",
            "currency": "{currency}",
        },
        columns={
            "items.item_code": "{sku}",
            "items.qty": "{quantity}",
            "items.rate": "{unit_cost}",
            "items.schedule_date": "{due_date}",
            "items.supplier_part_no": "{supplier_sku}",
        },
    ),
    # Shopify imports products into one purchase order, whose supplier and destination are chosen on its page.
    "shopify": Layout(
        columns={
            "SKU": "{sku}",
            "Barcode": "{barcode}",
            "Supplier SKU": "{supplier_sku}",
            "Quantity": "{quantity}",
            "Cost": "{unit_cost}",
            "Tax": "",
        },
        file_per_order=True,
        whole_units=True,
    ),
}


def layout_table(orders: Sequence[PurchaseOrderDocument], layout: Layout) -> pl.DataFrame:
    """A row of text for each line of the orders."""
    once, rows = layout.order_columns or {}, []
    for order in orders:
        for place, line in enumerate(order.lines):
            if layout.whole_units and line.quantity % 1:
                raise InputError(
                    f"{order.number} orders {plain_number(line.quantity)} of '{line.sku}', and this layout "
                    "takes whole units only. Round the quantity, or choose another layout."
                )
            fields, patterns = _fields(order, line), dict.fromkeys(once, "") if place else dict(once)
            rows.append(
                [_filled(text, fields, layout) for text in (patterns | dict(layout.columns)).values()]
            )
    return pl.DataFrame(rows, dict.fromkeys([*once, *layout.columns], pl.String), orient="row")


def write_layout(table: pl.DataFrame, layout: Layout, path: Path) -> None:
    with path.open("wb") as file:
        for_spreadsheets(table.lazy()).sink_csv(file, separator=layout.separator)


def _fields(order: PurchaseOrderDocument, line: DocumentLine) -> dict[str, Any]:
    return dict(line.keys) | {
        "number": order.number,
        "order_date": order.ordered,
        "first_due_date": order.due,
        "buyer": order.buyer.name,
        "supplier": order.supplier.name,
        "destination": order.ship_to.name,
        "currency": order.currency,
        "total": order.total,
        "due_date": line.due,
        **{name: getattr(line, name) for name in _LINE_FIELDS},
    }


_LINE_FIELDS = (
    "sku",
    "description",
    "supplier_sku",
    "barcode",
    "quantity",
    "pack_size",
    "packs",
    "unit_cost",
    "amount",
)


def _filled(text: str, fields: Mapping[str, Any], layout: Layout) -> str:
    def value_of(found: re.Match[str]) -> str:
        name, form = found.groups()
        if name not in fields:
            raise InputError(f"The layout names {{{name}}}, which no order has. {suggestion(name, fields)}")
        value = fields[name]
        if isinstance(value, Decimal):
            decimals = 2 if name in ("unit_cost", "amount", "total") else 0
            return plain_number(value, decimals).replace(".", layout.decimal)
        return value.strftime(form) if form and isinstance(value, date) else str(value or "")

    return _FIELD.sub(value_of, text)
