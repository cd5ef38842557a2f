"""The planner's corrections, laid over the model's forecast and kept apart from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, get_args

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, Texts, positions_in, ratio
from shelfcast.core.distribution import grid_from_moments
from shelfcast.core.errors import Notice
from shelfcast.core.forecast import Forecast
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Periods
from shelfcast.core.tables import beside_keys
from shelfcast.core.text import counted

Amount = Literal["percent", "quantity", "total"]
AMOUNTS: tuple[Amount, ...] = get_args(Amount)
APPLIED, ENDED, LATER, REPLACED = "applied", "ended", "after the horizon", "replaced"
UNMATCHED, NOT_ON_SALE, NOTHING_TO_SCALE = "no such series", "not on sale", "forecast is zero"
RAISED_VARIATION = 0.5


@dataclass(frozen=True, eq=False)
class Override:
    """One correction.

    scope:   the keys or attributes that it names, and ``rows`` the series that have them.
    amount:  ``percent`` changes the forecast; ``quantity`` sets the units of all those series together in
             each period; ``total`` sets their units over all the periods.
    first:   the date of its first period, and ``last`` of its last; None leaves that end open.
    shared:  in one part of a run, the number of all its series, and this part's units in each period ahead.
    """

    scope: Mapping[str, str]
    rows: Ints
    amount: Amount
    value: float
    first: date | None = None
    last: date | None = None
    reason: str = ""
    shared: tuple[int, Floats] | None = None

    def within(self, rows: Ints, final: Floats | None = None) -> "Override":
        """As it applies to a panel of only these sorted rows, given the ``final`` means of all series."""
        shared = (
            None if final is None else (len(self.rows), final[np.intersect1d(self.rows, rows)].sum(axis=0))
        )
        return replace(self, rows=positions_in(self.rows, rows), shared=shared)


@dataclass(frozen=True, eq=False)
class Overridden:
    """``final`` is the forecast to act on, and ``baseline`` the model's mean.

    ``reasons`` is series by periods. ``outcomes`` has a row per rule: its ``outcome``, its
    ``series_count``, and their units in the ``baseline`` and in the ``final`` forecast.
    """

    final: Forecast
    baseline: Floats
    reasons: Texts
    rules: tuple[Override, ...]
    outcomes: pl.DataFrame

    def columns(self) -> list[pl.Series]:
        """What forecast.csv gains: ``baseline``, ``override`` (the units added) and ``reason``."""
        return [
            pl.Series("baseline", self.baseline.ravel()),
            pl.Series("override", (self.final.mean - self.baseline).ravel()),
            pl.Series("reason", self.reasons.ravel().tolist(), pl.String),
        ]

    def table(self) -> pl.DataFrame:
        """The rules, in the form in which they are read, and what came of each."""
        rules, names = self.rules, dict.fromkeys(name for rule in self.rules for name in rule.scope)
        scopes = [pl.Series(name, [rule.scope.get(name) for rule in rules], pl.String) for name in names]
        columns = [
            pl.Series("from", [rule.first for rule in rules], pl.Date),
            pl.Series("to", [rule.last for rule in rules], pl.Date),
            *(pl.Series(a, [r.value if r.amount == a else None for r in rules], pl.Float64) for a in AMOUNTS),
            pl.Series("reason", [rule.reason for rule in rules], pl.String),
            *self.outcomes,
        ]
        return beside_keys(pl.DataFrame(scopes), columns) if scopes else pl.DataFrame(columns)

    def summary(self) -> str:
        change, count = self.final.mean - self.baseline, (self.outcomes["outcome"] == APPLIED).sum()
        return (
            f"Applied {counted(count, 'override')} to {counted(change.any(axis=1).sum(), 'series')}: "
            f"{change.sum():+,.0f} units."
        )

    @property
    def notices(self) -> tuple[Notice, ...]:
        """The rules that are due and yet changed nothing."""
        status = self.outcomes["outcome"].to_list()
        return tuple(
            Notice(
                "override-unused",
                f"{counted(status.count(idle), 'override')} changed nothing ({idle}), such as the one for "
                f"{describe(self.rules[status.index(idle)].scope)}. {remedy}",
            )
            for idle, remedy in _REMEDIES.items()
            if idle in status
        )


_REMEDIES = {
    UNMATCHED: "Correct or remove it.",
    NOT_ON_SALE: "Check its dates against launch dates, end dates and closing days.",
    NOTHING_TO_SCALE: "Give a quantity in place of a percentage.",
}


def describe(scope: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in sorted(scope.items())) or "all series"


def apply_overrides(forecast: Forecast, panel: Panel, rules: Sequence[Override]) -> Overridden:
    """Percentages compound. Quantities then stand as typed: the narrowest first, and of equals the last.

    A group's quantity is shared in proportion to the forecast, among what no narrower rule has set.

    >>> panel = Panel.from_arrays([[10], [30]])
    >>> forecast = Forecast.from_moments(panel, np.array([[10.0], [30.0]]))
    >>> rule = Override({}, np.arange(2), "quantity", 100)
    >>> apply_overrides(forecast, panel, [rule]).final.mean.tolist()
    [[25.0], [75.0]]
    """
    on_sale, reasons = panel.on_sale(forecast.horizon), np.full(forecast.mean.shape, "", dtype=object)
    mean, _, status = overridden_means(forecast.mean, forecast.periods, on_sale, rules, reasons)
    cells = [_cells(rule, forecast.periods) for rule in rules]
    outcomes = {
        "outcome": pl.Series(status, dtype=pl.String),
        "series_count": [len(rule.rows) for rule in rules],
        "baseline": [forecast.mean[at].sum() for at in cells],
        "final": [mean[at].sum() for at in cells],
    }
    changed = np.asarray((mean != forecast.mean).any(axis=1))
    final = replace(moved_to(forecast, mean), overridden=changed | forecast.overridden).noted(
        changed, "overridden"
    )
    return Overridden(
        final, forecast.mean, np.where(on_sale, reasons, ""), tuple(rules), pl.DataFrame(outcomes)
    )


def overridden_means(
    baseline: Floats,
    periods: Periods,
    on_sale: Bools,
    rules: Sequence[Override],
    reasons: Texts | None = None,
) -> tuple[Floats, Bools, list[str]]:
    """The means under the rules, the cells that a quantity has set, and each rule's outcome.

    Each cell's reason is written to ``reasons``, if they are given.
    """
    mean, free, status = baseline.copy(), on_sale.copy(), [APPLIED] * len(rules)
    spans = [_span(rule, periods) for rule in rules]

    def precedence(n: int) -> tuple[object, ...]:
        rule = rules[n]
        if rule.amount == "percent":
            return 0, n
        return 1, rule.shared[0] if rule.shared else len(rule.rows), rule.amount == "total", len(spans[n]), -n

    for n in sorted(range(len(rules)), key=precedence):
        rule, at = rules[n], _cells(rules[n], periods)
        status[n] = _status(rule, spans[n], mean[at], on_sale[at], free[at])
        if status[n] != APPLIED:
            continue
        if rule.amount == "percent":
            mean[at] *= 1 + rule.value / 100
            if reasons is not None:
                both = (reasons[at] != "") & bool(rule.reason)
                reasons[at] += np.where(both, "; ", "").astype(object) + rule.reason
        else:
            share = mean[at].shape[1] / len(spans[n]) if rule.amount == "total" else 1
            if rule.shared:
                mean[at] = _shared_out(mean[at], free[at], rule.shared[1][at[1]], 0)
            else:
                mean[at] = _shared_out(
                    mean[at], free[at], rule.value * share, None if rule.amount == "total" else 0
                )
            if reasons is not None:
                reasons[at] = np.where(free[at], rule.reason, reasons[at])
            free[at] = False
    return mean, on_sale & ~free, status


def _span(rule: Override, periods: Periods) -> range:
    """The rule's periods, counted from the first one forecast. They may lie outside the horizon."""
    first = int(periods.position_of(rule.first)) if rule.first else 0
    stop = int(periods.position_of(rule.last)) + 1 if rule.last else max(len(periods), first + 1)
    return range(first, stop)


