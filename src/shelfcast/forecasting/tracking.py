"""Forecasts that were really issued, against what then sold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, Texts
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.forecasting.postprocessing import fit_pipeline
from shelfcast.models.statistical.baselines import Naive, SeasonalNaive

STAGES = ("naive", "model", "final")
DRIFT_DAYS = 56
DRIFT_PERIODS = 3  # the fewest that can show a drift
DRIFT_SHARE = 0.2  # of the larger of forecast and sales
DRIFT_DEVIATIONS = 3.0
DRIFT_ONE_SIDED = 0.7  # Trigg's tracking signal: the net error over the sum of absolute errors


@dataclass(frozen=True, eq=False)
class Issued:
    """One run's forecast, with an entry for each series and period in each array.

    origin:     the position, on the panel's clock, of the first period forecast.
    series:     the panel's row.
    lag:        the periods between the run's last sales and the period; 0 for the first.
    lead_time:  the lag at which the series is judged.
    model:      the forecast before overrides, and ``final`` after them.
    """

    name: str
    origin: int
    series: Ints
    lag: Ints
    lead_time: Ints
    model: Floats
    final: Floats
    std: Floats
    reason: Texts


def outcomes(runs: Sequence[Issued], panel: Panel) -> pl.DataFrame:
    """A row for each forecast whose period has shown its demand. Stock-outs and closures are left out.

    ``naive`` is the last demand known at the time; for days, that of the same weekday. It is null if the
    panel starts after the run.
    """
    actual, parts = panel.actual, []
    baseline = SeasonalNaive() if panel.freq is Freq.DAY else Naive()
    for run in runs:
        due = np.flatnonzero(run.origin + run.lag < len(panel.periods))
        due = due[run.origin + run.lag[due] >= 0]
        series, lag, naive = run.series[due], run.lag[due], np.full(len(due), np.nan)
        if len(due) and run.origin > 0:
            history = panel.until(run.origin)
            naive = (
                fit_pipeline(baseline, history, int(lag.max()) + 1, plain=True)
                .predict(history)
                .mean[series, lag]
            )
        columns = {
            "series": series,
            "period": run.origin + lag,
            "lag": lag,
            "actual": actual[series, run.origin + lag],
            "naive": pl.Series(naive, nan_to_null=True),
            **{name: getattr(run, name)[due] for name in ("model", "final", "std", "lead_time")},
            "reason": pl.Series(run.reason[due].tolist(), dtype=pl.String),
        }
        parts.append(pl.DataFrame(columns).with_columns(run=pl.lit(run.name)))
    return pl.concat(parts).filter(pl.col("actual").is_not_nan())


def at_lead_time(rows: pl.DataFrame) -> pl.DataFrame:
    """For each series and period, the latest forecast that an order could still have acted on.

    Of runs made from the same sales, the one that comes last in ``rows`` counts.
    """
    in_time = rows.filter(pl.col("lag") >= pl.col("lead_time"))
    return in_time.sort("series", "period", -pl.col("lag"), maintain_order=True).unique(
        ["series", "period"], keep="last", maintain_order=True
    )


def scored(rows: pl.DataFrame, *by: str) -> pl.DataFrame:
    """WAPE and bias of the final forecast, and the points of WAPE that the model and the overrides saved.

    >>> rows = pl.DataFrame({"actual": [10.0], "naive": [15.0], "model": [12.0], "final": [9.0]})
    >>> scored(rows).select("wape", "bias", "model_value_added").row(0)
    (0.1, -0.1, 0.3)
    """
    sold = pl.col("actual").sum()
    share = pl.when(sold > 0).then(sold)
    errors = {stage: (pl.col(stage) - pl.col("actual")).abs() for stage in STAGES}
    missed = {stage: pl.when(~error.has_nulls()).then(error.sum()) for stage, error in errors.items()}
    measures = {
        "periods": pl.len(),
        "actual": sold,
        "forecast": pl.col("final").sum(),
        "wape": missed["final"] / share,
        "bias": (pl.col("final").sum() - sold) / share,
        "naive_wape": missed["naive"] / share,
        "model_wape": missed["model"] / share,
        "model_bias": (pl.col("model").sum() - sold) / share,
        "model_value_added": (missed["naive"] - missed["model"]) / share,
        "override_value_added": (missed["model"] - missed["final"]) / share,
    }
    return rows.group_by(by).agg(**measures).sort(by) if by else rows.select(**measures)


def drifting(rows: pl.DataFrame, freq: Freq) -> pl.DataFrame:
    """The series whose latest forecasts missed to one side by more than chance: ``alert``, ``units_off``."""
    window = freq.periods_in(DRIFT_DAYS, at_least=DRIFT_PERIODS + 1)
    error = pl.col("final") - pl.col("actual")
    net = pl.col("units_off").abs()
    return (
        rows.filter(pl.col("period") > pl.col("period").max() - window)
        .group_by("series")
        .agg(
            units_off=error.sum(),
            count=pl.len(),
            gross=error.abs().sum(),
            size=pl.max_horizontal(pl.col("final").sum(), pl.col("actual").sum()),
            variance=(pl.col("std") ** 2).sum(),
        )
        .filter(
            pl.col("count") >= DRIFT_PERIODS,
            net > DRIFT_SHARE * pl.col("size"),
            net > DRIFT_ONE_SIDED * pl.col("gross"),
            # Counts scatter at least as a Poisson does, however narrow the bands were.
            net > DRIFT_DEVIATIONS * pl.max_horizontal("variance", "size").sqrt(),
        )
        .select(
            "series",
            "units_off",
            alert=pl.when(pl.col("units_off") > 0)
            .then(pl.lit("forecast too high"))
            .otherwise(pl.lit("forecast too low")),
        )
    )
