"""plan.xlsx: the run as sheets to work in, which can be read back as overrides."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from shelfcast.core.item_labels import grouping_columns, name_column
from shelfcast.core.option_names import option
from shelfcast.core.tables import beside_keys
from shelfcast.forecasting.overrides import AMOUNTS, ENDED
from shelfcast.io.override_files import AS_WRITTEN, DECIMALS, FORECAST_SHEET, ORDERS_SHEET, RULES_SHEET
from shelfcast.reporting.season_workbooks import money_sheet, order_sheets
from shelfcast.reporting.summary import RunSummary
from shelfcast.reporting.weeks import Weeks
from shelfcast.reporting.wording.formatting import title
from shelfcast.reporting.wording.glossary import GLOSSARY
from shelfcast.reporting.wording.order_line import ADJUSTMENTS, stock_keys
from shelfcast.reporting.xlsx import Worksheet, write_sheets
from shelfcast.results.run import Run

# Formats and hints go by the columns of our tables.
_FORMATS = {
    **dict.fromkeys(("stockout_chance", "service_level", "coverage"), "0%"),
    **dict.fromkeys(("wape", "mape", "pinball"), "0.0%"),
    **dict.fromkeys(("order_value", "value", "spend", "closing_stock", "unit_cost", "price"), "#,##0.00"),
    **dict.fromkeys(("mase", "rmsse", "nrmse"), "0.00"),
    **dict.fromkeys(("value_at_stake", "value_at_risk", "revenue", "revenue_change"), "#,##0"),
    "bias": "+0.0%;-0.0%;0.0%",
}
_RULE_HINTS = {
    "from": "The first date. Leave it blank to start now.",
    "to": "The last date. Leave it blank for no end.",
    "percent": "A change to the forecast, such as 20% or -15%.",
    "quantity": "The units that you expect in each period, for all the items named together.",
    "total": "The units that you expect over all the dates.",
}
_MEANINGS = {key: definition.meaning for key, definition in GLOSSARY.items()}
_MAX_FROZEN_COLUMNS = 3  # More would leave no room to scroll on a laptop.
_HOW_TO = (
    f"To correct the forecast, type over its numbers on the {FORECAST_SHEET} sheet and fill in Reason.",
    f"For a percentage, a group or a date range, add a row to {RULES_SHEET}. A blank key means all.",
    "Save, and run again with this file as {overrides}. Quantiles and orders then follow.",
    f"In a workspace, type over Order or Arrival date on {ORDERS_SHEET}, save, and approve: the edits count.",
    "Other edits are not read back. No run overwrites a workbook that you have saved.",
)


def write_workbook(summary: RunSummary, path: Path) -> None:
    run = summary.run
    sheets = [
        *_orders(summary),
        _forecast(summary),
        _exceptions(summary),
        _overrides(run),
        *_accuracy(summary),
    ]
    sheets += [*_plans(run), *order_sheets(run)]
    if run.scenarios:
        sheets.append(money_sheet("Scenarios", run.to_frame("scenarios"), 0))
    about = [
        *run.summary(),
        summary.accuracy.headline,
        *(notice.message for notice in run.notices),
        "",
        *(line.format(overrides=option("overrides")) for line in _HOW_TO),
    ]
    write_sheets([*sheets, Worksheet("About", pl.DataFrame({"About this plan": about}))], path)


def _sheet(
    name: str, keys: pl.DataFrame, body: pl.DataFrame, *marked: str, hints: Mapping[str, str] = _MEANINGS
) -> Worksheet:
    """The user's columns under their own names, then ours under names for people."""
    columns = [column.alias(title(column.name)) for column in body]
    return Worksheet(
        name,
        beside_keys(keys, columns) if keys.width else pl.DataFrame(columns),
        formats={title(key): _FORMATS[key] for key in body.columns if key in _FORMATS},
        frozen=min(max(keys.width, 1), _MAX_FROZEN_COLUMNS),
        marked=[title(key) for key in marked],
        hidden=[title(key) for key in body.columns if key.startswith(AS_WRITTEN)],
        hints={title(key): hints[key] for key in body.columns if key in hints},
    )


def _described(run: Run, groups: int = 1) -> pl.DataFrame:
    """The keys, with the items' names and categories."""
    panel = run.panel
    names = [*panel.key_names, name_column(panel), *grouping_columns(panel)[:groups]]
    return panel.items.select(pl.col(name).cast(pl.String) for name in dict.fromkeys(filter(None, names)))


