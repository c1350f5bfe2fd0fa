"""Loads a model that `qrace export` wrote into plain PyTorch, and prints its outputs for the first events of a file.

python to_pytorch.py MODEL DATA.h5
"""

import json
import sys
from typing import Any

import h5py
import torch
from torch import Tensor, nn
from torch.nn import functional


def scale_cells(cells: Tensor, settings: dict[str, Any]) -> Tensor:
    if settings["cell_scaling"] == "sqrt":
        return cells.sign() * cells.abs().sqrt()
    if settings["cell_scaling"] == "log":
        return cells.sign() * (cells.abs() / settings["log_offset"]).log1p()
    return cells


def flatten(x: Tensor) -> Tensor:
    return x.permute(0, 3, 4, 2, 1).flatten(1)


class Network(nn.Module):
    """One term of a model's sum. Its values are [event][channel][depth][height][width]."""

    def __init__(self, group: h5py.Group) -> None:
        super().__init__()
        self.graph = json.loads(group["graph"][0])
        stored = torch.from_numpy(group["weights"][:])
        count = len(stored) - sum(
            2 * layer["out"][3] for layer in self.graph["layers"] if layer["kind"] == "batch_norm"
        )
        self.weights = nn.Parameter(stored[:count])
        self.register_buffer("statistics", stored[count:])
        for name in ("cell_offset", "cell_size", "extra_offset", "extra_size", "output_offset", "output_size"):
            self.register_buffer(name, torch.from_numpy(group[name][:]))

    def forward(self, cells: Tensor, extras: Tensor) -> Tensor:
        cells = (scale_cells(cells, self.graph) - self.cell_offset[:, None, None]) / self.cell_size[:, None, None]
        extras = (extras - self.extra_offset) / self.extra_size
        values = {-1: cells.unsqueeze(1 if self.graph["is_volume"] else 2)}
        for number, layer in enumerate(self.graph["layers"]):
            values[number] = self.apply_layer(layer, values, extras)
        outputs = self.output_offset + self.output_size * values[len(values) - 2].flatten(1)
        return outputs.exp() if self.graph["log_targets"] else outputs

    def apply_layer(self, layer: dict[str, Any], values: dict[int, Tensor], extras: Tensor) -> Tensor:
        rest = self.weights[layer["first_weight"] :]

        def take(*shape: int) -> Tensor:
            nonlocal rest
            size = torch.Size(shape).numel()
            part, rest = rest[:size], rest[size:]
            return part.view(shape)

        kind, channels, x = layer["kind"], layer["out"][3], values[layer["input"]]
        size, stride, padding = (
            (layer[f"depth_{key}"], layer[key], layer[key]) for key in ("size", "stride", "padding")
        )
        if kind == "conv":
            kernel = take(channels, size[1], size[2], size[0], x.shape[1]).permute(0, 4, 3, 1, 2)
            x = functional.conv3d(x, kernel, None, stride, padding)
        elif kind == "dense":
            x = functional.linear(flatten(x), take(channels, x.shape[1:].numel()))[..., None, None, None]
        elif kind == "append":
            x = torch.cat([flatten(x), extras[:, layer["extras"]]], 1)[..., None, None, None]
        elif kind.endswith("pool"):
            pool = functional.avg_pool3d if "avg" in kind else functional.max_pool3d
            x = pool(x, x.shape[2:] if kind.startswith("global") else size, stride)
        elif kind == "batch_norm":
            mean, variance = self.statistics[layer["first_statistic"] :][: 2 * channels].view(2, -1)
            x = functional.batch_norm(x, mean, variance, take(channels))
        elif kind == "layer_norm":
            x = functional.group_norm(x, 1, take(channels))
        elif kind == "add":
            x = x + values[layer["shortcut"]]
        if layer["bias"]:
            x = x + take(channels, 1, 1, 1)
        if layer["activation"] == "identity":
            return x
        slopes = [take(channels)] if layer["activation"] == "prelu" else []
        activated: Tensor = getattr(functional, layer["activation"])(x, *slopes)
        return activated


class Model(nn.Module):
    """Takes cells as the data file stores them, and scalars as [event][scalar], both in the data's units.

    Several inputs must first be joined: flat ones end to end, and grids along their axis of layers.
    Gives [event][output]: the targets, or a classifier's logits.
    """

    def __init__(self, path: str) -> None:
        super().__init__()
        with h5py.File(path) as file:
            if (file.attrs.get("format"), file.attrs.get("format_version")) != ("qrace model", 2):
                raise ValueError(f"{path} is not a qrace model of format 2; export it again")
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
        cells = scale_cells(self.arrange(cells), self.data)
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
