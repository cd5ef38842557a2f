"""The `OrderPlan`, and how it is made from a forecast and the stock."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, widen
from shelfcast.core.errors import Notice
from shelfcast.core.selection import Which
from shelfcast.core.supply import attributes_by_key
from shelfcast.core.tables import as_pandas, check_table_name
from shelfcast.core.text import counted
from shelfcast.inventory import messages, order_lines
from shelfcast.inventory.allocation.size_allocation import split_buys
from shelfcast.inventory.constrained import ConstrainedPlan, apply_shared_constraints
from shelfcast.inventory.order_inputs import OrderInputs
from shelfcast.inventory.order_terms import breakdown_of
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.options import DEFAULT_SERVICE_LEVEL, OrderOptions
from shelfcast.inventory.policy.projection import StockProjection
from shelfcast.inventory.review import reasons_to_review
from shelfcast.inventory.spend import spend_by_month
from shelfcast.inventory.unconstrained import UnconstrainedPlan
from shelfcast.storage.atomic_folder import Published
from shelfcast.storage.stored_values import load_stage, save_stage


@dataclass(frozen=True, eq=False, repr=False)
class OrderPlan:
    """What to buy. The tables start with the stock file's key columns.

    table:       a row per stocked key, grouped by supplier: the order and its reasons.
    schedule:    this and later orders, with ``order_date``, ``arrival_date``, ``order`` and ``value``.
    suppliers:   a row per supplier: ``lines``, ``units``, ``value``, ``min_order_value``, ``order_cost``.
    split:       last and season buys of keys that serve several series, shared out over those series.
    transfers:   a row per move of spare stock between stores, which the orders allow for.
    rows:        for each series of the panel, its row in ``table``, or -1 if it has no stock data.
    internal:    the rows of ``table`` that are moves inside a supply chain.
    missed:      the units that each row cannot serve before an order arrives, lost or backordered.
    review_days: the usual time between two orders.
    headline:    when the order arrives, how long it covers, and at what service level.
    gap:         how far the plan's cost may lie above the least possible, as a share; 0 if it is the least.
    inputs:      what it was worked out from.
    stock_rows:  for each row of ``table``, its row in the inputs' stock.
    quantities:  for each row of ``table``, its order in each review cycle.
    """

    table: pl.DataFrame
    schedule: pl.DataFrame
    suppliers: pl.DataFrame
    split: pl.DataFrame
    transfers: pl.DataFrame
    rows: Ints
    internal: Bools
    missed: Floats
    review_days: float
    headline: str
    inputs: OrderInputs
    stock_rows: Ints
    quantities: Floats
    notices: tuple[Notice, ...] = ()
    gap: float = 0.0
    unconstrained: UnconstrainedPlan | None = None  # worked out again from the inputs if it is not kept

    @cached_property
    def projection(self) -> pl.DataFrame:
        """A row per stocked key and ``date``: ``demand``, ``arriving``, the expected closing ``stock`` under
        the schedule, its ``low`` and ``high`` deciles, and ``stock_without`` it."""
        return order_lines.projection_lines(*self.in_stock_order)

    @cached_property
    def spend(self) -> pl.DataFrame:
        """Spend and closing stock by month, category and supplier."""
        stock, rows = self.inputs.stock, np.sort(self.stock_rows)
        category = attributes_by_key(self.inputs.status.labels, stock.of_series, stock.source)["category"]
        outside = order_lines.supplier_names(self._unconstrained).gather(stock.families)
        return spend_by_month(*self.in_stock_order, category.gather(rows), outside.gather(rows))

    def to_frame(self, name: str = "orders") -> pl.DataFrame:
        """The orders, or another of the `tables`."""
        if name == "orders":
            return self.table
        check_table_name(name, tables := self.tables())
        return tables[name]

    def to_pandas(self, name: str = "orders") -> Any:
        return as_pandas(self.to_frame(name))

    def filter(self, which: Which = None, /, **named: object) -> "OrderPlan":
        """The lines with these keys or attributes, as in ``filter(store="Milan", sku=["A", "B"])``."""
        return self.select(self.inputs.keys_matching(which, **named))

    def recompute(self, which: Which = None, /, **named: object) -> "OrderPlan":
        """Work these lines out again from the inputs, planning only the keys that can change them."""
        wanted = self.inputs.keys_matching(which, **named) if which or named else self.stock_rows
        linked = self.inputs.linked(wanted)
        plan = plan_orders(self.inputs.select(linked))
        return plan if len(linked) == len(wanted) else plan.select(np.searchsorted(linked, wanted))

    def select(self, rows: Ints) -> "OrderPlan":
        """The lines of some of the stock's rows. The inputs are cut to their supply chains."""
        lines = np.flatnonzero(np.isin(self.stock_rows, rows))
        chains = self.inputs.linked(rows, shared=False)
        inputs, stock_rows = self.inputs.select(chains), np.searchsorted(chains, self.stock_rows[lines])
        table, line_of = self.table[lines], np.full(len(chains) + 1, -1)
        line_of[stock_rows] = np.arange(len(lines))

        def own(other: pl.DataFrame) -> pl.DataFrame:
            keys = [name for name in table.columns[: inputs.stock.keys.width] if name in other.columns]
            return other.join(table, keys, "semi", maintain_order="left") if keys and len(other) else other

        return replace(
            self,
            table=table,
            schedule=own(self.schedule),
            suppliers=order_lines.supplier_lines(inputs.stock.suppliers.select(stock_rows), table),
            split=own(self.split),
            transfers=own(self.transfers),
            rows=line_of[inputs.stock.of_series],
            internal=self.internal[lines],
            missed=self.missed[lines],
            inputs=inputs,
            stock_rows=stock_rows,
            quantities=self.quantities[lines],
            unconstrained=None,
        )

    def with_orders_of(self, units: Floats) -> "OrderPlan":
        """For drawing the stock with these units ordered today. Later orders make up the difference."""
        quantities = with_first_order(self.quantities, units)
        table = self.table.with_columns(order=pl.Series(units))
        plan = replace(self, table=table, quantities=quantities, unconstrained=self._unconstrained)
        return replace(plan, schedule=order_lines.schedule_lines(*plan.in_stock_order))

    def save(self, folder: str | os.PathLike[str]) -> Published:
        """Keep the plan and its inputs, for `load`. The sales are not among them."""
        inputs = {field.name: getattr(self.inputs, field.name) for field in fields(self.inputs)}
        inputs |= {
            "forecast": replace(self.inputs.forecast, context=None),
            "options": self.inputs.options.model_dump(),
        }
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return save_stage(folder, "order_plan", **values | {"inputs": inputs, "unconstrained": None})

    @staticmethod
    def load(folder: str | os.PathLike[str]) -> "OrderPlan":
        values = load_stage(folder, "order_plan")
        inputs = values.pop("inputs")
        return OrderPlan(
            **values, inputs=OrderInputs(**inputs | {"options": OrderOptions(**inputs["options"])})
        )

    def __repr__(self) -> str:
        return "\n".join(
            ["<OrderPlan>", *self.summary(), *(f"Note: {each.message}" for each in self.notices)]
        )

    @cached_property
    def _unconstrained(self) -> UnconstrainedPlan:
        return self.unconstrained or self.inputs.unconstrained(LineFlags())[1]

    @property
    def in_stock_order(self) -> tuple[UnconstrainedPlan, Floats]:
        """The lines' net requirements and their orders."""
        plan, rows = self._unconstrained, np.sort(self.stock_rows)
        if len(rows) < len(plan.keys):
            plan = replace(plan, keys=plan.keys[rows], needs=plan.needs.select(rows))
        # Fewer keys may be planned over another number of cycles than the whole run was.
        return plan, np.nan_to_num(widen(self.quantities[self.stock_rows.argsort()], plan.orders.shape[1]))

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {"orders": self.table, "schedule": self.schedule, "spend": self.spend}
        extras = {"supplier_orders": self.suppliers, "split": self.split, "transfers": self.transfers}
        return tables | {name: table for name, table in extras.items() if len(table)}

    def summary(self) -> list[str]:
        bought, moved = (self.table.filter(rows) for rows in (~self.internal, self.internal))
        placed = bought.filter(pl.col("order") > 0)
        worth = f", worth {placed['order_value'].sum():,.2f}" if placed["order_value"].count() else ""
        if worth and (unpriced := placed["order_value"].null_count()):
            worth += f" without the {counted(unpriced, 'line')} with no unit_cost"
        units = counted(placed["order"].sum(), "unit")
        lines = [f"Order {units} of {len(placed):,} of {counted(len(bought), 'item')}{worth}."]
        if moved["order"].sum():
            lines[0] += f" Move {counted(moved['order'].sum(), 'unit')} inside the chain."
        if len(self.transfers):
            lines[0] += f" Transfer {counted(self.transfers['quantity'].sum(), 'spare unit')} between stores."
        if waste := round(float(self.table["expected_waste"].sum())):
            lines[0] += f" Expect {counted(waste, 'unit')} to expire, of these and of the stock."
        if flagged := (self.table["review"] != "").sum():
            lines[0] += f" Look at {counted(flagged, 'line')} first: the column 'review' says why."
        return [*lines, self.headline]

    def record(self) -> dict[str, Any]:
        return {
            "headline": self.headline,
            "gap": self.gap,
            "safety_stock_adjustment": asdict(self.inputs.adjustment),
        }


