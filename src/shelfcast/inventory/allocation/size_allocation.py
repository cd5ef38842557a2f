"""A last or season buy, shared out over the sizes and stores that its key stands for."""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.compiled import in_blocks
from shelfcast.core.forecast import Forecast
from shelfcast.core.tables import keyed
from shelfcast.inventory.allocation.multi_echelon import fair_share_allocation
from shelfcast.inventory.policy.needs import KEPT_DRAWS, SMALLEST_PART, NetRequirements

_THINNING = 4  # paths drawn for each sorted total that is kept, as a season's tail decides the split


def split_buys(
    forecast: Forecast, of_series: Ints, needs: NetRequirements, order: Floats, seed: int
) -> pl.DataFrame:
    """A row per series of each pooled last buy: its ``order``, such that all are as likely to sell out."""
    pooled = np.bincount(of_series + 1, minlength=len(order) + 1)[1:] > 1
    series = np.flatnonzero(np.append(pooled & needs.params.target.last & (order > 0), False)[of_series])
    if not len(series):
        return pl.DataFrame()
    keys = of_series[series]
    arrives, ends = needs.params.cycles.arrives[keys], np.arange(forecast.horizon) + 1
    inside = (ends - arrives[:, :1]).clip(0, 1) - (ends - arrives[:, 1:2]).clip(0, 1)

    def season_totals(block: slice) -> Floats:
        paths = forecast.paths(series[block], _THINNING * KEPT_DRAWS, seed)
        return np.sort(np.einsum("spd,sp->sd", paths, inside[block]))[:, _THINNING // 2 :: _THINNING]

    draws = np.concatenate(in_blocks(season_totals, len(series), 64))
    unit = np.where(forecast.is_integer[series], 1, SMALLEST_PART)
    top = draws[:, -1] + 1e-9
    wanted = np.ceil(top * np.maximum(order / np.bincount(keys, top, len(order)).clip(1e-9), 1)[keys])
    given = fair_share_allocation(draws, wanted, unit, unit, keys, order)
    columns = {
        "order": given.astype(np.int64) if (unit == 1).all() else given.round(6),
        "share": ratio(given, order[keys]).round(4),
        "demand": (forecast.mean[series] * inside).sum(axis=1).round(2),
    }
    return keyed(forecast.keys, series, columns)
