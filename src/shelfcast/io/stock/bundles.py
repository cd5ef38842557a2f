"""Kits and bundles: the sales of a kit are demand for its parts."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfcast.core.arrays import Ints, group_sums
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.core.text import counted, listed
from shelfcast.io.keys.matching import check_not_rounded, respelt
from shelfcast.io.stock.columns import amounts, column_of, name_unused, spellings
from shelfcast.io.tables.table import Table

_SERIES, _PART, _UNITS = " series", " part", " units"  # no header keeps a leading space


def with_bundles(panel: Panel, table: Table) -> tuple[Panel, pl.Series]:
    """The panel with each kit's sales moved to its parts, and the kits' codes, named after their key.

    >>> from shelfcast.io.dataset import Dataset
    >>> sales = pl.DataFrame({"sku": ["set", "cup"] * 2, "year": [2023, 2023, 2024, 2024], "sales": 5})
    >>> parts = pl.DataFrame({"bundle": "set", "component": ["cup", "pot"], "quantity": [4, 1]})
    >>> panel = Dataset.read(sales, bundles=parts).panel
    >>> panel.ids, panel.sales[:, 0].tolist()
    (('cup', 'pot'), [25.0, 5.0])
    """
    if not len(table):
        return panel, pl.Series(panel.key_names[0], [], pl.String)
    key, contents = _contents(table, panel)
    parts = pl.DataFrame(
        [(kit, *pair) for kit, own in _exploded(table, contents).items() for pair in own.items()],
        {key: pl.String, _PART: pl.String, _UNITS: pl.Float64},
        orient="row",
    )
    kits = parts[key].unique(maintain_order=True)
    _report(table, panel, kits)
    return _moved(panel, key, parts), kits


def _contents(table: Table, panel: Panel) -> tuple[str, dict[str, dict[str, float]]]:
    """The key of the sales that names kits, and the units of each component in one of each kit."""
    columns = [column_of(table, name) or table.require(*spellings(name)) for name in ("bundle", "component")]
    for column in columns:
        table.refuse(column, table.blank(column), "names no item. Fill it in, or remove the row.")
        check_not_rounded(table, column)
    column = table.require("quantity", *spellings("component_quantity"))
    table.role(column, "units in one kit")
    quantity = amounts(table, "quantity", column)
    table.refuse(column, ~(quantity > 0), "is no quantity. Give the units of this component in one kit.")
    name_unused(table, [])
    codes = pl.concat([table.text(column).alias("") for column in columns])
    spelt = {key: respelt(codes, panel.items[key]) for key in panel.key_names}
    sold = {key: spelt[key][: len(table)].is_in(panel.items[key].implode()).sum() for key in spelt}
    key = max(sold, key=lambda name: (sold[name] > 0, name != panel.location, sold[name]))
    if not sold[key]:
        raise InputError(
            f"No bundle of {table.name} is in the sales. It has "
            f"{listed(codes.unique(maintain_order=True), 3)}. Use the same codes in both."
        )
    kits, components = spelt[key][: len(table)], spelt[key][len(table) :]
    pairs = pl.DataFrame({"kit": kits, "component": components})
    again = ~pairs.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
    table.refuse(None, again, "this bundle has this component on an earlier row too. Keep one row.")
    contents: dict[str, dict[str, float]] = {}
    for kit, component, units in zip(kits, components, quantity.tolist(), strict=True):
        contents.setdefault(kit, {})[component] = units
    return key, contents


def _exploded(table: Table, contents: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    """Each kit in terms of components that are not kits themselves."""
    try:
        inner_first = list(TopologicalSorter(contents).static_order())
    except CycleError as error:
        circle = ", which holds ".join(f"'{code}'" for code in reversed(error.args[1]))
        raise InputError(
            f"{table.name} leads round in a circle: {circle}. Remove one of these rows."
        ) from None
    exploded: dict[str, dict[str, float]] = {}
    for kit in (code for code in inner_first if code in contents):
        own = exploded[kit] = {}
        for component, count in contents[kit].items():
            for part, units in exploded.get(component, {component: 1.0}).items():
                own[part] = own.get(part, 0.0) + count * units
    return exploded


def _moved(panel: Panel, key: str, parts: pl.DataFrame) -> Panel:
    """A part that is sold only in kits gets a series wherever they are sold."""
    links = (
        panel.keys.with_row_index(_SERIES)
        .join(parts, on=key, how="left", maintain_order="left")
        .with_columns(pl.coalesce(_PART, key).alias(key), pl.col(_UNITS).fill_null(1))
    )
    own = links.filter(pl.col(_PART).is_null()).select(*panel.key_names, _SERIES)
    keys = links.select(panel.key_names).unique().sort(panel.key_names)
    before = keys.join(own, on=panel.key_names, how="left", maintain_order="left")[_SERIES]
    target = links.join(keys.with_row_index(" row"), on=panel.key_names, maintain_order="left")[" row"]
    rows, sources, targets = (
        c.cast(pl.Int64).fill_null(-1).to_numpy() for c in (before, links[_SERIES], target)
    )

    def summed(values: NDArray[Any], weights: Any = 1.0) -> NDArray[Any]:
        return group_sums(values[sources] * weights, targets)

    absent = summed(~panel.absent) == 0
    unread = _taken(np.isnan(panel.sales) & ~panel.absent, rows, False)
    sales = summed(panel.sales, links[_UNITS].to_numpy()[:, None]).round(9)
    sales[unread | (summed(~np.isnan(panel.sales)) == 0)] = np.nan
    return replace(
        panel,
        items=panel.items.select(pl.all().gather(before)).with_columns(keys),
        sales=sales,
        absent=absent,
        in_stock=None if panel.in_stock is None else _taken(panel.in_stock, rows, np.nan),
        drivers=tuple(
            replace(d, values=_taken(d.values, rows, np.nan)) if len(d.values) > 1 else d
            for d in panel.drivers
        ),
        live=None if panel.live is None else summed(panel.live[:, None])[:, 0] > 0,
    )


def _taken(values: NDArray[Any], rows: Ints, filler: float) -> NDArray[Any]:
    taken = values[rows]
    taken[rows < 0] = filler
    return taken


def _report(table: Table, panel: Panel, kits: pl.Series) -> None:
    is_kit = panel.items[kits.name].is_in(kits.implode()).to_numpy()
    units = counted(np.nansum(panel.sales[is_kit]), "unit")
    table.note(
        "bundles", f"Counted {units} of {counted(len(kits), 'kit')} as sales of their parts.", len(kits)
    )
    periods, year = len(panel.periods), panel.freq.year
    ends = panel.listing("end_date")
    changing = ~(panel.sales > 0).any(axis=1) | ((ends >= periods - 1) & (ends < periods + year))
    changing |= panel.promoted(year // 4)[:, periods:].any(axis=1)
    if len(codes := panel.items[kits.name].filter(is_kit & changing).unique(maintain_order=True)):
        message = (
            f"Parts are forecast from past sales, without the coming launch, end or promotion of "
            f"{listed(codes, 3)}. Put the change in the plan or the overrides for the parts."
        )
        table.warn("kit-plans", message, len(codes))
