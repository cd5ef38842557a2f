"""The result of a run in parts, whose large tables stay on disk."""

import os
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.forecast import Forecast
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.results.run import Run
from shelfcast.storage.atomic_folder import WORK, explained, staging


class WorkFolder:
    """A folder for the parts' files: inside ``out`` if there is one, since workers can see that.

    It is removed when its ``with`` block fails, and otherwise when nothing refers to it any more.
    """

    def __init__(self, out: str | os.PathLike[str] | None) -> None:
        stack = ExitStack()
        self._close = weakref.finalize(self, stack.close)
        with explained(Path(out or tempfile.gettempdir())):
            if out:
                self.path = stack.enter_context(staging(Path(out).resolve()))
            else:
                self.path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="shelfcast-")))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            self._close()
            with explained(self.path.parents[1] if self.path.parent.name == WORK else self.path.parent):
                raise error


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PartitionedRun(Run):
    """A run in parts. Its tables and sizes cover every series.

    Its ``panel``, ``forecast`` and ``folds`` may hold only the series that sell most, which the report shows.

    parts:   what each part held.
    shown:   the places of the panel's series among them all.
    stored:  the tables with a row for each series, as scans of the parts' files.
    whole:   the forecast of every series, if groups, scenarios or orders need it.

    ``contributions`` are those of the shown series, if the run is being explained.
    """

    parts: tuple[str, ...]
    shown: Ints
    stored: Mapping[str, pl.LazyFrame]
    contributions: Mapping[str, Floats]
    whole: Forecast
    whole_prices: SellingPrices
    whole_status: ItemStatus
    whole_sizes: Mapping[str, float]
    work_folder: WorkFolder

    @property
    def whole_forecast(self) -> Forecast:
        return self.whole

    @property
    def prices(self) -> SellingPrices:
        return self.whole_prices

    def item_status(self) -> ItemStatus:
        return self.whole_status

    @property
    def look_alikes(self) -> None:
        """There are none for the whole run. Each part found its own, and they are in the tables."""

    def panel_frame(self, name: str) -> pl.DataFrame:
        table = self.stored[name]
        names = table.collect_schema().names()[: len(self.panel.key_names)]
        keys = self.panel.keys.rename(dict(zip(self.panel.key_names, names, strict=True)))
        shown = table.join(keys.with_row_index(" row").lazy(), on=names, maintain_order="left")
        return shown.collect(engine="streaming").sort(" row", maintain_order=True).drop(" row")

    def with_orders(self, orders: OrderPlan) -> Self:
        return super().with_orders(replace(orders, rows=orders.rows[self.shown]))

    def sizes(self) -> dict[str, float]:
        return super().sizes() | dict(self.whole_sizes)

    def record(self) -> dict[str, Any]:
        return super().record() | {"parts": self.parts}

    def series_tables(self) -> Mapping[str, pl.DataFrame | pl.LazyFrame]:
        return self.stored
