"""Times whole trainings on one core, in `qrace run` and in PyTorch: set-up, all epochs, and scoring the test set.

    ./dev build && ./dev exec python tests/bench/training_speed.py [--samples 40] [--seed 1] [--avx2]

qrace's time is the mean over a few trainings, with their dispatch and their journal. PyTorch's is the better of two,
and it gets every advantage that we know of: data that are scaled beforehand, fused optimisers, pooling before the
activation, and the fastest of its memory formats and convolution libraries, found by a trial that is not timed.
"""

import argparse
import itertools
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from pytorch_network import ACTIVATIONS, OPTIMIZERS, Network, extras_of, make_optimizer
from real_races import ENERGY, SHOWERS, Raced, repeats, table

SHAPES = {"15x15": (1, 15, 15), "30x30": (1, 30, 30), "6x12x12": (6, 12, 12)}
MOST_PARAMETERS = 30_000
AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


@dataclass
class Case:
    layers: str
    activation: str = "relu"
    optimizer: str = "adamw"
    batch_size: int = 32
    train_size: int = 1024
    epochs: int = 10
    test_size: int = 2000
    inputs: str = "15x15"

    def keys(self) -> dict[str, Any]:
        given = ("layers", "activation", "optimizer", "batch_size", "train_size", "epochs")
        rate = 1 if self.optimizer == "adadelta" else 1e-3
        return {key: getattr(self, key) for key in given} | {
            "family": "network",
            "learning_rate": rate,
            "weight_decay": 0.001,
        }

    def network(self) -> Network:
        return Network(self.layers, self.activation, SHAPES[self.inputs], 0, 1, pool_first=True)

    def flops(self) -> float:
        """Of the textbook algorithm, which works out values that pooling drops and gradients that are zero."""
        first, *others = self.network().products
        forward = first + sum(others)
        return 2 * (self.train_size * self.epochs * (3 * forward - first) + self.test_size * forward)

    def __str__(self) -> str:
        training = f"{self.activation} {self.optimizer} batch {self.batch_size}"
        return f"{self.inputs} {self.layers}, {training}, {self.train_size} x {self.epochs}"


PAPER_MODELS = {
    "model 1": Case("conv32 pool2 conv64 pool2/1 dense9", "relu", "nadam", 64),
    "model 2": Case("conv32 pool2 conv64 pool2/1 +sum dense9"),
    "model 3": Case("conv32 pool2 conv64 pool4 dense64 dense9", "prelu"),
    "model 4": Case("conv32 pool2 conv64 pool4 dense64 +barycentre dense9", "prelu"),
}


def paper_cases() -> list[Case]:
    with_adamw = replace(PAPER_MODELS["model 1"], optimizer="adamw", batch_size=32)
    models = [with_adamw, *PAPER_MODELS.values(), Case("conv32 pool2 conv16 pool4 dense32 dense9")]
    return models + [replace(model, train_size=32_000, epochs=1, test_size=6000) for model in models]


def random_case(generator: random.Random) -> Case:
    """Within the paper's limits: 2 convolutions, 4 dense layers and 30,000 parameters."""
    convolutions = generator.choice([0, 1, 1, 2, 2, 2])
    while True:
        words = []
        for _ in range(convolutions):
            words.append(f"conv{generator.randint(4, 64)}{generator.choice(['', '', ':5'])}")
            words.append(generator.choice(["", "pool2", "pool2", "pool2/1", "pool3", "pool3/2", "pool4"]))
        words.append(generator.choice(["", "", "+sum", "+barycentre"]))
        words += [f"dense{round(2 ** generator.uniform(2, 7))}" for _ in range(generator.randint(1, 3))]
        train_size = round(132 * (32_000 / 132) ** generator.random())
        case = Case(
            " ".join(filter(None, words)),
            generator.choice([name for name in ACTIVATIONS if name != "silu"]),
            generator.choice(list(OPTIMIZERS)),
            batch_size=2 ** generator.randint(3, 9),
            train_size=train_size,
            epochs=min(20, math.ceil(5000 / train_size)),
            inputs=generator.choice(["15x15", *SHAPES]),
        )
        try:
            if len(case.network().weights()) <= MOST_PARAMETERS:
                return case
        except ValueError:
            pass


def write_events(path: Path) -> None:
    """The example's showers; the same with each cell split in four; and the same spread over six layers."""
    generator = np.random.default_rng(1)
    with h5py.File(SHOWERS) as source, h5py.File(path, "w") as file:
        cells = source["deposits"][:].astype(np.float32)[:, None]
        file["energy"] = source["energy"][:].astype(np.float32)
        file["15x15"] = cells
        for name, spread in (("30x30", cells.repeat(2, 2).repeat(2, 3)), ("6x12x12", cells[..., 1:13, 1:13])):
            file[name] = spread * generator.random((len(cells), *SHAPES[name]), np.float32)


