"""The tables of an order run, in which each line explains itself."""

from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, Texts
from shelfcast.inputs.stock import Stock
from shelfcast.inventory import outlook
from shelfcast.inventory.needs import Needs
from shelfcast.inventory.planning import Draft
from shelfcast.inventory.timing import last_order_time


def order_lines(draft: Draft, stock: Stock, order: Floats, notes: Texts) -> pl.DataFrame:
    """A row per key: today's order and why."""
    needs, clock = draft.needs, draft.clock
    setting, risk, terms = needs.setting, needs.risk, needs.setting.terms
    cycles, start, open_ = setting.cycles, setting.position.start, np.where(needs.open[:, 0], 1, np.nan)
    runs_out, demand = outlook.stockout_time(needs), outlook.expected_until(needs, cycles.until[:, 0])
    # What the need leaves at the cycle's end, by the forecast's mean, so that a line's reasons add up.
    spare = (
        needs.required[:, 0] + needs.held[:, 0] + outlook.expected_until(needs, cycles.arrives[:, 0]) - demand
    )
    columns = {
        "order": _units(order, needs),
        "need": _units(needs.need, needs),
        "supplier": supplier_names(draft),
        "order_value": (order * terms.unit_cost).round(2),
        "order_date": clock.date_of(cycles.ordered[:, 0]),
        "arrival_date": clock.date_of(cycles.arrives[:, 0]),
        "covers_until": clock.last_date_before(cycles.until[:, 0] * open_),
        "on_hand": _units(stock.on_hand, needs),
        "committed": _units(stock.committed, needs),
        "incoming": _units(setting.position.incoming, needs),
        "demand": demand.round(2),
        "safety_stock": (spare * needs.open[:, 0]).clip(0).round(2),
        "cover_days": ((outlook.cover_time(needs) - start) * setting.period_days).round(1),
        "stockout_chance": risk.chance.round(3),
        "stockout_date": clock.date_of(runs_out),
        "last_order_day": clock.date_of(last_order_time(clock, terms, setting.suppliers, runs_out * open_)),
        "sales_at_risk": risk.at_risk.round(2),
        "value_at_risk": (risk.at_risk * draft.price).round(2),
        "lost_before_arrival": risk.before.round(2),
        "excess": _units(outlook.excess(needs), needs),
        "service_level": (service_with(needs, order) * open_).round(3),
        "expected_cost": (_expected_cost(needs, order) * open_).round(2),
        "unit_cost": terms.unit_cost,
        "price": draft.price.round(4),
        "note": pl.Series(notes, dtype=pl.String),
    }
    return keyed(draft.keys, np.arange(len(order)), columns)


def schedule_lines(draft: Draft, orders: Floats) -> pl.DataFrame:
    """A row per planned order, by date and supplier."""
    (rows, cycle), setting = np.nonzero(orders), draft.needs.setting
    columns = {
        "order_date": draft.clock.date_of(setting.cycles.ordered[rows, cycle]),
        "arrival_date": draft.clock.date_of(setting.cycles.arrives[rows, cycle]),
        "order": _units(orders[rows, cycle], draft.needs),
        "supplier": supplier_names(draft).gather(rows),
        "value": (orders[rows, cycle] * setting.terms.unit_cost[rows]).round(2),
    }
    return keyed(draft.keys, rows, columns).sort(
        "order_date", "supplier", nulls_last=True, maintain_order=True
    )


def supplier_lines(draft: Draft, lines: pl.DataFrame) -> pl.DataFrame:
    """Today's order from each supplier, beside its terms."""
    suppliers = draft.needs.setting.suppliers
    return (
        lines.with_columns(min_order_value=suppliers.min_order_value, order_cost=suppliers.order_cost)
        .drop_nulls("supplier")
        .group_by("supplier")
        .agg(
            pl.col("order_date").min(),
            (pl.col("order") > 0).sum().alias("lines"),
            pl.col("order").sum().alias("units"),
            pl.when(pl.col("order_value").count() > 0)
            .then(pl.col("order_value").sum().round(2))
            .alias("value"),
            pl.col("min_order_value", "order_cost").max(),
        )
        .sort("supplier")
    )


def projection_lines(draft: Draft, orders: Floats) -> pl.DataFrame:
    first, dates = int(draft.needs.setting.position.start), draft.clock.periods.dates()
    columns = {
        name: each[:, first:].ravel() for name, each in outlook.projection(draft.needs, orders).items()
    }
    rows = np.repeat(np.arange(len(orders)), len(dates) - first)
    return keyed(draft.keys, rows, {"date": np.tile(dates[first:], len(orders))} | columns)


def supplier_names(draft: Draft) -> pl.Series:
    """The supplier, or within a chain the place that supplies."""
    names = pl.Series(draft.needs.setting.suppliers.name, dtype=pl.String).replace("", None)
    if len(rows := np.flatnonzero(draft.source >= 0)):
        above, own = draft.keys[draft.source[rows]], draft.keys[rows]
        place = next(name for name in own.columns if (above[name] != own[name]).any())
        names = names.scatter(rows, above[place])
    return names


def service_with(needs: Needs, order: Floats) -> Floats:
    """The chance of no stock-out in the first cycle."""
    return np.asarray((needs.risk.draws <= order[:, None].astype(np.float32) + 1e-4).mean(axis=1))


def missed_with(needs: Needs, order: Floats) -> Floats:
    """The units expected to be missed in the first cycle."""
    return np.asarray(
        np.maximum(needs.risk.draws - order[:, None].astype(np.float32), 0).mean(axis=1, dtype=float)
    )


def keyed(keys: pl.DataFrame, rows: Ints, columns: dict[str, Any]) -> pl.DataFrame:
    """Columns beside their rows' keys. A number that is not finite is left blank."""
    table = pl.DataFrame(columns)
    table = table.with_columns(pl.when(pl.col(pl.Float64).is_finite()).then(pl.col(pl.Float64)))
    if not keys.width:
        return table
    return keys[rows].rename({name: f"{name}_key" for name in keys.columns if name in columns}).hstack(table)


def _units(values: Floats, needs: Needs) -> Floats | Ints:
    """Whole numbers where all goods are sold whole."""
    whole = needs.whole.all() and not (needs.pack % 1).any() and not (values % 1).any()
    return values.astype(np.int64) if whole else values.round(6)


def _expected_cost(needs: Needs, order: Floats) -> Floats:
    """Holding, shortage, leftovers, ordering and transport in the first cycle; NaN without costs."""
    setting, missed = needs.setting, missed_with(needs, order)
    goal, times = setting.goal, setting.cycles.arrives
    length, left = times[:, 1] - times[:, 0], order - needs.uncovered[:, 0] + missed
    sold = outlook.expected_until(needs, times[:, 1]) - outlook.expected_until(needs, times[:, 0]) - missed
    holding = goal.holding_cost * (left * length + sold.clip(0) * np.maximum(length - 1, 0) / 2)
    buying = setting.terms.order_cost * (order > 0) + setting.terms.transport_cost * order
    return np.asarray(holding + goal.leftover_cost * left + goal.shortage_cost * missed + buying)
