"""Generate shops, train the prior on them, and write its weights.

python -m shelfcast.pretraining [--shops N] [--epochs N] [--seed N] [--examples FOLDER] [--out FILE]
"""

import argparse
import math
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shelfcast.core.compiled import cores
from shelfcast.models.ml.prior import model
from shelfcast.models.ml.prior.network import Weights
from shelfcast.pretraining.examples import Revisions, TrainingExamples, examples_of, load, revisions_of, store

SHOPS, EPOCHS = 60_000, 5.0
NETWORKS = 2  # are averaged, since what one makes of a rare kind of history depends on its seed
SHOPS_IN_A_FILE = 500
# What is made of each kind of shop, and how many there are for each plain one. Sharp seasons are rare among
# plain shops, and without more of them the network ends up too doubtful of them.
KINDS: dict[str, tuple[Callable[[int, int], Any], float]] = {
    "plain": (examples_of, 1.0),
    "seasonal": (partial(examples_of, seasonal=True), 0.25),
    "revised": (revisions_of, 0.1),
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m shelfcast.pretraining", description=__doc__.splitlines()[0])
    parser.add_argument("--shops", type=int, default=SHOPS)
    parser.add_argument("--epochs", type=float, default=EPOCHS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--examples", type=Path, help="keep the examples in this folder, and use those in it")
    parser.add_argument("--out", type=Path, default=Path(model.__file__).with_name(model.WEIGHTS_FILE))
    asked = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        files = _generated(asked.examples or Path(scratch), asked.seed, asked.shops)
        judged = load(files["plain"][:1], TrainingExamples)
        examples = load(files["plain"][1:] + files["seasonal"], TrainingExamples)
        revisions = load(files["revised"], Revisions)

    import jax

    from shelfcast.pretraining.training import losses, train

    def report(done: float, weights: Weights) -> None:
        loss = float(jax.jit(losses)(weights, judged, jax.random.key(0)).sum())
        print(f"{done:.0%} trained; the loss on other generated shops is {loss:.4f}", flush=True)

    seeds = range(NETWORKS * asked.seed, NETWORKS * (asked.seed + 1))
    networks = [train(examples, revisions, asked.epochs, seed, report) for seed in seeds]
    layers = {name: np.stack([weights[name] for weights in networks]) for name in networks[0]}
    np.savez_compressed(asked.out, allow_pickle=False, **layers)


def _generated(folder: Path, seed: int, shops: int) -> dict[str, list[Path]]:
    """The files of each kind. One more comes first among the plain ones, and is held out."""
    folder.mkdir(parents=True, exist_ok=True)
    size, futures = min(SHOPS_IN_A_FILE, shops), []
    files: dict[str, list[Path]] = {kind: [] for kind in KINDS}
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")  # the workers have a core each
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn")) as pool:
        for nth, (kind, (make, share)) in enumerate(KINDS.items()):
            for start in range(size * (nth > 0), math.ceil(share * shops) + size, size):
                files[kind].append(file := folder / f"{kind}-{seed}-{start}-{start + size}.npz")
                if not file.exists():
                    of_shop = partial(make, len(KINDS) * seed + nth)
                    futures.append(pool.submit(store, file, of_shop, range(start, start + size)))
        for future in futures:
            future.result()
    return files


if __name__ == "__main__":
    main()
