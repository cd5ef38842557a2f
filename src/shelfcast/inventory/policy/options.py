"""What the user asks of an order run, beyond what the stock file says item by item."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option
from shelfcast.core.options import Options

DEFAULT_SERVICE_LEVEL = 0.95


def _as_span(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        first, last = (date.fromisoformat(part.strip()) for part in value.split(":"))
    except ValueError:
        raise InputError(
            f"{option('cover')} is {value!r}. Give two dates, such as 2025-03-01:2025-08-31."
        ) from None
    return first, last


class PolicyOptions(Options):
    """What `order` and `simulate` share. A target in the stock file outranks these for its row.

    >>> PolicyOptions(service_level=0.9).service_level
    0.9
    """

    service_level: float | None = Field(
        default=None, description="The chance of no stock-out in a review cycle. Default: 0.95."
    )
    fill_rate: float | None = Field(
        default=None, description="The share of demand to serve from stock, in place of a service level."
    )
    backorders: bool = Field(default=False, description="Unmet demand waits for stock and is not lost.")
    safety_stock: Literal["forecast", "normal"] = Field(
        default="forecast", description="Use the forecast's own distribution, or the textbook normal formula."
    )
    budget: float | None = Field(
        default=None, ge=0, allow_inf_nan=False, description="The most to spend in each review cycle."
    )
    storage: float | None = Field(
        default=None,
        ge=0,
        allow_inf_nan=False,
        description="Room for stock: in the stock file's volume, or else in units.",
    )
    time_limit: float = Field(default=60.0, gt=0, description="Seconds for the integer programme.")
    tune: bool = Field(default=True, description="Adjust safety stocks by replaying the history.")

    @property
    def limited(self) -> bool:
        return self.budget is not None or self.storage is not None

    @model_validator(mode="after")
    def _check_targets(self) -> Self:
        for name, share in (("service_level", self.service_level), ("fill_rate", self.fill_rate)):
            if share is not None and not 0 < share < 1:
                raise InputError(
                    f"{option(name)} is {share:g}. Give a share above 0 and below 1, such as 0.95."
                )
        if self.service_level is not None and self.fill_rate is not None:
            raise InputError(
                f"Both {option('service_level')} and {option('fill_rate')} are given. Keep one of the two "
                "targets."
            )
        return self


class OrderOptions(PolicyOptions):
    """The policy, and what concerns one day's order alone.

    >>> OrderOptions(cover="2025-03-01:2025-08-31").cover[1]
    datetime.date(2025, 8, 31)
    """

    as_of: date | None = Field(
        default=None, description="The day of the stock count and the order, when the sales are older."
    )
    cover: Annotated[tuple[date, date] | str | None, BeforeValidator(_as_span)] = Field(
        default=None, description="FROM:TO, the first and last day of a season that one buy has to serve."
    )
    transfers: bool = Field(
        default=True, description="Move a store's spare stock to others of its warehouse before buying more."
    )
    transfer_cost: float | None = Field(
        default=None,
        ge=0,
        allow_inf_nan=False,
        description="What it costs to move a unit between stores. An item that costs less is bought instead.",
    )

    @property
    def season(self) -> tuple[date, date] | None:
        return self.cover if isinstance(self.cover, tuple) else None

    @model_validator(mode="after")
    def _check_season(self) -> Self:
        if self.season and self.season[0] > self.season[1]:
            raise InputError(
                f"{option('cover')} runs from {self.season[0]} back to {self.season[1]}. Swap the dates."
            )
        return self
