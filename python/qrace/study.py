"""Writes the study of a call of `race` or `submit`, and refuses one whose function is not that of the log."""

import dataclasses
import inspect
import tomllib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from qrace import arrays, files, program, space, toml
from qrace.errors import InputError
from qrace.fingerprint import MODULE_PREFIX, fingerprint
from qrace.folder import COMMAND, EXTENSIONS, FINGERPRINT, PARAMETERS, StudyFolder, payload_name
from qrace.parameters import Parameters
from qrace.payload import Pickled

Function = Callable[..., Any]
RACE_KEYS = ("rule", "warmup", "instances", "run_timeout", "proposals", "confirm_runs")
FUNCTION_KEY = "the function"


@dataclasses.dataclass(frozen=True)
class Served:
    """What the workers get."""

    function: Function
    objects: dict[str, Any]
    event_shape: arrays.EventShape | None


def accepts(function: Function, name: str) -> bool:
    return name in inspect.signature(function).parameters


def _check_call(function: Function, grid: Mapping[str, Any], has_data: bool) -> None:
    name = getattr(function, "__name__", "the function")
    signature = inspect.signature(function)
    block_keys = space.BLOCK_KEYS + (space.SAMPLING_KEYS if has_data else ())
    for key in grid:
        if key in ("seed", "output"):
            raise InputError(f'each run gets its own "{key}"; remove it from the space')
        if key in space.PROGRAM_KEYS or (key in block_keys and key in signature.parameters):
            raise InputError(f'"{key}" has a meaning of its own in a space; rename this parameter of {name}')
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    if not (accepts(function, "seed") or takes_any or grid.get("own_randomness")):
        raise InputError(
            f'{name} has no parameter "seed". Each run must draw its initial weights and its subsample from that '
            'number; add it, or put "own_randomness": True in the space if every call is random by itself'
        )
    given = [key for key in grid if key not in block_keys]
    extras = ("seed", "output", "scalars", "weights") if has_data else ("seed", "output")
    try:
        arguments = dict.fromkeys([*given, *(key for key in extras if accepts(function, key))])
        signature.bind(*(("inputs", "targets") if has_data else ()), **arguments)
    except TypeError as error:
        call = ", ".join([*(["inputs", "targets"] if has_data else []), *(f"{key}=…" for key in ("seed", *given))])
        raise InputError(f"{name}{signature} cannot be called as {name}({call}): {error}") from None


def _check_blocks(function: Function | None, grids: Sequence[Mapping[str, Any]], has_data: bool) -> None:
    own = [grid for grid in grids if space.is_own(grid)]
    if function is not None and not own:
        raise InputError('"family" chooses a built-in model, so no part of the space is the function\'s; rename it')
    for grid in own:
        if not callable(function):
            raise InputError('the first argument must be the function to race, unless each grid has a "family"')
        _check_call(function, grid, has_data)


def _blocks(grids: Sequence[Mapping[str, Any]], parameters: Parameters, has_data: bool) -> list[dict[str, Any]]:
    served = {"family": "command", "command": COMMAND, "persistent": True} | ({"predicts": True} if has_data else {})
    return [(served if space.is_own(grid) else {}) | space.block_of(grid, parameters) for grid in grids]


