"""The `backtest` verb."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import Field, InstanceOf

from shelfcast.api.distributed import Partitioned, read_or_survey
from shelfcast.api.distributed.merging import SentFolds, joined_folds
from shelfcast.api.distributed.worker import Done
from shelfcast.api.pipeline import read
from shelfcast.api.settings import FitSettings
from shelfcast.api.verb import verb
from shelfcast.core.arrays import Ints
from shelfcast.core.column_names import among
from shelfcast.core.compiled import in_threads
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.model import Model
from shelfcast.core.option_names import option
from shelfcast.core.options import Repeated
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Periods
from shelfcast.core.selection import column_called
from shelfcast.core.text import listed
from shelfcast.ensembles.per_group import PerGroup
from shelfcast.evaluation.folds import Fold, cutoffs
from shelfcast.evaluation.metrics import ErrorSums
from shelfcast.forecasting import pipeline
from shelfcast.forecasting.cold_start_backtest import Holdout
from shelfcast.io.dataset import Dataset
from shelfcast.models.cold_start.baselines import MedianLaunch, NearestLaunches
from shelfcast.results.backtest import Backtest, LaunchBacktest
from shelfcast.stages.model_choice import choose_model, label_of

DEFAULT_MODELS = ("auto", "mean", "naive", "seasonal-naive")


class BacktestSettings(FitSettings):
    model: Repeated[str | InstanceOf[Model]] | InstanceOf[Model] = Field(
        default=DEFAULT_MODELS, description="A model to try. May be repeated."
    )
    folds: int = Field(default=3, ge=1, le=200, description="How many past cut-offs to forecast from.")
    launches: bool = Field(
        default=False, description="Hold out whole launches, and score the first six periods of each."
    )
    drop: Repeated[str] = Field(
        default=(), description="Also try without this attribute or driver; a,b drops both. May be repeated."
    )
    per_group: Repeated[str] = Field(
        default=(), description="Also try one model for each value of this column. May be repeated."
    )

    def chosen_models(self) -> dict[str, Model]:
        """The models by their labels. Names without settings may share one word: ``ets,theta``."""
        choices = [
            part
            for choice in ([self.model] if isinstance(self.model, Model) else self.model)
            for part in (choice.split(",") if isinstance(choice, str) and ":" not in choice else [choice])
        ]
        models = [choose_model(choice, seed=self.seed, effort=self.effort) for choice in choices]
        if not models:
            raise InputError(
                f"No model was given. Name one or more, as in {option('model', ['ets', 'auto'])}."
            )
        labels = [label_of(model) for model in models]
        return {
            label if label not in labels[:place] else f"{label} ({place + 1})": model
            for place, (label, model) in enumerate(zip(labels, models, strict=True))
        }


@verb(BacktestSettings)
def backtest(settings: BacktestSettings) -> Backtest:
    """Forecast from past cut-offs, seeing only what was known then, and score the models side by side.

    >>> import polars as pl
    >>> sales = pl.DataFrame({"sku": "A", "year": range(2011, 2021), "sales": range(10, 110, 10)})
    >>> result = backtest(sales, model=["naive", "mean"], horizon=1, folds=1)
    >>> result.to_frame().select("model", "wape").rows()
    [('naive', 0.1), ('mean', 0.35)]
    """
    models = settings.chosen_models()
    if settings.launches and (settings.cluster or (settings.split or "none").lower() != "none"):
        raise InputError(
            f"{option('launches')} learns from all launches together, so it cannot be split into parts. "
            f"Leave out {option('split')} and {option('cluster')}."
        )
    dataset, parts = (read(settings), None) if settings.launches else read_or_survey(settings)
    forecaster = settings.forecaster_of(next(iter(models.values())))
    horizon = forecaster.horizon_for(dataset.panel)
    if settings.launches:
        holdout = Holdout.from_panel(forecaster.prepare(dataset), horizon, settings.folds)
        return _on_launches(settings, models, dataset, holdout)
    notices = _shortfalls(parts.clock if parts else dataset.panel.periods, horizon, settings.folds)
    if parts:
        return _in_parts(parts, parts.sent(settings, "model", "folds", "drop", "per_group"), notices)
    folds = _folds(settings, dataset)
    return Backtest(notices=(*notices, *dataset.notices), dataset=dataset, folds=folds, errors=_errors(folds))


def _folds(settings: BacktestSettings, dataset: Dataset) -> dict[str, tuple[Fold, ...]]:
    models, folds = settings.chosen_models(), {}
    forecaster = settings.forecaster_of(next(iter(models.values())))
    horizon, panel = forecaster.horizon_for(dataset.panel), forecaster.prepare(dataset)
    for label, (model, seen) in _variants(settings, models, panel).items():
        found = pipeline.backtest(model, seen, horizon, settings.folds, settings.errors)
        # A dropped driver may show which periods were closed, so all models are scored on the full panel.
        folds[label] = found if seen is panel else tuple(_scored_on(panel, fold) for fold in found)
    panel.forget()
    return folds


def _errors(folds: dict[str, tuple[Fold, ...]]) -> dict[str, ErrorSums]:
    return dict(zip(folds, in_threads(ErrorSums.from_folds, list(folds.values())), strict=True))


def _in_parts(parts: Partitioned, settings: BacktestSettings, notices: list[Notice]) -> Backtest:
    with parts.work_folder() as folder:
        jobs = [partial(_of_part, settings, shown) for shown in parts.within(parts.shown)]
        done, dataset = parts.map("Scoring the parts", jobs, folder), parts.shown_dataset(folder)
    places, labels = parts.places(parts.shown), list(done[0].value[0])
    return Backtest(
        notices=(*notices, *parts.notices(done, "charts")),
        dataset=dataset,
        folds={n: joined_folds([part.value[0][n] for part in done], places, dataset.panel) for n in labels},
        errors={n: ErrorSums.joined([part.value[1][n] for part in done], parts.rows) for n in labels},
    )


def _of_part(
    settings: BacktestSettings, shown: Ints, dataset: Dataset, folder: Path
) -> Done[tuple[dict[str, SentFolds], dict[str, ErrorSums]]]:
    folds = _folds(settings, dataset)
    sent = {label: SentFolds.from_folds(each, dataset.panel, shown) for label, each in folds.items()}
    return Done((sent, _errors(folds)), dataset.notices)


def _on_launches(
    settings: BacktestSettings, models: dict[str, Model], dataset: Dataset, holdout: Holdout
) -> Backtest:
    if settings.model == DEFAULT_MODELS:  # the simple rules cannot forecast a launch by themselves
        models = dict(list(models.items())[:1])
    tried = _variants(settings, models, holdout.panel)
    tried |= {model.name: (model, holdout.panel) for model in (MedianLaunch(), NearestLaunches())}
    trials = {label: holdout.trial(model, settings.errors, seen) for label, (model, seen) in tried.items()}
    folds = {label: trial.folds for label, trial in trials.items()}
    return LaunchBacktest(
        notices=dataset.notices, dataset=dataset, folds=folds, errors=_errors(folds), trials=trials
    )


def _variants(
    settings: BacktestSettings, models: dict[str, Model], panel: Panel
) -> dict[str, tuple[Model, Panel]]:
    """By label, each model to try and the panel that it sees."""
    groups = [column_called(panel.items, name) for name in settings.per_group]
    reduced = dict(_without(panel, [name.strip() for name in names.split(",")]) for names in settings.drop)
    found = {}
    for place, (label, model) in enumerate(models.items()):
        found[label] = model, panel
        if place == 0 or settings.model != DEFAULT_MODELS:
            found |= {f"{label} without {names}": (model, seen) for names, seen in reduced.items()}
            found |= {f"{label} per {column}": (PerGroup(model, by=column), panel) for column in groups}
    return found


def _without(panel: Panel, wanted: list[str]) -> tuple[str, Panel]:
    """The columns' own names, and the panel without those attributes and drivers."""
    attributes = [column for column in panel.attributes.columns if column not in panel.key_names]
    droppable, dropped = (
        list(dict.fromkeys([*attributes, *(driver.name for driver in panel.drivers)])),
        list[str](),
    )
    for name in wanted:
        if not (found := among(droppable, [name])):
            choices = f"Choose from {listed(droppable, 30, 'or')}." if droppable else "These files have none."
            raise InputError(
                f"{option('drop')} takes an attribute or a driver, and '{name}' is neither. {choices}"
            )
        dropped += found
    drivers = tuple(driver for driver in panel.drivers if driver.name not in dropped)
    return ",".join(dropped), replace(panel, items=panel.items.drop(dropped, strict=False), drivers=drivers)


def _scored_on(panel: Panel, fold: Fold) -> Fold:
    return Fold.from_forecast(panel, panel.until(fold.cutoff), fold.forecast, fold.seconds)


def _shortfalls(periods: Periods, horizon: int, asked: int) -> list[Notice]:
    """Where the history is too short for the test that was asked for."""
    length, possible = len(periods), cutoffs(len(periods), horizon, asked)
    if not possible:
        raise InputError(f"A backtest needs at least 3 {periods.freq}s of sales, and there are {length}.")
    reach, notices = length - possible[0], []
    if len(possible) < asked:
        notices.append(
            Notice("few-folds", f"The history has room for {len(possible)} of the {asked} cut-offs.")
        )
    if reach < horizon:
        message = (
            f"The history is too short to test more than {reach} of the {horizon} {periods.freq}s ahead."
        )
        notices.append(Notice("horizon-untested", message))
    return notices
