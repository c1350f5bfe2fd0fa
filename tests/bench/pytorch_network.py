"""qrace's networks in plain PyTorch, and the program that trains qrace's own. Tests and benchmarks compare the two."""

import json
import math
import os
import re
import subprocess
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

ACTIVATIONS = {
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "prelu": nn.PReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}
OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "rmsprop": torch.optim.RMSprop,
    "adadelta": torch.optim.Adadelta,
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "nadam": torch.optim.NAdam,
}
SCHEDULES = {
    "constant": lambda progress: 1.0,
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
}


class Network(nn.Module):
    """Takes cells as [event][layer][height][width], and the table of extras. Raises ValueError if they do not fit.

    With `pool_first`, it pools before an activation that commutes with pooling, which is faster.
    """

    def __init__(
        self, layers: str, activation: str, shape: tuple[int, ...], scalars: int, outputs: int, pool_first: bool = False
    ) -> None:
        super().__init__()
        self.grid = nn.Sequential()
        self.dense = nn.ModuleList()
        self.appended: list[list[int]] = []  # The extras that join before each dense layer.
        self.products: list[int] = []  # The multiply-adds of each layer with weights, for one event.
        channels, height, width = shape
        features = 0
        extras = list(range(scalars))
        words = [*layers.split(), f"dense{outputs}"]
        for position, word in enumerate(words):
            first, *rest = [int(number) for number in re.findall(r"\d+", word)] or [0]
            activate = ACTIVATIONS[activation](first) if activation == "prelu" else ACTIVATIONS[activation]()
            if word.startswith("conv"):
                size = rest[0] if rest else 3
                self.grid.extend([nn.Conv2d(channels, first, size, bias=False), activate])
                height, width = height - size + 1, width - size + 1
                self.products.append(height * width * size * size * channels * first)
                channels = first
            elif word.startswith("pool"):
                stride = rest[0] if rest else first
                commutes = pool_first and activation not in ("prelu", "gelu") and len(self.grid) > 0
                self.grid.insert(len(self.grid) - commutes, nn.MaxPool2d(first, stride))
                height, width = (height - first) // stride + 1, (width - first) // stride + 1
            elif word.startswith("+"):
                extras += [scalars] if word == "+sum" else [scalars + 1, scalars + 2]
            else:
                linear = nn.Linear((features or channels * height * width) + len(extras), first)
                self.dense.append(linear if position == len(words) - 1 else nn.Sequential(linear, activate))
                self.products.append(linear.weight.numel())
                self.appended.append(extras)
                features, extras = first, []
            if min(height, width) < 1:
                raise ValueError(f"{word} does not fit")

    def forward(self, cells: Tensor, extras: Tensor) -> Tensor:
        values = self.grid(cells).permute(0, 2, 3, 1).flatten(1)
        for columns, layer in zip(self.appended, self.dense, strict=True):
            # Slices, since a list of indices would come from the host, which a CUDA graph does not allow.
            values = layer(torch.cat([values, *(extras[:, i : i + 1] for i in columns)], 1) if columns else values)
        return values

    def stored_views(self) -> list[Tensor]:
        """The parameters with their axes as qrace orders them."""
        return [p.data.permute(0, 2, 3, 1) if p.dim() == 4 else p.data for p in self.parameters()]

    def weights(self) -> Tensor:
        return torch.cat([view.flatten() for view in self.stored_views()])

    def set_weights(self, weights: Tensor) -> None:
        views = self.stored_views()
        for view, part in zip(views, weights.split([view.numel() for view in views]), strict=True):
            view.copy_(part.view(view.shape))


def make_optimizer(parameters: Iterable[Tensor], keys: dict[str, Any], **options: bool) -> Any:
    name = keys["optimizer"]
    settings = {"lr": keys["learning_rate"], "weight_decay": keys.get("weight_decay", 0), **options}
    if "momentum" in keys and name != "adadelta":
        settings |= {"betas": (keys["momentum"], 0.999)} if "adam" in name else {"momentum": keys["momentum"]}
    return OPTIMIZERS[name](parameters, **settings)


def extras_of(cells: Tensor, scalars: Tensor) -> Tensor:
    """The scalars, the sum, and the barycentre along the width and the height."""
    towers = cells.clamp(min=0).sum(1)
    columns = [scalars, cells.sum((1, 2, 3))[:, None]]
    for profile in (towers.sum(1), towers.sum(2)):
        places = torch.arange(profile.shape[1], dtype=cells.dtype) - (profile.shape[1] - 1) / 2
        columns.append((profile @ places / profile.sum(1)).nan_to_num()[:, None])
    return torch.cat(columns, 1)


class Probe:
    """A running network_probe. `vectors` limits the instruction set of its CPU engine."""

    def __init__(self, vectors: str = "") -> None:
        environment = os.environ | ({"QRACE_VECTORS": vectors} if vectors else {})
        self.process = subprocess.Popen(
            ["network_probe"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        )

    def train(self, data: dict[str, Any], runs: list[tuple[int, dict[str, Any]]], **options: Any) -> Any:
        """Trains a cohort of (seed, candidate)."""
        assert self.process.stdin and self.process.stdout
        request = {"data": data, "runs": [{"seed": seed, "keys": keys} for seed, keys in runs], **options}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def close(self) -> None:
        self.process.communicate()
