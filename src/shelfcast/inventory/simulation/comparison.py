"""What ordering would have cost over the last stretch of the history, beside rules of thumb."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats
from shelfcast.core.errors import InputError, Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.model import Fitted
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Periods
from shelfcast.core.progress import report
from shelfcast.core.supply import Stock
from shelfcast.core.tables import keyed
from shelfcast.core.text import counted
from shelfcast.inventory.policy.adjustment import SafetyStockAdjustment
from shelfcast.inventory.policy.demand import prices_of
from shelfcast.inventory.policy.options import OrderOptions
from shelfcast.inventory.simulation import kpis
from shelfcast.inventory.simulation.engine import (
    InventoryState,
    Knowledge,
    Policy,
    PolicyRecord,
    Replay,
)
from shelfcast.inventory.simulation.policies import (
    EstimatedAgeing,
    ForecastPolicy,
    MinMax,
    NormalSafetyStock,
    WeeksOfCover,
)
from shelfcast.inventory.simulation.tuning import MIN_REVIEWS, TRIALS, Tuner, periods_to_replay
from shelfcast.inventory.unconstrained import looks_ahead

OURS, NORMAL, EWA = "shelfcast", "normal safety stock", "estimated withdrawal and ageing"
_SCORED_DAYS, _SCORED_CYCLES = 182, 12  # by default, the longer of these is scored
# The settings that make each policy's curve: factors on the odds of having enough, and weeks of cover.
_FACTORS, _WEEKS = (0.2, *TRIALS, 5.0), (0.0, 0.5, 1.0, 2.0, 4.0, 8.0)


@dataclass(frozen=True, eq=False)
class Simulation:
    """What ordering would have cost over a stretch of the history.

    policies:  a row per ``policy``: ``cost`` and its parts, ``service_level``, ``fill_rate``, ``stock``.
    curve:     the same for each policy at several settings, to draw service against stock.
    items:     the same for each stocked key, under Shelfcast's policy.
    history:   a row per stocked key and ``date`` under that policy: ``level`` in the chain (0 sells to
               customers), ``demand``, ``sold``, ``order`` and the closing ``on_hand``.
    bullwhip:  a row per ``level``: the variance of its orders over that of end demand, when end demand is
               ``shared`` and when each node forecasts from its ``own_orders``. Empty without a chain.
    """

    policies: pl.DataFrame
    curve: pl.DataFrame
    items: pl.DataFrame
    history: pl.DataFrame
    bullwhip: pl.DataFrame
    headline: str
    notices: tuple[Notice, ...] = ()


@dataclass
class Refitting:
    """Forecasts from what a history shows, by a model that is fitted afresh every so many periods."""

    fit: Callable[[Panel], Fitted]
    every: int
    _fitted: Fitted | None = None
    _fitted_at: int = 0

    def __call__(self, history: Panel) -> Forecast:
        if self._fitted is None or len(history.periods) >= self._fitted_at + self.every:
            self._fitted, self._fitted_at = self.fit(history), len(history.periods)
        return self._fitted.predict(history)


def stretch(clock: Periods, stock: Stock, periods: int | None) -> tuple[int, int]:
    """The first period to replay and the first to score. In between, pipelines fill and tuning starts."""
    total, review = len(clock), int(np.ceil(np.median(stock.terms.review_period)))
    filling = periods_to_replay(stock, 0)
    earliest = max(total // (2 if periods is None else 4), 2)
    if (room := total - earliest - filling) < max(periods or 0, review):
        raise InputError(
            f"The history has {counted(total, clock.freq)}. A replay learns from the first {earliest} "
            f"and takes {filling} to fill the pipeline, which leaves {max(room, 0)} to score, of "
            f"{max(periods or 0, review)}. Give a longer history"
            + (f", or fewer {option('periods')}." if periods else ".")
        )
    scored = min(periods or max(clock.freq.periods_in(_SCORED_DAYS), _SCORED_CYCLES * review), room)
    lead_in = min(MIN_REVIEWS + 2, (room - scored) // review) * review
    return total - scored - lead_in - filling, total - scored


def _play(
    replay: Replay, knowledge: Knowledge, options: OrderOptions
) -> tuple[dict[str, InventoryState], dict[tuple[str, float], InventoryState]]:
    """The record of each policy, and of each at the settings that make its curve."""
    ours = ForecastPolicy(options, seed=replay.seed)
    main: dict[str, Policy] = {
        OURS: ours,
        "weeks of cover": WeeksOfCover(options),
        "(s, S)": MinMax(options),
        NORMAL: NormalSafetyStock(options),
    }
    curve: dict[tuple[str, float], Policy] = {
        **{
            (OURS, x): ForecastPolicy(options, SafetyStockAdjustment.all(x), replay.seed, jointly=False)
            for x in _FACTORS
        },
        **{("weeks of cover", x): WeeksOfCover(options, x, jointly=False) for x in _WEEKS},
        **{("(s, S)", x): MinMax(options, x, jointly=False) for x in _FACTORS},
        **{(NORMAL, x): NormalSafetyStock(options, x, jointly=False) for x in _FACTORS},
    }
    if replay.ageing:
        main[EWA] = EstimatedAgeing(options)
        curve |= {(EWA, x): EstimatedAgeing(options, x, jointly=False) for x in _FACTORS}
    # As in `order`, tuning ignores the limits, since what a budget cuts is no fault of the safety stock.
    tuner = Tuner(replay, replace(ours, jointly=False) if looks_ahead(replay.stock, options) else ours)
    policies = [*main.values(), *curve.values(), *([] if tuner.policy is ours else [tuner.policy])]
    for done, states in enumerate(replay.play(knowledge, policies), 1):
        report("Replaying the history", done, replay.periods)
        points = dict(zip(curve, states[len(main) :], strict=False))
        if options.tune:
            own = states[0 if tuner.policy is ours else -1]
            tuner.learn(done, own, [points[OURS, x] for x in TRIALS])
            ours.adjustment = tuner.policy.adjustment
    return dict(zip(main, states, strict=False)), points


def simulate_orders(
    replay: Replay,
    scored_from: int,
    knowledge: Knowledge,
    options: OrderOptions,
    stands_for: Floats | float = 1.0,
) -> Simulation:
    """Play every policy through the replay, and score the periods from the clock's ``scored_from`` on.

    In the totals, each key of a sample counts as often as it ``stands_for`` one of the whole range.
    """
    (played, points), span = _play(replay, knowledge, options), slice(scored_from - replay.first, None)
    price = prices_of(replay.outcomes.price, replay.stock)

    def totals(state: InventoryState, **names: str | float) -> pl.DataFrame:
        figures = kpis.figures(kpis.in_all(kpis.tallies(replay, state, price, span), stands_for))
        return keyed(pl.DataFrame([names]), np.zeros(1, np.int64), figures)

    policies = pl.concat(totals(state, policy=name) for name, state in played.items())
    items = kpis.figures(kpis.tallies(replay, played[OURS], price, span))
    return Simulation(
        policies=policies,
        curve=pl.concat(
            totals(state, policy=name, setting=round(x, 2)) for (name, x), state in points.items()
        ),
        items=keyed(replay.stock.keys, np.arange(len(replay.stock)), items),
        history=_history(replay, replay.record(played[OURS]), span.start),
        bullwhip=_bullwhip(replay, played[OURS], played[NORMAL], span.start),
        headline=_headline(replay, scored_from, policies),
        notices=tuple(_notices(replay, span)),
    )


def _history(replay: Replay, record: PolicyRecord, first: int) -> pl.DataFrame:
    keys, dates = len(replay.stock), replay.clock.dates()[replay.first + first :]
    demand, sold = kpis.served_demand(replay, record)
    values: dict[str, Floats] = {
        "demand": demand,
        "sold": sold,
        "order": record.ordered,
        "on_hand": record.on_hand,
    } | ({"waste": record.wasted} if replay.ageing else {})
    columns: dict[str, Any] = {
        "date": np.tile(dates, keys),
        "level": np.repeat(replay.stock.levels, len(dates)),
    }
    columns |= {name: each[:, first:].ravel().round(2) for name, each in values.items()}
    return keyed(replay.stock.keys, np.repeat(np.arange(keys), len(dates)), columns)


def _bullwhip(replay: Replay, shared: InventoryState, own_orders: InventoryState, first: int) -> pl.DataFrame:
    ratios = {"shared": shared, "own_orders": own_orders}
    table = pl.DataFrame({name: kpis.bullwhip(replay, each, first).round(2) for name, each in ratios.items()})
    return table.fill_nan(None).with_row_index("level").filter(pl.lit(bool(replay.stock.levels.any())))


def _headline(replay: Replay, scored_from: int, policies: pl.DataFrame) -> str:
    periods = replay.clock
    length = counted(len(periods) - scored_from, periods.freq)
    lines = [
        f"Replayed {length} from {periods.date_of(scored_from)}, on forecasts made only from what was known."
    ]
    for row in policies.iter_rows(named=True):
        shares = (
            f"{name.replace('_', ' ')} {row[name]:.1%}"
            for name in ("service_level", "fill_rate")
            if row[name] is not None
        )
        cost = [] if row["cost"] is None else [f"cost {row['cost']:,.2f}"]
        stock = f"{counted(row['stock'], 'unit')} in stock"
        waste = f" and {row['waste']:,.0f} wasted" if "waste" in row else ""
        lines.append(f"{row['policy']}: {', '.join([*cost, *shares])}, with {stock}{waste}.")
    return "\n".join(lines)


def _notices(replay: Replay, span: slice) -> list[Notice]:
    if not len(unscored := np.flatnonzero(~replay.scored[:, span].any(axis=1))):
        return []
    message = (
        f"Not scored: {counted(len(unscored), 'item')} (first: {replay.stock.places[unscored[0]]}), "
        "not on sale or whose orders take longer than it ran."
    )
    return [Notice("not-replayed", message)]
