"""The `simulate` verb."""

import math

from pydantic import Field

from shelfcast.api.memory import memory
from shelfcast.api.pipeline import read
from shelfcast.api.settings import ModelSettings, SupplySettings
from shelfcast.api.verb import verb
from shelfcast.core.options import PathOrFrame
from shelfcast.inventory.order_inputs import check_limits, horizon_for
from shelfcast.inventory.policy.options import OrderOptions, PolicyOptions
from shelfcast.inventory.simulation.comparison import Refitting, simulate_orders, stretch
from shelfcast.inventory.simulation.engine import Replay, in_whole_periods
from shelfcast.results.simulation import Simulated
from shelfcast.stages.model_choice import label_of


class SimulateSettings(ModelSettings, SupplySettings, PolicyOptions):
    stock: PathOrFrame = Field(description="Each item's lead time and terms. Today's counts are not used.")
    periods: int | None = Field(
        default=None,
        ge=1,
        description="How many of the last periods to score. Default: half a year, or 12 cycles.",
    )
    refit: int | None = Field(
        default=None, ge=1, description="Periods between two fits of the model. Default: half of the replay."
    )


@verb(SimulateSettings)
def simulate(settings: SimulateSettings) -> Simulated:
    """Replay the history: the cost, service and stock that ordering would have had, beside simple rules.

    >>> import polars as pl
    >>> sales = pl.DataFrame({"sku": "A", "year": range(2001, 2021), "sales": 10})
    >>> stock = pl.DataFrame({"sku": ["A"], "lead_time": [0]})
    >>> simulate(sales, stock=stock, model="mean").to_frame().select("policy", "fill_rate").row(0)
    ('shelfcast', 1.0)
    """
    dataset = read(settings)
    stock = memory().read_stock(dataset, settings.stock, suppliers=settings.suppliers, terms_only=True)
    options = OrderOptions(**settings.part(PolicyOptions))
    check_limits(stock, options)
    first, scored_from = stretch(dataset.panel, stock, settings.periods)
    needed = horizon_for(dataset.panel, in_whole_periods(stock, dataset.panel.freq), options)
    forecaster = settings.forecaster().with_min_horizon(dataset.panel, needed)
    replay = Replay.from_panel(
        forecaster.prepare(dataset), stock, first, options.backorders, forecaster.model.seed
    )
    every = settings.refit or math.ceil(replay.periods / 2)
    refitting = Refitting(lambda history: forecaster.train(history).fitted, every=every)
    simulation = simulate_orders(replay, scored_from, refitting, options)
    notices = (*simulation.notices, *dataset.notices)
    return Simulated(
        notices=notices, dataset=dataset, model=label_of(forecaster.model), simulation=simulation
    )
