"""Generated shops as examples to learn from: the prior's own inputs, beside what then happened."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from shelfcast.core.arrays import Floats, Ints
from shelfcast.core.forecast import AR_COEFFICIENT
from shelfcast.core.panel import Panel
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


class Revisions(NamedTuple):
    """The inputs for the same periods ahead, as they were a week or a period ``earlier`` and as they are.

    ``anchors`` is the earlier anchor over the later, and ``unit`` is as in `TrainingExamples`.
    """

    later: Inputs
    earlier: Inputs
    anchors: Any
    unit: Any


Stored = TypeVar("Stored", TrainingExamples, Revisions)


def examples_of(seed: int, number: int, seasonal: bool = False) -> TrainingExamples | None:
    """Those of one shop; None if it has sold nothing."""
    random = np.random.default_rng([seed, number])
    panel, following = generate(random, seasonal)
    if not len(rows := _drawn_series(panel, random)):
        return None
    horizon = following.shape[1]
    steps = _drawn_steps(len(rows), horizon, random)
    inputs, anchor = _inputs(panel, horizon, rows, steps)
    gaps, at = np.diff(steps, axis=1, prepend=-10_000), (rows[:, None], steps)
    demand = np.where(panel.on_sale(horizon)[at] & (gaps > 0), following[at] / anchor[:, None], np.nan)
    return TrainingExamples(
        inputs,
        demand.astype(np.float32),
        (panel.is_integer[rows] / anchor).astype(np.float32),
        (AR_COEFFICIENT[panel.freq] ** gaps).astype(np.float16),
    )


def revisions_of(seed: int, number: int) -> Revisions | None:
    """Those of one shop; None if it had sold nothing before its last week."""
    random = np.random.default_rng([seed, number])
    panel, following = generate(random)
    if len(panel.periods) <= (lag := panel.freq.periods_in(7)):
        return None
    before, horizon = panel.until(len(panel.periods) - lag), following.shape[1]
    rows = _drawn_series(before, random)
    if not len(rows := rows[(panel.demand[rows] > 0).any(axis=1)]):
        return None
    steps = _drawn_steps(len(rows), horizon, random)
    later, anchor = _inputs(panel, horizon, rows, steps)
    earlier, old_anchor = _inputs(before, horizon + lag, rows, steps + lag)
    anchors, unit = (np.float32(each / anchor) for each in (old_anchor, panel.is_integer[rows]))
    return Revisions(later, earlier, anchors, unit)


def _drawn_series(panel: Panel, random: np.random.Generator) -> Ints:
    return random.permutation(np.flatnonzero((panel.demand > 0).any(axis=1)))[:MAX_KEPT]


def _drawn_steps(series: int, horizon: int, random: np.random.Generator) -> Ints:
    """Early periods matter to every order, and late ones to few."""
    keys = random.random((series, horizon)) ** (np.arange(1, horizon + 1) ** 0.4)
    steps = np.sort(np.argsort(-keys, axis=1)[:, :STEPS], axis=1)
    return np.pad(steps, ((0, 0), (0, STEPS - steps.shape[1])), mode="edge")


def _inputs(panel: Panel, horizon: int, rows: Ints, steps: Ints) -> tuple[Inputs, Floats]:
    """Those of some rows at their steps. The anchors come apart, as half precision cannot hold them."""
    # Unseen price cuts are damped in every shop, so that the network learns how far to doubt them.
    response = replace(Response.fit(panel, roles_of(panel)), unseen_cut_share=UNSEEN_CUT_SHARE)
    inputs = Prior().fit(panel, horizon, response).inputs(panel)
    anchor = inputs.noise[rows, -1]
    inputs.noise[:, -1] = 0
    kept = [values[rows] for values in inputs[:3]] + [values[rows[:, None], steps] for values in inputs[3:]]
    return Inputs(*(values.astype(np.float16) for values in kept)), anchor


def store(file: Path, make: Callable[[int], tuple[Any, ...] | None], numbers: range) -> None:
    """Keep what is made of some shops in a file."""
    found = (_arrays(each) for each in map(make, numbers) if each)
    np.savez(unfinished := file.with_suffix(".part.npz"), *map(np.concatenate, zip(*found, strict=True)))
    unfinished.replace(file)


def load(files: list[Path], kind: type[Stored]) -> Stored:
    arrays = (np.concatenate([np.load(file)[f"arr_{nth}"] for file in files]) for nth in count())
    return kind._make(
        Inputs._make(islice(arrays, len(Inputs._fields))) if field is Inputs else next(arrays)
        for field in kind.__annotations__.values()
    )


def _arrays(stored: tuple[Any, ...]) -> list[Any]:
    return [array for field in stored for array in (field if isinstance(field, Inputs) else [field])]
