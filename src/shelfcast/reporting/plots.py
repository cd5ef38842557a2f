"""What each result's ``plot`` draws, as a Plotly figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from shelfcast.core.errors import InputError
from shelfcast.core.selection import Which, matching_rows
from shelfcast.core.text import listed
from shelfcast.evaluation.folds import Fold
from shelfcast.inventory.simulation.comparison import Simulation
from shelfcast.reporting import figures
from shelfcast.reporting.timelines import (
    line_timelines,
    only_row,
    run_chart,
    series_timelines,
    summed_timelines,
    total_timelines,
)
from shelfcast.reporting.wording.formatting import labels
from shelfcast.results.run import Run


def plot_forecast(run: Run, series: Which = None, chart: str = "demand") -> Any:
    """History and forecast of one series, or the sum of several or of all. ``chart="stock"`` draws one
    series' projected stock."""
    rows, panel = matching_rows(run.panel.items, run.panel.key_names, series), run.panel
    if len(rows) == 1:
        arrays, heading = only_row(series_timelines(run, rows)), labels(panel.keys[rows]).item()
    else:
        arrays = summed_timelines(panel, run.forecast, rows) | total_timelines(run, rows)
        heading = f"Sum of {len(rows):,} series"
    charts = {"demand": run_chart(run, "demand", arrays)}
    if run.orders and len(rows) == 1 and (line := run.orders.rows[rows[0]]) >= 0:
        charts["stock"] = run_chart(run, "stock", line_timelines(run.orders, line, run.forecast.horizon))
    return figure(chosen(charts, chart), heading)


def plot_backtest(folds: Mapping[str, Sequence[Fold]], chart: str = "horizon") -> Any:
    """Each model's error by ``horizon``, or its ``calibration``."""
    return figure(
        chosen({"horizon": figures.error_by_horizon, "calibration": figures.calibration_plot}, chart)(folds)
    )


def plot_simulation(simulation: Simulation) -> Any:
    """Fill rate against stock for each policy. Top left is best; a ring marks its own setting."""
    traces = []
    for place, ((policy,), points) in enumerate(simulation.curve.group_by("policy", maintain_order=True)):
        colour, points = figures.PALETTE[place % len(figures.PALETTE)], points.sort("stock")
        own = simulation.policies.filter(pl.col("policy") == policy)
        curve, ring = ({"x": t["stock"].to_list(), "y": t["fill_rate"].to_list()} for t in (points, own))
        marker = {"size": 13, "symbol": "circle-open", "line": {"width": 2}}
        traces.append(figures.line(policy, colour, mode="lines+markers", **curve))
        traces.append(figures.line(policy, colour, mode="markers", marker=marker, showlegend=False, **ring))
    across, up = (
        {"title": {"text": "Mean stock (units)"}},
        {"title": {"text": "Fill rate"}, "tickformat": ".1%"},
    )
    return figure({"data": traces, "layout": figures.base_layout(across, up)})


def chosen(charts: Mapping[str, Any], name: str) -> Any:
    if name not in charts:
        raise InputError(f"There is no chart '{name}' here. Choose {listed(charts, 20, 'or')}.")
    return charts[name]


def figure(drawing: figures.Figure, heading: str = "") -> Any:
    from plotly.graph_objects import Figure

    title = {"text": figures.plain(heading), "x": 0.01, "y": 0.97}
    margin = {"l": 16, "r": 16, "t": 90 if heading else 40, "b": 16}
    return Figure(drawing["data"], drawing["layout"] | {"title": title, "margin": margin, "template": "none"})
