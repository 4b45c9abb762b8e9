"""`check`, `update` and `diff`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hlodiff.cli import options
from hlodiff.cli.output import Output, progress

if TYPE_CHECKING:
    from hlodiff.program import Stage
    from hlodiff.workflow.examine import Options
    from hlodiff.workflow.results import Run


def _options(
    jobs: int, recompile: bool, output: Output, show: Callable[[str, int, int], None]
) -> Options:
    from hlodiff.workflow.examine import Options

    return Options(jobs, recompile, output.needs_hunks, show)


@click.command()
@options.selection
@options.compiling
@click.option(
    "--against", metavar="GIT_REF", help="Compare with that revision's code, not with baselines."
)
@options.reporting
def check(
    names: tuple[str, ...], configs: Path | None, baselines: Path | None, shard: tuple[int, int],
    jobs: int | None, recompile: bool, against: str | None, **reporting: Any,
) -> int:  # fmt: skip
    """Compile, compare with the baselines, and run the rules.

    NAME may be a glob. No baseline is written.
    """
    from hlodiff.capture.servers import default_jobs, start_workers
    from hlodiff.config.project import find_project
    from hlodiff.workflow.selection import select

    project, output, jobs = (
        find_project(configs, baselines),
        Output(**reporting),
        jobs or default_jobs(),
    )
    if against is not None:
        from hlodiff.workflow.against import check_against

        with progress() as show:
            run = check_against(
                project, against, names, shard, _options(jobs, recompile, output, show)
            )
        return output.emit(run, project.root)
    selection = select(project, names, shard)
    with start_workers(selection.configs(), jobs) as workers, progress() as show:
        from hlodiff.workflow.check import check  # while JAX imports

        run = check(selection, workers, _options(jobs, recompile, output, show))
    return output.emit(run, project.root)


@click.command()
@options.selection
@options.compiling
@click.option("--prune", is_flag=True, help="Remove baselines whose config is gone.")
@click.option(
    "--new-toolchain", is_flag=True, help="Accept another JAX version than the baselines'."
)
@click.option(
    "--patch",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a patch for `git apply`, not the baselines.",
)
@click.option(
    "--commit",
    is_flag=True,
    help="Check the result and, if all is well, commit the baselines alone.",
)
@options.reporting
def update(
    names: tuple[str, ...], configs: Path | None, baselines: Path | None, shard: tuple[int, int],
    jobs: int | None, recompile: bool, prune: bool, new_toolchain: bool, patch: Path | None,
    commit: bool, **reporting: Any,
) -> int:  # fmt: skip
    """Record baselines, and say what changed in each."""
    from hlodiff.capture.servers import default_jobs, start_workers
    from hlodiff.config.project import find_project
    from hlodiff.workflow.selection import select

    if patch and commit:
        raise click.UsageError("--patch leaves nothing for --commit. Use one.")
    project, output, jobs = (
        find_project(configs, baselines),
        Output(**reporting),
        jobs or default_jobs(),
    )
    selection = select(project, names, shard)
    with start_workers(selection.configs(), jobs) as workers, progress() as show:
        from hlodiff.workflow import publish, update

        settings = _options(jobs, recompile, output, show)
        if patch:
            with publish.as_patch(project, patch) as store:
                run = update.update(selection, workers, settings, new_toolchain, prune, store)
        else:
            run = update.update(selection, workers, settings, new_toolchain, prune)
        if commit:
            run = publish.check_and_commit(run, selection, workers, settings, _commit_body)
    return output.emit(run, project.root, annotate=not patch)


def _commit_body(run: Run) -> str:
    from hlodiff.report import text

    return text.render(run, style=text.Style(width=100, lines=False))


@click.command()
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@options.stage
@options.reporting
def diff(old: Path, new: Path, stage: Stage | None, **reporting: Any) -> int:
    """Compare two HLO text files or baselines, without JAX."""
    from hlodiff.workflow.files import diff_files

    output = Output(**reporting)
    return output.emit(diff_files(old, new, stage, output.needs_hunks), Path.cwd())
