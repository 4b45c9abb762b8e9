"""Makes imports in a worker behave as they would in the user's own, fresh interpreter."""

import importlib
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import cache_from_source
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from . import revision

NEEDS_FRESH_INTERPRETER = 75
"""The exit status that asks for the job to be run again with nothing imported."""


def prepare(plan: dict[str, Any]) -> "Gate":
    _distrust_stale_bytecode()
    if plan["revision"]:
        revision.redirect_imports(plan["revision"])
        revision.watch_reads()
    gate = Gate()
    if plan["preload"]:
        gate.preload()
    sys.meta_path.insert(0, gate)
    return gate


def search_first(folders: Sequence[str]) -> None:
    sys.path[:0] = [folder for folder in folders if folder not in sys.path[: len(folders)]]


class Gate:
    """Stands where the user's code first imports JAX, or a fork of it.

    A preloaded JAX is hidden until then. It has read the environment already, and cannot share a
    process with a fork, so either change asks for a fresh interpreter.
    """

    def __init__(self) -> None:
        self.hidden: dict[str, ModuleType] = {}
        self.environment: dict[str, str] = {}
        self.is_open = False
        self.on_open: Callable[[], None] = lambda: None

    def preload(self) -> None:
        with suppress(Exception):  # the job meets the same error, and reports it
            importlib.import_module(".capture", __package__)
            importlib.import_module("jaxlib.mlir.dialects.mhlo")  # JAX waits for the first lowering
        names = [name for name in sys.modules if name.partition(".")[0] == "jax"]
        hidden = {name: sys.modules.pop(name) for name in names}
        self.hidden, self.environment = hidden if "jax" in hidden else {}, _jax_environment()

    def when_open(self, action: Callable[[], None]) -> None:
        self.on_open = action
        if self.is_open:
            action()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if self.is_open or "." in name:
            return None
        spec = PathFinder.find_spec(name)
        is_jax = (
            spec and spec.origin and (Path(spec.origin).parent / "_src/xla_bridge.py").is_file()
        )
        if name == "jax" and not is_jax:  # an editable install has a finder of its own
            finders = (finder for finder in sys.meta_path if finder is not self)
            spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
        elif not is_jax:
            return None
        if spec is None or spec.loader is None:
            return None
        if self.hidden and (name != "jax" or _jax_environment() != self.environment):
            os._exit(NEEDS_FRESH_INTERPRETER)
        load = spec.loader.exec_module

        def load_and_open(module: ModuleType) -> None:
            self.is_open = True
            if self.hidden:
                sys.modules.update(self.hidden)
            else:
                load(module)
            self.on_open()

        spec.loader.exec_module = load_and_open  # type: ignore[method-assign]
        return spec


def _jax_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key.startswith("JAX_")}


def _distrust_stale_bytecode() -> None:
    """Python trusts bytecode by the source's size and second, so it can miss 0.95 → 0.99.

    The project's own files are read again unless their bytecode is strictly newer, and no bytecode
    is written beside them.
    """
    cached_code = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        if revision.is_installed(self.path):
            return cached_code(self, fullname)
        source = Path(self.path)
        with suppress(OSError):
            if Path(cache_from_source(self.path)).stat().st_mtime_ns > source.stat().st_ctime_ns:
                return cached_code(self, fullname)
        return self.source_to_code(source.read_bytes(), self.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
