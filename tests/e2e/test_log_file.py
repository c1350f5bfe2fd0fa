"""Edits to a log show, and a journal gives results only to the runs that made them."""

import json
import shutil
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import studies
from logs import editing, make_log, replace_text, reseal, rewrite
from program import ROOT, SHOWERS, qrace, qrace_json, synthetic
from races import finish, racing, segments, stored_results, wait_for, write_study

NETWORKS = '[[candidates]]\nfamily = "network"\nlayers = "dense{w}"\nw = [4, 8]\nepochs = 1\n'


@pytest.fixture(scope="module")
def network_log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    studies.write_file(folder / "data.h5", studies.showers())
    qrace("run", studies.write_study(folder, NETWORKS), "--log", folder / "run.h5", "--max-runs", 4)
    return folder / "run.h5"


def set_data(key, value):
    def edit(file):
        settings = json.loads(file["study"].attrs["settings"])
        settings["data"][key] = value
        file["study"].attrs["settings"] = json.dumps(settings)

    return edit


def findings_after(edit, log, folder):
    with editing(log, folder / "edited.h5") as file:
        edit(file)
    return qrace_json("verify", folder / "edited.h5", status=1)["findings"]


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        (set_data("loss", "relative_rmse"), "/study/settings"),
        (set_data("cut", ["energy > 3"]), "/study/settings"),
        (lambda file: replace_text(file["study"], "text", "[4, 8]", "[4, 8, 16]"), "/study/text"),
        (lambda file: rewrite(file, "candidates/axes", lambda axes: axes[::-1]), "/candidates/axes"),
        (lambda file: rewrite(file, "candidates/weights", lambda weights: weights // 2), "/candidates/weights"),
        (lambda file: rewrite(file, "runs/seconds", lambda seconds: seconds + 1), "/runs/seconds"),
    ],
)
def test_verify_names_what_was_edited(network_log, tmp_path, edit, path):
    expected = f"{path} was changed after the log was written: its seal is broken"
    assert expected in findings_after(edit, network_log, tmp_path)


def test_seals_are_as_documented_and_cannot_be_left_out(network_log, tmp_path):
    with editing(network_log, tmp_path / "same.h5") as file:
        file["seals/checksum"][:] = 0
        reseal(file)
        file["my notes"] = [1, 2]
    assert qrace_json("verify", tmp_path / "same.h5")["verified"]
    assert "/seals is missing" in findings_after(lambda file: file.pop("seals"), network_log, tmp_path)[0]


def test_an_edit_to_a_default_of_format_1_shows(tmp_path):
    findings = findings_after(set_data("cut", ["energy > 3"]), ROOT / "tests/stored/finished-1.h5", tmp_path)
    assert findings == ['"cut" of [data] is ["energy > 3"] in the log, and the study\'s text does not set it']


def test_a_resume_does_not_seal_an_edit_in(tmp_path):
    with editing(make_log(tmp_path, "barely_begun"), tmp_path / "edited.h5") as file:
        file["runs/loss"][0] = 0.1
    done = synthetic("run", tmp_path / "study.toml", "--log", tmp_path / "edited.h5", status=2)
    assert "/runs/loss was changed" in done.stderr


def test_the_log_of_a_race_that_maximises_holds_scores(tmp_path):
    study = write_study(tmp_path, head='[guarantee]\ndirection = "maximize"', level=[1, 2], spread=0.01)
    finish(study, tmp_path / "run.h5")
    with h5py.File(tmp_path / "run.h5") as file:
        scores, failed = file["runs/loss"][:], file["runs/ending"][:] != 0
        bound, winner = (file["certificate"].attrs[name] for name in ("loss_bound", "winner"))
        assert set(scores[failed]) == {-np.inf}
        assert scores[~failed].min() > 0.9
        assert 1.9 < bound == file["candidates/ceiling"][winner] == file["rounds/loss_bound"][-1]
    assert qrace_json("verify", tmp_path / "run.h5")["verified"]


@pytest.fixture
def killed(tmp_path):
    study, log = write_study(tmp_path, seconds=0.005), tmp_path / "run.h5"
    with racing(study, log):
        wait_for(lambda: len(stored_results(log)) > 20)
    return study, log


def lose_the_header(segment):
    data = bytearray(segment.read_bytes())
    data[14] ^= 1
    segment.write_bytes(data)


@pytest.mark.parametrize("change", [{"spread": [0.1, 0.02]}, {"head": "[race]\nrun_timeout = 9"}])
def test_salvage_without_a_header_refuses_another_study(killed, tmp_path, change):
    _, log = killed
    log.unlink()
    lose_the_header(segments(log)[0])
    other = write_study(tmp_path, seconds=0.005, **change)
    assert "of another study" in synthetic("run", other, "--log", log, "--salvage", status=2).stderr


def test_a_result_of_format_1_with_another_seed_is_refused(tmp_path):
    shutil.copytree(ROOT / "tests/stored", tmp_path, dirs_exist_ok=True)
    (tmp_path / "showers.h5").symlink_to(SHOWERS)
    segment = segments(tmp_path / "killed-1.h5")[0]
    data = segment.read_bytes()
    first = 12 + int.from_bytes(data[:4], "little")
    payload = bytearray(data[first + 12 : first + 12 + int.from_bytes(data[first : first + 4], "little")])
    payload[5] ^= 1  # Another instance, with this one's seed.
    head = len(payload).to_bytes(4, "little") + zlib.crc32(payload).to_bytes(4, "little")
    segment.write_bytes(data + head + zlib.crc32(head).to_bytes(4, "little") + payload)
    assert "of another study" in qrace("status", tmp_path / "killed-1.h5", status=2).stderr


def test_a_damaged_end_of_a_journal_is_announced(killed):
    study, log = killed
    segment = segments(log)[0]
    segment.write_bytes(segment.read_bytes()[:-500] + b"\xaa" * 500)
    said = synthetic("run", study, "--log", log, "--max-runs", 1).stderr
    assert f"bytes of {segment} cannot be read" in said


def test_a_missing_journal_is_announced_once(killed):
    study, log = killed
    shutil.rmtree(Path(f"{log}.journal"))
    assert ".journal folder is missing" in synthetic("run", study, "--log", log, "--max-runs", 1).stderr
    assert "missing" not in synthetic("run", study, "--log", log, "--max-runs", 2).stderr
