"""The exports here are made up, in the layouts that the marketplaces document."""

import numpy as np
import polars as pl

SHOPIFY = """
    Name,Email,Financial Status,Paid at,Total,Discount Code,Discount Amount,Shipping Method,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem compare at price,Lineitem sku,Billing Name,Shipping Zip,Notes,Cancelled at,Vendor,Id,Location,Lineitem discount
    #1001,ann@example.com,paid,2024-03-02 00:01:00 -0500,50,ANN10,5,Post,2024-03-01 23:50:00 -0500,2,Tee - S,10,,TEE-S,Ann Lee,10001,,,Acme,51,,0
    #1001,ann@example.com,,,,,,,2024-03-01 23:50:00 -0500,3,Mug,10,,MUG,,,,,Acme,,,0
    #1002,bo@example.com,refunded,,90,,0,Post,2024-03-02 09:00:00 -0500,4,Tee - S,10,,TEE-S,Bo Chan,10002,,2024-03-02 10:00:00 -0500,Acme,52,,0
    #1002,bo@example.com,,,,,,,2024-03-02 09:00:00 -0500,5,Mug,10,,MUG,,,,,Acme,,,0
    #1003,cy@example.com,voided,,60,,0,Post,2024-03-02 11:00:00 -0500,6,Mug,10,,MUG,Cy Roe,10003,,,Acme,53,,0
    #1004,di@example.com,paid,2024-03-03 12:00:00 -0500,30,,0,Post,2024-03-03 12:00:00 -0500,1,Tee - S,10,,TEE-S,Di Fox,10004,"Ring twice,
    thanks",,Acme,54,Shop,0
    #1004,di@example.com,,,,,,,2024-03-03 12:00:00 -0500,1,Tee - S,10,,TEE-S,,,,,Acme,,,0
    #1004,di@example.com,,,,,,,2024-03-03 12:00:00 -0500,1,Tip,10,,,,,,,,,,0
"""  # noqa: E501
AMAZON = """
    amazon-order-id|purchase-date|last-updated-date|order-status|sales-channel|product-name|sku|asin|quantity-purchased|item-price|shipping-price|item-promotion-discount|promotion-ids|ship-city|buyer-name
    111-1|2024-03-01T08:00:00+00:00|2024-03-09T08:00:00+00:00|Shipped|Amazon.com|12" pan|PAN|B01|2|40.00|3.00|4.00|Free-111-1|Reno|Ann Lee
    111-2|2024-03-02T09:00:00+00:00|2024-03-09T08:00:00+00:00|Cancelled|Amazon.com|12" pan|PAN|B01|7|||||Waco|Bo Chan
    111-3|2024-03-03T10:00:00+00:00|2024-03-09T08:00:00+00:00|Pending|Amazon.com|Lid|LID|B02|1|5.00||||Reno|Cy Roe
""".replace("|", "\t")  # noqa: E501
TMALL = """
    订单编号,买家会员名,商家编码,标题,价格,购买数量,订单状态,订单创建时间,收货地址
    ="3301",小王,QZ-1,裙子,99,2,交易成功,2024-03-01 10:00:00,某路1号
    ="3302",小李,QZ-1,裙子,99,5,交易关闭,2024-03-02 11:00:00,某路2号
    ="3303",小张,QZ-1,裙子,99,4,等待买家付款,2024-03-02 12:00:00,某路3号
    ="3304",小赵,QZ-1,裙子,99,1,卖家已发货，等待买家确认,2024-03-03 13:00:00,某路4号
    ="3304",小赵,YF,邮费补差,1,8,交易成功,2024-03-03 13:00:00,某路4号
"""
ITALIAN = """
    Statistica vendite
    Tipo Doc.;N. Doc.;Data Doc.;Ragione Sociale;Cod. Art.;Descrizione;U.M.;Q.tà;Prezzo Unit.;Sconto %;Importo
    Fattura;1;13/03/2024;Bar Uno;0012;Caffè;PZ;1.200;1,50;10;1.620,00
    Fattura;1;13/03/2024;Bar Uno;TRASP;Spese di trasporto;PZ;1;9,00;;9,00
    Fattura;2;14/03/2024;Bar Due;0012;Caffè;PZ;30;1,50;;45,00
    Nota di credito;3;15/03/2024;Bar Due;0012;Caffè;PZ;5;1,50;;7,50
    Totale generale;;;;;;;1.236;;;1.681,50
"""
INVOICES = """
    InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID
    1,A,Mug,6,2024-03-01 09:00,2,11
    1,POST,POSTAGE,1,2024-03-01 09:00,18,11
    2,A,Mug,8000,2024-03-01 10:00,2,12
    3,A,Mug,10,2024-03-02 10:00,2,12
    C4,A,Mug,-8000,2024-03-03 10:00,2,12
    C5,A,Mug,-2,2024-03-03 11:00,2,11
    C6,A,Mug,-50,2024-03-03 12:00,2,13
    7,A,damaged,-30,2024-03-03 13:00,0,
    8,A,Mug,1,2024-03-04 13:00,2,13
"""


