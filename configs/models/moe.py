"""A mixture-of-experts train step: top-k routing, and an all-to-all to the experts and back."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from models.layers import attention_shapes, cross_entropy, mlp, mlp_shapes, rms_norm, self_attention
from models.training import adamw_step


def route(tokens, router, top_k, capacity):
    """Gives each token a weighted slot at its best experts; a full expert drops the rest."""
    gates, chosen = jax.lax.top_k(jax.nn.softmax((tokens @ router).astype(jnp.float32)), top_k)
    choice = jax.nn.one_hot(chosen, router.shape[1], dtype=jnp.int32)
    assigned = choice.sum(axis=1)
    slot = jax.nn.one_hot(jnp.cumsum(assigned, axis=0) * assigned - 1, capacity, dtype=tokens.dtype)
    weight = jnp.sum(gates[..., None] * choice, axis=1).astype(tokens.dtype)
    return slot, slot * weight[..., None]


def train_step(devices, layers, width, hidden, heads, experts, top_k, vocab, batch, length, lr):
    mesh = Mesh(np.array(devices), ("expert",))

    def array(shape, *spec, dtype=jnp.float32):
        return jax.ShapeDtypeStruct(shape, dtype, sharding=NamedSharding(mesh, P(*spec)))

    @jax.shard_map(mesh=mesh, in_specs=(P("expert"), P(), P("expert")), out_specs=P("expert"))
    def mixture(x, router, w):
        tokens = x.reshape(-1, width)
        dispatch, combine = route(tokens, router, top_k, 2 * top_k * len(tokens) // experts)
        sent = jnp.einsum("td,tec->ecd", tokens, dispatch)
        received = jax.lax.all_to_all(sent, "expert", 0, 1, tiled=True)
        returned = jax.lax.all_to_all(jax.vmap(mlp)(received, w), "expert", 1, 0, tiled=True)
        return jnp.einsum("ecd,tec->td", returned, combine).reshape(x.shape)

    def block(x, w):
        x = x + self_attention(rms_norm(x, w["attention_norm"]), w)
        return x + mixture(rms_norm(x, w["mlp_norm"]), w["router"], w["experts"]), None

    def loss_fn(params, tokens):
        params = jax.tree.map(lambda p: p.astype(jnp.bfloat16), params)
        x, _ = jax.lax.scan(block, params["embed"][tokens[:, :-1]], params["layers"])
        return cross_entropy(x @ params["embed"].T, tokens[:, 1:])

    dense = attention_shapes(width, heads, heads) | {"router": (width, experts)}
    layer = {name: array((layers, *shape)) for name, shape in dense.items()}
    layer["experts"] = {
        name: array((layers, experts, *shape), None, "expert")
        for name, shape in mlp_shapes(width, hidden).items()
    }
    params = {"embed": array((vocab, width)), "layers": layer}
    return adamw_step(loss_fn, params, array((batch, length + 1), "expert", dtype=jnp.int32), lr)
