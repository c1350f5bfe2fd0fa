"""qrace report: its page, plots and CSV, for races in every state and with hostile names."""

import csv
import json
import math
import re
import resource
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import races
from browser import CHROMIUM, browser
from logs import KINDS, editing, live_then_interrupted, make_log, rewrite
from program import ROOT, SHOWERS, qrace, qrace_json, synthetic

HOSTILE = [
    "</script><script>window.attacked = 1</script>",
    '"><img src=x onerror="window.attacked = 1">',
    "<!--<script>",
    "=1+2",
    "@SUM(A1), 'b'",
    "two\nlines & \x07 ünï",
]
HOSTILE_KEY = "=<b>../key"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return make_log(tmp_path_factory.mktemp("certified"), level=[1, 1.02, 1.05, 1.1, 1.2, 1.5, 2, 3, 10, 20])


@pytest.fixture(scope="module")
def hostile_log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    study = folder / "<img src=x>.toml"
    script = 'case "$1" in =*) echo "<script>window.attacked = 1</script>" >&2; exit 1;; esac; echo 0.$2'
    command = ["sh", "-c", script, "sh", "{loss}", "{seed}"]
    lines = f"loss = {json.dumps(HOSTILE)}\ncommand = {json.dumps(command)}\n"
    study.write_text(f'[race]\nrule = "exhaustive"\ninstances = 3\n[[candidates]]\nfamily = "command"\n{lines}')
    qrace("run", study, "--log", folder / "plain.h5")
    # No study can give these to a name or a key, but a log from elsewhere may hold anything.
    with editing(folder / "plain.h5", folder / "run.h5") as file:
        rewrite(file, "candidates/name", lambda _: [text.encode() for text in HOSTILE])
        axes = [json.dumps({"loss": text, HOSTILE_KEY: i % 2}).encode() for i, text in enumerate(HOSTILE)]
        rewrite(file, "candidates/axes", lambda _: axes)
    return folder / "run.h5"


def write_all(log, folder):
    """Returns the texts in each plot, by its name, and the rows of the CSV."""
    qrace("report", log, "--html", folder / "page.html", "--csv", folder / "runs.csv", "--plots", folder / "plots")
    page = (folder / "page.html").read_text()
    plots = {}
    for file in (folder / "plots").iterdir():
        assert file.read_text().split("<title>")[1] in page
        image = ElementTree.parse(file).getroot()
        numbers = " ".join(value for element in image.iter() for value in element.attrib.values())
        assert not re.search("nan|inf", numbers), file
        plots[file.stem] = list(image.itertext())
    with (folder / "runs.csv").open(newline="") as file:
        return plots, list(csv.DictReader(file))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_race_has_a_report(tmp_path, kind):
    log = make_log(tmp_path, kind)
    plots, rows = write_all(log, tmp_path)
    result = qrace_json("report", log)
    assert len(rows) == result["runs_trained"]
    assert sum(row["counted"] == "1" for row in rows) == result["runs"]
    assert {"cost", "utilisation", "effect-2-level"} <= set(plots)
    assert (result["winner"] is None) == (kind == "none_qualifies")
    assert (result["ranking"][0]["fate"] == "winner") == (result["status"] in ("certified", "uncertified"))
    promises = result["loss_bound"] is not None or kind == "none_qualifies"
    assert ("at 95% confidence" in result["citation"].lower()) == promises
    assert ("unfinished" in result["citation"]) == (result["status"] == "budget")


def test_a_live_or_interrupted_race_has_a_report(tmp_path):
    for log, headline in zip(live_then_interrupted(tmp_path), ("Running", "Interrupted"), strict=True):
        plots, rows = write_all(log, tmp_path)
        assert f"<h1>{headline}" in (tmp_path / "page.html").read_text()
        assert len(rows) > 30
        assert "this race so far" in plots["cost"]


@pytest.mark.parametrize(
    "keys",
    [
        {"level": 1, "spread": 0, "diverging": 0},
        {"level": [1e-300, 1, 1e300], "spread": [0, 30], "diverging": 0},
        {"diverging": 1},
    ],
    ids=["all tied", "wild", "all fail"],
)
def test_odd_losses_give_sound_plots(tmp_path, keys):
    synthetic("run", races.write_study(tmp_path, **keys), "--log", tmp_path / "run.h5")
    assert "cost" in write_all(tmp_path / "run.h5", tmp_path)[0]


