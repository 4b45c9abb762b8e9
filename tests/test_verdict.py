"""On real JAX: every hidden change fails and every refactor passes, with and without XLA."""

import pytest

from support import Project, said

FOUR = "target: {devices: 4}\n"
MESH = "mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ('a', 'b'))\n"
LAYER = "def layer(x, w):\n    return jnp.tanh(x @ w) * 2\ndef build():\n    return jax.grad(lambda x, w: layer(layer(x, w), w).sum()), (X, X)\n"
PARTITIONED = """
from jax.experimental.custom_partitioning import custom_partitioning
@custom_partitioning
def double(x): return x * 2
double.def_partition(
    partition=lambda mesh, args, out: (mesh, lambda x: x * 2, out.sharding, (args[0].sharding,)),
    sharding_rule="i j -> i j")
def build(): return lambda x: double(x) + 1, (array(8, 8, sharding=NamedSharding(mesh, P('a'))),)
"""
PASS = """
from jax.extend import xla
from jax._src.lib import hlo
def rewrite(proto):
    text = hlo.HloModule.from_serialized_hlo_module_proto(proto).to_string()
    return hlo.hlo_module_from_text(text.replace("tanh(", "sine(")).as_serialized_hlo_module_proto()
def build():
    xla.register_hlo_module_transformation(rewrite, name="rewrite")
    return jnp.tanh, (X,)
"""


def build(expression, arguments="X,", before=""):
    return f"{before}def build():\n    return {expression}, ({arguments})\n"


# name: source, config, the edit, what the findings must say
CHANGES = {
    "learning_rate": (build("lambda x: x - 3e-4 * x"), "", ("3e-4", "4e-4"), "0.0003 → 0.0004"),
    "bf16_value": (build("lambda x: x * 0.95", "array(8, dtype=jnp.bfloat16),"), "", ("0.95", "0.99"), "0.95 → 0.99"),
    "eleven_elements": (build("lambda x: x * np.r_[np.ones(10, 'f'), np.float32(2)]", "array(11),"), "", ("(2)", "(3)"), "constant"),
    "closed_over_table": (build("lambda x: x * table", "array(4096),", "table = np.arange(4096, dtype='f'); table[-1] = 1\n"), "", ("] = 1", "] = 2"), "sha256"),
    "negative_zero": (build("lambda x: jnp.maximum(x, 0.0)"), "", ("0.0", "-0.0"), "0 → -0"),
    "other_argument": (build("lambda p, q: p * 2", "X, X"), "", ("p * 2", "q * 2"), "argument q is now used"),
    "donation": (build("jax.jit(lambda p, q: p + q, donate_argnums=0)", "X, X"), "", ("donate_argnums=0", "donate_argnums=()"), "argument p is no longer donated: f32[8,8], 256 B"),
    "donation_after_pruning": (build("jax.jit(lambda u, p, q: p + q, donate_argnums=1)", "X, X, X"), "", ("argnums=1", "argnums=2"), "argument q is now donated"),
    "narrowed_state": (build("jax.jit(lambda s: {'w': (s['w'] + 1).astype('float32')}, donate_argnums=0)", "{'w': X},"), "", ("'float32'", "'bfloat16'"), "donation lost: argument s['w'], f32[8,8], is not reused, which takes 256 B"),
    "device_order": (build("lambda x: x + 1", "array(8, sharding=NamedSharding(mesh, P('a'))),", MESH), FOUR, ("devices())", "devices()[::-1])"), "device order"),
    "input_sharding": (build("lambda x: x + 1", "array(8, sharding=NamedSharding(mesh, P('a'))),", MESH), FOUR, ("P('a')", "P('b')"), "P('a') → P('b')"),
    "output_sharding": (build("jax.jit(lambda x: x + 1, out_shardings=NamedSharding(mesh, P('a')))", "X,", MESH), FOUR, ("P('a')", "P('b')"), "sharding"),
    "compiler_options": (build("jax.jit(jnp.tanh, compiler_options={'xla_cpu_enable_fast_math': False})"), "", ("False", "True"), "xla_cpu_enable_fast_math false → true"),
    "operand_order": (build("lambda a, b: a + b", "X, X"), "", ("a + b", "b + a"), "changed places"),
    "key_order": (build("lambda d: d['a'] - d['z']", "{'a': X, 'z': X},"), "", ("'a'", "'zz'"), "changed places"),
    "frozen_argument": (build("lambda x, t: x * t", "array(4), array(4)"), "", ("x * t", "x * np.arange(4, dtype='f')"), "an argument became a constant"),
    "reducer": (build("lambda x: x.max(0)"), "", ("max", "min"), "maximum replaced by minimum"),
    "loop_body": (build("lambda x: lax.fori_loop(0, 5, lambda i, x: x * 2 + 1, x)"), "", ("* 2", "* 3"), "2 → 3"),
    "trip_count": (build("lambda x: lax.fori_loop(0, 5, lambda i, x: jnp.sin(x), x)"), "", ("0, 5", "0, 6"), "5 → 6"),
    "branch": (build("lambda x: lax.cond(x[0, 0] > 0, jnp.sin, jnp.cos, x)"), "", ("jnp.cos", "jnp.tanh"), "cosine replaced by tanh"),
    "custom_call": (build("lambda x: jax.ffi.ffi_call('f', X)(x, alpha=np.float32(1))"), "stage: lowered\n", ("(1)", "(2)"), "backend config"),
    "partition_callback": (MESH + PARTITIONED, FOUR, ("lambda x: x * 2", "lambda x: x * 3"), "2 → 3"),
    "python_pass": (PASS, "", ('"sine("', '"cosine("'), "sine replaced by cosine"),
    "subnormal": (build("lambda i: lax.bitcast_convert_type(jnp.asarray(np.array([1, 7, 9], 'u4').view('f4'))[i], 'uint32')", "array(2, dtype='int32'),"), "", ("[1, 7", "[2, 7"), "constant"),
    "around_a_pmap": (build("jax.vmap(jax.pmap(jnp.cumsum), in_axes=0)", "array(4, 4, 4),"), FOUR, ("in_axes=0", "in_axes=2"), "shard_map: sharding"),
    "behind_a_proxy": ("class Proxy:\n    def __getattr__(self, name): return getattr(jax.jit(jnp.sin), name)\n    def __call__(self, x): return jnp.sin(x) * 2\n" + build("Proxy()"), "", ("* 2", "* 3"), "2 → 3"),
    "unrolled": (build("lambda x: lax.scan(lambda c, r: (jnp.sin(c) * r, None), x[0], x, unroll=1)[0]"), "", ("unroll=1", "unroll=4"), "8 → 2"),
    "setting_before_import": ("", "", ("'0'", "'1'"), "f32[4] → f64[4]"),
}  # fmt: skip

