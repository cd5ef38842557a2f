"""From a verb's settings to the stages, and from the stages to a `Run`."""

from dataclasses import replace
from typing import Protocol, cast

import numpy as np
import polars as pl

from shelfcast.api.corrections import Corrections
from shelfcast.api.memory import memory
from shelfcast.api.settings import DataSettings, ForecastSettings
from shelfcast.api.unused import unused_notices
from shelfcast.core.arrays import Ints
from shelfcast.core.forecast import ForecastContext
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.core.selection import column_called
from shelfcast.core.supply import Stock
from shelfcast.io.dataset import Dataset
from shelfcast.io.options import ReadOptions
from shelfcast.results.run import Run
from shelfcast.stages.forecaster import Forecaster


def read(settings: DataSettings, stock: PathOrFrame | None = None) -> Dataset:
    """The sales, plan and items. Series in ``stock`` are known to be live."""
    files = {
        name: getattr(settings, name) for name in ("plan", "items", "stock_history", "seasons", "bundles")
    }
    with step("Reading"):
        dataset = Dataset.read(settings.sales, stock=stock, **files, **settings.part(ReadOptions))
        return amend(dataset) if (amend := memory().amendments(settings.seasons)) else dataset


class Parts(Protocol):
    """Sales that are forecast a part at a time. See `api.forecast_in_parts`."""

    def run(self, horizon: int, corrections: Corrections, stock: Stock | None) -> Run:
        """What `corrected_run` gives for each part, put together."""


def forecast_run(
    settings: ForecastSettings,
    dataset: Dataset,
    min_horizon: int = 0,
    holdout: int = 0,
    *,
    parts: Parts | None = None,
    stock: Stock | None = None,
) -> Run:
    """Forecast the dataset, with the overrides, scenarios and groups that were asked for.

    The backtests span at least ``holdout`` periods. With ``parts``, the dataset is only their outline, and
    each part is told which of its series have ``stock`` on order.
    """
    forecaster = settings.forecaster().with_min_horizon(dataset.panel, min_horizon)
    groups, corrections = grouping(dataset.panel, settings), Corrections.read(settings, dataset)
    if parts is None:
        run = corrected_run(settings, forecaster, dataset, corrections, holdout)
    else:
        run = parts.run(forecaster.horizon_for(dataset.panel), corrections, stock)
    notices = (*run.notices, *corrections.notices, *(run.overridden.notices if run.overridden else ()))
    sums = run.whole_forecast.aggregate(*groups, run.seed) if groups else None
    return replace(run, notices=notices, groups=sums)


def corrected_run(
    settings: ForecastSettings,
    forecaster: Forecaster,
    dataset: Dataset,
    corrections: Corrections,
    holdout: int = 0,
) -> Run:
    """Fit the model unless it was loaded, forecast with it, and apply the corrections."""
    loaded, scenarios = forecaster.is_fitted, corrections.panels(dataset)
    forecast = (forecaster if loaded else forecaster.fit(dataset, holdout=holdout)).predict(dataset)
    context = cast(ForecastContext, forecast.context)
    context.panel.forget()
    unused = () if loaded else unused_notices(settings, forecaster.model, context.panel)
    run = Run(
        notices=(*context.notices, *unused),
        dataset=dataset,
        panel=context.panel,
        saved=forecaster.saved,
        forecast=forecast,
        folds=forecaster.folds,
        quantiles=tuple(sorted(set(settings.quantiles))),
        seed=context.seed,
    )
    return corrections.applied(run, scenarios)


def grouping(panel: Panel, settings: ForecastSettings) -> tuple[Ints, pl.DataFrame] | None:
    """Each series' group under ``by``, and the groups' keys."""
    if not settings.by:
        return None
    asked, present = ([name.lower() for name in names] for names in (settings.by, panel.items.columns))
    if asked == ["total"] and "total" not in present:
        return panel.groups([]), pl.DataFrame({"group": ["total"]})
    columns = list(dict.fromkeys(column_called(panel.items, name) for name in settings.by))
    groups, labels = panel.groups(columns), panel.items.select(pl.col(columns).cast(pl.String))
    return groups, labels[np.unique(groups, return_index=True)[1]]
