"""The action's real script, against a local bare repository, and `init`."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import REPO, SMALL, Project, environment

ACTION = yaml.safe_load((REPO / "action.yml").read_text())


@pytest.fixture
def checkout(project, tmp_path):
    """Three of its four configs share a module."""
    project.write("shared.hlo", SMALL)
    project.write("own.hlo", SMALL)
    for name in ("a", "b", "c", "d"):
        project.write(f"configs/{name}.yaml", f"file: {'own' if name == 'd' else 'shared'}.hlo")
    project.run("update", expect=0)
    project.commit()
    project.edit("shared.hlo", "0.95", "0.99")
    project.commit()
    project.git("clone", "--bare", ".", tmp_path / "origin.git")
    project.git("remote", "add", "origin", tmp_path / "origin.git")
    project.origin = Project(tmp_path / "origin.git")
    return project


def act(checkout, ref="refs/heads/main", **inputs):
    """Runs the step as the runner would, with the inputs where action.yml puts them."""
    (step,) = [step for step in ACTION["runs"]["steps"] if step.get("id") == "run"]
    values = (
        {name: each["default"] for name, each in ACTION["inputs"].items()}
        | {"python": sys.executable}
        | inputs
    )
    temp = checkout.root.parent
    env = {
        key: values[value.removeprefix("${{ inputs.").removesuffix(" }}")]
        for key, value in step["env"].items()
    }
    env |= {
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": str(REPO),
        "GITHUB_REF": ref,
        "RUNNER_TEMP": str(temp),
        "GITHUB_OUTPUT": str(temp / "output"),
    }
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(
        command, cwd=checkout.root, env=environment(env), capture_output=True, text=True
    )


def test_a_failed_check_leaves_a_report_and_a_patch_that_applies(checkout):
    checkout.git("mv", "configs/d.yaml", "configs/né w.yaml")
    checkout.commit()
    done = act(checkout)
    assert (
        done.returncode,
        done.stdout.count("::error"),
        checkout.git("status", "--porcelain"),
    ) == (1, 5, "")
    folder = Path((checkout.root.parent / "output").read_text().strip().removeprefix("folder="))
    assert "0.95 → 0.99" in (folder / "report.html").read_text()
    checkout.git("apply", folder / "baselines.patch")
    assert act(checkout).returncode == 0


def test_update_pushes_only_baselines_with_the_summary_and_then_nothing(checkout):
    checkout.write("staged.txt", "not a baseline")
    checkout.git("add", "staged.txt")
    assert act(checkout, command="update").returncode == 0
    files = checkout.origin.git("show", "--name-only", "--format=", "main").split()
    assert files == [f"baselines/reference_hlo_{name}.txt" for name in "abc"]
    assert checkout.origin.git("log", "-1", "--format=%b").count("constant 0.95 → 0.99") == 3
    pushed = checkout.origin.git("rev-parse", "main")
    assert act(checkout, command="update").returncode == 0
    assert checkout.origin.git("rev-parse", "main") == checkout.git("rev-parse", "HEAD") == pushed


def test_names_are_a_list_and_never_code(checkout):
    assert act(checkout, command="update", names="a, [b]").returncode == 0
    assert checkout.origin.git("log", "-1", "--format=%s") == "Update HLO baselines: a, b"
    for names in ("$(touch${IFS}pwned)", "c; touch pwned", "--help"):
        assert act(checkout, command="update", names=names).returncode == 2
    assert not (checkout.root / "pwned").exists()


def test_one_failed_config_means_no_commit(checkout):
    checkout.write("configs/d.yaml", "file: own.hlo\nrules: [{fired: dot}]")
    start = checkout.git("rev-parse", "HEAD")
    assert act(checkout, command="update").returncode == 1
    assert checkout.git("rev-parse", "HEAD") == checkout.origin.git("rev-parse", "main") == start
    checkout.git("checkout", "configs")
    assert act(checkout, command="update").returncode == 0  # also what the first run had written
    assert checkout.git("status", "--porcelain") == ""


@pytest.mark.parametrize("how", ["forward", "back"])
def test_a_branch_that_moved_is_never_overwritten(checkout, how):
    origin = checkout.origin
    moved = (
        origin.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Meanwhile")
        if how == "forward"
        else origin.git("rev-parse", "main~")
    )
    origin.git("update-ref", "refs/heads/main", moved)
    done = act(checkout, command="update")
    assert (done.returncode, origin.git("rev-parse", "main")) == (2, moved)
    assert "moved meanwhile" in done.stdout


def test_update_refuses_a_tag(checkout):
    assert act(checkout, ref="refs/tags/v1", command="update").returncode == 2


def test_every_action_is_pinned_and_no_input_is_pasted_into_a_script():
    for path in [REPO / "action.yml", *REPO.glob(".github/workflows/*.yml")]:
        document = yaml.safe_load(path.read_text())
        for job in document.get("jobs", {"": document.get("runs")}).values():
            for step in job["steps"]:
                assert "${{" not in step.get("run", "")
                assert (
                    step.get("uses", "./").startswith("./")
                    or len(step["uses"].partition("@")[2]) == 40
                )


def test_init_works_at_once_and_overwrites_nothing(project):
    project.write(".gitattributes", "*.png binary")
    assert "HLODIFF_SOURCE" in project.run("init", expect=0).out
    project.run("update", expect=0)
    project.run("check", expect=0)
    assert (
        (project.root / ".gitattributes")
        .read_text()
        .startswith("*.png binary\nreference_hlo_*.txt ")
    )
    project.write("configs/example_model.py", "mine")
    before = {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}
    project.run("init", expect=0)
    assert {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()} == before


def test_a_generated_workflow_fetches_hlodiff_from_its_source(project, checkout):
    project.run("init", "--source", "https://user:secret@example.invalid/h", expect=2)
    project.run("init", "--source", "https://example.invalid/team/hlodiff@v1", expect=0)
    workflow = yaml.safe_load((project.root / ".github/workflows/hlodiff.yml").read_text())
    (fetch,) = [
        step for step in workflow["jobs"]["check"]["steps"] if step.get("name") == "Fetch hlodiff"
    ]
    assert "'https://example.invalid/team/hlodiff'" in fetch["env"]["SOURCE"]
    env = environment({"SOURCE": f"file://{checkout.origin.root}", "REVISION": "main"})
    subprocess.run(["bash", "-ec", fetch["run"]], cwd=project.root, env=env, check=True)
    assert (project.root / ".hlodiff/own.hlo").exists()
