from datetime import date

import polars as pl
import pytest

from shelfcast.core.errors import InputError


@pytest.fixture
def shops(weekly):
    """Milan and Rome sell A; only Milan sells B; Turin shut long ago."""
    sold = {"Milan": weekly(A=[5] * 20, B=[2] * 20), "Rome": weekly(A=[3] * 20), "Turin": weekly(A=[3] * 2)}
    return pl.concat([table.select(pl.lit(shop).alias("store"), pl.all()) for shop, table in sold.items()])


def new_series(dataset):
    return ["/".join(key) for key in dataset.panel.keys.filter(dataset.panel.absent.all(axis=1)).rows()]


def test_attributes_by_part_of_the_key_are_typed(read, shops):
    text = "SKU,Dept,Weight,Size,Launch,Replaces\nA,07,1.5,38,13/02/2020,\nB,3,,40,,a"
    items = read(shops, items=text).panel.items
    assert items.columns == ["store", "sku", "Dept", "Weight", "Size", "launch_date", "replaces"]
    assert items.rows()[:2] == [
        ("Milan", "A", "07", 1.5, "38", date(2020, 2, 13), None),
        ("Milan", "B", "3", None, "40", None, "A"),
    ]


@pytest.mark.parametrize(
    ("files", "new"),
    [
        ({"items": "store,sku\nRome,C"}, ["Rome/C"]),
        ({"items": "sku\nA\nC"}, ["Milan/C", "Rome/C"]),
        ({"items": "store,sku\n,C\nRome,D"}, ["Milan/C", "Rome/C", "Rome/D"]),
        ({"items": "store,sku,colour\n,C,red\nRome,C,"}, ["Rome/C"]),
        ({"items": "sku,replaces\nC,B"}, ["Milan/C"]),
        ({"items": "sku,category\nA,Tea\nB,Coats\nC,Coats"}, ["Milan/C"]),
        (
            {"items": "sku,category,style\nA,Coats,1\nB,Coats,2\nC,Coats,2\nD,Coats,3"},
            ["Milan/C", "Milan/D", "Rome/D"],
        ),
        ({"items": "sku\nC", "plan": "store,sku,date,price\nRome,C,2024-05-20,5"}, ["Rome/C"]),
        ({"items": "sku\nC", "stock": "store,sku,on_hand\nRome,C,5\nRome,A,1"}, ["Rome/C"]),
        ({"items": "store,region\nBari,South"}, ["Bari/A", "Bari/B"]),
        ({"items": "sku,end_date\nA,\nC,2023-01-01"}, []),
    ],
)
def test_where_a_new_item_is_sold(read, shops, files, new):
    dataset = read(shops, **files)
    assert new_series(dataset) == new
    assert dataset.panel.keys.equals(dataset.panel.keys.sort(pl.all()))


def test_a_new_series_inherits_what_its_shop_implies_and_has_no_prices(read, shops):
    sales = shops.with_columns(zone=pl.col("store").str.head(1), price=pl.col("sales"))
    panel = read(sales, items="store,sku\nMilan,AA").panel
    assert (panel.items.row(1), panel.started[1]) == (("Milan", "AA", "M"), False)
    assert panel.drivers[0].values[[0, 2], 0].tolist() == [5, 2]


def test_items_can_be_keyed_by_an_attribute(read, weekly):
    sales = weekly(A=[1, 2], B=[1, 2]).with_columns(category=pl.col("sku") + "s")
    assert read(sales, items="category,margin\nBs,0.4\nCs,0.1").panel.items["margin"].to_list() == [None, 0.4]


def test_rows_that_disagree_are_an_error(read, shops):
    with pytest.raises(InputError, match="rows 2, 4: the same item has the 'weight'"):
        read(shops, items="sku,weight\nA,1\nB,2\nA,3")


def test_a_finer_file_gives_what_its_rows_agree_on(read, shops):
    text = "store,sku,brand,launch_date\nMilan,A,X,2020-02-02\nRome,A,X,2020-01-01"
    items = read(shops, id="sku", items=text).panel.items
    assert items.select("brand", "launch_date").row(0) == ("X", date(2020, 1, 1))


def test_a_launch_listed_beside_a_code_in_another_case_is_another_item(read, weekly):
    sales = weekly(A=[5] * 20, B=[2] * 20)
    items = "sku,name,launch_date\nA,Box,2020-01-06\na,Tin,2030-01-07\nb,Jar,2030-01-07"
    assert new_series(read(sales, items=items)) == ["a"]
