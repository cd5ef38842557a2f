"""The `MarkdownPlan`: when and how deep to cut each style's price, and what other prices would bring."""

import os
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, carry_forward, ratio
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.panel import Panel, series_ids
from shelfcast.core.selling_prices import SellingPrices
from shelfcast.core.tables import as_pandas, check_table_name, keyed
from shelfcast.core.text import counted, listed
from shelfcast.features.response.price import PriceResponse
from shelfcast.inventory.merchandise import Merchandise
from shelfcast.inventory.policy.timing import SLACK
from shelfcast.merchandising.markdown_problem import RESPONSES, MarkdownProblem, Outcome, PriceGroups
from shelfcast.merchandising.options import MarkdownOptions
from shelfcast.merchandising.planned_prices import PricedItems
from shelfcast.storage.atomic_folder import Published
from shelfcast.storage.stored_values import load_stage, save_stage

# With a larger standard error of the elasticity, the lift of half price is in doubt by a factor of 2 or more.
MAX_ERROR = 0.5
SAME_SHARE = 5e-4  # a discount is shown to a tenth of a percent
TABLES = ("markdowns", "markdown_summary", "planned_prices")


@dataclass(frozen=True, eq=False, repr=False)
class MarkdownPlan:
    """Paths of prices, as `MarkdownProblem` has them.

    path:         the plan, which is the ``recommended`` one until `with_markdowns` changes it.
    own:          the prices that the plan file already has; None if it has none for these styles.
    """

    problem: MarkdownProblem
    options: MarkdownOptions
    items: PricedItems
    path: Floats
    recommended: Floats
    own: Floats | None = None
    notices: tuple[Notice, ...] = ()

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row per style and ``date``: its ``discount`` and ``price``, and the ``units``, ``closing_stock``
        and ``margin`` to expect."""
        problem, (rows, period) = self.problem, np.nonzero(self.problem.on_sale)
        price, units = (problem.price[:, None] * self.path)[rows, period], self._outcome.units[rows, period]
        columns = {
            "date": problem.periods.dates(period),
            "discount": (1 - self.path[rows, period]).round(4) + 0,
            "price": price.round(2),
            "units": units.round(2),
            "closing_stock": self._outcome.closing[rows, period].round(2) + 0,
            "margin": ((price - problem.unit_cost[rows]) * units).round(2) + 0,
        }
        return keyed(problem.keys, rows, columns)

    @cached_property
    def styles(self) -> pl.DataFrame:
        """A row per style: its next cut, and its season under the plan and under the other paths."""
        problem, rows = self.problem, np.arange(len(self.problem))
        changed = np.abs(self.path - problem.held) * problem.on_sale > SAME_SHARE
        cut, first, stock = np.asarray(changed.any(axis=1)), changed.argmax(axis=1), problem.supply[:, -1]
        others = {"no_markdown": problem.held, "own": self.own}
        others |= {} if self.path is self.recommended else {"recommended": self.recommended}
        outcomes = {"": self._outcome} | {
            f"{name}_": problem.outcome(p) for name, p in others.items() if p is not None
        }
        weak = (problem.outcome(path, RESPONSES[:1]).margin for path in (self.path, problem.held))
        columns: dict[str, Any] = {
            "stock": stock.round(2),
            "full_price": problem.price.round(2),
            "discount_today": (1 - problem.today).round(4),
            "next_date": np.where(cut, problem.periods.dates(first), np.datetime64("NaT", "D")),
            "next_discount": np.where(cut, 1 - self.path[rows, first], np.nan).round(4),
            "gain": (self._outcome.margin - outcomes["no_markdown_"].margin).round(2) + 0,
            "gain_if_weak": np.subtract(*weak).round(2) + 0,
        }
        for prefix, outcome in outcomes.items():
            columns |= {
                f"{prefix}margin": outcome.margin.round(2),
                f"{prefix}sell_through": ratio(outcome.units.sum(axis=1), stock).round(3),
                f"{prefix}closing_stock": outcome.closing[:, -1].round(2) + 0,
            }
        elasticity = {
            "elasticity": problem.response.elasticity.round(2),
            "elasticity_std": problem.response.std.round(2),
        }
        return keyed(problem.keys, rows, columns | elasticity | {"review": self._reasons_to_review(cut)})

    def planned_prices(self) -> pl.DataFrame:
        """The plan as rows of a plan file, which a forecast or an order can be given."""
        return self.items.rows(self.problem, self.path)

    def tables(self) -> dict[str, pl.DataFrame]:
        return dict(zip(TABLES, (self.table, self.styles, self.planned_prices()), strict=True))

    def to_frame(self, name: str = "markdowns") -> pl.DataFrame:
        check_table_name(name, TABLES)
        return self.table if name == "markdowns" else self.tables()[name]

    def to_pandas(self, name: str = "markdowns") -> Any:
        return as_pandas(self.to_frame(name))

    def with_markdowns(self, markdowns: pl.DataFrame) -> "MarkdownPlan":
        """The plan with other prices for the styles named, given as in `table` by the keys, ``date`` and
        ``discount``. A discount holds until the next. What breaks a rule says so under ``review``."""
        problem, names = self.problem, self.problem.keys.columns
        if missing := [name for name in (*names, "date", "discount") if name not in markdowns.columns]:
            raise InputError(f"The markdowns have no column {listed(missing)}. Give those of markdowns.csv.")
        markdowns = markdowns.with_columns(pl.col("date").cast(pl.Date)).sort("date", maintain_order=True)
        named = pl.Series(series_ids(markdowns.select(pl.col(names).cast(pl.String))), dtype=pl.String)
        rows = named.replace_strict(
            pl.Series(series_ids(problem.keys)), np.arange(len(problem)), default=-1
        ).to_numpy()
        days, share = markdowns["date"].to_numpy(), 1 - markdowns["discount"].cast(pl.Float64).to_numpy()
        for wrong, text in (
            (rows < 0, "is for no style that is planned"),
            (np.isnat(days), "has no date"),
            (~((share > 0) & (share <= 1)), "needs a discount from 0 to under 100%"),
        ):
            if wrong.any():
                name = named[int(wrong.argmax())].replace("\x1f", " / ")
                raise InputError(f"A markdown of '{name}' {text}.")
        given = np.full((len(problem), len(problem.periods) + 1), np.nan)
        given[rows, problem.periods.position_of(days).clip(0, len(problem.periods))] = share
        path = carry_forward(given[:, :-1])
        path = np.where(np.isnan(path), problem.held, path)
        return replace(self, path=np.where(np.isin(np.arange(len(problem)), rows)[:, None], path, self.path))

    def summary(self) -> list[str]:
        styles, first = (
            self.styles,
            self.problem.periods.date_of(int(self.problem.on_sale.any(axis=0).argmax())),
        )
        noun, stock = "store style" if self.options.by_store else "style", float(styles["stock"].sum())
        lines = [
            f"Mark down {styles['next_date'].count():,} of {counted(len(styles), noun)}, "
            f"{(styles['next_date'] == first).sum():,} of them now."
        ]
        labels = {
            "": "This plan",
            "no_markdown_": "No markdown",
            "own_": "Your own prices",
            "recommended_": "The recommended plan",
        }
        for prefix, label in labels.items():
            if f"{prefix}margin" in styles.columns:
                left = float(styles[f"{prefix}closing_stock"].sum())
                lines.append(
                    f"{label}: a margin of {styles[f'{prefix}margin'].sum():,.2f}, with "
                    f"{ratio(stock - left, stock, 0):.0%} sold and {counted(left, 'unit')} left."
                )
        return lines

    def save(self, folder: str | os.PathLike[str]) -> Published:
        """Keep the plan and its inputs, for `load`. The sales are not among them."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        edited = None if self.path is self.recommended else self.path
        return save_stage(
            folder, "markdown_plan", **values | {"options": self.options.model_dump(), "path": edited}
        )

    @staticmethod
    def load(folder: str | os.PathLike[str]) -> "MarkdownPlan":
        values = load_stage(folder, "markdown_plan")
        values["path"] = values["recommended"] if values["path"] is None else values["path"]
        return MarkdownPlan(options=MarkdownOptions(**values.pop("options")), **values)

    def __repr__(self) -> str:
        return "\n".join(["<MarkdownPlan>", *self.summary(), *(f"Note: {n.message}" for n in self.notices)])

    @cached_property
    def _outcome(self) -> Outcome:
        return self.problem.outcome(self.path)

    def _reasons_to_review(self, cut: Bools) -> pl.Series:
        problem, path = self.problem, self.path
        change = np.diff(path, prepend=problem.today[:, None]) * problem.on_sale
        new = np.abs(change) > SAME_SHARE
        on_ladder = (np.abs(1 - path[..., None] - self.options.discounts) <= SAME_SHARE).any(axis=2)
        reasons = {
            "the history cannot tell how demand responds to price": cut
            & (problem.response.error > MAX_ERROR),
            "the price rises": (change > SAME_SHARE).any(axis=1),
            "not on the ladder": (new & ~on_ladder).any(axis=1),
            "under the floor": (new & (path < problem.floor[:, None] - SLACK)).any(axis=1),
            "too many changes": cut & (new.sum(axis=1) + problem.cuts > self.options.max_changes),
        }
        texts = (pl.when(pl.Series(rows)).then(pl.lit(text)) for text, rows in reasons.items())
        return pl.select(pl.concat_str(*texts, separator="; ", ignore_nulls=True)).to_series()


