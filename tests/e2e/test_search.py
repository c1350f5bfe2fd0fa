"""Races over sampled spaces, races that change, and races with more than one answer."""

import json
import shutil
import subprocess
import sys

import h5py
import pytest
import races
from program import ROOT, SHOWERS, qrace_json, synthetic

CONTINUOUS = """[guarantee]
top_share = 0.05
[[candidates]]
family = "synthetic"
level = { from = 1, to = 100, log = true }
spread = [0.01, 0.02]
diverging = { from = 0, to = 0.5, when = "spread > 0.015" }
exclude = "level > 50"
"""


def run(study, *options, log=None, **keys):
    log = log or study.with_suffix(".h5")
    result = json.loads(synthetic("run", study, "--log", log, "--json", *options, **keys).stdout)
    assert qrace_json("verify", log)["verified"]
    return result


def refusal(study, *options):
    return synthetic("run", study, "--log", study.with_suffix(".h5"), *options, status=2).stderr


def written(folder, text):
    study = folder / "study.toml"
    study.write_text(text)
    return study


def seeds(log):
    with h5py.File(log) as file:
        return set(file["runs/seed"][:])


def checked_independently(log):
    return (
        subprocess.run([sys.executable, ROOT / "examples/analysis/check_certificate.py", log], check=False).returncode
        == 0
    )


def test_a_shortlist_or_another_quantile_meets_new_seeds(tmp_path):
    found = []
    for number, (head, level) in enumerate(
        [("", [1, 2]), ("", [2, 1]), ("", [1]), ("[guarantee]\nquantile = 0.8", [1, 2])]
    ):
        study = races.write_study(tmp_path, head=head, level=level, spread=0.1, diverging=0)
        run(study, "--max-runs", 4, log=tmp_path / f"{number}.h5")
        found.append(seeds(tmp_path / f"{number}.h5"))
    assert len(found[0] & found[1]) >= 4
    assert not found[0] & (found[2] | found[3])


def test_a_continuous_space_ends_the_same_however_it_is_run(tmp_path):
    study = written(tmp_path, CONTINUOUS)
    result = run(study)
    assert (result["status"], result["space"], result["proposals"]) == ("certified", None, 50)
    assert "less than 5% of the space" in result["citation"]
    assert result["parameters"]["level"] < 1.1
    assert checked_independently(tmp_path / "study.h5")
    with h5py.File(tmp_path / "study.h5") as file:
        points = [json.loads(text) for text in file["candidates/parameters"][:]]
    assert all(point["level"] <= 50 and (point["spread"] == 0.02 or point["diverging"] == 0) for point in points)

    for budget in (40, result["candidates"] - 30):
        assert run(study, "--max-runs", budget, log=tmp_path / "parts.h5")["status"] == "budget"
    resumed = run(study, log=tmp_path / "parts.h5", ranks=3)
    assert [resumed[key] for key in ("winner", "runs", "loss_bound")] == [
        result[key] for key in ("winner", "runs", "loss_bound")
    ]


def test_a_space_that_cannot_be_listed_defaults_to_the_top_percent(tmp_path):
    huge = "level = { from = 1, to = 2, count = 2000 }\nspread = { from = 0.01, to = 0.02, count = 2000 }"
    study = written(tmp_path, f'[[candidates]]\nfamily = "synthetic"\n{huge}')
    assert run(study, "--max-runs", 10)["guarantee"]["top_share"] == 0.01
    study.write_text("[guarantee]\ntop_share = 0\n" + study.read_text())
    assert "4,000,000 candidates" in refusal(study)


def test_a_candidate_that_is_drawn_often_races_once(tmp_path):
    study = written(tmp_path, CONTINUOUS + '[[candidates]]\nfamily = "synthetic"\nlevel = 0.5\n')
    assert run(study)["parameters"]["level"] == 0.5
    assert checked_independently(tmp_path / "study.h5")
    with h5py.File(tmp_path / "study.h5") as file:
        assert json.loads(file["study"].attrs["groups"])[0]["repeats"] == 1


