"""The contract between models and everything that uses them.

Models and fitted models are frozen dataclasses of plain data: None, booleans, numbers, text, dates, enums,
numeric arrays, tuples, dicts with text keys, and other such dataclasses. That is all saving needs.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel


class Fitted(ABC):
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

    seed: int = 0

    @abstractmethod
    def fit(self, panel: Panel, horizon: int) -> Fitted:
        """Learn from the panel's history to forecast ``horizon`` periods."""


@runtime_checkable
class HasFittedValues(Protocol):
    def fitted_values(self, panel: Panel) -> Floats:
        """What the model expected of each past period, series by periods; NaN where it has no view."""


@runtime_checkable
class HasParameters(Protocol):
    def parameters(self) -> pl.DataFrame:
        """What the model learned, as a table for people to read."""
