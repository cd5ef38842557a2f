"""The parts' results, put together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from shelfcast.api.distributed.partitioning import Division
from shelfcast.api.distributed.worker import Done
from shelfcast.core.arrays import Floats, Ints, positions_in
from shelfcast.core.errors import Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.text import counted
from shelfcast.ensembles.partitioned import FittedByPart, interleaved, stacked
from shelfcast.evaluation.folds import Fold
from shelfcast.forecasting.overrides import APPLIED, UNMATCHED, Overridden, Override
from shelfcast.forecasting.saved_model import SavedModel
from shelfcast.io.dataset import Dataset
from shelfcast.io.tables.findings import IngestLog


@dataclass(frozen=True, eq=False)
class SentFolds:
    """A part's backtests without their histories, for the shown series that they cover.

    ``among`` is the place of each of those among the part's shown series. ``by_cutoff`` holds the forecast,
    the actual sales and the seconds.
    """

    among: Ints
    by_cutoff: dict[int, tuple[Forecast, Floats, float]]

    @classmethod
    def from_folds(cls, folds: Sequence[Fold], panel: Panel, shown: Ints) -> "SentFolds":
        covered = folds[0].rows_in(panel) if folds else shown
        rows = positions_in(shown, covered)
        by_cutoff = {f.cutoff: (f.forecast.select(rows), f.actual[rows], f.seconds) for f in folds}
        return cls(positions_in(covered, shown), by_cutoff)


def joined_model(models: Sequence[SavedModel], division: Division) -> SavedModel:
    part_of = {value: part for part, values in enumerate(division.values) for value in values}
    fitted = FittedByPart(division.column, part_of, tuple(model.fitted for model in models))
    drivers = {driver.name: driver for model in models for driver in model.drivers}
    return replace(models[0], fitted=fitted, drivers=tuple(drivers.values()))


def joined_folds(parts: Sequence[SentFolds], places: Sequence[Ints], panel: Panel) -> tuple[Fold, ...]:
    """The backtests of the shown series, at the cut-offs that all the parts have."""
    places = [rows[part.among] for part, rows in zip(parts, places, strict=True)]
    covered, folds = np.sort(np.concatenate(places)), []
    panel = panel if len(covered) == len(panel) else panel.select(covered)
    places = [np.searchsorted(covered, rows) for rows in places]
    for cutoff in sorted(set.intersection(*(set(part.by_cutoff) for part in parts))):
        forecasts, actuals, seconds = zip(*(part.by_cutoff[cutoff] for part in parts), strict=True)
        forecast, actual = stacked(forecasts, places), interleaved(actuals, places)
        folds.append(Fold(panel.until(cutoff), forecast, actual, sum(seconds)))
    return tuple(folds)


def joined_overrides(
    done: Sequence[Overridden | None], places: Sequence[Ints], final: Forecast, rules: tuple[Override, ...]
) -> Overridden | None:
    """A rule was applied if any part applied it, and matches nothing only if it matches in none."""
    if not (parts := [part for part in done if part]):
        return None
    status = pl.col("outcome")
    best = status.sort_by(status != APPLIED, status == UNMATCHED, status).first()
    by_rule = pl.concat(part.outcomes.with_row_index() for part in parts).group_by(
        "index", maintain_order=True
    )
    outcomes = by_rule.agg(best, pl.exclude("outcome").sum())
    baseline = interleaved([part.baseline for part in parts], places)
    reasons = interleaved([part.reasons for part in parts], places)
    return Overridden(final, baseline, reasons, rules, outcomes.drop("index"))


def joined_notices(done: Sequence[Done[object]], division: Division) -> tuple[Notice, ...]:
    """Each kind of notice once: unchanged if all parts agree, or else the first part's, with its name."""
    by_code: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for part, each in enumerate(done):
        for notice in each.notices:
            by_code[notice.code][part].append(notice.message)
    notices = []
    for code, said in by_code.items():
        first, messages = next(iter(said.items()))
        others = f" (and likewise in {counted(len(said) - 1, 'other part')})" if len(said) > 1 else ""
        unanimous = list(said.values()) == [messages] * len(done)
        notices += [
            Notice(code, m if unanimous else f"For {division.label(first)}{others}: {m}") for m in messages
        ]
    return tuple(notices)


def joined_tables(done: Sequence[dict[str, Path]], division: Division) -> dict[str, pl.LazyFrame]:
    """Each table as a scan of the parts' files. Parameters are those of one part's model, and say which."""
    scans = defaultdict(list)
    for part, each in enumerate(done):
        for name, path in each.items():
            scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            scans[name].append(
                scan.with_columns(part=pl.lit(division.label(part))) if name == "parameters" else scan
            )
    return {name: pl.concat(parts, how="diagonal_relaxed") for name, parts in scans.items()}


def joined_sizes(done: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: round(sum(part[name] for part in done), 2) for name in done[0]} | {
        "periods": done[0]["periods"]
    }


def joined_reading(shown: Dataset, outline: Dataset) -> Dataset:
    """How the sales of the shown series were read, and how the other files were for all series."""
    log = IngestLog(shown.log.columns + outline.log.columns, shown.log.findings + outline.log.findings)
    return replace(shown, log=log)
