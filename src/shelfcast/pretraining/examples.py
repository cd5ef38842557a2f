"""Generated shops as examples to learn from: the prior's own inputs, beside what then happened."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shelfcast.core.forecast import AR_COEFFICIENT
from shelfcast.features.response.model import UNSEEN_CUT_SHARE, Response
from shelfcast.features.roles import roles_of
from shelfcast.models.ml.prior.inputs import Inputs
from shelfcast.models.ml.prior.model import Prior
from shelfcast.pretraining.shops import generate

STEPS = 12  # the periods ahead that are kept of each series
MAX_KEPT = 48  # series of one shop


class TrainingExamples(NamedTuple):
    """``demand`` is series by steps, over the anchor, and NaN where nothing was on sale. ``unit`` is one
    whole unit over the anchor, or 0 for other goods, and ``memory`` says how much of a lasting error is left
    from the step before."""

    inputs: Inputs
    demand: Any
    unit: Any
    memory: Any


def examples_of(seed: int, number: int, seasonal: bool = False) -> TrainingExamples | None:
    """Those of one shop; None if it has sold nothing."""
    random = np.random.default_rng([seed, number])
    panel, following = generate(random, seasonal)
    rows = random.permutation(np.flatnonzero((panel.demand > 0).any(axis=1)))[:MAX_KEPT]
    if not len(rows):
        return None
    horizon = following.shape[1]
    # Unseen price cuts are damped in every shop, so that the network learns how far to doubt them.
    response = replace(Response.fit(panel, roles_of(panel)), unseen_cut_share=UNSEEN_CUT_SHARE)
    inputs = Prior().fit(panel, horizon, response).inputs(panel)
    # Early periods matter to every order, and late ones to few.
    keys = random.random((len(rows), horizon)) ** (np.arange(1, horizon + 1) ** 0.4)
    steps = np.sort(np.argsort(-keys, axis=1)[:, :STEPS], axis=1)
    steps = np.pad(steps, ((0, 0), (0, STEPS - steps.shape[1])), mode="edge")
    gaps, at = np.diff(steps, axis=1, prepend=-10_000), (rows[:, None], steps)
    anchor = inputs.noise[rows, -1]
    demand = np.where(panel.on_sale(horizon)[at] & (gaps > 0), following[at] / anchor[:, None], np.nan)
    inputs.noise[:, -1] = 0
    kept = [values[rows] for values in inputs[:3]] + [values[at] for values in inputs[3:]]
    return TrainingExamples(
        Inputs(*(values.astype(np.float16) for values in kept)),
        demand.astype(np.float32),
        (panel.is_integer[rows] / anchor).astype(np.float32),
        (AR_COEFFICIENT[panel.freq] ** gaps).astype(np.float16),
    )


def store_examples(file: Path, seed: int, numbers: range, seasonal: bool = False) -> None:
    """Generate some shops, and keep their examples in a file."""
    found = filter(None, (examples_of(seed, number, seasonal) for number in numbers))
    arrays = map(np.concatenate, zip(*((*each.inputs, *each[1:]) for each in found), strict=True))
    np.savez(unfinished := file.with_suffix(".part.npz"), *arrays)
    unfinished.replace(file)


def load_examples(files: list[Path]) -> TrainingExamples:
    def joined(nth: int) -> Any:
        return np.concatenate([np.load(file)[f"arr_{nth}"] for file in files])

    count = len(Inputs._fields)
    return TrainingExamples(Inputs(*map(joined, range(count))), *map(joined, range(count, count + 3)))
