import json

import landscapes
import pytest
from program import ROOT, qrace, qrace_json


def write_table(folder, kind, candidates=None):
    file = folder / f"{kind}.csv"
    with file.open("w") as stream:
        landscapes.write_table(stream, kind, 1, candidates)
    return file


def write_study(folder, terms=""):
    """Three candidates whose loss is always their `x`."""
    file = folder / "study.toml"
    block = 'family = "command"\ncommand = ["echo", "{x}"]\nown_randomness = true\nx = [3, 1, 2]\n'
    file.write_text(f"{terms}\n[[candidates]]\n{block}")
    return file


def test_slots_change_the_makespan_and_not_the_race(tmp_path):
    table = write_table(tmp_path, "spread", 200)
    alone, wide = (qrace_json("replay", table, "--repeats", 5, "--slots", slots)["races"] for slots in (1, 64))
    for one, other in zip(alone, wide, strict=True):
        assert one["status"] == "certified"
        assert one["makespan"] == one["runs_trained"] == one["runs"]
        assert other["runs"] / 64 <= other["makespan"] < other["runs"] / 16
        assert all(one[key] == other[key] for key in ("winner", "loss_bound", "runs", "rounds"))
    assert len({race["runs"] for race in alone}) > 1
    assert qrace_json("replay", table, "--repeats", 5, "--seed", 2)["races"] != alone


def test_wrong_certificates_are_counted_against_the_table(tmp_path):
    result = qrace_json("replay", write_table(tmp_path, "needle"), "--repeats", 300)
    dropped_the_best = [race["loss_bound"] > 1.01 for race in result["races"]]
    assert [race["wrong"] for race in result["races"]] == dropped_the_best
    assert 0 < result["summary"]["wrong"] == sum(dropped_the_best) <= 27
    assert result["summary"]["lower_bound"] < result["summary"]["mean_runs"]


def test_a_budget_leaves_a_partial_result(tmp_path):
    (race,) = qrace_json("replay", write_table(tmp_path, "diverging"), "--max-runs", 120)["races"]
    assert (race["status"], race["runs"], race["loss_bound"]) == ("budget", 120, None)


def test_flags_set_the_terms(tmp_path):
    table = write_table(tmp_path, "negative")
    flags = ["--quantile", "0.8", "--tight-bound", "false", "--target-loss", "-5", "--rule", "lockstep"]
    result = qrace_json("replay", table, *flags)
    assert (result["guarantee"]["rival_quantile"], result["guarantee"]["tight_bound"]) == (0.85, False)
    assert (result["races"][0]["status"], result["races"][0]["winner"]) == ("none_qualifies", None)
    assert "about this table" in qrace("replay", table).stdout
    assert "certifies nothing" in qrace("replay", table, "--rule", "halving", "--criterion", "max").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--criterion", "max"], "Ask for a high quantile"),
        (["--criterion", "mean"], "Set loss_cap"),
        (["--rival-quantile", "0.5"], "--rival-quantile: "),
        (["--rival-quantile", "0.9"], "--max-runs"),
        (["--confidence", "high"], "--confidence: "),
        (["--slots", "0"], "--slots"),
    ],
)
def test_bad_terms_name_the_cure(tmp_path, flags, message):
    assert message in qrace("replay", write_table(tmp_path, "ties"), *flags, status=2).stderr


def test_a_log_replays_on_its_own_terms(tmp_path):
    study = write_study(tmp_path, "[guarantee]\nquantile = 0.5\nrival_quantile = 0.8")
    live = qrace_json("run", study, "--log", tmp_path / "run.h5")
    (again,) = qrace_json("replay", tmp_path / "run.h5")["races"]
    assert all(again[key] == live[key] for key in ("status", "winner", "loss_bound", "runs", "rounds"))
    assert qrace_json("replay", tmp_path / "run.h5", "--quantile", 0.9)["guarantee"]["rival_quantile"] == 0.95

    qrace("run", study, "--log", tmp_path / "short.h5", "--max-runs", 2)
    done = qrace("replay", tmp_path / "short.h5", "--json")
    assert json.loads(done.stdout)["summary"]["candidates"] == 2
    assert "leaving out 1 candidate" in done.stderr


def test_plan_brackets_the_race_and_grows_as_the_terms_tighten(tmp_path):
    study = write_study(tmp_path)
    plan = qrace_json("plan", study)
    runs = plan["runs"]
    assert plan["candidates"] == 3
    assert runs["lower_bound"]["easiest"] < runs["least"] <= runs["likely"] <= runs["most"]
    assert runs["least"] <= qrace_json("run", study, "--log", tmp_path / "run.h5")["runs"] <= runs["most"]
    assert all(row["runs"]["most"] > runs["most"] for row in plan["tighter"] if "tolerance" not in row["change"])
    assert f"{runs['most']:,}" in qrace("plan", study).stdout


def test_plan_knows_the_cost_of_a_fixed_design(tmp_path):
    study = write_study(tmp_path, '[race]\nrule = "exhaustive"\ninstances = 7')
    assert qrace_json("plan", study)["runs"]["most"] == 21
    assert "21 trainings" in qrace("plan", study).stdout


def test_the_shipped_table_of_real_losses_is_certified():
    summary = qrace_json("replay", ROOT / "examples" / "losses.csv", "--repeats", 20)["summary"]
    assert (summary["candidates"], summary["statuses"]) == (240, {"certified": 20})
    assert summary["wrong"] <= 3


def test_optunas_own_export_is_replayed_without_its_pruned_trials(tmp_path):
    optuna = pytest.importorskip("optuna")

    def objective(trial):
        width, seed = trial.suggest_int("width", 1, 2), trial.suggest_int("seed", 0, 4)
        if (width, seed) == (2, 0):
            trial.report(9.0, 0)
            raise optuna.TrialPruned
        return 1 / width + seed / 1000

    study = optuna.create_study(sampler=optuna.samplers.BruteForceSampler(seed=1))
    study.optimize(objective)
    study.trials_dataframe().to_csv(table := tmp_path / "trials.csv")
    assert '"params_seed", "params_width", "state"' in qrace("replay", table, status=2).stderr
    result = qrace_json("replay", table, "--candidate-columns", "params_*", "--loss-column", "value")
    assert (result["summary"]["candidates"], result["races"][0]["winner"]) == (2, "2")
    assert "PRUNED" in result["table_notes"][0]
