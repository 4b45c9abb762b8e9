"""Catches what JAX would hand to XLA, and hands it over with options that repeat."""

import inspect
import threading
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import jax
from jax._src import compiler, lib
from jax._src.interpreters import pxla

hlo = getattr(lib, "hlo", lib._jax)  # frx keeps it where older versions of JAX did
jax_compile = pxla.MeshComputation.compile

# It splits work by the host's core count, and nothing else in the CPU pipeline looks at the host.
_HOST_DEPENDENT_PASS = "cpu-parallel-task-assigner"


@dataclass(frozen=True)
class Request:
    backend: Any
    module: Any
    options: Any
    callbacks: Any
    devices: Any


@dataclass(frozen=True)
class Optimized:
    text: str
    memory: dict[str, int]


class _Caught(BaseException):
    pass


def intercept(lowering: Any, compile_arguments: dict[str, Any]) -> Request:
    original, thread = compiler.compile_or_get_cached, threading.get_ident()

    def catch(*args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() != thread:
            return original(*args, **kwargs)
        given = inspect.signature(original).bind(*args, **kwargs).arguments
        keys = ("backend", "computation", "compile_options", "host_callbacks", "executable_devices")
        raise _Caught(Request(*(given[key] for key in keys)))

    if lowering._device_list is None and not compile_arguments.get("device_assignment"):
        devices = tuple(jax.devices()[: lowering.compile_args["num_devices"]])  # an AbstractMesh
        compile_arguments = compile_arguments | {"device_assignment": devices}
    # JAX remembers executables by their options, and the user may have compiled this lowering.
    unique = {**(compile_arguments.get("compiler_options") or {}), "xla_dump_to": str(uuid4())}
    compiler.compile_or_get_cached = catch
    try:
        jax_compile(lowering, **compile_arguments | {"compiler_options": unique})
    except _Caught as caught:
        return caught.args[0]  # type: ignore[no-any-return]
    finally:
        compiler.compile_or_get_cached = original
    raise RuntimeError(f"jax {jax.__version__} compiles in a way that hlodiff does not know")


def compile_whole(request: Request, **extra: object) -> Optimized:
    """Past JAX's persistent cache, and with the options that make the output repeat."""
    options = request.options
    overrides = {
        key: value for key, value in options.env_option_overrides if not key.startswith("xla_dump")
    }
    debug = options.executable_build_options.debug_options
    if request.backend.platform == "cpu":
        if not overrides.get("xla_enable_hlo_passes_only", debug.xla_enable_hlo_passes_only):
            disabled = overrides.get("xla_disable_hlo_passes", debug.xla_disable_hlo_passes)
            overrides["xla_disable_hlo_passes"] = f"{disabled},{_HOST_DEPENDENT_PASS}".strip(",")
    elif request.backend.platform == "gpu":
        overrides["xla_gpu_autotune_level"] = 0
    options.env_option_overrides = list((overrides | extra).items())
    executable = compiler.backend_compile_and_load(
        request.backend, request.module, request.devices, options, request.callbacks
    )
    stats = executable.get_compiled_memory_stats()
    sizes = (
        getattr(stats, f"{part}_size_in_bytes") for part in ("argument", "output", "alias", "temp")
    )
    return Optimized(whole_text(executable.hlo_modules()[0]), memory_figures(*sizes))


def whole_text(module: Any) -> str:
    options = hlo.HloPrintOptions()
    options.print_large_constants, options.print_operand_shape = True, False
    return module.to_string(options)  # type: ignore[no-any-return]


def text_of_proto(serialized: bytes) -> str:
    return whole_text(hlo.HloModule.from_serialized_hlo_module_proto(serialized))


def memory_figures(argument: int, output: int, alias: int, temp: int) -> dict[str, int]:
    total = argument + output - alias + temp
    return {"total": total, "temp": temp, "argument": argument, "output": output, "alias": alias}
