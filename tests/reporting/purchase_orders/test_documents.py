import csv
from dataclasses import replace
from datetime import date
from decimal import Decimal

import openpyxl
import pytest
from pypdf import PdfReader

from shelfcast import InputError
from shelfcast.io.tables.table import read_table
from shelfcast.reporting.purchase_orders import DocumentLine, Party, PurchaseOrderDocument, export_files

MARKUP = '=1+1 #panic("x") *b* <i>'
DUE = date(2025, 3, 17)


def line(sku, quantity, cost=None, **others):
    keys, cost = {"store": "Milan", "sku": sku}, cost and Decimal(cost)
    return DocumentLine(keys=keys, sku=sku, quantity=Decimal(quantity), unit_cost=cost, due=DUE, **others)


ORDER = PurchaseOrderDocument(
    number="PO/0007",
    ordered=date(2025, 3, 3),
    buyer=Party("Example Shop", "1 High Street\nLeeds"),
    supplier=Party("Стекло и Ко", "Via Roma 2\nPrato"),
    ship_to=Party("Milan"),
    currency="EUR",
    lines=(
        line("007", "1200", "1.255", description="Mug, blue", supplier_sku="M-1", pack_size=Decimal(12)),
        line("B", "3", "0.335", description=MARKUP, supplier_sku="{=A1}"),
        line("C", "5"),
    ),
)
TRANSFER = replace(ORDER, number="TR-1", transfer=True, supplier=Party("Warehouse"))


def written(folder, format, orders=(ORDER,), **layouts):
    files = export_files(orders, format, layouts)
    for name, write in files.items():
        write(folder / name)
    return [folder / name for name in files]


def pdf_text(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def rows(path, separator=","):
    return list(csv.reader(path.read_text("utf-8").splitlines(), delimiter=separator))


def test_a_pdf_has_the_addresses_packs_prices_and_total_and_markup_stays_text(tmp_path):
    order, picks = written(tmp_path, "pdf", [ORDER, TRANSFER])
    assert order.name == "PO_0007.pdf"
    for text in ("1 High Street", "Стекло и Ко", "M-1", "100 × 12", "1.255", "1,506.00", MARKUP):
        assert text in pdf_text(order)
    assert "without 1 line with no price: EUR 1,507.01" in pdf_text(order)
    assert "Pick from Warehouse" in pdf_text(picks)
    assert "1,506" not in pdf_text(picks)


def test_a_long_order_repeats_its_header_on_every_page(tmp_path):
    long = replace(ORDER, lines=tuple(line(f"S{n}\x00", "1", "2") for n in range(100)))
    pages = PdfReader(written(tmp_path, "pdf", [long])[0]).pages
    assert len(pages) > 1
    assert all("Quantity" in page.extract_text() for page in pages)


def test_a_letter_that_no_font_has_is_refused_rather_than_left_out(tmp_path):
    with pytest.raises(InputError, match="Install a font"):
        written(tmp_path, "pdf", [replace(ORDER, note="\U00050000")])


def test_a_workbook_keeps_text_as_text_and_is_read_back(tmp_path):
    [path] = written(tmp_path, "xlsx")
    cells = [cell for row in openpyxl.load_workbook(path).active for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("007", MARKUP, "{=A1}")} == {"s"}
    assert sum(cell.data_type == "f" for cell in cells) == 3
    assert 1507.01 in [
        cell.value for row in openpyxl.load_workbook(path, data_only=True).active for cell in row
    ]
    table = read_table(path, "edits")
    assert table.text("po").to_list() == ["PO/0007"] * 3
    assert (table.text("sku")[0], table.numbers("quantity").tolist()) == ("007", [1200, 3, 5])
    assert table.dates("due_date").tolist() == [DUE] * 3


def test_odoo_and_erpnext_get_an_orders_own_fields_on_its_first_line_only(tmp_path):
    orders = [ORDER, TRANSFER, replace(ORDER, number="PO-8")]
    odoo = rows(*written(tmp_path, "odoo", orders))
    assert odoo[1] == ["PO/0007", "Стекло и Ко", "2025-03-03", "EUR", "007", "1200", "1.255", "2025-03-17"]
    assert [row[0] for row in odoo] == ["name", "PO/0007", "", "", "PO-8", "", ""]
    erpnext = rows(*written(tmp_path, "ERPNext", orders))
    own = [place for place, name in enumerate(erpnext[0]) if not name.startswith("items.")]
    assert [any(row[place] for place in own) for row in erpnext[1:]] == [True, False, False] * 2


def test_shopify_gets_a_file_of_whole_units_for_each_order(tmp_path):
    [path] = written(tmp_path, "shopify")
    assert path.read_text().splitlines()[:2] == [
        "SKU,Barcode,Supplier SKU,Quantity,Cost,Tax",
        "007,,M-1,1200,1.255,",
    ]
    with pytest.raises(InputError, match="whole units"):
        written(tmp_path, "shopify", [replace(ORDER, lines=(line("A", "1.5"),))])


def test_the_users_own_layout(tmp_path):
    columns = {
        "Text": "{description}",
        "Wo": "{store}-{sku}",
        "Preis": "{unit_cost}",
        "Am": "{due_date:%d.%m.%Y}",
    }
    [path] = written(tmp_path, "erp", ERP={"columns": columns, "separator": ";", "decimal": ","})
    assert rows(path, ";")[2] == [f"'{MARKUP}", "Milan-B", "0,335", "17.03.2025"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": {"A": "{skew}"}}, "no order has"),
        ({"columns": {"A": "{sku.__class__}"}}, "no order has"),
        ({"colums": {}}, "Did you mean 'columns'"),
        ({"columns": {"A": 1}}, "columns.A"),
        ({"columns": {"A": ""}, "separator": "::"}, "one character"),
    ],
)
def test_a_wrong_layout_is_explained(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        written(tmp_path, "erp", erp=settings)
