"""Imports once, then forks a pristine process for each job.

The root imports JAX. Each lane is a fork of it that may also import one user module, for the
configs that share it. Each job is a fork of its lane. No backend starts before the last fork, so
no job can see what another did.
"""

import gc
import importlib
import json
import os
import random
import resource
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from . import imports, job

_RARE_COLLECTIONS = 200_000  # allocations; importing and tracing make few cycles worth finding


def run(plan: dict[str, Any]) -> NoReturn:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.set_threshold(_RARE_COLLECTIONS)
    lifeline = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    gate = imports.prepare(plan)
    lanes: dict[int, dict[str, Any]] = {}
    with suppress(OSError):
        lifeline.sendall(b"imported")
    while True:
        for ready in select.select([lifeline.fileno(), *lanes], [], [])[0]:
            if ready not in lanes:
                lanes |= _receive_lane(lifeline)
                continue
            closing = [lifeline.fileno(), *lanes.keys() - {ready}]
            _fork(partial(_run_lane, ready, lanes.pop(ready), gate, closing))
            os.close(ready)


def _receive_lane(lifeline: socket.socket) -> dict[int, dict[str, Any]]:
    """A lane arrives as its socket, whose first line describes it."""
    with suppress(OSError):
        if fds := socket.recv_fds(lifeline, 1, 1)[1]:
            with open(fds[0], "rb", buffering=0, closefd=False) as lane:
                return {fds[0]: json.loads(lane.readline())}
    os.killpg(0, signal.SIGKILL)  # hlodiff is gone, however it ended
    return {}


def _fork(work: Callable[[], object]) -> int:
    gc.freeze()
    state = random.getstate()
    if pid := os.fork():
        return pid
    try:
        random.setstate(state)  # Python reseeds in a child; a module may have seeded on import
        work()
        os._exit(0)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def _run_lane(fd: int, lane: dict[str, Any], gate: imports.Gate, closing: list[int]) -> None:
    for other in closing:
        os.close(other)
    requests = socket.socket(fileno=fd)

    def serve_with_import() -> None:
        signal.alarm(lane["timeout"])
        imports.search_first(lane["folders"])
        if not _import_shareably(lane["module"]):
            os._exit(1)
        signal.alarm(0)
        _serve(requests, gate)

    if not lane["module"] or os.waitpid(_fork(serve_with_import), 0)[1]:
        _serve(requests, gate)  # each job imports for itself, and reports its own failure


class _WatchedArgv(list[str]):
    """A module that reads its arguments on import needs each job's own."""

    was_read = False

    def __getitem__(self, index: Any) -> Any:
        self.was_read |= index != 0
        return super().__getitem__(index)

    def __iter__(self) -> Any:
        self.was_read = True
        return super().__iter__()

    def __len__(self) -> int:
        self.was_read = True
        return super().__len__()

    def __contains__(self, item: object) -> bool:
        self.was_read = True
        return super().__contains__(item)


def _import_shareably(name: str) -> bool:
    argv = sys.argv = _WatchedArgv([name])
    module = importlib.import_module(name)
    bridge = sys.modules.get("jax._src.xla_bridge")
    started = bridge is not None and bridge.backends_are_initialized()
    kept_argv = any(value is argv for value in vars(module).values())
    return not (started or argv.was_read or kept_argv or threading.active_count() > 1)


def _serve(requests: socket.socket, gate: imports.Gate) -> None:
    """A request is a connection; the job reads its folder from it, and we send its exit status."""
    wake, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    user_handler = signal.signal(signal.SIGCHLD, lambda *_: None)
    running: dict[int, socket.socket] = {}

    def start(connection: socket.socket) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, user_handler)
        folder = os.fsdecode(connection.makefile("rb").readline()[:-1])
        for each in (requests, wake, waker, connection, *running.values()):
            each.close()
        job.run(folder, gate)

    while True:
        ready = select.select([requests, wake], [], [])[0]
        if wake in ready:
            wake.recv(4096)
        if requests in ready:
            _, fds, _, _ = socket.recv_fds(requests, 1, 1)
            if not fds:
                return
            connection = socket.socket(fileno=fds[0])
            running[_fork(partial(start, connection))] = connection
        for pid in list(running):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                with running.pop(pid) as finished, suppress(OSError):
                    finished.sendall(b"%d\n" % os.waitstatus_to_exitcode(status))
