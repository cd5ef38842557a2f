"""Reading only some of the sales: the rows with a given value, or one of a sheet's stacked blocks."""

from collections import defaultdict

import numpy as np
import polars as pl

from shelfcast.core import column_names as names
from shelfcast.core.errors import Choice, InputError, Question
from shelfcast.core.option_names import option
from shelfcast.core.text import listed
from shelfcast.io.tables.cells import Cells, count_rows, folded, number_rows
from shelfcast.io.tables.table import Table, named

SECTION = "section"
_MAX_DISTINCT = 0.7  # with a second block, about half of the rows have distinct labels; without one, all do
_COMPARED_PERIODS = 20  # enough to tell a second block from a copy of the first


def only_wanted(table: Table) -> Table:
    """The rows that the option ``only`` names. Several values of one column are alternatives."""
    wanted = defaultdict(list)
    for text in table.options.only:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(
                f"{option('only')} cannot be '{text}'. Give a column and a value, as in channel=web."
            )
        wanted[named(table, name.strip(), "only")].append(value)
    for column, values in wanted.items():
        texts, codes = table.cells[column].ranked()
        if absent := [value for value in values if folded(pl.Series([value])).item() not in folded(texts)]:
            raise InputError(
                f"{option('only')} names '{absent[0]}', but {table.name} never has that in "
                f"'{table.header(column)}'. Choose from {listed(texts, 20, 'or')}."
            )
        others = ~folded(texts).is_in(folded(pl.Series(values)).implode()).to_numpy()[codes]
        table = table.without(others, "only", f"with another '{table.header(column)}' than {listed(values)}")
    return table


def with_sections(labels: Table, figures: list[Cells]) -> Table:
    """The labels of a wide table. If it lists its items again in a second block, ask which counts."""
    filled = np.flatnonzero(~np.logical_and.reduce([cells.blank() for cells in figures]))
    if not labels.columns or len(filled) < 2:
        return labels
    identity = [labels.origins[filled], *(cells.ranked()[1][filled] for cells in labels.cells.values())]
    item, items = number_rows(identity, len(filled))
    if items > _MAX_DISTINCT * len(filled) or labels.options.repeats:
        return labels
    latest = (cells.ranked()[1][filled] for cells in figures[-_COMPARED_PERIODS:])
    if count_rows([item, *latest], len(filled)) == items:
        return labels  # the same rows pasted in twice
    rows = pl.DataFrame([labels.text(column) for column in labels.columns]).select(pl.coalesce(pl.all()))
    sections = rows.to_series().scatter(filled, None).forward_fill()
    titles = Cells.from_series(sections).ranked()[1][filled]
    if sections[filled].has_nulls() or count_rows([item, titles], len(filled)) < len(filled):
        # The blocks have no titles of their own, so they are numbered.
        turn = pl.Series("item", item).to_frame().select(pl.col("item").cum_count().over("item")).to_series()
        numbered = "block " + turn.cast(pl.String)
        sections = pl.repeat(None, len(labels), dtype=pl.String, eager=True).scatter(filled, numbered)
    options = labels.options
    if SECTION in map(names.normalise, (*options.id, *(text.partition("=")[0] for text in options.only))):
        return labels.with_column(SECTION, Cells.from_series(sections))
    blocks = sections[filled].unique(maintain_order=True).head(10).to_list()
    again = int(filled[np.argmax(~pl.Series(item).is_first_distinct().to_numpy())])
    keys = [*labels.find_all(*names.LOCATION)[:1], labels.find(*names.ITEM) or labels.columns[0]]
    apart = [*dict.fromkeys(map(labels.header, keys)), SECTION]
    raise Question(
        f"{labels.where(again)} lists the same items again: the blocks are {listed(blocks)}. Read one "
        f"with {option('only', f'{SECTION}={blocks[0]}')}, keep them apart with {option('id', apart)}, or "
        f"add them up with {option('repeats', 'add')}.",
        "only",
        [
            *(Choice(block, {"only": [*options.only, f"{SECTION}={block}"]}) for block in blocks),
            Choice("Keep them apart", {"id": apart}),
            Choice("Add them up", {"repeats": "add"}),
        ],
    )
