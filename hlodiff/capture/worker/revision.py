"""For `check --against`: the old side must import the old code, however that is installed."""

import filecmp
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from . import CaptureError

_LIBRARIES = (str(Path(os.__file__).parent) + os.sep, str(Path(__file__).parent) + os.sep)
_read: list[str] = []


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file or file.startswith(_LIBRARIES)


def _in_old_tree(file: str, revision: dict[str, Any]) -> Path | None:
    """Where a file of the working tree stands in the checkout of the revision."""
    path = Path(file).resolve()
    if not _in_working_tree(path, revision):
        return None
    old = Path(revision["old"], path.relative_to(revision["work"]))
    return None if old.resolve() == path else old  # what git ignores is linked, not checked out


def _in_working_tree(path: Path, revision: dict[str, Any]) -> bool:
    inside = path.is_relative_to(revision["work"]) and not path.is_relative_to(revision["old"])
    return inside and not is_installed(str(path))


def redirect_imports(revision: dict[str, Any]) -> None:
    """Covers PYTHONPATH, .pth files, the finders of editable installs and later path edits."""
    sys.path[:] = [str(_in_old_tree(entry, revision) or entry) for entry in sys.path]

    class Redirect:
        @staticmethod
        def find_spec(name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
            later = sys.meta_path[sys.meta_path.index(Redirect) + 1 :]
            spec = next(filter(None, (finder.find_spec(name, path) for finder in later)), None)
            old = (
                _in_old_tree(spec.origin, revision)
                if spec and spec.origin and spec.has_location
                else None
            )
            if old is None:
                return spec
            folder = old.parent.parent if old.stem == "__init__" else old.parent
            if moved := PathFinder.find_spec(name, [str(folder)]):
                return moved
            raise ModuleNotFoundError(f"No module named {name!r} at that revision", name=name)

    sys.meta_path.insert(0, Redirect)


def watch_reads() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            reading = arguments[2] & os.O_ACCMODE == os.O_RDONLY
            file = os.fsdecode(arguments[0])
            if reading and not is_installed(file) and "/.git/" not in file and os.path.isfile(file):  # noqa: PTH113
                _read.append(str(Path(file).absolute()))

    sys.addaudithook(note)


def verify(revision: dict[str, Any], source: str) -> None:
    """Without this, a way to the new code that we did not foresee would make everything pass."""
    for read in list(_read):
        if _in_old_tree(read, revision):
            raise CaptureError(
                "",
                f"the old side read {read} from the working tree. "
                "Name it by a path from the project root.",
            )
    edited = {Path(each).name for each in revision["edited"]}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(file, str) or not Path(file).is_absolute():
            continue
        if (name in revision["packages"] and is_installed(file)) or (
            Path(file).name in edited and _is_copy(Path(file).resolve(), revision)
        ):
            advice = "Install the project with `pip install -e`, or not at all."
            raise CaptureError(
                "",
                f"{name} is imported from a copy, {file}, so both sides would be the same. "
                f"{advice}",
            )
        if name == source and _in_working_tree(Path(file).resolve(), revision):
            raise CaptureError("", f"git ignores {file}, so it has no old version. Commit it.")


def _is_copy(file: Path, revision: dict[str, Any]) -> bool:
    """Whether it lies outside the old tree, yet is either version of a file that was edited."""
    if file.is_relative_to(revision["old"]) or not file.is_file() or not file.stat().st_size:
        return False
    namesakes = [each for each in revision["edited"] if Path(each).name == file.name]
    versions = (Path(revision[tree], each) for each in namesakes for tree in ("work", "old"))
    return any(each.is_file() and filecmp.cmp(file, each, shallow=False) for each in versions)
