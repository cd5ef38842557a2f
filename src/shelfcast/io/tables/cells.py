"""A column stored as its distinct values, so that each spelling is converted once however often it occurs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfcast.core.arrays import Bools, Ints
from shelfcast.core.compiled import in_blocks

_BLOCK = 1 << 18  # rows at a time, which fit the processor's cache
_SPARSE = 8  # with this many possible combinations for each row, sorting beats a table of them all
_SPACES = " \xa0"
_PADDING = " \t\r\n\x00\xa0\u2007\u202f\u3000\u200b\u200e\u200f\ufeff"


@dataclass(frozen=True, eq=False)
class Cells:
    """Row ``i`` holds ``values[codes[i]]``, or ``values[i]`` without codes. Text is trimmed; blank is null.

    If any text had spaces around it, ``written`` holds the values with them, since keys may need them.

    >>> Cells.from_series(pl.Series([" a", "", "a "])).text().to_list()
    ['a', None, 'a']
    """

    values: pl.Series
    codes: Ints | None = None
    written: pl.Series | None = None

    @classmethod
    def from_series(cls, series: pl.Series) -> "Cells":
        if series.dtype.is_float():
            return cls(series.fill_nan(None))
        if series.dtype.is_decimal() and _is_whole(series.head(_BLOCK)) and _is_whole(series):
            whole = series.cast(pl.Int64, strict=False)  # a float would round a long id
            fits = whole.null_count() == series.null_count()
            return cls(whole) if fits else cls(series.cast(pl.Int128)).as_text()
        if series.dtype.is_decimal() or series.dtype == pl.Boolean:
            return cls(series.cast(pl.Float64))
        if series.dtype.is_numeric() or series.dtype.is_temporal():
            return cls(series)
        if not isinstance(series.dtype, pl.Categorical | pl.Enum):
            series = series.cast(pl.String).cast(own_categories())
        distinct = series.unique()
        # ="007" is how exports keep Excel from reading an id as a number.
        raw = distinct.cast(pl.String)
        text = raw.str.strip_chars(_PADDING).str.replace(r'^="([^"]*)"$', "$1")
        spaced = ((raw != text) & (text != "") & (raw.str.strip_chars(_SPACES) == text)).fill_null(False)
        texts, places = _ranks(raw.zip_with(spaced, text))
        stored = distinct.to_physical().cast(pl.UInt32)
        blank = int(stored.drop_nulls().to_numpy().max(initial=0)) + 1
        lookup = np.zeros(blank + 1, places.dtype)
        lookup[stored.fill_null(blank).to_numpy()] = places
        codes = pl.Series(lookup).gather(series.to_physical().cast(pl.UInt32).fill_null(blank)).to_numpy()
        texts = texts.replace("", None)
        return cls(texts.str.strip_chars(_SPACES), codes, texts) if spaced.any() else cls(texts, codes)

    @classmethod
    def blanks(cls, length: int) -> "Cells":
        return cls(pl.Series([None], dtype=pl.String), np.zeros(length, np.int16))

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        """One column after another. Columns of different types meet as text."""
        if all(part.codes is None and part.values.dtype == parts[0].values.dtype for part in parts):
            return cls(pl.concat([part.values for part in parts]))
        coded = [part.as_text() for part in parts]
        offsets = np.cumsum([0, *(len(part.values) for part in coded)], dtype=np.int32)
        codes = np.concatenate([part.positions + at for part, at in zip(coded, offsets, strict=False)])
        spaced = any(part.written is not None for part in coded)
        written = pl.concat([part.as_written().values for part in coded]) if spaced else None
        return cls(pl.concat([part.values for part in coded]), codes, written)

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    @property
    def is_text(self) -> bool:
        return self.values.dtype == pl.String

    @property
    def positions(self) -> Ints:
        return np.arange(len(self)) if self.codes is None else self.codes

    def spread(self, per_value: NDArray[Any] | pl.Series) -> NDArray[Any]:
        """An array with an entry for each row, from one with an entry for each distinct value."""
        array = per_value.to_numpy() if isinstance(per_value, pl.Series) else per_value
        return array if self.codes is None else looked_up(array, self.codes)

    def blank(self) -> Bools:
        return self.spread(self.values.is_null()) if self.values.has_nulls() else np.zeros(len(self), bool)

    def matches(self, pattern: str) -> Bools:
        """Rows whose text has the regular expression, in any letter case."""
        hits = self.values.str.contains(f"(?i){pattern}").fill_null(False) if self.is_text else None
        return self.spread(hits) if hits is not None and hits.any() else np.zeros(len(self), np.bool_)

    def says(self, pattern: str) -> Bools:
        """Rows whose whole text, as `plain_words`, is the regular expression."""
        words = plain_words(self.values) if self.is_text else self.values
        return Cells(words, self.codes).matches(f"^(?:{pattern})$")

    def as_written(self) -> "Cells":
        """The same cells as text, with the spaces that stood around it."""
        return self.as_text() if self.written is None else Cells(self.written, self.codes)

    def examples(self, count: int = 3) -> tuple[str, ...]:
        """The first few different texts."""
        texts = self.take(slice(10_000)).text().drop_nulls().unique(maintain_order=True)
        return tuple(texts.head(count).str.head(40))

    def as_text(self) -> "Cells":
        """The same cells as text: 7.0 is "7", and a date is in ISO form."""
        if self.is_text:
            return self
        distinct = self.values.drop_nulls().unique().sort()
        codes = distinct.search_sorted(self.values).cast(pl.Int32).to_numpy()
        text = distinct.cast(pl.String)
        if distinct.dtype.is_float():
            whole = distinct.cast(pl.Int64, strict=False)
            text = whole.cast(pl.String).zip_with((whole == distinct).fill_null(False), text)
        if self.values.has_nulls():
            codes = np.where(self.values.is_null().to_numpy(), len(text), codes)
            text = text.extend_constant(None, 1)
        return Cells(text, self.spread(codes))

    def text(self) -> pl.Series:
        cells = self.as_text()
        return cells.values if cells.codes is None else cells.values.gather(cells.codes)

    def ranked(self) -> tuple[pl.Series, Ints]:
        """The distinct texts in sorted order, blank as "", and each row's place among them."""
        cells = self.as_text()
        texts, places = _ranks(cells.values)
        in_order = cells.codes is not None and (places == np.arange(len(places))).all()
        return texts, cells.positions if in_order else cells.spread(places)

    def commonest_spellings(self, fold: Callable[[pl.Series], pl.Series] | None = None) -> "Cells":
        """The same cells, with texts that are alike when `folded` all spelt in the commonest way."""
        texts, places = self.ranked()
        family = (fold or folded)(texts).rank("dense").to_numpy() - 1
        if family.max(initial=0) + 1 == len(texts):
            return Cells(texts.replace("", None), places)
        by_use = np.argsort(np.bincount(places, minlength=len(texts)), kind="stable")
        usual = by_use[one_row_each(family[by_use], int(family.max(initial=0)) + 1)][family]
        return Cells(texts.gather(usual).replace("", None), places)

    def filled_down(self, headings: Bools) -> "Cells":
        """For each row, the cell of the nearest heading at or above it, or else of the first row."""
        return self.take(np.maximum.accumulate(np.where(headings, np.arange(len(self)), 0)))

    def take(self, rows: Ints | slice) -> "Cells":
        if self.codes is None:
            return Cells(self.values[rows])
        codes = self.codes[rows]
        if (used := _used(codes, len(self.values))).all():
            return Cells(self.values, codes, self.written)
        written = None if self.written is None else self.written.filter(used)
        return Cells(self.values.filter(used), (np.cumsum(used) - 1).astype(codes.dtype)[codes], written)


