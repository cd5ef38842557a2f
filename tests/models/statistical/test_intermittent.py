import numpy as np
import pytest

from shelfcast.core.panel import Panel
from shelfcast.core.states import Gaps
from shelfcast.models.statistical.intermittent import TSB, Croston

SALES = [0, 0, 3, 0, 0, 0, 5, 1, 0, 0, 2, 0]


def rate(model, sales):
    panel = Panel.from_arrays(sales, "month", gaps=Gaps.UNKNOWN)
    return model.fit(panel, 3).predict(panel).mean[0]


def smoothed(values, alpha):
    ages = np.arange(len(values))[::-1]
    return np.where(ages == ages[0], 1, alpha) * (1 - alpha) ** ages @ values


@pytest.mark.parametrize(("corrected", "factor"), [(False, 1), (True, 0.9)])
def test_croston_divides_the_smoothed_sizes_by_the_smoothed_waits(corrected, factor):
    expected = factor * smoothed([3, 5, 1, 2], 0.2) / smoothed([3, 4, 1, 3], 0.2)
    np.testing.assert_allclose(rate(Croston(alpha=0.2, corrected=corrected), SALES), expected)


def test_tsb_multiplies_the_smoothed_sizes_by_the_smoothed_chance():
    expected = smoothed([3, 5, 1, 2], 0.2) * smoothed(np.sign(SALES), 0.3)
    np.testing.assert_allclose(rate(TSB(alpha=0.2, beta=0.3), SALES), expected)


@pytest.mark.parametrize("model", [Croston(), TSB()])
def test_an_unknown_period_does_not_lengthen_a_wait(model):
    np.testing.assert_array_equal(
        rate(model, np.insert(np.array(SALES, float), [4, 4, 9], np.nan)), rate(model, SALES)
    )


def test_only_tsb_fades_while_nothing_sells():
    silent = SALES + [0] * 6
    assert rate(Croston(), silent)[0] == rate(Croston(), SALES)[0]
    assert rate(TSB(), silent)[0] == pytest.approx(0.9**6 * rate(TSB(), SALES)[0])


def test_a_series_that_always_sells_needs_no_correction():
    np.testing.assert_allclose(rate(Croston(), [12] * 10), 12)
