"""Canonical order, and the digests that follow from it."""

from hashlib import sha256
from itertools import count

from hlodiff.hlo.graph import Computation, Instruction, Module, inputs_of, post_order
from hlodiff.hlo.vocabulary import CONTROL_FLOW
from hlodiff.normalize.spelling import is_numbered_channel

# These run no code, so where the schedule puts them changes nothing.
UNSCHEDULED = frozenset({"parameter", "constant", "get-tuple-element"})


def canonicalize(module: Module) -> None:
    if module.scheduled:
        _mark_scheduled(module)
    for computation in module.computations:
        computation.as_written = computation.instructions
        computation.canonical = _canonical_order(computation)
        if computation.scheduled:
            computation.instructions = computation.canonical
        computation.digest, computation.wiring = digest_of(computation.canonical, computation)
    uncalled = module.uncalled()
    channels: dict[str, int] = {}
    sharing = [
        channels.setdefault(each.attribute("channel_id"), len(channels))
        for computation in canonical_computations(module, uncalled)
        for each in computation.canonical
        if has_numbered_channel(each)
    ]
    entry = module.entry.digest if module.entry else ""
    digests = sorted(computation.digest for computation in uncalled)
    module.digest = _digest(repr((sorted(module.attributes), entry, digests, sharing)))


def canonical_computations(module: Module, uncalled: list[Computation]) -> list[Computation]:
    def rank(computation: Computation) -> tuple[bool, bool, str]:
        return computation.root is None, computation is module.entry, computation.digest

    order = post_order(sorted(uncalled, key=rank), lambda each: each.callees)
    return [computation for computation in order if computation.instructions]


def has_numbered_channel(instruction: Instruction) -> bool:
    return "channel_id=_" in instruction.label and is_numbered_channel(instruction.attributes)


def digest_of(order: list[Instruction], computation: Computation | None = None) -> tuple[str, int]:
    """Identifies instructions in this order, and their wiring alone."""
    positions = dict(zip(order, count()))
    arities = [len(each.operands) for each in order]
    operands = f"{arities}{[positions[operand] for each in order for operand in each.operands]}"
    rare = [
        (
            positions[each],
            _callee_digests(each),
            sorted([positions[earlier] for earlier in each.after]),
        )
        for each in order
        if each.calls or each.after
    ]
    outline = computation and (
        computation.root and positions[computation.root],
        computation.attributes,
    )
    labels = "\0".join([each.label for each in order])
    return _digest(f"{labels}\0{operands}{rare}{outline}"), hash(operands)


def _mark_scheduled(module: Module) -> None:
    """Text order is a schedule only outside fusions and reducers."""
    if module.entry:
        module.entry.scheduled = True
    for computation in reversed(module.computations):
        if computation.scheduled:
            for each in computation.instructions:
                if each.calls and each.opcode in CONTROL_FLOW:
                    for callee in each.callees:
                        callee.scheduled = True


def _canonical_order(computation: Computation) -> list[Instruction]:
    instructions = computation.instructions
    if computation.root is None:
        return instructions
    starts = [each for each in instructions if each.opcode == "parameter"]
    starts.sort(key=lambda each: int(each.literal))
    if computation.scheduled:
        starts += [each for each in instructions if each.opcode not in UNSCHEDULED]
    starts.append(computation.root)
    order = post_order(starts, lambda each: each.operands)
    if len(order) == len(instructions) and not any(each.after for each in instructions):
        return order

    # Control edges and unused results come in no order of their own, so content gives them one.
    positions = {each: position for position, each in enumerate(order)}
    content: dict[Instruction, str] = {}
    for each in instructions:
        if each in positions:
            content[each] = f"{positions[each]:09}"
        else:
            operands = [content[operand] for operand in each.operands]
            after = sorted(content[earlier] for earlier in each.after)
            content[each] = _digest(f"{each.label}{operands}{after}{_callee_digests(each)}")
    used = {operand for each in instructions for operand in inputs_of(each)}
    starts += sorted((each for each in instructions if each not in used), key=content.__getitem__)
    return post_order(
        starts, lambda each: (*each.operands, *sorted(each.after, key=content.__getitem__))
    )


def _callee_digests(instruction: Instruction) -> list[tuple[str, list[str]]]:
    return [(key, [callee.digest for callee in group]) for key, group in instruction.calls]


def _digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()
