import numpy as np
import polars as pl
import pytest

from shelfcast.core.errors import InputError

ITEMS = 'sku,category\nA,Tea\nB,"Jam, honey"\nC,"Jam, honey"'


@pytest.fixture
def uplifts(read, weekly):
    """The uplifts of A, B and C in the weeks of 22 and 29 January and 5 February."""

    def planned(plan):
        panel = read(weekly(A=[1, 2, 3], B=[4, 5, 4], C=[7, 6, 7]), plan=plan, items=ITEMS).panel
        return np.broadcast_to(panel.filled(panel.drivers[0], 3)[:, 3:], (3, 3)).tolist()

    return planned


@pytest.mark.parametrize(
    "dates",
    [
        {"date": "2024-01-22 to 2024-02-04"},
        {"date": "2024-01-22..2024-02-04"},
        {"dates": "22/01/2024 - 04/02/2024"},
        {"period": "22 Jan - 4 Feb 2024"},
        {"week": "2024-W04 - 2024-W05"},
        {"活动时间": "2024年1月22日至2024年2月4日"},
        {"start": "2024-01-22", "weeks": 2},
        {"date": "2024-01-22", "days": 14},
    ],
)
def test_a_range_in_any_spelling(uplifts, dates):
    assert uplifts(pl.DataFrame(dates | {"sku": "A", "uplift": "2x"})) == [[2, 2, 1], [1, 1, 1], [1, 1, 1]]


@pytest.mark.parametrize("header", ["applies to", "sku", "category", "Product group"])
def test_one_column_may_name_everything_a_category_and_items(uplifts, header):
    rows = ["2024-01-22,all,2", '2024-01-22,"jam, honey",3', "2024-01-22,C,4", '2024-01-29,"A, C",5']
    assert uplifts("\n".join([f"date,{header},uplift", *rows])) == [[2, 5, 1], [3, 1, 1], [4, 5, 1]]


def test_a_mistyped_name_never_means_everything(uplifts):
    assert uplifts("date,for,uplift\n2024-01-22,Tea,2\n2024-01-29,Jma,3") == [[2, 1, 1], [1, 1, 1], [1, 1, 1]]
    with pytest.raises(InputError, match="'applies to'"):
        uplifts("date,applies to,uplift\n2024-01-22,Jma,2")
