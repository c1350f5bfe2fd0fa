"""The hold-out, the winner's confirmation on it, and the leaks that would make either untrue."""

import json
import os
import shutil
import signal
import subprocess
import zlib

import h5py
import logs
import numpy as np
import pytest
import races
from program import qrace, qrace_json
from studies import load, probe, refusal, write_file, write_study

NOISE = 0.5
LOOSE = "[guarantee]\ntolerance = 0.2\n"
NETWORK = '[[candidates]]\nfamily = "network"\nlayers = ""\nepochs = 8\nlearning_rate = [1e-5, 0.05]\n'


def table(count, seed=0):
    """No model can beat an rmse of NOISE on new events."""
    random = np.random.default_rng(seed)
    cells = random.random((count, 4), dtype="f4")
    return {"deposits": cells, "energy": (cells @ [4, 3, 2, 1] + random.normal(0, NOISE, count)).astype("f4")}


def small_race(folder, race="", candidates=NETWORK, count=12000, **data):
    write_file(folder / "data.h5", table(count) | {"weight": np.linspace(0, 2, count)})
    keys = {"train_size": 400, "test_size": 300} | data
    return write_study(folder, f"{LOOSE}[race]\n{race}\n{candidates}", **keys), folder / "run.h5"


def records(log, kind):
    with h5py.File(log) as file:
        rows = zip(file["records/kind"].asstr()[:], file["records/body"].asstr()[:], strict=True)
        return [json.loads(body) for name, body in rows if name == kind]


def statement(result):
    return next(line["text"] for line in result["statements"] if line["label"] == "new events")


@pytest.mark.parametrize(
    ("count", "keys", "sizes"),
    [
        (4000, {}, (800, 600, 2080)),
        (4000, {"train_size": 2900}, (800, 300, 2900)),
        (4000, {"train_size": 3100}, (800, 0, 3100)),
        (4000, {"holdout_size": 0}, (800, 0, 2560)),
        (4000, {"rest": NETWORK + "train_size = [100, 2950]"}, (800, 250, 2360)),
        (1000, {}, (200, 0, 640)),
        (150_000, {}, (20_000, 20_000, 88_000)),
    ],
)
def test_the_default_holdout_never_takes_from_declared_sizes(tmp_path, count, keys, sizes):
    write_file(tmp_path / "data.h5", table(count))
    data = probe(write_study(tmp_path, **keys))["settings"]["data"]
    assert (data["test_size"], data["holdout_size"], data["train_size"]) == sizes


def test_the_winner_is_confirmed_once_and_alike_on_any_ranks(tmp_path):
    study, log = small_race(tmp_path)
    result = qrace_json("run", study, "--log", log)
    found = result["new_events"]
    assert (found["candidate"], found["events"], found["proven"]) == (result["winner"], 1800, True)
    assert NOISE < found["loss_bound"] < 1.2 * found["estimate"] and found["estimate"] < found["loss_bound"]
    assert "1,800 hold-out events" in statement(result) and "1,800 hold-out events" in result["citation"]
    bounds = sorted(bound for body in records(log, "confirmation_runs") for bound in body["bound"])
    assert len(bounds) == found["trainings"] >= 100
    assert found["loss_bound"] == bounds[-records(log, "confirmation")[0]["rank"]]

    before = log.read_bytes()
    assert qrace_json("run", study, "--log", log)["new_events"] == found and log.read_bytes() == before
    assert qrace_json("run", study, "--log", tmp_path / "mpi.h5", ranks=3)["new_events"] == found
    assert qrace_json("verify", log)["verified"]

    with h5py.File(log, "r+") as file:
        row = list(file["records/kind"].asstr()[:]).index("new_events")
        body = json.dumps(found | {"loss_bound": 0.4})
        file["records/body"][row] = body
        file["records/body_checksum"][row] = zlib.crc32(body.encode())
        logs.reseal(file)
    assert "bound for new events is logged as 0.4" in qrace("verify", log, status=1).stdout


