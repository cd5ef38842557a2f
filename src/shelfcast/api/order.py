"""The `order` verb."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import cast

from pydantic import Field

from shelfcast.api.pipeline import forecast_run, horizon_of, read
from shelfcast.api.settings import ForecastSettings
from shelfcast.api.split import Split
from shelfcast.api.supply import SupplySettings
from shelfcast.api.verb import verb
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.options import Folder, PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.inputs.limits import check_horizon
from shelfcast.inputs.record import counted
from shelfcast.inputs.stock import Stock
from shelfcast.inventory.boldness import AS_ASKED
from shelfcast.inventory.demand import Standing
from shelfcast.inventory.options import OrderOptions
from shelfcast.inventory.ordering import check_limits, horizon_for, plan_orders
from shelfcast.inventory.review import LastRun
from shelfcast.inventory.tuning import holdout_for, tuned_boldness
from shelfcast.outputs.last_run import read_last_run
from shelfcast.outputs.run import Run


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
    split = Split.of(settings, settings.stock)
    if split and settings.bundles is not None:
        raise InputError("--bundles cannot be used in a run that is split into parts. Give --split none.")
    reading = split.outline if split else read(settings, settings.stock)
    reading, stock = settings.read_supply(reading, settings.stock, settings.incoming)
    check_limits(stock, settings)
    reading = replace(reading, panel=stock.revive(reading.panel))
    last_run = _last_run(settings, reading.panel, stock)
    needed = horizon_for(reading.panel, stock, settings)
    horizon = max(needed, horizon_of(settings, reading.panel))
    check_horizon(reading.panel, horizon)
    if split:
        run, forecast, standing = split.run(horizon, stock)
    else:
        run = forecast_run(settings, reading, horizon, holdout_for(stock, settings))
        forecast, standing = run.forecast, Standing.of(run.panel)
    boldness = AS_ASKED
    if settings.tune and run.rehearsal and not settings.season:
        boldness = tuned_boldness(run.panel, run.rehearsal, run.folds[0].cutoff, stock, settings, run.seed)
    with step("Ordering"):
        orders, *others = (
            plan_orders(each, standing, stock, settings, boldness=boldness, last_run=last_run, seed=run.seed)
            for each in (forecast, *(scenario.forecast for scenario in run.scenarios))
        )
    scenarios = tuple(replace(each, orders=own) for each, own in zip(run.scenarios, others, strict=True))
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
