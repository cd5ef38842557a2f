"""Generate shops, train the prior on them, and write its weights.

python -m shelfcast.pretraining [--shops N] [--epochs N] [--seed N] [--examples FOLDER] [--out FILE]
"""

import argparse
import math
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
# Sharp seasons are rare among the shops, and the network ends up too doubtful of them. So a second round
# trains on this share of further, seasonal shops, among twice as many of the others.
SEASONAL_SHARE, SEASONAL_EPOCHS = 0.04, 2.0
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
    few = numbers[1 : 1 + math.ceil(SEASONAL_SHARE * asked.shops / size)]
    with tempfile.TemporaryDirectory() as scratch:
        held_out, *files = _generated(asked.examples or Path(scratch), asked.seed, numbers)
        seasonal = _generated(asked.examples or Path(scratch), asked.seed + 1, few, seasonal=True)
        examples, judged = load_examples(files), load_examples([held_out])
        refining = load_examples([*seasonal, *files[: 2 * len(seasonal)]])

    import jax

    from shelfcast.pretraining.training import losses, train

    def report(done: float, weights: Weights) -> None:
        loss = float(jax.jit(losses)(weights, judged, jax.random.key(0)).sum())
        print(f"{done:.0%} trained; the loss on other generated shops is {loss:.4f}", flush=True)

    weights = train(examples, asked.epochs, asked.seed, report)
    weights = train(refining, SEASONAL_EPOCHS, asked.seed + 1, report, start=weights)
    np.savez_compressed(asked.out, allow_pickle=False, **weights)


def _generated(folder: Path, seed: int, numbers: list[range], seasonal: bool = False) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{seed}-{each.start}-{each.stop}{'-seasonal' * seasonal}.npz" for each in numbers]
    os.environ.update(
        OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1"
    )  # for the workers, which have a core each
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn")) as pool:
        missing = [(file, each) for file, each in zip(files, numbers, strict=True) if not file.exists()]
        for future in [pool.submit(store_examples, file, seed, each, seasonal) for file, each in missing]:
            future.result()
    return files


if __name__ == "__main__":
    main()
