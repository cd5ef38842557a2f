"""report.html: one file that works offline.

The first page is plain HTML. Lists and each series' history are packed into the page, and unpacked by its
scripts only when they are opened.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.reporting import figures
from shelfcast.reporting.assets import STATIC, plotly_script
from shelfcast.reporting.explanation import explanation_figures
from shelfcast.reporting.html import front_page
from shelfcast.reporting.html.lists import MAX_ROWS, listings
from shelfcast.reporting.html.packing import SPARK_PERIODS, pack_arrays, pack_table, sparklines
from shelfcast.reporting.markup import render
from shelfcast.reporting.summary import RunSummary
from shelfcast.reporting.timelines import run_chart, series_timelines, shown_sales, total_timelines
from shelfcast.reporting.weeks import Weeks
from shelfcast.reporting.wording.formatting import stretch
from shelfcast.results.run import Run

if TYPE_CHECKING:
    from shelfcast.results.explanation import Explanation

BLOCK = 256  # series that are packed together
PACKED_BYTES = 19_000_000  # with Plotly and the page, under 25 MB
HISTORY_CELLS = 6_000_000
CHARTED_CELLS = 1_500_000  # of the forecast


def write_report(summary: RunSummary, path: Path, explanation: "Explanation | None" = None) -> None:
    """Write the report of a run, and with an ``explanation`` the drivers and each forecast's parts too."""
    run, order = summary.run, _by_importance(summary)
    panel, places = run.panel, np.argsort(order)
    sparks = sparklines(shown_sales(panel, slice(None), -SPARK_PERIODS), run.forecast.mean)
    lists = list(listings(summary, order, sparks))
    packed = {f"list-{listing.name}": pack_table(listing.rows) for listing in lists}
    charted = order[: min(MAX_ROWS, CHARTED_CELLS // run.forecast.horizon)]
    arrays = series_timelines(run, charted, max(HISTORY_CELLS // len(charted), 30))
    if explanation:
        arrays |= {name: values[charted] for name, values in explanation.parts.items()}
    if weeks := Weeks.shown_in(run):
        arrays = weeks.timelines(arrays) | weeks.intervals(run.forecast, charted, run.seed)
    blocks = dict(_blocks(arrays, PACKED_BYTES - sum(map(len, packed.values()))))
    blank = {name: np.zeros(values.shape[1]) for name, values in arrays.items()}
    settings = {
        "block": BLOCK,
        "span": stretch(run.forecast.horizon, panel.freq),
        "dates": (weeks.ahead if weeks else run.forecast.periods).dates().astype(str).tolist(),
        "lists": {listing.name: listing.layout() for listing in lists},
        "charts": {chart: run_chart(run, chart, blank, weeks) for chart in figures.TRACES},
        "figures": _figures(summary, weeks) | (explanation_figures(explanation) if explanation else {}),
        "tones": front_page.TONES,
        "reasons": _reasons(run, places),
    }
    page = render(
        "report.html",
        run=run,
        summary=summary,
        explanation=explanation,
        settings=settings,
        places=places,
        sparks=sparks,
        listed=min(len(panel), MAX_ROWS),
        **front_page.contents(summary),
    )
    with path.open("wb") as file:
        file.writelines(_document(page, packed, blocks))


def _by_importance(summary: RunSummary) -> Ints:
    """The top exceptions, then the other series from the largest. If not all fit, the last are left out."""
    sizes = summary.overview["forecast"].to_numpy().copy()
    first = summary.exceptions.group_by("issue").head(200)["series"].drop_nulls()
    sizes[first.to_numpy()] += sizes.max() + 1
    return np.argsort(-sizes, kind="stable")


def _blocks(arrays: Mapping[str, Floats], room: int) -> Iterator[tuple[str, str]]:
    for number, start in enumerate(range(0, len(arrays["mean"]), BLOCK)):
        part = {name: values[start : start + BLOCK] for name, values in arrays.items()}
        block = pack_arrays({name: values for name, values in part.items() if not np.isnan(values).all()})
        if (room := room - len(block)) < 0:
            return
        yield f"block-{number}", block


def _figures(summary: RunSummary, weeks: Weeks | None) -> dict[str, figures.Figure]:
    run = summary.run

    def total(shown: int) -> figures.Figure:
        arrays = total_timelines(run, shown=shown)
        return run_chart(run, "demand", weeks.timelines(arrays) if weeks else arrays, weeks)

    found = {"total": total(0)}
    if run.scenarios:
        found["scenarios"] = total(run.forecast.horizon)
    if summary.accuracy.models is not None:
        rules = {name: folds for name, folds in run.baselines.items() if name != run.model}
        found["horizon"] = figures.error_by_horizon({run.model: run.folds} | rules)
        found["calibration"] = figures.calibration_plot({run.model: run.folds})
    return found


def _reasons(run: Run, places: Ints) -> list[tuple[str, list[int]]]:
    """Each reason for an override, with the places in the report of the series that it applies to."""
    found: dict[str, list[int]] = {}
    if run.overridden:
        for row in np.flatnonzero((run.overridden.reasons != "").any(axis=1)):
            reason = "; ".join(filter(None, dict.fromkeys(run.overridden.reasons[row])))
            found.setdefault(reason, []).append(int(places[row]))
    return list(found.items())


def _document(page: str, lists: Mapping[str, str], blocks: Mapping[str, str]) -> Iterator[bytes]:
    """What charts need comes last, so that the first page and the lists work while the browser reads it."""
    ours = [STATIC / "view.js", STATIC / "order_line.js"]
    ours += [Path(__file__).with_name(f"{name}.js") for name in ("packing", "lists", "series", "main")]
    yield page.encode()
    for packed, scripts in ((lists, ours), (blocks, [plotly_script()])):
        for name, text in packed.items():
            yield f'<script type="application/octet-stream" id="{name}">{text}</script>\n'.encode()
        for script in scripts:
            yield b"<script>" + script.read_bytes() + b"</script>\n"
    yield b"</body></html>\n"
