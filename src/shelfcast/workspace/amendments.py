"""The decisions that change what the model sees: corrections of the history, plans, seasons and end dates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.features.named_seasons import with_seasons
from shelfcast.io.dataset import Dataset
from shelfcast.io.items.reader import listed_as_live
from shelfcast.io.items.season_profiles import read_profiles
from shelfcast.io.plan.reader import apply_plan
from shelfcast.io.tables.findings import IngestLog
from shelfcast.io.tables.table import read_table
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.runs import StoredRun
from shelfcast.workspace.scopes import Labels
from shelfcast.workspace.stock_counts import StockOuts


@dataclass(frozen=True, eq=False)
class Amendments:
    """Plain data, so that the workers of a run in parts can apply it too. ``seasons`` are the profiles."""

    decisions: tuple[Decision, ...]
    stock_outs: StockOuts
    seasons: dict[str, Floats]

    def __call__(self, dataset: Dataset) -> Dataset:
        panel = _corrected(dataset.panel, self.decisions)
        panel = _with_listing(panel, self.decisions, self.seasons)
        panel = with_plans(panel, self.decisions, dataset.log)
        return replace(dataset, panel=self.stock_outs.marked_in(panel))


def narrowest_last(decisions: Sequence[Decision], labels: Labels) -> list[tuple[Decision, Ints]]:
    """The settings, each with its rows, in the order in which they overwrite one another."""
    found = [(each, labels.rows(each.scope)) for each in decisions if each.kind == "setting"]
    return sorted(found, key=lambda pair: -len(pair[1]))


def check_applies(decision: Decision, run: StoredRun) -> None:
    """Refuse now what would stop the next run, or would do nothing in it."""
    panel = run.panel
    if decision.kind == "correction":
        if decision.last and panel.periods.position_of(decision.last) < 0:
            raise InputError(f"The sales begin on {panel.periods.first}, after these dates. Check the year.")
        sold = np.nansum(panel.sales[Labels(panel.items).rows(decision.scope), _span(panel, decision)])
        if decision.content.get("remove", 0) > sold and _span(panel, decision).stop <= len(panel.periods):
            raise InputError(f"Only {sold:,.10g} units sold on these dates, so no more can be removed.")
    elif decision.kind == "plan":
        log = IngestLog()
        apply_plan(panel, read_table(_plan_rows(decision), "plan", log=log))
        for notice in log.notices:
            if notice.code in ("empty-plan", "no-history"):
                raise InputError(notice.message)
    else:
        seasons = run.record["settings"].get("seasons")
        _with_listing(panel, [decision], read_profiles(read_table(seasons, "seasons")) if seasons else {})


def with_plans(panel: Panel, decisions: Sequence[Decision], log: IngestLog) -> Panel:
    """The panel with the saved plans laid over that of the files."""
    for rows in _plan_tables(panel, decisions):
        table = replace(read_table(rows, "plan", log=log), name="the saved promotions")
        try:
            drivers, planned = apply_plan(panel, table)
        except InputError as error:
            table.note("plan-unused", f"Some were left out. {error}", len(rows), warn=True)
            continue
        live = planned if panel.live is None else panel.live | planned
        panel = replace(panel, drivers=drivers, live=live if live.any() else None)
    return panel


def _plan_rows(decision: Decision) -> pl.DataFrame:
    dates = {"from": str(decision.first), "to": str(decision.last)} if decision.first else {}
    return pl.DataFrame(
        [decision.scope | dates | row for row in decision.content["rows"]], infer_schema_length=None
    )


def _plan_tables(panel: Panel, decisions: Sequence[Decision]) -> Iterator[pl.DataFrame]:
    """One table for each set of columns, since laying a plan copies its drivers. The latest comes last."""
    alike: dict[tuple[str, ...], list[pl.DataFrame]] = defaultdict(list)
    for decision in decisions:
        if decision.kind == "plan" and panel.periods.position_of(decision.last or date.max) >= 0:
            rows = _plan_rows(decision).cast(pl.String)
            alike[tuple(rows.columns)] = [*alike.pop(tuple(rows.columns), []), rows]
    for parts in alike.values():
        rows = pl.concat(parts)
        for name in set(rows.columns) & set(panel.items.select(pl.col(pl.String)).columns):
            rows = rows.filter(pl.col(name).is_in(panel.items[name].implode()).fill_null(True))
        where = [name for name in rows.columns if name in (*panel.items.columns, "from", "to", "date")]
        if len(rows):
            yield rows.unique(where or None, keep="last", maintain_order=True)


def _span(panel: Panel, decision: Decision) -> slice:
    first, last = panel.periods.position_of(np.array([decision.first, decision.last], "M8[D]"))
    return slice(max(int(first), 0), max(int(last) + 1, 0))


def _corrected(panel: Panel, decisions: Sequence[Decision]) -> Panel:
    """A period that is left out becomes unknown. Units are removed from the largest periods first."""
    if not (corrections := [each for each in decisions if each.kind == "correction"]):
        return panel
    labels, sales, absent = Labels(panel.items), panel.sales.copy(), panel.absent.copy()
    for each in corrections:
        rows, span = labels.rows(each.scope), _span(panel, each)
        if "remove" not in each.content:
            sales[rows, span], absent[rows, span] = np.nan, False
        elif len(rows):
            cells = sales[rows[0], span]
            order = np.argsort(-np.nan_to_num(cells))
            sold = np.fmax(cells[order], 0)
            cells[order] -= np.clip(each.content["remove"] - (sold.cumsum() - sold), 0, sold)
    return replace(panel, sales=sales, absent=absent)


def _with_listing(panel: Panel, decisions: Sequence[Decision], seasons: dict[str, Floats]) -> Panel:
    """Seasons and end dates, as if the items file gave them. What is discontinued ends with the sales."""
    items, yesterday = panel.items, panel.periods.ends()[-1].item()
    for each, rows in narrowest_last(decisions, Labels(panel.items)):
        values = {name: each.content[name] for name in each.content.keys() & {"season_like", "end_date"}}
        if "discontinued" in each.content:
            values.setdefault("end_date", str(yesterday) if each.content["discontinued"] else None)
        for name, value in values.items():
            kind = pl.Date if name == "end_date" else pl.String
            column = (
                items[name].clone() if name in items else pl.repeat(None, len(items), dtype=kind, eager=True)
            )
            value = date.fromisoformat(value) if value and name == "end_date" else value
            items = items.with_columns(column.alias(name).scatter(rows, value))
    if items is panel.items:
        return panel
    live = listed_as_live(panel := replace(panel, items=items))
    live = live if panel.live is None else live | panel.live
    panel = replace(panel, live=live if live.any() else None)
    seasonal = any("season_like" in each.content for each in decisions)
    return with_seasons(panel, seasons or panel.seasons) if seasonal else panel
