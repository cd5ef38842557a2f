"""What changed between two runs' orders, and why.

A need is the demand and safety stock up to the next order's arrival, less the stock and what is on its way.
So its change splits exactly into the stock's part and the target's. The target's part is shared among
overrides, plans and settings by what each adds to it, and new sales take the rest.
"""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, known_mean
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.core.periods import DAY
from shelfcast.core.tables import beside_keys
from shelfcast.inventory.policy.timing import Clock
from shelfcast.workspace.items import SEPARATOR, joined, named_key, positions
from shelfcast.workspace.runs import StoredRun

CAUSES = ("sales", "plan", "stock", "setting", "override")
_TARGET_TERMS = ("lead_time", "lead_time_std", "review_period", "service_level", "fill_rate", "shortage_cost")
_LOT_TERMS = ("pack_size", "moq", "max_stock")


def changes_between(before: StoredRun, after: StoredRun) -> pl.DataFrame:
    """See `Workspace.changes`."""
    new, old = _facts(after), _facts(before)
    table = new.join(old, on="key", how="full", suffix="_0", coalesce=True, maintain_order="left_right")
    listed_anew = pl.col("order").is_null() | pl.col("order_0").is_null()

    def delta(name: str) -> pl.Expr:
        return pl.col(name).fill_null(0) - pl.col(f"{name}_0").fill_null(0)

    def differs(name: str) -> pl.Expr:
        return pl.col(name).ne_missing(pl.col(f"{name}_0")) & ~listed_anew

    policies = [run.orders.inputs.options.model_dump(exclude={"as_of"}) for run in (before, after)]
    limits = [(each.pop("budget"), each.pop("storage")) for each in policies]
    growth = ((pl.col("demand") / pl.col("days")) / (pl.col("demand_0") / pl.col("days_0"))).fill_nan(1)
    by_terms = (pl.col("target") - pl.col("target_0") * growth.clip(0, 1e6)) / growth.clip(1)
    scale = (pl.col("target") / pl.col("demand")).fill_nan(1).clip(1, 10).fill_null(1)
    table = table.with_columns(
        stock=-delta("supply"),
        override=delta("overridden") * scale,
        plan=delta("planned") * scale,
        setting=pl.when(differs("ends"))
        .then(delta("target"))
        .when(differs("terms") | (policies[0] != policies[1]))
        .then(by_terms)
        .fill_null(0),
    )
    rest = delta("target") - pl.col("override") - pl.col("plan") - pl.col("setting")
    # With the same sales, the rest belongs to whatever else has changed.
    owner = (
        pl.when(listed_anew)
        .then(pl.lit("stock"))
        .when(differs("sold"))
        .then(pl.lit("sales"))
        .when(differs("plan_sum"))
        .then(pl.lit("plan"))
        .when(differs("overridden"))
        .then(pl.lit("override"))
        .when(pl.lit(_how_forecast(before) != _how_forecast(after)) | (pl.col("setting") != 0))
        .then(pl.lit("setting"))
        .otherwise(pl.lit("sales"))
    )
    by_lots = (
        pl.when(differs("lots") | (limits[0] != limits[1])).then(delta("order") - delta("need")).fill_null(0)
    )
    table = table.with_columns(sales=pl.lit(0.0), rest=rest, owner=owner).with_columns(
        *(
            (pl.col(c) + pl.col("rest") * (pl.col("owner") == c) + by_lots * (c == "setting")).round(2) + 0
            for c in CAUSES
        ),
        change=delta("order"),
        value=(delta("order") * pl.coalesce("cost", "cost_0")).round(2),
    )
    pushes = pl.concat_list(pl.col(cause) * pl.col("change").sign() for cause in CAUSES)
    table = table.filter(pl.col("change") != 0).sort(
        pl.col("value").abs(), pl.col("change").abs(), descending=True, nulls_last=True, maintain_order=True
    )
    body = table.select(
        pl.coalesce("description", "description_0"),
        pl.coalesce("supplier", "supplier_0"),
        pl.col("order_0").alias("order_before"),
        *("order", "change", "value"),
        pushes.list.arg_max().replace_strict(dict(enumerate(CAUSES)), return_dtype=pl.String).alias("cause"),
        *(pl.col(cause).alias(f"by_{cause}") for cause in CAUSES),
    )
    names = SEPARATOR.join(after.orders.inputs.stock.keys.columns)
    return beside_keys(table.select(named_key(pl.col("key"), names)), body.get_columns())


