"""Gradient descent on a small perceptron."""

import jax
import jax.numpy as jnp


def loss(weights, x):
    for layer in weights:
        x = jnp.tanh(x @ layer)
    return jnp.mean(x**2)


@jax.jit
def step(weights, x):
    return [w - 0.01 * g for w, g in zip(weights, jax.grad(loss)(weights, x))]


assert jax.default_backend() == "gpu"
keys = jax.random.split(jax.random.key(0), 4)
weights = [jax.random.normal(key, (2048, 2048)) / 45 for key in keys[1:]]
x = jax.random.normal(keys[0], (4096, 2048))
for _ in range(200):
    weights = step(weights, x)
assert jnp.isfinite(loss(weights, x))
print("done")
