"""The `allocate` verb."""

from pydantic import Field

from shelfcast.api.season import SeasonSettings, read_season, season_run
from shelfcast.api.verb import verb
from shelfcast.core.options import PathOrFrame
from shelfcast.inventory.allocation.options import AllocationOptions
from shelfcast.results.season import Allocated
from shelfcast.stages.season_planners import Allocator


class AllocateSettings(SeasonSettings, AllocationOptions):
    moves: PathOrFrame | None = Field(
        default=None, description="Your own moves, or the edited workbook, to judge in place of the plan."
    )


@verb(AllocateSettings)
def allocate(settings: AllocateSettings) -> Allocated:
    """Send a warehouse's stock to stores and move stock between them, for the most margin less the cost.

    >>> import polars as pl
    >>> weeks = {"2025-01-06": [5, 0], "2025-01-13": [5, 1], "2025-01-20": [5, 0]}
    >>> sales = pl.DataFrame({"store": ["A", "B"], "sku": "X"} | weeks)
    >>> stock = pl.DataFrame({"store": ["A", "B"], "sku": "X", "on_hand": [0, 30], "price": 9, "pack": 20})
    >>> allocate(sales, stock=stock, model="mean").to_frame().select("from", "to", "quantity").row(0)
    ('B', 'A', 20)
    """
    dataset, stock = read_season(settings)
    run = season_run(settings, dataset, stock, planned_prices=True)
    plan = Allocator(**settings.part(AllocationOptions)).plan(run.forecast, stock, moves=settings.moves)
    return Allocated(notices=(*run.notices, *plan.notices), run=run, plan=plan)
