"""Where reading would be a guess, the user is asked, and the first choice offered is the right one."""

import json
import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfcast.core.errors import InputError, Question
from shelfcast.io.sales.stray_dates import stray_days

DAYS = [date(2025, 3, 1) + timedelta(day) for day in range(40)]


@pytest.fixture
def lines():
    """Three tickets a day, each of two items. `moved` is the units."""
    random, rows = np.random.default_rng(0), 6 * len(DAYS)
    moved = random.integers(1, 6, rows)
    return pl.DataFrame(
        {
            "date": np.repeat(np.array(DAYS, "M8[D]"), 6),
            "tkt": 1 + np.arange(rows) // 2,
            "sku": np.tile(["A", "B"], rows // 2),
            "paid": (moved * 2.45).round(2),
            "moved": moved,
        }
    )


@pytest.fixture
def asked(read):
    def ask(sales, **options):
        with pytest.raises(Question) as stop:
            read(sales, **options)
        return stop.value

    return ask


def units(dataset):
    return np.nansum(dataset.panel.sales)


def labels(question):
    return [choice.label for choice in question.choices]


def test_unnamed_units_are_offered_before_money_and_a_ticket_number_never(read, asked, lines):
    question = asked(lines)
    assert labels(question) == ["moved", "paid", "Each row is one unit"]
    assert units(read(lines, **question.choices[0].options)) == lines["moved"].sum()
    assert question.choices[1].examples[0] == str(lines["paid"][0])


def test_a_question_is_plain_data_that_survives_a_process(asked, lines):
    question = pickle.loads(pickle.dumps(asked(lines)))
    plain = json.loads(json.dumps(question.to_dict()))
    assert (plain["option"], plain["choices"][0]["options"]) == ("target", {"target": "moved"})


@pytest.mark.parametrize("header", ["tkt", "sold_ref"])
def test_ticket_numbers_are_not_units(read, asked, lines, header):
    tickets = lines.drop("paid", "moved").rename({"tkt": header})
    question = asked(tickets)
    assert labels(question) == ["Each row is one unit"]
    assert units(read(tickets, **question.choices[0].options)) == len(lines)


def test_a_till_with_only_money_is_most_likely_a_unit_a_row(asked, lines):
    assert labels(asked(lines.drop("moved"))) == ["Each row is one unit", "paid"]


def test_a_number_that_never_comes_back_is_no_key(read, asked, lines, totals):
    assert list(totals(read(lines.select("date", "sku", item_id=pl.int_range(240), qty="moved")))) == [
        "A",
        "B",
    ]
    assert labels(asked(lines.select("date", what="sku", vch_no="tkt", qty="moved")))[:-1] == ["what"]


def test_a_file_without_a_header_is_refused_even_if_a_cell_looks_like_one(read, lines):
    text = lines.select("date", "tkt", pl.col("sku").replace("B", "Basket")).write_csv(include_header=False)
    with pytest.raises(InputError, match="no header"):
        read(text)


def test_group_codes_are_not_units(read, asked, totals):
    rows = [(day, group, 100 * group + day.day + 0.25) for day in DAYS for group in (1, 2, 3)]
    table = pl.DataFrame(rows, ["Datum", "WG", "Umsatz"], orient="row")
    assert labels(asked(table))[0] == "Umsatz"
    assert "WG" not in labels(asked(table))
    assert list(totals(read(table, target="Umsatz"))) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"sales": pl.format("${}", "moved")}, "like money"),
        ({"Sales (EUR)": "moved"}, "like money"),
        ({"sales": "paid", "price": pl.lit(2.45)}, "like money"),
        ({"sales": "paid", "order": "tkt"}, "like money"),
        ({"qty": pl.col("tkt") + 5000, "order": pl.col("tkt") + 5000}, "like a code"),
        ({"qty": "moved", "qty received": pl.col("moved") - 1}, "ordered from a supplier"),
    ],
)
def test_known_names_are_checked_too(asked, lines, columns, cause):
    assert cause in str(asked(lines.select("date", "sku", **columns)))


def test_a_list_of_orders_without_items_is_refused(read, lines):
    orders = lines.select(order="tkt", date="date", Salesperson="sku", Total="paid")
    with pytest.raises(InputError, match="no items and no units"):
        read(orders)


