"""Starts the processes that workers are forked from, and hands them jobs."""

import json
import math
import os
import platform
import re
import select
import signal
import socket
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hlodiff.config.load import Config
from hlodiff.errors import HlodiffError

NEEDS_FRESH_INTERPRETER = 75  # as in worker/imports.py, which this process never imports
_WORKER = Path(__file__).parent / "worker" / "__main__.py"
_MOST_LANES = 64
_GRACE_SECONDS = 60
_DEVICE_COUNT = re.compile(r"--xla_force_host_platform_device_count[= ]\d+")
_NOT_INHERITED = (
    "JAX_NUM_CPU_DEVICES",
    "JAX_PLATFORM_NAME",
    "JAX_XLA_BACKEND",
    "JAX_DUMP_IR_TO",
    "NPY_DISABLE_CPU_FEATURES",
)
_LEVELLED = {
    "JAX_PLATFORMS": "cpu",
    "JAX_ENABLE_COMPILATION_CACHE": "false",
    "TF_CPP_MIN_LOG_LEVEL": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TPU_SKIP_MDS_QUERY": "1",
    "PYTHONUNBUFFERED": "1",
    # NumPy's results otherwise depend on the host's core count and vector width.
    "OPENBLAS_NUM_THREADS": "1",
    "NPY_ENABLE_CPU_FEATURES": "SSE2" if platform.machine() == "x86_64" else "ASIMD",
}

Lane = tuple[str, tuple[str, ...]]
"""A user's module, and the folders that it is found in."""
_ANY: Lane = ("", ())


@dataclass(frozen=True)
class _Kind:
    """What configs must have in common to share an import of JAX."""

    python: str
    env: tuple[tuple[str, str], ...]
    root: Path


@dataclass(frozen=True)
class Setting:
    """What all the workers of one pass have in common."""

    env: Mapping[str, str]
    revision: dict[str, Any] | None = None


class _Server:
    def __init__(
        self, kind: _Kind, lanes: Mapping[Lane, float], setting: Setting, preload: bool
    ) -> None:
        pairs = {lane: socket.socketpair() for lane in lanes}
        self.lanes = {lane: ours for lane, (ours, _) in pairs.items()}
        plan: dict[str, Any] = {
            "preload": preload,
            "revision": setting.revision,
            "lanes": [
                {
                    "fd": theirs.fileno(),
                    "module": lane[0],
                    "folders": lane[1],
                    "timeout": math.ceil(lanes[lane]),
                }
                for lane, (_, theirs) in pairs.items()
            ],
        }
        env = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED}
        env["XLA_FLAGS"] = _DEVICE_COUNT.sub("", env.get("XLA_FLAGS", "")).strip()
        if "PYTHONPATH" in env:  # workers start in the project root
            env["PYTHONPATH"] = os.pathsep.join(
                str(Path(each).absolute()) for each in env["PYTHONPATH"].split(os.pathsep)
            )
        env |= _LEVELLED | dict(kind.env) | dict(setting.env)
        if "NPY_DISABLE_CPU_FEATURES" in env:  # NumPy refuses both at once
            del env["NPY_ENABLE_CPU_FEATURES"]
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.ready, imported = socket.socketpair()
        plan["imported"] = imported.fileno()
        passed = [imported, *(theirs for _, theirs in pairs.values())]
        try:
            # In a session of its own, it ends all its workers at once when its stdin closes.
            self.process = subprocess.Popen(
                [kind.python, "-P", _WORKER, json.dumps(plan)],
                stdin=subprocess.PIPE, stdout=self.log, stderr=self.log, cwd=kind.root, env=env,
                pass_fds=[each.fileno() for each in passed], start_new_session=True,
            )  # fmt: skip
        finally:
            for each in passed:
                each.close()

    def run(self, lane: Lane, folder: Path, timeout: float) -> int | None:
        """The worker's exit status, or None if even its own watchdog did not end it."""
        ours, theirs = socket.socketpair()
        with ours:
            try:
                with theirs:
                    socket.send_fds(
                        self.lanes.get(lane, self.lanes[_ANY]), [b"!"], [theirs.fileno()]
                    )
                ours.sendall(os.fsencode(folder) + b"\n")
                ours.settimeout(2 * timeout + _GRACE_SECONDS)
                return int(ours.makefile("rb").readline())
            except TimeoutError:
                return None
            except (OSError, ValueError):
                output = os.pread(self.log.fileno(), 2000, 0).decode(errors="replace").strip()
                raise HlodiffError(
                    (
                        "the worker's interpreter ended early. "
                        f"It must be Python 3.11 or later, with JAX.\n{output}"
                    ).strip()
                ) from None

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        for each in (*self.lanes.values(), self.ready):
            each.close()
        self.log.close()


class Workers:
    """Usable from any fork of the process that made it."""

    def __init__(self, folder: Path, setting: Setting) -> None:
        self.folder, self.setting = folder, setting
        self.servers: dict[_Kind, _Server] = {}

    def still_importing(self) -> bool:
        first = next(iter(self.servers.values()), None)
        return first is not None and not select.select([first.ready], [], [], 0)[0]

    def run(self, config: Config, folder: Path) -> int | None:
        kind, timeout = _kind(config), config.settings.timeout
        if server := self.servers.get(kind):
            status = server.run(_lane(config), folder, timeout)
            if status != NEEDS_FRESH_INTERPRETER:
                return status
        try:
            server = _Server(kind, {_ANY: timeout}, self.setting, preload=False)
        except OSError as error:
            raise config.error(
                "python", f"{kind.python} cannot be run: {error.strerror}."
            ) from None
        try:
            return server.run(_ANY, folder, timeout)
        finally:
            server.close()


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def start_workers(
    configs: Sequence[Config], jobs: int, setting: Setting | None = None
) -> Iterator[Workers]:
    """Starts importing JAX at once, for the largest groups of configs that can share it."""
    groups: dict[_Kind, list[Config]] = {}
    for config in configs:
        if not config.settings.file:
            with suppress(HlodiffError):  # its own job reports this
                groups.setdefault(_kind(config), []).append(config)
    with ExitStack() as stack:
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="hlodiff-", ignore_cleanup_errors=True)
        )
        workers = Workers(Path(folder), setting or Setting({}))
        for kind in sorted(groups, key=lambda kind: -len(groups[kind]))[:jobs]:
            timeout = min(config.settings.timeout for config in groups[kind])
            shared = [
                lane
                for lane, uses in Counter(map(_lane, groups[kind])).most_common(_MOST_LANES)
                if uses > 1
            ]
            with suppress(OSError):  # likewise
                workers.servers[kind] = _Server(
                    kind, dict.fromkeys([_ANY, *shared], timeout), workers.setting, preload=True
                )
                stack.callback(workers.servers[kind].close)
        yield workers


def _kind(config: Config) -> _Kind:
    return _Kind(config.interpreter(), tuple(sorted(config.env.items())), config.project.root)


def _lane(config: Config) -> Lane:
    function = config.settings.entry or config.settings.main or ""
    return function.partition(":")[0], tuple(map(str, config.folders))
