"""An order line in words: when and why the item runs out, what is at stake, and the order as a sum.

>>> import shelfcast
>>> sales = pl.DataFrame({"sku": "A", "date": ["2025-01-06", "2025-01-13", "2025-01-20"], "sales": 14})
>>> stock = pl.DataFrame({"sku": ["A"], "on_hand": [10], "lead_time": [2], "price": [5.0]})
>>> orders = shelfcast.Planner().plan(shelfcast.Forecaster("mean").fit(sales).predict(), stock)
>>> line = explain_line(order_rows(orders).row(0, named=True))
>>> line.status, line.deadline
('Runs out about 1 Feb 2025', 'The last day to order in time was 18 Jan 2025, and has been missed.')
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

import numpy as np
import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.text import counted
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.timing import Clock
from shelfcast.reporting.wording.formatting import amount, chance, day, labels, spelled

# A line runs short if it is expected to miss at least half a unit, and either its stock ends before a new
# order can arrive or the miss is this share of the demand that the order covers. A smaller miss is ordinary.
MIN_MISSED_UNITS, MIN_MISSED_SHARE = 0.5, 0.1
# The columns of the orders table that lie between the need and the order.
ADJUSTMENTS = {
    "pack_rounding": "Rounding to packs",
    "item_minimum": "The item's minimum",
    "supplier_minimum": "The supplier's minimum",
    "bought_ahead": "Bought ahead",
    "postponed": "Left for a later order",
    "held": "Held for you to release",
    "budget_cut": "Cut for the budget",
    "room_cut": "Cut for room",
    "source_cut": "More than its source has",
}
Row = Mapping[str, Any]


@dataclass(frozen=True)
class ExplainedLine:
    """An order line as a planner reads it. `vars` of it is JSON, which static/order_line.js shows.

    status:           when the stock runs out, as a heading, in the colour ``tone``.
    cause:            why it runs short, or "" if it does not.
    stake:            the sales that it will miss, the stock that it has too much of, or "".
    deadline:         the last day on which an order arrives in time, or "" if there is none.
    deliveries:       the open orders and today's, by date. Each has its date, what it is, and its units.
    need_terms:       the names and signed units that add up to ``need``.
    order_terms:      those that lead from there to ``order``.
    remarks:          why it should be reviewed, and any note on it, or "".
    facts:            the line's other figures, each with its name.
    """

    status: str
    tone: Literal["red", "amber", "green"]
    cause: str
    stake: str
    deadline: str
    deadline_missed: bool
    deliveries: list[tuple[str, str, float]]
    need_terms: list[tuple[str, float]]
    need: float
    order_terms: list[tuple[str, float]]
    order: float
    remarks: str
    facts: list[tuple[str, str]]


def stock_keys(orders: OrderPlan) -> pl.DataFrame:
    """The key columns of the orders table."""
    return orders.table[:, : orders.inputs.stock.keys.width]


def order_rows(orders: OrderPlan, lines: Ints | slice = slice(None)) -> pl.DataFrame:
    """Those rows of the orders table, with a ``label`` in place of their keys and these further columns.

    line:         the row in the orders table.
    serves:       how many series draw on this stock. Above one, the order is for all of them together.
    internal:     the order is a move inside the chain.
    missed:       the units that it cannot serve before a new order arrives; ``backordered`` if they wait.
    runs_short:   so many are missed that a planner should know.
    today:        the day of the stock count.
    due, due_units:  lists with the dates and units of the open orders.
    """
    inputs, keys, numbers = orders.inputs, stock_keys(orders)[lines], np.arange(len(orders.table))[lines]
    clock, stock = Clock(inputs.forecast.periods), inputs.stock
    incoming = stock.incoming.select(orders.stock_rows[lines])
    row, place = np.nonzero(incoming.quantity > 0)
    due = {"line": numbers[row], "due": incoming.due[row, place], "due_units": incoming.quantity[row, place]}
    missed, too_late = pl.col("missed"), pl.col("stockout_date") < pl.col("arrival_date")
    short = (missed >= MIN_MISSED_UNITS) & (too_late | (missed >= MIN_MISSED_SHARE * pl.col("demand")))
    return (
        orders.table[lines]
        .drop(keys.columns)
        .with_columns(
            labels(keys),
            line=numbers,
            serves=np.bincount(stock.of_series + 1, minlength=len(stock) + 1)[orders.stock_rows[lines] + 1],
            internal=orders.internal[lines],
            missed=orders.missed[lines],
            backordered=inputs.options.backorders,
            today=clock.date_of(clock.start(inputs.options.as_of)).item(),
        )
        .with_columns(runs_short=short.fill_null(False))
        .join(pl.DataFrame(due).group_by("line").all(), on="line", how="left", maintain_order="left")
    )


def explain_line(row: Row) -> ExplainedLine:
    """The words for one of the `order_rows`."""
    short, last_day = row["runs_short"], row["last_order_day"]
    missed_day = bool(last_day and last_day < row["today"])
    deadline = f"was {day(last_day)}, and has been missed" if missed_day else f"is {day(last_day)}"
    return ExplainedLine(
        status=stock_status(row),
        tone="red" if short else "amber" if missed_day or row["excess"] >= 1 else "green",
        cause=_cause(row) if short else "",
        stake=_stake(row) if short else _excess(row) if row["excess"] >= 1 else "",
        deadline=f"The last day to order in time {deadline}." if last_day else "",
        deadline_missed=missed_day,
        deliveries=_deliveries(row),
        need_terms=_need_terms(row),
        need=row["need"],
        order_terms=[(name, row[column]) for column, name in ADJUSTMENTS.items() if row[column]],
        order=row["order"],
        remarks=" ".join(f"{key.title()}: {spelled(row[key])}." for key in ("review", "note") if row[key]),
        facts=[
            (name, form(row[column])) for column, (name, form) in _FACTS.items() if row[column] is not None
        ],
    )


def stock_status(row: Row, written: Callable[[date], str] = day) -> str:
    """When the stock on hand and on order runs out."""
    runs_out = row["stockout_date"]
    if row["on_hand"] <= row["committed"] and (row["runs_short"] or not row["incoming"]):
        return "No stock now"
    if runs_out and runs_out < row["arrival_date"]:
        return f"Runs out about {written(runs_out)}"
    if row["runs_short"]:
        return f"May run out before {written(row['arrival_date'])}"
    return f"Stock lasts until about {written(runs_out)}" if runs_out else "No run-out is in sight"


def _cause(row: Row) -> str:
    stock = f"It has {amount(row['on_hand'])} on hand" if row["on_hand"] else "It has nothing on hand"
    if row["committed"]:
        stock += f" and {amount(row['committed'])} promised to customers"
    due, runs_out, arrival = row["due"] or [], row["stockout_date"], row["arrival_date"]
    late = [when for when in due if runs_out and when > runs_out]
    if not row["incoming"]:
        supply = "what was on order is too long overdue to count" if due else "nothing is on order"
    elif late:
        supply = f"the {'next ' * (late != due)}open order is not due until {day(late[0])}"
    else:
        enough = "leave little to spare" if not runs_out or runs_out >= arrival else "are not enough"
        supply = f"the {amount(row['incoming'])} on order {enough}"
    expiry = f" About {amount(row['expiring'])} will expire unsold." if row["expiring"] >= 1 else ""
    wait = counted((arrival - row["today"]).days, "day")
    return f"{stock}, and {supply}.{expiry} A new order cannot arrive until {day(arrival)}, in {wait}."


def fate(backordered: bool) -> str:
    """What is likely to happen to demand that finds no stock."""
    return "wait as backorders" if backordered else "be lost"


def _stake(row: Row) -> str:
    units = counted(max(round(row["missed"]), 1), "unit")
    if not row["serves"]:
        return f"The places that it supplies are likely to go short of about {units}."
    worth = f", worth {amount(row['missed'] * row['price'])}," if row["price"] else ""
    return f"Sales of about {units}{worth} are likely to {fate(row['backordered'])}."


def _excess(row: Row) -> str:
    worth = f", worth {amount(row['excess'] * row['unit_cost'])} at cost" if row["unit_cost"] else ""
    return f"It is overstocked by {counted(row['excess'], 'unit')}{worth}."


def _deliveries(row: Row) -> list[tuple[str, str, float]]:
    found: list[tuple[date, str, float]] = [
        (when, "On order, overdue" if when < row["today"] else "On order", units)
        for when, units in zip(row["due"] or (), row["due_units"] or (), strict=True)
    ]
    if row["order"]:
        found.append((row["arrival_date"], "This order", row["order"]))
    return [(day(when), what, units) for when, what, units in sorted(found)]


def _need_terms(row: Row) -> list[tuple[str, float]]:
    until = f"until {day(row['covers_until'])}" if row["covers_until"] else "until the next delivery"
    terms = [
        ("Safety stock", row["safety_stock"]),
        ("On hand" if row["on_hand"] >= 0 else "Owed to customers", -row["on_hand"]),
        ("Promised to customers", row["committed"]),
        ("On order, and due in time", row["incoming_later"] - row["incoming"]),
        ("From other stores" if row["transferred"] > 0 else "To other stores", -row["transferred"]),
        ("Expires unsold", row["expiring"]),
        ("Likely lost before the order arrives", -row["lost_before_arrival"]),
    ]
    if not row["need"]:  # A need is never negative, so one more term brings the sum to zero.
        rest = -row["demand"] - sum(units for _, units in terms)
        terms.append(("To spare" if rest > 0 else "Not to be ordered", rest))
    kept = [(name, rounded) for name, units in terms if (rounded := round(units, 2))]
    return [(f"Demand {until}", row["demand"]), *kept]


_FACTS: dict[str, tuple[str, Any]] = {
    "supplier": ("Supplier", str),
    "order_value": ("Value at cost", amount),
    "order_date": ("To be placed on", day),
    "service_level": ("Chance of having enough once it arrives", chance),
    "stockout_chance": ("Chance of running out without it", chance),
    "expected_waste": ("Units expected to expire", amount),
}
