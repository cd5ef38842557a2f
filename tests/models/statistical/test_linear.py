"""Linear regression, and the handling of drivers that ARIMA shares."""

import numpy as np
import pytest
from statsmodels.api import OLS

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.models.statistical.arima.model import ARIMA
from shelfcast.models.statistical.linear import Linear

both = pytest.mark.parametrize("model", [Linear(), ARIMA()])


def driver(name, kind, values, known=True, labels=()):
    return Driver(name, kind, known, np.array(values, np.float32, ndmin=2), labels)


def noise(std, shape):
    return np.random.default_rng(0).normal(0, std, shape)


def test_coefficients_forecasts_and_errors_match_ordinary_least_squares():
    prices, times = np.random.default_rng(1).choice([8.0, 9, 10], 44), np.arange(44)
    sales = (400 - 20 * prices + 2 * times + np.tile([0, 30, 10, 50], 11) + noise(6, 44))[:36]
    panel = Panel.from_arrays(sales, "quarter", drivers=(driver("price", Kind.PRICE, prices),))
    fitted, columns = Linear().fit(panel, 8), np.column_stack([prices, times, np.eye(4)[times % 4]])
    oracle, found = OLS(sales, columns[:36]).fit(), fitted.parameters().row(0, named=True)
    ahead, forecast = oracle.get_prediction(columns[36:]), fitted.predict(panel)
    np.testing.assert_allclose([found["price"], found["trend"]], oracle.params[:2], rtol=1e-3)
    np.testing.assert_allclose([found["price_std"], found["trend_std"]], oracle.bse[:2], rtol=1e-3)
    np.testing.assert_allclose(fitted.fitted_values(panel)[0], oracle.fittedvalues, rtol=1e-4)
    np.testing.assert_allclose(forecast.mean[0], ahead.predicted_mean, rtol=1e-4)
    np.testing.assert_allclose(forecast.std[0], ahead.se_obs, rtol=2e-3)


@both
def test_effects_that_multiply_are_fitted_in_logarithms(model):
    random = np.random.default_rng(1)
    prices, promo = random.uniform(6, 10, 68), random.random(68) < 0.3
    truth = np.array([np.exp(8 - 0.4 * prices + promo), 900 - 60 * prices + 300 * promo])
    drivers = driver("price", Kind.PRICE, prices), driver("promo", Kind.PROMOTION, promo)
    panel = Panel.from_arrays(truth[:, :60] * (1 + noise(0.03, (2, 60))), drivers=drivers)
    fitted = model.fit(panel, 8)
    assert fitted.parameters()["scale"].to_list() == ["log", "units"]
    np.testing.assert_allclose(fitted.predict(panel).mean, truth[:, 60:], rtol=0.05)
    np.testing.assert_allclose(fitted.fitted_values(panel), truth[:, :60], rtol=0.1)


@both
def test_a_lower_price_or_deeper_discount_never_lowers_the_mean(model):
    random = np.random.default_rng(1)
    prices, discounts = random.uniform(8, 10, (30, 41)), random.uniform(0, 0.2, (30, 41))
    sales = 100 + random.normal(0, 10, (30, 1)) * (prices - 10 * discounts - 8) + noise(3, (30, 41))

    def planned(price, discount):
        prices[:, -1], discounts[:, -1] = price, discount
        drivers = driver("price", Kind.PRICE, prices), driver("off", Kind.DISCOUNT, discounts)
        return Panel.from_arrays(sales[:, :40], drivers=drivers)

    fitted = model.fit(planned(9, 0), 1)
    means = [fitted.predict(planned(*plan)).mean for plan in [(12, 0), (9, 0), (5, 0), (5, 0.5)]]
    assert (np.diff(means, axis=0) >= 0).all()
    assert (means[-1] > means[0] + 5).any()


@both
def test_one_odd_cent_in_the_history_does_not_explode_a_planned_price_cut(model):
    prices, sales = np.append(np.full(60, 10.0), 7), 100 + noise(10, 60)
    prices[20], sales[20] = 9.99, 125
    panel = Panel.from_arrays(sales, drivers=(driver("price", Kind.PRICE, prices),))
    assert 90 < model.fit(panel, 1).predict(panel).mean[0, 0] < 250


@both
def test_each_event_has_its_own_effect_whatever_its_code_in_a_later_file(model):
    events = np.append(np.tile([0, 0, 1, 0, 0, 2], 10), [1, 2, 0])
    sales = np.array([100, 200, 50])[events[:60]] + noise(2, 60)
    panel = Panel.from_arrays(
        sales, drivers=(driver("event", Kind.EVENT, events, labels=("", "fair", "strike")),)
    )
    recoded = driver("event", Kind.EVENT, np.array([0, 3, 1])[events], labels=("", "strike", "new", "fair"))
    np.testing.assert_allclose(
        model.fit(panel, 3).predict(panel.with_drivers([recoded])).mean[0], [200, 50, 100], rtol=0.06
    )


@both
def test_outcomes_uplifts_and_openings_are_not_regressors(model):
    sales = 100 + noise(10, 30)
    drivers = (
        driver("views", Kind.TRAFFIC, 10 * sales, known=False),
        driver("uplift", Kind.UPLIFT, sales / 100),
        driver("open", Kind.OPEN, np.ones(30)),
    )
    assert model.fit(Panel.from_arrays(sales, drivers=drivers), 1).model.terms == ()


def test_a_driver_that_is_unknown_or_later_missing_is_named():
    panel = Panel.from_arrays(100 + noise(10, 30), drivers=(driver("price", Kind.PRICE, np.ones(30)),))
    with pytest.raises(InputError, match=r"'prize'.*known ahead: price"):
        Linear(drivers=("prize",)).fit(panel, 1)
    with pytest.raises(InputError, match="fitted with the column 'price'"):
        Linear().fit(panel, 1).predict(panel.with_drivers([]))
