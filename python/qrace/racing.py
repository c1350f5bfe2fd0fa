from collections.abc import Mapping
from typing import Any

from qrace.files import PathLike
from qrace.folder import StudyFolder
from qrace.result import Race, run_study
from qrace.study import Function, write_study


def folder_for(function: Function | None, log: PathLike | None) -> StudyFolder:
    name = getattr(function, "__name__", "")
    return StudyFolder(f"{name if name.isidentifier() else 'race'}.log.h5" if log is None else log)


def race(
    function: Function | None,
    space: Any,
    *,
    log: PathLike | None = None,
    data: Mapping[str, Any] | None = None,
    workers: int | None = None,
    max_runs: int | None = None,
    time_limit: str | float | None = None,
    device: str | None = None,
    progress: bool = True,
    extend: bool = False,
    accept_changed: bool = False,
    **settings: Any,
) -> Race:
    """Races the settings of `space` on this machine, or resumes the race in `log`.

    Args:
        function: `function(seed, **parameters)` trains once, and returns the loss, or a dict with "loss" and further
            numbers. With `data`, `function(inputs, targets, seed, **parameters)` returns a function that predicts.
        space: A dict with a list, a Range or one value for each parameter; a list of such dicts; or an Optuna study.
            A dict with a "family" stands for built-in models.
        log: The race's HDF5 file; by default the function's name with ".log.h5".
        data: The keys of a study's [data], with arrays in place of a path and the names of datasets if you like.
        workers: How many trainings run at once; by default one for each GPU, or else for each core up to eight.
        max_runs, time_limit, device: As the options of `qrace run`. A number is a time in seconds.
        progress: Whether to show how the race stands.
        extend: Adds the candidates that the race in `log` lacks.
        accept_changed: Resumes although the function has changed, and logs that.
        settings: `seed`, and the keys of a study's [guarantee] and [race], such as `tolerance=0.05`.

    Raises:
        InputError: The arguments are wrong, or the function has changed, or it fails in every run.
        Error: The race stopped for another reason. The same call resumes it, as after an interrupt.
    """
    folder = folder_for(function, log)
    with folder.changing():
        served, words = write_study(folder, function, space, data, settings, accept_changed)
        extend = extend and folder.has_race()
        options = {"max_runs": max_runs, "time_limit": time_limit, "device": device, "extend": extend}
        return run_study(folder, served, words, workers, progress, options)
