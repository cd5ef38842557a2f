import jax.numpy as jnp
import numpy as np

from shelfcast.models.ml.neural.optimisers import momentum, rprop


def changes(rule, gradients):
    state, found = rule.init(jnp.array(0.0)), []
    for gradient in gradients:
        change, state = rule.update(jnp.array(float(gradient)), state)
        found.append(float(change))
    return found


def test_rprop_grows_its_step_by_a_fifth_and_halves_it_on_a_flip():
    np.testing.assert_allclose(
        changes(rprop(0.1), [3, 1e-30, 700, -2, -2, -9]), [0.1, 0.12, 0.144, 0, -0.072, -0.0864], rtol=1e-5
    )


def test_rprop_keeps_its_step_between_a_millionth_and_fifty():
    np.testing.assert_allclose(changes(rprop(40.0), [1, 1, 1, 1]), [40, 48, 50, 50], rtol=1e-5)
    np.testing.assert_allclose(changes(rprop(1.5e-6), [1, -1, -1])[-1], -1e-6, rtol=1e-5)


def test_momentum_doubles_its_rate_up_to_a_bound_and_halves_it_on_a_flip():
    first = 0.25 * 0.4
    second = 0.5 * 0.2 + 0.73 * first
    third = 1 * 0.1 + 0.73 * second
    fourth = 1 * 0.1 + 0.73 * third
    np.testing.assert_allclose(
        changes(momentum(0.25), [0.4, 0.2, 0.1, 0.1, -0.2]),
        [first, second, third, fourth, 0.5 * -0.2],
        rtol=1e-5,
    )
