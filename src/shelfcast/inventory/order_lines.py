"""The tables of an order run, in which each line explains itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.supply import Stock, Suppliers
from shelfcast.core.tables import keyed
from shelfcast.inventory.allocation.moves import move_lines
from shelfcast.inventory.merchandise import place_column
from shelfcast.inventory.order_terms import OrderBreakdown
from shelfcast.inventory.policy.needs import NetRequirements
from shelfcast.inventory.policy.projection import StockProjection, projection
from shelfcast.inventory.policy.timing import SLACK, last_order_time
from shelfcast.inventory.unconstrained import UnconstrainedPlan


def order_lines(
    unconstrained: UnconstrainedPlan,
    stock: Stock,
    order: Floats,
    breakdown: OrderBreakdown,
    cover: Floats,
    about: dict[str, Any],
) -> pl.DataFrame:
    """A row per key: today's order and why. ``cover`` is the time at which the order is used up, and
    ``about`` has each key's ``description``, ``recent_sales``, ``review`` and ``note``."""
    needs, clock = unconstrained.needs, unconstrained.clock
    params, risk, terms = needs.params, needs.risk, needs.params.terms
    cycles, start, open_ = params.cycles, params.position.start, np.where(needs.wanted, 1, np.nan)
    without = StockProjection(needs, np.zeros((len(order), 0)))
    runs_out, units = without.runs_out(), _unit_format(needs)
    columns = {
        "order": units(order),
        "need": units(needs.need),
        **({} if "description" in unconstrained.keys.columns else {"description": about["description"]}),
        "supplier": supplier_names(unconstrained),
        "supplier_sku": pl.Series(stock.supplier_sku.tolist(), dtype=pl.String),
        "order_value": (order * _price_paid(needs)).round(2),
        "review": pl.Series(about["review"], dtype=pl.String),
        "recent_sales": units(about["recent_sales"]),
        "cover_days_after": ((cover - cycles.arrives[:, 0]) * params.period_days * open_).round(1),
        "order_date": clock.date_of(cycles.ordered[:, 0]),
        "arrival_date": clock.date_of(cycles.arrives[:, 0]),
        "covers_until": clock.last_date_before(params.covered[:, 0] * open_),
        **_need_terms(needs, stock),
        **{name: units(each) for name, each in vars(breakdown).items()},
        "cover_days": ((runs_out - start) * params.period_days).round(1),
        "stockout_chance": risk.chance.round(3),
        "stockout_date": clock.date_of(runs_out),
        "last_order_day": clock.date_of(last_order_time(clock, terms, params.suppliers, runs_out * open_)),
        "sales_at_risk": risk.at_risk.round(2),
        "value_at_risk": (risk.at_risk * unconstrained.price).round(2),
        "excess": units(without.excess()),
        "expected_waste": np.where(params.perishable, risk.waste + _wasted(needs, order), np.nan).round(2),
        "service_level": (service_with(needs, order) * open_).round(3),
        "expected_cost": (_expected_cost(needs, order) * open_).round(2),
        "unit_cost": terms.unit_cost,
        "price": unconstrained.price.round(4),
        "note": pl.Series(about["note"], dtype=pl.String),
    }
    return keyed(unconstrained.keys, np.arange(len(order)), columns)


def _need_terms(needs: NetRequirements, stock: Stock) -> dict[str, Floats | Ints]:
    """The terms whose sum is the need. The safety stock is what the need leaves at the cycle's end."""
    params, position, units = needs.params, needs.params.position, _unit_format(needs)
    until, moved = params.covered[:, 0], position.transferred + np.zeros(len(stock))
    demand = needs.expected_by(until).round(2)
    in_time = (position.arriving * (np.arange(needs.mean.shape[1]) < until[:, None] - SLACK)).sum(axis=1)
    # The mean of the sample paths may stray from the forecast's, which is the demand that the line shows.
    lost = np.minimum(needs.risk.lost, needs.expected_by(params.cycles.arrives[:, 0])).round(2)
    expiring = needs.risk.expiring.round(2)
    safety = needs.required[:, 0] + position.free + in_time + lost - expiring - demand
    return {
        "on_hand": units(position.free + stock.committed - np.minimum(moved, 0)),
        "committed": units(stock.committed),
        "incoming": units(position.incoming - np.maximum(moved, 0)),
        "incoming_later": units(position.incoming - in_time),
        "transferred": units(moved),
        "expiring": expiring,
        "demand": demand,
        "lost_before_arrival": lost,
        "safety_stock": (safety * needs.wanted).round(6) + 0,
    }


def transfer_lines(unconstrained: UnconstrainedPlan, stock: Stock) -> pl.DataFrame:
    """A row per move of spare stock, with the ``value`` at cost of what need not be bought."""
    moves, start = unconstrained.moves, unconstrained.needs.params.position.start
    if not len(moves.units):
        return pl.DataFrame()
    columns = {
        "value": (moves.units * stock.terms.unit_cost[moves.taker]).round(2),
        "arrival_date": unconstrained.clock.date_of(start + stock.terms.lead_time[moves.taker]),
        "reason": "Spare stock, in place of what the warehouse lacks",
    }
    return move_lines(stock.keys, str(place_column(stock)), moves, columns)


