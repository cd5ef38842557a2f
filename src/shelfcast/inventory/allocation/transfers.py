"""The `TransferPlan`: moves from warehouses to stores and between stores, each with its reason and gain."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.panel import series_ids
from shelfcast.core.tables import as_pandas, check_table_name, keyed
from shelfcast.core.text import counted, listed
from shelfcast.inventory.allocation.moves import Moves, move_lines, whole_if_all
from shelfcast.inventory.allocation.options import AllocationOptions
from shelfcast.inventory.allocation.transfer_problem import TransferProblem
from shelfcast.inventory.allocation.transfer_search import NEAR, SEASON
from shelfcast.inventory.allocation.transfer_solver import Appraisal, TransferSolver
from shelfcast.inventory.merchandise import Merchandise, joint
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.storage.atomic_folder import Published
from shelfcast.storage.stored_values import load_stage, save_stage


@dataclass(frozen=True, eq=False, repr=False)
class TransferPlan:
    """What to move today. `to_frame` gives the moves, and `with_moves` judges others in their place."""

    problem: TransferProblem
    moves: Moves
    notices: tuple[Notice, ...] = ()

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row per move: the item's keys, ``from``, ``to``, ``quantity``, and the ``gain`` net of cost."""
        goods, moves, cost = self.problem.goods, self.moves, self.problem.cost_of(self.moves)
        columns = {
            "gain": (self._appraisal.gain - cost).round(2) + 0,
            "cost": cost.round(2),
            "arrival_date": goods.clock.date_of(self.problem.arrival[moves.taker]),
            "reason": self._reasons(),
            "review": self._broken_rules(),
        }
        return move_lines(goods.stock.keys, str(goods.place), moves, columns)

    @cached_property
    def allocation(self) -> pl.DataFrame:
        """A row per stocked key: its stock before and after the moves, and what it is expected to sell."""
        goods, moves, rows = self.problem.goods, self.moves, np.flatnonzero(self.problem.planned)
        columns = {
            "on_hand": goods.free,
            "incoming": self.problem.held[SEASON] - goods.free,
            "received": np.bincount(moves.taker, moves.units, len(goods)),
            "given": np.bincount(moves.giver, moves.units, len(goods)),
            "stock_after": self.problem.held[SEASON] + moves.net(len(goods)),
        }
        columns = {name: whole_if_all(values) for name, values in columns.items()}
        sales = {
            "demand": self._demand,
            "sales_before": self._appraisal.before,
            "sales_after": self._appraisal.after,
        }
        columns |= {name: values.round(2) for name, values in sales.items()}
        return keyed(goods.stock.keys, rows, {name: values[rows] for name, values in columns.items()})

    @property
    def gain(self) -> float:
        """The margin that the moves are expected to add, after their cost."""
        return float((self._appraisal.gain - self.problem.cost_of(self.moves)).sum())

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"transfers": self.table, "allocation": self.allocation}

    def to_frame(self, name: str = "transfers") -> pl.DataFrame:
        check_table_name(name, ("transfers", "allocation"))
        return self.table if name == "transfers" else self.allocation

    def to_pandas(self, name: str = "transfers") -> Any:
        return as_pandas(self.to_frame(name))

    def with_moves(self, moves: pl.DataFrame) -> "TransferPlan":
        """The plan with other moves, given by the item's keys, ``from``, ``to`` and ``quantity``.

        A move of stock that is not there is refused. One that breaks another rule says so under ``review``.
        """
        goods, keys = self.problem.goods, self.problem.goods.stock.keys
        if missing := [n for n in (*goods.item_keys.columns, "from", "to", "quantity") if n not in moves]:
            raise InputError(f"The moves have no column {listed(missing)}. Give those of transfers.csv.")
        moves = moves.filter(pl.col("quantity").ne_missing(0))
        units, rows = moves["quantity"].cast(pl.Float64).to_numpy(), pl.Series(series_ids(keys))
        named = [
            moves.with_columns(pl.col(end).alias(str(goods.place))).select(keys.columns)
            for end in ("from", "to")
        ]
        giver, taker = (
            pl.Series(series_ids(each.cast(pl.String)), dtype=pl.String)
            .replace_strict(rows, np.arange(len(rows)), default=-1)
            .to_numpy()
            for each in named
        )
        given = np.bincount(giver + 1, np.nan_to_num(units), len(goods) + 1)[1:]
        for wrong, problem in (
            ((giver < 0) | (taker < 0), "names an item or a place that has no row in the stock file"),
            (giver == taker, "ends where it starts"),
            (~(units > 0), "needs a quantity of 0 or more"),
            (
                (given > self.problem.ready + SLACK)[giver],
                "takes more than is there, with any others from there",
            ),
        ):
            if wrong.any():
                move = moves.row(int(wrong.argmax()), named=True)
                item = " / ".join(str(move[name]) for name in goods.item_keys.columns)
                raise InputError(f"The move of '{item}' from '{move['from']}' to '{move['to']}' {problem}.")
        return replace(self, moves=Moves(giver, taker, units))

    def summary(self) -> list[str]:
        moves, lateral = self.moves, ~self.problem.goods.warehouse[self.moves.giver]
        if not len(moves.units):
            return ["No move would gain more than it costs."]
        sent, moved = moves.units[~lateral].sum(), moves.units[lateral].sum()
        lines = [
            f"Send {counted(sent, 'unit')} from the warehouse and move {moved:,.0f} between stores, in "
            f"{counted(len(moves.units), 'line')}. Expect {self.gain:,.2f} more margin than with no move "
            f"today, after costs of {self.problem.cost_of(moves).sum():,.2f}."
        ]
        if flagged := (self.table["review"] != "").sum():
            lines.append(f"Look at {counted(flagged, 'line')} first: the column 'review' says why.")
        return lines

    def save(self, folder: str | os.PathLike[str]) -> Published:
        """Keep the plan and its inputs, for `load`. The sales are not among them."""
        inputs = {"goods": self.problem.goods, "planned": self.problem.planned}
        options = self.problem.options.model_dump()
        return save_stage(
            folder, "transfer_plan", **inputs, options=options, moves=self.moves, notices=self.notices
        )

    @staticmethod
    def load(folder: str | os.PathLike[str]) -> "TransferPlan":
        values = load_stage(folder, "transfer_plan")
        problem = TransferProblem(values["goods"], AllocationOptions(**values["options"]), values["planned"])
        return TransferPlan(problem, values["moves"], values["notices"])

    def __repr__(self) -> str:
        return "\n".join(["<TransferPlan>", *self.summary(), *(f"Note: {n.message}" for n in self.notices)])

    @cached_property
    def _appraisal(self) -> Appraisal:
        return TransferSolver(self.problem).appraise(self.moves)

    @cached_property
    def _demand(self) -> Floats:
        return self.problem.goods.demand(self.problem.goods.start, self.problem.until[SEASON])[0]

    def _reasons(self) -> pl.Series:
        problem, goods, (giver, taker) = (
            self.problem,
            self.problem.goods,
            (self.moves.giver, self.moves.taker),
        )
        held, shelf = problem.held[NEAR], joint(goods.size_run, goods.places)
        others = (np.bincount(shelf, held)[shelf] > held) & (goods.core > 0) & (goods.core < 1)
        leaves = np.bincount(shelf, held + self.moves.net(len(goods)))[shelf] < SLACK
        causes = {
            "Back to the warehouse": goods.warehouse[taker],
            "Under its display minimum": (held < problem.display_min)[taker],
            "Restores a core size": (others & (held <= 0))[taker],
            "Gathers a store's last sizes": (leaves & (np.bincount(shelf) > 1)[shelf])[giver]
            & ~goods.warehouse[giver],
            "Out of stock": (held <= 0)[taker],
            "Would run out": (held < self._demand)[taker],
        }
        cause = np.select(list(causes.values()), range(len(causes)), len(causes))
        places = goods.stock.keys[str(goods.place)]

        def outlook(keys: Ints) -> pl.Expr:
            stock, demand = (pl.Series(each[keys]) for each in (problem.held[SEASON], self._demand))
            units = (
                each.round(digits).cast(pl.String).str.strip_suffix(".0")
                for each, digits in ((stock, 2), (demand, 1))
            )
            return pl.format("{} has {} for a demand of {}", places.gather(keys), *units)

        until = pl.Series(goods.clock.last_date_before(problem.until[SEASON, taker]))
        first = pl.format(
            "{}: {} by {}", pl.Series([*causes, "May run out"]).gather(cause), outlook(taker), until
        )
        both = (
            pl.when(pl.Series(goods.warehouse[giver]))
            .then(first)
            .otherwise(pl.format("{}; {}", first, outlook(giver)))
        )
        return pl.select(both).to_series()

    def _broken_rules(self) -> pl.Series:
        problem, goods, moves = self.problem, self.problem.goods, self.moves
        net, packs = moves.net(len(goods)), moves.units / problem.pack[moves.taker]
        over_spare = (-net > problem.spare + SLACK)[moves.giver] & problem.planned[moves.giver]
        full = np.bincount(goods.places, net * ~goods.warehouse) > problem.room
        too_much = problem.held[NEAR] + net > goods.stock.terms.max_stock + SLACK
        rules: dict[str, Bools] = {
            "not whole packs": np.abs(packs - np.rint(packs)) > SLACK,
            "takes from the reserve": over_spare & goods.warehouse[moves.giver],
            "leaves less than the display minimum or reserve": over_spare & ~goods.warehouse[moves.giver],
            "over max_stock": (too_much & (net > 0))[moves.taker],
            "over the store's capacity": full[goods.places[moves.taker]],
        }
        texts = (pl.when(pl.Series(broken)).then(pl.lit(text)) for text, broken in rules.items())
        return pl.select(pl.concat_str(*texts, separator="; ", ignore_nulls=True)).to_series()


