"""Where the parts come from: Parquet files or SQL tables, which are never held whole, or anything else."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl

from shelfcast.api.memory import memory
from shelfcast.api.pipeline import read
from shelfcast.api.settings import DataSettings
from shelfcast.core.arrays import Bools, Floats, Ints, widen
from shelfcast.core.errors import InputError
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Periods
from shelfcast.io.dataset import Dataset, read_panel, read_tables
from shelfcast.io.items.new_series import TRADING_DAYS
from shelfcast.io.items.reader import marked_live, with_items
from shelfcast.io.keys import matching
from shelfcast.io.options import ReadOptions
from shelfcast.io.sales import column_roles, order_lines
from shelfcast.io.sales.stray_dates import stray_days
from shelfcast.io.sales.target import choose_target
from shelfcast.io.tables import limits, parquet
from shelfcast.io.tables.databases import Query
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.sources import files_of
from shelfcast.io.tables.table import Table, read_table
from shelfcast.results.partitioned_run import WorkFolder

_PART, _LAST, _VOLUME, _VARIES = " part", " last", " volume", " varies "  # no header keeps a leading space
_CALENDAR_ONLY = {"id": (), "target": "sales", "known": (), "ignore": ()}
_RECENT = timedelta(days=TRADING_DAYS)
_HEAD_ROWS, _SAMPLE_DAYS = 1000, 3  # enough to find the date and the units, and then the keys
_NEW_SERIES_QUANTILE = 0.99  # new series rank with the best sellers, so that the report shows them


@dataclass(frozen=True, eq=False)
class InMemorySource:
    """Sales that were read whole, so that their ``outline`` is the dataset itself."""

    outline: Dataset

    @property
    def clock(self) -> Periods:
        return self.outline.panel.periods

    @property
    def started(self) -> Bools:
        return self.outline.panel.started

    @property
    def volumes(self) -> Floats:
        return np.asarray(np.nansum(self.outline.panel.sales, axis=1))

    def shares(self, parts: Sequence[Ints], folder: Path) -> list[Dataset]:
        return [Dataset(self.outline.panel.select(rows), IngestLog(), self.outline.options) for rows in parts]


@dataclass(frozen=True, eq=False)
class ParquetShare:
    """Some series' own Parquet files, with their rows of the other tables."""

    files: list[Path]
    items: pl.DataFrame
    live: Bools
    tables: dict[str, Table]
    options: ReadOptions
    clock: Periods
    amend: Callable[[Dataset], Dataset] | None = None

    def read(self) -> Dataset:
        items = read_table(self.items, "items", self.options)
        dataset = read_panel(self.files, items=items, options=self.options, **self.tables)
        panel = _on_clock(dataset.panel, self.clock)
        if not panel.keys.equals(self.items.select(panel.key_names)):
            raise InputError(
                "its series are not those found in the whole file. Spell each key one way, or save as CSV."
            )
        live = self.live if panel.live is None else self.live | panel.live
        log = IngestLog(  # the items file itself was read for the outline
            [role for role in dataset.log.columns if role.file != items.name],
            [finding for finding in dataset.log.findings if finding.file != items.name],
        )
        dataset = Dataset(replace(panel, live=live if live.any() else None), log, dataset.options)
        return self.amend(dataset) if self.amend else dataset


Share: TypeAlias = Dataset | ParquetShare  # one part of the sales, as it is sent to a worker


def read_share(share: Share) -> Dataset:
    return share if isinstance(share, Dataset) else share.read()


