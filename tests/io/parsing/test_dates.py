from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.io.parsing.dates import OpenQuestion, read_dates

FORMATS = [
    *(
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y%m%d",
        "%Y.%m.%d",
        "%Y年%m月%d日",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m-%d-%Y",
    ),
    *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%Y-%m-%dT23:59:00-08:00", "%m/%d/%Y 11:05 PM"),
    *("Week of %Y-%m-%d", "%d/%m/%Y 08.30.00", "%a %b %d 10:00:00 UTC %Y"),
]
DAYS = st.dates(date(1970, 1, 1), date(2060, 1, 1))


def days_of(*texts, **options):
    return [day and str(day) for day in read_dates(pl.Series(texts), **options).days.tolist()]


@pytest.mark.parametrize("form", FORMATS)
@given(days=st.lists(DAYS, max_size=8))
def test_a_column_reads_back_in_any_format(form, days):
    days = [*days, date(2024, 3, 25)]
    assert days_of(*(day.strftime(form) for day in days)) == list(map(str, days))


@given(DAYS)
def test_iso_weeks_and_excel_serials(day):
    assert days_of(day.strftime("%G-W%V")) == [str(day - timedelta(day.weekday()))]
    assert days_of(f"{(day - date(1899, 12, 30)).days}.75") == [str(day)]


@given(st.lists(st.text("0123456789-/.: WQ年月janmar", max_size=14), min_size=1))
def test_any_text_is_a_date_or_unreadable_or_a_question(texts):
    try:
        assert len(days_of(*texts)) == len(texts)
    except OpenQuestion as question:
        assert 0 <= question.at < len(texts)


@pytest.mark.parametrize(
    ("text", "day", "grain"),
    [
        *((text, "2024-03-01", "month") for text in ("202403", "2024-03", "3/2024", "Mar-24", "marzo 2024")),
        *((text, "2024-03-01", "month") for text in ("2024年3月", "2024M03", "Units March 2024", "2024 Mar")),
        *((text, "2024-04-01", "quarter") for text in ("2024Q2", "Q2 2024", "2024年第二季度", "2Q24")),
        *((text, "2024-01-29", "week") for text in ("2024W05", "Week 5 2024", "2024年第5周", "2024-W05")),
        *((text, "2024-01-01", "year") for text in ("2024", "FY2024", "2024年", "2024.0")),
        ("2024-01-01~2024-01-07", "2024-01-01", "day"),
        ("2024-01-02 (周二)", "2024-01-02", "day"),
        ("mar 2 gennaio 2024", "2024-01-02", "day"),
        ("1704153600000", "2024-01-02", "day"),
    ],
)
def test_periods_by_name(text, day, grain):
    calendar = read_dates(pl.Series([text]))
    assert (str(calendar.days[0]), calendar.grain) == (day, grain)


@pytest.mark.parametrize("text", ["2024-02-30", "2021-W54", "2024-13-01", "soon", "12", "0000-00-00"])
def test_impossible_dates_are_unreadable(text):
    assert days_of(text) == [None]


def test_six_digits_are_weeks_if_the_header_or_the_numbers_say_so():
    assert days_of("202405", header="Week") == days_of("202405", "202420")[:1] == ["2024-01-29"]


def test_a_true_tie_between_day_and_month_is_a_question():
    with pytest.raises(OpenQuestion, match=r"01 February 2024 or 02 January 2024.*date_order="):
        days_of("01/01/2024", "01/02/2024", "01/03/2024")
    assert days_of("01/02/2024", order="mdy") == ["2024-01-02"]


def test_first_days_of_months_over_two_years_are_no_tie():
    assert (
        days_of(*(f"{month}/1/{year}" for year in (2023, 2024) for month in range(1, 13)))[1] == "2023-02-01"
    )


def test_mixed_orders_are_a_question_that_points_at_the_odd_one():
    with pytest.raises(OpenQuestion) as asked:
        days_of("13/01/2024", "14/01/2024", "01/15/2024")
    assert asked.value.at == 2


def test_dates_that_excel_half_converted_are_put_back():
    texts = ["2024-10-03", "2024-11-03", "2024-12-03", "13/03/2024", "14/03/2024"]
    assert days_of(*texts) == [f"2024-03-{day}" for day in range(10, 15)]


def test_dates_without_a_year_are_a_question():
    with pytest.raises(OpenQuestion, match="`year`"):
        days_of("Nov", "Dec", "Jan")
    assert days_of("Nov", "Dec", "Jan", year=2023) == ["2023-11-01", "2023-12-01", "2024-01-01"]
    assert days_of("Jan 08", "Jan 15", "Jan 22", "Jan 29", year=2024)[1] == "2024-01-15"
