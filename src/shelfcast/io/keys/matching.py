"""Matching the keys of any other file to a panel's series."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Ints
from shelfcast.core.errors import Choice, InputError, Question
from shelfcast.core.option_names import option
from shelfcast.core.panel import Panel, group_numbers
from shelfcast.core.text import counted, listed, listed_keys
from shelfcast.io.tables.cells import Cells, folded, number_rows, one_row_each
from shelfcast.io.tables.table import Table

# Names within a family are synonyms: for the item, for the shop, and for the category.
_FAMILIES = ((*names.ITEM, *names.OTHER_CODE, *names.DESCRIPTION), names.LOCATION, names.CATEGORY)
EVERYTHING = r"^(\*|all|\(all\)|any|tutti|tutte|全部|所有)$"
_ROUNDED = r"^\d([.,]\d+)?E\+(09|[1-9]\d)$"
_SAMPLE_KEYS = 2000  # enough to see whether a column holds a key's values


@dataclass(frozen=True, eq=False)
class Match:
    """A table's distinct ``keys`` over some of the panel's ``columns``, in the panel's spelling.

    ``of_row`` and ``of_series`` give the place in ``keys`` of each row and each series; -1 for a series that
    the table does not name. ``sources`` are the table's own names for the columns.
    """

    columns: tuple[str, ...]
    sources: tuple[str, ...]
    keys: pl.DataFrame
    of_row: Ints
    of_series: Ints

    @property
    def found(self) -> Bools:
        """For each key, whether any series has it."""
        return np.bincount(self.of_series + 1, minlength=self.of_row.max(initial=-1) + 2)[1:] > 0

    def pairs(self) -> tuple[Ints, Ints]:
        """Every row with each series that it names, in the order of the rows."""
        series = np.argsort(self.of_series, kind="stable")
        first, stop = (
            np.searchsorted(self.of_series[series], self.of_row, side) for side in ("left", "right")
        )
        rows, places = expand(first, stop)
        return rows, series[places]


def expand(first: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Every whole number of each range, with the range that it is from.

    >>> [part.tolist() for part in expand(np.array([3, 7]), np.array([5, 8]))]
    [[0, 0, 1], [3, 4, 7]]
    """
    sizes = np.maximum(stop - first, 0)
    ranges = np.repeat(np.arange(len(sizes)), sizes)
    return ranges, np.arange(len(ranges)) + (first - np.cumsum(sizes) + sizes)[ranges]


def match_keys(table: Table, panel: Panel) -> Match:
    """Match rows on those of the panel's keys that the table has, and record how many match both ways.

    >>> from shelfcast.io.tables.table import read_table
    >>> match_keys(read_table(pl.DataFrame({"SKU": [1.0]})), Panel.from_arrays([[5], [6]])).of_series.tolist()
    [-1, 0]
    """
    columns = key_columns(table, panel) or attribute_columns(table, panel, codes_only=True)
    if not columns and len(panel) > 1:
        raise no_key_error(table, panel)
    match = match_on(table, panel, columns)
    report(table, panel, match.found[match.of_row], match.of_series >= 0, columns)
    return match


def no_key_error(table: Table, panel: Panel) -> InputError:
    return InputError(
        f"{table.name} has no column that names the series. It needs {listed(panel.key_names, last='or')}, "
        f"as in the sales; its columns are {listed(table.headers.values(), 30)}."
    )


def selectors(table: Table, panel: Panel) -> dict[str, str]:
    """The panel's keys and text attributes that the table has, each with the table's name for it."""
    keys = key_columns(table, panel)
    return keys | attribute_columns(table.drop(*keys.values()), panel)


