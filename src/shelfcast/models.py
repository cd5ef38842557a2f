"""The public catalogue of models, and what a model of your own is made from."""

from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.ensembles.auto import Auto
from shelfcast.statistical.baselines import Mean, Naive, SeasonalNaive

__all__ = [
    "CATALOGUE",
    "Auto",
    "Fitted",
    "Forecast",
    "Mean",
    "Model",
    "Naive",
    "Panel",
    "SeasonalNaive",
    "named",
]

CATALOGUE: dict[str, type[Model]] = {model.name: model for model in (Auto, Mean, Naive, SeasonalNaive)}


def named(name: str) -> type[Model]:
    """The model that the command line calls ``name``.

    >>> named("Seasonal-Naive").__name__
    'SeasonalNaive'
    """
    if model := CATALOGUE.get(name.strip().lower().replace("_", "-")):
        return model
    raise InputError(f"There is no model called {name!r}. Choose one of: {', '.join(CATALOGUE)}.")
