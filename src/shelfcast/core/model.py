"""The contract between models and everything that uses them.

Models and fitted models are frozen dataclasses of plain data: None, booleans, numbers, text, dates, enums,
numeric arrays, tuples, dicts with text keys, and other such dataclasses. That is all saving needs.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from inspect import isfunction
from math import inf
from numbers import Integral
from typing import ClassVar, Protocol, TypeVar, cast, runtime_checkable

import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel

T = TypeVar("T")


def _taking_frames(kind: type, name: str) -> None:
    """Let a method that is written for a panel take a frame, a file or a `Dataset` too."""
    if not isfunction(method := vars(kind).get(name)):
        return

    @wraps(method)
    def call(self: object, panel: object, *args: object, **kwargs: object) -> object:
        if isinstance(panel, Panel):
            return method(self, panel, *args, **kwargs)
        from shelfcast.io.dataset import as_dataset

        dataset = as_dataset(panel)
        result = method(self, dataset.panel, *args, **kwargs)
        return replace(result, context=dataset.context()) if isinstance(result, Forecast) else result

    setattr(kind, name, call)


class Fitted(ABC):
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _taking_frames(cls, "predict")

    @abstractmethod
    def predict(self, panel: Panel) -> Forecast:
        """Forecast the periods after the panel's last, as many as the model was fitted for.

        The panel may be longer than the one fitted on, and may hold other series. A series that the model
        cannot serve gets a NaN mean.
        """


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """A model's fields are its settings. The first line of its docstring is shown by ``shelfcast models``."""

    name: ClassVar[str] = "custom"
    uses: ClassVar[tuple[str, ...]] = ()  # any of "season", "plan", "past drivers", "attributes"

    trust_in_backtests: ClassVar[float] = 1.0  # lower for a model that learns its own intervals well
    forecasts_totals: ClassVar[bool] = False  # then backtests leave its `ar_share` alone
    slow_to_predict: ClassVar[bool] = False  # then many series are backtested from one origin only

    seed: int = 0

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _taking_frames(cls, "fit")

    @abstractmethod
    def fit(self, panel: Panel, horizon: int) -> Fitted:
        """Learn from the panel's history to forecast ``horizon`` periods."""

    def require(self, setting: str, holds: bool, needed: str) -> None:
        """Refuse a setting, saying what is ``needed``. For use in ``__post_init__``."""
        if not holds:
            found = getattr(self, setting)
            raise InputError(f"The {self.name} model was given {setting}={found!r}. Give {needed}.")

    def require_among(self, setting: str, *choices: str) -> None:
        self.require(setting, getattr(self, setting) in choices, f"one of: {', '.join(choices)}")

    def require_amounts(self, *settings: str) -> None:
        for setting in settings:
            self.require(setting, 0 <= getattr(self, setting) < inf, "0 or more")

    def require_counts(self, **limits: int) -> None:
        for setting, most in limits.items():
            holds = is_count(getattr(self, setting), most)
            self.require(setting, holds, f"a whole number from 1 to {most:,}")


def is_count(value: object, most: int) -> bool:
    return isinstance(value, Integral) and 0 < int(value) <= most


@runtime_checkable
class HasFittedValues(Protocol):
    def fitted_values(self, panel: Panel) -> Floats:
        """What the model expected of each past period, series by periods; NaN where it has no value."""


@runtime_checkable
class HasParameters(Protocol):
    def parameters(self) -> pl.DataFrame:
        """What the model learned, as a table for people to read."""


def unwrap_as(fitted: Fitted, wanted: Callable[..., T]) -> T | None:
    """The fitted model, or the one that it wraps as ``inner``, if it is of the ``wanted`` kind."""
    found: object = fitted
    while found is not None and not isinstance(found, cast(type, wanted)):
        found = getattr(found, "inner", None)
    return cast(T | None, found)
