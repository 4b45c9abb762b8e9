"""`hlodiff check --against`: one environment, two revisions, no baselines."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from hlodiff.capture.jobs import capture
from hlodiff.capture.workers import Workers, start_workers
from hlodiff.config.load import Config
from hlodiff.config.project import Project
from hlodiff.errors import HlodiffError
from hlodiff.workflow import git
from hlodiff.workflow.examine import Options, by_name, compare, examine
from hlodiff.workflow.results import Result, Run, guarded
from hlodiff.workflow.selection import Subject, is_chosen, select


def check_against(
    project: Project,
    revision: str,
    patterns: Sequence[str],
    shard: tuple[int, int],
    options: Options,
) -> Run:
    top = git.top_level(project.configs if project.configs.is_dir() else Path.cwd())
    commit = git.resolve_commit(top, revision)
    with tempfile.TemporaryDirectory(prefix="hlodiff-", ignore_cleanup_errors=True) as folder:
        tree = Path(folder).resolve() / top.name
        git.check_out(top, commit, tree)
        past = Project(tree / project.configs.relative_to(top), tree)
        before = {name: Subject(past, name, files) for name, files in past.config_files().items()}
        packages = [
            file.parent.name
            for pattern in ("*", "src/*")
            for file in tree.glob(f"{pattern}/__init__.py")
        ]
        git.link_ignored(top, tree)
        selection = select(project, patterns, shard, others=before)

        def old_config(subject: Subject) -> Config:
            old = before[subject.name].config
            same_python = msgspec.structs.replace(
                old.settings, python=subject.config.settings.python and subject.config.interpreter()
            )
            return replace(old, settings=same_python, rules=())

        def check_one(subject: Subject, old_workers: Workers, workers: Workers) -> Result:
            config = subject.config
            if not config.settings.baseline:
                return examine(config, workers, None)[1]
            if subject.name not in before:
                result = examine(config, workers, None)[1]
                message = f"it is new: {revision} has no such config to compare it with."
                return (
                    result
                    if result.status == "error"
                    else replace(result, status="missing", message=message)
                )
            baseline = None if options.recompile else subject.readable_baseline()
            try:
                old = capture(
                    old_config(subject), old_workers, baseline.program if baseline else None
                )
            except HlodiffError as error:
                raise HlodiffError(f"at {revision}: {str(error).replace(f'{tree}/', '')}") from None
            captured, result = examine(config, workers, None if options.recompile else old.program)
            result, _ = compare(result, old.program, captured, options.full)
            return replace(result, compiled=result.compiled or old.compiled)

        olds = []
        for subject in selection.subjects:
            if subject.name in before:
                with suppress(HlodiffError):  # its own job reports this
                    olds.append(old_config(subject))
        trees = {"work": str(top), "old": str(tree), "packages": packages}
        with (
            start_workers(olds, options.jobs, revision=trees) as old_workers,
            start_workers(selection.configs(), options.jobs) as workers,
        ):

            def check_guarded(subject: Subject) -> Result:
                return guarded(
                    subject.name,
                    lambda: check_one(subject, old_workers, workers),
                    subject.relative_path,
                )

            results = list(options.each("Comparing", check_guarded, selection.longest_first()))
    gone = sorted(before.keys() - project.config_files().keys()) if shard[0] == 1 else []
    message = f"it is gone: {revision} has this config, and the working tree does not."
    results += [
        Result(name, "orphaned", message=message) for name in gone if is_chosen(name, patterns)
    ]
    return Run("check", by_name(results))
