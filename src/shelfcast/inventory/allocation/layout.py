"""Where each stocked key stands in the arrays of the transfer search."""

from dataclasses import dataclass

import numpy as np

from shelfcast.core.arrays import Ints
from shelfcast.inventory.merchandise import Merchandise, first_of, joint

CELLS_AT_ONCE = 4000


@dataclass(frozen=True, eq=False)
class Layout:
    """A network is a style in one colour at the places that share a warehouse. Its `KEY` records are stores
    by sizes, from ``first_cell`` on, and its `ITEM` records start at ``first_item``.

    ``network``, ``item`` and ``cell`` give each stocked key's own. A warehouse has no cell, which is -1.
    """

    network: Ints
    item: Ints
    cell: Ints
    first_cell: Ints
    first_item: Ints
    first_store: Ints
    place_of_store: Ints

    @classmethod
    def from_merchandise(cls, goods: Merchandise) -> "Layout":
        source, places = goods.stock.source, goods.places
        supplying = np.unique(places[source[source >= 0]])
        hub = np.where(np.isin(places, supplying), places, np.where(source >= 0, places[source], -1))
        network = joint(goods.size_run, hub * (len(supplying) > 1))
        item, rows = joint(network, goods.item), np.flatnonzero(~goods.warehouse)
        store, count = joint(network[rows], places[rows]), network.max() + 1
        sizes = np.bincount(first_of(item, network), minlength=count)
        stores = np.bincount(first_of(store, network[rows]), minlength=count)
        first_cell, first_item, first_store = (
            np.append(0, n.cumsum()) for n in (sizes * stores, sizes, stores)
        )
        cell, own = np.full(len(goods), -1), network[rows]
        cell[rows] = first_cell[own] + (store - first_store[own]) * sizes[own] + item[rows] - first_item[own]
        return cls(network, item, cell, first_cell, first_item, first_store, first_of(store, places[rows]))

    def __len__(self) -> int:
        return len(self.first_cell) - 1

    def places(self, network: int) -> Ints:
        return self.place_of_store[self.first_store[network] : self.first_store[network + 1]]

    def blocks(self, networks: Ints) -> list[Ints]:
        """Those that have stores, in blocks whose tables fit in memory together."""
        cells = np.diff(self.first_cell)[networks]
        networks, block = networks[cells > 0], cells[cells > 0].cumsum() // CELLS_AT_ONCE
        return np.split(networks, np.flatnonzero(np.diff(block)) + 1) if len(networks) else []
