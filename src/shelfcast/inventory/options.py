"""What the user asks of an order run, beyond what the stock file says item by item."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from shelfcast.core.errors import InputError

DEFAULT_SERVICE_LEVEL = 0.95


@dataclass(frozen=True, kw_only=True)
class OrderOptions:
    """Settings for all items. A value in the stock file outranks them for its row.

    service_level:  the chance of no stock-out in a review cycle; 0.95 if nothing else sets a target.
    fill_rate:      the share of demand to serve from the shelf, in place of a service level.
    backorders:     unmet demand waits for the next delivery, rather than being lost.
    safety_stock:   "forecast" reads the forecast's own distribution; "normal" is the textbook formula.
    as_of:          the day of the stock count and the order, when the sales export is older.
    cover:          the first and last day of a season that one buy has to serve.
    budget:         the most to spend, at unit cost, on the orders of one review cycle.
    storage:        the most room that stock may take, in the stock file's ``volume`` or else in units.
    schedule:       how many periods of orders to plan; by default, enough to weigh order costs.
    time_limit:     seconds for the integer programme.
    tune:           with costs, adjust the buffer by replaying the history.

    >>> OrderOptions(service_level=0.9).service_level
    0.9
    """

    service_level: float | None = None
    fill_rate: float | None = None
    backorders: bool = False
    safety_stock: Literal["forecast", "normal"] = "forecast"
    as_of: date | None = None
    cover: tuple[date, date] | None = None
    budget: float | None = None
    storage: float | None = None
    schedule: int | None = None
    time_limit: float = 60.0
    tune: bool = True

    def __post_init__(self) -> None:
        for option, share in (("--service-level", self.service_level), ("--fill-rate", self.fill_rate)):
            if share is not None and not 0 < share < 1:
                raise InputError(f"{option} is {share:g}. Give a share above 0 and below 1, such as 0.95.")
        if self.service_level is not None and self.fill_rate is not None:
            raise InputError("Both --service-level and --fill-rate are given. Keep one of the two targets.")
        if self.safety_stock not in ("forecast", "normal"):
            raise InputError(f"--safety-stock is {self.safety_stock!r}. Choose forecast or normal.")
        for option, limit in (("--budget", self.budget), ("--storage", self.storage)):
            if limit is not None and not 0 <= limit < float("inf"):
                raise InputError(f"{option} is {limit:g}. Give a number of 0 or more, or leave it out.")
        for option, amount in (("--schedule", self.schedule), ("--time-limit", self.time_limit)):
            if amount is not None and not amount > 0:
                raise InputError(f"{option} is {amount:g}. Give a number above 0.")
        if self.cover and self.cover[0] > self.cover[1]:
            raise InputError(f"--cover runs from {self.cover[0]} back to {self.cover[1]}. Swap the dates.")
