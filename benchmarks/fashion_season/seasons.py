"""Whole simulated seasons under each policy, and their margins beside one another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from benchmarks.fashion_season import policies
from benchmarks.fashion_season.policies import Office
from benchmarks.fashion_season.world import draw_seasons, last_season

SEEDS = range(50)  # Shelfcast was developed on seeds from 1000 on
# The buy over the demand at full price: enough for a season with no markdown, and a usual overbuy.
TIGHT_BUY, LARGE_BUY = 1.0, 1.4
# Each rival is tried at all these settings, and is judged at the one that does best over the same seeds.
TOP_UP_WEEKS = (1.5, 2, 2.5, 3, 3.5, 4, 5, 6)
COVER_RATIOS, COVER_STARTS = (a.ravel() for a in np.meshgrid([0.8, 1, 1.2, 1.5, 2], [1, 2, 4, 6, 8]))

Margins = dict[str, Any]  # by policy: a season's margin, or one for each of its settings


def allocation(seed: int) -> Margins:
    past, season = draw_seasons(seed, TIGHT_BUY)
    ours, forecasts = policies.allocated(Office(last_season(past, seed)), season)
    topped_up = [policies.by_shares(season, forecasts, weeks) for weeks in TOP_UP_WEEKS]
    return {
        "Shelfcast": ours,
        "Shares by forecast, topped up weekly": topped_up,
        "Shares by forecast, sent once": policies.by_shares(season, forecasts, None),
    }


def markdowns(seed: int, stores: int = 6, sizes: int = 5) -> Margins:
    past, season = draw_seasons(seed, LARGE_BUY, stores, sizes)
    calendars = policies.by_calendars(season)
    margins = {
        "Shelfcast": policies.marked_down(Office(last_season(past, seed)), season),
        "No markdown": float(calendars[-1].sum()),
        "The best fixed calendar": calendars.sum(axis=1).tolist(),
        "The best weeks-of-cover rule": policies.by_cover(season, COVER_RATIOS, COVER_STARTS).tolist(),
        "Each style's best path in hindsight": float(calendars.max(axis=0).sum()),
    }
    if stores == sizes == 1:
        margins["Dynamic programming that knows the truth"] = policies.by_dynamic_programming(season)
    return margins


def one_shop(seed: int) -> Margins:
    return markdowns(seed, 1, 1)


EXPERIMENTS: dict[str, Callable[[int], Margins]] = {
    "allocation": allocation,
    "markdowns": markdowns,
    "one shop": one_shop,
}


def compared(seasons: Sequence[Margins]) -> pl.DataFrame:
    """Shelfcast's total margin over each rival's, with a 95% interval for that ratio."""
    ours, rows = np.array([season["Shelfcast"] for season in seasons]), []
    for name in list(seasons[0])[1:]:
        settings = np.array([season[name] for season in seasons]).reshape(len(ours), -1)
        theirs = settings[:, settings.sum(axis=0).argmax()]
        share = ours.sum() / theirs.sum()
        error = 1.96 * np.std(ours - share * theirs, ddof=1) / np.sqrt(len(ours)) / theirs.mean()
        rows.append(
            {
                "Rival": name,
                "Shelfcast's margin over it": f"{share - 1:+.1%}",
                "95% interval": f"±{error:.1%}",
                "Seasons won": f"{(ours > theirs).sum()} of {len(ours)}",
            }
        )
    return pl.DataFrame(rows)
