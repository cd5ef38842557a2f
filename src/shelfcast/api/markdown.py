"""The `markdown` verb."""

from pydantic import Field

from shelfcast.api.season import SeasonSettings, read_season, season_run
from shelfcast.api.verb import verb
from shelfcast.core.options import PathOrFrame
from shelfcast.merchandising.options import MarkdownOptions
from shelfcast.results.season import MarkedDown
from shelfcast.stages.season_planners import MarkdownPlanner


class MarkdownSettings(SeasonSettings, MarkdownOptions):
    markdowns: PathOrFrame | None = Field(
        default=None, description="Your own markdowns, or the edited workbook, to judge in place of the plan."
    )


@verb(MarkdownSettings)
def markdown(settings: MarkdownSettings) -> MarkedDown:
    """Say when and how deep to cut each style's price, for the most margin by its end date.

    >>> import polars as pl
    >>> sales = pl.DataFrame({"sku": "A", "date": ["2025-01-06", "2025-01-13", "2025-01-20"], "sales": 10})
    >>> items = pl.DataFrame({"sku": ["A"], "price": [80], "unit_cost": [30], "end_date": ["2025-02-09"]})
    >>> stock = pl.DataFrame({"sku": ["A"], "on_hand": [500]})
    >>> markdown(sales, stock=stock, items=items, elasticity=-2, model="mean").to_frame()["price"].to_list()
    [40.0, 40.0]
    """
    dataset, stock = read_season(settings)
    run = season_run(settings, dataset, stock, planned_prices=False)
    planner = MarkdownPlanner(**settings.part(MarkdownOptions))
    plan = planner.plan(run.forecast, stock, markdowns=settings.markdowns, own=dataset)
    return MarkedDown(notices=(*run.notices, *plan.notices), run=run, plan=plan)
