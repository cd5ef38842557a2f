"""A workspace for the generated shop, with some weeks of history, so that no screen is empty."""

from datetime import timedelta
from itertools import cycle

import polars as pl

from shelfcast.core.progress import step
from shelfcast.datasets.shop import AHEAD, generate_shop
from shelfcast.storage.table_files import write_table
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.workspace import Workspace

COMPANY = "Demo shop (generated)"
_WEEKS_AGO = 4  # when the earlier plan was made
_DAYS_LATE = (0, 3, -1, 0, 1)  # of each delivery in turn


def fill_with_demo(shop: Workspace) -> None:
    """Write the shop's files, and plan, approve and receive as of some weeks ago, but not as of today."""
    files = generate_shop()
    with step("Generating a shop"):
        for name, table in files.items():
            write_table(table, shop.folder / f"{name}.csv")
        shop.settings.update({name: f"{name}.csv" for name in files} | {"horizon": AHEAD})
    if shop.runs.latest():  # an earlier start was cut short
        return
    today = files["plan"]["date"].sort()[0]
    then = today - timedelta(weeks=_WEEKS_AGO)
    sales, later = files["sales"].filter(pl.col("date") < then), files["sales"].filter(pl.col("date") >= then)
    plan = pl.concat([later.select(files["plan"].columns), files["plan"]])
    incoming = files["incoming"].with_columns(pl.col("date") - timedelta(weeks=_WEEKS_AGO))
    bedroom = {"category": "Bedroom"}
    shop.decisions.save(
        Decision.override(
            bedroom, percent=8, first=then, last=today + timedelta(13), reason="Autumn catalogue"
        )
    )
    shop.order(sales=sales, plan=plan, incoming=incoming, effort="fast")
    # Slower suppliers' orders would still be on their way, and the shop's own file has those.
    due = shop.proposals.lines().filter(pl.col("due_date") < today - timedelta(max(_DAYS_LATE)))
    shop.orders.send(shop.orders.approve(lines=due["line"].to_list()).orders)
    _late, *others = shop.orders.table().sort("value")["po", "due_date"].rows()
    for (number, day), delay in zip(others, cycle(_DAYS_LATE), strict=False):
        shop.orders.receive(number, date=day + timedelta(delay))
