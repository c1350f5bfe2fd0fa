"""The Python package: a function is raced as from a script or a notebook."""

import json
import os
import random
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest
from program import ROOT
from races import wait_for

import qrace

QUICK = {"workers": 2, "progress": False}
ONCE = {"rule": "exhaustive", "instances": 1, "workers": 1, "progress": False}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bowl(centre=2):
    def train(seed, x, y=0):
        loss = 1 + (x - centre) ** 2 + y + random.Random(seed).random() / 10
        print("0.5")
        return {"loss": loss, "twice": 2 * loss}

    return train


def script(text, **options):
    Path("script.py").write_text("import qrace\n" + textwrap.dedent(text))
    return subprocess.Popen([sys.executable, "script.py"], text=True, stdout=-1, stderr=-1, **options)


def printed_by(text, **options):
    process = script(text, **options)
    out, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return out.strip()


def test_a_closure_is_raced_to_a_certificate_and_loaded():
    race = qrace.race(bowl(), {"x": range(5), "y": [0.0, 1.0]}, log="run.h5", **QUICK)
    assert (race.status, race.winner) == ("certified", {"x": 2, "y": 0.0})
    assert 1.09 < race.loss_bound < 1.1

    loaded = qrace.load("run.h5")
    assert repr(loaded.winner) == "{'x': 2, 'y': 0.0}" and loaded.verify()["verified"]
    runs = loaded.runs
    assert runs.counted.sum() == race.summary["runs"] and (runs.twice == 2 * runs.loss).all()
    assert ((runs.loss - 1 - (runs.x - 2) ** 2 - runs.y).between(0, 0.1)).all()
    assert loaded.candidates.index[0] == race.winner_name and len(loaded.candidates) == 10
    assert f"{race.winner_name}: Python function, x 2, y 0" in str(race)
    assert race.winner_name in race._repr_html_()
    assert loaded.verify(retrain=20, **QUICK)["verified"]


def test_parameters_keep_their_types():
    def swish(x):
        return x

    values = [None, "None", (16, 32), [1.0], "{a} é\n", 0.0, 3, True, 2**70, {"a": 1}, float("inf"), Path, swish, 1e-7]

    def train(seed, value, rate, width):
        assert type(rate) is float and type(width) is int
        return [type(each) is type(value) and each == value for each in values].index(True)

    space = {"value": values, "rate": qrace.Range(0, 1, count=2), "width": qrace.Range(1, 2, step=1)}
    race = qrace.race(train, space, log="run.h5", **ONCE)
    assert sorted(race.runs.loss) == sorted(list(range(len(values))) * 4)
    assert all(
        repr(values[int(loss)]) == repr(value) for loss, value in zip(race.runs.loss, race.runs.value, strict=True)
    )
    assert qrace.load("run.h5").winner["value"] is None


def test_no_run_sees_what_another_did_and_generators_follow_the_seed():
    import numpy as np
    from numpy.random import uniform

    weights, history, generator = np.zeros(1000), [], np.random.default_rng(0)

    def train(seed):
        weights[:] += 1
        history.append(seed)
        return {"loss": weights.sum() + len(history), "own": generator.random(), "shared": uniform()}

    runs = qrace.race(train, {}, **ONCE | {"instances": 5}).runs
    assert list(runs.loss) == [1001] * 5 and runs.own.nunique() == runs.shared.nunique() == 5


CELLS = """
    import dataclasses, enum, functools, random
    import helpers
    NAMES = {"a", "b", "c", "d"}
    class Kind(enum.Enum):
        WIDE = 1
    @dataclasses.dataclass
    class Model:
        kind: Kind
        def loss(self, x): return x + OFFSET + helpers.zero() + len(NAMES)
    OFFSET = 1
    @functools.cache
    def model(): return Model(Kind.WIDE)
    def train(seed, x):
        return model().loss(x) + random.Random(seed).random()
    try:
        print(qrace.race(train, {"x": [0, 5]}, workers=1, max_runs=RUNS).summary["runs"])
    except qrace.InputError as error:
        print(error)
"""