def test_a_resume_may_tighten_the_terms_and_keeps_its_runs(tmp_path):
    before = run(races.write_study(tmp_path, head="[guarantee]\ntolerance = 0.2"))
    trained = races.stored_results(tmp_path / "study.h5")
    after = run(races.write_study(tmp_path, head="[guarantee]\ntolerance = 0"))
    assert after["runs"] > before["runs"]
    assert after["loss_bound"] <= after["floor"]
    assert trained.items() <= races.stored_results(tmp_path / "study.h5").items()
    assert run(races.write_study(tmp_path, head="[guarantee]\ntarget_loss = 0.5"))["status"] == "none_qualifies"
    assert "guarantee.quantile" in refusal(races.write_study(tmp_path, head="[guarantee]\nquantile = 0.8"))


@pytest.mark.parametrize("head", ["", "[guarantee]\ntop_share = 0.3", '[race]\nrule = "lockstep"'])
@pytest.mark.parametrize("options", [(), ("--max-runs", 15)])
def test_an_extension_can_bring_a_new_winner(tmp_path, head, options):
    before = run(races.write_study(tmp_path, head=head), *options)
    study = races.write_study(tmp_path, head=head)
    study.write_text(study.read_text() + '[[candidates]]\nfamily = "synthetic"\nlevel = [0.5, 3]\n')
    assert "--extend" in refusal(study)
    after = run(study, "--extend")
    assert (after["status"], after["parameters"]["level"], after["confidence"]) == ("certified", 0.5, 0.95)
    assert after["candidates"] == before["candidates"] + 2
    assert run(study) == after
    assert checked_independently(tmp_path / "study.h5")


def test_a_continuous_space_is_extended_by_a_block(tmp_path):
    run(written(tmp_path, CONTINUOUS))
    assert "keep its block" in refusal(written(tmp_path, CONTINUOUS.replace("from = 1,", "from = 0.5,")), "--extend")
    study = written(tmp_path, CONTINUOUS + '[[candidates]]\nfamily = "synthetic"\nlevel = { from = 0.5, to = 1 }\n')
    assert run(study, "--extend")["parameters"]["level"] < 0.6


def test_winners_and_the_cheapest(tmp_path):
    head = '[guarantee]\nwinners = 3\ncheapest = "seconds"\nslack = 0.3'
    blocks = [(1, 3e-9), (1.2, 2e-9), (1.1, 4e-9), (1.5, 1e-9)]
    text = "".join(
        f'\n[[candidates]]\nfamily = "synthetic"\nlevel = {a}\nseconds = {b}\nspread = 0.01' for a, b in blocks
    )
    result = run(written(tmp_path, head + text))
    assert [place["parameters"]["level"] for place in result["places"]] == [1, 1.1, 1.2]
    assert result["cheapest"]["parameters"]["level"] == 1.2
    assert "top_share" in refusal(written(tmp_path, head + "\ntop_share = 0.1" + text))
    assert "proposals" in refusal(written(tmp_path, head + "\n[race]\nproposals = 5" + text))


def test_the_coin_passes_an_independent_check(tmp_path):
    levels = "level = { from = 1, to = 100, count = 1500 }"
    run(written(tmp_path, f'[[candidates]]\nfamily = "synthetic"\nspread = 0.001\n{levels}'))
    with h5py.File(tmp_path / "study.h5") as file:
        assert 400 < (file["candidates/runs"][:] == 1).sum() < 700
    assert checked_independently(tmp_path / "study.h5")


def test_extending_a_race_without_a_reserve_states_the_larger_risk(tmp_path):
    log = shutil.copy(ROOT / "tests/stored/finished-1.h5", tmp_path)
    (tmp_path / "showers.h5").symlink_to(SHOWERS)
    before = seeds(log)
    study = written(
        tmp_path, (ROOT / "tests/stored/race-1.toml").read_text().replace("0.001, 0.03", "0.001, 0.03, 1e-5")
    )
    result = qrace_json("run", study, "--log", log, "--extend")
    assert (result["status"], result["candidates"], result["confidence"]) == ("certified", 6, 0.945)
    assert "94.5% confidence" in result["headline"]
    assert before < seeds(log)
    assert qrace_json("verify", log)["verified"]
