"""A series' level as a sum of effects: of its attributes, its price, and the time of its launch.

This is a random-effects regression on the logarithm of every series' level. Each block of effects, such as
those of the colours, is shrunk by a variance that is estimated with the updates of MacKay (1992, "Bayesian
interpolation"). So an attribute that says nothing fades out, a rare label is pooled with the rest, and an
unseen one only adds uncertainty.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, ratio
from shelfcast.models.cold_start.attributes import ItemAttributes
from shelfcast.models.cold_start.launch_curves import LaunchCurves

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SEASON, RECENCY, ATTRIBUTES, PRICE = SOURCES = range(4)  # the sources of evidence that blocks belong to
RESIDUAL = "(unexplained)"  # the name of the variance that is left over
PRIOR_VARIANCE, MIN_RESIDUAL = 0.1, 0.01  # before any evidence, an attribute moves sales by about a third
ROUNDS = 6  # of updates to the variances, after which they hardly move
MAX_CROSSED, MAX_SEASONAL_LABELS = 6, 100  # limits on time: crossed attributes, and the values of each
MIN_FINER, MIN_PER_CELL = 1.5, 3  # a pair must be finer than either attribute, and leave something to pool
SHOP_KNOTS, LABEL_KNOTS = 12, 4  # in a year: the shop's launches can show months, and a label's quarters
DRIFT_WAVES = 10  # these hold 94% of the variance of a random walk about its mean
MIN_SCATTER = 0.15  # a launch's first periods vary at least this much, however steady other items are
HALF_LIFE_YEARS = 1.5  # of the weight of a series that has ended


class Levels(NamedTuple):
    """By series: the summed ``effects`` of each of `SOURCES`, the ``own_weight`` of its sales against
    those, and the ``variance`` of the log level that results."""

    effects: Floats
    own_weight: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class LevelRegression:
    """The ``design`` is series by effects, and the first effect is the slope on price. Each effect has a
    place in the named ``blocks``, and one of `SOURCES`. ``unlabelled`` holds, by attribute, the series whose
    label no other has."""

    curves: LaunchCurves
    design: "csr_array"
    blocks: tuple[str, ...]
    block_of: Ints
    source_of: Ints
    unlabelled: dict[str, Bools]

    @classmethod
    def from_attributes(cls, curves: LaunchCurves, attributes: ItemAttributes) -> "LevelRegression":
        from scipy.sparse import csr_array, hstack

        labels = attributes.labels
        described = {name: _one_hot(codes) for name, codes in (labels | _crossed(labels)).items()}
        described |= {f"{name} words": table for name, table in attributes.words.items()}
        described |= {name: csr_array(values[:, None]) for name, values in attributes.measures.items()}
        by_source = {
            PRICE: {"(regular price)": csr_array(attributes.price[:, None])},
            ATTRIBUTES: described,
            SEASON: _season_blocks(curves, labels),
            RECENCY: _recency_blocks(curves),
        }
        blocks = [(source, *block) for source, named in by_source.items() for block in named.items()]
        sources, names, parts = zip(*blocks, strict=True)
        block_of = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        design = csr_array(hstack(parts, format="csr", dtype=np.float64))
        unlabelled = {name: codes < 0 for name, codes in labels.items()}
        return cls(curves, design, names, block_of, np.array(sources)[block_of], unlabelled)

    def estimate_variances(self) -> dict[str, float]:
        """The variance of each block's effects, and the `RESIDUAL` one."""
        variances = {RESIDUAL: 2 * PRIOR_VARIANCE}
        for _ in range(ROUNDS):
            effects, shrinkage, residuals, own_weight = self._solve(self.curves.now, variances)
            # The prior counts as half an effect in each block, and as two series for the residual.
            squares, counts = (np.bincount(self.block_of, x) for x in (effects**2, 1 - shrinkage))
            found = (squares + PRIOR_VARIANCE / 2) / (counts + 1 / 2)
            freedom = own_weight.sum() * max(1 - counts.sum() / max((own_weight > 0).sum(), 1), 1 / 3)
            residual = (((own_weight * residuals) ** 2).sum() + 2 * PRIOR_VARIANCE) / (freedom + 2)
            variances = dict(zip(self.blocks, found.tolist(), strict=True))
            variances[RESIDUAL] = max(float(residual), MIN_RESIDUAL)
        return variances

    def levels(self, origin: int, variances: dict[str, float]) -> Levels:
        """The regression as fitted on the periods before the origin."""
        effects, shrinkage, _, own_weight = self._solve(origin, variances)
        by_source = self.design @ (effects[:, None] * (self.source_of[:, None] == np.array(SOURCES)))
        uncertain = self._prior(variances) * shrinkage * (self.source_of != PRICE)
        precision = 1 / self._variance(uncertain, variances) + 1 / self._noise(origin)
        return Levels(by_source, own_weight, 1 / precision)

    def distances(self, rows: Ints, pool: Ints, variances: dict[str, float]) -> Floats:
        """Rows by pool: the expected squared difference between two series' log levels, recency aside."""
        prior = self._prior(variances) * (self.source_of != RECENCY)
        variance = self._variance(prior, variances) + PRIOR_VARIANCE * ~(self.curves.launch >= 0)
        covariance = self.design[pool] @ (self.design[rows].toarray() * prior).T
        return np.asarray(variance[rows, None] + variance[pool] - 2 * covariance.T)

    def _prior(self, variances: dict[str, float]) -> Floats:
        return np.array([variances.get(name, PRIOR_VARIANCE) for name in self.blocks])[self.block_of]

    def _variance(self, of_effects: Floats, variances: dict[str, float]) -> Floats:
        unseen = sum(rows * variances.get(name, PRIOR_VARIANCE) for name, rows in self.unlabelled.items())
        return np.asarray(self.design.power(2) @ of_effects + unseen + variances[RESIDUAL])

    @cached_property
    def _scatter(self) -> float:
        """The variance of a period's log demand around its level, beyond Poisson noise."""
        curves = self.curves
        rates = ratio(curves.demand, curves.exposure[:, : curves.now])
        middle = (rates[:, 1:] + rates[:, :-1]) / 2
        poisson = curves.panel.is_integer[:, None] * middle / (middle + curves.floor) ** 2
        beyond = (np.diff(curves.log(rates)) ** 2 / 2 - poisson)[middle > 2 * curves.floor]
        return max(float(known_mean(beyond, otherwise=0)), MIN_SCATTER)

    def _noise(self, origin: int) -> Floats:
        """The variance with which its own sales measure each series' log level."""
        (rate, evidence), floor = self.curves.level(origin), self.curves.floor
        poisson = self.curves.panel.is_integer * np.fmax(rate, floor / 2) / (np.fmax(rate, 0) + floor) ** 2
        return ratio(self._scatter + poisson, evidence, np.inf)

    def _solve(self, origin: int, variances: dict[str, float]) -> tuple[Floats, Floats, Floats, Floats]:
        """The effects, the share of each one's variance that is left, and each series' residual and own
        weight. Conjugate gradients solve the ridge regression."""
        from scipy.sparse import csr_array, diags_array, hstack
        from scipy.sparse.linalg import aslinearoperator, cg

        curves, prior = self.curves, self._prior(variances)
        own_weight = variances[RESIDUAL] / (variances[RESIDUAL] + self._noise(origin))
        years_since = np.maximum(origin - curves.end, 0) / curves.panel.freq.year
        weight = 0.5 ** (years_since / HALF_LIFE_YEARS) * own_weight / variances[RESIDUAL]
        # One more effect is for how launches differ from established series with the same attributes.
        level, is_launch = curves.log(np.nan_to_num(curves.level(origin)[0])), curves.is_launch(origin)
        level, flag = (x - ratio(weight @ x, weight.sum(), 0) for x in (level, is_launch))
        design = csr_array(hstack([self.design, csr_array(flag[:, None])], format="csr", dtype=np.float64))
        weighted, penalty = design.T * weight, 1 / np.append(prior, PRIOR_VARIANCE)
        precision, ridge = design.power(2).T @ weight + penalty, diags_array(penalty)
        hessian = aslinearoperator(weighted) @ aslinearoperator(design) + aslinearoperator(ridge)
        found = cg(hessian, weighted @ level, rtol=1e-3, maxiter=40, M=diags_array(1 / precision))[0]
        return found[:-1], (penalty / precision)[:-1], level - design @ found, own_weight


