"""The plans of `allocate` and `markdown`, with a planner's changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from shelfcast.core.errors import InputError
from shelfcast.inventory.allocation.transfers import TransferPlan
from shelfcast.merchandising.markdowns import MarkdownPlan


def with_quantities(plan: TransferPlan, quantities: pl.Series) -> TransferPlan:
    """The same moves with these units. Those of 0 are dropped, and moving more than is there is refused."""
    if (quantities == plan.table["quantity"]).all():
        return plan
    return plan.with_moves(plan.table.with_columns(quantity=quantities))


@dataclass(frozen=True)
class PriceChange:
    """The ``discount`` of a row of `MarkdownPlan.styles` from a ``day`` on. None resets that style."""

    style: int
    day: date
    discount: float | None


def with_changes(plan: MarkdownPlan, changes: Sequence[PriceChange]) -> MarkdownPlan:
    """A price never rises, so a change also deepens later discounts and caps earlier ones."""
    keys, paths, discount = plan.problem.keys, dict[int, pl.DataFrame](), pl.col("discount")
    for change in changes:
        if not 0 <= change.style < len(keys):
            raise InputError(f"The plan has no style {change.style}.")
        if change.discount is None:
            paths.pop(change.style, None)
            continue
        if (path := paths.get(change.style)) is None:
            path = plan.table.join(keys[change.style], keys.columns, "semi") if keys.width else plan.table
        before, after = pl.col("date") < change.day, pl.col("date") > change.day
        chosen = (
            pl.when(before)
            .then(discount.clip(None, change.discount))
            .when(after)
            .then(discount.clip(change.discount))
        )
        paths[change.style] = path.with_columns(chosen.otherwise(change.discount).alias("discount"))
    return plan.with_markdowns(pl.concat(paths.values())) if paths else plan
