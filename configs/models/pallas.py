"""A gated MLP whose activation is a Pallas kernel, sharded by batch."""

import jax
import jax.numpy as jnp
from jax.experimental import pallas as pl
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P


def swiglu_kernel(gate_ref, up_ref, out_ref):
    gate = gate_ref[...]
    out_ref[...] = gate / (1.0 + jnp.exp(-gate)) * up_ref[...]


def swiglu(gate, up):
    block = pl.BlockSpec((128, gate.shape[1]), lambda row: (row, 0))
    return pl.pallas_call(
        swiglu_kernel,
        out_shape=jax.ShapeDtypeStruct(gate.shape, gate.dtype),
        grid=(gate.shape[0] // 128,),
        in_specs=[block, block],
        out_specs=block,
    )(gate, up)


def gated_mlp(devices, tokens, width, hidden):
    mesh = jax.make_mesh((len(devices),), ("data",), devices=devices)

    def array(shape, *spec):
        return jax.ShapeDtypeStruct(shape, jnp.float32, sharding=NamedSharding(mesh, P(*spec)))

    @jax.shard_map(mesh=mesh, in_specs=(P("data"), P()), out_specs=P("data"), check_vma=False)
    def forward(x, w):
        return swiglu(x @ w["gate"], x @ w["up"]) @ w["down"]

    inner = array((width, hidden))
    weights = {"gate": inner, "up": inner, "down": array((hidden, width))}
    return forward, (array((tokens, width), "data"), weights)
