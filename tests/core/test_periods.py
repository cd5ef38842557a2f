from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.periods import Freq, Periods


@pytest.mark.parametrize(
    ("freq", "first", "ending", "alias"),
    [
        (Freq.DAY, date(2024, 2, 27), False, "D"),
        (Freq.WEEK, date(2020, 12, 23), False, "W-WED"),
        (Freq.WEEK, date(2020, 12, 27), True, "W-SUN"),
        (Freq.MONTH, date(2023, 11, 1), False, "MS"),
        (Freq.MONTH, date(2023, 11, 30), True, "ME"),
        (Freq.QUARTER, date(2023, 9, 30), True, "QE"),
        (Freq.YEAR, date(2019, 1, 1), False, "YS"),
    ],
)
def test_dates_run_on_as_pandas_has_them(freq, first, ending, alias):
    periods = Periods(freq, first, 3, ending)
    dates = [*periods.dates().tolist(), *periods.after(14).dates().tolist()]
    assert dates == list(pd.date_range(first, periods=17, freq=alias).date)


@given(
    st.sampled_from(Freq), st.dates(date(1990, 1, 1), date(2040, 1, 1)), st.booleans(), st.integers(-40, 40)
)
def test_a_period_holds_its_own_first_day_date_and_last_day(freq, first, ending, position):
    periods = Periods(freq, first, 5, ending)
    days = np.array([periods.starts(position), periods.dates(position), periods.ends(position)])
    assert periods.position_of(days).tolist() == [position] * 3
    assert periods.position_of(days[2] + np.timedelta64(1, "D")) == position + 1
