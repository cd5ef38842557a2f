"""Rules that turn gradients into changes of the weights. Each gives the amount to subtract."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

RPROP_GROWTH, RPROP_SHRINK, RPROP_STEPS = 1.2, 0.5, (1e-6, 50.0)
MOMENTUM, MOMENTUM_RATES = 0.73, (1e-4, 1.0)


class OptimiserState(NamedTuple):
    """For each weight: its own step or rate, and its last gradient and change."""

    rate: Any
    gradient: Any
    change: Any


def adam(_: Array | float) -> optax.GradientTransformation:
    """Adam's direction (Kingma and Ba 2015). Its rate follows a schedule, which the training loop applies."""
    return optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99))


def rprop(first_step: Array | float) -> optax.GradientTransformation:
    """RPROP (Riedmiller and Braun 1993): only the gradient's sign counts, and each weight has its own step.

    A weight whose gradient flips has jumped a minimum, so it halves its step and rests once (iRPROP-).
    Optax's ``rprop`` is not used because it emits each update one step late.

    >>> rule = rprop(0.1)
    >>> first, memory = rule.update(jnp.array(3.0), rule.init(jnp.array(0.0)))
    >>> [round(float(change), 3) for change in (first, rule.update(jnp.array(7.0), memory)[0])]
    [0.1, 0.12]
    """

    def update(gradients: Any, memory: OptimiserState, _: Any = None) -> tuple[Any, OptimiserState]:
        steps = _adapted(memory, gradients, RPROP_GROWTH, RPROP_SHRINK, RPROP_STEPS)
        kept = _unless_flipped(gradients, gradients, memory)
        changes = jax.tree.map(lambda step, gradient: step * jnp.sign(gradient), steps, kept)
        return changes, OptimiserState(steps, kept, changes)

    return optax.GradientTransformation(lambda net: _fresh(net, first_step), update)


def momentum(first_rate: Array | float) -> optax.GradientTransformation:
    """Descent with momentum, in which a weight's rate doubles while its gradient keeps its sign and halves
    when that flips. A flip also ends the weight's momentum, which would carry it on uphill while its rate
    doubled again (as in SuperSAB, Tollenaere 1990).

    >>> rule = momentum(0.25)
    >>> first, memory = rule.update(jnp.array(0.4), rule.init(jnp.array(0.0)))
    >>> [round(float(change), 3) for change in (first, rule.update(jnp.array(0.2), memory)[0])]
    [0.1, 0.173]
    """

    def update(gradients: Any, memory: OptimiserState, _: Any = None) -> tuple[Any, OptimiserState]:
        rates = _adapted(memory, gradients, 2.0, 0.5, MOMENTUM_RATES)
        pushes = _unless_flipped(memory.change, gradients, memory)
        kept = _unless_flipped(gradients, gradients, memory)
        changes = jax.tree.map(lambda rate, now, push: rate * now + MOMENTUM * push, rates, gradients, pushes)
        return changes, OptimiserState(rates, kept, changes)

    adaptive = optax.GradientTransformation(lambda net: _fresh(net, first_rate), update)
    return optax.chain(optax.clip_by_global_norm(1.0), adaptive)


RULES = {"adam": adam, "rprop": rprop, "momentum": momentum}


def _fresh(net: Any, rate: Array | float) -> OptimiserState:
    zeros = jax.tree.map(jnp.zeros_like, net)
    return OptimiserState(jax.tree.map(lambda zero: zero + rate, zeros), zeros, zeros)


def _agreement(now: Array, last: Array) -> Array:
    return jnp.sign(now) * jnp.sign(last)  # the plain product of two small gradients can round to zero


def _unless_flipped(values: Any, gradients: Any, memory: OptimiserState) -> Any:
    return jax.tree.map(
        lambda value, now, last: jnp.where(_agreement(now, last) < 0, 0, value),
        values,
        gradients,
        memory.gradient,
    )


def _adapted(
    memory: OptimiserState, gradients: Any, up: float, down: float, bounds: tuple[float, float]
) -> Any:
    def adapt(rate: Array, now: Array, last: Array) -> Array:
        agreement = _agreement(now, last)
        return jnp.clip(rate * jnp.where(agreement > 0, up, jnp.where(agreement < 0, down, 1)), *bounds)

    return jax.tree.map(adapt, memory.rate, gradients, memory.gradient)
