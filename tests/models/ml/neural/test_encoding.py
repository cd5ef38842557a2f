import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from shelfcast.features.matrix import FeatureColumn, FeatureTable
from shelfcast.features.training_rows import FeatureRows
from shelfcast.models.ml.neural.encoding import Encoder
from shelfcast.models.ml.neural.scaling import Scaling

CELLS = arrays(np.float32, (6, 2), elements=st.floats(-1e6, 1e6, width=32) | st.just(np.nan))


def table_of(columns, values):
    ones = np.ones(len(values), np.float32)
    return FeatureTable(
        FeatureRows(*np.ones((3, len(values)), int)), columns, np.array(values, np.float32), *[ones] * 6
    )


@pytest.mark.parametrize(("kind", "low", "high"), [("min-max", 0, 1), ("signed", -1, 1), ("standard", -5, 5)])
@given(seen=CELLS, later=CELLS)
def test_scaled_values_stay_in_range_whatever_comes_later(kind, low, high, seen, later):
    scaled = Scaling.fit(seen, kind).apply(later)
    assert ((low - 1e-3 <= scaled) & (scaled <= high + 1e-3)).all()


@pytest.mark.parametrize(("kind", "expected"), [("min-max", [0, 0.25, 1]), ("signed", [-1, -0.5, 1])])
def test_min_max_scaling_maps_the_range_seen(kind, expected):
    values = np.array([[10], [20], [50]], np.float32)
    np.testing.assert_allclose(Scaling.fit(values, kind).apply(values).ravel(), expected)


def test_n_labels_become_n_minus_one_dummies():
    columns = FeatureColumn("attributes", "colour", 3, False), FeatureColumn("attributes", "size", 2, False)
    table = table_of(columns, [[0, 0], [1, 1], [2, 0], [np.nan, 1]])
    assert Encoder.fit(table).batch(table).codes[:, :2].tolist() == [[0, 0], [1, 3], [2, 0], [0, 3]]


def test_a_missing_number_is_flagged_and_own_price_is_kept_apart():
    columns = FeatureColumn("plan", "rain", 0, False), FeatureColumn("plan", "price", 0, True)
    table = table_of(columns, [[1, -0.5], [np.nan, 0], [3, 0.25]])
    batch = Encoder.fit(table).batch(table)
    assert batch.numbers[:, :3].tolist() == [[-1, 0, 0], [0, 1, 0], [1, 0, 0]]
    assert batch.prices[:, 0].tolist() == [-0.5, 0, 0.25]
