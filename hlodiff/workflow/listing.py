"""`hlodiff list`, which compiles and parses nothing."""

from dataclasses import dataclass
from typing import Literal

from hlodiff.baseline import DamagedError
from hlodiff.errors import HlodiffError
from hlodiff.workflow.selection import Selection, Subject


@dataclass(frozen=True)
class Entry:
    name: str
    baseline: Literal["recorded", "missing", "damaged", "none", "orphaned", "error"]
    target: str = ""
    stage: str = ""
    jax: str = ""
    message: str = ""


@dataclass(frozen=True)
class Listing:
    names: list[str]
    """The configs alone, as a CI matrix takes them."""
    results: list[Entry]


def list_configs(selection: Selection) -> Listing:
    entries = [_entry(subject) for subject in selection.subjects]
    entries += [
        Entry(orphan.name, "orphaned", message=orphan.reason) for orphan in selection.orphans
    ]
    return Listing([subject.name for subject in selection.subjects], entries)


def _entry(subject: Subject) -> Entry:
    target = stage = ""
    try:
        settings = subject.config.settings
        target, stage = "file" if settings.file else str(settings.target), settings.stage
        if not settings.baseline:
            return Entry(subject.name, "none", target, stage)
        if not subject.baseline:
            return Entry(subject.name, "missing", target, stage)
    except HlodiffError as error:
        return Entry(
            subject.name,
            "damaged" if isinstance(error, DamagedError) else "error",
            target,
            stage,
            message=str(error),
        )
    return Entry(
        subject.name,
        "recorded",
        target,
        stage,
        subject.baseline.program.facts.toolchain.get("jax", ""),
    )
