"""How soon the workbench answers on 30,490 series, and how much memory its server takes.

    python -m benchmarks.workbench DATA_FOLDER [WORKSPACE]

The workspace has two weekly runs on the daily sales of m5_full, with a generated stock file of 20 suppliers.
It is made first, unless WORKSPACE holds it already. Wall times include the HTTP round trip. CPU times are the
server's, and so about what an idle machine with one core would take.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks.pages import markdown
from benchmarks.report import chromium
from shelfcast.workspace.workspace import Workspace

REPEATS = 20
SUPPLIERS = [f"Supplier {number}" for number in range(20)]


@contextmanager
def served(folder: Path, *options: str) -> Iterator[tuple[str, psutil.Process]]:
    """`shelfcast serve` on a free port of the loopback: the link that it prints, and its process."""
    command = [
        sys.executable,
        "-m",
        "shelfcast",
        "serve",
        str(folder),
        "--port",
        "0",
        "--no-browser",
        *options,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.strip() for line in process.stdout if "://" in line), psutil.Process(process.pid)
        finally:
            process.terminate()


def client_for(link: str) -> httpx.Client:
    address, token = re.fullmatch(r"(.*)/\?token=(.*)", link).groups()
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{address}/api/", headers=headers, timeout=600, trust_env=False)


def prepare(data: Path, folder: Path) -> None:
    sales, items = (data / "m5_full" / f"{name}.parquet" for name in ("sales", "items"))
    history, random = pl.scan_parquet(sales), np.random.default_rng(0)
    keys, last = history.collect_schema().names()[:2], history.select(pl.max("date")).collect().item()
    recent = history.filter(pl.col("date") > last - timedelta(28)).group_by(keys).agg(pl.sum("sales"))
    recent = recent.sort(keys).collect()
    stock = recent.select(
        *keys,
        on_hand=(recent["sales"] * random.lognormal(0, 1, len(recent))).round(),
        lead_time_days=14,
        unit_cost=random.uniform(1, 9, len(recent)).round(2),
        pack_size=random.choice([1, 6, 12], len(recent)),
        supplier=random.choice(SUPPLIERS, len(recent)),
    )
    shop = Workspace.init(folder)
    for until in (last - timedelta(7), last):
        cut = history.filter(pl.col("date") <= until).collect()
        shop.order(
            sales=cut, items=items, stock=stock, model="mean", errors="analytic", tune=False, format="parquet"
        )


def requests(api: httpx.Client) -> dict[str, Callable[[int], object]]:
    """Each kind of request, which its number varies."""

    def get(path: str, **params: object) -> dict:
        return api.get(path, params=params).raise_for_status().json()

    def post(path: str, **body: object) -> dict:
        return api.post(path, json=body).raise_for_status().json()

    first = get("lines", view="order", sort="-order_value")
    lines, run, groups = first["rows"], first["run"], get("groups")["groups"]
    week = {name: get("forecast", limit=1)["periods"][1][name] for name in ("first", "last")}
    sorts = ("-order_value", "label", "stockout_date", "-excess_value")

    def pairs(n: int) -> list[str]:
        return [f"{name}={value}" for name, value in lines[n]["where"].items()]

    def code(n: int) -> str:
        return max(lines[n]["where"].values(), key=len)

    return {
        "Today": lambda n: get("today"),
        "A sorted page of all lines": lambda n: get("lines", sort=sorts[n % 4], offset=1500 * n),
        "A supplier's lines": lambda n: get(
            "lines", view="order", supplier=f"buy:{SUPPLIERS[n]}", sort=sorts[0]
        ),
        "Suppliers' totals": lambda n: get("suppliers"),
        "Lines filtered by text": lambda n: get("lines", search=code(n)[:9], sort=sorts[0]),
        "Search": lambda n: get("search", search=code(n)[: 3 + n % 9]),
        "An item": lambda n: get("item", where=pairs(n)),
        "The forecast by a group": lambda n: get(
            "forecast", by=groups[n % len(groups)], measure=("units", "money")[n % 2]
        ),
        "The forecast by item": lambda n: get("forecast", offset=1500 * n),
        "Edit: an order quantity": lambda n: post(
            "lines/edits",
            run=run,
            edits=[{"id": lines[n]["id"], "version": lines[n]["version"], "percent": 50}],
        ),
        "Edit: try a lead time": lambda n: post(
            "item/preview", where=lines[n + 20]["where"], lead_time_days=21
        ),
        "Edit: save a service level": lambda n: post(
            "item/changes", where=lines[n + 40]["where"], service_level=0.99
        ),
        "Edit: an item's forecast": lambda n: post(
            "forecast/edits", cells=[{"where": lines[n + 60]["where"], "value": 99} | week]
        ),
    }


def timed(work: Callable[[], object], server: psutil.Process) -> tuple[float, float]:
    start, used = time.perf_counter(), sum(server.cpu_times()[:2])
    work()
    return time.perf_counter() - start, sum(server.cpu_times()[:2]) - used


def follow_everything(api: httpx.Client) -> None:
    whole = {name: api.get("forecast?limit=1").json()["periods"][0][name] for name in ("first", "last")}
    api.post("forecast/edits", json={"cells": [whole | {"percent": 10}]}).raise_for_status()
    while api.get("state").json()["recomputing"]:
        time.sleep(2)


def first_page(link: str) -> tuple[float, float]:
    """Seconds from opening the link until Today is drawn, with nothing cached, and the page's CPU time."""
    with chromium() as browser:
        (page := browser.new_page()).set_default_timeout(0)
        (session := page.context.new_cdp_session(page)).send(
            "Performance.enable", {"timeDomain": "threadTicks"}
        )
        page.goto(link, wait_until="commit")
        page.wait_for_selector(".figures")
        drawn = page.evaluate("performance.now()")
        metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
        return drawn / 1000, metrics["TaskDuration"]


