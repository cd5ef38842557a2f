"""What `allocate` and `markdown` share: their files, and a forecast that reaches the season's end."""

from dataclasses import replace

from pydantic import Field

from shelfcast.api.memory import memory
from shelfcast.api.pipeline import forecast_run, read
from shelfcast.api.settings import ForecastSettings, ModelSettings
from shelfcast.core.options import Folder, PathOrFrame
from shelfcast.core.selling_prices import with_prices_held
from shelfcast.core.supply import Stock
from shelfcast.io.dataset import Dataset
from shelfcast.results.run import Run
from shelfcast.stages.season_planners import season_horizon


class SeasonSettings(ModelSettings):
    stock: PathOrFrame = Field(description="What is on hand in each store and warehouse, with its cost.")
    incoming: PathOrFrame | None = Field(default=None, description="What is on order, and when it is due.")
    overrides: PathOrFrame | None = Field(
        default=None,
        description="The planner's corrections to the forecast: a table, or the edited workbook.",
    )
    load_model: Folder | None = Field(default=None, description="Use a saved model instead of fitting one.")


def read_season(settings: SeasonSettings) -> tuple[Dataset, Stock]:
    dataset = read(settings, settings.stock)
    stock = memory().read_stock(dataset, settings.stock, settings.incoming, buying=False)
    return dataset.stocked(stock), stock


def season_run(settings: SeasonSettings, dataset: Dataset, stock: Stock, planned_prices: bool) -> Run:
    """A forecast at today's prices, or at any ``planned_prices``, until the stock's last end date."""
    horizon = max(season_horizon(dataset.panel, stock), settings.forecaster().horizon_for(dataset.panel))
    held = replace(dataset, panel=with_prices_held(dataset.panel, horizon, planned_prices))
    shared = {name: value for name, value in settings if name in ForecastSettings.model_fields}
    run = forecast_run(ForecastSettings.model_construct(**shared), held, horizon)
    return replace(run, notices=tuple(notice for notice in run.notices if notice.code != "no-plan"))
