"""The steps that the verbs share: read, train, predict, correct."""

from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.api.corrections import Corrections
from shelfcast.api.model_choice import label_of
from shelfcast.api.settings import DataSettings, FitSettings, ForecastSettings
from shelfcast.api.unused import unused_notices
from shelfcast.core.arrays import Ints
from shelfcast.core.errors import Notice
from shelfcast.core.model import Fitted
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.core.progress import step
from shelfcast.core.states import State
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.safeguards import Guarded, fit_guarded
from shelfcast.evaluation.training import train
from shelfcast.features.calendar import event_notices, with_holidays
from shelfcast.features.named_seasons import season_notices, with_seasons
from shelfcast.inputs.keys import panel_column
from shelfcast.inputs.limits import check_horizon
from shelfcast.inputs.plan import plan_notices
from shelfcast.inputs.record import Reading
from shelfcast.inputs.sales import read_panel
from shelfcast.inputs.season_profiles import read_profiles
from shelfcast.inputs.table import read_table
from shelfcast.outputs.run import Run
from shelfcast.outputs.saved_models import SavedModel
from shelfcast.statistical.baselines import Mean, Naive, SeasonalNaive

USUAL_HORIZON = {Freq.DAY: 28, Freq.WEEK: 13, Freq.MONTH: 6, Freq.QUARTER: 4, Freq.YEAR: 3}


def read(settings: DataSettings, stock: PathOrFrame | None = None) -> Reading:
    """The panel of the sales, plan and items. Series in ``stock`` are known to be live."""
    with step("Reading"):
        reading = read_panel(
            settings.sales,
            plan=settings.plan,
            items=settings.items,
            stock_history=settings.stock_history,
            stock=stock,
            options=settings,
        )
        return with_named_seasons(settings, reading)


def with_named_seasons(settings: DataSettings, reading: Reading) -> Reading:
    """The reading with the table of seasons, and with the names in ``season_like`` checked."""
    profiles = {}
    if settings.seasons is not None:
        profiles = read_profiles(read_table(settings.seasons, "seasons", reading.options, reading.record))
    return replace(reading, panel=with_seasons(reading.panel, profiles))


def horizon_of(settings: FitSettings, panel: Panel) -> int:
    """The horizon asked for; or else that of the saved model; or else the usual one."""
    saved = getattr(settings, "load_model", None)
    horizon = settings.horizon or (saved and SavedModel.horizon_in(saved)) or USUAL_HORIZON[panel.freq]
    check_horizon(panel, horizon)
    return horizon


def prepared(settings: DataSettings, panel: Panel, horizon: int) -> Panel:
    """The panel as models should see it: with the country's holidays."""
    return with_holidays(panel, settings.country, horizon) if settings.country else panel


def forecast_run(
    settings: ForecastSettings, reading: Reading, horizon: int | None = None, holdout: int = 0
) -> Run:
    """Forecast the reading's panel, with the overrides, scenarios and groups that were asked for."""
    groups, corrections = grouping(reading.panel, settings), Corrections.read(settings, reading)
    run = model_run(settings, reading, horizon, holdout)
    run = corrections.applied(run, run.saved.adopt)
    return replace(run, groups=run.forecast.pooled(*groups, run.seed)) if groups else run


def model_run(
    settings: ForecastSettings, reading: Reading, horizon: int | None = None, holdout: int = 0
) -> Run:
    """Fit or load the model, and forecast with it. Its backtests span at least ``holdout`` periods."""
    rehearsal: Fitted | None = None
    folds: tuple[Fold, ...] = ()
    notices: tuple[Notice, ...] = ()
    horizon = horizon or horizon_of(settings, reading.panel)
    if settings.load_model is None:
        model, panel = settings.chosen_model(), prepared(settings, reading.panel, horizon)
        trained = train(model, panel, horizon, settings.errors, holdout)
        saved = SavedModel.of(trained.fitted, label_of(model), panel, horizon, settings.country)
        folds, seed, rehearsal = trained.folds, model.seed, trained.rehearsal
        if isinstance(rehearsal, Guarded) and isinstance(trained.fitted, Guarded):
            rehearsal = replace(rehearsal, calibration=trained.fitted.calibration)
        notices = (*trained.notices, *unused_notices(settings, model, panel))
    else:
        saved, seed = SavedModel.load(settings.load_model), settings.seed or 0
        asked = None if settings.model == "auto" else label_of(settings.chosen_model())
        saved.check(reading.panel, horizon, asked, settings.country)
        panel = saved.adopt(reading.panel)
        notices = saved.notices(reading.panel)
    with step("Forecasting"):
        forecast = saved.fitted.predict(panel).head(horizon)
    unseen = (*season_notices(panel, horizon), *event_notices(panel, horizon))
    return Run(
        notices=(*unseen, *_silent_end(panel), *plan_notices(panel, horizon), *notices, *reading.notices),
        reading=reading,
        panel=panel,
        saved=saved,
        forecast=forecast,
        folds=folds,
        baselines=baseline_folds(folds),
        rehearsal=rehearsal,
        quantiles=tuple(sorted(set(settings.quantiles))),
        seed=seed,
    )


def _silent_end(panel: Panel) -> tuple[Notice, ...]:
    """A warning if the last periods have rows for the whole shop, but no sale, and were set aside."""
    unknown, shown = (
        (panel.states == State.UNKNOWN).any(axis=0),
        (panel.states <= State.SOLD_NONE).any(axis=0),
    )
    last = int(np.flatnonzero(shown).max(initial=-1))
    if last < 0 or not unknown[last + 1 :].any():
        return ()
    message = (
        f"Nothing at all sold after {panel.periods.ends(last)}. The shop is taken to have been closed, or "
        "the file to be not yet filled in, so these periods do not lower the forecast. If they truly had no "
        "demand, add --gaps zero."
    )
    return (Notice("silent-end", message),)


def grouping(panel: Panel, settings: ForecastSettings) -> tuple[Ints, pl.DataFrame] | None:
    """Each series' group under ``by``, and the groups' keys."""
    if not settings.by:
        return None
    if [name.lower() for name in settings.by] == ["total"] and "total" not in map(
        str.lower, panel.items.columns
    ):
        return panel.groups([]), pl.DataFrame({"group": ["total"]})
    columns = list(dict.fromkeys(panel_column(panel, name) for name in settings.by))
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
                fit_guarded(model, f.history, f.forecast.horizon, plain=True).predict(f.history),
                f.actual,
            )
            for f in folds
        )
        for model in ((Mean(), Naive(), SeasonalNaive()) if folds else ())
    }
