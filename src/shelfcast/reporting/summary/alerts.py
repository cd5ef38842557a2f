"""The few series that need a planner's eye, each with what is at stake."""

from enum import StrEnum

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, known_mean, ratio
from shelfcast.core.panel import Panel
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.projection import OVERSTOCK_DAYS
from shelfcast.reporting.wording.formatting import amounts, days, labels, stretch
from shelfcast.reporting.wording.order_line import stock_keys
from shelfcast.results.run import Run

RECENT_DAYS = 28
SHARP = 1.5  # times higher or lower
DEVIATIONS = 3.0
RISKED_SHARE = 0.1  # of the demand that an order covers: a smaller expected loss is ordinary
# A shortlist is what one person can go through: this share of the series, within these counts.
SHORTLIST_SHARE, SHORTEST, LONGEST = 0.1, 20, 200
ALWAYS_LISTED = 3  # of each issue, so that a large one hides no other


class Issue(StrEnum):
    RUNS_OUT = "Will run out"
    OVERSTOCK = "Overstocked"
    NEW = "New"
    CHANGED = "Changed sharply"
    DORMANT = "Stopped selling"


def find_exceptions(run: Run, overview: pl.DataFrame, stock: pl.DataFrame) -> pl.DataFrame:
    """A row per ``issue`` and series, by issue and then by the money at stake, or else the units.

    ``series`` is the panel's row. An issue of stock also has ``stocked``, its row in the orders table, and
    its ``series`` is the largest that draws on that stock.
    """
    series = overview.with_row_index("series")
    parts = [_new(run, series), _changed(run, series), _dormant(run.panel, series)]
    parts = [part.with_columns(value=pl.col("units") * pl.col("price")) for part in parts]
    if run.orders is not None:
        parts += _of_stock(stock)
    table = pl.concat(
        [part.select(pl.col(name) for name in _COLUMNS if name in part) for part in parts],
        how="diagonal_relaxed",
    )
    if "stocked" not in table:
        table = table.with_columns(stocked=pl.lit(None, pl.UInt32))
    order = pl.col("issue").cast(pl.Enum(Issue))
    return table.sort(order, -pl.col("value"), -pl.col("units"), "label", nulls_last=True)


def shortlist(exceptions: pl.DataFrame, series: int) -> pl.DataFrame:
    """Those with most money at stake. Where an item has no price, its units count at the usual one."""
    usual = (pl.col("value") / pl.col("units")).fill_nan(None).median().fill_null(1)
    stake = pl.col("value").fill_null(pl.col("units") * usual).fill_null(0)
    leading = stake.rank("ordinal", descending=True).over("issue") <= ALWAYS_LISTED
    ranked = exceptions.with_row_index(" place").with_columns(
        leading.alias(" leading"), stake.alias(" stake")
    )
    room = int(np.clip(SHORTLIST_SHARE * series, SHORTEST, LONGEST))
    kept = ranked.sort(" leading", " stake", descending=True, maintain_order=True).head(room)
    return kept.sort(" place").select(exceptions.columns)


_COLUMNS = ("issue", "series", "stocked", "label", "name", "units", "value", "detail")


def stock_lines(orders: OrderPlan, overview: pl.DataFrame) -> pl.DataFrame:
    """The orders table with a ``label`` for its keys, its row as ``stocked``, and its largest ``series``."""
    largest = (
        overview.select("name", "forecast", list_price="price", stocked=pl.Series(orders.rows))
        .with_row_index("series")
        .filter(pl.col("stocked") >= 0)
        .sort("forecast", "series", descending=[True, False])
        .unique("stocked", keep="first")
        .select("series", "name", "list_price", pl.col("stocked").cast(pl.UInt32))
    )
    keys = stock_keys(orders)
    lines = (
        orders.table.drop(keys.columns)
        .with_columns(labels(keys), internal=orders.internal, missed=orders.missed)
        .with_row_index("stocked")
    )
    return lines.join(largest, on="stocked", how="left", maintain_order="left")


def _of_stock(lines: pl.DataFrame) -> list[pl.DataFrame]:
    price, lost = pl.coalesce("price", "list_price"), pl.col("missed")
    too_late = pl.col("stockout_date") < pl.col("arrival_date")
    when = (
        pl.when(pl.col("on_hand") <= pl.col("committed").fill_null(0))
        .then(pl.lit("No stock now"))
        .when(too_late)
        .then("Runs out about " + days(pl.col("stockout_date")))
        .otherwise(pl.lit("May run out"))
    )
    runs_out = lines.filter(lost >= 0.5, too_late | (lost >= RISKED_SHARE * pl.col("demand"))).with_columns(
        issue=pl.lit(Issue.RUNS_OUT.value),
        units=lost,
        value=lost * price,
        detail=pl.format("{}; a new order arrives {}", when, days(pl.col("arrival_date"))).fill_null(when),
    )
    lasts = pl.col("cover_days") >= OVERSTOCK_DAYS  # otherwise the excess is in what is on order
    cover = (
        pl.when(~lasts, pl.col("incoming") > 0)
        .then(amounts(pl.col("incoming")) + " on order")
        .when(pl.col("cover_days") < 365)
        .then(amounts(pl.col("cover_days") / 7) + " weeks of cover")
    )
    overstock = lines.filter(pl.col("excess") >= 1).with_columns(
        issue=pl.lit(Issue.OVERSTOCK.value),
        units=pl.col("excess"),
        value=pl.col("excess") * pl.coalesce("unit_cost", price),
        detail=pl.format(
            "{} on hand, {}", amounts(pl.col("on_hand")), cover.otherwise(pl.lit("more than it will sell"))
        ),
    )
    return [runs_out, overstock]


