"""The Python package as users meet it: in a notebook, installed, under Slurm, and in the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from program import ROOT, SHOWERS
from slurm_cluster import can_run_slurm, slurm, wait_for_job

import qrace

NOTEBOOK = ROOT / "examples/showers.ipynb"
PROGRAM = Path(shutil.which("qrace"))
BARE = {"PATH": "/usr/bin:/bin", "HOME": os.environ.get("HOME", "/")}
SMALL_RACE = "import qrace; print(qrace.__file__, qrace.race(lambda seed, x: x + seed / 2**31, {'x': [0, 5]}).winner)"


def python(text, folder, environment=None, status=0):
    command = [sys.executable, "-c", text]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def pip_installed(tmp_path_factory):
    pytest.importorskip("setuptools", "77")
    folder = tmp_path_factory.mktemp("pip")
    source = shutil.copytree(ROOT / "python", folder / "source")
    options = ["--quiet", "--no-index", "--no-build-isolation", "--no-deps", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return folder / "site"


def test_the_notebook_races_to_a_certificate_and_resumes_in_a_new_kernel_from_a_pip_install(pip_installed, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    for file in ROOT.glob("examples/*.h5"):
        (tmp_path / file.name).symlink_to(file)

    def run(environment):
        notebook = nbformat.read(NOTEBOOK, 4)
        notebook.cells.append(nbformat.v4.new_code_cell("print(qrace.__file__, race.status, len(race.runs))"))
        nbclient.NotebookClient(notebook, timeout=900).execute(cwd=tmp_path, env=environment)
        return notebook.cells[-1].outputs[0].text.split(), json.dumps(notebook.cells)

    (file, status, runs), shown = run(BARE | {"PYTHONPATH": str(pip_installed), "QRACE_PROGRAM": str(PROGRAM)})
    assert file.startswith(str(pip_installed)) and status == "certified"
    assert "<iframe srcdoc=" in shown and "[####" in shown
    assert run(dict(os.environ))[0] == [str(ROOT / "python/qrace/__init__.py"), "certified", runs]


def test_the_notebook_needs_fifteen_lines_beyond_the_model():
    cells = [cell for cell in json.loads(NOTEBOOK.read_text())["cells"] if cell["cell_type"] == "code"]
    lines = [line for cell in cells if "model" not in cell["metadata"].get("tags", []) for line in cell["source"]]
    assert 0 < sum(bool(line.strip()) for line in lines) <= 15


def test_a_pip_install_says_how_to_get_the_program(pip_installed, tmp_path):
    assert (pip_installed / "qrace/py.typed").exists()
    assert "set QRACE_PROGRAM" in python(SMALL_RACE, tmp_path, BARE | {"PYTHONPATH": str(pip_installed)}, status=1)


def test_a_cmake_install_has_the_package_and_converts(tmp_path):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", PROGRAM.parents[1], "--prefix", prefix], capture_output=True, check=True)
    environment = BARE | {"PYTHONUSERBASE": str(prefix), "QRACE_PYTHON": sys.executable}
    assert f"{prefix}/lib/qrace/python/qrace/__init__.py {{'x': 0}}" in python(SMALL_RACE, tmp_path, environment)
    (tmp_path / "a.csv").write_text("x\n1\n2\n")
    command = [prefix / "bin/qrace", "convert", "a.csv", "a.h5", "--json"]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment))["datasets"] == {"x": [2]}


@pytest.mark.skipif(not can_run_slurm(), reason="needs root, Slurm and munge")
def test_a_submitted_race_ends_as_a_local_one(tmp_path):
    call = "(lambda seed, x: x + seed / 2**31, {'x': [0, 0.5]}, "
    with slurm() as box:
        box.environment["QRACE_PROGRAM"] = str(PROGRAM)
        text = f"import qrace; print(qrace.submit{call} slurm=dict(ntasks_per_node=2, cpus_per_task=1)).id)"
        job = wait_for_job(box, box.run(sys.executable, "-c", text, folder=tmp_path).strip())
    assert job["JobState"] == "COMPLETED", (tmp_path / "race.log.h5.study/slurm.out").read_text()
    python(f"import qrace; qrace.race{call} log='local.h5')", tmp_path)
    submitted, local = qrace.load(tmp_path / "race.log.h5"), qrace.load(tmp_path / "local.h5")
    assert (submitted.status, submitted.winner, submitted.loss_bound) == ("certified", {"x": 0}, local.loss_bound)
    assert set(submitted.runs["rank"]) <= {1, 2}


def test_the_manuals_examples_run_as_written(tmp_path):
    pytest.importorskip("sklearn")
    (tmp_path / "showers.h5").symlink_to(SHOWERS)
    blocks = re.findall(r"^```python\n(.*?)^```$", (ROOT / "docs/python.md").read_text(), re.MULTILINE | re.DOTALL)
    races = [f"{block}\nassert race.status == 'certified'" for block in blocks if "qrace.race(" in block]
    assert len(races) == 2 and "certified {'lr':" in python("\n".join(races), tmp_path)
