import json

import numpy as np
import polars as pl
import pytest

from shelfcast.core.errors import InputError
from shelfcast.core.states import State

STEADY = [80, 84, 77, 81, 79, 83, 78, 82] * 2


def states(dataset, series=0):
    return [State(state).name for state in dataset.panel.states[series]]


def test_garbled_and_empty_cells_are_unknown_and_counted(read, weekly, findings):
    text = weekly(A=[1, 2, 3, 4, 5]).write_csv().replace(",2\n", ",#N/A?\n").replace(",4\n", ",\n")
    dataset = read(text)
    assert states(dataset) == ["SOLD", "UNKNOWN", "SOLD", "UNKNOWN", "SOLD"]
    assert "row 3" in findings(dataset)["garbled"].message
    assert findings(dataset)["empty-cells"].count == 1


def test_a_mostly_garbled_column_is_an_error(read):
    with pytest.raises(InputError, match="row 2, column 'sales': 'many' is not a number"):
        read("sku,date,sales\nA,2024-01-01,many\nA,2024-01-08,few\nA,2024-01-15,3")


def test_returns_do_not_make_demand_negative(read, weekly):
    assert read(weekly(A=[3, -2, 4])).panel.sales.tolist() == [[3, 0, 4]]


def test_an_absent_row_is_zero_unless_that_is_implausible_or_gaps_says_otherwise(read, weekly):
    table = weekly(A=[*STEADY, None, *STEADY], B=[1, None, 2, None] * 4 + [None] + [1, None] * 8)
    for gaps, expected in {
        "auto": "UNKNOWN SOLD_NONE",
        "zero": "SOLD_NONE " * 2,
        "unknown": "UNKNOWN " * 2,
    }.items():
        assert [states(read(table, gaps=gaps), series)[16] for series in (0, 1)] == expected.split()


def test_an_implausible_run_of_zeros_is_a_suspected_stock_out(read, weekly):
    assert states(read(weekly(A=[*STEADY, 0, 0, 0, *STEADY])))[16:19] == ["OUT_OF_STOCK"] * 3


def test_a_shop_whose_latest_feed_is_missing_is_unknown(read, weekly):
    slow = {f"item{number}": [1, 0, 2, 0] * 4 for number in range(12)}
    shops = [weekly(**slow).with_columns(shop=pl.lit(name)) for name in ("Milan", "Rome")]
    dataset = read(pl.concat([shops[0].filter(pl.col("date") < pl.col("date").max()), shops[1]]))
    assert dataset.panel.location == "shop"
    assert (states(dataset, 0)[-1], states(dataset, 1)[-1]) == ("UNKNOWN", "SOLD_NONE")


@pytest.mark.parametrize(
    ("files", "dormant"),
    [
        ({}, True),
        ({"stock": "sku,on_hand\nA,0"}, True),
        ({"plan": "date,promo\n2024-09-09,1"}, True),
        ({"items": "sku,launch_date\nA,2020-01-01"}, True),
        ({"stock": "sku,on_hand,active\nA,0,yes"}, False),
        ({"plan": "sku,date,price\nA,2024-09-09,5"}, False),
        ({"items": "sku,end_date\nA,2025-01-01"}, False),
        ({"items": "sku,launch_date\nA,2024-09-16"}, False),
    ],
)
def test_a_long_silence_is_dormancy_unless_another_file_shows_life(read, weekly, files, dormant):
    assert read(weekly(A=STEADY, B=[5] * 36), **files).panel.dormant.tolist() == [dormant, False]


def test_a_plan_revives_a_series_of_written_zeros_only_with_an_offer(read, weekly):
    table = weekly(A=STEADY + [0] * 20, B=[5] * 36)
    assert read(table, plan="sku,date,promo\nA,2024-09-09,0").panel.dormant[0]
    assert not read(table, plan="sku,date,promo\nA,2024-09-09,1").panel.dormant[0]


