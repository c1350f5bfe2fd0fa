"""qrace compare: on fresh trainings, on a table, and on machines that fail."""

import json

import pytest
from logs import make_log
from program import qrace, qrace_json, synthetic


def names_by(key, log):
    return {row["parameters"][key]: row["name"] for row in qrace_json("report", log)["ranking"]}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return make_log(tmp_path_factory.mktemp("race"), level=[1, 1.0001, 1.5], spread=0.05, diverging=0.01)


def compare(log, *arguments, **options):
    return json.loads(synthetic("compare", log, *arguments, "--json", **options).stdout)


def test_a_clear_win_is_the_same_on_any_ranks_and_leaves_the_log_alone(log):
    names, before = names_by("level", log), log.read_bytes()
    alone = compare(log, names[1.5], names[1][:6])
    assert (alone["verdict"], alone["favourite"]) == ("better", names[1])
    assert alone["candidates"][1]["high"] < alone["candidates"][0]["low"]
    assert compare(log, names[1.5], names[1], ranks=3) == alone
    assert compare(log, names[1.5], names[1], "--seed", 2)["candidates"] != alone["candidates"]
    assert log.read_bytes() == before


def test_twins_tie_and_a_budget_leaves_it_open(log):
    names = names_by("level", log)
    assert compare(log, names[1], names[1.0001])["verdict"] == "tie"
    assert synthetic("compare", log, "winner", names[1.5], "--max-runs", 20).stdout.startswith("Undecided between")


def test_bad_names_are_refused(log):
    name = names_by("level", log)[1]
    assert "name two candidates" in synthetic("compare", log, name, name, status=2).stderr
    assert 'no candidate "?"' in synthetic("compare", log, name, "?", status=2).stderr
    assert "opposite" in synthetic("compare", log, name, "winner", "--direction", "maximize", status=2).stderr


@pytest.mark.parametrize(("direction", "best"), [("minimize", "low"), ("maximize", "high")])
def test_a_table_is_compared_in_either_direction(tmp_path, direction, best):
    rows = [f"{name},{least + row / 1000}\n" for name, least in (("low", 0.5), ("high", 0.8)) for row in range(50)]
    (tmp_path / "table.csv").write_text("candidate,auc\n" + "".join(rows))
    result = qrace_json("compare", tmp_path / "table.csv", "low", "high", "--loss-column=auc", "--direction", direction)
    assert (result["verdict"], result["favourite"]) == ("better", best)
    assert 0.5 <= result["candidates"][0]["low"] <= result["candidates"][0]["high"] < 0.55


def command_race(folder, fault):
    """A race of a good and a poor candidate. After it, every training begins with the shell's commands `fault`."""
    script = f"echo $2 >> seeds; if [ -e faulty ]; then {fault}; fi; echo $1.$2"
    command = json.dumps(["sh", "-c", script, "sh", "{level}", "{seed}"])
    (folder / "study.toml").write_text(
        f'[guarantee]\ncriterion = "median"\n[[candidates]]\nfamily = "command"\nlevel = [1, 5]\ncommand = {command}\n'
    )
    qrace("run", "study.toml", "--log", "run.h5", "--max-runs", 10, cwd=folder)
    (folder / "faulty").touch()
    names = names_by("level", folder / "run.h5")
    return folder / "run.h5", names[1], names[5]


def test_the_trainings_have_seeds_that_the_race_never_had(tmp_path):
    race = command_race(tmp_path, ":")
    raced = set((tmp_path / "seeds").read_text().split())
    (tmp_path / "seeds").unlink()
    runs = qrace_json("compare", *race)["runs"]
    assert len(set((tmp_path / "seeds").read_text().split()) - raced) >= runs


def test_a_passing_fault_does_not_count_against_the_good_candidate(tmp_path):
    race = command_race(tmp_path, "[ $1 = 1 ] && [ $(ls | grep -c once) -lt 8 ] && mkdir once$2 && exit 1; :")
    result = qrace_json("compare", *race)
    assert result["favourite"] == race[1]
    assert result["candidates"][0]["failed"] == 0 < result["candidates"][0]["passed_on_repeat"]
    assert "passed when repeated" in result["cautions"][0]


def test_a_worker_that_gives_only_nan_changes_nothing(tmp_path):
    race = command_race(tmp_path, '[ -n "$BROKEN" ] && echo nan && exit; :')
    arguments = ["compare", *race, "--json"]
    done = qrace(*arguments, ":", "-n", 1, "env", "BROKEN=1", "qrace", *arguments, ranks=2)
    assert "rank 2" in done.stderr
    assert json.loads(done.stdout) == qrace_json("compare", *race)
