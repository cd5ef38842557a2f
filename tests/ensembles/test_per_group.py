import numpy as np
import polars as pl
import pytest

from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.models import Boosting, Mean, PerGroup
from shelfcast.storage.codec import from_plain, to_plain


@pytest.fixture
def panel():
    items = pl.DataFrame({"item": list("abcdef"), "Category": ["x", "y", None] * 2})
    return Panel.from_arrays(np.random.default_rng(0).poisson([[10], [50], [90]] * 2, (6, 60)), items=items)


def test_each_group_gets_what_the_model_gives_it_alone(panel):
    model, arrays = Boosting(trees=10), []
    fitted = from_plain(
        to_plain(PerGroup(model, by="category").fit(panel, 3), arrays), dict(enumerate(arrays))
    )
    for rows in np.arange(6).reshape(2, 3).T:
        part = panel.select(rows)
        np.testing.assert_array_equal(fitted.predict(panel).mean[rows], model.fit(part, 3).predict(part).mean)


def test_a_group_that_was_not_fitted_is_served_with_a_note(panel):
    notes = fit_pipeline(PerGroup(Mean(), by="Category"), panel.select(slice(2)), 3).predict(panel).notes
    assert notes[:3].tolist() == ["", "", "served by mean"]


def test_an_unknown_column_is_refused_with_the_choices(panel):
    with pytest.raises(InputError, match="Category"):
        PerGroup(Mean(), by="brand").fit(panel, 3)


def test_a_new_item_learns_from_its_own_group_alone():
    items = pl.DataFrame({"item": list("abcde"), "category": list("xxyyx")})
    means = []
    for others in 10, 1000:
        panel = Panel.from_arrays(
            np.repeat([[50], [70], [others], [others], [np.nan]], 20, axis=1), items=items
        )
        means.append(fit_pipeline(PerGroup(Mean(), by="category"), panel, 2).predict(panel).mean[4])
    np.testing.assert_array_equal(*means)
    assert 50 < means[0][0] < 80
