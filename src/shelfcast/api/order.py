"""The `order` verb."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import cast

from pydantic import Field

from shelfcast.api.distributed import Partitioned
from shelfcast.api.pipeline import forecast_run, horizon_of, read
from shelfcast.api.settings import ForecastSettings, SupplySettings
from shelfcast.api.verb import verb
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.options import Folder, PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.core.supply import Stock
from shelfcast.core.text import counted
from shelfcast.forecasting.checks import check_horizon
from shelfcast.inventory.order_inputs import OrderInputs, check_limits, horizon_for
from shelfcast.inventory.ordering import plan_orders
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.review import LastRun
from shelfcast.inventory.simulation.tuning import holdout_for
from shelfcast.results.last_run import read_last_run
from shelfcast.results.run import Run
from shelfcast.stages.planner import Planner


class OrderSettings(ForecastSettings, SupplySettings, OrderOptions):
    stock: PathOrFrame = Field(description="What is on hand, with each item's lead time and terms.")
    incoming: PathOrFrame | None = Field(default=None, description="What is on order, and when it is due.")
    last_run: Folder | None = Field(
        default=None, description="An earlier run's folder, to check the orders against. Default: --out."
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
    split = Partitioned.of(settings, settings.stock)
    dataset = split.outline if split else read(settings, settings.stock)
    stock = dataset.read_stock(settings.stock, settings.incoming, settings.suppliers)
    planner, dataset = Planner(**settings.part(OrderOptions)), dataset.stocked(stock)
    check_limits(stock, planner.options)
    last_run = _last_run(settings, dataset.panel, stock)
    needed = horizon_for(dataset.panel, stock, settings)
    horizon = max(needed, horizon_of(settings, dataset.panel))
    check_horizon(dataset.panel, horizon)
    if split:
        run, forecast, status = split.run(horizon, stock)
        with step("Ordering"):
            orders = plan_orders(
                OrderInputs(forecast, status, stock, planner.options, last_run=last_run, seed=run.seed)
            )
    else:
        run = forecast_run(settings, dataset, horizon, holdout_for(stock, settings))
        orders = planner.plan(run.forecast, stock, last_run=last_run)
    scenarios = tuple(
        replace(each, orders=plan_orders(orders.inputs.with_forecast(each.forecast)))
        for each in run.scenarios
    )
    notices = run.notices
    if settings.horizon and needed > settings.horizon:
        message = f"--horizon was raised to the {counted(needed, run.panel.freq)} that the orders need."
        notices += (Notice("horizon-raised", message),)
    return replace(run, scenarios=scenarios, notices=notices).with_orders(orders)


def _last_run(settings: OrderSettings, panel: Panel, stock: Stock) -> LastRun | None:
    """The run that was named, or else any that the results will replace."""
    if (folder := settings.last_run or settings.out) is None:
        return None
    today = settings.as_of or cast(date, panel.periods.starts(len(panel.periods)).item())
    try:
        return read_last_run(Path(folder), stock, today, panel.freq.days)
    except InputError:
        if settings.last_run:
            raise
        return None
