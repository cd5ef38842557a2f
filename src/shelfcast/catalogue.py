"""The public catalogue of models, and what a model of your own is made from."""

from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.ensembles.auto import Auto
from shelfcast.ensembles.combination import Combination
from shelfcast.ensembles.per_group import PerGroup
from shelfcast.models.cold_start.analogues import Analogues
from shelfcast.models.ml.boosting import Boosting
from shelfcast.models.ml.chronos import Chronos
from shelfcast.models.ml.neural.mlp import MLP
from shelfcast.models.ml.neural.sequence_models import LSTM, WideDeep
from shelfcast.models.ml.neural.xnn.model import XNN
from shelfcast.models.ml.neural.xnn.regression import fit_ridges
from shelfcast.models.ml.prior.model import Prior
from shelfcast.models.statistical.arima.garch import GARCH
from shelfcast.models.statistical.arima.model import AR, ARIMA, ARMA, MA
from shelfcast.models.statistical.baselines import Mean, Naive, SeasonalNaive
from shelfcast.models.statistical.grey import Grey
from shelfcast.models.statistical.intermittent import TSB, Croston
from shelfcast.models.statistical.linear import Linear
from shelfcast.models.statistical.smoothing.ets import ETS
from shelfcast.models.statistical.smoothing.holt_winters import HoltWinters
from shelfcast.models.statistical.smoothing.theta import Theta
from shelfcast.models.statistical.trend import Trend

__all__ = [
    "AR",
    "ARIMA",
    "ARMA",
    "CATALOGUE",
    "ETS",
    "GARCH",
    "LSTM",
    "MA",
    "MLP",
    "TSB",
    "XNN",
    "Analogues",
    "Auto",
    "Boosting",
    "Chronos",
    "Combination",
    "Croston",
    "Fitted",
    "Forecast",
    "Grey",
    "HoltWinters",
    "Linear",
    "Mean",
    "Model",
    "Naive",
    "Panel",
    "PerGroup",
    "Prior",
    "SeasonalNaive",
    "Theta",
    "Trend",
    "WideDeep",
    "fit_ridges",
    "named",
]

_MODELS = (
    Auto,
    Prior,
    Mean,
    Naive,
    SeasonalNaive,
    ETS,
    HoltWinters,
    Theta,
    Croston,
    TSB,
    AR,
    MA,
    ARMA,
    ARIMA,
    GARCH,
    Grey,
    Trend,
    Linear,
    Boosting,
    MLP,
    LSTM,
    WideDeep,
    XNN,
    Analogues,
    Combination,
    Chronos,
)
CATALOGUE: dict[str, type[Model]] = {model.name: model for model in _MODELS}


def named(name: str) -> type[Model]:
    """The model that the command line calls ``name``.

    >>> named("Seasonal-Naive").__name__
    'SeasonalNaive'
    """
    if model := CATALOGUE.get(name.strip().lower().replace("_", "-")):
        return model
    raise InputError(f"There is no model called {name!r}. Choose one of: {', '.join(CATALOGUE)}.")
