"""Demand with the plan's and the weekday's effects taken out, which is what features describe."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shelfcast.core.arrays import BLOCK_CELLS, Bools, Floats, Ints, by_blocks, known_mean, own_rows, ratio
from shelfcast.core.compiled import in_blocks
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.online_smoothing import Running, running_forecasts
from shelfcast.features.response.model import Response, among_substitutes
from shelfcast.features.roles import Role, roles_of
from shelfcast.features.rolling import Lookback, delayed, smooth, window_mean
from shelfcast.features.training_rows import FeatureRows

MIN_BLOCK = 64  # series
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
        prices, others = response.logs(panel, roles, horizon)
        return cls(panel, horizon, response, drivers, np.exp(prices + others), prices)

    def select(self, rows: Ints | slice) -> "Baseline":
        """Some of the series, with what the whole panel says of them."""
        drivers = {role: own_rows(values, rows) for role, values in self.drivers.items()}
        lifts = own_rows(self.lift, rows), own_rows(self.log_price_lift, rows)
        part = Baseline(self.panel.select(rows), self.horizon, self.response, drivers, *lifts)
        vars(part).update(
            rivals={role: values[rows] for role, values in self.rivals.items()},
            spreads=self.spreads,
            shop_weekday=self.shop_weekday,
        )
        return part

    @property
    def block_size(self) -> int:
        """The series whose working arrays fit in the cache together."""
        return max(BLOCK_CELLS // len(self.panel.periods), MIN_BLOCK)

    @cached_property
    def rivals(self) -> dict[Role, Floats]:
        """Each price and promotion among the series' substitutes. A price is taken against its usual one."""

        def departed(role: Role, values: Floats) -> Floats:
            def block(rows: slice) -> Floats:
                usual = smooth(values[rows], self.lookback.long) if role.is_price else 0
                return np.nan_to_num(values[rows] - usual)

            return by_blocks(block, values.shape)

        return {
            role: among_substitutes(self.panel, role, departed(role, values))
            for role, values in self.drivers.items()
            if len(values) > 1
            and (role.is_price or (role.known and role.kind is Kind.PROMOTION and not role.labels))
        }

    @cached_property
    def spreads(self) -> dict[Role, float]:
        """How far each numeric driver has moved within a series, as a standard deviation."""

        def spread(past: Floats) -> float:
            return float(np.sqrt(known_mean(((past - known_mean(past)[:, None]) ** 2).ravel(), otherwise=0)))

        numbers = (role for role in self.drivers if role.known and not (role.labels or role.is_price))
        return {role: spread(self.drivers[role][:, : len(self.panel.periods)]) for role in numbers}

    @property
    def lookback(self) -> Lookback:
        return Lookback.from_freq(self.panel.freq)

    @cached_property
    def provisional(self) -> Bools | None:
        return self.panel.suspected if self.panel.suspected.any() else None

    @cached_property
    def unplanned(self) -> Floats:
        """Demand divided by the plan's lift."""
        return self._unplanned(slice(None))

    def _unplanned(self, rows: slice) -> Floats:
        lift = own_rows(self.lift, rows)[:, : len(self.panel.periods)]
        return np.asarray(self.panel.demand[rows].astype(np.float32) / lift)

    @cached_property
    def unit(self) -> Floats:
        """Per series, a quantity small enough to be noise."""
        return _unit(self.unplanned, self.panel.is_integer)

    @cached_property
    def shop_weekday(self) -> Floats | None:
        """For daily data, one row: how all series stood on each day against their last four weeks."""
        if self.panel.freq is not Freq.DAY:
            return None

        def sums(rows: slice) -> Floats:
            unplanned = self._unplanned(rows)
            level, weight = _month_level(unplanned, _unit(unplanned, self.panel.is_integer[rows]))
            return np.array([np.nansum(each, axis=0) for each in (unplanned / level * weight, weight)], float)

        return ratio(*np.sum(in_blocks(sums, len(self.panel), self.block_size), axis=0))[None]

    @cached_property
    def weekday(self) -> Floats | None:
        """For daily data, the factor of each day's weekday as estimated on that day."""
        if self.shop_weekday is None:
            return None
        level, weight = _month_level(self.unplanned, self.unit)
        own, pooled = (
            np.nan_to_num(smooth(each, WEEKDAY_HALF_LIFE, 7), nan=1)
            for each in (self.unplanned / level, self.shop_weekday)
        )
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


def _unit(unplanned: Floats, is_integer: Bools) -> Floats:
    typical = known_mean(unplanned, otherwise=0)
    return np.where(is_integer | (typical == 0), 1, typical / 10).astype(np.float32)


def _month_level(unplanned: Floats, unit: Floats) -> tuple[Floats, Floats]:
    """The mean of the last four weeks, and what each day counts for among all series."""
    level = window_mean(unplanned, 28) + unit[:, None] / 20
    return level, np.sqrt(level) * ~np.isnan(unplanned)
