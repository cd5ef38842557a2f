import numpy as np
import pytest
from scipy import stats

from shelfcast.inventory.expected_sales import SalesTables, expected_sales


@pytest.mark.parametrize(
    "demand",
    [
        stats.poisson(0.3),
        stats.poisson(5000),
        stats.nbinom(2, 0.2),
        stats.nbinom(3, 0.002),
        stats.binom(9, 0.6),
    ],
)
def test_expected_sales_are_those_of_the_distribution(demand):
    stock = np.rint(demand.mean() * np.array([0, 0.5, 1, 1.5, 4, 1e4]) + [0, 1, 1, 1, 1, 1])
    exact = [demand.sf(np.arange(min(units, 100_000))).sum() for units in stock]
    found = expected_sales(stock, np.array(demand.mean()), np.array(demand.var() / demand.mean()))
    assert found == pytest.approx(exact, rel=0.01)


def test_a_table_has_the_sales_of_each_share_of_the_demand():
    tables = SalesTables.from_moments(np.array([0.0, 4.0]), np.array([1.0, 1.0]), shares=3)
    two_units = tables.sales[tables.first[1] + 2]
    assert two_units == pytest.approx(
        [stats.poisson(mean).sf([0, 1]).sum() for mean in (1e-12, 2, 4)], abs=1e-9
    )
