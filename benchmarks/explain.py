"""How closely `explain` recovers a known lift and elasticity from generated sales.

python -m benchmarks.explain
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.pages import markdown
from shelfcast.core.drivers import Driver, Kind
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.explanation.effects import measure_effects, rank_drivers

LIFT, ELASTICITY = 0.6, -1.8
SEEDS = 30
SHOPS: dict[str, dict[str, Any]] = {
    "60 weekly series, 30 a week": {},
    "300 daily series, 0.7 a day": {"series": 300, "periods": 300, "level": 0.7, "freq": Freq.DAY},
    "4 weekly series, 30 a week": {"series": 4},
}


def shop(
    seed: int = 0,
    series: int = 60,
    periods: int = 104,
    level: float = 30,
    freq: Freq = Freq.WEEK,
    locked: bool = False,
) -> Panel:
    """Deals that mostly come with a price cut, a season, fading items, and a driver that is only noise."""
    random = np.random.default_rng(seed)
    shape = series, periods
    deal = random.random(shape) < 0.2
    cut = (
        0.2 * deal if locked else random.choice([0, 0.1, 0.3], shape) * (deal | (random.random(shape) < 0.2))
    )
    regular, time = random.uniform(2, 50, (series, 1)), np.arange(periods)
    base = level * (10 / regular) ** 0.5 * np.exp(random.normal(0, 0.4, (series, 1)) * time / periods)
    mean = (
        base
        * (1 + 0.3 * np.sin(2 * np.pi * time / freq.season))
        * (1 + LIFT * deal)
        * (1 - cut) ** ELASTICITY
    )
    drivers = (
        Driver("noise", Kind.OTHER, True, random.normal(size=shape).astype(np.float32)),
        Driver("price", Kind.PRICE, True, (regular * (1 - cut)).astype(np.float32)),
        Driver("deal", Kind.PROMOTION, True, deal.astype(np.float32)),
    )
    return Panel.from_arrays(random.poisson(mean * random.gamma(25, 1 / 25, shape)), freq, drivers=drivers)


def recovered(panel: Panel) -> dict[str, float]:
    effects = {row["measure"]: row for row in measure_effects(panel).to_dicts()}
    truths = {"lift": LIFT, "elasticity": ELASTICITY}
    return {
        **{name: abs(effects[name]["value"] / truth - 1) for name, truth in truths.items()},
        "covered": np.mean([effects[n]["low"] <= truth <= effects[n]["high"] for n, truth in truths.items()]),
        "noise_last": rank_drivers(panel)["driver"][-1] == "noise",
    }


def tables(data: Path | None = None) -> dict[str, pl.DataFrame]:
    """Relative errors over the seeds. No outside data is needed."""
    rows = []
    for name, size in SHOPS.items():
        found = pl.DataFrame([recovered(shop(seed, **size)) for seed in range(SEEDS)])
        errors = {
            f"{effect} error: mean, worst": f"{np.mean(values):.1%}, {np.max(values):.1%}"
            for effect in ("Lift", "Elasticity")
            for values in [found[effect.lower()].to_numpy()]
        }
        shares = {
            "Truth in the 95% interval": f"{found['covered'].to_numpy().mean():.0%}",
            "Noise ranked last": f"{found['noise_last'].sum()} of {SEEDS}",
        }
        rows.append({"Generated shop": name} | errors | shares)
    return {"explain": pl.DataFrame(rows)}


if __name__ == "__main__":
    print(markdown(tables()["explain"]))
