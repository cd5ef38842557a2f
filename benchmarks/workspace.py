"""A workspace at work: twelve weeks of real demand through the command, and its costs at 30,000 items."""

import io
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import sqlalchemy as sa

import shelfcast
from shelfcast import Decision, LineEdit, Workspace
from shelfcast.cli import main
from shelfcast.workspace import schema
from shelfcast.workspace.stock_counts import packed

# Each supplier's stated lead time in days, its real one, and the share that it delivers.
SUPPLIERS = {"prompt": (7, 7, 1), "late": (7, 11, 1), "short": (7, 7, 0.8), "far": (21, 21, 1)}
WEEK = timedelta(7)


def command(*words: object) -> str:
    with redirect_stdout(printed := io.StringIO()):
        try:
            main([str(word) for word in words])
        except SystemExit as end:
            assert not end.code, words
    return printed.getvalue()


def listed(*words: object) -> pl.DataFrame:
    return pl.read_csv(io.StringIO(command(*words, "--format", "csv")), schema_overrides={"sku": pl.String})


def play_weeks(demand: pl.DataFrame, weeks: int, folder: Path) -> pl.DataFrame:
    """Run a shop on the last ``weeks`` of daily demand, and check each line against the shop's own accounts.

    The shop writes the sales and the stock. Its suppliers know only what `po list` prints. A line is at fault
    if the run's stock or incoming differs from the truth, if the book differs from what was proposed or
    delivered, or if a second run after the approval would order it again.
    """
    start = demand["date"].max() + timedelta(1) - weeks * WEEK
    sold = demand.filter(pl.col("date") < start)
    recent = (
        sold.group_by("sku").agg(pl.col("sales").filter(pl.col("date") >= start - 3 * WEEK).sum()).sort("sku")
    )
    on_hand, on_order, coming, rows = Counter(dict(recent.rows())), Counter(), [], []
    supplier = {sku: list(SUPPLIERS)[at % len(SUPPLIERS)] for at, sku in enumerate(on_hand)}
    terms = pl.DataFrame({"sku": list(supplier), "supplier": list(supplier.values())}).with_columns(
        lead_time_days=pl.col("supplier").replace_strict({name: each[0] for name, each in SUPPLIERS.items()}),
        pack_size=pl.int_range(pl.len()) % 3 * 5 + 1,
        unit_cost=1.25,
    )
    command("init", folder)
    here, config = (
        ("--workspace", folder),
        ("--config", folder / "shelfcast.toml", "--model", "mean", "--no-tune"),
    )
    files = (
        folder / "sales.csv",
        "--stock",
        folder / "stock.csv",
        "--errors",
        "analytic",
        "--out",
        folder / "out",
    )

    def order(today: date) -> pl.DataFrame:
        command("order", *files, *config, "--as-of", today)
        return pl.read_csv(folder / "out" / "orders.csv", schema_overrides={"sku": pl.String})

    for today in (start + week * WEEK for week in range(weeks)):
        sold.write_csv(folder / "sales.csv")
        terms.with_columns(on_hand=pl.col("sku").replace_strict(on_hand)).write_csv(folder / "stock.csv")
        proposed = order(today)
        faults = {
            sku
            for sku, held, incoming in proposed["sku", "on_hand", "incoming"].rows()
            if held != on_hand[sku]
            or not SUPPLIERS[supplier[sku]][2] * on_order[sku] - 2 * (supplier[sku] == "short")
            <= incoming
            <= on_order[sku]
        }
        known = set(listed("po", "list", *here)["po"])
        command("po", "approve", "--all", *here)
        new = listed("po", "list", "--lines", *here).filter(~pl.col("po").is_in(known))
        wanted = proposed.filter(pl.col("order") > 0)
        faults |= {sku for sku, _ in set(wanted["sku", "order"].rows()) ^ set(new["sku", "quantity"].rows())}
        faults |= set(order(today).filter(pl.col("order") > 0)["sku"])
        for po, sku, units in new["po", "sku", "quantity"].rows():
            _, days, share = SUPPLIERS[supplier[sku]]
            coming.append((po, sku, today + timedelta(days), int(units), round(units * share)))
            on_order[sku] += int(units)
        came = []
        for day in (today + timedelta(days) for days in range(7)):
            for po, sku, _, units, delivered in (each for each in coming if each[2] == day):
                on_hand[sku], on_order[sku] = on_hand[sku] + delivered, on_order[sku] - units
                came.append((po, sku, day, delivered))
            asked = demand.filter(pl.col("date") == day, pl.col("sku").is_in(list(supplier)))
            served = asked.with_columns(
                pl.min_horizontal("sales", pl.col("sku").replace_strict(on_hand)).cast(asked["sales"].dtype)
            )
            on_hand.subtract(dict(served["sku", "sales"].rows()))
            sold = pl.concat([sold, served])
        if came:
            pl.DataFrame(came, ["po", "sku", "date", "quantity"], orient="row").write_csv(folder / "came.csv")
            command("po", "receive", "--file", folder / "came.csv", "--close", *here)
        book = listed("po", "list", "--lines", *here)
        balance = pl.col("quantity") - pl.col("received") - pl.col("cancelled") - pl.col("open")
        faults |= set(book.filter(balance != 0)["sku"])
        still_open = dict(book.group_by("sku").agg(pl.sum("open")).rows())
        faults |= {sku for sku in supplier if still_open.get(sku, 0) != on_order[sku]}
        rows.append(
            {
                "week": str(today),
                "lines": len(new),
                "ordered": int(new["quantity"].sum()),
                "received": sum(each[3] for each in came),
                "never_came": int(book["cancelled"].sum()) - sum(row["never_came"] for row in rows),
                "open": int(book["open"].sum()),
                "lines_at_fault": len(faults),
            }
        )
    return pl.DataFrame(rows)


