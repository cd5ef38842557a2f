"""From a forecast and the stock to orders."""

from functools import partial

import numpy as np

from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.inputs.stock import Stock
from shelfcast.inputs.stock_columns import refuse_keys
from shelfcast.inputs.stock_terms import attributes_by_key
from shelfcast.inventory import reasons, verdicts
from shelfcast.inventory.adjustments import adjustments_of
from shelfcast.inventory.boldness import AS_ASKED, Boldness
from shelfcast.inventory.demand import Standing, market_of
from shelfcast.inventory.options import DEFAULT_SERVICE_LEVEL, OrderOptions
from shelfcast.inventory.outlook import Outlook
from shelfcast.inventory.planning import draft_orders, looks_ahead, timetable_of
from shelfcast.inventory.position import position_of
from shelfcast.inventory.remarks import Remarks
from shelfcast.inventory.results import Orders
from shelfcast.inventory.review import LastRun, reasons_to_review
from shelfcast.inventory.settling import decide
from shelfcast.inventory.spend import spend_by_month
from shelfcast.inventory.splitting import split_buys
from shelfcast.inventory.timing import SLACK, Clock, reach

PLANNED_CYCLES = 8  # enough to weigh one order's cost against holding stock for the next ones


def check_limits(stock: Stock, options: OrderOptions) -> None:
    """Refuse limits that the stock file gives no way to measure."""
    if options.budget is not None:
        unknown = np.isnan(stock.terms.unit_cost) & (stock.source < 0)
        refuse_keys(
            stock.places, unknown, "there is no unit_cost, which --budget needs. Give one for each item."
        )
    if options.storage is not None and not (unknown := np.isnan(stock.terms.volume)).all():
        refuse_keys(
            stock.places, unknown, "there is no volume, which --storage needs. Give one for each item."
        )


def horizon_for(panel: Panel, stock: Stock, options: OrderOptions) -> int:
    """The periods that have to be forecast for an order.

    >>> import polars as pl
    >>> from shelfcast.inputs.stock import read_stock
    >>> panel = Panel.from_arrays([[5, 6, 4]])
    >>> stock = read_stock(panel, pl.DataFrame({"item": ["0"], "on_hand": [0], "lead_time": [2]}))
    >>> horizon_for(panel, stock, OrderOptions())
    3
    """
    clock = Clock(panel.periods.after(1))
    count = PLANNED_CYCLES if looks_ahead(stock, options) else 1
    timetable, _ = timetable_of(
        clock, stock, clock.start(options.as_of), 1 if options.season else count, options
    )
    # A long review period is a plan in itself: there is no need to look years ahead.
    year_on = timetable.until[:, 0] + panel.freq.year
    return int(np.ceil(reach(stock, np.minimum(timetable.until[:, -1], year_on)).max() - SLACK))


def plan_orders(
    forecast: Forecast,
    standing: Standing,
    stock: Stock,
    options: OrderOptions,
    *,
    boldness: Boldness = AS_ASKED,
    last_run: LastRun | None = None,
    seed: int = 0,
) -> Orders:
    """What to order now and later. The forecast reaches at least as far as `horizon_for` says.

    >>> import polars as pl
    >>> from shelfcast.inputs.stock import read_stock
    >>> panel = Panel.from_arrays([[10, 10, 10]])
    >>> stock = read_stock(panel, pl.DataFrame({"item": ["0"], "on_hand": [25], "lead_time": [2]}))
    >>> forecast = Forecast.from_moments(panel, np.full((1, 3), 10.0), np.zeros((1, 3)))
    >>> plan_orders(forecast, Standing.of(panel), stock, OrderOptions()).table["order"].item()
    5
    """
    remarks, clock = Remarks(), Clock(forecast.periods)
    market = market_of(forecast, standing, stock, remarks, seed)
    position = position_of(stock, clock, clock.start(options.as_of), options.backorders, remarks)
    draft = draft_orders(market, stock, position, options, boldness=boldness, seed=seed)
    decision, needs = decide(draft, options), draft.needs
    order, made = decision.orders[:, 0] * needs.due, adjustments_of(draft, decision, options)
    verdicts.remark_on(draft, decision, made, options, remarks)
    labels, sold = (
        attributes_by_key(standing.labels, stock.of_series, stock.source),
        standing.sold.by_key(stock),
    )
    cover = Outlook(needs, order[:, None]).runs_out(after=needs.setting.cycles.arrives[:, 0])
    about = {
        "description": labels["description"],
        "recent_sales": sold.recent,
        "review": reasons_to_review(needs, order, made, sold, last_run),
        "note": remarks.notes(len(stock)),
    }
    lines = reasons.order_lines(draft, stock, order, made, cover, about)
    by_supplier = np.argsort(
        lines["supplier"].rank("dense").fill_null(len(lines) + 1).to_numpy(), kind="stable"
    )
    outside = lines["supplier"].gather(stock.families)
    return Orders(
        table=lines[by_supplier],
        schedule=reasons.schedule_lines(draft, decision.orders),
        suppliers=reasons.supplier_lines(draft, lines),
        split=split_buys(forecast, market.of_series, needs, order, seed),
        rows=np.append(by_supplier.argsort(), -1)[stock.of_series],
        internal=needs.setting.internal[by_supplier],
        missed=np.minimum(needs.risk.before, needs.expected_by(needs.setting.cycles.arrives[:, 0]))[
            by_supplier
        ],
        review_days=float(np.median(stock.terms.review_period) * clock.periods.freq.days),
        headline=verdicts.headline(needs, lines, made),
        project=partial(reasons.projection_lines, draft, decision.orders),
        add_up=partial(spend_by_month, draft, decision.orders, labels["category"], outside),
        notices=(
            *boldness.notices(options.fill_rate or options.service_level or DEFAULT_SERVICE_LEVEL),
            *verdicts.programme_notices(needs, decision, made, order, options),
            *remarks.notices(stock.keys),
        ),
        gap=decision.solution.gap if decision.solution else 0.0,
        boldness=boldness,
    )
