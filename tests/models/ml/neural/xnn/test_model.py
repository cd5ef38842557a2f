from dataclasses import dataclass

import numpy as np

from shelfcast.models import XNN, Fitted, Forecast, Naive, Panel
from shelfcast.models.ml.neural.xnn.surrogate import explained, surrogate

NOISY = Panel.from_arrays(np.random.default_rng(0).poisson(20, (300, 20)))


def test_the_forecaster_names_the_input_that_it_follows():
    random, logs = np.random.default_rng(0), np.zeros((60, 60))
    for week in range(1, 60):  # a high week is followed by a low one
        logs[:, week] = -0.8 * logs[:, week - 1] + random.normal(0, 0.2, 60)
    panel = Panel.from_arrays(np.rint(200 * np.exp(logs)))
    fitted = XNN(steps=600).fit(panel, 1)
    assert np.corrcoef(np.log(fitted.predict(panel).mean[:, 0]), logs[:, -1])[0, 1] < -0.9
    found = explained(fitted, panel)
    assert found.fidelity is None
    assert "window: lag 1" in found.ridges.coefficients().filter(ridge=1)["input"]
    assert set(found.ridges.shapes()["ridge"]) == set(found.ridges.coefficients()["ridge"])


def test_a_surrogate_owns_up_to_forecasts_that_its_inputs_cannot_explain():
    @dataclass(frozen=True)
    class Dice(Fitted):
        def predict(self, panel):
            random = np.random.default_rng(len(panel.periods))
            return Forecast.from_moments(panel, 20 * random.lognormal(0, 1, (len(panel), 1)))

    assert surrogate(Dice(), NOISY).fidelity < 0.1


def test_there_is_no_surrogate_for_too_few_forecasts():
    panel = Panel.from_arrays([[3, 5, 4, 6]])
    assert surrogate(Naive().fit(panel, 1), panel) is None
