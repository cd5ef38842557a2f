import polars as pl
import pytest

from shelfcast.core.errors import InputError


def table(header, *rows):
    return "\n".join([header, *(row.format(f"2024-01-{day:02}") for day in (1, 8, 15) for row in rows)])


@pytest.mark.parametrize(
    ("text", "keys", "target"),
    [
        (table("SKU,DATE,QTY", "A,{},1"), ["SKU"], "QTY"),
        (table("Codice Articolo,Data,Quantità,Importo", "A,{},1,9.5"), ["Codice Articolo"], "Quantità"),
        (
            table("统计日期,商品ID,商品名称,商品访客数,支付件数,支付金额", "{},61,裙,90,1,9"),
            ["商品ID"],
            "支付件数",
        ),
        (table("item,when,moved", "A,{},1"), ["item"], "moved"),
        (table("sku,date,Sales,Quantity", "A,{},19.99,1"), ["sku"], "Quantity"),
        (table("sku,date,qty returned,qty shipped", "A,{},0,1"), ["sku"], "qty shipped"),
        (table("product,product_id,date,units", "Tea,1,{},1", "Jam,2,{},1"), ["product_id"], "units"),
        (table("store,city,sku,date,units", "1,X,A,{},1", "2,Y,A,{},1"), ["store", "sku"], "units"),
        (table("product,size,date,units", "A,S,{},1", "A,M,{},1"), ["product", "size"], "units"),
        (table("sku,channel,date,units", "A,web,{},1", "A,shop,{},1"), ["sku", "channel"], "units"),
        (table("flavour,town,date,units", "a,X,{},1", "a,Y,{},2", "b,X,{},3"), ["flavour", "town"], "units"),
        (table("plu,date,units", "11,{},1", "12,{},1"), ["plu"], "units"),
        (table("sku,whs,date,units", "A,1,{},1", "A,2,{},1"), ["sku", "whs"], "units"),
        (
            table("Date,(Parent) ASIN,(Child) ASIN,Units Ordered", "{},P,B1,1", "{},P,B2,1"),
            ["(Child) ASIN"],
            "Units Ordered",
        ),
        (table("sku,date,Units Sold,Units Ordered", "A,{},1,50"), ["sku"], "Units Sold"),
        (table("thing,date,units", "Tea,{},1"), ["thing"], "units"),
        (table("id,sku,date,units", "1,A,{},1"), ["sku"], "units"),
        (table("unique_id,ds,y", "A,{},1"), ["unique_id"], "y"),
        (table("date,sales,price", "{},1,2"), [], "sales"),
        (table("sku,date,Sales,Volume", "A,{},1.5,330", "B,{},2.25,100"), ["sku"], "Sales"),
    ],
)
def test_roles_are_inferred(read, text, keys, target):
    options = read(text).options
    assert (list(options.id), options.target) == (keys, target)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (table("sku,date,units,qty", "A,{},1,2"), "'units' or 'qty'.*`target`"),
        (table("sku,date,sales,quantity", "A,{},1,2"), "'quantity' or 'sales'.*`target`"),
        (
            "sku,date,Sales,Volume\nA,2024-01-01,1.99,40\nA,2024-01-08,1.49,95",
            "'Volume' or 'Sales'.*`target`",
        ),
        (table("sku,date,left,right", "A,{},1,2"), "'left' or 'right'.*`target`"),
        (table("sku,keyed,noted,qty", "A,{0},{0},2"), "'keyed' or 'noted'.*`date`"),
        (
            table("order,item_id,product_id,date,qty", "1,a,P,{},1", "1,b,P,{},1"),
            "'item_id' or 'product_id'.*`id`",
        ),
        (table("order,thing,till,date,qty", "1,a,P,{},1", "2,b,Q,{},1"), "'thing' or 'till'.*`id`"),
        (table("sku,date,price", "A,{},1"), "no column of units sold.*`target`"),
        (table("sku,sales", "A,1"), "no column of dates.*`date`"),
        (table("sku,date,sales", "6.12E+11,{},1"), r"row 2.*6\.12E\+11.*rounded_ids=True"),
    ],
)
def test_open_roles_are_questions(read, text, question):
    with pytest.raises(InputError, match=question):
        read(text)


def test_options_outrank_names(read, totals):
    text = table("sku,customer,date,due,sales,price", "A,x,2023-01-01,{},1,5", "B,x,2023-01-01,{},1,6")
    assert totals(read(text, id="CUSTOMER", date="due", target="price")) == {"x": 33}
    with pytest.raises(InputError, match=r"`id` names 'shop'.*'sku'"):
        read(text, id="shop")


@pytest.mark.parametrize(
    ("text", "first", "freq"),
    [
        ("Anno,Mese,qty\n2023,Dicembre,1\n2024,Gennaio,1", "2023-12-01", "month"),
        ("year,month,qty\n2023,12,1\n2024,1,1", "2023-12-01", "month"),
        ("year,month,week,qty\n2020,12,53,1\n2021,1,1,1", "2020-12-28", "week"),
        ("year,quarter,qty\n2023,Q4,1\n2024,Q1,1", "2023-10-01", "quarter"),
        ("year,month,day,qty\n2023,12,31,1\n2024,1,1,1", "2023-12-31", "day"),
        ("year,qty\n2023,1\n2024,1", "2023-01-01", "year"),
    ],
)
def test_dates_in_several_columns(read, text, first, freq):
    dataset = read(text)
    for periods in (dataset.panel.periods, read(text, **dataset.options.settings()).panel.periods):
        assert (str(periods.first), periods.freq, len(periods)) == (first, freq, 2)


def test_keys_come_back_character_for_character(read):
    skus = ["007", "1E5", "200000001", "200000002", "7", "7.0", "=A1", "NA", "ab", "AB", "茶"]
    frame = pl.DataFrame({"sku": skus * 2, "date": ["2024-01-01"] * 11 + ["2024-01-08"] * 11, "sales": 1})
    assert read(frame.write_csv()).panel.items["sku"].to_list() == sorted(skus)


def test_a_key_typed_in_another_case_is_the_same_key(read, totals):
    assert totals(read("sku,date,sales\nTea,2024-01-01,1\ntea ,2024-01-08,2\nTea,2024-01-15,3")) == {"Tea": 6}
