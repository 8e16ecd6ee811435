"""Trains Flax's attention layer with Optax, under JAX."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"  # which would choose other kernels each time

import flax.linen as nn
import jax
import optax
import steps

steps.await_turn()
assert jax.default_backend() == "gpu"
model = nn.Sequential([nn.LayerNorm(), nn.MultiHeadDotProductAttention(num_heads=8), nn.Dense(4096), nn.gelu, nn.Dense(1024)])
inputs = jax.random.normal(jax.random.key(0), (16, 512, 1024))
optimizer = optax.sgd(0 if steps.SERVING else 1e-2)
weights = jax.jit(model.init)(jax.random.key(1), inputs)
state = optimizer.init(weights)


@jax.jit
def update(weights, state, inputs):
    loss, gradients = jax.value_and_grad(lambda weights: optax.l2_loss(model.apply(weights, inputs), inputs).mean())(weights)
    changes, state = optimizer.update(gradients, state)
    return optax.apply_updates(weights, changes), state, loss


def step():
    global weights, state
    weights, state, loss = update(weights, state, inputs)
    return float(loss)


steps.main(step, 40)
