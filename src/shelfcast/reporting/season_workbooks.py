"""allocation.xlsx and markdown.xlsx: a season's decisions as sheets that can be edited and read back."""

from pathlib import Path

import polars as pl

from shelfcast.core.option_names import flag
from shelfcast.core.tables import beside_keys
from shelfcast.reporting.wording.formatting import title
from shelfcast.reporting.xlsx import Worksheet, write_sheets
from shelfcast.results.result import Result
from shelfcast.results.run import Run
from shelfcast.results.season import Allocated, MarkedDown

_SHARES, _MONEY = ("discount", "sell_through"), ("price", "margin", "gain", "cost", "value", "revenue")
_HINTS = {
    "Gain": "The margin that this is expected to add, after its cost.",
    "Gain if weak": "The gain if demand responds to price as weakly as it does one time in ten.",
    "Elasticity": "The percentage by which demand changes when the price rises by 1%.",
    "Sales before": "The units expected to sell from this store's own stock, with no move.",
    "Sales after": "The same, after the moves.",
}


def write_allocation(result: Allocated, path: Path) -> None:
    plan, keys = result.plan, result.plan.problem.goods.stock.keys.width
    moved = plan.allocation.filter(pl.col("received") + pl.col("given") > 0)
    how_to = (
        "To change a move, type over its Quantity on the Transfers sheet, or add a row. Save, and run the "
        f"same command again with {flag('moves')} and this file."
    )
    sheets = [
        money_sheet("Transfers", plan.table, keys - 1, "Quantity"),
        money_sheet("Allocation", moved, keys),
    ]
    write_sheets([*sheets, _about(result, how_to)], path)


def write_markdowns(result: MarkedDown, path: Path) -> None:
    plan, keys = result.plan, result.plan.problem.keys.width
    how_to = (
        "To change the plan, type over the Discount on the Markdowns sheet. Save, and run the same command "
        f"again with {flag('markdowns')} and this file.",
        f"To have forecasts and orders follow the plan, give them the file planned_prices as {flag('plan')}.",
    )
    styles = plan.styles.sort("next_date", "gain", descending=[False, True], nulls_last=True)
    sheets = [
        money_sheet("Styles", styles, keys, "Next date", "Next discount"),
        money_sheet("Markdowns", plan.table, keys, "Discount"),
    ]
    write_sheets([*sheets, _about(result, *how_to)], path)


def order_sheets(run: Run) -> list[Worksheet]:
    """For plan.xlsx: any moves of spare stock, and the open-to-buy."""
    sheets = []
    if run.orders and len(moves := run.orders.transfers):
        sheets.append(money_sheet("Transfers", moves, run.orders.inputs.stock.keys.width - 1, "Quantity"))
    if (months := run.open_to_buy) is not None:
        complete = pl.when("complete").then(pl.lit("yes")).otherwise(pl.lit("no"))
        months = months.with_columns(pl.col("month").dt.strftime("%Y-%m"), complete=complete)
        sheets.append(
            money_sheet("Open to buy", months, months.columns.index("month"), "Open to buy", "Left")
        )
    return sheets


def money_sheet(name: str, table: pl.DataFrame, keys: int, *marked: str) -> Worksheet:
    """The user's first so many columns under their own names, then ours under names for people."""
    ours = table.get_columns()[keys:]
    formats = {
        title(column.name): number_format
        for words, number_format in ((_MONEY, "#,##0.00"), (_SHARES, "0%"), (("elasticity",), "0.00"))
        for column in ours
        if any(word in column.name for word in words)
    }
    renamed = [column.alias(title(column.name)) for column in ours]
    shown = beside_keys(table[:, :keys], renamed) if keys else pl.DataFrame(renamed)
    return Worksheet(name, shown, formats, min(max(keys, 1), 3), marked, hints=_HINTS)


def _about(result: Result, *how_to: str) -> Worksheet:
    lines = [*result.summary(), *(notice.message for notice in result.notices), "", *how_to]
    return Worksheet("About", pl.DataFrame({"About this plan": lines}))
