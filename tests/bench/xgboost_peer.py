"""Trains XGBoost for boosting.py, in an environment of its own: python xgboost_peer.py FOLDER LOSS"""

import json
import sys
import time
from typing import Any

import h5py
import numpy as np
import xgboost
from numpy.typing import NDArray


def read(path: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Showers come with their sum and barycentre, as they do for qrace."""
    with h5py.File(path) as file:
        inputs, targets = file["inputs"][:], file["target"][:]
    if inputs.ndim == 3:
        total, places = inputs.sum((1, 2)), np.arange(inputs.shape[1])
        barycentre = [inputs.sum(axis) @ places / total for axis in (1, 2)]
        inputs = np.column_stack([inputs.reshape(len(inputs), -1), total, *barycentre])
    return inputs, targets


def main(folder: str, loss: str) -> None:
    start = time.process_time()
    inputs, targets = read(f"{folder}/train.h5")
    settings: dict[str, Any] = {"max_depth": 6, "eta": 0.05, "nthread": 1}
    if loss == "cross_entropy":
        settings |= {"objective": "multi:softprob", "num_class": int(targets.max()) + 1}
    # A small relative error is an error in the logarithm.
    labels = np.log(targets) if loss == "relative_rmse" else targets
    cut = len(inputs) * 9 // 10
    fitted = xgboost.QuantileDMatrix(inputs[:cut], labels[:cut], nthread=1)
    validation = xgboost.QuantileDMatrix(inputs[cut:], labels[cut:], ref=fitted, nthread=1)
    model = xgboost.train(
        settings, fitted, 2000, evals=[(validation, "validation")], early_stopping_rounds=30, verbose_eval=False
    )
    model = model[: model.best_iteration + 1]
    inputs, targets = read(f"{folder}/test.h5")
    predictions = model.inplace_predict(inputs)
    if loss == "cross_entropy":
        score = -np.log(predictions[np.arange(len(targets)), targets]).mean()
    else:
        errors = np.exp(predictions) / targets - 1 if loss == "relative_rmse" else predictions - targets
        score = np.sqrt(np.mean(errors**2))
    seconds = time.process_time() - start
    nodes = sum(tree.count("\n") for tree in model.get_dump())
    print(json.dumps({"loss": float(score), "parameters": nodes, "seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
