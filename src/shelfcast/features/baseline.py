"""Demand with the plan's and the weekday's effects taken out, which is what features describe."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import Bools, Floats, group_sums, known_mean, ratio
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.online_smoothing import Running, running_forecasts
from shelfcast.features.response.model import Response
from shelfcast.features.roles import Role, roles_of
from shelfcast.features.rolling import Lookback, delayed, smooth, window_mean
from shelfcast.features.training_rows import FeatureRows

HELD_BACK = 0.3  # the share of a price's log lift that the anchor leaves for the models to add
SMOOTHED_SHARES = 0.3, 0.65  # of the smoothed forecast in the anchor: at least, and more for a trusted season
WEEKDAY_HALF_LIFE = 16  # weeks
WEEKDAY_TRUST = 3.0  # the daily sales at which a series' own weekday pattern counts as much as everyone's


@dataclass(frozen=True, eq=False)
class Baseline:
    """Arrays are float32, series by periods. ``drivers`` and the lifts run on through the horizon."""

    panel: Panel
    horizon: int
    response: Response
    drivers: dict[Role, Floats]
    lift: Floats
    log_price_lift: Floats

    @classmethod
    def fit(cls, panel: Panel, horizon: int, groups: tuple[str, ...]) -> "Baseline":
        """With the drivers that these ``groups`` of features read, and the panel's response to them."""
        roles = tuple(r for r in roles_of(panel) if ("plan" if r.known else "past drivers") in groups)
        return cls.from_panel(panel, horizon, roles, Response.fit(panel, roles))

    @classmethod
    def from_panel(
        cls, panel: Panel, horizon: int, roles: tuple[Role, ...], response: Response
    ) -> "Baseline":
        drivers = {role: role.values(panel, horizon) for role in roles}
        prices, others = response.logs(panel, drivers, len(panel.periods) + horizon)
        return cls(panel, horizon, response, drivers, np.exp(prices + others), prices)

    def select(self, rows: slice) -> "Baseline":
        """Some of the series, with what the whole panel says of them. Its arrays are views."""

        def own(values: Floats) -> Floats:
            return values if len(values) == 1 else values[rows]

        drivers = {role: own(values) for role, values in self.drivers.items()}
        lifts = {"lift": own(self.lift), "log_price_lift": own(self.log_price_lift)}
        part = Baseline(self.panel.select(rows), self.horizon, self.response, drivers, **lifts)
        for name in ("unit", "weekday", "demand", "level", "surprise"):
            vars(part)[name] = None if (values := getattr(self, name)) is None else values[rows]
        states = {name: getattr(self.running, name)[rows] for name in ("level", "trend", "season", "trust")}
        vars(part)["running"] = replace(self.running, **states)
        return part

    @property
    def lookback(self) -> Lookback:
        return Lookback.from_freq(self.panel.freq)

    @cached_property
    def provisional(self) -> Bools | None:
        return self.panel.suspected if self.panel.suspected.any() else None

    @cached_property
    def unplanned(self) -> Floats:
        """Demand divided by the plan's lift."""
        return self.panel.demand.astype(np.float32) / self.lift[:, : len(self.panel.periods)]

    @cached_property
    def unit(self) -> Floats:
        """Per series, a quantity small enough to be noise."""
        typical = known_mean(self.unplanned, otherwise=0)
        return np.where(self.panel.is_integer | (typical == 0), 1, typical / 10).astype(np.float32)

    @cached_property
    def weekday(self) -> Floats | None:
        """For daily data, the factor of each day's weekday as estimated on that day."""
        if self.panel.freq is not Freq.DAY:
            return None
        level = window_mean(self.unplanned, 28) + self.unit[:, None] / 20
        everyone, weight = np.zeros(len(level), np.int64), np.sqrt(level) * ~np.isnan(self.unplanned)
        relative = self.unplanned / level
        pooled = ratio(group_sums(relative * weight, everyone), group_sums(weight, everyone))
        own, pooled = (np.nan_to_num(smooth(x, WEEKDAY_HALF_LIFE, 7), nan=1) for x in (relative, pooled))
        weeks = np.minimum(np.cumsum(weight > 0, axis=1, dtype=np.float32) / 7, WEEKDAY_HALF_LIFE)
        evidence = np.nan_to_num(level / self.unit[:, None]) * weeks / WEEKDAY_HALF_LIFE
        trust = evidence / (evidence + WEEKDAY_TRUST) * weeks / (weeks + 1)
        return np.asarray(np.maximum(trust * own + (1 - trust) * pooled, 0.1))

    @cached_property
    def demand(self) -> Floats:
        return self.unplanned if self.weekday is None else self.unplanned / self.weekday

    def mean(self, half_life: float) -> Floats:
        return smooth(self.demand, half_life, provisional=self.provisional)

    @cached_property
    def level(self) -> Floats:
        """A steady, positive estimate of the baseline at each period: the scale of all features."""
        short, medium, long = map(self.mean, self.lookback.half_lives[2:5])
        return np.asarray((short + medium + long) / 3 + self.unit[:, None] / 50)

    @cached_property
    def surprise(self) -> Floats:
        """Each period's baseline demand over the level before it, less 1."""
        return np.minimum(self.demand / delayed(self.level, 1) - 1, 10)

    @cached_property
    def running(self) -> Running:
        """Exponential smoothing, with suspected stock-outs as the zeros they first seemed to be."""
        demand = self.demand if self.provisional is None else np.where(self.provisional, 0, self.demand)
        return running_forecasts(demand, 1 if self.weekday is not None else self.panel.freq.season)

    def anchor(self, rows: FeatureRows) -> Floats:
        """A first guess at each row's demand: between the level and the smoothed forecast, lifted."""
        level = rows.at_origin(self.level)
        smoothed = self.running.forecast(rows.series, rows.origin, rows.step)
        trust = rows.at_origin(self.running.trust) * (self.running.cycle > 1)
        share = SMOOTHED_SHARES[0] + SMOOTHED_SHARES[1] * trust**2
        # Models may only add to the effect of a price, so the anchor holds back a part of it.
        cut = rows.at_target(self.log_price_lift) - rows.at_origin(
            smooth(self.log_price_lift, self.lookback.long)
        )
        return np.asarray(
            (share * smoothed + (1 - share) * level) * self.factor(rows) * np.exp(-HELD_BACK * cut)
        )

    def factor(self, rows: FeatureRows) -> Floats:
        """What turns a baseline into demand in each row's target period."""
        weekday = (
            1 if self.weekday is None else np.nan_to_num(rows.at(self.weekday, rows.cycles_back(7)), nan=1)
        )
        return rows.at_target(self.lift) * weekday
