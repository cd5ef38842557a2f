"""A run in parts, for sales too large to hold at once and for a cluster.

Each part has a model of its own and writes its own tables. What spans parts is then worked out once, from
their forecasts: the groups, and the orders with their suppliers, warehouses and budget.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shelfcast.api.corrections import Corrections
from shelfcast.api.distributed import merging
from shelfcast.api.distributed.executors import executor
from shelfcast.api.distributed.merging import within
from shelfcast.api.distributed.partitioning import DEFAULT_PARTS, Division, divide, largest
from shelfcast.api.distributed.sources import InMemorySource, ParquetSource, source_of, streamable_rows
from shelfcast.api.distributed.worker import PartitionResult, Task, work
from shelfcast.api.pipeline import baseline_folds, grouping
from shelfcast.api.settings import ForecastSettings
from shelfcast.core.arrays import Ints
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.options import PathOrFrame
from shelfcast.core.progress import step, tracked
from shelfcast.core.supply import Stock
from shelfcast.core.text import counted
from shelfcast.ensembles.partitioned import stacked
from shelfcast.forecasting.overrides import Override, describe
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.io.dataset import Dataset
from shelfcast.io.items.season_profiles import read_profiles
from shelfcast.results.partitioned_run import PartitionedRun, WorkFolder
from shelfcast.results.run import Run

SPLIT_ROWS = 25_000_000  # Parquet or SQL sales with more rows are split without being asked
_SENT = ("country", "horizon", "effort", "errors", "seed", "model", "quantiles")


class Gathered(NamedTuple):
    """With stock, ``forecast`` covers every series, as ``status`` does: all that ordering needs."""

    run: Run
    forecast: Forecast
    status: ItemStatus


@dataclass(frozen=True, eq=False)
class Partitioned:
    """The sales, surveyed and divided."""

    settings: ForecastSettings
    source: InMemorySource | ParquetSource
    division: Division

    @classmethod
    def of(cls, settings: ForecastSettings, stock: PathOrFrame | None = None) -> "Partitioned | None":
        """None unless this run is to be made in parts."""
        asked, never = settings.split or settings.cluster, (settings.split or "").lower() == "none"
        if never and settings.cluster:
            raise InputError(
                "A cluster works on parts, so it cannot go with --split none. Leave one of them out."
            )
        if never or (not asked and streamable_rows(settings.sales) <= SPLIT_ROWS):
            return None
        if settings.scenario:
            raise InputError(
                "--scenario cannot be used in a run that is split into parts. Run once with --save-model, "
                "then once for each other --plan with --load-model; or, given the memory, use --split none."
            )
        with step("Surveying"):
            source = source_of(settings, stock)
        division = divide(
            source.outline.panel, len(source.clock), settings.split, DEFAULT_PARTS if asked else 1
        )
        return cls(settings, source, division)

    @property
    def outline(self) -> Dataset:
        """Every series with its attributes, on the run's clock. It may hold no real history."""
        return self.source.outline

    def run(self, horizon: int, stock: Stock | None = None) -> Gathered:
        groups = grouping(self.outline.panel, self.settings)
        corrections = Corrections.read(self.settings, self.outline)
        self._check_rules(corrections.rules)
        returned = np.arange(len(self.outline.panel)) if stock or groups else self._shown
        with WorkFolder(self.settings.out) as work_folder:
            done = self._work(horizon, corrections.rules, stock, returned, work_folder.path)
            forecast = stacked([part.forecast for part in done], self._places(returned))
            with step("Gathering"):
                shown = forecast.select(within(self._shown, returned))
                run = self._gathered(done, shown, corrections, work_folder)
                run = replace(run, groups=forecast.aggregate(*groups, run.seed)) if groups else run
        status = ItemStatus.joined([part.status for part in done])
        return Gathered(run, forecast, status.select(np.concatenate(self._parts).argsort()))

    @cached_property
    def _parts(self) -> list[Ints]:
        return [self.division.rows(part) for part in range(len(self.division))]

    @cached_property
    def _shown(self) -> Ints:
        return largest(self.source.volumes, len(self.source.clock))

    def _places(self, rows: Ints) -> list[Ints]:
        return [within(part, rows) for part in self._parts]

    def _check_rules(self, rules: tuple[Override, ...]) -> None:
        for rule in rules:
            if rule.amount != "percent" and len(np.unique(self.division.part_of[rule.rows])) > 1:
                raise InputError(
                    f"The override for {describe(rule.scope)} sets a {rule.amount} for series in several "
                    f"parts. Give a percentage, a row for each {self.division.column}, or another --split."
                )

    def _work(
        self, horizon: int, rules: tuple[Override, ...], stock: Stock | None, returned: Ints, folder: Path
    ) -> list[PartitionResult]:
        saved = self.settings.load_model and Path(self.settings.load_model).resolve()
        sent = {name: getattr(self.settings, name) for name in _SENT}
        plan = None if self.settings.plan is None else ""  # each part is sent its own rows of these two
        settings = ForecastSettings.model_construct(sales="", plan=plan, load_model=saved, **sent)
        table = self.settings.seasons
        seasons = {} if table is None else read_profiles(self.outline.table(table, "seasons"))
        with executor(self.settings.cluster) as each:
            with step("Dealing out"):
                shares = self.source.shares(self._parts, folder / "sales")
            tasks = [
                Task(
                    label=self.division.label(part),
                    settings=settings,
                    share=shares[part],
                    seasons=seasons,
                    horizon=horizon,
                    rules=tuple(replace(rule, rows=within(rule.rows, rows)) for rule in rules),
                    stock=stock and stock.select(np.setdiff1d(stock.of_series[rows], [-1]), rows),
                    shown=within(self._shown, rows),
                    returned=within(returned, rows),
                    folder=folder,
                )
                for part, rows in enumerate(self._parts)
            ]
            results = each(work, tasks)
            return [done for _, done in zip(tracked("Forecasting the parts", tasks), results, strict=True)]

    def _gathered(
        self,
        done: list[PartitionResult],
        forecast: Forecast,
        corrections: Corrections,
        work_folder: WorkFolder,
    ) -> PartitionedRun:
        division, shown, places = self.division, self._shown, self._places(self._shown)
        dataset = self.source.shares([shown], work_folder.path / "shown")[0].read()
        saved = done[0].saved if self.settings.load_model else merging.joined_model(done, division)
        panel = saved.adopt(dataset.panel)
        folds = merging.joined_folds(done, places, panel)
        rules = tuple(replace(rule, rows=within(rule.rows, shown)) for rule in corrections.rules)
        overridden = merging.joined_overrides(done, places, forecast, rules)
        notices = [*merging.joined_notices(done, division), *self.outline.notices, *corrections.notices]
        return PartitionedRun(
            notices=(*notices, *(overridden.notices if overridden else ()), *self._notices()),
            dataset=merging.joined_reading(dataset, self.outline),
            panel=panel,
            saved=saved,
            forecast=forecast,
            folds=folds,
            baselines=baseline_folds(folds),
            overridden=overridden,
            quantiles=tuple(sorted(set(self.settings.quantiles))),
            seed=self.settings.seed or 0,
            parts=tuple(map(division.label, range(len(division)))),
            shown=shown,
            stored=merging.joined_tables(done, division),
            whole_sizes=merging.joined_sizes(done),
            work_folder=work_folder,
        )

    def _notices(self) -> list[Notice]:
        message = f"Forecast in {counted(len(self.division), 'part')} by {self.division.column}"
        notices = [
            Notice("split", message + ("." if self.settings.load_model else ", each with its own model."))
        ]
        if len(self._shown) < len(self.outline.panel):
            message = (
                f"The tables hold all {len(self.outline.panel):,} series. The report and the workbook "
                f"give the forecasts, totals and accuracy of the {len(self._shown):,} that sell most."
            )
            notices.append(Notice("report-partial", message))
        return notices
