import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.errors import InputError
from shelfcast.io.options import ReadOptions
from shelfcast.io.parsing.numbers import read_numerals
from shelfcast.io.tables.table import read_table

STYLES = [(".", ""), (".", ","), (".", " "), (".", "'"), (",", ""), (",", "."), (",", "\u202f")]
NEGATIVES = ["-{}", "({})", "{}-", "\u2212{}"]


@given(
    cents=st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20),
    style=st.sampled_from(STYLES),
    negative=st.sampled_from(NEGATIVES),
    currency=st.sampled_from(["{}", "€ {}", "${}", "{} EUR", "¥{}", "{}元"]),
)
def test_money_reads_back_in_any_style(cents, style, negative, currency):
    marks = str.maketrans({".": style[0], ",": style[1]})
    sizes = [currency.format(f"{abs(cent) / 100:,.2f}".translate(marks)) for cent in cents]
    texts = [negative.format(size) if cent < 0 else size for size, cent in zip(sizes, cents, strict=True)]
    assert read_table(pl.DataFrame({"x": texts})).numbers("x").tolist() == [cent / 100 for cent in cents]


@given(st.lists(st.floats(-1e14, 1e14), min_size=1, max_size=20))
def test_what_python_prints_reads_back(numbers):
    assert read_numerals(pl.Series(map(repr, numbers))).read(".").tolist() == numbers


@given(st.lists(st.text(max_size=12), min_size=1))
def test_any_text_is_a_finite_number_or_blank_or_garbled(texts):
    numerals = read_numerals(pl.Series(texts))
    assert (np.isfinite(numerals.read(".")) ^ (numerals.blank | numerals.garbled)).all()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("１２", 12),
        ("12 pcs", 12),
        ("12件", 12),
        ("1.2万", 12000),
        ("20% off", 0.2),
        ("1,23,456", 123456),
        ("Sì", 1),
    ],
)
def test_other_spellings(text, number):
    assert read_numerals(pl.Series([text])).read(".").item() == number


@pytest.mark.parametrize(
    "text", ["1O", "12-15", "2 weeks", "1.2.3", "1,2,3", "inf", "1e99", "#REF!", "3 4", "(3", "-3-"]
)
def test_near_numbers_are_garbled(text):
    assert read_numerals(pl.Series([text])).garbled.item()


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("a;b\n1.234;x\n12,5;x", [1234, 12.5]),
        ("a;b\n1.234;0,5\n980;2", [1234, 980]),
        ("a;b\n1.234;0.5\n980;2", [1.234, 980]),
        ('a,b\n"1,234",x\n980,x', [1234, 980]),
        ("a,b\n1.250,x\n12.500,x", [1.25, 12.5]),
    ],
)
def test_column_or_file_settles_the_decimal_mark(saved, text, numbers):
    assert read_table(saved(text)).numbers("a").tolist() == numbers


def test_unsettled_decimal_mark_is_a_question(saved):
    path = saved("a;b\n980;x\n1.234;y")
    with pytest.raises(InputError, match=r"row 3, column 'a'.*1\.234 or 1234.*decimal="):
        read_table(path).numbers("a")
    assert read_table(path, options=ReadOptions(decimal=",")).numbers("a").tolist() == [980, 1234]


def test_thousands_typed_as_text_in_a_sheet_are_a_question(tmp_path):
    pl.DataFrame({"sku": ["A", "B"], "on_hand": ["1.500", "800"]}).write_excel(tmp_path / "stock.xlsx")
    with pytest.raises(InputError, match=r"1\.5 or 1500.*decimal="):
        read_table(tmp_path / "stock.xlsx").numbers("on_hand")


@given(st.lists(st.none() | st.from_regex(r"-?[0-9]{1,15}(\.[0-9]{1,4})?", fullmatch=True), min_size=1))
def test_plain_numbers_read_alike_with_or_without_other_text(texts):
    alone, among = (read_numerals(pl.Series(["1.200", *texts, *more])) for more in ([], ["€"]))
    for name in ("with_point", "with_comma", "blank"):
        np.testing.assert_array_equal(getattr(alone, name), getattr(among, name)[:-1])
