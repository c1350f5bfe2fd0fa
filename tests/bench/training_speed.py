"""Times whole trainings on one core, in `qrace run` and in PyTorch: set-up, all epochs, and scoring the test set.

    ./dev build && ./dev exec python tests/bench/training_speed.py [--samples 40] [--seed 1] [--avx2]

Each side is timed twice, and the better time counts. qrace's is the mean over a few trainings, with their dispatch and
their journal. PyTorch gets every advantage that we know of: data that are scaled beforehand, fused optimisers, pooling
before the activation, and the fastest of its memory formats and convolution libraries, with or without torch.compile.
A trial finds those, and neither it nor the compilation is timed.
"""

import argparse
import itertools
import math
import os
import random
import re
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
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
MOST_FLOPS = 3e10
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


def dense_cases() -> list[Case]:
    """Trainings that are little but two matrix products and the wait for their events."""
    corner = Case("", optimizer="sgd", batch_size=512, train_size=16_384, epochs=2, inputs="30x30")
    return [replace(corner, layers=f"dense{width}") for width in (5, 16, 33)]


def plain_words(generator: random.Random, convolutions: int) -> list[str]:
    """Within the paper's limits: 2 convolutions and 4 dense layers."""
    words = []
    for _ in range(convolutions):
        words.append(f"conv{generator.randint(4, 64)}{generator.choice(['', '', ':5'])}")
        words.append(generator.choice(["", "pool2", "pool2", "pool2/1", "pool3", "pool3/2", "pool4"]))
    words.append(generator.choice(["", "", "+sum", "+barycentre"]))
    return words + [f"dense{round(2 ** generator.uniform(2, 7))}" for _ in range(generator.randint(1, 3))]


def rich_words(generator: random.Random, convolutions: int) -> list[str]:
    """With padding, strides, biases, all poolings, normalisations, dropout, residual blocks and 3-D layers."""
    axes = generator.choice(["", "", "3d"])
    norm = generator.choice(["", "batchnorm", "batchnorm", "layernorm"])
    words = []
    for _ in range(convolutions):
        width = generator.randint(4, 48)
        options = [generator.choice(choices) for choices in (["", "", ":5"], ["", "", "/2"], [":same", ":same", ""])]
        words += [f"conv{axes}{width}{''.join(options)}{generator.choice(['', ':bias'])}", norm]
        words.append(generator.choice(["", f"pool{axes}2", f"pool{axes}2", f"avgpool{axes}2"]))
        conv = f"conv{axes}{width}:same {norm}".strip()
        words.append(generator.choice(["", "", f"res({conv} {conv})"]))
    if convolutions:
        words.append(generator.choice(["", "", "globalavgpool", "globalpool"]))
    words.append(generator.choice(["", "", "+sum", "+barycentre"]))
    for _ in range(generator.randint(1, 2)):
        width = round(2 ** generator.uniform(3, 7))
        words += [f"dense{width}", generator.choice(["", norm]), generator.choice(["", "dropout0.1", f"res{width}"])]
    return words


def shortened(case: Case) -> Case:
    """With fewer events, if it would take PyTorch more than a few seconds."""
    share = MOST_FLOPS / case.flops()
    if share >= 1:
        return case
    batches = math.ceil(case.train_size * share / case.batch_size)
    train_size = min(case.train_size, batches * case.batch_size)
    return replace(case, train_size=train_size, test_size=math.ceil(case.test_size * share))


def random_case(generator: random.Random, rich: bool = False) -> Case:
    convolutions = generator.choice([0, 1, 1, 2, 2, 2])
    while True:
        words = (rich_words if rich else plain_words)(generator, convolutions)
        train_size = round(132 * (32_000 / 132) ** generator.random())
        case = Case(
            " ".join(filter(None, words)),
            generator.choice([name for name in ACTIVATIONS if rich or name != "silu"]),
            generator.choice(list(OPTIMIZERS)),
            batch_size=2 ** generator.randint(3, 9),
            train_size=train_size,
            epochs=min(20, math.ceil(5000 / train_size)),
            inputs=generator.choice(["15x15", *SHAPES]),
        )
        # A volume needs layers, and PyTorch refuses to normalise a batch of one event.
        if ("3d" in case.layers and case.inputs != "6x12x12") or (rich and train_size % case.batch_size == 1):
            continue
        if rich and not re.search("norm|res|drop|avg|global|same|bias|3d", case.layers):
            continue
        try:
            if len(case.network().weights()) <= MOST_PARAMETERS:
                return shortened(case) if rich else case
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


@dataclass(frozen=True)
class SetUp:
    channels_last: bool
    onednn: bool
    compiled: bool = False