def test_unchanged_code_resumes_in_a_new_python_and_changed_code_is_named():
    Path("helpers.py").write_text("def zero(): return 0")
    assert printed_by(CELLS.replace("RUNS", "4")) == "4"
    cells = CELLS.replace("RUNS", "8")
    assert printed_by("\n\n    # Moved down.\n    unused = 3" + cells) == "8"
    study = Path("train.log.h5.study")
    before = {file: file.read_bytes() for file in study.iterdir() if file.suffix != ".pkl"}

    assert printed_by(cells.replace("OFFSET = 1", "OFFSET = 2")).startswith("`OFFSET` changed")
    assert printed_by(cells.replace("x + OFFSET", "x - OFFSET")).startswith("`Model` changed")
    assert "candidate" in printed_by(cells.replace("[0, 5]", "[0, 6]"))
    assert {file: file.read_bytes() for file in study.iterdir() if file.suffix != ".pkl"} == before

    Path("helpers.py").write_text("def zero(): return 0.0")
    assert printed_by(cells).startswith("the module helpers changed")
    assert printed_by(CELLS.replace("RUNS", "12, accept_changed=True")) == "12"


SLOW = """
    import os, random, time
    def train(seed, x):
        open("began", "w").close()
        time.sleep(0 if os.path.exists("hurry") else 0.2)
        return x + random.Random(seed).random()
    race = qrace.race(train, {"x": [0, 0.5]}, log="LOG.h5", workers=2)
    print(race.winner, race.loss_bound, race.summary["runs"])
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_or_a_dead_kernel_leaves_nothing_running_and_the_same_call_resumes(stop):
    process = script(SLOW, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(lambda: Path("began").exists() and qrace.load("LOG.h5").summary["runs_trained"] > 1, 60, pause=0.2)
    assert qrace.load("LOG.h5").status == "running" and len(qrace.load("LOG.h5").runs) > 1
    with pytest.raises(qrace.InputError, match="running elsewhere"):
        qrace.race(bowl(), {"x": 1}, log="LOG.h5")
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(stop)
    errors = process.communicate(timeout=60)[1]
    assert ("KeyboardInterrupt" in errors) == (stop == signal.SIGINT)
    wait_for(lambda: all(not each.is_running() or each.status() == "zombie" for each in family), 30)
    assert qrace.load("LOG.h5").status == "interrupted"
    Path("hurry").touch()
    assert printed_by(SLOW) == printed_by(SLOW.replace("LOG", "undisturbed"))


def test_a_traceback_shows_while_the_race_goes_on():
    process = script("""
        import os, time
        def train(seed, x):
            while x == 1 and not os.path.exists("go"):
                time.sleep(0.01)
            return 1 / x
        print(qrace.race(train, {"x": [0, 1]}, workers=2, progress=False).winner)
    """)
    lines = iter(process.stderr.readline, "")
    assert "x=0" in next(lines) and any("return 1 / x" in line for line in lines)
    assert process.poll() is None
    Path("go").touch()
    assert process.communicate(timeout=120)[0].strip() == "{'x': 1}"


def test_a_function_that_always_fails_raises_its_traceback_and_can_be_mended():
    with pytest.raises(qrace.Error) as caught:
        qrace.race(lambda seed, x: {}["key"], {"x": 1}, log="run.h5", **QUICK)
    assert "KeyError: 'key'" in caught.value.__notes__[0] and "serve.py" not in caught.value.__notes__[0]
    assert qrace.race(lambda seed, x: x, {"x": 1}, log="run.h5", **QUICK).status == "certified"


@pytest.mark.parametrize(
    ("function", "space", "settings", "message"),
    [
        (lambda x: x, {"x": [1]}, {}, 'no parameter "seed"'),
        (lambda seed, x: x, {"y": [1]}, {}, "cannot be called as"),
        (lambda seed, sample: 1, {"sample": [1]}, {}, "rename this parameter"),
        (lambda seed, x: x, {"x": [1]}, {"tolerence": 0.1}, 'did you mean "tolerance"'),
        (lambda seed, x: None, {"x": [1]}, {}, "returned None; it must return the loss"),
        (lambda seed, x, lock=__import__("threading").Lock(): x, {"x": [1]}, {}, "cannot be pickled"),  # noqa: B008
    ],
)
def test_mistakes_are_named(function, space, settings, message):
    with pytest.raises(qrace.InputError, match=message):
        qrace.race(function, space, **QUICK, **settings)


def test_a_time_limit_returns_the_race_so_far_in_a_kernel_that_srun_started(monkeypatch):
    for name, value in {"PMIX_RANK": "0", "SLURM_STEP_NUM_TASKS": "4"}.items():
        monkeypatch.setenv(name, value)
    race = qrace.race(lambda seed: time.sleep(600), {}, time_limit=1, **QUICK)
    assert (race.status, race.winner, len(race.runs), len(race.candidates)) == ("interrupted", None, 0, 0)


def test_progress_is_redrawn_in_a_terminal():
    reader, writer = os.openpty()
    text = "import qrace; qrace.race(lambda seed, x: x, {'x': [1, 2]}, workers=1)"
    subprocess.run([sys.executable, "-c", text], stderr=writer, check=True, timeout=120)
    shown = os.read(reader, 1 << 16).decode()
    assert "\r[#" in shown and "\x1b[A" not in shown


def test_each_gpu_gets_a_worker_though_mpirun_is_not_on_path(monkeypatch):
    monkeypatch.setenv("QRACE_PROGRAM", str(qrace.program.find_program()))
    monkeypatch.setenv("PATH", "/bin")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")

    def train(seed):
        time.sleep(0.1)
        return int(os.environ["CUDA_VISIBLE_DEVICES"])

    assert set(qrace.race(train, {}, rule="exhaustive", instances=6, progress=False).runs.loss) == {3, 5}


def test_the_best_trials_of_an_optuna_study_are_the_candidates():
    optuna = pytest.importorskip("optuna")
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(1))
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=20)
    race = qrace.race(lambda seed, x: x, study, tolerance=0, **QUICK)
    assert race.winner == study.best_params and race.loss_bound == study.best_value
    assert set(race.candidates.x) == set(sorted(trial.value for trial in study.trials)[-10:])


def test_a_stored_log_loads():
    race = qrace.load(ROOT / "tests/stored/finished-1.h5")
    assert race.winner["family"] == "network" and len(race.runs) == race.summary["runs_trained"]
    assert json.dumps(race.summary)


def test_extend_keeps_the_runs_and_the_first_call_still_resumes():
    def train(seed, x, shape):
        return shape(x) + random.Random(seed).random()

    space = {"x": [3, 5], "shape": [abs]}
    first = qrace.race(train, space, **QUICK)
    before = set(first.runs.seed)
    wider = first.extend({"x": [1, 7], "shape": [abs, lambda x: x / 100 - 2]}, **QUICK)
    assert wider.status == "certified" and wider.winner["shape"](0) == -2 and before < set(wider.runs.seed)
    assert qrace.race(train, space, **QUICK).summary["runs"] == wider.summary["runs"]
    assert qrace.load(first.log).extend({"x": [4], "shape": [abs]}, **QUICK).summary["candidates"] == 7


def test_a_continuous_space_is_searched():
    space = {"x": qrace.Range(0, 4), "y": qrace.Range(0, 3, whole=True)}
    race = qrace.race(bowl(), space, top_share=0.05, tolerance=0.05, **QUICK)
    assert race.status == "certified" and abs(race.winner["x"] - 2) < 0.6 and repr(race.winner["y"]) == "0"


def test_two_candidates_are_compared_and_the_winner_leaves_its_model():
    def train(seed, x, output):
        (output / "model.txt").write_text(str(x))
        return x + random.Random(seed).random()

    race = qrace.race(train, {"x": [1, 2, 4]}, **QUICK)
    assert race.name_of({"x": 2}) in json.dumps(race.compare({"x": 4}, {"x": 2}, **QUICK))
    assert Path(race.export("best")["output"], "model.txt").read_text() == "1"
