"""Transformer building blocks that the language models share."""

import jax
import jax.numpy as jnp


def rms_norm(x, scale):
    wide = x.astype(jnp.float32)
    variance = jnp.mean(wide * wide, axis=-1, keepdims=True)
    return (wide * jax.lax.rsqrt(variance + 1e-6)).astype(x.dtype) * scale


def rope(x, positions):
    half = x.shape[-1] // 2
    frequencies = 500000.0 ** (-jnp.arange(half, dtype=jnp.float32) / half)
    angles = positions[:, None, None] * frequencies
    sin, cos = jnp.sin(angles).astype(x.dtype), jnp.cos(angles).astype(x.dtype)
    first, second = x[..., :half], x[..., half:]
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)


def project_qkv(x, w, positions):
    q = rope(jnp.einsum("btd,dhk->bthk", x, w["q"]), positions)
    k = rope(jnp.einsum("btd,dhk->bthk", x, w["k"]), positions)
    return q, k, jnp.einsum("btd,dhk->bthk", x, w["v"])


def attend(q, k, v, w, positions):
    """Causal grouped-query attention of the queries at `positions` over every key."""
    batch, length, heads, width = q.shape
    grouped = q.reshape(batch, length, k.shape[2], -1, width)
    scores = jnp.einsum("bthgk,bshk->bhgts", grouped, k) * width**-0.5
    visible = jnp.arange(k.shape[1]) <= positions[:, None]
    weights = jax.nn.softmax(jnp.where(visible, scores.astype(jnp.float32), -1e30))
    mixed = jnp.einsum("bhgts,bshk->bthgk", weights.astype(v.dtype), v)
    return jnp.einsum("bthk,hkd->btd", mixed.reshape(batch, length, heads, width), w["out"])


def self_attention(x, w):
    positions = jnp.arange(x.shape[1])
    return attend(*project_qkv(x, w, positions), w, positions)


def mlp(x, w):
    hidden = jax.nn.silu(x @ w["gate"]) * (x @ w["up"])
    return hidden @ w["down"]


def cross_entropy(logits, labels):
    log_probabilities = jax.nn.log_softmax(logits.astype(jnp.float32))
    return -jnp.mean(jnp.take_along_axis(log_probabilities, labels[..., None], axis=-1))


def attention_shapes(width, heads, kv_heads):
    head = width // heads
    return {
        "attention_norm": (width,),
        "mlp_norm": (width,),
        "q": (width, heads, head),
        "k": (width, kv_heads, head),
        "v": (width, kv_heads, head),
        "out": (heads, head, width),
    }


def mlp_shapes(width, hidden):
    return {"gate": (width, hidden), "up": (width, hidden), "down": (hidden, width)}
