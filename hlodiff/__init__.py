"""Did the compiled program change, which line did it, and what does it cost?"""

from typing import TYPE_CHECKING

from hlodiff.version import __version__

if TYPE_CHECKING:
    from hlodiff.api import (
        Computation,
        Cost,
        Finding,
        HlodiffError,
        Instruction,
        Module,
        Result,
        compare,
        costs,
        count,
        explain,
        parse,
        print_module,
    )  # fmt: skip
else:

    def __getattr__(name: str) -> object:
        """Lazy, since `--help` and every pytest run import this package."""
        if name not in __all__:
            raise AttributeError(f"module 'hlodiff' has no attribute {name!r}")
        from hlodiff import api

        return getattr(api, name)


__all__ = [
    "Computation", "Cost", "Finding", "HlodiffError", "Instruction", "Module", "Result",
    "__version__", "compare", "costs", "count", "explain", "parse", "print_module",
]  # fmt: skip
