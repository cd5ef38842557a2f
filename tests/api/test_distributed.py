import gc
import os
import signal
import sys
import threading
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import shelfcast
from shelfcast import InputError
from shelfcast.api import distributed
from shelfcast.api.distributed import executors, partitioning
from shelfcast.api.distributed.sources import InMemorySource, ParquetSource, source_of
from shelfcast.api.distributed.worker import work
from shelfcast.api.settings import ForecastSettings
from shelfcast.datasets.shop import generate_shop
from shelfcast.evaluation import folds
from shelfcast.models import Mean

# These make each series' forecast depend on that series alone, so that a split must change nothing.
ALONE = {"model": "mean", "errors": "analytic", "horizon": 3}


def parquet(table, name="sales.parquet"):
    table.write_parquet(name)
    return name


def assert_same(one, other, *names, exact=False):
    for name in names:
        left, right = (run.to_frame(name) for run in (one, other))
        assert_frame_equal(left, right, check_row_order=exact, check_exact=exact)


@pytest.mark.parametrize(
    ("column", "on_disk"), [("store", True), ("department", True), ("department", False)]
)
def test_a_split_shop_is_read_as_the_whole_one_is(column, on_disk):
    shop = generate_shop()
    options = {"plan": shop["plan"], "items": shop["items"], "by": "category", **ALONE}
    sales = parquet(shop["sales"]) if on_disk else shop["sales"]
    parts, whole = shelfcast.forecast(sales, split=column, **options), shelfcast.forecast(sales, **options)
    assert len(parts.parts) == shop["items"][column].n_unique()
    # New items and size curves learn from the other series of their part, so their forecasts may differ.
    homeware = [run.to_frame().filter(~pl.col("sku").str.contains("-")) for run in (parts, whole)]
    assert_frame_equal(*homeware, check_row_order=False)
    history = [run.to_frame("series").select("store", "sku", "sold", "lost_sales") for run in (parts, whole)]
    assert_frame_equal(*history, check_row_order=False)
    assert parts.to_frame("groups")["mean"].sum() == pytest.approx(parts.to_frame()["mean"].sum())
    assert parts.sizes()["rows"] == len(shop["sales"])
    assert len(parts.to_frame()) == len(whole.to_frame())


def test_a_range_that_is_out_of_season_is_not_taken_for_new_on_disk():
    shop = generate_shop()
    kept = (pl.col("store") == "Online") & pl.col("sku").str.contains(r"^KI00[1-4]|^CO2[56].*-M$")
    sales, plan, items = (shop[name].filter(kept) for name in ("sales", "plan", "items"))
    options = {"plan": plan, "items": items, "split": "category", **ALONE}
    on_disk, in_memory = (shelfcast.forecast(given, **options) for given in (parquet(sales), sales))
    assert len(on_disk.parts) == 2
    assert_same(on_disk, in_memory, "forecast")
    source = source_of(ForecastSettings(sales="sales.parquet", plan=plan, items=items), None)
    ranked = dict(zip(source.outline.panel.keys["sku"], source.volumes, strict=True))
    sold = dict(sales.group_by("sku").agg(pl.col("sales").sum()).rows())
    assert {sku: ranked[sku] for sku in sold} == sold


def test_only_tidy_parquet_is_left_on_disk(sales):
    def source(table):
        return type(source_of(ForecastSettings(sales=parquet(table)), None))

    assert (
        source(sales) is source(sales.cast({"date": pl.Datetime, "store": pl.Categorical})) is ParquetSource
    )
    assert source(sales.cast({"date": pl.String})) is InMemorySource
    assert source(sales.with_columns(order_id=pl.int_range(pl.len()))) is InMemorySource


@pytest.mark.parametrize("freq", [None, "month"])
def test_a_store_that_opened_late_or_lost_its_feed_keeps_the_one_clock(sales, freq):
    week = pl.col("date").dt.week()
    ragged = sales.filter((pl.col("store") != "east") | (week > 9), (pl.col("store") != "west") | (week < 40))
    runs = [shelfcast.forecast(parquet(ragged), split=by, freq=freq, **ALONE) for by in ("store", None)]
    parts, whole = (run.to_frame().select("store", "sku", "date", "mean") for run in runs)
    # Rolled up apart, a month that a store began or left unfinished is unknown.
    assert_frame_equal(parts, whole, rel_tol=0.1 if freq else 1e-9)
    assert_frame_equal(*(table.filter(store="north") for table in (parts, whole)))


def test_where_files_overlap_the_newest_wins(sales):
    files = [parquet(sales, "old.parquet"), parquet(sales.with_columns(pl.col("sales") * 2), "new.parquet")]
    assert_same(
        *(shelfcast.forecast(files, split=by, repeats="drop", **ALONE) for by in ("store", None)), "forecast"
    )


