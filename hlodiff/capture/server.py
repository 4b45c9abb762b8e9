"""One process that workers are forked from, as seen from outside. Light, so it can start first."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hlodiff.errors import HlodiffError

_WORKER = Path(__file__).parent / "worker" / "__main__.py"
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
    "NPY_ENABLE_CPU_FEATURES": "SSE2" if os.uname().machine == "x86_64" else "ASIMD",
}


class Interpreter(NamedTuple):
    """What configs must have in common to share an import of JAX."""

    root: Path
    python: str = sys.executable
    env: tuple[tuple[str, str], ...] = ()


class Lane(NamedTuple):
    """A user's module that several configs import, and the folders that it is found in."""

    module: str = ""
    folders: tuple[str, ...] = ()


class Server:
    def __init__(
        self,
        interpreter: Interpreter,
        preload: bool = True,
        revision: Mapping[str, Any] | None = None,
    ) -> None:
        self.interpreter = interpreter
        self.lanes: dict[Lane, socket.socket] = {}
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.lifeline, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, it ends all its workers at once when the lifeline closes.
            self.process = subprocess.Popen(
                [
                    interpreter.python,
                    "-P",
                    str(_WORKER),
                    json.dumps({"preload": preload, "revision": revision}),
                ],
                stdin=theirs.fileno(),
                stdout=self.log,
                stderr=self.log,
                cwd=interpreter.root,
                env=_environment(interpreter),
                start_new_session=True,
            )
        self.add_lane(Lane(), 0)

    def add_lane(self, lane: Lane, timeout: float) -> None:
        ours, theirs = socket.socketpair()
        self.lanes[lane] = ours
        with theirs, suppress(OSError):  # if the server is gone, `run` says why
            ours.sendall(
                json.dumps(lane._asdict() | {"timeout": int(timeout) + 1}).encode() + b"\n"
            )
            socket.send_fds(self.lifeline, [b"!"], [theirs.fileno()])

    def still_importing(self) -> bool:
        return not select.select([self.lifeline], [], [], 0)[0]

    def run(self, lane: Lane, folder: Path, timeout: float) -> int | None:
        """The worker's exit status, or None if even its own watchdog did not end it."""
        ours, theirs = socket.socketpair()
        with ours:
            try:
                with theirs:
                    socket.send_fds(
                        self.lanes.get(lane, self.lanes[Lane()]), [b"!"], [theirs.fileno()]
                    )
                ours.sendall(os.fsencode(folder) + b"\n")
                ours.settimeout(2 * timeout + _GRACE_SECONDS)
                return int(ours.makefile("rb").readline())
            except TimeoutError:
                return None
            except (OSError, ValueError):
                output = os.pread(self.log.fileno(), 2000, 0).decode(errors="replace").strip()
                needs = "It must be Python 3.11 or later, with JAX."
                raise HlodiffError(
                    f"the worker's interpreter ended early. {needs}\n{output}".strip()
                ) from None

    def close(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        for each in (*self.lanes.values(), self.lifeline):
            each.close()
        self.log.close()


def _environment(interpreter: Interpreter) -> dict[str, str]:
    env = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED}
    env["XLA_FLAGS"] = _DEVICE_COUNT.sub("", env.get("XLA_FLAGS", "")).strip()
    if env.get("PYTHONPATH"):  # workers start in the project root
        folders = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(str(Path(each).absolute()) for each in folders)
    env |= _LEVELLED | {"PWD": str(interpreter.root)} | dict(interpreter.env)
    if "NPY_DISABLE_CPU_FEATURES" in env:  # NumPy refuses both at once
        del env["NPY_ENABLE_CPU_FEATURES"]
    return env