def test_rivals_are_named_by_what_differs_and_hopeless_ones_leave_the_axis_alone(tmp_path):
    plots = write_all(make_log(tmp_path, level=[1, 1.1, 1000], spread=0.02, diverging=0), tmp_path)[0]
    assert {"level 1", "level 1.1", "level 1000", "winner", "rivals"} <= set(plots["rivals"])
    for name in ("rivals", "failures", "effect-1-level"):
        ticks = [float(text) for text in plots[name] if re.fullmatch(r"\d+\.\d+", text)]
        assert len(ticks) > 3
        assert max(ticks) < 15


def test_a_maximised_score_is_never_shown_as_its_negative(tmp_path):
    study, log = tmp_path / "study.toml", tmp_path / "run.h5"
    script = 'echo "{{\\"loss\\": $1$2, \\"size\\": 7}}"'
    command = json.dumps(["sh", "-c", script, "sh", "{auc}", "{seed}"])
    study.write_text(
        '[guarantee]\ndirection = "maximize"\nideal = 1\n'
        f'[[candidates]]\nfamily = "command"\nauc = ["0.98500", "0.99500"]\ncommand = {command}\n'
    )
    result = qrace_json("run", study, "--log", log)
    assert result["parameters"]["auc"] == "0.99500"
    assert 0.995 < result["loss_bound"] < 0.99501
    plots, rows = write_all(log, tmp_path)
    assert all(0.985 < float(row["loss"]) < 0.996 for row in rows)
    shown = [" ".join(texts) for texts in plots.values()] + [(tmp_path / "page.html").read_text().split("<section")[0]]
    for command in (["report"], ["verify"], ["replay"], ["export", "--out", tmp_path / "out"]):
        shown += [qrace(command[0], log, *command[1:], *form).stdout for form in ([], ["--json"])]
    assert not re.search(r"-0\.9", " ".join(shown))
    assert qrace_json("report", log)["ranking"][0]["metrics"] == {"size": 7}
    table = qrace_json("replay", tmp_path / "runs.csv", "--direction", "maximize", "--ideal", 1)
    assert table["races"][0]["winner"] == qrace_json("replay", log)["races"][0]["winner"] == result["winner"]


def test_the_csv_holds_every_run_exactly(log, tmp_path):
    rows = write_all(log, tmp_path)[1]
    with h5py.File(log) as file:
        names, parameters = (file["candidates"][name].asstr()[:] for name in ("name", "parameters"))
        runs = zip(*(file["runs"][name][:].tolist() for name in ("candidate", "instance", "seed", "loss")), strict=True)
        expected = [(names[c], *rest, json.loads(parameters[c])["level"]) for c, *rest in sorted(runs)]
    assert any(math.isinf(run[3]) for run in expected)
    assert expected == [
        (row["candidate"], int(row["instance"]), int(row["seed"]), float(row["loss"]), float(row["level"]))
        for row in rows
    ]


def test_hostile_texts_stay_text_in_the_csv_and_the_plots(hostile_log, tmp_path):
    plots, rows = write_all(hostile_log, tmp_path)
    safe = {"'" + text if text[0] in "=@" else text for text in HOSTILE}
    assert {row["candidate"] for row in rows} == {row["parameter_loss"] for row in rows} == safe
    assert "'" + HOSTILE_KEY in rows[0]
    assert HOSTILE[0] in plots["effect-2-loss"]
    assert HOSTILE_KEY in plots["effect-1-__b____key"]


def test_a_report_never_replaces_a_log_a_study_or_data(tmp_path):
    log = make_log(tmp_path)
    (tmp_path / "link.html").symlink_to(log)
    (tmp_path / "run.h5.journal").mkdir(exist_ok=True)
    with h5py.File(tmp_path / "data", "w") as file:
        file["x"] = 1
    (tmp_path / "train.py").write_text("import torch\n")
    before = {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}
    for name in (
        "train.py",
        "run.h5",
        "link.html",
        "study.toml",
        "data",
        "run.h5.journal/1.segment",
        ".",
        "no/folder.csv",
    ):
        for option, other in (("--html", "--csv"), ("--csv", "--html")):
            refusal = qrace("report", log, option, name, other, "fine", cwd=tmp_path, status=2).stderr
            assert f"{option} would write" in refusal
    assert "both name" in qrace("report", log, "--html", "a", "--csv", "./a", cwd=tmp_path, status=2).stderr
    assert "cannot be a folder" in qrace("report", log, "--plots", log, status=2).stderr
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}


