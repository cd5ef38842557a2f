"""A generated fast-fashion chain, in which every article sells for twelve weeks and is then gone."""

from datetime import date

import numpy as np
import polars as pl

from shelfcast.core.periods import Freq, Periods

LIFE = 12
CLOCK = Periods(Freq.WEEK, date(2023, 1, 2), 170)
# Each category's weekly units, its price, and the week of the year in which its launches do best.
CATEGORIES = {
    "Coat": (25, 129, 42),
    "Dress": (45, 59, 20),
    "Jumper": (50, 49, 44),
    "Shirt": (35, 39, 12),
    "Skirt": (25, 35, 18),
    "T-shirt": (70, 15, 22),
    "Trousers": (40, 45, 36),
}
FABRICS = {"Cotton": 1.1, "Denim": 1.2, "Linen": 1.0, "Polyester": 0.7, "Viscose": 0.9, "Wool": 1.3}
COLOURS = ("Beige", "Black", "Blue", "Green", "Grey", "Pink", "Red", "White")  # none sells better


def generate_launches(count: int = 2000, seed: int = 0) -> dict[str, pl.DataFrame]:
    """The ``sales`` and ``items`` of ``count`` articles launched over three years.

    Category, fabric and the time of year move sales, colour does not, and most is luck.

    >>> generate_launches(10)["items"].columns
    ['article', 'category', 'fabric', 'colour', 'price', 'launch_date']
    """
    random, weeks, ages = np.random.default_rng(seed), np.arange(len(CLOCK) - LIFE + 1), np.arange(LIFE)
    opening = np.cos(4 * np.pi * (weeks - 5) / 52)  # a season opens with many articles, which start slowly
    drops = (1 + 0.8 * opening) * random.lognormal(0, 0.5, len(weeks))
    launch = random.choice(weeks, count, p=drops / drops.sum())
    category, fabric = (random.integers(len(table), size=count) for table in (CATEGORIES, FABRICS))
    rate, price, peak = np.array(list(CATEGORIES.values()))[category].T
    fit = 0.25 * np.cos(2 * np.pi * (launch - peak) / 52) - 0.2 * opening[launch]
    luck = random.normal(0, 0.12, len(weeks))[launch] + random.normal(0, 0.5, count)
    level = np.log(rate * np.array(list(FABRICS.values()))[fabric]) + fit + luck
    slope = -0.1 + 0.07 * opening[launch] + random.normal(0, 0.05, count)
    at = launch[:, None] + ages
    path = slope[:, None] * (ages - 3) - 0.5 * (ages == 0) + random.normal(0, 0.12, at.shape).cumsum(axis=1)
    calendar = random.normal(0, 0.15, 52)[at % 52] + random.normal(0, 0.2, at.shape)
    articles = pl.Series("article", [f"A{number:05}" for number in range(count)])
    sales = {
        "article": articles.gather(np.repeat(np.arange(count), LIFE)),
        "date": CLOCK.dates(at.ravel()),
        "sales": random.poisson(np.exp(level[:, None] + path + calendar)).ravel(),
    }
    items = {
        "article": articles,
        "category": np.array(list(CATEGORIES))[category],
        "fabric": np.array(list(FABRICS))[fabric],
        "colour": random.choice(COLOURS, count),
        "price": np.round(price * random.lognormal(0, 0.2, count)),
        "launch_date": CLOCK.dates(launch),
    }
    return {"sales": pl.DataFrame(sales), "items": pl.DataFrame(items)}