def test_groups_and_overrides_reach_across_the_parts(sales, items):
    rules = pl.DataFrame(
        {"store": [None, "west"], "category": ["toys", "tools"], "percent": [50, None], "quantity": [None, 9]}
    )
    options = {"items": items, "by": "category", "overrides": rules, **ALONE}
    runs = [shelfcast.forecast(parquet(sales), split=by, **options) for by in ("store", None)]
    assert_same(*runs, "forecast", "totals", "groups", "overrides_applied")


def test_one_quantity_is_shared_among_the_parts_as_it_is_in_a_whole_run(sales, items):
    rules = pl.DataFrame(
        {
            "store": [None, "west", None],
            "category": ["toys", "toys", "tools"],
            "quantity": [200, 9, None],
            "total": [None, None, 90],
        }
    )
    options = {"items": items, "by": "category", "overrides": rules, **ALONE}
    runs = [shelfcast.forecast(parquet(sales), split=by, **options) for by in ("sku", "store", None)]
    assert runs[0].to_frame("groups").group_by("category").agg(pl.sum("mean").round(1)).sort(
        "category"
    ).rows() == [
        ("tools", 90),
        ("toys", 600),
    ]
    for run in runs[:2]:
        assert_same(run, runs[2], "forecast", "overrides_applied")


@pytest.fixture
def few_shown(monkeypatch):
    monkeypatch.setattr(partitioning, "PART_CELLS", 4 * 40)


@pytest.mark.parametrize("on_disk", [True, False])
def test_scenarios_in_parts_are_those_of_a_whole_run(sales, stock, on_disk, few_shown):
    boom = pl.DataFrame({"store": ["west"], "date": [date(2025, 10, 13)], "uplift": [3]})
    options = {"stock": stock, "scenario": {"boom": boom}, "tune": False, "out": "out", **ALONE}
    source = parquet(sales) if on_disk else sales
    parts, whole = (shelfcast.order(source, split=by, **options) for by in ("store", None))
    assert parts.to_frame("scenarios")["demand_change"][1] > 0
    assert_same(parts, whole, "scenarios", "scenario_series", "scenario_forecast", "scenario_orders")
    assert "scenario-unchanged" not in {notice.code for notice in parts.notices}


def test_a_backtest_in_parts_scores_every_series(sales, few_shown):
    options = ALONE | {"model": "mean,naive", "folds": 2}
    parts, whole = (shelfcast.backtest(parquet(sales), split=by, **options) for by in ("store", None))
    assert_same(parts, whole, "accuracy_by_series", "accuracy_by_horizon")
    assert_frame_equal(*(each.to_frame().drop("seconds") for each in (parts, whole)))
    assert len(parts.forecasts()) == len(whole.forecasts()) / 3
    assert "for 12 series" in parts.summary()[0]
    with pytest.raises(InputError, match="cannot be split"):
        shelfcast.backtest(sales, launches=True, split="store")


@pytest.mark.parametrize("pooled", [False, True])
def test_a_replay_in_parts_keeps_to_a_budget_and_a_warehouse_that_span_them(sales, stock, pooled):
    stock = stock.drop("store").unique(maintain_order=True) if pooled else stock
    options = {"stock": stock, "budget": 500, "periods": 4, **ALONE}
    parts, whole = (shelfcast.simulate(parquet(sales), split=by, **options) for by in ("store", None))
    assert_same(parts, whole, *whole.tables())


def test_an_explanation_in_parts_has_every_series_contributions(sales, few_shown):
    plan = pl.DataFrame({"store": ["west"], "date": [date(2025, 10, 13)], "uplift": [3]})
    options = {"plan": plan, "ridges": False, "out": "out", **ALONE}
    parts, whole = (shelfcast.explain(parquet(sales), split=by, **options) for by in ("store", None))
    assert parts.to_frame("contributions")["other"].sum() > 0
    assert_same(parts, whole, "contributions")
    assert parts.summary()[-1] == whole.summary()[-1]


def test_a_sample_of_each_part_is_backtested_and_keeps_its_series(sales, monkeypatch):
    whole = shelfcast.forecast(sales, **ALONE).to_frame("series")
    monkeypatch.setattr(folds, "MAX_HELD_OUT", 3)
    for by, count in (("store", 9), (None, 3)):
        run = shelfcast.forecast(sales, split=by, out="out", **ALONE)
        tested = run.to_frame("series").drop_nulls("wape")
        assert len(tested) == len(run.folds[0].forecast) == count
        assert_frame_equal(tested, whole.join(tested, on=["store", "sku"], how="semi"), check_row_order=False)
        assert f"on a sample of {count} series" in run.summary()[1]


