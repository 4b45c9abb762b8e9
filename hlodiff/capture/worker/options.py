"""The compiler options that are in effect, wherever they were set."""

import re
import shlex
from pathlib import Path
from typing import Any

import jax
from jax._src.lib import xla_client

# These only dump, log, count devices or say where a tool is.
_INERT = re.compile(
    r"(?:^|_)(?:dump|dumping|logs?|logging|vmodule)(?:_|$)|_device_count$|_cuda_data_dir$"
)
_NAMES_A_PATH = re.compile(r"(?:_dir|_path|file|_filename|_from)=.|=(?:/|\./|~/)")
_BUILD_OPTIONS = (
    "exec_time_optimization_effort", "memory_fitting_effort", "memory_fitting_level",
    "optimization_level", "use_auto_spmd_partitioning",
)  # fmt: skip
_LEVEL_O2 = ("29", "O2", "EFFORT_O2")
_TRACE_SETTINGS = {
    "jax_enable_x64": False,
    "jax_debug_nans": False,
    "jax_debug_infs": False,
    "jax_disable_jit": False,
    "jax_default_matmul_precision": None,
    "jax_default_prng_impl": "threefry2x32",
    "jax_threefry_partitionable": True,
    "jax_numpy_dtype_promotion": "standard",
}

transformations: list[str] = []
"""The HLO passes that the program has registered from Python."""


def split_flags(text: str) -> list[str]:
    """XLA reads a value that is no flag as the name of a file of flags."""
    if text.strip() and not text.lstrip().startswith("-") and Path(text).is_file():
        text = Path(text).read_text()
    return shlex.split(text)


def watch_transformations() -> None:
    from jax._src import lib

    extension = getattr(lib, "_xla", None)
    if register := getattr(extension, "register_xla_transform", None):

        def register_and_note(name: str, *args: Any, **kwargs: Any) -> Any:
            transformations.append(name)
            return register(name, *args, **kwargs)

        extension.register_xla_transform = register_and_note  # type: ignore[union-attr]


def effective(options: Any, flags: list[str]) -> tuple[dict[str, str], bool]:
    """The options that count, and whether any other names a file that XLA may read."""
    given: dict[str, object] = {}
    for flag in flags:
        key, has_value, value = flag.lstrip("-").partition("=")
        given[key] = value if has_value else True
    build, default = (
        options.executable_build_options,
        xla_client.CompileOptions().executable_build_options,
    )
    debug_names = [name for name in dir(build.debug_options) if name.startswith("xla_")]
    for ours, theirs, names in (
        (build, default, _BUILD_OPTIONS),
        (build.debug_options, default.debug_options, debug_names),
    ):
        for name in names:
            if getattr(ours, name, None) != getattr(theirs, name, None):
                given[name] = getattr(ours, name)
    if not build.use_shardy_partitioner:
        given["use_shardy_partitioner"] = False
    given |= dict(options.env_option_overrides)
    spelled = {key: _spell(value) for key, value in sorted(given.items()) if not _INERT.search(key)}
    if spelled.get("memory_fitting_level") in _LEVEL_O2:  # JAX's default, though not XLA's
        del spelled["memory_fitting_level"]
    paths = {
        key
        for key, value in spelled.items()
        if _NAMES_A_PATH.search(f"{key}={value}") and value not in ("true", "false")
    }
    return {key: spelled[key] for key in spelled if key not in paths}, bool(
        paths or build.fdo_profile
    )


def trace_settings() -> dict[str, str]:
    values = {name: getattr(jax.config, name, default) for name, default in _TRACE_SETTINGS.items()}
    return {
        name.upper(): _spell(value)
        for name, value in values.items()
        if _spell(value) != _spell(_TRACE_SETTINGS[name])
    }


def _spell(value: object) -> str:
    text = str(getattr(value, "value", value))
    return text.lower() if text in ("True", "False") else text
