"""One input of a learned model."""

from dataclasses import dataclass

from shelfcast.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Feature:
    """A value per row, NaN where there is none.

    A categorical feature has ``labels`` codes from 0. A ``price`` feature rises with the series' own price
    in the target period, and is the only kind that may depend on it: models let demand only fall with it.
    """

    name: str
    values: Floats
    labels: int = 0
    price: bool = False