# name: source, config, the edits, whether XLA is skipped
REFACTORS = {
    "named_scope": (LAYER, "", [("    return jnp.tanh", "    with jax.named_scope('kind=kCustom'):\n        return jnp.tanh")], True),
    "helper": (LAYER, "", [("def layer", "def act(h):\n    return jnp.tanh(h)\ndef layer"), ("jnp.tanh(x @ w)", "act(x @ w)")], True),
    "dead_code": (LAYER, "", [("    return jnp.tanh", "    unused = jnp.exp(x) + 7\n    return jnp.tanh")], True),
    "blank_lines": (LAYER, "", [("def layer", "\n\n\n# moved\ndef layer")], True),
    "renamed_function": ("def step(x):\n    return x * 2\n" + build("step"), "", [("step", "advance")], True),
    "renamed_inner_jit": ("@jax.jit\ndef inner(x):\n    return x * 2\n" + build("lambda x: inner(x) + 1"), "", [("inner", "other")], True),
    "renamed_argument": (build("lambda left, w: left @ w", "X, X"), "", [("left", "lhs")], True),
    "renamed_key": (build("lambda d: {'b': d['b'] - d['z']}", "{'b': X, 'z': X},"), "", [("'b'", "'c'")], True),
    "concrete_arguments": (build("jnp.tanh"), "", [("(X,)", "(jnp.ones((8, 8)),)")], True),
    "inner_jit": (build("lambda x: act(x * 2) + 2", "X,", "act = lambda h: jnp.tanh(h) * 2\n"), "", [("act = lambda h: jnp.tanh(h) * 2", "act = jax.jit(lambda h: jnp.tanh(h) * 2)")], False),
    "inner_jit_lowered": (build("lambda x: sum(two(x * 2)) + 2", "X,", "two = lambda h: (h * 2, -h)\n"), "stage: lowered\n", [("lambda h: (h * 2, -h)", "jax.jit(lambda h: (h * 2, -h))")], True),
    "renamed_axes": (build("jax.shard_map(lambda x: lax.psum(x, 'a'), mesh=mesh, in_specs=P('a', 'b'), out_specs=P(None, 'b'))", "array(8, 8, sharding=NamedSharding(mesh, P('b'))),", MESH), FOUR, [("'a'", "'zeta'"), ("'b'", "'model'")], False),
    "renamed_axes_lowered": (build("lambda x: lax.with_sharding_constraint(x, NamedSharding(mesh, P('a'))) + 1", "array(8, 8, sharding=NamedSharding(mesh, P('b'))),", MESH), FOUR + "stage: lowered\n", [("'a'", "'zeta'")], True),
    "partitioner_address": (MESH + PARTITIONED, FOUR, [("@custom", "padding = [[]] * 99999\n@custom")], False),
    "callback_body": (build("lambda x: jax.pure_callback(np.sin, X, x)"), "", [("np.sin", "np.cos")], True),
}  # fmt: skip

