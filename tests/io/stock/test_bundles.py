"""Kits, whose sales are demand for their parts."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shelfcast
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.io.stock.bundles import with_bundles
from shelfcast.io.tables.table import read_table

WEEKS = pl.date_range(pl.date(2025, 1, 6), pl.date(2025, 8, 25), "1w", eager=True).to_frame("date")
SALES = pl.DataFrame(
    {"store": ["east", "east", "east", "west"], "sku": ["cup", "set", "hamper", "set"], "sales": [5, 2, 1, 3]}
).join(WEEKS, how="cross")


def bundles(*rows):
    return pl.DataFrame(rows, ["bundle", "component", "quantity"], orient="row")


NESTED = bundles(("HAMPER", "set", 2), ("HAMPER", "cup", 1), ("set", "cup", 4), ("set", "pot", 1))


def test_parts_are_ordered_for_the_kits_that_each_store_sells_and_the_kits_are_not():
    stock = pl.DataFrame({"store": ["east", "west"]}).join(
        pl.DataFrame({"sku": ["cup", "pot", "set"]}), how="cross"
    )
    run = shelfcast.order(
        SALES, stock=stock.with_columns(on_hand=0, lead_time=0), bundles=NESTED, model="mean"
    )
    assert run.to_frame().select("store", "sku", pl.col("demand").round()).rows() == [
        ("east", "cup", 5 + 2 * 4 + 9),
        ("east", "pot", 2 + 2),
        ("west", "cup", 12),
        ("west", "pot", 3),
    ]
    assert "kit-stock" in [notice.code for notice in run.notices]


@pytest.mark.parametrize("split", [None, "store"])
def test_a_forecast_is_of_the_parts_in_a_split_run_too(split):
    found = shelfcast.forecast(SALES, bundles=NESTED, model="mean", horizon=1, split=split).to_frame()
    assert found.select("sku", "mean").rows() == [("cup", 22), ("pot", 4), ("cup", 12), ("pot", 3)]


def test_a_replay_meets_the_demand_of_kits_from_their_parts():
    stock = pl.DataFrame({"sku": ["cup", "pot"], "lead_time": 0})
    found = shelfcast.simulate(SALES, stock=stock, bundles=NESTED, model="mean", periods=2, tune=False)
    assert set(found.to_frame("simulation_history").select("sku", "demand").rows()) == {
        ("cup", 34),
        ("pot", 7),
    }


@settings(max_examples=15, derandomize=True)
@given(st.integers(0, 10_000))
def test_demand_for_parts_is_the_leontief_inverse_of_the_bill_of_materials(seed):
    random = np.random.default_rng(seed)
    holds = np.triu(random.integers(0, 3, (6, 6)), 1)
    holds[0, 5] = 1
    panel = Panel.from_arrays(random.integers(0, 9, (6, 3)))
    rows = [(str(kit), str(part), int(holds[kit, part])) for kit, part in np.argwhere(holds)]
    moved = with_bundles(panel, read_table(bundles(*rows), "bundles"))[0]
    assert moved.sales == pytest.approx(np.linalg.solve(np.eye(6) - holds.T, panel.sales)[~holds.any(axis=1)])


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([("0", "1", 1), ("1", "2", 1), ("2", "0", 1)], "circle: '.', which holds '.', which holds"),
        ([("0", "0", 2)], "circle: '0', which holds '0'"),
        ([("0", "1", 0)], "is no quantity"),
        ([("0", "1", 1), ("0", "1", 2)], "earlier row"),
        ([("box", "1", 1)], "No bundle .* is in the sales"),
    ],
)
def test_a_list_of_parts_that_cannot_be_meant_is_refused(rows, problem):
    with pytest.raises(InputError, match=problem):
        with_bundles(Panel.from_arrays(np.ones((3, 4))), read_table(bundles(*rows), "bundles"))