def test_a_report_replaces_its_own_kind_under_any_name(log, tmp_path):
    (tmp_path / "page").touch()
    for _ in range(2):
        qrace("report", log, "--html", "page", "--csv", "runs", cwd=tmp_path)
    assert "holds no table" in qrace("report", log, "--csv", "page", cwd=tmp_path, status=2).stderr


def test_a_full_disk_leaves_the_old_report(log, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    (tmp_path / "page.html").write_text("old")
    # Python ignores the signal of an oversized file, and so will its child: the write then fails like a full disk's.
    options = {"preexec_fn": limit_files, "restore_signals": False, "status": 1}
    assert "cannot write" in qrace("report", log, "--html", tmp_path / "page.html", **options).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_csv_can_go_to_a_pipe(log):
    assert qrace("report", log, "--csv", "/dev/stdout").stdout.startswith("candidate,instance,seed,loss,")


def test_a_damaged_or_newer_log_gets_a_clear_error(log, tmp_path):
    def refusal():
        return qrace("report", tmp_path / "bad.h5", "--html", tmp_path / "page.html", status=2).stderr

    (tmp_path / "bad.h5").write_bytes(log.read_bytes()[:5000])
    assert "truncated" in refusal()
    with editing(log, tmp_path / "bad.h5") as file:
        rewrite(file, "candidates/parameters", lambda texts: [b"[1"] * len(texts))
    assert "bad.h5: this log is damaged: [json" in refusal()
    with editing(log, tmp_path / "bad.h5") as file:
        file.attrs["format_version"] += 1
    assert "use a newer qrace" in refusal()
    assert not (tmp_path / "page.html").exists()


def short_diagnostic(name, folder):
    text = (ROOT / "examples" / "diagnostics" / f"{name}.toml").read_text().replace("../showers.h5", str(SHOWERS))
    text = re.sub(r"instances = \d+", "instances = 8", text).replace("epochs = 10", "epochs = 2")
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


def test_a_classifier_gets_its_roc_curve_and_the_ranking_its_size_and_time(tmp_path):
    random = np.random.default_rng(1)
    with h5py.File(tmp_path / "events.h5", "w") as file:
        file["label"] = label = random.integers(2, size=900)
        file["cells"] = 5 + random.normal(size=(900, 2, 2)) + label[:, None, None] * np.eye(2)
    (tmp_path / "study.toml").write_text(
        '[data]\npath = "events.h5"\ninputs = "cells"\ntarget = "label"\nloss = "logistic"\nmetric = "auc"\n'
        'test_size = 400\n[race]\nrule = "exhaustive"\ninstances = 4\n'
        '[[candidates]]\nfamily = "network"\nlayers = "dense{width}"\n'
        "width = [4, 8]\nepochs = 10\nlearning_rate = 0.02\n"
    )
    qrace("run", tmp_path / "study.toml", "--log", tmp_path / "run.h5")
    plots, rows = write_all(tmp_path / "run.h5", tmp_path)
    assert {"Signal efficiency", "baseline"} <= set(plots["roc"])
    ranking = qrace_json("report", tmp_path / "run.h5")["ranking"]
    assert {row["weights"] for row in ranking} == {int(row["weights"]) for row in rows} == {25, 49}
    assert all(row["seconds"] > 0 and row["score"] > 0.6 for row in ranking)


def test_the_training_size_diagnostic(tmp_path):
    qrace("run", short_diagnostic("train_size", tmp_path), "--log", tmp_path / "run.h5")
    plots = write_all(tmp_path / "run.h5", tmp_path)[0]
    assert {"response", "resolution"} <= set(plots)
    assert "baseline" in plots["resolution"]
    assert {"128", "4096", "Test loss (relative_rmse)"} <= set(plots["effect-1-train_size"])
    assert "Interquartile range of the loss" in plots["spread"]
    assert "Epoch" in plots["curves"]


def test_the_randomness_diagnostic_is_plotted_and_never_certified(tmp_path):
    study = short_diagnostic("randomness", tmp_path)
    qrace("run", study, "--log", tmp_path / "run.h5")
    assert {"weights", "subsample", "both"} <= set(write_all(tmp_path / "run.h5", tmp_path)[0]["effect-1-vary"])
    study.write_text(study.read_text().replace('rule = "exhaustive"\ninstances = 8', ""))
    assert "nothing can be certified" in qrace("run", study, "--log", tmp_path / "other.h5", status=2).stderr


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with browser(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def show(tab, log, folder, width=1280):
    qrace("report", log, "--html", folder / "page.html")
    tab.open(folder / "page.html", width)
    assert not tab.seen("Runtime.exceptionThrown") + tab.seen("Log.entryAdded")
    assert len(tab.seen("Network.requestWillBeSent")) == 1


def texts(tab, selector):
    return tab.run(f"[...document.querySelectorAll('{selector}')].map((element) => element.textContent)")


def cells(tab, title):
    return texts(tab, f"td:nth-child({texts(tab, 'th').index(title) + 1})")


def click(tab, text):
    tab.run(f"[...document.querySelectorAll('button')].find((button) => button.textContent == '{text}').click()")


def search(tab, words):
    tab.run("document.querySelector('input').select()")
    tab.call("Input.insertText", text=words)


CLIPPED_LABELS = """[...document.querySelectorAll("svg text:not(.key text)")].filter((text) => {
  const [inner, outer] = [text, text.ownerSVGElement].map((element) => element.getBoundingClientRect());
  return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.top < outer.top - 1;
}).map((text) => text.textContent)"""


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_opens_with_the_certificate_and_fits_the_window(tab, log, tmp_path, width):
    show(tab, log, tmp_path, width)
    assert texts(tab, "h1")[0].startswith("Certified at 95% confidence")
    assert texts(tab, "#citation") == [qrace_json("report", log)["citation"]]
    assert "not simultaneous intervals" in texts(tab, "#candidates .note")[1]
    assert tab.run("document.documentElement.scrollWidth") <= width
    assert tab.run(CLIPPED_LABELS) == []


def test_the_table_sorts_searches_and_turns_pages(tab, log, tmp_path):
    show(tab, log, tmp_path)
    ranking = [row["name"] for row in qrace_json("report", log, "--top", 40)["ranking"]]
    assert cells(tab, "name") == ranking[:25]
    assert cells(tab, "fate")[0] == "winner"
    click(tab, "Next")
    assert cells(tab, "name") == ranking[25:]
    assert set(cells(tab, "fate")) == {"eliminated"}
    assert all(map(int, cells(tab, "left in round")))

    click(tab, "level")
    click(tab, "level")
    assert cells(tab, "level")[:12:4] == ["20", "10", "3"]
    search(tab, "level=1 SPREAD=0.02")
    assert (cells(tab, "level"), cells(tab, "spread")) == (["1"] * 2, ["0.02"] * 2)
    search(tab, ranking[30][:7])
    assert cells(tab, "name") == [ranking[30]]
    for query, count in {"fate=eliminated": 39, "level = 1e1": 4, "level>=10, spread != 0.1": 4, "runs<0": 0}.items():
        search(tab, query)
        assert texts(tab, "[role=status]")[0].endswith(f"of {count}" if count else "matches"), query
    search(tab, "nothing-like-this")
    assert texts(tab, "[role=status]") == ["No candidate matches"]


def test_a_plot_can_be_saved_from_the_page(tab, log, tmp_path):
    show(tab, log, tmp_path)
    tab.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    tab.run("document.querySelector('#bounds a').click()")
    races.wait_for(lambda: (tmp_path / "bounds.svg").exists() and (tmp_path / "bounds.svg").stat().st_size)
    image = ElementTree.parse(tmp_path / "bounds.svg").getroot()
    assert "best possible" in image.itertext()
    key = image.find("{*}g[@class='key']")
    assert "the race ends when they meet" in " ".join(key.itertext())
    assert float(key[-1].get("y")) < float(image.get("viewBox").split()[3]) == float(image.get("height"))


def test_printing_shows_every_row_and_scrolling_keeps_the_names(tab, log, tmp_path):
    show(tab, log, tmp_path, 360)
    place = "document.querySelector('td').getBoundingClientRect().left"
    before = tab.run(place)
    assert tab.run("(document.querySelector('.scroll').scrollLeft = 300, document.querySelector('.scroll').scrollLeft)")
    assert tab.run(place) == before
    tab.run("addEventListener('beforeprint', () => window.printed = document.querySelectorAll('tbody tr').length)")
    tab.call("Page.printToPDF")
    assert (tab.run("window.printed"), len(cells(tab, "name"))) == (40, 25)


def test_hostile_texts_stay_text_in_the_page(tab, hostile_log, tmp_path):
    show(tab, hostile_log, tmp_path, 360)
    assert tab.run("[window.attacked, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert set(cells(tab, "name")) == set(cells(tab, "loss")) == set(HOSTILE)
    assert "<script>window.attacked = 1</script>" in texts(tab, "pre")[0]
    assert tab.run("document.documentElement.scrollWidth") <= 360
