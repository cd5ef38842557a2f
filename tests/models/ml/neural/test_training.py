import numpy as np
import pytest

from shelfcast.models.ml.neural.training import predict, train

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(64, 3)).astype(np.float32)
Y = (X @ [1, -2, 0.5] + RANDOM.normal(0, 0.3, 64)).astype(np.float32)
RATES = {"adam": 0.1, "rprop": 0.1, "momentum": 0.25}


def squared_error(net, batch):
    return ((batch[0] @ net["slopes"] - batch[1]) ** 2).mean()


def slopes(y=Y, optimiser="adam", rate=None, **settings):
    start, random = {"slopes": np.zeros(3, np.float32)}, np.random.default_rng(0)
    arguments = start, squared_error, (X, y), 500, 64, rate or RATES[optimiser], 0, random
    return train(*arguments, optimiser=optimiser, **settings)["slopes"]


@pytest.mark.parametrize("optimiser", RATES)
def test_each_optimiser_finds_the_least_squares_solution(optimiser):
    np.testing.assert_allclose(slopes(optimiser=optimiser), np.linalg.lstsq(X, Y)[0], atol=0.01)


def test_training_ends_once_the_loss_is_under_the_tolerance():
    assert 0.5 < squared_error({"slopes": slopes(rate=0.02, tolerance=3)}, (X, Y)) < 3


def test_what_only_harms_the_latest_examples_is_not_learned():
    latest = np.arange(64) >= 48
    turned = np.where(latest, -Y, Y)
    assert np.abs(slopes(turned)).max() > 0.5
    assert np.abs(slopes(turned, latest=latest)).max() == 0


def test_what_holds_in_the_latest_examples_survives_early_stopping():
    np.testing.assert_allclose(slopes(latest=np.arange(64) >= 48), [1, -2, 0.5], atol=0.2)


def test_a_loss_that_overflows_leaves_finite_weights():
    assert np.isfinite(slopes(Y * np.float32(1e30))).all()


def test_predictions_in_pieces_cover_each_row_once():
    (found,) = predict(lambda net, batch: (batch[0] @ net,), np.ones(3, np.float32), (X,), size=24)
    np.testing.assert_allclose(found, X.sum(axis=1), atol=1e-5)
