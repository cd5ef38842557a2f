from dataclasses import dataclass

import pytest

from shelfcast import InputError, models
from shelfcast.stages.model_choice import choose_model, label_of


@dataclass(frozen=True, kw_only=True)
class Varied(models.Mean):
    name = "varied"
    layers: tuple[int, ...] = (8,)
    attention: bool = False
    members: tuple[models.Model, ...] = ()


def test_settings_take_the_types_of_their_fields(monkeypatch):
    monkeypatch.setitem(models.CATALOGUE, "varied", Varied)
    model = choose_model("varied:layers=4,2,attention=yes,members=naive,mean,window=none", seed=5)
    assert model == Varied(layers=(4, 2), attention=True, members=(models.Naive(), models.Mean()), seed=5)
    assert choose_model(label_of(model), seed=5) == model


def test_an_objects_own_settings_stand_unless_the_option_is_given():
    model = models.Auto(effort="fast", seed=2)
    assert choose_model(model, effort=None, seed=None) == model
    assert choose_model(model, effort="normal", seed=None) == models.Auto(effort="normal", seed=2)


@pytest.mark.parametrize("name", models.CATALOGUE)
def test_a_model_with_its_defaults_is_labelled_by_its_name(name):
    assert label_of(choose_model(name)) == name
    assert choose_model(f"{name}:seed=3").seed == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prophet", "Choose one of: auto"),
        ("mean:size=3", "any of: seed, window"),
        ("mean:window=x", "integer"),
    ],
)
def test_a_wrong_choice_is_told_the_right_ones(text, message):
    with pytest.raises(InputError, match=message):
        choose_model(text)
