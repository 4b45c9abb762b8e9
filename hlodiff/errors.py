"""The one exception for input that hlodiff cannot decide on."""

from collections.abc import Iterable
from os import PathLike


class HlodiffError(Exception):
    """Says what is wrong, where, and the way out. The command exits with status 2."""


def error_at(source: str | PathLike[str], line: int | None, message: str) -> HlodiffError:
    return HlodiffError(f"{source}:{line}: {message}" if line else f"{source}: {message}")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence with the near misses of `word`, or else a sample of what is known."""
    from difflib import get_close_matches

    choices = sorted(known)
    close = get_close_matches(word, choices, cutoff=0.8) or get_close_matches(word, choices)
    # A dropped last letter or another case is likelier than any other slip.
    if close := [each for each in choices if word.lower() in (each.lower(), each[:-1])] or close:
        return f"Did you mean {' or '.join(map(repr, close[:3]))}?"
    if longer := [each for each in choices if word[2:] and each.startswith(word)]:
        return f"Did you mean {' or '.join(map(repr, longer[:3]))}?"
    if not choices:
        return ""
    return f"Known: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."
