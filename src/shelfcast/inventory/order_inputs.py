"""All that orders are worked out from, and how far the forecast has to reach."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import Ints
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.periods import MONTH
from shelfcast.core.selection import Which, matches
from shelfcast.core.supply import Stock, refuse_keys
from shelfcast.inventory.allocation.spare_stock import with_spare_moved
from shelfcast.inventory.policy.adjustment import AS_ASKED, SafetyStockAdjustment
from shelfcast.inventory.policy.demand import ItemStatus, PooledDemand, pooled_demand_of
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.policy.position import position_of
from shelfcast.inventory.policy.timing import SLACK, Clock, reach
from shelfcast.inventory.review import LastRun
from shelfcast.inventory.unconstrained import UnconstrainedPlan, looks_ahead, plan_unconstrained, timetable_of

PLANNED_CYCLES = 8  # enough to weigh one order's cost against holding stock for the next ones


def check_limits(stock: Stock, options: OrderOptions) -> None:
    """Refuse limits that the stock file gives no way to measure."""
    if options.budget is not None:
        unknown = np.isnan(stock.terms.unit_cost) & (stock.source < 0)
        refuse_keys(
            stock.places,
            unknown,
            f"there is no unit_cost, which {option('budget')} needs. Give one for each item.",
        )
    if options.storage is not None and not (unknown := np.isnan(stock.terms.volume)).all():
        refuse_keys(
            stock.places,
            unknown,
            f"there is no volume, which {option('storage')} needs. Give one for each item.",
        )


def horizon_for(panel: Panel, stock: Stock, options: OrderOptions, cycles: int = PLANNED_CYCLES) -> int:
    """The periods that have to be forecast for an order.

    >>> import polars as pl
    >>> from shelfcast.io.stock.reader import read_stock
    >>> panel = Panel.from_arrays([[5, 6, 4]])
    >>> stock = read_stock(panel, pl.DataFrame({"item": ["0"], "on_hand": [0], "lead_time": [2]}))
    >>> horizon_for(panel, stock, OrderOptions())
    3
    """
    clock = Clock(panel.periods.after(1))
    count = cycles if looks_ahead(stock, options) else 1
    timetable, _ = timetable_of(
        clock, stock, clock.start(options.as_of), 1 if options.season else count, options
    )
    # With a long review period, the later cycles would lie years ahead. One more year is enough.
    year_on = timetable.until[:, 0] + panel.freq.year
    until = timetable.until[:, -1]
    if stock.budgets and cycles > 1:  # the last delivery of its last month has a cycle to cover
        end = clock.time_of((stock.budgets.months[-1:] + MONTH).astype("M8[D]"))
        until = np.maximum(until, end + stock.terms.review_period)
    return int(np.ceil(reach(stock, np.minimum(until, year_on)).max() - SLACK))


@dataclass(frozen=True, eq=False)
class OrderInputs:
    """The same inputs always give the same orders. The forecast reaches as far as `horizon_for` says.

    status:      what is known of each series' history.
    adjustment:  how a replay of the history changed the safety stocks.
    pooled:      the forecast of each stocked key. It is kept where a key serves several series, because
                 pooling those draws sample paths and takes time.
    """

    forecast: Forecast
    status: ItemStatus
    stock: Stock
    options: OrderOptions
    adjustment: SafetyStockAdjustment = AS_ASKED
    last_run: LastRun | None = None
    seed: int = 0
    pooled: Forecast | None = None

    def unconstrained(self, flags: LineFlags) -> tuple[PooledDemand, UnconstrainedPlan]:
        """Each key's demand, and the orders that it would place if it shared no supplier or limit."""
        stock, options, clock = self.stock, self.options, Clock(self.forecast.periods)
        demand = pooled_demand_of(self.forecast, self.status, stock, flags, self.seed, self.pooled)
        position = position_of(stock, clock, clock.start(options.as_of), options.backorders, flags)
        dormant = stock.any_series(self.status.dormant)
        position, moves = with_spare_moved(demand, dormant, stock, position, options)
        plan = plan_unconstrained(
            demand, stock, position, options, adjustment=self.adjustment, seed=self.seed
        )
        return demand, replace(plan, moves=moves)

    def keys_matching(self, which: Which = None, /, **named: object) -> Ints:
        """The stock's rows that have these keys, or that serve series with these keys or attributes."""
        forecast, stock = self.forecast, self.stock
        found = stock.any_series(matches(forecast.attributes, forecast.keys.columns, which, **named))
        with suppress(InputError):  # only a warehouse has keys that no series has, and it has no attributes
            found |= matches(stock.keys, stock.keys.columns, which, **named)
        if not found.any():
            example = stock.keys.row(0, named=True)
            raise InputError(
                f"No stock matches {named or which!r}. Name keys or attributes, as in {example}."
            )
        return np.flatnonzero(found)

    def linked(self, rows: Ints, shared: bool = True) -> Ints:
        """These keys and all others that can change their orders.

        Those are their supply chains and, if ``shared``, the keys that share a limit, a supplier's minimum or
        a supplier's order cost with them.
        """
        stock, suppliers = self.stock, self.stock.suppliers
        if shared and (self.options.limited or stock.budgets):
            return np.arange(len(stock))
        joint = shared & (suppliers.min_order_value + suppliers.order_cost > 0) & (stock.source < 0)
        found = np.isin(stock.families, stock.families[rows])
        if (found & joint).any():
            sharing = joint & np.isin(suppliers.numbers, suppliers.numbers[found & joint])
            found |= sharing[stock.families]
        return np.flatnonzero(found)

    def select(self, rows: Ints) -> "OrderInputs":
        """The inputs of some of the stock's rows, which are sorted and hold whole supply chains."""
        series = np.flatnonzero(np.isin(self.stock.of_series, rows))
        if not len(series):  # stock that never sold still needs a forecast, for its dates
            series = np.arange(1)
        return replace(
            self,
            forecast=self.forecast.select(series),
            status=self.status.select(series),
            stock=self.stock.select(rows, series),
            last_run=self.last_run and self.last_run.select(rows),
            pooled=None if self.pooled is None else self.pooled.select(rows),
        )

    def with_forecast(self, forecast: Forecast) -> "OrderInputs":
        return replace(self, forecast=forecast, pooled=None)
