"""How far the errors of different series move together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from shelfcast.core.arrays import Floats, Ints, group_sums, ratio
from shelfcast.core.panel import group_numbers

DEFAULT_CORRELATION = 0.05
PRIOR_PERIODS = 3  # the usual correlation counts as much as this many periods of errors
MAX_COLUMNS = 12


@dataclass(frozen=True)
class ErrorCorrelation:
    """The correlation ``common`` to any two series, and what is added ``within`` a store, an item or
    another value of some column."""

    common: float = DEFAULT_CORRELATION
    within: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fit(cls, attributes: pl.DataFrame, errors: Floats) -> "ErrorCorrelation":
        """Regress the products of two series' ``errors`` (normal scores, series by periods) on what they
        share. A bias is an error that all share, so the errors are not centred."""
        known, errors = ~np.isnan(errors), np.nan_to_num(errors).clip(-4, 4)
        if len(errors) < 2 or not errors.any():
            return cls()
        errors /= np.sqrt(np.mean(errors[known] ** 2))
        names = [c.name for c in attributes if not c.dtype.is_float() and 1 < c.n_unique() < len(c)]
        names = names[:MAX_COLUMNS]
        labels = [group_numbers(attributes, columns) for columns in ([], *([name] for name in names))]
        counts = np.array([[_pair_count(_joint(a, b)) for a in labels] for b in labels])
        seen = np.array([ratio(_pairs(errors, a).sum(), _pairs(1.0 * known, a).sum(), 0) for a in labels])
        effects = np.zeros(len(labels))
        for at in list(range(len(labels))) * 100:  # coordinate descent, with no effect under zero
            effects[at] = max(effects[at] + seen[at] - counts[at] @ effects / counts[at, at], 0)
        periods = known.any(axis=0).sum()
        effects *= periods / (periods + PRIOR_PERIODS)
        common = float(effects[0] + DEFAULT_CORRELATION * PRIOR_PERIODS / (periods + PRIOR_PERIODS))
        return cls(common, {name: float(e) for name, e in zip(names, effects[1:], strict=True) if e > 0})

    @classmethod
    def from_parts(cls, parts: Sequence["ErrorCorrelation"]) -> "ErrorCorrelation":
        names = sorted({name for part in parts for name in part.within})
        within = {name: float(np.mean([part.within.get(name, 0) for part in parts])) for name in names}
        return cls(float(np.mean([part.common for part in parts])), within)

    @property
    def closest(self) -> float:
        """The correlation of two series that share everything."""
        return min(self.common + sum(self.within.values()), 1.0)

    def in_groups(self, attributes: pl.DataFrame, groups: Ints, spread: Floats) -> Floats:
        """For each group, the one correlation that gives its sum the right variance.

        >>> items = pl.DataFrame({"sku": ["a", "a", "b", "c"]})
        >>> ErrorCorrelation(0.1, {"sku": 0.5}).in_groups(items, np.array([0, 0, 1, 1]), np.ones(4)).tolist()
        [0.6, 0.1]
        """
        every = _pairs(spread, groups)
        found = np.full(len(every), self.common)
        for name in sorted(self.within.keys() & attributes.columns):
            joint = _joint(groups, group_numbers(attributes, [name]))
            alike = np.bincount(groups[np.unique(joint, return_index=True)[1]], _pairs(spread, joint))
            found += self.within[name] * ratio(alike, every, 0)
        return found.clip(0, 1)


def _joint(first: Ints, second: Ints) -> Ints:
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def _pair_count(groups: Ints) -> int:
    sizes = np.bincount(groups)
    return int(sizes @ (sizes - 1))


def _pairs(values: Floats, groups: Ints) -> Floats:
    """For each group, the sum of products over all pairs of its rows."""
    return group_sums(values, groups) ** 2 - group_sums(values**2, groups)
