"""The `Forecaster`: it runs any model in the forecasting pipeline, from a `Dataset` to a `Forecast`."""

import os
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, Self

from pydantic import Field

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.options import Options, PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.core.progress import step
from shelfcast.core.selection import Which
from shelfcast.ensembles.auto import Effort
from shelfcast.evaluation.folds import Fold
from shelfcast.features.calendar import check_country, event_notices, with_holidays
from shelfcast.features.named_seasons import season_notices
from shelfcast.forecasting.checks import check_horizon, plan_notices, silent_end_notices
from shelfcast.forecasting.overrides import apply_overrides
from shelfcast.forecasting.pipeline import Errors, Trained, train
from shelfcast.forecasting.postprocessing import ForecastPipeline
from shelfcast.forecasting.saved_model import SavedModel
from shelfcast.io.dataset import Dataset, as_dataset
from shelfcast.io.override_files import read_overrides
from shelfcast.stages.model_choice import SEEDS, choose_model, label_of
from shelfcast.storage.atomic_folder import Published

DEFAULT_HORIZON = {Freq.DAY: 28, Freq.WEEK: 13, Freq.MONTH: 6, Freq.QUARTER: 4, Freq.YEAR: 3}


class FitOptions(Options):
    """The options of a fit."""

    horizon: int | None = Field(
        default=None,
        ge=1,
        description="Periods to forecast. Default: 28 days, 13 weeks, 6 months, 4 quarters or 3 years.",
    )
    effort: Effort | None = Field(
        default=None,
        description="With fast, the default model is its pretrained prior alone. Default: normal.",
    )
    errors: Errors = Field(
        default="backtest", description="Take the intervals from backtests or from the model's formulas."
    )
    seed: int | None = Field(
        default=None, ge=0, lt=SEEDS, description="Seeds all that is random. Default: 0."
    )


