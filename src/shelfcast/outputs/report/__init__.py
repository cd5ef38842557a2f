"""report.html: one file that works offline.

The first page is plain HTML. Lists and each series' history are packed into the page, and unpacked by its
scripts only when they are opened.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.outputs import figures
from shelfcast.outputs.digest import Digest
from shelfcast.outputs.digest.wording import stretch
from shelfcast.outputs.markup import render
from shelfcast.outputs.report import front_page
from shelfcast.outputs.report.lists import MOST_ROWS, attribute_columns, listings
from shelfcast.outputs.report.packing import pack_arrays, pack_table, sparklines
from shelfcast.outputs.timelines import series_timelines, total_timelines

if TYPE_CHECKING:
    from shelfcast.outputs.explanation import Explanation

BLOCK = 256  # series that are packed together
PACKED_BYTES = 19_000_000  # with Plotly and the page, under 25 MB
HISTORY_CELLS = 6_000_000
CHARTED_CELLS = 1_500_000  # of the forecast


def write_report(digest: Digest, path: Path, explanation: "Explanation | None" = None) -> None:
    """Write the report of a run, and with an ``explanation`` the drivers and each forecast's parts too."""
    run, order = digest.run, _by_importance(digest)
    panel, horizon = run.panel, run.forecast.horizon
    sparks = sparklines(
        np.where(panel.states[:, -210:] > 3, np.nan, np.fmax(panel.sales[:, -210:], 0)), run.forecast.mean
    )
    lists = list(listings(digest, order, sparks))
    packed = {f"list-{listing.name}": pack_table(listing.rows) for listing in lists}
    charted = order[: min(MOST_ROWS, CHARTED_CELLS // horizon)]
    shown = min(max(HISTORY_CELLS // len(charted), 30), len(panel.periods))
    arrays = series_timelines(run, charted, shown)
    if explanation:
        arrays |= {name: values[charted] for name, values in explanation.parts.items()}
    blocks = list(_blocks(arrays, PACKED_BYTES - sum(map(len, packed.values()))))
    packed |= {f"block-{number}": block for number, block in enumerate(blocks)}
    names = [scenario.name for scenario in run.scenarios]
    first = {name: np.zeros(values.shape[1]) for name, values in arrays.items()}
    settings = {
        "block": BLOCK,
        "span": stretch(horizon, panel.freq),
        "dates": run.forecast.periods.dates().astype(str).tolist(),
        "lists": {
            listing.name: {
                "sort": listing.sort,
                **{part: list(map(asdict, listing.known(getattr(listing, part)))) for part in _LIST_PARTS},
            }
            for listing in lists
        },
        "charts": {
            chart: figures.timeline(chart, panel.periods, horizon, first, names) for chart in figures.TRACES
        },
        "figures": _figures(digest) | (explanation.figures() if explanation else {}),
        "remarks": _remarks(digest, np.argsort(order)),
    }
    page = render(
        "report.html",
        run=run,
        digest=digest,
        explanation=explanation,
        span=settings["span"],
        places=np.argsort(order),
        sparks=sparks,
        suppliers=front_page.suppliers(digest),
        shown_suppliers=front_page.SHOWN_SUPPLIERS,
        exceptions=list(front_page.exceptions(digest)),
        totals=front_page.totals(digest),
        groups=list(front_page.group_totals(digest)),
        attributes=attribute_columns(digest),
        listed=min(len(panel), MOST_ROWS),
        settings=settings,
    )
    with path.open("wb") as file:
        file.writelines(_document(page, packed))


_LIST_PARTS = ("columns", "filters", "facts")


def _by_importance(digest: Digest) -> Ints:
    """The top exceptions, then the other series from the largest. If not all fit, the last are left out."""
    sizes = digest.overview["forecast"].to_numpy().copy()
    first = digest.exceptions.group_by("issue").head(200)["series"].drop_nulls()
    sizes[first.to_numpy()] += sizes.max() + 1
    return np.argsort(-sizes, kind="stable")


def _blocks(arrays: Mapping[str, Floats], room: int) -> Iterator[str]:
    for start in range(0, len(arrays["mean"]), BLOCK):
        part = {name: values[start : start + BLOCK] for name, values in arrays.items()}
        block = pack_arrays({name: values for name, values in part.items() if not np.isnan(values).all()})
        if (room := room - len(block)) < 0:
            return
        yield block


def _figures(digest: Digest) -> dict[str, figures.Figure]:
    run, names = digest.run, [scenario.name for scenario in digest.run.scenarios]
    found = {
        "total": figures.timeline(
            "demand", run.panel.periods, run.forecast.horizon, total_timelines(run), names
        )
    }
    if names:
        found["scenarios"] = figures.timeline(
            "demand",
            run.panel.periods,
            run.forecast.horizon,
            total_timelines(run, shown=run.forecast.horizon),
            names,
        )
    if digest.accuracy.models is not None:
        found["horizon"] = figures.error_by_horizon(
            {run.model: run.folds} | dict(run.baselines) | {run.model: run.folds}
        )
        found["calibration"] = figures.calibration_plot({run.model: run.folds})
    return found


def _remarks(digest: Digest, places: Ints) -> dict[str, Any]:
    """What only some series have, by their place in the report: override reasons and look-alikes."""
    reasons = {}
    if overridden := digest.run.overridden:
        for row in np.flatnonzero((overridden.reasons != "").any(axis=1)):
            reasons.setdefault("; ".join(filter(None, dict.fromkeys(overridden.reasons[row]))), []).append(
                int(places[row])
            )
    return {"reasons": list(reasons.items()), "alikes": {}}


def _document(page: str, packed: Mapping[str, str]) -> Iterator[bytes]:
    """Plotly comes last, so that the first page is on screen while the browser still reads it."""
    yield page.encode()
    for name, text in packed.items():
        yield f'<script type="application/octet-stream" id="{name}">{text}</script>\n'.encode()
    plotly = find_spec("plotly")  # importing it would take longer than the rest of a small report
    assert plotly and plotly.origin
    scripts = [Path(plotly.origin).with_name("package_data") / "plotly.min.js"]
    scripts += [
        Path(__file__).with_name(f"{name}.js") for name in ("packing", "view", "lists", "series", "main")
    ]
    for script in scripts:
        yield b"<script>" + script.read_bytes() + b"</script>\n"
    yield b"</body></html>\n"
