"""A markdown plan as the rows of a plan file, so that forecasts and orders can follow it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.core.selling_prices import price_drivers
from shelfcast.core.tables import keyed
from shelfcast.inventory.merchandise import first_of, joint
from shelfcast.merchandising.markdown_problem import MarkdownProblem, PriceGroups


@dataclass(frozen=True, eq=False)
class PricedItems:
    """The items that a plan prices, each with its ``group`` and its full ``price``. Their ``keys`` name the
    store only if prices differ by store.

    ``price_column`` and ``discount_column`` are those of the sales that a markdown changes. If demand was
    not ``learned`` from them, the plan has to give an uplift too.
    """

    keys: pl.DataFrame
    group: Ints
    price: Floats
    price_column: str | None
    discount_column: str | None
    learned: bool

    @classmethod
    def from_groups(
        cls, groups: PriceGroups, panel: Panel, learned: tuple[str, ...], by_store: bool
    ) -> "PricedItems":
        goods, selling = groups.goods, ~groups.goods.warehouse[groups.rows]
        rows, group = groups.rows[selling], groups.group[selling]
        item, price = joint(goods.item[rows]), goods.full_price[rows].round(2)
        alike = (
            not by_store
            and goods.item_keys.width
            and (price == price[first_of(item, np.arange(len(rows)))][item]).all()
        )
        keys = (goods.item_keys if alike else goods.stock.keys)[rows]
        first = first_of(group_numbers(keys, keys.columns), np.arange(len(rows)))
        names = [
            driver.name if driver and driver.name in learned else None for driver in price_drivers(panel)
        ]
        return cls(keys[first], group[first], price[first], names[0], names[1], bool(learned))

    def rows(self, problem: MarkdownProblem, path: Floats) -> pl.DataFrame:
        """A row for each item and each run of periods at one price, if it is ever under its full price."""
        reduced = np.any(problem.on_sale & (path < 1), axis=1, keepdims=True)
        shown = np.where(problem.on_sale & reduced, path, 0)
        changes = np.diff(shown, prepend=0, append=0) != 0
        (group, first), last = (
            np.nonzero(changes[:, :-1] & (shown > 0)),
            np.nonzero(changes[:, 1:] & (shown > 0))[1],
        )
        spans = pl.DataFrame({"group": group}).with_row_index("span")
        pairs = (
            pl.DataFrame({"group": self.group})
            .with_row_index("item")
            .join(spans, "group")
            .sort("item", "span")
        )
        item, span = (pairs[name].to_numpy() for name in ("item", "span"))
        share = path[group, first][span]
        columns: dict[str, object] = {
            "from": problem.periods.starts(first[span]),
            "to": problem.periods.ends(last[span]),
        }
        if self.price_column:
            columns[self.price_column] = (self.price[item] * share).round(2)
        if self.discount_column:
            columns[self.discount_column] = (
                pl.Series(100 - 100 * share).round(2).cast(pl.String).str.strip_suffix(".0") + "%"
            )
        if not self.learned:
            columns["uplift"] = problem.lift(path)[group, first][span].round(3)
        return keyed(self.keys, item, columns)
