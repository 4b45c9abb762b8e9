"""Prints a module as text that XLA reads, less metadata and all that only restates the graph."""

from collections.abc import Iterator

from hlodiff.hlo.graph import Attributes, Instruction, Module
from hlodiff.hlo.parser import LIST_CALL_KEYS


def print_module(module: Module) -> str:
    return "".join(f"{line}\n" for _, line, _ in module_lines(module))


def module_lines(module: Module) -> Iterator[tuple[str, str, Instruction | None]]:
    """Each line, with the name of its computation and the instruction that it shows."""
    yield "", f"HloModule {module.name}{_attributes(module.attributes)}", None
    for computation in module.computations:
        name, root = computation.name, computation.root
        yield name, "", None
        yield name, f"{'ENTRY ' if computation is module.entry else ''}%{name} {{", None
        for each in computation.instructions:
            yield name, f"{'  ROOT ' if each is root else '  '}{print_instruction(each)}", each
        if root:
            yield name, f"}}{_attributes(computation.attributes)}", None


def print_instruction(instruction: Instruction) -> str:
    operands = instruction.operands
    inside = "%" + ", %".join([each.name for each in operands]) if operands else instruction.literal
    line = f"%{instruction.name} = {instruction.shape} {instruction.opcode}({inside})"
    if instruction.attributes:
        line += _attributes(instruction.attributes)
    for key, group in instruction.calls:
        names = ", ".join([f"%{callee.name}" for callee in group])
        braced = key in LIST_CALL_KEYS or len(group) != 1
        line += f", {key}={{{names}}}" if braced else f", {key}={names}"
    if instruction.after:
        names = ", ".join(sorted(f"%{each.name}" for each in instruction.after))
        line += f", control-predecessors={{{names}}}"
    return line


def _attributes(attributes: Attributes) -> str:
    return "".join([f", {key}={value}" for key, value in attributes])
