from datetime import date

import numpy as np
import pytest

from shelfcast.core.errors import InputError
from shelfcast.core.panel import Panel
from shelfcast.features.calendar import event_notices, with_holidays
from shelfcast.models import Auto


@pytest.mark.parametrize("freq", ["day", "week", "month"])
@pytest.mark.parametrize(
    ("country", "day", "name"),
    [
        ("CN", date(2024, 2, 10), "Spring Festival"),
        ("CN", date(2025, 1, 29), "Spring Festival"),
        ("CN", date(2024, 11, 11), "Double 11"),
        ("cn", date(2024, 6, 18), "618"),
        ("IT", date(2024, 3, 31), "Easter"),
        ("GR", date(2024, 5, 5), "Easter"),
        ("US", date(2024, 11, 29), "Black Friday"),
    ],
)
def test_an_event_names_the_period_that_holds_it(freq, country, day, name):
    panel = Panel.from_arrays([[1, 1]], freq, date(2024, 1, 1))
    at = int(panel.periods.position_of(day))
    event = with_holidays(panel, country, horizon=at).drivers[0]
    assert event.labels[int(event.values[0, at])] == name


def test_a_moving_feast_lifts_the_week_it_falls_in_this_year():
    panel = Panel.from_arrays(np.zeros((8, 220)), "week", date(2021, 1, 4))
    feasts = [date(2021, 4, 4), date(2022, 4, 17), date(2023, 4, 9), date(2024, 3, 31), date(2025, 4, 20)]
    easter = np.isin(np.arange(228), panel.periods.position_of(feasts))
    sales = np.random.default_rng(0).poisson(100 + 100 * easter[:220], (8, 220))
    panel = with_holidays(Panel.from_arrays(sales, "week", date(2021, 1, 4)), "IT", 8)
    mean = Auto(effort="fast").fit(panel, 8).predict(panel).mean.mean(axis=0)
    np.testing.assert_allclose(mean, 100 + 100 * easter[220:], rtol=0.15)


def test_an_event_that_the_history_never_saw_is_announced():
    panel = Panel.from_arrays([[5] * 18], "week", date(2024, 7, 1))
    assert "Double 11" in event_notices(with_holidays(panel, "CN", 4), 4)[0].message


def test_an_unknown_country_is_refused():
    with pytest.raises(InputError, match="two-letter"):
        with_holidays(Panel.from_arrays([[1, 1]]), "Atlantis", 1)


def test_a_holiday_that_shared_its_past_weeks_with_another_is_not_called_unseen():
    # All Saints' Day fell in the week of Italy's National Unity Day in 2025, and falls on that day in 2026.
    panel = with_holidays(Panel.from_arrays([[5] * 130], "week", date(2024, 4, 8)), "IT", horizon=5)
    assert event_notices(panel, 5) == ()


@pytest.mark.parametrize(
    ("country", "name", "day"),
    [
        ("US", "Christmas", date(2021, 12, 25)),
        ("US", "Christmas", date(2027, 12, 25)),
        ("ES", "Christmas", date(2022, 12, 25)),
        ("RS", "Christmas", date(2024, 1, 7)),
        ("de-augsburg", "Christmas", date(2024, 12, 25)),
        ("VN", "Spring Festival", date(2023, 1, 22)),
        ("VN", "Spring Festival", date(2026, 2, 17)),
        ("KR", "Spring Festival", date(2024, 2, 10)),
        ("HK", "Spring Festival", date(2023, 1, 22)),
        ("ES", "Easter", date(2022, 4, 17)),
        *((country, "Easter", date(2024, 5, 5)) for country in ("UA", "RS", "BY", "ET")),
    ],
)
def test_a_feast_falls_on_its_own_day_not_on_a_day_off_for_it(country, name, day):
    panel = Panel.from_arrays([[1] * 365], "day", date(day.year, 1, 1))
    event = with_holidays(panel, country, horizon=0).drivers[0]
    assert panel.periods.dates()[event.values[0, :365] == event.labels.index(name)].tolist() == [day]