def _cells(rule: Override, periods: Periods) -> tuple[Ints, slice]:
    span = _span(rule, periods)
    return rule.rows, slice(max(span.start, 0), max(span.stop, 0))


def _status(rule: Override, span: range, mean: Floats, on_sale: Bools, free: Bools) -> str:
    if span.stop <= 0:
        return ENDED
    if not len(rule.rows):
        return UNMATCHED
    if not mean.size:
        return LATER
    if not on_sale.any():
        return NOT_ON_SALE
    if rule.amount == "percent":
        return APPLIED if mean.any() else NOTHING_TO_SCALE
    return APPLIED if free.any() else REPLACED


def _shared_out(mean: Floats, free: Bools, units: Floats | float, axis: int | None) -> Floats:
    """Set the free cells so that the sums along ``axis`` come to ``units``."""
    left = np.maximum(units - (mean * ~free).sum(axis=axis), 0)
    weights = np.where((mean * free).sum(axis=axis) > 0, mean * free, free)
    return np.where(free, left * ratio(weights, weights.sum(axis=axis), 0), mean)


def moved_to(forecast: Forecast, mean: Floats) -> Forecast:
    """Scale the distributions to the new means.

    A slow seller's spread is mostly the chance in small counts. Scaled up whole, "100 in place of 0.2"
    would have a median of 0 and a top decile of 500, so a forecast that is more than doubled sheds it.
    """
    scaled = forecast.with_mean(mean)
    raised = np.nonzero((mean > 2 * forecast.mean) & (forecast.mean > 0))
    if not len(raised[0]):
        return scaled
    limit = np.sqrt((RAISED_VARIATION * mean[raised]) ** 2 + mean[raised])
    wide = forecast.std[raised] * mean[raised] / forecast.mean[raised] > limit
    grid = scaled.grid.copy()
    grid[raised[0][wide], raised[1][wide]] = grid_from_moments(mean[raised][wide], limit[wide])
    return replace(scaled, grid=grid).with_mean(mean)
