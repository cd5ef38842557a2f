"""What holds for every model with parameters of its own for each series."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.core.states import Gaps
from shelfcast.models.statistical.arima.garch import GARCH
from shelfcast.models.statistical.arima.model import AR, ARIMA, MA
from shelfcast.models.statistical.grey import Grey
from shelfcast.models.statistical.intermittent import TSB, Croston
from shelfcast.models.statistical.linear import Linear
from shelfcast.models.statistical.smoothing.ets import ETS
from shelfcast.models.statistical.smoothing.holt_winters import HoltWinters
from shelfcast.models.statistical.smoothing.theta import Theta
from shelfcast.models.statistical.trend import Trend

MODELS = [
    ETS(),
    Theta(),
    HoltWinters(),
    Croston(),
    TSB(),
    Grey(),
    Trend(),
    Linear(),
    AR(),
    MA(),
    ARIMA(),
    GARCH(),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)


def awkward(seed, periods):
    """Series that are empty, silent, constant, sparse, spiky, tiny, huge, explosive, collapsing and gappy."""
    random, times = np.random.default_rng(seed), np.arange(periods)
    rows = [
        np.full(periods, np.nan),
        np.zeros(periods),
        np.full(periods, 12.0),
        random.poisson(0.2, periods),
        np.exp(random.normal(3, 2, periods)),
        random.random(periods) * 1e-4,
        random.poisson(20, periods) * 1e10,
        1.2**times,
        1e4 * 0.7**times,
        np.where(random.random(periods) < 0.7, np.nan, random.poisson(30, periods)),
        np.where(times % 4 == 0, 1000, 0),
    ]
    return np.array(rows, float)


@every_model
@pytest.mark.filterwarnings("error")
@given(
    st.integers(0, 999),
    st.sampled_from([1, 2, 3, 5, 9, 14, 30, 60, 110]),
    st.sampled_from(["day", "week", "month", "quarter", "year"]),
)
def test_forecasts_and_bands_stay_within_reach_of_the_history(model, seed, periods, freq):
    prices = Driver(
        "price", Kind.PRICE, True, np.random.default_rng(seed).uniform(5, 10, (11, periods + 20)).astype("f4")
    )
    panel = Panel.from_arrays(awkward(seed, periods), freq, gaps=Gaps.UNKNOWN, drivers=(prices,))
    fitted = model.fit(panel, 20)
    forecast, shown = fitted.predict(panel), (~np.isnan(panel.demand)).sum(axis=1)
    assert forecast.has_forecast[shown >= 8].all()
    assert not forecast.has_forecast[shown == 0].any()
    highest = np.fmax.reduce(panel.demand, axis=1)[forecast.has_forecast, None]
    assert (forecast.mean[forecast.has_forecast] <= 20 * highest).all()
    assert (forecast.quantiles([0.9])[forecast.has_forecast, :, 0] <= 50 * highest + 1).all()
    assert ((forecast.ar_share >= 0) & (forecast.ar_share <= 1)).all()
    assert fitted.fitted_values(panel).shape == panel.demand.shape
    assert fitted.parameters()["item"].to_list() == list(panel.ids)


@every_model
def test_forecasts_scale_with_the_unit_of_sales(model):
    sales = np.random.default_rng(0).gamma(20, 5, (3, 48)) + np.tile([0, 40, 10, 60], 12)
    small, large = (Panel.from_arrays(sales * unit, "quarter") for unit in (1e-3, 1e6))
    one, other = model.fit(small, 4).predict(small), model.fit(large, 4).predict(large)
    np.testing.assert_allclose(one.grid * 1e9, other.grid, rtol=2e-3)


@every_model
def test_a_trend_does_not_run_on_through_a_long_stock_out(model):
    sales = np.append(np.linspace(130, 100, 16) + np.random.default_rng(0).normal(0, 2, 16), np.zeros(70))
    panel = Panel.from_arrays(sales, in_stock=np.float32(sales[None] > 0))
    assert 85 < model.fit(panel, 2).predict(panel).mean.mean() < 120


def test_known_series_keep_their_parameters_while_unseen_and_outgrown_ones_get_their_own():
    sales = 500 + np.random.default_rng(0).normal(0, 5, (3, 60)).cumsum(axis=1)
    sales[1, :27] = np.nan
    panel, model = Panel.from_arrays(sales, "year"), Linear()
    later = model.fit(panel.select(slice(2)).until(30), 2).predict(panel).mean
    np.testing.assert_allclose(later[0], np.polyval(np.polyfit(np.arange(30), sales[0, :30], 1), [60, 61]))
    np.testing.assert_allclose(later[1:], model.fit(panel, 2).predict(panel).mean[1:])


def test_a_forecast_does_not_depend_on_how_series_fall_into_blocks():
    panel = Panel.from_arrays(np.random.default_rng(0).poisson(30, (700, 24)), "quarter")
    some, rows = panel.select(slice(500, 520)), slice(500, 520)
    for model in ARIMA(), ETS(borrow=False):
        np.testing.assert_allclose(
            model.fit(panel, 3).predict(panel).mean[rows], model.fit(some, 3).predict(some).mean, rtol=1e-5
        )


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (ETS, {"trend": "up"}),
        (Theta, {"theta": 0}),
        (HoltWinters, {"alpha": 1.5}),
        (TSB, {"beta": -1}),
        (Grey, {"window": 3}),
        (Trend, {"shape": "wavy"}),
        (Linear, {"scale": "root"}),
        (ARIMA, {"d": 3}),
        (AR, {"p": 1.5}),
    ],
)
def test_a_wrong_setting_is_named_with_what_is_needed(kind, settings):
    with pytest.raises(InputError, match=f"{kind.name} model was given {next(iter(settings))}=.*Give "):
        kind(**settings)
