"""What the user asks of a markdown plan."""

from typing import Any

from pydantic import Field, field_validator

from shelfcast.core.options import Listed
from shelfcast.inventory.allocation.options import SeasonOptions

MAX_STEPS = 12  # the search tries every choice of steps


class MarkdownOptions(SeasonOptions):
    """
    >>> MarkdownOptions(ladder="50%, 20%").ladder
    (0.0, 0.2, 0.5)
    """

    ladder: Listed[float | str] = Field(
        default=(0.0, 0.2, 0.3, 0.5), description="The discounts off the full price that may be given."
    )
    max_changes: int = Field(
        default=3, ge=0, description="The most price cuts in a style's season, with those already made."
    )
    floor: float = Field(
        default=0,
        ge=0,
        allow_inf_nan=False,
        description="The lowest price as a share of the unit cost: 1 never sells under cost.",
    )
    by_store: bool = Field(default=False, description="Give each store its own prices.")
    elasticity: float | None = Field(
        default=None,
        ge=-10,
        le=0,
        description="The price response, such as -2.5, in place of the one learned from the history.",
    )
    recent_pace: bool = Field(
        default=True,
        description="With under two years of history, move each style's forecast towards its recent sales, "
        "along the shop's life cycle.",
    )

    @property
    def discounts(self) -> list[float]:
        return [float(step) for step in self.ladder]

    @field_validator("ladder")
    @classmethod
    def _as_shares(cls, steps: Any) -> tuple[float, ...]:
        """They may be written 0.2, 20% or 20."""
        try:
            numbers = [float(str(step).removesuffix("%")) for step in steps]
        except ValueError:
            numbers = [-1]
        shares = {
            n / 100 if n > 1 or "%" in str(step) else n for n, step in zip(numbers, steps, strict=False)
        }
        if not all(0 <= share < 1 for share in shares) or not 0 < len(shares - {0}) <= MAX_STEPS:
            raise ValueError(f"Give from 1 to {MAX_STEPS} discounts under 100%, such as 0,0.2,0.3,0.5")
        return tuple(sorted(shares | {0.0}))
