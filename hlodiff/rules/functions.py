"""Imports the functions that `python:` rules name."""

import pkgutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from hlodiff.errors import suggestion
from hlodiff.hlo.graph import Module
from hlodiff.rules.resolve import Rule
from hlodiff.validation import InvalidError


def import_functions(
    rules: Iterable[Rule], folders: Sequence[Path] = ()
) -> dict[str, Callable[[Module], Any]]:
    return {rule.name: _import(rule, folders) for rule in rules if rule.kind == "python"}


def _import(rule: Rule, folders: Sequence[Path]) -> Callable[[Module], Any]:
    saved = sys.path, sys.dont_write_bytecode
    sys.path, sys.dont_write_bytecode = [*map(str, folders), *sys.path], True
    try:
        with redirect_stdout(sys.stderr):
            function = pkgutil.resolve_name(rule.name)
    except AttributeError as error:
        names = [name for name in dir(error.obj) if not name.startswith("_")]
        raise InvalidError(rule.path, f"{error}. {suggestion(error.name or '', names)}") from None
    except (Exception, SystemExit) as error:
        raise InvalidError(rule.path, f"cannot import {rule.name}: {error!r}.") from None
    finally:
        sys.path, sys.dont_write_bytecode = saved

    def quietly(module: Module) -> Any:
        with redirect_stdout(sys.stderr):  # stdout is for results
            found = function(module)
            return list(found) if hasattr(found, "__next__") else found

    return quietly