def plan_markdowns(
    goods: Merchandise,
    panel: Panel,
    prices: SellingPrices,
    options: MarkdownOptions,
    notices: tuple[Notice, ...] = (),
) -> MarkdownPlan:
    """The paths with the most expected margin. ``panel`` is the history, whose ``prices`` may have the
    planner's own ahead. Its own notices follow these ``notices``."""
    if options.by_store and goods.place is None:
        raise InputError("Prices by store need the sales and the stock by store. Give both a column 'store'.")
    known = (np.bincount(goods.item, goods.stock.any_series(np.ones(len(panel), np.bool_))) > 0)[goods.item]
    stocked = (np.bincount(goods.style, goods.free + goods.arriving.sum(axis=1)) > 0)[goods.style]
    wanted = known & stocked & (goods.ends > goods.start)
    missing = {
        "end_date": np.isinf(goods.ends),
        "price": ~(goods.full_price > 0),
        "unit_cost": np.isnan(goods.unit_cost),
    }
    lacking, left_out = goods.lacking(wanted, missing)
    if (ended := known & (goods.free > 0) & (goods.ends <= goods.start)).any():
        message = f"There is stock of {goods.named(ended)} past its end_date. Give a later one to plan it."
        left_out += (Notice("season-ended", message),)
    if (distant := wanted & ~lacking & (goods.ends > goods.horizon)).any():
        message = f"The end_date of {goods.named(distant)} is over a year away, so the plan leaves that out."
        left_out += (Notice("distant-end-date", message),)
    if not (planned := wanted & ~lacking & ~distant).any():
        found = " ".join(notice.message for notice in left_out)
        raise InputError(f"No item with stock has an end_date in the coming year. {found}".strip())
    response = (
        PriceResponse.fit(panel)
        if options.elasticity is None
        else PriceResponse.stated(options.elasticity, len(panel))
    )
    if response.error > MAX_ERROR:
        low, high = np.median(response.elasticity) + np.array([-2, 2]) * response.error
        message = (
            "The history cannot tell how demand responds to price: it has too few price changes, or they "
            f"all came with something else. The plan hedges over elasticities from {low:.1f} to "
            f"{min(high, 0):.1f}. Add the prices of earlier seasons to the sales, or state the elasticity."
        )
        left_out += (Notice("price-response-unknown", message),)
    groups = PriceGroups.from_merchandise(goods, planned, options.by_store)
    problem, own = (
        groups.problem(prices, response, panel.started, options),
        groups.shares(prices, prices.planned),
    )
    path, given = problem.best_path(options), ~np.isnan(own) & problem.on_sale
    own = np.where(given, own.clip(SLACK), problem.held)
    items = PricedItems.from_groups(groups, panel, response.columns, options.by_store)
    return MarkdownPlan(
        problem, options, items, path, path, own if given.any() else None, (*notices, *left_out)
    )
