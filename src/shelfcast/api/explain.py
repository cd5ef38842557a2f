"""The `explain` verb."""

from functools import partial

import polars as pl
from pydantic import Field

from shelfcast.api.distributed import read_or_survey
from shelfcast.api.forecast_in_parts import InParts
from shelfcast.api.pipeline import forecast_run
from shelfcast.api.settings import ForecastSettings, ModelSettings
from shelfcast.api.verb import verb
from shelfcast.core.arrays import Floats
from shelfcast.core.item_labels import grouping_columns
from shelfcast.core.options import Folder, PathOrFrame
from shelfcast.core.progress import step
from shelfcast.core.selection import column_called
from shelfcast.explanation.contributions import contributions, shared_as_measured
from shelfcast.explanation.effects import measure_effects, rank_drivers
from shelfcast.models.ml.neural.xnn.surrogate import explained
from shelfcast.results.explanation import Explanation, contribution_table
from shelfcast.results.partitioned_run import PartitionedRun
from shelfcast.results.run import Run


class ExplainSettings(ModelSettings):
    effects_by: str | None = Field(
        default=None, description="Also measure lift and elasticity by this column. Default: the category."
    )
    ridges: bool = Field(
        default=True, description="Show an explainable network's curves: the model's own, or a surrogate's."
    )
    overrides: PathOrFrame | None = Field(default=None, description="Show these corrections as a part too.")
    load_model: Folder | None = Field(
        default=None, description="Explain a saved model instead of fitting one."
    )


@verb(ExplainSettings)
def explain(settings: ExplainSettings) -> Explanation:
    """Rank what drives demand, measure lift and price elasticity, and split each forecast into its parts.

    >>> import polars as pl
    >>> from datetime import date
    >>> weeks = pl.date_range(date(2025, 1, 6), date(2025, 5, 19), "1w", eager=True)
    >>> sales = pl.DataFrame({"date": weeks, "sales": [10, 10, 30, 10] * 5, "promo": [0, 0, 1, 0] * 5})
    >>> effects = explain(sales, model="mean", horizon=1, ridges=False).effects
    >>> effects.select("driver", "measure", pl.col("value").round(2)).row(0)
    ('promo', 'lift', 2.0)
    """
    dataset, parts = read_or_survey(settings)
    by = settings.effects_by
    by = column_called(dataset.panel.items, by) if by else next(iter(grouping_columns(dataset.panel)), None)
    shared = {name: value for name, value in settings if name in ForecastSettings.model_fields}
    forecasting, model = ForecastSettings.model_construct(**shared), settings.chosen_model()
    seasonal = bool(settings.load_model) or "season" in model.uses
    if parts:
        with parts.work_folder() as folder:
            shown = settings.forecaster().prepare(parts.shown_dataset(folder))
            effects = measure_effects(shown, by, model.seed)
        explaining = partial(_contributions, effects, by, seasonal)
        run = forecast_run(forecasting, dataset, parts=InParts(parts, forecasting, folder, explaining))
        assert isinstance(run, PartitionedRun)
        units, table = run.contributions, run.stored["contributions"]
    else:
        run = forecast_run(forecasting, dataset)
        effects = measure_effects(run.panel, by, run.seed)
        units = _contributions(effects, by, seasonal, run)
        table = contribution_table(run.forecast, units).lazy()
    with step("Ranking drivers"):
        drivers = rank_drivers(run.panel, run.seed)
    with step("Fitting the explainable network"):
        network = explained(run.fitted, run.panel, run.seed, _model_mean(run)) if settings.ridges else None
    return Explanation(
        notices=run.notices,
        run=run,
        drivers=drivers,
        effects=effects,
        by=by,
        parts=units,
        contributions=table,
        network=network,
    )


def _contributions(effects: pl.DataFrame, by: str | None, seasonal: bool, run: Run) -> dict[str, Floats]:
    parts = shared_as_measured(
        contributions(run.fitted, run.panel, _model_mean(run), seasonal), run.panel, effects, by
    )
    return parts | ({"override": run.forecast.mean - _model_mean(run)} if run.overridden else {})


def _model_mean(run: Run) -> Floats:
    return run.overridden.baseline if run.overridden else run.forecast.mean
