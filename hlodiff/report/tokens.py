"""Finds the changed tokens of a line, and shortens a long line around them."""

import re
from itertools import groupby

from hlodiff.diff.findings import Row

Piece = tuple[str, bool]
"""Some text, and whether it changed."""

_TOKEN = re.compile(r"[\w.%+-]{1,40}|.", re.S)
_KEPT_START = 24


def pieces(row: Row, width: int | None) -> tuple[list[Piece], list[Piece]]:
    """The old line and the new."""
    if row.old is None or row.new is None or row.old == row.new:
        old, new = ([(line, False)] if line is not None else [] for line in (row.old, row.new))
    else:
        old, new = _mark(_TOKEN.findall(row.old), _TOKEN.findall(row.new))
    return _elide(old, width), _elide(new, width)


def _mark(old: list[str], new: list[str]) -> tuple[list[Piece], list[Piece]]:
    shorter = min(len(old), len(new))
    start = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    end = next(
        (at for at in range(shorter - start) if old[-1 - at] != new[-1 - at]), shorter - start
    )

    def side(ours: list[str], theirs: list[str]) -> list[Piece]:
        aligned = len(ours) == len(theirs)
        flags = [
            start <= at < len(ours) - end and not (aligned and token == theirs[at])
            for at, token in enumerate(ours)
        ]
        runs = groupby(zip(ours, flags, strict=True), key=lambda pair: pair[1])
        found = [("".join(token for token, _ in run), changed) for changed, run in runs]
        # Where the other side has an insertion, an empty piece keeps the place in view.
        return (
            found
            if any(flags)
            else [("".join(ours[:start]), False), ("", True), ("".join(ours[start:]), False)]
        )

    return side(old, new), side(new, old)


def _elide(line: list[Piece], width: int | None) -> list[Piece]:
    if width is None or sum(len(text) for text, _ in line) <= width:
        return line
    line = list(line)
    if len(line) > 1 and not line[0][1] and len(line[0][0]) + min(len(line[1][0]), 20) >= width:
        start = line[0][0]
        line[0] = f"{start[:_KEPT_START]}…{start[-max(width // 2 - _KEPT_START // 2, 8) :]}", False
    kept, room = [], width - 1
    for text, changed in line:
        kept.append((text[:room], changed))
        if len(text) > room:
            return [*kept, ("…", False)]
        room -= len(text)
    return kept