def _orders(summary: RunSummary) -> list[Worksheet]:
    """By supplier, each one's lines to review first. Lines that need no order come last."""
    if not (orders := summary.run.orders):
        return []
    keys = stock_keys(orders)
    body = orders.table.drop(keys.columns).drop("description", strict=False)
    if (name := name_column(summary.run.panel)) and name not in keys and "description" in orders.table:
        keys = keys.with_columns(orders.table["description"].alias(name))
    rare = ("incoming_later", "transferred", "expiring", *ADJUSTMENTS)
    known = body.select(c.name for c in body if c.count() and (c.name not in rare or (c != 0).any()))
    passed = pl.col("review") == ""
    first = pl.arg_sort_by((pl.col("order") == 0) & passed, "supplier", passed, maintain_order=True)
    lines = body.select(first).to_series()
    stamp = ("order_date", "order", "arrival_date", "incoming")  # what a workspace tells edits by
    written = pl.concat_str(pl.lit(""), *stamp, separator="|").alias(AS_WRITTEN)
    known = known.hstack(body.select(pl.lit(None, pl.String).alias("reason"), written))
    return [_sheet(ORDERS_SHEET, keys[lines], known[lines], "order", "review")]


def _plans(run: Run) -> list[Worksheet]:
    """The spend by month, and the forecast by week where that is how it is bought."""
    if not run.orders:
        return []
    spend = run.orders.spend.with_columns(
        pl.col("month").dt.strftime("%Y-%m"),
        complete=pl.when("complete").then(pl.lit("yes")).otherwise(pl.lit("no")),
    )
    sheets = [_sheet("Spend", pl.DataFrame(), spend.select(c.name for c in spend if c.count()), "spend")]
    if weeks := Weeks.shown_in(run):
        dates = weeks.ahead.dates().astype(str).tolist()
        body = pl.DataFrame(weeks.summed(run.forecast.mean).round(DECIMALS), dates, orient="row")
        sheets.append(_sheet("By week", _described(run), body))
    return sheets


def _forecast(summary: RunSummary) -> Worksheet:
    run, periods = summary.run, summary.run.forecast.periods
    dates = periods.dates().astype(str).tolist()
    body = pl.DataFrame(run.forecast.mean.round(DECIMALS), dates, orient="row")
    sums = {"total": pl.sum_horizontal(dates)}
    if run.overridden:
        baseline = run.overridden.baseline.sum(axis=1)
        sums |= {"baseline": pl.lit(baseline), "override": pl.lit(run.forecast.mean.sum(axis=1) - baseline)}
    written = pl.concat_str(pl.lit(""), *dates, separator="|")
    body = body.select(
        *(total.alias(name) for name, total in sums.items()),
        *dates,
        pl.lit(None, pl.String).alias("reason"),
        summary.overview["note"],
        written.alias(f"{AS_WRITTEN} by {periods.freq} from {dates[0]}"),
    )
    return _sheet(FORECAST_SHEET, _described(run), body, "total")


def _exceptions(summary: RunSummary) -> Worksheet:
    found, keys = summary.exceptions, _described(summary.run)
    keys = keys.select(pl.all().gather(found["series"]))
    if orders := summary.run.orders:  # Stock that serves many series is named by its own keys alone.
        own, of_stock = stock_keys(orders), found["line"].is_not_null()
        pooled = [key for key in summary.run.panel.key_names if key not in own]
        keys = keys.with_columns(pl.when(~of_stock).then(key) for key in pooled).with_columns(
            pl.coalesce(column.gather(found["line"]), *({column.name} & {*keys.columns})) for column in own
        )
    body = found.select("issue", units_at_stake="units", value_at_stake="value", detail="detail")
    return _sheet("Exceptions", keys, body, "issue")


def _overrides(run: Run) -> Worksheet:
    """The rules still in force, with room for more."""
    named = dict.fromkeys([*run.panel.key_names, *grouping_columns(run.panel)[:3]], pl.String)
    ours = {"from": pl.Date, "to": pl.Date, "percent": pl.String, "quantity": pl.Float64, "total": pl.Float64}
    table = pl.DataFrame(schema={**named, **ours, "reason": pl.String})
    if run.overridden:
        percent = pl.col("percent").cast(pl.String).str.strip_suffix(".0") + "%"
        rules = run.overridden.table().filter(pl.col("outcome") != ENDED).with_columns(percent)
        table = pl.concat([table, rules], how="diagonal_relaxed")
    body = ["from", "to", *AMOUNTS, "reason", "outcome", "series_count", "baseline", "final"]
    return _sheet(
        RULES_SHEET,
        table.drop(body, strict=False),
        table.select(n for n in body if n in table),
        hints=_RULE_HINTS,
    )


def _accuracy(summary: RunSummary) -> list[Worksheet]:
    if (models := summary.accuracy.models) is None:
        return [_sheet("Accuracy", pl.DataFrame(), pl.DataFrame({"result": [summary.accuracy.headline]}))]
    by_series = summary.overview.select("forecast", "wape", "bias")
    return [
        _sheet("Accuracy", pl.DataFrame(), models),
        _sheet("Accuracy by series", _described(summary.run), by_series),
    ]
