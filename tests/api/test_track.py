from datetime import date, timedelta

import polars as pl
import pytest

import shelfcast
from shelfcast.core.errors import InputError

WEEKS = [date(2024, 1, 1) + timedelta(weeks=n) for n in range(30)]


def sales(weeks, **series):
    rows = [
        (sku, day, sold)
        for sku, each in series.items()
        for day, sold in zip(WEEKS[:weeks], each, strict=False)
    ]
    return pl.DataFrame(rows, ["sku", "date", "sales"], orient="row")


def test_error_and_value_added_match_a_case_worked_by_hand(tmp_path):
    history = {"007": [8, 12] * 5 + [14, 10]}
    fair = pl.DataFrame({"sku": ["007"], "date": [WEEKS[10]], "quantity": [13], "reason": ["fair"]})
    shelfcast.forecast(sales(10, **history), model="mean", horizon=4, overrides=fair, out=tmp_path)
    tracking = shelfcast.track(tmp_path, sales=sales(12, **history), out=tmp_path / "tracked")
    # 14 and 10 sold. Naive said 12 and 12, the model 10 and 10, and the planner 13 and 10.
    expected = {"naive_wape": 4, "model_wape": 4, "wape": 1, "bias": -1, "override_value_added": 3}
    found = tracking.to_frame().row(0, named=True)
    assert {name: 24 * found[name] for name in expected} == pytest.approx(expected)
    assert tracking.to_frame("tracking_overrides")["reason", "periods"].rows() == [("fair", 1)]
    assert "fair" in (tmp_path / "tracked" / "tracking.html").read_text("utf-8")
    assert list(tracking.plot().data[-1].y) == pytest.approx([1 / 14, 0])


def test_each_period_is_judged_on_the_run_that_its_order_came_from(tmp_path):
    rising = {"a": range(100, 130), "b": range(100, 130)}
    stock = pl.DataFrame({"sku": ["a", "b"], "on_hand": 0, "lead_time": [0, 2]})
    for weeks in (20, 21, 22):
        shelfcast.order(
            sales(weeks, **rising), stock=stock, model="naive", horizon=4, out=tmp_path / f"w{weeks}"
        )

    def missed(**options):
        table = shelfcast.track(tmp_path, sales=sales(23, **rising), **options).to_frame("tracking_by_series")
        return table.select("periods", pl.col("actual") - pl.col("forecast")).rows()

    assert missed() == [(3, 3), (1, 3)]
    assert missed(lag=1) == [(2, 4), (2, 4)]


def test_a_lasting_shift_is_an_alert_and_scatter_and_stock_outs_are_not(tmp_path):
    noisy = [90, 110] * 15
    series = {"jump": noisy[:20] + [200] * 6, "steady": noisy, "empty": noisy[:20] + [0] * 6}
    now = sales(26, **series).with_columns(in_stock=(pl.col("sales") > 0).cast(pl.Int8))
    shelfcast.forecast(sales(20, **series), model="mean", horizon=6, out=tmp_path)
    tracking = shelfcast.track([tmp_path], sales=now)
    assert tracking.to_frame("tracking_alerts")["sku", "alert"].rows() == [("jump", "forecast too low")]
    assert tracking.to_frame("tracking_by_series")["sku"].to_list() == ["jump", "steady"]
    assert "drift-series" in [notice.code for notice in tracking.notices]


def test_daily_sales_are_rolled_up_as_the_run_rolled_them(tmp_path):
    daily = pl.DataFrame({"sku": "a", "date": pl.date_range(WEEKS[0], WEEKS[12], eager=True), "sales": 2})
    shelfcast.forecast(daily[:70], freq="week", model="mean", out=tmp_path)
    assert shelfcast.track(tmp_path, sales=daily).to_frame()["periods", "actual", "wape"].row(0) == (2, 28, 0)


def test_sales_of_the_new_weeks_alone_are_enough_but_for_the_naive_forecast(tmp_path):
    shelfcast.forecast(sales(10, a=[10] * 10), model="mean", out=tmp_path)
    tracking = shelfcast.track(tmp_path, sales=sales(13, a=[20] * 13)[10:])
    assert tracking.to_frame()["wape", "naive_wape"].row(0) == (0.5, None)


def test_sales_that_end_before_the_forecast_are_refused(tmp_path):
    shelfcast.forecast(history := sales(10, a=range(10, 20)), model="mean", out=tmp_path)
    with pytest.raises(InputError, match="no demand in any period that was forecast"):
        shelfcast.track(tmp_path, sales=history)
