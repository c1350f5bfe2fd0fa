"""Times VPBoost beside the same algorithm in PyTorch, on one core, for a squared loss.

./dev build && ./dev exec python tests/bench/boosting_speed.py

qrace's time is that of the whole command. PyTorch's leaves out its start, the loading and the scoring, and it writes
the projected gradient by hand, which is faster than autograd through the solve.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import torch
from boosting_tasks import TASKS, train, write_task
from pytorch_network import extras_of
from torch import Tensor, nn

LEARNERS = 5


def read_scaled(folder: Path) -> tuple[Tensor, Tensor, Tensor]:
    """The inputs, the features that bypass the layers, and the centred targets."""
    with h5py.File(folder / "train.h5") as file:
        cells, targets = torch.tensor(file["inputs"][:]).float(), torch.tensor(file["target"][:]).double()
    extras = extras_of(cells[:, None], cells[:, :0, 0]) if cells.dim() == 3 else cells[:, :0]
    extras = extras / extras.square().mean(0).sqrt()
    inputs = torch.cat([cells.flatten(1) / cells.square().mean().sqrt(), extras], 1)
    return inputs, torch.cat([extras, torch.ones(len(cells), 1)], 1), targets - targets.mean()


def last_layer(rows: Tensor, residuals: Tensor, damping: float) -> Tensor:
    gram = rows.T @ rows
    gram.diagonal().add_(damping * len(rows))
    return torch.cholesky_solve((residuals @ rows)[:, None], torch.linalg.cholesky(gram))[:, 0]


def boost(inputs: Tensor, bypass: Tensor, residuals: Tensor, keys: dict[str, Any]) -> float:
    """Returns the training loss. Under a squared loss the ratio test accepts every learner."""
    size, steps = keys["batch_size"], keys["steps"]
    for _ in range(LEARNERS):
        layers = nn.Sequential(nn.Linear(inputs.shape[1], 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh())
        for layer in layers[::2]:
            nn.init.kaiming_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
        optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=0, fused=True)
        factor = 2 / (size * residuals.square().mean().item())
        batches: list[Tensor] = []
        for step in range(steps):
            batches = batches or list(torch.randperm(len(inputs))[: len(inputs) // size * size].split(size))
            batch = batches.pop()
            features = layers(inputs.index_select(0, batch))
            rows, wanted = torch.cat([features.detach(), bypass.index_select(0, batch)], 1).double(), residuals[batch]
            weights = last_layer(rows, wanted, keys["lambda"])
            features.backward(torch.outer(factor * (rows @ weights - wanted), weights[:16]).float())
            optimizer.param_groups[0]["lr"] = keys["learning_rate"] * (1 - step / steps)
            optimizer.step()
            optimizer.zero_grad()
        with torch.no_grad():
            rows = torch.cat([layers(inputs), bypass], 1).double()
        residuals = residuals - keys["shrinkage"] * rows @ last_layer(rows, residuals, keys["lambda"])
    return float(residuals.square().mean().sqrt())


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    for task in (task for task in TASKS if task.loss == "rmse"):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_task(task, 1, folder)
            ours = train(task, 1, folder, family="vpboost", learners=LEARNERS, validation_fraction=0)
            data = read_scaled(folder)
        boost(*data, ours.keys | {"steps": 1})  # PyTorch's first step imports a great deal.
        start = time.process_time()
        loss = boost(*data, ours.keys)
        seconds = time.process_time() - start
        print(
            f"{task.name}, {task.train_size:,} events, {LEARNERS} learners: qrace {ours.seconds:.2f} s",
            f"(training loss {ours.training_loss:.4f}), PyTorch {seconds:.2f} s ({loss:.4f}):",
            f"{seconds / ours.seconds:.1f} times as fast",
        )


if __name__ == "__main__":
    main()