def _one_hot(codes: Ints, values: Floats | None = None, size: int = 0) -> "csr_array":
    from scipy.sparse import csr_array

    rows = np.flatnonzero(codes >= 0)
    cells = np.ones(len(rows)) if values is None else values[rows]
    return csr_array((cells, (rows, codes[rows])), (len(codes), size or max(codes.max(), 0) + 1))


def _spline(position: Floats, knots: int, codes: Ints) -> "csr_array":
    """For each code, a linear spline through a circle of knots. ``position`` counts knots, or is NaN."""
    knot, beyond = np.divmod(np.nan_to_num(position), 1)
    known, size = ~np.isnan(position) & (codes >= 0), (max(codes.max(), 0) + 1) * knots
    before, after = (
        _one_hot(np.where(known, codes * knots + (knot.astype(np.int64) + side) % knots, -1), weight, size)
        for side, weight in enumerate((1 - beyond, beyond))
    )
    return cast("csr_array", before + after)


def _season_blocks(curves: LaunchCurves, labels: dict[str, Ints]) -> dict[str, "csr_array"]:
    """The time of year of a launch, for the shop and for each value of its broad attributes."""
    at = np.nan_to_num(curves.launch).astype(np.int64)
    share = np.where(curves.launch >= 0, curves.panel.periods.year_share(at), np.nan)
    broad = [name for name, codes in labels.items() if codes.max() < MAX_SEASONAL_LABELS][:MAX_CROSSED]
    quarter = share * LABEL_KNOTS
    blocks = {f"{name} by time of year": _spline(quarter, LABEL_KNOTS, labels[name]) for name in broad}
    return blocks | {"(time of year)": _spline(share * SHOP_KNOTS, SHOP_KNOTS, 0 * at)}