def test_shopify(read, totals, findings):
    dataset = read(SHOPIFY)
    assert totals(dataset) == {"MUG": 3, "TEE-S": 4}
    assert (str(dataset.panel.periods.first), dataset.panel.freq) == ("2024-03-01", "day")
    assert [findings(dataset)[code].count for code in ("cancelled", "blank-keys")] == [3, 1]


def test_amazon(read, totals):
    dataset = read(AMAZON)
    assert totals(dataset) == {"LID": 1, "PAN": 2}
    assert np.nanmax(dataset.panel.drivers[0].values, axis=1).tolist() == [5, 20]


def test_tmall(read, saved, totals):
    assert totals(read(saved(TMALL, encoding="gbk"))) == {"QZ-1": 3}


def test_italian_accounts(read, saved, totals):
    dataset = read(saved(ITALIAN, encoding="cp1252"))
    assert totals(dataset) == {"0012": 1230}
    assert dataset.panel.items["Descrizione"].to_list() == ["Caffè"]


def test_nothing_about_customers_is_kept(read):
    for text in (SHOPIFY, AMAZON, TMALL, ITALIAN):
        dataset = read(text)
        kept = repr(
            (dataset.panel.items.rows(), [d.labels for d in dataset.panel.drivers], dataset.to_dict())
        )
        for trace in ("example.com", "Ann", "ANN", "10001", "Reno", "111-1", "小王", "某路", "Bar Uno"):
            assert trace not in kept


def test_a_cancellation_removes_its_order_and_a_return_does_not(read, findings):
    dataset = read(INVOICES)
    np.testing.assert_array_equal(dataset.panel.sales, [[4, 10, np.nan, 1]])
    counts = {
        code: findings(dataset)[code].count
        for code in ("cancellations", "returns", "write-offs", "not-goods")
    }
    assert counts == {"cancellations": 2, "returns": 1, "write-offs": 1, "not-goods": 1}


def test_without_orders_a_negative_line_only_undoes_one_of_its_day(read):
    text = "date,sku,qty\n2024-03-01,A,5\n2024-03-01,A,-2\n2024-03-02,A,-9\n2024-03-02,A,1\n2024-03-03,A,2"
    assert read(text).panel.sales.tolist() == [[3, 1, 2]]


def test_a_day_that_the_export_cut_short_is_forecast(read):
    def days_read(last_hour):
        times = [f"2024-03-{day:02} {hour}:00" for day in range(1, 11) for hour in range(9, 19)]
        return len(read(pl.DataFrame({"time": times[: len(times) - 18 + last_hour], "qty": 1})).panel.periods)

    assert (days_read(18), days_read(17), days_read(12)) == (10, 10, 9)
