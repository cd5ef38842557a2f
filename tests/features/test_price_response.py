from dataclasses import replace

import numpy as np
import pytest

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.features.response.price import PriceResponse


def shop(seed, series, *drivers):
    """Three weeks in ten have 30% off, which doubles demand. ``drivers`` say how the files record that."""
    random = np.random.default_rng(seed)
    cut = 0.3 * (random.random((series, 26)) < 0.3)
    ticket = random.uniform(10, 90, (series, 1))
    columns = {
        "price": (Kind.PRICE, ticket * (1 - cut)),
        "ticket": (Kind.PRICE, ticket + 0 * cut),
        "discount": (Kind.DISCOUNT, cut),
        "promo": (Kind.PROMOTION, cut > 0),
    }
    found = tuple(
        Driver(name, columns[name][0], True, columns[name][1].astype(np.float32)) for name in drivers
    )
    return Panel.from_arrays(random.poisson(10 * (1 + (cut > 0))), drivers=found)


@pytest.mark.parametrize("drivers", ["price", "discount", "price discount", "ticket discount"])
def test_the_lift_is_recovered_however_the_cuts_are_recorded(drivers):
    response = PriceResponse.fit(shop(0, 40, *drivers.split()))
    assert response.lift(np.full(40, 0.7)).mean() == pytest.approx(2, rel=0.06)
    assert response.error < 0.1
    assert "ticket" not in response.columns


def test_the_standard_error_is_that_of_repeated_histories():
    fits = [PriceResponse.fit(shop(seed, 3, "price")) for seed in range(40)]
    scatter = np.std([fit.elasticity.mean() for fit in fits])
    assert np.mean([fit.error for fit in fits]) == pytest.approx(scatter, rel=0.35)


@pytest.mark.parametrize("drivers", ["ticket", "price promo", ""])
def test_a_price_that_never_moved_alone_has_a_large_error(drivers):
    assert PriceResponse.fit(shop(0, 40, *drivers.split())).error > 0.5


def test_a_late_markdown_is_told_from_the_life_cycle():
    random, age = np.random.default_rng(0), np.arange(14)
    share = np.where(age >= random.integers(6, 13, (150, 1)), 0.7, 1).astype(np.float32)
    sales = random.poisson(4 * (1 - 0.6 * np.exp(-age / 1.5)) * np.exp(-0.08 * age) * share**-2)
    panel = Panel.from_arrays(sales, drivers=(Driver("price", Kind.PRICE, True, 30 * share),))
    panel = replace(panel, items=panel.items.with_columns(end_date=panel.periods.date_of(13)))
    assert PriceResponse.fit(panel).elasticity.mean() == pytest.approx(-2, abs=0.25)
