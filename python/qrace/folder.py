"""The folder beside a log that holds all that its race needs: the study, the function and the arrays."""

import contextlib
import hashlib
import json
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qrace import files, program
from qrace.errors import InputError
from qrace.parameters import Parameters

STUDY = "study.toml"
FINGERPRINT = "function.json"
PARAMETERS = "parameters.json"
EXTENSIONS = "extensions.json"
# It is part of every candidate's identity, and the program fingerprints the files that it names. So what depends on
# the machine stands in a file that it does not name. Reports know a function by it: see describe_parameters.
COMMAND = ["sh", "serve.sh", FINGERPRINT]
SERVE_SCRIPT = """\
# Serves the function whose fingerprint is in the file $1, with the Python that python.sh names.
fingerprint=$PWD/$1
. ./python.sh
exec "$python" -P -m qrace.serve "$fingerprint"
"""


def payload_name(digests: dict[str, str]) -> str:
    """Named after its fingerprint, a function is never served under that of another."""
    return f"function-{hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:16]}.pkl"


class StudyFolder:
    def __init__(self, log: files.PathLike) -> None:
        self.log = Path(log).expanduser().absolute()
        self.path = self.log.with_name(self.log.name + ".study")
        self.study = self.path / STUDY

    def has_race(self) -> bool:
        return self.log.is_file() and self.log.stat().st_size > 0

    def read(self, name: str) -> Any:
        """None if there is no such file, or if it is left from a race whose log is gone."""
        file = self.path / name
        return json.loads(file.read_bytes()) if self.has_race() and file.exists() else None

    def write(self, name: str, content: Any) -> None:
        files.write_text(self.path / name, json.dumps(content, indent=1, sort_keys=name == FINGERPRINT) + "\n")

    def parameters(self) -> Parameters:
        return Parameters(self.read(PARAMETERS))

    def write_scripts(self) -> None:
        path = os.pathsep.join(os.path.abspath(entry) for entry in [*sys.path, str(Path(__file__).parents[1])])
        lines = [
            f"python={shlex.quote(sys.executable)}",
            f"export PYTHONPATH={shlex.quote(path)}",
            f"cd {shlex.quote(os.getcwd())} || exit",
        ]
        files.write_text(self.path / "python.sh", "\n".join(lines) + "\n")
        files.write_text(self.path / "serve.sh", SERVE_SCRIPT)

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """If the change is refused, the folder is again that of the race in the log."""
        if not self.log.parent.is_dir():
            raise InputError(f"the log's folder, {self.log.parent}, does not exist")
        if self._is_running():
            raise InputError(f"the race in {self.log} is running elsewhere; qrace.load shows how it stands")
        self.path.mkdir(exist_ok=True)
        stamp = self._log_stamp()
        before = set(self.path.iterdir())
        texts = {file: file.read_text("utf-8") for file in before if file.suffix in (".toml", ".json")}
        try:
            yield
        except InputError:
            if stamp is not None and stamp == self._log_stamp():
                for file, text in texts.items():
                    files.write_text(file, text)
                for file in set(self.path.iterdir()) - before:
                    file.unlink()
            raise

    def remove_large_files(self) -> None:
        """Those of an earlier race under this name."""
        for file in (*self.path.glob("function-*.pkl"), *self.path.glob("data-*.h5")):
            file.unlink()

    def _is_running(self) -> bool:
        has_journal = self.has_race() and Path(f"{self.log.resolve()}.journal").exists()
        return has_journal and program.call_json("status", self.log)["status"] == "running"

    def _log_stamp(self) -> tuple[int, int] | None:
        return (self.log.stat().st_ino, self.log.stat().st_mtime_ns) if self.has_race() else None
