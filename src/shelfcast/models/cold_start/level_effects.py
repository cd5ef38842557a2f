"""A series' level as a sum of effects: its store's, its style's, its size's, its words'.

This is a random-effects regression on the logarithm of every series' level. Each trait's effects are shrunk
by a variance that is itself estimated, with the updates of MacKay (1992, "Bayesian interpolation"), so a
trait that says nothing fades out, a thin label is pooled with the rest, and an unseen one adds only doubt.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean, ratio
from shelfcast.models.cold_start.attributes import Traits
from shelfcast.models.cold_start.launch_curves import LaunchCurves

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OWN, PRICE = " own", " price"  # no header keeps a leading space
MAX_PAIRS = 6
BROAD_LABELS = 100  # the most values of a label that gets a season of its own
DRIFT, DRIFT_STEPS = 0.3, 24  # the size of a step against other effects, and how many go back from now
MIN_SCATTER = 0.15
PRIOR_VARIANCE = 0.1
HALF_LIFE_YEARS = 1.5


@dataclass(frozen=True, eq=False)
class Levels:
    """Per series, in logarithms: what the ``traits`` say, that with its ``own`` sales weighed in, and the
    variance of each. Neither holds the part that is due to the ``price``."""

    traits: Floats
    own: Floats
    price: Floats
    traits_doubt: Floats
    doubt: Floats


@dataclass(frozen=True, eq=False)
class Effects:
    """The regression's ``design``, series by effects, and for each effect its place in ``blocks``.
    ``strangers`` holds, by label, the series that share theirs with no other."""

    lives: LaunchCurves
    design: "csr_array"
    blocks: tuple[str, ...]
    block_of: Ints
    strangers: dict[str, Bools]

    @classmethod
    def of(cls, lives: LaunchCurves, traits: Traits) -> "Effects":
        from scipy.sparse import csr_array, hstack

        parts = {PRICE: csr_array(traits.price[:, None])}
        parts |= {name: _one_hot(codes) for name, codes in (traits.labels | _pairs(traits.labels)).items()}
        parts |= {f"{name} words": table for name, table in traits.words.items()}
        for name, values in traits.measures.items():
            parts[name] = csr_array(np.nan_to_num(values)[:, None])
            parts[f"{name} band"] = _one_hot(np.nan_to_num(2 * (values + 4), nan=-1).astype(np.int64))
        parts |= _timing(lives, traits.labels)
        sizes = [part.shape[1] for part in parts.values()]
        design = csr_array(hstack(list(parts.values()), format="csr", dtype=np.float64))
        strangers = {name: codes < 0 for name, codes in traits.labels.items()}
        return cls(lives, design, tuple(parts), np.repeat(np.arange(len(parts)), sizes), strangers)

    def variances(self, rounds: int = 6) -> dict[str, float]:
        """By trait, the variance of its effects; and under `OWN`, of what no trait explains."""
        variances: dict[str, float] = {}
        for _ in range(rounds):
            fit = self._fit(self.lives.now, variances)
            learned = fit.information * fit.prior / (1 + fit.information * fit.prior)
            squares, counts = (np.bincount(self.block_of, x) for x in (fit.effects**2, learned))
            found = (squares + PRIOR_VARIANCE / 2) / (counts + 0.5)
            trust = fit.own / (fit.own + fit.noise)
            left = trust.sum() * max(1 - learned.sum() / max((trust > 0).sum(), 1), 0.3)
            own = (((trust * fit.surplus) ** 2).sum() + 2 * PRIOR_VARIANCE) / (left + 2)
            variances = dict(zip(self.blocks, found.tolist(), strict=True)) | {OWN: max(float(own), 0.01)}
        return variances

    def levels(self, origin: int, variances: dict[str, float]) -> Levels:
        fit = self._fit(origin, variances)
        price = fit.effects[0] * self.design[:, [0]].toarray()[:, 0]
        traits = fit.offset + self.design @ fit.effects - price
        unsure = fit.prior / (1 + fit.information * fit.prior)
        unsure[0] = 0
        doubt, trust = self.design.power(2) @ unsure + fit.own, fit.own / (fit.own + fit.noise)
        for name, alone in self.strangers.items():
            doubt += alone * variances.get(name, PRIOR_VARIANCE)
        return Levels(traits, traits + trust * fit.surplus, price, doubt, 1 / (1 / doubt + 1 / fit.noise))

    @cached_property
    def _scatter(self) -> float:
        """The variance of a period's log demand around its level, beyond counting noise."""
        lives = self.lives
        rates = ratio(lives.demand, lives.exposure[:, : lives.now])
        middle = (rates[:, 1:] + rates[:, :-1]) / 2
        counting = lives.panel.is_integer[:, None] * middle / (middle + lives.floor) ** 2
        beyond = (np.diff(lives.log(rates)) ** 2 / 2 - counting)[middle > 2 * lives.floor]
        return max(float(known_mean(beyond, otherwise=0)), MIN_SCATTER)

    def _fit(self, origin: int, variances: dict[str, float]) -> "_Fit":
        from scipy.sparse.linalg import LinearOperator, cg

        lives, own = self.lives, variances.get(OWN, 2 * PRIOR_VARIANCE)
        rate, evidence = lives.level(origin)
        rate, early = np.nan_to_num(rate), lives.early(origin)
        counting = lives.panel.is_integer * np.maximum(rate, lives.floor / 2) / (rate + lives.floor) ** 2
        noise = ratio(self._scatter + counting, evidence, np.inf)
        since = np.maximum(origin - lives.end, 0) / (HALF_LIFE_YEARS * lives.panel.freq.year)
        weight = 0.5**since / (own + noise)
        prior = np.array([variances.get(name, PRIOR_VARIANCE) for name in self.blocks])[self.block_of]
        level, size = lives.log(rate), len(prior)
        mean = float(ratio(weight @ level, weight.sum(), lives.log(rate[:1] * 0)[0]))
        information, transposed = self.design.power(2).T @ weight, self.design.T

        # The last effect is how launches differ from established series with the same traits.
        flag = early - ratio(weight @ early, weight.sum(), 0)
        penalty = np.append(1 / prior, 1 / PRIOR_VARIANCE)

        def pulled(values: Floats) -> Floats:
            return np.append(transposed @ (weight * values), flag @ (weight * values))

        def curvature(x: Floats) -> Floats:
            return np.asarray(pulled(self.design @ x[:-1] + flag * x[-1]) + penalty * x)

        diagonal = np.append(information, weight @ flag**2) + penalty
        system, scaling = (
            LinearOperator((size + 1, size + 1), function, dtype=np.float64)
            for function in (curvature, lambda x: x / diagonal)
        )
        found = cg(system, pulled(level - mean), rtol=1e-3, maxiter=40, M=scaling)[0]
        offset = mean + flag * found[-1]
        surplus = level - offset - self.design @ found[:-1]
        return _Fit(found[:-1], prior, information, offset, surplus, noise, own)


