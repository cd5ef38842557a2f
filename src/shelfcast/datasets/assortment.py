"""What the generated shop sells: fashion collections and basics everywhere, and homeware online."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

ONLINE = "Online"
STORES = {"Milan": 1.0, "Turin": 0.6, ONLINE: 1.5}
SIZES = {"S": 0.26, "M": 0.44, "L": 0.30}
COLOURS = {"Black": 1.3, "Navy": 1.1, "White": 1.0, "Camel": 0.9, "Red": 0.7, "Olive": 0.6}
FABRICS = {"Cotton": 1.0, "Linen": 1.25, "Wool": 1.2, "Polyester": 0.65}
LIFE = timedelta(weeks=24)


@dataclass(frozen=True)
class Category:
    """``rate`` is a style's weekly units in one colour and one store; ``peak`` its best week of the year."""

    name: str
    supplier: str
    price: float
    rate: float
    peak: int
    swing: float
    elasticity: float
    pack: int = 1


DRESSES = Category("Dresses", "Prato Knit & Weave", 79, 30, 25, 0.3, 1.8, pack=3)
COATS = Category("Coats", "Porto Outerwear", 169, 20, 48, 0.4, 1.6, pack=2)
KNITWEAR = Category("Knitwear", "Prato Knit & Weave", 59, 34, 50, 0.35, 1.7, pack=3)
TSHIRTS = Category("T-shirts", "Izmir Jersey", 19, 60, 27, 0.35, 2.0, pack=6)
JEANS = Category("Jeans", "Izmir Jersey", 69, 26, 41, 0.12, 1.4, pack=4)
KITCHEN = Category("Kitchen", "Ningbo Home", 24, 55, 49, 0.25, 2.4, pack=12)
BEDROOM = Category("Bedroom", "Veneto Linens", 49, 28, 2, 0.3, 2.0, pack=4)
CATEGORIES = (DRESSES, COATS, KNITWEAR, TSHIRTS, JEANS, KITCHEN, BEDROOM)

_HOMEWARE = {
    KITCHEN: ("Moka pot", "Chef's knife", "Stoneware mug", "Cast iron pan", "Pepper mill", "Tea towel set"),
    BEDROOM: (
        "Duvet cover",
        "Fitted sheet",
        "Feather pillow",
        "Wool throw",
        "Bedside lamp",
        "Pillowcase pair",
    ),
}
# The drops of each year: month, day, category, the fabrics to choose from, and the cut.
_DROPS = (
    (3, 10, DRESSES, ("Linen", "Cotton", "Polyester"), "midi dress"),
    (4, 21, DRESSES, ("Linen", "Cotton", "Polyester"), "wrap dress"),
    (8, 25, KNITWEAR, ("Wool", "Cotton", "Polyester"), "crew jumper"),
    (10, 12, COATS, ("Wool", "Polyester"), "long coat"),
)


def assortment(first: date, last: date, random: np.random.Generator) -> pl.DataFrame:
    """A row per store and item, with its attributes and its hidden weekly ``rate``.

    The last collection launches after ``last``, so it has no sales yet.
    """
    items = pl.DataFrame([*_basics(random), *_collections(first, last, random), *_homeware(random)])
    stores = pl.DataFrame({"store": list(STORES), "footfall": list(STORES.values())})
    carried = (pl.col("store") == ONLINE) | (pl.col("department") == "Fashion")
    series = stores.join(items, how="cross").filter(carried).sort("store", "sku")
    local_taste = random.lognormal(0, 0.12, len(series))
    return series.with_columns(rate=pl.col("rate") * pl.col("footfall") * local_taste).drop("footfall")


def _basics(random: np.random.Generator) -> Iterator[dict[str, object]]:
    yield from _variants("TS100", TSHIRTS, "Cotton", "T-shirt", ["Black", "White", "Navy"], None, random)
    yield from _variants("JE200", JEANS, "Cotton", "straight jeans", ["Black", "Navy"], None, random)


def _collections(first: date, last: date, random: np.random.Generator) -> Iterator[dict[str, object]]:
    for year in range(first.year, last.year + 1):
        for number, (month, day, category, fabrics, cut) in enumerate(_DROPS, 1):
            launch = date(year, month, day) - timedelta(days=date(year, month, day).weekday())
            colours = random.choice(list(COLOURS), 2, replace=False).tolist()
            style = f"{category.name[:2].upper()}{year % 100}{number}"
            if launch >= first:
                yield from _variants(
                    style, category, str(random.choice(fabrics)), cut, colours, launch, random
                )


def _variants(
    style: str,
    category: Category,
    fabric: str,
    cut: str,
    colours: list[str],
    launch: date | None,
    random: np.random.Generator,
) -> Iterator[dict[str, object]]:
    appeal = category.rate * FABRICS[fabric] * random.lognormal(0, 0.18)
    for colour in colours:
        for size, share in SIZES.items():
            yield {
                "sku": f"{style}-{colour.upper()}-{size}",
                "description": f"{colour} {fabric.lower()} {cut}",
                "department": "Fashion",
                "category": category.name,
                "style": style,
                "colour": colour,
                "size": size,
                "fabric": fabric,
                "launch_date": launch,
                "end_date": launch and launch + LIFE - timedelta(days=1),
                "price": category.price + 10 * (fabric in ("Linen", "Wool")),
                "rate": appeal * COLOURS[colour] * share,
            }


def _homeware(random: np.random.Generator) -> Iterator[dict[str, object]]:
    for category, names in _HOMEWARE.items():
        for number, name in enumerate(names, 1):
            code = f"{category.name[:2].upper()}{number:03}"
            yield {
                "sku": code,
                "description": name,
                "department": "Home",
                "category": category.name,
                "style": code,
                "price": round(category.price * random.lognormal(0, 0.35)),
                "rate": category.rate * random.lognormal(0, 0.6),
            }
