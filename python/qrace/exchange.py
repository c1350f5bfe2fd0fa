"""The arrays that a request names under "data", and the predictions that go back."""

import math
import mmap
from typing import Any

import numpy as np

from qrace.arrays import EventShape, as_numbers
from qrace.errors import InputError


def _read(array: dict[str, Any]) -> Any:
    """Mapped copy-on-write: the function may scale it in place, and the next run still gets the original."""
    with open(array["file"], "rb") as stream:
        mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
    return np.frombuffer(mapped, array["type"], math.prod(array["shape"])).reshape(array["shape"])


class Exchange:
    def __init__(self, event_shape: EventShape | None) -> None:
        self._event_shape = event_shape
        self._pool: dict[str, Any] = {}

    def _shaped(self, inputs: Any) -> Any:
        return inputs if self._event_shape is None else self._event_shape.restore(inputs)

    def training_events(self, data: dict[str, Any]) -> dict[str, Any]:
        self._pool = self._pool or {name: _read(array) for name, array in data["pool"].items()}
        rows = _read(data["rows"])
        events = {name: array.take(rows, axis=0) for name, array in self._pool.items()}
        events["inputs"] = self._shaped(events["inputs"])
        if data["classes"]:
            events["targets"] = events["targets"].astype(np.int64)
        return events

    def predict(self, model: Any, data: dict[str, Any], with_scalars: bool) -> None:
        predict = getattr(model, "predict_proba" if data["classes"] else "predict", model)
        if not callable(predict):
            raise InputError(
                f"with data=, the function must return a function that predicts, such as model.predict; it returned "
                f"{model!r:.200}"
            )
        arguments = [self._shaped(_read(data["test"]["inputs"]))]
        if with_scalars:
            arguments.append(_read(data["test"]["scalars"]))
        predictions = as_numbers(predict(*arguments), "the predictions")
        shape = tuple(data["predictions"]["shape"])
        if data["classes"] == 2 and len(shape) == 1 and predictions.shape == (*shape, 2):
            predictions = predictions[:, 1]
        if predictions.shape not in (shape, (*shape, 1)):
            wanted = "the probability of each class" if data["classes"] else "a prediction for each event"
            raise InputError(f"the model's predictions have the shape {predictions.shape}; give {wanted}, as {shape}")
        with open(data["predictions"]["file"], "wb") as stream:
            stream.write(np.ascontiguousarray(predictions, data["predictions"]["type"]).data)
