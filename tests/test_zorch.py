"""A real routed marker: zorch's Poseidon2 on frx, a fork of JAX. `make zorch` runs these."""

from importlib.util import find_spec

import pytest

from hlodiff.testing import assert_fusion_ready, assert_marker_recognized, custom_fusion_names

pytestmark = pytest.mark.skipif(not find_spec("zorch"), reason="needs a venv of its own")

MODEL = """
import frx.numpy as fnp
import numpy as np
from zk_dtypes import koalabear_mont as F
from zorch.hash.poseidon2 import params, poseidon2

def field(*shape):
    return fnp.asarray(np.arange(1, 1 + np.prod(shape)).reshape(shape).astype(F))

def build(marker="zorch.poseidon2"):
    poseidon2.POSEIDON2_MARKER = marker
    permutation = poseidon2.Poseidon2(params.Poseidon2Params(
        width=16, dtype=F, alpha=3, external_rounds=4, internal_rounds=20,
        external_constants_initial=field(4, 16), external_constants_terminal=field(4, 16),
        internal_constants=fnp.zeros((20, 16), F).at[:, 0].set(field(20)), internal_diag=field(16),
    ))
    return permutation.permute, (field(16),)
"""


@pytest.fixture
def model():
    scope = {}
    exec(MODEL, scope)
    return scope


def test_the_three_functions_of_zorchs_test_kit(model):
    permute, state = model["build"]()
    assert custom_fusion_names(permute, *state) == ["poseidon2"]
    assert_marker_recognized("poseidon2", permute, *state)
    with pytest.raises(AssertionError, match=r"recognized, but not as poseidon: \['poseidon2'\]"):
        assert_marker_recognized("poseidon", permute, *state)
    assert_fusion_ready(lambda x: (x * x + x).sum(), *state, reduces=1)
    with pytest.raises(AssertionError, match="not element-wise: composite"):
        assert_fusion_ready(permute, *state)


def test_the_marker_rule_and_a_baseline(project):
    project.write("hashing.py", MODEL)
    project.write("configs/poseidon2.yaml", "entry: hashing:build\nrules: [{marker: poseidon2}]")
    project.run("update", expect=0)
    project.run("check", "--recompile", expect=0)
    project.edit("hashing.py", '"zorch.poseidon2"', '"zorch.posiedon2"')
    output = project.run("check", expect=1).out
    assert "no custom fusion at all: poseidon2 is unrecognized" in output
    assert "zorch.posiedon2 was emitted and then inlined" in output
