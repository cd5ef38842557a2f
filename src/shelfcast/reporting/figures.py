"""Charts as Plotly's plain JSON. The report draws them in the browser, and `plots` wraps them for Python."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.periods import Freq, Periods
from shelfcast.evaluation.folds import Fold
from shelfcast.reporting.summary.accuracy import CHECKED_LEVELS, calibration, wape_by_horizon

Figure = dict[str, Any]

INK, BLUE, GREY, AMBER, RED, GREEN, VIOLET = (
    "#243247", "#2563eb", "#94a3b8", "#e8a013", "#dc4b3e", "#12946b", "#8b5cf6",
)  # fmt: skip
PALETTE = (BLUE, AMBER, GREEN, VIOLET, RED, GREY, INK)
SHOWN_DAYS = {Freq.DAY: 182, Freq.WEEK: 770, Freq.MONTH: 1830}  # of history, until the reader zooms out


def plain(text: str) -> str:
    """A user's text as a label: Plotly would otherwise read tags in it."""
    return html.escape(text, quote=False)


def line(name: str, colour: str, width: float = 2, dash: str = "solid", /, **more: Any) -> dict[str, Any]:
    style = {"color": colour, "width": width, "dash": dash}
    return {"type": "scatter", "mode": "lines", "name": plain(name), "line": style, **more}


def _band(low: str, high: str, name: str, colour: str, shown: bool = True) -> dict[str, dict[str, Any]]:
    edge = line(name, colour, 0, legendgroup=name, **({} if shown else {"visible": "legendonly"}))
    return {
        low: edge | {"showlegend": False, "hovertemplate": "%{y}<extra>Low</extra>"},
        high: edge | {"fill": "tonexty", "fillcolor": colour, "hovertemplate": "%{y}<extra>High</extra>"},
    }


def _shade(name: str, colour: str) -> dict[str, Any]:
    return {
        "type": "bar",
        "name": name,
        "marker": {"color": colour},
        "yaxis": "y2",
        "hoverinfo": "skip",
        "zorder": -1,
    }


def _bar(name: str, colour: str) -> dict[str, Any]:
    return {"type": "bar", "name": name, "marker": {"color": colour}}


# How each array of `timelines` is drawn, in each of a series' charts.
TRACES: dict[str, dict[str, dict[str, Any]]] = {
    "demand": {
        "promoted": _shade("Promotion", "rgba(232,160,19,.15)"),
        "out_of_stock": _shade("Out of stock", "rgba(220,75,62,.20)"),
        **_band("lowest", "highest", "95% range", "rgba(37,99,235,.08)", shown=False),
        **_band("low", "high", "80% range", "rgba(37,99,235,.16)"),
        "rebuilt": line("Rebuilt from look-alikes", VIOLET, 1.5, "dash"),
        "fitted": line("Fitted", "#7ea6f7", 1.5),
        "sales": line("Sales", INK, 1.6, mode="lines+markers", marker={"size": 3}),
        "tested": line("Backtest forecast", GREEN, 1.5, "dot"),
        "unit_price": line("Price", GREY, 0, yaxis="y3", showlegend=False),  # for the tooltip alone
        "before_override": line("Before override", GREY, 2, "dash"),
        "mean": line("Forecast", BLUE, 2.5),
    },
    "stock": {
        **_band("stock_low", "stock_high", "80% range", "rgba(18,148,107,.14)"),
        "arriving": _bar("Arriving", "rgba(37,99,235,.55)"),
        "stock": line("Closing stock", GREEN, 2.5),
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
BANDS = {"lowest": 0.025, "low": 0.1, "high": 0.9, "highest": 0.975}  # each edge's quantile
PAST = ("sales", "fitted", "tested", "out_of_stock")  # these end with the history; others ahead


def timeline(
    chart: str, history: Periods, horizon: int, arrays: Mapping[str, Floats], others: Sequence[str] = ()
) -> Figure:
    """One of the `TRACES` charts. ``others`` names the scenarios, whose arrays are "scenario 0" and so on.

    A trace's ``meta`` is the name of its array, by which the report puts another series in its place.
    """
    past, styles = len(history), dict(TRACES[chart])
    if chart == "demand":
        styles |= {
            f"scenario {n}": line(name, PALETTE[1 + n % 5], 2, "dashdot") for n, name in enumerate(others)
        }
    traces = []
    for name, style in styles.items():
        if (values := arrays.get(name)) is not None:
            values = values[np.isnan(values).argmin() :]
            stop = past if name in PAST else past + horizon
            dates = history.dates(np.arange(stop - len(values), stop)).astype(str).tolist()
            lone = {"mode": "markers"} if len(values) == 1 and style["type"] == "scatter" else {}
            traces.append(style | lone | {"meta": name, "x": dates, "y": numbers(values)})
    dated = {"type": "date", "hoverformat": "%b %Y" if history.freq.months else "%a %-d %b %Y"}
    layout = base_layout(dated, {"rangemode": "tozero", "hoverformat": ",.4~r"}, hovermode="x unified")
    layout |= {"barmode": "relative", "bargap": 0.35}
    if chart != "demand":
        ticks = history.dates(np.arange(past, past + horizon, 1 + horizon // 7)).astype(str).tolist()
        layout["xaxis"] |= {"tickvals": ticks, "tickformat": "%b %Y" if history.freq.months else "%-d %b"}
    else:
        hidden = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
        layout |= {
            "barmode": "overlay",
            "bargap": 0,
            "yaxis2": hidden,
            "yaxis3": hidden | {"range": [-2, -1]},
        }
        shown = max(history.freq.periods_in(SHOWN_DAYS.get(history.freq, 1e5)), 2 * horizon)
        if max(len(trace["x"]) for trace in traces) > shown + 2 * horizon:
            layout["xaxis"]["range"] = history.dates([past - shown, past + horizon]).astype(str).tolist()
        closer = history.dates([past - max(shown // 3, horizon), past + horizon]).astype(str).tolist()
        layout["meta"] = {"narrow": closer}  # the dates that a phone opens on
    return {"data": traces, "layout": layout}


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
        for text in ("Forecast quantile", "Sales that fell under it")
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
    across = {"title": {"text": "Standardised coefficient"}, "showgrid": True, "zeroline": True}
    up = {"autorange": "reversed", "type": "category", "showgrid": False}
    layout = base_layout(across, up, showlegend=False, bargap=0.45, height=120 + 34 * len(drivers))
    return {"data": [bars], "layout": layout}


def ridge_plot(shape: pl.DataFrame, coefficients: pl.DataFrame) -> Figure:
    """One ridge function of an explainable network, beside the coefficients of its projection."""
    curve = line("Effect", BLUE, 2.5, x=shape["x"].to_list(), y=shape["y"].to_list())
    names, values = [plain(name) for name in coefficients["input"]], coefficients["coefficient"].to_list()
    bars = _bar("Coefficient", GREEN) | {
        "orientation": "h",
        "y": names,
        "x": values,
        "xaxis": "x2",
        "yaxis": "y2",
    }
    layout = base_layout(
        {"domain": [0, 0.45], "title": {"text": "Projection"}}, {}, showlegend=False, height=220
    )
    layout["xaxis2"] = layout["xaxis"] | {
        "domain": [0.72, 1],
        "anchor": "y2",
        "title": {"text": "Coefficient"},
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
