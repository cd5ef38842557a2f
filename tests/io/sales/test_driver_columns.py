import numpy as np
import polars as pl
import pytest

from shelfcast.core.drivers import Kind


@pytest.fixture
def sales(weekly):
    return weekly(A=[5, 6, 7, 4], B=[1, 2, 3, 2])


def drivers(dataset):
    return {driver.name: driver for driver in dataset.panel.drivers}


@pytest.mark.parametrize(
    ("name", "kind", "known"),
    [
        *(("Unit Price", Kind.PRICE, True), ("促销", Kind.PROMOTION, True), ("holiday", Kind.EVENT, True)),
        *(
            ("open", Kind.OPEN, True),
            ("page_views", Kind.TRAFFIC, False),
            ("商品访客数", Kind.TRAFFIC, False),
        ),
        *(("revenue", Kind.OTHER, False), ("orders", Kind.OTHER, False), ("promo_sales", Kind.OTHER, False)),
        *(("discount_amount", Kind.OTHER, False), ("total_price", Kind.OTHER, False)),
        *(("temperature", Kind.WEATHER, False), ("mystery", Kind.OTHER, False)),
    ],
)
def test_kinds_and_what_is_known_ahead(read, sales, name, kind, known):
    table = sales.with_columns(pl.Series(name, [1, 2, 1, 2, 2, 1, 1, 1]))
    driver = drivers(read(table))[name]
    assert (driver.kind, driver.known) == (kind, known)
    assert drivers(read(table, known=name))[name].known
    assert drivers(read(table, plan=pl.DataFrame({"date": ["2024-01-29"], name: 1})))[name].known


def test_a_constant_column_is_an_attribute_unless_its_name_says_otherwise(read, sales):
    per_item = pl.col("sku").replace_strict({"A": 1, "B": 2})
    dataset = read(sales.with_columns(weight=per_item, dept_id=per_item, price=per_item, promo=0))
    assert dataset.panel.items.rows() == [("A", 1.0, "1"), ("B", 2.0, "2")]
    assert list(drivers(dataset)) == ["price", "promo"]


def test_a_column_of_the_date_alone_is_stored_once_and_names_become_labels(read, sales):
    event = drivers(read(sales.with_columns(event=pl.Series(["", "Easter", "0", "fair"] * 2))))["event"]
    assert (event.values.tolist(), event.labels) == ([[0, 1, 0, 2]], ("", "Easter", "fair"))


def test_a_blank_promotion_is_none_and_not_another_items(read, sales):
    promo = drivers(read(sales.with_columns(promo=pl.Series([None, 1, 1, None] + [None] * 4))))["promo"]
    assert promo.values.tolist() == [[0, 1, 1, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        *(
            ("discount", w)
            for w in ([0, 0.12, 0, 0.3], [0, 12, 0, 30], [1, 0.88, 1, 0.7], [0, -0.12, 0, -0.3])
        ),
        ("discount", ["", "12%", "0%", "-30%"]),
        ("折扣", [10, 8.8, 10, 7]),
    ],
)
def test_discounts_become_depths(read, weekly, name, written):
    table = weekly(A=[5, 6, 7, 4]).with_columns(pl.Series(name, written, strict=False))
    np.testing.assert_allclose(drivers(read(table))[name].values, [[0, 0.12, 0, 0.3]], rtol=1e-6)


@pytest.mark.parametrize("unsold", [None, 0])
def test_a_price_that_is_blank_when_nothing_sold_is_not_known_ahead(read, weekly, unsold):
    table = weekly(A=[2, 0, 1, 0, 3]).with_columns(price=pl.Series([10, unsold, 8, unsold, 9]))
    assert not drivers(read(table))["price"].known
    price = drivers(read(table, plan="date,price\n2024-02-05,7"))["price"]
    assert (price.known, price.values.tolist()) == (True, [[10, 9, 8, 8.5, 9, 7]])


def test_flags_that_exist_only_on_rows_with_sales_are_not_known_ahead(read, weekly):
    table = weekly(A=[2, None, 1, None, 3, 1], B=[1, 1, None, 2, 1, 1])
    own = read(table.with_columns(promo=pl.Series([1, 0, 1, 0, 0, 1, 1, 0, 0]), price=5))
    assert not any(driver.known for driver in own.panel.drivers)
    shared = drivers(read(table.with_columns(promo=pl.col("date").dt.day().is_in([1, 15, 29]))))["promo"]
    assert (shared.known, shared.values.tolist()) == (True, [[1, 0, 1, 0, 1, 0]])


def test_customers_in_a_table_of_totals_are_no_attribute(read, sales):
    dataset = read(sales.with_columns(buyer_name=pl.col("sku"), contact=pl.col("sku") + "@example.com"))
    assert (dataset.panel.items.columns, dataset.panel.drivers) == (["sku"], ())


def test_rows_after_the_last_sales_figure_are_a_plan(read):
    dataset = read("date,sales,promo,visits\n2024-01-01,4,0,9\n2024-01-08,5,0,8\n2024-01-15,,1,")
    assert (len(dataset.panel.periods), dataset.notices) == (2, ())
    assert [driver.values.tolist() for driver in dataset.panel.drivers] == [[[0, 0, 1]], [[9, 8]]]
