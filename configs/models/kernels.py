"""Small programs whose whole point is how they fuse."""

import jax
import jax.numpy as jnp


def _arrays(*shapes, dtype=jnp.float32):
    return tuple(jax.ShapeDtypeStruct(shape, dtype) for shape in shapes)


def sumcheck_round(variables):
    """One round for a product of two multilinear tables: fold by the challenge, then sum."""

    def round_polynomial(a, b, challenge):
        def fold_and_evaluate(table):
            low, high = table.reshape(2, -1)
            left, right = (low + challenge * (high - low)).reshape(2, -1)
            return jnp.concatenate([left[None], right[None], (right + right - left)[None]])

        return jnp.sum(fold_and_evaluate(a) * fold_and_evaluate(b), axis=1)

    return round_polynomial, _arrays((2**variables,), (2**variables,), (), dtype=jnp.uint32)


def elementwise_chain(size):
    def affine_gate(x, scale, shift):
        y = x * scale + shift
        return y * y - x

    return affine_gate, _arrays((size,), (size,), (size,))


def shared_quantize(size):
    """The activations are quantized once, for both projections."""

    def project(x, gate, up):
        quantized = jnp.clip(jnp.round(x * 16.0), -127, 127)
        return quantized @ gate, quantized @ up

    return project, _arrays((size, size), (size, size), (size, size))


def residual_matmul(size):
    """A projection, with the residual added in the matmul's own kernel."""

    def project(x, w, residual):
        return x @ w + residual

    return project, _arrays((size, size), (size, size), (size, size))


def routed_matmul(size):
    return jnp.matmul, _arrays((size, size), (size, size))