def plan_orders(
    inputs: OrderInputs,
    notices: tuple[Notice, ...] = (),
    constrain: Callable[[UnconstrainedPlan, OrderOptions], ConstrainedPlan] = apply_shared_constraints,
) -> OrderPlan:
    """What to order now and later. Its own notices follow these ``notices``.

    >>> from shelfcast.models import Forecast, Panel
    >>> from shelfcast.inventory.policy.demand import ItemStatus
    >>> from shelfcast.io.stock.reader import read_stock
    >>> panel = Panel.from_arrays([[10, 10, 10]])
    >>> stock = read_stock(panel, pl.DataFrame({"item": ["0"], "on_hand": [25], "lead_time": [2]}))
    >>> forecast = Forecast.from_moments(panel, np.full((1, 3), 10.0), np.zeros((1, 3)))
    >>> inputs = OrderInputs(forecast, ItemStatus.from_panel(panel), stock, OrderOptions())
    >>> plan_orders(inputs).table["order"].item()
    5
    """
    flags, stock, status, options = LineFlags(), inputs.stock, inputs.status, inputs.options
    pooled, unconstrained = inputs.unconstrained(flags)
    if np.bincount(pooled.of_series + 1)[1:].max(initial=0) > 1:
        inputs = replace(inputs, pooled=pooled.forecast)
    constrained, needs = constrain(unconstrained, options), unconstrained.needs
    order, breakdown = constrained.orders[:, 0] * needs.due, breakdown_of(unconstrained, constrained, options)
    messages.flag_lines(unconstrained, constrained, breakdown, options, flags)
    labels = attributes_by_key(status.labels, stock.of_series, stock.source)
    sold, arrival = pooled.sold, needs.params.cycles.arrives[:, 0]
    cover = StockProjection(needs, order[:, None]).runs_out(after=arrival)
    about = {
        "description": labels["description"],
        "recent_sales": sold.recent,
        "review": reasons_to_review(needs, order, breakdown, sold, inputs.last_run),
        "note": flags.notes(len(stock)),
    }
    lines = order_lines.order_lines(unconstrained, stock, order, breakdown, cover, about)
    by_supplier = np.argsort(order_lines.supplier_ranks(lines["supplier"]), kind="stable")
    return OrderPlan(
        table=lines[by_supplier],
        schedule=order_lines.schedule_lines(unconstrained, constrained.orders),
        suppliers=order_lines.supplier_lines(stock.suppliers, lines),
        split=split_buys(inputs.forecast, pooled.of_series, needs, order, inputs.seed),
        transfers=order_lines.transfer_lines(unconstrained, stock),
        rows=np.append(by_supplier.argsort(), -1)[stock.of_series],
        internal=needs.params.internal[by_supplier],
        missed=np.minimum(needs.risk.before, needs.expected_by(arrival))[by_supplier],
        review_days=float(np.median(stock.terms.review_period) * unconstrained.clock.periods.freq.days),
        headline=messages.headline(needs, lines, breakdown),
        inputs=inputs,
        unconstrained=unconstrained,
        stock_rows=by_supplier,
        quantities=constrained.orders[by_supplier],
        notices=(
            *notices,
            *inputs.adjustment.notices(options.fill_rate or options.service_level or DEFAULT_SERVICE_LEVEL),
            *messages.limit_notices(needs, constrained, breakdown, order, options),
            *flags.notices(stock.keys),
        ),
        gap=constrained.solution.gap if constrained.solution else 0.0,
    )


def with_first_order(orders: Floats, units: Floats) -> Floats:
    """Orders, keys by cycles, with these units in the first cycle. Later ones make up the difference.

    >>> with_first_order(np.array([[10, 10, 10]]), np.array([25])).tolist()
    [[25, 0, 5]]
    """
    totals = np.maximum(orders.cumsum(axis=1), units[:, None])
    totals[:, 0] = units
    return np.asarray(np.diff(totals, prepend=0))
