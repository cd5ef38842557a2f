"""Labels as named columns of 0 and 1, for networks whose coefficients people read."""

import calendar
from dataclasses import replace

import numpy as np

from shelfcast.features.life_cycle import Stage
from shelfcast.features.matrix import FeatureColumn, FeatureSet, FeatureTable

MAX_DUMMIES = 12  # for a column. Labels are numbered from the most common


def with_dummies(table: FeatureTable, features: FeatureSet) -> FeatureTable:
    """The table with each column of labels replaced by dummies for all but its first label."""
    columns, values = [], []
    for column, cells in zip(table.columns, table.values.T, strict=True):
        if not column.labels:
            columns.append(column)
            values.append(cells)
        for code in range(1, min(column.labels, MAX_DUMMIES + 1)):
            columns.append(
                replace(column, name=f"{column.name} = {_label(column, code, features)}", labels=0)
            )
            values.append(cells == code)
    matrix = np.array(values, np.float32).reshape(len(columns), len(table))
    return replace(table, columns=tuple(columns), values=matrix.T)


def input_name(column: FeatureColumn) -> str:
    return f"{column.group}: {column.name}"


def _label(column: FeatureColumn, code: int, features: FeatureSet) -> str:
    named = {
        "attributes": {attribute.name: ("", *attribute.labels) for attribute in features.attributes},
        "plan": {role.name: role.labels for role in features.roles},
    }
    ours = {"weekday": tuple(calendar.day_name), "life cycle": tuple(stage.name.lower() for stage in Stage)}
    labels = named.get(column.group, ours).get(column.name, ())
    return labels[code] if code < len(labels) else str(code)
