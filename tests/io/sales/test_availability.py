import numpy as np
import polars as pl
import pytest

from shelfcast.core.errors import InputError


@pytest.mark.parametrize(
    ("name", "written"),
    [
        *(("in_stock", w) for w in ([1, 0, 1], ["Yes", "no", "TRUE"], ["100%", "0%", "100%"], [100, 0, 100])),
        ("availability", ["In stock", "Out of stock", "In stock"]),
        ("stockout", [None, 1, 0]),
        ("库存", [40, 0, 7]),
    ],
)
def test_flags_and_counts_in_the_sales(read, weekly, name, written):
    panel = read(weekly(A=[5, 0, 6]).with_columns(pl.Series(name, written))).panel
    assert (panel.in_stock.tolist(), panel.drivers) == ([[1, 0, 1]], ())


def test_daily_counts_give_the_share_of_each_week_with_stock(read, weekly):
    counts = weekly(step=1, A=[9] * 7 + [0] * 7 + [0, 0, 0, 5, 5, 5, 5]).rename({"sales": "on_hand"})
    panel = read(weekly(A=[7, 0, 4], B=[1, 1, 1]), stock_history=counts).panel
    np.testing.assert_allclose(panel.in_stock, [[1, 0, 4 / 7], [np.nan] * 3], rtol=1e-6)
    np.testing.assert_allclose(panel.demand[0], [7, np.nan, 7], rtol=1e-6)


def test_a_count_of_zero_holds_until_the_next_count_or_sale(read, weekly):
    history = "sku,2024-01-01,2024-01-08,2024-02-05\nA,3,0,9"
    panel = read(weekly(A=[7, 2, 0, 4, 0, 6]), stock_history=history).panel
    np.testing.assert_array_equal(panel.in_stock, [[1, np.nan, 0, np.nan, np.nan, 1]])


def test_a_stock_history_from_other_dates_is_an_error(read, weekly):
    with pytest.raises(InputError, match="no date within the sales"):
        read(weekly(A=[1, 2]), stock_history="sku,date,on_hand\nA,2023-01-01,4")
