"""Size and colour curves: how a style's demand splits over its variants."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core import column_names
from shelfcast.core.arrays import Bools, Floats, Ints, group_sums, ratio
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel

SIZE = ("size", "size_code", "size_name", "taglia", "talla", "taille", "groesse", "尺码", "尺寸")
COLOUR = ("colour", "color", "colour_name", "color_name", "colour_code", "color_code", "colore", "颜色")
POOLED_UNITS = 25.0  # the wider curve counts as much as this many of a style's own units
SPLIT_UNITS = 100.0  # the units of a style at which its variants' own forecasts count as much as the curve
ROUNDS = 3  # of corrections for each pool, after which the shares hardly move


def column_of(panel: Panel, spellings: tuple[str, ...]) -> str | None:
    return next(iter(column_names.among(panel.attributes.columns, spellings)), None)


def style_columns(panel: Panel) -> list[str]:
    """The columns that tell styles apart: one so named, or a key that stays the same across sizes."""
    if style := column_of(panel, column_names.STYLE):
        return [style]
    variants = {column_of(panel, SIZE), column_of(panel, COLOUR)} - {None}
    keys = [key for key in panel.key_names if key != panel.location and key not in variants]
    return keys if variants & set(panel.key_names) else []


@dataclass(frozen=True, eq=False)
class VariantCurves:
    """Each series' ``share`` of its ``group``: the variants of one style in one location, which differ only
    in ``column``. ``units`` are those of the last year, and the group is -1 for a series with no siblings."""

    column: str
    group: Ints
    share: Floats
    units: Floats

    @classmethod
    def from_panel(cls, panel: Panel, spellings: tuple[str, ...]) -> "VariantCurves | None":
        """Shares are taken from the periods in which a variant could sell, and pooled step by step with
        those of its style in all locations, of its category, and of the whole shop.

        >>> items = pl.DataFrame({"style": "Coat", "size": ["L", "M"]})
        >>> sales, in_stock = [[100, 100, 100, 100], [300, 0, 0, 0]], np.array([[1, 1, 1, 1], [1, 0, 0, 0]])
        >>> panel = Panel.from_arrays(sales, items=items, key_names=("style", "size"), in_stock=in_stock)
        >>> VariantCurves.from_panel(panel, SIZE).share.round(2).tolist()
        [0.25, 0.75]
        """
        column = column_of(panel, spellings)
        if not column or not (style := style_columns(panel)):
            return None
        others = {column_of(panel, SIZE), column_of(panel, COLOUR), panel.location} - {column, None}
        group = panel.groups([*style, *sorted(map(str, others - set(style)))])
        named = panel.items.select(pl.all_horizontal(pl.col(column, *style).is_not_null())).to_series()
        members = np.bincount(group, named.to_numpy())
        rows = np.flatnonzero(named.to_numpy() & (members[group] > 1))
        if not len(rows):
            return None
        group = np.unique(group[rows], return_inverse=True)[1]
        category = panel.columns_for("category")[:1]
        pools = [panel.groups([*wider, column])[rows] for wider in ([], category, style)]
        demand = panel.demand[rows]
        weight = _weights(demand, group, [*pools, np.arange(len(rows))])
        found = cls(column, np.full(len(panel), -1), *np.full((2, len(panel)), np.nan))
        found.group[rows], found.share[rows] = group, weight / np.bincount(group, weight)[group]
        found.units[rows] = np.nansum(demand[:, -max(panel.freq.year, 3) :], axis=1)
        return found


def _weights(demand: Floats, group: Ints, pools: list[Ints]) -> Floats:
    """Each variant's weight within its group, in the choice model of Luce (1959). Each pool in turn corrects
    it by its sales against what the weights so far expect, among the variants on sale in each period."""
    shown, sold = ~np.isnan(demand), np.nan_to_num(demand)
    contested = shown & (group_sums(shown, group) > 1)[group]
    totals, units = group_sums(sold, group), (sold * contested).sum(axis=1)
    weight: Floats = np.ones(len(demand))
    for pool in pools:
        own = np.ones(pool.max() + 1)
        share = weight / np.bincount(group, weight)[group]
        prior = POOLED_UNITS * ratio(np.bincount(pool, share), np.bincount(pool), 1 / POOLED_UNITS)
        for _ in range(ROUNDS):
            offered = (weight * own[pool])[:, None] * contested
            expected = (offered * ratio(totals, group_sums(offered, group), 0)[group]).sum(axis=1) / own[pool]
            own = (np.bincount(pool, units) + prior) / (np.bincount(pool, expected) + prior)
        weight = weight * own[pool]
    return weight


def with_curves(panel: Panel, forecast: Forecast) -> Forecast:
    """Split each slow style's forecast again over its colours and sizes on sale, and each new one's over
    its sizes. Its total stays the same."""
    selling = panel.started & ~panel.dormant
    if colours := VariantCurves.from_panel(panel, COLOUR):
        forecast = _split(panel, forecast, colours, selling)
    if sizes := VariantCurves.from_panel(panel, SIZE):
        forecast = _split(panel, forecast, sizes, selling)
        if panel.started[sizes.group >= 0].any():
            named = panel.items.get_column("look_alikes", default=pl.Series([None] * len(panel)))
            forecast = _split(panel, forecast, sizes, ~panel.started & named.is_null().to_numpy())
    return forecast


def _split(panel: Panel, forecast: Forecast, curves: VariantCurves, chosen: Bools) -> Forecast:
    if not len(rows := np.flatnonzero((curves.group >= 0) & chosen)):
        return forecast
    group, own, horizon = curves.group[rows], forecast.mean[rows], forecast.horizon
    share = curves.share[rows, None] * panel.on_sale(horizon)[rows]
    split = ratio(share, group_sums(share, group)[group], 0) * group_sums(own, group)[group]
    # Fractional sales have no unit to count, and so no known noise.
    counted = panel.is_integer[rows] | ~panel.started[rows]
    trust = counted * SPLIT_UNITS / (SPLIT_UNITS + np.bincount(group, curves.units[rows])[group])
    split = own + trust[:, None] * (split - own)
    # A promotion of some variants keeps its lift: they are corrected only as in the other periods.
    promoted = panel.promoted(horizon)[rows, -horizon:]
    uneven = (group_sums(promoted * share, group) * group_sums(~promoted * share, group))[group] > 0
    usual = ratio((split * ~uneven).sum(axis=1), (own * ~uneven).sum(axis=1), 1)
    mean = forecast.mean.copy()
    mean[rows] = np.where(uneven, own * usual[:, None], split)
    return forecast.with_mean(mean)
