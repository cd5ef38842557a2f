"""Charts as Plotly's plain JSON. The report draws them in the browser, and `plots` wraps them for Python."""

import html
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.periods import Freq, Periods
from shelfcast.core.text import counted
from shelfcast.evaluation.folds import Fold
from shelfcast.reporting.summary.accuracy import CHECKED_LEVELS, calibration, wape_by_horizon
from shelfcast.reporting.wording.glossary import GLOSSARY, LIKELY

Figure = dict[str, Any]

INK, BLUE, GREY, AMBER, RED, GREEN, VIOLET = (
    "#243247", "#2563eb", "#94a3b8", "#e8a013", "#dc4b3e", "#12946b", "#8b5cf6",
)  # fmt: skip
PALETTE = (BLUE, AMBER, GREEN, VIOLET, RED, GREY, INK)
# A chart opens on this much history: half a year of days, two years of weeks, or five years of months.
SHOWN_DAYS = {Freq.DAY: 182, Freq.WEEK: 728, Freq.MONTH: 1826}
LAUNCHES = 6  # More curves than a new item's and five look-alikes' cannot be told apart.
# Each span of history on offer is a part of that, but at least so many horizons.
_VIEWS = ((8, 1), (4, 2), (1, 3))
_DAY_MS = 86_400_000  # Plotly measures a date axis in milliseconds.
MAX_TICKS = 7  # More dates than this overlap on a phone.


def plain(text: str) -> str:
    """A user's text as a label: Plotly would otherwise read tags in it."""
    return html.escape(text, quote=False)


def line(name: str, colour: str, width: float = 2, dash: str = "solid", /, **more: Any) -> dict[str, Any]:
    style = {"color": colour, "width": width, "dash": dash}
    return {"type": "scatter", "mode": "lines", "name": plain(name), "line": style, **more}


def _interval(low: str, high: str, name: str, colour: str, **more: Any) -> dict[str, dict[str, Any]]:
    edge = line(name, colour, 0, legendgroup=low, **more)
    return {
        low: edge | {"showlegend": False, "hovertemplate": "%{y}<extra>Low</extra>"},
        high: edge | {"fill": "tonexty", "fillcolor": colour, "hovertemplate": "%{y}<extra>High</extra>"},
    }


def _bar(name: str, colour: str, **more: Any) -> dict[str, Any]:
    return {"type": "bar", "name": name, "marker": {"color": colour}, **more}


_SHADE = {"yaxis": "y2", "hoverinfo": "skip", "zorder": -1}
# How each array is drawn, in each of the charts over time.
TRACES: dict[str, dict[str, dict[str, Any]]] = {
    "demand": {
        "promoted": _bar("Promotion", "rgba(232,160,19,.15)", **_SHADE),
        "out_of_stock": _bar("Out of stock", "rgba(220,75,62,.20)", **_SHADE),
        **_interval("lowest", "highest", "Wide range (95%)", "rgba(37,99,235,.08)", visible="legendonly"),
        **_interval("low", "high", "Likely range (80%)", "rgba(37,99,235,.16)"),
        "rebuilt": line("Rebuilt from look-alikes", VIOLET, 1.5, "dash"),
        "fitted": line("The model's fit", "#7ea6f7", 1.5),
        "sales": line("Sales", INK, 1.6, mode="lines+markers", marker={"size": 3}),
        "tested": line("Forecast in past tests", "#7ea6f7", 1.5, "dot"),
        "last_year": line("A year earlier", GREY, 1.3),
        "unit_price": line("Price", GREY, 0, yaxis="y3", showlegend=False),  # It shows only in the tooltip.
        "before_override": line("Before override", GREY, 2, "dash"),
        "mean": line("Forecast", BLUE, 2.5),
    },
    "stock": {
        **_interval("stock_low", "stock_high", "Likely stock", "rgba(18,148,107,.13)"),
        "on_order": _bar("On order", "#64748b"),
        "this_order": _bar("This order", BLUE),
        "later_orders": _bar("Later orders", "#bcd0fb"),
        "stock_without": line("With no new order", RED, 1.5, "dot"),
        "stock": line("Projected stock", GREEN, 2.5),
    },
    "parts": {
        "baseline": _bar("Baseline", "#c3cddb"),
        "season": _bar("Season", "#7ea6f7"),
        "price": _bar("Price", GREEN),
        "promotion": _bar("Promotion", AMBER),
        "events": _bar("Events", VIOLET),
        "traffic": _bar("Traffic", "#22b8cf"),
        "other": _bar("Other drivers", "#a9805b"),
        "override": _bar("Override", RED),
        "mean": line("Forecast", INK, mode="lines+markers"),
    },
}
INTERVALS = {
    "lowest": 0.025,
    "low": LIKELY[0],
    "high": LIKELY[1],
    "highest": 0.975,
}  # the quantile of each edge
PAST = (
    "sales",
    "fitted",
    "tested",
    "out_of_stock",
)  # These end with the history, and others with the forecast.


