import numpy as np
import pytest

from shelfcast.core.errors import InputError
from shelfcast.models import LSTM, MLP, XNN, Panel, WideDeep


@pytest.mark.parametrize("optimiser", ["rprop", "momentum"])
def test_a_sigmoid_network_on_min_max_inputs_learns_what_the_first_guess_lacks(optimiser):
    sales = np.tile([20.0, 20, 80], (6, 20))  # a cycle that no calendar has
    panel = Panel.from_arrays(sales)
    model = MLP(optimiser=optimiser, activation="sigmoid", scaling="min-max", layers=(8,), rows=512)
    np.testing.assert_allclose(model.fit(panel, 1).predict(panel).mean, 20, rtol=0.2)


def test_the_search_ranks_every_candidate_and_keeps_the_best(promoted):
    panel, truth = promoted
    fitted = MLP(search=True, depths=(1, 2), neurons=(64,), steps=100).fit(panel, 4)
    table = fitted.parameters()
    assert sorted(table["neurons"]) == ["64", "64 + 64"]
    assert table["nrmse"].is_sorted()
    assert 0.08 < table["nrmse"][0] < 0.2  # Poisson noise alone gives 0.12
    assert " + ".join(map(str, fitted.network.model.layers)) == table["neurons"][0]
    np.testing.assert_allclose(fitted.predict(panel).mean, truth, rtol=0.2)


def test_a_search_without_sales_to_judge_by_keeps_the_layers_given():
    table = MLP(search=True).fit(Panel.from_arrays([[0] * 9]), 2).parameters()
    assert table.rows() == [(1, 2, "64 + 64", None)]


def test_the_seed_alone_decides_the_forecast(promoted):
    panel = promoted[0]
    first, again, other = (
        MLP(steps=100, early_stopping=False, seed=seed).fit(panel, 4).predict(panel).grid
        for seed in (0, 0, 1)
    )
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("model", "setting", "value"),
    [
        (MLP, "layers", ()),
        (MLP, "layers", (8, 0)),
        (MLP, "layers", (100_000,)),
        (MLP, "neurons", (8, 100_000)),
        (MLP, "depths", (1000,)),
        (MLP, "optimiser", "sgd"),
        (MLP, "activation", "step"),
        (MLP, "learning_rate", float("nan")),
        (MLP, "learning_rate", float("inf")),
        (MLP, "blur", float("inf")),
        (MLP, "rows", 10**9),
        (MLP, "steps", 2.5),
        (LSTM, "lookback", 10_000),
        (LSTM, "units", 100_000),
        (LSTM, "depth", 0),
        (WideDeep, "encoder", "gru"),
        (XNN, "l1", -1),
        (XNN, "ridges", 10_000),
    ],
)
def test_an_impossible_setting_is_refused_by_name(model, setting, value):
    with pytest.raises(InputError, match=f"{model.name} model was given {setting}="):
        model(**{setting: value})
