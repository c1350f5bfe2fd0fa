"""Races of real networks on the example showers."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path

import h5py
import pytest
from logs import counted_losses
from program import SHOWERS, qrace, qrace_json
from races import certificate, mpirun, racing, ranks_of, stored_results, wait_for

STUDY = """
[data]
path = "showers.h5"
inputs = "deposits"
target = "energy"
loss = "relative_rmse"
train_size = 128
test_size = 128

[guarantee]
criterion = "median"
rival_quantile = 0.8
tolerance = 0.1

[[candidates]]
family = "network"
layers = ["conv4 pool2 +sum dense4", "dense4"]
learning_rate = [0.001, 0.03]
epochs = 2
"""


@pytest.fixture
def study(tmp_path):
    shutil.copy(SHOWERS, tmp_path)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def test_losses_are_the_same_to_the_bit_on_any_ranks(study):
    logs = {ranks: study.with_name(f"{ranks}.h5") for ranks in (None, 2, 5)}
    alone, *others = (certificate(qrace("run", study, "--log", logs[n], "--json", ranks=n).stdout) for n in logs)
    assert alone["status"] == "certified"
    assert others == [alone, alone]
    assert counted_losses(logs[None]) == counted_losses(logs[2]) == counted_losses(logs[5])


def spoil_an_event(study):
    with h5py.File(study.with_name("showers.h5"), "r+") as file:
        file["energy"][1043] = 0


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            lambda study: study.write_text(STUDY.replace("learning_rate", "learning_rte")),
            ["study.toml:18", "learning_rte", 'did you mean "learning_rate"'],
        ),
        (lambda study: study.write_text(STUDY.replace('"energy"', '"enrgy"')), ["showers.h5", "enrgy", '"energy"']),
        (spoil_an_event, ["showers.h5", '"energy" is 0 at event 1043', "rmse"]),
    ],
    ids=["key", "dataset", "value"],
)
def test_mistake_ends_every_rank_with_one_message(study, spoil, words):
    spoil(study)
    command = [*mpirun(4), "sh", "-c", 'qrace run study.toml; echo "exit $?"']
    done = subprocess.run(command, cwd=study.parent, capture_output=True, text=True, timeout=60, check=False)
    assert done.stdout.split("\n")[:-1] == ["exit 2"] * 4
    assert done.stderr.count("qrace: ") == 1
    assert all(word in done.stderr for word in words), done.stderr
    assert sorted(path.name for path in study.parent.iterdir()) == ["showers.h5", "study.toml"]


def test_resume_refuses_other_data_and_another_back_end(study):
    log = study.with_name("run.h5")
    qrace("run", study, "--log", log, "--max-runs", "4")
    assert "--device cpu" in qrace("run", study, "--log", log, "--device", "torch-cpu", status=2).stderr
    with h5py.File(study.with_name("showers.h5"), "r+") as file:
        file["deposits"][7, 7, 7] += 1
    assert "values in its [data]" in qrace("run", study, "--log", log, status=2).stderr


def shared_segments(process):
    """The size of each System V segment that it maps, by id."""
    rows = [line.split() for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines() if "SYSV" in line]
    sizes = Counter()
    for row in rows:
        begin, end = row[0].split("-")
        sizes[row[4]] += int(end, 16) - int(begin, 16)
    return sizes


def test_a_nodes_workers_share_one_copy_of_the_data(study):
    study.write_text(STUDY.replace("epochs = 2", "epochs = 500"))
    log = study.with_name("run.h5")
    with racing(study, log, launcher=mpirun(4), program="qrace") as race:
        wait_for(lambda: stored_results(log))
        coordinator, *workers = map(shared_segments, ranks_of(race))
    assert not coordinator
    assert workers == [workers[0]] * 3
    assert sum(workers[0].values()) == pytest.approx(40_000 * 226 * 4, rel=0.02)


def test_data_may_move_during_a_race(study):
    log = study.with_name("run.h5")
    qrace("run", study, "--log", log, "--max-runs", "4")
    study.with_name("showers.h5").rename(study.with_name("moved.h5"))
    study.write_text(STUDY.replace("showers.h5", "moved.h5"))
    assert qrace_json("run", study, "--log", log)["status"] == "certified"

    study.with_name("moved.h5").rename(study.with_name("showers.h5"))
    study.write_text(STUDY)
    assert "--study" in qrace("verify", log, "--retrain", "3", status=2).stderr
    assert qrace_json("verify", log, "--retrain", "3", "--study", study)["retrain"]["runs"] == 3
