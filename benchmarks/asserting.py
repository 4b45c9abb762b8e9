"""The assertions beside a whole compile and a scan of its text, in one warm process."""

import re
import statistics
import sys
import time

from timing import REPEATS, REPO, row, table


def assertions(_):
    sys.path.insert(0, str(REPO / "configs"))
    import jax

    from hlodiff import testing
    from models import convnet, kernels, llama

    def seconds(check, build, repeats):
        def once():
            function, arguments = build()  # a new function, so that no cache knows it
            start = time.perf_counter()
            check(lambda *args: function(*args), *arguments)
            return time.perf_counter() - start

        once()
        return statistics.median(once() for _ in range(repeats))

    def compile_and_scan(function, *arguments):
        text = jax.jit(function).lower(*arguments).compile().as_text()
        assert re.search(r"ynn_fusion[.\d]* = .*kind=kCustom", text)

    def fusion_ready(function, *arguments):
        try:
            testing.assert_fusion_ready(function, *arguments)
        except AssertionError as error:
            assert "not element-wise" in str(error)

    sizes = {
        "tiny": (lambda: kernels.residual_matmul(64), 10 * REPEATS),
        "usual": (
            lambda: llama.train_step(jax.devices()[:1], 4, 512, 2048, 8, 4, 4096, 8, 128, 1, 3e-4),
            REPEATS,
        ),
        "ten times": (lambda: convnet.train_step([16] * 24, 1000, 64, 64, 1e-3), 1),
    }
    checks = {
        "a whole compile and a scan": compile_and_scan,
        "`assert_marker_recognized`": lambda *given: testing.assert_marker_recognized(
            "ynn_fusion", *given
        ),
        "`assert_fired`": lambda *given: testing.assert_fired("kernel", *given),
        "`assert_fusion_ready`, failing": fusion_ready,
        "`assert_same_hlo`, passing": lambda function, *arguments: testing.assert_same_hlo(
            function, function, *arguments
        ),
    }
    table("milliseconds", *sizes)
    for name, check in checks.items():
        row(name, *(f"{1000 * seconds(check, *size):,.0f}" for size in sizes.values()))
