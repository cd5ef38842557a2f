"""Ranges that are in season now, found by a category or a word of their descriptions, such as "Christmas".

A season is seen from both ends when items sell much now, sold much about a year ago, and sold little between.
That needs under a year of history. Items that are too young to have shown the season follow their range.
"""

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats, Ints, known_mean
from shelfcast.core.panel import Panel
from shelfcast.features.named_seasons import NamedSeasons, season_of

END_DAYS, MAX_GAP_DAYS = 28, 42  # the span of each end, and how far short of a year the history may be
MIN_RISE = 3.0  # of the sales at each end over those in the half year around the middle
MIN_ITEMS, MIN_SHARE = 3, 0.6  # of a range's old items, which must have seen the season from both ends
YOUNG_YEARS = 1.15  # an older item has its own season on record


def followed_seasons(panel: Panel, horizon: int) -> NamedSeasons:
    """The seasons that the user has named, and for other young series those of their ranges.

    >>> old, young = [40, 2, 2, 2, 2, 2, 2, 2, 2, 2, 20, 40], [np.nan] * 10 + [10, 20]
    >>> names = ["Xmas tree", "Xmas star", "Xmas card", "Xmas bell", "Mug"]
    >>> items = pl.DataFrame({"item": list("abcde"), "description": names})
    >>> followed_seasons(Panel.from_arrays([old] * 3 + [young] * 2, "month", items=items), 1).rows.tolist()
    [0, 1, 2, 3]
    """
    return panel.remembered((followed_seasons, horizon), lambda: _followed(panel, horizon))


def _followed(panel: Panel, horizon: int) -> NamedSeasons:
    named, count, freq = NamedSeasons.from_panel(panel, horizon), len(panel.periods), panel.freq
    if freq.year < 12 or count < freq.year - freq.periods_in(MAX_GAP_DAYS):
        return named
    old, returned, risen = _both_ends(panel)
    if returned.sum() < MIN_ITEMS:
        return named
    waiting = risen & ((panel.demand > 0).argmax(axis=1) > count - YOUNG_YEARS * freq.year)
    waiting[named.rows] = False
    rows, factors = [named.rows], [named.factors]
    for members in _ranges(panel, old, returned):
        if len(following := members[waiting[members]]):
            season = _bridged(season_of(panel, members[returned[members]], horizon))
            rows.append(following)
            factors.append(np.tile(season, (len(following), 1)))
            waiting[following] = False
    return NamedSeasons(np.concatenate(rows), np.concatenate(factors))


def _both_ends(panel: Panel) -> tuple[Bools, Bools, Bools]:
    """The series that sold a year ago, those of them whose season has returned, and all that have risen."""
    year, span = panel.freq.year, panel.freq.periods_in(END_DAYS)
    start = max(len(panel.periods) - year - span // 2, 0)
    sales = panel.demand[:, start:]
    then, now = (known_mean(end, otherwise=0) for end in (sales[:, :span], sales[:, -span:]))
    between = known_mean(sales[:, year // 4 : -year // 4], otherwise=0)
    selling = (sales[:, :span] > 0).sum(axis=1) >= min(span, 3)
    risen = now > MIN_RISE * between
    return selling, selling & risen & (then > MIN_RISE * between), risen


def _ranges(panel: Panel, old: Bools, returned: Bools) -> list[Ints]:
    """The rows of each label or word whose old items have mostly returned, the surest first."""
    texts = panel.attributes.select(pl.col(pl.String).str.to_lowercase())
    if not texts.width:
        return []
    cells = texts.with_row_index(" row").unpivot(index=" row", variable_name=" column", value_name=" text")
    words = cells.with_columns(pl.col(" text").str.extract_all(r"\p{L}{3,}")).explode(" text")
    labels = pl.concat([cells, words]).drop_nulls().unique()
    rows = labels[" row"].to_numpy()
    found = (
        labels.with_columns(old=old[rows], returned=returned[rows])
        .group_by(" column", " text")
        .agg(pl.col(" row").sort(), pl.sum("old", "returned"))
        .filter(pl.col("returned") >= MIN_ITEMS, pl.col("returned") >= MIN_SHARE * pl.col("old"))
        .sort(-pl.col("returned").cast(pl.Float64) / (pl.col("old") + 2), " column", " text")
    )
    return [members.to_numpy().astype(np.int64) for members in found[" row"]]


def _bridged(season: Floats) -> Floats:
    """The season carried over the weeks between its two ends, which the history has not seen."""
    seen = np.flatnonzero(~np.isnan(season))
    return np.interp(np.arange(len(season)), seen, season[seen])
