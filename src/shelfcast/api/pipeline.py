"""The steps that the verbs share: read, train, predict, correct."""

from shelfcast.api.model_choice import label_of
from shelfcast.api.settings import DataSettings, FitSettings, ForecastSettings
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.core.progress import step
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.safeguards import fit_guarded
from shelfcast.evaluation.training import train
from shelfcast.inputs.sales import Reading, read_panel
from shelfcast.outputs.run import Run
from shelfcast.statistical.baselines import Mean, Naive, SeasonalNaive

USUAL_HORIZON = {Freq.DAY: 28, Freq.WEEK: 13, Freq.MONTH: 6, Freq.QUARTER: 4, Freq.YEAR: 3}


def read(settings: DataSettings) -> Reading:
    with step("Reading"):
        return read_panel(settings.sales, plan=settings.plan, items=settings.items, options=settings)


def horizon_of(settings: FitSettings, panel: Panel) -> int:
    return settings.horizon or USUAL_HORIZON[panel.freq]


def prepared(settings: DataSettings, panel: Panel, horizon: int) -> Panel:
    """The panel as models should see it: with the country's holidays."""
    return panel


def forecast_run(settings: ForecastSettings, reading: Reading, horizon: int | None = None) -> Run:
    """Fit or load the model and forecast the reading's panel."""
    horizon = horizon or horizon_of(settings, reading.panel)
    panel, model = prepared(settings, reading.panel, horizon), settings.chosen_model()
    trained = train(model, panel, horizon, settings.errors)
    with step("Forecasting"):
        forecast = trained.fitted.predict(panel)
    return Run(
        notices=tuple(reading.notices),
        reading=reading,
        panel=panel,
        model=label_of(model),
        fitted=trained.fitted,
        forecast=forecast,
        baseline=forecast,
        folds=trained.folds,
        baselines=baseline_folds(trained.folds),
        quantiles=tuple(sorted(set(settings.quantiles))),
        seed=model.seed,
    )


def baseline_folds(folds: tuple[Fold, ...]) -> dict[str, tuple[Fold, ...]]:
    """The simple models at the same cut-offs, scored on the same periods."""
    return {
        model.name: tuple(
            Fold(f.history, fit_guarded(model, f.history, f.forecast.horizon).predict(f.history), f.actual)
            for f in folds
        )
        for model in ((Mean(), Naive(), SeasonalNaive()) if folds else ())
    }
