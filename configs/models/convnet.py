"""A ResNet train step with batch normalization."""

from itertools import pairwise

import jax
import jax.numpy as jnp

from models.layers import cross_entropy
from models.training import adamw_step


def conv_norm(x, w, stride=1):
    x = jax.lax.conv_general_dilated(
        x, w["kernel"], (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    centered = x - jnp.mean(x, axis=(0, 1, 2))
    variance = jnp.mean(centered * centered, axis=(0, 1, 2))
    return centered * jax.lax.rsqrt(variance + 1e-5) * w["scale"] + w["bias"]


def loss_fn(params, batch):
    images, labels = batch
    x = jax.nn.relu(conv_norm(images, params["stem"], stride=2))
    x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
    for w in params["blocks"]:
        residual = conv_norm(jax.nn.relu(conv_norm(x, w["first"], stride=2)), w["second"])
        x = jax.nn.relu(conv_norm(x, w["shortcut"], stride=2) + residual)
    return cross_entropy(jnp.mean(x, axis=(1, 2)) @ params["head"], labels)


def train_step(channels, classes, batch, size, lr):
    def array(*shape, dtype=jnp.float32):
        return jax.ShapeDtypeStruct(shape, dtype)

    def conv(window, inputs, outputs):
        kernel = array(window, window, inputs, outputs)
        return {"kernel": kernel, "scale": array(outputs), "bias": array(outputs)}

    blocks = [
        {"first": conv(3, a, b), "second": conv(3, b, b), "shortcut": conv(1, a, b)}
        for a, b in pairwise(channels)
    ]
    params = {
        "stem": conv(7, 3, channels[0]),
        "blocks": blocks,
        "head": array(channels[-1], classes),
    }
    examples = (array(batch, size, size, 3), array(batch, dtype=jnp.int32))
    return adamw_step(loss_fn, params, examples, lr)
