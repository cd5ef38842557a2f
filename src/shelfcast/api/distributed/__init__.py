"""A run in parts, for sales too large to hold at once and for a cluster.

Each part has a model of its own and writes its own tables. What spans parts is then worked out once, from
their forecasts: the groups, and the orders with their suppliers, warehouses and budget.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from shelfcast.api.corrections import Corrections
from shelfcast.api.distributed import merging
from shelfcast.api.distributed.executors import executor
from shelfcast.api.distributed.partitioning import MAX_PARTS, Division, divide, largest
from shelfcast.api.distributed.sources import (
    InMemorySource,
    ParquetSource,
    read_share,
    source_of,
    streamable_rows,
)
from shelfcast.api.distributed.worker import PartitionResult, Task, work
from shelfcast.api.pipeline import read
from shelfcast.api.settings import ForecastSettings
from shelfcast.core.arrays import Ints, positions_in
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option, uses_flags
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

SPLIT_ROWS = 25_000_000  # Parquet or SQL sales with more rows are split without being asked
# The settings that a worker needs.
_SENT = ("country", "effort", "errors", "seed", "model", "quantiles")


@dataclass(frozen=True, eq=False)
class Partitioned:
    """The sales, surveyed and divided."""

    settings: ForecastSettings
    source: InMemorySource | ParquetSource
    division: Division

    @classmethod
    def survey(cls, settings: ForecastSettings, stock: PathOrFrame | None = None) -> "Partitioned | None":
        """None unless this run is to be made in parts."""
        asked, never = settings.split or settings.cluster, (settings.split or "").lower() == "none"
        if never and settings.cluster:
            raise InputError(
                f"A cluster works on parts, so it cannot go with {option('split', 'none')}. Leave one of "
                "them out."
            )
        if never or (not asked and streamable_rows(settings.sales) <= SPLIT_ROWS):
            return None
        if settings.scenario:
            raise InputError(
                f"{option('scenario')} cannot be used in a run that is split into parts. Run once with "
                f"{option('save_model')}, then once for each other {option('plan')} with "
                f"{option('load_model')}; or, given the memory, use {option('split', 'none')}."
            )
        with step("Surveying"):
            source = source_of(settings, stock)
        division = divide(source.outline.panel, len(source.clock), settings.split, MAX_PARTS if asked else 1)
        return cls(settings, source, division)

    @property
    def outline(self) -> Dataset:
        """Every series with its attributes, ending on the run's last period. It may hold no real history."""
        return self.source.outline

    def run(self, horizon: int, corrections: Corrections, stock: Stock | None) -> PartitionedRun:
        self._check_rules(corrections.rules)
        returned = np.arange(len(self.outline.panel)) if stock or self.settings.by else self._shown
        with WorkFolder(self.settings.out) as work_folder:
            done = self._work(horizon, corrections, stock, returned, work_folder.path)
            with step("Gathering"):
                return self._gathered(done, returned, corrections, work_folder)

    @cached_property
    def _parts(self) -> list[Ints]:
        return [self.division.rows(part) for part in range(len(self.division))]

    @cached_property
    def _shown(self) -> Ints:
        return largest(self.source.volumes, len(self.source.clock))

    def _places(self, rows: Ints) -> list[Ints]:
        return [positions_in(part, rows) for part in self._parts]

    def _check_rules(self, rules: tuple[Override, ...]) -> None:
        for rule in rules:
            if rule.amount != "percent" and len(np.unique(self.division.part_of[rule.rows])) > 1:
                raise InputError(
                    f"The override for {describe(rule.scope)} sets a {rule.amount} for series in several "
                    f"parts. Give a percentage, a row for each {self.division.column}, or another "
                    f"{option('split')}."
                )

    def _work(
        self, horizon: int, corrections: Corrections, stock: Stock | None, returned: Ints, folder: Path
    ) -> list[PartitionResult]:
        saved = self.settings.load_model and Path(self.settings.load_model).resolve()
        sent = {name: getattr(self.settings, name) for name in _SENT}
        plan = None if self.settings.plan is None else ""  # each part is sent its own rows of these two
        settings = ForecastSettings.model_construct(
            sales="", plan=plan, load_model=saved, horizon=horizon, **sent
        )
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
                    corrections=corrections.within(rows),
                    stock=stock and stock.select(np.setdiff1d(stock.of_series[rows], [-1]), rows),
                    shown=positions_in(self._shown, rows),
                    returned=positions_in(returned, rows),
                    folder=folder,
                    flags=uses_flags(),
                )
                for part, rows in enumerate(self._parts)
            ]
            results = each(work, tasks)
            return [done for _, done in zip(tracked("Forecasting the parts", tasks), results, strict=True)]

    def _gathered(
        self, done: list[PartitionResult], returned: Ints, corrections: Corrections, work_folder: WorkFolder
    ) -> PartitionedRun:
        division, shown, places = self.division, self._shown, self._places(self._shown)
        whole = stacked([part.forecast for part in done], self._places(returned))
        forecast, seed = whole.select(positions_in(shown, returned)), self.settings.chosen_model().seed
        dataset = read_share(self.source.shares([shown], work_folder.path / "shown")[0])
        saved = done[0].saved if self.settings.load_model else merging.joined_model(done, division)
        panel, status = saved.adopt(dataset.panel), ItemStatus.joined([part.status for part in done])
        return PartitionedRun(
            notices=(*merging.joined_notices(done, division), *self.outline.notices, *self._notices()),
            dataset=merging.joined_reading(dataset, self.outline),
            panel=panel,
            saved=saved,
            forecast=forecast,
            folds=merging.joined_folds(done, places, panel),
            overridden=merging.joined_overrides(done, places, forecast, corrections.within(shown).rules),
            quantiles=tuple(sorted(set(self.settings.quantiles))),
            seed=seed,
            parts=tuple(map(division.label, range(len(division)))),
            shown=shown,
            stored=merging.joined_tables(done, division),
            whole=replace(whole, context=replace(self.outline.context(), seed=seed)),
            whole_status=status.select(np.concatenate(self._parts).argsort()),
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


def read_or_survey(
    settings: ForecastSettings, stock: PathOrFrame | None = None
) -> tuple[Dataset, Partitioned | None]:
    """The dataset, or for a run in parts its outline and the parts."""
    parts = Partitioned.survey(settings, stock)
    return (parts.outline if parts else read(settings, stock)), parts
