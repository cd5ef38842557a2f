"""The training loop that all networks share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import jax
import numpy as np
import platformdirs
from jax import Array
from jax.flatten_util import ravel_pytree

from shelfcast.core.arrays import Bools, Floats, Ints
from shelfcast.models.ml.neural.optimisers import RULES

Net = TypeVar("Net")
Data = TypeVar("Data")

ROUND = 25  # steps taken in one compiled call, and so between two looks at the loss
WARM_UP = 0.05  # the share of the steps over which the learning rate rises
FINISH = 0.35  # with early stopping, the share of the steps that also learns from the latest periods
PATIENCE = 8  # rounds without a gain, after which early stopping ends the search
JUDGED_BATCHES = 16
WHOLE_BATCHES = 4, 64  # the least and the most that RPROP and momentum see at every step
PREDICTION_ROWS = 1024

_config: Any = jax.config  # its options are attributes made at run time
if _config.jax_compilation_cache_dir is None:
    _config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("shelfcast") / "jax"))
    _config.update("jax_persistent_cache_min_compile_time_secs", 0)


def train(
    net: Net,
    loss: Callable[[Net, Data], Array],
    data: Data,
    steps: int,
    batch_size: int,
    rate: float,
    decay: float,
    random: np.random.Generator,
    *,
    optimiser: str = "adam",
    latest: Bools | None = None,
    judge: Callable[[Net, Data], Array] | None = None,
    tolerance: float = 0.0,
) -> Net:
    """The network, with NumPy weights, after descending on ``data``: a tuple of arrays with a row an example.

    Adam takes random batches, at a ``rate`` that rises and then falls, and shrinks matrices by ``decay``.
    "rprop" and "momentum" compare successive gradients, so they see the same examples at every step, and
    ``rate`` is where each weight's own starts. Training ends once the loss is under a ``tolerance``.

    The examples marked ``latest`` are at first held out, until the loss on them (or what ``judge`` says) no
    longer falls. The best weights so far are then finished on all examples, since the latest matter most.

    >>> x = np.linspace(-1, 1, 50, dtype=np.float32)
    >>> def loss(net, batch):
    ...     return ((net["slope"] * batch[0] - batch[1]) ** 2).mean()
    >>> start, random = {"slope": np.float32(0)}, np.random.default_rng(0)
    >>> net = train(start, loss, (x, 3 * x), 100, 50, 0.1, 0, random, optimiser="rprop")
    >>> round(float(net["slope"]), 3)
    3.0
    """
    descent = _Descent(loss, data, batch_size, optimiser, rate, decay, tolerance, random)
    everything, rounds = np.arange(_count(data)), -(-steps // ROUND)
    state = _start(optimiser, net, np.float32(rate))
    if latest is None or latest.all() or not latest.any():
        done = _progress(rounds)
        schedule = np.minimum(done / WARM_UP, (1 - done) / (1 - WARM_UP))
    else:
        searched = max(round(rounds * (1 - FINISH)), 1)
        net, state, useful = descent.until_no_better(net, state, searched, latest, judge or loss)
        schedule = 1 - _progress(int(np.ceil(useful * FINISH / (1 - FINISH))))
    return jax.tree.map(np.asarray, descent.through(net, state, everything, schedule))  # type: ignore[no-any-return]


def predict(
    function: Callable[[Net, Data], tuple[Array, ...]], net: Net, data: Data, size: int = PREDICTION_ROWS
) -> list[Floats]:
    """``function`` on all rows of ``data``, in pieces of one shape."""
    count = _count(data)

    def piece(start: int) -> Data:
        if start + size > count:
            return _rows_of(data, np.arange(start, start + size))
        return jax.tree.map(lambda values: values[start : start + size], data)  # type: ignore[no-any-return]

    pieces = [_apply(function, net, piece(start)) for start in range(0, count, size)]
    return [np.concatenate(parts)[:count] for parts in zip(*pieces, strict=True)]


@dataclass(frozen=True)
class _Descent(Generic[Net, Data]):
    loss: Callable[[Net, Data], Array]
    data: Data
    batch_size: int
    optimiser: str
    rate: float
    decay: float
    tolerance: float
    random: np.random.Generator

    def through(self, net: Net, state: Any, examples: Ints, schedule: Floats) -> Net:
        """Adam ends where its falling rate leaves it. The others never settle, and end at their best."""
        best, lowest = net, np.inf
        for after, _, _, loss in self._rounds(net, state, examples, schedule):
            if loss < lowest or (self.optimiser == "adam" and np.isfinite(loss)):
                best, lowest = after, loss
        return best

    def until_no_better(
        self, net: Net, state: Any, rounds: int, latest: Bools, loss: Callable[[Net, Data], Array]
    ) -> tuple[Net, Any, int]:
        """The weights that did best on the ``latest`` examples, their optimiser's state, and their round."""
        shape = min(-(-latest.sum() // self.batch_size), JUDGED_BATCHES), self.batch_size
        judged = np.resize(self.random.permutation(np.flatnonzero(latest)), shape)
        batches = [_rows_of(self.data, rows) for rows in judged]

        def judge(weights: Net) -> float:
            return float(np.mean([_apply(loss, weights, batch) for batch in batches]))

        best, lowest = (net, state, 0), judge(net)
        schedule = np.minimum(_progress(rounds) / WARM_UP, 1)
        descent = self._rounds(net, state, np.flatnonzero(~latest), schedule)
        for done, (after, state_after, average, _) in enumerate(descent, 1):
            steady = average if self.optimiser == "adam" else after  # Adam's last step is mostly noise
            if (score := judge(steady)) < lowest:
                best, lowest = (steady, state_after, done), score
            elif done - best[2] >= max(PATIENCE, best[2]):
                break
        return best

    def _rounds(
        self, net: Net, state: Any, examples: Ints, schedule: Floats
    ) -> Iterator[tuple[Net, Any, Net, float]]:
        """After each round: the weights, the optimiser's state, the round's mean weights, and the loss."""
        if self.optimiser == "adam":
            rates, decay, whole = (self.rate * schedule).astype(np.float32), self.decay, None
        else:
            # Some examples are repeated up to a power of two, or every count would be compiled anew.
            count = np.clip(1 << ((len(examples) - 1) // self.batch_size).bit_length(), *WHOLE_BATCHES)
            sample = np.resize(self.random.permutation(examples), count * self.batch_size)
            rates, decay, whole = np.ones(schedule.shape, np.float32), 0.0, _rows_of(self.data, sample)
        for round_rates, batches in zip(rates, self._batches(examples), strict=False):
            net, state, average, losses = _descend(
                self.loss, self.optimiser, net, state, batches, whole, round_rates, np.float32(decay)
            )
            losses = np.asarray(losses)
            loss = float(losses.mean() if whole is None else losses[-1])
            yield net, state, average, loss
            if not np.isfinite(loss) or (self.tolerance and loss < self.tolerance):
                return

    def _batches(self, examples: Ints) -> Iterator[Data | None]:
        """A round's batches at a time, going through the examples in a new order again and again."""
        waiting, needed = examples[:0], ROUND * self.batch_size
        while self.optimiser == "adam":
            passes = -(-(needed - len(waiting)) // len(examples))
            shuffled = self.random.permuted(np.tile(examples, (max(passes, 0), 1)), axis=1)
            rows, waiting = np.split(np.append(waiting, shuffled), [needed])
            yield _rows_of(self.data, rows.reshape(ROUND, -1))
        while True:
            yield None


def _progress(rounds: int) -> Floats:
    """Rounds by steps: how far through the training each step is, from 0 to 1."""
    return (np.arange(rounds * ROUND).reshape(rounds, ROUND) + 0.5) / max(rounds * ROUND, 1)


def _count(data: Any) -> int:
    return len(jax.tree.leaves(data)[0])


def _rows_of(data: Data, rows: Ints) -> Data:
    return jax.tree.map(partial(np.take, indices=rows, axis=0, mode="clip"), data)  # type: ignore[no-any-return]


@partial(jax.jit, static_argnums=0)
def _start(optimiser: str, net: Any, rate: Array) -> Any:
    return RULES[optimiser](rate).init(ravel_pytree(net)[0])


@partial(jax.jit, static_argnums=(0, 1))
def _descend(
    loss: Callable[[Net, Any], Array],
    optimiser: str,
    net: Net,
    state: Any,
    batches: Any,
    whole: Any,
    rates: Array,
    decay: Array,
) -> Any:
    """A step for each of the ``rates``, on one of the ``batches`` each or on the ``whole`` data.

    The optimiser sees the weights as one vector, which is quicker to compile than a rule for each array.
    """
    start, as_net = ravel_pytree(net)
    in_matrix = np.concatenate([np.full(leaf.size, leaf.ndim > 1) for leaf in jax.tree.leaves(net)])

    def step(carried: tuple[Array, Any, Array], given: tuple[Any, Array]) -> tuple[Any, Array]:
        (weights, state, total), (batch, rate) = carried, given
        value, gradients = jax.value_and_grad(loss)(as_net(weights), whole if batch is None else batch)
        changes, state = RULES[optimiser](0.0).update(ravel_pytree(gradients)[0], state)
        weights -= rate * (changes + decay * weights * in_matrix)
        return (weights, state, total + weights), value

    (weights, state, total), losses = jax.lax.scan(step, (start, state, 0 * start), (batches, rates))
    return as_net(weights), state, as_net(total / ROUND), losses


@partial(jax.jit, static_argnums=0)
def _apply(function: Callable[[Net, Any], Any], net: Net, batch: Any) -> Any:
    return function(net, batch)
