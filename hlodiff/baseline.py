"""The baseline file. docs/baselines.md describes the format."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from hlodiff.errors import HlodiffError, error_at
from hlodiff.files import read_text, shown
from hlodiff.program import STAGES, Facts, Program, Stage, Text

FORMAT = 1
_TITLE = "// hlodiff baseline format:"
_VERSION = re.compile(rf"^\s*{_TITLE} *(\d{{1,9}})", re.M)
_CONTENT = "// content: sha256:"
_END = "// --- end ---"
_SECTION = re.compile(r"// --- (lowered|optimized) ---\s*?\n")
_HEADER_LINE = re.compile(r"^[ \t]*// ([a-z]+(?: \d+)?): (.*?)\s*$", re.M)
_KERNEL = re.compile(r"// kernel (sha256:\w+)\s*\n((?:\s*// \|.*\n)*)")
_MERGE_MARKER = re.compile(r"^(?:<{7}|={7}|>{7})(?: |$)", re.M)
_PLAIN_FACTS = ("toolchain", "target", "options", "settings", "memory", "resharding", "input")


class DamagedError(HlodiffError):
    """`update` may replace the file. What its header still says is kept, to do that safely."""

    def __init__(self, source: str, line: int | None, problem: str, text: str) -> None:
        super().__init__(f"{error_at(source, line, problem)}")
        self.claims = _header(text)


@dataclass(frozen=True)
class Baseline:
    config: str
    """The path of its config, from the project root."""
    program: Program
    content: str
    """The digest of the file, which ignores indentation and line ends."""


def is_baseline(text: str) -> bool:
    return _TITLE in text[:2000] or text.rstrip().endswith(_END)


def read_baseline(path: Path) -> Baseline:
    try:
        text = read_text(path)
    except HlodiffError as error:
        if "UTF-8" in str(error):
            raise DamagedError(shown(path), None, "the baseline is not UTF-8 text.", "") from None
        raise
    return parse_baseline(text, shown(path))


def parse_baseline(text: str, source: str) -> Baseline:
    content = _verify(text, source)
    sections = list(_SECTION.finditer(text))
    ends = [*(section.start() for section in sections[1:]), text.rindex(_END)]
    try:
        head = text[: sections[0].start()]
        header = {key: values[0] for key, values in _header(head).items()}
        config = header.pop("config")
        plain = {key: header.pop(key) for key in _PLAIN_FACTS if key in header}
    except LookupError:
        raise DamagedError(source, None, "the baseline was edited by hand.", text) from None
    kernels = {
        digest: "\n".join(line.strip()[5:] for line in body.strip().split("\n"))
        for digest, body in _KERNEL.findall(head)
    }
    texts: dict[Stage, Text] = {
        STAGES[section[1] == "optimized"]: Text(
            text[section.end() : end], source, text.count("\n", 0, section.end()) + 1
        )
        for section, end in zip(sections, ends, strict=True)
    }
    facts = Facts(**plain, interface=header, kernels=kernels)
    return Baseline(config, Program(texts, facts), content)


def render_baseline(config: str, facts: Facts, modules: Mapping[Stage, str]) -> str:
    values = asdict(facts)
    header = {"config": config, **{key: values[key] for key in _PLAIN_FACTS if values[key]}}
    lines = [
        f"// {key}: {json.dumps(value, sort_keys=True)}"
        for key, value in (header | facts.interface).items()
    ]
    for digest, kernel in facts.kernels.items():
        lines += [
            "",
            f"// kernel {digest}",
            *(f"// | {line}".rstrip() for line in kernel.splitlines()),
        ]
    for stage, module in modules.items():
        lines += ["", f"// --- {stage} ---", module.strip()]
    title, body = f"{_TITLE} {FORMAT}\n", "\n".join([*lines, "", _END, ""])
    return f"{title}{_CONTENT}{content_digest(title + body)}\n{body}"


def content_digest(text: str) -> str:
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    if lines[1:] and lines[1].startswith(_CONTENT):
        del lines[1]
    return sha256("\n".join(lines).encode(errors="backslashreplace")).hexdigest()


def _verify(text: str, source: str) -> str:
    version = _VERSION.search(text, 0, 2000)
    if version and int(version[1]) > FORMAT:
        message = (
            f"the baseline has the newer format {version[1]}, and this hlodiff reads {FORMAT}. "
            "Upgrade hlodiff."
        )
        raise error_at(source, text.count("\n", 0, version.end()) + 1, message)
    digest = content_digest(text)
    if version and f"{_CONTENT}{digest}" in map(str.strip, text[:2000].split("\n")):
        return digest
    if marker := _MERGE_MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise DamagedError(source, line, "the baseline holds merge conflict markers.", text)
    if _END not in text and (version or _TITLE.startswith(text.strip())):
        raise DamagedError(source, text.count("\n") + 1, "the baseline is truncated.", text)
    if not is_baseline(text):
        raise DamagedError(source, 1, "this is not a baseline that hlodiff wrote.", text)
    raise DamagedError(
        source, None, "the baseline was edited by hand: its content digest does not match.", text
    )


def _header(text: str) -> dict[str, list[Any]]:
    """Every readable value of each key; a merge conflict leaves two."""
    header: dict[str, list[Any]] = {}
    for key, value in _HEADER_LINE.findall(text):
        try:
            parsed = json.loads(value)
        except (ValueError, RecursionError):
            continue
        header.setdefault(key, []).append(parsed)
    return header
