"""All features of some rows in one matrix, made the same way for training and for prediction."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean
from shelfcast.core.compiled import in_blocks, in_threads
from shelfcast.core.errors import InputError
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel
from shelfcast.core.periods import Freq
from shelfcast.features.attributes import Attribute, attribute_features, attributes_of
from shelfcast.features.baseline import Baseline
from shelfcast.features.drivers import past_features, plan_features
from shelfcast.features.feature import Feature
from shelfcast.features.history import level_features, noise, statistical_features, window_features
from shelfcast.features.related import choose_groupings, related_features
from shelfcast.features.response.model import Response
from shelfcast.features.roles import Role
from shelfcast.features.rolling import periods_since
from shelfcast.features.screening import misleads
from shelfcast.features.season import date_features, season_features
from shelfcast.features.training_rows import FeatureRows, forecast_rows, training_rows

GROUPS = (
    "level",
    "window",
    "statistical",
    "dates",
    "season",
    "related",
    "plan",
    "past drivers",
    "attributes",
)
# The groups that can be made for some of the series alone.
_OWN_FEATURES: dict[str, Callable[[Baseline, FeatureRows], Iterator[Feature]]] = {
    "level": level_features,
    "window": window_features,
    "statistical": statistical_features,
    "season": season_features,
    "plan": plan_features,
    "past drivers": past_features,
}
PIECE_ROWS = 7 * 1024  # whole batches of a network, and no power of two, which would crowd the cache
DATING_GROUPS = ("dates", "season", "related")
Draw = Callable[[Panel, int, int, np.random.Generator], FeatureRows]


@dataclass(frozen=True)
class FeatureColumn:
    """A `Feature` without its values."""

    group: str
    name: str
    labels: int
    price: bool


NOISE = FeatureColumn("level", "noise", 0, False)


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """``values`` is float32, rows by columns. The other arrays hold one number a row.

    level:   the series' recent demand, whatever the plan.
    anchor:  a first guess at the demand, which models multiply. NaN for a series without history.
    noise:   the typical error as a share of the anchor.
    unit:    1 for whole units, otherwise 0.
    demand:  what followed; NaN when forecasting.
    weight:  how much the row's relative error matters, around 1.
    """

    rows: FeatureRows
    columns: tuple[FeatureColumn, ...]
    values: Floats
    level: Floats
    anchor: Floats
    noise: Floats
    unit: Floats
    demand: Floats
    weight: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Bools | Ints | slice) -> "FeatureTable":
        arrays = {
            name: getattr(self, name)[which]
            for name in ("values", "level", "anchor", "noise", "unit", "demand", "weight")
        }
        return replace(self, rows=self.rows.take(which), **arrays)

    def pieces(self) -> list["FeatureTable"]:
        """The rows in one or more runs, short enough to be copied freely."""
        return [self.take(slice(start, start + PIECE_ROWS)) for start in range(0, len(self) or 1, PIECE_ROWS)]


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """What was learned about a panel in order to describe it, and any later one, to a model."""

    freq: Freq
    horizon: int
    groups: tuple[str, ...]
    roles: tuple[Role, ...]
    response: Response
    groupings: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    columns: tuple[FeatureColumn, ...] = ()

    @classmethod
    def fit(
        cls,
        panel: Panel,
        horizon: int,
        rows: int,
        seed: int,
        groups: tuple[str, ...] = GROUPS,
        draw: Draw = training_rows,
    ) -> tuple["FeatureSet", FeatureTable]:
        """The features worth having for a panel, and up to ``rows`` rows to train on."""
        if unknown := set(groups) - set(GROUPS):
            raise InputError(f"There is no feature group {min(unknown)!r}. Choose from: {', '.join(GROUPS)}.")
        return cls.from_baseline(Baseline.fit(panel, horizon, groups), rows, seed, groups, draw)

    @classmethod
    def from_baseline(
        cls, baseline: Baseline, rows: int, seed: int, groups: tuple[str, ...], draw: Draw = training_rows
    ) -> tuple["FeatureSet", FeatureTable]:
        panel, horizon, roles = baseline.panel, baseline.horizon, tuple(baseline.drivers)
        described = choose_groupings(baseline), attributes_of(panel)
        features = cls(panel.freq, horizon, groups, roles, baseline.response, *described)
        drawn = draw(panel, horizon, rows, np.random.default_rng(seed))
        table = _screened(features.table(baseline, drawn.take(~np.isnan(_outcome(panel, drawn)))), panel.freq)
        used = tuple(group for group in groups if any(column.group == group for column in table.columns))
        return replace(features, groups=used, columns=table.columns), table

    def forecast_table(self, panel: Panel) -> FeatureTable:
        """A row for every series and period ahead, series by series."""
        return self.table(self.baseline(panel), forecast_rows(panel, self.horizon))

    def baseline(self, panel: Panel) -> Baseline:
        if panel.freq is not self.freq:
            raise InputError(
                f"The model was fitted on sales by {self.freq}, but these are by {panel.freq}. "
                f"Pass {option('freq', self.freq)}, or fit the model again."
            )
        return Baseline.from_panel(panel, self.horizon, self.roles, self.response)

    def table(self, baseline: Baseline, rows: FeatureRows) -> FeatureTable:
        """What reads only a series' own past is worked out a block of series at a time, on all cores."""
        panel, made = baseline.panel, _Columns(self.columns, len(rows))
        level, anchor, spread, volume = np.empty((4, len(rows)), np.float32)
        demand, unit = np.empty(panel.sales.shape, np.float32), np.empty(len(panel), np.float32)
        order, wanted = np.argsort(rows.series, kind="stable"), np.bincount(rows.series, minlength=len(panel))
        series, others, starts = np.flatnonzero(wanted), np.flatnonzero(wanted == 0), wanted.cumsum() - wanted

        def selected(chosen: Ints) -> Baseline:
            block = baseline.select(chosen)
            demand[chosen], unit[chosen] = block.demand, block.unit
            return block

        def describe(chosen: Ints) -> None:
            block, at = selected(chosen), order[starts[chosen[0]] : starts[chosen[-1]] + wanted[chosen[-1]]]
            own = replace(rows.take(at), series=np.searchsorted(chosen, rows.series[at]))
            places = slice(at[0], at[-1] + 1) if (np.diff(at) == 1).all() else at
            level[places], anchor[places] = own.at_origin(block.level), block.anchor(own)
            spread[places], volume[places] = noise(block, own), known_mean(block.unplanned)[own.series]
            made.add("level", [Feature(NOISE.name, np.log(spread[places]))], places)
            for group in (each for each in self.groups if each in _OWN_FEATURES):
                made.add(group, _OWN_FEATURES[group](block, own), places)

        baseline.select(slice(0))  # what all blocks share is worked out once, before the threads
        in_blocks(lambda block: describe(series[block]), len(series), baseline.block_size)
        if "related" in self.groups and len(series):
            in_blocks(lambda block: len(selected(others[block]).unit), len(others), baseline.block_size)
        across = {
            "dates": date_features(baseline, rows),
            "related": related_features(baseline, rows, self.groupings, demand, unit),
            "attributes": attribute_features(panel, rows, self.attributes),
        }
        in_threads(
            lambda group: made.add(group, across[group]),
            [g for g in self.groups if g in across and len(rows)],
        )
        weight = np.sqrt(anchor) / (volume + anchor / 10) ** 0.2
        weight = np.minimum(weight / known_mean(weight), 10)
        compact = (
            np.asarray(x, np.float32) for x in (panel.is_integer[rows.series], _outcome(panel, rows), weight)
        )
        return FeatureTable(rows, *made.matrix(self.groups), level, anchor, spread, *compact)