def _recency_blocks(curves: LaunchCurves) -> dict[str, "csr_array"]:
    """What launches share by coming close together. A good month passes, and the drift is a random walk,
    which lasts. Without the first, every good month would be taken for a season or for growth."""
    from scipy.sparse import csr_array

    year, waves = curves.panel.freq.year, np.pi * np.arange(1, DRIFT_WAVES + 1)
    launch = np.where(curves.launch >= 0, curves.launch, np.nan).clip(max=curves.exposure.shape[1])
    knots = curves.exposure.shape[1] * SHOP_KNOTS // year + 2
    months = _spline(launch * SHOP_KNOTS / year, knots, np.zeros(len(launch), np.int64))
    # As a sum of cosines, a random walk has nearly uncorrelated columns, which MacKay's updates need here.
    drift = np.nan_to_num(np.cos(np.minimum(launch / curves.now, 1)[:, None] * waves)) / waves
    return {"(month of launch)": months, "(drift)": csr_array(drift * np.sqrt(2 * curves.now / year))}


def _crossed(labels: dict[str, Ints]) -> dict[str, Ints]:
    """Pairs of attributes, such as size by category: the finest whose cells still hold several series."""
    found = {}
    for (first, one), (second, other) in combinations(labels.items(), 2):
        cells, codes = np.unique((one + 1) * (other.max() + 2) + other + 1, return_inverse=True)
        if MIN_FINER * (max(one.max(), other.max()) + 1) <= len(cells) <= len(one) / MIN_PER_CELL:
            found[f"{first} by {second}"] = np.where((one >= 0) & (other >= 0), codes, -1)
    return dict(sorted(found.items(), key=lambda pair: -pair[1].max())[:MAX_CROSSED])
