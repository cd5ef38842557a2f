"""All that the Item screen shows of one item or group."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Ints
from shelfcast.core.errors import InputError
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.options import DEFAULT_SERVICE_LEVEL
from shelfcast.reporting.figures import LAUNCHES, Figure, above_stock, launch_curves, timeline
from shelfcast.reporting.timelines import line_timelines, only_row, summed_timelines
from shelfcast.reporting.wording.formatting import labels, stretch
from shelfcast.reporting.wording.order_line import explain_line, order_rows
from shelfcast.workbench.catalogue import Where
from shelfcast.workbench.snapshot import SHOWN, Snapshot
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.working_plan import WorkingPlan

_MOST_SAMPLED = (
    60  # series whose sum is drawn with its likely range; sampling more would keep the page waiting
)
_MOST_RELATED, _WARMED_LINES = 24, 100
_PARENTS = ("style", "parent", "product", "model", "款")  # what the sizes and colours of one product share


@dataclass(frozen=True)
class ItemPage:
    snapshot: Snapshot
    where: Where

    @cached_property
    def line(self) -> int | None:
        """The order line that it is, or that serves all of it."""
        catalogue = self.snapshot.catalogue
        if (line := catalogue.line_named(self.where)) is not None or catalogue.orders is None:
            return line
        items = np.unique(catalogue.item_of_series[catalogue.rows(self.where)])
        return int(items[0]) if len(items) == 1 and items[0] < len(catalogue.orders.table) else None

    @cached_property
    def series_scope(self) -> dict[str, str]:
        """What names its series. Those of a warehouse are the item's in every place."""
        run, scope = self.snapshot.run, dict(self.where)
        if self.line is not None and not len(run.series_labels.rows(scope)):
            scope.pop(run.panel.location or "", None)
        return scope

    @cached_property
    def series(self) -> Ints:
        found = self.snapshot.run.series_labels.rows(self.series_scope)
        return np.sort(found if self.line is not None else self.snapshot.catalogue.rows(self.series_scope))

    def heading(self) -> dict[str, Any]:
        catalogue, forecast = self.snapshot.catalogue, self.snapshot.run.forecast
        own, descriptions = catalogue.series[self.series], catalogue.descriptions.gather(self.series).unique()
        alike = [c.name for c in own if c.n_unique() == 1 and c[0] and c.name not in self.where]
        notes = forecast.notes[self.series[0]].split("; ") if len(self.series) == 1 else []
        notes += catalogue.launches(self.series)
        return {
            "where": self.where,
            "label": labels(pl.DataFrame({n: [v or "None"] for n, v in self.where.items()}))[0]
            if self.where
            else "Everything",
            "description": descriptions[0] if len(descriptions) == 1 else "",
            "attributes": [(name, own[name][0]) for name in alike if name in catalogue.groupings],
            "notes": [note[:1].upper() + note[1:] for note in notes if note and note != "overridden"],
            "series": len(self.series),
        }

    def figures(self, plan: WorkingPlan) -> dict[str, Any]:
        """What a change can move: the totals, the chart and the order."""
        catalogue, periods = self.snapshot.catalogue, self.snapshot.run.forecast.periods
        last_year = catalogue.last_year and catalogue.last_year["units"][self.series].sum(dtype=float)
        figures = {
            "stretch": stretch(len(periods), periods.freq),
            "sold": catalogue.sales(self.series, slice(-len(periods), None)).sum(),
            "forecast": plan.mean[self.series].sum(),
            "last_year": last_year,
        }
        if self.line is None or plan.inputs is None:
            return figures | {"chart": self._demand_chart(plan)}
        row = self.snapshot.orders.stock_rows[[self.line]]
        chain = plan.inputs.linked(row, shared=False)
        orders = plan.plan_of(chain).select(np.searchsorted(chain, row))
        figures |= self._order(orders)
        if (units := figures["line"]["order"]) != figures["line"]["proposed"]:
            orders = orders.with_orders_of(np.array([units], float))
        history, horizon = self.snapshot.run.panel.periods, len(periods)
        stock = timeline("stock", history, horizon, line_timelines(orders, 0, horizon))
        if not len(self.series):
            return figures | {"chart": stock}
        return figures | {
            "chart": above_stock(self._demand_chart(plan), stock, orders.table["stockout_date"][0])
        }

    def related(self) -> dict[str, Any] | None:
        """A group's members, or an item's other sizes and places, with their total."""
        catalogue, table = self.snapshot.catalogue, self.snapshot.table
        is_group = len(np.unique(catalogue.item_of_series[self.series])) > 1 and self.line is None
        where = dict(self.where) if is_group else self._family()
        if where is None or len(items := np.unique(catalogue.item_of_series[catalogue.rows(where)])) < 2:
            return None
        members = table[items]
        shown = members.sort(pl.col("id").ne_missing(self.line), -pl.col("forecast")).head(_MOST_RELATED)
        summed = [
            name
            for name in ("recent_sales", "forecast", "on_hand", "incoming", "order")
            if name in table.columns
        ]
        return {
            "title": "Items in it" if is_group else f"Other sizes and places of {' '.join(where.values())}",
            "where": where,
            "count": len(members),
            "rows": self.snapshot.rows(shown if is_group else shown.sort("label")),
            "total": members.select(pl.sum(*summed)).row(0, named=True),
        }

    def launch_chart(self) -> Figure | None:
        """A new item's sales and forecast from its launch, beside its look-alikes' sales from theirs."""
        catalogue, run = self.snapshot.catalogue, self.snapshot.run
        if len(self.series) != 1 or not len(found := catalogue.look_alikes.filter(series=self.series[0])):
            return None
        own = np.append(catalogue.sales(self.series), self.snapshot.plan.mean[self.series[0]])
        curves = [("This item", own[(own > 0).argmax() :])]
        for alike, launched in found.head(LAUNCHES - 1)["alike", "launched"].rows():
            start = max(int(run.panel.periods.position_of(launched)), 0)
            sold = catalogue.sales(np.array([alike]), slice(start, start + len(curves[0][1])))
            curves.append((labels(run.forecast.keys[alike])[0], sold))
        return launch_curves(run.panel.freq, curves)

    def is_reached_by(self, decision: Decision) -> bool:
        """Whether a decision that has not ended names this very page or holds all of it."""
        run = self.snapshot.run
        if decision.last and decision.last < run.first_day and decision.kind != "correction":
            return False
        if decision.kind == "setting" and not decision.of_series:
            row = None if self.line is None else self.snapshot.orders.stock_rows[self.line]
            return row is not None and row in run.stock_labels.rows(decision.scope)
        named = run.series_labels.rows(decision.scope)
        return 0 < len(self.series) <= len(named) and bool(np.isin(self.series, named).all())

    def _family(self) -> dict[str, str] | None:
        """The style that an item is a size of, or else its code in every place."""
        catalogue, location = self.snapshot.catalogue, self.snapshot.run.panel.location
        if not len(self.series):
            return None
        own = catalogue.series.row(int(self.series[0]), named=True)
        for name in catalogue.groupings:
            if name.lower().startswith(_PARENTS) and "type" not in name.lower() and own[name]:
                return {name: own[name]}
        keys = self.snapshot.run.forecast.keys.columns
        return {name: own[name] for name in keys if name != location} or None

    def _order(self, orders: OrderPlan) -> dict[str, Any]:
        assert self.line is not None
        row, kept = order_rows(orders).row(0, named=True), self.snapshot.table.row(self.line, named=True)
        proposed, story = row["order"], vars(explain_line(row))
        line = {name: row.get(name, kept[name]) for name in SHOWN} | {"proposed": proposed}
        if kept["edited_by"] is not None or kept["po"]:
            row |= {name: kept[name] for name in ("order", "order_value", "arrival_date")}
            line |= {name: row[name] for name in ("order", "order_value", "arrival_date")}
            story = vars(
                explain_line(
                    row | {"service_level": row["service_level"] if row["order"] == proposed else None}
                )
            )
            story["order_terms"] += [("Changed by hand", row["order"] - proposed)] * (
                row["order"] != proposed
            )
        terms, options, at = orders.inputs.stock.terms, orders.inputs.options, orders.stock_rows[0]
        by_other = not np.isnan([terms.fill_rate[at], terms.shortage_cost[at]]).all() or options.fill_rate
        usual = None if by_other else options.service_level or DEFAULT_SERVICE_LEVEL
        return {
            "line": line | {"where": self.snapshot.catalogue.where(self.line)},
            "story": story,
            "terms": {
                "lead_time_days": round(terms.lead_time[at] * orders.inputs.forecast.periods.freq.days, 1),
                "service_level": usual if np.isnan(terms.service_level[at]) else terms.service_level[at],
            },
        }

    def _demand_chart(self, plan: WorkingPlan) -> Figure:
        catalogue, series, weeks = self.snapshot.catalogue, self.series, self.snapshot.catalogue.weeks
        arrays, intervals = {"sales": catalogue.sales(series), "mean": plan.mean[series].sum(axis=0)}, {}
        if len(series) == 1 or (len(series) <= _MOST_SAMPLED and not weeks):
            forecast, rows = plan.forecast_of(series), np.arange(len(series))
            arrays = summed_timelines(catalogue.history(series), forecast, rows)
            intervals = only_row(weeks.intervals(forecast, rows, 0)) if weeks else {}
        if catalogue.last_year and len(series) > 1:
            arrays["last_year"] = catalogue.last_year["units"][series].sum(axis=0, dtype=float)
        if not np.allclose(baseline := plan.baseline[series].sum(axis=0), arrays["mean"]):
            arrays["before_override"] = baseline
        if weeks:
            return timeline("demand", weeks.history, len(weeks.ahead), weeks.timelines(arrays) | intervals)
        return timeline("demand", plan.run.panel.periods, plan.mean.shape[1], arrays)


def warm_up(snapshot: Snapshot) -> None:
    """Do now what the first requests would wait for: load compiled code, and draw sample paths."""
    page, plan = ItemPage(snapshot, snapshot.catalogue.where(0)), snapshot.plan
    if orders := snapshot.catalogue.orders:
        # How many paths a line needs follows from its demand, so lines of every size are projected.
        largest = orders.table["demand"].arg_sort(descending=True).to_numpy()
        ranks = np.geomspace(1, len(largest), _WARMED_LINES).astype(np.int64) - 1
        _ = orders.select(np.unique(orders.stock_rows[largest[ranks]])).projection
    with suppress(InputError):
        page.figures(plan)
        page.figures(plan.under([*(plan.decisions or ()), Decision.override(page.series_scope, percent=1)]))
