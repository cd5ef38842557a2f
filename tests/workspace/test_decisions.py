import numpy as np
import polars as pl
import pytest

from shelfcast import Decision, InputError
from shelfcast.workspace.classes import abc_classes
from tests.workspace.shops import RATES, by_sku, codes, day, new_shop, run, sales, stock


def weekly(result):
    return dict(zip(result.forecast.keys["sku"], result.forecast.mean[:, 0].round(3).tolist(), strict=True))


def test_an_override_applies_to_every_run_until_it_is_undone(either):
    (made,) = either.decisions.save(Decision.override({"SKU": "a"}, percent=50, last=day(20), reason="ad"))
    assert weekly(run(either, 1)) == RATES | {"A": 45}
    either.acting_as("bob").decisions.undo(made.id, reason="called off")
    assert weekly(either.run("forecast", sales=sales())) == RATES
    (kept,) = either.decisions.all(undone=True)
    assert (kept.author, kept.reason, kept.undone_by, kept.created_at) == (
        "ann",
        "ad",
        "bob",
        made.created_at,
    )
    assert either.history("decision 1")["reason"].to_list() == ["called off", "ad"]


def test_an_overrides_file_or_workbook_is_remembered_and_never_counts_twice(shop):
    def file(percent):
        return pl.DataFrame({"sku": ["A"], "percent": [percent]})

    assert weekly(run(shop, overrides=file("10%")))["A"] == 33
    assert weekly(run(shop, overrides="runs/0002-order/plan.xlsx"))["A"] == 33
    assert weekly(run(shop, overrides=file("20%")))["A"] == 36
    assert weekly(run(shop))["A"] == 36
    shop.decisions.undo(shop.decisions.all()[0].id)
    assert weekly(run(shop, overrides=file("20%")))["A"] == 30


def test_a_one_off_order_and_a_closure_teach_nothing(shop):
    odd = pl.when(sku="A", date=day(-14)).then(55).when(date=day(-7)).then(1).otherwise("sales")
    shop.decisions.save(
        Decision.correction({"sku": "A"}, first=day(-12), remove=25),
        Decision.correction(first=day(-7), last=day(-1)),
    )
    assert weekly(run(shop, sales=sales().with_columns(sales=odd))) == RATES


@pytest.mark.parametrize("split", [None, "sku"])
def test_settings_promotions_and_corrections_reach_a_run_in_parts_too(shop, split):
    odd = sales().with_columns(sales=pl.when(sku="7", date=day(-7)).then(35).otherwise("sales"))
    odd.write_parquet("sales.parquet")
    shop.decisions.save(
        Decision.setting({"sku": "007"}, lead_time_days=7, review_days=21),
        Decision.setting({"supplier": "Acme"}, lead_time_days=14, pack_size=6),
        Decision.setting({"sku": "A"}, discontinued=True),
        Decision.correction({"sku": "7"}, first=day(-7)),
        Decision.promotion({"sku": "=B"}, first=day(14), last=day(20), uplift="+50%"),
    )
    assert by_sku(run(shop, sales="sales.parquet", split=split)) == {"007": 24, "7": 24, "=B": 60}


def test_a_season_can_be_set(shop):
    pl.DataFrame(
        {"month": range(1, 13), "profile": "spring", "factor": [1, 1] + [3] * 3 + [1] * 7}
    ).write_csv("seasons.csv")
    run(shop, seasons="seasons.csv")
    with pytest.raises(InputError, match="no item, group or profile"):
        shop.decisions.save(Decision.setting({"sku": "A"}, season_like="winter"))
    shop.decisions.save(Decision.setting({"sku": "A"}, season_like="spring"))
    assert run(shop, seasons="seasons.csv").panel.items.filter(sku="A")["season_like"].item() == "spring"


