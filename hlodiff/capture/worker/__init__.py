"""The only code that touches JAX.

It may run under an interpreter that has no hlodiff, so it imports nothing else of ours, and its
own modules only relatively. JAX may be a fork that takes the name `jax` once the user's code has
imported it, so modules that import JAX are loaded only after that.
"""

from typing import Any

Job = dict[str, Any]


class CaptureError(Exception):
    """A fault of the config, under `key`, as opposed to an exception of the model."""

    def __init__(self, key: str, message: str, word: str = "", known: object = ()) -> None:
        super().__init__(message)
        self.report = {"key": key, "message": message, "word": word, "known": known}