class Forecaster:
    """Fits a model, backtests and calibrates it, and forecasts with it.

    ``model`` is a name such as "ets" or "arima:p=1,d=1", or an object from `shelfcast.models`. ``country``
    adds its holidays. After `fit`, ``folds`` holds the backtests.

    >>> import polars as pl
    >>> sales = pl.DataFrame({"sku": "A", "month": ["Jan 2025", "Feb 2025"], "sales": [10, 14]})
    >>> Forecaster(model="mean", horizon=1).fit(sales).predict().to_frame()["mean"].item()
    12.0
    """

    def __init__(
        self,
        model: str | Model = "auto",
        horizon: int | None = None,
        *,
        country: str | None = None,
        effort: Effort | None = None,
        errors: Errors = "backtest",
        seed: int | None = None,
    ) -> None:
        given = {"horizon": horizon, "effort": effort, "errors": errors, "seed": seed}
        self.options, self.country = FitOptions.checked("Forecaster", given), country
        self.model = choose_model(model, seed=self.options.seed, effort=self.options.effort)
        self._any_model = (
            model == "auto"
        )  # the default, which does not rule out a saved model of another kind
        if country:
            check_country(country)
        self.folds: tuple[Fold, ...] = ()
        self.holdout_model: Fitted | None = None
        self._saved: SavedModel | None = None
        self._history: Dataset | None = None
        self._panel: Panel | None = None  # the history as the model saw it
        self._notices: tuple[Notice, ...] = ()
        self._filters: tuple[tuple[Which, dict[str, object]], ...] = ()

    @property
    def is_fitted(self) -> bool:
        return self._saved is not None

    @property
    def saved(self) -> SavedModel:
        """The fitted model, with what it must find again in later data."""
        if self._saved is None:
            raise InputError("This Forecaster is not fitted yet. Call fit with the sales first.")
        return self._saved

    def fit(self, data: Dataset | PathOrFrame, *, holdout: int = 0, **read_options: Any) -> Self:
        """Learn from a dataset, or from sales that are read as `Dataset.read` does with the ``read_options``.

        The backtests span at least ``holdout`` periods, if that leaves half of the history to learn from.
        """
        dataset = as_dataset(data, **read_options)
        horizon, panel = self.horizon_for(dataset.panel), self.prepare(dataset)
        trained = self.train(panel, holdout)
        self.folds, self.holdout_model = trained.folds, trained.holdout_model
        if isinstance(self.holdout_model, ForecastPipeline) and isinstance(trained.fitted, ForecastPipeline):
            self.holdout_model = replace(self.holdout_model, calibration=trained.fitted.calibration)
        self._saved = SavedModel.of(trained.fitted, label_of(self.model), panel, horizon, self.country)
        self._history, self._panel, self._notices = dataset, panel, trained.notices
        return self

    def reuse(self, folder: str | os.PathLike[str]) -> Self:
        """Take the saved model in a folder in place of a fit. It must agree with the options given here."""
        self._saved = SavedModel.load(folder)
        self._saved.check_options(None if self._any_model else label_of(self.model), self.country)
        self.options = self.options.model_copy(update={"horizon": self.options.horizon or self.saved.horizon})
        return self

    def horizon_for(self, panel: Panel) -> int:
        """The horizon that was asked for, or else the default for the panel's periods."""
        horizon = self.options.horizon or DEFAULT_HORIZON[panel.freq]
        check_horizon(panel, horizon)
        return horizon

    def with_min_horizon(self, panel: Panel, periods: int) -> Self:
        """A copy that forecasts the panel at least this many periods ahead."""
        other = copy(self)
        other.options = self.options.model_copy(update={"horizon": max(periods, self.horizon_for(panel))})
        check_horizon(panel, max(periods, 1))
        return other

    def prepare(self, dataset: Dataset) -> Panel:
        """The dataset's panel as the model sees it, with the country's holidays."""
        panel = dataset.panel
        return with_holidays(panel, self.country, self.horizon_for(panel)) if self.country else panel

    def train(self, panel: Panel, holdout: int = 0) -> Trained:
        """Fit to a panel from `prepare`, or to its earlier periods, and leave this forecaster as it is."""
        return train(self.model, panel, self.horizon_for(panel), self.options.errors, holdout)

    def predict(
        self,
        data: Dataset | PathOrFrame | None = None,
        *,
        overrides: PathOrFrame | None = None,
        **read_options: Any,
    ) -> Forecast:
        """Forecast what follows the history that was fitted on, or what follows ``data``, with no new fit.

        ``overrides`` is a table of the planner's corrections.
        """
        saved, dataset = self.saved, self._dataset(data, read_options)
        horizon, same = self.options.horizon or saved.horizon, dataset is self._history
        if same and self._panel is not None:
            panel, notices = self._panel, self._notices
        else:
            saved.check(dataset.panel, horizon)
            panel, notices = saved.adopt(dataset.panel), saved.notices(dataset.panel)
        with step("Forecasting"):
            forecast = saved.fitted.predict(panel).head(horizon)
        if overrides is not None:
            overridden = apply_overrides(forecast, panel, read_overrides(overrides, panel, dataset.options))
            forecast, notices = overridden.final, (*notices, *overridden.notices)
        warnings = [*season_notices(panel, horizon), *event_notices(panel, horizon)]
        warnings += [*silent_end_notices(panel), *plan_notices(panel, horizon)]
        context = replace(
            dataset.context(),
            panel=panel,
            holdout_model=self.holdout_model if same else None,
            holdout_start=self.folds[0].cutoff if self.folds else 0,
            seed=self.model.seed,
            notices=(*warnings, *notices, *dataset.notices),
        )
        forecast = replace(forecast, context=context)
        for which, named in self._filters:
            forecast = forecast.filter(which, **named)
        return forecast

    def filter(self, which: Which = None, /, **named: object) -> Self:
        """A forecaster that gives only these series' forecasts. They still learn from all the others."""
        other = copy(self)
        other._filters += ((which, named),)
        return other

    def save(self, folder: str | os.PathLike[str], *, history: bool = True) -> Published:
        """Keep the fitted model and, unless ``history`` is false, the sales that it was fitted on."""
        return self.saved.save(folder, self._history.to_values() if history and self._history else None)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, history: bool = True) -> Self:
        """What `save` or the option ``save_model`` kept. Without a history, `predict` needs its ``data``."""
        saved = SavedModel.load(folder)
        forecaster = cls(horizon=saved.horizon, country=saved.country)
        with suppress(InputError):  # a user's own model has no name to be made from; it matters only to `fit`
            forecaster.model = choose_model(saved.label)
        forecaster._saved = saved
        if history and (values := SavedModel.history_in(folder)):
            forecaster._history = Dataset.from_values(values)
        return forecaster

    def _dataset(self, data: Dataset | PathOrFrame | None, read_options: dict[str, Any]) -> Dataset:
        if data is not None and not isinstance(data, Dataset) and self._history:
            read_options = self._history.options.settings() | read_options
        if data is not None:
            return as_dataset(data, **read_options)
        if self._history is None:
            raise InputError(
                "This model was saved without its history. Give predict the sales to forecast from."
            )
        return self._history

    def __repr__(self) -> str:
        if self._saved is None:
            return f"<Forecaster with {label_of(self.model)}, not fitted>"
        return f"<Forecaster with {self._saved.label}, fitted up to {self._saved.fitted_until}>"
