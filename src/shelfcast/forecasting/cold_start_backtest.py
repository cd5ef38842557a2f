"""Backtests on whole launches that came after everything a model was fitted on."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.errors import InputError
from shelfcast.core.model import Fitted, Model
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.core.progress import tracked
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.metrics import DECILES, pinball
from shelfcast.features.life_cycle import launch_periods
from shelfcast.forecasting.pipeline import Errors, train
from shelfcast.forecasting.postprocessing import ForecastPipeline
from shelfcast.models.cold_start.baselines import ColdStartBaseline

SCORED = 6  # periods from each launch; weeks, where sales are by day
REVEALED = (0, 1, 2, 4)  # periods of sales shown, which leaves the same two to score
LEARNED_SHARE = 0.25  # of the history, at least, comes before the first cut-off
MAX_COHORTS = 3  # launch periods, for each cut-off, whose first sales are revealed


class Scored(NamedTuple):
    """The periods of a fold that were scored. A launch is ``local`` if another location already sold it."""

    series: Ints
    local: Bools
    actual: Floats
    mean: Floats
    deciles: Floats

    @classmethod
    def from_fold(cls, fold: Fold) -> "Scored":
        rows = np.flatnonzero(~np.isnan(fold.actual).all(axis=1))
        forecast, at = fold.forecast.select(rows), np.nonzero(~np.isnan(fold.actual[rows]))
        series, deciles = rows[at[0]], forecast.quantiles(DECILES)[at]
        return cls(
            series, _sold_elsewhere(fold.history)[series], fold.actual[rows][at], forecast.mean[at], deciles
        )


@dataclass(frozen=True, eq=False)
class LaunchTrial:
    """A model's ``folds`` on the launches held out, and by the count of periods ``revealed`` after a launch,
    how it did on the same later periods."""

    folds: tuple[Fold, ...]
    revealed: dict[int, list[Scored]]


@dataclass(frozen=True, eq=False)
class Holdout:
    """At each of the ``cutoffs``, the launches of the next ``reach`` periods are forecast as new items.

    The ``panel`` has a ``launch_date`` for every launch, as the items file would have had.

    >>> late = [np.nan] * 10 + [5] * 10
    >>> Holdout.from_panel(Panel.from_arrays([[5] * 20, late]), reach=4, count=3).cutoffs
    (7,)
    """

    panel: Panel
    launch: Floats
    reach: int
    cutoffs: tuple[int, ...]

    @classmethod
    def from_panel(cls, panel: Panel, reach: int, count: int) -> "Holdout":
        launch = np.where(panel.started, launch_periods(panel), np.nan)
        earliest = max(
            int((~np.isnan(panel.demand)).any(axis=0).argmax()) + 2, int(LEARNED_SHARE * len(panel.periods))
        )
        stop, cutoffs = len(panel.periods) - SCORED * _unit(panel) + 1, list[int]()
        while len(cutoffs) < count and len(open_ := launch[(launch >= earliest) & (launch < stop)]):
            stop = max(int(open_.max()) + 1 - reach, earliest)
            cutoffs.insert(0, stop)
        if not cutoffs:
            raise InputError(
                f"No launch can be held out: none came after {panel.periods.date_of(earliest - 1)} and has "
                f"{SCORED * _unit(panel)} {panel.freq}s of sales since. Give a launch_date in "
                f"{option('items')}, or a longer history."
            )
        days = panel.periods.starts(np.nan_to_num(launch).astype(np.int64))
        inferred = pl.Series("launch_date", np.where(launch >= cutoffs[0], days, np.datetime64("NaT", "D")))
        dates = panel.items.get_column("launch_date", default=inferred).fill_null(inferred)
        return cls(replace(panel, items=panel.items.with_columns(dates)), launch, reach, tuple(cutoffs))

    def trial(self, model: Model, errors: Errors, panel: Panel | None = None) -> LaunchTrial:
        """``panel`` is what the model may see, if that is less than all."""
        panel, unit = panel or self.panel, _unit(self.panel)
        folds, shown = [], () if isinstance(model, ColdStartBaseline) else REVEALED
        revealed = {seen * unit: list[Scored]() for seen in shown}
        stops = (*self.cutoffs[1:], len(panel.periods) - SCORED * unit + 1)
        for cutoff, stop in tracked(f"Scoring {model.name}", list(zip(self.cutoffs, stops, strict=True))):
            start, history = time.perf_counter(), panel.until(cutoff)
            held = (self.launch >= cutoff) & (self.launch < min(stop, cutoff + self.reach))
            horizon = self.reach + SCORED * unit - 1
            fitted = (
                ForecastPipeline(model.fit(history, horizon), plain=True)
                if isinstance(model, ColdStartBaseline)
                else train(model, history, horizon, errors).fitted
            )
            folds.append(replace(self._fold(fitted, history, held, 0), seconds=time.perf_counter() - start))
            periods, counts = np.unique(self.launch[held].astype(np.int64), return_counts=True)
            for at in periods[np.argsort(-counts, kind="stable")[:MAX_COHORTS]]:
                for seen, found in revealed.items():
                    cohort = held & (self.launch == at)
                    fold = self._fold(fitted, panel.until(at + seen), cohort, REVEALED[-1] * unit)
                    found.append(Scored.from_fold(fold))
        return LaunchTrial(tuple(folds), revealed)

    def _fold(self, fitted: Fitted, history: Panel, held: Bools, first_age: int) -> Fold:
        forecast = fitted.predict(history)
        ahead = len(history.periods) + np.arange(forecast.horizon)
        age = ahead - self.launch[:, None]
        scored = held[:, None] & (age >= first_age) & (age < SCORED * _unit(history))
        return Fold(
            history, forecast, np.where(scored, self.panel.actual.take(ahead, 1, mode="clip"), np.nan)
        )


def launch_scores(parts: Sequence[Scored]) -> Iterator[dict[str, object]]:
    """A row for the items new to the whole chain, and one for those that another location already sold.

    ``wape`` is that of the median forecast, ``bias`` of the mean, and ``coverage`` of the 80% interval.
    """
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    for new_to, chosen in {"chain": ~columns[1], "location": columns[1]}.items():
        if not chosen.any():
            continue
        series, _, actual, mean, quantiles = (column[chosen] for column in columns)
        errors = {
            "wape": np.abs(quantiles[:, 4] - actual),
            "bias": mean - actual,
            "pinball": pinball(actual, quantiles, DECILES),
        }
        shares = {name: float(ratio(values.sum(), actual.sum())) for name, values in errors.items()}
        coverage = float(np.mean((quantiles[:, 0] <= actual) & (actual <= quantiles[:, -1])))
        yield {"new_to": new_to, "launches": len(np.unique(series)), **shares, "coverage": coverage}


def _sold_elsewhere(history: Panel) -> Bools:
    """Series whose item had sales in another location before they had any."""
    item = history.groups([key for key in history.key_names if key != history.location])
    own = np.where(history.started, (~np.isnan(history.demand)).argmax(axis=1), np.inf)
    first = np.full(item.max() + 1, np.inf)
    np.minimum.at(first, item, own)
    return np.asarray(first[item] < np.fmin(launch_periods(history), len(history.periods)))


def _unit(panel: Panel) -> int:
    return 7 if panel.freq is Freq.DAY else 1
