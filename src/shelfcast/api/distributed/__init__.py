"""A verb's work in parts, for sales too large to hold at once and for a cluster.

Each part has a model of its own and writes its own tables. What spans parts is then worked out once, from
what they send back: the groups, the orders with their suppliers, warehouses and budget, a replay, or scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from shelfcast.api.distributed import merging
from shelfcast.api.distributed.executors import executor
from shelfcast.api.distributed.partitioning import MAX_PARTS, Division, divide, largest
from shelfcast.api.distributed.sources import (
    InMemorySource,
    ParquetSource,
    Share,
    read_share,
    source_of,
    streamable_rows,
)
from shelfcast.api.distributed.worker import Done, Job, Task, work
from shelfcast.api.pipeline import read
from shelfcast.api.settings import FitSettings
from shelfcast.core.arrays import Ints, positions_in
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option, uses_flags
from shelfcast.core.options import PathOrFrame
from shelfcast.core.periods import Periods
from shelfcast.core.progress import step, tracked
from shelfcast.core.text import counted
from shelfcast.io.dataset import Dataset
from shelfcast.io.items.season_profiles import read_profiles
from shelfcast.results.partitioned_run import WorkFolder

SPLIT_ROWS = 25_000_000  # Parquet or SQL sales with more rows are split without being asked
_SENT = ("country", "effort", "errors", "seed", "horizon")  # the settings that every worker needs

S = TypeVar("S", bound=FitSettings)
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Partitioned:
    """The sales, surveyed and divided. Rows are those of the `outline`, unless they are `within` a part."""

    settings: FitSettings
    source: InMemorySource | ParquetSource
    division: Division

    @classmethod
    def survey(cls, settings: FitSettings, stock: PathOrFrame | None = None) -> "Partitioned | None":
        """None unless this run is to be made in parts."""
        asked, never = settings.split or settings.cluster, (settings.split or "").lower() == "none"
        if never and settings.cluster:
            raise InputError(
                f"A cluster works on parts, so it cannot go with {option('split', 'none')}. Leave one of "
                "them out."
            )
        if never or (not asked and streamable_rows(settings.sales) <= SPLIT_ROWS):
            return None
        with step("Surveying"):
            source = source_of(settings, stock)
        most = MAX_PARTS if asked else 1
        division = divide(source.outline.panel, source.started, len(source.clock), settings.split, most)
        return cls(settings, source, division)

    @property
    def outline(self) -> Dataset:
        """Every series with its attributes, ending on the run's last period. It may hold no real history."""
        return self.source.outline

    @property
    def clock(self) -> Periods:
        """The periods of the whole history."""
        return self.source.clock

    @cached_property
    def rows(self) -> list[Ints]:
        return [self.division.rows(part) for part in range(len(self.division))]

    @cached_property
    def shown(self) -> Ints:
        """The series that documents and charts show: the best sellers, as many as one part may hold."""
        return largest(self.source.volumes, len(self.clock))

    def within(self, rows: Ints) -> list[Ints]:
        """For each part, its own numbers for those of the ``rows`` that it holds."""
        return [positions_in(rows, part) for part in self.rows]

    def places(self, rows: Ints) -> list[Ints]:
        """For each part, where its series stand among these ``rows``."""
        return [positions_in(part, rows) for part in self.rows]

    def sent(self, settings: S, *names: str, **others: Any) -> S:
        """The settings of a fit and those named, without the files, which a worker is not to read."""
        values = {name: getattr(settings, name) for name in (*_SENT, *names)} | others
        return type(settings).model_construct(sales="", **values)

    def work_folder(self) -> WorkFolder:
        return WorkFolder(self.settings.out)

    def map(self, title: str, jobs: Sequence[Job[T]], folder: WorkFolder) -> list[Done[T]]:
        """Run each part's job, here or on the cluster."""
        table = self.settings.seasons
        seasons = {} if table is None else read_profiles(self.outline.table(table, "seasons"))
        with executor(self.settings.cluster) as each:
            tasks = [
                Task(self.division.label(part), job, share, seasons, folder.path, uses_flags())
                for part, (job, share) in enumerate(
                    zip(jobs, self._shares(self.rows, folder, "sales"), strict=True)
                )
            ]
            return [done for _, done in zip(tracked(title, tasks), each(work, tasks), strict=True)]

    def shown_dataset(self, folder: WorkFolder) -> Dataset:
        """The history of the `shown` series, with a log of how all the files were read."""
        return merging.joined_reading(
            read_share(self._shares([self.shown], folder, "shown")[0]), self.outline
        )

    def notices(self, done: Sequence[Done[object]], partial: str = "") -> list[Notice]:
        """The parts' own, and that of the split. ``partial`` names what covers only the `shown` series."""
        loaded, count = getattr(self.settings, "load_model", None), len(self.outline.panel)
        message = f"Forecast in {counted(len(self.division), 'part')} by {self.division.column}"
        notices = [*merging.joined_notices(done, self.division), *self.outline.notices]
        notices.append(Notice("split", message + ("." if loaded else ", each with its own model.")))
        if partial and len(self.shown) < count:
            message = f"The tables hold all {count:,} series. The {partial} are of the "
            message += f"{len(self.shown):,} that sell most."
            notices.append(Notice("report-partial", message))
        return notices

    def _shares(self, parts: Sequence[Ints], folder: WorkFolder, name: str) -> Sequence[Share]:
        """The sales are dealt out once, however many jobs are run on them."""
        if name not in (kept := vars(self).setdefault("_dealt", {})):
            with step("Dealing out"):
                kept[name] = self.source.shares(parts, Path(folder.path, name))
        return list(kept[name])


def read_or_survey(
    settings: FitSettings, stock: PathOrFrame | None = None
) -> tuple[Dataset, Partitioned | None]:
    """The dataset, or for a run in parts its outline and the parts."""
    parts = Partitioned.survey(settings, stock)
    return (parts.outline if parts else read(settings, stock)), parts
