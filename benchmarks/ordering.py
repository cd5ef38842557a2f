"""What `simulate` finds on real sales, with two weeks' lead time and a weekly review.

python -m benchmarks.ordering DATA_FOLDER
"""

import sys
from pathlib import Path

import polars as pl

import shelfcast

SERVICE = {"orange_juice": ("store", "brand"), "m5_daily": ("item", "store")}
LEVELS = (0.9, 0.95)


def policies(folder: Path, keys: tuple[str, ...], **terms: float) -> pl.DataFrame:
    sales, items = folder / "sales.parquet", folder / "items.parquet"
    stock = pl.read_parquet(sales, columns=list(keys)).unique().with_columns(lead_time_days=14, **terms)
    return shelfcast.simulate(sales, items=items, stock=stock, id=keys).to_frame()


def service_row(name: str, level: float, found: pl.DataFrame) -> dict[str, str]:
    """Each policy's service level, with its mean stock against Shelfcast's."""
    cells = {
        row["policy"]: f"{row['service_level']:.1%} ({row['stock'] / found['stock'][0]:.2f})"
        for row in found.rows(named=True)
    }
    return {"data": name, "asked": f"{level:.0%}"} | cells


def cost_table(found: pl.DataFrame) -> pl.DataFrame:
    return found.select(
        "policy", pl.col("cost", "holding_cost", "shortage_cost").round().cast(int), "fill_rate"
    )


def tables(data: Path) -> dict[str, pl.DataFrame]:
    service = [
        service_row(name, level, policies(data / name, keys, service_level=level))
        for name, keys in SERVICE.items()
        for level in LEVELS
    ]
    costs = policies(data / "vn2_history", ("store", "product"), holding_cost=0.2, shortage_cost=1.0)
    return {"service": pl.DataFrame(service), "costs": cost_table(costs)}


if __name__ == "__main__":
    with pl.Config(tbl_rows=-1, tbl_width_chars=160):
        print(*tables(Path(sys.argv[1])).values(), sep="\n")