def match_levels(
    table: Table, panel: Panel, columns: dict[str, str], must_match: bool = True
) -> list[tuple[Ints, Match]]:
    """Rows grouped by the columns that they fill in, least specific first, each group with its match."""
    levels = [
        (rows, match_on(table.take(rows), panel, given)) for rows, given in _levels(table, panel, columns)
    ]
    found, named = np.zeros(len(table), np.bool_), np.zeros(len(panel), np.bool_)
    for rows, match in levels:
        found[rows] = match.found[match.of_row]
        named |= match.of_series >= 0
    if must_match:
        report(table, panel, found, named, columns)
    return sorted(levels, key=lambda level: (panel.groups(level[1].columns).max(), len(level[1].columns)))


def _levels(table: Table, panel: Panel, columns: dict[str, str]) -> Iterator[tuple[Ints, dict[str, str]]]:
    filled = {}
    for name, column in columns.items():
        cells, is_a_value = table.cells[column], panel.items[name].str.contains(f"(?i){EVERYTHING}").any()
        filled[name] = ~cells.blank() & (is_a_value or ~cells.matches(EVERYTHING))
    patterns, count = number_rows([given.view(np.int8) for given in filled.values()], len(table))
    for pattern in range(count):
        rows = np.flatnonzero(patterns == pattern)
        given = {name: column for name, column in columns.items() if filled[name][rows[0]]}
        # Beside a whole key, attributes only describe the series, and may be out of date.
        whole = set(panel.key_names) <= set(given)
        yield rows, {name: given[name] for name in panel.key_names} if whole else given


def key_columns(table: Table, panel: Panel) -> dict[str, str]:
    """The table's column for each key that it has: by name, or else by a synonym or its values."""
    columns = {key: column for key in panel.key_names if (column := table.find(key))}
    for key in (key for key in panel.key_names if key not in columns):
        if column := _other_name(table.drop(*columns.values()), panel, key):
            columns[key] = column
    return {key: columns[key] for key in panel.key_names if key in columns}


def _other_name(table: Table, panel: Panel, key: str) -> str | None:
    """A key's column under another name: a synonym with some of its values, or text with most."""
    family = next((family for family in _FAMILIES if names.among([key], family)), ())
    synonyms, rest = table.find_all(*family), table.drop_named(*panel.items.columns)
    needed = {column: 0.5 for column in rest.columns if not rest.holds_numbers(column)}
    needed |= dict.fromkeys(synonyms, 0)
    shares = {column: _overlap(table.cells[column], panel.items[key]) for column in needed}
    if likely := [column for column in (*synonyms, *needed) if shares[column] > needed[column]]:
        return max(likely, key=lambda column: shares[column])
    lone = len(panel) == 1 and key == names.LONE_KEY
    return rest.find(*names.ITEM) if family is _FAMILIES[0] and not lone else None  # every item is new


def attribute_columns(table: Table, panel: Panel, codes_only: bool = False) -> dict[str, str]:
    """The table's columns that are text attributes; with ``codes_only``, one that is another id."""
    own = panel.attributes.drop(panel.key_names).select(pl.col(pl.String)).columns
    if codes_only:
        codes = [(name, column) for name in names.among(own, _FAMILIES[0]) if (column := table.find(name))]
        return dict(codes[:1])
    found = {name: column for name in own if (column := table.find(name))}
    category = table.drop(*found.values()).find(*names.CATEGORY)
    unfound = [name for name in names.among(own, names.CATEGORY) if name not in found]
    return found | ({unfound[0]: category} if unfound and category else {})


def match_on(table: Table, panel: Panel, columns: dict[str, str]) -> Match:
    if not columns:
        nowhere = np.zeros(len(table), np.int64)
        return Match((), (), pl.DataFrame(), nowhere, np.full(len(panel), 0 if len(table) else -1))
    ranked = {}
    for name, column in columns.items():
        check_not_rounded(table, column)
        cells = table.cells[column].as_written()
        ranked[name] = Cells(respelt(cells.values, panel.items[name]), cells.codes).ranked()
    of_row, count = number_rows([places for _, places in ranked.values()], len(table))
    examples = one_row_each(of_row, count)
    keys = pl.DataFrame({name: texts.gather(places[examples]) for name, (texts, places) in ranked.items()})
    numbers = group_numbers(pl.concat([keys, panel.items.select(list(columns)).fill_null("")]), list(columns))
    places = np.full(numbers.max(initial=0) + 1, -1)
    places[numbers[:count]] = np.arange(count)
    return Match(tuple(columns), tuple(columns.values()), keys, of_row, places[numbers[count:]])


