"""Real commands on machines that fail, and scripts that are edited."""

import json
import os
import subprocess
import sys

import h5py
import pytest
from program import ROOT, qrace, qrace_json
from races import mpirun

# A level's losses lie within 1% above it, so only level 1 may be certified.
LOSS = 'echo "$1.00$(($2 % 10))"'
TERMS = "[guarantee]\nquantile = 0.7\nrival_quantile = 0.9\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(folder, script, head="", words=()):
    (folder / "t.sh").write_text(f"{script}\n{LOSS}\n")
    command = json.dumps(["sh", "t.sh", "{level}", "{seed}", *words])
    (folder / "s.toml").write_text(f'{TERMS}{head}\n[[candidates]]\nfamily="command"\ncommand={command}\nlevel=[1,2,3]')


def with_a_bad_rank():
    run = ["qrace", "run", "s.toml", "--json"]
    command = [*mpirun(2), *run, ":", "-n", "1", "env", "BAD=1", *run]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_the_best_won(result):
    assert (result["status"], result["parameters"]["level"], result["crashed"]) == ("certified", 1, [])
    assert 1.006 <= result["loss_bound"] <= 1.009
    qrace("verify", "s.log.h5")


@pytest.mark.parametrize("fault", ['[ "$1" = 1 ] && exit 1', "echo nan && exit", "kill -KILL $$"])
def test_a_bad_worker_costs_no_candidate_its_place(folder, fault):
    write(folder, f'[ -n "$BAD" ] && {fault}')
    assert_the_best_won(with_a_bad_rank())


def test_a_candidate_that_fails_at_first_is_tried_again_before_the_end(folder):
    write(folder, '[ "$1" = 1 ] && echo >> calls && [ "$(wc -l < calls)" -le 4 ] && echo "No space left" >&2 && exit 1')
    result = qrace_json("run", "s.toml")
    assert_the_best_won(result)
    assert any("No space left" in caution for caution in result["cautions"])
    subprocess.run([sys.executable, ROOT / "examples/analysis/check_certificate.py", "s.log.h5"], check=True)


def test_a_candidate_that_never_works_is_listed_everywhere(folder):
    write(folder, '[ "$1" = 1 ] && echo "No module named xgboost" >&2 && exit 1')
    result = qrace_json("run", "s.toml")
    assert result["parameters"]["level"] == 2
    assert [(each["parameters"]["level"], "xgboost" in each["cause"]) for each in result["crashed"]] == [(1, True)]
    assert "1 candidate crashed" in result["citation"]
    assert "1 candidate crashed" in qrace("report", "s.log.h5").stdout


def test_crashes_that_ignore_the_seed_are_not_retried_away(folder):
    (folder / "p.py").write_text(
        "import json, os, random, sys\n"
        "for request in map(json.loads, sys.stdin):\n"
        "    level = request['parameters']['level']\n"
        "    crashes = level == 1 and random.random() < 0.5\n"
        "    print(json.dumps({'id': request['id'], **({'error': 'boom'} if crashes else {'loss': level})}))\n"
    )
    command = json.dumps([sys.executable, "-S", "p.py"])
    (folder / "s.toml").write_text(
        f'{TERMS}[[candidates]]\nfamily="command"\ncommand={command}\npersistent=true\nlevel=[1,2]'
    )
    qrace("run", "s.toml", "--max-runs", 20)
    assert qrace_json("run", "s.toml")["parameters"]["level"] == 2
    qrace("verify", "s.log.h5")


def test_a_line_after_the_loss_stops_the_race_and_shows_the_cure(folder):
    write(folder, '[ "$1" = 1 ] && echo 1.0 && echo "[LightGBM] No further splits" && exit')
    assert "json.dumps" in qrace("run", "s.toml", status=2).stderr


def test_an_edited_script_stops_a_resume_until_it_is_accepted(folder):
    write(folder, "")
    qrace("run", "s.toml", "--max-runs", 10)
    for edit in ("# while it races", "# when it has finished"):
        write(folder, edit)
        assert "--accept-changed t.sh" in qrace("run", "s.toml", status=2).stderr
        result = qrace_json("run", "s.toml", "--accept-changed", "./t.sh")
        assert_the_best_won(result)
        assert any("t.sh changed" in caution for caution in result["cautions"])
        assert qrace_json("run", "s.toml")["loss_bound"] == result["loss_bound"]
    assert "names that file" in qrace("run", "s.toml", "--accept-changed", "s.toml", status=2).stderr


def test_a_script_that_is_edited_during_the_race_stops_it(folder):
    write(folder, 'echo >> calls; [ "$(wc -l < calls)" = 12 ] && echo "sleep 0.2; echo 0.5" > new && mv new t.sh')
    assert "has changed during the race" in qrace("run", "s.toml", status=2).stderr
    with h5py.File("s.log.h5") as file:
        assert min(file["runs/loss"]) >= 1


def test_files_that_the_trainer_writes_may_change_and_its_inputs_may_not(folder):
    write(
        folder, "echo $2 >> old.log; echo $2 > new.json", words=["--log=old.log", "new.json", "--config=my cuts.yaml"]
    )
    for name in ("old.log", "my cuts.yaml"):
        (folder / name).write_text("1")
    qrace("run", "s.toml", "--max-runs", 10)
    assert_the_best_won(qrace_json("run", "s.toml"))
    (folder / "my cuts.yaml").write_text("2")
    assert "my cuts.yaml" in qrace("run", "s.toml", status=2).stderr


def test_a_trainers_tokens_and_escapes_reach_no_output(folder):
    write(
        folder,
        r"""[ "$1" = 2 ] && [ $(($2 % 2)) = 0 ] || [ "$1" = 3 ] && printf '\033[2J%s' "$API_TOKEN" >&2 && exit 1""",
    )
    done = qrace("run", "s.toml", env=os.environ | {"API_TOKEN": "made-up-123456"})
    assert "***" in done.stderr
    for text in (done.stderr, done.stdout, (folder / "s.log.h5").read_text("latin-1")):
        assert "made-up-123456" not in text and "\033[2J" not in text
