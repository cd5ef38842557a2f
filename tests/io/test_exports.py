"""One made-up set of sales, written in the layouts of many programs, gives the same units by item and day.

A layout is its columns, each as ``header=cell``. A line that is no sale has the second of two choices.
"""

import csv
import io
import random
from datetime import datetime, timedelta

import numpy as np
import pytest

from shelfcast.core.errors import InputError

FIRST, DAYS = datetime(2024, 1, 1), 20
SKUS, NAMES = ("A-1", "B-2", "C-3"), ("Blue tee", "Green hat", "Red mug")

LINES = {
    "amazon payments": "date/time={t:%b %d, %Y %I:%M:%S %p} PST|type=Order/Adjustment|order id=1-{order}"
    "|sku={sku}|quantity={units}|order city=X{buyer}|product sales={money}",
    "amazon italy": "Data/Ora:={t.day} gen {t:%Y %H:%M:%S} UTC|Tipo=Ordine/Rimborso|Numero ordine=3-{order}"
    "|SKU={sku}|Quantità={units}|Vendite={money}",
    "woocommerce": "Order Number={order}|Order Status=Completed/Failed|Order Date={t}|Item #={line}"
    "|Item Name={name}|Quantity (- Refund)={units}",
    "ebay": "Order Number=12-{order}|Buyer Username=u{buyer}|Item Number=334{style}|Custom Label={sku}"
    "|Quantity={units}|Sale Date={t:%b-%d-%y}|Paid On Date={later:%b-%d-%y}",
    "square": "Date={t:%Y-%m-%d}|Time={t:%H:%M:%S}|Item=Latte {style}|Qty={units}.0|Price Point Name={size}"
    "|SKU=|Net Sales=${money}|Transaction ID=T{order}|Event Type=Payment/Refund",
    "shopee": "Order ID={order}|Order Creation Date={t}|Order Complete Time={later}|Product Name=P{style}"
    "|Parent SKU Reference No.=P{style}|SKU Reference No.={sku}|Quantity={units}",
    "magento": "created_at={t}|status=complete/canceled|item_id={row}|sku={sku}|qty_ordered={units}",
    "pinduoduo": "商品=裙{style}|订单号={order}|订单状态=已收货/已取消|商品数量(件)={units}|支付时间={t}"
    "|商品id=6{style}|商品规格={size}|售后状态=无售后或售后取消",
    "chinese accounts": "单据日期={t:%Y-%m-%d}|单据编号=XS{order}|客户名称=客{buyer}|存货编码={sku}"
    "|实发数量={units}|含税单价=9.5|审核日期={later:%Y-%m-%d}",
    "chinese till": "销售日期={t:%Y-%m-%d}|扫码销售时间={t:%H:%M:%S}.924|单品编码={sku}|销量(千克)={units}"
    "|销售类型=销售/退货",
    "italian invoices": "Data={t:%d.%m.%Y}|Tipo doc.=Fattura/Preventivo|Num.={order}|Cliente=Bar {buyer}"
    "|Cod.={sku}|Articolo={name}|Q.tà={units}",
    "italian ledger": "Data reg.={t:%d.%m.%y}|Data consegna={later:%d.%m.%y}|Causale=Vendita/Carico merce"
    "|Cod. Articolo={sku}|Quantità={units}",
    "sap": "Billing Document=9{order}|Item={line}0|Billing Date={t:%d.%m.%Y}|Material={sku}"
    "|Billed Quantity={units}|Net Value={money}|Sold-To Party=7{buyer}",
    "quickbooks": "Type=Invoice/Estimate|Date={t:%m-%d-%Y}|Num={order}|Name=Firm {buyer}"
    "|Item={sku}|Qty={units}",
    "wholesale": "Invoice/Item Number=I{row}|Date={t:%m-%d-%Y}|Item Number={sku}|Bottle Volume (ml)=750"
    "|Bottles Sold={units}|Sale (Dollars)={money}",
    "a script": "date={t:%a %b %d %Y %H:%M:%S} GMT+0100 (Central European Standard Time)"
    "|sku={sku}|qty={units}",
}
LINES_OF_ONE_UNIT = {
    "olist": "order_id=e{order}|order_item_id={line}|product_id={sku}|shipping_limit_date={later}|price=9.5"
    "|freight_value={money}|order_status=delivered/unavailable|order_purchase_timestamp={t}",
    "loyalty cards": "t_dat={t:%Y-%m-%d}|Member_number={buyer}|article_id={sku}|sales_channel_id={line}",
    "bakery till": "Date={t:%Y-%m-%d}|Time={t:%H:%M:%S}|Transaction={order}|Item={name}",
}


def orders():
    chance, lines = random.Random(1), []
    for order in range(3 * DAYS):
        t = FIRST + timedelta(order // 3, hours=9 + 4 * (order % 3), minutes=order)
        head = {"order": 1000 + order, "t": t, "later": t + timedelta(2), "buyer": chance.randrange(30)}
        for line, item in enumerate(chance.sample(range(3), chance.randint(1, 3)), 1):
            units = chance.choice([1, 1, 2, 3])
            lines.append(
                head
                | {"line": line, "row": len(lines), "sale": order % 7 != 4, "item": item, "units": units}
                | {"sku": SKUS[item], "name": NAMES[item], "style": item // 2, "size": "LS"[item % 2]}
                | {"money": round(units * 9.95, 2)}
            )
    return lines


def export(layout, lines):
    """The file, and the units that it shows to have sold."""
    headers, cells = zip(*(column.split("=") for column in layout.split("|")), strict=True)
    text, sold = io.StringIO(), np.zeros((len(SKUS), DAYS))
    writer = csv.writer(text)
    writer.writerow(headers)
    for line in lines:
        writer.writerow(cell.split("/")[0 if line["sale"] else -1].format(**line) for cell in cells)
        if line["sale"] or "/" not in "".join(cells):
            sold[line["item"], (line["t"] - FIRST).days] += line["units"]
    return text.getvalue(), sold


def assert_sold(dataset, sold):
    assert dataset.panel.periods.first == FIRST.date()
    np.testing.assert_array_equal(np.nan_to_num(dataset.panel.sales), sold)


@pytest.mark.parametrize("program", LINES)
def test_order_lines(read, program):
    text, sold = export(LINES[program], orders())
    assert_sold(read(text), sold)


@pytest.mark.parametrize("program", LINES_OF_ONE_UNIT)
def test_lines_without_a_quantity_are_one_unit_each(read, program):
    lines = [line | {"units": 1} for line in orders() for _ in range(line["units"])]
    text, sold = export(LINES_OF_ONE_UNIT[program], lines)
    dataset = read(text)
    assert_sold(dataset, sold)
    assert "unit-lines" in [notice.code for notice in dataset.notices]
    assert_sold(read(text, **dataset.options.settings()), sold)


def test_a_transfer_is_a_sale_where_the_column_says_how_it_was_paid(read):
    text, _ = export("Type=Debit/Transfer|Order Id={order}|Date={t}|SKU={sku}|Qty={units}", orders())
    assert np.nansum(read(text).panel.sales) == sum(line["units"] for line in orders())


def test_takings_in_whole_money_beside_a_quantity_are_a_question(read):
    text, _ = export("Date={t}|Product={name}|Order Item Quantity={units}|Sales={units}00", orders())
    with pytest.raises(InputError, match=r"'Order Item Quantity' or 'Sales'.*`target`"):
        read(text)