def _is_whole(numbers: pl.Series) -> bool:
    return (numbers == numbers.round(0)).all()


def folded(texts: pl.Series) -> pl.Series:
    """Texts made alike in letter case, spacing, the width and encoding of letters, and a final full stop.

    >>> folded(pl.Series(["BLACK  Friday."])).item()
    'black friday'
    """
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.strip_chars()
    return plain.str.replace_all(r"\s+", " ").str.replace(r"(\p{L})\.$", "$1")


def plain_words(texts: pl.Series) -> pl.Series:
    """Texts in lower case, without accents, their words joined by underscores.

    >>> plain_words(pl.Series(["Devis envoyé."])).item()
    'devis_envoye'
    """
    letters = texts.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()
    return letters.str.replace_all(r"[^\p{L}\p{N}]+", "_").str.strip_chars("_")


def _ranks(texts: pl.Series) -> tuple[pl.Series, Ints]:
    filled = texts.fill_null("")
    small = np.int16 if len(texts) < 2**15 - 1 else np.int32
    return filled.unique().sort(), (filled.rank("dense") - 1).to_numpy().astype(small)


def looked_up(values: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """``values[codes]``, in blocks that fit the cache and on all cores."""
    if len(codes) <= _BLOCK:
        return values[codes]
    found = np.empty(len(codes), values.dtype)
    in_blocks(lambda rows: values.take(codes[rows], out=found[rows], mode="clip"), len(codes), _BLOCK)
    return found


def own_categories() -> pl.Categorical:
    """A categorical type whose texts are freed with its column, not pooled for the life of the process."""
    return pl.Categorical(pl.Categories.random())


def number_rows(columns: Sequence[Ints], length: int) -> tuple[Ints, int]:
    """Number the distinct combinations of some columns of codes from 0, in sorted order; and count them.

    >>> number_rows([np.array([1, 0, 1]), np.array([5, 7, 5])], 3)
    (array([1, 0, 1], dtype=int32), 2)
    """
    return _without_holes(*_combined(columns, length))


def count_rows(columns: Sequence[Ints], length: int) -> int:
    """The count of `number_rows` alone."""
    numbers, count = _combined(columns, length)
    if count > _SPARSE * length:  # sorting is many times quicker here than the hashing of np.unique
        return int(np.count_nonzero(np.diff(np.sort(numbers), prepend=-1)))
    return int(np.count_nonzero(_used(numbers, count)))


def _combined(columns: Sequence[Ints], length: int) -> tuple[NDArray[Any], int]:
    numbers: NDArray[Any] = columns[0].astype(np.int32) if columns else np.zeros(length, np.int32)
    count = int(numbers.max(initial=0)) + 1
    for codes in columns[1:]:
        size = int(codes.max(initial=0)) + 1
        if count * size >= 2**31:
            numbers, count = _without_holes(numbers, count)
            numbers = numbers.astype(np.int64)
        numbers *= size
        numbers += codes
        count *= size
    return numbers, count


def _used(codes: Ints, count: int) -> Bools:
    used = np.zeros(count, np.bool_)
    used[codes] = True
    return used


def _without_holes(numbers: NDArray[Any], count: int) -> tuple[NDArray[Any], int]:
    if count > _SPARSE * len(numbers):
        distinct, places = np.unique(numbers, return_inverse=True)
        return places.astype(np.int32), len(distinct)
    if (used := _used(numbers, count)).all():
        return numbers.astype(np.int32, copy=False), count
    return looked_up(np.cumsum(used, dtype=np.int32) - 1, numbers), int(used.sum())


def one_row_each(groups: Ints, count: int) -> Ints:
    """The last row of each group."""
    rows = np.zeros(count, np.int64)
    for start in range(0, len(groups), _BLOCK):
        block = groups[start : start + _BLOCK]
        rows[block] = np.arange(start, start + len(block))
    return rows
