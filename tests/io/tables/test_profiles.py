"""Made-up exports in the layouts of known systems, and in each language."""

import re
import tomllib
from pathlib import Path

import pytest

from shelfcast.core import column_names, vocabulary
from shelfcast.core.errors import InputError
from shelfcast.io.tables.table import read_table

# A bar ends a row.
SYSTEMS = {
    "Shopify orders": (
        "Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku|"
        "#1,paid,2025-03-03,2,Tea,T|#1,,2025-03-03,1,Jam,J|#2,voided,2025-03-04,9,Tea,T|#2,,,9,Jam,J|"
        "#3,partially_refunded,2025-03-05,3,Tea,T",
        {"J": 1, "T": 5},
    ),
    "WooCommerce orders": (
        "Order Number,Order Status,Order Date,Item #,SKU,Item Name,Quantity,Quantity (- Refund),Item Cost|"
        "1,On hold,2025-03-03,1,T,Tea,2,1,4|2,Pending,2025-03-04,1,T,Tea,9,9,4|"
        "3,Completed,2025-03-05,1,T,Tea,3,3,4",
        {"T": 5},
    ),
    "Amazon orders": (
        "amazon-order-id,purchase-date,order-status,sku,item-status,quantity,item-price|"
        "1,2025-03-03,Pending,T,Unshipped,2,8|2,2025-03-04,Shipped,T,Cancelled,9,|3,2025-03-05,Shipping,T,,3,12",
        {"T": 5},
    ),
    "Etsy order items": (
        "Sale Date,Item Name,Buyer,Quantity,Transaction ID,Listing ID,Order ID,SKU|"
        "03/01/25,Fern print,ann,2,91,7001,51,|03/02/25,Fern print gift,bo,3,92,7001,52,|"
        "03/04/25,Moss print,cy,1,93,7002,53,",
        {"7001": 5, "7002": 1},
    ),
    "Square item sales": (
        "Date,Item,Qty,Price Point Name,SKU,Net Sales,Transaction ID,Event Type,Unit,Count|"
        "2025-03-03,Tea,2.0,Small,,$4.00,a,Payment,ea,2|2025-03-04,Tea,3.0,Large,,$9.00,b,Payment,ea,3|"
        "2025-03-05,Tea,-1.0,Large,,-$3.00,c,Refund,ea,-1",
        {"Tea/Large": 3, "Tea/Small": 2},
    ),
    "Odoo orders": (
        "Order Reference,Order Date,Status,Order Lines/Product,Order Lines/Quantity|"
        "S1,2025-03-03,Sales Order,[T] Tea,2|,,,[J] Jam,1|S2,2025-03-04,Quotation,[T] Tea,90|,,,[J] Jam,90|"
        "S3,2025-03-05,Locked,[T] Tea,3",
        {"[J] Jam": 1, "[T] Tea": 5},
    ),
    "ERPNext sales": (
        "ID,Date,Status,Item (Items),Quantity (Items),UOM (Items),UOM Conversion Factor (Items)|"
        "I1,2025-03-03,Unpaid,T,2,Box,24|,,,T,1,Nos,1|I2,2025-03-04,Draft,T,9,Nos,1|"
        "I3,2025-03-05,Overdue,T,3,Nos,1",
        {"T": 52},
    ),
    "QuickBooks sales detail": (
        "Type,Date,Num,Memo,Name,Qty,Sales Price|Parts,,,,,,|P1 (Soap 1 l),,,,,,|"
        + "".join(f"Invoice,03/{day}/2025,{day},Soap,Bar,1,4|" for day in range(13, 31))
        + "Total P1 (Soap 1 l),,,,,18,|P2 (Wax in a tin),,,,,,|Sales Receipt,03/14/2025,1,Wax,Inn,3,4|"
        "Credit Memo,03/15/2025,2,Wax,Inn,-1,4|Total P2 (Wax in a tin),,,,,2,|Total Parts,,,,,20,|"
        "TOTAL,,,,,20,",
        {"P1": 18, "P2": 3},
    ),
    "Tmall orders": (
        "主订单编号,子订单编号,商品标题,购买数量,商家编码,订单状态,订单创建时间|1,11,裙,2,Q,交易成功,2025-03-03|"
        "2,21,裙,9,Q,交易关闭,2025-03-04|3,31,裙,3,Q,买家已付款，等待卖家发货,2025-03-05",
        {"Q": 5},
    ),
}
LANGUAGES = {
    "es": (
        "Número de orden;Fecha;Estado de la orden;Código del producto;Cantidad;Precio",
        "{} de marzo de 2025",
        "Abierta",
        "Cancelada",
    ),
    "pt": (
        "Nº do pedido;Data da venda;Situação;Código do produto;Qtde;Preço unitário",
        "{}/mar/2025",
        "Atendido",
        "Orçamento",
    ),
    "de": (
        "Bestellnummer;Bestelldatum;Status;Art.-Nr.;Anzahl;Einzelpreis",
        "{}. März 2025",
        "Versendet",
        "Storniert",
    ),
    "fr": (
        "N° de commande;Date de la commande;Statut;Code article;Qté;Prix unitaire",
        "{} mars 2025",
        "Livrée",
        "Annulée",
    ),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_known_system_is_named_and_read_by_its_profile(read, totals, findings, system):
    text, sold = SYSTEMS[system]
    dataset = read(text.replace("|", "\n"))
    assert (findings(dataset)["profile"].message, totals(dataset)) == (f"Recognised as {system}.", sold)
    assert totals(read(text.replace("|", "\n"), **dataset.options.settings())) == sold


def test_shopify_inventory_is_named_as_a_stock_file(saved):
    path = saved("Handle,SKU,Location,On hand (current),On hand (new)\nmug,M,Main,3,")
    assert (read_table(path, "stock").profile.name, read_table(path, "sales").profile.name) == (
        "Shopify inventory",
        "",
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_order_lines_in_other_languages(read, totals, language):
    header, day, sold, unsold = LANGUAGES[language]
    rows = [
        f"1;{day.format(3)};{sold};T;2;4,50",
        "1;;;J;1;3,20",
        f"2;{day.format(4)};{unsold};T;9;4,50",
        "2;;;J;9;3,20",
    ]
    dataset = read("\n".join([header, *rows, f"3;{day.format(5)};{sold};T;3;4,50"]))
    assert (totals(dataset), str(dataset.panel.periods.first)) == ({"J": 1, "T": 5}, "2025-03-03")
    assert [driver.kind for driver in dataset.panel.drivers] == ["price"]


def test_sell_out_is_no_october(read):
    panel = read("sku,Sell out Jan 2024,Sell out Feb 2024\nA,1,2").panel
    assert (str(panel.periods.first), str(read("sku,out/24,nov/24\nA,1,2").panel.periods.first)) == (
        "2024-01-01",
        "2024-10-01",
    )


@pytest.mark.parametrize("time", ["", " 09:15"])
def test_two_shops_with_the_same_order_numbers_both_count(read, saved, totals, time):
    def export(sku, voided):
        rows = (
            f"#{n},{'voided' if n in voided else 'paid'},2025-03-{n:02}{time},2,{sku}" for n in range(1, 11)
        )
        return saved(
            "\n".join(["Name,Financial Status,Created at,Lineitem quantity,Lineitem sku", *rows]),
            f"{sku}.csv",
        )

    assert totals(read([export("N", (1, 4)), export("S", ())])) == {"N": 16, "S": 20}


def test_a_users_own_profile(read, saved, totals, findings):
    profile = """
        name = "Our till"
        headers = [["TX", "F3"]]
        columns = { date = ["F1"], item = ["F2"], units = ["F3"], order = ["TX"], status = ["ST"] }
        statuses = { sale = ["1"], cancelled = ["9"] }
        quirks = { date_order = "dmy" }
    """
    text = "TX,F1,F2,F3,F4,ST\n1,01/02/2025,7,2,5,1\n2,02/02/2025,7,9,5,9\n3,04/02/2025,8,3,5,1"
    path = saved(profile, "profiles/till.toml")
    for place in (path, path.parent):
        dataset = read(text, profiles=place)
        assert (totals(dataset), len(dataset.panel.periods)) == ({"7": 2, "8": 3}, 4)
        assert "Our till" in findings(dataset)["profile"].message
    with pytest.raises(InputError, match=r"till.toml has a fault at 'columns.qty'"):
        read(text, profiles=saved(profile.replace("units", "qty"), "till.toml"))


def test_the_languages_have_english_entries_and_normalised_names():
    english, *others = (
        tomllib.loads(
            Path(vocabulary.__file__).with_name("languages").joinpath(f"{code}.toml").read_text("utf-8")
        )
        for code in vocabulary.LANGUAGES
    )
    for file in (english, *others):
        assert len(file["months"].split()) == 12
        assert all(file[table].keys() <= english[table].keys() for table in ("names", "words", "cells"))
        assert [
            n for entry in file["names"].values() for n in entry.split() if column_names.normalise(n) != n
        ] == []
        assert all(re.compile(pattern) for entry in file["cells"].values() for pattern in entry.split())
