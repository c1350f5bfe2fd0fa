"""The manual's commands, studies and links."""

import os
import re
import shlex
import subprocess
import tomllib

import pytest
from program import ROOT, SHOWERS, qrace

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def test_tutorial_runs_as_written(tmp_path):
    environment = os.environ | {"QRACE_COMMAND_PATH": os.environ["PATH"]}
    printed = ""
    for language, text in blocks(ROOT / "docs/tutorial.md"):
        if language == "sh":
            printed += subprocess.check_output(["bash", "-ec", text], cwd=tmp_path, env=environment, text=True)
        else:
            (tmp_path / text.split()[1]).write_text(text)
    assert "Certified at 95% confidence" in printed
    assert len((tmp_path / "energies.csv").read_text().splitlines()) == 2001
    assert re.search(r"budget is spent, after 2 trainings.*a 90% loss of 0\.\d+", printed, re.DOTALL)


@each_page
def test_studies_are_valid(page, tmp_path):
    (tmp_path / "showers.h5").symlink_to(SHOWERS)
    for text in (text for language, text in blocks(page) if language == "toml" and "[[candidates]]" in text):
        data = "" if "data" in tomllib.loads(text) else '[data]\npath="showers.h5"\ninputs="deposits"\ntarget="energy"'
        (tmp_path / "study.toml").write_text(f"{text}\n{data}")
        qrace("plan", tmp_path / "study.toml")


@pytest.mark.parametrize("study", sorted(ROOT.glob("examples/*.toml")), ids=lambda study: study.name)
def test_examples_are_valid(study):
    assert ("6,912 candidates" in qrace("plan", study).stdout) == study.stem.endswith("-search")


@each_page
def test_commands_have_the_options_shown(page):
    lines = re.findall(r"(?:^ *|`|exec |mpirun -n \d+ |&& )qrace ([a-z]+\b[^`#&|>\n]*)", page.read_text(), re.MULTILINE)
    commands = re.findall(r"^  (\w+) ", qrace("--help").stdout, re.MULTILINE)
    for command, *words in (shlex.split(line) for line in lines if "--" in line):
        assert command in commands
        options = re.findall(r"--[a-z-]+", qrace(command, "--help").stdout)
        assert {word for word in words if word.startswith("--")} <= set(options)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
