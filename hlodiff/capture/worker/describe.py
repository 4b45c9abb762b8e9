"""Lowers a function, and reads off the interface that its HLO does not show."""

import inspect
import re
from functools import partial
from hashlib import sha256
from typing import Any

import jax
import numpy as np

from . import CaptureError

_TYPE_WORDS = {"float": "f", "uint": "u", "int": "s", "complex": "c", "bool": "pred", "_": ""}


def lower_built(built: Any) -> Any:
    if isinstance(built, tuple | list) and len(built) in (2, 3) and callable(built[0]):
        function, args, kwargs = built[0], built[1], built[2] if built[2:] else {}
        if not isinstance(args, tuple | list) or not isinstance(kwargs, dict):
            raise CaptureError(
                "entry", "the builder's args must be a tuple, such as (x,), and its kwargs a dict."
            )
        built = lower(function, args, kwargs)
    built = getattr(built, "lowered", built)  # Flax and Equinox wrap it
    if not isinstance(built, jax.stages.Lowered):
        expected = "(fn, args), (fn, args, kwargs) or a jax.stages.Lowered"
        raise CaptureError(
            "entry", f"the builder must return {expected}, not a {type(built).__name__}."
        )
    return built


def lower(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    # Inside another jit, a jitted function's donation and shardings would be lost.
    if isinstance(function, partial) and _own_lower(function.func):
        function, args, kwargs = function.func, (*function.args, *args), function.keywords | kwargs
    elif inspect.ismethod(function) and _own_lower(function.__func__):
        function, args = function.__func__, (function.__self__, *args)
    lowered = (_own_lower(function) or _own_lower(jax.jit(function)))(*args, **kwargs)
    return getattr(lowered, "lowered", lowered)


def _own_lower(function: Any) -> Any:
    """A wrapper, even `jax.jit`, may show the `lower` of what it wraps, and so leave itself out."""
    if hasattr(type(function), "lower"):
        return partial(type(function).lower, function)
    attributes = vars(function) if inspect.isfunction(function) else {}  # as `jax.pmap` has it
    copied = attributes.get("lower") == getattr(attributes.get("__wrapped__"), "lower", None)
    return None if copied else attributes.get("lower")


def module_name(lowering: Any) -> str:
    return str(lowering.stablehlo().operation.attributes["sym_name"].value)


def donated_arguments(lowered: Any) -> set[int]:
    """Unused ones too, which the lowering has forgotten."""
    return set(lowered.donate_argnums)


def interface(lowering: Any, devices: Any, donated: set[int]) -> dict[str, Any]:
    given, constants = lowering.compile_args, lowering.const_args
    sharded = len(devices) > 1
    found: dict[str, Any] = {"devices": [device.id for device in devices]} if sharded else {}
    if given["ordered_effects"]:
        found["tokens"] = len(given["ordered_effects"])
    inputs = zip(given["global_in_avals"], given["in_shardings"], given["in_layouts"], strict=True)
    kept = sorted(given["kept_var_idx"])
    beyond = len(given["all_args_info"].in_avals)  # where the refs that it closes over come
    for position, (aval, sharding, layout) in enumerate(inputs):
        value = _value(aval, sharding, layout, sharded)
        if position < len(constants):
            found[f"constant {position}"] = value | {"value": _digest(constants[position])}
            continue
        index = (kept[position] if position < len(kept) else beyond + position - len(kept)) - len(
            constants
        )
        is_donated = position < len(lowering._donated_invars) and lowering._donated_invars[position]
        found[f"argument {index}"] = value | ({"donated": True} if is_donated else {})
    for index in sorted(donated):
        found.setdefault(f"argument {index}", {"donated": True})
    outputs = zip(
        given["global_out_avals"], given["out_shardings"], given["out_layouts"], strict=True
    )
    for index, (aval, sharding, layout) in enumerate(outputs):
        found[f"result {index}"] = _value(aval, sharding, layout, sharded)
    return found


def names(lowering: Any) -> dict[str, str]:
    info = lowering.compile_args["all_args_info"].debug_info
    arguments = (info.arg_names or ())[len(lowering.const_args) :]
    results = info.result_paths if isinstance(info.result_paths, tuple) else ()
    return {
        **{f"argument {index}": name for index, name in enumerate(arguments)},
        **{f"result {index}": name.removeprefix("result") for index, name in enumerate(results)},
    }


def _value(aval: Any, sharding: Any, layout: Any, sharded: bool) -> dict[str, Any]:
    if not hasattr(aval, "shape"):
        return {"type": "token[]"}
    dtype = re.sub("|".join(_TYPE_WORDS), lambda word: _TYPE_WORDS[word[0]], str(aval.dtype))
    value: dict[str, Any] = {"type": f"{dtype}[{','.join(map(str, aval.shape))}]"}
    if isinstance(sharding, jax.sharding.Sharding):
        if sharded:
            value["sharding"] = str(sharding._to_xla_hlo_sharding(aval.ndim))
        spec = getattr(sharding, "spec", ())
        if free := [axis for axis, each in enumerate(spec) if each is jax.P.UNCONSTRAINED]:
            value["unconstrained"] = free
        if sharding.memory_kind not in (None, "device"):
            value["memory"] = sharding.memory_kind
    if layout is not None:
        value["layout"] = str(layout)
    return value


def _digest(constant: Any) -> str:
    if jax.dtypes.issubdtype(constant.dtype, jax.dtypes.prng_key):
        constant = jax.random.key_data(constant)
    return f"sha256:{sha256(np.asarray(constant).tobytes()).hexdigest()}"