def test_every_verb_gives_the_local_results_on_a_cluster(sales, stock):
    settings = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    boom = pl.DataFrame({"date": [date(2025, 10, 13)], "uplift": [3]})
    verbs = {
        shelfcast.backtest: {"folds": 1},
        shelfcast.simulate: {"stock": stock, "periods": 2},
        shelfcast.explain: {"ridges": False, "plan": boom},
        shelfcast.forecast: {"scenario": {"boom": boom}},
    }
    with pytest.importorskip("distributed").LocalCluster(
        n_workers=1, threads_per_worker=1, **settings
    ) as cluster:
        for verb, options in verbs.items():
            local, clustered = (
                verb(parquet(sales), split="store", cluster=address, **options, **ALONE).tables()
                for address in (None, cluster.scheduler_address)
            )
            for name, table in local.items():
                assert_frame_equal(
                    *(t.drop("seconds", strict=False) for t in (table, clustered[name])), check_exact=True
                )


@pytest.mark.parametrize("pooled", [False, True])
def test_a_budget_and_a_warehouse_span_the_parts(sales, stock, pooled):
    stock = stock.drop("store").unique(maintain_order=True) if pooled else stock
    options = {"stock": stock, "budget": 500, "cover": "2025-10-20:2025-11-02", "tune": False, **ALONE}
    parts, whole = (shelfcast.order(parquet(sales), split=by, **options) for by in ("store", None))
    assert 400 < parts.to_frame("orders")["order_value"].sum() <= 500
    assert_same(parts, whole, "orders", "schedule")


def test_large_sales_split_themselves_and_the_report_keeps_to_the_best_sellers(sales, stock, monkeypatch):
    monkeypatch.setattr(distributed, "SPLIT_ROWS", 100)
    monkeypatch.setattr(partitioning, "PART_CELLS", 4 * 40)
    run = shelfcast.order(parquet(sales), stock=stock, out="out", **ALONE)
    assert (len(run.parts), len(run.panel), run.sizes()["series"]) == (3, 4, 12)
    assert ("west", "B") in run.panel.keys.rows()
    assert "report-partial" in {notice.code for notice in run.notices}
    assert (len(pl.read_csv("out/forecast.csv")), len(pl.read_csv("out/orders.csv"))) == (36, 12)
    del run
    gc.collect()
    assert not list(Path("out").rglob("*.parquet"))


def test_the_models_of_the_parts_are_saved_as_one_and_serve_a_new_store(sales):
    run = shelfcast.forecast(sales, split="store", model="mean", horizon=3, save_model="model")
    for by in ("store", None):
        assert_same(shelfcast.forecast(sales, split=by, load_model="model"), run, "forecast")
    opened = sales.with_columns(pl.col("store").replace("north", "south"))
    assert shelfcast.forecast(opened, load_model="model").to_frame()["mean"].min() > 0


@dataclass(frozen=True, kw_only=True)
class KillsAWorker(Mean):
    """Kills the first process, other than the test's own, that fits it."""

    marker: str
    home: int

    def fit(self, panel, horizon):
        if os.getpid() != self.home and not Path(self.marker).exists():
            Path(self.marker).touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return super().fit(panel, horizon)


def test_a_cluster_gives_the_local_results_although_a_worker_is_killed(sales, stock, tmp_path):
    pytest.importorskip("distributed")
    pytest.importorskip("cloudpickle").register_pickle_by_value(sys.modules[__name__])
    model = KillsAWorker(marker=str(tmp_path / "killed"), home=os.getpid())
    options = {
        "stock": stock,
        "budget": 500,
        "cover": "2025-10-20:2025-11-02",
        "model": model,
        "horizon": 3,
        "split": "store",
        "by": "sku",
    }
    local = shelfcast.order(parquet(sales), **options)
    clustered = shelfcast.order("sales.parquet", cluster="local", out="out", **options)
    assert Path(model.marker).exists()
    assert_same(clustered, local, *local.tables(), exact=True)
    assert clustered.to_frame("forecast")["date"].min() == date(2025, 10, 13)


@pytest.mark.parametrize(("lost", "message"), [("workers", "no worker for"), ("scheduler", "was lost")])
def test_a_cluster_that_goes_away_ends_the_run_with_a_message(lost, message, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 2)
    settings = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "2s"}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster,
        pytest.raises(InputError, match=message),
        executors.executor(cluster.scheduler_address) as each,
    ):
        monkeypatch.setattr(executors, "WORKERS_SECONDS", 0.5)
        cluster.sync(cluster.workers[0].close)
        if lost == "scheduler":
            monkeypatch.setattr(executors, "WORKERS_SECONDS", 60)
            threading.Timer(0.3, cluster.sync, [cluster.scheduler.close]).start()
        list(each(abs, [-1]))


def test_without_dask_the_message_names_the_extra(sales, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"shelfcast\[cluster\]"):
        shelfcast.forecast(sales, cluster="local", **ALONE)


@pytest.mark.parametrize(("flags", "named"), [(True, "--out"), (False, "`out`")])
def test_a_worker_names_options_as_the_run_that_sent_its_task_does(flags, named):
    with pytest.raises(InputError, match=f"Put {named} on a disk"):
        work(SimpleNamespace(folder=Path("absent"), flags=flags))
