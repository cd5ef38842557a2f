"""The first stage of ordering: each supply chain by itself, one echelon at a time from the stores up."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.compiled import in_blocks
from shelfcast.core.distribution import SCORES
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.option_names import option
from shelfcast.core.supply import Stock
from shelfcast.inventory.allocation.moves import Moves
from shelfcast.inventory.allocation.multi_echelon import propagate_dependent_demand
from shelfcast.inventory.optimisation.formulation import lots_of
from shelfcast.inventory.optimisation.lot_sizing import LotSizer, round_lots
from shelfcast.inventory.policy.adjustment import AS_ASKED, SafetyStockAdjustment
from shelfcast.inventory.policy.budgets import budget_limits
from shelfcast.inventory.policy.demand import Demand, PooledDemand, Sampling, demand_by
from shelfcast.inventory.policy.needs import KEPT_DRAWS, ItemParameters, NetRequirements
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.policy.position import Position
from shelfcast.inventory.policy.requirements import needs_of
from shelfcast.inventory.policy.targets import CostCheckpoints, checkpoints_of, service_target_of
from shelfcast.inventory.policy.timing import SLACK, Clock, Cycles, cycles, reach

# Review cycles that are scheduled where an order depends on later ones, and where it does not.
MAX_CYCLES, MAX_CYCLES_ALONE = 26, 53
# The sample paths of a key: usually, in a supply chain, and at most. The usual number puts a quantile within
# 0.06 standard deviations. Past `_WIDE_SPREAD` units more are drawn, to keep the error near two units.
_DRAWS, _CHAIN_DRAWS, _MAX_DRAWS, _WIDE_SPREAD = 512, 1024, 4096, 35
_SLOW_DRAWS = 1024  # for a key that sells nothing in many of its periods
_LONG_PATH = 14  # periods. Longer paths take most of a run's time, so a narrow spread then gets fewer.
# The paths that have to lie beyond a service target, and beyond the cheapest order, where cost is flat.
_BEYOND_TARGET, _BEYOND_CHEAPEST = 12, 5


@dataclass(frozen=True, eq=False)
class UnconstrainedPlan:
    """Each key's net requirements, and its ``orders`` (units, keys by cycles) if it shared no constraint."""

    keys: pl.DataFrame
    source: Ints
    clock: Clock
    needs: NetRequirements
    orders: Floats
    own_demand: Floats  # what its own customers buy in the coming review cycle
    price: Floats
    moves: Moves = field(default_factory=Moves.none)  # of spare stock, which the needs allow for


def plan_unconstrained(
    pooled: PooledDemand,
    stock: Stock,
    position: Position,
    options: OrderOptions,
    *,
    adjustment: SafetyStockAdjustment = AS_ASKED,
    seed: int = 0,
    max_cycles: int | None = None,
    max_draws: int = _MAX_DRAWS,
) -> UnconstrainedPlan:
    """Plan each echelon for its own customers and for the orders of the echelons below it."""
    forecast, clock = pooled.forecast, Clock(pooled.forecast.periods)
    fitting = int((forecast.horizon - position.start) / stock.terms.review_period.min()) + 1
    max_cycles = max_cycles or (MAX_CYCLES if looks_ahead(stock, options) else MAX_CYCLES_ALONE)
    count = 1 if options.season else fitting if stock.levels.any() else min(fitting, max_cycles)
    timetable, last = timetable_of(clock, stock, position.start, count, options, pooled)
    most_sold = pooled.sold.most_sold(timetable.until[:, 0] - position.start)
    params = ItemParameters(
        terms=stock.terms,
        suppliers=stock.suppliers,
        position=position,
        cycles=timetable,
        open=(timetable.arrives[:, :-1] < timetable.until - SLACK) & ~pooled.barred[:, None],
        ends=pooled.ends,
        target=service_target_of(
            stock.terms, options, last, pooled.price, adjustment.factors(stock, forecast.mean.mean(axis=1))
        ),
        internal=stock.source >= 0,
        perishable=stock.perishable,
        period_days=clock.periods.freq.days,
        most_sold=np.where(forecast.overridden | (stock.levels > 0), np.inf, most_sold),
        budgets=budget_limits(stock, clock, position.start, timetable.arrives[:, :-1]),
    )
    textbook = options.safety_stock == "normal"
    checkpoints = checkpoints_of(
        params.target, timetable, stock.terms.shelf_life, options.backorders, textbook
    )
    demand = Demand(
        pooled, _sampling(params, checkpoints, stock, forecast, max_draws), seed, options.backorders
    )
    by_level = [np.flatnonzero(stock.levels == level) for level in range(stock.levels.max() + 1)]
    parts, orders = [], np.zeros(params.open.shape)
    for rows in by_level:
        own = rows if len(by_level) > 1 else slice(None)  # a slice copies nothing
        parts.append(needs := needs_of(params.select(own), checkpoints.select(own), demand, rows, textbook))
        orders[rows] = _alone(needs)
        if len(below := rows[inside := stock.source[rows] >= 0]):
            propagate_dependent_demand(
                demand, needs.select(inside), orders[below], below, stock.source[below]
            )
    if len(parts) > 1:
        needs = NetRequirements.joined(parts).select(np.concatenate(by_level).argsort())
    coming = position.start + np.stack([np.zeros(len(stock)), stock.terms.review_period], axis=1)
    own_demand = np.diff(demand_by(forecast.mean, coming))[:, 0]
    return UnconstrainedPlan(stock.keys, stock.source, clock, needs, orders, own_demand, pooled.price)