def twelve_weeks(data: Path, items: int = 400) -> dict[str, pl.DataFrame]:
    demand = pl.read_parquet(data / "giftware" / "sales.parquet").select(
        "sku", pl.col("date").cast(pl.Date), "sales"
    )
    demand = demand.filter(pl.col("sku").is_in(demand["sku"].unique().sort().sample(items, seed=0).implode()))
    last_sunday = demand["date"].max() - timedelta(demand["date"].max().isoweekday() % 7)
    demand = demand.filter(pl.col("date") <= last_sunday)
    with tempfile.TemporaryDirectory() as folder:
        weeks = play_weeks(demand, 12, Path(folder))
        learned = Workspace(folder).suppliers()
    truth = pl.DataFrame(
        [(n, *rest) for n, rest in SUPPLIERS.items()],
        ["supplier", "stated", "real", "delivers"],
        orient="row",
    )
    columns = "supplier", "orders", "lead_time_days", "days_added", "fill_rate", "fill_rate_used"
    return {
        "weeks": weeks,
        "learned": truth.join(learned.select(columns), on="supplier", maintain_order="left"),
    }


def large_shop(folder: Path, items: int) -> dict[str, object]:
    """Two years of weekly sales, from 200 suppliers. Nearly every item needs an order."""
    random, skus = np.random.default_rng(0), [f"S{number:05}" for number in range(items)]
    weeks = pl.date_range(date(2023, 1, 2), date(2024, 12, 23), "1w", eager=True)
    sales = pl.DataFrame({"sku": skus}).join(weeks.alias("date").to_frame(), how="cross")
    units = random.poisson(np.repeat(random.gamma(2, 5, items) + 2, len(weeks)))
    sales.with_columns(sales=units).write_parquet(folder / "sales.parquet")
    terms = {"on_hand": 3, "lead_time_days": 14, "unit_cost": random.uniform(1, 30, items).round(2)}
    pl.DataFrame({"sku": skus, "supplier": [f"V{n % 200}" for n in range(items)], **terms}).write_csv(
        folder / "stock.csv"
    )
    return {
        "sales": folder / "sales.parquet",
        "stock": folder / "stock.csv",
        "model": "mean",
        "tune": False,
        "errors": "analytic",
    }


