"""qrace as `cmake --install` leaves it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from program import qrace


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    build = Path(shutil.which("qrace")).parents[1]
    subprocess.run(["cmake", "--install", build, "--prefix", folder], capture_output=True, check=True)
    return folder


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_installed_program_races_from_any_directory(prefix, tmp_path, device):
    study, program = prefix / "share/qrace/examples/quickstart.toml", prefix / "bin/qrace"
    done = qrace("run", study, "--max-runs=1", "--device", device, "--json", program=program, ranks=2, cwd=tmp_path)
    assert json.loads(done.stdout)["runs"] == 1
    assert (tmp_path / "quickstart.log.h5").exists()


def test_version_names_the_libraries():
    assert re.search(r"Open MPI v\d.*LibTorch \d.*HDF5 \d.*Highway \d", qrace("--version").stdout)


@pytest.mark.parametrize(("line", "offered"), [("qrace ve", "verify"), ("qrace run x --ma", "--max-runs")])
def test_bash_completes_commands_and_options(prefix, line, offered):
    words = line.split()
    script = f"""source {prefix}/share/bash-completion/completions/qrace
        COMP_WORDS=({line}) COMP_CWORD={len(words) - 1}
        _qrace qrace {words[-1]}
        echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [offered]
