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
    "silu": nn.SiLU,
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


def mix(bits: Tensor) -> Tensor:
    """The hash of worker/nn/noise.hpp."""
    bits = (bits ^ bits >> 16) * 0x21F0AAAD % 2**32
    bits = (bits ^ bits >> 15) * 0x735A2D97 % 2**32
    return bits ^ bits >> 15


def stored_order(tensor: Tensor) -> Tensor:
    """Values or a kernel with their axes as qrace orders them: height, width, depth and channel."""
    return tensor.permute({4: (0, 2, 3, 1), 5: (0, 3, 4, 2, 1)}.get(tensor.dim(), tuple(range(tensor.dim()))))


class Dropout(nn.Dropout):
    """Given the keys of its events, it draws qrace's masks in place of its own."""

    def __init__(self, rate: float, number: int) -> None:
        super().__init__(rate)
        self.number = number
        self.keys: Tensor | None = None

    def forward(self, values: Tensor) -> Tensor:
        if self.keys is None or not self.training:
            return super().forward(values)
        key = mix((self.keys[:, None] + (self.number + 1) * 0x9E3779B9) % 2**32)
        draws = mix(key ^ torch.arange(values[0].numel()) * 0x2C9277B5 % 2**32) >> 8
        mask = torch.empty_like(values)
        stored_order(mask).copy_((draws >= int(self.p * 2**24)).view(stored_order(mask).shape))
        return values * mask / (1 - self.p)


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.shortcut = shortcut

    def forward(self, values: Tensor) -> Tensor:
        total: Tensor = self.body(values) + self.shortcut(values)
        return total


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
        self.appended: list[list[int]] = []  # The extras that join before each entry of `dense`.
        self.products: list[int] = []  # The multiply-adds of each layer with a matrix, for one event.
        self.activation = activation
        self.pool_first = pool_first and activation not in ("prelu", "gelu", "silu")
        self.is_volume = "3d" in layers
        self.shape = (1, *shape) if self.is_volume else tuple(shape)  # Of one event, after the last layer so far.
        self.count = 0  # The layers of qrace's graph so far.
        extras: list[int] = []
        words = [*re.findall(r"res\(.*?\)|\S+", layers), f"dense{outputs}"]
        while words:
            word = words.pop(0)
            is_dense = "dense" in word or (re.fullmatch(r"res\d+", word) and math.prod(self.shape[1:]) == 1)
            if (word.startswith("+") or is_dense) and len(self.shape) > 1:
                extras = list(range(scalars))
                self.shape = (math.prod(self.shape) + scalars,)
                self.count += scalars > 0
            if word.startswith("+"):
                extras += [scalars] if word == "+sum" else [scalars + 1, scalars + 2]
                self.shape = (self.shape[0] + 1 + (word != "+sum"),)
                self.count += 1
            elif len(self.shape) > 1:
                self.add(self.grid, word, words)
            else:
                modules = nn.Sequential()
                self.add(modules, word, words)
                self.dense.append(modules if words else modules[0])
                self.appended.append(extras)
                extras = []

    def add(self, modules: nn.Sequential, word: str, rest: list[str]) -> None:
        """Takes a normalisation out of `rest` if that comes ahead of the word's activation."""
        if word.startswith("res"):
            return self.add_block(modules, word)
        is_linear = word.startswith(("conv", "dense"))
        norm = rest.pop(0) if is_linear and rest and rest[0].endswith("norm") else ""
        module = self.checked(self.make(word, norm != "batchnorm"))
        waits = self.pool_first and "Max" in type(module).__name__ and self.ends_in_activation(modules)
        modules.insert(len(modules) - waits, module)
        if norm:
            modules.append(self.checked(self.make(norm)))
        if is_linear:
            kind = ACTIVATIONS[self.activation]
            modules.append(kind(self.shape[0]) if kind is nn.PReLU else kind())

    def add_block(self, modules: nn.Sequential, word: str) -> None:
        start = self.shape
        if short := re.fullmatch(r"res(\d+)(/\d+)?", word):
            conv = f"conv{'3d' * (len(start) == 4 and start[1] > 1)}{short[1]}"
            words = [f"{conv}{short[2] or ''}:same", f"{conv}:same"] if len(start) > 1 else [f"dense{short[1]}"] * 2
        else:
            words = word[4:-1].split()
        body = nn.Sequential()
        while words:
            self.add(body, words.pop(0), words)
        activation = [body.pop(-1)] if self.ends_in_activation(body) else []
        end, self.shape = self.shape, start
        shortcut: nn.Module = nn.Identity()
        if len(start) == 1 and end != start:
            shortcut = self.checked(nn.Linear(start[0], end[0], bias=False))
        elif end != start:
            strides = torch.tensor([m.stride for m in body if hasattr(m, "stride")]).prod(0).tolist()
            kernel = (start[1] if end[1] == 1 else 1, 1, 1) if self.is_volume else 1
            shortcut = self.checked(self.by_axes("Conv")(start[0], end[0], kernel, strides, bias=False))
        if self.shape != end:
            raise ValueError(f"{word} does not fit")
        self.count += 1
        modules.extend([Residual(body, shortcut), *activation])

    def ends_in_activation(self, modules: nn.Sequential) -> bool:
        return len(modules) > 0 and isinstance(modules[-1], ACTIVATIONS[self.activation])

    def by_axes(self, name: str) -> Any:
        return getattr(nn, f"{name}{max(1, len(self.shape) - 1)}d")

    def make(self, word: str, may_have_bias: bool = True) -> Any:
        if word.startswith("dense"):
            return nn.Linear(self.shape[0], int(word[5:]), may_have_bias)
        if word.startswith("dropout"):
            return Dropout(float(word[7:]), self.count)
        if word.endswith("norm"):
            return self.by_axes("BatchNorm")(self.shape[0]) if word == "batchnorm" else nn.GroupNorm(1, self.shape[0])
        pool = "AvgPool" if "avg" in word else "MaxPool"
        if word.startswith("global"):
            return self.by_axes(f"Adaptive{pool}")(1)

        def number(mark: str, usual: int) -> int:
            found = re.search(rf"{mark}(\d+)", word.replace("3d", ""))
            return int(found[1]) if found else usual

        def axes(side: int, depth: int) -> tuple[int, ...]:
            return (side if "3d" in word else depth, side, side) if self.is_volume else (side, side)

        if "pool" in word:
            size = number("pool", 0)
            return self.by_axes(pool)(axes(size, 1), axes(number("/", size), 1))
        size = number(":", 3)
        padding = size // 2 if ":same" in word else number(":pad", 0)
        window = axes(size, self.shape[1]), axes(number("/", 1), 1), axes(padding, 0)
        return self.by_axes("Conv")(self.shape[0], number("conv", 0), *window, bias=may_have_bias and ":bias" in word)

    def checked(self, module: nn.Module) -> nn.Module:
        """Counts a layer, and moves `shape` past it."""
        try:
            self.shape = tuple(module.eval()(torch.zeros(2, *self.shape)).shape[1:])
        except RuntimeError as error:
            raise ValueError(f"{module} does not fit") from error
        self.count += 1
        if isinstance(module, nn.Linear | nn.Conv2d | nn.Conv3d):
            self.products.append(module.weight.numel() * math.prod(self.shape[1:]))
        return module.train()

    def forward(self, cells: Tensor, extras: Tensor) -> Tensor:
        values = stored_order(self.grid(cells[:, None] if self.is_volume and cells.dim() == 4 else cells)).flatten(1)
        for columns, layer in zip(self.appended, self.dense, strict=True):
            # Slices, since a list of indices would come from the host, which a CUDA graph does not allow.
            values = layer(torch.cat([values, *(extras[:, i : i + 1] for i in columns)], 1) if columns else values)
        return values

    def stored_views(self) -> list[Tensor]:
        """The parameters and then the running statistics, with their axes as qrace orders them."""
        statistics = [buffer for buffer in self.buffers() if buffer.dim() == 1]
        return [stored_order(parameter.data) for parameter in self.parameters()] + statistics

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
