"""One compiled program: its modules, and the facts about it that HLO text does not hold."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from hlodiff.hlo.graph import Module
from hlodiff.measure.census import Census
from hlodiff.measure.costs import costs
from hlodiff.measure.locations import Locator
from hlodiff.normalize import load

Stage = Literal["lowered", "optimized"]
STAGES: tuple[Stage, ...] = ("lowered", "optimized")

_HOST_CALLBACK = re.compile(r"python_\w*callback")
_ALIAS = re.compile(r"\}:\s*\((\d{1,9}),")


@dataclass(frozen=True)
class Facts:
    """All JSON. A dump made elsewhere has none of them."""

    toolchain: dict[str, str] = field(default_factory=dict)
    target: dict[str, Any] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    """JAX settings that shape a trace. They explain a difference but never decide one."""
    interface: dict[str, Any] = field(default_factory=dict)
    """`devices`, and each `constant N`, `argument N` and `result N` in the module's order."""
    memory: dict[str, int] = field(default_factory=dict)
    resharding: list[str] = field(default_factory=list)
    """XLA's warnings of an involuntary full rematerialization."""
    kernels: dict[str, str] = field(default_factory=dict)
    """Decoded Pallas kernels, by the digest that stands for them in the modules."""
    input: str = ""
    """The digest of all that XLA was given."""


@dataclass(frozen=True)
class Text:
    content: str
    source: str
    first_line: int = 1
    prune: bool = False

    def load(self) -> Module:
        return load(self.content, self.source, self.first_line, self.prune)


@dataclass(eq=False)
class Program:
    """Parses a stage only when it is asked for."""

    texts: dict[Stage, Text]
    facts: Facts = field(default_factory=Facts)
    names: dict[str, str] = field(default_factory=dict)
    """What the user calls each `argument N` and `result N`. Never compared or recorded."""
    resharding_frames: dict[str, str] = field(default_factory=dict)
    """The metadata of the op in each of `facts.resharding`."""
    root: Path | None = None
    _modules: dict[Stage, Module] = field(default_factory=dict)
    _censuses: dict[Stage, Census] = field(default_factory=dict)

    @property
    def stage(self) -> Stage:
        return "optimized" if "optimized" in self.texts else "lowered"

    def as_stage(self, stage: Stage) -> "Program":
        """A dump's one module, taken as that of `stage`."""
        return Program({stage: self.texts[self.stage]}, _modules={stage: self.module(self.stage)})

    def module(self, stage: Stage) -> Module:
        if stage not in self._modules:
            self._modules[stage] = self.texts[stage].load()
        return self._modules[stage]

    def census(self, stage: Stage) -> Census:
        if stage not in self._censuses:
            self._censuses[stage] = Census(self.module(stage))
        return self._censuses[stage]

    def locator(self, stage: Stage) -> Locator:
        return Locator(self.module(stage), self.root)

    def costs(self, stage: Stage) -> dict[str, int]:
        optimized = stage == "optimized"
        return costs(self.census(stage), self.facts.memory if optimized else {}, optimized)

    def parameters(self) -> dict[int, str]:
        """The interface's key for each entry parameter. Tokens, if any, come before them."""
        interface = self.facts.interface
        keys = [key for key in interface if key.startswith(("constant", "argument"))]
        keys = [key for key in keys if "type" in interface[key]]
        return dict(enumerate(keys, interface.get("tokens", 0)))

    def aliased_parameters(self, stage: Stage) -> set[int]:
        aliases = self.module(stage).attribute("input_output_alias")
        return {int(number) for number in _ALIAS.findall(aliases)}

    def name_of(self, key: str) -> str:
        name = self.names.get(key)
        return f"{key.split()[0]} {name}" if name else key

    def not_compared(self) -> list[str]:
        """What the text cannot show. Found without parsing, which a check may not need."""
        text = self.texts[self.stage].content
        notes = []
        if "callback" in text and _HOST_CALLBACK.search(text):
            notes.append("the Python body of each host callback")
        if "CustomSPMDPartitioning" in text:
            notes.append(
                "what custom partitioning's `partition` returns; `stage: optimized` sees it"
            )
        if elided := text.count("{...}"):
            notes.append(f"the values of {elided} large constant(s), which the dump left out")
        if "<mosaic_body>" in text:
            notes.append("the bodies of Mosaic kernels, which were blanked")
        return notes


def same_toolchain(old: dict[str, str], new: dict[str, str]) -> bool:
    """A plugin that only one side needed, for its stage or target, is no other version."""
    return all(old[name] == new[name] for name in old.keys() & new.keys())


def program_of_dump(text: Text) -> Program:
    """A dump is taken as optimized if it is scheduled or has fusions."""
    module = text.load()
    fused = module.scheduled or any(each.opcode == "fusion" for each in module.instructions())
    stage = STAGES[fused]
    return Program({stage: text}, _modules={stage: module})
