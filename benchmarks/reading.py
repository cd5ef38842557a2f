"""Reading real exports: totals by item against plain Polars, and the time for 13 million rows."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from shelfcast.io.dataset import read_panel
from shelfcast.storage.databases import store

FEES = ["AMAZONFEE", "B", "BANK CHARGES", "C2", "CRUK", "D", "DOT", "M", "POST", "S", "m"]


def tables(data: Path, database: str | None = None) -> dict[str, pl.DataFrame]:
    with TemporaryDirectory() as folder:
        return {"totals": totals(data, Path(folder)), "timings": timings(data, Path(folder), database)}


def totals(data: Path, scratch: Path) -> pl.DataFrame:
    """Each file is read with no options. An item is right if its total lies within the reference's bounds."""
    rows = []
    for path, reference in references(data, scratch).items():
        panel = read_panel(path).panel
        read = panel.keys.select(
            key=pl.concat_str(pl.all(), separator="/"), read=np.nansum(panel.sales, axis=1)
        )
        both = reference.join(read, on="key", how="full", coalesce=True).fill_null(0)
        right = both.select(pl.col("read").is_between("least", "most").sum()).item()
        rows.append(
            {"File": path.name, "Items": len(both), "Right": right, "Units": round(both["read"].sum())}
        )
    return pl.DataFrame(rows)


def references(data: Path, scratch: Path) -> dict[Path, pl.DataFrame]:
    """For order lines, a total lies between the units paid for and those less every cancellation."""

    def bounds(rows: pl.DataFrame, key: pl.Expr, most: pl.Expr, least: pl.Expr | None = None) -> pl.DataFrame:
        sums = {"most": most.sum(), "least": (most if least is None else least).sum()}
        return rows.group_by(key=key.cast(pl.String)).agg(**sums)

    semicolon, wide, gbk = (
        data / "exports" / name
        for name in ("trendyol_semicolon.csv", "vn2_wide.csv", "mathorcup_gbk_inventory.csv")
    )
    lines = pl.read_parquet(data / "online_retail/transactions.parquet")
    lines.write_csv(scratch / "online_retail.csv")
    units, whole_days = (
        pl.col("Quantity"),
        pl.col("InvoiceDate").dt.date() < pl.col("InvoiceDate").max().dt.date(),
    )
    paid = (units > 0) & whole_days & ((pl.col("UnitPrice") > 0) | pl.col("CustomerID").is_not_null())
    cancelled = pl.col("InvoiceNo").str.starts_with("C")
    return {
        semicolon: bounds(
            pl.read_csv(semicolon, separator=";", infer_schema_length=None),
            pl.col("product_content_id"),
            pl.col("sold_count").clip(0),
        ),
        wide: bounds(
            pl.read_csv(wide), pl.format("{}/{}", "Store", "Product"), pl.sum_horizontal(pl.col("^20.*$"))
        ),
        gbk: bounds(
            pl.read_csv(gbk, encoding="gbk", infer_schema=False),
            pl.col("品类"),
            pl.col("库存量").str.strip_chars().cast(pl.Int64),
        ),
        scratch / "online_retail.csv": bounds(
            lines.with_columns(most=units * paid, least=units * (paid | cancelled)).filter(
                ~pl.col("StockCode").is_in(FEES)
            ),
            pl.col("StockCode"),
            pl.col("most"),
            pl.col("least"),
        ),
    }


def timings(data: Path, scratch: Path, database: str | None) -> pl.DataFrame:
    """A ``database`` is given the table m5_full. The CPU seconds leave out those of its server."""
    path = scratch / "m5_full.csv"
    pl.scan_parquet(data / "m5_full/sales.parquet").with_columns(pl.col("date").dt.date()).sink_csv(path)
    readers: dict[str, Callable[[Path], object]] = {"polars.read_csv": pl.read_csv, "read_panel": read_panel}
    if database:
        store(database, "benchmark", {"m5_full": pl.scan_csv(path, try_parse_dates=True)})
        readers["read_panel, PostgreSQL"] = lambda _: read_panel(f"{database}#m5_full")
    runs = []
    for name, reader in 2 * list(readers.items()):
        wall, cpu = time.perf_counter(), time.process_time()
        reader(path)
        runs.append((name, time.perf_counter() - wall, time.process_time() - cpu))
    frame = pl.DataFrame(runs, ["Reader", "Seconds", "CPU seconds"], orient="row")
    return frame.group_by("Reader", maintain_order=True).min()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--database", help="the URL of a PostgreSQL database to time as well")
    for table in tables(**vars(parser.parse_args())).values():
        print(table)


if __name__ == "__main__":
    main()