class Peer:
    """PyTorch, with one data set in memory."""

    def __init__(self, path: Path, inputs: str) -> None:
        with h5py.File(path) as file:
            cells, energy = (torch.from_numpy(file[name][:]) for name in (inputs, "energy"))
        extras = extras_of(cells, torch.zeros(len(cells), 0))
        self.cells, self.extras = cells / cells.std(), extras / extras.std(0)
        self.energy = (energy / energy.mean())[:, None]

    def train(self, case: Case, memory_format: Any, onednn: bool) -> float:
        torch.backends.mkldnn.enabled = onednn
        self.cells = self.cells.contiguous(memory_format=memory_format)
        # Rows are gathered fastest from a tensor that is contiguous in the plain sense.
        there, back = ((0, 2, 3, 1), (0, 3, 1, 2)) if memory_format == torch.channels_last else ((0, 1, 2, 3),) * 2
        stored = self.cells.permute(there)
        start = time.perf_counter()
        network = case.network().to(memory_format=memory_format)
        fastest = {"fused": True} if case.optimizer in ("sgd", "adam", "adamw") else {"foreach": True}
        optimizer = make_optimizer(network.parameters(), case.keys(), **fastest)
        uses_extras = "+" in case.layers

        def loss(events: torch.Tensor) -> torch.Tensor:
            extras = self.extras.index_select(0, events) if uses_extras else self.extras
            predictions = network(stored.index_select(0, events).permute(back), extras)
            return (predictions / self.energy.index_select(0, events) - 1).square().mean().sqrt()

        events = torch.randperm(len(self.cells))
        for _ in range(case.epochs):
            for batch in events[torch.randperm(case.train_size)].split(case.batch_size):
                optimizer.zero_grad()
                loss(batch).backward()
                optimizer.step()
        with torch.inference_mode():
            sum(loss(batch).item() for batch in events[-case.test_size :].split(128 if network.grid else 512))
        return time.perf_counter() - start

    def best_seconds(self, case: Case) -> float:
        batch = min(case.batch_size, case.train_size)
        trial = replace(case, train_size=batch, epochs=max(2, 256 // batch), test_size=1)
        set_ups = list(itertools.product((torch.channels_last, torch.contiguous_format), (True, False)))
        best = min(set_ups, key=lambda set_up: min(self.train(trial, *set_up) for _ in range(2)))
        return min(self.train(case, *best) for _ in range(2))


def qrace_seconds(path: Path, case: Case) -> float:
    data = table("[data]", ENERGY | {"path": str(path), "inputs": case.inputs, "test_size": case.test_size})
    instances = min(max(3, round(3e10 / case.flops())), 100)
    with tempfile.TemporaryDirectory() as folder:
        text = data + repeats(instances, case.keys())
        raced = Raced(Path(folder) / "study.toml", text, "--device", "cpu", "--trainers", "1")
    # A run that diverges ends early, and would flatter us.
    assert np.isfinite(raced.runs["loss"]).all(), case
    return raced.training_seconds() / instances


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=40, help="random candidates, after the paper's")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--avx2", action="store_true", help="keep both sides from using AVX-512")
    options = parser.parse_args()
    if options.avx2 and os.environ.get("QRACE_VECTORS") != "avx2":
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | AVX2 | {"QRACE_VECTORS": "avx2"})
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    generator = random.Random(options.seed)
    sample = sorted((random_case(generator) for _ in range(options.samples)), key=lambda case: case.inputs)
    peak = float(subprocess.check_output(["peak_flops"])) * 1e9 or math.nan
    print(f"PyTorch {torch.__version__} ({torch.backends.cpu.get_cpu_capability()}); peak {peak / 1e9:.0f} GFLOP/s")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "events.h5"
        write_events(path)
        peers = {inputs: Peer(path, inputs) for inputs in SHAPES}
        for title, cases, target in (("paper", paper_cases(), "least 4"), ("sample", sample, "mean 5, least 2")):
            print("\nqrace s  PyTorch s  ratio  samples/s  of peak  candidate")
            ratios, shares = [], []
            for case in cases:
                ours, theirs = qrace_seconds(path, case), peers[case.inputs].best_seconds(case)
                ratios.append(theirs / ours)
                shares.append(case.flops() / ours / peak)
                rate = case.train_size * case.epochs / ours
                print(
                    f"{ours:7.4f} {theirs:10.4f} {ratios[-1]:6.1f} {rate:10,.0f} {shares[-1]:8.0%}  {case}", flush=True
                )
            if ratios:
                print(
                    f"{title}: geometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}",
                    f"(target: {target}); median share of peak {statistics.median(shares):.0%}",
                )


if __name__ == "__main__":
    main()
