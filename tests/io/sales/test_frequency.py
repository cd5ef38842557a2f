import polars as pl
import pytest

from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.forecasting.checks import check_horizon
from shelfcast.io.tables import limits


def dated(*dates, header="date"):
    return pl.DataFrame({header: dates, "sales": 1})


@pytest.mark.parametrize(
    ("dates", "freq", "following"),
    [
        (["2024-01-01", "2024-01-02", "2024-01-06"], "day", "2024-01-07"),
        (["2024-01-03", "2024-01-10", "2024-01-31"], "week", "2024-02-07"),
        (["2020-W52", "2020-W53", "2021-W01"], "week", "2021-01-11"),
        (["2023-11-01", "2023-12-01", "2024-01-01"], "month", "2024-02-01"),
        (["2023-02-01", "2023-03-01"], "month", "2023-04-01"),
        (["2023-11-30", "2023-12-31", "2024-01-31"], "month", "2024-02-29"),
        (["2024-02-29", "2024-03-29", "2024-04-30"], "month", "2024-05-31"),
        (["2023-11-15", "2023-12-15", "2024-02-15"], "month", "2024-03-15"),
        (["2023-06-30", "2023-09-30", "2023-12-31"], "quarter", "2024-03-31"),
        (["2023-02-01", "2023-05-01", "2023-08-01"], "quarter", "2023-11-01"),
        (["2021-12-31", "2022-12-31", "2023-12-31"], "year", "2024-12-31"),
    ],
)
def test_forecasts_continue_on_the_users_anchor(read, dates, freq, following):
    periods = read(dated(*dates)).panel.periods
    assert (periods.freq, str(periods.date_of(len(periods)))) == (freq, following)


@pytest.mark.parametrize(
    ("day", "header", "options", "ending"),
    [
        *((day, "date", {}, day >= 6) for day in range(1, 8)),
        (5, "Week ending", {}, True),
        (7, "Week starting", {}, False),
        (7, "date", {"week_starts": True}, False),
        (3, "date", {"week_ends": True}, True),
    ],
)
def test_a_weeks_date_is_its_first_day_unless_it_is_a_weekend_or_said_to_end(
    read, day, header, options, ending
):
    periods = read(
        dated(f"2024-01-{day:02}", f"2024-01-{day + 7:02}", header=header), **options
    ).panel.periods
    assert (periods.first.day, periods.ending) == (day, ending)


def test_all_series_share_the_last_period(read, weekly):
    panel = read(weekly(A=[1, 2, 3], B=[1])).panel
    assert panel.absent.tolist() == [[False] * 3, [False, True, True]]


def test_shops_with_weeks_from_different_days_are_weekly(read, weekly):
    panel = read(pl.concat([weekly(A=[1] * 10, B=[1] * 10), weekly(first="2024-01-03", C=[2] * 10)])).panel
    assert (panel.freq, panel.sales.shape, panel.absent.any()) == ("week", (3, 10), False)


@pytest.mark.parametrize("typo", ["2204-02-05", "2026-02-02", "0224-02-05", "1900-01-01"])
def test_a_mistyped_year_names_its_row(read, weekly, typo):
    text = weekly(A=[1] * 30, B=[2] * 30).write_csv().replace("2024-02-05", typo, 1)
    with pytest.raises(InputError, match=f"row 7, column 'date': {typo}"):
        read(text)


def test_one_date_or_fortnights_are_questions(read, weekly):
    with pytest.raises(InputError, match=r"only one date.*`freq`"):
        read(dated("2024-01-01"))
    with pytest.raises(InputError, match="every 14 days"):
        read(weekly(step=14, A=[1] * 10))


def test_limits_on_series_and_horizon(read, weekly, monkeypatch):
    with pytest.raises(InputError, match=r"`horizon` is 5,000.*1,100"):
        check_horizon(Panel.from_arrays([[1, 2]]), 5000)
    monkeypatch.setattr(limits, "MAX_SERIES", 1)
    with pytest.raises(InputError, match="2 series, over the limit"):
        read(weekly(A=[1, 2], B=[1, 2]))


def test_a_short_week_53_joins_the_next_week_1(read):
    assert read("year,week,qty\n2023,52,7\n2023,53,1\n2024,1,6\n2024,2,7").panel.sales.tolist() == [[7, 7, 7]]


def test_week_numbers_need_a_year(read):
    with pytest.raises(InputError, match="`year`"):
        read("week,qty\n51,1\n52,2\n1,3")
    assert str(read("week,qty\n51,1\n52,2\n1,3", year=2023).panel.periods.dates()[-1]) == "2024-01-01"


def test_articles_with_weeks_from_their_launch_days_are_weekly(read, weekly):
    articles = [weekly(first=f"2024-01-0{day}", **{f"A{day}": [5] * 12}) for day in range(1, 8)]
    panel = read(pl.concat(articles)).panel
    assert (panel.freq, panel.sales.shape, panel.sales.sum()) == ("week", (7, 12), 7 * 60)
