"""Measures the race rules through `qrace replay`, and prints Markdown tables.

    ./dev exec python tests/bench/rules.py [TABLE.csv ...] [--only costs|errors|rules]

costs   runs and makespan of the default rule, beside their targets and the lower bound
errors  how often the certificate is wrong, on tables made to break it
rules   all rules and Optuna's WilcoxonPruner, on the landscapes and on each TABLE

The exit status is 1 if a target is missed.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import landscapes

Result = dict[str, Any]

RUN_TARGETS = {"spread": 16_500, "crowded": 20_500, "traps": 30_000}
MAKESPAN_TARGETS = {256: 1.15, 1024: 1.5}
# The mean runs of QLUCB on `uniform` (Howard and Ramdas, arXiv:1906.09712), by quantile and rival quantile.
QLUCB_RUNS = {(0.875, 0.9): 7_581, (0.475, 0.5): 17_815}
QLUCB_TARGET = 0.9
HOSTILE_KINDS = ["needle", "cliff", "ties", "negative", "heavy", "diverging"]
ERROR_RACES = 1000
GET_OPTUNA = "micromamba create -p DIR -c conda-forge optuna scipy, then pass --optuna-python DIR/bin/python"


def replay(table: Path, **options: object) -> Result:
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    done = subprocess.run(["qrace", "replay", table, "--json", *flags], stdout=subprocess.PIPE, check=True)
    result = json.loads(done.stdout)
    return {**result["summary"], "races": result["races"]}


def mean(results: Iterable[Result], key: str) -> float:
    return statistics.fmean(result[key] for result in results)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


class Bench:
    def __init__(self, folder: Path, seeds: Sequence[int], repeats: int) -> None:
        self.folder = folder
        self.seeds = seeds
        self.repeats = repeats
        self.missed = False

    def table(self, kind: str, seed: int) -> Path:
        file = self.folder / f"{kind}-{seed}.csv"
        if not file.exists():
            with file.open("w") as stream:
                landscapes.write_table(stream, kind, seed)
        return file

    def against(self, value: float, target: float, form: str) -> str:
        self.missed |= value > target
        return f"{value:{form}} ({'MISSES' if value > target else 'target'} {target:{form}})"

    def on_each_seed(self, kind: str, **options: object) -> list[Result]:
        return [replay(self.table(kind, seed), seed=seed, repeats=self.repeats, **options) for seed in self.seeds]

    def costs(self) -> None:
        columns = [f"makespan ÷ (runs ÷ {slots})" for slots in MAKESPAN_TARGETS]
        print_header("landscape", "mean runs", "by table", "lower bound", "rounds", *columns)
        for kind, target in RUN_TARGETS.items():
            makespans = []
            for slots, most in MAKESPAN_TARGETS.items():
                results = self.on_each_seed(kind, slots=slots)
                runs = mean(results, "mean_runs")  # The same on any number of slots.
                makespans.append(self.against(mean(results, "mean_makespan") * slots / runs, most, ".2f"))
            by_table = sorted(result["mean_runs"] for result in results)
            print_row(
                kind,
                self.against(runs, target, ",.0f"),
                f"{by_table[0]:,.0f} to {by_table[-1]:,.0f}",
                f"{mean(results, 'lower_bound'):,.0f}",
                f"{mean(results, 'mean_rounds'):.0f}",
                *makespans,
            )

        print_header("uniform, at quantiles", "mean runs", "QLUCB", "ratio", "lower bound")
        for (quantile, rival), published in QLUCB_RUNS.items():
            results = self.on_each_seed(
                "uniform", quantile=quantile, rival_quantile=rival, tolerance=0, tight_bound="false"
            )
            runs = mean(results, "mean_runs")
            ratio = self.against(runs / published, QLUCB_TARGET, ".2f")
            lower_bound = f"{mean(results, 'lower_bound'):,.0f}"
            print_row(f"{quantile} / {rival}", f"{runs:,.0f}", f"{published:,}", ratio, lower_bound)

    def errors(self) -> None:
        print_header("table", f"wrong in {ERROR_RACES:,} races, where 50 are allowed on average", "mean runs")
        # A rule that is wrong 5% of the time stays under this in 999 of 1,000 benchmarks.
        most = round(0.05 * ERROR_RACES + 3.2 * math.sqrt(0.05 * 0.95 * ERROR_RACES))
        for kind in HOSTILE_KINDS:
            result = replay(self.table(kind, self.seeds[0]), seed=self.seeds[0], repeats=ERROR_RACES)
            self.missed |= result["wrong"] > most
            print_row(kind, result["wrong"], f"{result['mean_runs']:,.0f}")

    def rules(self, tables: Sequence[Path], optuna_python: str) -> None:
        has_optuna = subprocess.run([optuna_python, "-c", "import optuna"], capture_output=True).returncode == 0
        if not has_optuna:
            print(f"\nOptuna is left out. To get it: {GET_OPTUNA}")
        print("\nMean runs, and in brackets the median of the winner's true 90% loss over the best candidate's.")
        rules = {"certified": self.repeats, "lockstep": 3, "halving": self.repeats, "exhaustive": 3}
        print_header("table", *rules, "WilcoxonPruner, one race")
        for table in [*(self.table(kind, self.seeds[0]) for kind in RUN_TARGETS), *tables]:
            truth = true_quantiles(table)
            cells = [cell(truth, replay(table, rule=rule, repeats=repeats)["races"]) for rule, repeats in rules.items()]
            peer = [optuna_python, str(Path(__file__).with_name("optuna_peer.py")), str(table)]
            cells.append(cell(truth, [json.loads(subprocess.check_output(peer))]) if has_optuna else "")
            print_row(table.stem, *cells)


def true_quantiles(table: Path) -> dict[str, float]:
    """Each candidate's 90% loss, whatever criterion a rule races by."""
    losses: dict[str, list[float]] = {}
    with table.open(newline="", encoding="utf-8-sig") as stream:
        for row in csv.DictReader(stream):
            loss = float(row["loss"])
            losses.setdefault(row["candidate"], []).append(loss if math.isfinite(loss) else math.inf)
    return {name: sorted(rows)[math.ceil(len(rows) * 9 / 10) - 1] for name, rows in losses.items()}


def cell(truth: dict[str, float], races: Sequence[Result]) -> str:
    winners = statistics.median(truth.get(race["winner"], math.inf) for race in races)
    best = min(truth.values())
    return f"{mean(races, 'runs'):,.0f} ({f'{winners / best:.3f}' if best > 0 else f'{winners - best:+.3g}'})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", type=Path, metavar="TABLE")
    parser.add_argument("--only", choices=["costs", "errors", "rules"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(101, 106), help="tuning used seeds 1 and 2")
    parser.add_argument("--repeats", type=int, default=20, help="races on each table")
    parser.add_argument("--optuna-python", default=sys.executable, help="a Python that has Optuna and SciPy")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.seeds, options.repeats)
        if options.only in (None, "costs"):
            bench.costs()
        if options.only in (None, "errors"):
            bench.errors()
        if options.only in (None, "rules"):
            bench.rules(options.tables, options.optuna_python)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
