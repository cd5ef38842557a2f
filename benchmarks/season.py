"""Allocation and markdowns: in simulated seasons, on small cases, at scale, and against real price cuts.

python -m benchmarks DATA_FOLDER season
"""

from pathlib import Path

import polars as pl

from benchmarks.fashion_season import held_out_cuts, scale, seasons, small_cases


def tables(data: Path) -> dict[str, pl.DataFrame]:
    found = {
        "scale": scale.timings(),
        "small cases": small_cases.gaps(),
        "cuts": held_out_cuts.held_out(data),
    }
    for name, play in seasons.EXPERIMENTS.items():
        found[name] = seasons.compared([play(seed) for seed in seasons.SEEDS])
    return found
