"""A Llama-style train step: FSDP and tensor parallelism, scanned layers, rematerialization."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from models.layers import attention_shapes, cross_entropy, mlp, mlp_shapes, rms_norm, self_attention
from models.training import adamw_step

SPECS = {
    "attention_norm": (),
    "mlp_norm": (),
    "q": ("fsdp", "tensor"),
    "k": ("fsdp", "tensor"),
    "v": ("fsdp", "tensor"),
    "out": ("tensor", None, "fsdp"),
    "gate": ("fsdp", "tensor"),
    "up": ("fsdp", "tensor"),
    "down": ("tensor", "fsdp"),
}


def train_step(
    devices, layers, width, hidden, heads, kv_heads, vocab, batch, length, tensor, lr, scan=True
):
    mesh = Mesh(np.array(devices).reshape(-1, tensor), ("fsdp", "tensor"))

    def array(shape, *spec, dtype=jnp.float32):
        return jax.ShapeDtypeStruct(shape, dtype, sharding=NamedSharding(mesh, P(*spec)))

    def by_batch(x):
        return jax.lax.with_sharding_constraint(x, NamedSharding(mesh, P("fsdp")))

    @jax.checkpoint
    def block(x, w):
        x = by_batch(x + self_attention(rms_norm(x, w["attention_norm"]), w))
        return by_batch(x + mlp(rms_norm(x, w["mlp_norm"]), w)), None

    def loss_fn(params, tokens):
        params = jax.tree.map(lambda p: p.astype(jnp.bfloat16), params)
        x = by_batch(params["embed"][tokens[:, :-1]])
        if scan:
            x, _ = jax.lax.scan(block, x, params["layers"])
        else:
            for w in params["layers"]:
                x, _ = block(x, w)
        logits = rms_norm(x, params["final_norm"]) @ params["unembed"]
        return cross_entropy(logits, tokens[:, 1:])

    shapes = attention_shapes(width, heads, kv_heads) | mlp_shapes(width, hidden)
    stacked = {name: array((layers, *shape), None, *SPECS[name]) for name, shape in shapes.items()}
    single = {name: array(shape, *SPECS[name]) for name, shape in shapes.items()}
    params = {
        "embed": array((vocab, width), "tensor"),
        "layers": stacked if scan else [single] * layers,
        "final_norm": array((width,)),
        "unembed": array((width, vocab), "fsdp", "tensor"),
    }
    return adamw_step(loss_fn, params, array((batch, length + 1), "fsdp", dtype=jnp.int32), lr)
