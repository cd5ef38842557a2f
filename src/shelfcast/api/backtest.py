"""The `backtest` verb."""

from pydantic import Field, InstanceOf

from shelfcast.api.model_choice import choose_model, label_of
from shelfcast.api.pipeline import horizon_of, prepared, read
from shelfcast.api.settings import FitSettings
from shelfcast.api.verb import verb
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.model import Model
from shelfcast.core.options import Repeated
from shelfcast.core.panel import Panel
from shelfcast.evaluation import training
from shelfcast.evaluation.folds import cutoffs
from shelfcast.outputs.backtest import Backtest


class BacktestSettings(FitSettings):
    model: Repeated[str | InstanceOf[Model]] | InstanceOf[Model] = Field(
        default=("auto", "mean", "naive", "seasonal-naive"), description="A model to try. May be repeated."
    )
    folds: int = Field(default=3, ge=1, le=200, description="How many past cut-offs to forecast from.")

    def chosen_models(self) -> dict[str, Model]:
        """The models by their labels. Names without settings may share one word: ``ets,theta``."""
        choices = [
            part
            for choice in ([self.model] if isinstance(self.model, Model) else self.model)
            for part in (choice.split(",") if isinstance(choice, str) and ":" not in choice else [choice])
        ]
        models = [choose_model(choice, seed=self.seed, effort=self.effort) for choice in choices]
        if not models:
            raise InputError("No model was given. Name one or more, as in --model ets --model auto.")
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
    models, reading = settings.chosen_models(), read(settings)
    horizon = horizon_of(settings, reading.panel)
    panel = prepared(settings, reading.panel, horizon)
    notices = (*_shortfalls(panel, horizon, settings.folds), *reading.notices)
    folds = {
        label: training.backtest(model, panel, horizon, settings.folds, settings.errors)
        for label, model in models.items()
    }
    return Backtest(notices=notices, reading=reading, folds=folds)


def _shortfalls(panel: Panel, horizon: int, asked: int) -> list[Notice]:
    """Where the history is too short for the test that was asked for."""
    length, possible = len(panel.periods), cutoffs(len(panel.periods), horizon, asked)
    if not possible:
        raise InputError(f"A backtest needs at least 3 {panel.freq}s of sales, and there are {length}.")
    reach, notices = length - possible[0], []
    if len(possible) < asked:
        notices.append(
            Notice("few-folds", f"The history has room for {len(possible)} of the {asked} cut-offs.")
        )
    if reach < horizon:
        message = f"The history is too short to test more than {reach} of the {horizon} {panel.freq}s ahead."
        notices.append(Notice("horizon-untested", message))
    return notices
