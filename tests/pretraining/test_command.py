import numpy as np

from shelfcast.models.ml.prior.model import pretrained_weights
from shelfcast.pretraining.__main__ import main
from shelfcast.pretraining.examples import examples_of
from shelfcast.pretraining.shops import generate


def test_a_shop_depends_on_its_seed_alone():
    first, again, other = (generate(np.random.default_rng(seed))[0].sales for seed in (5, 5, 6))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)


def test_every_kind_of_generated_shop_gives_finite_inputs():
    found = [examples for number in range(60) if (examples := examples_of(1, number))]
    assert len(found) > 50
    assert all(np.isfinite(values).all() for examples in found for values in examples.inputs)


def test_the_command_learns_and_writes_weights_of_the_shipped_shapes(tmp_path, capsys, monkeypatch):
    for name in "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS":  # the command sets these for its workers
        monkeypatch.setenv(name, "1")
    monkeypatch.setattr("shelfcast.pretraining.training.BATCH", 256)
    main(["--shops", "20", "--epochs", "8", "--out", str(tmp_path / "weights.npz")])
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert min(losses[1:]) < losses[0]
    written = np.load(tmp_path / "weights.npz")
    assert {name: written[name].shape for name in written} == {
        name: values.shape for name, values in pretrained_weights().items()
    }
