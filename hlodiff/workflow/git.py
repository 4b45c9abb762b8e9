"""The few things that hlodiff asks of git."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from hlodiff.errors import HlodiffError, suggestion


def git(
    folder: Path,
    *arguments: str | Path,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    allowed: Sequence[int] = (0,),
) -> str:
    try:
        done = subprocess.run(
            ["git", "--literal-pathspecs", *arguments],
            cwd=folder,
            env=os.environ | dict(env or {}),
            input=os.fsencode(stdin),
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise HlodiffError("this needs git, which is not on PATH.") from None
    if done.returncode not in allowed:
        raise HlodiffError(f"git failed: {os.fsdecode(done.stderr or done.stdout).strip()}")
    return os.fsdecode(done.stdout)


def top_level(folder: Path) -> Path:
    found = git(folder, "rev-parse", "--show-toplevel", allowed=(0, 128)).rstrip("\n")
    if not found:
        raise HlodiffError(
            f"{folder} is not in a git repository that git trusts. Run `git status` there."
        )
    return Path(found).resolve()


def resolve_commit(top: Path, revision: str) -> str:
    commit = git(
        top,
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        f"{revision}^{{commit}}",
        allowed=(0, 1, 128),
    ).strip()
    if commit:
        return commit
    if git(top, "rev-parse", "--is-shallow-repository").strip() == "true":
        advice = (
            "This is a shallow clone: run `git fetch --unshallow`, or set `fetch-depth: "
            "0` on actions/checkout."
        )
    else:
        advice = suggestion(revision, git(top, "for-each-ref", "--format=%(refname:short)").split())
    raise HlodiffError(f"unknown revision {revision!r}. {advice}")


def check_out(top: Path, commit: str, destination: Path) -> None:
    """Through an index of its own, so the working tree, index and stash are left alone."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        plain = (
            "-c",
            "core.sparseCheckout=false",
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.hooksPath=/dev/null",
        )
        git(top, *plain, "read-tree", commit, env=env)
        git(top, *plain, "checkout-index", "--all", f"--prefix={destination}/", env=env)
    for entry in git(top, "ls-tree", "-r", "-z", commit).split("\0"):
        if entry.startswith("160000"):
            description, path = entry.split("\t", 1)
            if (top / path / ".git").exists():
                check_out(
                    top / path,
                    resolve_commit(top / path, description.split()[2]),
                    destination / path,
                )


def link_ignored(top: Path, destination: Path) -> None:
    """Built extensions, environments and data belong to both sides."""
    listing = git(
        top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    for path in filter(None, listing.split("\0")):
        link = destination / path
        is_bytecode = "__pycache__" in path or path.endswith(".pyc")
        if (
            link.parent.is_dir()
            and not os.path.lexists(link)
            and not is_bytecode
            and link.parent.resolve().is_relative_to(destination)
        ):
            link.symlink_to(top / path)


def patch(top: Path, path: Path, text: str | None) -> str:
    """What `git apply` needs to give `path` this text, or to remove it."""
    name = path.relative_to(top).as_posix()
    with tempfile.TemporaryDirectory() as folder:
        sides = []
        for side, content in (
            ("a", path.read_bytes() if path.exists() else None),
            ("b", text and text.encode()),
        ):
            sides.append(f"{side}/{name}" if content is not None else os.devnull)
            if content is not None:
                Path(folder, side, name).parent.mkdir(parents=True)
                Path(folder, side, name).write_bytes(content or b"")
        flags = ("--no-index", "--no-prefix", "--no-color", "--no-ext-diff", "--binary")
        return git(Path(folder), "diff", *flags, "--", *sides, allowed=(0, 1))


def is_modified(top: Path, path: Path) -> bool:
    return bool(git(top, "status", "--porcelain", "--ignored", "--untracked-files=all", "--", path))


def commit(top: Path, paths: Sequence[Path], message: str) -> None:
    """Commits these paths alone, whatever else is staged."""
    git(top, "add", "--", *paths)
    git(
        top,
        "commit",
        "--quiet",
        "--only",
        "--cleanup=whitespace",
        "--file=-",
        "--",
        *paths,
        stdin=message,
    )
