"""Names that say what a thing is, and owe nothing to the source code."""

from collections.abc import Iterable

from hlodiff.hlo.graph import Computation, Instruction, Module
from hlodiff.normalize.canonical import canonical_computations, has_numbered_channel

_ROLES = {"calls": "fused", "condition": "condition", "body": "body"}


class FreshNames:
    """Hands out `stem.N`, skipping the names that are taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self.next: dict[str, int] = {}

    def __call__(self, stem: str) -> str:
        number = self.next.get(stem, 0)
        while (name := f"{stem}{number}") in self.taken:
            number += 1
        self.next[stem] = number + 1
        return name


def stem_of(instruction: Instruction) -> str:
    return f"{instruction.routing_key or instruction.opcode}."


def computation_stems(module: Module) -> dict[Computation, str]:
    stems = dict.fromkeys(module.computations, "region.")
    for each in module.instructions():
        for key, group in each.calls:
            stems.update((callee, f"{_ROLES[key]}.") for callee in group if key in _ROLES)
    return stems


def rename(module: Module) -> None:
    """Puts a module in canonical order and numbers it. Names are local to a computation."""
    module.name = "module"
    module.computations = canonical_computations(module, module.uncalled())
    stems, fresh_computation = computation_stems(module), FreshNames()
    for computation in module.computations:
        is_entry = computation is module.entry
        computation.name = "main" if is_entry else fresh_computation(stems[computation])
        computation.instructions = computation.canonical
        fresh = FreshNames()
        for each in computation.instructions:
            each.name = fresh(stem_of(each))
    number_channels(module, {})


def host_channels(module: Module) -> set[str]:
    """These select a callback, so they keep their ids."""
    return {
        each.attribute("channel_id")
        for each in _with_channels(module)
        if not has_numbered_channel(each)
    }


def number_channels(module: Module, chosen: dict[str, str]) -> None:
    """Gives each channel the id in `chosen`, or else the lowest that is free."""
    fresh = FreshNames(["0", *chosen.values(), *host_channels(module)])
    for each in filter(has_numbered_channel, _with_channels(module)):
        channel = each.attribute("channel_id")
        if channel not in chosen:
            chosen[channel] = fresh("")
        each.attributes = tuple(
            (key, chosen[channel] if key == "channel_id" else value)
            for key, value in each.attributes
        )


def _with_channels(module: Module) -> list[Instruction]:
    return [each for each in module.instructions() if ", channel_id=" in each.label]