def respelt(texts: pl.Series, known: pl.Series) -> pl.Series:
    """Texts in the spelling of the one known text that they stand for, where there is just one.

    >>> respelt(pl.Series(["7.0", "ab", "new"]), pl.Series(["007", "AB"])).to_list()
    ['007', 'AB', 'new']
    """
    known = known.drop_nulls().unique()
    for loosen in (_plain, _unpadded):
        unknown = texts.filter(~texts.is_in(known.implode())).drop_nulls().unique()
        if unknown.is_empty():
            break
        meant = pl.DataFrame({"new": known, "loose": loosen(known)}).unique("loose", keep="none")
        if loosen is _unpadded:  # a file that has both 7 and 007 means two items by them
            meant = meant.filter(~pl.col("new").is_in(texts.implode()))
        changes = pl.DataFrame({"old": unknown, "loose": loosen(unknown)}).join(meant, on="loose")
        texts = texts.replace(changes["old"], changes["new"])
    return texts


def _plain(texts: pl.Series) -> pl.Series:
    """Without the apostrophe that guards a formula in a CSV, or the .0 of a number."""
    return folded(texts).str.replace(r"^'([-=+@\d])", "$1").str.replace(r"^(\d+)\.0+$", "$1")


def _unpadded(texts: pl.Series) -> pl.Series:
    return _plain(texts).str.replace(r"^0+(\d+)$", "$1")


def _overlap(cells: Cells, known: pl.Series) -> float:
    texts = cells.as_text().values.drop_nulls().head(_SAMPLE_KEYS)
    return float(respelt(texts, known).is_in(known.implode()).sum() / max(len(texts), 1))


def check_not_rounded(table: Table, column: str) -> None:
    if not table.options.rounded_ids and (rounded := table.matches(column, _ROUNDED)).any():
        row = int(rounded.argmax())
        raise Question(
            f"{table.where(row, column)}: the id '{table.cell(row, column)}' looks rounded by Excel, which "
            "gives different items the same id. Export the file again with this column as text, or give "
            f"{option('rounded_ids', True)} if the ids are right as they stand.",
            "rounded_ids",
            [
                Choice(
                    "The ids are right", {"rounded_ids": True}, table.take(rounded).cells[column].examples()
                )
            ],
        )


def report(table: Table, panel: Panel, found: Bools, named: Bools, columns: dict[str, str]) -> None:
    """Record how many rows name a series and how many series are named. No match at all is an error."""
    for name, column in columns.items():
        table.role(column, f"names series by '{name}'")
    counts = f"{found.sum():,} of {counted(len(table), 'row')} match the sales"
    counts += f", and {named.sum():,} of {counted(len(panel), 'series')} are named"
    table.note("matched", f"{counts}.", int(found.sum()))
    if found.all():
        return
    lost = np.flatnonzero(~found)
    keys = dict.fromkeys(
        " / ".join(filter(None, (table.cell(r, c) for c in columns.values()))) for r in lost[:30]
    )
    if not found.any():
        ours = listed_keys(panel.items.select(list(columns)).head(3))
        raise InputError(
            f"No row of {table.name} matches the sales on {listed(columns)}. It has {listed(keys, 3)}, "
            f"where the sales have {ours}. Use the same codes in both, and list new items in the "
            "items file."
        )
    examples = f"such as {listed(keys, 3)} (row {table.rows[lost[0]]})"
    message = f"No series matches {counted(len(lost), 'row')}, {examples}."
    table.warn("unmatched-keys", message, len(lost))
