"""Warnings for what was asked for but cannot act on the chosen model."""

from collections.abc import Iterator

from shelfcast.api.settings import ForecastSettings
from shelfcast.catalogue import CATALOGUE, Auto, Prior
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import Notice
from shelfcast.core.model import Model
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.features.named_seasons import NamedSeasons
from shelfcast.forecasting.pipeline import LearnsFromBacktests

_FOR_EVERY_MODEL = (Kind.OPEN, Kind.UPLIFT)  # applied to the forecast, outside the model


def unused_notices(settings: ForecastSettings, model: Model, panel: Panel) -> Iterator[Notice]:
    """``panel`` is what the model is given.

    >>> settings = ForecastSettings(sales="sales.csv", model="ets", effort="fast")
    >>> next(unused_notices(settings, settings.chosen_model(), Panel.from_arrays([[1]]))).code
    'effort-unused'
    """
    planned = any(driver.known and driver.kind not in _FOR_EVERY_MODEL for driver in panel.drivers)
    if (settings.country or (settings.plan is not None and planned)) and _ignores_plan(model):
        message = (
            f"{model.name} does not learn from prices, promotions, events or holidays, so those ahead do not "
            "move its forecast. The default model does; `shelfcast models` shows which others use a plan."
        )
        yield Notice("plan-unused", message)
    if len(NamedSeasons.from_panel(panel, 0)) and not isinstance(model, Auto | Prior):
        message = (
            f"{model.name} follows season_like only for new items. The default model follows it for all."
        )
        yield Notice("season-unused", message)
    if settings.effort and not hasattr(model, "effort"):
        yield Notice(
            "effort-unused", f"{option('effort')} is for the default model, and does not change {model.name}."
        )
    if settings.errors == "analytic" and isinstance(model, LearnsFromBacktests):
        message = (
            f"{model.name} has no analytic errors, so its intervals come from backtests. Try arima or linear."
        )
        yield Notice("no-analytic-errors", message)


def _ignores_plan(model: Model) -> bool:
    """A user's own model need not declare what it uses, so nothing is said of it."""
    return type(model) in CATALOGUE.values() and "plan" not in model.uses
