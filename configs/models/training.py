"""AdamW with gradient clipping, as one jitted step that donates its state."""

import jax
import jax.numpy as jnp


def clip_by_global_norm(grads, limit):
    norm = jnp.sqrt(sum(jnp.sum(g * g) for g in jax.tree.leaves(grads)))
    return jax.tree.map(lambda g: g * jnp.minimum(1.0, limit / (norm + 1e-9)), grads)


def adamw_step(loss_fn, params, batch, lr, b1=0.9, b2=0.95, decay=0.1):
    """Returns `(fn, args)` for one step from abstract `params` and an abstract `batch`."""

    def train_step(state, batch):
        loss, grads = jax.value_and_grad(loss_fn)(state["params"], batch)
        grads = clip_by_global_norm(grads, 1.0)
        step = state["step"] + 1
        mu = jax.tree.map(lambda m, g: b1 * m + (1 - b1) * g, state["mu"], grads)
        nu = jax.tree.map(lambda v, g: b2 * v + (1 - b2) * g * g, state["nu"], grads)
        mu_scale, nu_scale = 1 / (1 - b1**step), 1 / (1 - b2**step)

        def update(p, m, v):
            return p - lr * (m * mu_scale / (jnp.sqrt(v * nu_scale) + 1e-8) + decay * p)

        new_params = jax.tree.map(update, state["params"], mu, nu)
        return {"params": new_params, "mu": mu, "nu": nu, "step": step}, loss

    step = jax.ShapeDtypeStruct((), jnp.int32)
    state = {"params": params, "mu": params, "nu": params, "step": step}
    shardings = jax.tree.map(lambda leaf: leaf.sharding, state)
    return jax.jit(train_step, donate_argnums=0, out_shardings=(shardings, None)), (state, batch)
