"""Numbers as people and spreadsheets write them."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.vocabulary import entries
from shelfcast.io.options import DecimalMark

YES, NO = entries("cells", "yes"), entries("cells", "no")
NOTHING = ("", "-", "--", "na", "n/a", "nan", "null", "none", "nd", "n.d.", "<na>", "\\n", "(blank)")
_CURRENCY = r"(?:us|hk|[acr])?\p{Sc}|eur|euro|usd|gbp|cny|rmb|chf|jpy|cad|aud|try|tl|kr|元"
_UNITS = (
    r"pcs?|pieces?|units?|items?|ea|each|off|pz|pezzi"
    r"|nr|nos|stk|st|uds?|und?|kg|°c|°f|mm|件|个|箱|双|台|瓶|包|折"
)
# Thousands come in threes; the Indian lakh has twos before the last three.
_WITH_POINT = r"^(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})?(?:\.\d*)?(?:e[+-]?\d+)?$"
_WITH_COMMA = r"^(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)?(?:,\d+)?(?:e[+-]?\d+)?$"
_PLAIN = r"^-?[0-9]{1,15}(?:\.[0-9]+)?$"
_LARGEST = 1e15  # beyond it a number is an id or a fault, and sums stop being exact


@dataclass(frozen=True, eq=False)
class Numerals:
    """Texts read with a decimal point and with a decimal comma; NaN where that reading is impossible."""

    with_point: Floats
    with_comma: Floats
    blank: Bools

    @property
    def ambiguous(self) -> Bools:
        return np.asarray(np.abs(self.with_point - self.with_comma) > 0)

    @property
    def garbled(self) -> Bools:
        return np.asarray(np.isnan(self.with_point) & np.isnan(self.with_comma) & ~self.blank)

    @property
    def marks(self) -> set[DecimalMark]:
        """The decimal marks that some text can only be read with."""
        point, comma = ~np.isnan(self.with_point), ~np.isnan(self.with_comma)
        proofs: dict[DecimalMark, Bools] = {".": point & ~comma, ",": comma & ~point}
        return {mark for mark, proof in proofs.items() if proof.any()}

    def with_stored(self, stored: Bools) -> "Numerals":
        """Mark the texts that a workbook stores as numbers. They have one reading, and prove neither mark."""
        return replace(self, with_comma=np.where(stored, self.with_point, self.with_comma))

    def read(self, mark: DecimalMark) -> Floats:
        first, second = (self.with_point, self.with_comma)[:: 1 if mark == "." else -1]
        return np.where(np.isnan(first), second, first)


def read_numerals(texts: pl.Series, header: str = "") -> Numerals:
    """Read texts as numbers. A unit after a number may be a common one, or a word of the ``header``.

    >>> read_numerals(pl.Series(["€ 1.234,50", "(3)", "12 pcs", "15%", "yes", "1.200"])).read(",").tolist()
    [1234.5, -3.0, 12.0, 0.15, 1.0, 1200.0]
    """
    if texts.str.contains(_PLAIN).all():
        return _plain_numerals(texts)
    units = "|".join([_CURRENCY, _UNITS, *(f"{word}?" for word in re.findall("[a-z]{3,}", header.lower()))])
    text, bare = pl.col("text"), pl.col("bare")
    tidy = text.str.normalize("NFKC").str.to_lowercase().str.replace_all("[−–—]", "-").str.strip_chars(" '")
    unwrapped = text.str.replace(rf"^([(+-]?) ?(?:{_CURRENCY}) ?", "$1").str.replace(
        rf"([\d万%]) ?(?:{units})\.?([)-]?)$", "$1$2"
    )
    size = r"([\d.,](?:[\d.,]|[ '’]\d{3}|e[+-]?\d)*) ?[%万]?"
    digits = pl.coalesce(
        bare.str.extract(form) for form in (rf"^(?:[+-] ?)?{size}$", rf"^\({size}\)$", rf"^{size}-$")
    )
    sign = pl.when(bare.str.contains(r"^-|-$|^\(.*\)$")).then(-1.0).otherwise(1.0)
    percent, myriad = bare.str.contains("%", literal=True), bare.str.contains("万", literal=True)
    flag = pl.when(text.is_in(YES)).then(1.0).when(text.is_in(NO)).then(0.0)

    def reading(shape: str, thousands: str) -> pl.Expr:
        plain = pl.col("digits").str.replace_all(thousands, "", literal=True).str.replace(",", ".")
        size = pl.when(pl.col("digits").str.contains(shape)).then(plain.cast(pl.Float64, strict=False))
        scaled = pl.when(percent).then(size / 100).when(myriad).then((size * 1e4).round(6)).otherwise(size)
        return pl.coalesce(pl.when(size < _LARGEST).then(sign * scaled), flag)

    frame = (
        texts.fill_null("")
        .to_frame("text")
        .with_columns(tidy)
        .with_columns(bare=unwrapped)
        .with_columns(digits=digits.str.replace_all("[ '’]", ""))
        .select(point=reading(_WITH_POINT, ","), comma=reading(_WITH_COMMA, "."), blank=text.is_in(NOTHING))
    )
    return Numerals(*(column.to_numpy() for column in frame))


def _plain_numerals(texts: pl.Series) -> Numerals:
    """Most columns hold only digits and points, and need a tenth of the work."""
    numbers = texts.cast(pl.Float64).to_numpy()
    either = texts.str.strip_prefix("-").str.contains(_WITH_COMMA).fill_null(False).to_numpy()
    undotted = texts.str.replace(".", "", literal=True).cast(pl.Float64).to_numpy()
    blank = texts.is_null().to_numpy()
    return Numerals(numbers, np.where(either, undotted, np.nan), blank)


def typed_numerals(values: pl.Series) -> Numerals:
    """Numbers that were stored as numbers. Infinities count as garbled."""
    numbers = values.cast(pl.Float64).to_numpy()
    if max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)) >= _LARGEST:
        numbers = np.where(np.abs(numbers) >= _LARGEST, np.nan, numbers)
    return Numerals(numbers, numbers, values.is_null().to_numpy())
