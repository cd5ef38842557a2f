"""The few series that need a planner's eye, each with what is at stake."""

from enum import StrEnum

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, known_mean, ratio
from shelfcast.core.panel import Panel
from shelfcast.core.periods import YEAR_DAYS
from shelfcast.inventory.ordering import OrderPlan
from shelfcast.inventory.policy.projection import OVERSTOCK_DAYS
from shelfcast.reporting.wording.formatting import amounts, short_day, short_days, stretch
from shelfcast.reporting.wording.order_line import fate, order_rows, stock_status
from shelfcast.results.run import Run

RECENT_DAYS = 28  # Four whole weeks, so that every weekday counts alike.
# A change is sharp if it is by this factor, and by this many standard errors, which chance seldom reaches.
SHARP_FACTOR, SHARP_ERRORS = 1.5, 3.0
# The recent weeks are compared with three times as long before them, and with at least six periods.
EARLIER_SPANS, MIN_EARLIER_PERIODS = 3, 6
# A shortlist is what one person can go through: this share of the series, within these counts.
SHORTLIST_SHARE, MIN_SHORTLIST, MAX_SHORTLIST = 0.1, 20, 200
ALWAYS_LISTED = 5  # So many of each issue are listed, so that a large issue hides no other.


class Issue(StrEnum):
    RUNS_OUT = "Will run out"
    OVERSTOCK = "Overstocked"
    NEW = "New"
    CHANGED = "Changed sharply"
    DORMANT = "Stopped selling"


def find_exceptions(run: Run, overview: pl.DataFrame, stock: pl.DataFrame) -> pl.DataFrame:
    """A row per ``issue`` and series, by issue and then by the money at stake, or else the units.

    ``series`` is the panel's row. An issue of stock also has ``line``, its row in the orders table, and
    its ``series`` is the largest that draws on that stock.
    """
    series = overview.with_row_index("series").with_columns(line=pl.lit(None, pl.Int64), shared=False)
    parts = [_new(run, series), _changed(run, series), _dormant(run.panel, series)]
    parts = [part.with_columns(value=pl.col("units") * pl.col("price")) for part in parts]
    if run.orders is not None:
        parts += _of_stock(stock)
    table = pl.concat([part.select(_COLUMNS) for part in parts], how="vertical_relaxed")
    order = pl.col("issue").cast(pl.Enum(Issue))
    return table.sort(order, -pl.col("value"), -pl.col("units"), "label", nulls_last=True)


def shortlist(exceptions: pl.DataFrame, series: int) -> pl.DataFrame:
    """The exceptions with most money at stake. The units of an item with no price count at the median one."""
    usual = (pl.col("value") / pl.col("units")).fill_nan(None).median().fill_null(1)
    stake = pl.col("value").fill_null(pl.col("units") * usual).fill_null(0)
    leading = stake.rank("ordinal", descending=True).over("issue") <= ALWAYS_LISTED
    ranked = exceptions.with_row_index(" place").with_columns(
        leading.alias(" leading"), stake.alias(" stake")
    )
    room = int(np.clip(SHORTLIST_SHARE * series, MIN_SHORTLIST, MAX_SHORTLIST))
    room = max(room, int(ranked[" leading"].sum()))
    kept = ranked.sort(" leading", " stake", descending=True, maintain_order=True).head(room)
    return kept.sort(" place").select(exceptions.columns)


_COLUMNS = ("issue", "series", "line", "shared", "label", "name", "units", "value", "detail")


def stock_lines(orders: OrderPlan, overview: pl.DataFrame) -> pl.DataFrame:
    """The `order_rows`, each with the largest ``series`` that it serves and that one's ``name``. A line is
    ``shared`` unless it serves exactly one, which is in the report. Where the stock file has no price, the
    series' is used."""
    largest = (
        overview.select("name", "forecast", list_price="price", line=pl.Series(orders.rows))
        .with_row_index("series")
        .sort("forecast", "series", descending=[True, False])
        .unique("line", keep="first")
        .drop("forecast")
    )
    lines = order_rows(orders).join(largest, on="line", how="left", maintain_order="left")
    return lines.with_columns(
        pl.coalesce("price", "list_price"),
        pl.coalesce("name", *({"description"} & {*lines.columns})),
        shared=(pl.col("serves") != 1) | pl.col("series").is_null(),
    )


