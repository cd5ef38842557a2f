"""What the user asks of an allocation, beyond what the stock file says item by item."""

from datetime import date

from pydantic import Field

from shelfcast.core.options import Options

DEFAULT_TRANSFER_SHARE = 0.05  # of the price: about what it costs to pick, pack and post a garment
DEFAULT_TRANSFER_DAYS = 2.0


class SeasonOptions(Options):
    """What `allocate` and `markdown` share."""

    as_of: date | None = Field(
        default=None, description="The day of the stock count, when the sales are older."
    )
    size_runs: bool = Field(
        default=True, description="A style sells less in a store as its core sizes run out there."
    )


class AllocationOptions(SeasonOptions):
    """
    >>> AllocationOptions(transfer_cost=2).transfer_cost
    2.0
    """

    transfer_cost: float | None = Field(
        default=None,
        ge=0,
        allow_inf_nan=False,
        description="What it costs to move a unit. Default: 5% of its price between stores, and nothing "
        "from a warehouse.",
    )
    transfer_days: float | None = Field(
        default=None,
        ge=0,
        le=365,
        description="Days until a move is on sale. Default: a store's lead time from its warehouse, or 2.",
    )
    reserve: float = Field(
        default=0, ge=0, le=1, description="The share of a warehouse's stock that is not to be sent today."
    )
    keep_back: bool = Field(
        default=True, description="Leave stock where it is if a later allocation will place it better."
    )
    deliveries_until: date | None = Field(
        default=None, description="Also send on what reaches a warehouse by this day. Default: today."
    )
