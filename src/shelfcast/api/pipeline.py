"""From a verb's settings to the stages, and from the stages to a `Run`."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import polars as pl

from shelfcast.api.corrections import Corrections
from shelfcast.api.settings import DataSettings, FitSettings, ForecastSettings
from shelfcast.api.unused import unused_notices
from shelfcast.core.arrays import Ints
from shelfcast.core.forecast import ForecastContext
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.core.selection import column_called
from shelfcast.evaluation.folds import Fold
from shelfcast.features.calendar import with_holidays
from shelfcast.forecasting.checks import check_horizon
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.forecasting.saved_model import SavedModel
from shelfcast.io.dataset import Dataset
from shelfcast.io.options import ReadOptions
from shelfcast.models.statistical.baselines import Mean, Naive, SeasonalNaive
from shelfcast.results.run import Run
from shelfcast.stages.forecaster import DEFAULT_HORIZON, FitOptions, Forecaster
from shelfcast.stages.model_choice import label_of


def read(settings: DataSettings, stock: PathOrFrame | None = None) -> Dataset:
    """The sales, plan and items. Series in ``stock`` are known to be live."""
    files = {
        name: getattr(settings, name) for name in ("plan", "items", "stock_history", "seasons", "bundles")
    }
    with step("Reading"):
        return Dataset.read(settings.sales, stock=stock, **files, **settings.part(ReadOptions))


def horizon_of(settings: FitSettings, panel: Panel) -> int:
    """The horizon asked for; or else that of the saved model; or else the usual one."""
    saved = getattr(settings, "load_model", None)
    horizon = settings.horizon or (saved and SavedModel.horizon_in(saved)) or DEFAULT_HORIZON[panel.freq]
    check_horizon(panel, horizon)
    return horizon


def prepared(settings: DataSettings, panel: Panel, horizon: int) -> Panel:
    """The panel as models should see it: with the country's holidays."""
    return with_holidays(panel, settings.country, horizon) if settings.country else panel


def forecast_run(
    settings: ForecastSettings, dataset: Dataset, horizon: int | None = None, holdout: int = 0
) -> Run:
    """Forecast the reading's panel, with the overrides, scenarios and groups that were asked for."""
    groups, corrections = grouping(dataset.panel, settings), Corrections.read(settings, dataset)
    run = model_run(settings, dataset, horizon, holdout)
    run = corrections.applied(run, run.saved.adopt)
    return replace(run, groups=run.forecast.aggregate(*groups, run.seed)) if groups else run


def model_run(
    settings: ForecastSettings, dataset: Dataset, horizon: int | None = None, holdout: int = 0
) -> Run:
    """Fit or load the model, and forecast with it. Its backtests span at least ``holdout`` periods."""
    horizon = horizon or horizon_of(settings, dataset.panel)
    if settings.load_model is None:
        options: dict[str, Any] = settings.part(FitOptions) | {"horizon": horizon}
        forecaster = Forecaster(settings.model, country=settings.country, **options).fit(
            dataset, holdout=holdout
        )
    else:
        forecaster = Forecaster.load(settings.load_model, history=False)
        asked = None if settings.model == "auto" else label_of(settings.chosen_model())
        forecaster.saved.check(dataset.panel, horizon, asked, settings.country)
        forecaster.options, forecaster.model = FitOptions(horizon=horizon), settings.chosen_model()
    forecast = forecaster.predict(dataset)
    context = cast(ForecastContext, forecast.context)
    idle = unused_notices(settings, forecaster.model, context.panel) if settings.load_model is None else ()
    return Run(
        notices=(*context.notices, *idle),
        dataset=dataset,
        panel=context.panel,
        saved=forecaster.saved,
        forecast=forecast,
        folds=forecaster.folds,
        baselines=baseline_folds(forecaster.folds),
        quantiles=tuple(sorted(set(settings.quantiles))),
        seed=context.seed,
    )


def grouping(panel: Panel, settings: ForecastSettings) -> tuple[Ints, pl.DataFrame] | None:
    """Each series' group under ``by``, and the groups' keys."""
    if not settings.by:
        return None
    if [name.lower() for name in settings.by] == ["total"] and "total" not in map(
        str.lower, panel.items.columns
    ):
        return panel.groups([]), pl.DataFrame({"group": ["total"]})
    columns = list(dict.fromkeys(column_called(panel.items, name) for name in settings.by))
    groups = panel.groups(columns)
    return groups, panel.items.select(pl.col(columns).cast(pl.String))[
        np.unique(groups, return_index=True)[1]
    ]


def baseline_folds(folds: tuple[Fold, ...]) -> dict[str, tuple[Fold, ...]]:
    """The simple models at the same cut-offs, scored on the same periods."""
    return {
        model.name: tuple(
            Fold(
                f.history,
                fit_pipeline(model, f.history, f.forecast.horizon, plain=True).predict(f.history),
                f.actual,
            )
            for f in folds
        )
        for model in ((Mean(), Naive(), SeasonalNaive()) if folds else ())
    }