def schedule_lines(unconstrained: UnconstrainedPlan, orders: Floats) -> pl.DataFrame:
    """A row per planned order, by date and supplier."""
    (rows, cycle), params = np.nonzero(orders), unconstrained.needs.params
    suppliers, days = (
        supplier_names(unconstrained),
        unconstrained.clock.date_of(params.cycles.ordered[rows, cycle]),
    )
    by_date = np.lexsort((supplier_ranks(suppliers)[rows], days.view(np.int64)))
    rows, cycle = rows[by_date], cycle[by_date]
    columns = {
        "order_date": days[by_date],
        "arrival_date": unconstrained.clock.date_of(params.cycles.arrives[rows, cycle]),
        "order": _unit_format(unconstrained.needs)(orders[rows, cycle]),
        "supplier": suppliers.gather(rows),
        "value": (orders[rows, cycle] * _price_paid(unconstrained.needs)[rows]).round(2),
    }
    return keyed(unconstrained.keys, rows, columns)


def supplier_ranks(names: pl.Series) -> Ints:
    """Numbers that sort lines by their supplier's name, with those that have none last."""
    return names.rank("dense").fill_null(len(names) + 1).to_numpy()


def supplier_lines(suppliers: Suppliers, lines: pl.DataFrame) -> pl.DataFrame:
    """Today's order from each supplier, beside its terms."""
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


def projection_lines(unconstrained: UnconstrainedPlan, orders: Floats) -> pl.DataFrame:
    first, dates = int(unconstrained.needs.params.position.start), unconstrained.clock.periods.dates()
    columns = {
        name: each[:, first:].ravel() for name, each in projection(unconstrained.needs, orders).items()
    }
    rows = np.repeat(np.arange(len(orders)), len(dates) - first)
    return keyed(unconstrained.keys, rows, {"date": np.tile(dates[first:], len(orders))} | columns)


def supplier_names(unconstrained: UnconstrainedPlan) -> pl.Series:
    """The supplier, or within a chain the place that supplies."""
    names = pl.Series(unconstrained.needs.params.suppliers.name, dtype=pl.String).replace("", None)
    if len(rows := np.flatnonzero(unconstrained.source >= 0)):
        above, own = unconstrained.keys[unconstrained.source[rows]], unconstrained.keys[rows]
        place = next(name for name in own.columns if (above[name] != own[name]).any())
        names = names.scatter(rows, above[place])
    return names


def service_with(needs: NetRequirements, order: Floats) -> Floats:
    """The chance of no stock-out in the first cycle."""
    return np.asarray((needs.risk.draws <= order[:, None].astype(np.float32) + 1e-4).mean(axis=1))


def missed_with(needs: NetRequirements, order: Floats) -> Floats:
    """The units expected to be missed in the first cycle."""
    return np.asarray(np.maximum(needs.risk.draws - order[:, None].astype(np.float32), 0).mean(axis=1), float)


def _unit_format(needs: NetRequirements) -> Callable[[Floats], Floats | Ints]:
    """A function that rounds units for the tables: to whole numbers, where all goods are sold whole."""
    whole = needs.is_integer.all() and not (needs.pack % 1).any()
    return lambda units: (
        np.rint(units).astype(np.int64)
        if whole and abs(units - np.rint(units)).max(initial=0) < SLACK
        else units.round(6) + 0
    )


def _price_paid(needs: NetRequirements) -> Floats:
    """The unit cost, and NaN for moves inside the chain, on which nothing is spent."""
    return np.where(needs.params.internal, np.nan, needs.params.terms.unit_cost)


def _wasted(needs: NetRequirements, order: Floats) -> Floats:
    """The units of today's order that are expected to expire."""
    if not needs.params.perishable.any():
        return np.zeros(len(order))
    return np.asarray(np.maximum(order[:, None] - needs.risk.sellable, 0).mean(axis=1))


def _expected_cost(needs: NetRequirements, order: Floats) -> Floats:
    """Holding, shortage, leftovers, waste, ordering and transport in the first cycle; NaN without costs."""
    params, target = needs.params, needs.params.target
    if not target.priced.any():
        return np.full(len(order), np.nan)
    arrival, until, missed = params.cycles.arrives[:, 0], params.covered[:, 0], missed_with(needs, order)
    length, left = until - arrival, order - needs.uncovered[:, 0] + missed
    sold = needs.expected_by(until) - needs.expected_by(arrival) - missed
    holding = target.holding_cost * (left * length + sold.clip(0) * np.maximum(length - 1, 0) / 2)
    buying = params.terms.order_cost * (order > 0) + params.terms.transport_cost * order
    unsold = target.leftover_cost * left + target.waste_cost * _wasted(needs, order)
    return np.asarray(holding + unsold + target.shortage_cost * missed + buying)
