from datetime import date

import numpy as np
import polars as pl
import pytest

import shelfcast


@pytest.fixture(scope="module")
def explanation(tmp_path_factory):
    """Generated files: a lift of 50%, an elasticity of -2, and a column of noise."""
    random, weeks = (
        np.random.default_rng(0),
        pl.date_range(date(2023, 1, 2), date(2024, 7, 1), "1w", eager=True),
    )
    rows = pl.DataFrame({"sku": [f"s{n}" for n in range(40)]}).join(weeks.to_frame("date"), how="cross")
    promo, price = 1 * (random.random(len(rows)) < 0.25), random.choice([10.0, 10, 10, 10, 9, 7], len(rows))
    sales = random.poisson(60 * 1.5**promo * (price / 10) ** -2)
    rows = rows.with_columns(sales=sales, promo=promo, price=price, noise=random.normal(size=len(rows)))
    ahead = pl.col("date") > weeks[-5]
    plan, out = rows.filter(ahead).drop("sales"), tmp_path_factory.mktemp("explain")
    return shelfcast.explain(rows.filter(~ahead), plan=plan, model="linear", horizon=4, out=out), plan, out


def test_lift_and_elasticity_are_recovered_and_noise_ranks_last(explanation):
    out = explanation[2]
    effects = dict(pl.read_csv(out / "effects.csv")["measure", "value"].rows())
    assert (effects["lift"], effects["elasticity"]) == pytest.approx((0.5, -2), rel=0.1)
    assert pl.read_csv(out / "drivers.csv")["driver"][-1] == "noise"


def test_parts_add_up_to_the_mean_and_fall_in_the_planned_weeks(explanation):
    result, plan, _ = explanation
    parts = result.to_frame("contributions")
    assert parts.drop("sku", "date", "mean").sum_horizontal().to_numpy() == pytest.approx(
        parts["mean"].to_numpy()
    )
    joined = parts.join(plan.select("sku", "date", "promo"), on=["sku", "date"])
    assert joined.filter(promo=1)["promotion"].min() > 10
    assert joined.filter(promo=0)["promotion"].abs().max() < 3


def test_a_surrogate_shows_ridge_functions_of_the_plan(explanation):
    result, _, out = explanation
    assert result.network.fidelity > 0.8
    assert result.to_frame("ridge_coefficients")["input"][0].startswith("plan")
    assert [trace.type for trace in result.plot(chart="ridge 1").data] == ["scatter", "bar"]
    assert 'data-figure="ridge 1"' in (out / "explanation.html").read_text("utf-8")
