"""From an allocation's terms to the records of the search, and from its answer to moves and their worth."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Floats, Ints, evenly, group_sums, ratio
from shelfcast.core.compiled import in_threads
from shelfcast.inventory.allocation.layout import Layout
from shelfcast.inventory.allocation.moves import Moves
from shelfcast.inventory.allocation.transfer_problem import TransferProblem
from shelfcast.inventory.allocation.transfer_search import (
    ITEM,
    KEY,
    NEAR,
    SEASON,
    Records,
    appraise,
    losses_without,
    search,
)
from shelfcast.inventory.expected_sales import SalesTables, expected_sales, pooled_variance
from shelfcast.inventory.merchandise import Merchandise, first_of, joint, sums_before
from shelfcast.inventory.policy.timing import SLACK

REACH = 0.9  # the share of kept-back stock that reaches its customer; 0.8 and 0.97 did about as well
HURDLE = 0.01  # of the price: a move that gains less than this for each unit is not worth the trouble
# A move between stores has to gain this much more, as far as a later allocation could still make it and know
# more. In simulated seasons it added 0.7% to the margin.
PATIENCE = 0.07
DISPLAY_BONUS = 100  # in prices, so that display minimums come before any sale
MAX_COST = 10  # in prices. Any higher cost stops the same moves
PACES = 5  # columns of the sales tables
FINE_LOTS = 16  # the search starts with lots so large that an average store needs about this many
# What room is worth is found by bisection on a sample of styles. Each step is more than half of the last, as
# the stores' answers move each other.
CAPACITY_STYLES, CAPACITY_ROUNDS, CAPACITY_STEP = 150, 10, 0.65


@dataclass(frozen=True, eq=False)
class Appraisal:
    """``gain`` is each move's before its cost. ``before`` and ``after`` are each key's expected sales."""

    gain: Floats
    before: Floats
    after: Floats


@dataclass(frozen=True, eq=False)
class TransferSolver:
    problem: TransferProblem

    @property
    def goods(self) -> Merchandise:
        return self.problem.goods

    @property
    def layout(self) -> Layout:
        return self.problem.layout

    def solve(self) -> Moves:
        """The moves with the most expected margin, less their cost."""
        everything = np.arange(len(self.layout))
        keys, items = self._records(steering=True)
        self._search(keys, items, everything)
        if (self._intake(keys) > self.problem.room).any():
            rent, (keys, items) = self._rents(self._intake(keys)), self._records(steering=True)
            room = self.problem.room.copy()
            self._charge(keys, rent)
            self._search(keys, items, everything, room)
            self._charge(keys, 0 * rent)  # any room that is left goes to those that still gain from it
            self._search(keys, items, everything, room)
        return self._paired(keys, items)

    def appraise(self, moves: Moves) -> Appraisal:
        """A move's gain is what would be lost without it, scaled so that a style's add up to its whole."""
        layout, (keys, items) = self.layout, self._records(steering=False)
        stores, net = np.flatnonzero(layout.cell >= 0), moves.net(len(self.goods))
        ends, units = np.append(moves.taker, moves.giver), np.append(moves.units, -moves.units)
        order = np.flatnonzero(layout.cell[ends] >= 0)
        order = order[layout.cell[ends[order]].argsort(kind="stable")]
        cells, losses = layout.cell[ends[order]], np.zeros(len(order))
        first_line, units_in_order = np.searchsorted(cells, layout.first_cell), units[order]
        moved, before, gains = np.zeros(len(keys)), np.zeros(len(keys)), np.zeros(len(layout))
        moved[layout.cell[stores]] = net[stores]
        sent = -np.bincount(layout.item, net * self.goods.warehouse)

        def work(block: Ints) -> None:
            for network, own, sizes, table in self._networks(keys, items, block):
                cut, lines = (
                    slice(*first[network : network + 2]) for first in (layout.first_cell, first_line)
                )
                gains[network] = -appraise(own, sizes, table, 1.0)
                before[cut], keys["moved"][cut] = keys["sales"][cut], moved[cut]
                sizes["sent"] = sent[layout.first_item[network] : layout.first_item[network + 1]]
                appraise(own, sizes, table, 1.0)
                losses_without(
                    own, sizes, table, cells[lines] - cut.start, units_in_order[lines], losses[lines]
                )
                gains[network] += appraise(own, sizes, table, 1.0)

        in_threads(work, layout.blocks(np.arange(len(layout))))
        halves = items["unit_worth"][layout.item[ends]] * units
        halves[order] = losses
        style = self.goods.size_run
        whole = group_sums(gains * self._money, first_of(layout.network, style))
        alone = (halves * self._money[layout.network[ends]]).reshape(2, -1).sum(axis=0)
        sales = (np.append(each, 0)[layout.cell] for each in (before, keys["sales"]))
        cost, of_move = self.problem.cost_of(moves), style[moves.taker]
        net_gain = _adding_up(alone - cost, of_move, whole - np.bincount(of_move, cost, len(whole)))
        return Appraisal(net_gain + cost, *sales)

    @cached_property
    def _money(self) -> Floats:
        """Each network's unit of money: its highest price, or more where it has very many units."""
        highest, network = np.zeros(len(self.layout)), self.layout.network
        np.maximum.at(highest, network, self.problem.price)
        units = np.bincount(network, self.problem.held[SEASON] + self.problem.servable[0][SEASON])
        return np.asarray(np.where(highest > 0, highest, 1) * np.maximum(units / 1e4, 1))

    def _records(self, steering: bool) -> tuple[Records, Records]:
        """With ``steering``, they hold the costs and limits of the search. Otherwise only sales count."""
        problem, stores = self.problem, ~self.goods.warehouse
        money, price = self._money[self.layout.network], problem.price
        fields = {"stock": problem.held.T, "demand": problem.servable[0].T, "core": self.goods.core}
        fields["margin"] = problem.margin / money
        if steering:
            shipping, between = (np.minimum(cost, MAX_COST * price) for cost in problem.costs)
            lacking = (problem.display_min - problem.held[NEAR]).clip(0)
            most = np.nan_to_num(self.goods.stock.terms.max_stock - problem.held[NEAR], nan=np.inf).clip(0)
            near, season = (np.bincount(self.layout.item, each) for each in problem.servable[0])
            patience = PATIENCE * problem.options.keep_back * (1 - ratio(near, season, 1))[self.layout.item]
            fields |= {
                "lowest": -problem.spare - SLACK,
                "highest": np.where(problem.planned, most, 0) + SLACK,
                "in_cost": (shipping + HURDLE * price) / money,
                "out_cost": ((between - shipping).clip(0) + (HURDLE + patience) * price) / money,
                "display": lacking,
                "bonus": DISPLAY_BONUS * price * (lacking > 0) / money,
            }
        keys = np.zeros(self.layout.first_cell[-1], KEY)
        for name, values in fields.items():
            keys[name][self.layout.cell[stores]] = values[stores]
        return keys, self._items.copy()

    @cached_property
    def _items(self) -> Records:
        problem, goods, layout = self.problem, self.goods, self.layout
        (near, season), (_, dispersion) = problem.servable
        margin = (problem.margin - problem.costs[0]).clip(0) / self._money[layout.network]

        def by_item(values: Floats) -> Floats:
            return np.asarray(np.bincount(layout.item, values), float)

        items = np.zeros(layout.first_item[-1], ITEM)
        items["pack"][layout.item] = problem.pack
        items["stock"] = by_item(problem.held[SEASON] * goods.warehouse)
        items["available"] = by_item(self._whole_packs * problem.pack) + SLACK
        items["reach"] = REACH * problem.options.keep_back
        items["margin"] = ratio(by_item((season - near) * margin), by_item(season - near), 0)
        short = by_item(season - expected_sales(problem.held[SEASON], season, dispersion))
        items["refilled"] = ratio(items["reach"] * items["stock"], short, 0).clip(0, 1)
        variance = pooled_variance(season * dispersion, layout.item, goods.correlation)
        items["power"] = ces_power(ratio(np.sqrt(variance), by_item(season), 1))
        return items

    @cached_property
    def _whole_packs(self) -> Ints:
        """What each warehouse can send."""
        packs = np.floor(self.problem.spare / self.problem.pack + SLACK)
        return np.asarray(packs * self.goods.warehouse, np.int64)

    @cached_property
    def _dispersions(self) -> Floats:
        found, stores = np.ones((self.layout.first_cell[-1], 2)), ~self.goods.warehouse
        found[self.layout.cell[stores]] = self.problem.servable[1].T[stores]
        return found

    def _networks(
        self, keys: Records, items: Records, block: Ints
    ) -> Iterator[tuple[int, Records, Records, Floats]]:
        """Each network of a block, with views of its records and the table that they point into."""
        first_cell, first_item = self.layout.first_cell, self.layout.first_item
        cells = np.concatenate([np.arange(first_cell[n], first_cell[n + 1]) for n in block])
        tables = SalesTables.from_moments(
            keys["demand"][cells].ravel(), self._dispersions[cells].ravel(), PACES
        )
        for name in ("first", "length", "grain"):
            keys[name][cells] = getattr(tables, name).reshape(-1, 2)
        for network in block.tolist():
            sizes = items[first_item[network] : first_item[network + 1]]
            own = keys[first_cell[network] : first_cell[network + 1]].reshape(-1, len(sizes))
            yield network, own, sizes, tables.sales

    def _search(self, keys: Records, items: Records, networks: Ints, room: Floats | None = None) -> None:
        """Styles share nothing but any ``room``, for which they have to take turns."""
        layout, stores = self.layout, ~self.goods.warehouse
        units = self.problem.spare, self.problem.servable[0][SEASON]
        packs = np.minimum(*(np.bincount(layout.network, each / self.problem.pack) for each in units))
        each = ratio(packs, np.bincount(layout.network, stores), 0)
        coarsest = np.log2(np.maximum(each / FINE_LOTS, 1)).astype(np.int64).tolist()

        def work(block: Ints) -> None:
            for network, own, sizes, table in self._networks(keys, items, block):
                places = layout.places(network)
                left = np.full(len(places), np.inf) if room is None else room[places]
                search(own, sizes, table, left, coarsest[network])
                if room is not None:
                    room[places] = left

        if room is None:
            in_threads(work, layout.blocks(networks))
        else:
            for block in layout.blocks(networks[np.argsort(-self._money[networks], kind="stable")]):
                work(block)

    def _intake(self, keys: Records) -> Floats:
        """The units by which each place's stock grows."""
        moved = np.append(keys["moved"], 0)[self.layout.cell]
        return np.asarray(np.bincount(self.goods.places, moved), float)

    def _charge(self, keys: Records, rent: Floats) -> None:
        stores, own = ~self.goods.warehouse, rent[self.goods.places] / self._money[self.layout.network]
        keys["rent"][self.layout.cell[stores]] = own[stores]

    def _rents(self, wanted: Floats) -> Floats:
        """The Lagrange multipliers of the stores' capacities, from a sample of styles. ``wanted`` is what
        each store would take in if it had room."""
        sample = evenly(np.arange(len(self.layout)), CAPACITY_STYLES)
        keys, items = self._records(steering=True)
        self._search(keys, items, sample)
        excess = (wanted - self.problem.room) * len(sample) / len(self.layout)
        allowed = self._intake(keys) - excess
        # A position of 0 is no rent, one of a half the median margin, and one of 1 the highest.
        levels = [0, *np.quantile(self.problem.margin[self.problem.planned], [0.5, 1])]
        position, step = 0.25 * (excess > 0), 0.25
        for _ in range(CAPACITY_ROUNDS):
            self._charge(keys, np.interp(position, [0, 0.5, 1], levels))
            self._search(keys, items, sample)
            position = (position + np.where(self._intake(keys) > allowed, step, -step)).clip(0, 1)
            step *= CAPACITY_STEP
        return np.asarray(np.interp(position, [0, 0.5, 1], levels))

    def _paired(self, keys: Records, items: Records) -> Moves:
        """Who sends to whom. Stores stand in one order for all sizes, so that a style travels together."""
        layout, packs = self.layout, self._whole_packs
        lots = np.rint(np.append(keys["moved"], 0)[layout.cell] / self.problem.pack).astype(np.int64)
        shelf = joint(layout.network, self.goods.places)
        order = np.lexsort(
            (shelf, -np.bincount(shelf, np.abs(lots))[shelf], ~self.goods.warehouse, layout.item)
        )
        before = sums_before(packs[order], layout.item[order]).astype(np.int64)
        sent = np.rint(items["sent"] / items["pack"]).astype(np.int64)[layout.item[order]]
        return Moves.pairing(
            order, lots[order] - (sent - before).clip(0, packs[order]), self.problem.pack[order]
        )


def ces_power(variation: Floats) -> Floats:
    """The power at which the CES function is right where supply equals the mean of a normal demand.

    >>> ces_power(np.array([0.25])).round(1).item()
    6.6
    """
    return np.asarray(-np.log(2) / np.log1p(-variation.clip(0.05, 1) / np.sqrt(2 * np.pi)))


def _adding_up(parts: Floats, groups: Ints, totals: Floats) -> Floats:
    """The parts, each changed in proportion to its size so that those of a group add up to its total."""
    weight = np.abs(parts) + 1e-9
    gap = totals - np.bincount(groups, parts, len(totals))
    return np.asarray(parts + weight * ratio(gap, np.bincount(groups, weight, len(totals)), 0)[groups])
