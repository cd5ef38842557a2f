"""The `Planner`: from a `Forecast` and the stock to an `OrderPlan`."""

import os
from dataclasses import replace
from datetime import date
from typing import Literal, Self

from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.core.supply import Stock
from shelfcast.core.text import counted
from shelfcast.inventory.order_inputs import OrderInputs, check_limits, horizon_for
from shelfcast.inventory.ordering import OrderPlan, plan_orders
from shelfcast.inventory.policy.adjustment import AS_ASKED
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.review import LastRun
from shelfcast.inventory.simulation.tuning import tuned_adjustment
from shelfcast.io.dataset import Dataset
from shelfcast.storage.atomic_folder import Published
from shelfcast.storage.stored_values import load_stage, save_stage


class Planner:
    """An ordering policy. It has the options of `shelfcast.order`. The stock file's own targets come first.

    >>> import polars as pl
    >>> from shelfcast import Forecaster
    >>> sales = pl.DataFrame({"sku": "A", "date": ["2025-01-06", "2025-01-13", "2025-01-20"], "sales": 10})
    >>> stock = pl.DataFrame({"sku": ["A"], "on_hand": [5], "lead_time": [2], "pack_size": [50]})
    >>> forecast = Forecaster("mean").fit(sales).predict()
    >>> Planner(service_level=0.9).plan(forecast, stock).to_frame()["order"].item()
    50
    """

    def __init__(
        self,
        service_level: float | None = None,
        *,
        fill_rate: float | None = None,
        budget: float | None = None,
        storage: float | None = None,
        backorders: bool | None = None,
        as_of: date | str | None = None,
        cover: tuple[date, date] | str | None = None,
        safety_stock: Literal["forecast", "normal"] | None = None,
        time_limit: float | None = None,
        tune: bool | None = None,
        transfers: bool | None = None,
        transfer_cost: float | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self"}
        self.options = OrderOptions.checked("Planner", given)

    def plan(
        self,
        forecast: Forecast,
        stock: PathOrFrame | Stock,
        *,
        incoming: PathOrFrame | None = None,
        suppliers: PathOrFrame | None = None,
        open_to_buy: PathOrFrame | None = None,
        last_run: LastRun | None = None,
        status: ItemStatus | None = None,
    ) -> OrderPlan:
        """What to order today and later, with the reasons for each line.

        ``status`` is for a forecast that was made in parts, whose history is too large to come with it.
        """
        if not isinstance(forecast, Forecast) or (context := forecast.context) is None:
            raise InputError(
                "The Planner needs a forecast that knows its history. Give what Forecaster.predict returns."
            )
        dataset = Dataset.from_context(context)
        if not isinstance(stock, Stock):
            stock = dataset.read_stock(stock, incoming, suppliers)
        stock = dataset.budgeted(stock, open_to_buy)
        self._check(forecast, context.panel, stock)
        adjustment = AS_ASKED
        if self.options.tune and context.holdout_model and not self.options.season:
            replay = context.panel, context.holdout_model, context.holdout_start
            adjustment = tuned_adjustment(*replay, replace(stock, budgets=None), self.options, context.seed)
        status = ItemStatus.from_panel(context.panel) if status is None else status
        inputs = OrderInputs(forecast, status, stock, self.options, adjustment, last_run, context.seed)
        with step("Ordering"):
            return plan_orders(inputs, dataset.notices)

    def save(self, folder: str | os.PathLike[str]) -> Published:
        return save_stage(folder, "planner", **self.options.model_dump())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        return cls(**load_stage(folder, "planner"))

    def _check(self, forecast: Forecast, panel: Panel, stock: Stock) -> None:
        check_limits(stock, self.options)
        if forecast.horizon < horizon_for(panel, stock, self.options, cycles=1):
            best = horizon_for(panel, stock, self.options)
            raise InputError(
                f"The forecast covers {counted(forecast.horizon, panel.freq)}, which is less than the "
                f"longest lead time and review period. Fit the Forecaster with horizon={best}."
            )

    def __repr__(self) -> str:
        given = self.options.model_dump(exclude_defaults=True)
        return f"Planner({', '.join(f'{name}={value!r}' for name, value in given.items())})"
