"""The manual's examples run. test_recipes.py has those of docs/recipes.md."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import hlodiff
from hlodiff.cli import commands
from hlodiff.config.project import find_project
from hlodiff.workflow.selection import select
from support import REPO, SMALL, environment, module

PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]


def blocks(page, language):
    return [
        dedent(each)
        for each in re.findall(rf"```{language}\n(.*?)```", (REPO / page).read_text(), re.S)
    ]


def test_every_config_loads(project):
    shutil.copytree(REPO / "configs/maxtext", project.root / "configs")
    for page in PAGES:
        for number, text in enumerate(blocks(page, "yaml")):
            project.write(f"configs/doc_{page.stem}{number}.yaml", text)
    subjects = select(find_project(start=project.root), ["doc_*"]).subjects
    assert len([subject.config for subject in subjects]) >= 5


def test_the_rules_example_holds(project):
    shutil.copytree(REPO / "configs/models", project.root / "models")
    project.write("configs/a.yaml", blocks("docs/rules.md", "yaml")[0] + "baseline: false")
    assert {rule["status"] for rule in project.json("check", expect=0).results["a"]["rules"]} == {
        "passed"
    }
    scope = {}
    exec(blocks("docs/rules.md", "python")[0], scope)
    body = "b {\n p = f32[4] parameter(0)\n ROOT g = f32[4] all-gather(p)\n}\n"
    looping = module(
        "x = f32[4] parameter(0)\nROOT w = f32[4] while(x), condition=b, body=b", others=body
    )
    assert [each.name for each, _ in scope["no_gather_in_loop"](hlodiff.parse(looping))] == ["g"]


@pytest.mark.parametrize("source", blocks("docs/python.md", "python"), ids=["assertions", "api"])
def test_the_python_examples_assert_what_they_say(source):
    exec(source, {})


def test_difftool_and_bisect(project):
    def shell(start):
        (script,) = [each for each in blocks("docs/ci.md", "sh") if each.startswith(start)]
        env = environment()
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
        script = script.replace("GOOD", "good").replace("NAME", "a")
        return subprocess.run(
            ["bash", "-c", script], cwd=project.root, env=env, capture_output=True, text=True
        ).stdout

    project.write("configs/a.yaml", "file: a.hlo")
    commits = []
    for text in (
        SMALL,
        "broken",
        SMALL + "\n",
        SMALL.replace("0.95", "0.5"),
        SMALL.replace("0.95", "0.25"),
    ):
        project.write("a.hlo", text)
        project.run("update")
        project.commit()
        commits.append(project.git("rev-parse", "HEAD"))
    project.git("tag", "good", commits[0])
    assert "constant 0.5 → 0.25" in shell("git config difftool")
    assert f"{commits[3]} is the first bad commit" in shell("good=")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists()
    for name, rest in re.findall(r"`hlodiff ([a-z-]+)([^`]*)`", text):
        options = {
            option for parameter in commands.commands[name].params for option in parameter.opts
        }
        assert set(re.findall(r"--[a-z-]+", rest)) <= options
