import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import poisson

from shelfcast.core.distribution import LEVELS
from shelfcast.models.ml.neural.encoding import Batch
from shelfcast.models.ml.neural.head import Head, forecast_loss
from shelfcast.models.ml.neural.training import train

outputs = jax.jit(Head.__call__)


def batch_of(demand, prices=0.0):
    ones = np.ones(len(demand), np.float32)
    prices = (prices * ones)[:, None].astype(np.float32)
    return Batch(ones[:, None], ones[:, None], prices, ones, ones, ones, demand.astype(np.float32), ones)


@given(st.integers(0, 10_000))
def test_whatever_the_weights_quantiles_are_ordered_and_a_higher_price_never_sells_more(seed):
    random = np.random.default_rng(seed)
    head = jax.tree.map(lambda zero: random.normal(0, 2, zero.shape).astype(np.float32), Head(1, 1))
    batch = batch_of(np.ones(9), np.linspace(-1, 1, 9))
    mean, grid = outputs(head, batch.numbers, batch)
    assert (np.diff(mean) <= 0).all()
    assert (np.diff(grid) >= -1e-4).all()


def test_it_learns_the_true_mean_and_the_whole_quantiles_of_a_slow_seller():
    def loss(head, batch):
        return forecast_loss(*head(batch.numbers, batch), batch)

    random = np.random.default_rng(0)
    data = batch_of(random.poisson(0.6, 20_000))
    head = train(Head(1, 1), loss, data, 600, 256, 0.05, 0, random)
    batch = batch_of(np.ones(9))
    mean, grid = outputs(head, batch.numbers, batch)
    np.testing.assert_allclose(mean[0], 0.6, rtol=0.04)  # the median is 0
    clear = np.abs(LEVELS[:, None] - poisson.cdf(np.arange(9), 0.6)).min(axis=1) > 0.012
    assert np.rint(grid[0]).clip(0)[clear].tolist() == poisson.ppf(LEVELS, 0.6)[clear].tolist()
