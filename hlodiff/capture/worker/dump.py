"""Runs XLA only as far as the optimized module, which it dumps before it generates code."""

import re
import threading
import time
from collections.abc import Callable
from pathlib import Path

import jax

from .compiler import Optimized, Request, compile_whole, memory_figures, text_of_proto

_ALLOCATION = re.compile(r"^allocation \d+: size (\d+)(.*)", re.M)
_HOST_MEMORY = "color 5"
_REPORT = "-memory-usage-report.txt"
_POLL_SECONDS = 0.003


def optimize(request: Request, folder: Path, stop: Callable[[Optimized], object]) -> Optimized:
    """`stop` gets the module, and ends the process. Returns only if the compile finishes first."""
    finished = threading.Lock()
    name = request.module.operation.attributes["sym_name"].value
    # The CPU's compiler flushes subnormals, so its text shows them as 0. The proto has the bits.
    by_proto = request.backend.platform == "cpu"

    def watch() -> None:
        while not (found := _read_dump(folder, name, by_proto)):
            time.sleep(_POLL_SECONDS)
        with finished:
            stop(found)

    threading.Thread(target=watch, daemon=True).start()
    whole = None
    try:
        whole = compile_whole(
            request,
            xla_dump_to=str(folder),
            xla_dump_hlo_as_text=True,
            xla_dump_hlo_as_proto=by_proto,
            xla_dump_large_constants=not by_proto,
        )
    except jax.errors.JaxRuntimeError:
        if not _read_dump(folder, name, by_proto):  # a fault in code generation must not win a race
            raise
    finished.acquire()
    found = _read_dump(folder, name, by_proto) or whole
    assert found
    return found


def _read_dump(folder: Path, name: str, by_proto: bool) -> Optimized | None:
    """XLA writes the memory report after it has closed the module's text and the buffers'."""
    reports = folder.glob(f"module_*.{name}.*after_optimizations{_REPORT}")
    stem = next((str(each).removesuffix(_REPORT) for each in reports if each.stat().st_size), None)
    try:
        proto = _first_field(Path(f"{stem}.hlo.pb").read_bytes()) if stem and by_proto else None
        if stem is None or (by_proto and proto is None):
            return None
        text = Path(f"{stem}.txt").read_text(encoding="utf-8", errors="backslashreplace")
        buffers = Path(f"{stem}-buffer-assignment.txt").read_text(errors="replace")
    except OSError:
        return None
    if not text.rstrip().endswith("\n}"):
        return None
    if proto:  # which lacks the part of the header that comes from the module's config
        text = text.partition("\n")[0] + "\n" + text_of_proto(proto).partition("\n")[2]
    return Optimized(text, _memory(buffers))


def _first_field(message: bytes) -> bytes | None:
    """The module inside an HloProto, once all of it has been written."""
    length = 0
    for at, byte in enumerate(message[1:11]):
        length |= (byte & 0x7F) << (7 * at)
        if byte < 0x80:
            field = message[at + 2 : at + 2 + length]
            return field if len(field) == length else None
    return None


def _memory(buffers: str) -> dict[str, int]:
    allocations = [each for each in _ALLOCATION.findall(buffers) if _HOST_MEMORY not in each[1]]

    def total(*marks: str) -> int:
        return sum(int(size) for size, kind in allocations if all(mark in kind for mark in marks))

    argument, output = ", parameter ", "maybe-live-out"
    return memory_figures(
        total(argument), total(output), total(argument, output), total("preallocated-temp")
    )
