"""The ARIMA family and GARCH."""

import numpy as np
import pytest
from arch import arch_model
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.stattools import kpss as oracle_kpss

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.core.states import Gaps
from shelfcast.models.statistical.arima.garch import GARCH
from shelfcast.models.statistical.arima.model import AR, ARIMA, ARMA, LIMITS, MA, PARTS
from shelfcast.models.statistical.arima.order_selection import kpss


def simulated(ar=(), ma=(), shape=(1, 200), seed=0):
    shocks = np.random.default_rng(seed).normal(0, 5, (shape[0], shape[1] + 100))
    return lfilter([1, *ma], [1, *np.negative(ar)], shocks)[:, 100:]


def panel_of(sales, freq="year", **fields):
    return Panel.from_arrays(sales, freq, gaps=Gaps.UNKNOWN, **fields)


def coefficients(found):
    return [value for name, value in found.items() if name.rstrip("0123456789") in PARTS]


def outlook(fitted, panel):
    return {
        name: values[0]
        for name, values in fitted.model.outlook_scaled(panel, fitted.estimates, fitted.horizon, True).items()
    }


@pytest.mark.parametrize("gaps", [[], [30, 31, 32, 70, 119]])
@pytest.mark.parametrize(
    "orders",
    [
        (2, 0, 0, 0, 0, 0),
        (0, 0, 2, 0, 0, 0),
        (3, 0, 1, 1, 0, 1),
        (1, 1, 1, 0, 0, 0),
        (0, 2, 1, 0, 0, 0),
        (1, 1, 1, 1, 1, 1),
    ],
)
def test_likelihood_forecasts_and_errors_match_statsmodels_at_the_same_parameters(orders, gaps):
    sales = simulated([0.5, 0.2], [0.4], (1, 120))[0]
    sales = 900 + (sales.cumsum() if orders[1] else sales) + 20 * np.tile([1, 3, 0, 2], 30) * orders[4]
    sales[gaps] = np.nan
    panel = panel_of(sales, "quarter")
    fitted = ARIMA(**dict(zip(LIMITS, orders, strict=True)), constant=not orders[1]).fit(panel, 8)
    found = fitted.parameters().row(0, named=True)
    level = found["mean"] or sales[0]
    model = SARIMAX(sales - level, order=orders[:3], seasonal_order=(*orders[3:], 4), concentrate_scale=True)
    oracle = model.filter(coefficients(found))
    ahead, ours = oracle.get_forecast(8), outlook(fitted, panel)
    assert found["log_likelihood"] == pytest.approx(oracle.llf, abs=1e-3)
    np.testing.assert_allclose(fitted.predict(panel).mean[0], level + ahead.predicted_mean, atol=1e-3)
    np.testing.assert_allclose(
        fitted.fitted_values(panel)[0, 10:], level + oracle.fittedvalues[10:], atol=1e-2
    )
    np.testing.assert_allclose(
        ours["noise"] / found["variance"], ahead.var_pred_mean / oracle.scale, rtol=1e-4
    )
    assert (ours["variance"] > ours["noise"]).all()


def test_regression_with_arma_errors_reaches_the_maximum_that_statsmodels_finds():
    promo = 1.0 * (np.random.default_rng(1).random(158) < 0.3)
    sales = 100 + 30 * promo[:150] + simulated([0.6], [0.3], (1, 150))[0]
    panel = panel_of(
        sales, "week", drivers=(Driver("promo", Kind.PROMOTION, True, promo[None].astype("f4")),)
    )
    fitted = ARMA(p=1, q=1).fit(panel, 8)
    found, columns = fitted.parameters().row(0, named=True), np.column_stack([np.ones(158), promo])
    oracle = SARIMAX(sales, columns[:150], order=(1, 0, 1)).fit(disp=False)
    assert found["log_likelihood"] == pytest.approx(oracle.llf, abs=0.01)
    np.testing.assert_allclose(
        [found[name] for name in ("mean", "promo_effect", "ar1", "ma1")], oracle.params[:4], rtol=0.02
    )
    np.testing.assert_allclose(
        fitted.predict(panel).mean[0], oracle.forecast(8, exog=columns[150:]), rtol=1e-3
    )