def _new(run: Run, series: pl.DataFrame) -> pl.DataFrame:
    """Series that have never sold, or began to in the last few weeks."""
    panel, recent = run.panel, run.panel.freq.periods_in(RECENT_DAYS)
    sold = panel.sales > 0
    first = np.where(sold.any(axis=1), sold.argmax(axis=1), -1)
    young = (first >= max(len(panel.periods) - recent, recent)) & np.isnan(panel.demand[:, 0])
    launch = pl.col("launch")
    detail = (
        pl.when(pl.col("started"))
        .then("First sold " + days(pl.col("first")))
        .when(launch > panel.periods.ends()[-1].item())
        .then("Launches " + days(launch))
        .when(launch.is_not_null())
        .then(pl.lit("Launched, but no sales yet"))
        .otherwise(pl.lit("Never sold; give it a launch date to have it ordered"))
    )
    return (
        series.with_columns(
            started=panel.started,
            first=panel.periods.dates(first),
            launch=panel.items["launch_date"] if "launch_date" in panel.items else pl.lit(None, pl.Date),
        )
        .filter(~panel.started | young)
        .with_columns(issue=pl.lit(Issue.NEW.value), units="forecast", detail=detail)
    )


def _changed(run: Run, series: pl.DataFrame) -> pl.DataFrame:
    """Where the forecast leaves recent sales, or recent sales left the months before them.

    Periods on promotion are set aside where there are others: neither a promotion nor its end is news.
    """
    panel, mean = run.panel, run.forecast.mean
    count = panel.freq.periods_in(RECENT_DAYS)
    ahead, width = min(count, mean.shape[1]), min(len(panel.periods), count + max(3 * count, 6))
    promoted = panel.promoted(ahead)[:, len(panel.periods) - width :]
    demand, past = panel.demand[:, -width:], promoted[:, :width]
    before, _ = _ordinary(demand[:, :-count], past[:, :-count])
    lately, ran = _ordinary(demand[:, -count:], past[:, -count:])
    forecast, planned = _ordinary(
        np.where(panel.on_sale(ahead), mean[:, :ahead], np.nan), promoted[:, width:]
    )
    former, rate, coming = known_mean(before), known_mean(lately), known_mean(forecast)
    # The scatter of one period, and never less than that of a Poisson count.
    variance = np.fmax(known_mean((before - former[:, None]) ** 2), np.fmax(former, rate) * panel.is_integer)
    noise = DEVIATIONS * np.sqrt(ratio(variance, (~np.isnan(lately)).sum(axis=1)))
    will, did = _sharp(rate, coming, noise / 2), _sharp(former, rate, noise)
    baseline = run.overridden.baseline if run.overridden else mean
    unaided = known_mean(np.where(np.isnan(forecast), np.nan, baseline[:, :ahead]))
    overridden = will & _sharp(unaided, coming, noise / 2)
    will &= overridden | ~np.where(coming > rate, planned & ~ran, ran & ~planned)
    did &= ~(ran & (rate > former))
    old, new = np.where(will, rate, former), np.where(will, coming, rate)
    subject = pl.when(pl.col("will")).then(pl.lit("Forecast")).otherwise(pl.lit("Sales"))
    against = pl.when(pl.col("will")).then(pl.lit("lately")).otherwise(pl.lit("before"))
    rates = amounts(pl.col("new")), amounts(pl.col("old"))
    return (
        series.with_columns(
            will=will, old=old, new=new, units=np.abs(new - old) * np.where(will, ahead, count)
        )
        .with_columns(cause=np.where(overridden, ", overridden", ""))
        .filter((will | did) & ~panel.dormant)
        .with_columns(
            issue=pl.lit(Issue.CHANGED.value),
            detail=pl.format(
                f"{{}} {{}} a {panel.freq} against {{}} {{}}{{}}", subject, *rates, against, "cause"
            ),
        )
    )


def _ordinary(values: Floats, promoted: Bools) -> tuple[Floats, Bools]:
    """Without the periods on promotion, except in the rows that have no others; and which those are."""
    always = np.asarray((promoted | np.isnan(values)).all(axis=1))
    return np.where(promoted & ~always[:, None], np.nan, values), always


def _sharp(old: Floats, new: Floats, noise: Floats) -> Bools:
    return np.asarray(((new > SHARP * old) | (old > SHARP * new)) & (np.abs(new - old) > noise))


def _dormant(panel: Panel, series: pl.DataFrame) -> pl.DataFrame:
    count = panel.freq.periods_in(RECENT_DAYS)
    last = len(panel.periods) - 1 - (panel.sales[:, ::-1] > 0).argmax(axis=1)
    return (
        series.with_columns(rate=panel.former_rate, last=panel.periods.dates(last))
        .filter(panel.dormant)
        .with_columns(
            issue=pl.lit(Issue.DORMANT.value),
            units=pl.col("rate") * count,
            detail=pl.format(
                f"Sold {{}} a {panel.freq} until {{}}",
                amounts(pl.col("rate")),
                pl.col("last").dt.strftime("%b %Y"),
            ),
        )
    )


def stakes(issue: Issue, run: Run) -> str:
    """What the units of an issue are."""
    month = stretch(run.panel.freq.periods_in(RECENT_DAYS), run.panel.freq)
    return {
        Issue.RUNS_OUT: "Sales likely to be lost before a new order can arrive",
        Issue.OVERSTOCK: "Stock beyond what is likely to sell",
        Issue.NEW: f"Forecast for the next {stretch(run.forecast.horizon, run.panel.freq)}",
        Issue.CHANGED: f"The difference over the last or next {month}",
        Issue.DORMANT: f"What they would have sold in the next {month}",
    }[issue]
