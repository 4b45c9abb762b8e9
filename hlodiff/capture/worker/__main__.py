"""Run by path, so it loads its own package under a name that no user's module has."""

import importlib
import importlib.util
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    spec = importlib.util.spec_from_file_location(
        "_hlodiff", Path(__file__).with_name("__init__.py")
    )
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("_hlodiff.server").run(json.loads(sys.argv[1]))