def test_an_unnamed_item_is_asked_for_and_the_shop_stays_in_the_key(read, asked, lines, totals):
    table = lines.select("date", ref_text=pl.format("T{}", "tkt"), store=pl.lit("X"), what="sku", qty="moved")
    question = asked(
        table.with_columns(pl.col("date").cast(pl.Datetime) + pl.duration(minutes=pl.int_range(240)))
    )
    assert labels(question) == ["what", "None of them is"]
    assert list(totals(read(table, **question.choices[0].options))) == ["X/A", "X/B"]


def test_many_lines_without_a_code_are_a_question(asked, lines):
    coded = pl.when(pl.col("tkt") % 3 > 0).then("sku")
    question = asked(lines.select("date", order="tkt", sku=coded, description="sku", qty="moved"))
    assert labels(question) == ["description", "sku"]


def test_a_lone_date_of_another_kind_is_asked_about(asked, lines):
    assert labels(asked(lines.select("sku", expiry="date", qty="moved"))) == ["expiry"]


def test_lagged_columns_are_no_periods(read):
    rows = "".join(f"WE {DAYS[0] + timedelta(weeks=w):%d %B %Y},T,{w},{w + 50},{w + 9}\n" for w in range(4))
    assert units(read(f",sku,visits w-1,sales w-1,target\n{rows}")) == 42


@pytest.mark.parametrize("header", ["status", "Document type", "Workflow status"])
def test_an_unknown_status_is_a_question(read, asked, lines, header):
    status = pl.col("tkt").mod(8).replace_strict({0: "Parked", 1: "Cancelled", 2: "Z9"}, default="Invoice")
    table = lines.select("date", "sku", status.alias(header), order="tkt", qty="moved")
    sold = dict(table.group_by(header).agg(pl.sum("qty")).rows())
    question = asked(table)
    assert sorted(question.choices[0].examples) == ["Parked", "Z9"]
    assert units(read(table, **question.choices[0].options)) == lines["moved"].sum() - sold["Cancelled"]
    assert units(read(table, sold="z9", not_sold="Parked")) == sold["Invoice"] + sold["Z9"]


@pytest.mark.parametrize(
    "column",
    [
        pl.when(pl.col("tkt") < 9).then(pl.lit("Sporting")).alias("event_type"),
        pl.col("sku").replace({"A": "Draft", "B": "Bottle"}).alias("type"),
        pl.col("tkt").mod(2).replace_strict({0: "SP", 1: "RJ"}).alias("Estado"),
        pl.lit("Z9").alias("status"),
    ],
)
def test_columns_that_only_sound_like_a_status_leave_the_sales_alone(read, lines, column):
    assert units(read(lines.select("date", "sku", column, order="tkt", qty="moved"))) == lines["moved"].sum()


def test_boxes_and_pieces_are_not_added(read, asked, lines):
    size = pl.when(pl.col("tkt") % 2 == 0).then(24).otherwise(1)
    unit = (
        pl.when(size == 24)
        .then(pl.lit("Box"))
        .when(pl.col("tkt") % 3 == 0)
        .then(pl.lit("pcs"))
        .otherwise(pl.lit("Each"))
    )
    table = lines.select("date", "sku", qty="moved", UOM=unit, price=2 * size, order="tkt")
    pieces = lines.select((size * pl.col("moved")).sum()).item()
    assert "size of 'Box', as in" in str(asked(table))
    assert len(read(table, **asked(table).choices[0].options).panel) == 6
    factor = table.with_columns((pl.col("price") / 2).alias("Conversion factor"))
    for dataset in (read(table, unit_size="box=24"), read(factor)):
        assert units(dataset) == pieces
        assert np.nanmax(dataset.panel.drivers[0].values) == 2
    with pytest.raises(InputError, match="Box=24"):
        read(table, unit_size="Box=lots")


def test_items_with_one_unit_each_need_no_question(read, lines):
    table = lines.select("date", "sku", qty="moved", unit=pl.col("sku").replace({"A": "kg", "B": "Dozen"}))
    assert units(read(table)) == lines["moved"].sum()


@pytest.mark.parametrize("typo", ["2025-10-03", "2025-04-20", "2026-03-10", "2022-03-10"])
def test_a_stray_date_names_its_row(read, asked, weekly, typo):
    clean = weekly(step=1, first="2025-03-01", **dict.fromkeys("ABCDE", (3,) * 40))
    text = clean.write_csv().replace("2025-03-10", typo, 1)
    question = asked(text)
    assert f"row 11, column 'date': {typo}" in str(question)
    assert read(text, **question.choices[0].options).panel.periods == read(clean).panel.periods
    assert units(read(text, stray_dates="keep")) == 600


