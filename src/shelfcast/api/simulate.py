"""The `simulate` verb."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Field

from shelfcast.api.distributed import read_or_survey
from shelfcast.api.distributed.worker import Done
from shelfcast.api.memory import memory
from shelfcast.api.settings import ModelSettings, SupplySettings
from shelfcast.api.verb import verb
from shelfcast.core.arrays import Ints
from shelfcast.core.errors import Notice
from shelfcast.core.option_names import option
from shelfcast.core.options import PathOrFrame
from shelfcast.core.panel import Panel
from shelfcast.ensembles.partitioned import interleaved, stacked
from shelfcast.inventory.order_inputs import check_limits, horizon_for
from shelfcast.inventory.policy.demand import ItemStatus
from shelfcast.inventory.policy.options import OrderOptions, PolicyOptions
from shelfcast.inventory.simulation.comparison import Refitting, simulate_orders, stretch
from shelfcast.inventory.simulation.engine import (
    Knowledge,
    Known,
    Outcomes,
    Replay,
    in_whole_periods,
    knowledge_of,
)
from shelfcast.inventory.simulation.sampling import Sample
from shelfcast.io.dataset import Dataset
from shelfcast.results.simulation import Simulated
from shelfcast.stages.forecaster import Forecaster
from shelfcast.stages.model_choice import label_of
from shelfcast.storage.stored_values import load_stage, save_stage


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
    sample: int = Field(
        default=2500,
        ge=0,
        description="Estimate a larger range from so many series; 0 replays all, as a run in parts does.",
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
    dataset, parts = read_or_survey(settings)
    stock = memory().read_stock(dataset, settings.stock, suppliers=settings.suppliers, terms_only=True)
    options, clock = (
        OrderOptions(**settings.part(PolicyOptions)),
        parts.clock if parts else dataset.panel.periods,
    )
    check_limits(stock, options)
    first, scored_from = stretch(clock, stock, settings.periods)
    needed = horizon_for(dataset.panel, in_whole_periods(stock, clock.freq), options)
    forecaster = settings.forecaster().with_min_horizon(dataset.panel, needed)
    every, seed = settings.refit or math.ceil((len(clock) - first) / 2), forecaster.model.seed

    def simulated(
        outcomes: Outcomes, knowledge: Knowledge, notices: Sequence[Notice], sample: Sample | None = None
    ) -> Simulated:
        replay = Replay.from_outcomes(
            clock, outcomes, sample.stock if sample else stock, options.backorders, seed
        )
        found = simulate_orders(replay, scored_from, knowledge, options, sample.stands_for if sample else 1)
        label = label_of(forecaster.model)
        return Simulated(notices=(*notices, *found.notices), dataset=dataset, model=label, simulation=found)

    if not parts:
        panel, notices = forecaster.prepare(dataset), list(dataset.notices)
        if sample := Sample.draw(panel.until(first), stock, options, settings.sample, seed):
            message = (
                f"A sample of {len(sample.series):,} of the {len(panel):,} series was replayed. The totals "
                "are estimated from it, and the tables by item hold only it. To replay all, give "
                f"{option('sample', 0)}."
            )
            panel, notices = panel.select(sample.series), [Notice("replay-sampled", message), *notices]
        return simulated(
            Outcomes.from_panel(panel, first), _knowledge(forecaster, panel, every), notices, sample
        )
    # The parts forecast from every review, and the policies are then played once, on all of them together.
    blank = Outcomes(np.zeros((0, len(clock) - first)), np.zeros(0, np.bool_), np.zeros(0))
    job = partial(_forecast_part, forecaster, first, every, Replay.from_outcomes(clock, blank, stock).origins)
    with parts.work_folder() as folder:
        done = parts.map("Forecasting the parts", [job] * len(parts.rows), folder)
        folders, own = zip(*(part.value for part in done), strict=True)
        outcomes = Outcomes.joined(own).select(np.concatenate(parts.rows).argsort())
        return simulated(outcomes, partial(_gathered, folders, parts.rows), parts.notices(done))


def _knowledge(forecaster: Forecaster, panel: Panel, every: int) -> Knowledge:
    return knowledge_of(panel, Refitting(lambda history: forecaster.train(history).fitted, every=every))


def _forecast_part(
    forecaster: Forecaster, first: int, every: int, origins: list[int], dataset: Dataset, folder: Path
) -> Done[tuple[Path, Outcomes]]:
    """Leave what was known at each origin in the folder, so that only one at a time is held."""
    panel = forecaster.prepare(dataset)
    knowledge = _knowledge(forecaster, panel, every)
    for origin in origins:
        save_stage(folder / str(origin), "review", **vars(knowledge(origin)))
    return Done((folder, Outcomes.from_panel(panel, first)), dataset.notices)


def _gathered(folders: Sequence[Path], rows: Sequence[Ints], origin: int) -> Known:
    parts = [Known(**load_stage(folder / str(origin), "review")) for folder in folders]
    status = ItemStatus.joined([part.status for part in parts]).select(np.concatenate(rows).argsort())
    return Known(
        stacked([part.forecast for part in parts], rows),
        status,
        interleaved([part.rate for part in parts], rows),
    )