def measured(folder: Path) -> dict[str, pl.DataFrame]:
    start = time.perf_counter()
    with served(folder) as (link, server), client_for(link) as api:
        once = {"Start the server": (time.perf_counter() - start, sum(server.cpu_times()[:2]))}
        rows, before = [], sum(server.cpu_times()[:2])
        wall, in_browser = first_page(link)
        once["The first page, with the browser's CPU"] = (
            wall,
            in_browser + sum(server.cpu_times()[:2]) - before,
        )
        for name, request in requests(api).items():
            times = 1000 * np.array([timed(lambda: request(n), server) for n in range(REPEATS)])  # noqa: B023
            wall, cpu = np.percentile(times, 95, axis=0).round()
            rows.append(
                {
                    "Request": name,
                    "CPU, median (ms)": round(np.median(times[:, 1])),
                    "CPU, p95 (ms)": int(cpu),
                    "Wall, p95 (ms)": int(wall),
                }
            )
        once["All orders follow +10% on everything"] = timed(lambda: follow_everything(api), server)
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])
    steps = [
        {"Step": name, "CPU (s)": round(cpu, 1), "Wall (s)": round(wall, 1)}
        for name, (wall, cpu) in once.items()
    ]
    memory = pl.DataFrame({"The server's peak memory (GB)": [round(peak * 1024 / 1e9, 2)]})
    return {"requests": pl.DataFrame(rows), "steps": pl.DataFrame(steps), "memory": memory}


def tables(data: Path, kept: Path | None = None) -> dict[str, pl.DataFrame]:
    with tempfile.TemporaryDirectory() as scratch:
        if not (source := kept or Path(scratch, "made")).exists():
            prepare(data, source)
        return measured(shutil.copytree(source, Path(scratch, "edited")))


if __name__ == "__main__":
    for table in tables(*map(Path, sys.argv[1:])).values():
        print(markdown(table))