@dataclass(frozen=True, eq=False)
class ParquetSource:
    """Tidy Parquet sales, of which only an ``outline`` is held: every series, over the last two periods.

    ``stored_keys`` are the keys as the files hold them, and ``series`` gives each one's row in the outline.
    ``copy`` holds the Parquet copy of sales that came from a database.
    """

    outline: Dataset
    clock: Periods
    started: Bools
    volumes: Floats
    files: list[Path]
    stored_keys: pl.DataFrame
    series: Ints
    tables: dict[str, Table]
    amend: Callable[[Dataset], Dataset] | None
    copy: WorkFolder | None = None

    def shares(self, parts: Sequence[Ints], folder: Path) -> list[ParquetShare]:
        """Copy each part's rows to files of its own, in one streaming pass."""
        panel = self.outline.panel
        part_of = np.full(len(panel) + 1, -1, np.int32)
        for part, rows in enumerate(parts):
            part_of[rows] = part
        routes = self.stored_keys.with_columns(pl.Series(_PART, part_of[self.series]))
        routes = routes.filter(pl.col(_PART) >= 0)
        # Exports stay apart, since the newest wins where they overlap. Partitions make one table.
        groups = [self.files] if parquet.is_partitioned(self.files) else [[file] for file in self.files]
        names = [f"{number}/{group[0].name}" for number, group in enumerate(groups)]
        for name, group in zip(names, groups, strict=True):
            rows_ = parquet.scan(group).join(routes.lazy(), on=self.stored_keys.columns, nulls_equal=True)
            place = pl.PartitionBy(
                folder,
                key=_PART,
                include_key=False,
                approximate_bytes_per_file=None,
                file_path_provider=lambda at, name=name: f"{at.partition_keys.item()}/{name}",  # type: ignore[misc]
            )
            rows_.sink_parquet(place, compression="lz4", mkdir=True, maintain_order=False)
        live = np.zeros(len(panel), np.bool_) if panel.live is None else panel.live
        tables = {what: dealt(table, panel, parts) for what, table in self.tables.items()}
        return [
            ParquetShare(
                [path for name in names if (path := folder / f"{part}/{name}").exists()],
                panel.items[rows],
                live[rows],
                {what: shares[part] for what, shares in tables.items() if len(shares[part])},
                self.outline.options,
                self.clock,
                self.amend,
            )
            for part, rows in enumerate(parts)
        ]


def streamable_rows(sales: PathOrFrame) -> int:
    """How many rows the sales have, if they are an SQL table or Parquet files of one shape; otherwise 0."""
    if query := Query.from_source(sales):
        return query.count()
    files = files_of(sales)
    with suppress(OSError, pl.exceptions.PolarsError):
        listed_alone = not isinstance(sales, list | tuple) or not any(map(Query.from_source, sales))
        if files and listed_alone and all(file.suffix.lower() in parquet.SUFFIXES for file in files):
            alike = len({tuple(parquet.scan([file]).collect_schema().items()) for file in files}) == 1
            return alike and int(parquet.scan(files).select(pl.len()).collect().item())
    return 0


def source_of(settings: DataSettings, stock: PathOrFrame | None) -> InMemorySource | ParquetSource:
    """Order lines, kits, wide tables and dates as text need the whole reader, and so must fit in memory."""
    with suppress(_NotTidy):
        if settings.bundles is not None:
            raise _NotTidy
        if query := Query.from_source(settings.sales):
            with WorkFolder(settings.out) as copy:
                query.save(file := copy.path / "sales.parquet")
                return replace(_scanned(settings, [file], stock), copy=copy)
        if streamable_rows(settings.sales):
            return _scanned(settings, files_of(settings.sales), stock)
    return InMemorySource(read(settings, stock))


class _NotTidy(Exception):
    """The files are not plainly a row per key and date."""


def _scanned(settings: DataSettings, files: list[Path], stock: PathOrFrame | None) -> ParquetSource:
    scan = parquet.scan(files)
    clock, options, labels = _clock_and_columns(scan, settings.completed())
    ids, date, target = list(options.id), pl.col(str(options.date)), pl.col(str(options.target))
    summary = scan.group_by(ids).agg(
        *(pl.col(label).min() for label in labels),
        *((pl.col(label).min() != pl.col(label).max()).alias(_VARIES + label) for label in labels),
        pl.when(target > 0).then(date.cast(pl.Date)).max().alias(_LAST),
        target.cast(pl.Float64).fill_nan(0).sum().alias(_VOLUME),
    )
    found = summary.collect(engine="streaming").sort(ids)
    labels = [label for label in labels if not found[_VARIES + label].any()]
    trading = (pl.col(_LAST) > clock.date_of(len(clock) - 1) - _RECENT).fill_null(False).cast(pl.Int8)
    last_two = pl.DataFrame({str(options.date): clock.dates([len(clock) - 2, len(clock) - 1])})
    thin = found.select(*ids, *labels, trading.alias(str(options.target))).join(last_two, how="cross")
    log, given = IngestLog(), {name: getattr(settings, name) for name in ("plan", "items", "stock_history")}
    tables = read_tables(given | {"stock": stock}, options, log)
    panel = _described(read_panel(thin, options=options.completed(known=(), ignore=())).panel, tables)
    match = matching.match_keys(read_table(found.select(ids), "sales", options), panel)
    row_of_key = np.full(len(match.keys) + 1, -1)
    row_of_key[match.of_series] = np.arange(len(panel))
    series = row_of_key[match.of_row]
    if len(series) != len(found) or (series < 0).any():  # blank keys, or rows of totals
        raise _NotTidy
    volumes = np.bincount(series, found[_VOLUME].to_numpy(), len(panel)).astype(np.float64)
    started = np.isin(np.arange(len(panel)), series[found[_LAST].is_not_null().to_numpy()])
    volumes[~started] = np.quantile(found[_VOLUME].to_numpy(), _NEW_SERIES_QUANTILE)
    dated: dict[str, Table] = {what: tables[what] for what in ("plan", "stock_history") if what in tables}
    amend = memory().amendments(settings.seasons)
    return ParquetSource(
        Dataset(panel, log, options), clock, started, volumes, files, found.select(ids), series, dated, amend
    )


