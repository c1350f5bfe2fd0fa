"""Trainings and false certificates under each guarantee, and what changing a race costs, on tables of known truth."""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from landscapes import write_table

Rows = Iterable[tuple[str, list[float]]]

# A persistent trainer that draws each loss from its candidate's rows.
TRAINER = """
import json, sys
table = json.load(open("table.json"))
for line in sys.stdin:
    job = json.loads(line)
    rows = table[job["parameters"]["row"]]
    print(json.dumps({"id": job["id"], "loss": rows[job["seed"] % len(rows)]}), flush=True)
"""


def qrace(*arguments: object) -> Any:
    return json.loads(subprocess.check_output(["qrace", *map(str, arguments), "--json"], stderr=subprocess.DEVNULL))


def write(file: Path, rows: Rows) -> Path:
    file.write_text("candidate,loss\n" + "".join(f"{name},{loss}\n" for name, losses in rows for loss in losses))
    return file


def landscape(folder: Path, kind: str, seed: int, candidates: int | None = None) -> Path:
    with (folder / f"{seed}.csv").open("w") as stream:
        write_table(stream, kind, seed, candidates)
    return Path(stream.name)


def costs(folder: Path, seeds: list[int], races: int) -> None:
    for kind in "spread", "crowded", "traps":
        tables = [landscape(folder, kind, seed) for seed in seeds]
        for share in 0, 0.001, 0.01:
            options = ("--top-share", share, "--proposals", 0, "--repeats", races, "--slots", 400)
            found = [qrace("replay", table, *options)["summary"] for table in tables]
            runs, makespan = (statistics.fmean(one[key] for one in found) for key in ("mean_runs", "mean_makespan"))
            wrong = sum(one["wrong"] for one in found)
            print(
                f"{kind}, top_share {share}: {runs:.0f} runs, {makespan:.1f} long on 400 slots, {wrong} wrong",
                flush=True,
            )


def false_certificates(folder: Path, races: int) -> None:
    def needle(loss: float) -> list[float]:
        return [loss] * 19 + [10.0]

    hopeless = [[1.5]]
    cases: dict[str, tuple[list[list[float]], tuple[object, ...]]] = {
        "the coin": ([needle(1), [1.5], *[[20.0]] * 6910], ()),
        "top_share": ([needle(1)] * 69 + hopeless * 6831, ("--top-share", 0.01, "--proposals", 0)),
        "winners": ([needle(1), needle(1.1), needle(1.2), *hopeless * 5], ("--winners", 3)),
        "cheapest": ([[1.5], needle(1.03), [1.04], needle(1)], ("--cheapest", "size")),
    }
    for name, (rows, options) in cases.items():
        table = write(folder / "hostile.csv", ((f"size={size}", losses) for size, losses in enumerate(rows)))
        print(
            f"{name}: {qrace('replay', table, '--repeats', races, *options)['summary']['wrong']} of {races} wrong",
            flush=True,
        )


def changes(folder: Path, seeds: list[int]) -> None:
    (folder / "trainer.py").write_text(TRAINER)
    study = folder / "study.toml"

    def runs(seed: int, candidates: int, tolerance: float, *options: str) -> int:
        study.write_text(
            f"seed = {seed}\n[guarantee]\ntolerance = {tolerance}\n"
            '[[candidates]]\nfamily = "command"\npersistent = true\n'
            f'command = ["{sys.executable}", "trainer.py"]\nrow = {{ from = 0, to = {candidates - 1}, step = 1 }}\n'
        )
        return int(qrace("run", study, "--trainers", 1, *options)["runs"])

    extra_runs = []
    for seed in seeds:
        table: dict[str, list[float]] = {}
        for name, loss in csv.reader(landscape(folder, "spread", seed, 7603).read_text().splitlines()[1:]):
            table.setdefault(name, []).append(float(loss))
        (folder / "table.json").write_text(json.dumps(list(table.values())))
        first, second = folder / f"{seed}.h5", folder / f"{seed}-copy.h5"
        before = runs(seed, 6912, 0.01, "--log", str(first))
        second.write_bytes(first.read_bytes())
        tightened = runs(seed, 6912, 0.0025, "--log", str(first)) - before
        extended = runs(seed, 7603, 0.01, "--log", str(second), "--extend") - before
        print(
            f"seed {seed}: {before} runs; {tightened} more for 0.25%; {extended} more for a tenth more candidates",
            flush=True,
        )
        extra_runs.append((tightened, extended))
    for change, counts in zip(("0.25%", "a tenth more candidates"), zip(*extra_runs, strict=True), strict=True):
        print(
            f"{change}: mean {statistics.fmean(counts):.0f}, median {statistics.median(counts):.0f}, most {max(counts)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("costs", "wrong", "changes"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[301, 302, 303])
    parser.add_argument("--races", type=int, help="on each table; 20 for costs, and 1,000 for wrong")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.part == "costs":
            costs(Path(folder), options.seeds, options.races or 20)
        elif options.part == "wrong":
            false_certificates(Path(folder), options.races or 1000)
        else:
            changes(Path(folder), options.seeds)


if __name__ == "__main__":
    main()
