"""The line diff of two modules that already share their names."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from hlodiff.diff.findings import Hunk, Row
from hlodiff.hlo.graph import Instruction, Module
from hlodiff.hlo.printer import module_lines

_CONTEXT = 2


@dataclass
class LineDiff:
    hunks: list[Hunk] = field(default_factory=list)
    rows: dict[Instruction, Row] = field(default_factory=dict)
    """The changed instructions of both sides."""


def diff_lines(old: Module, new: Module, stage: str) -> LineDiff:
    """Names make nearly every line unique, so the common lines are one increasing subsequence."""
    before, after = list(module_lines(old)), list(module_lines(new))
    diff = LineDiff()
    rows: list[Row] = []
    computation = ""
    a = b = 0
    shown = 0  # old lines before this one are in a hunk already, or too far from any

    def context(start: int, stop: int, shift: int) -> list[Row]:
        return [
            Row(before[at][1], before[at][1], at + 1, at + shift + 1) for at in range(start, stop)
        ]

    def close() -> None:
        if rows:
            rows.extend(context(shown, min(shown + _CONTEXT, a), shift))
            diff.hunks.append(Hunk(stage, computation, tuple(rows)))
            rows.clear()

    shift = 0
    common = common_lines([line[:2] for line in before], [line[:2] for line in after])
    for next_a, next_b in [*common, (len(before), len(after))]:
        if next_a > a or next_b > b:
            shift = b - a
            if not rows or a - shown > 2 * _CONTEXT:
                close()
                shown = max(a - _CONTEXT, 0)
                computation = after[b][0] if next_b > b else before[a][0]
            rows.extend(context(shown, a, shift))
            for at, to in _side_by_side(before, after, range(a, next_a), range(b, next_b)):
                row = Row(
                    None if at is None else before[at][1],
                    None if to is None else after[to][1],
                    (a if at is None else at) + 1,
                    (b if to is None else to) + 1,
                )
                rows.append(row)
                for index, lines in ((at, before), (to, after)):
                    if index is not None and (instruction := lines[index][2]):
                        diff.rows[instruction] = row
            shown = next_a
        a, b = next_a + 1, next_b + 1
    a, shift = len(before), len(after) - len(before)
    close()
    return diff


def common_lines(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The longest run of lines that both hold in the same order, where no line repeats."""
    positions = {line: at for at, line in enumerate(old)}
    shared = [(at, to) for to, line in enumerate(new) if (at := positions.get(line)) is not None]
    tails: list[int] = []
    ends: list[int] = []
    previous: list[int] = []
    for index, (at, _) in enumerate(shared):
        length = len(tails) if not tails or at > tails[-1] else bisect_left(tails, at)
        previous.append(ends[length - 1] if length else -1)
        if length == len(tails):
            tails.append(at)
            ends.append(index)
        else:
            tails[length], ends[length] = at, index
    run = []
    index = ends[-1] if ends else -1
    while index >= 0:
        run.append(shared[index])
        index = previous[index]
    return run[::-1]


Line = tuple[str, str, Instruction | None]


def _side_by_side(
    before: list[Line], after: list[Line], removed: range, added: range
) -> Iterator[tuple[int | None, int | None]]:
    """Puts the two versions of one instruction in one row."""

    def identity(line: Line) -> Hashable:
        return line[0], line[2].name if line[2] else line[1][:1]

    same = common_lines(
        [identity(before[at]) for at in removed], [identity(after[to]) for to in added]
    )
    a = b = 0
    for next_a, next_b in [*same, (len(removed), len(added))]:
        yield from ((at, None) for at in removed[a:next_a])
        yield from ((None, to) for to in added[b:next_b])
        if next_a < len(removed):
            yield removed[next_a], added[next_b]
        a, b = next_a + 1, next_b + 1
