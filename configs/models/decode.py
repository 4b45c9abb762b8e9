"""A sampling loop that updates a donated KV cache in place."""

import jax
import jax.numpy as jnp

from models.layers import attend, attention_shapes, mlp, mlp_shapes, project_qkv, rms_norm


def generate(layers, width, hidden, heads, kv_heads, vocab, batch, length, steps, temperature):
    def next_logits(params, cache, token, position):
        x = params["embed"][token][:, None]
        new_cache = []
        for w, (keys, values) in zip(params["layers"], cache, strict=True):
            q, k, v = project_qkv(rms_norm(x, w["attention_norm"]), w, position[None])
            keys = jax.lax.dynamic_update_slice_in_dim(keys, k, position, axis=1)
            values = jax.lax.dynamic_update_slice_in_dim(values, v, position, axis=1)
            x = x + attend(q, keys, values, w, position[None])
            x = x + mlp(rms_norm(x, w["mlp_norm"]), w)
            new_cache.append((keys, values))
        return x[:, 0] @ params["embed"].T, new_cache

    def decode(params, cache, token, start, key):
        def step(carry, position):
            logits, cache = next_logits(params, *carry, position)
            sampled = jax.random.categorical(
                jax.random.fold_in(key, position), logits / temperature
            )
            return (cache, sampled), sampled

        (cache, _), tokens = jax.lax.scan(step, (cache, token), start + jnp.arange(steps))
        return cache, tokens

    def array(*shape, dtype=jnp.float32):
        return jax.ShapeDtypeStruct(shape, dtype)

    shapes = attention_shapes(width, heads, kv_heads) | mlp_shapes(width, hidden)
    layer = {name: array(*shape) for name, shape in shapes.items()}
    params = {"embed": array(vocab, width), "layers": [layer] * layers}
    cache = [(array(batch, length, kv_heads, width // heads),) * 2] * layers
    token, start = array(batch, dtype=jnp.int32), array(dtype=jnp.int32)
    key = jax.eval_shape(jax.random.key, 0)
    return jax.jit(decode, donate_argnums=1), (params, cache, token, start, key)
