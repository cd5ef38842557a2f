"""Features of the plan (prices, promotions, events) and of drivers known only for the past."""

from collections.abc import Iterator

import numpy as np

from shelfcast.core.arrays import Floats, ratio, widen
from shelfcast.core.drivers import Kind, regular_price
from shelfcast.core.states import State
from shelfcast.features.baseline import Baseline
from shelfcast.features.feature import Feature
from shelfcast.features.roles import Role
from shelfcast.features.rolling import log_ratio, periods_since, smooth
from shelfcast.features.training_rows import FeatureRows

SWITCHES = (Kind.PROMOTION, Kind.EVENT, Kind.OPEN)


def plan_features(baseline: Baseline, rows: FeatureRows) -> Iterator[Feature]:
    cut = rows.at_origin(smooth(baseline.log_price_lift, baseline.lookback.long)) - rows.at_target(
        baseline.log_price_lift
    )
    yield Feature("price, by its usual effect", cut / 3, price=True)  # on the scale of a log price
    other = np.log(baseline.lift) - baseline.log_price_lift
    yield Feature("lift", rows.at_target(other) - rows.at_origin(smooth(other, baseline.lookback.long)))
    for role, values in baseline.drivers.items():
        if role.is_price:
            yield from _price(role, baseline, values, rows)
        elif role.labels:
            yield Feature(role.name, rows.at_target(values), labels=len(role.labels))
            yield from _timing(role.name, values > 0, rows, baseline.lookback.window)
        elif role.known:
            yield from _number(role, baseline, values, rows)


def _price(role: Role, baseline: Baseline, prices: Floats, rows: FeatureRows) -> Iterator[Feature]:
    """``prices`` are logarithms. Each feature is this price against another, so a cut never raises one."""
    name = role.name
    price, regular = rows.at_target(prices), regular_price(prices, baseline.panel.freq)
    recent = rows.at_origin(smooth(prices, baseline.lookback.medium))
    yield Feature(f"{name} against regular", price - rows.at_origin(regular), price=True)
    yield Feature(f"{name} against recent", price - recent, price=True)
    usual = rows.at_origin(smooth(prices, baseline.lookback.half_lives[-1]))
    yield Feature(f"{name} against usual", price - usual, price=True)
    yield Feature(f"{name} regular against usual", rows.at_origin(regular) - usual)
    yield Feature(f"{name} against previous", price - rows.at(prices, rows.target - 1), price=True)
    yield Feature(f"{name} at origin", rows.at_origin(prices - regular))
    yield Feature(f"{name} lately", recent - rows.at_origin(regular))
    if role in baseline.rivals:
        yield Feature(f"{name} against rivals", rows.at_target(baseline.rivals[role]), price=True)
    yield Feature(f"{name} own slope", _own_slope(baseline, prices, rows, scale=0.1))


def _number(role: Role, baseline: Baseline, values: Floats, rows: FeatureRows) -> Iterator[Feature]:
    name, now = role.name, rows.at_target(values)
    change = now - rows.at_origin(smooth(values, baseline.lookback.medium))
    yield Feature(name, now)
    yield Feature(f"{name} against recent", change)
    yield Feature(f"{name} before", rows.at(values, rows.target - 1))
    yield Feature(f"{name} after", rows.at(values, rows.target + 1))
    if role.kind is Kind.OPEN:
        yield from _timing(name, values == 0, rows, baseline.lookback.window)
        return
    if role.kind in SWITCHES:
        yield from _timing(name, values > 0, rows, baseline.lookback.window)
    if role in baseline.rivals:
        yield Feature(f"{name} among rivals", rows.at_target(baseline.rivals[role]))
    yield Feature(f"{name} own effect", change * _own_slope(baseline, values, rows, baseline.spreads[role]))


def _timing(name: str, active: np.ndarray, rows: FeatureRows, most: int) -> Iterator[Feature]:
    """How long the driver has been on (positive) or off (negative), and how soon it next changes."""
    for label, order in ("for", 1), ("still", -1):
        switch = active[:, ::order]
        run = np.fmin(
            np.where(switch, periods_since(~switch), periods_since(switch)), most if order > 0 else 3
        )
        yield Feature(f"{name} {label}", rows.at_target((np.log1p(run) * (2 * switch - 1))[:, ::order]))


def _own_slope(baseline: Baseline, values: Floats, rows: FeatureRows, scale: float) -> Floats:
    """This series' answer to the driver beyond the common lift, shrunk where the driver barely moved."""
    history, half_life = len(baseline.panel.periods), baseline.lookback.half_lives[-1]
    response = log_ratio(baseline.surprise + 1, 1)
    moves = (values - smooth(values, baseline.lookback.medium))[:, :history] + 0 * response
    response -= smooth(response, half_life)
    covariance, variance = (rows.at_origin(smooth(moves * other, half_life)) for other in (response, moves))
    return ratio(covariance, variance + scale**2 / 2)


def past_features(baseline: Baseline, rows: FeatureRows) -> Iterator[Feature]:
    """The recent turn in traffic, conversion and other outcomes, and in stock-outs."""
    panel, lookback = baseline.panel, baseline.lookback
    for role, values in baseline.drivers.items():
        if role.known:
            continue
        past = np.where(panel.states == State.CLOSED, np.nan, widen(values, len(panel.periods)))
        usual = rows.at_origin(smooth(past, lookback.long))
        size = rows.at_origin(smooth(np.abs(past), lookback.long))
        for half_life in lookback.half_lives[:3:2]:
            turn = ratio(rows.at_origin(smooth(past, half_life)) - usual, size)
            yield Feature(f"{role.name} mean {half_life:g}", np.arcsinh(turn))
        if role.kind is Kind.TRAFFIC:
            conversion = ratio(panel.demand, past)
            lately, before = (
                rows.at_origin(smooth(conversion, span)) for span in (lookback.short, lookback.long)
            )
            yield Feature(f"{role.name} conversion", log_ratio(lately, before))
    if panel.in_stock is not None:
        yield Feature("in stock", rows.at_origin(smooth(panel.in_stock, lookback.half_lives[2])))
