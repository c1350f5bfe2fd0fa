"""A race as the program reports it. Nothing here reads the log's layout, so live races and old logs work alike."""

import functools
import html
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qrace import launch, program
from qrace.errors import Error, InputError
from qrace.files import PathLike
from qrace.folder import COMMAND, StudyFolder
from qrace.space import PROGRAM_KEYS
from qrace.study import Served, extend_study

if TYPE_CHECKING:
    import pandas as pd

ALL_CANDIDATES = 2**31 - 1


class Race:
    """A live or finished race. Its summary is that of the moment it was loaded; its tables are read at first use."""

    def __init__(self, log: PathLike, summary: Mapping[str, Any], served: Served | None = None) -> None:
        self._folder = StudyFolder(log)
        self._served = served
        self._parameters = self._folder.parameters()
        self._parameters.objects = served.objects if served else {}
        self.log: Path = self._folder.log
        self.summary: dict[str, Any] = dict(summary)
        """All the keys of `qrace status --json`."""
        self.status: str = summary["status"]
        """"certified", "running", "budget", "interrupted", "uncertified" or "none_qualifies"."""
        self.winner: dict[str, Any] | None = summary["parameters"] and self._decode(summary["parameters"])
        """The winner's parameters; in an unfinished race, the leader's."""
        self.winner_name: str | None = summary["winner"]
        self.loss_bound: float | None = summary["loss_bound"]
        """The bound that the certificate gives for the winner's losses; None while there is none."""
        self.new_events: dict[str, Any] | None = summary.get("new_events")
        """The winner's bound on the hold-out, once it is confirmed."""
        self.cautions: list[str] = summary.get("cautions", [])

    def _decode(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        if stored.get("command") != COMMAND:
            return dict(stored)
        hidden = (*PROGRAM_KEYS, "own_randomness")
        return self._parameters.decode_all({key: value for key, value in stored.items() if key not in hidden})

    @functools.cached_property
    def _ranking(self) -> list[dict[str, Any]]:
        rows = program.call_json("report", self.log, top=ALL_CANDIDATES)["ranking"]
        return [row | {"parameters": self._decode(row["parameters"])} for row in rows]

    def _with_parameters(self, table: "pd.DataFrame", names: Sequence[str]) -> "pd.DataFrame":
        import pandas as pd

        parameters = pd.DataFrame([row["parameters"] for row in self._ranking], [row["name"] for row in self._ranking])
        parameters.columns = [f"parameter_{key}" if key in table else key for key in parameters]
        return pd.concat([table, parameters.reindex(names).set_axis(table.index)], axis=1)

    @functools.cached_property
    def candidates(self) -> "pd.DataFrame":
        """A row for each candidate that was trained, best first, indexed by its name."""
        import pandas as pd

        names = [row["name"] for row in self._ranking]
        rows = [
            {key: value for key, value in row.items() if key not in ("name", "parameters")} for row in self._ranking
        ]
        return self._with_parameters(pd.DataFrame(rows, pd.Index(names, name="name")), names)

    @functools.cached_property
    def runs(self) -> "pd.DataFrame":
        """A row for each training, with its further numbers and its parameters. Keep `counted` ones for statistics."""
        import pandas as pd

        with tempfile.TemporaryDirectory() as folder:
            program.call("report", self.log, csv=(file := Path(folder, "runs.csv")))
            types = {"candidate": str, "seed": "uint64", "counted": bool}
            table = pd.read_csv(file, dtype=types, float_precision="round_trip", low_memory=False)
        return self._restore_parameters(table)

    def _restore_parameters(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """A CSV file has lost their types. A candidate that is not ranked yet keeps its texts."""
        known = {row["name"]: row["parameters"] for row in self._ranking}
        is_known = table["candidate"].isin(known)
        for key in {key for parameters in known.values() for key in parameters}:
            column = f"parameter_{key}" if f"parameter_{key}" in table else key
            values = [known.get(name, {}).get(key) for name in table["candidate"]]
            if column in table and not is_known.all():
                values = [
                    new if is_new else old for new, is_new, old in zip(values, is_known, table[column], strict=True)
                ]
            table[column] = values
        return table

    def events(self, split: str) -> dict[str, Any]:
        """The arrays of the "train" pool, the "test" events or, once the winner is confirmed, the "holdout"."""
        import h5py

        with tempfile.TemporaryDirectory() as folder:
            program.call("events", self.log, split=split, out=(file := Path(folder, "events.h5")))
            with h5py.File(file) as stored:
                arrays = {name: dataset[()] for name, dataset in stored.items()}
        if self._served and self._served.event_shape is not None:
            arrays["inputs"] = self._served.event_shape.restore(arrays["inputs"])
        return arrays

    def name_of(self, candidate: str | Mapping[str, Any]) -> str:
        """The name of the one candidate that has these parameters."""
        if isinstance(candidate, str):
            return candidate
        names = [row["name"] for row in self._ranking if candidate.items() <= row["parameters"].items()]
        if len(names) != 1:
            raise InputError(f"{len(names)} candidates have {dict(candidate)}; give a name from .candidates")
        return str(names[0])

    def _train(self, *words: object, workers: int | None, progress: bool, answers: Sequence[int] = (0,)) -> Any:
        command = launch.on_workers([str(word) for word in words], workers, has_function(self._folder))
        return launch.run(command, progress, answers)

    def compare(
        self,
        first: str | Mapping[str, Any],
        second: str | Mapping[str, Any],
        *,
        workers: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> dict[str, Any]:
        """Races two candidates, given by name or by parameters, to a verdict, with the options of `qrace compare`."""
        words = ("compare", self.log, self.name_of(first), self.name_of(second), *program.flags(options))
        return dict(self._train(*words, workers=workers, progress=progress))

    def extend(
        self,
        space: Any,
        *,
        workers: int | None = None,
        max_runs: int | None = None,
        time_limit: str | float | None = None,
        device: str | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> "Race":
        """Adds the candidates of `space`, keeps every run, and races on. `space` may be the path of a study."""
        options = {"max_runs": max_runs, "time_limit": time_limit, "device": device}
        if isinstance(space, str | Path):
            return run_study(self._folder, None, ["--extend"], workers, progress, options, Path(space).absolute())
        if not self._folder.study.exists():
            raise InputError(f"{self._folder.study} is missing; pass the path of a study that has the new candidates")
        with self._folder.changing():
            served, words = extend_study(self._folder, self._served, space, settings)
            return run_study(self._folder, served, words, workers, progress, options)

    def verify(
        self, retrain: int | None = None, *, workers: int | None = None, progress: bool = True, **options: Any
    ) -> dict[str, Any]:
        """Recomputes the certificate, and tests it on `retrain` fresh trainings. See "verified" and "findings"."""
        words = ["verify", str(self.log), *program.flags({"retrain": retrain, **options})]
        if retrain:
            return dict(self._train(*words, workers=workers, progress=progress, answers=(0, 1)))
        return launch.run([str(program.find_program()), *words], progress, answers=(0, 1))

    def export(self, out: PathLike, candidate: str | Mapping[str, Any] | None = None, **options: Any) -> dict[str, Any]:
        """Trains the winner again and writes it. For a function, `out` is a folder for what it saves in `output`."""
        name = None if candidate is None else self.name_of(candidate)
        words = ["export", str(self.log), *program.flags({"out": out, "candidate": name, **options})]
        return launch.run([str(program.find_program()), *words], progress=False)

    def report(self, **options: Any) -> str:
        """The text of `qrace report`. `html=`, `csv=` and `plots=` also write those files."""
        return program.call("report", self.log, **options)

    def __repr__(self) -> str:
        return f"<Race {self.log.name}: {self.status}, winner {self.winner}, loss_bound {self.loss_bound}>"

    def __str__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        """A frame keeps the page's style and script apart from the notebook's."""
        with tempfile.TemporaryDirectory() as folder:
            self.report(html=(file := Path(folder, "report.html")))
            page = html.escape(file.read_text("utf-8"))
        sandbox = "allow-scripts allow-downloads"
        return f'<iframe srcdoc="{page}" sandbox="{sandbox}" style="width:100%;height:720px;border:0"></iframe>'


def load(log: PathLike) -> Race:
    """Reads any log, live or finished. It runs none of the race's code."""
    return Race(log, program.call_json("status", StudyFolder(log).log))


def has_function(folder: StudyFolder) -> bool:
    return (folder.path / COMMAND[-1]).exists()


def run_study(
    folder: StudyFolder,
    served: Served | None,
    words: Sequence[str],
    workers: int | None,
    progress: bool,
    options: Mapping[str, Any],
    study: Path | None = None,
) -> Race:
    limit = options["time_limit"]
    given = program.flags({**options, "time_limit": program.duration(limit), "log": folder.log})
    command = launch.on_workers(["run", str(study or folder.study), *given, *words], workers, has_function(folder))
    try:
        return Race(folder.log, launch.run(command, progress), served)
    except Error as error:
        if limit is None or not str(error).startswith("stopped at the time limit"):
            raise
    return Race(folder.log, program.call_json("status", folder.log), served)
