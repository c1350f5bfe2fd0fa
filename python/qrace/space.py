"""A space of settings, as the [[candidates]] blocks of a study."""

import dataclasses
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from qrace.errors import InputError
from qrace.parameters import Parameters

Space = Mapping[str, Any] | Sequence[Mapping[str, Any]]
# Keys of a block that are not the function's parameters.
BLOCK_KEYS = ("sample", "exclude", "own_randomness")
SAMPLING_KEYS = ("train_size", "vary")  # With data only.
PROGRAM_KEYS = ("family", "command", "persistent", "predicts")


@dataclasses.dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`: all of them, `count` of them, or one every `step`.

    They are floats, unless `whole` is set or the ends and the step are ints. With `when`, such as
    `"optimizer == 'sgd'"`, the parameter is passed only where that holds.
    """

    low: float
    high: float
    _: dataclasses.KW_ONLY
    log: bool = False
    count: int | None = None
    step: float | None = None
    whole: bool = False
    when: str | None = None

    def gives_ints(self) -> bool:
        return self.whole or all(isinstance(end, numbers.Integral) for end in (self.low, self.high, self.step))


@dataclasses.dataclass(frozen=True)
class Choice:
    """A list of values, for a parameter that is passed only where the condition `when` holds."""

    values: Iterable[Any]
    when: str | None = None


def best_trials(study: Any, count: int = 10) -> list[dict[str, Any]]:
    """The settings of an Optuna study's best finished trials, as a space. Repeated settings count once."""
    if len(study.directions) != 1:
        raise InputError("this Optuna study has several objectives, and a race judges one; pass the trials' params")
    trials = [trial for trial in study.get_trials(deepcopy=False) if trial.state.name == "COMPLETE"]
    if not trials:
        raise InputError("this Optuna study has no finished trial")
    trials.sort(key=lambda trial: trial.value, reverse=study.direction.name == "MAXIMIZE")
    distinct = {repr(sorted(trial.params.items())): trial.params for trial in trials}
    return [{name: [value] for name, value in settings.items()} for settings in list(distinct.values())[:count]]


def grids_of(space: Any) -> list[Mapping[str, Any]]:
    if hasattr(space, "get_trials"):
        space = best_trials(space)
    grids = list(space) if isinstance(space, list | tuple) else [space]
    if not grids or not all(isinstance(grid, Mapping) and all(isinstance(key, str) for key in grid) for grid in grids):
        raise InputError('the space must be a dict such as {"lr": [0.1, 0.01]}, a list of them, or an Optuna study')
    return grids


def is_own(grid: Mapping[str, Any]) -> bool:
    """Whether the grid is the function's. The others are blocks of a study as they stand."""
    return "family" not in grid


def _axis(name: str, given: Any, parameters: Parameters | None) -> Any:
    def encode(value: Any) -> Any:
        return parameters.encode(name, value) if parameters else value

    if isinstance(given, Range):
        if parameters and not given.gives_ints():
            parameters.float_ranges.add(name)
        ends = {"from": given.low, "to": given.high, "log": given.log or None, "whole": given.gives_ints() or None}
        table = {**ends, "count": given.count, "step": given.step, "when": given.when}
        return {key: value for key, value in table.items() if value is not None}
    if isinstance(given, Choice):
        values = [encode(value) for value in given.values]
        return {"values": values, "when": given.when} if given.when else values
    if isinstance(given, set | frozenset):
        given = sorted(given, key=repr)
    if isinstance(given, list | tuple | range) or (hasattr(given, "tolist") and getattr(given, "ndim", 0) > 0):
        return [encode(value) for value in (given.tolist() if hasattr(given, "tolist") else given)]
    return encode(given)


def block_of(grid: Mapping[str, Any], parameters: Parameters) -> dict[str, Any]:
    return {
        name: _axis(name, given, parameters if is_own(grid) and name not in BLOCK_KEYS else None)
        for name, given in grid.items()
    }
