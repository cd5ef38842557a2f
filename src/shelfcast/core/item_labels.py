"""Which of the items' attributes say what an item is, and which group it belongs to."""

import polars as pl

from shelfcast.core.column_names import normalise
from shelfcast.core.panel import Panel

MAX_GROUPS = 100  # a column with more values than this is too fine to show totals by
_NAMES = ("name", "title", "description", "descrizione", "nome", "名称", "标题", "品名")
_CATEGORIES = ("cat", "dep", "famil", "group", "class", "type", "repart", "类", "brand")


def name_column(panel: Panel) -> str | None:
    """The attribute that says in words what an item is."""
    texts = [c.name for c in panel.attributes.drop(panel.key_names) if c.dtype == pl.String]
    named = (name for word in _NAMES for name in texts if normalise(name).endswith(word))
    return next((name for name in named if name not in grouping_columns(panel)[:1]), None)


def grouping_columns(panel: Panel) -> list[str]:
    """The keys and attributes that totals can usefully be shown by, the likeliest category first."""
    sizes = {column.name: column.n_unique() for column in panel.attributes if not column.dtype.is_numeric()}
    useful = [name for name, size in sizes.items() if 1 < size <= min(MAX_GROUPS, len(panel) / 2)]

    def likeness(name: str) -> tuple[int, bool, int]:
        hints = [place for place, word in enumerate(_CATEGORIES) if word in normalise(name)]
        return min(hints, default=len(_CATEGORIES)), name not in panel.key_names, sizes[name]

    return sorted(useful, key=likeness)


def labels_of(panel: Panel) -> pl.DataFrame:
    """Each series' ``description`` and ``category``, null where the files give none."""
    texts = [column.name for column in panel.attributes if column.dtype == pl.String]
    grouped = (name for word in _CATEGORIES for name in texts if word in normalise(name))
    columns = {"description": name_column(panel), "category": next(grouped, None)}
    blank = pl.repeat(None, len(panel), dtype=pl.String, eager=True)
    return pl.DataFrame({label: panel.items[name] if name else blank for label, name in columns.items()})