def plan_transfers(
    goods: Merchandise, options: AllocationOptions, notices: tuple[Notice, ...] = ()
) -> TransferPlan:
    """The moves with the most expected margin, less their cost. Its own notices follow these ``notices``."""
    if goods.place is None:
        raise InputError(
            "Allocation needs the sales and the stock by store. Give both files a column 'store', or name "
            "each store's warehouse in a column 'supplied_by' of the stock file."
        )
    selling = (np.bincount(goods.item, goods.mean.sum(axis=1)) > 0)[goods.item] & (goods.ends > goods.start)
    lacking, left_out = goods.lacking(selling, {"price": ~(goods.price[:, 0] > 0)})
    problem = TransferProblem(goods, options, selling & ~lacking)
    if (lasting := problem.planned & ~problem.seasonal).any():
        message = (
            f"There is no end_date within the forecast for {goods.named(lasting)}, so what is left is taken "
            "to sell later. For a season's goods, give the end_date in the items file."
        )
        left_out += (Notice("no-end-date", message),)
    if (free := lasting & np.isnan(goods.unit_cost)).any():
        message = (
            f"There is no unit_cost for {goods.named(free)}, so the whole price counts as margin. Give one "
            "in the stock file or the items file."
        )
        left_out += (Notice("no-unit-cost", message),)
    moves = TransferSolver(problem).solve()
    order = np.lexsort((goods.item[moves.taker], goods.places[moves.taker], goods.places[moves.giver]))
    return TransferPlan(
        problem, Moves(moves.giver[order], moves.taker[order], moves.units[order]), (*notices, *left_out)
    )
