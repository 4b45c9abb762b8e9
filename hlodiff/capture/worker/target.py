"""Makes JAX see the target.

CPU devices stand in for every GPU and TPU that is not attached. They answer as the target would,
yet can hold arrays and run the small jits of a builder, so one builder serves every target. Only
the captured module is lowered for the target, and XLA gets the target's real compile-only devices.
"""

import os
import re
import shlex
import sys
from dataclasses import replace
from math import prod
from typing import Any

import jax
from jax._src import stages, xla_bridge
from jax._src.lib import xla_client

from . import CaptureError, Job, compiler, options

_DEVICE_COUNT = "--xla_force_host_platform_device_count="
_GPUS_PER_HOST = 8
# Written by newer versions of XLA, and rejected by 0.10.2.
_NEWER_SPEC_FIELDS = re.compile(
    r"^\s*(?:mem_clock_ghz|reserved_shared_memory_per_block|max_blocks_per_multiprocessor"
    r"|collective_memory_granularity):.*\n",
    re.M,
)
_NO_CUDA = (
    "optimizing for a GPU needs JAX's CUDA plugin, but no GPU. Install hlodiff's `cuda` extra, or "
    "`pip install jax-cuda13-plugin=={}`. `stage: lowered` needs nothing."
)
_NO_TPU = (
    "optimizing for a TPU needs libtpu: `pip install 'jax[tpu]=={}'`. `stage: "
    "lowered` needs nothing."
)

flags: list[str] = []
"""The XLA flags that were in effect when the backend started."""


def set_up(job: Job) -> None:
    start = xla_bridge.backends

    def settle_then_start() -> Any:
        xla_bridge.backends = start
        _settle(job)
        return start()

    xla_bridge.backends = settle_then_start
    if _is_stand_in(job):
        _disguise(job)
    if job["target"]["platform"] != "gpu" or (_is_stand_in(job) and job["stage"] == "lowered"):
        xla_bridge.discover_pjrt_plugins = lambda: None


def lowering_platforms(job: Job) -> tuple[str]:
    platform = job["target"]["platform"]
    return ("cuda" if platform == "gpu" else platform,)


def lower_ahead_of_time_for(job: Job) -> None:
    """`jit(f).lower(...)` is for the target, while a jit that is called still runs here."""
    lower, platforms = stages.Traced.lower, lowering_platforms(job)

    def lower_for_target(traced: Any, *, lowering_platforms: Any = None, **kwargs: Any) -> Any:
        return lower(traced, lowering_platforms=lowering_platforms or platforms, **kwargs)

    stages.Traced.lower = lower_for_target


def verify(lowering: Any, job: Job) -> None:
    if tuple(lowering._platforms) != lowering_platforms(job):
        lowered, wanted = ", ".join(lowering._platforms), job["target"]["platform"]
        raise CaptureError(
            "target",
            f"the program was lowered for {lowered}, but the target is {wanted}. "
            "Change one of them.",
        )


def facts(job: Job) -> dict[str, Any]:
    target = job["target"]
    found = {key: target[key] for key in ("platform", "spec", "topology") if target.get(key)}
    if target.get("spec") == "attached":
        found["kind"] = jax.devices()[0].device_kind
    return found | {"devices": len(jax.devices())}


def toolchain(job: Job) -> dict[str, str]:
    import jaxlib

    versions = {"jax": jax.__version__, "jaxlib": jaxlib.__version__}
    if jax.__name__ != "jax":
        versions[jax.__name__] = jax.__version__
    plugins = {"gpu": ("jax-cuda13-plugin", "jax-cuda12-plugin"), "tpu": ("libtpu",)}
    if job["stage"] == "optimized" and (names := plugins.get(job["target"]["platform"])):
        from importlib import metadata

        found = {name: each.version for name in names for each in metadata.distributions(name=name)}
        if not found:
            raise CaptureError(
                "target", (_NO_TPU if "libtpu" in names else _NO_CUDA).format(jax.__version__)
            )
        versions |= found
    return versions


def on_real_devices(request: compiler.Request, job: Job) -> compiler.Request:
    if not _is_stand_in(job) or request.backend.platform != "cpu":
        return request
    devices = {device.id: device for device in _topology(job["target"], len(jax.devices()))}
    chosen = xla_client.DeviceList(tuple(devices[device.id] for device in request.devices))
    return replace(request, backend=chosen[0].client, devices=chosen, callbacks=())


def _is_stand_in(job: Job) -> bool:
    return bool(job["target"]["platform"] != "cpu" and job["target"].get("spec") != "attached")


def _settle(job: Job) -> None:
    """XLA reads its flags once. By now the program has set its own; the config's come last."""
    given = options.split_flags(os.environ.get("XLA_FLAGS", ""))
    given += [flag for text in job["xla_flags"] for flag in shlex.split(text)]
    flags[:] = [flag for flag in given if not flag.startswith(("--xla_dump", _DEVICE_COUNT))]
    os.environ["XLA_FLAGS"] = " ".join(re.sub(r"=(.*\s.*)", r"='\1'", flag) for flag in flags)
    xla_client.CompileOptions()
    target = job["target"]
    if target["platform"] == "tpu":
        flags.extend(shlex.split(os.environ.get("LIBTPU_INIT_ARGS", "")))
    if target.get("spec") == "attached":
        _attach(target["devices"])
        return
    asked = [
        int(flag.removeprefix(_DEVICE_COUNT)) for flag in given if flag.startswith(_DEVICE_COUNT)
    ]
    count = target["devices"] or max(xla_bridge.num_cpu_devices.value, *asked[-1:], 1)
    jax.config.update("jax_num_cpu_devices", count)
    jax.config.update("jax_platforms", "cpu")


def _attach(count: int | None) -> None:
    jax.config.update("jax_platforms", "cuda,cpu")
    jax.config.update("jax_cuda_visible_devices", ",".join(map(str, range(count or 1))))
    try:
        found = len(xla_bridge.devices("cuda"))
    except (RuntimeError, AssertionError) as error:
        raise CaptureError(
            "target", f"no GPU is attached ({error}). `spec: h100` needs none."
        ) from None
    if found != (count or 1):
        raise CaptureError("target", f"it asks for {count} GPUs, and {found} are attached.")


def _disguise(job: Job) -> None:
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
    find_backend = xla_bridge._get_backend_uncached
    aliases = (platform, *lowering_platforms(job))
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


def _topology(target: dict[str, Any], count: int) -> list[Any]:
    from jax.experimental.topologies import get_topology_desc

    if target["platform"] == "tpu":
        grid = target["slice"]["grid"]
        small = {"chips_per_host_bounds": grid} if prod(grid) < 4 else {}
        return list(get_topology_desc(target["slice"]["name"], "tpu", **small).devices)
    hosts = -(-count // _GPUS_PER_HOST)
    layout = f"1x{hosts}x{min(count, _GPUS_PER_HOST)}"
    for spec in (target["spec_text"], _NEWER_SPEC_FIELDS.sub("", target["spec_text"])):
        try:
            return list(
                get_topology_desc(platform="cuda", target_config=spec, topology=layout).devices
            )
        except jax.errors.JaxRuntimeError as error:
            problem = str(error)
    raise CaptureError(
        "target.spec",
        f"XLA rejects it: {problem} Print it again with this JAX's `hlodiff gpu-spec`.",
    )