@dataclass(frozen=True, eq=False)
class _Fit:
    effects: Floats
    prior: Floats
    information: Floats
    offset: Floats
    surplus: Floats
    noise: Floats
    own: float


def _one_hot(codes: Ints, values: Floats | None = None, size: int = 0) -> "csr_array":
    from scipy.sparse import csr_array

    rows = np.flatnonzero(codes >= 0)
    cells = np.ones(len(rows)) if values is None else values[rows]
    return csr_array((cells, (rows, codes[rows])), (len(codes), size or max(codes.max(), 0) + 1))


def _timing(lives: LaunchCurves, labels: dict[str, Ints]) -> dict[str, "csr_array"]:
    """When a launch came: its week, the drift of launches, and its time of year, also for each broad label.

    The drift is a random walk, so a launch still to come carries on at the latest ones' level.
    """
    from scipy.sparse import csr_array

    freq, launched = lives.panel.freq, lives.launch >= 0
    at, step = np.where(launched, lives.launch, -1).astype(np.int64), max(freq.year // 6, 1)
    steps = np.arange(lives.now, 0, -step)[:DRIFT_STEPS]
    parts = {
        " cohort": _one_hot(at // freq.periods_in(7)),
        " drift": csr_array(DRIFT * np.clip((at[:, None] - steps) / step + 1, 0, 1)),
    }
    if not lives.now > freq.year > 1:
        return parts
    share = lives.panel.periods.year_share(at)

    def around_year(codes: Ints, knots: int) -> "csr_array":
        knot, past = np.divmod(share * knots, 1)
        before, after = (
            _one_hot(
                np.where(launched & (codes >= 0), codes * knots + (knot.astype(np.int64) + side) % knots, -1),
                weight,
                (codes.max() + 1) * knots,
            )
            for side, weight in enumerate((1 - past, past))
        )
        return csr_array(before + after)

    broad = [name for name, codes in labels.items() if codes.max() < BROAD_LABELS][:MAX_PAIRS]
    parts[" time of year"] = around_year(np.zeros_like(at), 12)
    return parts | {f" {name} by time of year": around_year(labels[name], 4) for name in broad}


def _pairs(labels: dict[str, Ints]) -> dict[str, Ints]:
    """Labels that cross, such as size by category: the finest pairs that still have company in each cell."""
    found = {}
    for (first, one), (second, other) in combinations(labels.items(), 2):
        cells, codes = np.unique((one + 1) * (other.max() + 2) + other + 1, return_inverse=True)
        if 1.5 * (max(one.max(), other.max()) + 1) <= len(cells) <= len(one) / 3:
            found[f"{first} by {second}"] = np.where((one >= 0) & (other >= 0), codes, -1)
    return dict(sorted(found.items(), key=lambda pair: -pair[1].max())[:MAX_PAIRS])
