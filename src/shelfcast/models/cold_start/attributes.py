"""What describes a series before it has sold anything: labels, measures and words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from shelfcast.core import column_names
from shelfcast.core.arrays import Bools, Floats, Ints, ratio
from shelfcast.core.drivers import Kind
from shelfcast.core.panel import Panel
from shelfcast.models.cold_start.size_curves import style_columns

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_COLUMNS = 24  # a limit on time
MAX_SCORE = 4  # standard deviations, so that a mistyped measure does not rule the others
MAX_LABELS, MIN_PHRASES = 50, 0.1  # free text has more values than this, and this share with several words
MAX_PREFIX = 8  # the characters of a code that a range of items may share
PRIOR_PRICES = 0.2  # prices within a label are alike, so even one of them is nearly taken at its word
_WORD = r"\p{Han}|[\p{L}--\p{Han}]+|\d+"  # Chinese has no spaces, so each character is a word


@dataclass(frozen=True, eq=False)
class ItemAttributes:
    """Each by its column's name, with a row per series.

    labels:    codes from 0, and -1 for a blank or for a label that only one series has.
    measures:  in standard deviations from the mean, and 0 for a blank.
    words:     series by words, weighted by rarity; rows have unit length.
    price:     the logarithm of the regular price less its mean; guessed from the labels where there is none.
    """

    labels: dict[str, Ints]
    measures: dict[str, Floats]
    words: dict[str, "csr_array"]
    price: Floats

    @classmethod
    def from_panel(cls, panel: Panel, price: Floats) -> "ItemAttributes":
        labels, measures, words = {}, {}, {}
        for column in panel.attributes.get_columns()[:MAX_COLUMNS]:
            if column.dtype.is_temporal() or column.n_unique() < 2:
                continue
            if not column.dtype.is_numeric():
                text = column.cast(pl.String).str.to_lowercase().str.strip_chars()
                if (codes := _codes(text)).max() >= 0:
                    labels[column.name] = codes
                if column.name in panel.key_names and column.name != panel.location:
                    words[column.name] = _words(_parts_of_codes(text))
                elif _is_prose(text):
                    words[column.name] = _words(text.str.extract_all(_WORD))
                continue
            values = column.cast(pl.Float64).to_numpy()
            if column_names.kind_of(column.name) is Kind.PRICE and not np.isnan(price).all():
                price = np.where(np.isnan(price), np.log(np.where(values > 0, values, np.nan)), price)
            elif np.isfinite(values[panel.started]).any():
                measures[column.name] = _standardised(values)
        words = {name: table for name, table in words.items() if table.nnz}
        return cls(_distinct(labels), measures, words, _guessed(price, panel.started, labels))


def families(panel: Panel) -> Ints:
    """A number for each series, shared by the variants of a style, or else by an item in all locations."""
    columns = style_columns(panel) or [key for key in panel.key_names if key != panel.location]
    joined = pl.concat_str(columns or panel.key_names, separator="\x1f")
    codes = _codes(panel.items.select(joined).to_series())
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def categories(panel: Panel) -> Ints:
    return panel.groups(panel.columns_for("category")[:1])


def _codes(text: pl.Series) -> Ints:
    shared = text.to_frame("label").select(pl.when(pl.len().over("label") > 1).then("label").rank("dense"))
    return shared.to_series().fill_null(0).to_numpy().astype(np.int64) - 1


def _distinct(labels: dict[str, Ints]) -> dict[str, Ints]:
    """Without columns that only restate an earlier one, as a name does its code."""
    kept: dict[bytes, str] = {}
    for name, codes in labels.items():
        _, first, place = np.unique(codes, return_index=True, return_inverse=True)
        kept.setdefault(first[place].tobytes(), name)
    return {name: labels[name] for name in kept.values()}


def _is_prose(text: pl.Series) -> bool:
    values, named = text.drop_nulls().unique(), column_names.among([text.name], column_names.DESCRIPTION)
    many = len(values) > min(MAX_LABELS, len(text) / 2) or bool(named)
    return many and (values.str.count_matches(_WORD) > 1).sum() > MIN_PHRASES * len(values)


def _parts_of_codes(codes: pl.Series) -> pl.Series:
    """The words of a code such as DR241-BLACK-S, and its beginnings, since ranges are numbered together."""
    code, lengths = pl.col("code"), range(1, MAX_PREFIX + 1)
    starts = [pl.when(code.str.len_chars() > length).then(code.str.head(length) + "*") for length in lengths]
    return codes.to_frame("code").select(pl.concat_list(code.str.extract_all(_WORD), *starts)).to_series()


def _words(text: pl.Series) -> "csr_array":
    from scipy.sparse import csr_array

    found = text.to_frame("word").with_row_index("row").explode("word").drop_nulls()
    found = found.unique(maintain_order=True).with_columns(count=pl.len().over("word"))
    found = found.filter(pl.col("count") > 1)
    rows, word = found["row"].to_numpy(), found["word"].rank("dense").to_numpy().astype(np.int64) - 1
    weight = np.log((len(text) + 1) / found["count"].to_numpy())
    # Adding 1 to each length keeps a text of only common words from matching as well as one of rare words.
    weight /= np.sqrt(np.bincount(rows, weight**2, len(text)) + 1)[rows]
    return csr_array((weight.astype(np.float32), (rows, word)), shape=(len(text), word.max(initial=0) + 1))


def _standardised(values: Floats) -> Floats:
    values = np.where(np.isfinite(values), values, np.nan)
    values = np.log(values) if np.nanmin(values) > 0 else values
    return np.nan_to_num(ratio(values - np.nanmean(values), np.nanstd(values), 0)).clip(-MAX_SCORE, MAX_SCORE)


def _guessed(price: Floats, started: Bools, labels: dict[str, Ints]) -> Floats:
    """Missing prices are guessed from past ones only, so that one series' plan moves no other series."""
    known = started & ~np.isnan(price)
    if not known.any():
        return np.zeros(len(price))
    guess = np.full(len(price), price[known].mean())
    overall = guess.copy()
    for codes in sorted(labels.values(), key=np.max):
        use, size = known & (codes >= 0), codes.max() + 2
        surplus = np.bincount(codes[use], (price - guess)[use], size)
        guess += (surplus / (np.bincount(codes[use], minlength=size) + PRIOR_PRICES))[codes]
    return np.asarray(np.where(np.isnan(price), guess, price) - overall)