X64 = """
import os
os.environ['JAX_ENABLE_X64'] = '0'
import jax.numpy as jnp
def build(): return jnp.tanh, (jnp.zeros(4),)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("before"))
    for name, (source, config, *_) in (CHANGES | REFACTORS).items():
        project.model(name, source, config)
    project.write("setting_before_import.py", X64)
    project.run("update", expect=0)
    project = project.copy(tmp_path_factory.mktemp("moved") / "another földer")
    edits = {name: [case[2]] for name, case in CHANGES.items()} | {
        name: case[2] for name, case in REFACTORS.items()
    }
    for name, replacements in edits.items():
        path = project.root / f"{name}.py"
        for old, new in replacements:
            assert old in path.read_text(), name
            path.write_text(path.read_text().replace(old, new))
    return {
        "usual": project.json("check", expect=1).results,
        "recompile": project.json("check", "--recompile", expect=1).results,
    }


@pytest.mark.parametrize("mode", ["usual", "recompile"])
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_fails_and_is_named(runs, name, mode):
    assert runs[mode][name]["status"] == "changed"
    assert CHANGES[name][3] in said(runs[mode][name])


@pytest.mark.parametrize("name", REFACTORS)
def test_a_refactor_passes(runs, name):
    usual, recompiled = runs["usual"][name], runs["recompile"][name]
    assert (usual["status"], recompiled["status"]) == ("unchanged", "unchanged"), said(recompiled)
    assert usual["compiled"] != REFACTORS[name][3]
    assert recompiled["compiled"] == ("lowered" not in REFACTORS[name][1])


def test_a_callback_is_listed_as_not_compared(runs):
    assert "host callback" in runs["usual"]["callback_body"]["not_compared"][0]


def test_a_changed_table_mentions_the_other_possible_cause(runs):
    assert "another CPU architecture" in runs["usual"]["closed_over_table"]["notes"][0]


def test_inherited_flags_count_unless_they_only_dump_log_or_count_devices(recorded, tmp_path):
    inert = f"--xla_dump_to={tmp_path} --xla_dump_hlo_pass_re=.* --xla_force_host_platform_device_count=8"
    assert not recorded.json("check", env={"XLA_FLAGS": inert}, expect=0).results["scale"][
        "compiled"
    ]
    result = recorded.json(
        "check", env={"XLA_FLAGS": "--xla_disable_hlo_passes=fusion"}, expect=1
    ).results["scale"]
    assert result["findings"][0]["summary"] == "option xla_disable_hlo_passes unset → fusion"
    assert "The lowered program is the same" in result["notes"][0]
    assert any(
        cost["name"] == "kernels" and cost["after"] > cost["before"] for cost in result["costs"]
    )


def test_a_jax_setting_is_named_only_if_the_program_changed(project):
    project.model("plain")
    project.model("dot", build("jnp.matmul", "X, X"))
    project.run("update", expect=0)
    results = project.json("check", env={"JAX_DEFAULT_MATMUL_PRECISION": "highest"}).results
    assert (results["plain"]["status"], results["plain"]["notes"]) == ("unchanged", [])
    assert "JAX_DEFAULT_MATMUL_PRECISION unset → highest" in results["dot"]["notes"][0]


def test_involuntary_rematerialization_is_a_finding(project):
    project.model(
        "reshard",
        """
        mesh = Mesh(np.array(jax.devices()).reshape(4, 2), ('x', 'y'))
        def f(a):
            h = jnp.tanh(a)
            h = lax.with_sharding_constraint(h, NamedSharding(mesh, P('x', None, 'y')))
            return lax.with_sharding_constraint(h, NamedSharding(mesh, P('x', 'y', None))) + 1
        def build(): return f, (array(16, 16, 16, sharding=NamedSharding(mesh, P('x', None, 'y'))),)
        """,
        "target: {devices: 8}",
    )
    project.run("update", expect=0)
    line = project.edit("reshard.py", "P('x', 'y', None)", "P(None, ('x', 'y'), None)")
    findings = project.json("check", expect=1).results["reshard"]["findings"]
    assert findings[0]["location"]["line"] == line
    (warning,) = [each for each in findings if each["kind"] == "resharding"]
    assert all(part in warning["summary"] for part in ("[4,1,2]", "[1,8,1]", "2.0 KiB"))
    assert warning["location"]["file"] == "reshard.py"
