"""Keeps users' text from acting on a terminal or on a CI runner that reads the log."""

import re

# Control characters, and those that reorder text or that XML and UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.M)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def inert(text: str) -> str:
    """GitHub's runner obeys a line that starts with `::`, and `##[` anywhere."""
    return _WORKFLOW_COMMAND.sub(lambda found: f"{found[1] or found[2]}\\", text)
