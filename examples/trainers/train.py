"""A PyTorch trainer that qrace starts once a run. Its last line of output is the loss."""

import argparse
from functools import cache
from pathlib import Path

import h5py
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"  # qrace shows each worker one GPU.
TEST_SIZE = 2000
TRAIN_SIZE = 2000


@cache
def showers() -> tuple[torch.Tensor, torch.Tensor]:
    with h5py.File(Path(__file__).resolve().parents[1] / "showers.h5", locking=False) as file:
        cells = torch.from_numpy(file["deposits"][:]).float().flatten(1)
        energy = torch.from_numpy(file["energy"][:]).float()
    return cells.to(DEVICE), energy.to(DEVICE)


def train(seed: int, width: int, lr: float, epochs: int) -> tuple[torch.nn.Module, float]:
    """The seed decides the initial weights and the subsample. The test events are the same for every run."""
    torch.manual_seed(seed)
    cells, energy = showers()
    model = torch.nn.Sequential(torch.nn.Linear(cells.shape[1], width), torch.nn.ReLU(), torch.nn.Linear(width, 1))
    model.to(DEVICE)

    def relative_rmse(events: torch.Tensor) -> torch.Tensor:
        return (model(cells[events]).squeeze(1) / energy[events] - 1).square().mean().sqrt()

    optimizer = torch.optim.AdamW(model.parameters(), lr=lr)
    subsample = TEST_SIZE + torch.randperm(len(cells) - TEST_SIZE)[:TRAIN_SIZE]
    for _ in range(epochs):
        for batch in subsample[torch.randperm(TRAIN_SIZE)].split(64):
            optimizer.zero_grad()
            relative_rmse(batch).backward()
            optimizer.step()
    with torch.no_grad():
        return model, float(relative_rmse(torch.arange(TEST_SIZE)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--width", type=int, required=True)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--output", type=Path, help="a directory for the trained weights")
    options = parser.parse_args()
    model, loss = train(options.seed, options.width, options.lr, options.epochs)
    if options.output:
        torch.save(model.state_dict(), options.output / "weights.pt")
    print(loss)


if __name__ == "__main__":
    main()
