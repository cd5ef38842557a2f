from pathlib import Path

import pytest

from shelfcast import InputError
from shelfcast.api.resolving import resolve
from shelfcast.api.settings import ForecastSettings


def settings(toml=None, **given):
    if toml is not None:
        Path("shop").mkdir()
        Path("shop/shelfcast.toml").write_text(toml, "utf-8-sig")
        given["config"] = "shop/shelfcast.toml"
    return resolve(ForecastSettings, "forecast", {"sales": "sales.csv"} | given)


def test_keywords_outrank_the_verbs_table_which_outranks_the_top_level():
    toml = 'horizon = 2\nseed = 2\nsave-model = "m"\nquantiles = [0.5]\n[forecast]\nhorizon = 3\nseed = 3'
    found = settings(toml, seed=4)
    assert (found.horizon, found.seed, found.quantiles) == (3, 4, (0.5,))


def test_paths_in_the_file_start_at_its_folder():
    found = settings('plan = "plan.csv"\nout = "out"\nscenario = ["sale=deep.csv"]\ntarget = "qty"')
    assert (Path(found.plan), Path(found.out), found.target) == (
        Path("shop/plan.csv"),
        Path("shop/out"),
        "qty",
    )
    assert found.scenario == (f"sale={Path('shop/deep.csv')}",)


def test_another_verbs_option_may_stand_in_the_file():
    assert settings("folds = 5\n[backtest]\nhorizon = 9").horizon is None


@pytest.mark.parametrize(
    ("toml", "given", "message"),
    [
        (None, {"horzion": 3}, "no option 'horzion'. Did you mean 'horizon'"),
        (None, {"horizon": 0}, "`horizon` cannot be 0. It should be greater than or equal to 1"),
        (None, {"quantiles": "0.1,90"}, "`quantiles` cannot be '90'. It should be less than 1"),
        (None, {"format": "xml"}, "'csv' or 'parquet'"),
        (None, {"sales": None}, "forecast needs `sales`"),
        (None, {"config": "absent.toml"}, "Cannot read the settings in absent.toml"),
        ("horzion = 3", {}, "no option 'horzion'. Did you mean 'horizon'"),
        ("[forecast]\nfolds = 3", {}, r"\[forecast\] has no option 'folds'"),
        ('horizon = "long"', {}, "horizon in shop/shelfcast.toml cannot be 'long'"),
        ("horizon = ", {}, "line 1|end of document"),
    ],
)
def test_a_wrong_option_is_named(toml, given, message):
    with pytest.raises(InputError, match=message):
        settings(toml, **given)
