"""qrace verify passes every honest log, fails every edited one, and tests a certificate on fresh trainings."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import studies
from logs import KINDS, editing, live_then_interrupted, make_log, replace_text, reseal, rewrite
from program import ROOT, qrace, qrace_json, synthetic
from scipy import stats


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return {kind: make_log(tmp_path_factory.mktemp(kind), kind) for kind in KINDS}


@pytest.mark.parametrize("kind", KINDS)
def test_an_honest_log_passes(logs, kind):
    result = qrace_json("verify", logs[kind])
    assert (result["verified"], result["findings"], result["status"]) == (True, [], KINDS[kind][0])
    assert qrace("verify", logs[kind]).stdout.startswith("Verified")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_live_or_interrupted_log_passes(tmp_path, stop):
    for log in live_then_interrupted(tmp_path, stop):
        assert qrace_json("verify", log)["verified"]


def attribute(name, change):
    def edit(file):
        attributes = file["certificate"].attrs
        attributes[name] = change(attributes[name]) if callable(change) else change

    return edit


def column(path, change):
    return lambda file: rewrite(file, path, change)


def lower_the_loss_at_the_bound(file):
    bound = file["certificate"].attrs["loss_bound"]
    rewrite(file, "runs/loss", lambda loss: np.where(loss == bound, 0.5, loss))


def improve_the_worst_loss(file):
    scored = np.isfinite(file["candidates/score"][:])[file["runs/candidate"][:]]
    losses = np.where(scored & np.isfinite(file["runs/loss"]) & (file["runs/counted"][:] == 1), file["runs/loss"], 0)
    file["runs/loss"][losses.argmax()] = losses.max() * 0.5


def hide_the_failures(file):
    rewrite(file, "runs/loss", lambda loss: np.where(np.isinf(loss), 5, loss))


def drop_a_run(file):
    for name in list(file["runs"]):
        rewrite(file["runs"], name, lambda values: values[1:])


def drop_a_run_and_renumber(file):
    winner = file["certificate"].attrs["winner"]
    own = file["runs/candidate"][:] == winner
    kept = ~own | (file["runs/instance"][:] > 0)
    rewrite(file, "runs/instance", lambda instance: instance - own)
    for name in list(file["runs"]):
        rewrite(file["runs"], name, lambda values: values[kept])
    file["candidates/runs"][winner] -= 1
    file["certificate"].attrs["runs"] -= 1


def loosen_the_guarantee(file):
    for group, name in (("study", "settings"), ("certificate", "guarantee")):
        replace_text(file[group], name, '"tolerance":0.01', '"tolerance":0.5')


def swap_parameters(file):
    rewrite(file, "candidates/parameters", lambda texts: texts[::-1])


def nudge_the_best_loss(file):
    file["runs/loss"][file["runs/loss"][:].argmin()] *= 0.999


EDITS = {
    "loss that moves no bound": ("certified", nudge_the_best_loss, "seal is broken"),
    "loss at the bound": ("certified", lower_the_loss_at_the_bound, "its losses give"),
    "loss of a loser": ("certified", improve_the_worst_loss, "its losses give"),
    "loss in a mean": ("mean", improve_the_worst_loss, "its losses give"),
    "loss under halving": ("halving", improve_the_worst_loss, "its losses give"),
    "failure": ("certified", hide_the_failures, 'ended as "diverged" with a loss of 5'),
    "seed": ("certified", column("runs/seed", lambda seeds: np.roll(seeds, 1)), "has the seed"),
    "bound": ("certified", attribute("loss_bound", lambda bound: np.nextafter(bound, 0)), "the claimed bound"),
    "bound of a mean": ("mean", attribute("loss_bound", lambda bound: bound * 0.999), "the claimed bound"),
    "bound under halving": ("halving", attribute("loss_bound", 1.0), "proves none"),
    "floor": ("certified", attribute("floor", 2.0), "the claimed floor"),
    "winner": ("certified", attribute("winner", lambda winner: winner + 1), "not the claimed winner"),
    "winner under halving": ("halving", attribute("winner", lambda winner: winner + 1), "claimed winner"),
    "winner's name": ("certified", attribute("winner_name", "another"), "winner_name"),
    "budget as certified": ("budget", attribute("status", "certified"), "not ruled out"),
    "halving as certified": ("halving", attribute("status", "certified"), 'the status is "certified"'),
    "certified as budget": ("certified", attribute("status", "budget"), "the race has ended"),
    "loose as budget": ("loose", attribute("status", "budget"), "the race has ended"),
    "certified as uncertified": ("certified", attribute("status", "uncertified"), "rule certifies"),
    "certified as none": ("certified", attribute("status", "none_qualifies"), "does not allow the status"),
    "guarantee": ("certified", loosen_the_guarantee, '"tolerance" is 0.5 in the log, and 0.01 in the study'),
    "guarantee's copy": (
        "certified",
        lambda file: replace_text(file["certificate"], "guarantee", '"quantile":0.9', '"quantile":0.99'),
        "the guarantee in /certificate",
    ),
    "study's text": ("median", lambda file: replace_text(file["study"], "text", "seed = 7", "seed = 8"), '"seed" is 7'),
    "bold ceilings": ("certified", column("certificate/ceiling_rank", lambda k: k + 3 * (k > 0)), "rank tables risk"),
    "bold floors": ("certified", column("certificate/floor_rank", lambda k: np.minimum(k, 1)), "rank tables risk"),
    "timid ceilings": ("certified", column("certificate/ceiling_rank", lambda k: k // 2), "the claimed bound"),
    "impossible ranks": ("certified", column("certificate/floor_rank", lambda k: k + 10**6), "ask for rank"),
    "dropped run": ("certified", drop_a_run, "run is missing"),
    "dropped and renumbered": ("certified", drop_a_run_and_renumber, "has the seed"),
    "bound of a round": ("certified", column("rounds/loss_bound", lambda bounds: bounds / 2), "cannot lead to"),
    "floors of the rounds": ("certified", column("rounds/floor", lambda floors: floors[::-1]), "cannot lead to"),
    "counted": ("certified", column("runs/counted", np.zeros_like), "/runs/counted"),
    "parameters": ("certified", swap_parameters, "not that of its parameters"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edited_log_fails_and_says_why(logs, tmp_path, name):
    kind, edit, finding = EDITS[name]
    with editing(logs[kind], tmp_path / "edited.h5") as file:
        edit(file)
    result = qrace_json("verify", tmp_path / "edited.h5", status=1)
    assert not result["verified"]
    assert finding in "\n".join(result["findings"])
    assert "winner" not in result


def test_the_data_are_those_of_the_study_in_any_spelling(tmp_path):
    studies.write_file(tmp_path / "data.h5", studies.showers())
    block = '[[candidates]]\nfamily = "network"\nlayers = ""\nepochs = 1\n'
    keys = {"loss": "MAE", "shape": 42.0, "scalars": [], "cut": "energy > 2", "test_size": 10.0, "layers_last": False}
    qrace("run", studies.write_study(tmp_path, block, **keys), "--log", tmp_path / "run.h5", "--max-runs", 2)
    qrace("verify", tmp_path / "run.h5")
    with editing(tmp_path / "run.h5", tmp_path / "edited.h5") as file:
        replace_text(file["study"], "settings", '"loss":"mae"', '"loss":"rmse"')
    assert '"loss" of [data] is "rmse"' in qrace_json("verify", tmp_path / "edited.h5", status=1)["findings"][0]


def test_what_is_no_log_is_bad_input(logs, tmp_path):
    assert "check the path" in qrace("verify", tmp_path / "missing.h5", status=2).stderr
    with editing(logs["certified"], tmp_path / "newer.h5") as file:
        file.attrs["format_version"] += 1
    assert "use a newer qrace" in qrace("verify", tmp_path / "newer.h5", status=2).stderr


def test_retraining_gives_an_exact_interval_alone_and_under_mpirun(logs):
    log = logs["certified"]
    before = log.read_bytes()
    alone, together = (
        json.loads(synthetic("verify", log, "--retrain", 300, "--json", ranks=ranks).stdout) for ranks in (None, 3)
    )
    assert alone == together
    test = alone["retrain"]
    assert 250 < test["within"] < test["runs"] == 300
    assert test["interval"] == pytest.approx(list(stats.binomtest(test["within"], 300).proportion_ci(0.95)))
    assert log.read_bytes() == before
    assert synthetic("verify", log, ranks=2).stdout.count("Verified") == 1


def test_retraining_a_mean(logs):
    result = json.loads(synthetic("verify", logs["mean"], "--retrain", 500, "--json").stdout)
    low, high = result["retrain"]["interval"]
    assert low < result["retrain"]["mean"] < high < 1.2
    assert low < result["loss_bound"]


@pytest.mark.parametrize("kind", ["halving", "none_qualifies", "barely_begun"])
def test_retraining_needs_a_bound(logs, kind):
    assert "this race has none" in synthetic("verify", logs[kind], "--retrain", 5, status=2).stderr


def test_retraining_uses_new_seeds_and_exposes_a_trainer_that_has_changed(tmp_path):
    trainer = tmp_path / "train.sh"
    trainer.write_text("echo $1 >> seeds; echo 1\n")
    study = tmp_path / "study.toml"
    study.write_text(
        '[guarantee]\nquantile = 0.5\nrival_quantile = 0.9\n[[candidates]]\nfamily = "command"\n'
        'command = ["sh", "train.sh", "{seed}"]\n'
    )
    qrace("run", study, "--log", tmp_path / "run.h5")
    raced = set((tmp_path / "seeds").read_text().split())
    assert "20 of 20 fresh trainings" in qrace("verify", tmp_path / "run.h5", "--retrain", 20).stdout
    assert len(set((tmp_path / "seeds").read_text().split()) - raced) == 20

    trainer.write_text("echo 2\n")
    assert "retraining contradicts" in qrace("verify", tmp_path / "run.h5", "--retrain", 20, status=1).stdout


def test_retraining_needs_the_same_data_and_back_end(tmp_path, logs):
    network = '[[candidates]]\nfamily = "network"\nlayers = "dense2"\nepochs = 1\n'
    study = studies.write_study(tmp_path, "[guarantee]\nquantile = 0.5\nrival_quantile = 0.9\n" + network)
    data = studies.showers()
    studies.write_file(tmp_path / "data.h5", data)
    qrace("run", study, "--log", tmp_path / "run.h5")
    (tmp_path / "moved").mkdir()
    log = (tmp_path / "run.h5").rename(tmp_path / "moved" / "run.h5")
    assert "data.h5" in qrace("verify", log, "--retrain", 3, status=2).stderr
    assert qrace_json("verify", log, "--retrain", 3, "--study", study)["retrain"]["runs"] == 3

    studies.write_file(tmp_path / "data.h5", data | {"energy": data["energy"] + 1})
    assert "fingerprint" in qrace("verify", log, "--retrain", 3, "--study", study, status=2).stderr
    with editing(logs["certified"], tmp_path / "gpu.h5") as file:
        file["study"].attrs["backend"] = "cuda"
        reseal(file)
    assert "--device cuda" in synthetic("verify", tmp_path / "gpu.h5", "--retrain", 3, status=2).stderr


def example(script, log):
    command = [sys.executable, ROOT / "examples" / "analysis" / script, log]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("kind", ["certified", "loose"])
def test_the_independent_check_agrees(logs, kind):
    done = example("check_certificate.py", logs[kind])
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"risk {qrace_json('verify', logs[kind])['error_probability']:.6g}," in done.stdout


@pytest.mark.parametrize("name", ["bound", "bold floors"])
def test_the_independent_check_can_fail(logs, tmp_path, name):
    with editing(logs["certified"], tmp_path / "edited.h5") as file:
        EDITS[name][1](file)
    done = example("check_certificate.py", tmp_path / "edited.h5")
    assert done.returncode == 1
    assert "FALSE" in done.stdout


def test_pandas_finds_the_winner_and_its_runs(logs):
    winner = qrace_json("report", logs["certified"])["ranking"][0]
    rows = [line.split()[:3] for line in example("summarise.py", logs["certified"]).stdout.splitlines()]
    assert [winner["name"], str(winner["runs"]), str(winner["failed"])] in rows
