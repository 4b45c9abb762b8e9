"""Wording that all the reports share."""

from collections import Counter
from collections.abc import Iterable

from hlodiff.diff.findings import Cost, Finding
from hlodiff.units import format_cost
from hlodiff.workflow.results import Result, Run

_STATUS_WORDS = {
    "failed": "breaks its rules",
    "missing": "has no baseline",
    "orphaned": "is an orphan",
    "error": "could not be checked",
}


def outcome(result: Result) -> str:
    if result.action == "recorded":
        return {
            "changed": "changed, and was recorded",
            "unchanged": "is the same, and was refreshed",
        }.get(result.status, "was recorded")
    return "was pruned" if result.action else _STATUS_WORDS.get(result.status, result.status)


def totals(run: Run) -> str:
    counts = Counter(result.action or result.status for result in run.results)
    return (
        ", ".join(f"{count} {word}" for word, count in counts.items()) or "no configs in this shard"
    )


def is_quiet(result: Result) -> bool:
    """There is nothing to say but that it passed."""
    remarks = [rule for rule in result.rules if rule.status != "passed" or rule.warning]
    return result.status == "unchanged" and not (
        result.action or result.notes or result.not_compared or remarks
    )


def extent(finding: Finding) -> str:
    """Such as `×12, forward and backward, 30 more follow`."""
    parts = (
        f"×{finding.count}" * (finding.count > 1),
        finding.passes,
        f"{finding.follows} more follow" * (finding.follows > 0),
    )
    return ", ".join(filter(None, parts))


def moved(costs: Iterable[Cost]) -> list[Cost]:
    return [cost for cost in costs if cost.before != cost.after]


def cost_cells(cost: Cost) -> tuple[str, str, str, str]:
    growth = (cost.after - cost.before) / cost.before if cost.before else None
    change = (
        "new"
        if growth is None
        else ""
        if not growth
        else f"{growth:+.0%}"
        if abs(growth) >= 0.01
        else "+<1%"
        if growth > 0
        else "-<1%"
    )
    return (
        cost.name,
        format_cost(cost.name, cost.before),
        format_cost(cost.name, cost.after),
        change,
    )


def opcode_changes(result: Result, most: int = 8) -> str:
    return ", ".join(f"{cost.name} {cost.before} → {cost.after}" for cost in result.opcodes[:most])


def remarks(result: Result) -> list[str]:
    return [*result.notes, *(f"Not compared: {what}." for what in result.not_compared)]


def first_reason(result: Result) -> str:
    reasons = (
        result.message,
        *(each.summary for each in result.findings),
        *(each.message for each in result.broken_rules),
    )
    return next(filter(None, reasons), "")
