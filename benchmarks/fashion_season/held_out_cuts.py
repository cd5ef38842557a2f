"""The lift that the price response expects of real price cuts after its history, beside what they brought."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.tasks import Task
from shelfcast.core.arrays import known_mean, ratio
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.features.response.lift import planned
from shelfcast.features.response.model import Response
from shelfcast.features.response.price import PriceResponse
from shelfcast.features.roles import roles_of

LEARNED_SHARE = 0.6  # the part of the history to learn from
BEFORE = 4  # the weeks that a cut is set against
DEPTHS = {"10% to 20%": (0.8, 0.9), "20% to 35%": (0.65, 0.8), "Over 35%": (0, 0.65)}


def cuts_of(panel: Panel) -> pl.DataFrame:
    """A row for each held-out week with a price at least a tenth under that of the weeks before, which set
    its ``base``. The effect of any promotion flags, as learned from the history, is part of the base."""
    cutoff = int(LEARNED_SHARE * len(panel.periods))
    history, weeks = panel.until(cutoff), np.arange(cutoff, len(panel.periods))
    response, roles = PriceResponse.fit(history), planned(roles_of(history))
    prices, flags = np.exp(Response.fit(history, roles).logs(history, roles, len(weeks)))
    price, before = panel.drivers_of(Kind.PRICE)[0].values, weeks[:, None] - 1 - np.arange(BEFORE)
    sales, share = panel.actual, ratio(price, np.fmax.reduce(price, axis=1, keepdims=True))
    columns = {"depth": ratio(price[:, weeks], known_mean(price[:, before])), "sold": sales[:, weeks]}
    for name, lift in (
        ("base", flags),
        ("markdown", flags * response.lift(share)),
        ("forecast", flags * prices),
    ):
        columns[name] = known_mean((sales / lift)[:, before]) * lift[:, weeks]
    cuts = pl.DataFrame({name: values.ravel() for name, values in columns.items()}, nan_to_null=True)
    return cuts.drop_nulls().filter(pl.col("depth") <= 0.9, pl.col("base") > 0)


def held_out(data: Path) -> pl.DataFrame:
    rows, lifts = (
        [],
        {"Real lift": "sold", "The forecast's response": "forecast", "Without substitutes": "markdown"},
    )
    for name in ("orange_juice", "gadgets"):
        cuts = cuts_of(Task.load(data / name).panel)
        for label, (deepest, shallowest) in {**DEPTHS, "All": (0, 0.9)}.items():
            own = cuts.filter(pl.col("depth").is_between(deepest, shallowest, "right"))
            found = {title: own[column].sum() / own["base"].sum() for title, column in lifts.items()}
            rows.append({"Data": name, "Cut": label, "Weeks": len(own)} | found)
    return pl.DataFrame(rows)
