"""Some items' forecasts and orders worked out again from a stored run, under today's decisions and others."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, ratio
from shelfcast.core.drivers import Kind
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.selection import Which
from shelfcast.core.supply import Stock
from shelfcast.core.text import counted
from shelfcast.forecasting.overrides import apply_overrides
from shelfcast.inventory.order_inputs import OrderInputs, horizon_for
from shelfcast.inventory.ordering import OrderPlan, plan_orders
from shelfcast.inventory.policy.demand import ItemStatus, prices_of
from shelfcast.inventory.policy.options import DEFAULT_SERVICE_LEVEL
from shelfcast.io.tables.findings import IngestLog
from shelfcast.workspace.amendments import narrowest_last, with_plans
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.item_settings import with_settings
from shelfcast.workspace.items import joined, positions
from shelfcast.workspace.overrides import as_rule, current_overrides
from shelfcast.workspace.runs import StoredRun


@dataclass(frozen=True, eq=False)
class WhatIf:
    """The lines that were asked for: as they would be now, and ``before``, as the run had them.

    Each plan's ``inputs.forecast`` is that of their series. ``totals`` has a row for "before" and one for
    "after", with the horizon's ``units``, ``revenue`` and ``margin`` and today's ``order_value``.
    """

    orders: OrderPlan
    before: OrderPlan
    totals: pl.DataFrame
    notices: tuple[Notice, ...]

    @property
    def forecast(self) -> Forecast:
        return self.orders.inputs.forecast


def what_if(run: StoredRun, decisions: Sequence[Decision], which: Which, alone: bool) -> WhatIf:
    """``decisions`` are all that should apply, whether the run knew of them or not."""
    whole, known = run.orders.inputs, set(run.values["decisions"])
    wanted = whole.keys_matching(which) if which else np.arange(len(whole.stock))
    linked = whole.linked(wanted, shared=not alone)
    series = np.flatnonzero(np.isin(whole.stock.of_series, linked))
    inputs = replace(whole, stock=stock_under(run, decisions), status=status_under(run, decisions)).select(
        linked
    )
    changed = known ^ {each.fingerprint for each in decisions}
    plans = [each for each in decisions if each.kind == "plan" and each.fingerprint not in known]
    if len(series) and (plans or any(each.startswith("override") for each in changed)):
        inputs = inputs.with_forecast(_forecast_under(run, decisions, plans, series))
    if alone:
        nothing, stock = np.zeros(len(linked)), inputs.stock
        suppliers = replace(stock.suppliers, min_order_value=nothing, order_cost=nothing)
        options = inputs.options.model_copy(update={"budget": None, "storage": None})
        inputs = replace(inputs, stock=replace(stock, suppliers=suppliers), options=options)
    inputs, notices = far_enough(inputs, run.panel)
    if any(
        each.startswith(("correction", "season")) or (each.startswith("plan") and each in known)
        for each in changed
    ):
        message = "Corrections of the history, seasons and withdrawn promotions count from the next run on."
        notices.append(Notice("needs-a-run", message))
    after, before = plan_orders(inputs).select(np.searchsorted(linked, wanted)), run.orders.select(wanted)
    totals = [{"plan": "before", **_totals(run, before, ())}, {"plan": "after", **_totals(run, after, plans)}]
    return WhatIf(after, before, pl.DataFrame(totals), tuple(notices))


def stock_under(run: StoredRun, decisions: Sequence[Decision]) -> Stock:
    stock, terms = run.orders.inputs.stock, run.values["terms"]
    lacking = np.isnan(terms.lead_time)  # where the files give none, the run's stands in
    lead_time = np.where(lacking, stock.terms.lead_time, terms.lead_time)
    in_days = np.where(lacking, stock.terms.lead_in_days, terms.lead_in_days)
    stock = replace(stock, terms=replace(terms, lead_time=lead_time, lead_in_days=in_days))
    return with_settings(stock, decisions, run.stock_labels, run.forecast.periods.freq)


def status_under(run: StoredRun, decisions: Sequence[Decision]) -> ItemStatus:
    status = run.orders.inputs.status
    ends = status.ends.copy()
    for each, rows in narrowest_last(decisions, run.series_labels):
        if "end_date" in each.content:
            ends[rows] = run.forecast.periods.position_of(each.content["end_date"]) + 1
        elif "discontinued" in each.content:
            ends[rows] = 0 if each.content["discontinued"] else np.inf
    return replace(status, ends=ends)


def _panel_of(run: StoredRun, keys: pl.DataFrame) -> Panel:
    if ((rows := positions(joined(keys), joined(run.panel.keys))) < 0).any():
        raise InputError(
            "A run in parts keeps the history of its best sellers only. Run `order` again to see this."
        )
    return run.panel.select(rows)


def _forecast_under(
    run: StoredRun, decisions: Sequence[Decision], plans: Sequence[Decision], series: Ints
) -> Forecast:
    """A group's quantity is shared among all of its series, so those are worked out too."""
    rules = [as_rule(each, run.series_labels) for each in current_overrides(decisions, run.panel.periods)]
    needed, size = np.isin(np.arange(len(run.forecast)), series), 0
    while size < (size := int(needed.sum())):
        for rule in rules:
            needed[rule.rows] |= rule.amount != "percent" and needed[rule.rows].any()
    rows = np.flatnonzero(needed)
    forecast = run.forecast.select(rows)
    panel, mean = _panel_of(run, forecast.keys), run.baseline[rows]
    if plans:
        planned = with_plans(panel, plans, IngestLog())
        base, lifted = (
            run.model.fitted.predict(each).head(forecast.horizon).mean for each in (panel, planned)
        )
        mean = mean * ratio(lifted, base, 1)
    if len(moved := np.flatnonzero((mean != forecast.mean).any(axis=1))):
        forecast = forecast.with_rows(moved, forecast.select(moved).with_mean(mean[moved]))
    forecast = replace(forecast, overridden=np.zeros(len(rows), np.bool_))
    own = [
        replace(r, rows=np.searchsorted(rows, r.rows[needed[r.rows]])) for r in rules if needed[r.rows].any()
    ]
    return (apply_overrides(forecast, panel, own).final if own else forecast).select(
        np.searchsorted(rows, series)
    )


