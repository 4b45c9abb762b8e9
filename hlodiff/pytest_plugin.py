"""`pytest --hlodiff` makes each config a test. Without the flag, this imports nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from hlodiff.capture.workers import Workers
    from hlodiff.workflow.selection import Selection


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hlodiff")
    group.addoption("--hlodiff", action="store_true", help="check each hlodiff config as a test")
    group.addoption("--hlodiff-update", action="store_true", help="record each config's baseline")
    for folder in ("configs", "baselines"):
        group.addoption(
            f"--hlodiff-{folder}", type=Path, metavar="DIR", help=f"the {folder}' folder"
        )


@pytest.hookimpl(tryfirst=True)  # before -k deselects
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> None:
    if config.getoption("hlodiff") or config.getoption("hlodiff_update"):
        items += session.genitems(Configs.from_parent(session, name="hlodiff", nodeid="hlodiff"))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """What was recorded, and what a pass leaves out, is shown though the test passed."""
    for report in terminalreporter.stats.get("passed", ()):
        for _, text in report.get_sections("Captured hlodiff"):
            terminalreporter.write_line(text)


class Configs(pytest.Collector):
    def collect(self) -> Iterator[ConfigTest]:
        from hlodiff.config.project import find_project
        from hlodiff.errors import HlodiffError
        from hlodiff.workflow.selection import Selection, select

        option = self.config.getoption
        try:
            project = find_project(
                option("hlodiff_configs"),
                option("hlodiff_baselines"),
                self.config.invocation_params.dir,
            )
            selection = select(project)
        except HlodiffError as error:
            raise self.CollectError(str(error)) from None
        for subject in selection.subjects:
            yield ConfigTest.from_parent(
                self, name=subject.name, selection=Selection(project, [subject], [])
            )
        for orphan in selection.orphans:
            yield ConfigTest.from_parent(
                self, name=f"{orphan.name} (orphan)", selection=Selection(project, [], [orphan])
            )

    @cached_property
    def workers(self) -> Workers:
        """One import of JAX serves all the tests that this process runs."""
        from hlodiff.capture.workers import default_jobs, start_workers

        tests = [item for item in self.session.items if isinstance(item, ConfigTest)]
        stack = ExitStack()
        self.config.add_cleanup(stack.close)
        return stack.enter_context(
            start_workers(
                [each for test in tests for each in test.selection.configs()], default_jobs()
            )
        )


class ConfigTest(pytest.Item):
    def __init__(self, *, selection: Selection, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.selection = selection

    def runtest(self) -> None:
        from hlodiff.report import phrases, text
        from hlodiff.workflow.check import check
        from hlodiff.workflow.examine import Options
        from hlodiff.workflow.update import update

        assert isinstance(self.parent, Configs)
        command = update if self.config.getoption("hlodiff_update") else check
        run = command(self.selection, self.parent.workers, Options())
        if run.exit_status:
            pytest.fail(text.render(run), pytrace=False)
        for result in run.results:
            if not phrases.is_quiet(result):
                self.add_report_section(
                    "call", "hlodiff", "\n".join(text.render_result(result, True, text.Style()))
                )

    def reportinfo(self) -> tuple[Path, int, str]:
        files = [subject.files[0] for subject in self.selection.subjects]
        return files[0] if files else self.selection.project.baselines, 0, f"hlodiff: {self.name}"
