"""The `order` verb."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import cast

from pydantic import Field

from shelfcast.api.distributed import read_or_survey
from shelfcast.api.forecast_in_parts import InParts
from shelfcast.api.memory import memory
from shelfcast.api.pipeline import forecast_run
from shelfcast.api.settings import ForecastSettings, SupplySettings
from shelfcast.api.verb import verb
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.option_names import option
from shelfcast.core.options import Folder, PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.supply import Stock
from shelfcast.core.text import counted
from shelfcast.inventory.order_inputs import check_limits, horizon_for
from shelfcast.inventory.ordering import plan_orders
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.review import LastRun
from shelfcast.inventory.simulation.tuning import holdout_for
from shelfcast.results.last_run import read_last_run
from shelfcast.results.run import Run
from shelfcast.stages.planner import Planner
from shelfcast.stages.season_planners import season_horizon


class OrderSettings(ForecastSettings, SupplySettings, OrderOptions):
    stock: PathOrFrame = Field(description="What is on hand, with each item's lead time and terms.")
    incoming: PathOrFrame | None = Field(default=None, description="What is on order, and when it is due.")
    open_to_buy: PathOrFrame | None = Field(
        default=None, description="Budgets by month and category, which the orders that arrive keep within."
    )
    last_run: Folder | None = Field(
        default=None,
        description="An earlier run's folder, to check the orders against. Default: the output folder.",
    )


@verb(OrderSettings)
def order(settings: OrderSettings) -> Run:
    """Forecast, then work out what to order today and later, with the reasons for each line.

    >>> import polars as pl
    >>> sales = pl.DataFrame({"sku": "A", "date": ["2025-01-06", "2025-01-13", "2025-01-20"], "sales": 10})
    >>> stock = pl.DataFrame({"sku": ["A"], "on_hand": [5], "lead_time": [2], "pack_size": [50]})
    >>> order(sales, stock=stock, model="mean").to_frame().select("order", "arrival_date").row(0)
    (50, datetime.date(2025, 2, 10))
    """
    dataset, parts = read_or_survey(settings, settings.stock)
    stock = memory().read_stock(dataset, settings.stock, settings.incoming, settings.suppliers)
    stock = dataset.budgeted(stock, settings.open_to_buy)
    planner, dataset = Planner(**settings.part(OrderOptions)), dataset.stocked(stock)
    check_limits(stock, planner.options)
    last_run = _last_run(settings, dataset.panel, stock)
    needed = horizon_for(dataset.panel, stock, settings)
    # A what-if has to reach the season's end to count what is left then.
    season = season_horizon(dataset.panel, stock) if settings.scenario and not settings.horizon else 0
    horizon = max(needed, season)
    split = InParts(parts, settings) if parts else None
    run = forecast_run(settings, dataset, horizon, holdout_for(stock, settings), parts=split, stock=stock)
    orders = planner.plan(run.whole_forecast, stock, last_run=last_run, status=run.item_status())
    scenarios = tuple(
        replace(each, orders=plan_orders(orders.inputs.with_forecast(each.forecast)))
        for each in run.scenarios
    )
    notices = run.notices
    if settings.horizon and needed > settings.horizon:
        message = (
            f"{option('horizon')} was raised to the {counted(needed, run.panel.freq)} that the orders need."
        )
        notices += (Notice("horizon-raised", message),)
    return replace(run, scenarios=scenarios, notices=notices).with_orders(orders)


def _last_run(settings: OrderSettings, panel: Panel, stock: Stock) -> LastRun | None:
    """The run that was named, or else any that the results will replace."""
    if (folder := settings.last_run or memory().last_order_run or settings.out) is None:
        return None
    today = settings.as_of or cast(date, panel.periods.starts(len(panel.periods)).item())
    try:
        return read_last_run(Path(folder), stock, today, panel.freq.days)
    except InputError:
        if settings.last_run:
            raise
        return None
