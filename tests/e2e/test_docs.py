"""The manual's commands, studies, links and file names. Each case is one thing that a page has."""

import functools
import os
import re
import shlex
import subprocess
import tomllib

import pytest
from program import ROOT, qrace

GUIDE = sorted(ROOT.glob("docs/guide/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *GUIDE, *sorted(ROOT.glob("docs/*.md"))]
MANUAL = [page for page in PAGES if page.name in ("README.md", "CONTRIBUTING.md") or page.parent != ROOT]
DATA = '[data]\npath = "showers.h5"\ninputs = "deposits"\ntarget = "energy"'
CANDIDATES = '[[candidates]]\nfamily = "network"\nlayers = ["dense4", "dense8"]'


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def studies(page):
    return [text for language, text in blocks(page) if language == "toml"]


def commands(page):
    """The words of each call of qrace that has options."""
    lines = re.findall(r"(?:^ *|`|exec |mpirun -n \d+ |&& )qrace ([a-z]+\b[^`#&|>\n]*)", page.read_text(), re.MULTILINE)
    return [shlex.split(line) for line in lines if "--" in line]


def links(page):
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())


def source_paths(page):
    return re.findall(r"`((?:common|scheduler|worker|tests|cmake|docs|examples|slurm)/[\w./-]+)`", page.read_text())


def each_page_with(find, pages=PAGES):
    """A case for each page on which `find` finds something."""
    cases = [pytest.param(page, found, id=str(page.relative_to(ROOT))) for page in pages if (found := find(page))]
    assert cases, find.__name__
    return pytest.mark.parametrize(("page", "found"), cases)


@functools.cache
def help_of(*command):
    return qrace(*command, "--help").stdout


def follow(page, folder):
    """Saves each of the page's files under the name in its first line, runs its commands, and gives their output."""
    environment = os.environ | {"QRACE_COMMAND_PATH": os.environ["PATH"]}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "python"), os.environ.get("PYTHONPATH")]))
    printed = ""
    for language, text in blocks(ROOT / "docs/guide" / page):
        if language == "sh":
            printed += subprocess.check_output(["bash", "-ec", text], cwd=folder, env=environment, text=True)
        else:
            (folder / text.split()[1]).write_text(text)
    return printed


def test_tutorial_and_own_models_run_as_written(tmp_path):
    assert "Certified at 95% confidence" in follow("tutorial.md", tmp_path)
    assert len((tmp_path / "energies.csv").read_text().splitlines()) == 2001
    printed = follow("own-model.md", tmp_path)
    assert re.search(r"^budget \d+$", printed, re.MULTILINE)
    assert re.search(r"after 2 trainings.*a 90% loss of 0\.\d+", printed, re.DOTALL)


@each_page_with(studies)
def test_studies_are_valid(page, found, tmp_path):
    for data in ROOT.glob("examples/*.h5"):
        (tmp_path / data.name).symlink_to(data)
    for text in found:
        tables = tomllib.loads(text)
        missing = [rest for name, rest in (("data", DATA), ("candidates", CANDIDATES)) if name not in tables]
        (tmp_path / "study.toml").write_text("\n".join([text, *missing]))
        assert "candidate" in qrace("plan", tmp_path / "study.toml").stdout


@pytest.mark.parametrize("study", sorted(ROOT.glob("examples/*.toml")), ids=lambda study: study.name)
def test_examples_are_valid(study):
    assert ("6,912 candidates" in qrace("plan", study).stdout) == study.stem.endswith("-search")


@each_page_with(commands)
def test_commands_have_the_options_shown(page, found):
    for command, *words in found:
        assert command in re.findall(r"^  (\w+) ", help_of(), re.MULTILINE)
        assert {word for word in words if word.startswith("--")} <= set(re.findall(r"--[a-z-]+", help_of(command)))


@each_page_with(links)
def test_links_lead_somewhere(page, found):
    for path, anchor in found:
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page_with(source_paths, MANUAL)
def test_named_files_exist(page, found):
    assert [path for path in found if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / path for path, _ in links(ROOT / "README.md")}
    assert set(MANUAL) - listed == {ROOT / "README.md"}


def test_the_guide_is_short():
    assert 1000 < sum(len(page.read_text().split()) for page in GUIDE) < 8000
