"""What the report and the workbook cost to write, their sizes, and how soon the report answers.

    python -m benchmarks.report DATA_FOLDER [NAME...]

Each data set is ordered for with the `ets` model and a generated stock file. Writing is in CPU seconds.
Browser times are wall seconds in headless Chromium, from asking for the file until each step is on screen.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Browser, sync_playwright

import shelfcast
from benchmarks.pages import markdown
from shelfcast.results.run import Run

NAMES = ("orange_juice", "m5_full")
QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def ordered(folder: Path) -> Run:
    files = {name: path for name in ("sales", "items") if (path := folder / f"{name}.parquet").exists()}
    panel, random = shelfcast.check(**files).dataset.panel, np.random.default_rng(0)
    monthly = np.nansum(panel.sales[:, -panel.freq.periods_in(28) :], axis=1)
    stock = panel.keys.with_columns(
        on_hand=np.rint(monthly * random.lognormal(0, 1, len(panel))),
        lead_time=panel.freq.periods_in(14),
        unit_cost=random.uniform(1, 9, len(panel)).round(2),
        supplier=random.choice([f"Supplier {n}" for n in range(20)], len(panel)),
    )
    return shelfcast.order(**files, stock=stock, model="ets")


def browsed(report: Path) -> dict[str, float]:
    with chromium() as browser:
        page, start, seconds = browser.new_page(), time.perf_counter(), {}
        page.goto(report.as_uri(), wait_until="commit")
        page.wait_for_selector("#to-order")
        seconds["First page (s)"] = time.perf_counter() - start
        page.click("nav >> text=Items")
        page.wait_for_selector("[data-page=items] tbody tr")
        seconds["Then the list (s)"] = time.perf_counter() - start
        page.click("[data-page=items] tbody a")
        page.wait_for_selector("[data-page=item] .trace.scatter", state="attached")
        seconds["Then a series (s)"] = time.perf_counter() - start
        return seconds


def measure(folder: Path) -> dict[str, object]:
    run = ordered(folder)
    run.tables(), run.record()  # every run makes these, with or without a report
    row: dict[str, object] = {"Data": folder.name, "Series": len(run.panel)}
    with tempfile.TemporaryDirectory() as scratch:
        start = time.process_time()
        for name, write in run.documents().items():
            write(path := Path(scratch, name))
            row[f"{name} (MB)"] = path.stat().st_size / 1e6
        row["Writing both (CPU s)"] = time.process_time() - start
        return row | browsed(Path(scratch, "report.html"))


def tables(data: Path, names: Sequence[str] = NAMES) -> dict[str, pl.DataFrame]:
    return {"report": pl.DataFrame([measure(data / name) for name in names])}


if __name__ == "__main__":
    print(markdown(tables(Path(sys.argv[1]), sys.argv[2:] or NAMES)["report"]))
