"""A promotion in a planner's terms, as the plan that this shop's model can follow, and what it would do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from shelfcast.core.drivers import Kind
from shelfcast.core.errors import InputError
from shelfcast.workspace.decision import Decision
from shelfcast.workspace.runs import StoredRun
from shelfcast.workspace.what_if import what_if


@dataclass(frozen=True)
class Promotion:
    """``discount`` is the share off the regular price. ``uplift`` is the share of units that sell beyond what
    the model expects of that, as from a mailing."""

    name: str
    scope: Mapping[str, str]
    first: date
    last: date
    discount: float | None = None
    uplift: float | None = None

    def decision(self, run: StoredRun) -> Decision:
        """It also raises the shop's own promotion flag, if the sales have one."""
        if not self.discount and not self.uplift:
            raise InputError("A promotion needs a discount, an extra lift, or both.")
        if self.last < (start := run.first_day):
            raise InputError(f"The forecast starts on {start}, after this promotion ends. Check its dates.")
        values, panel = {}, run.panel
        if self.discount:
            if not panel.drivers_of(Kind.PRICE, Kind.DISCOUNT):
                raise InputError(
                    "The sales have no prices, so the effect of a discount cannot be learned. Leave the "
                    "discount blank, and give the extra lift that you expect."
                )
            values["discount"] = f"{100 * self.discount:g}%"
            values |= {flag.name: "1" for flag in panel.drivers_of(Kind.PROMOTION)[:1] if flag.known}
        if self.uplift:
            values["uplift"] = f"{100 * self.uplift:+g}%"
        return Decision.promotion(self.scope, first=self.first, last=self.last, reason=self.name, **values)

    @staticmethod
    def from_decision(decision: Decision) -> "Promotion | None":
        """None for a decision that is not one dated row of the plan."""
        if decision.kind != "plan" or not decision.first or not decision.last:
            return None
        (row,) = decision.content["rows"]
        discount, uplift = (_share(row.get(name, "")) for name in ("discount", "uplift"))
        name = decision.reason or decision.detail
        return Promotion(name, decision.scope, decision.first, decision.last, discount, uplift)


def _share(text: str) -> float | None:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else None
    except ValueError:
        return None


def effect_of(
    promotion: Decision, run: StoredRun, decisions: Sequence[Decision]
) -> list[dict[str, float | None]]:
    """Its items' totals without it and with it: those of `WhatIf`, with the orders of the whole schedule."""
    sides = []
    for trial in ((), (promotion,)):
        tried = what_if(run, [*decisions, *trial], promotion.scope, alone=True)
        plan = tried.orders
        values = plan.schedule["value"]
        bought = {
            "order_units": float(np.nansum(plan.quantities[~plan.internal])),
            "order_value": float(values.sum()) if values.count() or plan.table["unit_cost"].count() else None,
        }
        sides.append(tried.totals.drop("plan").row(-1, named=True) | bought)
    return sides
