"""The worker's side: serves a pickled function by the persistent protocol. `python -m qrace.serve function.json`"""

import contextlib
import faulthandler
import inspect
import json
import linecache
import os
import random
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qrace.errors import InputError
from qrace.fingerprint import changed_modules
from qrace.folder import PARAMETERS, payload_name
from qrace.launch import TRACEBACKS_VARIABLE
from qrace.parameters import Parameters
from qrace.payload import Payload
from qrace.study import Served

PACKAGE = str(Path(__file__).parent) + os.sep


def tell_caller(place: str, text: str) -> None:
    """The caller of qrace.race follows this file. A batch job has none."""
    if file := os.environ.get(TRACEBACKS_VARIABLE):
        with contextlib.suppress(OSError), open(file, "ab", buffering=0) as stream:
            stream.write(json.dumps([place, text]).encode() + b"\n")


def seed_libraries(seed: int) -> None:
    """So that a library which the function forgot to seed does not repeat its draws in every process."""
    random.seed(seed)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def as_number(value: Any) -> float | None:
    with contextlib.suppress(TypeError, ValueError, RuntimeError):
        return None if isinstance(value, str | bytes) else float(value.item() if hasattr(value, "item") else value)
    return None


class Server:
    def __init__(self, fingerprint_file: Path) -> None:
        self._folder = fingerprint_file.parent
        digests = json.loads(fingerprint_file.read_bytes())
        self._changed = changed_modules(digests)
        self._payload = Payload(self._folder / payload_name(digests))
        self._parameters = Parameters(json.loads((self._folder / PARAMETERS).read_bytes()))
        self._signature: Mapping[str, inspect.Parameter] | None = None
        self._exchange: Any = None
        self._dropped: set[str] = set()
        for name, lines in self._payload.source_lines.items():
            linecache.cache[name] = (0, None, lines, name)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            return self._train(request)
        except InputError as error:
            return {"error": str(error), "fatal": True}
        except (Exception, SystemExit) as error:
            report = traceback.TracebackException.from_exception(error)
            report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(PACKAGE)]
            text = "".join(report.format()).rstrip()
            call = ", ".join(
                f"{key}={value!r}" for key, value in {"seed": request["seed"], **request["parameters"]}.items()
            )
            place = repr([type(error).__name__, *((frame.filename, frame.lineno) for frame in report.stack[-1:])])
            tell_caller(place, f"The run with {call} failed:\n{text}")
            return {"error": text}

    def _train(self, request: dict[str, Any]) -> dict[str, Any]:
        if self._changed:
            raise InputError(
                f"the module {self._changed[0]} changed since the race began; restore it or, if the change cannot "
                "alter a loss, repeat the call with accept_changed=True"
            )
        served: Served = self._payload.load(request["seed"])
        if self._signature is None:
            self._signature = inspect.signature(served.function).parameters
        self._parameters.objects = served.objects
        arguments = self._parameters.decode_all(request["parameters"])
        if "seed" in self._signature or any(each.kind is each.VAR_KEYWORD for each in self._signature.values()):
            arguments["seed"] = request["seed"]
        if "output" in self._signature:
            arguments["output"] = Path(request["output"])
            arguments["output"].mkdir(parents=True, exist_ok=True)
        seed_libraries(request["seed"])
        if "data" in request:
            return self._fit(served, request["data"], arguments)

        result = served.function(**arguments)
        numbers = dict(result) if isinstance(result, Mapping) else {"loss": result}
        if (loss := as_number(numbers.pop("loss", None))) is None:
            raise InputError(
                f'the function returned {result!r:.200}; it must return the loss as one number, or a dict with "loss"'
                + (". To have qrace score a model, pass data=" if callable(result) else "")
            )
        return self._further(numbers) | {"loss": loss}

    def _fit(self, served: Served, data: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
        if self._exchange is None:
            from qrace.exchange import Exchange

            self._exchange = Exchange(served.event_shape)
        train = self._exchange.training_events(data)
        extras = {key: train[key] for key in ("scalars", "weights") if key in train and key in (self._signature or ())}
        result = served.function(train["inputs"], train["targets"], **(extras | arguments))
        numbers = dict(result) if isinstance(result, Mapping) else {"predict": result}
        self._exchange.predict(numbers.pop("predict", None), data, with_scalars="scalars" in extras)
        return self._further(numbers) | {"predicted": True}

    def _further(self, numbers: Mapping[Any, Any]) -> dict[str, Any]:
        kept: dict[str, Any] = {}
        for key, value in numbers.items():
            if key == "curve":
                kept[key] = [as_number(point) for point in value]
            elif (number := as_number(value)) is not None:
                # With data=, a "loss" of the function's own is one more number.
                kept[f"own_{key}" if key in ("id", "loss", "predicted") else str(key)] = number
            elif key not in self._dropped:
                self._dropped.add(key)
                tell_caller(f"dropped {key}", f'The function returned "{key}", which is not logged: it is no number.')
        return kept


def main() -> None:
    # What the function prints or reads must not mix with the protocol.
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as answers, open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        faulthandler.enable()
        server = Server(Path(sys.argv.pop()))
        for line in requests:
            request = json.loads(line)
            answers.write(json.dumps(server.answer(request) | {"id": request["id"]}).encode() + b"\n")
            answers.flush()


if __name__ == "__main__":
    main()
