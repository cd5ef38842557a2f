"""Chronos-2's plumbing, against a stand-in. With the extra installed, the contract tests run the model."""

import json
import os
import sys

import numpy as np
import pytest

from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.errors import InputError
from shelfcast.forecasting.pipeline import train
from shelfcast.models import Chronos, Panel
from shelfcast.models.ml import chronos, chronos_process

# It forecasts an exponential distribution whose mean is the last sale, and writes down what it was asked.
STAND_IN = """
import json, os, pathlib, types
import numpy as np

class Chronos2Pipeline:
    quantiles = [0.01, *(np.arange(1, 20) / 20), 0.99]

    @classmethod
    def from_pretrained(cls, source, device_map):
        print("Loading, on standard output")
        found = cls()
        found.folder = pathlib.Path(source)
        (found.folder / "config.json").read_text()
        return found

    def predict(self, tasks, prediction_length, batch_size):
        if prediction_length == 99:
            os._exit(9)
        (self.folder / "asked.json").write_text(json.dumps(tasks, default=np.ndarray.tolist))
        unit = -np.log1p(-np.array(self.quantiles))[:, None] * np.ones(prediction_length)
        return [[types.SimpleNamespace(numpy=(task["target"][-1] * unit).copy)] for task in tasks]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chronos")
    (folder / "chronos.py").write_text(STAND_IN)
    (folder / "torch.py").write_text("class cuda:\n    is_available = lambda: False\n")
    (folder / "config.json").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        patch.setattr(chronos, "installed", lambda: True)
        chronos_process.stop()
        yield folder
        chronos_process.stop()


def forecast(source, panel, horizon=2, **settings):
    return Chronos(source=str(source), **settings).fit(panel, horizon).predict(panel)


def test_without_the_extra_the_error_names_the_install_command(monkeypatch):
    monkeypatch.setattr(chronos, "installed", lambda: False)
    with pytest.raises(InputError, match=r'pip install "shelfcast\[pretrained\]"'):
        Chronos().fit(Panel.from_arrays([[1, 2]]), 1)


def test_the_mean_is_the_expected_value_and_not_the_median(folder):
    found = forecast(folder, Panel.from_arrays([[90, 100], [np.nan, np.nan], [11, 10]]))
    np.testing.assert_allclose(found.mean[[0, 2], 0], [100, 10], rtol=0.02)
    assert found.quantiles([0.5])[0, 0, 0] == 69
    assert found.has_forecast.tolist() == [True, False, True]
    assert "torch" not in sys.modules


def test_the_plan_goes_in_with_its_future_and_traffic_without(folder):
    drivers = (
        Driver("event", Kind.EVENT, True, np.array([[0, 1, 0, 0, 0, 1]], "f"), ("", "Sale")),
        Driver("views", Kind.TRAFFIC, False, np.array([[5, 6, 7, 8]], "f")),
    )
    in_stock = np.array([[1, 1, 0, 1]], "f")
    forecast(folder, Panel.from_arrays([[9, 30, 0, 11]], drivers=drivers, in_stock=in_stock), context=3)
    (asked,) = json.loads((folder / "asked.json").read_text())
    np.testing.assert_array_equal(asked["target"], [30, np.nan, 11])
    assert asked["past_covariates"] == {"event": ["1", "0", "0"], "views": [6, 7, 8]}
    assert asked["future_covariates"] == {"event": ["0", "1"]}


@pytest.mark.parametrize(("series", "origins"), [(3, 6), (200, 1)])
def test_many_series_are_backtested_from_one_origin(folder, series, origins):
    trained = train(Chronos(source=str(folder)), Panel.from_arrays([[9, 11] * 20] * series), 2)
    assert len(trained.folds) == origins
    assert trained.fitted.calibration.tested == 2


def test_a_folder_without_a_model_is_named(folder, tmp_path):
    with pytest.raises(InputError, match=f"(?s){tmp_path.name}.*chronos:source=FOLDER"):
        forecast(tmp_path, Panel.from_arrays([[1, 2]]))


def test_a_process_that_dies_is_reported_and_replaced(folder):
    panel = Panel.from_arrays([[9, 10]])
    with pytest.raises(RuntimeError, match="process ended"):
        forecast(folder, panel, 99)
    assert forecast(folder, panel).has_forecast.all()
