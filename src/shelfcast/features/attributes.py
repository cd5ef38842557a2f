"""Features that describe a series: its keys, category, colour, size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core.panel import Panel
from shelfcast.features.feature import Feature
from shelfcast.features.training_rows import FeatureRows

MAX_LABELS = 250
MIN_EVIDENCE = 150  # periods of demand behind a label, under which it would only be memorised


@dataclass(frozen=True)
class Attribute:
    """A number if it has no ``labels``. Code 0 stands for every label that is not listed."""

    name: str
    labels: tuple[str, ...]


def attributes_of(panel: Panel) -> tuple[Attribute, ...]:
    table, found = panel.attributes.filter(panel.started), []
    evidence = (~np.isnan(panel.demand)).sum(axis=1)[panel.started]
    for column in table.iter_columns():
        if column.n_unique() < 2 or column.dtype.is_temporal():
            continue
        if column.dtype.is_numeric():
            found.append(Attribute(column.name, ()))
            continue
        counts = (
            pl.DataFrame({"label": column.cast(pl.String), "count": evidence})
            .drop_nulls()
            .group_by("label")
            .sum()
        )
        common = counts.filter(pl.col("count") >= MIN_EVIDENCE).sort("count", "label", descending=True)
        if 0 < len(common) <= MAX_LABELS:
            found.append(Attribute(column.name, tuple(common["label"])))
    return tuple(found)


def attribute_features(
    panel: Panel, rows: FeatureRows, attributes: tuple[Attribute, ...]
) -> Iterator[Feature]:
    for attribute in attributes:
        if attribute.labels:
            codes = panel.codes(attribute.name, attribute.labels)[rows.series]
            yield Feature(attribute.name, codes.astype(np.float32), labels=len(attribute.labels) + 1)
        elif attribute.name in panel.items.columns:
            numbers = panel.items[attribute.name].cast(pl.Float32, strict=False).to_numpy()
            yield Feature(attribute.name, numbers[rows.series])
