from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.features.matrix import FeatureSet
from shelfcast.features.response.model import among_substitutes
from shelfcast.features.roles import roles_of
from shelfcast.features.training_rows import FeatureRows


def shop(series=12, periods=120, freq="week"):
    """Demand with an elasticity of -2, and promotions that double it."""
    random = np.random.default_rng(0)
    price = random.choice([7, 9, 10, 10], (series, periods)).astype(np.float32)
    promo = (random.random((series, periods)) < 0.15).astype(np.float32)
    sales = random.poisson(50 * (price / 10) ** -2 * 2**promo).astype(float)
    drivers = (
        Driver("price", Kind.PRICE, True, price),
        Driver("promo", Kind.PROMOTION, True, promo),
        Driver("views", Kind.TRAFFIC, False, (10 * sales).astype(np.float32)),
    )
    return Panel.from_arrays(sales, freq, drivers=drivers)


def features_at(features, panel, origin):
    rows = FeatureRows(np.arange(len(panel)), np.full(len(panel), origin), np.full(len(panel), 2))
    table = features.table(features.baseline(panel), rows)
    return {column.name: table.values[:, at] for at, column in enumerate(table.columns)}


@pytest.mark.parametrize("name", ["category", "Sub Category", "品类", "Categoria"])
def test_rivals_are_those_of_the_same_category_however_it_is_headed(name):
    panel = shop(series=4)
    panel = replace(panel, items=panel.items.with_columns(pl.Series(name, ["a", "a", "b", "b"]), dept=0))
    promotion, running = roles_of(panel)[1], np.array([[1.0], [0], [0], [0]], np.float32)
    assert among_substitutes(panel, promotion, running)[:, 0] == pytest.approx([0, 1, 0, 0])


def test_the_plans_lift_recovers_the_true_elasticity_and_promotion_effect():
    effects = FeatureSet.fit(shop(), 4, 500, seed=0)[0].response.lift.effects
    assert effects["price"][0] == pytest.approx(-2, rel=0.05)
    assert np.exp(effects["promo"][0]) == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("freq", ["day", "week", "month"])
def test_a_training_row_does_not_see_its_own_outcome(freq):
    panel = shop(freq=freq)
    features, sales = FeatureSet.fit(panel, 4, 500, seed=0)[0], panel.sales.copy()
    sales[:, 102] *= 2
    views = replace(panel.drivers[2], values=(10 * sales).astype(np.float32))
    before = features_at(features, panel, 100)
    after = features_at(features, replace(panel, sales=sales, drivers=(*panel.drivers[:2], views)), 100)
    for name, values in before.items():
        # Only the weights of series among their rivals and relatives, which are long-run means, may stir.
        np.testing.assert_allclose(after[name], values, atol=5e-3, err_msg=name)


def test_rolling_moments_are_scipys():
    panel = Panel.from_arrays(np.random.default_rng(1).gamma(4, 10, (3, 60)))
    found, window = features_at(FeatureSet.fit(panel, 4, 500, seed=0)[0], panel, 50), panel.sales[:, 38:51]
    np.testing.assert_allclose(found["skewness"], stats.skew(window, axis=1), atol=1e-3)
    np.testing.assert_allclose(
        np.expm1(found["kurtosis"]), stats.kurtosis(window, 1, fisher=False), atol=1e-3
    )


def test_a_model_refuses_data_that_lacks_one_of_its_drivers():
    panel = shop()
    with pytest.raises(InputError, match="'price' that this data lacks"):
        FeatureSet.fit(panel, 4, 500, seed=0)[0].forecast_table(panel.with_drivers(panel.drivers[1:]))
