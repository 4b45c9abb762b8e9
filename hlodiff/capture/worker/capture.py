"""From a lowering to a result: describe it, and run XLA only if its output is not known."""

import json
import re
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

import jax
from jax._src import pjit, stages
from jax._src.interpreters import pxla

from . import CaptureError, Job, compiler, describe, dump, kernels, options, stablehlo, target

Conclude = Callable[[Callable[[], dict[str, Any]]], NoReturn]

_OLDEST_JAX = (0, 10, 2)
_NOT_IN_A_SYMBOL = re.compile(r"[^\w.-]")
_conclude: Conclude
_donated: WeakKeyDictionary[Any, set[int]] = WeakKeyDictionary()
_seen: dict[str, Any] = {}
"""The modules that a program has lowered, by name."""


def prepare(job: Job, conclude: Conclude) -> None:
    """Runs when JAX has just been imported, before any backend has started."""
    global _conclude
    _conclude = conclude
    if jax.__version_info__ < _OLDEST_JAX:
        raise CaptureError(
            "python", f"it has jax {jax.__version__}, and hlodiff needs 0.10.2 or later."
        )
    target.set_up(job)
    options.watch_transformations()
    if job["source"] == "main":
        _watch_program(job)
    else:
        target.lower_ahead_of_time_for(job)


def capture_built(built: object, job: Job) -> dict[str, Any]:
    lowered = describe.lower_built(built)
    _donated[lowered._lowering] = describe.donated_arguments(lowered)
    return _capture(lowered._lowering, {}, job)


def capture_after_exit(job: Job) -> dict[str, Any]:
    if lowering := _seen.get(job["module"]):  # lowered, but never compiled
        return _capture(lowering, {}, job)
    appeared = ", ".join(_seen) or "none"
    message = f"the program ended, and {job['module']!r} never appeared. These did: {appeared}."
    raise CaptureError("module", message, job["module"], list(_seen) if len(_seen) > 5 else [])


def _watch_program(job: Job) -> None:
    lower, resolve, lower_traced = (
        pxla.lower_sharding_computation,
        pjit._resolve_and_lower,
        stages.Traced.lower,
    )

    def lower_for_target(jaxpr: Any, api: str, name: str, *args: Any, **kwargs: Any) -> Any:
        if job["module"] == _NOT_IN_A_SYMBOL.sub("_", f"{api}({name})").rstrip("_"):
            kwargs["lowering_platforms"] = kwargs[
                "lowering_platforms"
            ] or target.lowering_platforms(job)
        lowering = lower(jaxpr, api, name, *args, **kwargs)
        module = describe.module_name(lowering)
        _seen[module] = lowering if module == job["module"] else None
        return lowering

    # A lowering forgets the donated arguments that it does not use. These two still know them.
    def resolve_and_note(*args: Any, **kwargs: Any) -> Any:
        lowering = resolve(*args, **kwargs)
        _donated[lowering] = {at for at, donated in enumerate(kwargs["donated_invars"]) if donated}
        return lowering

    def lower_and_note(*args: Any, **kwargs: Any) -> Any:
        lowered = lower_traced(*args, **kwargs)
        _donated[lowered._lowering] = describe.donated_arguments(lowered)
        return lowered

    def compile_or_stop(lowering: Any, compiler_options: Any = None, **kwargs: Any) -> Any:
        if describe.module_name(lowering) != job["module"]:
            return compiler.jax_compile(lowering, compiler_options, **kwargs)
        return _conclude(
            lambda: _capture(lowering, {"compiler_options": compiler_options, **kwargs}, job)
        )

    pxla.lower_sharding_computation = lower_for_target
    pjit._resolve_and_lower, stages.Traced.lower = resolve_and_note, lower_and_note
    pxla.MeshComputation.compile = compile_or_stop


def _capture(lowering: Any, compile_arguments: dict[str, Any], job: Job) -> dict[str, Any]:
    target.verify(lowering, job)
    jax.config.update("jax_enable_compilation_cache", False)
    request = compiler.intercept(lowering, compile_arguments)
    effective, reads_files = options.effective(request.options, target.flags)
    facts: dict[str, Any] = {
        "toolchain": target.toolchain(job),
        "target": target.facts(job),
        "options": effective,
        "interface": describe.interface(lowering, request.devices, _donated.get(lowering, set())),
    }
    text = stablehlo.anonymous_text(request.module)
    given = json.dumps(
        [job["salt"], job["stage"], job["target"].get("spec_text"), facts], sort_keys=True
    )
    facts["input"] = f"sha256:{sha256(f'{given}{text}'.encode()).hexdigest()}"
    facts["settings"] = options.trace_settings()
    result = {
        "facts": facts,
        "names": describe.names(lowering),
        "ops": stablehlo.reached_ops(request.module) if job["wants_ops"] else [],
        # Python callbacks and files can steer XLA without showing in its input.
        "predictable": not (
            reads_files or options.transformations or stablehlo.calls_python_partitioner(text)
        ),
    }
    if result["predictable"] and facts["input"] == job["known_input"]:
        return result

    def save(stage: str, hlo: str) -> None:
        hlo = kernels.replace_bodies(hlo, facts.setdefault("kernels", {}))
        Path(job["folder"], stage).write_text(hlo, encoding="utf-8")

    def finish(optimized: compiler.Optimized) -> dict[str, Any]:
        save("optimized", optimized.text)
        facts["memory"] = optimized.memory
        return result

    save("lowered", lowering.as_text("hlo", debug_info=True))
    if job["stage"] == "lowered":
        return result
    request = target.on_real_devices(request, job)
    folder = Path(job["folder"], "dump")
    return finish(dump.optimize(request, folder, lambda found: _conclude(lambda: finish(found))))
