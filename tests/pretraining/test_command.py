from functools import partial

import jax
import numpy as np
import pytest

from shelfcast.models.ml.prior.model import pretrained_networks
from shelfcast.pretraining.__main__ import KINDS, NETWORKS, main
from shelfcast.pretraining.examples import examples_of, revisions_of, store
from shelfcast.pretraining.shops import generate
from shelfcast.pretraining.training import first_weights


def test_a_shop_depends_on_its_seed_alone():
    first, again, other = (generate(np.random.default_rng(seed))[0].sales for seed in (5, 5, 6))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)


def test_every_kind_of_generated_shop_gives_finite_inputs():
    found = [examples for number in range(40) if (examples := examples_of(1, number))]
    assert len(found) > 30
    assert all(np.isfinite(values).all() for examples in found for values in examples.inputs)


def test_a_revision_sets_the_same_periods_side_by_side():
    found = [each for number in range(30) if (each := revisions_of(0, number))]
    later, earlier = (np.concatenate([each[nth].price for each in found]).ravel() for nth in (0, 1))
    assert np.count_nonzero(later) > 100
    assert np.corrcoef(later, earlier)[0, 1] > 0.9  # the planned prices are the same on both days


def test_the_shipped_weights_have_the_shapes_that_training_makes():
    made = first_weights(examples_of(0, 0).inputs, np.random.default_rng(0))
    shapes = [{name: w.shape for name, w in each.items()} for each in pretrained_networks()]
    assert shapes == [{name: w.shape for name, w in made.items()}] * NETWORKS


@pytest.fixture
def quick_compiling():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.mark.usefixtures("quick_compiling")
def test_the_command_learns_from_kept_examples_and_writes_its_weights(tmp_path, capsys, monkeypatch):
    for name in "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS":  # the command sets these for its workers
        monkeypatch.setenv(name, "1")
    for name, value in {"BATCH": 64, "PATH_SERIES": 8, "ENCODER_WIDTH": 16, "DECODER_WIDTH": 16}.items():
        monkeypatch.setattr(f"shelfcast.pretraining.training.{name}", value)
    for kind, start in ("plain", 0), ("plain", 15), ("seasonal", 15), ("revised", 15):
        file = tmp_path / f"{kind}-0-{start}-{start + 15}.npz"
        store(file, partial(KINDS[kind][0], 0), range(start, start + 15))
    main(["--shops", "15", "--epochs", "8", "--examples", str(tmp_path), "--out", str(tmp_path / "w.npz")])
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert min(losses[1:10]) < losses[0]
    stored = np.load(tmp_path / "w.npz")
    assert stored.keys() == pretrained_networks()[0].keys()
    assert not np.array_equal(*stored["output"])
