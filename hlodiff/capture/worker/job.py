"""One job, from the user's function to a result file. The process ends with it."""

import faulthandler
import importlib
import inspect
import json
import os
import pkgutil
import sys
import traceback
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, NoReturn

from . import CaptureError, Job, imports, revision


def run(folder: str, gate: imports.Gate) -> NoReturn:
    job = json.loads(Path(folder, "job.json").read_text()) | {"folder": folder}
    log = os.open(Path(folder, "log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    faulthandler.enable(log)
    faulthandler.dump_traceback_later(job["timeout"], exit=True, file=log)
    imports.search_first(job["folders"])
    sys.argv = [job["function"].partition(":")[0], *job["argv"]]
    conclude(job, lambda: _run_source(job, gate))


def conclude(job: Job, work: Callable[[], dict[str, Any]]) -> NoReturn:
    """Ends the process from wherever it is, past any `except` or `finally` of the program."""
    try:
        result = work()
        if job["revision"]:
            revision.verify(job["revision"], job["function"].partition(":")[0])
    except CaptureError as error:
        result = {"error": error.report}
    except BaseException as error:
        result = {"raised": _own_traceback(error)}
    Path(job["folder"], "result.json").write_text(json.dumps(result))
    os._exit(0)


def _capture() -> Any:
    return importlib.import_module(".capture", __package__)


def _run_source(job: Job, gate: imports.Gate) -> dict[str, Any]:
    gate.when_open(lambda: _capture().prepare(job, lambda work: conclude(job, work)))
    try:
        function = _import_function(job)
        if job["source"] == "entry":
            importlib.import_module("jax")
            built = function(**_builder_arguments(function, job))
            return _capture().capture_built(built, job)  # type: ignore[no-any-return]
        _run_main(function)
    except SystemExit as exit:
        if job["source"] == "entry" or exit.code not in (None, 0):
            raise
    importlib.import_module("jax")
    return _capture().capture_after_exit(job)  # type: ignore[no-any-return]


def _import_function(job: Job) -> Any:
    name, _, attribute = job["function"].partition(":")
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not error.name or not f"{name}.".startswith(f"{error.name}."):
            raise
        parent = error.name.rpartition(".")[0]
        folders = getattr(sys.modules.get(parent), "__path__", job["folders"])
        known = [
            each.name for each in pkgutil.iter_modules(folders, f"{parent}." if parent else "")
        ]
        raise CaptureError(
            job["source"], f"there is no module {error.name!r}.", error.name, known
        ) from None
    try:
        function = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        known = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == name
        ]
        raise CaptureError(
            job["source"], f"{name} has no {attribute!r}.", attribute, known
        ) from None
    if not callable(function):
        raise CaptureError(job["source"], f"{attribute} is not a function.")
    return function


def _builder_arguments(builder: Callable[..., object], job: Job) -> dict[str, Any]:
    parameters = inspect.signature(builder).parameters
    arguments = dict(job["args"])
    if "devices" in parameters and "devices" not in arguments:
        arguments["devices"] = sys.modules["jax"].devices()
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for key in arguments:
            if key not in parameters:
                raise CaptureError(
                    f"args.{key}",
                    f"{job['function']} has no such parameter.",
                    key,
                    list(parameters),
                )
    for key, each in parameters.items():
        if (
            key not in arguments
            and each.default is each.empty
            and each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        ):
            raise CaptureError("args", f"{job['function']} needs {key!r}. Add it here.")
    return arguments


def _run_main(main: Callable[..., object]) -> None:
    """Calls it as `absl.app.run` would or, if it needs no argument, lets it read `sys.argv`."""
    first = next(iter(inspect.signature(main).parameters.values()), None)
    takes_argv = first and first.default is first.empty and first.kind is not first.VAR_POSITIONAL
    app = sys.modules.get("absl.app")
    uses_app = bool(app) and any(each is app for each in getattr(main, "__globals__", {}).values())
    argv = _parse_absl_flags(strict=bool(takes_argv and uses_app))
    main(argv) if takes_argv else main()


def _parse_absl_flags(strict: bool) -> list[str]:
    """Libraries import absl too, and its own flags may clash with those of an argparse program."""
    if "absl.flags" not in sys.modules:
        return list(sys.argv)
    flags, app = sys.modules["absl.flags"].FLAGS, sys.modules.get("absl.app")
    defined = flags.flags_by_module_dict().items()
    own = {
        flag.name for module, group in defined if not module.startswith("absl.") for flag in group
    }
    given = {each.lstrip("-").partition("=")[0] for each in sys.argv[1:] if each.startswith("-")}
    if not strict and given.isdisjoint(own | {f"no{name}" for name in own} | {"flagfile"}):
        flags.mark_as_parsed()
        return list(sys.argv)
    if app:
        run = app.run

        def run_afresh(*args: Any, **kwargs: Any) -> Any:
            flags.unparse_flags()  # a repeatable flag would otherwise get its values twice
            return run(*args, **kwargs)

        app.run = run_afresh  # type: ignore[attr-defined]
    return list(flags(sys.argv, known_only=not strict))


def _own_traceback(error: BaseException) -> str:
    """The model's frames, without ours."""
    report: traceback.TracebackException | None = traceback.TracebackException.from_exception(error)
    assert report
    first, ours = report, str(Path(__file__).parent)
    while report:
        report.stack[:] = [
            frame
            for frame in report.stack
            if not frame.filename.startswith((ours, "<frozen importlib", importlib.__file__))
        ]
        report = report.__cause__ or report.__context__
    return "".join(first.format()).rstrip()
