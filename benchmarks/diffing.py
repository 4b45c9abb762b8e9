"""`diff` beside the time that XLA's own parser needs just to read the two modules."""

import statistics
import time

from timing import HLODIFF, REPEATS, median, row, table

SHAPE = "f32[8,128]{1,0}"


def module(lines, computations=""):
    *body, root = lines
    return (
        f"HloModule m\n{computations}ENTRY %main {{\n"
        + "".join(f"  {line}\n" for line in body)
        + f"  ROOT {root}\n}}\n"
    )


def layers(size, changed=lambda layer: False, ops=("tanh", "add", "multiply")):
    """Twenty instructions a layer, with a weight, a fusion and metadata, as a dump has."""
    unary, plus, times = ops
    fusions, lines = [], [f"%x.0 = {SHAPE} parameter(0)"]
    for n in range(size // 20):
        where = (
            f', metadata={{op_name="jit(f)/{n}/op" source_file="model.py" source_line={n % 50}}}'
        )
        inserted = f"  %i.{n} = {SHAPE} exponential(%f.{n}){where}\n"
        fusions.append(
            f"%fused.{n} (a: f32[8,128], b: f32[8,128]) -> f32[8,128] {{\n"
            f"  %a.{n} = {SHAPE} parameter(0)\n  %b.{n} = {SHAPE} parameter(1)\n"
            f"  %c.{n} = f32[] constant({0.25 if changed(n) else 0.5})\n"
            f"  %d.{n} = {SHAPE} broadcast(%c.{n}), dimensions={{}}\n"
            f"  %e.{n} = {SHAPE} {times}(%a.{n}, %d.{n}){where}\n"
            f"  %f.{n} = {SHAPE} {unary}(%e.{n}){where}\n"
            f"{inserted * changed(n)}"
            f"  %g.{n} = {SHAPE} negate(%{'i' if changed(n) else 'f'}.{n}){where}\n"
            f"  ROOT %h.{n} = {SHAPE} {plus}(%g.{n}, %b.{n}){where}\n}}\n"
        )
        lines += [
            f"%w.{n} = f32[128,128]{{1,0}} parameter({n + 1})",
            f"%m.{n} = {SHAPE} dot(%x.{n}, %w.{n}), lhs_contracting_dims={{1}}, "
            f"rhs_contracting_dims={{0}}{where}",
            f"%v0.{n} = {SHAPE} fusion(%m.{n}, %x.{n}), kind=kLoop, calls=%fused.{n}{where}",
            *(
                f"%v{k + 1}.{n} = {SHAPE} {(plus, times)[k % 2]}(%v{k}.{n}, %m.{n}){where}"
                for k in range(8)
            ),
            f"%x.{n + 1} = {SHAPE} {unary}(%v8.{n}){where}",
        ]
    return module(lines, "".join(fusions))


def unrelated(size):
    return (
        layers(size, lambda layer: True, ("sine", "subtract", "maximum"))
        .replace("f32", "bf16")
        .replace("128]", "64]")
        .replace("[128", "[64")
        .replace("negate", "abs")
    )


def chain(size, odd=None):
    steps = (
        f"%v.{n + 1} = {SHAPE} {'sine' if n == odd else 'tanh'}(%v.{n})"
        for n in range(size + bool(odd))
    )
    return module([f"%v.0 = {SHAPE} parameter(0)", *steps])


def siblings(size, odd=None, parameters=False):
    count = size // 10
    first = [f"%x.{n} = {SHAPE} parameter({n})" for n in range(count if parameters else 1)]
    leaves = [
        f"%v.{n} = {SHAPE} {'sine' if n == odd else 'tanh'}(%x.{n * parameters})"
        for n in range(count)
    ]
    operands = ", ".join(f"%v.{n}" for n in range(count))
    return module([*first, *leaves, f"%t = ({', '.join([SHAPE] * count)}) tuple({operands})"])


CASES = {
    "one change": lambda n: (layers(n), layers(n, lambda layer: layer == n // 40)),
    "a change in every layer": lambda n: (layers(n), layers(n, lambda layer: True)),
    "nothing in common": lambda n: (layers(n), unrelated(n)),
    "a chain 100,000 deep": lambda n: (chain(n), chain(n, n // 2)),
    "10,000 identical siblings": lambda n: (siblings(n), siblings(n, n // 20)),
    "a tuple of 10,000": lambda n: (siblings(n, None, True), siblings(n, n // 20, True)),
}


def xla_reads(texts):
    from jax._src.lib import hlo

    def read():
        start = time.perf_counter()
        modules = [hlo.hlo_module_from_text(text) for text in texts]
        return time.perf_counter() - start, len(modules)

    return statistics.median(read()[0] for _ in range(REPEATS))


def diff(folder):
    """All of ours first: a child's peak memory starts from its parent's."""
    timings = {}
    for name, make in CASES.items():
        for size in (10_000, 100_000):
            for side, text in zip("ab", make(size), strict=True):
                (folder / side).write_text(text)
            timings[name, size] = median([HLODIFF, "diff", "a", "b"], folder, expect=1)
    table("100,000 instructions", "XLA reads, s", "`diff`, s", "ratio", "MB", "time over a tenth's")
    for name, make in CASES.items():
        small, large, reading = (
            timings[name, 10_000],
            timings[name, 100_000],
            xla_reads(make(100_000)),
        )
        ratios = large.seconds / reading, large.seconds / small.seconds
        row(
            name,
            reading,
            large.seconds,
            f"{ratios[0]:.1f}×",
            round(large.megabytes),
            f"{ratios[1]:.1f}×",
        )
