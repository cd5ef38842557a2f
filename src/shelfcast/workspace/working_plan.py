"""A run under the decisions that were made since, so that forecasts and orders follow them at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.core.errors import InputError
from shelfcast.core.forecast import Forecast
from shelfcast.forecasting.overrides import moved_to, overridden_means
from shelfcast.inventory.order_inputs import OrderInputs
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.replanning import replan
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.items import joined, positions
from shelfcast.workspace.overrides import as_rule, current_overrides
from shelfcast.workspace.runs import StoredRun
from shelfcast.workspace.what_if import far_enough, status_under, stock_under


@dataclass(frozen=True, eq=False)
class WorkingPlan:
    """It is a function of the run and the decisions alone, so nothing of it has to be stored.

    baseline:  the model's mean, and ``mean`` the same under the overrides. Both are series by periods.
    fixed:     the cells that a typed quantity has set.
    inputs:    the stock's terms and the items' end dates under the settings. Their forecast is the run's.
    orders:    the run's lines, with those that were worked out again in their places. Only the ``table`` and
               ``missed`` follow; `plan_of` gives the rest.
    stale:     the stock's rows whose lines have yet to follow the decisions.
    """

    run: StoredRun
    decisions: tuple[Decision, ...] | None
    on_sale: Bools
    baseline: Floats
    mean: Floats
    fixed: Bools
    inputs: OrderInputs | None
    orders: OrderPlan | None
    stale: Ints

    @classmethod
    def from_run(cls, run: StoredRun) -> Self:
        """The plan as the run left it. `under` brings it up to date."""
        forecast, orders = run.forecast, run.orders if run.verb == "order" else None
        on_sale = np.ones(forecast.mean.shape, np.bool_)  # a run in parts keeps only some series' history
        on_sale[positions(joined(run.panel.keys), joined(forecast.keys))] = run.panel.on_sale(
            forecast.horizon
        )
        inputs, nothing = orders.inputs if orders else None, np.zeros(0, np.int64)
        return cls(
            run, None, on_sale, run.baseline, forecast.mean, np.zeros_like(on_sale), inputs, orders, nothing
        )

    def under(self, decisions: Sequence[Decision]) -> Self:
        """The forecast and the terms follow at once. The lines that they reach become ``stale``."""
        if (decisions := tuple(decisions)) == self.decisions:
            return self
        run, mean, fixed = self.run, self.mean, self.fixed
        overrides = current_overrides(decisions, run.panel.periods)
        if self.decisions is None or overrides != current_overrides(self.decisions, run.panel.periods):
            rules = [as_rule(each, run.series_labels) for each in overrides]
            mean, fixed, _ = overridden_means(self.baseline, run.forecast.periods, self.on_sale, rules)
        other = replace(self, decisions=decisions, mean=mean, fixed=fixed)
        if self.inputs is None:
            return other
        inputs = replace(self.inputs, stock=stock_under(run, decisions), status=status_under(run, decisions))
        reached = _differing(inputs, mean, self.inputs, self.mean)
        return replace(
            other, inputs=inputs, stale=inputs.linked(np.union1d(self.stale, reached), shared=False)
        )

    def settled(self, most: int | None = None) -> Self:
        """With about the ``most`` stale lines, or all of them, worked out again."""
        if not len(self.stale) or self.inputs is None or self.orders is None:
            return self
        rows = self.inputs.linked(self.stale[:most], shared=False)
        differing = np.intersect1d(rows, self._differing)
        table, missed, original = self.orders.table, self.orders.missed.copy(), self.run.orders
        lines = self.lines[rows]
        parts = [(lines, original.table[lines], original.missed[lines])]
        if len(differing):
            plan = self.plan_of(differing)
            parts.append((self.lines[differing[plan.stock_rows]], plan.table, plan.missed))
        for lines, part, part_missed in parts:
            places, missed[lines] = np.arange(len(table)), part_missed
            places[lines] = len(table) + np.arange(len(lines))
            table = pl.concat([table, part.select(table.columns)], how="vertical_relaxed")[places]
        orders = replace(self.orders, table=table, missed=missed)
        return replace(self, orders=orders, stale=np.setdiff1d(self.stale, rows))

    @cached_property
    def needs_a_run(self) -> bool:
        """Whether a decision that only a run can follow was made or undone since this one."""
        if (
            self.orders
            and not (self.orders.table["transferred"] == self.run.orders.table["transferred"]).all()
        ):
            return True  # the moves of spare stock that wait for approval are still the run's
        known, now = set(self.run.values["decisions"]), {each.fingerprint for each in self.decisions or ()}
        return any(each.startswith(("plan", "correction", "season")) for each in known ^ now)

    @cached_property
    def lines(self) -> Ints:
        """The line of each of the stock's rows."""
        return self.run.orders.stock_rows.argsort()

    def forecast_of(self, series: Ints) -> Forecast:
        """The whole distribution of some series."""
        forecast, mean = self.run.forecast.select(series), self.mean[series]
        if len(moved := np.flatnonzero(_rows_apart(mean, forecast.mean))):
            forecast = forecast.with_rows(moved, moved_to(forecast.select(moved), mean[moved]))
        return replace(forecast, overridden=_rows_apart(mean, self.baseline[series]))

    def plan_of(self, rows: Ints) -> OrderPlan:
        """The up-to-date plan of some of the stock's rows, which are sorted and hold whole supply chains."""
        assert self.inputs, "Only a run of `order` has lines."
        if not np.isin(rows, self._differing).any():
            return self.run.orders.select(rows)
        inputs, stock = self.inputs.select(rows), self.inputs.stock
        series = np.flatnonzero(np.isin(stock.of_series, rows))
        growth: Floats = np.zeros(len(stock))
        if _rows_apart(self.mean[series], self.run.forecast.mean[series]).any():
            inputs = inputs.with_forecast(self.forecast_of(series))
            change = (self.mean[series] - self.run.forecast.mean[series]).sum(axis=1)
            growth = stock.with_those_below(
                np.bincount(stock.of_series[series], change, len(stock)).astype(float)
            )
        return replan(self.run.orders, rows, far_enough(inputs, self.run.panel)[0], growth[rows])

    def cells(self, scope: Mapping[str, str], first: date, last: date) -> tuple[Ints, slice]:
        """The series and periods that an override would reach."""
        periods = self.run.forecast.periods
        start, end = (int(periods.position_of(day)) for day in (first, last))
        if not 0 <= start <= end < len(periods):
            raise InputError(
                f"The forecast runs from {periods.starts(0)} to {periods.ends()[-1]}. Give dates within it."
            )
        return self.run.series_labels.rows(scope), slice(start, end + 1)

    def changed_by(
        self, percent: float, scope: Mapping[str, str], first: date, last: date, reason: str
    ) -> Decision:
        """The override that moves these cells by a percentage. Over typed quantities, that takes a total."""
        at = self.cells(scope, first, last)
        if percent >= -100 and self.fixed[at].any():
            total = float(self.mean[at].sum()) * (1 + percent / 100)
            return Decision.override(scope, total=round(total, 3), first=first, last=last, reason=reason)
        return Decision.override(scope, percent=percent, first=first, last=last, reason=reason)

    @cached_property
    def _differing(self) -> Ints:
        """The stock's rows whose inputs are not the run's."""
        assert self.inputs
        original = self.run.orders.inputs
        return original.linked(
            _differing(self.inputs, self.mean, original, original.forecast.mean), shared=False
        )


def _rows_apart(one: Floats, other: Floats) -> Bools:
    if one is other:
        return np.zeros(len(one), np.bool_)
    return np.asarray((np.abs(one - other) > 1e-9).any(axis=1))


def _differing(new: OrderInputs, new_mean: Floats, old: OrderInputs, old_mean: Floats) -> Ints:
    differs = new.stock.any_series(_rows_apart(new_mean, old_mean) | (new.status.ends != old.status.ends))
    for name, values in vars(new.stock.terms).items():
        before = getattr(old.stock.terms, name)
        differs |= (values != before) & ((values == values) | (before == before))  # NaN equals NaN here
    return np.flatnonzero(differs)
