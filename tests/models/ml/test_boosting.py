import numpy as np
import pytest

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.models import Boosting, Mean


def test_each_volume_tier_gets_trees_of_its_own():
    rates = np.repeat([2, 50, 2000], 8)[:, None]
    panel = Panel.from_arrays(np.random.default_rng(0).poisson(rates, (24, 60)))
    fitted = Boosting(tiers=3, trees=30).fit(panel, 2)
    assert len(set(fitted.forest.tiers)) == 3
    np.testing.assert_allclose(
        fitted.predict(panel).mean.reshape(3, -1).mean(axis=1), [2, 50, 2000], rtol=0.15
    )


def test_traffic_that_leads_sales_is_used():
    random = np.random.default_rng(0)
    views = random.uniform(20, 200, (30, 81))
    sales = random.poisson(views[:, :-1])  # last week's views are this week's sales
    panel = Panel.from_arrays(
        sales, drivers=(Driver("views", Kind.TRAFFIC, False, views[:, 1:].astype("f4")),)
    )
    boosted, plain = (
        np.abs(m.fit(panel, 1).predict(panel).mean[:, 0] - views[:, -1]) for m in (Boosting(), Mean())
    )
    assert boosted.mean() < 0.6 * plain.mean()


@pytest.mark.parametrize("settings", [{"trees": 0}, {"leaves": 1}, {"learning_rate": np.nan}, {"tiers": 999}])
def test_settings_out_of_range_are_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Boosting(**settings)
