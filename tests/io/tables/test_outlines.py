"""Pivots and printed reports of the same sales: tea 1, 2, 3 and jam 40, 50, 60 from November 2023."""

import numpy as np
import pytest

from shelfcast.core.errors import InputError

# A semicolon ends a row.
REPORTS = {
    "dates under items": "Row Labels,Sum of Qty;Jam,150;2023,90;Nov,40;Dec,50;2024,60;Jan,60;"
    "Tea,6;2023,3;Nov,1;Dec,2;2024,3;Jan,3;Grand Total,156",
    "items under dates": "Row Labels,Sum of Qty;Nov 2023,41;Jam,40;Tea,1;Dec 2023,52;Jam,50;Tea,2;"
    "Jan 2024,63;Jam,60;Tea,3;Grand Total,156",
    "dates down, items across": "Sum of Qty,Column Labels;Row Labels,Jam,Tea,Grand Total;2023,90,3,93;"
    "Qtr4,90,3,93;Nov,40,1,41;Dec,50,2,52;2024,60,3,63;Qtr1,60,3,63;Jan,60,3,63;Grand Total,150,6,156",
    "two measures": ",Column Labels;,Nov 2023,,Dec 2023,,Jan 2024;"
    f"Row Labels{',Sum of Qty,Sum of Revenue' * 3};Jam,40,9.5,50,9.5,60,9.5;Tea,1,2.5,2,2.5,3,2.5",
    "tabular": "Years,Date,SKU,Sum of Qty;2023,Nov,Jam,40;,,Tea,1;,Dec,Jam,50;,,Tea,2;"
    "2024,Jan,Jam,60;,,Tea,3",
    "a row per year": "SKU,Year,Jan,Nov,Dec;Jam,2023,,40,50;Jam,2024,60,,;Tea,2023,,1,2;Tea,2024,3,,",
    "a column per year": "SKU,Month,2023,2024;Jam,Jan,,60;Jam,Nov,40,;Jam,Dec,50,;"
    "Tea,Jan,,3;Tea,Nov,1,;Tea,Dec,2,",
    "actuals, then a forecast": "SKU,Nov 2023 Actual,Dec 2023 Actual,Jan 2024 Actual,Feb 2024 Forecast;"
    "Jam,40,50,60,70;Tea,1,2,3,4",
    "items as headings": ",Date,Qty;Jam,,;,2023-11,40;,2023-12,50;,2024-01,60;Total for Jam,,150;"
    "Tea,,;,2023-11,1;,2023-12,2;,2024-01,3;Total for Tea,,6",
    "items among the dates": "Data,Qtà;Jam,;2023-11,40;2023-12,50;2024-01,60;Totale articolo,150;"
    "Tea,;2023-11,1;2023-12,2;2024-01,3;Totale articolo,6",
    "dates as headings": "Item,Qty;2023-11,;Jam,40;Tea,1;2023-12,;Jam,50;Tea,2;2024-01,;Jam,60;Tea,3",
    "a row per measure": "Month,SKU,Measure Names,Measure Values;2023-11,Jam,Quantity,40;"
    "2023-12,Jam,Quantity,50;2024-01,Jam,Quantity,60;2024-01,Jam,Revenue,9.5;2023-11,Tea,Quantity,1;"
    "2023-12,Tea,Quantity,2;2024-01,Tea,Quantity,3",
    "rows for all items": "Month,SKU,Qty;2023-11,All,41;2023-11,Jam,40;2023-11,Tea,1;2023-12,All,52;"
    "2023-12,Jam,50;2023-12,Tea,2;2024-01,All,63;2024-01,Jam,60;2024-01,Tea,3",
}


@pytest.mark.parametrize("layout", REPORTS)
def test_reports(read, layout):
    panel = read(REPORTS[layout].replace(";", "\n")).panel
    assert panel.keys.rows() == [("Jam",), ("Tea",)]
    assert (str(panel.periods.first), panel.freq) == ("2023-11-01", "month")
    np.testing.assert_array_equal(panel.sales, [[40, 50, 60], [1, 2, 3]])


def test_groups_and_items_under_a_date_are_refused(read):
    with pytest.raises(InputError, match="Tabular Form"):
        read("Row Labels,Sum of Qty\nNov 2023,5\nDrinks,5\nTea,5\nDec 2023,7\nDrinks,7\nTea,7")


@pytest.mark.parametrize(
    ("header", "weeks"),
    [
        ("Week", ["24/12/2023 - 30/12/2023", "31/12/2023 - 06/01/2024", "07/01/2024 - 13/01/2024"]),
        ("Week", ['"Dec 24 - Dec 30, 2023"', '"Dec 31 - Jan 6, 2024"', "7-13 Jan 2024"]),
        ("From,To", ["2023-12-24,2023-12-30", "2023-12-31,2024-01-06", "2024-01-07,2024-01-13"]),
    ],
)
def test_a_week_written_as_a_range_starts_on_its_first_day(read, header, weeks):
    periods = read("\n".join([f"{header},Units", *(f"{week},5" for week in weeks)])).panel.periods
    assert (str(periods.first), periods.freq, len(periods), periods.ending) == (
        "2023-12-24",
        "week",
        3,
        False,
    )
