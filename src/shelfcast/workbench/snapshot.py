"""The plan at one revision of the workspace, as one table that every list is cut from."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from shelfcast.core.errors import InputError
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.reporting.wording.order_line import explain_line, order_rows
from shelfcast.workbench.catalogue import Catalogue
from shelfcast.workspace.items import SEPARATOR, named_key
from shelfcast.workspace.line_edits import BY_HAND, broken_terms
from shelfcast.workspace.runs import StoredRun
from shelfcast.workspace.working_plan import WorkingPlan

SPARE = "spare"  # the id under which moves of spare stock are listed among the suppliers
_ORDERABLE = """id supplier supplier_id internal order order_value unit_cost min_order_value arrival_date
    review warning po"""
_WAITING = pl.col("po").is_null() & (pl.col("order") > 0)
# Each list of the Buy and Items screens. A line stays in "order" when it is typed down to nothing.
VIEWS = {
    "all": pl.lit(True),
    "stocked": pl.col("version").is_not_null(),
    "order": pl.col("po").is_null() & ((pl.col("order") > 0) | (pl.col("proposed") > 0)),
    "review": pl.col("po").is_null() & (pl.col("review") != ""),
    "edited": pl.col("order") != pl.col("proposed"),
    "short": pl.col("runs_short"),
    "excess": pl.col("excess") >= 1,
}
# What the API gives of each line, beside its keys and its words.
SHOWN = """id label description supplier supplier_id version order proposed order_value need on_hand incoming
    recent_sales forecast cover_days stockout_date arrival_date pack_size moq unit_cost price review warning
    po edited_by reason runs_short missed missed_value excess excess_value stock_value serves
    internal""".split()  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class Snapshot:
    """``lines`` are the run's `current_lines`, with the edits and orders of this ``revision``.

    ``proposed`` is `proposal_table`, which is kept from one snapshot to the next while the plan stays.
    ``changes`` are the run's `listed_changes`. The run is ``outdated`` once another's orders are approved.
    """

    revision: int
    catalogue: Catalogue
    plan: WorkingPlan
    proposed: pl.DataFrame
    lines: pl.DataFrame | None
    changes: pl.DataFrame
    outdated: bool

    @property
    def run(self) -> StoredRun:
        return self.catalogue.run

    @property
    def orders(self) -> OrderPlan:
        if self.plan.orders is None:
            raise InputError("The plan has no orders. Add a stock file on the Data screen, and run it again.")
        return self.plan.orders

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row for each item of the catalogue."""
        if self.lines is None:
            return self.proposed
        edits = self.lines.head(len(self.orders.table)).select(
            *("version", "po", "pack_size", "moq"),
            pl.col("min_order_value").cast(pl.Float64),
            order="quantity",
            due_date="due_date",
            warning=pl.when(BY_HAND).then(broken_terms()),
            edited_by=pl.when(BY_HAND).then("author"),
            reason=pl.when(BY_HAND).then("reason"),
            supplier_id=pl.when("transfer").then(pl.lit("from:")).otherwise(pl.lit("buy:"))
            + pl.col("supplier"),
        )
        edits = pl.concat([edits, edits.clear(len(self.proposed) - len(edits))])
        value = pl.when(~pl.col("internal")).then((pl.col("order") * pl.col("unit_cost")).round(2))
        return self.proposed.with_columns(edits.get_columns()).with_columns(
            order_value=value, arrival_date="due_date"
        )

    @cached_property
    def suppliers(self) -> pl.DataFrame:
        """What is still to be approved from each supplier, and each place that sends transfers."""
        placed = pl.col("order_value").filter(pl.col("po").is_not_null()).sum()
        name, minimum = (
            pl.first("supplier").fill_null("No supplier named"),
            pl.max("min_order_value").fill_null(0),
        )
        value = pl.when(pl.col("unit_cost").count() > 0, ~pl.first("internal")).then(
            pl.col("order_value").filter(_WAITING).sum()
        )
        table = self._orderable.group_by(id="supplier_id").agg(
            label=pl.when(pl.first("internal")).then("Transfers from " + name).otherwise(name),
            lines=_WAITING.sum(),
            units=pl.col("order").filter(_WAITING).sum(),
            value=value.round(2),
            approved=placed,
            minimum=minimum,
            arrives=pl.col("arrival_date").filter(_WAITING).min(),
            to_review=VIEWS["review"].sum(),
            warnings=(_WAITING & (pl.col("warning") != "")).sum(),
            orders=pl.col("po").drop_nulls().unique().sort(),
        )  # fmt: skip
        short = (pl.col("minimum") - pl.col("value") - pl.col("approved")).round(2).clip(0).fill_null(0)
        return table.with_columns(short=short).sort(
            "value", "units", "label", descending=[True, True, False], nulls_last=True
        )

    def waiting(self, supplier: str) -> pl.DataFrame:
        return self._orderable.filter(_WAITING, supplier_id=supplier)

    @cached_property
    def moves(self) -> pl.DataFrame:
        """The moves of spare stock that the orders count on, with the columns of lines."""
        assert self.lines is not None
        shown = pl.col("key").str.replace_all(SEPARATOR, " · ", literal=True)
        return self.lines[len(self.orders.table) :].select(
            *("po", "proposed", "pack_size"),
            id="line",
            label=shown,
            where=pl.struct(named_key(pl.col("key"), SEPARATOR.join(self.orders.inputs.stock.keys.columns))),
            description="From " + pl.col("supplier"),
            supplier=pl.lit("stores with stock to spare"),
            supplier_id=pl.lit(SPARE),
            order="quantity",
            arrival_date="due_date",
            internal=True,
        )

    @cached_property
    def _orderable(self) -> pl.DataFrame:
        lines = self.table.select(_ORDERABLE.split()).drop_nulls("supplier_id")
        return (
            pl.concat([lines, self.moves.drop("where")], how="diagonal_relaxed") if len(self.moves) else lines
        )

    def seals(self, suppliers: Sequence[str]) -> dict[str, str]:
        """A digest of what each supplier's order holds, by which an approval says what its author saw."""
        lines = self._orderable.filter(_WAITING, pl.col("supplier_id").is_in(list(suppliers)))
        text = pl.concat_str("id", "order", "arrival_date", separator=" ", ignore_nulls=True).str.join(",")
        digests = {
            name: f"{zlib.crc32(own.encode()):08x}"
            for name, own in lines.group_by("supplier_id").agg(text).rows()
        }
        return {name: digests.get(name, "") for name in suppliers}

    def rows(self, table: pl.DataFrame, words: bool = False) -> list[dict[str, Any]]:
        """Some of the `table` as the API gives it. With ``words``, each line has its status and its sum."""
        shown = [name for name in SHOWN if name in table.columns]
        rows = []
        for row in (table if words else table.select(shown)).iter_rows(named=True):
            rows.append({name: row[name] for name in shown} | {"where": self.catalogue.where(row["id"])})
            if words and row.get("version") is not None:
                line = explain_line(row | {"order": row["proposed"]})
                rows[-1] |= {"status": line.status, "terms": [*line.need_terms, *line.order_terms]}
        return rows


