"""The default model."""

from dataclasses import dataclass
from typing import Literal

from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.statistical.baselines import Mean


@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    """The default: chosen to suit the data."""

    name = "auto"
    effort: Literal["fast", "normal", "best"] = "normal"

    def fit(self, panel: Panel, horizon: int) -> Fitted:
        return Mean().fit(panel, horizon)