def add_two_years(shop: Workspace, items: int) -> None:
    """Repeat a third of the first run's orders for each of 104 earlier weeks. The last two are still open."""
    runs, orders, lines, random = schema.runs, schema.orders, schema.order_lines, np.random.default_rng(1)
    shop.orders.approve()
    shop.orders.receive(date=shop.runs.latest().as_of - timedelta(1))

    def repeat(table: sa.Table, where: sa.ColumnElement[bool], **changes: object) -> None:
        new = {
            name: v if isinstance(v, sa.ColumnElement) else sa.literal(v, table.c[name].type)
            for name, v in changes.items()
        }
        db.execute(
            table.insert().from_select(
                table.c.keys(), sa.select(*(new.get(c.name, c) for c in table.c)).where(where)
            )
        )

    with shop._store.writing() as db:
        today, count = shop.runs.latest().as_of, db.next_id(orders) - 1
        db.execute(schema.stock_counts.delete())
        for week in range(104, 0, -1):
            day, shift, done = today - week * WEEK, week * count, week > 2
            dates = {"due_date": day + 2 * WEEK, "run": -week} | ({} if done else {"received": 0.0})
            repeat(runs, runs.c.id == 1, id=-week, as_of=day, pruned=True)
            status = "received" if done else "sent"
            repeat(
                orders,
                orders.c.run == 1,
                id=orders.c.id + shift,
                po=orders.c.po + f"-{week}",
                status=status,
                order_date=day,
                **dates,
            )
            repeat(
                lines,
                (lines.c.run == 1) & (lines.c.line % 3 == week % 3),
                order_id=lines.c.order_id + shift,
                **dates,
            )
            if done:
                table, own = schema.deliveries, schema.receipts
                timed = {"lead_days": 14.0, "extra_days": 0.0, "on_time": 1.0, "date": day + 2 * WEEK}
                repeat(
                    table,
                    table.c.id <= count,
                    id=table.c.id + shift,
                    order_id=table.c.order_id + shift,
                    **timed,
                )
                repeat(
                    own,
                    (own.c.delivery_id <= count) & (own.c.line % 3 == week % 3),
                    delivery_id=own.c.delivery_id + shift,
                )
            counted = {
                "as_of": day,
                "counted_on": day,
                "revision": 0,
                "on_hand": packed(random.poisson(3, items + 1)),
            }
            db.add(
                schema.stock_counts,
                [counted | {"days_to_receipt": packed(np.full(items + 1, 2)) if week > 1 else None}],
            )
        db.execute(
            schema.deliveries.update().where(schema.deliveries.c.id <= count).values(date=today - 105 * WEEK)
        )
    shop.decisions.save(*(Decision.setting({"sku": f"S{n:05}"}, moq=2) for n in range(0, items, 30)))


def cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def scale(items: int = 30_000) -> dict[str, pl.DataFrame]:
    rows = []

    @contextmanager
    def timed(what: str):
        start = cpu_seconds()
        yield
        rows.append({"work": what, "CPU seconds": round(cpu_seconds() - start, 2)})

    # The report and the workbook are the same in and out of a workspace, and their time would hide the rest.
    with tempfile.TemporaryDirectory() as name, patch.object(shelfcast.Run, "documents", lambda _: {}):
        options, shop = (
            large_shop(folder := Path(name), items),
            Workspace.init(name),
        )
        shop.order(**options)
        add_two_years(shop, items)
        with timed("`order` outside a workspace, without the report and workbook"):
            shelfcast.order(**options, out=folder / "plain")
        with timed("`order` inside it"):
            shop.order(**options)
        shop = Workspace(name)
        with timed("Read the proposed lines"):
            lines = shop.proposals.lines().filter(pl.col("quantity") > 0)
        with timed("Edit a line"):
            shop.proposals.edit([LineEdit(0, 12)])
        with timed("Load the run's plan, forecast and history"):
            shop.runs.latest().history("S00001"), shop.runs.latest().orders
        shop.what_if("S00002", Decision.override({"sku": "S00002"}, percent=10))
        with timed("Work an item out again"):
            shop.what_if(
                "S00001",
                Decision.setting({"sku": "S00001"}, lead_time_days=21),
                Decision.override({"sku": "S00001"}, percent=10),
            )
        with timed("List what changed"):
            shop.changes()
        with timed(f"`po approve --all` of {len(lines):,} lines, from the start of the process"):
            subprocess.run(
                [sys.executable, "-m", "shelfcast", "po", "approve", "--all"],
                cwd=name,
                check=True,
                capture_output=True,
            )
        kept = shop.runs.latest().folder
        sizes = {
            "A run's tables": kept.glob("*.*"),
            "Its stored stages": (kept / "stages").rglob("*"),
            "The database": folder.glob("*.db"),
        }
        disk = [
            {"what": what, "MB": round(sum(f.stat().st_size for f in files) / 1e6)}
            for what, files in sizes.items()
        ]
    return {"scale": pl.DataFrame(rows), "disk": pl.DataFrame(disk)}


def tables(data: Path) -> dict[str, pl.DataFrame]:
    return twelve_weeks(data) | scale()
