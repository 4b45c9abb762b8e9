"""`main:` captures a module from a program that knows nothing of hlodiff."""

import pytest

from support import PRELUDE, Project

STEP = "def train_step(x):\n    return jnp.tanh(x) * SCALE\nSCALE = 2.0\n"
COMPILE = "jax.jit(train_step).lower(X).compile()"
PROGRAMS = {
    "key_values": (f"def main(argv):\n    global SCALE\n    assert argv[1:] == ['base.yml', 'scale=0.0003', 'on=true', 'dir=']\n    SCALE = 3e-4\n    {COMPILE}", "argv: [base.yml]\nargs: {scale: 3e-4, on: true, dir: ''}"),
    "runs_it": ("def main(argv):\n    assert float(jax.jit(lambda: 1 + jnp.ones(()))()) == 2\n    try:\n        jax.jit(train_step)(jnp.ones(4))\n    except BaseException:\n        pass\n    open('went_on', 'w')", ""),
    "argparse": (f"import argparse\ndef main(argv=None):\n    parser = argparse.ArgumentParser(); parser.add_argument('--n', required=True)\n    assert parser.parse_args(argv).n == '3'\n    {COMPILE}", "argv: [--n, 3]"),
    "argv_on_import": (f"SCALE = float(sys.argv[1])\ndef main():\n    {COMPILE}", "argv: [5.5]"),
    "absl_flags": (f"from absl import app, flags\nN = flags.DEFINE_integer('n', 0, '')\ndef main(argv):\n    assert (N.value, argv[1:]) == (3, ['rest'])\n    {COMPILE}", "argv: [--n=3, rest]"),
    "runs_absl_itself": (f"from absl import app, flags\nN = flags.DEFINE_multi_integer('n', [], '')\ndef real(argv):\n    assert N.value == [1, 2]\n    {COMPILE}\ndef main():\n    app.run(real)", "argv: [--n=1, --n=2]"),
    "absl_is_only_imported": (f"import absl.logging\ndef main(argv):\n    assert argv[1:] == ['-v', '--log_dir=a']\n    {COMPILE}", "argv: [-v, --log_dir=a]"),
    "donates_in_vain": ("def main(argv):\n    def train_step(a, b): return jnp.tanh(a)\n    jax.jit(train_step, donate_argnums=1)(jnp.ones(4), jnp.ones(4))", ""),
    "only_lowers": ("def main(argv):\n    jax.jit(train_step).lower(X)\n    sys.exit(0)", ""),
    "own_settings": (f"def main(argv):\n    os.environ['XLA_FLAGS'] = '--xla_dump_to=own_dump --xla_dump_hlo_module_re=none --xla_force_host_platform_device_count=4 --xla_cpu_enable_fast_math=true'\n    jax.config.update('jax_compilation_cache_dir', 'cache'); jax.config.update('jax_enable_compilation_cache', True)\n    jax.config.update('jax_persistent_cache_min_compile_time_secs', 0)\n    {COMPILE[:-2]}({{'xla_dump_to': 'another', 'xla_cpu_enable_fast_min_max': True}})", "xla_flags: [--xla_disable_hlo_passes=fusion]"),
    "on_a_tpu": ("def main(argv):\n    assert jax.default_backend() == 'tpu'\n    jax.jit(train_step)(jnp.arange(4.0) + 1)", "target: {platform: tpu, topology: v5e-8}\nstage: lowered"),
    "never": ("def main(argv):\n    def eval_step(x): return x\n    jax.jit(eval_step)(1)\n    sys.exit()", ""),
    "fails": ("def main(argv):\n    print('bad option', file=sys.stderr)\n    sys.exit(3)", ""),
}  # fmt: skip


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("programs"))
    for name, (source, config) in PROGRAMS.items():
        project.write(f"{name}_app.py", PRELUDE + STEP + source)
        project.write(
            f"configs/{name}.yaml", f"main: {name}_app:main\nmodule: jit_train_step\n{config}"
        )
    project.write("configs/argv_on_import_too.yaml", "extends: argv_on_import.yaml\nargv: [6.5]")
    return project, project.json("update", expect=2).results


@pytest.mark.parametrize("name", list(PROGRAMS)[:-2])
def test_the_module_is_captured_and_the_program_stops_there(programs, name):
    project, results = programs
    assert results[name]["action"] == "recorded", results[name]["message"]
    assert "tanh" in project.baseline(name).read_text()
    assert not (project.root / "went_on").exists()


def test_configs_do_not_share_what_a_module_read_from_argv(programs):
    assert "constant(5.5)" in programs[0].baseline("argv_on_import").read_text()
    assert "constant(6.5)" in programs[0].baseline("argv_on_import_too").read_text()


def test_an_unused_donation_is_seen(programs):
    assert 'argument 1: {"donated": true}' in programs[0].baseline("donates_in_vain").read_text()


def test_a_programs_own_flags_count_beside_the_configs(programs):
    project, _ = programs
    text = project.baseline("own_settings").read_text()
    options = '{"xla_cpu_enable_fast_math": "true", "xla_cpu_enable_fast_min_max": "true", "xla_disable_hlo_passes": "fusion"}'
    assert f"// options: {options}" in text
    assert '"devices": 4' in text
    assert text.count("kind=kLoop") > 1  # the config's flag took effect: each op stands alone
    assert not project.json("check", "own_settings", expect=0).results["own_settings"]["compiled"]
    project.edit("own_settings_app.py", "2.0", "4.0")
    assert "2 → 4" in project.run("check", "own_settings", expect=1).out


def test_a_module_that_never_appears_lists_those_that_did(programs):
    assert "never appeared. These did: jit_eval_step" in programs[1]["never"]["message"]
    assert "SystemExit: 3\nbad option" in programs[1]["fails"]["message"]
