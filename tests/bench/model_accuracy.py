"""Trains the paper's model 2 on 32,000 showers for 50 epochs, nine times. Its median loss must be at most 0.026.

./dev build && ./dev exec python tests/bench/model_accuracy.py [--schedule linear]
"""

import argparse
import math
import statistics
import sys
from pathlib import Path

from pytorch_network import SCHEDULES, Probe

TARGET = 0.026
DATA = {
    "path": str(Path(__file__).resolve().parents[2] / "examples" / "showers.h5"),
    "inputs": "deposits",
    "target": "energy",
    "loss": "relative_rmse",
    "train_size": 32_000,
    "test_size": 6000,
}
MODEL = {
    "layers": "conv32 pool2 conv64 pool2/1 +sum dense9",
    "activation": "relu",
    "optimizer": "adamw",
    "learning_rate": 1e-3,
    "weight_decay": 0.1,
    "batch_size": 32,
    "epochs": 50,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--schedule", choices=SCHEDULES, default="constant")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    probe = Probe()
    losses = []
    for seed in range(9):
        answer = probe.train(DATA, [(seed, MODEL | {"schedule": options.schedule})], device=options.device)
        if "error" in answer:
            sys.exit(answer["error"])
        losses.append(answer["runs"][0]["loss"] or math.inf)
        print(f"instance {seed}: loss {losses[-1]:.5f} in {answer['seconds']:.1f} s of CPU", flush=True)
    probe.close()
    median = statistics.median(losses)
    print(f"{options.schedule} learning rate: median {median:.5f} (target: at most {TARGET})")
    sys.exit(median > TARGET)


if __name__ == "__main__":
    main()