def _of_stock(lines: pl.DataFrame) -> list[pl.DataFrame]:
    short = lines.filter("runs_short")
    details = [
        f"{stock_status(row, short_day)}; a new order arrives {short_day(row['arrival_date'])}"
        for row in short.drop("due", "due_units").iter_rows(named=True)
    ]
    runs_out = short.with_columns(
        issue=pl.lit(Issue.RUNS_OUT.value),
        units="missed",
        value=pl.col("missed") * pl.col("price"),
        detail=pl.Series(details, dtype=pl.String),
    )
    lasts = pl.col("cover_days") >= OVERSTOCK_DAYS  # Otherwise the excess is in what is on order.
    cover = (
        pl.when(~lasts, pl.col("incoming") > 0)
        .then(amounts(pl.col("incoming")) + " on order")
        .when(pl.col("cover_days") < YEAR_DAYS)
        .then(amounts(pl.col("cover_days") / 7) + " weeks of cover")
    )
    overstock = lines.filter(pl.col("excess") >= 1).with_columns(
        issue=pl.lit(Issue.OVERSTOCK.value),
        units=pl.col("excess"),
        value=pl.col("excess") * pl.coalesce("unit_cost", "price"),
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
        .then("First sold " + short_days(pl.col("first")))
        .when(launch > panel.periods.ends()[-1].item())
        .then("Launches " + short_days(launch))
        .when(launch.is_not_null())
        .then(pl.lit("Launched, but no sales yet"))
        .otherwise(pl.lit("Never sold; give it a launch date to have it ordered"))
    )
    return (
        series.with_columns(
            started=panel.started,
            first=panel.periods.dates(first),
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
    ahead, width = (
        min(count, mean.shape[1]),
        min(len(panel.periods), count + max(EARLIER_SPANS * count, MIN_EARLIER_PERIODS)),
    )
    promoted = panel.promoted(ahead)[:, len(panel.periods) - width :]
    demand, past = panel.demand[:, -width:], promoted[:, :width]
    before, _ = _ordinary(demand[:, :-count], past[:, :-count])
    lately, ran = _ordinary(demand[:, -count:], past[:, -count:])
    forecast, planned = _ordinary(
        np.where(panel.on_sale(ahead), mean[:, :ahead], np.nan), promoted[:, width:]
    )
    former, rate, coming = known_mean(before), known_mean(lately), known_mean(forecast)
    # The variance of one period is taken to be at least that of a Poisson count.
    variance = np.fmax(known_mean((before - former[:, None]) ** 2), np.fmax(former, rate) * panel.is_integer)
    noise = SHARP_ERRORS * np.sqrt(ratio(variance, (~np.isnan(lately)).sum(axis=1)))
    # A forecast has less chance in it than sales have, so half of the noise is allowed for.
    will_change, has_changed = _sharp(rate, coming, noise / 2), _sharp(former, rate, noise)
    baseline = run.overridden.baseline if run.overridden else mean
    unaided = known_mean(np.where(np.isnan(forecast), np.nan, baseline[:, :ahead]))
    overridden = will_change & _sharp(unaided, coming, noise / 2)
    will_change &= overridden | ~np.where(coming > rate, planned & ~ran, ran & ~planned)
    has_changed &= ~(ran & (rate > former))
    old, new = np.where(will_change, rate, former), np.where(will_change, coming, rate)
    rates = pl.format(f"{{}} a {panel.freq} against {{}}", amounts(pl.col("new")), amounts(pl.col("old")))
    ahead_in_words = pl.format("Forecast {} lately{}", rates, "cause")
    return (
        series.with_columns(
            will_change=will_change,
            old=old,
            new=new,
            units=np.abs(new - old) * np.where(will_change, ahead, count),
            cause=np.where(overridden, ", overridden", ""),
        )
        .filter((will_change | has_changed) & ~panel.dormant)
        .with_columns(
            issue=pl.lit(Issue.CHANGED.value),
            detail=pl.when("will_change").then(ahead_in_words).otherwise(pl.format("Sales {} before", rates)),
        )
    )


def _ordinary(values: Floats, promoted: Bools) -> tuple[Floats, Bools]:
    """The values without the periods on promotion, and the rows that keep those as they have no others."""
    always = np.asarray((promoted | np.isnan(values)).all(axis=1))
    return np.where(promoted & ~always[:, None], np.nan, values), always


def _sharp(old: Floats, new: Floats, noise: Floats) -> Bools:
    return np.asarray(((new > SHARP_FACTOR * old) | (old > SHARP_FACTOR * new)) & (np.abs(new - old) > noise))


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
    backordered = bool(run.orders and run.orders.inputs.options.backorders)
    return {
        Issue.RUNS_OUT: f"Sales likely to {fate(backordered)} before a new order can arrive",
        Issue.OVERSTOCK: "Stock beyond what is likely to sell",
        Issue.NEW: f"Forecast for the next {stretch(run.forecast.horizon, run.panel.freq)}",
        Issue.CHANGED: f"The difference over the last or next {month}",
        Issue.DORMANT: f"What they would have sold in the next {month}",
    }[issue]
