"""Sets JAX up for the target.

Only the captured module is lowered for it, and XLA gets its real, compile-only devices.
"""

import os
import re
import shlex
from dataclasses import replace
from math import prod
from typing import Any

import jax
from jax._src import stages, xla_bridge
from jax._src.lib import xla_client

from . import CaptureError, Job, compiler, options, stand_ins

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
        stand_ins.disguise(job, *lowering_platforms(job))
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
