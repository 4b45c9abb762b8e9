"""Whether two programs differ. Exact: nothing else in this package has a say."""

from hlodiff.diff.partial import agree_so_far
from hlodiff.errors import HlodiffError
from hlodiff.program import Program, Stage


def differ(old: Program, new: Program, stage: Stage) -> bool:
    before, after = old.module(stage), new.module(stage)
    if before.partial or after.partial:
        if any(each.facts.toolchain and each.module(stage).partial for each in (old, new)):
            raise HlodiffError(f"XLA's {stage} module was cut off. Is the temporary folder full?")
        return not agree_so_far(before, after)
    return before.digest != after.digest or facts_differ(old, new)


def have_facts(old: Program, new: Program) -> bool:
    """A dump has none, so there is nothing to hold the other side's against."""
    return bool(old.facts.toolchain and new.facts.toolchain)


def facts_differ(old: Program, new: Program) -> bool:
    before, after = ((each.target, each.options, each.interface) for each in (old.facts, new.facts))
    return have_facts(old, new) and before != after
