"""Captures a function in this process, for assertions that take closures."""

import itertools
import threading
from contextlib import suppress
from typing import Any

import jax

from . import compiler, describe, kernels, options, stablehlo

# Part of the key of every trace cache. A new value makes JAX trace again, as it must when a
# function reads a global that has changed, and leaves the caller's compiled functions alone.
_trace_epoch = jax.make_user_context(0)
_epochs = itertools.count(1)
_one_at_a_time = threading.Lock()  # both the interception and the early stop are global
_STOP = "hlodiff has the optimized module"


class Lowering:
    def __init__(self, function: Any, args: Any, kwargs: dict[str, Any]) -> None:
        with _trace_epoch(next(_epochs)):
            self.lowered = describe.lower(function, args, kwargs)
        self.lowering = self.lowered._lowering
        self.kernels: dict[str, str] = {}

    def target(self) -> dict[str, Any]:
        platform = self.lowering.compile_args["backend"].platform
        return {"platform": platform, "devices": self.lowering.compile_args["num_devices"]}

    def toolchain(self) -> dict[str, str]:
        return {"jax": jax.__version__}

    def ops(self) -> list[tuple[str, int, list[stablehlo.Frame]]]:
        return stablehlo.reached_ops(self.lowering.stablehlo())

    def is_same_input_as(self, other: "Lowering") -> bool:
        """Whether XLA would be given the same for both, so that neither needs compiling."""
        ours, theirs = (
            stablehlo.anonymous_text(each.lowering.stablehlo()) for each in (self, other)
        )
        if ours != theirs or stablehlo.calls_python_partitioner(ours):
            return False
        return self.interface()[::2] == other.interface()[::2]

    def lowered_text(self) -> str:
        return kernels.replace_bodies(self.lowering.as_text("hlo", debug_info=True), self.kernels)

    def interface(self) -> tuple[dict[str, Any], dict[str, str], dict[str, str]]:
        """The interface, its names, and the options."""
        with _one_at_a_time:
            request = compiler.intercept(self.lowering, {})
        interface = describe.interface(
            self.lowering, request.devices, describe.donated_arguments(self.lowered)
        )
        return interface, describe.names(self.lowering), options.effective(request.options, [])[0]

    def optimize(self, with_memory: bool) -> compiler.Optimized:
        with _one_at_a_time:
            request = compiler.intercept(self.lowering, {})
            can_stop = not with_memory and request.backend.platform == "cpu"
            found = _until_scheduled(request) if can_stop else compiler.compile_whole(request)
        return compiler.Optimized(kernels.replace_bodies(found.text, self.kernels), found.memory)


def _until_scheduled(request: compiler.Request) -> compiler.Optimized:
    """This process cannot be ended as a worker is, but a failing pass ends the compile."""
    try:
        from jax.extend import xla
    except ImportError:  # a fork without the hook
        return compiler.compile_whole(request)
    name = request.module.operation.attributes["sym_name"].value
    found: list[bytes] = []

    def stop(serialized: bytes) -> None:
        module = compiler.hlo.HloModule.from_serialized_hlo_module_proto(serialized)
        if module.name == name:
            found.append(serialized)  # printed here, its subnormals would be flushed to 0
            raise RuntimeError(_STOP)

    where = {"stage": xla.PipelineStage.POST_SCHEDULER, "platforms": "cpu"}
    xla.register_hlo_module_transformation(stop, name="hlodiff", **where)
    try:
        return compiler.compile_whole(request)
    except jax.errors.JaxRuntimeError:
        if not found:
            raise
        return compiler.Optimized(compiler.text_of_proto(found[0]), {})
    finally:
        with suppress(RuntimeError):
            xla.clear_hlo_module_transformation("hlodiff", **where)
