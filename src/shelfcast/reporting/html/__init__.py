"""report.html: one file that works offline.

The first page is plain HTML. The lists, each series' history and each order line's reasons are packed into
the page, and its scripts unpack them only when they are opened.
"""

from collections.abc import Iterator, Mapping
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.reporting import figures
from shelfcast.reporting.assets import STATIC, plotly_script
from shelfcast.reporting.explanation import MEASURES, explanation_figures
from shelfcast.reporting.html import front_page
from shelfcast.reporting.html.lists import MAX_ROWS, listings
from shelfcast.reporting.html.packing import SPARK_PERIODS, pack_arrays, pack_table, sparklines
from shelfcast.reporting.html.places import Places
from shelfcast.reporting.markup import render
from shelfcast.reporting.summary import RunSummary
from shelfcast.reporting.timelines import (
    launch_timelines,
    run_chart,
    series_timelines,
    shown_sales,
    stock_timelines,
    total_timelines,
)
from shelfcast.reporting.weeks import Weeks
from shelfcast.reporting.wording.formatting import stretch
from shelfcast.reporting.wording.order_line import explain_line
from shelfcast.results.run import Run

if TYPE_CHECKING:
    from shelfcast.results.explanation import Explanation

BLOCK = 256  # So many series are packed together: enough to compress well, and few enough to open at once.
PACKED_BYTES = 19_000_000  # With Plotly and the page, the file stays under the 25 MB that mail allows.
# No more periods of history and of forecasts than these would fit in those bytes.
MAX_HISTORY_CELLS, MAX_FORECAST_CELLS = 6_000_000, 1_500_000


def write_report(summary: RunSummary, path: Path, explanation: "Explanation | None" = None) -> None:
    """Write the report of a run, and with an ``explanation`` the drivers and each forecast's parts too."""
    run, places, weeks = summary.run, Places.from_summary(summary), Weeks.shown_in(summary.run)
    panel, horizon = run.panel, run.forecast.horizon
    sparks = sparklines(shown_sales(panel, slice(None), -SPARK_PERIODS), run.forecast.mean)
    lists = list(listings(summary, places, sparks))
    packed = {f"list-{listing.name}": pack_table(listing.rows) for listing in lists}
    charted = places.series[: min(MAX_ROWS, MAX_FORECAST_CELLS // horizon)]
    arrays = series_timelines(run, charted, MAX_HISTORY_CELLS // len(charted))
    if explanation:
        arrays |= {name: values[charted] for name, values in explanation.parts.items()}
    if weeks:
        arrays = weeks.timelines(arrays) | weeks.intervals(run.forecast, charted, run.seed)
    if run.look_alikes:
        arrays["since_launch"] = launch_timelines(panel, run.forecast, run.look_alikes)[charted]
    stock = stock_timelines(run.orders, horizon) if run.orders else {}
    blocks = zip_longest(_series_blocks(arrays), _line_blocks(summary, stock, places.lines[:MAX_ROWS]))
    settings = {
        "block": BLOCK,
        "span": stretch(horizon, panel.freq),
        "dates": (weeks.ahead if weeks else run.forecast.periods).dates().astype(str).tolist(),
        "lists": {listing.name: listing.layout() for listing in lists},
        "charts": _blank_charts(run, arrays | stock, weeks),
        "figures": _figures(summary, weeks) | (explanation_figures(explanation) if explanation else {}),
        "tones": front_page.TONES,
        "reasons": _reasons(run, places.series.argsort()),
    }
    page = render(
        "report.html",
        run=run,
        summary=summary,
        explanation=explanation,
        measure_words=MEASURES,
        settings=settings,
        sparks=sparks,
        listed=min(len(panel), MAX_ROWS),
        **front_page.contents(summary, places),
    )
    ours = [STATIC / "view.js", STATIC / "order_line.js"]
    ours += [Path(__file__).with_name(f"{name}.js") for name in ("packing", "lists", "item", "main")]
    with path.open("wb") as file:
        file.write(page.encode())
        # What charts need comes last, so that the first page and the lists work while the browser reads it.
        file.writelines(_elements(packed, ours))
        room = PACKED_BYTES - sum(map(len, packed.values()))
        file.writelines(
            _elements(_fitting(filter(None, chain.from_iterable(blocks)), room), [plotly_script()])
        )
        file.write(b"</body></html>\n")


def _series_blocks(arrays: Mapping[str, Floats]) -> Iterator[tuple[str, str]]:
    for number, start in enumerate(range(0, len(arrays["mean"]), BLOCK)):
        yield (
            f"item-{number}",
            pack_arrays({n: values[start : start + BLOCK] for n, values in arrays.items()}),
        )


def _line_blocks(summary: RunSummary, stock: Mapping[str, Floats], lines: Ints) -> Iterator[tuple[str, str]]:
    for number, start in enumerate(range(0, len(lines), BLOCK)):
        block = lines[start : start + BLOCK]
        words = [vars(explain_line(row)) for row in summary.stock_lines[block].iter_rows(named=True)]
        yield f"line-{number}", pack_arrays({name: values[block] for name, values in stock.items()}, words)


def _fitting(blocks: Iterator[tuple[str, str]], room: int) -> dict[str, str]:
    """The first blocks, for as long as they fit in so many bytes."""
    kept = {}
    for name, block in blocks:
        if (room := room - len(block)) < 0:
            break
        kept[name] = block
    return kept


def _blank_charts(run: Run, arrays: Mapping[str, Floats], weeks: Weeks | None) -> dict[str, figures.Figure]:
    """The charts of an item's page, in which item.js puts the item's own numbers."""
    blank = {name: np.zeros(values.shape[1]) for name, values in arrays.items()}
    charts = {chart: run_chart(run, chart, blank, weeks) for chart in figures.TRACES}
    start = run.forecast.periods.first
    if run.orders:
        charts["demand_and_stock"] = figures.above_stock(charts["demand"], charts["stock"], start)
    if run.look_alikes:
        charts["launches"] = figures.launch_curves(
            run.panel.freq, [("", blank["since_launch"])] * figures.LAUNCHES
        )
    return charts


def _figures(summary: RunSummary, weeks: Weeks | None) -> dict[str, figures.Figure]:
    run = summary.run

    def total(shown: int) -> figures.Figure:
        arrays = total_timelines(run, shown=shown)
        return run_chart(run, "demand", weeks.timelines(arrays) if weeks else arrays, weeks)

    found = {"total": total(0)}
    if run.scenarios:
        found["scenarios"] = total(run.forecast.horizon)
    if (models := summary.accuracy.models) is not None:
        folds = {run.model: run.folds, **run.baselines}
        named = {method: folds[model] for model, method in models["model", "method"].rows()}
        found["horizon"] = figures.error_by_horizon(named)
        found["calibration"] = figures.calibration_plot({models["method"][0]: run.folds})
    return found


def _reasons(run: Run, places: Ints) -> list[tuple[str, list[int]]]:
    """Each reason for an override, with the places in the report of the series that it applies to."""
    found: dict[str, list[int]] = {}
    if run.overridden:
        for row in np.flatnonzero((run.overridden.reasons != "").any(axis=1)):
            reason = "; ".join(filter(None, dict.fromkeys(run.overridden.reasons[row])))
            found.setdefault(reason, []).append(int(places[row]))
    return list(found.items())


def _elements(packed: Mapping[str, str], scripts: list[Path]) -> Iterator[bytes]:
    for name, text in packed.items():
        yield f'<script type="application/octet-stream" id="{name}">{text}</script>\n'.encode()
    for script in scripts:
        yield b"<script>" + script.read_bytes() + b"</script>\n"
