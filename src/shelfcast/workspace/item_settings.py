"""Settings for items and groups, laid over the terms that the files give."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.core.supply import Stock, attributes_by_key
from shelfcast.workspace.amendments import narrowest_last
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.scopes import Labels

_IN_DAYS = {
    "lead_time_days": "lead_time",
    "lead_time_std_days": "lead_time_std",
    "review_days": "review_period",
}
_TARGETS = ("service_level", "fill_rate", "shortage_cost")  # an item has one of these
_AS_GIVEN = ("service_level", "fill_rate", "pack_size", "moq", "max_stock")
_OF_BUYING = ("lead_time_days", "lead_time_std_days", "moq")


def stock_labels(panel: Panel, stock: Stock, classes: pl.DataFrame | None) -> Labels:
    """What a stocked key can be named by: its keys, its items' attributes, its supplier and its classes."""
    attributes = panel.attributes.drop(*panel.key_names, *stock.keys.columns, strict=False)
    table = stock.keys.hstack(attributes_by_key(attributes, stock.of_series, stock.source).get_columns())
    supplier = pl.Series("supplier", np.where(stock.source < 0, stock.suppliers.name, "").tolist(), pl.String)
    ours = [supplier, *([] if classes is None else classes.select("abc", "xyz"))]
    taken = [
        name for name in table.columns if name.casefold() == "supplier" and name not in stock.keys.columns
    ]
    table = table.drop(taken)
    return Labels(table.hstack([c for c in ours if c.name not in map(str.casefold, table.columns)]))


def with_settings(stock: Stock, decisions: Sequence[Decision], labels: Labels, freq: Freq) -> Stock:
    """The stock on the terms that were decided.

    In a supply chain, a lead time or minimum is the supplier's, unless the scope names only the shops.
    """
    terms = {name: values.copy() for name, values in vars(stock.terms).items()}
    lacking = np.isnan(terms["lead_time"])
    for each, named in narrowest_last(decisions, labels):
        if (days := each.content.get("default_lead_time_days")) is not None:
            rows = named[lacking[named]]
            terms["lead_time"][rows], terms["lead_in_days"][rows] = days / freq.days, True
        bought = named[stock.source[named] < 0]
        for name, value in each.content.items():
            rows = bought if name in _OF_BUYING and len(bought) else named
            for other in _TARGETS if name in _TARGETS else ():
                terms[other][rows] = np.nan
            if name in _IN_DAYS:
                terms[_IN_DAYS[name]][rows] = value / freq.days
            elif name in _AS_GIVEN:
                terms[name][rows] = value
            if name == "lead_time_days":
                terms["lead_in_days"][rows], lacking[rows] = True, False
    return replace(stock, terms=replace(stock.terms, **terms))
