"""Orders of the book as documents, with the addresses of the settings file and the suppliers file."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from shelfcast.core.progress import announce
from shelfcast.io.keys.matching import respelt
from shelfcast.io.stock.columns import spellings
from shelfcast.io.tables.table import read_table
from shelfcast.reporting.purchase_orders import DocumentLine, Party, PurchaseOrderDocument
from shelfcast.storage.atomic_folder import Writers, publish
from shelfcast.workspace.database import Reading
from shelfcast.workspace.items import Items
from shelfcast.workspace.order_rows import CANCELLED, DRAFT, lines_of
from shelfcast.workspace.settings_file import WorkspaceOptions

# The lines of a supplier's address, each with the names that its column may have.
_ADDRESS = (
    ("contact", "contact_name", "联系人"),
    ("address", "street", "address_1", "address_line_1", "地址", "indirizzo"),
    ("address_2", "address_line_2"),
    ("city", "town"),
    ("postcode", "postal_code", "zip"),
    ("country",),
    ("email", "e_mail", "邮箱"),
    ("phone", "telephone", "电话"),
    ("tax_id", "vat", "vat_number"),
)


def supplier_contacts(source: Any, names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The address and the currency of each of these suppliers that the file has."""
    table = read_table(source, "suppliers")
    known = table.text(table.require(*spellings("supplier"), "name"))
    columns = [table.find(*words) for words in (*_ADDRESS, ("currency", "币种", "valuta"))]
    cells = [
        table.text(c) if c else pl.repeat(None, len(table), dtype=pl.String, eager=True) for c in columns
    ]
    rows = pl.DataFrame([each.alias(str(at)) for at, each in enumerate([known, *cells])])
    found = {name: parts for name, *parts in rows.group_by("0").agg(pl.all().drop_nulls().first()).rows()}
    return {
        name: ("\n".join(filter(None, found[spelt][:-1])), found[spelt][-1] or "")
        for name, spelt in zip(names, respelt(pl.Series(names, dtype=pl.String), known), strict=True)
        if spelt in found
    }


def documents_of(
    db: Reading, found: Sequence[sa.Row[Any]], options: WorkspaceOptions, contacts: dict[str, tuple[str, str]]
) -> list[PurchaseOrderDocument]:
    lines = lines_of(db, found).filter(pl.col("quantity") > 0)
    items, by_order = Items.read(db, lines["item_id"]), lines.partition_by("order_id", as_dict=True)
    buyer = Party(
        options.company,
        "\n".join(filter(None, (options.address, options.email, options.phone, options.tax_id))),
    )
    places = {name.casefold(): address for name, address in options.destinations.items()}

    def place(name: str) -> Party:
        return (
            Party(name, places.get(name.casefold(), "")) if name else Party(options.company, options.address)
        )

    documents = []
    for order in found:
        own, (address, currency) = (
            by_order.get((order.id,), lines.clear()),
            contacts.get(order.supplier, ("", "")),
        )
        documents.append(
            PurchaseOrderDocument(
                number=order.po,
                ordered=order.order_date,
                buyer=buyer,
                supplier=place(order.supplier) if order.transfer else Party(order.supplier, address),
                ship_to=place(order.destination),
                lines=_lines(own, items.keys_of(own["item_id"]), order.destination),
                currency=currency or options.currency,
                transfer=order.transfer,
                status=order.status if order.status in (DRAFT, CANCELLED) else "",
                note="" if order.transfer else options.terms,
            )
        )
    return documents


def _lines(lines: pl.DataFrame, keys: pl.DataFrame, destination: str) -> tuple[DocumentLine, ...]:
    """Our code for an item is made of its keys, less the place that it goes to."""
    places = [column.name for column in keys if destination and (column == destination).all()]
    item = [name for name in keys.columns if name not in places[:1]] or keys.columns
    return tuple(
        DocumentLine(
            keys=key,
            sku=" / ".join(key[name] for name in item),
            quantity=Decimal(repr(line["quantity"])),
            description=line["description"] or "",
            supplier_sku=line["supplier_sku"] or "",
            barcode=line["barcode"] or "",
            pack_size=line["pack_size"] and Decimal(repr(line["pack_size"])),
            unit_cost=line["unit_cost"],
            due=line["due_date"],
        )
        for line, key in zip(lines.iter_rows(named=True), keys.iter_rows(named=True), strict=True)
    )


def write_documents(folder: Path, files: Writers) -> list[Path]:
    """Each file has a hidden record of its own, by which a later export knows whether it was changed."""
    paths = []
    for name, write in files.items():
        published = publish(folder, {name: write}, f".records/{name}.json", {})
        paths.append(folder / published.files[0])
        for notice in published.notices:
            announce(notice.message)
    return paths
