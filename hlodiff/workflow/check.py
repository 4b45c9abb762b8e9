"""`hlodiff check`."""

from dataclasses import replace

from hlodiff.baseline import DamagedError
from hlodiff.capture.workers import Workers
from hlodiff.errors import HlodiffError
from hlodiff.files import shown
from hlodiff.workflow.examine import (
    OTHER_TOOLCHAIN,
    Options,
    by_name,
    compare,
    examine,
    prepare_while_waiting,
)
from hlodiff.workflow.results import Result, Run, guarded
from hlodiff.workflow.selection import Orphan, Selection, Subject, command_line

_MOST_NAMES_IN_ADVICE = 8


def check(selection: Selection, workers: Workers, options: Options) -> Run:
    def check_guarded(subject: Subject) -> Result:
        return guarded(
            subject.name, lambda: _check_one(subject, workers, options), subject.relative_path
        )

    prepare_while_waiting(selection, workers, options)
    results = by_name(options.each("Checking", check_guarded, selection.longest_first()))
    results += tuple(orphan_result(orphan, selection) for orphan in selection.orphans)
    return Run("check", results, _advice(selection, results, options))


def _check_one(subject: Subject, workers: Workers, options: Options) -> Result:
    config = subject.config
    try:
        baseline = subject.baseline if config.settings.baseline else None
    except DamagedError as error:
        repair = command_line(subject.project, "update", [subject.name])
        raise HlodiffError(f"{error} Restore it from git, or record it again: {repair}") from None
    known = baseline.program if baseline and not options.recompile else None
    captured, result = examine(config, workers, known)
    if baseline:
        result, _ = compare(result, baseline.program, captured, options.full)
        before, now = baseline.program.facts, captured.program.facts
        if (
            result.status == "unchanged"
            and result.compiled
            and before.input != now.input
            and before.toolchain == now.toolchain
        ):
            result = result.with_note(
                "XLA's input moved but its output did not. "
                "`hlodiff update` lets the next check skip XLA."
            )
    elif config.settings.baseline and result.status != "error":
        record = command_line(subject.project, "update", [subject.name])
        result = replace(
            result,
            status="missing",
            message=f"{shown(subject.baseline_path)} does not exist. Record it: {record}",
        )
    return result


def orphan_result(orphan: Orphan, selection: Selection) -> Result:
    if not orphan.certain:
        return Result(orphan.name, "error", message=orphan.reason)
    prune = command_line(selection.project, "update --prune")
    return Result(orphan.name, "orphaned", message=f"{orphan.reason} Remove it: {prune}")


def _advice(selection: Selection, results: tuple[Result, ...], options: Options) -> tuple[str, ...]:
    changed = [result for result in results if result.status == "changed"]
    if not changed:
        return ()
    new_tools = any(note.startswith(OTHER_TOOLCHAIN) for each in changed for note in each.notes)
    words = "update" + " --recompile" * options.recompile + " --new-toolchain" * new_tools
    names = [result.name for result in changed] if len(changed) <= _MOST_NAMES_IN_ADVICE else []
    return (f"If this is intended: {command_line(selection.project, words, names)}",)
