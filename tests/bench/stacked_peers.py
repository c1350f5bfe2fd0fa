"""PyTorch on any device, training one instance at a time or many at once. Only the steps are timed."""

import copy
import math
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import torch
from pytorch_network import extras_of
from torch import Tensor, nn
from training_speed import SHAPES, Case

WARM_UP_STEPS = 3
# Of a stacked step. More gain nothing on the paper's models.
CELLS_A_STEP = 256 * 64 * 15 * 15


class Product(nn.Module):
    """A convolution as a product with its patches, which `vmap` turns into a `bmm`."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.size = convolution.kernel_size[0]
        self.weight = nn.Parameter(convolution.weight.detach().flatten(1).T.contiguous())

    def forward(self, values: Tensor) -> Tensor:
        patches = values.permute(0, 2, 3, 1).unfold(1, self.size, 1).unfold(2, self.size, 1).flatten(3)
        return (patches @ self.weight).permute(0, 3, 1, 2)


@dataclass
class Stacking:
    members: int
    products: bool  # Otherwise `vmap` makes grouped convolutions.
    compiled: bool

    def __str__(self) -> str:
        return f"{self.members} by {'bmm' if self.products else 'vmap'}{', compiled' if self.compiled else ''}"


class Peers:
    """Makes steps to time. All use fused AdamW, which is PyTorch's fastest Adam."""

    def __init__(self, device: str, seconds: float, events: Path, inputs: str) -> None:
        self.device, self.seconds = device, seconds
        with h5py.File(events) as file:
            cells, energy = torch.from_numpy(file[inputs][:]), torch.from_numpy(file["energy"][:]).unsqueeze(1)
        extras = extras_of(cells, torch.zeros(len(cells), 0))
        self.tables = [
            values.to(device) for values in (cells / cells.std(), extras / extras.std(0), energy / energy.mean())
        ]
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")

    def loss(self, predict: Callable[..., Tensor], events: Tensor) -> Tensor:
        cells, extras, energy = (values[events] for values in self.tables)
        return (predict(cells, extras) / energy - 1).square().mean((-2, -1)).sqrt().sum()

    def steps_a_second(self, step: Callable[[], object]) -> float:
        def timed(steps: int) -> float:
            start = time.perf_counter()
            for _ in range(steps):
                step()
            if self.device == "cuda":
                torch.cuda.synchronize()
            return time.perf_counter() - start

        timed(WARM_UP_STEPS)
        steps = 1 + int(self.seconds * WARM_UP_STEPS / timed(WARM_UP_STEPS))
        return steps / timed(steps)

    def stepper(self, predict: Callable[..., Tensor], parameters: list[Tensor], *shape: int) -> Callable[[], None]:
        optimizer = torch.optim.AdamW(parameters, fused=True, capturable=self.device == "cuda")

        def step() -> None:
            optimizer.zero_grad()
            self.loss(predict, torch.randint(len(self.tables[0]), shape, device=self.device)).backward()
            optimizer.step()

        return step

    def graphed(self, step: Callable[[], None]) -> Callable[[], object]:
        if self.device != "cuda":
            return step
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_STEPS):
                step()
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        # The graph needs the tensors that `step` holds.
        return lambda: (graph.replay(), step)

    def eager(self, case: Case) -> Callable[[], object]:
        network = case.network().to(self.device, memory_format=torch.channels_last)
        return self.stepper(network, list(network.parameters()), case.batch_size)

    def stacked(self, case: Case, stacking: Stacking) -> Callable[[], object]:
        network = case.network()
        if stacking.products:
            network.grid = nn.Sequential(*(Product(m) if isinstance(m, nn.Conv2d) else m for m in network.grid))
        parameters, _ = torch.func.stack_module_state([network.to(self.device)] * stacking.members)
        skeleton = copy.deepcopy(network).to("meta")
        predict = torch.vmap(lambda own, *inputs: torch.func.functional_call(skeleton, own, inputs))
        if stacking.compiled:
            predict = torch.compile(predict, dynamic=False)
        shape = (stacking.members, case.batch_size)
        step = self.stepper(lambda *inputs: predict(parameters, *inputs), list(parameters.values()), *shape)
        return self.graphed(step)


def time_case(case: Case, events: Path, device: str, all_ready: Any, turn: Any) -> tuple[float, float, str]:
    """Compiles beside the other cases, and then times alone."""
    on_gpu = device == "cuda"
    members = max(2, CELLS_A_STEP // math.prod(SHAPES[case.inputs]) // case.batch_size) if on_gpu else 2
    try:
        peers = Peers(device, 0.3 if on_gpu else 0.01, events, case.inputs)
        stackings = [
            Stacking(members, products, compiled) for compiled in {False, on_gpu} for products in (False, True)
        ]
        steps = [(str(stacking), peers.stacked(case, stacking)) for stacking in stackings]
    finally:
        all_ready.wait()
    with turn:
        eager = case.batch_size * peers.steps_a_second(peers.eager(case))
        return eager, *max((members * case.batch_size * peers.steps_a_second(step), name) for name, step in steps)


def time_peers(cases: list[Case], events: Path, device: str) -> list[tuple[float, float, str]]:
    """For each case, the samples a second of eager PyTorch and of the best stacked one, and the name of that."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(cases), context) as pool:
        shared = events, device, manager.Barrier(len(cases)), manager.Lock()
        return [timing.result() for timing in [pool.submit(time_case, case, *shared) for case in cases]]
