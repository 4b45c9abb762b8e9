"""CPU devices stand in for every GPU and TPU that is not attached.

They answer as the target would, yet can hold arrays and run the small jits of a builder, so one
builder serves every target.
"""

import re
import sys
from typing import Any

import jax
from jax._src import xla_bridge
from jax._src.interpreters import mlir
from jax._src.lib import xla_client

from . import CaptureError, Job


def disguise(job: Job, lowering_platform: str) -> None:
    target, package = job["target"], f"{jax.__name__}._src."
    platform = target["platform"]
    answers = (
        _tpu_answers(target["slice"]) if platform == "tpu" else _gpu_answers(target["spec_text"])
    )
    real_platform = xla_client.Client.platform
    for name, answer in (answers | {"platform": lambda device: platform}).items():
        real = getattr(xla_client.Device, name, None)

        def get(device: Any, name: str = name, answer: Any = answer, real: Any = real) -> Any:
            if real_platform.__get__(device.client) == "cpu":
                return answer(device)
            return real.__get__(device) if real else device.__getattr__(name)

        setattr(xla_client.Device, name, property(get))

    def client_platform(client: Any) -> Any:
        """JAX itself, and we, must still know where small jits really run."""
        caller, actual = sys._getframe(1), real_platform.__get__(client)
        inside = caller.f_globals.get("__name__", "").startswith((package, f"{__package__}."))
        return (
            actual
            if actual != "cpu" or (inside and caller.f_code.co_name != "default_backend")
            else platform
        )

    xla_client.Client.platform = property(client_platform)
    # Host callbacks ask for the backend, and JAX would refuse one that is not the target's.
    get_backend = mlir.ModuleContext.get_backend
    mlir.ModuleContext.get_backend = lambda context, optional=False: (
        (not optional and context.backend) or get_backend(context, optional)
    )
    find_backend = xla_bridge._get_backend_uncached
    aliases = (platform, lowering_platform)
    xla_bridge._get_backend_uncached = lambda name=None: find_backend(
        "cpu" if name in aliases else name
    )
    if platform == "tpu" and job["stage"] == "lowered":
        # A program that asks libtpu for compile-only devices gets the stand-ins.
        topology = type("Topology", (), {"_make_compile_only_devices": staticmethod(jax.devices)})
        xla_bridge.make_pjrt_tpu_topology = lambda *args, **kwargs: topology


def _tpu_answers(chips: dict[str, Any]) -> dict[str, Any]:
    x, y, _ = chips["grid"]
    return {
        "device_kind": lambda device: chips["kind"],
        "num_cores": lambda device: chips["cores"],
        "core_on_chip": lambda device: 0,
        "coords": lambda device: [device.id % x, device.id // x % y, device.id // (x * y)],
    }


def _gpu_answers(spec: str) -> dict[str, Any]:
    def field(name: str, default: str = "0") -> str:
        found = re.search(rf'\b{name}: *"?([^"\n]*)', spec)
        return found[1].strip() if found else default

    capability = re.search(r"cuda_compute_capability *\{([^}]*)", spec)
    if not capability:
        raise CaptureError(
            "target.spec",
            "this is no XLA target config of a CUDA GPU. `hlodiff gpu-spec` prints one.",
        )
    version = dict(re.findall(r"(major|minor): *(\d+)", capability[1]))
    return {
        "device_kind": lambda device: field("device_description_str", "GPU"),
        "core_count": lambda device: int(field("core_count")),
        "compute_capability": lambda device: f"{version.get('major', 0)}.{version.get('minor', 0)}",
    }
