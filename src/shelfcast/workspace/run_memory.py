"""What a workspace adds to one run of a verb: decisions, learned lead times, open orders and receipts."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial
from typing import cast

import numpy as np
import polars as pl
import sqlalchemy as sa

from shelfcast.api.memory import Memory, R
from shelfcast.api.settings import Settings
from shelfcast.core.errors import Notice
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.supply import Stock
from shelfcast.core.text import counted, listed
from shelfcast.forecasting.overrides import Override
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.io.dataset import Dataset
from shelfcast.io.items.season_profiles import read_profiles
from shelfcast.io.tables.sources import files_of
from shelfcast.io.tables.table import read_table
from shelfcast.workspace import schema
from shelfcast.workspace.amendments import Amendments
from shelfcast.workspace.classes import classes_of
from shelfcast.workspace.decisions import read_decisions
from shelfcast.workspace.item_settings import stock_labels, with_settings
from shelfcast.workspace.items import Items, joined, positions
from shelfcast.workspace.keeping import Remembered, StockRead, keep_run
from shelfcast.workspace.open_orders import BookReader, file_deliveries
from shelfcast.workspace.overrides import ImportedOverrides, as_rule, current_overrides
from shelfcast.workspace.runs import Runs
from shelfcast.workspace.scopes import Labels
from shelfcast.workspace.stock_counts import Count, CountTimes, StockOuts
from shelfcast.workspace.store import Store
from shelfcast.workspace.suppliers import by_key, supplier_records, with_learned_lead_times

# Sales that end more than this, and two periods, ago are old data that is being replayed, not a late export.
_REPLAY_DAYS = 31
_OUTLINE_PERIODS = 2  # all that is held of sales that are forecast in parts


class RunMemory(Memory):
    """It serves one run. Nothing is written until the result is delivered."""

    in_workspace = True

    def __init__(self, store: Store, runs: Runs, keep: bool = True) -> None:
        self._store, self._runs, self._keep = store, runs, keep
        self._learn = store.settings.options().learn_from_receipts
        self._last = runs.latest()
        self.last_order_run = self._last.folder if self._last else None
        with store.reading() as db:
            self._stock_outs = StockOuts.read(db, Items.read(db))
            self._last_file = set(db.connection.execute(sa.select(schema.state.c.imported)).scalar_one())
            self._remembered = Remembered(read_decisions(db), db.revision)

    def begin(self, settings: Settings) -> None:
        self._as_of: date | None = getattr(settings, "as_of", None)
        self._has_overrides = getattr(settings, "overrides", None) is not None

    def amendments(self, seasons: PathOrFrame | None) -> Callable[[Dataset], Dataset]:
        decisions = tuple(each for each in self._remembered.decisions if each.kind != "override")
        needed = seasons is not None and any("season_like" in each.content for each in decisions)
        profiles = read_profiles(read_table(seasons, "seasons")) if needed and seasons is not None else {}
        return Amendments(decisions, self._stock_outs, profiles)

    def overrides(self, given: tuple[Override, ...], panel: Panel) -> tuple[Override, ...]:
        kept, labels = self._remembered, Labels(panel.items)
        if self._has_overrides:
            saved = [each for each in kept.decisions if each.kind == "override"]
            kept.imported = file = ImportedOverrides.from_rules(given, saved, self._last_file)
            kept.notices += file.notices(current_overrides(saved, panel.periods))
            replaced = {each.id for each in file.replaced}
            kept.decisions = [*(each for each in kept.decisions if each.id not in replaced), *file.added]
        return tuple(as_rule(each, labels) for each in current_overrides(kept.decisions, panel.periods))

    def read_stock(
        self,
        dataset: Dataset,
        stock: PathOrFrame,
        incoming: PathOrFrame | None = None,
        suppliers: PathOrFrame | None = None,
        terms_only: bool = False,
        buying: bool = True,
    ) -> Stock:
        amend = partial(self._amended, dataset, None if terms_only else stock, incoming)
        return dataset.read_stock(stock, incoming, suppliers, terms_only, buying, amend)

    def deliver(self, settings: Settings, result: R) -> R:
        result = replace(result, notices=(*result.notices, *self._remembered.notices))
        if not self._keep:
            return super().deliver(settings, result)
        return keep_run(self._store, self._runs, settings, result, self._remembered)

    def _amended(
        self, dataset: Dataset, counted_in: PathOrFrame | None, incoming: PathOrFrame | None, stock: Stock
    ) -> Stock:
        panel, decisions = dataset.panel, self._remembered.decisions
        labels = stock_labels(panel, stock, self._classes(panel, stock))
        stated_days = with_settings(stock, decisions, labels, panel.freq).terms.lead_time * panel.freq.days
        with self._store.reading() as db:
            items = self._stock_outs.items.refreshed(db)
            rows = items.rows_in(stock.keys)
            records = supplier_records(db, np.append(stated_days, np.nan)[rows])
            records = records if self._learn else records.clear()
            learned = with_learned_lead_times(stock, records, panel.freq.days)
            stock = with_settings(learned, decisions, labels, panel.freq)
            self._remembered.notices += [*_learned(records, stock), *self._unused(labels)]
            if counted_in is None:
                return stock
            count, replay = self._count(panel, stock, counted_in)
            file = None
            if incoming is not None:
                numbers = db.connection.execute(sa.select(schema.orders.c.po)).scalars().all()
                file = file_deliveries(
                    read_table(incoming, "incoming", dataset.options), panel, stock, numbers
                )
            book = BookReader(
                db, items, rows, CountTimes.read(db, count, rows), by_key(records, stock, "fill_rate_used")
            )
            position = book.position(stock, file, self._last.foreign if self._last else None)
            self._remembered.revision = db.revision
        self._remembered.notices += position.notices
        self._remembered.stock = StockRead(
            position.stock, count, replay, learned.terms, stated_days, position.foreign, panel, items
        )
        return position.stock

    def _count(self, panel: Panel, stock: Stock, source: PathOrFrame) -> tuple[Count, bool]:
        """Unless its day is given, a count is as new as its file: a Wednesday's holds Tuesday's delivery."""
        as_of = self._as_of or cast(date, panel.periods.starts(len(panel.periods)).item())
        replay = not -1 <= (date.today() - as_of).days <= _REPLAY_DAYS + 2 * panel.freq.days
        saved = max((date.fromtimestamp(f.stat().st_mtime) for f in files_of(source)), default=date.today())
        return Count(as_of, as_of if replay or self._as_of else max(saved, as_of), stock.on_hand), replay

    def _classes(self, panel: Panel, stock: Stock) -> pl.DataFrame | None:
        """They are worked out now only if a setting needs them. An outline has those of the last run."""
        if not any(
            name.lower() in ("abc", "xyz") for each in self._remembered.decisions for name in each.scope
        ):
            return None
        if len(panel.periods) > _OUTLINE_PERIODS or self._last is None:
            return classes_of(ItemStatus.from_panel(panel), stock)
        earlier = self._last.classes
        places = positions(joined(stock.keys), joined(earlier[:, : stock.keys.width]))
        return earlier.select(pl.col("abc", "xyz").gather(pl.Series(places).replace(-1, None)))

    def _unused(self, labels: Labels) -> list[Notice]:
        settings = (each for each in self._remembered.decisions if each.kind == "setting")
        idle = [each for each in settings if not each.of_series and not len(labels.rows(each.scope))]
        message = (
            f"No stock matches {counted(len(idle), 'saved setting')}, such as the {next(iter(idle), '')}."
        )
        return [Notice("setting-unused", message)] if idle else []


def _learned(records: pl.DataFrame, stock: Stock) -> list[Notice]:
    notable = (pl.col("days_added").round() != 0) | (pl.col("fill_rate_used").round(2) < 1)
    names = records.filter(notable, pl.col("supplier").is_in(list(set(stock.suppliers.name) - {""})))[
        "supplier"
    ]
    message = (
        f"Receipts show that {listed(names)} deliver at another time or less than was ordered, and the "
        "orders allow for that. `shelfcast show suppliers` has the figures."
    )
    return [Notice("learned-from-receipts", message)] if len(names) else []
