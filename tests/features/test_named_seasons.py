from datetime import date

import numpy as np
import polars as pl
import pytest

import shelfcast
from shelfcast.core.errors import InputError

WEEKS = pl.date_range(date(2024, 4, 1), date(2026, 4, 27), "1w", eager=True)
SUMMER = [1, 1, 1, 2, 4, 8, 8, 8, 4, 2, 1, 1]
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
WIDE = pl.DataFrame([["Summer", *SUMMER]], ["profile", *MONTHS], orient="row")
LONG = pl.DataFrame({"profile": "Summer", "month": range(1, 13), "factor": SUMMER}).reverse()


def sales_of(sku, rate, weeks, season=SUMMER):
    dates = WEEKS[-weeks:]
    middles = dates.dt.ordinal_day().to_numpy() + 3
    means = rate * np.interp(middles, (np.arange(12) + 0.5) * 30.44, season, period=365.25)
    return pl.DataFrame({"sku": sku, "date": dates, "sales": np.random.default_rng(len(sku)).poisson(means)})


def july(run, sku):
    return run.to_frame().filter(pl.col("sku") == sku, pl.col("date").dt.month() == 7)["mean"].mean()


@pytest.mark.parametrize("seasons", [WIDE, WIDE.select("profile", *MONTHS[::-1]), LONG])
def test_a_young_shop_follows_a_profile_from_the_users_table(seasons):
    sales = pl.concat([sales_of("hat", 30, 16), sales_of("soap", 30, 16, [1] * 12)])
    items = pl.DataFrame({"sku": ["hat", "soap"], "season_like": ["summer", None]})
    run = shelfcast.forecast(sales, items=items, seasons=seasons)
    assert (july(run, "hat"), july(run, "soap")) == pytest.approx((240, 30), rel=0.2)
    assert run.notices[0].code == "unseen-season"
    assert "for 1 series" in run.notices[0].message


@pytest.mark.parametrize("name", ["parasol", "Beach"])
def test_a_young_item_follows_the_item_or_the_group_that_it_names(name):
    flat = [sales_of(f"soap{'s' * nth}", 50, len(WEEKS), [1] * 12) for nth in range(4)]
    sales = pl.concat([sales_of("hat", 30, 16), sales_of("parasol", 40, len(WEEKS)), *flat])
    items = pl.DataFrame(
        {"sku": ["hat", "parasol"], "category": ["Clothes", "Beach"], "season_like": [name, None]}
    )
    run = shelfcast.forecast(sales, items=items)
    assert july(run, "hat") == pytest.approx(240, rel=0.25)
    assert "unseen-season" not in [notice.code for notice in run.notices]


def test_a_young_item_borrows_its_categorys_season_unasked():
    beach = [sales_of(f"parasol{'s' * nth}", 40, len(WEEKS)) for nth in range(6)]
    flat = [sales_of(f"soap{'s' * nth}", 50, len(WEEKS), [1] * 12) for nth in range(12)]
    sales = pl.concat([sales_of("hat", 30, 20), *beach, *flat])
    category = pl.when(pl.col("sku").str.starts_with("soap")).then(pl.lit("Bath")).otherwise(pl.lit("Beach"))
    run = shelfcast.forecast(sales, items=sales.select("sku", category=category).unique())
    assert july(run, "hat") == pytest.approx(240, rel=0.3)


def test_an_item_that_is_only_out_of_its_named_season_is_not_dormant():
    hat = sales_of("hat", 10, 50).filter(pl.col("date") < date(2025, 10, 1))
    sales = pl.concat([hat, sales_of("soap", 30, 50, [1] * 12)])
    season = pl.DataFrame(
        {"profile": "summer", "month": range(1, 13), "factor": [0] * 4 + SUMMER[4:9] + [0] * 3}
    )
    items = pl.DataFrame({"sku": ["hat"], "season_like": ["summer"]})
    assert shelfcast.forecast(sales).panel.dormant[0]
    assert july(shelfcast.forecast(sales, items=items, seasons=season), "hat") == pytest.approx(80, rel=0.3)


@pytest.mark.parametrize(
    ("name", "seasons", "message"),
    [
        ("sumer", WIDE, "'sumer', which is no item, group or profile. The profiles are: Summer"),
        ("summer", LONG[1:], "needs one number"),
        ("summer", WIDE.with_columns(Jan=-1), "needs one number"),
        ("summer", WIDE.drop("Jan"), "not a table of seasons"),
    ],
)
def test_a_misspelt_name_or_an_incomplete_profile_is_refused(name, seasons, message):
    items = pl.DataFrame({"sku": ["hat"], "season_like": [name]})
    with pytest.raises(InputError, match=message):
        shelfcast.forecast(sales_of("hat", 30, 16), items=items, seasons=seasons)