def test_a_killed_confirmation_resumes_to_the_same_result(tmp_path):
    study, log = small_race(tmp_path, "confirm_runs = 400", NETWORK.replace("epochs = 8", "epochs = 200"))
    command = ["qrace", "run", study, "--log", log, "--trainers", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as race:
        races.wait_for(lambda: any(b"confirmation_runs" in part.read_bytes() for part in races.segments(log)))
        race.send_signal(signal.SIGKILL)
    stopped = qrace_json("status", log)
    assert stopped["new_events"] is None and "finish the winner's confirmation" in statement(stopped)
    resumed = qrace_json("run", study, "--log", log)["new_events"]
    assert sum(len(body["number"]) for body in records(log, "confirmation_runs")) == 400
    assert resumed == qrace_json("run", study, "--log", tmp_path / "whole.h5")["new_events"]


def test_a_new_winner_on_a_used_holdout_is_not_proven(tmp_path):
    study, log = small_race(tmp_path, "confirm_runs = 40", NETWORK.replace("0.05]", "2e-5]"))
    first = qrace_json("run", study, "--log", log)["new_events"]
    study.write_text(study.read_text().replace("2e-5]", "2e-5, 0.05]"))
    result = qrace_json("run", study, "--log", log, "--extend")
    second = result["new_events"]
    assert first["proven"] and not second["proven"] and first["candidate"] != second["candidate"] == result["winner"]
    assert "not proven" in statement(result) and qrace_json("verify", log)["verified"]


def test_without_a_confirmation_the_verdict_names_its_events_and_one_can_follow(tmp_path):
    study, log = small_race(tmp_path, "confirm_runs = 0", weight="weight", max_weight=4)
    result = qrace_json("run", study, "--log", log)
    assert result["new_events"] is None and "300 test events" in result["citation"]
    study.write_text(study.read_text().replace("confirm_runs = 0", "confirm_runs = 20"))
    assert "needs at least 36" in qrace("run", study, "--log", log, status=2).stderr
    study.write_text(study.read_text().replace("confirm_runs = 20", "confirm_runs = 40"))
    found = qrace_json("run", study, "--log", log)["new_events"]
    assert (found["trainings"], found["max_weight"]) == (40, 4) and 380 < found["events"] < 520


def test_a_small_file_gets_no_holdout_and_the_verdict_says_so(tmp_path):
    study, log = small_race(tmp_path, count=1000)
    result = qrace_json("run", study, "--log", log)
    assert result["new_events"] is None and "300 test events" in statement(result) and "has 0" in statement(result)


def test_a_formula_that_beats_the_winner_is_a_caution(tmp_path):
    cells = table(1000)["deposits"]
    write_file(tmp_path / "data.h5", {"deposits": cells, "energy": 3 * cells.sum(axis=1)})
    result = qrace_json("run", write_study(tmp_path, LOOSE + NETWORK), "--log", tmp_path / "run.h5")
    assert any("plain formula" in caution and "sum of the cells" in caution for caution in result["cautions"])


def test_repeated_events_stay_on_one_side(tmp_path):
    copies = np.random.default_rng(2).integers(1, 9, 500)
    original = np.random.default_rng(3).permutation(np.repeat(np.arange(500), copies))
    write_file(tmp_path / "data.h5", {name: values[original] for name, values in table(500).items()})
    data = load(tmp_path, test_size=401, holdout_size=300)
    pool, test, holdout = (set(original[data[part]]) for part in ("pool", "test", "holdout"))
    assert len(pool) + len(test) + len(holdout) == len(pool | test | holdout) == 500
    assert (len(data["test"]), len(data["holdout"]), len(data["pool"])) == (401, 300, len(original) - 701)


def test_events_that_are_alike_by_chance_are_split_like_any(tmp_path):
    cells = np.random.default_rng(4).choice([-0.7, 1.3], (2000, 3))
    write_file(tmp_path / "data.h5", {"deposits": cells, "energy": cells.sum(axis=1)})
    data = load(tmp_path)
    assert len(data["test"]) == 400 and len(np.unique(cells[data["test"]], axis=0)) == 8


def test_a_test_file_with_training_events_is_refused(tmp_path):
    events, fresh = table(300), table(100, seed=1)
    write_file(tmp_path / "data.h5", events)
    shutil.copy(tmp_path / "data.h5", tmp_path / "copy.h5")
    os.link(tmp_path / "data.h5", tmp_path / "link.h5")
    write_file(tmp_path / "fresh.h5", fresh)
    write_file(tmp_path / "one.h5", {name: np.concatenate([fresh[name], events[name][7:8]]) for name in events})
    assert len(load(tmp_path, test_path="fresh.h5")["test"]) == 100
    for name in ("copy.h5", "link.h5"):
        assert "holds 300 events" in refusal(tmp_path, test_path=name)
    message = refusal(tmp_path, test_path="one.h5")
    assert "event 100 of" in message and "event 7 of" in message


def test_a_target_among_the_inputs_is_refused_under_any_name(tmp_path):
    events = table(300)
    label = np.where(events["energy"] > 5, 22, 11)
    write_file(tmp_path / "data.h5", events | {"all": np.c_[events["deposits"], events["energy"]], "id": label})
    assert '"scalars" equals the target' in refusal(tmp_path, scalars="energy")
    assert '"inputs" equals the target' in refusal(tmp_path, inputs="all")
    assert '"scalars" equals the target' in refusal(tmp_path, scalars="id", target="id", loss="logistic")