def proposal_table(catalogue: Catalogue, plan: WorkingPlan) -> pl.DataFrame:
    """Each item's figures before any line is typed over or approved."""
    items = catalogue.items.with_columns(
        forecast=catalogue.by_item(plan.mean.sum(axis=1)),
        recent_sales=pl.Series(catalogue.by_item(catalogue.recent_sales), nan_to_null=True),
    )
    if plan.orders is None:
        return items
    lines = order_rows(plan.orders).with_columns(pl.col(pl.Float64).fill_nan(None))
    # A new item has no price in its sales yet, but may have a planned one.
    planned = catalogue.item_prices[: len(lines)]
    lines = lines.with_columns(pl.col("price").fill_null(pl.Series(planned, nan_to_null=True)))
    worth = pl.coalesce("unit_cost", "price")
    lines = lines.drop("label", "description", "recent_sales", strict=False).with_columns(
        proposed=pl.col("order").cast(pl.Float64),
        missed_value=(pl.col("missed") * pl.col("price") * pl.col("runs_short")).round(2),
        excess_value=(pl.col("excess") * worth).round(2),
        stock_value=(pl.col("on_hand").clip(0) * worth).round(2),
    )
    return items.hstack(pl.concat([lines, lines.clear(len(items) - len(lines))]).get_columns())
