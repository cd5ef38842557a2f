"""All features of some rows in one matrix, made the same way for training and for prediction."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean
from shelfcast.core.compiled import in_threads, release_memory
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
ACROSS_SERIES = ("dates", "related", "plan", "attributes")  # the others read nothing but a series' own past
BLOCK_CELLS, PIECE_ROWS = 400_000, 32_768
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
        release_memory()
        level = rows.at_origin(baseline.level)
        anchor = baseline.anchor(rows)
        spread = noise(baseline, rows)
        columns, values = self._matrix(baseline, rows, spread)
        release_memory()
        volume = known_mean(baseline.unplanned)[rows.series] + anchor / 10
        weight = np.sqrt(anchor) / volume**0.2
        weight = np.minimum(weight / known_mean(weight), 10)
        unit, demand = baseline.panel.is_integer[rows.series], _outcome(baseline.panel, rows)
        compact = (np.asarray(x, np.float32) for x in (anchor, spread, unit, demand, weight))
        return FeatureTable(rows, columns, values, level, *compact)

    def _matrix(
        self, baseline: Baseline, rows: FeatureRows, spread: Floats
    ) -> tuple[tuple[FeatureColumn, ...], Floats]:
        whole: list[tuple[Baseline, FeatureRows, Ints | slice]] = [(baseline, rows, slice(None))]
        blocks = list(_blocks(baseline, rows)) if baseline.panel.sales.size > 2 * BLOCK_CELLS else whole

        matrix = np.full((len(self.columns), len(rows)), np.nan, np.float32)
        in_place = dict(zip(self.columns, matrix, strict=True))  # once fitted, no feature is held twice

        def make(group: str) -> dict[FeatureColumn, Floats]:
            made = defaultdict(lambda: np.empty(len(rows), np.float32), in_place)
            for block, own, places in whole if group in ACROSS_SERIES else blocks:
                for f in self._features(group, block, own):
                    made[FeatureColumn(group, f.name, f.labels, f.price)][places] = f.values
            return made

        found = {NOISE: np.log(spread, out=in_place.get(NOISE))}
        for part in in_threads(make, self.groups):
            found |= part
        if self.columns:
            return self.columns, matrix.T
        columns = tuple(column for column, values in found.items() if _varies(values))
        matrix = np.empty((len(columns), len(rows)), np.float32)
        for at, column in enumerate(columns):
            matrix[at] = found.pop(column)
        return columns, matrix.T

    def _features(self, group: str, baseline: Baseline, rows: FeatureRows) -> Iterator[Feature]:
        makers: dict[str, Callable[[], Iterator[Feature]]] = {
            "level": lambda: level_features(baseline, rows),
            "window": lambda: window_features(baseline, rows),
            "statistical": lambda: statistical_features(baseline, rows),
            "dates": lambda: date_features(baseline, rows),
            "season": lambda: season_features(baseline, rows),
            "related": lambda: related_features(baseline, rows, self.groupings),
            "plan": lambda: plan_features(baseline, rows),
            "past drivers": lambda: past_features(baseline, rows),
            "attributes": lambda: attribute_features(baseline.panel, rows, self.attributes),
        }
        return makers[group]()


def _blocks(baseline: Baseline, rows: FeatureRows) -> Iterator[tuple[Baseline, FeatureRows, Ints | slice]]:
    """Blocks of series, so that working arrays stay small. Each has its rows, and their places among all."""
    size = max(BLOCK_CELLS // len(baseline.panel.periods), 1)
    for start in range(0, len(baseline.panel), size):
        places = np.flatnonzero(rows.series // size == start // size)
        own = rows.take(places)
        yield baseline.select(slice(start, start + size)), replace(own, series=own.series - start), places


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
    same_silence = rows.at_target(periods_since(panel.demand > 0)) > rows.step
    return np.where(same_silence & (rows.at_target(panel.suspected) == 1), 0, demand)
