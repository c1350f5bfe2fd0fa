"""Loads a model that `qrace export` wrote into plain PyTorch, and prints its outputs for the first events of a file.

python to_pytorch.py MODEL DATA.h5
"""

import json
import re
import sys

import h5py
import torch
from torch import Tensor, nn
from torch.nn import functional


class Network(nn.Module):
    """One term of a model's sum."""

    def __init__(self, group: h5py.Group) -> None:
        super().__init__()
        self.words = group["layers"].asstr()[0].split()
        self.activation = group["activation"].asstr()[0]
        self.weights = nn.Parameter(torch.from_numpy(group["weights"][:]))
        for name in ("cell_offset", "cell_size", "extra_offset", "extra_size", "output_offset", "output_size"):
            self.register_buffer(name, torch.from_numpy(group[name][:]))

    def forward(self, cells: Tensor, extras: Tensor) -> Tensor:
        rest = self.weights

        def take(*shape: int) -> Tensor:
            nonlocal rest
            size = torch.Size(shape).numel()
            part, rest = rest[:size], rest[size:]
            return part.view(shape)

        def activate(x: Tensor) -> Tensor:
            slopes = [take(x.shape[1])] if self.activation == "prelu" else []
            return getattr(functional, self.activation)(x, *slopes)

        x = (cells - self.cell_offset[:, None, None]) / self.cell_size[:, None, None]
        extras = (extras - self.extra_offset) / self.extra_size
        for word in [*self.words, "output"]:
            numbers = [int(number) for number in re.findall(r"\d+", word)]
            if word.startswith("conv"):
                size = numbers[1] if ":" in word else 3
                x = activate(functional.conv2d(x, take(numbers[0], size, size, x.shape[1]).permute(0, 3, 1, 2)))
                continue
            if word.startswith("pool"):
                x = functional.max_pool2d(x, numbers[0], numbers[-1])
                continue
            if x.dim() == 4:  # Flatten with channels last, and append the scalars.
                x = torch.cat([x.permute(0, 2, 3, 1).flatten(1), extras[:, :-3]], 1)
            if word.startswith("+"):
                x = torch.cat([x, extras[:, -3:-2] if word == "+sum" else extras[:, -2:]], 1)
            else:
                width = numbers[0] if numbers else len(self.output_size)
                x = functional.linear(x, take(width, x.shape[1]), take(width))
                x = x if word == "output" else activate(x)
        return self.output_offset + self.output_size * x


class Model(nn.Module):
    """Takes cells as the data file stores them, and scalars as [event][scalar], both in the data's units.

    Several inputs must first be joined: flat ones end to end, and grids along their axis of layers.
    Gives [event][output]: the targets, or a classifier's logits.
    """

    def __init__(self, path: str) -> None:
        super().__init__()
        with h5py.File(path) as file:
            if (file.attrs.get("format"), file.attrs.get("format_version")) != ("qrace model", 1):
                raise ValueError(f"{path} is not a qrace model of format 1")
            self.data = json.loads(file["data"][0])
            self.shape = [int(file.attrs[name]) for name in ("channels", "height", "width")]
            self.scalars = int(file.attrs["scalars"])
            self.networks = nn.ModuleList(Network(group) for group in file["networks"].values())

    def arrange(self, cells: Tensor) -> Tensor:
        """Gives [event][channel][height][width]."""
        channels, height, width = self.shape
        layers_last = self.data.get("layers_last", False)
        stored = [height, width, channels] if layers_last else self.shape
        given = [size for size in cells.shape[1:] if size > 1]
        is_reshaped = "shape" in self.data and cells.shape[1:].numel() == channels * height * width
        if not is_reshaped and given != [size for size in stored if size > 1]:
            raise ValueError(f"the model needs {stored} cells an event, and got {list(cells.shape[1:])}")
        cells = cells.reshape(-1, *stored)
        return cells.permute(0, 3, 1, 2) if layers_last else cells

    def forward(self, cells: Tensor, scalars: Tensor | None = None) -> Tensor:
        if (0 if scalars is None else scalars.shape[1:].numel()) != self.scalars:
            raise ValueError(f"the model needs {self.scalars} scalars an event")
        cells = self.arrange(cells)
        if self.data["cell_scaling"] == "sqrt":
            cells = cells.sign() * cells.abs().sqrt()
        elif self.data["cell_scaling"] == "log":
            cells = cells.sign() * (cells.abs() / self.data["log_offset"]).log1p()
        columns = [cells.sum((1, 2, 3))]
        towers = cells.clamp(min=0).sum(1)
        for profile in (towers.sum(1), towers.sum(2)):  # The barycentre along the width, then the height.
            places = torch.arange(profile.shape[1]).to(cells) - (profile.shape[1] - 1) / 2
            columns.append((profile @ places / profile.sum(1)).nan_to_num())
        extras = torch.column_stack(columns if scalars is None else [scalars, *columns])
        return sum(network(cells, extras) for network in self.networks)


if __name__ == "__main__":
    model = Model(sys.argv[1])
    with h5py.File(sys.argv[2]) as events:  # For a model with one input and no scalars.
        first = torch.tensor(events[model.data["inputs"][0]][:5].astype("f4"))
    print(model(first).detach().numpy())