def _clock_and_columns(scan: pl.LazyFrame, options: ReadOptions) -> tuple[Periods, ReadOptions, list[str]]:
    """The periods, the reader's choices and the possible attributes, from the dates and three days' rows."""
    schema = scan.collect_schema()
    try:
        head = read_table(scan.head(_HEAD_ROWS).collect(), "sales", options)
        date = column_roles.choose_date(head)
        date, target = head.header(date), head.header(choose_target(head, date))
        typed = schema.get(date) in (pl.Date, pl.Datetime) and schema.get(target, pl.Null()).is_numeric()
        if not typed or order_lines.order_column(head) or options.cumulative or options.only:
            raise _NotTidy
        counted = scan.filter(pl.col(target).cast(pl.Float64).is_not_nan()).select(date).drop_nulls()
        counts = counted.group_by(date).agg(pl.len().alias(_VOLUME)).collect(engine="streaming").sort(date)
        days = counts.select(date)
        if not 2 <= len(days) == days[date].cast(pl.Date).n_unique() <= limits.MAX_PERIODS:
            raise _NotTidy
        dates, rows = days[date].cast(pl.Date).to_numpy(), counts[_VOLUME].to_numpy().astype(np.int64)
        if options.stray_dates != "keep" and stray_days(dates, rows).any():
            raise _NotTidy
        options = options.completed(stray_dates="keep")  # one part alone could not judge stray dates
        latest = scan.filter(
            pl.col(date).is_between(days[date][max(len(days) - _SAMPLE_DAYS, 0)], days[date][-1])
        )
        sample = read_panel(latest.collect(engine="streaming"), options=options.completed(freq=None))
        calendar = read_panel(days.with_columns(sales=70), options=options.completed(**_CALENDAR_ONLY))
    except InputError:
        raise _NotTidy from None  # the whole reader will say what is wrong, and where
    chosen = calendar.options.completed(
        id=sample.options.id, target=target, known=options.known, ignore=options.ignore
    )
    if not set(chosen.id) <= set(schema) or not chosen.id or len(calendar.panel.periods) < 2:
        raise _NotTidy
    labels = [
        name for name in sample.panel.items.columns if name not in chosen.id and schema.get(name) == pl.String
    ]
    return calendar.panel.periods, chosen, labels


def _described(panel: Panel, tables: dict[str, Table]) -> Panel:
    """The panel with the items' attributes and new series."""
    if "items" in tables:
        panel = with_items(panel, tables["items"], [tables[w] for w in ("plan", "stock") if w in tables])
    return replace(panel, live=marked_live(panel, tables["stock"])) if "stock" in tables else panel


def dealt(table: Table, panel: Panel, parts: Sequence[Ints]) -> list[Table]:
    """For each part, the rows that name any of its series or that name none in particular."""
    levels = matching.match_levels(table, panel, matching.selectors(table, panel))
    shares = []
    for part in parts:
        wanted = np.zeros(len(table), np.bool_)
        for rows, match in levels:
            wanted[rows] = np.isin(match.of_row, match.of_series[part])
        shares.append(table.take(wanted))
    return shares


def _on_clock(panel: Panel, clock: Periods) -> Panel:
    """A part whose rows start later or end sooner than the others', over the periods of the whole run."""
    if panel.periods == clock:
        return panel
    late = int(clock.position_of(panel.periods.first))

    def moved(values: Floats, width: int | None = len(clock)) -> Floats:
        values = np.pad(values[:, max(-late, 0) :], ((0, 0), (max(late, 0), 0)), constant_values=np.nan)
        return np.ascontiguousarray(widen(values, width or max(values.shape[1], len(clock))))

    return replace(
        panel,
        periods=clock,
        sales=moved(panel.sales),
        absent=moved(panel.absent.astype(np.float32)) != 0,
        in_stock=None if panel.in_stock is None else moved(panel.in_stock),
        drivers=tuple(
            replace(d, values=moved(d.values, None if d.known else len(clock))) for d in panel.drivers
        ),
    )
