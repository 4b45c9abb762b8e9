"""Models that misbehave, and commands that are interrupted."""

import os
import random
import resource
import signal
import time
from pathlib import Path

import pytest

from hlodiff.baseline import read_baseline
from support import SCALE, Project

FAULTS = {
    "raises": ("def build():\n    return lambda x: x @ jnp.ones(3), (X,)", "", ['raises.py", line 9', "TypeError"]),
    "aborts": ("def build():\n    os.abort()", "", ["SIGABRT", 'aborts.py", line 9']),
    "killed": ("def build():\n    os.kill(os.getpid(), 9)", "", ["SIGKILL"]),
    "hangs": ("def build():\n    time.sleep(99)", "timeout: 1", ["timed out after 1 s", 'hangs.py", line 9']),
    "exits": ("def build():\n    sys.exit(0)", "", ["SystemExit"]),
    "exits_hard": ("os._exit(0)", "", ["exited with status 0"]),
    "syntax": ("def build(:", "", ["SyntaxError", "syntax.py"]),
    "lacks_library": ("import no_such_library", "", ["No module named 'no_such_library'"]),
    "returns_nothing": ("def build():\n    pass", "", ["configs/returns_nothing.yaml:1:", "must return (fn, args)"]),
    "bare_argument": ("def build():\n    return jnp.tanh, X", "", ["must be a tuple"]),
    "bad_flag": (SCALE, "xla_flags: [--xla_nonsense]", ["configs/bad_flag.yaml:2:", "xla_nonsense"]),
    "bad_argument": (SCALE, "args:\n  scal: 3", ["configs/bad_argument.yaml:3:", "Did you mean 'scale'?"]),
    "lacks_argument": ("def build(width): pass", "", ["needs 'width'"]),
    "bad_function": ("def built(): pass", "", ["configs/bad_function.yaml:1:", "Did you mean 'built'?"]),
    "bad_module": (None, "entry: raise:build", ["no module 'raise'", "Did you mean 'raises'?"]),
    "other_platform": ("def build():\n    return jax.jit(jnp.tanh).trace(X).lower(lowering_platforms=('tpu',))", "", ["lowered for tpu"]),
    "unstable": ("def build():\n    def f(x):\n        for name in set('abcdefghijkl'):\n            x = jnp.sin(x) * ord(name)\n        return x\n    return f, (X,)", "", ["traces differently"]),
}  # fmt: skip


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("faults"))
    for name, (source, config, _) in FAULTS.items():
        if source:
            project.model(name, source, config)
        else:
            project.write(f"configs/{name}.yaml", config)
    project.model("healthy")
    return project, project.json("update", expect=2).results


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_that_configs_error(faulty, name):
    project, results = faulty
    assert results[name]["status"] == "error"
    for part in FAULTS[name][2]:
        assert part in results[name]["message"]
    assert "hlodiff/capture" not in results[name]["message"]
    assert not project.baseline(name).exists()


def test_the_other_configs_still_report(faulty):
    assert faulty[1]["healthy"]["action"] == "recorded"


def test_an_unstable_model_is_shown_its_first_difference(faulty):
    (finding,) = faulty[1]["unstable"]["findings"]
    assert (finding["kind"], finding["location"]["line"]) == ("constant", 11)


def processes_in(folder):
    def cwd(process):
        try:
            return (process / "cwd").readlink()
        except OSError:
            return None

    return [process.name for process in Path("/proc").glob("[0-9]*") if cwd(process) == folder]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs /proc")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_command(recorded, how):
    before = recorded.baseline("scale").read_bytes()
    source = "def build():\n    import subprocess\n    subprocess.Popen(['sleep', '99'])\n    open('started', 'w').close()\n    time.sleep(99)"
    recorded.model("scale", source)
    recorded.model("other", source, "env: {OWN_INTERPRETER: 1}")
    process = recorded.start("update", "-j2", start_new_session=True)
    assert eventually((recorded.root / "started").exists)
    assert len(processes_in(recorded.root)) > 3
    os.killpg(process.pid, how) if how == signal.SIGINT else process.send_signal(how)
    _, errors = process.communicate(timeout=60)
    assert process.returncode not in (0, 1)
    assert "Traceback" not in errors
    assert eventually(lambda: not processes_in(recorded.root))
    assert recorded.baseline("scale").read_bytes() == before


def dumps(project, value, count=8):
    chain = "".join(f"  v{n + 1} = f32[] add(v{n}, c)\n" for n in range(1500))
    project.write(
        "a.hlo",
        f"HloModule m\nENTRY e {{\n  v0 = f32[] parameter(0)\n  c = f32[] constant({value})\n{chain}}}\n",
    )
    for index in range(count):
        project.write(f"configs/c{index}.yaml", "file: a.hlo")


def test_a_full_disk_leaves_the_old_baseline(project):
    dumps(project, 1, count=1)
    project.run("update", expect=0)
    before = project.baseline("c0").read_bytes()
    dumps(project, 2, count=1)
    outcome = project.run(
        "update",
        expect=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert "cannot be written, and is left as it was" in outcome.out
    assert project.baseline("c0").read_bytes() == before
    assert len(list((project.root / "baselines").iterdir())) == 1


def test_killing_update_or_running_two_never_tears_a_baseline(project):
    """HLODIFF_KILLS=100 is the long run."""
    dumps(project, 0)
    project.run("update", expect=0)
    chance = random.Random(0)
    for value in range(1, 1 + int(os.environ.get("HLODIFF_KILLS", 4))):
        dumps(project, value)
        stamp = (project.root / "baselines").stat().st_mtime_ns
        victim, rival = project.start("update"), project.start("update")
        while victim.poll() is None and (project.root / "baselines").stat().st_mtime_ns == stamp:
            time.sleep(0.001)  # until the writing starts
        time.sleep(chance.uniform(0, 0.01))
        victim.kill()
        victim.communicate()
        for index in range(8):
            read_baseline(project.baseline(f"c{index}"))
        rival.communicate()
        assert rival.returncode == 0
    project.run("check", expect=0)
