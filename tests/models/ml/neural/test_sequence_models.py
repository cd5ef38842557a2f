import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from shelfcast.core.drivers import Driver, Kind
from shelfcast.features.training_rows import FeatureRows
from shelfcast.models import LSTM, Panel, WideDeep
from shelfcast.models.ml.neural.encoding import Batch
from shelfcast.models.ml.neural.sequence_networks import Recurrent
from shelfcast.models.ml.neural.windows import WindowLayout, Windows


def test_the_recurrent_layer_follows_the_lstm_equations():
    random = np.random.default_rng(0)
    layer, values = Recurrent(3, 2, random), random.normal(size=(1, 5, 3)).astype(np.float32)
    state, cell, expected = np.zeros(2), np.zeros(2), []
    for inputs in values[0]:
        i, f, g, o = (inputs @ layer.inputs.weights + state @ layer.recurrent).reshape(4, 2)
        cell = expit(f + 1) * cell + expit(i) * np.tanh(g)
        expected.append(state := expit(o) * np.tanh(cell))
    np.testing.assert_allclose(jax.jit(Recurrent.__call__)(layer, values)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [LSTM(), *(WideDeep(encoder=e, attention=a) for e in ("cnn", "rnn") for a in (True, False))],
    ids=["lstm", "cnn with attention", "cnn", "rnn with attention", "rnn"],
)
def test_a_forecast_reads_its_window_up_to_its_origin_and_no_further(model):
    random, ones = np.random.default_rng(0), np.ones((3, 1), np.float32)
    rows = Batch(ones[..., None], np.ones((3, 1, 1), np.int32), 0 * ones[..., None], *[ones] * 5)
    history = np.repeat(random.normal(size=(1, model.lookback, 4)).astype(np.float32), 3, axis=0)
    history[1, 11:] += 3
    history[2, 7] += 3
    data = Windows(history, np.full((3, 1), 10, np.int32), rows)
    net = model.build(data, 2, random)
    net = jax.tree.map(lambda old: old + random.normal(0, 0.05, old.shape).astype(np.float32), net)
    plain, later_changed, earlier_changed = np.asarray(jax.jit(type(net).__call__)(net, data)[0])[:, 0]
    assert later_changed == pytest.approx(plain, rel=1e-6)
    assert earlier_changed != pytest.approx(plain, rel=1e-4)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 19)), min_size=1), st.integers(1, 30))
def test_every_row_has_one_place_in_a_window_of_its_series_that_holds_its_origin(cells, lookback):
    series, origin = np.array(cells).T
    layout = WindowLayout.from_rows(FeatureRows(series, origin, np.ones_like(origin)), 20, lookback)
    assert sorted(layout.members[layout.filled]) == list(range(len(cells)))
    assert (series[layout.members] == layout.series[:, None]).all()
    assert (layout.by_row(np.take_along_axis(layout.periods, layout.places, 1).ravel()) == origin).all()
    assert layout.periods.max() < 20


def test_views_that_sell_two_weeks_later_reach_the_forecast():
    random = np.random.default_rng(0)
    views = 1000 * random.lognormal(0, 0.4, (60, 62))
    sales = random.poisson(views[:, :-2] / 10)
    panel = Panel.from_arrays(
        sales, drivers=(Driver("views", Kind.TRAFFIC, False, views[:, 2:].astype("f")),)
    )
    mean = LSTM(steps=300).fit(panel, 2).predict(panel).mean
    assert np.corrcoef(mean.ravel(), views[:, -2:].ravel())[0, 1] > 0.85
