"""The sentences and charts that present an `Explanation`."""

from typing import Any

import polars as pl

from shelfcast.core.arrays import Ints, ratio
from shelfcast.core.selection import Which, matching_rows
from shelfcast.explanation.effects import Measure
from shelfcast.reporting import figures, plots
from shelfcast.reporting.wording.formatting import cell, share
from shelfcast.results.explanation import Explanation
from shelfcast.storage.table_files import collected

# These keep a chart's labels legible and the summary within a few lines. The tables hold every row.
_MAX_DRIVERS_DRAWN = 25
_MAX_RIDGE_INPUTS_DRAWN = 8
_MAX_DRIVERS_NAMED = 5
_MAX_EFFECTS_NAMED = 6
_MIN_SHARE_NAMED = 0.0005  # a smaller part of the forecast would be printed as 0.0%
# Each measure in words, and the column whose format its numbers take.
MEASURES = {
    Measure.ELASTICITY: ("elasticity", "elasticity"),
    Measure.LIFT: ("lift at the same price", "lift"),
    Measure.LIFT_WITH_PRICE_CUT: ("lift with its usual price cut", "lift"),
}


def explanation_summary(explanation: Explanation) -> list[str]:
    run, network = explanation.run, explanation.network
    lines = ["The history has no price, promotion or other driver that varies within a series."]
    if strongest := explanation.drivers["driver", "coefficient"].head(_MAX_DRIVERS_NAMED).rows():
        ranked = ", ".join(f"{name} ({size:+.2f})" for name, size in strongest)
        lines = [f"Drivers, by standardised coefficient: {ranked}."]
    effects = explanation.overall_effects.drop("group").head(_MAX_EFFECTS_NAMED)
    lines += [_effect_in_words(**row) for row in effects.iter_rows(named=True)]
    if network and network.fidelity is not None:
        reproduced = share(max(network.fidelity, 0))
        lines.append(f"An explainable network reproduces {reproduced} of the forecasts' variation.")
    # By position, since a part is renamed if a key has its name.
    last = pl.nth(range(-len(explanation.parts) - 1, 0))
    *sums, total = collected(explanation.contributions.select(last.sum())).row(0)
    shares = {
        name: float(ratio(units, total, 0)) for name, units in zip(explanation.parts, sums, strict=True)
    }
    named = ", ".join(
        f"{name} {share(part, signed=name != 'baseline')}"
        for name, part in shares.items()
        if abs(part) >= _MIN_SHARE_NAMED
    )
    return [*lines, f"The {total:,.0f} units that {run.model} forecasts: {named or 'none'}."]


def plot_explanation(explanation: Explanation, series: Which, chart: str) -> Any:
    panel = explanation.run.panel
    rows = matching_rows(panel.items, panel.key_names, series)
    return plots.figure(plots.chosen(explanation_figures(explanation, rows), chart))


def explanation_figures(
    explanation: Explanation, rows: Ints | slice = slice(None)
) -> dict[str, figures.Figure]:
    """Each chart by name. The chart of the parts adds up the series in ``rows``."""
    run, parts = explanation.run, explanation.parts
    sums = {name: values[rows].sum(axis=0) for name, values in parts.items() if values[rows].any()}
    sums["mean"] = run.forecast.mean[rows].sum(axis=0)
    charts = {
        "parts": figures.timeline("parts", run.panel.periods, run.forecast.horizon, sums),
        "drivers": figures.driver_ranking(explanation.drivers.head(_MAX_DRIVERS_DRAWN)),
    }
    for ridge, _ in explanation.ridges():
        shape = explanation.to_frame("ridge_shapes").filter(ridge=ridge)
        inputs = explanation.to_frame("ridge_coefficients").filter(ridge=ridge)
        charts[f"ridge {ridge}"] = figures.ridge_plot(shape, inputs.head(_MAX_RIDGE_INPUTS_DRAWN))
    return charts


def _effect_in_words(
    driver: str,
    measure: str,
    value: float | None,
    low: float | None,
    high: float | None,
    collinear_with: str | None,
) -> str:
    if value is None:
        return f"{driver}: the history cannot tell its {measure} from that of {collinear_with or 'chance'}."
    what, kind = MEASURES[Measure(measure)]
    doubt = f"; it moves closely with {collinear_with}" if collinear_with else ""
    return (
        f"{driver}: {what} {cell(value, kind)} ({cell(low, kind)} to {cell(high, kind) or 'unknown'}){doubt}."
    )
