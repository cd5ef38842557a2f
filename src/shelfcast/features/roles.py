"""The drivers that a model was fitted with, found again in any later panel."""

from dataclasses import dataclass, replace

import numpy as np

from shelfcast.core.arrays import Floats
from shelfcast.core.drivers import Kind, in_one_unit
from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel

MAX_LABELS = 60


@dataclass(frozen=True)
class Role:
    """The first of the ``shelves`` columns that a panel has, in any letter case, groups substitutes."""

    name: str
    kind: Kind
    known: bool
    labels: tuple[str, ...]
    shelves: tuple[str, ...] = ("subcategory", "dept", "department", "category")

    @property
    def is_price(self) -> bool:
        """Prices and discounts, where cheaper must never mean less demand."""
        return self.known and self.kind in (Kind.PRICE, Kind.DISCOUNT) and not self.labels

    def values(self, panel: Panel, horizon: int) -> Floats:
        """The driver over the history and ``horizon`` more periods, in one row if all series share it.

        Labels are numbered as in fitting, with 0 for an unseen one. A price is its logarithm, and a discount
        the price that it leaves. The array is shared between callers, and must not be changed.
        """
        return panel.remembered((self, horizon), lambda: self._found_in(panel, horizon))

    def _found_in(self, panel: Panel, horizon: int) -> Floats:
        driver = next((driver for driver in panel.drivers if driver.name == self.name), None)
        if driver is None:
            raise InputError(
                f"The model was fitted with a column {self.name!r} that this data lacks. "
                "Add the column, or fit the model again."
            )
        if self.is_price and self.kind is Kind.PRICE:
            driver = replace(driver, values=in_one_unit(driver.values, len(panel.periods)))
        values = replace(driver, known=self.known).filled(panel.periods, horizon, panel.on_promotion)
        if self.labels:
            codes = [
                self.labels.index(label) if label in self.labels else 0 for label in driver.labels or [""]
            ]
            return np.array(codes, np.float32)[np.nan_to_num(values).astype(np.int64) * bool(driver.labels)]
        if self.is_price and self.kind is Kind.PRICE:
            return np.log(np.maximum(values, 1e-3))
        if self.is_price:  # a depth is a share of the price, or else an amount or a percentage
            return np.asarray(-np.where(values > 1, 1 + np.log(np.maximum(values, 1)) / 10, values))
        return values


def roles_of(panel: Panel) -> tuple[Role, ...]:
    """The drivers whose history has something to teach."""
    roles, groups = [], panel.columns_for("subcategory", "department", "category")
    finest = sorted(groups, key=lambda name: -panel.items[name].n_unique())
    shelves = tuple(name.lower() for name in finest)
    for driver in panel.drivers:
        past = driver.values[:, : len(panel.periods)]
        if driver.labels or not _varies(past):
            past = driver.filled(panel.periods, 0)
        if driver.kind is Kind.UPLIFT or not _varies(past):
            continue
        labels: tuple[str, ...] = ()
        if driver.labels:
            counts = np.bincount(past[past > 0].astype(np.int64), minlength=len(driver.labels))
            seen = sorted(
                (-count, label) for count, label in zip(counts, driver.labels, strict=True) if count
            )
            labels = ("", *(label for _, label in seen[:MAX_LABELS]))
        if driver.known or not labels:
            roles.append(Role(driver.name, driver.kind, driver.known, labels, shelves))
    return tuple(roles)


def _varies(values: Floats) -> bool:
    return bool(values.size and np.fmax.reduce(values, None) > np.fmin.reduce(values, None))