class _Columns:
    """The values of features as they are made. Given ``columns``, only those are kept."""

    def __init__(self, columns: tuple[FeatureColumn, ...], count: int) -> None:
        self.columns, self.count = columns, count
        self.given = np.full((len(columns), count), np.nan, np.float32)
        self.values = dict(zip(columns, self.given, strict=True))

    def add(self, group: str, features: Iterable[Feature], places: Ints | slice = slice(None)) -> None:
        for feature in features:
            column = FeatureColumn(group, feature.name, feature.labels, feature.price)
            if not self.columns and column not in self.values:
                self.values.setdefault(
                    column, np.empty(self.count, np.float32)
                )  # another thread may be first
            if column in self.values:
                self.values[column][places] = feature.values

    def matrix(self, groups: tuple[str, ...]) -> tuple[tuple[FeatureColumn, ...], Floats]:
        """The given columns, or else those that vary, by their groups; and rows by columns."""
        if self.columns:
            return self.columns, self.given.T
        varying = (column for column, values in self.values.items() if _varies(values))
        columns = tuple(sorted(varying, key=lambda each: -1 if each == NOISE else groups.index(each.group)))
        matrix = np.empty((len(columns), self.count), np.float32)
        for at, column in enumerate(columns):
            matrix[at] = self.values.pop(column)
        return columns, matrix.T


def _screened(table: FeatureTable, freq: Freq) -> FeatureTable:
    dating = np.array([column.group in DATING_GROUPS and not column.labels for column in table.columns])
    if not dating.any():
        return table
    outcome, block = (
        np.sqrt(table.demand / table.anchor).clip(0, 3),
        table.rows.target // freq.periods_in(28, at_least=3),
    )
    if not misleads(table.values, dating, outcome, table.weight, block):
        return table
    return replace(table, columns=tuple(compress(table.columns, ~dating)), values=table.values.T[~dating].T)


def _varies(values: Floats) -> bool:
    return len(values) > 0 and bool(np.fmax.reduce(values) > np.fmin.reduce(values))


def _outcome(panel: Panel, rows: FeatureRows) -> Floats:
    """Demand in the target period. A suspected stock-out counts as no demand only for origins inside it,
    from where nobody could yet tell it from the end of the item's life."""
    demand = rows.at_target(panel.demand)
    if not panel.suspected.any():
        return demand
    doubted = np.flatnonzero(rows.at_target(panel.suspected) == 1)
    series, places = np.unique(rows.series[doubted], return_inverse=True)
    silence = periods_since(panel.demand[series] > 0)[places, rows.target[doubted]]
    demand[doubted[silence > rows.step[doubted]]] = 0
    return demand
