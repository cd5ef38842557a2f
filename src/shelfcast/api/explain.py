"""The `explain` verb."""

from pydantic import Field

from shelfcast.api.pipeline import forecast_run, read
from shelfcast.api.settings import ForecastSettings, ModelSettings
from shelfcast.api.verb import verb
from shelfcast.core.item_labels import grouping_columns
from shelfcast.core.options import Folder, PathOrFrame
from shelfcast.core.progress import step
from shelfcast.core.selection import column_called
from shelfcast.explanation.contributions import contributions, shared_as_measured
from shelfcast.explanation.effects import measure_effects, rank_drivers
from shelfcast.models.ml.neural.xnn.surrogate import explained
from shelfcast.results.explanation import Explanation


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
    dataset = read(settings)
    by = settings.effects_by
    by = column_called(dataset.panel.items, by) if by else next(iter(grouping_columns(dataset.panel)), None)
    shared = {name: value for name, value in settings if name in ForecastSettings.model_fields}
    run = forecast_run(ForecastSettings.model_construct(**shared), dataset)
    with step("Ranking drivers"):
        drivers = rank_drivers(run.panel, run.seed)
    baseline = run.overridden.baseline if run.overridden else run.forecast.mean
    uses = () if settings.load_model else settings.chosen_model().uses
    parts = contributions(
        run.fitted, run.panel, baseline, seasonal=bool(settings.load_model) or "season" in uses
    )
    effects = measure_effects(run.panel, by, run.seed)
    parts = shared_as_measured(parts, run.panel, effects, by)
    if run.overridden:
        parts["override"] = run.forecast.mean - baseline
    with step("Fitting the explainable network"):
        network = explained(run.fitted, run.panel, run.seed) if settings.ridges else None
    return Explanation(
        notices=run.notices,
        run=run,
        drivers=drivers,
        effects=effects,
        by=by,
        parts=parts,
        network=network,
    )
