from dataclasses import replace

import numpy as np
import pytest

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.ensembles import auto
from shelfcast.ensembles.blend import Blend, stacking_weights
from shelfcast.ensembles.trials import Trials
from shelfcast.models import Auto, Prior
from shelfcast.models.ml.prior.model import FittedPrior
from shelfcast.storage.codec import from_plain, to_plain

SERIES, WEEKS = 160, 110


def chain():
    """A panel large enough for every member, and its true means for the next four weeks."""
    random = np.random.default_rng(0)
    price = random.choice([7, 9, 10, 10], (SERIES, WEEKS + 4)).astype(np.float32)
    season = 1 + 0.3 * np.sin(np.arange(WEEKS + 4) * 2 * np.pi / 52)
    truth = random.uniform(10, 100, (SERIES, 1)) * season * (price / 10) ** -2
    in_stock = random.choice([0, 0.5, 1], (SERIES, WEEKS), p=[0.1, 0.1, 0.8]).astype(np.float32)
    sales, drivers = random.poisson(truth[:, :WEEKS] * in_stock), (Driver("price", Kind.PRICE, True, price),)
    return Panel.from_arrays(sales, in_stock=in_stock, drivers=drivers), truth[:, WEEKS:]


def test_the_full_blend_finds_true_demand_falls_with_price_and_is_plain_data(monkeypatch):
    monkeypatch.setattr(auto, "STEPS", 300)
    monkeypatch.setattr(auto, "ROWS", 20_000)
    panel, truth = chain()
    fitted, arrays = Auto().fit(panel, 4), []
    forecast = fitted.predict(panel)
    assert fitted.inner.parameters()["member"].to_list() == ["prior", "mlp", "boosting", "ets", "theta"]
    assert forecast.mean.sum() == pytest.approx(truth.sum(), rel=0.05)  # sales are 15% under it
    assert np.abs(forecast.mean - truth).sum() < 0.06 * truth.sum()
    outcomes = np.random.default_rng(1).poisson(truth, (20, *truth.shape))
    assert 0.85 < (outcomes <= forecast.quantiles([0.9])[..., 0]).mean() < 0.96

    means, prices = [], panel.drivers[0].values.copy()
    for prices[0, WEEKS + 1] in 20, 10, 9, 7, 2:
        means.append(
            fitted.predict(panel.with_drivers([replace(panel.drivers[0], values=prices)])).mean[0, 1]
        )
    assert (np.diff(means) > 0).all()

    copy = from_plain(to_plain(fitted, arrays), dict(enumerate(arrays)))
    np.testing.assert_array_equal(copy.predict(panel).grid, forecast.grid)


def test_a_yearly_peak_that_was_seen_only_once_is_forecast():
    random = np.random.default_rng(0)
    season = 1 + 2 * np.exp(-(((np.arange(92) % 52 - 38) / 2) ** 2))
    truth = random.lognormal(3, 0.7, (60, 1)) * season
    panel = Panel.from_arrays(random.poisson(truth[:, :86]))
    mean = Auto().fit(panel, 6).predict(panel).mean
    assert mean.sum(axis=0) == pytest.approx(truth[:, 86:].sum(axis=0), rel=0.2)


def test_the_members_suit_the_data_and_the_effort():
    panel = chain()[0]
    assert list(Auto().members(panel.select(slice(1)))) == ["ets", "theta"]
    assert list(Auto().members(panel.select(slice(30)))) == ["boosting", "ets", "theta"]
    assert list(Auto(without=("theta", "boosting")).members(panel)) == ["mlp", "ets"]
    assert list(Auto().members(Panel.from_arrays(np.ones((4, 900)), "day"))) == ["boosting"]
    assert Auto(effort="fast").members(panel) == {}
    assert set(Auto().members(panel)) == set(auto.MEMBERS)


@pytest.mark.parametrize("settings", [{"effort": "max"}, {"without": ("zzz",)}])
def test_unknown_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Auto(**settings)


def test_weight_moves_to_the_better_member_as_far_as_the_evidence_goes():
    def weight_of_the_good(series, periods):
        actual = np.random.default_rng(0).normal(100, 5, (series, 1, periods))
        means = np.full((*actual.shape, 2), [100.0, 130.0])
        weights = stacking_weights(np.array([0.5, 0.5]), Trials(np.array([10]), means, actual))
        assert weights.sum() == pytest.approx(1)
        return weights[0]

    little, some, much = (weight_of_the_good(*size) for size in [(1, 2), (100, 12), (100, 100)])
    assert 0.5 < little < 0.55 < some < much < 1


def test_a_wild_member_moves_a_series_only_a_little_and_further_with_that_series_own_proof():
    panel = Panel.from_arrays(np.random.default_rng(0).poisson(100, (2, 60)))
    prior = Prior().fit(panel, 2)
    base, shares = prior.predict(panel), {"prior": 0.5, "wild": 0.5}
    blend = Blend(None, shares, shares, prior, allowed={"1": 2.0})
    mixed = blend.mixed(panel, {"prior": base, "wild": base.with_mean(base.mean * 1000)})
    doubted, proved = (mixed.mean / base.mean).mean(axis=1)
    assert 1 < doubted < 1.05 < proved < 1.35


def test_a_backtest_far_worse_than_the_recent_average_gives_way_to_it_and_says_so(monkeypatch):
    panel, predict = Panel.from_arrays(np.random.default_rng(0).poisson(50, (4, 40))), FittedPrior.predict
    assert Auto().train(panel, 2, holdout=0).notices == ()
    monkeypatch.setattr(FittedPrior, "predict", lambda *given: (f := predict(*given)).with_mean(3 * f.mean))
    trained = Auto().train(panel, 2, holdout=0)
    assert [notice.code for notice in trained.notices] == ["safer-model"]
    np.testing.assert_allclose(trained.fitted.predict(panel).mean, 50, rtol=0.15)
