"""`hlodiff list` and `stats`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hlodiff.report.safe import inert, one_line
from hlodiff.units import format_cost

if TYPE_CHECKING:
    from hlodiff.workflow.inspect import Stats
    from hlodiff.workflow.listing import Listing


def listing_text(listing: Listing) -> str:
    rows = [("config", "target", "stage", "baseline")]
    rows += [
        (each.name, each.target, each.stage, each.baseline + f" (jax {each.jax})" * bool(each.jax))
        for each in listing.results
    ]
    return inert(
        _aligned(rows)
        + "".join(f"{one_line(each.message)}\n" for each in listing.results if each.message)
    )


def stats_text(stats: Stats) -> str:
    sections = {
        "costs": stats.costs,
        "markers": stats.markers,
        "custom calls": stats.custom_calls,
        "counters": stats.counters,
        "opcodes": stats.opcodes,
    }
    rows = []
    for title, figures in sections.items():
        rows += [(title, "")] * bool(figures)
        rows += [
            (f"  {name}", f"{format_cost(name if title == 'costs' else '', value):>10}")
            for name, value in figures.items()
        ]
    return inert(
        f"{one_line(stats.name)}, {stats.stage}\n{_aligned(rows)}"
        + "".join(f"{note}\n" for note in stats.notes)
    )


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)
