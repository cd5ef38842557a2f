"""Generate shops, train the prior on them, and write its weights.

python -m shelfcast.pretraining [--shops N] [--epochs N] [--seed N] [--examples FOLDER] [--out FILE]
"""

import argparse
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from shelfcast.core.compiled import cores
from shelfcast.models.ml.prior import model
from shelfcast.models.ml.prior.network import Weights
from shelfcast.pretraining.examples import load_examples, store_examples

SHOPS, EPOCHS = 45_000, 5.0
SHOPS_IN_A_FILE = 500


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m shelfcast.pretraining", description=__doc__.splitlines()[0])
    parser.add_argument("--shops", type=int, default=SHOPS)
    parser.add_argument("--epochs", type=float, default=EPOCHS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--examples", type=Path, help="keep the examples in this folder, and use those in it")
    parser.add_argument("--out", type=Path, default=Path(model.__file__).with_name(model.WEIGHTS_FILE))
    asked = parser.parse_args(arguments)
    size = min(SHOPS_IN_A_FILE, asked.shops)
    numbers = [range(start, start + size) for start in range(0, asked.shops + size, size)]
    with tempfile.TemporaryDirectory() as scratch:
        held_out, *files = _generated(asked.examples or Path(scratch), asked.seed, numbers)
        examples, judged = load_examples(files), load_examples([held_out])

    import jax

    from shelfcast.pretraining.training import losses, train

    def report(done: float, weights: Weights) -> None:
        loss = float(jax.jit(losses)(weights, judged, jax.random.key(0)).sum())
        print(f"{done:.0%} trained; the loss on other generated shops is {loss:.4f}", flush=True)

    np.savez_compressed(asked.out, allow_pickle=False, **train(examples, asked.epochs, asked.seed, report))


def _generated(folder: Path, seed: int, numbers: list[range]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{seed}-{each.start}-{each.stop}.npz" for each in numbers]
    os.environ.update(
        OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1"
    )  # for the workers, which have a core each
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn")) as pool:
        missing = [(file, each) for file, each in zip(files, numbers, strict=True) if not file.exists()]
        for future in [pool.submit(store_examples, file, seed, each) for file, each in missing]:
            future.result()
    return files


if __name__ == "__main__":
    main()
