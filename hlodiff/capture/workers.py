"""Decides which configs share which imports, and finds each job its server."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hlodiff.capture.server import Interpreter, Lane, Server
from hlodiff.config.load import Config
from hlodiff.errors import HlodiffError

NEEDS_FRESH_INTERPRETER = 75  # as in worker/imports.py, which this process never imports
_MOST_LANES = 64


@dataclass(frozen=True)
class Workers:
    """Usable from any fork of the process that made it."""

    folder: Path
    env: Mapping[str, str]
    revision: Mapping[str, Any] | None
    servers: dict[Interpreter, Server] = field(default_factory=dict)

    def interpreter(self, config: Config) -> Interpreter:
        env = tuple(sorted({**config.env, **self.env}.items()))
        return Interpreter(config.project.root, config.interpreter(), env)

    def still_importing(self) -> bool:
        return any(server.still_importing() for server in self.servers.values())

    def run(self, config: Config, folder: Path) -> int | None:
        interpreter, timeout = self.interpreter(config), config.settings.timeout
        if shared := self.servers.get(interpreter):
            status = shared.run(_lane(config), folder, timeout)
            if status != NEEDS_FRESH_INTERPRETER:
                return status
        try:
            own = Server(interpreter, preload=False, revision=self.revision)
        except OSError as error:
            raise config.error(
                "python", f"{interpreter.python} cannot be run: {error.strerror}."
            ) from None
        with closing(own):
            return own.run(Lane(), folder, timeout)


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def start_workers(
    configs: Sequence[Config],
    jobs: int,
    env: Mapping[str, str] | None = None,
    revision: Mapping[str, Any] | None = None,
    head_start: Server | None = None,
) -> Iterator[Workers]:
    """Starts importing JAX at once, for the largest groups of configs that can share it."""
    with ExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix="hlodiff-", ignore_cleanup_errors=True)
        workers = Workers(Path(stack.enter_context(folder)), env or {}, revision)
        groups: dict[Interpreter, list[Config]] = {}
        for config in configs:
            with suppress(HlodiffError):  # its own job reports this
                if not config.settings.file:
                    groups.setdefault(workers.interpreter(config), []).append(config)
        largest = sorted(groups, key=lambda each: -len(groups[each]))[:jobs]
        if head_start and head_start.interpreter not in largest:
            head_start.close()
        for interpreter in largest:
            with suppress(OSError):  # likewise
                started = (
                    head_start if head_start and head_start.interpreter == interpreter else None
                )
                server = started or Server(interpreter, revision=revision)
                workers.servers[interpreter] = stack.enter_context(closing(server))
                timeout = min(config.settings.timeout for config in groups[interpreter])
                for lane, uses in Counter(map(_lane, groups[interpreter])).most_common(_MOST_LANES):
                    if uses > 1:
                        server.add_lane(lane, timeout)
        yield workers


def _lane(config: Config) -> Lane:
    function = config.settings.entry or config.settings.main or ""
    return Lane(function.partition(":")[0], tuple(map(str, config.folders)))
