"""The result of `backtest`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import polars as pl

from shelfcast.core.tables import beside_keys, forecast_table
from shelfcast.core.text import counted
from shelfcast.evaluation.folds import Fold
from shelfcast.evaluation.metrics import METRICS, ErrorSums, scores
from shelfcast.forecasting.cold_start_backtest import LaunchTrial, Scored, launch_scores
from shelfcast.io.dataset import Dataset
from shelfcast.results.result import Result


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Backtest(Result):
    """Each model's ``folds``, by its label. All were cut off at the same periods.

    The tables come from its ``errors``. After a run in parts, those cover every series, and the folds may
    hold only the series that sell most.
    """

    dataset: Dataset
    folds: Mapping[str, tuple[Fold, ...]]
    errors: Mapping[str, ErrorSums]

    def tables(self) -> Mapping[str, pl.DataFrame]:
        return dict(self._tables)

    def forecasts(self, quantiles: tuple[float, ...] = (0.1, 0.5, 0.9)) -> pl.DataFrame:
        """Every forecast that was scored, beside the ``actual``. ``cutoff`` is the last period it saw."""
        return pl.concat(
            [
                forecast_table(fold.forecast, quantiles, actual=fold.actual).with_columns(
                    pl.col("actual").fill_nan(None), model=pl.lit(label), cutoff=pl.lit(_last_seen(fold))
                )
                for label, folds in self.folds.items()
                for fold in folds
            ],
            how="vertical_relaxed",
        )

    def plot(self, chart: str = "horizon") -> Any:
        """A Plotly figure of the models' errors. See `reporting.plots.plot_backtest`."""
        from shelfcast.reporting.plots import plot_backtest

        return plot_backtest(self.folds, chart)

    def summary(self) -> list[str]:
        first, count = next(iter(self.folds.values())), len(next(iter(self.errors.values())).keys)
        width = max(map(len, [*self.folds, "model"]))
        lines = [
            f"Forecast {counted(first[0].forecast.horizon, first[0].history.freq)} ahead from "
            f"{counted(len(first), 'cut-off')}, for {count:,} series. Lower is better, "
            "but bias should be near zero and the 80% band should cover 80%.",
            f"{'model':<{width}}     WAPE     bias  pinball coverage  seconds",
        ]
        for row in self.to_frame().iter_rows(named=True):
            lines.append(f"{row['model']:<{width}}{_shares(row)}{row['seconds']:>9.1f}")
        return lines

    def record(self) -> dict[str, Any]:
        cutoffs = [_last_seen(fold) for fold in next(iter(self.folds.values()))]
        return {"cutoffs": cutoffs, "accuracy": self.to_frame().to_dicts(), "reading": self.dataset.to_dict()}

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        return {
            "accuracy": self._overall(),
            "accuracy_by_horizon": self._scores("horizon"),
            "accuracy_by_series": self._scores("series"),
        }

    def _overall(self) -> pl.DataFrame:
        seconds = [round(sum(fold.seconds for fold in folds), 3) for folds in self.folds.values()]
        return self._scores("all").with_columns(seconds=pl.Series(seconds))

    def _scores(self, by: Literal["all", "series", "horizon"]) -> pl.DataFrame:
        tables = []
        for label, errors in self.errors.items():
            table = scores(errors, by)
            columns = [pl.Series("model", [label] * len(table)), *table.select(METRICS)]
            tables.append(pl.DataFrame(columns) if by == "all" else beside_keys(table.drop(METRICS), columns))
        return pl.concat(tables)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LaunchBacktest(Backtest):
    """Scores on launches that were held out. In ``launches`` and ``launches_by_evidence``, WAPE is that of
    the median forecast."""

    trials: Mapping[str, LaunchTrial]

    def summary(self) -> list[str]:
        table, first = self._tables["launches"], next(iter(self.folds.values()))
        width = max(map(len, [*self.folds, "model"]))
        lines = [
            f"Held out the launches after {counted(len(first), 'cut-off')}. WAPE is that of the median. "
            "Lower is better, but bias should be near zero and the 80% band should cover 80%.",
            f"{'model':<{width}}   new to launches     WAPE     bias  pinball coverage",
        ]
        for row in table.sort("new_to", maintain_order=True).iter_rows(named=True):
            lines.append(f"{row['model']:<{width}}{row['new_to']:>9}{row['launches']:>9,}{_shares(row)}")
        return lines

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        launches = [
            {"model": label, **row}
            for label, folds in self.folds.items()
            for row in launch_scores([Scored.from_fold(fold) for fold in folds])
        ]
        by_evidence = [
            {"model": label, "periods_seen": seen, **row}
            for label, trial in self.trials.items()
            for seen, parts in trial.revealed.items()
            for row in launch_scores(parts)
        ]
        return {
            "launches": pl.DataFrame(launches).fill_nan(None),
            "launches_by_evidence": pl.DataFrame(by_evidence).fill_nan(None),
            "accuracy": self._overall(),
            "accuracy_by_series": self._scores("series").filter(pl.col("rmse").is_not_null()),
        }


def _shares(row: Mapping[str, Any]) -> str:
    shares = (row[name] for name in ("wape", "bias", "pinball", "coverage"))
    return "".join(f"{'-':>9}" if share is None else f"{share:>9.1%}" for share in shares)


def _last_seen(fold: Fold) -> Any:
    return fold.history.periods.date_of(fold.cutoff - 1)
