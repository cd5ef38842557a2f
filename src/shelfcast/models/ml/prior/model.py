"""The model `prior`."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import numpy as np

from shelfcast.core.arrays import Floats, Ints, own_rows
from shelfcast.core.compiled import in_blocks
from shelfcast.core.distribution import LEVELS
from shelfcast.core.forecast import AR_COEFFICIENT, Forecast
from shelfcast.core.model import Fitted, Model
from shelfcast.core.panel import Panel
from shelfcast.features.current_season import followed_seasons
from shelfcast.features.named_seasons import OFF_SEASON
from shelfcast.features.related import related_columns
from shelfcast.features.response.model import Response
from shelfcast.features.roles import Role, roles_of
from shelfcast.models.ml.prior.history import ExposureHistory
from shelfcast.models.ml.prior.hurdle import hurdle_grid
from shelfcast.models.ml.prior.inputs import Inputs, inputs_of
from shelfcast.models.ml.prior.network import Weights, forward

WEIGHTS_FILE = "weights.npz"
ROWS_AT_ONCE = 4096  # series times periods ahead


@dataclass(frozen=True, kw_only=True)
class Prior(Model):
    """A network pretrained on generated shops, for short, sparse and seasonal histories too.

    Only the response to the plan, and which series are related, are learned from the shop.
    With ``plan=False``, prices, promotions and events are left out.

    >>> panel = Panel.from_arrays([[100, 300, 200, 100] * 5], "quarter")
    >>> Prior().fit(panel, 2).predict(panel).mean[0].round(-2).tolist()
    [100.0, 300.0]
    """

    name = "prior"
    uses = ("season", "plan", "attributes")
    trust_in_backtests = 0.4
    forecasts_totals = True
    slow_to_predict = True
    plan: bool = True

    def fit(self, panel: Panel, horizon: int, response: Response | None = None) -> "FittedPrior":
        """``response`` is that of this panel, if another model has fitted it already."""
        roles = tuple(role for role in roles_of(panel) if role.known and self.plan)
        fitted = FittedPrior(horizon, roles, response or Response.fit(panel, roles), ())

        def residuals(rows: Ints) -> Floats:
            lifts = (own_rows(lift, rows) for lift in fitted.lifts(panel))
            return ExposureHistory.from_panel(panel.select(rows), horizon, *lifts).residuals()

        return replace(fitted, related=related_columns(panel, residuals))


@dataclass(frozen=True, eq=False)
class FittedPrior(Fitted):
    horizon: int
    roles: tuple[Role, ...]
    response: Response
    related: tuple[str, ...]

    def lifts(self, panel: Panel) -> tuple[Floats, Floats]:
        return self.response.logs(panel, self.roles, self.horizon)

    def history(self, panel: Panel) -> ExposureHistory:
        return ExposureHistory.from_panel(panel, self.horizon, *self.lifts(panel))

    def inputs(self, panel: Panel) -> Inputs:
        history, named = self.history(panel), followed_seasons(panel, self.horizon)
        groupings = [panel.groups([name]) for name in self.related if name in panel.items.columns]
        inputs = inputs_of(history, groupings)
        if len(named):  # apart from the others, whose season they would otherwise be given as well
            season = np.nan_to_num(named.factors, nan=1)
            resting = season[:, -history.count - self.horizon : -self.horizon] < OFF_SEASON
            own = inputs_of(history.select(named.rows).with_zeros(resting), [], season)
            for values, replacing in zip(inputs, own, strict=True):
                values[named.rows] = replacing
        return inputs

    def predict(self, panel: Panel) -> Forecast:
        inputs, networks = self.inputs(panel), pretrained_networks()
        sold, is_integer = (panel.demand > 0).any(axis=1), panel.is_integer
        anchor = np.where(panel.started, inputs.noise[:, -1] * sold, np.nan)[:, None]
        mean, ar_share = np.empty((2, len(panel), self.horizon))
        grid = np.empty((*mean.shape, len(LEVELS)), np.float32)

        def forecast(rows: slice) -> None:
            out = forward(networks, Inputs(*(values[rows].astype(np.float32) for values in inputs)))
            mean[rows], ar_share[rows] = anchor[rows] * np.exp(out.mean), out.ar_share
            grid[rows] = hurdle_grid(out.purchases, out.sizes, anchor[rows, 0], is_integer[rows])

        in_blocks(forecast, len(panel), max(ROWS_AT_ONCE // self.horizon, 1))
        return replace(
            Forecast.from_grid(panel, mean, grid),
            ar_share=ar_share,
            ar_coefficient=AR_COEFFICIENT[panel.freq],
        )


@cache
def pretrained_networks() -> list[Weights]:
    """The file holds each layer's weights for all the networks, which are its first axis."""
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        layers = {name: stored[name].astype(np.float32) for name in stored}
    return [dict(zip(layers, each, strict=True)) for each in zip(*layers.values(), strict=True)]
