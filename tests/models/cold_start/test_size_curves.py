import numpy as np
import pytest

from shelfcast.core.drivers import Driver, Kind
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.models.cold_start.size_curves import COLOUR, SIZE, VariantCurves, with_curves
from shelfcast.models.statistical.baselines import Mean

SHARES = np.array([0.15, 0.5, 0.35])


@pytest.fixture
def styles(shop):
    """Builds styles in three sizes that sell in `SHARES`, and gives the true weekly rates too."""

    def build(rates, weeks=30, in_stock=None, new=0):
        truth = np.outer(rates, SHARES).ravel()
        stocked = np.ones((len(truth), weeks)) if in_stock is None else in_stock
        sales = np.random.default_rng(0).poisson(truth[:, None] * stocked).astype(float)
        sales[len(truth) - 3 * new :] = np.nan
        names = np.repeat([f"s{number}" for number in range(len(rates))], 3)
        return shop(sales, in_stock=in_stock, style=names, size=list("SML") * len(rates)), truth

    return build


def test_shares_allow_for_a_size_that_was_out_of_stock_in_the_best_weeks(shop):
    season = np.repeat([2000, 200], 10)
    in_stock = np.ones((3, 20))
    in_stock[1, :10] = 0
    panel = shop(np.outer(SHARES, season) * in_stock, in_stock=in_stock, style=["a"] * 3, size=list("SML"))
    np.testing.assert_allclose(VariantCurves.from_panel(panel, SIZE).share, SHARES, atol=0.02)


def test_a_thin_style_takes_the_pooled_curve_and_a_big_one_keeps_its_own(shop):
    sales = np.repeat(np.array([*np.tile(100 * SHARES, 8), 0.1, 0, 0, 600, 200, 200])[:, None], 20, axis=1)
    panel = shop(sales, style=np.repeat(list("abcdefghij"), 3), size=list("SML") * 10)
    shares = VariantCurves.from_panel(panel, SIZE).share.reshape(10, 3)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert shares[8, 0] < 0.5
    np.testing.assert_allclose(shares[9], [0.6, 0.2, 0.2], atol=0.01)


def test_only_the_variants_that_a_store_carries_share_its_demand(shop):
    columns = {"store": list("AAABB"), "style": ["x"] * 5, "colour": ["red", "tan", "ink", "red", "tan"]}
    sales = np.repeat([[100], [100], [200], [50], [50]], 20, axis=1)
    curves = VariantCurves.from_panel(shop(sales, ("store", "item"), **columns), COLOUR)
    np.testing.assert_allclose(curves.share, [0.25, 0.25, 0.5, 0.5, 0.5], atol=0.01)


def test_size_curves_lower_the_error_of_slow_styles_and_keep_their_totals(styles, forecast_of):
    panel, truth = styles(np.full(60, 1.5))
    plain, curved = fit_pipeline(Mean(), panel, 1, plain=True).predict(panel).mean, forecast_of(panel, 1).mean
    np.testing.assert_allclose(curved.reshape(-1, 3).sum(axis=1), plain.reshape(-1, 3).sum(axis=1))
    assert np.abs(curved[:, 0] - truth).mean() < 0.85 * np.abs(plain[:, 0] - truth).mean()


def test_a_new_style_is_split_over_its_sizes_like_the_others(styles, forecast_of):
    mean = forecast_of(styles(np.linspace(60, 140, 12), new=1)[0]).mean[-3:, 0]
    np.testing.assert_allclose(mean / mean.sum(), SHARES, atol=0.01)


def test_a_promotion_of_one_colour_keeps_its_lift_and_leaves_the_other_alone(shop):
    promo = np.zeros((2, 22), np.float32)
    promo[0, 21] = 1
    columns = {"style": ["x", "x"], "colour": ["red", "tan"]}
    panel = shop(np.ones((2, 20)), drivers=[Driver("p", Kind.PROMOTION, True, promo)], **columns)
    forecast = Mean().fit(panel, 2).predict(panel).with_mean(np.array([[1.5, 4.5], [0.5, 0.5]]))
    mean = with_curves(panel, forecast).mean
    assert 1 < mean[0, 0] < 1.25
    np.testing.assert_allclose(mean[:, 1] / mean[:, 0], [3, 1])
