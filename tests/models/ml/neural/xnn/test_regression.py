"""The two published checks of the explainable network, and its use on any table."""

import numpy as np
import polars as pl
import pytest

from benchmarks.neural import legendre_check, noise_check
from shelfcast.core.errors import InputError
from shelfcast.models.ml.neural.xnn.regression import fit_ridges


@pytest.mark.parametrize("low", [-1, 0])
def test_legendre_shapes_are_recovered_and_noise_inputs_get_no_weight(low):
    correlation, on_noise = legendre_check(low, seed=0)
    assert correlation > 0.99
    assert on_noise < 0.02


def test_the_error_on_ten_correlated_inputs_is_within_three_percent_of_the_noise():
    assert noise_check(seed=0) < 1.03


def test_ridges_are_named_by_the_columns_drawn_as_they_act_and_add_up():
    x = np.random.default_rng(0).uniform(-1, 1, (2000, 5))
    table = pl.DataFrame(x, list("abcde"))
    found = fit_ridges(table, 7 + 3 * x[:, 3] ** 2, ridges=5, steps=1000)
    assert found.ridges.coefficients()["input"].to_list() == ["d"]
    shape = found.ridges.shapes()
    np.testing.assert_allclose(shape["y"], 3 * (shape["x"] * x[:, 3].std()) ** 2 - 1, atol=0.2)
    np.testing.assert_allclose(found.predict(table) - found.parts(table).sum(axis=1), 8, atol=0.05)
    np.testing.assert_array_equal(found.predict(table.select(list("edcba"))), found.predict(table))
    with pytest.raises(InputError, match="a, b, c, d, e"):
        found.predict(x[:, :1])


@pytest.mark.parametrize(
    ("x", "y", "names"),
    [
        ([1, 2], [1, 2], None),
        ([[1], [2]], [1], None),
        ([[1], [2]], [1, np.nan], None),
        ([[1], [np.inf]], [1, 2], None),
        ([["red"], ["blue"]], [1, 2], None),
        ([[1], [2]], [1, 2], ["a", "b"]),
    ],
)
def test_a_table_that_cannot_be_fitted_is_refused(x, y, names):
    with pytest.raises(InputError, match="explainable network needs"):
        fit_ridges(x, y, names=names)
