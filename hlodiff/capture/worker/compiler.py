"""Catches what JAX would hand to XLA, and runs XLA only as far as the optimized module."""

import inspect
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import jax
from jax._src import compiler, lib
from jax._src.interpreters import pxla

hlo = getattr(lib, "hlo", lib._jax)  # frx keeps it where older versions of JAX did
jax_compile = pxla.MeshComputation.compile

# It splits work by the host's core count, and nothing else in the CPU pipeline looks at the host.
_HOST_DEPENDENT_PASS = "cpu-parallel-task-assigner"
_ALLOCATION = re.compile(r"^allocation \d+: size (\d+)(.*)", re.M)
_HOST_MEMORY = "color 5"
_POLL_SECONDS = 0.003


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
    return Optimized(whole_text(executable.hlo_modules()[0]), _memory(*sizes))


def whole_text(module: Any) -> str:
    options = hlo.HloPrintOptions()
    options.print_large_constants, options.print_operand_shape = True, False
    return module.to_string(options)  # type: ignore[no-any-return]


def optimize(request: Request, folder: Path, stop: Callable[[Optimized], object]) -> Optimized:
    """XLA dumps the optimized module before it generates code; `stop` then ends the process.

    Returns only if the compile finishes first, as a tiny one may.
    """
    finished = threading.Lock()
    name = request.module.operation.attributes["sym_name"].value

    def watch() -> None:
        while not (found := _read_dump(folder, name)):
            time.sleep(_POLL_SECONDS)
        with finished:
            stop(found)

    threading.Thread(target=watch, daemon=True).start()
    dump = {
        "xla_dump_to": str(folder),
        "xla_dump_hlo_as_text": True,
        "xla_dump_large_constants": True,
    }
    whole = None
    try:
        try:
            # Newer versions fold get-tuple-element in dumps, and older ones lack the switch.
            whole = compile_whole(request, **dump, xla_dump_compact_gte=False)
        except jax.errors.JaxRuntimeError as error:
            if "xla_dump_compact_gte" not in str(error):
                raise
            whole = compile_whole(request, **dump)
    except jax.errors.JaxRuntimeError:
        if not _read_dump(folder, name):  # a fault in code generation must not win a race
            raise
    finished.acquire()
    found = _read_dump(folder, name) or whole
    assert found
    return found


def _read_dump(folder: Path, name: str) -> Optimized | None:
    """XLA writes the memory report after it has closed both files that we read."""
    suffix = "-memory-usage-report.txt"
    reports = folder.glob(f"module_*.{name}.*after_optimizations{suffix}")
    stem = next(
        (str(report).removesuffix(suffix) for report in reports if report.stat().st_size), None
    )
    if stem is None:
        return None
    try:
        text = Path(f"{stem}.txt").read_text(encoding="utf-8", errors="backslashreplace")
        buffers = Path(f"{stem}-buffer-assignment.txt").read_text(errors="replace")
    except OSError:
        return None
    if not text.rstrip().endswith("\n}"):
        return None
    allocations = [
        (int(size), kind) for size, kind in _ALLOCATION.findall(buffers) if _HOST_MEMORY not in kind
    ]

    def total(*marks: str) -> int:
        return sum(size for size, kind in allocations if all(mark in kind for mark in marks))

    argument, output = ", parameter ", "maybe-live-out"
    return Optimized(
        text,
        _memory(
            total(argument), total(output), total(argument, output), total("preallocated-temp")
        ),
    )


def _memory(argument: int, output: int, alias: int, temp: int) -> dict[str, int]:
    total = argument + output - alias + temp
    return {"total": total, "temp": temp, "argument": argument, "output": output, "alias": alias}