def test_a_lead_time_that_the_files_lack_can_be_set_before_any_run(tmp_path):
    shop = new_shop(tmp_path)
    with pytest.raises(InputError, match="no lead time"):
        run(shop, stock=stock(lead_time_days=None))
    shop.decisions.save(
        *(Decision.setting({"supplier": name}, lead_time_days=14) for name in ("Acme", "Brio"))
    )
    assert by_sku(run(shop, stock=stock(lead_time_days=None))) == RATES


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Decision.override({"sku": "Z"}, percent=5), "Nothing in the latest run has sku Z"),
        (lambda: Decision.override({"colour": "red"}, percent=5), "No key or attribute"),
        (lambda: Decision.override(percent=-120), "greater than or equal to -100"),
        (lambda: Decision.override(percent=5, total=3), "exactly one"),
        (lambda: Decision.override(total=3, first=day(3), last=day(1)), "Swap them"),
        (lambda: Decision.setting(service_level=95), "less than 1"),
        (lambda: Decision.setting(lead_time=3), "lead_time_days"),
        (lambda: Decision.correction(first=day(-7), remove=3), "one series only"),
        (lambda: Decision.correction({"sku": "A"}, first=day(-7), remove=31), "Only 30 units"),
        (lambda: Decision.promotion(first=day(7), price=3), "cannot be learned"),
    ],
)
def test_a_decision_that_could_not_act_is_refused(shop, make, message):
    with pytest.raises(InputError, match=message):
        shop.decisions.save(Decision.setting(moq=1), make())
    assert not shop.decisions.all()


def test_classes_have_their_own_service_levels(shop):
    swing = (
        pl.when(sku="7").then(pl.col("date").dt.week() % 2 * 40).when(sku="007").then(2).otherwise("sales")
    )
    shop.decisions.save(
        Decision.setting({"abc": "A"}, service_level=0.99), Decision.setting({"abc": "C"}, service_level=0.8)
    )
    found = run(shop, sales=sales(rates=RATES | {"=B": 60}).with_columns(sales=swing))
    classes = {sku: rest for sku, *rest in shop.classes()["sku", "abc", "xyz", "service_level"].rows()}
    assert classes == {
        "007": ["C", "X", 0.8],
        "7": ["B", "Y", 0.95],
        "A": ["A", "X", 0.99],
        "=B": ["A", "X", 0.99],
    }
    assert sorted(found.orders.inputs.stock.terms.service_level[[0, 2, 3]]) == [0.8, 0.99, 0.99]
    assert abc_classes(np.ones(5)).tolist() == [0] * 5


def test_a_what_if_gives_the_order_that_the_next_run_does(shop):
    shop.decisions.save(Decision.override({"sku": "A"}, percent=100), Decision.setting(pack_size=50))
    run(shop)
    shop.decisions.undo(1, 2)
    trials = [
        Decision.setting({"sku": "A"}, review_days=14),
        Decision.override(quantity=200, first=day(14), last=day(14)),
        Decision.promotion({"sku": "A"}, first=day(21), last=day(27), uplift="+10%"),
    ]
    tried = shop.what_if("A", *trials)
    assert (by_sku(tried.before.table), by_sku(tried.orders.table)) == ({"A": 150}, {"A": 93})
    assert tried.totals["margin"].to_list() == pytest.approx([2 * 360, 2 * 213])
    shop.proposals.edit(shop.proposals.edits_from(tried.orders, "tried"))
    assert by_sku(shop.proposals.lines(), "quantity")["A"] == 93
    far = shop.what_if({"sku": "7"}, Decision.setting(lead_time_days=70))
    assert (by_sku(far.orders.table), codes(far)) == ({"7": 180}, ["forecast-extended"])
    assert not by_sku(shop.what_if("7", Decision.setting(discontinued=True)).orders.table)
    shop.decisions.save(*trials)
    assert by_sku(run(shop))["A"] == 93


def test_changes_are_ranked_by_money_each_with_its_cause(tmp_path):
    shop, rates = (
        new_shop(tmp_path),
        dict.fromkeys(["override", "plan", "sales", "setting", "stock", "same"], 10),
    )
    held = pl.DataFrame(
        {"sku": list(rates), "on_hand": 20, "lead_time": 2, "unit_cost": [1, 10, 100, 1000, 10_000, 1]}
    )
    run(shop, sales=sales(rates=rates), stock=held)
    assert shop.changes().is_empty()
    shop.decisions.save(
        Decision.override({"sku": "override"}, quantity=16, first=day(21), last=day(21)),
        Decision.promotion({"sku": "plan"}, first=day(21), last=day(27), uplift="+50%"),
        Decision.setting({"sku": "setting"}, review_days=14),
    )
    held = held.with_columns(on_hand=pl.Series([20, 20, 24, 20, 23, 20]))
    run(shop, sales=sales(1, rates=rates | {"sales": 16}), stock=held)
    assert shop.changes()["sku", "cause", "change"].rows() == [
        (cause, cause, units)
        for cause, units in [("stock", -3), ("setting", 10), ("sales", 14), ("plan", 5), ("override", 6)]
    ]