class Peer:
    """PyTorch, with one data set in memory."""

    def __init__(self, path: Path, inputs: str, clock: Callable[[], float]) -> None:
        with h5py.File(path) as file:
            cells, energy = (torch.from_numpy(file[name][:]) for name in (inputs, "energy"))
        extras = extras_of(cells, torch.zeros(len(cells), 0))
        self.cells, self.extras = cells / cells.std(), extras / extras.std(0)
        self.energy = (energy / energy.mean())[:, None]
        self.clock = clock

    def trainer(self, case: Case, set_up: SetUp) -> Callable[[Case], float]:
        """Returns a function that times a training of this network."""
        torch.backends.mkldnn.enabled = set_up.onednn
        network = case.network()
        # Rows are gathered fastest from a tensor that is contiguous in the plain sense.
        there, back = (
            ((0, 2, 3, 1), (0, 3, 1, 2)) if set_up.channels_last and not network.is_volume else ((0, 1, 2, 3),) * 2
        )
        self.cells = self.cells.permute(there).contiguous().permute(back)
        stored = self.cells.permute(there)
        if set_up.channels_last:
            network.to(memory_format=torch.channels_last_3d if network.is_volume else torch.channels_last)
        initial = network.weights()

        def loss(events: torch.Tensor) -> torch.Tensor:
            extras = self.extras.index_select(0, events) if "+" in case.layers else self.extras
            predictions = network(stored.index_select(0, events).permute(back), extras)
            return (predictions / self.energy.index_select(0, events) - 1).square().mean().sqrt()

        # Only the whole batches of training are compiled, since each further shape would be compiled anew.
        whole = min(case.batch_size, case.train_size)
        loss_of_whole = torch.compile(loss, dynamic=False) if set_up.compiled else loss

        def train(sized: Case) -> float:
            start = self.clock()
            network.train().set_weights(initial)
            fastest = {"fused": True} if case.optimizer in ("sgd", "adam", "adamw") else {"foreach": True}
            optimizer = make_optimizer(network.parameters(), case.keys(), **fastest)
            events = torch.randperm(len(self.cells))
            for _ in range(sized.epochs):
                for batch in events[torch.randperm(sized.train_size)].split(case.batch_size):
                    optimizer.zero_grad()
                    (loss_of_whole if len(batch) == whole else loss)(batch).backward()
                    optimizer.step()
            network.eval()
            with torch.inference_mode():
                sum(loss(batch).item() for batch in events[-sized.test_size :].split(128 if network.grid else 512))
            return self.clock() - start

        return train

    def best_seconds(self, case: Case, compiles: bool) -> tuple[float, SetUp]:
        batch = min(case.batch_size, case.train_size)
        trial = replace(case, train_size=batch, epochs=max(2, 256 // batch), test_size=1)

        def seconds(set_up: SetUp, sized: Case) -> float:
            train = self.trainer(case, set_up)
            try:
                train(replace(trial, epochs=1))
            except AssertionError:
                if not (set_up.compiled and set_up.channels_last):
                    raise
                # One input channel fits both memory formats, and compiled code sometimes expects the wrong one.
                torch.compiler.reset()
                return seconds(replace(set_up, channels_last=False), sized)
            return min(train(sized) for _ in range(2))

        choices = (True, False) if case.network().grid else (True,)
        eager = min(itertools.starmap(SetUp, itertools.product(choices, choices)), key=lambda one: seconds(one, trial))
        torch.compiler.reset()
        finalists = [eager, replace(eager, compiled=True)] if compiles else [eager]
        return min(((seconds(set_up, case), set_up) for set_up in finalists), key=lambda pair: pair[0])


def qrace_seconds(path: Path, case: Case, cpu_time: bool) -> float:
    data = table("[data]", ENERGY | {"path": str(path), "inputs": case.inputs, "test_size": case.test_size})

    def race(instances: int) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        with tempfile.TemporaryDirectory() as folder:
            text = data + repeats(instances, case.keys())
            raced = Raced(Path(folder) / "study.toml", text, "--device", "cpu", "--trainers", "1")
        # A run that diverges ends early, and would flatter us.
        assert np.isfinite(raced.runs["loss"]).all(), case
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before if cpu_time else raced.training_seconds()

    if not cpu_time:
        instances = min(max(3, round(3e10 / case.flops())), 100)
        return min(race(instances) for _ in range(2)) / instances
    # The difference between two races leaves out the program's start and the loading of the data.
    instances = min(max(2, round(1e11 / case.flops())), 150)
    return (race(1 + instances) - race(1)) / instances


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=40, help="the candidates of each random set")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--avx2", action="store_true", help="keep both sides from using AVX-512")
    parser.add_argument(
        "--sets", nargs="+", choices=("paper", "plain", "rich", "dense"), default=["paper", "plain", "rich", "dense"]
    )
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile, which takes a minute a case")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, for a machine that is busy")
    options = parser.parse_args()
    if options.avx2 and os.environ.get("QRACE_VECTORS") != "avx2":
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | AVX2 | {"QRACE_VECTORS": "avx2"})
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    def sample(rich: bool) -> list[Case]:
        generator = random.Random(options.seed)
        return sorted((random_case(generator, rich) for _ in range(options.samples)), key=lambda case: case.inputs)

    sets = {"paper": paper_cases(), "plain": sample(False), "rich": sample(True), "dense": dense_cases()}
    print(f"PyTorch {torch.__version__} ({torch.backends.cpu.get_cpu_capability()})")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "events.h5"
        write_events(path)
        clock = time.process_time if options.cpu_time else time.perf_counter
        peers = {inputs: Peer(path, inputs, clock) for inputs in SHAPES}
        for title in options.sets:
            print("\nqrace s  PyTorch s  compiled  ratio  samples/s  GFLOP/s  candidate")
            ratios = []
            for case in sets[title]:
                theirs, set_up = peers[case.inputs].best_seconds(case, not options.eager)
                ours = qrace_seconds(path, case, options.cpu_time)
                ratios.append(theirs / ours)
                print(
                    f"{ours:7.4f} {theirs:10.4f} {'yes' if set_up.compiled else 'no':>9} {ratios[-1]:6.1f}",
                    f"{case.train_size * case.epochs / ours:10,.0f} {case.flops() / ours / 1e9:8.0f}  {case}",
                    flush=True,
                )
            print(f"{title}: geometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}")


if __name__ == "__main__":
    main()
