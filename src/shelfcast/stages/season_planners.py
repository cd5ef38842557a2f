"""The `Allocator` and the `MarkdownPlanner`: from a `Forecast` and the stock to a season's decisions."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.core.progress import step
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.core.supply import Stock
from shelfcast.core.text import counted
from shelfcast.inventory.allocation.options import AllocationOptions, SeasonOptions
from shelfcast.inventory.allocation.transfers import TransferPlan, plan_transfers
from shelfcast.inventory.merchandise import Merchandise
from shelfcast.inventory.policy.flags import LineFlags
from shelfcast.io.dataset import Dataset
from shelfcast.io.stock.decisions import read_markdowns, read_moves
from shelfcast.merchandising.markdowns import MarkdownPlan, plan_markdowns
from shelfcast.merchandising.options import MarkdownOptions
from shelfcast.merchandising.recent_pace import with_recent_pace


class Allocator:
    """Sends a warehouse's stock to stores, and moves stock between them. It has the options of
    `shelfcast.allocate`.

    >>> import polars as pl
    >>> from shelfcast import Forecaster
    >>> weeks = {"2025-01-06": [5, 0], "2025-01-13": [5, 1], "2025-01-20": [5, 0]}
    >>> forecast = Forecaster("mean").fit(pl.DataFrame({"store": ["A", "B"], "sku": "X"} | weeks)).predict()
    >>> stock = pl.DataFrame({"store": ["A", "B"], "sku": "X", "on_hand": [0, 30], "price": 9, "pack": 20})
    >>> Allocator().plan(forecast, stock).to_frame().select("from", "to", "quantity").row(0)
    ('B', 'A', 20)
    """

    def __init__(
        self,
        transfer_cost: float | None = None,
        *,
        transfer_days: float | None = None,
        reserve: float | None = None,
        keep_back: bool | None = None,
        deliveries_until: date | str | None = None,
        as_of: date | str | None = None,
        size_runs: bool | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self"}
        self.options = AllocationOptions.checked("Allocator", given)

    def plan(
        self,
        forecast: Forecast,
        stock: PathOrFrame | Stock,
        *,
        incoming: PathOrFrame | None = None,
        moves: PathOrFrame | None = None,
    ) -> TransferPlan:
        """Today's moves. Given the planner's own ``moves``, it judges those instead."""
        dataset = _dataset_of(forecast)
        prices = SellingPrices.from_panel(dataset.panel, forecast.horizon)
        goods, notices = _merchandise(forecast, dataset, stock, incoming, prices, self.options)
        with step("Allocating"):
            plan = plan_transfers(goods, self.options, notices)
        if moves is None:
            return plan
        return plan.with_moves(
            read_moves(dataset.table(moves, "transfers"), goods.stock.keys, str(goods.place))
        )


class MarkdownPlanner:
    """Says when and how deep to cut each style's price. It has the options of `shelfcast.markdown`.

    >>> import polars as pl
    >>> from shelfcast import Forecaster
    >>> sales = pl.DataFrame({"sku": "A", "date": ["2025-01-06", "2025-01-13", "2025-01-20"], "sales": 10})
    >>> items = pl.DataFrame({"sku": ["A"], "price": [80], "unit_cost": [30], "end_date": ["2025-02-09"]})
    >>> forecast = Forecaster("mean").fit(sales, items=items).predict()
    >>> stock = pl.DataFrame({"sku": ["A"], "on_hand": [500]})
    >>> MarkdownPlanner(elasticity=-2).plan(forecast, stock).to_frame()["price"].to_list()
    [40.0, 40.0]
    """

    def __init__(
        self,
        ladder: Sequence[float] | str | None = None,
        *,
        max_changes: int | None = None,
        floor: float | None = None,
        by_store: bool | None = None,
        elasticity: float | None = None,
        recent_pace: bool | None = None,
        as_of: date | str | None = None,
        size_runs: bool | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self"}
        self.options = MarkdownOptions.checked("MarkdownPlanner", given)

    def plan(
        self,
        forecast: Forecast,
        stock: PathOrFrame | Stock,
        *,
        incoming: PathOrFrame | None = None,
        markdowns: PathOrFrame | None = None,
        own: Dataset | None = None,
    ) -> MarkdownPlan:
        """Each style's prices until its end date. The planner's ``markdowns`` replace those of the styles
        that they name.

        The plan is shown beside the prices that the forecast's plan file has, or those of the ``own`` data.
        """
        dataset = _dataset_of(forecast)
        prices = SellingPrices.from_panel(dataset.panel, forecast.horizon)
        goods, notices = _merchandise(forecast, dataset, stock, incoming, prices, self.options)
        with step("Marking down"):
            if self.options.recent_pace:
                goods = with_recent_pace(goods, dataset.panel, forecast.overridden)
            prices = SellingPrices.from_panel(own.panel, forecast.horizon) if own else prices
            plan = plan_markdowns(goods, dataset.panel, prices, self.options, notices)
        if markdowns is None:
            return plan
        return plan.with_markdowns(read_markdowns(dataset.table(markdowns, "markdowns"), plan.problem.keys))


def season_horizon(panel: Panel, stock: Stock) -> int:
    """The periods until the last end date of the stock that is within a year; 0 if there is none."""
    held = np.bincount(stock.families, stock.on_hand.clip(0) + stock.incoming.quantity.sum(axis=1)) > 0
    ends = (panel.listing("end_date") + 1 - len(panel.periods))[
        np.append(held[stock.families], False)[stock.of_series]
    ]
    return int(ends[ends <= panel.freq.year + 1].max(initial=0))


def _dataset_of(forecast: Forecast) -> Dataset:
    if not isinstance(forecast, Forecast) or (context := forecast.context) is None:
        raise InputError(
            "This needs a forecast that knows its history. Give what Forecaster.predict returns."
        )
    return Dataset.from_context(context)


def _merchandise(
    forecast: Forecast,
    dataset: Dataset,
    stock: PathOrFrame | Stock,
    incoming: PathOrFrame | None,
    prices: SellingPrices,
    options: SeasonOptions,
) -> tuple[Merchandise, tuple[Notice, ...]]:
    panel, flags = dataset.panel, LineFlags()
    stock = stock if isinstance(stock, Stock) else dataset.read_stock(stock, incoming, buying=False)
    if forecast.horizon < (needed := season_horizon(panel, stock)):
        raise InputError(
            f"The forecast covers {counted(forecast.horizon, panel.freq)}, and stops before the last "
            f"end_date. Fit the Forecaster with horizon={needed}."
        )
    goods = Merchandise.from_forecast(forecast, panel, stock, prices, flags, options.as_of, options.size_runs)
    return goods, (*dataset.notices, *flags.notices(stock.keys))