@pytest.mark.parametrize(
    ("model", "ar", "ma"), [(AR(), (0.5, -0.3), ()), (MA(), (), (0.6, 0.3)), (ARMA(), (0.7,), (0.5,))]
)
def test_orders_and_coefficients_are_recovered(model, ar, ma):
    found = model.fit(panel_of(200 + simulated(ar, ma, (40, 300))), 1).parameters()
    assert ((found["p"] == len(ar)) & (found["q"] == len(ma))).mean() >= 0.5
    for part, truth in ("ar", ar), ("ma", ma):
        for lag, value in enumerate(truth, 1):
            assert found[f"{part}{lag}"].median() == pytest.approx(value, abs=0.07)


def test_differences_and_drift_are_found_only_where_needed():
    steady = simulated(shape=(20, 120))
    wave = 60 * np.tile(np.sin(np.arange(12) * np.pi / 6), 10)
    for sales, d, seasonal_d, drift in (
        (steady, 0, 0, 0),
        ((steady + 3).cumsum(axis=1), 1, 0, 3),
        (steady + wave, 0, 1, 0),
    ):
        found = ARIMA().fit(panel_of(500 + sales, "month"), 1).parameters().median()
        assert (found["d"][0], found["seasonal_d"][0]) == (d, seasonal_d)
        assert found["drift"][0] == pytest.approx(drift, abs=0.4)


@pytest.mark.filterwarnings("ignore")
def test_kpss_matches_statsmodels():
    sales = simulated([0.8])
    assert kpss(sales)[0] == pytest.approx(oracle_kpss(sales[0], nlags=3)[0])


def test_an_autoregression_on_thirty_lags_finds_the_far_one():
    sales = 200 + simulated([0] * 29 + [0.6], shape=(1, 500))
    assert AR(p=30).fit(panel_of(sales, "day"), 10).parameters()["ar30"][0] == pytest.approx(0.6, abs=0.1)


def test_analytic_errors_of_a_short_history_match_the_errors_that_follow():
    sales = 300 + (2 + simulated(shape=(2000, 20))).cumsum(axis=1)
    panel = panel_of(sales[:, :12])
    found = ARIMA(p=0, d=1, q=0, constant=True).fit(panel, 8).predict(panel)
    # Without the error of the drift, the last would be a quarter too small.
    np.testing.assert_allclose(
        np.sqrt((found.std**2).mean(axis=0)), (sales[:, 12:] - found.mean).std(axis=0), rtol=0.06
    )


def turbulent(shape, omega=2.0, alpha=0.15, beta=0.75):
    shocks, variance = np.random.default_rng(0).normal(size=shape), omega / (1 - alpha - beta)
    for column in shocks.T:
        column *= np.sqrt(variance)
        variance = omega + alpha * column**2 + beta * variance
    return 200 + lfilter([1], [1, -0.5], shocks)


def test_garch_forecasts_match_arch_at_the_same_parameters_and_its_fit_is_as_likely():
    sales = turbulent((1, 1000))
    panel = panel_of(sales, "day")
    fitted = GARCH(p=1, q=0).fit(panel, 10)
    found, model = fitted.parameters().row(0, named=True), arch_model(sales[0], mean="AR", lags=1)
    oracle = model.fix(
        [found["mean"] * (1 - found["ar1"]), *(found[name] for name in ("ar1", "omega", "alpha", "beta"))]
    )
    ahead, ours = oracle.forecast(horizon=10), outlook(fitted, panel)
    np.testing.assert_allclose(ours["mean"], ahead.mean.iloc[-1], rtol=1e-8)
    np.testing.assert_allclose(ours["noise"], ahead.variance.iloc[-1], rtol=1e-6)
    assert oracle.loglikelihood > model.fit(disp="off").loglikelihood - 1
    assert found["log_likelihood"] / 1000 == pytest.approx(oracle.loglikelihood / 999, rel=1e-3)


def test_garch_parameters_are_recovered():
    found = GARCH(p=1, q=0).fit(panel_of(turbulent((20, 1500)), "day"), 1).parameters()
    np.testing.assert_allclose(
        found.select("ar1", "omega", "alpha", "beta").median().row(0), [0.5, 2, 0.15, 0.75], rtol=0.2
    )
