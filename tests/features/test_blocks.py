import numpy as np
import pytest

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features import matrix
from shelfcast.features.baseline import Baseline
from shelfcast.features.matrix import FeatureSet


@pytest.mark.parametrize("freq", [Freq.DAY, Freq.WEEK])
def test_features_made_in_blocks_of_series_are_those_made_at_once(freq, monkeypatch):
    random = np.random.default_rng(0)
    price, views = random.choice([8, 10], (2, 7, 420)).astype(np.float32)
    sales = random.poisson(4000 / price**2).astype(float)
    sales[1, 300:330], sales[4, :350] = 0, np.nan  # a suspected stock-out and a launch
    drivers = Driver("price", Kind.PRICE, True, price), Driver("views", Kind.TRAFFIC, False, views)
    panel = Panel.from_arrays(sales, freq, drivers=drivers)

    def tables():
        features, training = FeatureSet.fit(panel, horizon=3, rows=200, seed=0)
        return training, features.forecast_table(panel)

    at_once = tables()
    monkeypatch.setattr(Baseline, "block_size", 3)
    monkeypatch.setattr(matrix, "PIECE_ROWS", 8)
    for whole, blocked in zip(at_once, tables(), strict=True):
        assert blocked.columns == whole.columns
        np.testing.assert_allclose(
            np.vstack([piece.values for piece in blocked.pieces()]), whole.values, atol=1e-5
        )
