import numpy as np
import pytest

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel


@pytest.fixture(scope="session")
def promoted():
    """Three series of 50 a week that a promotion triples, and the true means of the next four weeks."""
    random = np.random.default_rng(1)
    promo = random.random((3, 84)) < 0.2
    promo[:, 80:] = np.arange(4) == 2
    plan = Driver("promo", Kind.PROMOTION, True, promo.astype(np.float32))
    means = 50 + 100 * promo
    return Panel.from_arrays(random.poisson(means[:, :80]), drivers=(plan,)), means[:, 80:]