def _with_settings(study: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    result = {"seed": None, **study, **{name: dict(study.get(name, {})) for name in ("guarantee", "race")}}
    for key, value in settings.items():
        (result if key == "seed" else result["race" if key in RACE_KEYS else "guarantee"])[key] = value
    return result


def _describe(key: str) -> str:
    if key.startswith(MODULE_PREFIX):
        return f"the {key}"
    return key if key == FUNCTION_KEY else f"`{key}`"


def _is_empty(folder: StudyFolder) -> bool:
    summary = program.call_json("status", folder.log)
    return bool(summary["runs_trained"] == 0 and summary["status"] == "interrupted")


def _write_function(folder: StudyFolder, served: Served, parameters: Parameters, accept_changed: bool) -> bool:
    """Returns whether the program is to accept a new fingerprint."""
    try:
        pickled = Pickled(served)
    except Exception as error:
        raise InputError(
            f"the function cannot be sent to the workers: {error}. It uses something that cannot be pickled, such as "
            "an open file; open that inside the function, or read it into an array first"
        ) from error
    found = fingerprint({FUNCTION_KEY: served.function, **served.objects})
    new, old = found.digests, folder.read(FINGERPRINT)
    is_whole = parameters.object_slots <= served.objects.keys()
    if old is not None:
        # An extension may bring objects of its own, which a later call need not name again.
        keys = (
            old.keys() & new.keys() if served.objects.keys() - old.keys() or not is_whole else old.keys() | new.keys()
        )
        changed = sorted(key for key in keys if old.get(key) != new.get(key))
        if changed and not accept_changed:
            if not _is_empty(folder):
                raise InputError(
                    f"{', '.join(map(_describe, changed))} changed since the race in {folder.log} began, and the "
                    "losses of two functions prove nothing of either. Give another log= for a new race, or pass "
                    "accept_changed=True if the change cannot alter a loss"
                )
            folder.log.unlink()
            old = None
        elif not is_whole:
            if changed or new.keys() - old.keys():
                missing = ", ".join(sorted(parameters.object_slots - served.objects.keys()))
                raise InputError(f"the race in {folder.log} also has the values {missing}; add them to the space")
            return False
    pickled.write(folder.path / payload_name(new), found.source_lines)
    folder.write(FINGERPRINT, new)
    return accept_changed or old not in (None, new)


def write_study(
    folder: StudyFolder,
    function: Function | None,
    given: Any,
    data: Mapping[str, Any] | None,
    settings: Mapping[str, Any],
    accept_changed: bool,
) -> tuple[Served | None, list[str]]:
    """Also returns the options that `qrace run` needs."""
    grids = space.grids_of(given)
    _check_blocks(function, grids, data is not None)
    if hasattr(given, "get_trials") and given.direction.name == "MAXIMIZE":
        settings = {"direction": "maximize", **settings}
    if not folder.has_race():
        folder.remove_large_files()
    parameters = folder.parameters()
    extensions = folder.read(EXTENSIONS) or []
    study: dict[str, Any] = {"candidates": _blocks(grids, parameters, data is not None) + extensions}
    event_shape = None
    if data is not None:
        study["data"], event_shape = arrays.data_table(data, folder.path)
    text = toml.dumps(_with_settings(study, settings))
    accept, served = False, None
    if function is not None:
        served = Served(function, parameters.objects, event_shape)
        accept = _write_function(folder, served, parameters, accept_changed)
        folder.write_scripts()
    folder.write(PARAMETERS, parameters.saved())
    folder.write(EXTENSIONS, extensions)
    files.write_text(folder.study, text)
    return served, program.flags({"accept_changed": FINGERPRINT if accept and folder.has_race() else None})


def extend_study(
    folder: StudyFolder, served: Served | None, given: Any, settings: Mapping[str, Any]
) -> tuple[Served | None, list[str]]:
    """The new blocks are remembered, so that the call which began the race still resumes it."""
    study = tomllib.loads(folder.study.read_text("utf-8"))
    grids = space.grids_of(given)
    parameters = folder.parameters()
    known = set(parameters.object_slots)
    parameters.objects = dict(served.objects) if served else {}
    blocks = [block for block in _blocks(grids, parameters, "data" in study) if block not in study["candidates"]]
    accept = False
    for grid in filter(space.is_own, grids):
        if served:
            _check_call(served.function, grid, "data" in study)
        elif folder.read(FINGERPRINT) is None:
            raise InputError('this race has no function, so each grid needs a "family"')
    if new := parameters.object_slots - known:
        if not served:
            raise InputError(f"{min(new)} must travel with the function; extend the result of qrace.race, not of load")
        served = dataclasses.replace(served, objects=parameters.objects)
        accept = _write_function(folder, served, parameters, False)
    text = toml.dumps(_with_settings(study | {"candidates": study["candidates"] + blocks}, settings))
    folder.write(PARAMETERS, parameters.saved())
    folder.write(EXTENSIONS, (folder.read(EXTENSIONS) or []) + blocks)
    files.write_text(folder.study, text)
    return served, program.flags({"extend": True, "accept_changed": FINGERPRINT if accept else None})
