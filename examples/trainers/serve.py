"""The trainer of train.py in persistent mode: PyTorch and the data load once, and each line of input is a run."""

import json
import sys

from train import train

for line in sys.stdin:
    request = json.loads(line)
    _, loss = train(request["seed"], **request["parameters"])
    print(json.dumps({"id": request["id"], "loss": loss}), flush=True)