def test_running_totals_are_a_question(read, weekly):
    units = [4, 7, 0, 5, 9, 3, 6, 2, 8, 5]
    table = weekly(A=np.cumsum(units).tolist())
    with pytest.raises(InputError, match=r"cumulative=True.*cumulative=False"):
        read(table)
    assert read(table, cumulative=True).panel.sales.tolist() == [units]
    assert read(table, cumulative=False).panel.sales[0, -1] == 49


def test_totals_for_the_year_to_date_start_again_in_january(read):
    months = [f"{year}-{month:02}" for year in (2023, 2024) for month in range(1, 13)]
    table = pl.DataFrame({"month": months, "sales": np.tile(np.cumsum([9, 3, 6] * 4), 2)})
    with pytest.raises(InputError, match="running total"):
        read(table)
    assert read(table, cumulative=True).panel.sales.tolist() == [[9, 3, 6] * 8]


@pytest.mark.parametrize(
    "sales",
    [
        range(10, 200, 10),
        [50, 101, 180, 309, 415, 545, 698, 825, 990, 1190, 1300, 1500, 1450],  # a slight fall is no restart
        [12] * 30,
        [round(100 * 1.1**t) for t in range(70)],
        [50 + 2 * t // 3 for t in range(150)],
        [100, 104, 109, 111, 118, 120, 127, 133, 135],
    ],
)
def test_growth_is_no_running_total(read, weekly, sales):
    assert read(weekly(A=sales)).panel.sales.tolist() == [list(sales)]


def test_any_order_of_rows_gives_the_same_panel(read):
    random = np.random.default_rng(0)
    files = {
        "sales": pl.DataFrame(
            {
                "store": random.integers(0, 3, 400),
                "sku": random.choice(list("ABC"), 400),
                "date": np.datetime64("2024-01-01") + random.integers(0, 20, 400).astype("m8[D]"),
                "qty": random.random(400),
                "price": random.random(400) + 1,
                "description": random.choice(["x", "y"], 400),
            }
        ),
        "items": pl.DataFrame({"sku": list("ABCD"), "colour": list("rgbr")}),
        "plan": pl.DataFrame({"colour": ["r", "r", None], "date": "2024-01-22", "price": [1, 2, 3]}),
    }
    one, other = (
        read(**{name: file.sample(fraction=1, shuffle=True, seed=seed) for name, file in files.items()}).panel
        for seed in (1, 2)
    )
    assert one.items.equals(other.items)
    np.testing.assert_array_equal(one.sales, other.sales)
    np.testing.assert_array_equal(one.drivers[0].values, other.drivers[0].values)


def test_the_record_is_plain_data_and_gives_every_column_a_role(read, weekly):
    dataset = read(weekly(A=[1, 2]).with_columns(price=2, notes=pl.lit("x"), extra=1), ignore="extra")
    roles = {
        column["column"]: column["role"] for column in json.loads(json.dumps(dataset.to_dict()))["columns"]
    }
    assert roles == {
        "sku": "key",
        "date": "date",
        "sales": "units sold",
        "price": "price, known ahead",
        "notes": "left out: row numbers or remarks",
        "extra": "left out: `ignore`",
    }


def test_a_stock_ledger_is_turned_round_only_if_it_holds_nothing_but_sales(read, weekly):
    assert read(weekly(A=[-3, 0, -2, -4])).panel.sales.tolist() == [[3, 0, 2, 4]]
    with pytest.raises(InputError, match="stock movements"):
        read(weekly(A=[100, *[-3] * 20]))


@pytest.mark.parametrize("before", [None, 0])
def test_the_weeks_before_a_launch_are_not_zeros(read, weekly, before):
    panel = read(weekly(A=[30, 34] * 30, B=[before] * 39 + [20, 23, 21] * 7)).panel
    assert panel.states[1].tolist() == [State.NOT_LISTED] * 39 + [State.SOLD] * 21