def _how_forecast(run: StoredRun) -> object:
    """The model's options, and the saved settings that reach it."""
    options = [run.record["settings"].get(name) for name in ("model", "effort", "country", "seed", "errors")]
    return options, [each for each in run.values["decisions"] if each.startswith("season")]


def _facts(run: StoredRun) -> pl.DataFrame:
    """For each line, the terms of its need and what they rest on."""
    plan, forecast, panel = run.orders, run.forecast, run.panel
    stock, rows, table = plan.inputs.stock, plan.stock_rows, plan.table
    until = np.full(len(stock) + 1, np.nan)
    covered = table["covers_until"].is_not_null().to_numpy()
    until[rows[covered]] = Clock(forecast.periods).time_of(
        table["covers_until"].drop_nulls().to_numpy() + DAY
    )
    within = np.nan_to_num(until[stock.of_series, None] - np.arange(forecast.horizon)).clip(0, 1)
    shown = positions(joined(panel.keys), joined(forecast.keys))
    special, (sold, plan_sum) = np.zeros(within.shape, np.bool_), np.zeros((2, len(forecast)))
    special[shown], plan_sum[shown] = _planned(panel, forecast.horizon)
    sold[shown] = np.nansum(panel.sales, axis=1) + len(panel.periods)
    baseline = run.baseline
    lift = np.nan_to_num((baseline - known_mean(np.where(special, np.nan, baseline))[:, None]) * special)

    def by_line(values: Floats) -> pl.Series:
        return pl.Series(stock.with_those_below(stock.sum_series(values))[rows].round(6))

    def signature(names: tuple[str, ...]) -> pl.Series:
        terms = pl.DataFrame(
            {name: getattr(stock.terms, name)[rows].round(6) for name in names}, nan_to_null=True
        )
        return terms.hash_rows()

    ending = np.where(plan.inputs.status.ends < forecast.horizon, plan.inputs.status.ends.clip(0), np.nan)
    return table.select(
        pl.col("order", "need", "demand").cast(pl.Float64),
        "supplier",
        description="description" if "description" in table else pl.lit(None, pl.String),
        key=joined(stock.keys[rows]),
        cost=pl.coalesce("unit_cost", "price"),
        target=pl.col("demand") + pl.col("safety_stock"),
        supply=pl.col("on_hand")
        - pl.col("committed")
        + pl.col("incoming")
        - pl.col("incoming_later")
        + pl.col("transferred")
        + pl.col("lost_before_arrival")
        - pl.col("expiring"),
        days=pl.Series(until[rows], nan_to_null=True),
        overridden=by_line(((forecast.mean - baseline) * within).sum(axis=1)),
        planned=by_line((lift * within).sum(axis=1)),
        sold=by_line(sold),
        plan_sum=by_line(plan_sum),
        ends=by_line((ending == 0).astype(float)),
        terms=signature(_TARGET_TERMS),
        lots=signature(_LOT_TERMS),
    )


def _planned(panel: Panel, horizon: int) -> tuple[Bools, Floats]:
    """The periods ahead with an offer, an uplift or a closure, and a sum that changes when the plan does."""
    now = len(panel.periods)
    special, total = panel.promoted(horizon)[:, now:], np.zeros(len(panel))
    for driver in (driver for driver in panel.drivers if driver.known):
        given = driver.values[:, now : now + horizon]
        total += np.nansum(given * np.sqrt(np.arange(given.shape[1]) + 2), axis=1)
        if driver.kind in (Kind.UPLIFT, Kind.OPEN):
            special[:, : given.shape[1]] |= np.nan_to_num(given, nan=1) != 1
    return special, total