def far_enough(inputs: OrderInputs, panel: Panel) -> tuple[OrderInputs, list[Notice]]:
    """A lead time that reaches past the stored forecast is met by repeating its last cycle."""
    forecast = inputs.forecast
    if (lacking := horizon_for(panel, inputs.stock, inputs.options, cycles=1) - forecast.horizon) <= 0:
        return inputs, []
    cycle = min(forecast.periods.freq.periods_in(7), forecast.horizon)
    at = np.append(np.arange(forecast.horizon), forecast.horizon - cycle + np.arange(lacking) % cycle)
    longer: dict[str, Any] = {
        name: np.ascontiguousarray(getattr(forecast, name)[:, at]) for name in ("mean", "grid", "ar_share")
    }
    forecast = replace(forecast, periods=forecast.periods.resized(len(at)), **longer)
    message = (
        f"The order needs {counted(lacking, panel.freq)} more than was forecast. The next run forecasts them."
    )
    return inputs.with_forecast(forecast), [Notice("forecast-extended", message)]


def _totals(run: StoredRun, orders: OrderPlan, plans: Sequence[Decision]) -> dict[str, float | None]:
    forecast, stock = orders.inputs.forecast, orders.inputs.stock
    own = np.flatnonzero(np.isin(stock.of_series, orders.stock_rows))
    units, keys = forecast.mean[own, : run.forecast.horizon], stock.of_series[own]
    price: Floats = prices_of(orders.inputs.status.price, stock)[keys, None]
    if len(own) and (plans or run.panel.drivers_of(Kind.PRICE, Kind.DISCOUNT)):
        with suppress(InputError):
            panel = with_plans(_panel_of(run, forecast.keys[own]), plans, IngestLog())
            for driver in panel.drivers_of(Kind.PRICE)[:1] or panel.drivers_of(Kind.DISCOUNT)[:1]:
                ahead = panel.filled(driver, units.shape[1])[:, len(panel.periods) :]
                planned = ahead if driver.kind is Kind.PRICE else price * (1 - ahead)
                price = np.where(np.isnan(planned), price, planned)
    money = {"revenue": units * price, "margin": units * (price - stock.terms.unit_cost[keys, None])}
    return {
        "units": float(units.sum()),
        **{name: None if np.isnan(each).all() else float(np.nansum(each)) for name, each in money.items()},
        "order_value": float(orders.table["order_value"].sum()),
    }


def service_levels(run: StoredRun, decisions: Sequence[Decision]) -> pl.Series:
    """Each stocked key's target under these decisions; null where it has a fill rate or costs instead."""
    terms, options = stock_under(run, decisions).terms, run.orders.inputs.options
    other = ~np.isnan(terms.fill_rate) | ~np.isnan(terms.shortage_cost)
    usual = np.nan if options.fill_rate else options.service_level or DEFAULT_SERVICE_LEVEL
    levels = np.where(np.isnan(terms.service_level), usual, terms.service_level)
    return pl.Series("service_level", np.where(other, np.nan, levels), nan_to_null=True)
