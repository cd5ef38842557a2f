import json
import sys
from dataclasses import dataclass, fields, is_dataclass
from inspect import isabstract
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.catalogue import CATALOGUE
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast, ForecastContext
from shelfcast.core.model import Fitted, Model
from shelfcast.core.periods import Freq
from shelfcast.core.supply import Stock
from shelfcast.forecasting.saved_model import SavedModel
from shelfcast.inventory.allocation.moves import Moves
from shelfcast.inventory.merchandise import Merchandise
from shelfcast.inventory.policy.adjustment import SafetyStockAdjustment
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.inventory.review import LastRun
from shelfcast.io.tables.findings import ColumnRole, Finding
from shelfcast.io.tables.values import Discount
from shelfcast.merchandising.markdown_problem import MarkdownProblem
from shelfcast.merchandising.planned_prices import PricedItems
from shelfcast.models.statistical.baselines import FittedMean
from shelfcast.storage.codec import UnknownKind, from_plain, to_plain
from shelfcast.storage.stored_classes import PLACES, upgraded


@dataclass(frozen=True)
class Holder(Fitted):
    value: object
    added_later: int = 7

    def predict(self, panel):
        raise NotImplementedError


def round_trip(value):
    arrays = []
    text = json.dumps(to_plain(value, arrays), allow_nan=False)
    return from_plain(json.loads(text), dict(enumerate(arrays)))


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.dates()
VALUES = st.recursive(
    LEAVES | st.sampled_from([Freq.WEEK, np.float32(0.1), np.arange(3, dtype=np.uint8), FittedMean(2, 3)]),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["array", "object", "a"]), inner)
        | st.builds(Holder, inner)
    ),
)


@given(VALUES)
def test_plain_data_comes_back_with_the_same_types_and_values(value):
    assert repr(round_trip(value)) == repr(value)


def test_what_is_not_plain_data_is_refused_by_name():
    with pytest.raises(InputError, match=r"Holder\.value is a function"):
        round_trip(Holder(lambda: 1))


@pytest.mark.parametrize(
    "name",
    [
        "colorsys:rgb_to_hls",
        "pathlib:Path",
        "shelfcast.__main__:main",
        "shelfcast.core.compiled:ThreadPoolExecutor",
        "shelfcast.core.compiled:cores",
        "shelfcast.core.missing:Thing",
        "shelfcast.storage.atomic_folder:Published",
    ],
)
def test_only_the_data_classes_of_models_can_be_named(name, monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    for plain in ({"object": [name, 1, {}]}, {"enum": [name, 1]}):
        with pytest.raises(UnknownKind):
            from_plain(plain, {})
    assert "colorsys" not in sys.modules


def test_a_new_field_takes_its_default_and_a_lost_one_is_refused():
    name = to_plain(Holder(1), [])["object"][0]
    assert from_plain({"object": [name, 1, {"value": 1}]}, {}) == Holder(1, 7)
    with pytest.raises(UnknownKind, match=r"changed \(old\)"):
        from_plain({"object": [name, 1, {"value": 1, "old": 2}]}, {})


def test_every_class_that_a_model_or_a_stage_can_hold_has_a_tag_that_finds_it():
    import shelfcast.ensembles.partitioned
    import shelfcast.models  # noqa: F401

    def held(kind):
        if isinstance(kind, type) and kind.__module__.startswith("shelfcast.") and kind not in seen:
            seen.add(kind)
            inner = [field.type for field in fields(kind)] if is_dataclass(kind) else []
            for each in *(kind.__subclasses__() if issubclass(kind, Model | Fitted) else ()), *inner:
                held(each)
        for each in get_args(kind):
            held(each)

    seen = set()
    for kind in (
        SavedModel,
        Model,
        *CATALOGUE.values(),
        Forecast,
        ForecastContext,
        ColumnRole,
        Finding,
        Discount,
        Merchandise,
        MarkdownProblem,
        PricedItems,
        Moves,
        ItemStatus,
        Stock,
        SafetyStockAdjustment,
        LastRun,
    ):
        held(kind)
    places = {
        f"{kind.__module__}:{kind.__qualname__}" for kind in seen - {SavedModel} if not isabstract(kind)
    }
    only_in_fitting = ("cold_start.baselines:", "auto:_PriorBlend", "auto:Member")
    never_saved = {place for place in places if any(name in place for name in only_in_fitting)}
    assert places - never_saved == set(PLACES.values())


def test_a_class_that_has_moved_is_still_found_by_its_tag(monkeypatch):
    stored = {
        "object": [
            "shelfcast.models.statistical.baselines:FittedMean",
            {"common": 0.5, "within": {"dict": {}}},
        ]
    }
    monkeypatch.setitem(PLACES, "FittedMean", "shelfcast.core.error_correlation:ErrorCorrelation")
    assert from_plain(upgraded(stored), {}).common == 0.5


def test_a_class_from_a_newer_release_is_refused():
    with pytest.raises(UnknownKind, match="newer Shelfcast"):
        from_plain(upgraded({"object": ["FittedMean", 99, {}]}), {})