def test_a_plan_under_the_sales_is_no_stray(read, weekly):
    table = weekly(**dict.fromkeys("ABCDE", (3,) * 60)).with_columns(price=2.0)
    ahead = table[:1].with_columns(date=date(2025, 4, 7), sales=None, price=1.0)
    assert len(read(pl.concat([table, ahead], how="vertical_relaxed")).panel.periods) == 60


@given(st.floats(0.05, 50), st.integers(30, 700), st.integers(0, 14), st.integers(0, 99))
def test_steady_trade_with_a_holiday_has_no_strays(rate, length, closed, seed):
    counts = np.random.default_rng(seed).poisson(rate, length)
    counts[length - closed - 1 : -1] = 0
    days = np.flatnonzero(counts)
    assert not stray_days((20_000 + days).astype("M8[D]"), counts[days]).any()


def test_a_wrong_year_among_headings_that_excel_swapped(read, asked):
    days = [date(2024, 8, 27) + timedelta(day) for day in range(44)]
    heads = [f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
    text = f"sku,{','.join(heads)}\n" + "".join(f"{sku}{',2' * 44}\n" for sku in "ABCD")
    assert len(read(text).panel.periods) == 44
    assert "2021-08-10" in str(asked(text.replace("2024-08-10", "2021-08-10")))


def test_running_totals_on_every_other_day(read, asked, weekly):
    steps = np.random.default_rng(0).poisson(6, (6, 20))
    table = weekly(step=2, **{f"S{n}": (100 + row.cumsum()).tolist() for n, row in enumerate(steps)})
    assert units(read(table, **asked(table).choices[0].options)) == steps[:, 1:].sum()


@pytest.mark.parametrize("second", ["ADJUSTED,,,\n", ""])
def test_stacked_blocks_are_a_question(read, asked, totals, second):
    text = f"sku,Jan 2024,Feb 2024,Mar 2024\nAS SOLD,,,\nA,1,2,3\nB,4,5,6\n{second}A,2,2,2\nB,9,9,9\n"
    first, other, apart, added = (totals(read(text, **choice.options)) for choice in asked(text).choices)
    assert (first, other, added) == ({"A": 6, "B": 15}, {"A": 6, "B": 27}, {"A": 12, "B": 42})
    assert sorted(apart.values()) == [6, 6, 15, 27]


def test_a_block_with_its_own_periods_is_read_as_they_say(read):
    text = "sku,Oct 2023,Nov 2023,Dec 2023\nA,1,2,3\n\nsku,Jan 2024,Feb 2024,Mar 2024\nA,4,5,6\n"
    assert read(text).panel.sales.tolist() == [[1, 2, 3, 4, 5, 6]]


def test_only_some_rows(read, lines, totals):
    table = lines.rename({"moved": "qty"})
    assert list(totals(read(table, only="SKU=b"))) == ["B"]
    with pytest.raises(InputError, match="Choose from 'A' or 'B'"):
        read(table, only="sku=C")


def test_numbered_days_take_their_dates_from_a_calendar(read, asked, saved):
    wide = saved("id,item_id,store_id,d_1,d_2,d_3\nA_X,A,X,1,0,3\nB_X,B,X,4,5,6")
    long = "item,d,sales\n" + "".join(
        f"{k},d_{d},{n}\n" for k, row in (("A", "103"), ("B", "456")) for d, n in enumerate(row, 1)
    )
    assert asked(wide).option == "calendar"
    calendar = saved("date,wday,d\n2011-01-29,1,d_1\n2011-01-30,2,d_2\n2011-01-31,3,d_3", "calendar.csv")
    for panel in (read(wide).panel, read(pl.read_csv(long.encode()), calendar=calendar).panel):
        assert (panel.periods.first, panel.sales.tolist()) == (date(2011, 1, 29), [[1, 0, 3], [4, 5, 6]])
    with pytest.raises(InputError, match="no date for d_3"):
        read(saved("sku,d_1,d_2,d_3\nA,1,2,3"), calendar=pl.read_csv(calendar)[:2])
