"""What changed since the run before, as the screens list it."""

import polars as pl

from shelfcast.reporting.wording.formatting import amounts, labels

CAUSES = {
    "sales": "new sales",
    "plan": "planned prices or promotions",
    "stock": "the stock and open orders",
    "setting": "a setting",
    "override": "an override",
}
_SHOWN = ("description", "supplier", "order_before", "order", "change", "value", "cause")


def listed_changes(changes: pl.DataFrame, key_count: int) -> pl.DataFrame:
    """`Workspace.changes` with each line's ``label``, its keys as ``where``, and its ``detail`` in words."""
    keys, rest = changes[:, :key_count], changes[:, key_count:]
    before, after = (amounts(pl.col(name).fill_null(0)) for name in ("order_before", "order"))
    because = pl.col("cause").replace_strict(CAUSES, return_dtype=pl.String)
    table = rest.select(name for name in _SHOWN if name in rest.columns)
    return table.with_columns(
        labels(keys),
        where=keys.to_struct(),
        because=because,
        detail=pl.format("From {} to {}, because of {}", before, after, because),
    )