def looks_ahead(stock: Stock, options: OrderOptions) -> bool:
    """Whether today's order depends on later ones, through an order cost, a minimum or a limit."""
    fixed = stock.terms.order_cost + stock.suppliers.order_cost + stock.suppliers.min_order_value
    return bool(fixed.any() or stock.budgets) or options.limited


def timetable_of(
    clock: Clock,
    stock: Stock,
    start: float,
    count: int,
    options: OrderOptions,
    pooled: PooledDemand | None = None,
) -> tuple[Cycles, Bools]:
    """The review cycles, cut off at each key's end date, and the keys whose first order is their last."""
    timetable = cycles(clock, stock.terms, stock.suppliers, start, count)
    arrives, last = timetable.arrives.copy(), np.full(len(stock), options.season is not None)
    if options.season:
        first, stop = clock.time_of(options.season[0]), clock.time_of(options.season[1] + timedelta(days=1))
        if stop <= start:
            raise InputError(
                f"{option('cover')} ends on {options.season[1]}, before this order. Give a season to come."
            )
        # A warehouse sends a season's stock on as it comes, so only its stores wait for the season.
        arrives[:, 0] = np.where(stock.levels > 0, arrives[:, 0], np.maximum(arrives[:, 0], first))
        arrives[:, 1] = np.maximum(arrives[:, 0], stop)
    if pooled is not None:  # one lot that outlasts a key's remaining demand is its last
        window = np.stack([arrives[:, 0], pooled.ends], axis=1)
        remaining = np.diff(demand_by(pooled.forecast.mean, window))[:, 0]
        one_lot = (np.fmax(stock.terms.pack_size, stock.terms.moq) >= remaining) & (stock.levels == 0)
        closing = ~last & one_lot & (pooled.ends <= pooled.forecast.horizon)
        arrives[closing, 1:] = pooled.ends[closing, None]
        arrives = np.maximum(np.minimum(arrives, pooled.ends[:, None]), arrives[:, :1])
        last |= arrives[:, 1] >= pooled.ends - SLACK
    return replace(timetable, arrives=arrives), last


def _sampling(
    params: ItemParameters, checkpoints: CostCheckpoints, stock: Stock, forecast: Forecast, max_draws: int
) -> Sampling:
    """Choose each key's paths from its own terms and forecast, so that no other key changes its need."""
    target, chained = params.target, (stock.source >= 0) | (stock.levels > 0)
    periods = np.ceil(reach(stock, checkpoints.times[:, -1]) - SLACK)
    np.maximum.at(periods, stock.families, periods.copy())
    first = int(params.position.start) + 1
    periods = np.clip(periods[stock.families], first, forecast.horizon).astype(np.int64)
    ahead = np.arange(forecast.horizon) < periods[:, None]
    spread = ((forecast.grid[..., -1] - forecast.mean) * ahead).sum(axis=1) / np.sqrt(periods) / SCORES[-1]
    count = np.where(stock.terms.lead_time_std > 0, _MAX_DRAWS, _DRAWS * (spread / _WIDE_SPREAD) ** 2)
    # A slow seller's total is decided by a few rare sales, which evenly spread paths do not even out.
    slow = ((forecast.grid[..., len(SCORES) // 2] < 0.5) * ahead).sum(axis=1) > _LONG_PATH / 2
    fewest = np.where(slow, _SLOW_DRAWS, np.where(periods > _LONG_PATH, KEPT_DRAWS, _DRAWS))
    count = np.minimum(np.maximum(np.where(chained, _CHAIN_DRAWS, count), fewest), max_draws)
    wanted = np.where(
        target.priced & ~target.capped,
        ratio(_BEYOND_CHEAPEST, 1 - checkpoints.fractile, _MAX_DRAWS),
        _BEYOND_TARGET / (1 - np.where(np.isnan(target.fill_rate), target.service_level, target.fill_rate)),
    )
    count = 2 ** np.ceil(np.log2(wanted.clip(count, _MAX_DRAWS)))
    np.maximum.at(count, stock.families, count.copy())
    return Sampling(periods, count[stock.families].astype(np.int64), chained)


def _alone(needs: NetRequirements) -> Floats:
    """Each key's lots. Only an order cost makes it pay to buy ahead; otherwise each need is rounded."""

    def rounded(block: slice) -> Ints:
        return round_lots(lots_of(needs.select(block)), needs.required[block])

    plan = np.concatenate(in_blocks(rounded, len(needs.mean), 2048))
    if (lumped := needs.params.terms.order_cost > 0).any():
        lots = lots_of(needs.select(lumped), run_off=True)
        plan[lumped] = LotSizer.from_lots(lots).cheapest()[0][:, : plan.shape[1]]
    return np.asarray(plan * needs.pack[:, None])