def timeline(
    chart: str, history: Periods, horizon: int, arrays: Mapping[str, Floats], others: Sequence[str] = ()
) -> Figure:
    """One of the `TRACES` charts. ``others`` names the scenarios, whose arrays are "scenario 0" and so on.

    Each array ends with the forecast's last period, or with the history's if it is in `PAST`. Stock levels
    are drawn where their periods end. A trace's ``meta`` is the name of its array, by which the report puts
    another series in its place.
    """
    past, styles = len(history), dict(TRACES[chart])
    if chart == "demand":
        styles |= {
            f"scenario {n}": line(name, PALETTE[(1 + n) % len(PALETTE)], 2, "dashdot")
            for n, name in enumerate(others)
        }
    traces = []
    for name, style in styles.items():
        if (values := arrays.get(name)) is not None:
            values = values[np.isnan(values).argmin() :]
            at = np.arange(-len(values), 0) + (past if name in PAST else past + horizon)
            dates = history.ends(at) if chart == "stock" and style["type"] != "bar" else history.dates(at)
            extra: dict[str, Any] = (
                {"mode": "markers"} if len(values) == 1 and style["type"] == "scatter" else {}
            )
            if chart == "stock" and style["type"] == "bar":
                extra = {"width": max(history.freq.days / 2, 1) * _DAY_MS}
            traces.append(
                style | extra | {"meta": name, "x": dates.astype(str).tolist(), "y": numbers(values)}
            )
    dated = {"type": "date", "hoverformat": "%b %Y" if history.freq.months else "%a %-d %b %Y"}
    layout = base_layout(dated, {"rangemode": "tozero", "hoverformat": ",.4~r"}, hovermode="x unified")
    layout |= {"barmode": "relative", "bargap": 0.35}
    if chart != "demand":
        ticks = history.dates(np.arange(past, past + horizon, 1 + horizon // MAX_TICKS)).astype(str).tolist()
        layout["xaxis"] |= {"tickvals": ticks, "tickformat": "%b %Y" if history.freq.months else "%-d %b"}
        return {"data": traces, "layout": layout}
    hidden = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
    layout |= {"barmode": "overlay", "bargap": 0, "yaxis2": hidden, "yaxis3": hidden | {"range": [-2, -1]}}
    layout["xaxis"]["tickformatstops"] = [{"dtickrange": [None, 27 * _DAY_MS], "value": "%-d %b"}]
    # static/view.js offers these spans of history as buttons. A phone opens on the one before the usual.
    usual = history.freq.periods_in(SHOWN_DAYS.get(history.freq, SHOWN_DAYS[Freq.MONTH]))
    spans = [max(usual // part, horizon * times) for part, times in _VIEWS]
    views = [{"name": counted(n, history.freq), "from": str(history.starts(past - n))} for n in spans]
    layout["meta"] = {"views": views, "opening": 2}
    if max((len(trace["x"]) for trace in traces), default=0) > spans[-1] + 2 * horizon:
        layout["xaxis"]["range"] = [views[-1]["from"], str(history.starts(past + horizon))]
    return {"data": traces, "layout": layout}


def above_stock(demand: Figure, stock: Figure, runs_out: date | None = None) -> Figure:
    """A "demand" timeline above a "stock" timeline, on one time axis, with the day on which it runs out."""
    marker = {"symbol": "x", "size": 10, "color": RED}
    mark = line("Runs out", RED, mode="markers", marker=marker, meta="runs_out", cliponaxis=False)
    mark |= {"x": [str(runs_out)], "y": [0], "hovertemplate": "Runs out<extra></extra>"}
    within = runs_out and str(runs_out) <= max(trace["x"][-1] for trace in stock["data"])
    below = [trace | {"yaxis": "y4"} for trace in [*stock["data"], *([mark] if within else [])]]
    layout, up = demand["layout"], demand["layout"]["yaxis"]
    layout = layout | {
        "barmode": "relative",
        "meta": layout["meta"] | {"opening": 1},
        "xaxis": layout["xaxis"] | {"anchor": "y4"},
        "yaxis": up | {"domain": [0.47, 1], "title": {"text": "Units sold"}},
        "yaxis4": up | {"domain": [0, 0.4], "anchor": "x", "title": {"text": "Units in stock"}},
    }
    return {"data": [*demand["data"], *below], "layout": layout}


def launch_curves(freq: Freq, curves: Sequence[tuple[str, Floats]]) -> Figure:
    """Units by age, each with its name: first those of a new item, and then those of its look-alikes."""
    traces = [
        line(
            name,
            PALETTE[n % len(PALETTE)],
            1.3 if n else 3,
            x=list(range(1, len(units) + 1)),
            y=numbers(units),
        )
        for n, (name, units) in enumerate(curves)
    ]
    across = {"title": {"text": f"{freq.capitalize()}s since launch"}}
    return {"data": traces, "layout": base_layout(across, {"rangemode": "tozero"}, hovermode="x unified")}


def error_by_horizon(folds: Mapping[str, Sequence[Fold]]) -> Figure:
    traces, freq = [], next(iter(folds.values()))[0].history.freq
    for place, (name, each) in enumerate(folds.items()):
        wape, colour = wape_by_horizon(each), PALETTE[place % len(PALETTE)]
        ahead = list(range(1, len(wape) + 1))
        traces.append(line(name, colour, 1.5 if place else 3, mode="lines+markers", x=ahead, y=numbers(wape)))
    across = {"title": {"text": f"{freq.capitalize()}s ahead"}, "tickformat": "d", "tick0": 1}
    across["dtick"] = 1 + len(traces[0]["x"]) // 15
    up = {"title": {"text": "Error (WAPE)"}, "tickformat": ".0%", "rangemode": "tozero"}
    return {"data": traces, "layout": base_layout(across, up, hovermode="x unified")}


def calibration_plot(folds: Mapping[str, Sequence[Fold]]) -> Figure:
    traces = [line("Ideal", GREY, 1, "dash", x=[0, 1], y=[0, 1], hoverinfo="skip")]
    for place, (name, each) in enumerate(folds.items()):
        points = {"x": CHECKED_LEVELS.tolist(), "y": numbers(calibration(each))}
        traces.append(line(name, PALETTE[place % len(PALETTE)], 2.5, mode="lines+markers", **points))
    across, up = (
        {"title": {"text": text}, "tickformat": ".0%", "range": [0, 1.02]}
        for text in ("Chance that sales stay under a level, as forecast", "How often they did")
    )
    return {"data": traces, "layout": base_layout(across, up)}


def driver_ranking(drivers: pl.DataFrame) -> Figure:
    """Standardised coefficients with their intervals. Collinear drivers are amber."""
    above, below = drivers["high"] - drivers["coefficient"], drivers["coefficient"] - drivers["low"]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [plain(name) for name in drivers["driver"]],
        "x": drivers["coefficient"].to_list(),
        "error_x": {"array": above.to_list(), "arrayminus": below.to_list(), "color": INK, "thickness": 1.2},
        "marker": {"color": [AMBER if other else BLUE for other in drivers["collinear_with"]]},
        "hovertemplate": "%{y}: %{x:.3f}<extra></extra>",
    }
    across = {"title": {"text": GLOSSARY["coefficient"].name}, "showgrid": True, "zeroline": True}
    up = {"autorange": "reversed", "type": "category", "showgrid": False}
    layout = base_layout(across, up, showlegend=False, bargap=0.45, height=120 + 34 * len(drivers))
    return {"data": [bars], "layout": layout}


def ridge_plot(shape: pl.DataFrame, coefficients: pl.DataFrame) -> Figure:
    """One ridge function of an explainable network, beside the coefficients of its projection."""
    curve = line("Effect", BLUE, 2.5, x=shape["x"].to_list(), y=shape["y"].to_list())
    names, values = [plain(name) for name in coefficients["input"]], coefficients["coefficient"].to_list()
    bars = _bar("Weight", GREEN) | {
        "orientation": "h",
        "y": names,
        "x": values,
        "xaxis": "x2",
        "yaxis": "y2",
    }
    layout = base_layout(
        {"domain": [0, 0.45], "title": {"text": "Weighted sum"}}, {}, showlegend=False, height=220
    )
    layout["xaxis2"] = layout["xaxis"] | {
        "domain": [0.72, 1],
        "anchor": "y2",
        "title": {"text": "Weight"},
    }
    layout["yaxis2"] = {"anchor": "x2", "range": [max(len(names), 6) - 0.5, -0.5], "type": "category"}
    return {"data": [curve, bars], "layout": layout}


def base_layout(across: Mapping[str, Any], up: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    axis = {"gridcolor": "#edf0f5", "zerolinecolor": "#cfd6e1", "automargin": True, "ticklabelstandoff": 4}
    return {
        "font": {"family": "Inter, system-ui, sans-serif", "size": 12, "color": "#556277"},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
        "hoverlabel": {"bgcolor": "white", "namelength": -1},
        "xaxis": axis | {"showgrid": False, "zeroline": False} | dict(across),
        "yaxis": axis | dict(up),
        **more,
    }


def numbers(values: Floats) -> list[float | None]:
    return pl.Series(values, dtype=pl.Float64).fill_nan(None).round(4).to_list()
