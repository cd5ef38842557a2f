"""The options that several verbs share. A verb's own options stand beside its function."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, InstanceOf, model_validator

from shelfcast.core.model import Model
from shelfcast.core.options import Folder, Listed, Names, Options, PathOrFrame, Repeated
from shelfcast.core.tables import DEFAULT_QUANTILES
from shelfcast.features.calendar import check_country
from shelfcast.io.options import ReadOptions
from shelfcast.results.result import Result
from shelfcast.results.run import Run
from shelfcast.stages.forecaster import FitOptions, Forecaster
from shelfcast.stages.model_choice import choose_model
from shelfcast.storage.run_guard import refuse_jumps
from shelfcast.storage.table_files import Format


class Settings(Options):
    """What every verb takes."""

    out: Folder | None = Field(default=None, description="The folder for the results.")
    format: Format = Field(default="csv", description="How tables are written.")
    to_database: Annotated[str, Names.DATABASE] | None = Field(
        default=None, description="Also write the tables to this SQL database, such as sqlite:///shop.db."
    )
    config: Annotated[Folder, Names.FILE] | None = Field(
        default=None, description="A TOML file of options. The command reads ./shelfcast.toml by itself."
    )

    def deliver(self, result: Result) -> None:
        """Write what was asked for."""
        if self.out is not None:
            result.save(self.out, self.format, self.to_database)
        elif self.to_database is not None:
            result.to_database(self.to_database)


class DataSettings(Settings, ReadOptions):
    """Where the history is and how to read it."""

    sales: PathOrFrame = Field(
        kw_only=False, description="The sales: a file, a folder, a pattern or URL#table."
    )
    plan: PathOrFrame | None = Field(default=None, description="Future prices, promotions and events.")
    items: PathOrFrame | None = Field(default=None, description="Attributes, launch dates and new items.")
    stock_history: PathOrFrame | None = Field(
        default=None, description="Past stock counts, which show when each item was out of stock."
    )
    seasons: PathOrFrame | None = Field(
        default=None, description="Seasonal profiles that the items file can name in season_like."
    )
    bundles: PathOrFrame | None = Field(
        default=None, description="The components of each kit, whose sales then count as demand for them."
    )
    country: str | None = Field(
        default=None, description="Add this country's holidays and shopping events, such as CN or IT."
    )

    @model_validator(mode="after")
    def _check_country(self) -> Self:
        if self.country:
            check_country(self.country)
        return self


class FitSettings(FitOptions, DataSettings):
    """The history, and how to fit to it."""

    split: str | None = Field(
        default=None,
        description="Fit a model for each value of this column, such as store; none never splits.",
    )
    cluster: str | None = Field(
        default=None, description="Run the parts on the Dask scheduler at this address, or on a 'local' one."
    )

    def forecaster_of(self, model: str | Model) -> Forecaster:
        return Forecaster(model, country=self.country, **self.part(FitOptions))


class ModelSettings(FitSettings):
    """Which model to fit."""

    model: str | InstanceOf[Model] = Field(
        default="auto", description="A name from `shelfcast models`, with any settings: mean:window=8."
    )

    def chosen_model(self) -> Model:
        return choose_model(self.model, seed=self.seed, effort=self.effort)

    def forecaster(self) -> Forecaster:
        """The stage that these options describe. With ``load_model`` it needs no fit."""
        forecaster, folder = self.forecaster_of(self.model), getattr(self, "load_model", None)
        return forecaster if folder is None else forecaster.reuse(folder)

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        """A misspelt model is refused before the files are read."""
        self.chosen_model()
        return self


class SupplySettings(Options):
    """What `order` and `simulate` share."""

    suppliers: PathOrFrame | None = Field(
        default=None, description="Minimum order values, order costs, order weekdays and shutdowns."
    )


class ForecastSettings(ModelSettings):
    """What `forecast` takes, and `order` with it."""

    quantiles: Listed[Annotated[float, Field(gt=0, lt=1)]] = Field(
        default=DEFAULT_QUANTILES, min_length=1, description="The quantiles to write, each between 0 and 1."
    )
    by: Listed[str] = Field(
        default=(), description="Also forecast these groups, such as category,store, or total."
    )
    scenario: dict[str, Any] | Annotated[Repeated[str], Names.FILE] = Field(
        default=(),
        description="Another plan for the same fitted model; NAME+=FILE adds to the plan. May be repeated.",
    )
    overrides: PathOrFrame | None = Field(
        default=None, description="The planner's corrections: a table, or the edited workbook."
    )
    save_model: Folder | None = Field(default=None, description="Keep the fitted model in this folder.")
    load_model: Folder | None = Field(default=None, description="Use a saved model instead of fitting one.")
    strict: bool = Field(
        default=False, description="Publish nothing if rows, series or order value jump against the last run."
    )
    max_jump: float | None = Field(
        default=None,
        gt=0,
        description="The share that a strict run allows. Default: 0.2, and 0.5 for orders.",
    )

    def deliver(self, result: Result) -> None:
        assert isinstance(result, Run)
        if self.strict and self.out is not None:
            refuse_jumps(Path(self.out), result.sizes(), self.max_jump)
        if self.save_model is not None:
            result.save_model(self.save_model)
        super().deliver(result)
